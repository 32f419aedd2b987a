//! What leaves a body: its result, the rows that it sends, and its errors.

use lineage_core::result::{EdgeKind, StatementKind};
use lineage_core::routine::{Effect, Field, Texts, Value};

use super::{Given, Run, Shape, leaving};
use crate::Tree;
use crate::body::{FOUND, Sink};

/// What a routine gives its caller.
#[derive(Debug)]
pub(crate) struct Returns {
    pub shape: Shape,
    /// The variables that are its result, such as OUT parameters, each with its name and slot.
    pub outputs: Vec<(String, usize)>,
    pub style: ReturnStyle,
}

impl Default for Returns {
    fn default() -> Self {
        Self {
            shape: Shape::Record,
            outputs: Vec::new(),
            style: ReturnStyle::Rows,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReturnStyle {
    /// One value, which a condition picks.
    Value,
    /// Any number of rows, which a condition filters.
    Rows,
    /// The row that a trigger lets through.
    TriggerRow,
    /// One column for each of the outputs, even if there is only one.
    Outputs,
}

impl<'b> Run<'_, 'b> {
    pub(super) fn deliver(&mut self, given: &Given, sink: &Sink) {
        match (sink, &given.value) {
            (Sink::Variables(assignees), _) => self.assign_columns(assignees, given),
            (Sink::Client, Some(_)) => {
                let sent = given
                    .with_influences()
                    .mapped(|flow| leaving(flow, given.span));
                self.effect.absorb_side_effects(&Effect {
                    sent: Some(sent),
                    ..Effect::default()
                });
            }
            (Sink::Result, Some(columns)) => {
                let value = self.returns.shape.conform_columns(columns.clone());
                self.add_result(&value.mapped(|flow| leaving(flow, given.span)), given);
            }
            _ => {}
        }
        // FOUND says whether there was a row, as EXISTS does.
        self.set_hidden(FOUND, Value::Scalar(given.rows.clone()));
    }

    /// The value of RETURN or RETURN NEXT.
    pub(super) fn give(&mut self, value: Option<&Tree>) {
        let Some(tree) = value else {
            return;
        };
        let given = self.value(tree, StatementKind::Return);
        let is_null = given.texts.first() == Some(&Texts::NULL);
        if self.returns.style == ReturnStyle::TriggerRow && is_null {
            return;
        }
        let value = self
            .returns
            .shape
            .conform(given.value.clone().unwrap_or_default());
        // A field of NEW goes through the statement that assigned it, and not through `RETURN NEW`.
        let value = match (self.returns.style, given.span) {
            (ReturnStyle::TriggerRow, Some(span)) => {
                value.mapped(|flow| flow.clone().leaving_unless_assigned(span))
            }
            _ => value.mapped(|flow| leaving(flow, given.span)),
        };
        self.add_result(&value, &given);
    }

    /// Adds to the result, under the conditions in force.
    fn add_result(&mut self, value: &Value, given: &Given) {
        let control = &self.variables.state.control;
        let mut rows = given.rows.clone();
        if self.returns.style == ReturnStyle::Value {
            let control = leaving(control, given.span);
            self.effect.add_result(&value.mapped(|flow| {
                let mut flow = flow.clone();
                flow.absorb(&control);
                flow
            }));
        } else {
            rows.absorb(&control.at_least(EdgeKind::Filter));
            self.effect.add_result(value);
        }
        self.effect.rows.absorb(&leaving(&rows, given.span));
    }

    /// Adds the OUT parameters, as they stand, to the result.
    pub(super) fn give_outputs(&mut self) {
        let locals = &self.variables.state.locals;
        let value = match &self.returns.outputs[..] {
            [] => return,
            [(_, slot)] if self.returns.style != ReturnStyle::Outputs => {
                locals[*slot].value.clone()
            }
            outputs => {
                let field = |(name, slot): &(String, usize)| Field {
                    name: Some(name.as_str().into()),
                    flow: locals[*slot].value.whole(),
                };
                Value::Row(outputs.iter().map(field).collect())
            }
        };
        if self.returns.style == ReturnStyle::Rows {
            self.add_result(&value, &Given::default());
        } else {
            self.effect.add_result(&value);
        }
    }

    pub(super) fn exit(&mut self) {
        if self.returns.style != ReturnStyle::Rows {
            self.give_outputs();
        }
        let mut at_exit = self.at_exit.take();
        self.join_into(&mut at_exit);
        self.at_exit = at_exit;
        self.jump_out_of(0);
    }

    pub(super) fn raise(&mut self, is_error: bool, values: &'b [Tree]) {
        let mut message = self.variables.state.control.clone();
        for value in values {
            let given = self.value(value, StatementKind::Raise);
            message.absorb(&leaving(
                &given.whole().at_least(EdgeKind::Transformation),
                given.span,
            ));
        }
        if is_error {
            self.effect.raised.absorb(&message);
            let before = self.before_possible_failure();
            self.may_fail_here();
            self.jump_out_of(0);
            self.after_statement(before, None);
        }
    }
}
