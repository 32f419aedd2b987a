//! Gives variables their values.

use std::rc::Rc;

use lineage_core::diagnostics::Category;
use lineage_core::fields::{FieldMap, Key};
use lineage_core::result::{EdgeKind, StatementKind};
use lineage_core::routine::{Flow, Texts, Value, Variable};
use lineage_core::schema::RefusalKind;
use lineage_core::span::Span;

use super::{Given, Run, Shape};
use crate::body::Assignee;

/// A summary has what a user variable held on the way under a name that starts so. No SQL can spell it.
pub(super) const INTERIM: &str = "@ interim ";

impl Run<'_, '_> {
    /// Carries out what the statement at `span` assigns, itself or in the routines that it calls.
    pub(super) fn assign_all(
        &mut self,
        variables: impl IntoIterator<Item = (String, Variable)>,
        span: Span,
    ) {
        let (interim, last): (Vec<_>, Vec<_>) = variables
            .into_iter()
            .partition(|(name, _)| name.starts_with(INTERIM));
        for (name, variable) in last {
            // A user variable may have dots in its name: `@a.b`.
            let parts = if name.starts_with('@') {
                vec![name]
            } else {
                name.split('.').map(String::from).collect()
            };
            self.assign_to(&parts, variable, span);
        }
        // A routine that fails half way leaves its user variables as they were then, for a handler to go on with.
        let has_handlers = self
            .enclosing
            .iter()
            .any(|enclosing| !enclosing.handlers.is_empty());
        for (name, variable) in interim {
            let name = &name[INTERIM.len()..];
            let flow = variable.value.whole().leaving(span);
            self.interim.entry(name.into()).or_default().absorb(&flow);
            if has_handlers {
                let unassigned = self.variables.unassigned(name);
                let held = self
                    .variables
                    .state
                    .session
                    .entry(name.into())
                    .or_insert(unassigned.into());
                Rc::make_mut(held).value.absorb(&Value::Scalar(flow));
            }
        }
    }

    pub(super) fn assign(&mut self, assignee: &Assignee, mut value: Value, mut texts: Texts) {
        if !assignee.subscripts.is_empty() {
            let mut flow = value.whole();
            for subscript in &assignee.subscripts {
                flow.absorb(&self.value(subscript, StatementKind::Assign).whole());
            }
            // The new part may be under any key, and the rest stays where it is.
            flow = flow.at_least(EdgeKind::Transformation);
            // Of `r.f.g[i]`, all of f is held, so its keys are not those of g.
            let is_deep = (self.variables.find(&assignee.parts))
                .is_some_and(|(_, length)| assignee.parts.len() > length + 1);
            let kept = if is_deep {
                FieldMap::MIXED
            } else {
                FieldMap::SAME
            };
            flow.absorb(
                &self
                    .held(&assignee.parts)
                    .mapped(&kept, EdgeKind::Transformation),
            );
            value = Value::Scalar(flow);
            texts = Texts::default();
        }
        self.assign_to(&assignee.parts, Variable { value, texts }, assignee.span);
    }

    /// Assigns the variable or field that `parts` name, in the statement at `span`.
    pub(super) fn assign_to(&mut self, parts: &[String], variable: Variable, span: Span) {
        let control = &self.variables.state.control;
        let conditioned = |value: Value| {
            value.mapped(|flow| {
                let mut flow = flow.clone();
                flow.absorb(control);
                flow.leaving(span)
            })
        };
        if let [name] = parts
            && name.starts_with('@')
        {
            let flow = conditioned(variable.value)
                .whole()
                .filtered(|_, kind| !kind.decides_rows());
            if !flow.is_empty() {
                self.interim.entry(name.clone()).or_default().absorb(&flow);
            }
            let variable = Variable {
                value: Value::Scalar(flow),
                ..variable
            };
            self.variables
                .state
                .session
                .insert(name.clone(), Rc::new(variable));
            return;
        }
        let Some((declared, length)) = self.variables.find(parts) else {
            let message = format!("`{}` is no variable", parts.join("."));
            self.refuse(RefusalKind::Malformed, message.clone(), span);
            return self.gap(Category::Unresolved, message, span);
        };
        let slot = declared.slot;
        let Some(field) = parts.get(length) else {
            let value = conditioned(declared.shape.conform(variable.value));
            self.variables.state.locals[slot] = Rc::new(Variable { value, ..variable });
            return;
        };
        let mut flow = conditioned(variable.value).whole();
        // `r.f.g := v` keeps the rest of f.
        if parts.len() > length + 1 {
            let keys = parts[length + 1..]
                .iter()
                .map(|name| Key::Field(name.as_str().into()));
            flow = flow.mapped(&FieldMap::pack(keys.collect()), EdgeKind::Transformation);
            flow.absorb(
                &self
                    .held(parts)
                    .mapped(&FieldMap::SAME, EdgeKind::Transformation),
            );
        }
        let record = Rc::make_mut(&mut self.variables.state.locals[slot]);
        record.texts = Texts::default();
        if !record.value.set_field(field, flow) {
            let message = format!("`{}` has no field `{field}`", parts[length - 1]);
            // MySQL looks the fields of NEW up when a trigger is defined.
            if !self
                .environment
                .dialect
                .rules()
                .routines
                .triggers_return_rows
            {
                self.refuse(RefusalKind::Malformed, message.clone(), span);
            }
            self.reject(Category::Unresolved, message, span);
        }
    }

