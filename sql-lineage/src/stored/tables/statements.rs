//! The table `statements`: how often each logged statement ran, and when it last did.

use hashbrown::HashMap;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::cache;
use crate::stored::file::StoreResult;

/// The rows that one run of a statement counts for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Counted {
    pub statement: i64,
    /// A statement such as BEGIN adds nothing to the graph, and has none.
    pub run: Option<i64>,
}

/// The counts and last times that are yet to be written.
#[derive(Default)]
pub(crate) struct Counts(HashMap<Counted, (u64, i64)>);

impl Counts {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, counted: Counted, times: u64, time: i64) {
        let (count, last_time) = self.0.entry(counted).or_insert((0, time));
        *count = count.saturating_add(times);
        *last_time = time.max(*last_time);
    }

    pub fn save(&mut self, db: &Connection) -> StoreResult {
        // SQLite would turn a sum past the largest integer into a float, so the count stops there.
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
pub(crate) fn insert(db: &Connection, id: i64, time: i64, sql: &str) -> StoreResult<bool> {
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO statements VALUES (?, 0, ?, ?)")?;
    Ok(insert.execute((id, time, sql))? > 0)
}

/// Takes back `times` runs of a statement. Its run goes too, unless that stands for others.
pub(crate) fn take_back(db: &Connection, counted: Counted, times: u64) -> StoreResult {
    let (id, times) = (counted.statement, i64::try_from(times).unwrap_or(i64::MAX));
    let lower = "UPDATE statements SET count = max(count - ?, 0) WHERE id = ?";
    db.execute(lower, (times, id))?;
    let is_unused = db.execute("DELETE FROM statements WHERE id = ? AND count = 0", [id])? > 0;
    let delete = "DELETE FROM runs WHERE statement = ? AND (? OR (id = ? AND effect IS NOT NULL))";
    if db.execute(delete, (id, is_unused, counted.run))? > 0 {
        db.execute("DELETE FROM names WHERE run = ?", [counted.run])?;
        cache::note_removal(db)?;
    }
    Ok(())
}
