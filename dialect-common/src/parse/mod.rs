//! Reads standard SQL into the tree of [`syntax`](crate::syntax).
//!
//! Each file adds the methods for one part of the grammar to [`Parser`]. sqlparser reads operators and CASE, and the
//! `bridge` module says how and why.

mod bridge;
mod call;
mod call_syntax;
mod ddl;
mod dml;
mod document;
mod expr;
mod fragment;
mod heading;
mod insert;
mod join;
mod merge;
mod operator;
mod parser;
mod query;
mod select;
mod statement;
mod table;
mod tail;
mod types;
mod window;
mod with;

pub(crate) use bridge::Hooks;
pub use call_syntax::{CallSyntax, JSON_OPTIONS};
pub use fragment::fragment;
pub use heading::{ChangedRelation, Heading, skipped_kind};
pub use operator::{OperatorForm, Precedence, WordOperator};
pub use parser::{Follows, Parsed, Parser, Phrases};
