//! Indexes, and the constraints that are indexes.

use hashbrown::HashSet;
use lineage_core::diagnostics::Clause;
use lineage_core::schema::{
    Definition, Dependency, IfExists, Index, Key, Object, ObjectClass, ObjectId, SchemaChange,
};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::syntax::{Callee, ConstraintDef, ConstraintKind, Expr, Ident, IndexDef, IndexKey, Name};
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    pub(super) fn create_index(
        &mut self,
        name: Option<Ident>,
        if_exists: IfExists,
        table: Name,
        index: &IndexDef,
    ) {
        self.in_clause(Clause::Target);
        let place = table.first;
        let table = self.target(table, None);
        self.analysis.write(table.id, [], NodeId::CONSTANT);
        self.add_index(&table, name, index, if_exists, index.only);
        let owner = self.object_of(&table);
        self.check_table(owner, place);
    }

    /// Makes the index `child` a partition's copy of the index `parent`, as a dump does after making each by itself.
    pub(super) fn attach_index(&mut self, parent: Name, child: Name) {
        let ids = [parent, child].map(|name| self.resolve_object(ObjectClass::Index, name));
        match ids {
            [Some(parent), Some(id)] if self.session.schema.parent_index(id).is_none() => {
                let mut dependencies = self.session.schema[id].dependencies.clone();
                dependencies.push(Dependency::goes_with(parent));
                self.apply(SchemaChange::SetDependencies(id, dependencies), child.first);
            }
            [Some(_), Some(_)] => {}
            [None, _] => self.refuse_missing(ObjectClass::Index, parent),
            [_, None] => self.refuse_missing(ObjectClass::Index, child),
        }
    }

    pub(super) fn add_index(
        &mut self,
        table: &Target,
        name: Option<Ident>,
        definition: &IndexDef,
        if_exists: IfExists,
        only: bool,
    ) {
        let owner = self.object_of(table);
        let mut index = Index {
            key: definition.key,
            is_unique: definition.is_unique,
            is_partial: definition.filter.is_some(),
            is_deferrable: definition.is_deferrable,
            is_invisible: definition.is_invisible,
            is_full_text: definition.is_full_text,
            prefixed: self.column_objects(owner, &definition.prefixed),
            ..Index::default()
        };
        let mut dependencies = Vec::new();
        let mut place = name.unwrap_or_default();
        for key in &definition.keys {
            match key {
                &IndexKey::Column(column) => {
                    let columns = self.key_column_objects(table, &[column]);
                    index.words.extend(self.names_of(&columns));
                    index.columns.extend(columns);
                    place = name.unwrap_or(column);
                }
                IndexKey::Expression(expression) => {
                    index.has_expressions = true;
                    self.validate_row_expression(expression, true);
                    dependencies.extend(self.row_expression(table, expression).1);
                    index.words.push(self.word_for_expression(&expression.expr));
                }
            }
        }
        for &class in &definition.operator_classes {
            dependencies.extend(
                self.with_dependencies(|walker| walker.note_extension_of(class))
                    .1,
            );
        }
        if let Some(filter) = &definition.filter {
            self.validate_row_expression(filter, true);
            dependencies.extend(self.row_expression(table, filter).1);
        }
        if !self.rules.schema.indexes_shrink {
            let included = self.key_column_objects(table, &definition.included);
            index.words.extend(self.names_of(&included));
            dependencies.extend(
                index
                    .columns
                    .iter()
                    .copied()
                    .chain(included)
                    .map(Dependency::holds),
            );
            self.go_with_columns(&mut dependencies);
        }
        if index.key == Some(Key::Primary) {
            self.require_values(owner, &index.columns, only, place);
        }
        let is_named_by_server =
            index.key == Some(Key::Primary) && !self.rules.schema.indexes_are_relations;
        // The new index may take the name of one that it supersedes.
        self.drop_parts(self.implicit_indexes_served_by(owner, &index), place);
        let name = match name.filter(|_| !is_named_by_server) {
            Some(name) => self.text_of(name),
            None => self.session.schema.default_index_name(owner, &index),
        };
        let object = Object::part_of(
            owner,
            self.session.schema.index_name(owner, &name),
            Definition::Index(index),
        );
        let created = self.create(
            Object {
                dependencies,
                ..object
            },
            if_exists,
            place,
        );
        if let Some(id) = created {
            self.validate_index(id, place);
        }
        if let Some(id) = created.filter(|_| !only) {
            self.apply(SchemaChange::IndexPartitions(id), place);
        }
    }

    pub(super) fn set_index_invisible(&mut self, table: ObjectId, name: Ident, is_invisible: bool) {
        if let Some(id) = self.find_part(table, ObjectClass::Index, name, false)
            && let Some(index) = self.session.schema[id].index().cloned()
        {
            let definition = Definition::Index(Index {
                is_invisible,
                ..index
            });
            self.apply(SchemaChange::Redefine(id, definition), name);
        }
    }

    /// PostgreSQL makes one index of `a int PRIMARY KEY, UNIQUE (a)`.
    pub(super) fn merge_repeated_keys(&self, constraints: &mut Vec<&ConstraintDef>) {
        constraints.sort_by_key(|constraint| !constraint.is_primary_key());
        let mut seen = HashSet::new();
        constraints.retain(|constraint| {
            let ConstraintKind::Index(index) = &constraint.kind else {
                return true;
            };
            let name_of = |key: &IndexKey| match key {
                &IndexKey::Column(column) => Some(self.text_of(column)),
                IndexKey::Expression(_) => None,
            };
            let columns: Option<Vec<String>> = index.keys.iter().map(name_of).collect();
            let is_plain_key = index.is_unique && index.included.is_empty();
            !is_plain_key
                || seen.insert(columns)
                || constraint.is_primary_key()
                || constraint.name.is_some()
        });
    }

    /// The indexes that MySQL made for foreign keys, and drops now that `index` can serve those.
    fn implicit_indexes_served_by(&self, table: ObjectId, index: &Index) -> Vec<ObjectId> {
        if !self.rules.schema.foreign_keys_need_index {
            return Vec::new();
        }
        let others = self.session.schema.indexes(table).into_iter();
        let served = others
            .filter(|(_, other)| other.is_implicit && index.columns.starts_with(&other.columns));
        served.map(|(id, _)| id).collect()
    }

    /// `ADD CONSTRAINT name PRIMARY KEY USING INDEX index`, after which the index has the constraint's name.
    pub(super) fn promote_index(
        &mut self,
        table: &Target,
        name: Option<Ident>,
        key: Key,
        index: Ident,
    ) {
        let owner = self.object_of(table);
        let Some(id) = self.find_part(owner, ObjectClass::Index, index, false) else {
            return;
        };
        let Some(definition) = self.session.schema[id].index().cloned() else {
            return;
        };
        let schema = &self.session.schema;
        let is_second_primary_key = key == Key::Primary && schema.primary_key(owner).is_some();
        let is_fit = definition.is_unique && definition.is_plain() && definition.key.is_none();
        if !is_fit || is_second_primary_key || schema.is_partitioned(owner) {
            self.refuse(
                format!("{} cannot become that constraint", schema.describe(id)),
                index,
            );
        }
        if key == Key::Primary {
            self.require_values(owner, &definition.columns, false, index);
        }
        self.apply(
            SchemaChange::Redefine(
                id,
                Definition::Index(Index {
                    key: Some(key),
                    ..definition
                }),
            ),
            index,
        );
        if let Some(name) = name {
            let to = self
                .session
                .schema
                .index_name(owner, &self.source.identifier(name));
            self.apply(SchemaChange::Rename(id, to), name);
        }
    }

    pub(super) fn add_implicit_index(
        &mut self,
        table: ObjectId,
        name: Option<Ident>,
        columns: &[ObjectId],
        place: TokenIndex,
    ) {
        if columns.is_empty() || self.session.schema.has_index_on(table, columns) {
            return;
        }
        let index = Index {
            columns: columns.to_vec(),
            is_implicit: true,
            ..Index::default()
        };
        self.drop_parts(self.implicit_indexes_served_by(table, &index), place);
        let name = match name {
            Some(name) => self.text_of(name),
            None => self.session.schema.default_index_name(table, &index),
        };
        self.create(
            Object::part_of(table, [name].into(), Definition::Index(index)),
            IfExists::Refuse,
            place,
        );
    }

    /// What an expression gives to the name of its index: `t_lower_idx` for `lower(a)`.
    fn word_for_expression(&self, expr: &Expr) -> String {
        match expr {
            _ if !self.rules.schema.indexes_are_relations => "functional_index".into(),
            Expr::Name(name) => self.text_of(name.last()),
            Expr::Cast(operand, _) | Expr::Collate(operand, _) => self.word_for_expression(operand),
            Expr::Call(call) => match call.callee {
                Callee::Written(name) => self.text_of(name.last()),
                Callee::Implied(name) => name.into(),
            },
            _ => "expr".into(),
        }
    }
}
