//! Turns a [`Listing`] into the objects that the server's DDL would have made.

use hashbrown::HashMap;
use lineage_core::schema::{
    ColumnChange, Constraint, Declaration, Definition, Dependency, IfExists, Index, Object,
    ObjectClass, ObjectId, PARTITION_KEY, ReplicaIdentity, Schema, SchemaChange, StoredRelation,
    TypeDefinition,
};
use lineage_core::trace::{Storage, Stored};

use super::file_name;
use super::listing::{
    ListedIdentity, ListedIndex, ListedRelation, ListedRoutine, ListedSequence, ListedType,
    Listing, RoutineOid,
};
use crate::{DataType, RelationName, Span};

/// Every object gets its id first and its dependencies afterwards, since a listing is in no order of need.
pub(super) fn create_objects(schema: &mut Schema, listing: &Listing) {
    let mut filler = Filler {
        schema,
        routines: HashMap::new(),
    };
    for name in &listing.namespaces {
        let definition = Definition::Namespace { catalog_name: None };
        filler.create(Object::new([name].into(), definition));
    }
    for name in &listing.extensions {
        filler.create(Object::new([name].into(), Definition::Extension));
    }
    let mut types = Vec::new();
    for listed in &listing.types {
        types.push(filler.create_type(listed));
    }
    let mut relations = Vec::new();
    for listed in &listing.relations {
        relations.push(filler.create_relation(listed));
    }
    let mut routines = Vec::new();
    for listed in &listing.routines {
        routines.push(filler.create_routine(listed));
    }
    for listed in &listing.sequences {
        filler.create_sequence(listed);
    }
    for listed in &listing.indexes {
        filler.create_index(listed);
    }

    for (id, listed) in types.into_iter().zip(&listing.types) {
        filler.link_type(id, listed);
    }
    for (id, listed) in relations.into_iter().zip(&listing.relations) {
        filler.link_relation(id, listed);
        filler.create_relation_parts(id, listed);
        filler.set_replica_identity(id, &listed.replica_identity);
    }
    for (id, listed) in routines.into_iter().zip(&listing.routines) {
        filler.link_routine(id, listed);
    }
}

/// A definition that cannot be analysed makes its relation's columns unknown, though the server has listed them.
pub(super) fn restore_columns(schema: &mut Schema, listing: &Listing) {
    for listed in &listing.relations {
        let id = relation_id(schema, &listed.table.name);
        if let Some(relation) = schema[id].relation()
            && relation.columns.is_none()
        {
            let relation = StoredRelation {
                columns: Some(listed.table.columns.clone()),
                ..relation.clone()
            };
            schema.apply(SchemaChange::Redefine(
                id,
                Definition::Relation(relation.into()),
            ));
        }
    }
}

struct Filler<'s> {
    schema: &'s mut Schema,
    routines: HashMap<RoutineOid, ObjectId>,
}

