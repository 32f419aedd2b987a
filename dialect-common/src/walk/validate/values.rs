//! Whether values fit the columns that get them.

use hashbrown::HashSet;
use lineage_core::catalog::Column;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::data_type::DataType;
use lineage_core::schema::{ObjectClass, RefusalKind, RowEvent};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;
use lineage_core::typing::{Conversion, ValueType};

use crate::syntax::{Body, Expr, Insert, InsertRows, Spanned, ValuesRow};
use crate::walk::Walker;
use crate::walk::routine::RowWrite;
use crate::walk::stored::Target;
use crate::walk::typing::place_of;

impl Walker<'_> {
    /// Judges a write that has reached the table `target`, after views and triggers.
    pub(crate) fn validate_write(
        &mut self,
        target: &Target,
        write: &RowWrite,
        has_before_trigger: bool,
    ) {
        let Some(table) = self
            .table_with_known_keys(target)
            .filter(|_| !self.is_in_key_action)
        else {
            return;
        };
        let &RowWrite {
            event,
            place,
            ref columns,
            ..
        } = write;
        if matches!(event, RowEvent::Update | RowEvent::Delete) {
            self.validate_replica_identity(table, event, place);
        }
        if event != RowEvent::Insert {
            return;
        }
        // A trigger may give the value in a way that is not followed, or keep the row out.
        let kind = match self.surely_inserts && !has_before_trigger {
            true => RefusalKind::Invalid,
            false => RefusalKind::Suspected,
        };
        let given: HashSet<NodeId> = columns.iter().map(|&(leaf, _)| leaf).collect();
        let listed = self.session.schema[table]
            .columns()
            .cloned()
            .unwrap_or_default();
        for column in listed
            .iter()
            .filter(|column| self.is_required(column))
            .collect::<Vec<_>>()
        {
            let name = self.analysis.column_label(&column.name);
            if !given.contains(&self.analysis.trace.column(target.id, name)) {
                let table = &self.session.schema[table].name;
                let message = format!(
                    "{table}.{} {}has no default, but gets no value",
                    column.name,
                    if column.default_dropped {
                        ""
                    } else {
                        "is NOT NULL and "
                    }
                );
                self.analysis.refuse(kind, message, place);
            }
        }
    }

    /// Judges each value of an INSERT against the column that it fills.
    pub(crate) fn validate_inserted(&mut self, insert: &Insert, filled: &[(QueryColumn, NodeId)]) {
        if !self.session.has_journal() {
            return;
        }
        let has_rows = match &insert.rows {
            InsertRows::Query(query) => matches!(query.body, Body::Values(_)),
            InsertRows::Defaults | InsertRows::Set(_) => true,
        };
        self.surely_inserts = has_rows && !insert.drops_duplicates;
        let InsertRows::Query(query) = &insert.rows else {
            return;
        };
        let has_star = |row: &ValuesRow| row.values.iter().any(|value| value.expr.is_star());
        let rows = match &query.body {
            Body::Values(rows) if !rows.iter().any(has_star) => rows,
            _ => {
                for &(column, value) in filled {
                    let given = self.type_of_value(value);
                    self.validate_type_given(column.value, &given, insert.table.place);
                }
                return;
            }
        };
        for row in rows.iter().filter(|row| row.values.len() == filled.len()) {
            for (value, &(column, _)) in row.values.iter().zip(filled) {
                self.validate_assigned(column.value, value);
            }
        }
    }

    /// Judges `value`, which the column whose leaf is `leaf` gets.
    pub(crate) fn validate_assigned(&mut self, leaf: NodeId, value: &Spanned) {
        if !self.session.has_journal() || matches!(value.expr, Expr::Default) {
            return;
        }
        let place = value.tokens.start;
        let Some((column, name)) = self.stored_column(leaf) else {
            return;
        };
        // NULL makes MySQL count on.
        if matches!(value.expr, Expr::Null) && column.not_null && !column.identity {
            let table = self
                .object_of_leaf(leaf)
                .and_then(|id| self.session.schema[id].owner);
            let has_triggers = table.is_none_or(|table| {
                !self
                    .session
                    .schema
                    .parts(table, ObjectClass::Trigger)
                    .is_empty()
            });
            let kind = if self.surely_inserts && !has_triggers {
                RefusalKind::Invalid
            } else {
                RefusalKind::Suspected
            };
            self.analysis
                .refuse(kind, format!("{name} is NOT NULL"), place);
        }
        self.validate_not_generated(&column, &name, place);
        if let Some(wanted) = &column.data_type {
            self.validate_value(&value.expr, wanted, Conversion::Assignment, &name, place);
        }
    }

    /// Judges `operand IN (relation)`.
    pub(crate) fn validate_membership(&mut self, operand: &Expr, relation: &QueryRelation) {
        if !self.session.has_journal() || relation.columns.iter().any(QueryColumn::is_unknown) {
            return;
        }
        let values = match operand {
            Expr::Row(values) => &values[..],
            _ => std::slice::from_ref(operand),
        };
        if values.len() == relation.columns.len() {
            for (value, column) in values.iter().zip(relation.columns.iter()) {
                let [left, right] = [self.type_of(value), self.column_type(column.value).into()];
                self.compare_types(left, right, place_of(value));
            }
        } else if !values.iter().any(|value| value.is_star()) {
            let message = format!(
                "the subquery has {} columns, and IN needs {}",
                relation.columns.len(),
                values.len()
            );
            self.suspect(message, place_of(operand));
        }
    }

    /// DISTINCT and UNION compare `columns`, which some types cannot do.
    pub(crate) fn validate_compared(&mut self, columns: &[QueryColumn], place: TokenIndex) {
        if !self.session.has_journal() || !self.rules.schema.has_strict_types() {
            return;
        }
        for column in columns {
            if let Some(data_type) = self.column_type(column.value)
                && matches!(data_type.as_str(), "json" | "xml" | "point" | "polygon")
            {
                self.refuse_types(
                    format!("values of the type {data_type} cannot be compared"),
                    place,
                );
            }
        }
    }

    /// Judges a value of which only the type is known.
    fn validate_type_given(&mut self, leaf: NodeId, given: &ValueType, place: TokenIndex) {
        let Some((column, name)) = self.stored_column(leaf) else {
            return;
        };
        self.validate_not_generated(&column, &name, place);
        if let Some(wanted) = &column.data_type {
            self.validate_conversion(given, wanted, Conversion::Assignment, &name, place);
        }
    }

    fn validate_not_generated(&mut self, column: &Column, name: &str, place: TokenIndex) {
        if column.generated {
            self.refuse(format!("{name} is generated, and takes no value"), place);
        }
    }

    /// MySQL gives an enum that has no DEFAULT its first value.
    fn is_required(&self, column: &Column) -> bool {
        let is_listed_enum = |data_type: &DataType| data_type.as_str().starts_with("enum(");
        self.session.schema.needs_value(column)
            && !column.data_type.as_ref().is_some_and(is_listed_enum)
    }

    /// The stored column whose leaf is `leaf`, with its full name.
    fn stored_column(&mut self, leaf: NodeId) -> Option<(Column, String)> {
        let id = self.object_of_leaf(leaf)?;
        let schema = &self.session.schema;
        Some((schema.column_of(id)?.clone(), schema.describe(id)))
    }
}
