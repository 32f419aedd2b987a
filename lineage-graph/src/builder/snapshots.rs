//! Views as they were when their data was stored.
//!
//! ```sql
//! CREATE VIEW v AS SELECT email AS x FROM users;
//! INSERT INTO mails SELECT x FROM v;
//! CREATE OR REPLACE VIEW v AS SELECT '' AS x;      -- v has lost the email, and mails still holds it
//! ```
//!
//! A statement that stores data takes a *snapshot* of each view under it, which only notes the definition in force and
//! what that reads. Later statements share the snapshot until it is *outdated*: the view, or something under it, is
//! replaced or dropped. In the end each outdated snapshot becomes a hidden relation with the flows of the old
//! definition, and those that took it read that relation too. `history` removes it if it has nothing that the view lacks.
//!
//! The same goes for a materialized view, and for a CREATE TABLE AS that another one replaces.

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::{ObjectKind, Statement, StatementKind};
use lineage_core::schema::ObjectId;

use super::{Draft, GraphBuilder, RoutineChange, Slot, stored};
use crate::gap::Gap;
use crate::node::Site;

/// Snapshots may pass this many flows, and this many more for each flow of the input. Without a limit, a thousand
/// stacked views whose lowest is replaced a thousand times would be copied a million times.
const FREE_WORK: usize = 200_000;
const WORK_PER_FLOW: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Snapshots {
    /// Each comes after those of the views that it reads.
    pub all: Vec<Snapshot>,
    /// The index of each relation's snapshot that is not outdated.
    current: HashMap<ObjectId, usize>,
    /// For each relation, the indexes of the snapshots of views that read it.
    readers: HashMap<ObjectId, Vec<usize>>,
    work: usize,
    input_flows: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Snapshot {
    pub relation: ObjectId,
    /// The place and the draft's index of the first statement that took it.
    pub site: Site,
    pub taken_by: usize,
    /// The index of each draft that defines it. A view's comes with what its sources were at that moment.
    pub definitions: Vec<(usize, Option<Vec<Read>>)>,
    pub is_outdated: bool,
    /// It calls a function that was replaced later.
    pub has_old_call: bool,
}

/// What one source of a draft was at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Read {
    /// The relation that the draft's flows point at.
    pub named: ObjectId,
    /// The relation that was read. It is another if a view finds its sources by name, as MySQL's do.
    pub relation: ObjectId,
    /// The index of its snapshot, if it has one.
    pub snapshot: Option<usize>,
}

impl Snapshots {
    /// What it is to read `relation` now for `named`, unless that is just the table `named` itself.
    pub fn read(&self, named: ObjectId, relation: ObjectId) -> Option<Read> {
        let snapshot = self.current.get(&relation).copied();
        (snapshot.is_some() || named != relation).then_some(Read {
            named,
            relation,
            snapshot,
        })
    }

    /// Outdates the snapshot of `relation`, and those of the views above it.
    pub fn outdate(&mut self, relation: ObjectId) {
        if let Some(index) = self.current.remove(&relation) {
            self.all[index].is_outdated = true;
        }
        self.outdate_readers(relation);
    }

    pub fn outdate_readers(&mut self, relation: ObjectId) {
        let mut pending = self.readers.remove(&relation).unwrap_or_default();
        while let Some(index) = pending.pop() {
            let snapshot = &mut self.all[index];
            if !std::mem::replace(&mut snapshot.is_outdated, true) {
                self.current.remove(&snapshot.relation);
                pending.extend(
                    self.readers
                        .remove(&snapshot.relation)
                        .into_iter()
                        .flatten(),
                );
            }
        }
    }

    fn is_over_limit(&self) -> bool {
        self.work > FREE_WORK + WORK_PER_FLOW * self.input_flows
    }
}

impl GraphBuilder {
    /// Whether `id` is a view that holds no rows, and so reads its sources whenever it is read.
    pub(super) fn is_plain_view(&self, id: ObjectId) -> bool {
        let kind = self.schema[id]
            .relation()
            .and_then(|relation| relation.kind);
        kind == Some(ObjectKind::View)
    }

