//! The table `sessions`: what a log's sessions that have not ended take into its next part.

use std::sync::Arc;

use hashbrown::HashMap;
use rusqlite::{Connection, OptionalExtension};

use crate::stored::context::Context;
use crate::stored::file::StoreResult;

/// Most logs never say that a session has ended. Past this many, the idlest are forgotten.
const MAX_SESSIONS: i64 = 100_000;

pub(crate) struct SessionNotes {
    pub context: Context,
    /// The database that its entries name, which therefore need not be kept.
    pub database: Option<String>,
    pub last_time: i64,
    /// The id of the first run that can be of its transaction, if a batch ended within that.
    pub open_since: Option<i64>,
}

/// The sessions that were met since they were last saved.
pub(crate) struct Sessions {
    initial: Context,
    met: HashMap<Arc<str>, SessionNotes>,
}

impl Sessions {
    pub fn new(initial: Context) -> Self {
        let met = HashMap::new();
        Self { initial, met }
    }

    pub fn count(&self) -> usize {
        self.met.len()
    }

    pub fn get(&mut self, session: &str) -> Option<&mut SessionNotes> {
        self.met.get_mut(session)
    }

    /// Reads the notes on a session that has not been met, and gives the context that it goes on in.
    pub fn load(&mut self, db: &Connection, session: &Arc<str>) -> StoreResult<&Context> {
        let query = "SELECT last_time, open_since, context FROM sessions WHERE id = ?";
        let mut query = db.prepare_cached(query)?;
        let row = query.query_row([session], |row| <(i64, Option<i64>, String)>::try_from(row));
        let (last_time, open_since, context) = match row.optional()? {
            Some((time, since, json)) => (time, since, serde_json::from_str(&json)?),
            None => (0, None, self.initial.clone()),
        };
        let notes = SessionNotes {
            context,
            database: None,
            last_time,
            open_since,
        };
        Ok(&self.met.entry(session.clone()).or_insert(notes).context)
    }

    pub fn end(&mut self, db: &Connection, session: &str) -> StoreResult {
        self.met.remove(session);
        delete(db, session)
    }

    /// Stores the sessions that differ from a new one, as those do that `have_own_objects`.
    pub fn save(
        &mut self,
        db: &Connection,
        have_own_objects: impl Fn(&str) -> bool,
    ) -> StoreResult {
        for (session, notes) in self.met.drain() {
            let is_plain = notes
                .context
                .is_only_in(notes.database.as_deref(), &self.initial);
            if is_plain && notes.open_since.is_none() && !have_own_objects(&session) {
                delete(db, &session)?;
                continue;
            }
            let context = serde_json::to_string(&notes.context)?;
            let mut insert =
                db.prepare_cached("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)")?;
            let id = insert.insert((&session, notes.last_time, notes.open_since, context))?;
            if id % MAX_SESSIONS == 0 {
                let idlest = "DELETE FROM sessions WHERE rowid IN
                    (SELECT rowid FROM sessions ORDER BY rowid DESC LIMIT -1 OFFSET ?)";
                db.execute(idlest, [MAX_SESSIONS])?;
            }
        }
        Ok(())
    }
}

fn delete(db: &Connection, session: &str) -> StoreResult {
    db.prepare_cached("DELETE FROM sessions WHERE id = ?")?
        .execute([session])?;
    Ok(())
}
