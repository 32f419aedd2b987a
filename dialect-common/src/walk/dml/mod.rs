//! Statements that change rows.

mod assign;
mod foreign;
mod insert;
mod load;
mod merge;
mod update;