    /// Takes the snapshots that `statement` needs, whose draft is at `index`.
    pub(super) fn note_reads(&mut self, statement: &Statement, index: usize) {
        self.snapshots.input_flows += self.drafts[index].record.flows.len();
        if statement.kind == StatementKind::RefreshMaterializedView {
            for name in &statement.writes {
                self.refresh(name, index);
            }
        } else if statement.kind != StatementKind::CreateView && !statement.defines_routine() {
            self.drafts[index].reads = self.read_sources(index, index);
        }
    }

    /// The statement at `index` fills the materialized view `name` anew.
    fn refresh(&mut self, name: &RelationName, index: usize) {
        let Some(view) = self.schema.find_relation(&stored(name, false)) else {
            return;
        };
        // What was filled from it shares its snapshot with what will be, so that must have the old sources too.
        let keeps_old = self.snapshots.current.contains_key(&view);
        for definition in Vec::from_iter(self.standing_definitions(view)) {
            let new = self.read_sources(definition, index);
            let reads = &mut self.drafts[definition].reads;
            if !keeps_old {
                reads.clear();
            }
            reads.extend(new);
            reads.sort_unstable();
            reads.dedup();
        }
    }

    /// What the sources of the data that the draft at `index` stores are, when the statement at `reader` runs.
    fn read_sources(&mut self, index: usize, reader: usize) -> Vec<Read> {
        let is_stored = |target: Slot| match target {
            Slot::Stored(id, _) => !self.is_plain_view(id),
            Slot::Outside(_) => self.slots.file_node(target).is_some(),
        };
        let sources = self.sources_of(&self.drafts[index], is_stored);
        let site = self.drafts[reader].record.site.clone();
        let mut reads = Vec::new();
        for (named, relation) in sources {
            if !self.take_snapshots(relation, &site, reader) {
                let message =
                    "the views that it reads are replaced too often to follow what they gave it";
                let gap = &mut self.drafts[reader].record.gap;
                gap.get_or_insert_with(|| Gap::of_graph(message));
            }
            reads.extend(self.snapshots.read(named, relation));
        }
        reads
    }

    /// The relations that the flows of `draft` into some targets point at, each with the one that it would read now.
    fn sources_of(
        &self,
        draft: &Draft,
        is_target: impl Fn(Slot) -> bool,
    ) -> Vec<(ObjectId, ObjectId)> {
        let flows = draft
            .record
            .flows
            .iter()
            .filter(|flow| is_target(flow.target));
        let mut sources: Vec<ObjectId> = flows.filter_map(|flow| flow.source.relation()).collect();
        sources.sort_unstable();
        sources.dedup();
        let holder = |id| self.schema.find_relation(draft.held_names.get(&id)?);
        let sources = sources.into_iter();
        sources.map(|id| (id, holder(id).unwrap_or(id))).collect()
    }

    /// Gives `top` and each view under it a current snapshot, for the statement at `site` whose draft is at `reader`.
    /// Returns whether the limit allowed that.
    pub(super) fn take_snapshots(&mut self, top: ObjectId, site: &Site, reader: usize) -> bool {
        if self.snapshots.current.contains_key(&top) {
            return true;
        }
        // A view stays on the stack until those under it are done. Views may be stacked too deep for recursion.
        let mut stack = vec![(top, None)];
        let mut entered = HashSet::new();
        while let Some((id, definitions)) = stack.pop() {
            if let Some(definitions) = definitions {
                self.add_snapshot(id, definitions, site, reader);
            } else if !self.snapshots.current.contains_key(&id) && entered.insert(id) {
                let Some(definitions) = self.definitions_with_sources(id) else {
                    return false;
                };
                let sources = definitions.iter().flat_map(|(_, sources)| sources);
                let under: Vec<_> = sources.map(|&(_, source)| (source, None)).collect();
                stack.push((id, Some(definitions)));
                stack.extend(under);
            }
        }
        true
    }

