//! Turns the events of logs into runs and counts.
//!
//! - `batch` hands the events of one call to a [`Recorder`], which follows their sessions and transactions here.
//! - `statement` records each statement. One that `repeats` knows is only counted. Any other is masked and analysed.
//! - It becomes a run if `effect` finds that later statements can see it, or if no run has had its result under the
//!   same `definitions`. Either way it is counted under its `statement_id`.

mod batch;
mod definitions;
mod effect;
mod repeats;
mod statement;
mod statement_id;

use std::sync::Arc;

use dialect_common::script::Analysed;
use hashbrown::HashSet;
use lineage_core::session::SessionState;
use rusqlite::Connection;

pub(crate) use batch::Batch;
use definitions::Definitions;
use repeats::Repeats;
pub(crate) use statement_id::statement_id;

use super::context::Context;
use super::file::StoreResult;
use super::tables::names::Selection;
use super::tables::runs::{self, Effect, Run, RunKind, Wanted};
use super::tables::sessions::{SessionNotes, Sessions};
use super::tables::sources::{self, Which};
use super::tables::statements::Counts;
use crate::input::log::Event;
use crate::input::log::connections::Connections;
use crate::{Analyzer, Error, Literals};

/// How many shapes, counts or sessions are held in memory.
const MAX_HELD: usize = 200_000;

/// The schema and the sessions as the stored runs have left them.
pub(crate) struct Recorder {
    /// That of the graph, which may keep literals. `connections` always masks them.
    analyzer: Analyzer,
    /// It has all definitions, and not only those that one batch names.
    is_whole: bool,
    state: SessionState,
    connections: Connections,
    sessions: Sessions,
    counts: Counts,
    definitions: Definitions,
    repeats: Repeats,
    /// The sessions that have had a run with an effect since their last transaction ended. Only for those is the next
    /// end of a transaction stored.
    unsettled: HashSet<Arc<str>>,
}

