//! What the dialects of sql-lineage share: cutting a script into statements, and reading and walking standard SQL.
//!
//! A statement goes through [`lex`] to a [`source::Source`], through [`parse`] to the small tree of [`syntax`],
//! and through [`walk`] into the core's analysis. A [`Dialect`] states its differences and dispatches statements.

pub mod dialect;
pub mod lex;
pub mod parse;
mod repeats;
pub mod script;
pub mod secrets;
pub mod source;
mod stack;
pub mod statements;
pub mod syntax;
pub mod walk;

pub use dialect::{Dialect, Rules};
pub use parse::{Parsed, Parser};
pub use walk::Walker;
