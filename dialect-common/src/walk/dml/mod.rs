//! Statements that change rows.

mod assign;
mod foreign;
pub(super) mod insert;
mod load;
mod merge;
mod update;