impl Recorder {
    /// The recorder in `slot`, which is loaded unless it has the whole schema.
    pub fn whole<'s>(
        slot: &'s mut Option<Self>,
        db: &Connection,
        analyzer: &Analyzer,
    ) -> StoreResult<&'s mut Self> {
        slot.take_if(|recorder| !recorder.is_whole);
        match slot {
            Some(recorder) => Ok(recorder),
            None => Ok(slot.insert(Self::load(db, analyzer, None)?)),
        }
    }

    /// A recorder with the definitions of `selection`, or else with all.
    pub fn load(
        db: &Connection,
        analyzer: &Analyzer,
        selection: Option<&Selection>,
    ) -> StoreResult<Self> {
        let masking = analyzer.clone().with_literals(Literals::Mask);
        let mut session = masking.session();
        let mut recorder = Self {
            analyzer: analyzer.clone(),
            is_whole: selection.is_none(),
            state: session.state.clone(),
            connections: Connections::new(&masking),
            sessions: Sessions::new(Context::of(&session.state, &masking.lexical())),
            counts: Counts::default(),
            definitions: Definitions::default(),
            repeats: Repeats::default(),
            unsettled: HashSet::new(),
        };
        for stage in sources::stages(db, selection.map_or(Which::All, Which::Selected))? {
            recorder.connections.leave(&mut recorder.state);
            std::mem::swap(&mut session.state, &mut recorder.state);
            for files in stage.files()? {
                session.stream_files(&files, |_, _| Ok::<(), Error>(()))?;
            }
            std::mem::swap(&mut session.state, &mut recorder.state);
            runs::for_each(db, stage.runs, Wanted::Lasting(selection), |run| {
                let results = run.replay(&mut recorder.connections, &mut recorder.state);
                recorder.note_effect(&run, &results);
                Ok(())
            })?;
        }
        Ok(recorder)
    }

    pub fn record(&mut self, event: Event, batch: &mut Batch) -> StoreResult {
        match event {
            Event::Ran(entry) => self.record_entry(&entry, None, batch)?,
            Event::Rows(rows) => {
                for row in &rows {
                    self.record_entry(row, None, batch)?;
                }
            }
            Event::Fault(fault) => self.record_fault(fault, batch.now, batch)?,
            Event::TransactionEnded(session) => self.end_transaction(&session, batch)?,
            Event::AutoCommitted(session) => {
                if self.load_session(&session, batch.db)?.open_since.is_none() {
                    self.end_transaction(&session, batch)?;
                }
            }
            Event::TransactionLeftOpen(session) => {
                let next = runs::last_id(batch.db)? + 1;
                self.load_session(&session, batch.db)?.open_since = Some(next);
            }
            Event::EarlierRolledBack(session) => self.undo_open_transaction(&session, batch.db)?,
            Event::Disconnected(session) => self.disconnect(&session, batch.db)?,
        }
        if self.counts.len().max(self.sessions.count()) > MAX_HELD {
            self.save(batch.db)?;
        }
        Ok(())
    }

    /// Writes what is held in memory.
    pub fn save(&mut self, db: &Connection) -> StoreResult {
        self.counts.save(db)?;
        let has_private = |session: &str| self.definitions.of_session(session).is_some();
        self.sessions.save(db, has_private)
    }

    fn end_transaction(&mut self, session: &Arc<str>, batch: &Batch) -> StoreResult {
        self.load_session(session, batch.db)?;
        self.connections.end_transaction(session, &mut self.state);
        let context = self.context();
        let notes = self.load_session(session, batch.db)?;
        (notes.context, notes.open_since) = (context, None);
        let time = notes.last_time;
        if self.unsettled.contains(session) {
            self.add_ending(RunKind::TransactionEnded, session, time, batch.db)?;
        }
        Ok(())
    }

    /// Takes back the DDL of the transaction that an earlier batch left open, if one did.
    fn undo_open_transaction(&mut self, session: &Arc<str>, db: &Connection) -> StoreResult {
        if let Some(since) = self.load_session(session, db)?.open_since.take()
            && runs::undo(db, session, since)?
        {
            self.save(db)?;
            *self = Self::load(db, &self.analyzer, None)?;
        }
        Ok(())
    }

    fn disconnect(&mut self, session: &Arc<str>, db: &Connection) -> StoreResult {
        self.connections.disconnect(session, &mut self.state);
        let time = self.sessions.get(session).map_or(0, |it| it.last_time);
        self.sessions.end(db, session)?;
        if self.definitions.of_session(session).is_some() {
            self.add_ending(RunKind::Disconnected, session, time, db)?;
        }
        self.unsettled.remove(session);
        Ok(())
    }

    fn add_ending(
        &mut self,
        kind: RunKind,
        session: &Arc<str>,
        time: i64,
        db: &Connection,
    ) -> StoreResult {
        let mut run = runs::ending(kind, session, time);
        run.insert(db)?;
        self.note_effect(&run, &[]);
        Ok(())
    }

    /// The notes on `session`. When it is first met, it gets the context that an earlier batch left it in.
    fn load_session(
        &mut self,
        session: &Arc<str>,
        db: &Connection,
    ) -> StoreResult<&mut SessionNotes> {
        if self.sessions.get(session).is_none() {
            let entry = runs::ending(RunKind::Ran, session, 0).entry;
            let mut script = self.connections.enter(&entry, &mut self.state);
            (self.sessions.load(db, session)?).apply(&entry, &mut script, &mut self.state);
            self.connections.learn_from(&script);
        }
        Ok(self.sessions.get(session).expect("it has been loaded"))
    }

    /// The context of the current session.
    fn context(&self) -> Context {
        Context::of(&self.state, &self.connections.lexical())
    }

    /// Follows a run that was just stored, or replayed.
    fn note_effect(&mut self, run: &Run, results: &[Analysed]) {
        let (Some(effect), Some(session)) = (run.effect, &run.entry.session) else {
            return;
        };
        if effect != Effect::Session {
            self.repeats = Repeats::default();
        }
        match run.kind {
            RunKind::Ran => self.unsettled.insert(session.clone()),
            _ => self.unsettled.remove(session),
        };
        let has_variables = self.state.variables().next().is_some();
        self.definitions.add(run, session, results, has_variables);
    }
}
