//! Gives objects their last names, once every statement is in.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::Signature;
use lineage_core::schema::{Existence, ObjectClass, ObjectId};
use lineage_core::trace::Stored;

use super::history::{self, FlowPlace};
use super::{Draft, GraphBuilder, RelationNotes, Slot};
use crate::facts::{BodyRead, Facts, Flow, Mention, Past, Record, RelationFacts};
use crate::graph::Graph;
use crate::node::{Node, Relation, Scope, Site};

/// The builder's state after the last statement, with what follows from it for each relation.
pub(super) struct Ending<'b> {
    pub builder: &'b GraphBuilder,
    /// The relation that last had each name, even if it was dropped.
    holders: HashMap<Stored, ObjectId>,
    no_notes: RelationNotes,
    /// The nodes of each relation that has any so far.
    nodes: HashMap<ObjectId, RelationNodes>,
    /// The flows whose source has since lost its name to another table.
    earlier_builds: Vec<FlowPlace>,
}

struct RelationNodes {
    rows: Arc<Node>,
    /// By the spelling that they are compared by.
    columns: HashMap<Arc<str>, Arc<Node>>,
}

impl GraphBuilder {
    /// The graph, with temporary and dropped tables collapsed.
    pub fn build(self) -> Graph {
        self.into_facts().into()
    }

    fn into_facts(mut self) -> Facts {
        let mut drafts = std::mem::take(&mut self.drafts);
        for (index, draft) in drafts.iter_mut().enumerate() {
            self.cut_outdated_paths(draft, index);
            self.add_later_columns(draft);
        }
        let mut ending = Ending {
            builder: &self,
            holders: self.last_holders(),
            no_notes: RelationNotes::default(),
            nodes: HashMap::new(),
            earlier_builds: Vec::new(),
        };
        let standing_routines = self.standing_routines();
        let mut records = ending.sharing_records();
        for (index, draft) in drafts.into_iter().enumerate() {
            let is_outdated_routine =
                draft.record.routine.is_some() && !standing_routines.contains(&index);
            let says_nothing = draft.record.gap.is_none()
                && draft.record.outputs.is_empty()
                && draft.record.routine.is_none()
                && draft.record.calls.is_empty();
            if !is_outdated_routine && !says_nothing && ending.is_current(&draft) {
                records.push(ending.resolve(draft, records.len()));
            }
        }
        let mut definitions = ending.definitions();
        history::mark_earlier_builds(&definitions, &mut records, &ending.earlier_builds);
        history::keep_origins(&mut definitions, &records, &ending.earlier_builds);
        history::keep_what_is_named(&mut definitions, &records);
        history::mark_system_tables(&mut definitions, &records, self.system_tables);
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

    /// A name that a query uses after `DROP TABLE t` still means that table, and a new CREATE takes it from there.
    fn last_holders(&self) -> HashMap<Stored, ObjectId> {
        let mut holders: HashMap<Stored, ObjectId> = HashMap::new();
        let is_only_named = |id: ObjectId| {
            self.schema[id].existence == Existence::Assumed
                && !self.notes.get(&id).is_some_and(|notes| notes.was_renamed)
        };
        for (id, object) in self.schema.all_objects() {
            if object.class() == ObjectClass::Relation {
                let holder = holders.entry(self.schema.stored(id)).or_insert(id);
                let is_dropped = |id: ObjectId| !self.schema.exists(id);
                if !is_only_named(id)
                    && (is_dropped(*holder) || is_only_named(*holder) && !is_dropped(id))
                {
                    *holder = id;
                }
            }
        }
        holders
    }

    /// The drafts that define a routine which was not replaced or dropped afterwards.
    fn standing_routines(&self) -> HashSet<usize> {
        let mut routines: HashMap<&RelationName, HashMap<&Signature, usize>> = HashMap::new();
        for (_, (name, signature), draft) in &self.routine_changes {
            let namesakes = routines.entry(name).or_default();
            namesakes.remove(signature);
            namesakes.extend(draft.map(|draft| (signature, draft)));
        }
        routines
            .into_values()
            .flat_map(HashMap::into_values)
            .collect()
    }
}

impl Ending<'_> {
    pub fn notes(&self, id: ObjectId) -> &RelationNotes {
        self.builder.notes.get(&id).unwrap_or(&self.no_notes)
    }