    /// INTO a record, or into one variable for each column.
    pub(super) fn assign_columns(&mut self, assignees: &[Assignee], given: &Given) {
        let columns = given.with_influences();
        let texts_at = |position: usize| {
            given
                .texts
                .get(position)
                .filter(|texts| !texts.is_list)
                .cloned()
                .unwrap_or_default()
        };
        if let [only] = assignees
            && let Some((declared, length)) = self.variables.find(&only.parts)
            && length == only.parts.len()
        {
            let value = match &declared.shape {
                // A row variable takes the columns in order, however few they are.
                Shape::Row(_) => columns,
                shape => shape.conform_columns(columns),
            };
            // A record takes all the columns.
            if !matches!(declared.shape, Shape::Row(_) | Shape::Record) {
                self.check_count(assignees, given);
            }
            // The texts of a record are a list, with one for each field.
            let texts = match &value {
                Value::Row(fields) if fields.len() == given.texts.len() => {
                    Texts::list(given.texts.iter().cloned())
                }
                Value::Row(_) => Texts::default(),
                Value::Scalar(_) => texts_at(0),
            };
            return self.assign(only, value, texts);
        }
        self.check_count(assignees, given);
        let flows = match &columns {
            Value::Scalar(flow) if assignees.len() == 1 => vec![flow.clone()],
            _ => columns.by_position(assignees.len()),
        };
        for (position, (assignee, flow)) in assignees.iter().zip(flows).enumerate() {
            self.assign(assignee, Value::Scalar(flow), texts_at(position));
        }
    }

    /// Sets a variable that the body does not assign by name, if there is one: FOUND, or a cursor.
    pub(super) fn set_hidden(&mut self, name: &str, value: Value) {
        if let Some(slot) = self.variables.cursor(name).map(|declared| declared.slot) {
            self.variables.state.locals[slot] = Rc::new(value.into());
        }
    }

    /// What the variable or field that `parts` start with holds now.
    fn held(&self, parts: &[String]) -> Flow {
        let Some((declared, length)) = self.variables.find(parts) else {
            return Flow::default();
        };
        let value = &self.variables.get(declared).value;
        parts.get(length).map_or_else(
            || value.whole(),
            |field| value.field(field).unwrap_or_default(),
        )
    }

    /// MySQL refuses a FETCH whose counts differ. PL/pgSQL drops what is left over, or fills it with NULL.
    fn check_count(&mut self, assignees: &[Assignee], given: &Given) {
        let Some(Value::Row(fields)) = &given.value else {
            return;
        };
        let is_exact = !self.environment.dialect.rules().resolution.short_lists;
        if fields.iter().any(|field| field.name.is_none()) {
            // The caller of a routine that is given a cursor knows its columns.
            let is_given = matches!(&fields[..], [run] if run.flow.sources().all(|(leaf, _)| leaf.is_parameter()));
            if assignees.len() > 1 && !is_given {
                let message =
                    "columns cannot be paired by position, since those of a `*` are unknown";
                self.gap(Category::Unresolved, message.into(), assignees[0].span);
            }
        } else if is_exact && fields.len() != assignees.len() {
            let message = format!(
                "the column counts differ: {} and {}",
                assignees.len(),
                fields.len()
            );
            self.reject(Category::Mismatch, message, assignees[0].span);
        }
    }
}
