//! What a column's definition makes besides its place in the list: its default, expression and sequence.

use lineage_core::catalog::Column;
use lineage_core::schema::{
    Code, Definition, Dependency, IfExists, Object, ObjectClass, ObjectId, PARTITION_KEY,
    PartitionBound, SchemaChange, StoredRelation,
};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::lex::TokenKind;
use crate::syntax::{ColumnDef, DataType, Expr, Ident, Partitioning, Spanned};
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// The entry that `definition` makes in a list of columns.
    pub(super) fn described(&mut self, definition: &ColumnDef) -> Column {
        let counts = definition.is_identity || self.is_serial(definition);
        let mut column = Column::from(self.source.identifier(definition.name));
        column.generated = definition.generated.is_some();
        column.invisible = definition.invisible;
        column.tags = self.tags_of(definition);
        column.data_type = definition
            .data_type
            .and_then(|written| self.resolve_type(written).data_type);
        column.not_null = definition.not_null || counts || definition.is_primary_key();
        column.identity = definition.is_identity;
        column.generated_always = definition.is_identity && definition.is_always;
        column.generated_on_read = definition.is_virtual();
        column.has_default = counts || definition.default.as_ref().is_some_and(is_a_value);
        column
    }

    /// Makes the parts of a column that is already in its table's list.
    pub(super) fn add_column_parts(&mut self, table: &Target, definition: &ColumnDef) {
        self.validate_column(definition);
        let owner = self.object_of(table);
        if let Some(written) = definition.data_type {
            self.depend_on_type(owner, definition.name, written);
        }
        if let Some(default) = &definition.default {
            self.set_default(table, definition.name, Some(default));
        }
        if let Some(expression) = &definition.generated {
            self.set_generation(table, definition.name, expression);
        }
        if definition.is_identity || self.is_serial(definition) {
            self.add_column_sequence(owner, definition.name, !definition.is_identity);
        }
    }

    /// Makes a column, and its copies in the tables that inherit it, hold the user's type `written` and no other.
    pub(super) fn depend_on_type(&mut self, owner: ObjectId, column: Ident, written: DataType) {
        let data_type = self.held_type(written);
        let name = self.text_of(column);
        if data_type == Some(owner) {
            self.refuse(
                format!("column {name} cannot have the type that it is a part of"),
                column,
            );
        }
        for table in [owner]
            .into_iter()
            .chain(self.session.schema.descendants(owner))
        {
            let schema = &mut self.session.schema;
            if data_type.is_none()
                && schema
                    .find(ObjectClass::Column, Some(table), &[&name].into())
                    .is_none()
            {
                continue;
            }
            let id = schema.column_id(table, &name);
            let mut dependencies = schema[id].dependencies.clone();
            dependencies
                .retain(|dependency| schema[dependency.on].class() == ObjectClass::Generation);
            dependencies.extend(data_type.map(Dependency::holds));
            if dependencies != schema[id].dependencies {
                self.apply(SchemaChange::SetDependencies(id, dependencies), column);
            }
        }
    }

    /// The user's type `written`, or the extension that has it.
    fn held_type(&mut self, written: DataType) -> Option<ObjectId> {
        let resolved = self.resolve_type(written);
        if !self.session.schema.has_extensions() {
            return resolved.id;
        }
        resolved.id.or_else(|| {
            let extension = self
                .rules
                .schema
                .extension_of(resolved.data_type?.name_parts().last()?)?;
            self.session
                .schema
                .find(ObjectClass::Extension, None, &[extension].into())
        })
    }

    /// Makes the columns that `copy` has from `original` hold the same types.
    pub(super) fn copy_column_dependencies(&mut self, original: ObjectId, copy: ObjectId) {
        for column in self.session.schema.parts(original, ObjectClass::Column) {
            let schema = &mut self.session.schema;
            let mut types = schema[column].dependencies.clone();
            types.retain(|dependency| schema[dependency.on].class() != ObjectClass::Generation);
            if !types.is_empty() {
                let name = schema[column].name.clone();
                let id = schema.column_id(copy, name.table());
                self.apply(SchemaChange::SetDependencies(id, types), 0);
            }
        }
    }

    /// Gives a column a DEFAULT, or takes it away. The column comes from what that reads: other columns, or a function's tables.
    pub(super) fn set_default(&mut self, table: &Target, column: Ident, default: Option<&Spanned>) {
        let (value, dependencies) = match default {
            Some(default) => self.row_expression(table, default),
            None => (NodeId::CONSTANT, Vec::new()),
        };
        if let Some(default) = default {
            self.validate_row_expression(default, false);
        }
        let names_column = !self.columns_among(&dependencies).is_empty();
        if names_column && !self.rules.schema.expressions_hold_names {
            self.refuse("a DEFAULT cannot name a column".into(), column);
        }
        let is_routine = |needed: &Dependency| self.session.schema[needed.on].routine().is_some();
        if names_column || dependencies.iter().any(is_routine) {
            self.write_column(table, column, value);
        }
        let id = self.column_object(table, column);
        if let Some(default) = default.filter(|default| is_a_value(default)) {
            let code = self.type_column_value(id, default);
            self.set_column_part(id, Definition::Default, dependencies, code, column);
        } else {
            let objects = self.session.schema.parts(id, ObjectClass::Default);
            self.drop_parts(objects, column);
        }
    }

    /// Gives a generated column its expression, from whose columns it comes.
    pub(super) fn set_generation(&mut self, table: &Target, column: Ident, expression: &Spanned) {
        self.validate_row_expression(expression, true);
        let (value, dependencies) = self.row_expression(table, expression);
        self.write_column(table, column, value);
        let id = self.column_object(table, column);
        self.type_column_value(id, expression);
        self.set_column_part(id, Definition::Generation, dependencies, None, column);
    }

    /// The sequence behind an identity column, or behind a `serial` one, whose DEFAULT then holds it.
    pub(super) fn add_column_sequence(&mut self, table: ObjectId, column: Ident, is_serial: bool) {
        let name = self.text_of(column);
        if let Some(sequence) = self.add_sequence_of(table, &name, column)
            && is_serial
        {
            let id = self.session.schema.column_id(table, &name);
            let dependencies = vec![Dependency::holds(sequence)];
            self.set_column_part(id, Definition::Default, dependencies, None, column);
        }
    }

    /// Makes the sequence `t_column_seq`, where the server has sequences.
    pub(super) fn add_sequence_of(
        &mut self,
        table: ObjectId,
        column: &str,
        place: TokenIndex,
    ) -> Option<ObjectId> {
        if !self.rules.schema.indexes_are_relations {
            return None;
        }
        let schema = &mut self.session.schema;
        let id = schema.column_id(table, column);
        let name = schema.name_with_suffix(table, &[column.into()], "seq");
        let mut sequence =
            Object::part_of(id, schema[table].name.sibling(&name), Definition::Sequence);
        sequence.is_temporary = schema[table].is_temporary;
        self.create(sequence, IfExists::Refuse, place)
    }

    /// Gives a table its PARTITION BY, or takes it away.
    pub(super) fn set_partitioning(
        &mut self,
        table: ObjectId,
        partitioning: Option<&Partitioning>,
        place: TokenIndex,
    ) {
        let objects = self.session.schema.parts(table, ObjectClass::PartitionKey);
        self.drop_parts(objects, place);
        let names = partitioning
            .iter()
            .flat_map(|partitioning| &partitioning.names);
        let names: Vec<String> = names
            .map(|&name| self.text_of(name).to_lowercase())
            .collect();
        self.edit_relation(table, place, |relation| relation.partition_names = names);
        let Some(Partitioning { key, .. }) = partitioning else {
            return;
        };
        self.validate_partition_key(table, *key);
        let mut object = Object::part_of(table, [PARTITION_KEY].into(), Definition::PartitionKey);
        for token in key.start..key.end {
            let is_name = matches!(
                self.source.kind(token),
                TokenKind::Word | TokenKind::QuotedName
            );
            let name = self.source.identifier(token);
            if is_name
                && self.source.word(token + 1) != "("
                && self.session.schema.column(table, &name).is_some()
            {
                object.dependencies.push(Dependency::holds(
                    self.session.schema.column_id(table, &name),
                ));
            }
        }
        self.create(object, IfExists::Replace, place);
    }

    /// Says which rows the partition `table` takes.
    pub(super) fn set_bound(
        &mut self,
        table: ObjectId,
        bound: Option<&PartitionBound>,
        place: TokenIndex,
    ) {
        if let Some(bound) = bound {
            self.validate_bound(table, bound, place);
        }
        self.edit_relation(table, place, |relation| relation.bound = bound.cloned());
    }

    /// The columns `names` of `table`.
    pub(crate) fn column_objects(&mut self, table: ObjectId, names: &[Ident]) -> Vec<ObjectId> {
        let schema = &mut self.session.schema;
        names
            .iter()
            .map(|&name| schema.column_id(table, &self.source.identifier(name)))
            .collect()
    }

    /// Adds to the key that StarRocks keeps before a table's other columns.
    pub(super) fn extend_leading_key(&mut self, table: ObjectId, columns: Vec<Ident>) {
        if !self.rules.resolution.keys_lead {
            return;
        }
        for column in columns {
            let id = self
                .session
                .schema
                .column_id(table, &self.source.identifier(column));
            self.edit_relation(table, column, |relation| relation.leading_key.push(id));
        }
    }

    /// Changes what the schema holds of a relation besides its columns.
    pub(crate) fn edit_relation(
        &mut self,
        id: ObjectId,
        place: TokenIndex,
        edit: impl FnOnce(&mut StoredRelation),
    ) {
        if let Some(mut relation) = self.session.schema[id].relation().cloned() {
            edit(&mut relation);
            self.apply(
                SchemaChange::Redefine(id, Definition::Relation(relation.into())),
                place,
            );
        }
    }

    pub(crate) fn column_object(&mut self, table: &Target, column: Ident) -> ObjectId {
        let owner = self.object_of(table);
        self.session
            .schema
            .column_id(owner, &self.source.identifier(column))
    }

    pub(super) fn write_column(&mut self, table: &Target, column: Ident, value: NodeId) {
        let name = self.label(column);
        let leaf = self.analysis.trace.column(table.id, name);
        self.analysis
            .write(table.id, [(leaf, value)], NodeId::CONSTANT);
    }

    pub(super) fn set_column_part(
        &mut self,
        column: ObjectId,
        definition: Definition,
        dependencies: Vec<Dependency>,
        code: Option<Code>,
        place: TokenIndex,
    ) {
        let mut part = Object {
            dependencies,
            code,
            ..Object::part_of(column, ["expression"].into(), definition)
        };
        part.dependencies
            .retain(|dependency| dependency.on != column);
        self.create(part, IfExists::Replace, place);
    }

    fn is_serial(&self, definition: &ColumnDef) -> bool {
        definition.data_type.is_some_and(|written| {
            matches!(
                self.source.word(written.name.last()),
                "serial" | "serial2" | "serial4" | "serial8" | "smallserial" | "bigserial"
            )
        })
    }
}

/// `DEFAULT NULL` is the same as none.
pub(super) fn is_a_value(default: &Spanned) -> bool {
    !matches!(default.expr, Expr::Null)
}
