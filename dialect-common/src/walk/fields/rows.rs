//! Rows and structs: builds them, takes their fields, and converts them to the types that casts and columns have.

use std::sync::Arc;

use lineage_core::columns::{Presence, QueryColumn};
use lineage_core::data_type::DataType;
use lineage_core::fields::{FieldMap, FieldStep, Key, MAX_DEPTH, RowConversion, RowField, RowType};
use lineage_core::result::EdgeKind;
use lineage_core::symbol::Label;
use lineage_core::trace::{Input, NodeId, Part, StoredId};
use lineage_core::typing::ValueType;

use super::is_text;
use super::keys::{Location, is_number};
use crate::syntax::{self, Expr, Ident};
use crate::walk::Walker;
use crate::walk::typing::{Fields, fields_of};

impl Walker<'_> {
    /// The row whose fields are `columns`.
    pub(crate) fn packed_row(&mut self, columns: &[QueryColumn]) -> NodeId {
        let listed: Vec<QueryColumn> = columns
            .iter()
            .copied()
            .filter(QueryColumn::is_listed)
            .collect();
        let trace = &mut self.analysis.trace;
        if let [only] = listed[..]
            && only.presence == Presence::Scalar
        {
            return trace.value(
                None,
                [Input::with_fields(only.value, EdgeKind::Transformation)],
            );
        }
        let values: Vec<NodeId> = listed.iter().map(|column| column.value).collect();
        let has_no_name =
            |column: &QueryColumn| column.is_unknown() || column.presence == Presence::Aliased;
        if listed.iter().any(has_no_name) {
            return self.mixed_value(&values);
        }
        let Some((table, names)) = self.table_of_row(&listed) else {
            let symbols = &self.analysis.trace.symbols;
            let names = listed
                .iter()
                .map(|column| symbols.get(column.name.shown).into());
            return self.row_of_values(names.collect(), &values);
        };
        let row = self.row_of_values(names.into(), &values);
        if !self.analysis.wants_constants {
            return row;
        }
        let trace = &mut self.analysis.trace;
        let later = trace.leaf(table, Part::LaterColumns);
        trace.value(
            None,
            [row, later].map(|node| Input::with_fields(node, EdgeKind::Transformation)),
        )
    }

    /// The table that all of `columns` are of, with its own names for them. The row of `t AS x (p, q)` keeps those.
    fn table_of_row(&self, columns: &[QueryColumn]) -> Option<(StoredId, Vec<Arc<str>>)> {
        let trace = &self.analysis.trace;
        let (table, _) = trace.as_leaf(columns.first()?.stored?)?;
        let mut names = Vec::with_capacity(columns.len());
        for column in columns {
            match trace.as_leaf(column.stored?)? {
                (own, Part::Column(name)) if own == table => {
                    names.push(trace.symbols.get(name).into())
                }
                _ => return None,
            }
        }
        Some((table, names))
    }

    /// A value that is made of `values`, in which it cannot be told where each is.
    fn mixed_value(&mut self, values: &[NodeId]) -> NodeId {
        let inputs = values
            .iter()
            .map(|&value| Input::new(value, EdgeKind::Transformation));
        self.analysis.trace.value(None, inputs)
    }

    /// `ROW(a, t.*)`, whose fields are named by `prefix` and their numbers.
    pub(crate) fn gather_row(&mut self, values: &[Expr], prefix: &str, kind: EdgeKind) {
        let mut fields = Vec::with_capacity(values.len());
        let mut has_positions = true;
        for value in values {
            if let Expr::Star(name) = value {
                for column in self.expand_star(*name) {
                    has_positions &= !column.is_unknown();
                    fields.push(column.value);
                    self.log_reference(column.term);
                }
            } else {
                has_positions &= !value.is_star();
                fields.push(self.part_value(value));
            }
        }
        // `(a, b) = (c, d)` only compares them.
        if !has_positions || kind != EdgeKind::Identity {
            for field in fields {
                self.add_input(field, kind.max(EdgeKind::Transformation));
            }
            return;
        }
        let names = (1..=fields.len()).map(|number| format!("{prefix}{number}").into());
        let row = self.row_of_values(names.collect(), &fields);
        self.add_input(row, kind);
    }

    /// `CAST(operand AS written)`. Text could be cut and pasted before it is a document again, so it has no fields.
    pub(crate) fn gather_cast(
        &mut self,
        operand: &Expr,
        written: syntax::DataType,
        kind: EdgeKind,
    ) {
        let name = self.source.word(written.name.last());
        let is_json = matches!(name, "json" | "jsonb");
        let may_have_fields =
            !self.dialect.is_scalar_type(name) || matches!(name, "struct" | "array" | "map");
        if kind != EdgeKind::Identity || !(is_json || may_have_fields) {
            return self.gather(operand, kind.max(EdgeKind::Transformation));
        }
        self.expect_fields();
        let first = self.inputs.len();
        self.gather_with_fields(operand, kind);
        if is_json {
            return self.make_json(first);
        }
        let target = self.resolve_type(written).data_type;
        let given = self.type_of(operand);
        if self.renames_fields(&given, target.as_ref()) {
            self.mix_fields(first);
        } else if self.analysis.trace.builds_rows() {
            let conversion = self.conversion_to(target.as_ref());
            self.move_fields(first, conversion);
        }
    }

    /// `(value).field`, where the value is no row of a relation.
    pub(crate) fn gather_field_of_value(&mut self, value: &Expr, field: Ident, kind: EdgeKind) {
        self.expect_fields();
        self.handing_on(kind, EdgeKind::Transformation, |walker| {
            let first = walker.inputs.len();
            walker.gather(value, EdgeKind::Identity);
            let name = walker.source.identifier(field);
            let value_type = walker.type_of(value);
            // `(value).f` is also a way to write `f(value)`.
            let may_be_field = match walker.fields_of_type(&value_type) {
                Fields::Known(fields) => fields
                    .iter()
                    .any(|own| walker.session.naming().same_column(&own.name, &name)),
                Fields::None => false,
                Fields::Unknown => walker.function_of_one(field).is_none(),
            };
            if may_be_field {
                return walker.take_part(first, Location::of(Key::Field(name.into())));
            }
            match walker.function_of_one(field) {
                Some(function) => {
                    let argument = walker.take_inputs(first);
                    let result = walker.apply_function(Some(function), &[argument.into()], field);
                    walker.add_input(result, EdgeKind::Identity);
                }
                None => {
                    if value_type.known().is_some_and(DataType::has_struct) {
                        walker.lacks_field(field);
                    }
                    walker.mix_fields(first)
                }
            }
        });
    }

    /// The field of `value` that `names` lead to.
    pub(crate) fn field_value(
        &mut self,
        value: NodeId,
        names: impl IntoIterator<Item = Arc<str>>,
    ) -> NodeId {
        let key = |name: Arc<str>| {
            if is_number(&name) {
                Key::Element
            } else {
                Key::Field(name)
            }
        };
        let keys = names.into_iter().map(key).collect();
        self.analysis.trace.mapped(value, FieldMap::take(keys))
    }

    /// The column that is the field `name` of `row`, whose type is `row_type`.
    pub(crate) fn field_column(
        &mut self,
        row: NodeId,
        row_type: &ValueType,
        name: Label,
    ) -> QueryColumn {
        self.expect_fields();
        let text: Arc<str> = self.analysis.trace.symbols.get(name.shown).into();
        let field_type = self.field_type(row_type, &text);
        let value = self.field_value(row, [text]);
        QueryColumn::local(name, self.with_type(value, field_type))
    }

    /// `value` as it is stored in the column `leaf`.
    pub(crate) fn stored_value(&mut self, leaf: NodeId, value: NodeId) -> NodeId {
        let may_be_struct = self.rules.grammar.generic_types;
        if !may_be_struct && !self.analysis.trace.builds_rows() {
            return value;
        }
        let target = self.type_of_value(leaf);
        if target.known().is_some_and(DataType::has_struct) {
            let given = self.type_of_value(value);
            if self.renames_fields(&given, target.known()) {
                return self.analysis.trace.mapped(value, FieldMap::MIXED);
            }
        }
        self.converted(value, target.known())
    }

    /// `value` as one of `data_type`, whose fields a row fills by position.
    pub(crate) fn converted(&mut self, value: NodeId, data_type: Option<&DataType>) -> NodeId {
        if !self.analysis.trace.builds_rows() {
            return value;
        }
        let conversion = self.conversion_to(data_type);
        self.analysis
            .trace
            .with_fields(value, conversion, EdgeKind::Identity)
    }

    pub(crate) fn lacks_field(&mut self, field: Ident) {
        let shown = self.source.identifier(field).into_owned();
        let message = format!("the struct has no field `{shown}`");
        self.unresolved(shown, message, field);
    }

    /// `value` as one of a routine's `declared` type. `record` and the like take a row as it is.
    pub(crate) fn as_declared(&mut self, value: NodeId, declared: Option<&DataType>) -> NodeId {
        match declared {
            Some(known)
                if !known.as_str().starts_with("any") && !known.as_str().starts_with("record") =>
            {
                self.converted(value, declared)
            }
            _ => value,
        }
    }

    pub(crate) fn fields_of_type(&mut self, value_type: &ValueType) -> Fields {
        match value_type.known() {
            Some(known) => fields_of(self.session, self.dialect, known),
            None => Fields::Unknown,
        }
    }

    pub(crate) fn field_type(&mut self, row_type: &ValueType, name: &str) -> ValueType {
        self.fields_of_type(row_type).type_of(name).into()
    }

    /// The value of `expr`, which is to be a part of the value being computed.
    pub(super) fn part_value(&mut self, expr: &Expr) -> NodeId {
        let first = self.inputs.len();
        self.gather(expr, EdgeKind::Identity);
        self.take_inputs(first)
    }

    pub(super) fn row_of_values(&mut self, names: Arc<[Arc<str>]>, values: &[NodeId]) -> NodeId {
        self.expect_fields();
        if names.iter().any(|name| is_number(name)) {
            return self.mixed_value(values);
        }
        let mut fields = Vec::with_capacity(values.len());
        for (position, &value) in values.iter().enumerate() {
            let value_type = self.type_of_value(value);
            let value = if is_text(&value_type) {
                self.mixed_value(&[value])
            } else {
                value
            };
            let names = names.clone();
            let key = Key::Row(RowField { names, position });
            let field = self.analysis.trace.mapped(value, FieldMap::pack(vec![key]));
            fields.push(Input::new(field, EdgeKind::Identity));
        }
        self.analysis.trace.value(None, fields)
    }

    /// Whether a stored value of the type `given` has other keys as one of `target`: a struct converts by position.
    fn renames_fields(&mut self, given: &ValueType, target: Option<&DataType>) -> bool {
        let (Some(given), Some(target)) = (given.known(), target) else {
            return false;
        };
        given.has_struct()
            && target.has_struct()
            && self.row_type(given, 0) != self.row_type(target, 0)
    }

    fn conversion_to(&mut self, data_type: Option<&DataType>) -> FieldStep {
        let row_type = data_type.map(|data_type| self.row_type(data_type, 0));
        FieldStep::Convert(RowConversion::Typed(row_type.unwrap_or_default()))
    }

    fn row_type(&mut self, data_type: &DataType, depth: usize) -> RowType {
        let mut element = data_type.clone();
        while let Some(inner) = element.any_element() {
            element = inner;
        }
        let Fields::Known(columns) = fields_of(self.session, self.dialect, &element) else {
            return RowType::default();
        };
        // Types that each hold the one before twice would double with every level.
        if depth == MAX_DEPTH || !self.analysis.afford(columns.len()) {
            return RowType::default();
        }
        let mut fields = Vec::with_capacity(columns.len());
        for column in columns.iter() {
            let field_type = column.data_type.as_ref();
            fields.push(
                field_type
                    .map(|own| self.row_type(own, depth + 1))
                    .unwrap_or_default(),
            );
        }
        RowType {
            names: columns
                .iter()
                .map(|column| column.name.as_str().into())
                .collect(),
            fields,
        }
    }
}