impl Filler<'_> {
    /// The server's own catalog lies under the schema, and so a table that is created here always replaces one.
    fn create(&mut self, mut object: Object) -> ObjectId {
        let mut outermost = &object;
        while let Some(owner) = outermost.owner {
            outermost = &self.schema[owner];
        }
        object.declaration = Some(Declaration {
            file: Some(file_name(&outermost.name).into()),
            span: Span::START,
        });
        let applied = self
            .schema
            .apply(SchemaChange::Create(object, IfExists::Replace));
        applied.created.expect("only IF NOT EXISTS creates nothing")
    }

    fn create_type(&mut self, listed: &ListedType) -> ObjectId {
        let definition = Definition::Type(listed.definition.clone());
        let id = self.create(Object::new(listed.name.clone(), definition));
        if listed.has_default {
            self.create(Object::part_of(
                id,
                ["expression"].into(),
                Definition::Default,
            ));
        }
        if let Some(name) = &listed.not_null {
            let definition = Definition::Constraint(Constraint::NotNull);
            self.create(Object::part_of(id, [name].into(), definition));
        }
        id
    }

    fn create_relation(&mut self, listed: &ListedRelation) -> ObjectId {
        let definition = Definition::Relation(Box::new(StoredRelation {
            kind: Some(listed.kind),
            columns: Some(listed.table.columns.clone()),
            bound: listed.bound.clone(),
            partition_names: listed.partition_names.clone(),
            has_known_keys: true,
            ..StoredRelation::default()
        }));
        self.create(Object::new(listed.table.name.clone(), definition))
    }

    fn create_routine(&mut self, listed: &ListedRoutine) -> ObjectId {
        let definition = Definition::Routine(listed.routine.clone().into());
        let id = self.create(Object::new(listed.name.clone(), definition));
        if let Some(oid) = listed.oid {
            self.routines.insert(oid, id);
        }
        id
    }

    fn create_sequence(&mut self, listed: &ListedSequence) {
        let mut sequence = Object::new(listed.name.clone(), Definition::Sequence);
        if let Some((table, column)) = &listed.owner {
            let table = relation_id(self.schema, table);
            sequence.owner = Some(self.schema.column_id(table, column));
        }
        self.create(sequence);
    }

    fn create_index(&mut self, listed: &ListedIndex) {
        let table = relation_id(self.schema, &listed.table);
        let columns = self.column_ids(table, &listed.columns);
        let included = self.column_ids(table, &listed.included);
        let mut dependencies = Vec::new();
        if !self.schema.rules().indexes_shrink {
            for &column in columns.iter().chain(&included) {
                dependencies.push(Dependency::goes_with(column));
            }
        }
        for name in &listed.extensions {
            let extension = self
                .schema
                .find(ObjectClass::Extension, None, &[name].into());
            dependencies.extend(extension.map(Dependency::holds));
        }
        let definition = Definition::Index(Index {
            columns,
            words: [&listed.columns[..], &listed.included].concat(),
            prefixed: self.column_ids(table, &listed.prefixed),
            ..listed.index.clone()
        });
        let name = self.schema.index_name(table, &listed.name);
        self.create(Object {
            dependencies,
            ..Object::part_of(table, name, definition)
        });
    }

    fn create_relation_parts(&mut self, table: ObjectId, listed: &ListedRelation) {
        for column in self.column_ids(table, &listed.plain_defaults) {
            let name = ["expression"].into();
            self.create(Object::part_of(column, name, Definition::Default));
        }
        for [name, column] in &listed.named_not_nulls {
            let column = self.schema.column_id(table, column);
            let definition = Definition::Constraint(Constraint::NotNull);
            self.create(Object {
                dependencies: vec![Dependency::goes_with(column)],
                ..Object::part_of(table, [name].into(), definition)
            });
        }
        if let Some(key) = &listed.partition_key {
            let columns = self.column_ids(table, key);
            self.create(Object {
                dependencies: columns.into_iter().map(Dependency::holds).collect(),
                ..Object::part_of(table, [PARTITION_KEY].into(), Definition::PartitionKey)
            });
        }
    }

    fn link_type(&mut self, id: ObjectId, listed: &ListedType) {
        let mut needed = self.function_ids(&listed.functions);
        for name in &listed.sequences {
            needed.extend(self.schema.find(ObjectClass::Sequence, None, name));
        }
        if let TypeDefinition::Domain(base) = &listed.definition {
            needed.extend(self.type_id(base));
        }
        self.hold(id, needed);
        self.link_columns(id);
    }

    fn link_relation(&mut self, id: ObjectId, listed: &ListedRelation) {
        if let Some(data_type) = &listed.of_type {
            let needed = Vec::from_iter(self.type_id(data_type));
            self.hold(id, needed);
        }
        // What a view holds comes from its query.
        if !self.schema[id].is_view() {
            self.link_columns(id);
        }
        for parent in &listed.parents {
            let parent = relation_id(self.schema, parent);
            self.schema.apply(SchemaChange::Inherit {
                child: id,
                parent,
                is_partition: listed.is_partition,
            });
        }
        if !listed.local_columns.is_empty() {
            let columns = listed.local_columns.iter().cloned();
            let changes = columns.map(|column| ColumnChange::MakeLocal { column });
            self.schema.apply(SchemaChange::AlterColumns {
                owner: id,
                only: true,
                changes: changes.collect(),
            });
        }
    }

    /// Makes each column of a table or composite type hold its type, if that is a user's.
    fn link_columns(&mut self, owner: ObjectId) {
        let columns = self.schema[owner].columns().cloned().unwrap_or_default();
        for column in columns.iter() {
            if let Some(data_type) = &column.data_type
                && let Some(needed) = self.type_id(data_type)
            {
                let id = self.schema.column_id(owner, &column.name);
                self.hold(id, vec![needed]);
            }
        }
    }

    fn link_routine(&mut self, id: ObjectId, listed: &ListedRoutine) {
        let mut needed = self.function_ids(&listed.functions);
        let parameters = listed.routine.parameters.iter();
        let types = parameters.filter_map(|parameter| parameter.data_type.as_ref());
        for data_type in types.chain(&listed.state) {
            needed.extend(self.type_id(data_type));
        }
        self.hold(id, needed);
    }

    fn set_replica_identity(&mut self, table: ObjectId, listed: &ListedIdentity) {
        let identity = match listed {
            ListedIdentity::PrimaryKey => return,
            ListedIdentity::Full => ReplicaIdentity::Full,
            ListedIdentity::Nothing => ReplicaIdentity::Nothing,
            ListedIdentity::Index(name) => {
                let name = self.schema.index_name(table, name);
                let index = self.schema.find(ObjectClass::Index, Some(table), &name);
                index.map_or(ReplicaIdentity::Nothing, ReplicaIdentity::Index)
            }
        };
        if let Some(mut relation) = self.schema[table].relation().cloned() {
            relation.replica_identity = identity;
            let definition = Definition::Relation(relation.into());
            self.schema.apply(SchemaChange::Redefine(table, definition));
        }
    }

    /// Makes `needed` all that `id` depends on.
    fn hold(&mut self, id: ObjectId, mut needed: Vec<ObjectId>) {
        needed.sort_unstable();
        needed.dedup();
        let dependencies = needed.into_iter().map(Dependency::holds).collect();
        self.schema
            .apply(SchemaChange::SetDependencies(id, dependencies));
    }

    fn column_ids(&mut self, table: ObjectId, names: &[String]) -> Vec<ObjectId> {
        let ids = names.iter().map(|name| self.schema.column_id(table, name));
        ids.collect()
    }

    /// The functions of the server and of its extensions are no objects, and are left out.
    fn function_ids(&self, oids: &[RoutineOid]) -> Vec<ObjectId> {
        let ids = oids.iter().filter_map(|oid| self.routines.get(oid));
        ids.copied().collect()
    }

    /// The user's type or table that `data_type` is, or is an array of, or else the extension that has it.
    fn type_id(&mut self, data_type: &DataType) -> Option<ObjectId> {
        let name: RelationName = data_type.name_parts().into_iter().collect();
        let extension = self.schema.rules().extension_of(name.table());
        let extension = extension.and_then(|own| {
            self.schema
                .find(ObjectClass::Extension, None, &[own].into())
        });
        if name.parts().len() == 1 {
            return extension;
        }
        let holder = self
            .schema
            .find(ObjectClass::Type, None, &name)
            .or(extension);
        Some(holder.unwrap_or_else(|| relation_id(self.schema, &name)))
    }
}

fn relation_id(schema: &mut Schema, name: &RelationName) -> ObjectId {
    schema.relation_id(&Stored {
        name: name.clone(),
        storage: Storage::Permanent,
    })
}
