//! Reads standard SQL into the tree of [`syntax`](crate::syntax).
//!
//! sqlparser's `Parser` holds the position and parses operators and CASE. Operands and clauses are read by the
//! small parsers here, since sqlparser has no hook for them and keeps no token ranges, which results need.

mod alter;
mod bridge;
mod call;
mod create;
mod dml;
mod expr;
mod operator;
mod parser;
mod query;
mod select;
mod table;
mod types;

pub(crate) use bridge::Hooks;
pub use call::{CallSyntax, JSON_OPTIONS};
pub use operator::{OperatorForm, Precedence, WordOperator};
pub use parser::{Follows, Parsed, Parser, Phrases};
