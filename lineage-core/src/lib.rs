//! The model of sql-lineage, and every rule that is not about syntax.
//!
//! A dialect walks a statement and describes it to an [`analysis::Analysis`]: a [`scope::NameScope`] maps names
//! to the nodes of a [`trace::Trace`], and the edges are read off from the outputs at the end.
//! If refresh classes are asked for, the walk also logs its operators, which [`refresh`] then classes.
//! This crate parses nothing and does no I/O.

#![warn(missing_docs)]

pub mod analysis;
pub mod catalog;
pub mod columns;
pub mod data_type;
pub mod diagnostics;
pub mod digest;
mod edge_set;
pub mod fields;
pub mod influence;
pub mod join;
pub mod limits;
mod lists;
pub mod name;
pub mod naming;
pub mod position;
pub mod refresh;
mod report;
pub mod result;
pub mod routine;
pub mod schema;
pub mod scope;
pub mod session;
pub mod set_op;
pub mod span;
pub mod symbol;
pub mod tag;
pub mod trace;
pub mod typing;

#[cfg(test)]
mod tests;
