//! The summaries of routines: each is worked out once, and kept while the names that it looked up mean the same.
//!
//! A recursive call gets the summary so far, which starts empty. The first routine of the cycle runs again until
//! no summary in the cycle grows.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::SessionState;
use crate::result::Change;
use crate::routine::{Effect, Flow};
use crate::schema::{Checkpoint, Existence, NameHash, Object, ObjectId, Watch};

/// What a summary is of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SummaryKey {
    /// The routine, trigger or rule.
    pub routine: ObjectId,
    /// All else that its body depends on, such as the search path or the event that fires it.
    pub context: String,
    /// Its constant arguments, which matter only to dynamic SQL.
    pub constants: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Summaries {
    done: HashMap<SummaryKey, (Arc<Effect>, Watch)>,
    /// The routines whose bodies are being run, innermost last.
    running: Vec<Running>,
    /// The summaries so far of the routines in a cycle.
    provisional: HashMap<SummaryKey, Provisional>,
    /// The names that have been looked up, for each [`SessionState::watching`] under way.
    watched: Vec<HashSet<NameHash>>,
    /// How much the bodies that the current statement runs may still cost.
    pub work_left: usize,
}

#[derive(Clone, Debug)]
struct Running {
    key: SummaryKey,
    /// The index of the outermost running routine whose summary so far it has used.
    cycle_start: Option<usize>,
    /// A summary in its cycle has grown in this round.
    has_grown: bool,
}

#[derive(Clone, Debug, Default)]
struct Provisional {
    summary: Arc<Effect>,
    cycle_start: usize,
    /// It has been run in this round of its cycle.
    is_current: bool,
}

impl Summaries {
    pub fn watch(&mut self, name: &str) {
        if let Some(names) = self.watched.last_mut() {
            names.insert(NameHash::of(name));
        }
    }

    pub fn is_watching(&self) -> bool {
        !self.watched.is_empty()
    }

    pub fn clear(&mut self) {
        self.done.clear();
    }

    /// Drops what a panic may have left half done.
    pub fn start_statement(&mut self, work: usize) {
        self.running.clear();
        self.provisional.clear();
        self.work_left = work;
    }

    fn join_cycle(&mut self, start: usize, has_grown: bool) {
        if let Some(caller) = self.running.last_mut() {
            caller.cycle_start = Some(caller.cycle_start.map_or(start, |own| own.min(start)));
            caller.has_grown |= has_grown;
        }
    }

    /// The summary so far of a routine that is running, or that has run in this round of a cycle.
    fn so_far(&mut self, key: &SummaryKey) -> Option<Arc<Effect>> {
        let provisional = self.provisional.get(key);
        let current = provisional.filter(|provisional| provisional.is_current);
        let running = self.running.iter().position(|running| running.key == *key);
        let start = running.or(current.map(|provisional| provisional.cycle_start))?;
        let summary = provisional.map(|provisional| provisional.summary.clone());
        self.join_cycle(start, false);
        Some(summary.unwrap_or_default())
    }
}

impl SessionState {
    /// Says that a statement of a script begins, whose routines may together cost `work`.
    pub fn start_statement(&mut self, work: usize) {
        self.summaries.start_statement(work);
    }

    /// Whether the routines of the current statement can pay for `work` more. Once they cannot, they can pay for nothing.
    pub fn afford(&mut self, work: usize) -> bool {
        self.summaries.work_left = self.summaries.work_left.saturating_sub(work);
        self.summaries.work_left > 0
    }

    /// How many routines are running, one within another.
    pub fn call_depth(&self) -> usize {
        self.summaries.running.len()
    }

    /// Makes the work under way depend on all that is named `name`, though it has not looked that up.
    pub fn watch(&mut self, name: &str) {
        self.summaries.watch(name);
    }

