//! Constraints: what they depend on, and the names that the server gives those that have none.

use lineage_core::analysis::MentionKind;
use lineage_core::schema::{
    ColumnChange, Constraint, Definition, Dependency, ForeignKey, IfExists, Object, ObjectClass,
    ObjectId, SchemaChange,
};
use lineage_core::span::TokenIndex;

use crate::syntax::{ConstraintDef, ConstraintKind, ForeignKeyDef, Ident, LikeOptions, Spanned};
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// Foreign keys go last, since one may refer to a key that the same statement makes.
    pub(super) fn add_constraints(
        &mut self,
        table: &Target,
        mut constraints: Vec<&ConstraintDef>,
        only: bool,
    ) {
        constraints.sort_by_key(|constraint| match constraint.kind {
            ConstraintKind::ForeignKey(_) => 2,
            _ => u8::from(!constraint.is_primary_key()),
        });
        for ConstraintDef { name, kind } in constraints {
            match kind {
                ConstraintKind::Check(condition) => self.add_check(table, *name, condition),
                &ConstraintKind::NotNull(column) => self.add_not_null(table, *name, column),
                // StarRocks' KEY only says which columns lead.
                ConstraintKind::Index(index)
                    if index.key.is_some() && self.rules.resolution.keys_lead => {}
                ConstraintKind::Index(index) => {
                    self.add_index(table, *name, index, IfExists::Refuse, only)
                }
                &ConstraintKind::UsingIndex(key, index) => {
                    self.promote_index(table, *name, key, index)
                }
                ConstraintKind::ForeignKey(key) => self.add_foreign_key(table, *name, key),
            }
        }
    }

    /// Copies what `LIKE from` takes besides the list of columns.
    pub(super) fn copy_parts(
        &mut self,
        from: ObjectId,
        options: LikeOptions,
        copy: ObjectId,
        place: TokenIndex,
    ) {
        self.copy_column_dependencies(from, copy);
        let schema = &self.session.schema;
        let mut parts = Vec::new();
        for column in schema.parts(from, ObjectClass::Column) {
            parts.extend(
                schema
                    .parts(column, ObjectClass::Default)
                    .into_iter()
                    .filter(|_| options.defaults),
            );
            parts.extend(
                schema
                    .parts(column, ObjectClass::Generation)
                    .into_iter()
                    .filter(|_| options.generated),
            );
        }
        parts.extend(
            schema
                .parts(from, ObjectClass::Index)
                .into_iter()
                .filter(|_| options.indexes),
        );
        let checks = schema
            .parts(from, ObjectClass::Constraint)
            .into_iter()
            .chain(schema.inherited_constraints(from));
        parts
            .extend(checks.filter(|&id| options.constraints && schema[id].foreign_key().is_none()));
        parts.extend(schema.partition_key(from).filter(|_| options.partitioning));
        let partitions = schema[from].relation().filter(|_| options.partitioning);
        let partitions = partitions.map(|relation| relation.partition_names.clone());
        let has_known_keys = schema[from]
            .relation()
            .is_none_or(|relation| relation.has_known_keys);
        if options.indexes && !has_known_keys {
            self.edit_relation(copy, place, |relation| relation.has_known_keys = false);
        }
        if let Some(names) = partitions.filter(|names| !names.is_empty()) {
            self.edit_relation(copy, place, |relation| relation.partition_names = names);
        }
        for part in parts {
            let schema = &mut self.session.schema;
            let is_inherited = schema[part].class() == ObjectClass::Constraint;
            let holder = schema[part].owner.filter(|_| is_inherited).unwrap_or(from);
            let object = schema.copy_of_part(part, holder, copy);
            self.create(object, IfExists::Replace, place);
        }
        let columns = self.session.schema[from]
            .columns()
            .filter(|_| options.identity)
            .cloned();
        for column in columns
            .unwrap_or_default()
            .iter()
            .filter(|column| column.identity)
        {
            self.add_sequence_of(copy, &column.name, place);
        }
    }

    fn add_check(&mut self, table: &Target, name: Option<Ident>, condition: &Spanned) {
        let owner = self.object_of(table);
        self.validate_row_expression(condition, false);
        let (_, mut dependencies) = self.row_expression(table, condition);
        let mut columns = self.columns_among(&dependencies);
        // MySQL drops a CHECK with its column only if it has no other.
        if columns.len() == 1 || !self.rules.schema.expressions_hold_names {
            self.go_with_columns(&mut dependencies);
        }
        if columns.len() > 1 {
            columns.clear();
        }
        let name = self.constraint_name(owner, name, &columns, ["check", "chk"]);
        let check = Object::part_of(
            owner,
            [name].into(),
            Definition::Constraint(Constraint::Check),
        );
        self.create(
            Object {
                dependencies,
                ..check
            },
            IfExists::Refuse,
            condition.tokens.start,
        );
    }

    fn add_not_null(&mut self, table: &Target, name: Option<Ident>, column: Ident) {
        let owner = self.object_of(table);
        let columns = self.key_column_objects(table, &[column]);
        self.require_values(owner, &columns, false, column);
        if let Some(name) = name {
            let definition = Definition::Constraint(Constraint::NotNull);
            let mut constraint = Object::part_of(owner, [self.text_of(name)].into(), definition);
            constraint.dependencies = columns.into_iter().map(Dependency::goes_with).collect();
            self.create(constraint, IfExists::Refuse, name);
        }
    }

    fn add_foreign_key(&mut self, table: &Target, name: Option<Ident>, definition: &ForeignKeyDef) {
        let owner = self.object_of(table);
        let place = definition.table.first;
        let columns = self.key_column_objects(table, &definition.columns);
        let refusals = self.analysis.refusals.len();
        let other = self.target(definition.table, None);
        if !self.session.checks_foreign_keys {
            self.analysis.refusals.truncate(refusals);
        }
        let referenced_table = self.object_of(&other);
        let referenced_columns = match &definition.referenced[..] {
            [] => self.refer_to_primary_key(&other, place),
            listed => self.key_column_objects(&other, listed),
        };
        let key = ForeignKey {
            columns,
            referenced_table,
            referenced_columns,
            on_update: definition.on_update,
            on_delete: definition.on_delete,
        };
        let mut dependencies: Vec<Dependency> =
            key.columns.iter().copied().map(Dependency::holds).collect();
        let referenced_index = self.referenced_index(&key, place);
        if self.rules.schema.foreign_keys_need_index {
            self.add_implicit_index(owner, name, &key.columns, place);
        } else {
            self.go_with_columns(&mut dependencies);
        }
        dependencies.push(Dependency::holds(referenced_table));
        dependencies.extend(
            key.referenced_columns
                .iter()
                .copied()
                .map(Dependency::holds),
        );
        dependencies.extend(referenced_index.map(Dependency::holds));
        let name = self.constraint_name(owner, name, &key.columns, ["fkey", "ibfk"]);
        let object = Object::part_of(
            owner,
            [name].into(),
            Definition::Constraint(Constraint::ForeignKey(key)),
        );
        self.create(
            Object {
                dependencies,
                ..object
            },
            IfExists::Refuse,
            place,
        );
    }

    /// With `foreign_key_checks = 0`, the keys that refer to a dropped table stay, and refer to the next of its name.
    /// A dump relies on that: it drops each table just before it makes it, when others may already refer to it.
    pub(super) fn release_foreign_keys(&mut self, first_refusal: usize, place: TokenIndex) {
        for (refusal, at) in self.analysis.refusals.split_off(first_refusal) {
            let schema = &mut self.session.schema;
            let holder = refusal
                .dependant
                .and_then(|id| Some((id, schema[id].foreign_key()?.clone())));
            let Some((id, mut key)) = holder else {
                self.analysis.refusals.push((refusal, at));
                continue;
            };
            let table = schema.relation_id(&schema.stored(key.referenced_table));
            for column in &mut key.referenced_columns {
                let name = schema[*column].name.clone();
                *column = schema.column_id(table, name.table());
            }
            key.referenced_table = table;
            let needed = key
                .columns
                .iter()
                .chain(&key.referenced_columns)
                .chain([&table]);
            let dependencies = needed.copied().map(Dependency::holds).collect();
            self.apply(SchemaChange::SetDependencies(id, dependencies), place);
            let definition = Definition::Constraint(Constraint::ForeignKey(key));
            self.apply(SchemaChange::Redefine(id, definition), place);
        }
    }

    /// `REFERENCES t` with no list names the columns of t's primary key.
    fn refer_to_primary_key(&mut self, table: &Target, place: TokenIndex) -> Vec<ObjectId> {
        let id = self.object_of(table);
        let columns = self
            .session
            .schema
            .primary_key(id)
            .map(|(_, key)| key.columns.clone())
            .unwrap_or_default();
        for name in self.names_of(&columns) {
            let name = self.analysis.column_label(&name);
            let leaf = self.analysis.trace.column(table.id, name);
            self.analysis.refer(leaf, MentionKind::Name, place);
        }
        columns
    }

    /// The unique index that PostgreSQL makes a foreign key hold. Says so if the server would refuse the key.
    fn referenced_index(&mut self, key: &ForeignKey, place: TokenIndex) -> Option<ObjectId> {
        let schema = &self.session.schema;
        let other = &schema[key.referenced_table];
        let indexes = schema.indexes(key.referenced_table);
        let unique = indexes
            .iter()
            .find(|(_, index)| !index.is_deferrable && index.makes_unique(&key.referenced_columns));
        let type_of = |column: &ObjectId| schema.column_of(*column)?.data_type.as_ref();
        let differs = |(own, theirs): (&ObjectId, &ObjectId)| {
            type_of(own)
                .zip(type_of(theirs))
                .is_some_and(|(own, theirs)| !schema.can_refer(own, theirs))
        };
        let knows_keys = other.has_known_keys();
        let problem = if other.is_view() {
            Some(format!("{} is no table", other.name))
        } else if self.rules.schema.foreign_keys_need_index && key.columns == key.referenced_columns
        {
            Some("a foreign key cannot refer to its own columns".into())
        } else if knows_keys && key.columns.len() != key.referenced_columns.len() {
            Some(format!(
                "{} has no key with as many columns as the foreign key",
                other.name
            ))
        } else if key.columns.iter().zip(&key.referenced_columns).any(differs) {
            Some(format!(
                "the types of a foreign key do not fit those of {}",
                other.name
            ))
        } else {
            (unique.is_none() && knows_keys)
                .then(|| format!("{} has no unique key that fits the foreign key", other.name))
        };
        let held = unique
            .map(|&(id, _)| id)
            .filter(|_| !self.rules.schema.foreign_keys_need_index);
        if let Some(message) = problem {
            self.refuse(message, place);
        }
        held
    }

    /// The columns that a key names. Those that the table lacks are reported and left out.
    pub(super) fn key_column_objects(&mut self, table: &Target, names: &[Ident]) -> Vec<ObjectId> {
        let mut columns = Vec::new();
        for &name in names {
            if self.target_column(table, name).is_some() {
                columns.push(self.column_object(table, name));
            }
        }
        columns
    }

    /// Makes `columns` NOT NULL, as a primary key does.
    pub(super) fn require_values(
        &mut self,
        owner: ObjectId,
        columns: &[ObjectId],
        only: bool,
        place: TokenIndex,
    ) {
        let names = self.names_of(columns).into_iter();
        let changes = names
            .map(|column| ColumnChange::SetNotNull {
                column,
                not_null: true,
            })
            .collect();
        self.apply(
            SchemaChange::AlterColumns {
                owner,
                only,
                changes,
            },
            place,
        );
    }

    pub(super) fn names_of(&self, columns: &[ObjectId]) -> Vec<String> {
        columns
            .iter()
            .map(|&id| self.session.schema[id].name.table().to_owned())
            .collect()
    }

    /// The name as written, or else one with the `suffix` of `t_a_fkey` or the `infix` of `t_ibfk_1`.
    fn constraint_name(
        &self,
        table: ObjectId,
        written: Option<Ident>,
        columns: &[ObjectId],
        [suffix, infix]: [&str; 2],
    ) -> String {
        let schema = &self.session.schema;
        match written {
            Some(name) => self.text_of(name),
            None if self.rules.schema.indexes_are_relations => {
                schema.name_with_suffix(table, &self.names_of(columns), suffix)
            }
            None => schema.name_with_number(table, infix),
        }
    }
}
