//! The table `runs`: the logged statements that the graph is made of, in the order in which they took effect.

use std::sync::Arc;

use dialect_common::script::Analysed;
use lineage_core::session::SessionState;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::cache;
use super::names::Selection;
use crate::Span;
use crate::input::log::connections::Connections;
use crate::input::log::replay::{analyse_with, failed};
use crate::input::log::{Entry, Fault};
use crate::stored::context::Context;
use crate::stored::file::{self, StoreResult};
use crate::stored::masking;

text_enum! {
    /// What happened.
    enum RunKind {
        Ran = "ran",
        /// Lines of a log could not be read.
        Unread = "unread",
        TransactionEnded = "transaction_ended",
        Disconnected = "disconnected",
    }
}

text_enum! {
    /// What a run has changed for later statements.
    enum Effect {
        /// The definitions that all sessions see.
        Schema = "schema",
        /// The temporary tables, variables or transaction of its own session.
        Session = "session",
        /// Which database is home.
        Home = "home",
    }
}

text_enum! {
    /// When a run may expire.
    enum Lifetime {
        /// Once it is old.
        Age = "age",
        /// Once all of its session may. Its temporary tables and variables are a part of the lineage of their readers.
        Session = "session",
        /// Never, as it defines what any statement may use.
        Always = "always",
    }
}

/// One row.
pub(crate) struct Run {
    pub id: i64,
    pub kind: RunKind,
    /// What later statements see of it. One with no effect stands for all its repeats.
    pub effect: Option<Effect>,
    pub lifetime: Lifetime,
    pub statement: Option<i64>,
    /// A hash of its result, and of the definitions behind that.
    pub signature: Option<i64>,
    pub context: Context,
    /// For lines that could not be read, its SQL is the message.
    pub entry: Entry,
}

/// Which runs are read.
pub(crate) enum Wanted<'a> {
    All,
    /// Those that a statement which is added now could see. Of the DDL, that may be a selection.
    Lasting(Option<&'a Selection>),
}

impl Run {
    /// A run with no effect.
    pub fn new(kind: RunKind, entry: Entry, context: Context) -> Self {
        Self {
            id: 0,
            kind,
            effect: None,
            lifetime: Lifetime::Age,
            statement: None,
            signature: None,
            context,
            entry,
        }
    }

    /// Adds it as the last, and gives it its id.
    pub fn insert(&mut self, db: &Connection) -> StoreResult {
        // A graph tells queries and temporary tables apart by their places, and the next log may have this one's name.
        // So if another run has this place, the file gets a number that none has: `server.log#57`.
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
        // Its SQL is stored only if it differs from that of its statement.
        let insert =
            "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12,
            nullif(?13, (SELECT sql FROM statements WHERE id = ?4)))";
        let entry = &self.entry;
        self.id = db.prepare_cached(insert)?.insert(params![
            self.kind,
            self.effect,
            self.lifetime,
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

    fn of(row: &Row) -> StoreResult<Self> {
        let start = Span {
            line: row.get("line")?,
            column: row.get("position")?,
        };
        let context: String = row.get("context")?;
        Ok(Self {
            id: row.get("id")?,
            kind: row.get("kind")?,
            lifetime: row.get("lifetime")?,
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
    ) -> Vec<Analysed<'_>> {
        let entry = &self.entry;
        let session = entry.session.clone().unwrap_or_default();
        let mut results = Vec::new();
        match self.kind {
            RunKind::Ran => {
                let mut script = connections.enter(entry, state);
                self.context.apply(entry, &mut script, state);
                results = analyse_with(script, entry, connections, state);
                if connections.lexical().masks_literals {
                    results.iter_mut().for_each(masking::report_losses);
                }
            }
            RunKind::Unread => results.push(Analysed {
                statement: failed(self.fault()),
                text: "",
                late: None,
            }),
            RunKind::TransactionEnded => connections.end_transaction(&session, state),
            RunKind::Disconnected => connections.disconnect(&session, state),
        }
        results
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
pub(crate) fn ending(kind: RunKind, session: &Arc<str>, time: i64) -> Run {
    let entry = Entry {
        session: Some(session.clone()),
        time: Some(time),
        ..Entry::at(Arc::default(), Span::START, String::new())
    };
    Run {
        effect: Some(Effect::Session),
        lifetime: Lifetime::Session,
        ..Run::new(kind, entry, Context::default())
    }
}

/// Gives `visit` the runs from the first of `ids` to the last.
pub(crate) fn for_each(
    db: &Connection,
    ids: (i64, i64),
    wanted: Wanted,
    mut visit: impl FnMut(Run) -> StoreResult,
) -> StoreResult {
    // Each query must use all three parameters, so those with no selection have `?3 IS NULL`.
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

/// The id of a run with no effect that has the statement and the signature of `run`.
pub(crate) fn find_same(db: &Connection, run: &Run) -> StoreResult<Option<i64>> {
    let find = "SELECT id FROM runs WHERE statement = ? AND signature = ? AND effect IS NULL";
    let mut find = db.prepare_cached(find)?;
    let found = find.query_row((run.statement, run.signature), |row| row.get(0));
    Ok(found.optional()?)
}

pub(crate) fn last_id(db: &Connection) -> StoreResult<i64> {
    file::number(db, "SELECT coalesce(max(id), 0) FROM runs")
}

/// The id of the last run that the shared definitions changed with, or after which a script was added.
pub(crate) fn last_definition(db: &Connection) -> StoreResult<i64> {
    let last = "SELECT max(
        coalesce((SELECT max(id) FROM runs WHERE effect = 'schema'), 0),
        coalesce((SELECT after_run FROM sources ORDER BY id DESC LIMIT 1), 0))";
    file::number(db, last)
}

/// Takes back the DDL of `session` from the run `since` on, and returns whether it had any. Its writes stay, as their
/// runs may also stand for those of other sessions.
pub(crate) fn undo(db: &Connection, session: &str, since: i64) -> StoreResult<bool> {
    let update = "UPDATE runs SET is_undone = 1, effect = 'session', lifetime = 'session'
        WHERE id >= ? AND session = ? AND kind = 'ran' AND effect IN ('schema', 'session')";
    let has_any = db.execute(update, (since, session))? > 0;
    if has_any {
        file::note_change(db)?;
    }
    Ok(has_any)
}

/// Removes what last ran before `time` and has outlived its [`Lifetime`]. Returns how many statements went.
pub(crate) fn expire(db: &Connection, time: i64) -> StoreResult<usize> {
    db.execute("DELETE FROM sessions WHERE last_time < ?", [time])?;
    let old = "DELETE FROM runs WHERE lifetime = 'age' AND last_time < ?";
    let of_old_sessions = "DELETE FROM runs WHERE lifetime = 'session' AND session NOT IN (
        SELECT id FROM sessions UNION
        SELECT session FROM runs WHERE session IS NOT NULL AND (lifetime <> 'session' OR last_time >= ?))";
    if db.execute(old, [time])? + db.execute(of_old_sessions, [time])? > 0 {
        cache::note_removal(db)?;
    }
    let unused = "DELETE FROM statements WHERE last_time < ?
        AND NOT EXISTS (SELECT 1 FROM runs WHERE statement = statements.id)";
    Ok(db.execute(unused, [time])?)
}
