//! Tries each late-bound body against the schema before and after the migration.

use hashbrown::{DefaultHashBuilder, HashSet};
use indexmap::IndexMap;
use lineage_core::schema::{Definition, ObjectClass, ObjectId, Schema};
use lineage_core::session::SessionState;

use super::compare::CheckedWalk;
use super::findings::Dependant;
use super::{Checker, Severity};
use crate::Analyzer;

/// Each function, procedure, trigger and event, with the object that holds its text and what running it does.
pub(super) type Trials = IndexMap<ObjectId, (ObjectId, CheckedWalk), DefaultHashBuilder>;

/// The faults of all bodies, each as the object that holds the text and a message.
pub(super) type BodyFaults = HashSet<(ObjectId, String)>;

pub(super) fn try_all(analyzer: &Analyzer, state: &mut SessionState) -> (Trials, BodyFaults) {
    let mut script = analyzer.script(None, None);
    let with_code = state
        .schema
        .objects()
        .filter(|(_, object)| object.code.is_some());
    let ids: Vec<ObjectId> = with_code.map(|(id, _)| id).collect();
    let mut trials = Trials::default();
    let mut faults = BodyFaults::new();
    for id in ids {
        let Some(trial) = script.try_body(id, state) else {
            continue;
        };
        for (refusal, _) in &trial.journal.refusals {
            if refusal.within.is_none() {
                faults.insert((trial.holder, refusal.message.clone()));
            }
        }
        let walked = CheckedWalk {
            statement: trial.statement,
            journal: trial.journal,
        };
        trials.insert(id, (trial.holder, walked));
    }
    (trials, faults)
}

impl Checker<'_> {
    pub(super) fn compare_bodies(&mut self, before: &Trials) {
        let (after, faults) = try_all(self.analyzer, &mut self.after);
        self.faults_after = faults;
        for (&id, (holder, walked)) in &after {
            let schema = &self.after.schema;
            if is_trigger_function(id, schema) {
                // Its triggers know the table, and so stand for it. Where there are none at all, it cannot run.
                let has_triggers = schema
                    .dependants(id)
                    .iter()
                    .any(|&(other, _)| schema[other].class() == ObjectClass::Trigger);
                if has_triggers || self.before.has_whole_schema {
                    continue;
                }
            }
            let dependant = Dependant::of_object(*holder, schema);
            let is_same_text = |old: ObjectId| {
                old == *holder && self.before.schema[old].defined_at == schema[old].defined_at
            };
            match before
                .get(&id)
                .or_else(|| before.get(&self.predecessor(id)?))
            {
                Some((old, earlier)) if is_same_text(*old) => {
                    self.compare(&dependant, earlier, walked)
                }
                earlier => {
                    self.judge_new_text(id, &dependant, earlier.map(|(_, earlier)| earlier), walked)
                }
            }
        }
    }

    /// Reports the faults of a body that the migration has written, less those that the `earlier` one had too.
    fn judge_new_text(
        &mut self,
        id: ObjectId,
        dependant: &Dependant,
        earlier: Option<&CheckedWalk>,
        walked: &CheckedWalk,
    ) {
        let old_faults = earlier
            .map(|earlier| earlier.faults(&self.before.schema))
            .unwrap_or_default();
        let old_messages: HashSet<&str> = old_faults
            .iter()
            .map(|(refusal, _)| &*refusal.message)
            .collect();
        let mut faults = walked.faults(&self.after.schema);
        faults.retain(|(refusal, _)| {
            self.is_certain(refusal) && !old_messages.contains(&*refusal.message)
        });
        // A procedure that does a migration's DDL has run, and need not be able to run again.
        if walked
            .statement
            .changes
            .iter()
            .any(|change| !change.temporary)
        {
            faults.retain(|(refusal, _)| refusal.subject.is_none() && earlier.is_some());
        }
        // A new trigger stops writes that worked, and an event will run. A new function stops nothing until something calls it.
        let runs_by_itself = matches!(
            self.after.schema[id].definition,
            Definition::Trigger(_) | Definition::Event
        );
        let severity = if earlier.is_some() || runs_by_itself {
            Severity::Breaks
        } else {
            Severity::Affects
        };
        self.add_faults(severity, dependant, walked, faults);
    }

    /// The object that had the name of `id` before the migration dropped it.
    fn predecessor(&self, id: ObjectId) -> Option<ObjectId> {
        let object = &self.after.schema[id];
        let namesakes = self
            .before
            .schema
            .overloads(object.class(), object.owner, &object.name);
        namesakes
            .iter()
            .copied()
            .find(|&old| !self.after.schema.exists(old))
    }
}

fn is_trigger_function(id: ObjectId, schema: &Schema) -> bool {
    let returns = schema[id]
        .routine()
        .and_then(|routine| routine.returns.as_ref());
    returns.is_some_and(|returns| returns.as_str() == "trigger")
}
