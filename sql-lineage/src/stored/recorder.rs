//! Turns the events of logs into runs and counts.
//!
//! A statement is masked, and then analysed in its session. It becomes a run if later statements can see its effect,
//! or if no run has had its result. Otherwise it is counted, and its later repeats are counted without analysis.

use std::collections::BTreeSet;
use std::sync::Arc;

use dialect_common::script::{Analysed, Script};
use hashbrown::{HashMap, HashSet};
use lineage_core::digest::Digest;
use lineage_core::session::SessionState;
use rusqlite::{Connection, OptionalExtension};

use super::batch::Batch;
use super::context::Context;
use super::counts::{Counted, Counts, insert_statement};
use super::file::Outcome;
use super::masks::{self, Hidden};
use super::names::{Names, Selection};
use super::runs::{self, Run, Wanted};
use super::script_text::without_credentials;
use super::sessions::Sessions;
use super::shape::{Shape, statement_id};
use super::snapshot::Snapshot;
use super::sources::{self, Which};
use crate::input::log::connections::Connections;
use crate::input::log::replay::{analyse_with, failed};
use crate::input::log::{Entry, Event, Fault};
use crate::{Action, Analyzer, Error, Literals, RelationName, Span, Statement, Status};

/// How many shapes, counts or sessions are held in memory.
const MAX_HELD: usize = 200_000;

/// The schema and the sessions as the stored runs have left them.
pub(super) struct Recorder {
    /// That of the graph, which may keep literals. `connections` always masks them.
    analyzer: Analyzer,
    is_whole: bool,
    state: SessionState,
    connections: Connections,
    sessions: Sessions,
    counts: Counts,
    /// The last run that changed each relation or routine.
    changed_by: HashMap<RelationName, i64>,
    /// For each session with temporary tables or variables, the last run that changed those.
    own_objects: HashMap<Arc<str>, i64>,
    /// The sessions whose runs since their last transaction's end have had an effect.
    unsettled: HashSet<Arc<str>>,
    /// For each shape since the last DDL, the indexes of the literals that its result depends on.
    needed_literals: HashMap<u64, Vec<usize>>,
    /// What each shape counts for, with the values of those literals.
    repeats: HashMap<u64, Option<Counted>>,
}

