//! Turns the drafts into a graph, once every statement is in.
//!
//! `relations` decides what each object of the schema is called and whether it is hidden, and `records` which of them
//! the edges of each draft lead from.

mod records;
mod relations;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::schema::ObjectId;
use lineage_core::trace::Stored;

use super::history::{self, EarlierFlow};
use super::snapshots::Snapshot;
use super::{Draft, GraphBuilder, RelationNotes};
use crate::facts::Facts;
use crate::graph::Graph;
use relations::RelationNodes;

/// The builder's state after the last statement, with what follows from it for each relation.
pub(super) struct Resolver<'b> {
    pub builder: &'b GraphBuilder,
    /// The relation that last had each name, even if it was dropped.
    holders: HashMap<Stored, ObjectId>,
    /// Each relation with the index of each draft that still defines it.
    standing: HashSet<(ObjectId, usize)>,
    no_notes: RelationNotes,
    snapshots: Vec<Snapshot>,
    /// The nodes of each relation that has any so far.
    nodes: HashMap<ObjectId, RelationNodes>,
    earlier_flows: Vec<EarlierFlow>,
}

impl GraphBuilder {
    /// The graph, with temporary and dropped tables collapsed.
    pub fn build(self) -> Graph {
        self.into_facts().into()
    }

    fn into_facts(mut self) -> Facts {
        self.connect_files();
        let mut drafts = std::mem::take(&mut self.drafts);
        for (index, draft) in drafts.iter_mut().enumerate() {
            self.cut_outdated_paths(draft, index);
            self.add_later_columns(draft);
        }
        let mut resolver = Resolver {
            builder: &self,
            holders: HashMap::new(),
            standing: HashSet::new(),
            no_notes: RelationNotes::default(),
            snapshots: Vec::new(),
            nodes: HashMap::new(),
            earlier_flows: Vec::new(),
        };
        resolver.holders = resolver.last_holders();
        resolver.standing = resolver.standing_definitions();
        resolver.snapshots = self.last_snapshots(&drafts, |id| resolver.is_superseded_view(id));

        // A snapshot's record comes before those that read it, as `history` needs.
        let mut snapshot_drafts = resolver.snapshot_drafts(&drafts).into_iter().peekable();
        let standing_routines = self.standing_routines();
        let mut records = resolver.sharing_records();
        records.extend(resolver.move_records());
        for (index, mut draft) in drafts.into_iter().enumerate() {
            while let Some(copy) = snapshot_drafts.next_if(|copy| copy.taken_by <= index) {
                records.push(resolver.resolve(copy.draft, Some(&copy.relation), records.len()));
            }
            let is_outdated_routine =
                draft.record.routine.is_some() && !standing_routines.contains(&index);
            if !is_outdated_routine && resolver.keep_what_stands(&mut draft, index) {
                records.push(resolver.resolve(draft, None, records.len()));
            }
        }
        let (mut definitions, snapshots) = resolver.definitions();
        resolver.connect_proxies(&mut records, &definitions);

        let earlier = &resolver.earlier_flows;
        history::mark_redundant_flows(&definitions, &snapshots, &mut records, earlier);
        history::show_origins(&mut definitions, &records, earlier);
        definitions.extend(history::remove_unread_snapshots(snapshots, &mut records));
        history::show_tables_of_routines(&mut definitions, &records);
        history::hide_system_tables(&mut definitions, &records, self.system_tables);
        Facts::new(self.rules, definitions, records)
    }

    /// Ends the paths of the draft at `index` before any key that a later statement renamed. A view that has `to_jsonb(t)`
    /// gets other keys when a column of t is renamed, and a path does not say where its keys came from.
    fn cut_outdated_paths(&self, draft: &mut Draft, index: usize) {
        let is_outdated = |key: &Arc<str>| {
            self.lost_names
                .get(&**key)
                .is_some_and(|&since| index < since)
        };
        for flow in &mut draft.record.flows {
            if flow
                .parts
                .as_mut()
                .is_some_and(|parts| parts.cut_at(is_outdated))
            {
                flow.keeps_fields = false;
            }
        }
    }

    /// The drafts that define a routine which was not replaced or dropped afterwards.
    fn standing_routines(&self) -> HashSet<usize> {
        let mut routines: HashMap<_, Vec<usize>> = HashMap::new();
        for change in &self.routine_changes {
            let drafts = routines.entry(&change.routine).or_default();
            if !change.is_conditional {
                drafts.clear();
            }
            drafts.extend(change.draft);
        }
        routines.into_values().flatten().collect()
    }
}
