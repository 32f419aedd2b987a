//! Records one logged statement: masks it, analyses it, and stores what is new of it.

use dialect_common::script::{Analysed, Script};
use lineage_core::digest::Digest;
use lineage_core::schema::ObjectClass;
use lineage_core::session::SessionState;

use super::effect::{Inherited, lifetime, says_nothing};
use super::repeats::Shape;
use super::{Batch, Recorder, statement_id};
use crate::input::log::replay::{analyse_with, failed, mark_as_logged};
use crate::input::log::{Entry, Fault};
use crate::stored::context::Context;
use crate::stored::file::StoreResult;
use crate::stored::masking::{self, Hidden};
use crate::stored::script_text::without_credentials;
use crate::stored::tables::names::Names;
use crate::stored::tables::runs::{self, Effect, Run, RunKind};
use crate::stored::tables::statements::{self, Counted};
use crate::{Literals, RelationName, Span, Statement, Status};

impl Recorder {
    /// Records `entry`, in its session's context unless one is `given`.
    pub fn record_entry(
        &mut self,
        entry: &Entry,
        given: Option<&Context>,
        batch: &mut Batch,
    ) -> StoreResult {
        if let Some(session) = &entry.session {
            self.load_session(session, batch.db)?;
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
            batch.note_count(entry, counted);
        }
        let context = self.context();
        if let Some(notes) = entry.session.as_ref().and_then(|it| self.sessions.get(it)) {
            notes.context = context;
            notes.database = entry.database.clone().filter(|_| !entry.sql.is_empty());
            notes.last_time = notes.last_time.max(time);
        }
        Ok(())
    }

    /// Records lines that could not be read, as a statement whose text is the message.
    pub fn record_fault(&mut self, fault: Fault, time: i64, batch: &mut Batch) -> StoreResult {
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
        let id = digest.value() as i64;
        if statements::insert(batch.db, id, time, &fault.message)? {
            batch.added.statements += 1;
            (batch.on_failure)(&failed(fault), "");
        }
        let mut run = Run::new(RunKind::Unread, entry.clone(), Context::default());
        (run.statement, run.signature) = (Some(id), Some(0));
        let counted = Counted {
            statement: id,
            run: Some(self.find_or_insert(run, &[], batch)?),
        };
        self.counts.add(counted, 1, time);
        batch.note_count(&entry, counted);
        Ok(())
    }

    /// Stores what is new of `entry`, and gives the rows whose counts it raises. A write that was rolled back has none.
    fn find_or_add(
        &mut self,
        entry: &Entry,
        time: i64,
        script: Script,
        batch: &mut Batch,
    ) -> StoreResult<Option<Counted>> {
        let lexical = script.lexical();
        let context = Context::of(&self.state, &lexical);
        let private = (entry.session.as_ref()).map(|it| self.definitions.of_session(it));
        let shape = Shape::of(&entry.sql, &lexical, (&context, private, entry.is_undone));
        if let Some(counted) = self.repeats.find(&shape) {
            return Ok(counted);
        }

        let before = Inherited::of(&self.state);
        let mask =
            |state: &mut SessionState| masking::mask(&entry.sql, Hidden::Literals, &script, state);
        let masked = self.state.trying_as_home(mask, |_| false);
        let masked_entry = Entry {
            sql: masked.sql,
            time: Some(time),
            ..entry.clone()
        };
        let (connections, state) = (&mut self.connections, &mut self.state);
        let results = analyse_with(script.clone(), &masked_entry, connections, state);
        let mut run = Run::new(RunKind::Ran, masked_entry.clone(), context);
        run.effect = before.effect(&self.state, entry, &results);
        run.lifetime = lifetime(run.effect, entry, &results);
        // What a view gives depends on views and functions below it, which a small batch has not loaded. So a write
        // from one repeats an earlier run only if nothing at all has been defined since.
        let epoch = match results
            .iter()
            .any(|it| self.writes_from_view(&it.statement))
        {
            true => runs::last_definition(batch.db)?,
            false => 0,
        };
        run.signature = Some(self.definitions.signature(entry, &results, epoch));
        if self.analyzer.literals == Literals::Keep {
            run.entry.sql = without_credentials(&entry.sql, &self.analyzer)?;
        }
        // With another argument, a routine that could not be followed may name a table.
        let may_differ = |it: &Analysed| {
            it.statement.status != Status::Complete && !it.statement.calls.is_empty()
        };
        let can_repeat = run.effect.is_none()
            && !results.iter().any(may_differ)
            && run.context == self.context()
            && is_independent(&entry.sql, script.clone());

        let mut counted = None;
        if run.effect.is_some() || !results.is_empty() {
            let statement = statement_id(&masked_entry.sql, &lexical);
            if statements::insert(batch.db, statement, time, &run.entry.sql)? {
                batch.added.statements += 1;
                if results.iter().any(|it| has_failed(&it.statement)) {
                    self.report_failures(entry, script, batch);
                }
            }
            run.statement = Some(statement);
            let is_in_graph =
                run.effect.is_some() || !results.iter().all(|it| says_nothing(&it.statement));
            let run = is_in_graph.then(|| self.find_or_insert(run, &results, batch));
            let run = run.transpose()?;
            counted = Some(Counted { statement, run });
        }
        if can_repeat {
            self.repeats.add(&shape, &masked.kept, counted);
        }
        Ok(counted)
    }

    fn writes_from_view(&self, statement: &Statement) -> bool {
        let schema = &self.state.schema;
        let is_view = |name: &RelationName| {
            let id = schema.find(ObjectClass::Relation, None, name);
            id.is_some_and(|id| schema[id].is_view())
        };
        !statement.writes.is_empty() && statement.reads.iter().any(is_view)
    }

    /// Tells the caller why `entry` fails. Its masked text fails too, but for another reason.
    fn report_failures(&mut self, entry: &Entry, mut script: Script, batch: &mut Batch) {
        self.state.without_effect(|state| {
            let mut sql = entry.sql.as_str();
            while let Some(pending) = script.cut(&mut sql, true) {
                let mut result = script.analyse(pending, state);
                if has_failed(&result.statement) {
                    mark_as_logged(&mut result.statement, entry);
                    (batch.on_failure)(&result.statement, result.text);
                }
            }
        })
    }

    /// The id of the run that stands for `run`. That is an earlier one, if it has no effect and the same result.
    fn find_or_insert(
        &mut self,
        mut run: Run,
        results: &[Analysed],
        batch: &mut Batch,
    ) -> StoreResult<i64> {
        if run.effect.is_none()
            && let Some(earlier) = runs::find_same(batch.db, &run)?
        {
            return Ok(earlier);
        }
        run.insert(batch.db)?;
        if run.effect == Some(Effect::Schema) {
            let mut names = Names::default();
            for result in results {
                names.add_statement(&result.statement);
            }
            names.store(batch.db, None, Some(run.id))?;
        }
        self.note_effect(&run, results);
        batch.added.stored_runs += 1;
        Ok(run.id)
    }
}

fn has_failed(statement: &Statement) -> bool {
    statement.status == Status::Failed
}

/// Whether no statement of `sql` uses or changes the state of its script, as `SET @a = 1` does.
fn is_independent(mut sql: &str, mut script: Script) -> bool {
    std::iter::from_fn(|| script.cut(&mut sql, true)).all(|pending| pending.is_independent())
}
