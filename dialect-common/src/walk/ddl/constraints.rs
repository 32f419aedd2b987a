//! Constraints and indexes: what they depend on, and the names that the server gives those that have none.

use lineage_core::analysis::MentionKind;
use lineage_core::diagnostics::Clause;
use lineage_core::schema::{
    ColumnChange, Constraint, Definition, Dependency, ForeignKey, IfExists, Index, Key, Object,
    ObjectClass, ObjectId, SchemaChange,
};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::syntax::{
    Callee, ConstraintDef, ConstraintKind, Expr, ForeignKeyDef, Ident, IndexDef, IndexKey,
    LikeOptions, Name, Spanned,
};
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
        let table = self.target(table, None);
        self.analysis.write(table.id, [], NodeId::CONSTANT);
        self.add_index(&table, name, index, if_exists);
    }

    /// Foreign keys go last, since one may refer to a key that the same statement makes.
    pub(super) fn add_constraints(&mut self, table: &Target, mut constraints: Vec<&ConstraintDef>) {
        constraints
            .sort_by_key(|constraint| matches!(constraint.kind, ConstraintKind::ForeignKey(_)));
        for ConstraintDef { name, kind } in constraints {
            match kind {
                ConstraintKind::Check(condition) => self.add_check(table, *name, condition),
                &ConstraintKind::NotNull(column) => self.add_not_null(table, *name, column),
                // StarRocks' KEY only says which columns lead.
                ConstraintKind::Index(index)
                    if index.key.is_some() && self.rules.resolution.keys_lead => {}
                ConstraintKind::Index(index) => {
                    self.add_index(table, *name, index, IfExists::Refuse)
                }
                &ConstraintKind::UsingIndex(key, index) => {
                    self.promote_index(table, *name, key, index)
                }
                ConstraintKind::ForeignKey(key) => self.add_foreign_key(table, *name, key),
            }
        }
    }

    /// Copies what `LIKE original` takes besides the list of columns.
    pub(super) fn copy_parts(&mut self, original: Name, options: LikeOptions, copy: ObjectId) {
        let Some(from) = self
            .source
            .with_parts(original, |parts| self.session.resolve_type(parts))
        else {
            return;
        };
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
        let checks = schema.parts(from, ObjectClass::Constraint).into_iter();
        parts
            .extend(checks.filter(|&id| options.constraints && schema[id].foreign_key().is_none()));
        let has_known_keys = schema[from]
            .relation()
            .is_none_or(|relation| relation.has_known_keys);
        if options.indexes && !has_known_keys {
            self.edit_relation(copy, original.first, |relation| {
                relation.has_known_keys = false
            });
        }
        for part in parts {
            let object = self.copy_of_part(part, from, copy);
            self.create(object, IfExists::Replace, original.first);
        }
    }

    /// `part` of the table `from`, as a part of the table `copy`.
    fn copy_of_part(&mut self, part: ObjectId, from: ObjectId, copy: ObjectId) -> Object {
        let schema = &mut self.session.schema;
        let mut object = schema[part].clone();
        let mut move_over = |id: &mut ObjectId| {
            if *id == from {
                *id = copy;
            } else if schema[*id].class() == ObjectClass::Column && schema[*id].owner == Some(from)
            {
                let name = schema[*id].name.clone();
                *id = schema.column_id(copy, name.table());
            }
        };
        object.owner.iter_mut().for_each(&mut move_over);
        for dependency in &mut object.dependencies {
            move_over(&mut dependency.on);
        }
        object.is_temporary = false;
        if let Definition::Index(index) = &mut object.definition {
            index.columns.iter_mut().for_each(&mut move_over);
            if self.rules.schema.indexes_are_relations {
                let words = self.names_of(&index.columns);
                object.name = self
                    .session
                    .schema
                    .index_name(copy, &self.default_index_name(copy, index.key, &words));
            }
        } else if object.class() == ObjectClass::Constraint
            && !self.rules.schema.indexes_are_relations
        {
            object.name = [self.session.schema.name_with_number(copy, "chk")].into();
        }
        object
    }

    fn add_check(&mut self, table: &Target, name: Option<Ident>, condition: &Spanned) {
        let owner = self.object_of(table);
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
        self.require_values(owner, &columns, column);
        if let Some(name) = name {
            let definition = Definition::Constraint(Constraint::NotNull);
            let mut constraint = Object::part_of(owner, [self.text_of(name)].into(), definition);
            constraint.dependencies = columns.into_iter().map(Dependency::goes_with).collect();
            self.create(constraint, IfExists::Refuse, name);
        }
    }

    fn add_index(
        &mut self,
        table: &Target,
        name: Option<Ident>,
        definition: &IndexDef,
        if_exists: IfExists,
    ) {
        let owner = self.object_of(table);
        let mut index = Index {
            key: definition.key,
            is_unique: definition.is_unique,
            is_partial: definition.filter.is_some(),
            ..Index::default()
        };
        let mut dependencies = Vec::new();
        let mut words = Vec::new();
        let mut place = name.unwrap_or_default();
        for key in &definition.keys {
            match key {
                &IndexKey::Column(column) => {
                    index
                        .columns
                        .extend(self.key_column_objects(table, &[column]));
                    words.push(self.text_of(column));
                    place = name.unwrap_or(column);
                }
                IndexKey::Expression(expression) => {
                    index.has_expressions = true;
                    dependencies.extend(self.row_expression(table, expression).1);
                    words.push(self.word_for_expression(&expression.expr));
                }
            }
        }
        if let Some(filter) = &definition.filter {
            dependencies.extend(self.row_expression(table, filter).1);
        }
        if !self.rules.schema.indexes_shrink {
            let included = self.key_column_objects(table, &definition.included);
            words.extend(self.names_of(&included));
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
            self.require_values(owner, &index.columns, place);
        }
        let is_named_by_server =
            index.key == Some(Key::Primary) && !self.rules.schema.indexes_are_relations;
        let name = match name.filter(|_| !is_named_by_server) {
            Some(name) => self.text_of(name),
            None => self.default_index_name(owner, index.key, &words),
        };
        let superseded = self.implicit_indexes_served_by(owner, &index);
        let object = Object::part_of(
            owner,
            self.session.schema.index_name(owner, &name),
            Definition::Index(index),
        );
        // The new index may take the name of one that it supersedes.
        let refusals = self.refusals.len();
        self.apply(
            SchemaChange::Drop {
                objects: superseded,
                cascades: false,
            },
            place,
        );
        self.refusals.truncate(refusals);
        self.create(
            Object {
                dependencies,
                ..object
            },
            if_exists,
            place,
        );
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
    fn promote_index(&mut self, table: &Target, name: Option<Ident>, key: Key, index: Ident) {
        let owner = self.object_of(table);
        let Some(id) = self.find_part(owner, ObjectClass::Index, index, false) else {
            return;
        };
        let Some(definition) = self.session.schema[id].index().cloned() else {
            return;
        };
        if key == Key::Primary {
            self.require_values(owner, &definition.columns, index);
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

    fn add_foreign_key(&mut self, table: &Target, name: Option<Ident>, definition: &ForeignKeyDef) {
        let owner = self.object_of(table);
        let place = definition.table.first;
        let columns = self.key_column_objects(table, &definition.columns);
        let other = self.target(definition.table, None);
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
        dependencies.extend(self.referenced_index(&key, place).map(Dependency::holds));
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
            .find(|(_, index)| index.makes_unique(&key.referenced_columns));
        let type_of = |column: &ObjectId| schema.column_of(*column)?.data_type.as_ref();
        let differs = |(own, theirs): (&ObjectId, &ObjectId)| {
            type_of(own)
                .zip(type_of(theirs))
                .is_some_and(|(own, theirs)| !schema.can_refer(own, theirs))
        };
        let knows_keys = other
            .relation()
            .is_some_and(|relation| relation.has_known_keys && relation.parents.is_empty());
        let problem = if key.columns.iter().zip(&key.referenced_columns).any(differs) {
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

    fn add_implicit_index(
        &mut self,
        table: ObjectId,
        name: Option<Ident>,
        columns: &[ObjectId],
        place: TokenIndex,
    ) {
        if columns.is_empty() || self.session.schema.has_index_on(table, columns) {
            return;
        }
        let name = match name {
            Some(name) => self.text_of(name),
            None => self.default_index_name(table, None, &self.names_of(columns)),
        };
        let index = Index {
            columns: columns.to_vec(),
            is_implicit: true,
            ..Index::default()
        };
        self.create(
            Object::part_of(table, [name].into(), Definition::Index(index)),
            IfExists::Skip,
            place,
        );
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
    fn require_values(&mut self, owner: ObjectId, columns: &[ObjectId], place: TokenIndex) {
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
                only: true,
                changes,
            },
            place,
        );
    }

    fn names_of(&self, columns: &[ObjectId]) -> Vec<String> {
        columns
            .iter()
            .map(|&id| self.session.schema[id].name.table().to_owned())
            .collect()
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

    fn default_index_name(&self, table: ObjectId, key: Option<Key>, words: &[String]) -> String {
        let schema = &self.session.schema;
        match (key, self.rules.schema.indexes_are_relations) {
            (Some(Key::Primary), true) => schema.name_with_suffix(table, &[], "pkey"),
            (Some(Key::Unique), true) => schema.name_with_suffix(table, words, "key"),
            (Some(Key::Exclusion), true) => schema.name_with_suffix(table, words, "excl"),
            (None, true) => schema.name_with_suffix(table, words, "idx"),
            (Some(Key::Primary), false) => "PRIMARY".into(),
            (_, false) => {
                schema.name_after_column(table, words.first().map_or("index", String::as_str))
            }
        }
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
