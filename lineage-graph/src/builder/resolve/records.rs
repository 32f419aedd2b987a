//! Turns each draft into a record.
//!
//! A statement can have two sources for one name: the table that it read *then*, whose data its target still holds, and
//! the one that has that name *now*, which it would read if it ran again. It gets the flows from both.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::schema::ObjectId;

use super::Resolver;
use crate::builder::history::EarlierFlow;
use crate::builder::{Draft, Slot};
use crate::facts::{BodyRead, Flow, Mention, Record};
use crate::gap::Gap;
use crate::node::{Node, Relation};

/// One definition of an outdated snapshot.
pub(super) struct SnapshotDraft {
    pub draft: Draft,
    /// The hidden relation that it fills.
    pub relation: Relation,
    /// The index of the first draft that reads that.
    pub taken_by: usize,
}

/// What one source of a draft stands for.
struct Meanings {
    now: ObjectId,
    /// The tables other than that one which it was then.
    tables_then: Vec<ObjectId>,
    snapshots_then: Vec<Relation>,
}

impl Resolver<'_> {
    /// The definitions of the outdated snapshots, in the order in which those were taken.
    pub(super) fn snapshot_drafts(&self, drafts: &[Draft]) -> Vec<SnapshotDraft> {
        let mut copies = Vec::new();
        for snapshot in self
            .snapshots
            .iter()
            .filter(|snapshot| snapshot.is_outdated)
        {
            for (index, reads) in &snapshot.definitions {
                let mut draft = drafts[*index].clone();
                if let Some(reads) = reads {
                    draft.reads.clone_from(reads);
                }
                let record = &mut draft.record;
                keep_targets(record, |slot| slot.relation() == Some(snapshot.relation));
                // Nothing would break if what it names were dropped.
                record.mentions.clear();
                if snapshot.has_old_call {
                    let message = "a table was filled from it before a function that it calls was replaced, and what that gave then is not analysed";
                    record.gap = Some(Gap::of_graph(message));
                }
                copies.push(SnapshotDraft {
                    draft,
                    relation: self.snapshot_relation(snapshot),
                    taken_by: snapshot.taken_by,
                });
            }
        }
        copies
    }

    /// Takes from the draft at `index` what leads into relations whose definitions it no longer is. Returns whether
    /// anything is left.
    pub(super) fn keep_what_stands(&self, draft: &mut Draft, index: usize) -> bool {
        let defined = draft.defines.iter().copied();
        let outdated: HashSet<ObjectId> = defined
            .filter(|&id| !self.standing.contains(&(id, index)))
            .collect();
        let record = &mut draft.record;
        if !outdated.is_empty() {
            keep_targets(record, |slot| {
                slot.relation().is_none_or(|id| !outdated.contains(&id))
            });
            // A DO block may also fill other tables.
            return !record.outputs.is_empty() && !record.defines_table();
        }
        record.gap.is_some()
            || !record.outputs.is_empty()
            || !record.flows.is_empty()
            || record.routine.is_some()
            || !record.calls.is_empty()
    }

    /// The record of `draft`, which is to be at `index`. That of a `snapshot` fills this relation in place of its own.
    pub(super) fn resolve(
        &mut self,
        mut draft: Draft,
        snapshot: Option<&Relation>,
        index: usize,
    ) -> Record {
        let flows = self.flows(&mut draft, snapshot, index);
        let is_dropped = |id: &ObjectId| !self.builder.schema.exists(*id);
        if draft.record.defines_view && matches!(&draft.defines[..], [view] if is_dropped(view)) {
            draft.record.mentions.clear();
        }
        let mut holders = HashMap::new();
        let mut by_name = |slot: Slot| {
            let holder = slot.relation().map(|id| {
                *holders
                    .entry(id)
                    .or_insert_with(|| self.named_now(id, &draft))
            });
            self.node(slot, holder)
        };
        let mentions = draft
            .record
            .mentions
            .iter()
            .map(|mention| Mention {
                node: by_name(mention.node),
                span: mention.span,
                by_star: mention.by_star,
            })
            .collect();
        let body_reads = draft
            .record
            .body_reads
            .iter()
            .map(|read| BodyRead {
                node: by_name(read.node),
                kind: read.kind,
                site: read.site.clone(),
            })
            .collect();
        let record = draft.record;
        Record {
            site: record.site,
            kind: record.kind,
            text: record.text,
            broker: record.broker,
            defines_view: record.defines_view && snapshot.is_none(),
            outputs: record
                .outputs
                .iter()
                .map(|&slot| self.target(slot, snapshot))
                .collect(),
            flows,
            constants: record
                .constants
                .into_iter()
                .map(|(slot, via)| (self.target(slot, snapshot), via))
                .collect(),
            steps: record.steps,
            mentions,
            gap: record.gap,
            digest: record.digest,
            refresh: record.refresh,
            routine: record.routine,
            may_lack_key: false,
            calls: record.calls,
            body_reads,
            trigger_table: record.trigger_table.map(|slot| self.node(slot, None)),
        }
    }

    fn target(&mut self, slot: Slot, snapshot: Option<&Relation>) -> Arc<Node> {
        let node = self.node(slot, None);
        match snapshot {
            Some(snapshot) => moved(&node, snapshot),
            None => node,
        }
    }

    fn flows(&mut self, draft: &mut Draft, snapshot: Option<&Relation>, index: usize) -> Vec<Flow> {
        let mut flows = Vec::with_capacity(draft.record.flows.len());
        let mut by_source = HashMap::new();
        draft.reads.sort_unstable();
        for flow in std::mem::take(&mut draft.record.flows) {
            let (source, target) = (flow.source, flow.target);
            let target_node = self.target(target, snapshot);
            let Some(named) = source.relation() else {
                flows.push(flow.with_ends(self.node(source, None), target_node));
                continue;
            };
            let meanings = by_source
                .entry(named)
                .or_insert_with(|| self.meanings(named, draft));
            let now = flow.with_ends(self.node(source, Some(meanings.now)), target_node);
            // A view holds no data, so all that counts is what it reads now.
            let is_into_view = || {
                let is_view = target
                    .relation()
                    .is_some_and(|id| self.builder.is_plain_view(id));
                is_view && draft.record.defines_view && snapshot.is_none()
            };
            let has_changed =
                !meanings.tables_then.is_empty() || !meanings.snapshots_then.is_empty();
            if has_changed && !is_into_view() {
                let own = self.node(source, None);
                let tables = meanings
                    .tables_then
                    .iter()
                    .map(|&id| self.node(source, Some(id)));
                let snapshots = meanings
                    .snapshots_then
                    .iter()
                    .map(|relation| moved(&own, relation));
                let mut sources: Vec<Arc<Node>> = tables.chain(snapshots).collect();
                sources.retain(|then| then.relation != now.source.relation);
                let flow_now = flows.len() + sources.len();
                for source in sources {
                    self.earlier_flows.push(EarlierFlow {
                        record: index,
                        then: flows.len(),
                        now: flow_now,
                    });
                    flows.push(Flow {
                        source,
                        ..now.clone()
                    });
                }
            }
            flows.push(now);
        }
        flows
    }

    /// What the source `named` of `draft` stands for. The draft's reads are sorted.
    fn meanings(&self, named: ObjectId, draft: &Draft) -> Meanings {
        let now = self.source_now(named, draft);
        let first = draft.reads.partition_point(|read| read.named < named);
        let reads = draft.reads[first..]
            .iter()
            .take_while(|read| read.named == named);
        let (mut tables_then, mut snapshots_then) = (Vec::new(), Vec::new());
        for read in reads {
            tables_then.push(read.relation);
            let snapshot = read.snapshot.map(|index| &self.snapshots[index]);
            let outdated = snapshot.filter(|snapshot| snapshot.is_outdated);
            if outdated.is_some() && self.builder.schema[read.relation].is_view() {
                tables_then.pop();
            }
            snapshots_then.extend(outdated.map(|snapshot| self.snapshot_relation(snapshot)));
        }
        if tables_then.is_empty() && snapshots_then.is_empty() && named != now {
            tables_then.push(named);
        }
        tables_then.retain(|&id| id != now && !self.is_superseded_view(id));
        tables_then.dedup();
        snapshots_then.dedup();
        Meanings {
            now,
            tables_then,
            snapshots_then,
        }
    }

    /// The relation that a statement which once named `id` would name if it ran now. Each script has its own
    /// temporary tables, and so has each session of a log.
    fn named_now(&self, id: ObjectId, draft: &Draft) -> ObjectId {
        let schema = &self.builder.schema;
        let first_file = |id| self.notes(id).first_site.as_ref().map(|site| &site.file);
        let own_name = schema.stored(id);
        let mut holders = draft
            .held_names
            .get(&id)
            .into_iter()
            .chain([&own_name])
            .filter_map(|name| self.holders.get(name));
        let holder = holders.next().copied().unwrap_or(id);
        let is_of_another = first_file(holder) != first_file(id) || self.notes(id).is_in_session;
        if schema[id].is_temporary && is_of_another {
            id
        } else {
            holder
        }
    }

    /// The relation whose data a statement which once read `id` gets now. A script's own staging table stays its own.
    fn source_now(&self, id: ObjectId, draft: &Draft) -> ObjectId {
        let (notes, file) = (self.notes(id), &draft.record.site.file);
        let site = self.definition_site(id).or(notes.first_site.as_ref());
        let is_own = notes.is_filled && site.is_some_and(|site| site.file == *file);
        // One that was renamed to make way was rebuilt. So may any in a log have been, which holds many runs.
        let held_name = draft.held_names.get(&id);
        let was_moved = held_name.is_some_and(|name| *name != self.builder.schema.stored(id));
        let is_own = is_own && !was_moved && !notes.is_in_session;
        let stays = notes.dropped_in.as_ref() == Some(file) || self.has_its_name(id);
        if is_own && stays && !draft.record.defines_view && !self.is_superseded_view(id) {
            id
        } else {
            self.named_now(id, draft)
        }
    }
}

/// Keeps what `record` says of the targets that are wanted.
fn keep_targets(record: &mut Record<Slot>, is_wanted: impl Fn(Slot) -> bool) {
    record.flows.retain(|flow| is_wanted(flow.target));
    record.constants.retain(|(target, _)| is_wanted(*target));
    record.outputs.retain(|output| is_wanted(*output));
}

/// The same column of another `relation`.
fn moved(node: &Node, relation: &Relation) -> Arc<Node> {
    Arc::new(Node {
        relation: relation.clone(),
        ..node.clone()
    })
}
