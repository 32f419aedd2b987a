//! Expressions whose value is a row with fields that can be told apart.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns};
use lineage_core::result::{BodyKind, EdgeKind};
use lineage_core::routine::{Texts, Value};
use lineage_core::trace::{Input, NodeId};

use super::arguments::Passed;
use super::code::RoutineCode;
use crate::stack;
use crate::syntax::{Call, Callee, Expr};
use crate::walk::Walker;
use crate::walk::query::ReturnedColumns;
use crate::walk::typing::fields_of;

impl Walker<'_> {
    /// Walks `expr` to its fields, if it is such a row. Otherwise nothing is walked.
    pub(crate) fn row_of(&mut self, expr: &Expr) -> Option<Rc<QueryColumns>> {
        if let Some(columns) = self.as_whole_row(expr) {
            self.log_row(&columns);
            return Some(columns);
        }
        let mark = self.term_mark();
        let columns = match expr {
            &Expr::Parameter(place) => {
                let parameter = self
                    .numbered_parameter(place)
                    .filter(|parameter| matches!(parameter.value(), Value::Row(_)))?;
                self.fields_of_variable(&parameter)?
            }
            Expr::Row(values) => self.fields_of_values(values),
            Expr::Cast(inner, written) if !written.is_array => {
                let fields = Some(stack::deeper(|| self.row_of(inner))?);
                let data_type = self.resolve_type(*written).data_type;
                let names =
                    data_type.map(|data_type| fields_of(self.session, self.dialect, &data_type));
                let passed = Passed {
                    value: NodeId::CONSTANT,
                    fields,
                };
                match names {
                    // `t::text` is one value.
                    Some(names) if names.is_scalar() => {
                        let whole = self.passed_row(passed.fields?).value;
                        Rc::new(vec![self.analysis.unknown_columns(whole, None)].into())
                    }
                    names => self.with_field_names(&passed, names).fields?,
                }
            }
            Expr::Call(call) => self.fields_of_call(call)?,
            Expr::Case(case) => {
                let results: Vec<&Expr> = case
                    .whens
                    .iter()
                    .map(|when| &when.result)
                    .chain(&case.otherwise)
                    .collect();
                let settled = case
                    .whens
                    .iter()
                    .find(|when| self.settled_truth(&when.condition) != Some(false));
                match settled.filter(|when| {
                    case.operand.is_none() && self.settled_truth(&when.condition) == Some(true)
                }) {
                    Some(when) => self.either_record(&[&when.result])?,
                    None => self.either_record(&results)?,
                }
            }
            _ => return None,
        };
        self.log_operation(mark, "row");
        Some(columns)
    }

    /// As [`Walker::row_of`], for the row in `(row).f` or `(row).*` that is written out, or that a routine gives or has.
    pub(crate) fn told_apart(&mut self, row: &Expr) -> Option<Rc<QueryColumns>> {
        if matches!(row, Expr::Call(_) | Expr::Parameter(_) | Expr::Row(_)) {
            self.row_of(row)
        } else {
            None
        }
    }

    /// `ROW(a, t.*)`, whose fields are f1, f2 and so on.
    fn fields_of_values(&mut self, values: &[Expr]) -> Rc<QueryColumns> {
        let mut columns = Vec::with_capacity(values.len());
        for value in values {
            if let Expr::Star(name) = value {
                columns.extend(self.expand_star(*name));
            } else {
                let node = self.computed(None, |walker| walker.gather(value, EdgeKind::Identity));
                columns.push(self.analysis.unnamed_column(node));
            }
        }
        for (index, column) in columns
            .iter_mut()
            .enumerate()
            .filter(|(_, column)| !column.is_unknown())
        {
            *column = QueryColumn::local(
                self.analysis.column_label(&format!("f{}", index + 1)),
                column.value,
            );
        }
        Rc::new(columns.into())
    }

    fn fields_of_call(&mut self, call: &Call) -> Option<Rc<QueryColumns>> {
        let Callee::Written(name) = call.callee else {
            return None;
        };
        if self.built_in_name(name) == Some("coalesce") {
            let mut values: Vec<&Expr> = call.args.iter().collect();
            // In a trigger, the event says which of NEW and OLD are there.
            let is_there = |value: &&Expr| {
                matches!(value, Expr::Name(name) if name.parts == 1 && matches!(self.source.word(name.first), "new" | "old"))
                    && self.texts_of(value) != Texts::NULL
            };
            values.truncate(
                values
                    .iter()
                    .position(is_there)
                    .map_or(values.len(), |first| first + 1),
            );
            return self.either_record(&values);
        }
        let routines = self.user_routines(call);
        let &[function] = &routines[..] else {
            return None;
        };
        let is_function = self.session.schema[function].routine()?.kind
            == lineage_core::schema::RoutineKind::Function;
        let outputs = self.session.schema[function]
            .routine()?
            .output_columns()
            .len();
        let declared = self.declared_columns(function);
        let is_scalar = declared == ReturnedColumns::Scalar
            || matches!(&declared, ReturnedColumns::Named(names) if names.len() == 1 && outputs == 1);
        let is_record = self.session.schema[function]
            .routine()?
            .returns
            .as_ref()
            .is_some_and(|returns| matches!(returns.as_str(), "record" | "refcursor"));
        let is_row = is_record || (!is_scalar && declared != ReturnedColumns::Unknown);
        if !is_function
            || !is_row
            || RoutineCode::kind_of(&self.session.schema, function) != BodyKind::Read
        {
            return None;
        }
        self.note_called(call, &routines);
        let returned = self.call_routine(call, &routines)?;
        let mut columns = returned.relation.columns.to_vec();
        if !returned.is_row {
            columns = vec![self.analysis.unknown_columns(columns[0].value, None)];
        }
        for column in &mut columns {
            let inputs = [
                Input::new(column.value, EdgeKind::Identity),
                Input::influences_of(returned.relation.rows),
            ];
            column.value = self.analysis.trace.value(None, inputs);
        }
        if self.session.schema[function].routine()?.returns_set {
            self.rows().evaluate(returned.relation.rows);
        }
        Some(Rc::new(columns.into()))
    }

    /// `coalesce(NEW, OLD)`, field by field, if all of `values` are records or NULL.
    fn either_record(&mut self, values: &[&Expr]) -> Option<Rc<QueryColumns>> {
        let mut either: Option<Value> = None;
        for value in values {
            match **value {
                Expr::Null => {}
                Expr::Name(name) => {
                    let variable = self
                        .meant_variable(name)
                        .filter(|variable| variable.fields.is_empty())?;
                    let record =
                        Some(variable.value()).filter(|value| matches!(value, Value::Row(_)))?;
                    either.get_or_insert_with(|| record.clone()).absorb(record);
                }
                _ => return None,
            }
        }
        let columns = self
            .analysis
            .retrace_fields(&either?.into_fields(), &Default::default());
        Some(Rc::new(columns.into()))
    }
}
