//! The table `runs`: the logged statements that the graph is made of, in the order in which they took effect.

use std::sync::Arc;

use dialect_common::script::Analysed;
use lineage_core::session::SessionState;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::context::Context;
use super::file::{self, Failure, Outcome};
use super::names::Selection;
use crate::Span;
use crate::input::log::connections::Connections;
use crate::input::log::replay::{analyse_with, failed};
use crate::input::log::{Entry, Fault};

/// The events of runs.
pub(super) const RAN: &str = "ran";
pub(super) const UNREAD: &str = "unread";
pub(super) const TRANSACTION_ENDED: &str = "transaction_ended";
pub(super) const DISCONNECTED: &str = "disconnected";

/// The effects of runs: on what all sessions see, on one session's own, and on which database is home.
pub(super) const SCHEMA: &str = "schema";
pub(super) const SESSION: &str = "session";
pub(super) const HOME: &str = "home";

/// One row.
pub(super) struct Run {
    pub id: i64,
    pub event: String,
    /// What later statements see of it. One with no effect stands for all its repeats.
    pub effect: Option<String>,
    pub statement: Option<i64>,
    /// A hash of its result, and of the definitions behind that.
    pub signature: Option<i64>,
    pub context: Context,
    /// For lines that could not be read, its SQL is the message.
    pub entry: Entry,
}

/// Which runs are read.
pub(super) enum Wanted<'a> {
    All,
    /// Those that a statement which is added now could see. Of the DDL, that may be a selection.
    Lasting(Option<&'a Selection>),
}

impl Run {
    /// A run with no effect.
    pub fn new(event: &str, entry: Entry, context: Context) -> Self {
        Self {
            id: 0,
            event: event.into(),
            effect: None,
            statement: None,
            signature: None,
            context,
            entry,
        }
    }

    /// Adds it as the last, and gives it its id.
    pub fn insert(&mut self, db: &Connection) -> Outcome {
        // A graph tells queries and temporary tables apart by their places, and the next log may have this one's name.
        let taken = "SELECT (SELECT max(id) + 1 FROM runs) FROM runs WHERE file = ? AND line = ? AND position = ?";
        let place = (
            &self.entry.file,
            self.entry.start.line,
            self.entry.start.column,
        );
        let id = db
            .prepare_cached(taken)?
            .query_row(place, |row| row.get::<_, i64>(0));
        if let Some(id) = id.optional()?.filter(|_| self.statement.is_some()) {
            self.entry.file = format!("{}#{id}", self.entry.file).into();
        }
        let insert = "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11,
            nullif(?12, (SELECT sql FROM statements WHERE id = ?3)))";
        let entry = &self.entry;
        self.id = db.prepare_cached(insert)?.insert(params![
            self.event,
            self.effect,
            self.statement,
            self.signature,
            entry.time.unwrap_or_default(),
            entry.file,
            entry.start.line,
            entry.start.column,
            entry.session,
            entry.is_undone,
            serde_json::to_string(&self.context)?,
            entry.sql,
        ])?;
        file::note_change(db)
    }

    fn of(row: &Row) -> Outcome<Self> {
        let start = Span {
            line: row.get("line")?,
            column: row.get("position")?,
        };
        let context: String = row.get("context")?;
        Ok(Self {
            id: row.get("id")?,
            event: row.get("event")?,
            effect: row.get("effect")?,
            statement: row.get("statement")?,
            signature: row.get("signature")?,
            context: serde_json::from_str(&context)?,
            entry: Entry {
                session: row.get("session")?,
                is_undone: row.get("is_undone")?,
                time: row.get("last_time")?,
                ..Entry::at(row.get("file")?, start, row.get("text")?)
            },
        })
    }

    /// Runs it again, and gives its results.
    pub fn replay(
        &self,
        connections: &mut Connections,
        state: &mut SessionState,
    ) -> Outcome<Vec<Analysed<'_>>> {
        let entry = &self.entry;
        match (&*self.event, &entry.session) {
            (RAN, _) => {
                let mut script = connections.enter(entry, state);
                self.context.apply(entry, &mut script, state);
                return Ok(analyse_with(script, entry, connections, state));
            }
            (UNREAD, _) => {
                return Ok(vec![Analysed {
                    statement: failed(self.fault()),
                    text: "",
                    late: None,
                }]);
            }
            (TRANSACTION_ENDED, Some(session)) => connections.end_transaction(session, state),
            (DISCONNECTED, Some(session)) => connections.disconnect(session, state),
            (event, _) => return Err(Failure::Refused(format!("is damaged: a run is `{event}`"))),
        }
        Ok(Vec::new())
    }

    pub fn fault(&self) -> Fault {
        Fault {
            file: self.entry.file.clone(),
            first_line: self.entry.start.line,
            last_line: self.entry.start.line,
            message: self.entry.sql.clone(),
        }
    }
}

