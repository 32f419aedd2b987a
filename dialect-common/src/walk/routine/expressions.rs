//! The expressions, conditions and types of a body, each of which is walked as a query of its own.

use lineage_core::columns::QueryColumn;
use lineage_core::data_type::DataType;
use lineage_core::result::Op;
use lineage_core::routine::Value;
use lineage_core::schema::ObjectClass;

use super::run::{BodyExpression, Shape};
use super::texts::bare_items;
use crate::syntax::{self, Expr, Statement, TypeOrigin};
use crate::walk::Walker;
use crate::walk::typing::{Fields, fields_of};

impl Walker<'_> {
    /// The type of the variable or field that `expr` is.
    pub(crate) fn type_of_variable(&mut self, expr: &Expr) -> Option<DataType> {
        let variable = match *expr {
            Expr::Name(name) => self.meant_variable(name)?,
            Expr::Parameter(place) => self.numbered_parameter(place)?,
            _ => return None,
        };
        let data_type = variable.declared.data_type.as_ref()?;
        let [field] = &variable.fields[..] else {
            return variable.fields.is_empty().then(|| data_type.clone());
        };
        fields_of(self.session, self.dialect, data_type).type_of(field)
    }

    /// What the type `written` makes of a variable that is declared with it.
    pub(super) fn variable_type(&mut self, written: syntax::DataType) -> (Shape, Option<DataType>) {
        if written.origin == TypeOrigin::TypeOf
            && let Some(other) = self.named_variable(written.name)
        {
            let shape = if other.fields.is_empty() && !written.is_array {
                other.declared.shape.clone()
            } else {
                Shape::Scalar
            };
            return (shape, self.type_of_variable(&Expr::Name(written.name)));
        }
        let is_of_column = written.origin == TypeOrigin::TypeOf && written.name.parts > 1;
        let owner = written
            .name
            .prefix(written.name.parts - u32::from(is_of_column));
        // `t%ROWTYPE` and `t.a%TYPE` name a table, unless t is a composite type.
        if written.origin != TypeOrigin::Named
            && self.resolve_object(ObjectClass::Type, owner).is_none()
        {
            let table = self.target(owner, None);
            if is_of_column {
                self.target_column(&table, written.name.last());
            } else if self.dialect.built_in_type(self.source, written).is_some() {
                // The dialect has no types of tables to look up.
                let fields = self.resolve_optional(owner).columns;
                return (
                    Shape::of(fields.map_or(Fields::Unknown, Fields::Known)),
                    None,
                );
            }
        } else if is_of_column {
            return (Shape::Any, None);
        }
        let data_type = self.resolve_type(written).data_type;
        let fields = data_type
            .as_ref()
            .map(|data_type| fields_of(self.session, self.dialect, data_type));
        (fields.map_or(Shape::Any, Shape::of), data_type)
    }

    /// Walks the query that stands for an expression of a body.
    pub(super) fn body_expression(&mut self, statement: &Statement) -> BodyExpression {
        let mut walked = BodyExpression::default();
        let Some([item]) = bare_items(statement) else {
            self.walk_statement(statement);
            return walked;
        };
        walked.texts = self.texts_of(&item.value.expr);
        let relation = self.within_query(|walker| {
            if let Expr::Name(name) = item.value.expr
                && let Some(variable) = walker
                    .named_variable(name)
                    .filter(|variable| variable.fields.is_empty())
                && let Value::Row(_) = variable.value()
            {
                walked.record = Some(variable.value().clone());
                return Vec::new();
            }
            if let Some(fields) = walker.row_of(&item.value.expr) {
                walked.is_row = true;
                return fields
                    .iter()
                    .copied()
                    .filter(QueryColumn::is_listed)
                    .collect();
            }
            let mut columns = walker.row(std::slice::from_ref(&item.value));
            walked.is_row = matches!(item.value.expr, Expr::Field(_, None));
            columns.retain(QueryColumn::is_listed);
            columns
        });
        self.analysis.set_result(&relation);
        walked
    }

    /// Walks the query that stands for a condition. Returns its value, and that of each of its items as a string, if
    /// they are settled before the body runs.
    pub(super) fn body_condition(
        &mut self,
        statement: &Statement,
    ) -> (Option<bool>, Vec<Option<String>>) {
        let Some(items) = bare_items(statement) else {
            self.walk_statement(statement);
            return (None, Vec::new());
        };
        let relation = self.within_query(|walker| {
            let mut columns = Vec::new();
            for item in items {
                let value = walker.step(Op::When, &item.value);
                columns.push(walker.analysis.unnamed_column(value));
            }
            columns
        });
        self.analysis.set_result(&relation);
        let holds = items
            .first()
            .and_then(|item| self.settled_truth(&item.value.expr));
        (
            holds,
            items
                .iter()
                .map(|item| self.settled_text(&item.value.expr))
                .collect(),
        )
    }
}