    /// Where the definition of `id` that stands is.
    fn definition_site(&self, id: ObjectId) -> Option<&Site> {
        self.notes(id)
            .sites
            .get(&self.builder.schema[id].defined_at)
    }

    fn has_its_name(&self, id: ObjectId) -> bool {
        self.holders[&self.builder.schema.stored(id)] == id
    }

    /// A dropped view whose name a new relation has taken is no more than an older text of that one.
    fn is_superseded_view(&self, id: ObjectId) -> bool {
        self.builder.schema[id].is_view() && !self.has_its_name(id)
    }

    fn is_current(&self, draft: &Draft) -> bool {
        draft.defines.is_none_or(|(id, version)| {
            let object = &self.builder.schema[id];
            object.defined_at == version
                && object.existence != Existence::Assumed
                && !self.is_superseded_view(id)
        })
    }

    /// A temporary table, a dropped view and a table that has lost its name are hidden, and edges pass through them.
    pub fn relation(&self, id: ObjectId) -> Relation {
        let schema = &self.builder.schema;
        let object = &schema[id];
        let is_hidden = match object.existence {
            _ if object.is_temporary => true,
            Existence::Dropped => object.is_view() || !self.has_its_name(id),
            Existence::Defined | Existence::Assumed => false,
        };
        let site = self
            .definition_site(id)
            .or(self.notes(id).first_site.as_ref());
        let scope = site
            .filter(|_| is_hidden)
            .map_or(Scope::Stored, |site| Scope::Temporary(site.clone().into()));
        Relation {
            name: object.name.clone(),
            scope,
        }
    }

    fn definitions(&self) -> Vec<RelationFacts> {
        let schema = &self.builder.schema;
        let mut tags = self.builder.last_tags();
        let mut definitions = Vec::new();
        for (id, object) in schema.all_objects() {
            let Some(relation) = object.relation().filter(|_| !self.is_superseded_view(id)) else {
                continue;
            };
            let was_rolled_back =
                object.existence == Existence::Assumed && !self.notes(id).sites.is_empty();
            // `DROP TABLE IF EXISTS t` names a table that need not be there.
            let is_idle = object.existence == Existence::Assumed && !self.notes(id).is_used;
            if was_rolled_back || (is_idle && !self.has_its_name(id)) {
                continue;
            }
            let is_dropped = !schema.exists(id) && !object.is_temporary;
            let columns = relation.columns.as_ref();
            let typed = (self.builder.last_columns.get(&object.name)).filter(|last| {
                !object.is_temporary && Some(last.len()) == columns.map(|all| all.len())
            });
            let typed = typed.or(columns).into_iter().flat_map(|all| all.iter());
            let (mut types, mut fields) = (Vec::new(), Vec::new());
            for column in typed {
                let paths = column
                    .data_type
                    .as_ref()
                    .and_then(|own| self.builder.field_paths.get(own));
                for path in paths.into_iter().flatten() {
                    fields.push((self.builder.slots.shared_name(&column.name), path.clone()));
                }
                types.push(column.data_type.clone());
            }
            definitions.push(RelationFacts {
                relation: self.relation(id),
                object: relation.kind,
                columns: columns.map(|columns| {
                    columns
                        .iter()
                        .map(|column| self.builder.slots.shared_name(&column.name))
                        .collect()
                }),
                site: self.definition_site(id).cloned(),
                is_dropped,
                types,
                fields,
                past: self.notes(id).past.clone(),
                tags: tags.remove(&id).unwrap_or_default(),
                is_history: is_dropped,
            });
        }
        for (relation, columns) in &self.builder.outsiders {
            let columns = columns.clone();
            definitions.push(RelationFacts {
                relation: relation.clone(),
                object: None,
                columns,
                site: None,
                is_dropped: false,
                types: Vec::new(),
                fields: Vec::new(),
                past: Past::default(),
                tags: Default::default(),
                is_history: false,
            });
        }
        definitions
    }