/// The run that says that something of `session` has ended.
pub(super) fn ending(event: &str, session: &Arc<str>, time: i64) -> Run {
    let entry = Entry {
        session: Some(session.clone()),
        time: Some(time),
        ..Entry::at(Arc::default(), Span::START, String::new())
    };
    Run {
        effect: Some(SESSION.into()),
        ..Run::new(event, entry, Context::default())
    }
}

/// Gives `visit` the runs from the first of `ids` to the last.
pub(super) fn for_each(
    db: &Connection,
    ids: (i64, i64),
    wanted: Wanted,
    mut visit: impl FnMut(Run) -> Outcome,
) -> Outcome {
    let (runs, selected) = match wanted {
        Wanted::All => ("runs r WHERE ?3 IS NULL", None),
        // `CREATE TABLE t AS SELECT * FROM tmp` needs its session's temporary table, though the session is over.
        Wanted::Lasting(None) => (
            "runs r INDEXED BY runs_by_effect WHERE ?3 IS NULL AND effect IS NOT NULL AND (effect <> 'session'
             OR session IN (SELECT id FROM sessions UNION SELECT session FROM runs WHERE effect = 'schema'))",
            None,
        ),
        Wanted::Lasting(Some(selection)) => (
            "runs r WHERE id IN (SELECT value FROM json_each(?3) UNION SELECT id FROM runs WHERE effect = 'home'
             UNION SELECT id FROM runs WHERE effect = 'session' AND session IN (SELECT id FROM sessions
                UNION SELECT session FROM runs WHERE id IN (SELECT value FROM json_each(?3))))",
            Some(&selection.runs),
        ),
    };
    let mut query = db.prepare(&format!(
        "SELECT *, coalesce(sql, (SELECT sql FROM statements WHERE id = r.statement), '') AS text
         FROM {runs} AND id BETWEEN ?1 AND ?2 ORDER BY id"
    ))?;
    let mut rows = query.query((ids.0, ids.1, selected))?;
    while let Some(row) = rows.next()? {
        visit(Run::of(row)?)?;
    }
    Ok(())
}

pub(super) fn last_id(db: &Connection) -> Outcome<i64> {
    file::number(db, "SELECT coalesce(max(id), 0) FROM runs")
}

/// Takes back the DDL of `session` from the run `since` on, and returns whether it had any. Its writes stay, as their
/// runs may also stand for those of other sessions.
pub(super) fn undo(db: &Connection, session: &str, since: i64) -> Outcome<bool> {
    let update = "UPDATE runs SET is_undone = 1, effect = 'session'
        WHERE id >= ? AND session = ? AND event = 'ran' AND effect IN ('schema', 'session')";
    let has_any = db.execute(update, (since, session))? > 0;
    if has_any {
        file::note_change(db)?;
    }
    Ok(has_any)
}

/// Removes what last ran before `time` and defines nothing that lasts. Returns how many statements went.
pub(super) fn expire(db: &Connection, time: i64) -> Outcome<usize> {
    db.execute("DELETE FROM sessions WHERE last_time < ?", [time])?;
    let plain = db.execute(
        "DELETE FROM runs WHERE effect IS NULL AND last_time < ?",
        [time],
    )?;
    // A temporary table stays for as long as anything of its session does, or the readers would name another table.
    let private = db.execute(
        "DELETE FROM runs WHERE effect = 'session' AND session NOT IN (
            SELECT id FROM sessions UNION
            SELECT session FROM runs WHERE session IS NOT NULL AND (effect IS NOT 'session' OR last_time >= ?))",
        [time],
    )?;
    if plain + private > 0 {
        file::note_change(db)?;
        db.execute("DELETE FROM cache", [])?;
    }
    let unused = "DELETE FROM statements WHERE last_time < ?
        AND NOT EXISTS (SELECT 1 FROM runs WHERE statement = statements.id)";
    Ok(db.execute(unused, [time])?)
}
