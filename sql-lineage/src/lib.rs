//! Column lineage for PostgreSQL, MySQL and StarRocks SQL: which stored columns each output comes from,
//! through which expressions, and which columns decide its rows.
//!
//! ```
//! use sql_lineage::{Analyzer, Dialect, MemoryCatalog};
//!
//! let catalog = MemoryCatalog::new().with_table(["public", "orders"], ["id", "amount", "status"]);
//! let analyzer = Analyzer::new(Dialect::Postgres).with_catalog(catalog);
//! let lineage = analyzer.analyze("SELECT sum(amount) AS total FROM orders WHERE status = 'paid'");
//! let edges: Vec<String> = lineage[0].edges.iter().map(ToString::to_string).collect();
//!
//! assert_eq!(edges, [
//!     "#0 total <- public.orders.amount [aggregation]",
//!     "(rows) <- public.orders(rows) [rows]",
//!     "(rows) <- public.orders.status [filter]",
//! ]);
//! ```
//!
//! An [`Analyzer`] is shared between threads, and each call starts afresh. A [`Session`] carries DDL from one
//! script to the next, and analyses sets of [`SqlFile`]s. A [`Project`] joins their lineage into
//! one [`graph`]. Analysis never fails: what it cannot do is in each
//! [`Statement`]'s status and diagnostics.

#![warn(missing_docs)]

mod analyzer;
mod base_schema;
mod check;
mod dialect;
mod error;
mod held;
mod input;
mod lineage;
mod literals;
#[cfg(any(feature = "postgres", feature = "mysql"))]
mod live;
mod parallel;
#[cfg(feature = "sqlparser")]
mod parsed;
mod path;
mod session;
#[cfg(feature = "sqlite")]
mod stored;

pub use analyzer::Analyzer;
pub use dialect::Dialect;
#[doc(hidden)]
pub use dialect_common::secrets::{mask_line, redact};
pub use error::Error;
pub use input::dbt::{DbtChanges, DbtNode, DbtProject};
pub use input::deployment::{Deployment, Sources};
pub use input::files::{Encoding, SqlFile};
pub use input::loader::ProjectLoader;
pub use input::log::format::{LogFormat, LogOptions};
pub use input::project::Project;
pub use input::project_diff::ProjectDiff;
pub use lineage::Lineage;
pub use lineage_core::catalog::{Catalog, CatalogError, Column, MemoryCatalog, Table};
pub use lineage_core::data_type::DataType;
pub use lineage_core::diagnostics::{Category, Clause, Diagnostic};
pub use lineage_core::limits::Limits;
pub use lineage_core::name::{Printable, Quoted, RelationName};
pub use lineage_core::result::{
    Action, BodyKind, Call, CallSite, Change, ColumnPosition, Constant, Edge, EdgeKind, Endpoint,
    FORMAT_VERSION, FieldPath, FileFields, Hazard, Logged, MergedColumn, Nondeterminism,
    ObjectKind, Op, Reason, Reference, Refresh, RefreshClass, RefreshInput, RoutineClass,
    SetOperation, Signature, Statement, StatementKind, Status, Transformation,
};
pub use lineage_core::span::Span;
pub use literals::Literals;
#[cfg(any(feature = "postgres", feature = "mysql"))]
pub use live::Database;
#[doc(hidden)]
pub use path::without_dots;
pub use session::Session;
/// The version of sqlparser whose statements [`Analyzer::analyze_parsed`] takes.
#[cfg(feature = "sqlparser")]
pub use sqlparser;
#[cfg(feature = "sqlite")]
pub use stored::{Added, Execution, FileBatch, StoredGraph, StoredStatement};

/// The lineage of many statements as one graph, and the questions that it answers.
pub mod graph {
    pub use lineage_graph::*;

    pub use crate::check::{Accepted, Check, Finding, Note, Severity};
}
