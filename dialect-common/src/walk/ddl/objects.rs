//! Schemas, sequences and extensions, and DROP and RENAME of any object.

use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change, ObjectKind, RoutineClass, Signature};
use lineage_core::schema::{
    Definition, Dependency, IfExists, Index, Object, ObjectClass, ObjectId, Routine, RoutineKind,
    SchemaChange,
};
use lineage_core::trace::{NodeId, Storage};

use crate::syntax::{Ddl, DropObjects, Ident, Name, NewName, ObjectName, Statement};
use crate::walk::Walker;

impl Walker<'_> {
    /// The elements go into the new schema, and tables before what is built on them, whatever their order.
    pub(super) fn create_schema(
        &mut self,
        name: Name,
        if_exists: IfExists,
        elements: &[Statement],
    ) {
        let full_name = self.namespace_name(name);
        let definition = Definition::Namespace { catalog_name: None };
        self.create(Object::new(full_name, definition), if_exists, name.first);

        let mut elements: Vec<&Statement> = elements.iter().collect();
        elements.sort_by_key(|element| match element {
            Statement::Ddl(ddl) => match &**ddl {
                Ddl::CreateSequence { .. } => 0,
                Ddl::CreateRelation(create) if create.object == ObjectKind::Table => 1,
                Ddl::CreateRelation(_) => 2,
                _ => 3,
            },
            _ => 4,
        });
        let schema = self.text_of(name.last());
        self.session.search_path.schemas.insert(0, schema);
        for element in elements {
            self.walk_statement(element);
        }
        self.session.search_path.schemas.remove(0);
    }

    pub(super) fn create_sequence(
        &mut self,
        name: Name,
        if_exists: IfExists,
        is_temporary: bool,
        owner: Option<Name>,
    ) {
        let full_name = self
            .source
            .with_parts(name, |parts| self.session.new_relation(parts, is_temporary))
            .name;
        let owner = owner.map(|column| self.named_column(column));
        self.create(
            Object {
                owner,
                ..Object::new(full_name, Definition::Sequence)
            },
            if_exists,
            name.first,
        );
    }

    pub(super) fn set_sequence_owner(&mut self, sequence: Name, owner: Option<Name>) {
        let owner = owner.map(|column| self.named_column(column));
        match self.resolve_object(ObjectClass::Sequence, sequence) {
            Some(id) => {
                let schema = &self.session.schema;
                let is_identity = |column| {
                    schema
                        .column_of(column)
                        .is_some_and(|column| column.identity)
                };
                let table = owner.and_then(|column| schema[column].owner);
                let is_elsewhere =
                    |table: ObjectId| schema[table].name.namespace() != schema[id].name.namespace();
                if schema[id].owner.is_some_and(is_identity) || table.is_some_and(is_elsewhere) {
                    self.refuse(
                        format!("{} cannot get that owner", schema.describe(id)),
                        sequence.first,
                    );
                }
                self.apply(SchemaChange::SetOwner(id, owner), sequence.first);
            }
            None => self.refuse_missing(ObjectClass::Sequence, sequence),
        }
    }

    pub(super) fn create_extension(&mut self, name: Ident, if_exists: IfExists) {
        self.create(
            Object::new([self.text_of(name)].into(), Definition::Extension),
            if_exists,
            name,
        );
    }

    pub(super) fn rename_object(&mut self, name: &ObjectName, if_exists: bool, to: NewName) {
        match (self.find_object(name, if_exists), to) {
            // An extension's name is in no schema, though all that it defines is.
            (Some(id), NewName::Schema(schema)) if name.class == ObjectClass::Extension => {
                let namespace = self.namespace_name(Name::single(schema));
                self.require_namespace_named(&namespace, schema);
                let home = Dependency::holds(self.session.schema.namespace_id(&namespace));
                self.apply(SchemaChange::SetDependencies(id, vec![home]), schema);
            }
            (Some(id), _) => self.give_name(id, to),
            (None, _) => {}
        }
    }

    pub(super) fn give_name(&mut self, id: ObjectId, to: NewName) {
        let old = self.session.schema[id].name.clone();
        let is_owned = self.session.schema[id].owner.is_some();
        if let (NewName::Schema(schema), true) = (to, is_owned) {
            let message = format!(
                "{} moves only with its table",
                self.session.schema.describe(id)
            );
            self.refuse(message, schema);
        }
        let (name, place) = match to {
            NewName::Name(name) => (old.sibling(&self.source.identifier(name)), name),
            NewName::Schema(schema) => (
                self.namespace_name(Name::single(schema))
                    .member(old.table()),
                schema,
            ),
        };
        // SET SCHEMA may name the schema that the object is in.
        if name != old || matches!(to, NewName::Name(_)) {
            self.rename(id, name, place);
        }
    }

    pub(super) fn drop_objects(&mut self, drop: &DropObjects) {
        let mut objects = Vec::new();
        for name in &drop.objects {
            let id = match drop.relation_kind {
                Some(kind) => self.relation_to_drop(name.name, kind, drop),
                // A migration with `DROP FUNCTION IF EXISTS f` must not wait for the file that makes f anew.
                None if drop.if_exists => {
                    let lookups = self.session.pause_lookups();
                    let id = self.find_object(name, true);
                    self.session.resume_lookups(lookups);
                    id
                }
                None => self.find_object(name, false),
            };
            match id {
                Some(id) => objects.push(id),
                None => self.report_unknown_drop(name, drop.cascades),
            }
            if id.is_some()
                && name.class == ObjectClass::Extension
                && self.session.has_journal()
                && !self
                    .rules
                    .schema
                    .knows_extension(&self.source.identifier(name.name.last()))
            {
                self.not_modelled("what uses the extension", name.name.first);
            }
            if let Some(id) = id.filter(|_| name.class == ObjectClass::Index) {
                self.check_index_is_no_constraint(id, name.name);
            }
        }
        let place = drop.objects[0].name.first;
        let is_index = drop.objects[0].class == ObjectClass::Index;
        let table = objects
            .first()
            .and_then(|&id| self.session.schema[id].owner);
        let cascades = drop.cascades;
        let refusals = self.analysis.refusals.len();
        self.apply(SchemaChange::Drop { objects, cascades }, place);
        if !self.session.checks_foreign_keys {
            self.release_foreign_keys(refusals, place);
        }
        if let Some(table) = table.filter(|_| is_index) {
            self.check_table(table, place);
        }
    }

    /// Drops the schemas of another of PostgreSQL's databases. A session cannot drop the one that it is in.
    pub(super) fn drop_database(&mut self, name: Ident) {
        let database = self.text_of(name);
        let schema = &self.session.schema;
        let is_in_it = |&(id, object): &(ObjectId, &Object)| {
            object.class() == ObjectClass::Namespace
                && object.name.namespace() == [database.clone()]
                && schema.exists(id)
        };
        let objects = schema
            .all_objects()
            .filter(is_in_it)
            .map(|(id, _)| id)
            .collect();
        self.apply(
            SchemaChange::Drop {
                objects,
                cascades: true,
            },
            name,
        );
    }

    fn relation_to_drop(
        &mut self,
        name: Name,
        kind: ObjectKind,
        drop: &DropObjects,
    ) -> Option<ObjectId> {
        let resolved = self.resolve_optional(name);
        if drop.only_temporary && resolved.stored.storage != Storage::Temporary {
            return None;
        }
        if !resolved.is_defined && !drop.if_exists {
            self.refuse_missing(ObjectClass::Relation, name);
        }
        let id = self.session.schema.relation_id(&resolved.stored);
        let object = &self.session.schema[id];
        if object
            .relation()
            .and_then(|relation| relation.kind)
            .is_none_or(|own| own == kind)
        {
            return Some(id);
        }
        // mysqldump writes `DROP TABLE IF EXISTS v` before a view, which MySQL passes over.
        let is_passed_over = drop.if_exists && !self.rules.schema.views_hold_objects;
        if !is_passed_over {
            self.refuse(
                format!(
                    "{} is a {}, and no {}",
                    object.name,
                    object.noun(),
                    kind.as_str().replace('_', " ")
                ),
                name.first,
            );
        }
        (!is_passed_over).then_some(id)
    }

    fn check_index_is_no_constraint(&mut self, id: ObjectId, name: Name) {
        let is_constraint = matches!(
            self.session.schema[id].index(),
            Some(Index { key: Some(_), .. })
        );
        if is_constraint && self.rules.schema.indexes_are_relations {
            let message = format!(
                "the index {} belongs to a constraint, which must be dropped instead",
                self.source.shown(name)
            );
            self.refuse(message, name.first);
        }
    }

    /// What a result says of the drop of an object that nothing has defined here, and that may yet exist.
    fn report_unknown_drop(&mut self, name: &ObjectName, cascades: bool) {
        use ObjectClass::{Event, Extension, Function, Policy, Procedure, Rule, Trigger, Type};
        if cascades
            && !self.session.has_whole_schema
            && matches!(name.class, Function | Procedure | Type | Extension)
        {
            self.not_modelled("what CASCADE drops", 0);
        }
        let mut signature = Signature::of(match name.class {
            Procedure if !self.rules.schema.has_overloads => RoutineClass::Procedure,
            Function | Procedure => RoutineClass::Function,
            Trigger => RoutineClass::Trigger,
            Rule => RoutineClass::Rule,
            Policy => RoutineClass::Policy,
            Event => RoutineClass::Event,
            _ => return,
        });
        signature.table = name
            .table
            .map(|table| self.resolve_optional(table).stored.name);
        if let Some(parameters) = &name.parameters {
            signature.arguments = Some(
                self.routine_of(RoutineKind::Function, parameters)
                    .signature_text(),
            );
        }
        let change = Change {
            relation: self.full_name(name.name),
            temporary: false,
            action: Action::DropRoutine { signature },
        };
        self.session.note_change(&change);
        self.analysis.record(change);
    }

    /// The object `name`. If nothing defines one and it is not `optional`, the server may refuse.
    pub(crate) fn find_object(&mut self, name: &ObjectName, optional: bool) -> Option<ObjectId> {
        let last: RelationName = [self.text_of(name.name.last())].into();
        let id = match (name.class, name.table) {
            (ObjectClass::Namespace, _) => {
                let full_name = self.namespace_name(name.name);
                if !optional {
                    self.require_namespace_named(&full_name, name.name.first);
                }
                return Some(self.session.schema.namespace_id(&full_name));
            }
            (ObjectClass::Function | ObjectClass::Procedure | ObjectClass::Operator, _) => {
                self.find_routine(name)
            }
            (ObjectClass::Publication | ObjectClass::Extension, _) => {
                self.session.schema.find(name.class, None, &last)
            }
            (ObjectClass::Index, Some(table)) => {
                let table = self.target(table, None);
                self.analysis.write(table.id, [], NodeId::CONSTANT);
                let table = self.object_of(&table);
                return self.find_part(table, ObjectClass::Index, name.name.last(), optional);
            }
            (class, Some(table)) => {
                let table = self.resolve_optional(table).id;
                table.and_then(|table| self.session.schema.find(class, Some(table), &last))
            }
            (class, None) => self.resolve_object(class, name.name),
        };
        if id.is_none() && !optional {
            self.refuse_missing(name.class, name.name);
        }
        id
    }

    /// The routine with these parameters or, if the statement lists none, the only one of its name.
    fn find_routine(&mut self, name: &ObjectName) -> Option<ObjectId> {
        let mut overloads = self.overloads(name.class, name.name);
        if name.may_be_procedure {
            overloads.extend(self.overloads(ObjectClass::Procedure, name.name));
        }
        if let Some(parameters) = &name.parameters {
            let signature = Some(
                self.routine_of(RoutineKind::Function, parameters)
                    .signature(),
            );
            overloads.retain(|&id| {
                self.session.schema[id].routine().map(Routine::signature) == signature
            });
        }
        if overloads.len() > 1 {
            self.refuse(
                format!(
                    "there are several routines named {}",
                    self.source.shown(name.name)
                ),
                name.name.first,
            );
        }
        overloads.first().copied()
    }

    /// The column `t.a`.
    fn named_column(&mut self, name: Name) -> ObjectId {
        let table = self.resolve(name.prefix(name.parts - 1)).stored;
        let table = self.session.schema.relation_id(&table);
        self.session
            .schema
            .column_id(table, &self.source.identifier(name.last()))
    }

    pub(super) fn namespace_name(&self, name: Name) -> RelationName {
        self.source
            .with_parts(name, |parts| self.session.names().namespace(parts))
    }
}