    /// `slot` by its last name, in `relation` in place of its own if that is given.
    fn node(&mut self, slot: Slot, relation: Option<ObjectId>) -> Arc<Node> {
        let builder = self.builder;
        let (own, part) = match slot {
            Slot::Outside(index) => return builder.slots.outside[index as usize].clone(),
            Slot::Stored(own, part) => (own, part),
        };
        let id = relation.unwrap_or(own);
        if !self.nodes.contains_key(&id) {
            let rows = self.relation(id).rows().into();
            self.nodes.insert(
                id,
                RelationNodes {
                    rows,
                    columns: HashMap::new(),
                },
            );
        }
        let RelationNodes { rows, columns } = self.nodes.get_mut(&id).expect("it was just added");
        let Some(name) = builder.column_name(own, part) else {
            return rows.clone();
        };
        let column = columns.entry(builder.rules.column_key(&name));
        column
            .or_insert_with(|| rows.relation.column(name).into())
            .clone()
    }

    /// The flows of `draft`, which becomes the record at `index`.
    fn flows(&mut self, draft: &mut Draft, index: usize) -> Vec<Flow> {
        let mut flows = Vec::with_capacity(draft.record.flows.len());
        let mut sources_now = HashMap::new();
        for flow in std::mem::take(&mut draft.record.flows) {
            let then = flow.source.relation();
            let now = then.map(|id| {
                *sources_now
                    .entry(id)
                    .or_insert_with(|| self.source_now(id, draft))
            });
            let resolved = Flow {
                source: self.node(flow.source, now),
                target: self.node(flow.target, None),
                kind: flow.kind,
                via: flow.via,
                functions: flow.functions,
                parts: flow.parts,
                keeps_fields: flow.keeps_fields,
                by_name: flow.by_name,
                is_uncertain: flow.is_uncertain,
                input: flow.input,
                kinship: flow.kinship,
                is_history: false,
            };
            // A table was filled from the relation that it read then, and will be from the one that has its name now.
            if now != then
                && !draft.record.defines_view
                && !then.is_some_and(|id| self.is_superseded_view(id))
            {
                self.earlier_builds.push((index, flows.len()));
                let source = self.node(flow.source, then);
                flows.push(Flow {
                    source,
                    ..resolved.clone()
                });
            }
            flows.push(resolved);
        }
        flows
    }

    /// The record of `draft`, which is to be at `index`.
    fn resolve(&mut self, mut draft: Draft, index: usize) -> Record {
        let flows = self.flows(&mut draft, index);
        let is_dropped_view = self.is_dropped_view(&draft);
        let mut holders = HashMap::new();
        let mut by_name = |slot: Slot| {
            let holder = slot.relation().map(|id| {
                *holders
                    .entry(id)
                    .or_insert_with(|| self.named_now(id, &draft))
            });
            self.node(slot, holder)
        };
        let mentions = if is_dropped_view {
            &[]
        } else {
            &draft.record.mentions[..]
        };
        let mentions = mentions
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
            defines_view: record.defines_view,
            outputs: record
                .outputs
                .iter()
                .map(|&slot| self.node(slot, None))
                .collect(),
            flows,
            constants: record
                .constants
                .into_iter()
                .map(|(slot, via)| (self.node(slot, None), via))
                .collect(),
            steps: record.steps,
            mentions,
            gap: record.gap,
            digest: record.digest,
            refresh: record.refresh,
            routine: record.routine,
            may_lack_key: record.may_lack_key,
            calls: record.calls,
            body_reads,
            trigger_table: record.trigger_table.map(|slot| self.node(slot, None)),
        }
    }

    fn is_dropped_view(&self, draft: &Draft) -> bool {
        draft.record.defines_view
            && draft
                .defines
                .is_some_and(|(id, _)| !self.builder.schema.exists(id))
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
        let is_of_another = first_file(holder) != first_file(id) || self.notes(id).is_logged;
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
        let is_own = is_own && !was_moved && !notes.is_logged;
        let stays = notes.dropped_in.as_ref() == Some(file) || self.has_its_name(id);
        if is_own && stays && !draft.record.defines_view && !self.is_superseded_view(id) {
            id
        } else {
            self.named_now(id, draft)
        }
    }
}
