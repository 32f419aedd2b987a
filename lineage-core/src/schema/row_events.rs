//! The objects that act when rows are written: triggers, rules and publications.

use std::fmt;

use super::ObjectId;

/// What a statement does to rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowEvent {
    /// It adds some.
    Insert,
    /// It changes some.
    Update,
    /// It removes some.
    Delete,
    /// It removes all.
    Truncate,
}

impl fmt::Display for RowEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Truncate => "TRUNCATE",
        })
    }
}

/// When a trigger runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Before the write, which it may change.
    Before,
    /// After it.
    After,
    /// In its place.
    InsteadOf,
}

/// A trigger on the table that owns it.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// When it runs.
    pub timing: Timing,
    /// What fires it.
    pub events: Vec<RowEvent>,
    /// `UPDATE OF a, b`: only an UPDATE that sets one of these fires it.
    pub columns: Vec<ObjectId>,
    /// It runs for each row, and not once for the statement.
    pub is_per_row: bool,
    /// The function that it runs, unless it has a body of its own or the function is not known.
    pub function: Option<ObjectId>,
}

/// A rule on the table that owns it.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The statement that it rewrites. A rule on SELECT has none.
    pub event: Option<RowEvent>,
    /// Its actions take the place of that statement, whatever the row.
    pub replaces_statement: bool,
}

/// A publication. The tables that it lists are its parts.
#[derive(Clone, Debug)]
pub struct Publication {
    /// FOR ALL TABLES.
    pub has_all_tables: bool,
    /// What it publishes.
    pub events: Vec<RowEvent>,
}