impl Recorder {
    /// The recorder in `slot`, which is loaded unless it has the whole schema.
    pub fn whole<'s>(
        slot: &'s mut Option<Self>,
        db: &Connection,
        analyzer: &Analyzer,
    ) -> Outcome<&'s mut Self> {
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
    ) -> Outcome<Self> {
        let masking = analyzer.clone().with_literals(Literals::Mask);
        let mut session = masking.session();
        let mut recorder = Self {
            analyzer: analyzer.clone(),
            is_whole: selection.is_none(),
            state: session.state.clone(),
            connections: Connections::new(&masking),
            sessions: Sessions::new(Context::of(&session.state, &masking.lexical())),
            counts: Counts::default(),
            changed_by: HashMap::new(),
            own_objects: HashMap::new(),
            unsettled: HashSet::new(),
            needed_literals: HashMap::new(),
            repeats: HashMap::new(),
        };
        for stage in sources::stages(db, selection.map_or(Which::All, Which::Selected))? {
            recorder.connections.leave(&mut recorder.state);
            std::mem::swap(&mut session.state, &mut recorder.state);
            for files in stage.files()? {
                session.stream_files(&files, |_, _| Ok::<(), Error>(()))?;
            }
            std::mem::swap(&mut session.state, &mut recorder.state);
            runs::for_each(db, stage.runs, Wanted::Lasting(selection), |run| {
                let results = run.replay(&mut recorder.connections, &mut recorder.state)?;
                recorder.note_effect(&run, &results);
                Ok(())
            })?;
        }
        Ok(recorder)
    }

    pub fn record(&mut self, event: Event, batch: &mut Batch) -> Outcome {
        match event {
            Event::Ran(entry) => self.record_entry(&entry, None, batch)?,
            Event::Rows(rows) => {
                for row in &rows {
                    self.record_entry(row, None, batch)?;
                }
            }
            Event::Fault(fault) => self.record_fault(fault, batch.now, batch)?,
            Event::TransactionEnded(session) => {
                self.meet(&session, batch.db)?;
                self.connections.end_transaction(&session, &mut self.state);
                let context = Context::of(&self.state, &self.connections.lexical());
                let mut time = batch.now;
                if let Some(notes) = self.sessions.get(&session) {
                    (notes.context, notes.open_since, time) = (context, None, notes.last_time);
                }
                if self.unsettled.contains(&session) {
                    self.end(
                        runs::ending(runs::TRANSACTION_ENDED, &session, time),
                        batch.db,
                    )?;
                }
            }
            Event::TransactionLeftOpen(session) => {
                self.meet(&session, batch.db)?;
                let next = runs::last_id(batch.db)? + 1;
                if let Some(notes) = self.sessions.get(&session) {
                    notes.open_since = Some(next);
                }
            }
            Event::EarlierRolledBack(session) => {
                self.meet(&session, batch.db)?;
                let since = self
                    .sessions
                    .get(&session)
                    .and_then(|it| it.open_since.take());
                if let Some(since) = since
                    && runs::undo(batch.db, &session, since)?
                {
                    self.save(batch.db)?;
                    *self = Self::load(batch.db, &self.analyzer, None)?;
                }
            }
            Event::Disconnected(session) => {
                self.connections.disconnect(&session, &mut self.state);
                let time = self.sessions.get(&session).map(|notes| notes.last_time);
                self.sessions.end(batch.db, &session)?;
                if self.own_objects.contains_key(&session) {
                    let time = time.unwrap_or_default();
                    self.end(runs::ending(runs::DISCONNECTED, &session, time), batch.db)?;
                }
                self.unsettled.remove(&session);
            }
        }
        if self.counts.len().max(self.sessions.count()) > MAX_HELD {
            self.save(batch.db)?;
        }
        Ok(())
    }

    /// Writes what is held in memory.
    pub fn save(&mut self, db: &Connection) -> Outcome {
        self.counts.save(db)?;
        (self.sessions).save(db, |session| self.own_objects.contains_key(session))
    }

    fn end(&mut self, mut ending: Run, db: &Connection) -> Outcome {
        ending.insert(db)?;
        self.note_effect(&ending, &[]);
        Ok(())
    }

    /// Gives a session the context that an earlier batch left it in.
    fn meet(&mut self, session: &Arc<str>, db: &Connection) -> Outcome {
        if self.sessions.get(session).is_none() {
            let entry = runs::ending(runs::RAN, session, 0).entry;
            let mut script = self.connections.enter(&entry, &mut self.state);
            (self.sessions.load(db, session)?).apply(&entry, &mut script, &mut self.state);
            self.connections.learn_from(&script);
        }
        Ok(())
    }

    /// Records `entry`, in its session's context unless one is `given`.
    pub fn record_entry(
        &mut self,
        entry: &Entry,
        given: Option<&Context>,
        batch: &mut Batch,
    ) -> Outcome {
        if let Some(session) = &entry.session {
            self.meet(session, batch.db)?;
        }
        let mut script = self.connections.enter(entry, &mut self.state);
        if let Some(context) = given {
            context.apply(entry, &mut script, &mut self.state);
        }
        let time = entry.time.unwrap_or(batch.now);
        if !entry.sql.is_empty()
            && let Some(counted) = self.find_or_add(entry, time, script, batch)?
        {
            self.counts.add(counted, entry.times, time);
            batch.added.runs = batch.added.runs.saturating_add(entry.times);
        }
        if let Some(notes) = entry.session.as_ref().and_then(|it| self.sessions.get(it)) {
            notes.context = Context::of(&self.state, &self.connections.lexical());
            notes.database = entry.database.clone().filter(|_| !entry.sql.is_empty());
            notes.last_time = notes.last_time.max(time);
        }
        Ok(())
    }

    /// What `entry` counts for. That is nothing if it is a write that was rolled back.
    fn find_or_add(
        &mut self,
        entry: &Entry,
        time: i64,
        script: Script,
        batch: &mut Batch,
    ) -> Outcome<Option<Counted>> {
        let lexical = script.lexical();
        let context = Context::of(&self.state, &lexical);
        let own_objects = entry
            .session
            .as_ref()
            .and_then(|it| self.own_objects.get(it))
            .copied();
        let surroundings = (
            &context,
            own_objects,
            entry.is_undone,
            entry.session.is_some(),
        );
        let shape = Shape::of(&entry.sql, &lexical, surroundings);
        if let Some(needed) = self.needed_literals.get(&shape.hash)
            && let Some(&counted) = self.repeats.get(&shape.hash_with(&entry.sql, needed))
        {
            return Ok(counted);
        }

        let mut can_repeat = is_independent(&entry.sql, script.clone());
        let before = Snapshot::of(&self.state);
        let mask =
            |state: &mut SessionState| masks::mask(&entry.sql, Hidden::Literals, &script, state);
        let masked = self.state.trying_as_home(mask, |_| false);
        let as_run = Entry {
            sql: masked.sql,
            time: Some(time),
            ..entry.clone()
        };
        let results = analyse_with(script, &as_run, &mut self.connections, &mut self.state);
        let mut run = Run::new(runs::RAN, as_run.clone(), context);
        run.effect = before.effect(&self.state, entry, &results).map(Into::into);
        run.signature = Some(self.signature(&results, own_objects, entry));
        if self.analyzer.literals == Literals::Keep {
            run.entry.sql = without_credentials(&entry.sql, &self.analyzer)?;
        }
        // With another argument, a routine that could not be followed may name a table.
        let may_differ = |it: &Analysed| {
            it.statement.status != Status::Complete && !it.statement.calls.is_empty()
        };
        can_repeat &= run.effect.is_none()
            && !results.iter().any(may_differ)
            && run.context == Context::of(&self.state, &self.connections.lexical());

        let mut counted = None;
        if run.effect.is_some() || !results.is_empty() {
            let id = statement_id(&as_run.sql, &lexical);
            counted = Some(self.add(id, run, &results, batch)?);
        }
        if can_repeat {
            if self.repeats.len() > MAX_HELD {
                self.forget_repeats();
            }
            let literals = shape.literals.iter().enumerate();
            let needed = literals.filter(|(_, range)| masked.kept.contains(&range.start));
            let needed: Vec<usize> = needed.map(|(index, _)| index).collect();
            self.repeats
                .insert(shape.hash_with(&entry.sql, &needed), counted);
            self.needed_literals.insert(shape.hash, needed);
        }
        Ok(counted)
    }

    pub fn record_fault(&mut self, fault: Fault, time: i64, batch: &mut Batch) -> Outcome {
        let start = Span {
            line: fault.first_line,
            column: 1,
        };
        let entry = Entry {
            time: Some(time),
            ..Entry::at(fault.file.clone(), start, fault.message.clone())
        };
        let mut digest = Digest::default();
        digest.add(&fault.message);
        let mut run = Run::new(runs::UNREAD, entry, Context::default());
        run.signature = Some(0);
        let result = Analysed {
            statement: failed(fault),
            text: "",
            late: None,
        };
        let counted = self.add(digest.value() as i64, run, &[result], batch)?;
        self.counts.add(counted, 1, time);
        Ok(())
    }

    /// Stores the statement and its `run`, as far as they are new.
    fn add(
        &mut self,
        statement: i64,
        mut run: Run,
        results: &[Analysed],
        batch: &mut Batch,
    ) -> Outcome<Counted> {
        let time = run.entry.time.unwrap_or_default();
        if insert_statement(batch.db, statement, time, &run.entry.sql)? {
            batch.added.statements += 1;
            for result in results
                .iter()
                .filter(|it| it.statement.status == Status::Failed)
            {
                (batch.on_failure)(&result.statement, result.text);
            }
        }
        if run.effect.is_none() {
            if results.iter().all(|it| says_nothing(&it.statement)) {
                return Ok(Counted {
                    statement,
                    run: None,
                });
            }
            let find =
                "SELECT id FROM runs WHERE statement = ? AND signature = ? AND effect IS NULL";
            let mut find = batch.db.prepare_cached(find)?;
            let earlier = find.query_row((statement, run.signature), |row| row.get(0));
            if let run @ Some(_) = earlier.optional()? {
                return Ok(Counted { statement, run });
            }
        }
        run.statement = Some(statement);
        run.insert(batch.db)?;
        if run.effect.as_deref() == Some(runs::SCHEMA) {
            let mut names = Names::default();
            for result in results {
                names.add_statement(&result.statement);
            }
            names.store(batch.db, None, Some(run.id))?;
        }
        self.note_effect(&run, results);
        batch.added.changes += 1;
        let run = Some(run.id);
        Ok(Counted { statement, run })
    }

    fn note_effect(&mut self, run: &Run, results: &[Analysed]) {
        let (Some(effect), Some(session)) = (run.effect.as_deref(), &run.entry.session) else {
            return;
        };
        if effect == runs::HOME || effect == runs::SCHEMA {
            self.forget_repeats();
        }
        let changes = || results.iter().flat_map(|it| &it.statement.changes);
        for change in changes().filter(|change| !change.temporary) {
            self.changed_by.insert(change.relation.clone(), run.id);
            if let Action::Rename { to: other } | Action::Swap { with: other } = &change.action {
                self.changed_by.insert(other.clone(), run.id);
            }
        }
        match &*run.event {
            runs::RAN => _ = self.unsettled.insert(session.clone()),
            _ => _ = self.unsettled.remove(session),
        }
        let is_own = match &*run.event {
            runs::RAN => {
                effect == runs::SESSION
                    || changes().any(|change| change.temporary)
                    || self.state.variables().next().is_some()
            }
            _ => self.own_objects.contains_key(session),
        };
        if run.event == runs::DISCONNECTED {
            self.own_objects.remove(session);
        } else if is_own {
            self.own_objects.insert(session.clone(), run.id);
        }
    }

    fn forget_repeats(&mut self) {
        (self.needed_literals, self.repeats) = Default::default();
    }

    /// A hash of `results` and of which relations their names mean. A table that is made anew is another.
    fn signature(&self, results: &[Analysed], own_objects: Option<i64>, entry: &Entry) -> i64 {
        let mut digest = Digest::default();
        digest.add(if entry.is_undone { "undone" } else { "" });
        for Analysed {
            statement, text, ..
        } in results
        {
            // The text of its steps follows from that of the statement, but for the length of a list.
            let edges = statement.edges.iter().map(ToString::to_string);
            let named = statement
                .references
                .iter()
                .map(|it| it.endpoint.to_string());
            let gaps = statement.diagnostics.iter().map(|it| it.message.clone());
            for part in edges.chain(named).chain(gaps).collect::<BTreeSet<_>>() {
                digest.add(&part);
            }
            for call in &statement.calls {
                let changed_by = self.changed_by.get(&call.routine);
                digest.add(&format!("{} {}", call.routine, changed_by.unwrap_or(&0)));
            }
            // What was not read is known only by its words.
            digest.add(if text.contains("'_h") { text } else { "" });
            let ends = statement
                .edges
                .iter()
                .flat_map(|it| [&it.source, &it.target]);
            let mut definitions = BTreeSet::new();
            for end in ends.chain(statement.relations.iter().map(|named| &named.endpoint)) {
                if let Some(name) = &end.relation {
                    let changed_by = self.changed_by.get(name).copied();
                    definitions.insert((
                        name,
                        if end.temporary {
                            own_objects
                        } else {
                            changed_by
                        },
                    ));
                }
            }
            for (name, changed_by) in definitions {
                digest.add(&format!("{name} {}", changed_by.unwrap_or_default()));
            }
        }
        digest.value() as i64
    }
}

fn is_independent(mut sql: &str, mut script: Script) -> bool {
    std::iter::from_fn(|| script.cut(&mut sql, true)).all(|pending| pending.is_independent())
}

/// Whether no schema could give `statement` a place in a graph, as for BEGIN or `SELECT 1`.
fn says_nothing(statement: &Statement) -> bool {
    let is_ddl = ["create", "alter", "drop", "rename"]
        .iter()
        .any(|word| statement.kind.as_str().starts_with(word));
    !is_ddl
        && statement.relations.is_empty()
        && statement.edges.is_empty()
        && statement.writes.is_empty()
        && statement.calls.is_empty()
        && statement.diagnostics.is_empty()
}