    /// The drafts that define `id` by a query, each with the sources that reading `id` reads. It is `None` past the limit.
    fn definitions_with_sources(&mut self, id: ObjectId) -> Option<Definitions> {
        let (mut definitions, mut work) = (Vec::new(), 0);
        for index in self.standing_definitions(id) {
            // A view of constants may still have tags.
            let counts = |draft: &&Draft| {
                let record = &draft.record;
                record.defines_view || !record.flows.is_empty() || record.gap.is_some()
            };
            let Some(draft) = self.drafts.get(index).filter(counts) else {
                continue;
            };
            if self.snapshots.is_over_limit() {
                return None;
            }
            work += 1 + draft.record.flows.len();
            definitions.push(match self.is_plain_view(id) {
                true => (
                    index,
                    self.sources_of(draft, |target| target.relation() == Some(id)),
                ),
                false => (index, Vec::new()),
            });
        }
        self.snapshots.work += work;
        Some(definitions)
    }

    fn add_snapshot(&mut self, id: ObjectId, definitions: Definitions, site: &Site, reader: usize) {
        if definitions.is_empty() {
            return;
        }
        let is_view = self.is_plain_view(id);
        let snapshots = &mut self.snapshots;
        let index = snapshots.all.len();
        let mut snapshot = Snapshot {
            relation: id,
            site: site.clone(),
            taken_by: reader,
            definitions: Vec::new(),
            is_outdated: false,
            has_old_call: false,
        };
        for (draft, sources) in definitions {
            let mut reads = Vec::new();
            for (named, source) in sources {
                snapshots.readers.entry(source).or_default().push(index);
                reads.extend(snapshots.read(named, source));
            }
            snapshot.definitions.push((draft, is_view.then_some(reads)));
        }
        snapshots.all.push(snapshot);
        snapshots.current.insert(id, index);
    }

    /// The snapshots after the last statement. Two more sorts are outdated then: that of a view which `is_lost` though
    /// no statement dropped it, as a temporary one is, and that of a view whose function was replaced.
    pub(super) fn last_snapshots(
        &self,
        drafts: &[Draft],
        is_lost: impl Fn(ObjectId) -> bool,
    ) -> Vec<Snapshot> {
        let mut all = self.snapshots.all.clone();
        let replaced = self.replaced_routines(drafts);
        for index in 0..all.len() {
            let snapshot = &all[index];
            let (mut has_old_call, mut has_old_source) = (false, false);
            for (draft, reads) in &snapshot.definitions {
                let Some(reads) = reads else { continue };
                let mut sources = reads.iter().filter_map(|read| read.snapshot);
                has_old_source |= sources.any(|source| all[source].is_outdated);
                let calls = drafts[*draft].record.calls.iter();
                let mut times = calls.filter_map(|call| replaced.get(&call.routine));
                has_old_call |= times.any(|&time| time > snapshot.taken_by);
            }
            let snapshot = &mut all[index];
            snapshot.has_old_call = has_old_call;
            snapshot.is_outdated |= has_old_call || has_old_source || is_lost(snapshot.relation);
        }
        all
    }

    /// The index of the draft that last gave each routine, or one that it calls, another text.
    ///
    /// The analyzer gives a view the edges of its functions' last texts, so what an earlier text gave is not known.
    fn replaced_routines<'a>(&'a self, drafts: &'a [Draft]) -> HashMap<&'a RelationName, usize> {
        let (mut digests, mut replacements) = (HashMap::new(), Vec::new());
        let mut callers: HashMap<&RelationName, Vec<&RelationName>> = HashMap::new();
        for RoutineChange {
            routine,
            draft: index,
            ..
        } in &self.routine_changes
        {
            let Some((index, draft)) = index.and_then(|at| Some((at, drafts.get(at)?))) else {
                continue;
            };
            let earlier = digests.insert(routine, draft.record.digest);
            if earlier.is_some_and(|earlier| earlier != draft.record.digest) {
                replacements.push((&routine.0, index));
            }
            for call in &draft.record.calls {
                callers.entry(&call.routine).or_default().push(&routine.0);
            }
        }
        // The latest replacement comes first, and reaches all its callers before the next one is taken.
        let mut replaced = HashMap::new();
        while let Some((routine, index)) = replacements.pop() {
            replaced.entry(routine).or_insert(index);
            let own_callers = callers.remove(routine).into_iter().flatten();
            replacements.extend(own_callers.map(|caller| (caller, index)));
        }
        replaced
    }
}

/// The index of each draft that defines a relation, with its sources as [`GraphBuilder::sources_of`] gives them.
type Definitions = Vec<(usize, Vec<(ObjectId, ObjectId)>)>;
