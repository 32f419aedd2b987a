//! The table `statements`: how often each logged statement ran, and when it last did.

use hashbrown::HashMap;
use rusqlite::Connection;

use super::file::Outcome;

/// The rows that one run of a statement counts for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Counted {
    pub statement: i64,
    /// A statement such as BEGIN adds nothing to the graph, and has none.
    pub run: Option<i64>,
}

/// The counts and last times that are yet to be written.
#[derive(Default)]
pub(super) struct Counts(HashMap<Counted, (u64, i64)>);

impl Counts {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, counted: Counted, times: u64, time: i64) {
        let (count, last_time) = self.0.entry(counted).or_insert((0, time));
        *count = count.saturating_add(times);
        *last_time = time.max(*last_time);
    }

    pub fn save(&mut self, db: &Connection) -> Outcome {
        let mut statement = db.prepare_cached(
            "UPDATE statements SET count = min(count, ?4 - ?1) + ?1, last_time = max(last_time, ?2) WHERE id = ?3",
        )?;
        let mut run =
            db.prepare_cached("UPDATE runs SET last_time = max(last_time, ?) WHERE id = ?")?;
        for (counted, (count, time)) in self.0.drain() {
            let count = i64::try_from(count).unwrap_or(i64::MAX);
            statement.execute((count, time, counted.statement, i64::MAX))?;
            run.execute((time, counted.run))?;
        }
        Ok(())
    }
}

/// Adds a statement with no count, and returns whether it is new.
pub(super) fn insert_statement(db: &Connection, id: i64, time: i64, sql: &str) -> Outcome<bool> {
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO statements VALUES (?, 0, ?, ?)")?;
    Ok(insert.execute((id, time, sql))? > 0)
}