    /// Runs `work`, and also gives what tells whether the names that it looked up still mean the same.
    pub fn watching<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Watch) {
        self.summaries.watched.push(HashSet::new());
        let result = work(self);
        let names = self.summaries.watched.pop().unwrap_or_default();
        if let Some(outer) = self.summaries.watched.last_mut() {
            outer.extend(&names);
        }
        (result, self.schema.watch(names))
    }

    /// The summary for `key`, with the DDL that it took to work it out. `run` runs the body, with its constant
    /// arguments if it is told to.
    pub fn summary(
        &mut self,
        mut key: SummaryKey,
        mut run: impl FnMut(&mut Self, bool) -> Effect,
    ) -> (Arc<Effect>, Vec<Change>) {
        // `f(x || 'a')` within f would never come to a call that it has seen.
        if self
            .summaries
            .running
            .iter()
            .any(|running| running.key.routine == key.routine)
        {
            key.constants = None;
        }
        if let Some(summary) = self
            .kept_summary(&key)
            .or_else(|| self.summaries.so_far(&key))
        {
            return (summary, Vec::new());
        }
        let mut changes = Vec::new();
        let has_constants = key.constants.is_some();
        let ((summary, is_final, is_schema_unchanged), watch) = self.watching(|session| {
            let start = session.schema.checkpoint();
            let (summary, is_final) = session.run_to_fixed_point(&key, |session| {
                let mut effect = run(session, has_constants);
                changes.append(&mut effect.changes);
                effect
            });
            let is_schema_unchanged = session.forget_scratch(start, &summary);
            session.schema.release();
            (summary, is_final, is_schema_unchanged)
        });
        if is_schema_unchanged {
            changes.clear();
        }
        if !is_final {
            return (summary, changes);
        }
        let depth = self.summaries.running.len();
        let cycle = self
            .summaries
            .provisional
            .extract_if(|_, provisional| provisional.cycle_start >= depth);
        let mut finished: Vec<_> = cycle
            .map(|(key, provisional)| (key, provisional.summary))
            .collect();
        finished.push((key, summary.clone()));
        if is_schema_unchanged && self.summaries.work_left > 0 && !summary.uses_session {
            for (mut key, summary) in finished {
                key.constants = key.constants.filter(|_| summary.uses_texts);
                self.summaries.done.insert(key, (summary, watch.clone()));
            }
        }
        (summary, changes)
    }

    /// Whether all DDL since `start` was on scratch objects, which a body made and dropped again. If so, the work under
    /// way no longer depends on their names, which every other body with such a table changes too.
    fn forget_scratch(&mut self, start: Checkpoint, summary: &Effect) -> bool {
        let changed = self.schema.changed_since(start);
        let is_new =
            |(_, before): &&(ObjectId, Arc<Object>)| before.existence != Existence::Defined;
        let made: HashSet<ObjectId> = changed.iter().filter(is_new).map(|&(id, _)| id).collect();
        // A column becomes an object when an index names it, which is no change.
        let is_scratch = |(id, before): &(ObjectId, Arc<Object>)| {
            let is_made =
                made.contains(id) || before.owner.is_some_and(|owner| made.contains(&owner));
            is_made && !self.schema.exists(*id)
        };
        if !changed.iter().all(is_scratch) {
            return false;
        }
        let mut scratch = HashSet::new();
        for (id, _) in &changed {
            let object = &self.schema[*id];
            if object.relation().is_some() && !object.is_temporary {
                return false;
            }
            if object.is_temporary {
                scratch.insert(NameHash::of(object.name.table()));
            }
        }
        if scratch.is_empty() {
            return changed.is_empty();
        }
        // Before it makes its own, a body may use another table of that name.
        let read = summary.flows().into_iter().flat_map(Flow::sources);
        for stored in read
            .map(|(leaf, _)| &leaf.stored)
            .chain(summary.writes.keys())
        {
            scratch.remove(&NameHash::of(stored.name.table()));
        }
        if let Some(names) = self.summaries.watched.last_mut() {
            names.retain(|name| !scratch.contains(name));
        }
        true
    }

    fn kept_summary(&mut self, key: &SummaryKey) -> Option<Arc<Effect>> {
        let general = SummaryKey {
            constants: None,
            ..key.clone()
        };
        let done = &self.summaries.done;
        let for_any_call = done
            .get(&general)
            .filter(|(summary, _)| !summary.uses_texts);
        let (summary, watch) = for_any_call.or(done.get(key))?;
        if !self.schema.is_unchanged(watch) {
            return None;
        }
        if let Some(names) = self.summaries.watched.last_mut() {
            names.extend(watch.names());
        }
        Some(summary.clone())
    }

    /// Also says whether the summary is final, which it is not within a cycle that starts further out.
    fn run_to_fixed_point(
        &mut self,
        key: &SummaryKey,
        mut run: impl FnMut(&mut Self) -> Effect,
    ) -> (Arc<Effect>, bool) {
        let depth = self.summaries.running.len();
        loop {
            self.summaries.running.push(Running {
                key: key.clone(),
                cycle_start: None,
                has_grown: false,
            });
            let effect = run(self);
            let summaries = &mut self.summaries;
            summaries.running.truncate(depth + 1);
            let Some(Running {
                cycle_start: Some(cycle_start),
                has_grown,
                ..
            }) = summaries.running.pop()
            else {
                return (Arc::new(effect), true);
            };
            let provisional = summaries.provisional.entry(key.clone()).or_default();
            let has_grown = Arc::make_mut(&mut provisional.summary).absorb(&effect) || has_grown;
            provisional.cycle_start = cycle_start;
            provisional.is_current = true;
            let summary = provisional.summary.clone();
            let is_done = !has_grown || summaries.work_left == 0;
            for member in summaries.provisional.values_mut() {
                if member.cycle_start >= depth {
                    member.cycle_start = cycle_start;
                    member.is_current &= cycle_start < depth || is_done;
                }
            }
            if cycle_start < depth {
                summaries.join_cycle(cycle_start, has_grown);
                return (summary, false);
            }
            if is_done {
                return (summary, true);
            }
        }
    }
}
