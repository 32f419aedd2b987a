//! The types of the trace's values: stored columns, select items, and the columns of a UNION.

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::data_type::DataType;
use lineage_core::span::TokenIndex;
use lineage_core::trace::{NodeId, Part};
use lineage_core::typing::ValueType;

use crate::syntax::{Expr, Subquery};
use crate::walk::Walker;

impl Walker<'_> {
    /// The type of a value that is a stored column, or whose type was noted.
    pub(crate) fn type_of_value(&mut self, value: NodeId) -> ValueType {
        if let Some(noted) = self.types.of_values.get(&value) {
            return noted.clone();
        }
        let trace = &self.analysis.trace;
        let Some((relation, Part::Column(name))) = trace.as_leaf(value) else {
            return ValueType::Unknown;
        };
        let columns = self
            .session
            .schema
            .relation(trace.stored(relation))
            .columns
            .unwrap_or_default();
        let name = trace.symbols.get(name);
        let column = columns.iter().find(|column| column.name == name);
        column.and_then(|column| column.data_type.clone()).into()
    }

    /// The type that `value` has as a column of a view or a subquery, where a bare string has become text.
    pub(crate) fn column_type(&mut self, value: NodeId) -> Option<DataType> {
        match self.type_of_value(value) {
            ValueType::Known(data_type) => Some(data_type),
            ValueType::Untyped => self.rules.schema.signatures.map(|_| "text".into()),
            ValueType::Unknown => None,
        }
    }

    /// Notes the type of an item of a list, whose value is `value`, if types matter. Returns the item's value.
    pub(crate) fn note_type(&mut self, value: NodeId, expr: &Expr) -> NodeId {
        if !self.types.are_wanted {
            return value;
        }
        let value_type = self.type_of(expr);
        self.with_type(value, value_type)
    }

    /// A value that is `value` and has this type.
    pub(crate) fn with_type(&mut self, mut value: NodeId, value_type: ValueType) -> NodeId {
        if value_type == self.type_of_value(value) {
            return value;
        }
        // One node may be the value of several columns: all constants have the same.
        value = self.analysis.trace.copy_of(value);
        self.types.of_values.insert(value, value_type);
        value
    }

    /// Notes the type of `expr`, which is a subquery in this `form` that has given `relation`.
    pub(crate) fn note_subquery(&mut self, expr: &Expr, form: Subquery, relation: &QueryRelation) {
        if !self.types.are_wanted {
            return;
        }
        let column = match &relation.columns[..] {
            [only] if !only.is_unknown() => self.column_type(only.value),
            _ => None,
        };
        let value_type = match form {
            Subquery::Exists => "boolean".into(),
            Subquery::Array => column.map(|column| column.array()).into(),
            Subquery::Scalar | Subquery::Any | Subquery::All => column.into(),
        };
        self.types.of_expressions.insert(expr, value_type);
    }

    /// Gives each of `stacked` the common type of what it holds in the `arms` of a UNION, or the rows of VALUES.
    pub(crate) fn note_stacked(
        &mut self,
        stacked: &mut [QueryColumn],
        arms: &[&[QueryColumn]],
        place: TokenIndex,
    ) {
        let width = stacked.len();
        let is_plain =
            |arm: &&[QueryColumn]| arm.len() == width && !arm.iter().any(QueryColumn::is_unknown);
        if !self.types.are_wanted || !arms.iter().all(is_plain) {
            return;
        }
        for (position, column) in stacked.iter_mut().enumerate() {
            let types: Vec<ValueType> = arms
                .iter()
                .map(|arm| self.type_of_value(arm[position].value))
                .collect();
            let common = match &types[..] {
                [only] => only.clone(),
                _ => self.common_type(&types, place),
            };
            column.value = self.with_type(column.value, common);
        }
    }

    /// The one type that the server gives all of these values. Refuses those that do not go together.
    pub(crate) fn common_type(&mut self, types: &[ValueType], place: TokenIndex) -> ValueType {
        self.session
            .schema
            .common_type(types)
            .unwrap_or_else(|[first, second]| {
                self.refuse_types(
                    format!("the types {first} and {second} cannot be matched"),
                    place,
                );
                ValueType::Unknown
            })
    }
}
