//! What each object of the schema is in the graph.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::Column;
use lineage_core::schema::{Existence, ObjectClass, ObjectId};
use lineage_core::trace::Stored;

use super::Resolver;
use crate::builder::snapshots::Snapshot;
use crate::builder::{RelationNotes, Slot};
use crate::facts::RelationFacts;
use crate::node::{Node, Relation, Scope, Site};

pub(super) struct RelationNodes {
    rows: Arc<Node>,
    /// By the spelling that they are compared by.
    columns: HashMap<Arc<str>, Arc<Node>>,
}

impl Resolver<'_> {
    pub fn notes(&self, id: ObjectId) -> &RelationNotes {
        self.builder.notes.get(&id).unwrap_or(&self.no_notes)
    }

    /// Whether statements use the name of `id`, and none defines it or gives that name to a table.
    pub fn is_only_named(&self, id: ObjectId) -> bool {
        self.builder.schema[id].existence == Existence::Assumed && !self.notes(id).was_renamed
    }

    /// A name that a query uses after `DROP TABLE t` still means that table, and a new CREATE takes it from there.
    pub(super) fn last_holders(&self) -> HashMap<Stored, ObjectId> {
        let schema = &self.builder.schema;
        let mut holders: HashMap<Stored, ObjectId> = HashMap::new();
        for (id, object) in schema.all_objects() {
            if object.class() == ObjectClass::Relation {
                let holder = holders.entry(schema.stored(id)).or_insert(id);
                let is_better =
                    !schema.exists(*holder) || (self.is_only_named(*holder) && schema.exists(id));
                if !self.is_only_named(id) && is_better {
                    *holder = id;
                }
            }
        }
        holders
    }

    pub(super) fn standing_definitions(&self) -> HashSet<(ObjectId, usize)> {
        let mut standing = HashSet::new();
        for (&id, notes) in &self.builder.notes {
            let was_rolled_back = self.builder.schema[id].existence == Existence::Assumed;
            if !notes.definitions.is_empty() && !was_rolled_back && !self.is_superseded_view(id) {
                standing.extend(
                    self.builder
                        .standing_definitions(id)
                        .map(|draft| (id, draft)),
                );
            }
        }
        standing
    }

    /// The table that `id` is the old name of, if a log uses that name. Logs are read after the migrations, and yet may
    /// be older than a rename among those.
    fn renamed_table(&self, id: ObjectId) -> Option<ObjectId> {
        if !self.notes(id).is_in_log || !self.is_only_named(id) {
            return None;
        }
        let name = self.builder.schema.stored(id);
        let table = *self.builder.logs.renamed.get(&name)?;
        // A rename that was rolled back has left the table its name.
        (self.builder.schema.stored(table) != name).then_some(table)
    }

    /// Where the definition of `id` that stands is.
    pub(super) fn definition_site(&self, id: ObjectId) -> Option<&Site> {
        let definitions = &self.notes(id).definitions;
        Some(&definitions.get(&self.builder.schema[id].defined_at)?.site)
    }

    pub(super) fn has_its_name(&self, id: ObjectId) -> bool {
        self.holders[&self.builder.schema.stored(id)] == id
    }

    /// A dropped view whose name a new relation has taken is no more than an older text of that one.
    pub(super) fn is_superseded_view(&self, id: ObjectId) -> bool {
        self.builder.schema[id].is_view() && !self.has_its_name(id)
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

    /// The hidden relation that an outdated snapshot becomes.
    pub(super) fn snapshot_relation(&self, snapshot: &Snapshot) -> Relation {
        Relation {
            name: self.builder.schema[snapshot.relation].name.clone(),
            scope: Scope::Temporary(snapshot.site.clone().into()),
        }
    }

    /// The facts of the relations, and apart from them those of the outdated snapshots.
    pub(super) fn definitions(&self) -> (Vec<RelationFacts>, Vec<RelationFacts>) {
        let mut tags = self.builder.last_tags();
        let mut snapshots = Vec::new();
        for snapshot in self
            .snapshots
            .iter()
            .filter(|snapshot| snapshot.is_outdated)
        {
            let id = snapshot.relation;
            snapshots.push(RelationFacts {
                object: self.builder.schema[id]
                    .relation()
                    .and_then(|relation| relation.kind),
                is_dropped: true,
                former_names: self.notes(id).former_names.clone(),
                tags: tags.get(&id).cloned().unwrap_or_default(),
                is_history: true,
                ..RelationFacts::new(self.snapshot_relation(snapshot))
            });
        }
        let mut definitions = Vec::new();
        for (id, _) in self.builder.schema.all_objects() {
            if let Some(mut facts) = self.definition(id) {
                facts.tags = tags.remove(&id).unwrap_or_default();
                definitions.push(facts);
            }
        }
        for (relation, columns) in &self.builder.files_and_queries {
            definitions.push(RelationFacts {
                columns: columns.clone(),
                ..RelationFacts::new(relation.clone())
            });
        }
        (definitions, snapshots)
    }

    /// The facts of `id` less its tags, if it is a relation of the graph.
    fn definition(&self, id: ObjectId) -> Option<RelationFacts> {
        let (builder, notes) = (self.builder, self.notes(id));
        let object = &builder.schema[id];
        let relation = object.relation()?;
        let is_assumed = object.existence == Existence::Assumed;
        let was_rolled_back = is_assumed && !notes.definitions.is_empty();
        // `DROP TABLE IF EXISTS t` names a table that need not be there.
        let is_idle = is_assumed && !notes.is_used && !self.has_its_name(id);
        if was_rolled_back
            || is_idle
            || self.is_superseded_view(id)
            || self.renamed_table(id).is_some()
        {
            return None;
        }
        let is_dropped = !builder.schema.exists(id) && !object.is_temporary;
        let columns = relation.columns.as_ref();
        let names = |columns: &Arc<[Column]>| {
            let names = columns.iter().map(|column| &column.name);
            names.map(|name| builder.slots.shared_name(name)).collect()
        };
        let mut facts = RelationFacts {
            object: relation.kind,
            columns: columns.map(names),
            site: self.definition_site(id).cloned(),
            is_dropped,
            former_names: notes.former_names.clone(),
            is_history: is_dropped,
            ..RelationFacts::new(self.relation(id))
        };
        let typed = (builder.last_columns.get(&object.name)).filter(|last| {
            !object.is_temporary && Some(last.len()) == columns.map(|all| all.len())
        });
        for column in typed.or(columns).into_iter().flat_map(|all| all.iter()) {
            let paths = column
                .data_type
                .as_ref()
                .and_then(|own| builder.field_paths.get(own));
            for path in paths.into_iter().flatten() {
                facts
                    .fields
                    .push((builder.slots.shared_name(&column.name), path.clone()));
            }
            facts.types.push(column.data_type.clone());
        }
        Some(facts)
    }

    /// `slot` by its last name, in `relation` in place of its own if that is given.
    pub fn node(&mut self, slot: Slot, relation: Option<ObjectId>) -> Arc<Node> {
        let builder = self.builder;
        let (mut own, part) = match slot {
            Slot::Outside(index) => return builder.slots.outside[index as usize].clone(),
            Slot::Stored(own, part) => (own, part),
        };
        let mut id = relation.unwrap_or(own);
        if builder.schema[id].existence == Existence::Assumed
            && let Some(table) = self.renamed_table(id)
        {
            (own, id) = (table, table);
        }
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
}
