//! What the dialects of sql-lineage share: cutting a script into statements, and parsing and walking standard SQL.
//!
//! A statement goes through [`lex`] to a [`source::Source`], through [`parse`] to the tree of [`syntax`], and through
//! `walk` into the core's analysis. A [`Tree`] is the point between, where a statement can be kept. A [`Dialect`]
//! states its differences, and knows nothing of the walk.

pub mod body;
pub mod dialect;
pub mod fields;
pub mod lex;
pub mod parse;
mod restrictions;
pub mod script;
pub mod secrets;
pub mod source;
mod stack;
pub mod syntax;
mod tree;
mod walk;

pub use dialect::{Dialect, Rules};
pub use parse::{Parsed, Parser};
pub use restrictions::Restrictions;
pub use tree::{Environment, Tree};
pub use walk::{Trial, changes_session};
