//! DDL: resolves its names, and hands each step to the schema.

mod alter_columns;
mod alter_relation;
mod columns;
mod comments;
mod constraints;
mod create_relation;
mod dependencies;
mod indexes;
mod key_order;
mod objects;
mod publications;
mod routines;
mod structs;
mod types;

use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change};
use lineage_core::schema::{
    Declaration, IfExists, Object, ObjectClass, ObjectId, Refusal, RefusalKind, SchemaChange,
};
use lineage_core::span::TokenIndex;
use lineage_core::trace::Storage;

use super::Walker;
use crate::syntax::{Ddl, Ident, Name};

impl Walker<'_> {
    pub(super) fn walk_ddl(&mut self, ddl: &Ddl) {
        match ddl {
            Ddl::CreateRelation(create) => self.create_relation(create),
            Ddl::AlterRelation(alter) => self.alter_relation(alter),
            Ddl::RenameTables(pairs) => {
                for &(from, to) in pairs {
                    self.rename_table(from, to);
                }
            }
            Ddl::CreateIndex {
                name,
                if_exists,
                table,
                index,
            } => self.create_index(*name, *if_exists, *table, index),
            &Ddl::AttachIndex { parent, child } => self.attach_index(parent, child),
            Ddl::CreateSchema {
                name,
                if_exists,
                elements,
            } => self.create_schema(*name, *if_exists, elements),
            &Ddl::CreateSequence {
                name,
                if_exists,
                is_temporary,
                owner,
            } => self.create_sequence(name, if_exists, is_temporary, owner),
            &Ddl::SetSequenceOwner { sequence, owner } => self.set_sequence_owner(sequence, owner),
            Ddl::CreateType(name, definition) => self.create_type(*name, definition),
            Ddl::AlterType(name, changes) => self.alter_type(*name, changes),
            &Ddl::CreateExtension { name, if_exists } => self.create_extension(name, if_exists),
            Ddl::CreatePublication {
                name,
                has_all_tables,
                tables,
                events,
            } => self.create_publication(*name, *has_all_tables, tables, events.as_deref()),
            Ddl::AlterPublication(name, change) => self.alter_publication(*name, change),
            Ddl::Rename {
                object,
                if_exists,
                to,
            } => self.rename_object(object, *if_exists, *to),
            Ddl::SetRoutinePath(name, schemas) => self.set_routine_path(name, schemas.as_deref()),
            Ddl::Drop(drop) => self.drop_objects(drop),
            &Ddl::DropDatabase(name) => self.drop_database(name),
        }
    }

    /// Carries out one step of DDL that the statement asks for at `place`. Returns the object that it created.
    pub(crate) fn apply(&mut self, change: SchemaChange, place: TokenIndex) -> Option<ObjectId> {
        if self.analysis.is_dry_run || self.rebinding.is_some() {
            return None;
        }
        let applied = self.session.apply(change);
        for stored in &applied.altered {
            self.mark_written(stored);
        }
        for change in applied.changes {
            self.analysis.record(change);
        }
        self.analysis
            .refusals
            .extend(applied.refusals.into_iter().map(|refusal| (refusal, place)));
        applied.created
    }

    /// Creates `object`, which this statement declares.
    pub(crate) fn create(
        &mut self,
        mut object: Object,
        if_exists: IfExists,
        place: TokenIndex,
    ) -> Option<ObjectId> {
        object.declaration = Some(Declaration {
            file: self.client.file.clone(),
            span: self.source.start(),
        });
        self.require_namespace(&object, place);
        let column_uses = self.take_column_uses(object.class());
        object.code = object.code.or(column_uses);
        let schema = &self.session.schema;
        object.is_temporary |= object.owner.is_some_and(|owner| schema[owner].is_temporary)
            || schema.naming().is_temporary(&object.name);
        self.apply(SchemaChange::Create(object, if_exists), place)
    }

    /// Records that the server would not run the statement.
    pub(crate) fn refuse(&mut self, message: String, place: TokenIndex) {
        self.analysis.refuse(RefusalKind::Invalid, message, place);
    }

    /// Records that the statement needs the object `name`, which nothing defines.
    pub(crate) fn refuse_missing(&mut self, class: ObjectClass, name: Name) {
        let source = self.source;
        source.with_parts(name, |parts| {
            self.refuse_missing_parts(class, parts, name.first)
        });
    }

    /// As [`Walker::refuse_missing`], for a name that is no run of tokens.
    pub(crate) fn refuse_missing_parts(
        &mut self,
        class: ObjectClass,
        parts: &[&str],
        place: TokenIndex,
    ) {
        if !self.session.has_journal() || parts.is_empty() {
            return;
        }
        let name: RelationName = parts.iter().copied().collect();
        let message = format!("there is no {} {name}", class.noun());
        let kind = match self.session.is_gone(class, parts) {
            true => RefusalKind::Gone,
            false => RefusalKind::Missing(class),
        };
        let refusal = Refusal {
            missing: Some(name),
            ..Refusal::new(kind, message)
        };
        self.analysis.refusals.push((refusal, place));
    }

    /// Records that `object` is put in a schema that nothing defines.
    fn require_namespace(&mut self, object: &Object, place: TokenIndex) {
        if object.owner.is_none() && object.class() != ObjectClass::Namespace {
            let name = object.name.namespace().iter().cloned().collect();
            self.require_namespace_named(&name, place);
        }
    }

    pub(crate) fn require_namespace_named(&mut self, name: &RelationName, place: TokenIndex) {
        if self.session.has_journal()
            && !name.parts().is_empty()
            && !self.session.may_have_namespace(name)
        {
            let kind = RefusalKind::Missing(ObjectClass::Namespace);
            self.analysis
                .refuse(kind, format!("there is no schema {name}"), place);
        }
    }

    /// Records why the server would not leave `table` as this statement does.
    fn check_table(&mut self, table: ObjectId, place: TokenIndex) {
        if self.session.has_journal() {
            let faults = self.session.schema.faults_of(table);
            self.analysis
                .refusals
                .extend(faults.into_iter().map(|fault| (fault, place)));
        }
    }

    /// Gives `id` the full name `to`.
    fn rename(&mut self, id: ObjectId, to: RelationName, place: TokenIndex) {
        let object = &self.session.schema[id];
        let needs_new_name =
            self.rules.schema.renames_need_new_name && object.class() != ObjectClass::Trigger;
        if object.name == to && needs_new_name {
            return self.refuse(
                format!("{} already exists", self.session.schema.describe(id)),
                place,
            );
        }
        if object.class() != ObjectClass::Namespace && object.name.namespace() != to.namespace() {
            let has_triggers = !self
                .session
                .schema
                .parts(id, ObjectClass::Trigger)
                .is_empty();
            if has_triggers && !self.rules.schema.triggers_named_within_table {
                self.refuse(
                    format!(
                        "{} has triggers, which cannot leave their database",
                        object.name
                    ),
                    place,
                );
            }
            self.require_namespace_named(&to.namespace().iter().cloned().collect(), place);
        }
        self.apply(SchemaChange::Rename(id, to), place);
    }

    /// Drops `objects`, with no CASCADE.
    pub(crate) fn drop_parts(&mut self, objects: Vec<ObjectId>, place: TokenIndex) {
        let cascades = false;
        self.apply(SchemaChange::Drop { objects, cascades }, place);
    }

    /// Lists the drop of a constraint of `table`, whether or not the schema had it.
    fn report_dropped_constraint(&mut self, table: ObjectId, name: Ident) {
        let stored = self.session.schema.stored(table);
        let change = Change {
            relation: stored.name,
            temporary: stored.storage == Storage::Temporary,
            action: Action::DropConstraint {
                name: self.text_of(name),
            },
        };
        self.session.note_change(&change);
        self.analysis.record(change);
    }

    /// The value of the identifier at `ident`.
    pub(crate) fn text_of(&self, ident: Ident) -> String {
        self.source.identifier(ident).into_owned()
    }
}
