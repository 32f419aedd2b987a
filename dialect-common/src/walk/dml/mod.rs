//! Statements that change rows.

mod assign;
mod insert;
mod load;
mod merge;
mod update;
