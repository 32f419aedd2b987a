//! Refresh classes: what happens to a result when rows are added to one of its inputs.
//!
//! The walk that yields the edges also names each [`Operator`] that it passes. A [`Growth`] holds how far each
//! input has come, and the table in `rules` says where an operator takes it next.

mod growth;
mod rules;

pub use growth::Growth;
pub use rules::{Operator, State};
