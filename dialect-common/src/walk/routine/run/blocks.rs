//! Blocks: their variables, and their handlers, which may follow any of their statements.

use std::rc::Rc;

use lineage_core::result::{EdgeKind, StatementKind};
use lineage_core::routine::{Flow, Texts, Value, Variable};

use super::state::State;
use super::{Declared, Enclosing, Run, Shape};
use crate::body::{Block, Command, Declaration, DeclaredType, Handler, Rows, cursor_key};
use crate::syntax::{Destination, Statement};

impl<'b> Run<'_, 'b> {
    pub(super) fn block(&mut self, block: &'b Block) {
        let declared = self.variables.declared.len();
        let locals = self.variables.state.locals.len();
        let label: Option<Rc<str>> = block.label.as_deref().map(Rc::from);
        for declaration in &block.declarations {
            self.declare(declaration, label.as_ref());
        }
        self.with_own_conditions(|run| run.block_with_handlers(block));
        self.variables.declared.truncate(declared);
        self.variables.state.locals.truncate(locals);
        self.cursors.retain(|&slot, _| slot < locals);
    }

    /// What holds before a statement that may fail, if a handler could go on from there.
    pub(super) fn before_possible_failure(&mut self) -> Option<State> {
        let mut handlers = self
            .enclosing
            .iter()
            .flat_map(|enclosing| enclosing.handlers);
        handlers
            .any(|handler| handler.continues)
            .then(|| self.variables.state.clone())
    }

    /// Lets the handlers that end a block start from what holds here.
    pub(super) fn may_fail_here(&mut self) {
        for depth in 0..self.enclosing.len() {
            let mut seen = self.enclosing[depth].seen.take();
            if seen.is_some() {
                self.join_into(&mut seen);
            }
            self.enclosing[depth].seen = seen;
        }
    }

    /// Lets the handlers in force follow a statement, whose `rows` say whether it can find none.
    pub(super) fn after_statement(&mut self, before: Option<State>, rows: Option<&Rows>) {
        self.may_fail_here();
        let is_fetch = matches!(rows, Some(Rows::Fetch { .. }));
        let is_tested = is_fetch && self.is_test_next;
        let Some(before) = before else {
            return;
        };
        let mut after = None;
        self.join_into(&mut after);
        let succeeded = after.clone();
        for depth in 0..self.enclosing.len() {
            // A handler does not apply to its own statements.
            let handlers = std::mem::take(&mut self.enclosing[depth].handlers);
            for handler in handlers.iter().filter(|handler| handler.continues) {
                let start = match handler.is_for_no_row {
                    _ if is_tested => succeeded.clone(),
                    true if !is_fetch => succeeded
                        .clone()
                        .filter(|_| rows.is_some_and(can_find_no_row)),
                    _ => Some(before.clone()),
                };
                if start.is_some() {
                    self.resume(start);
                    self.continue_handler(handler, self.enclosing[depth].declared);
                    self.join_into(&mut after);
                }
            }
            self.enclosing[depth].handlers = handlers;
        }
        self.resume(after);
        self.before_fetch = is_tested.then_some(before);
    }

    /// Runs the `test` that follows a FETCH. That keeps the old values, from `before` a FETCH that finds no row, out of
    /// the loop in any code that works, and they come out where it ends.
    pub(super) fn test_of_fetch(&mut self, test: &'b Command, before: State) {
        self.command(test);
        let mut after = None;
        self.join_into(&mut after);
        self.resume(Some(before));
        let innermost = self
            .enclosing
            .iter()
            .rposition(|enclosing| enclosing.is_loop);
        match innermost.filter(|_| matches!(test, Command::Choice(_))) {
            Some(depth) => {
                let mut left = self.enclosing[depth].left.take();
                self.join_into(&mut left);
                self.enclosing[depth].left = left;
            }
            None => self.join_into(&mut after),
        }
        self.resume(after);
    }

    /// Runs `work` with only the first `declared` variables, and those that it declares itself, in scope.
    pub(super) fn seeing_only<T>(
        &mut self,
        declared: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let all = self.variables.declared.len();
        let locals = self.variables.state.locals.len();
        let hidden = std::mem::replace(&mut self.variables.hidden, declared.min(all)..all);
        let result = work(self);
        self.variables.hidden = hidden;
        self.variables.declared.truncate(all);
        self.variables.state.locals.truncate(locals);
        result
    }

    fn continue_handler(&mut self, handler: &'b Handler, declared: usize) {
        let control = self.variables.state.control.clone();
        let outermost_jump = self.outermost_jump;
        self.seeing_only(declared, |run| run.handler(handler, false));
        self.variables.state.control = control;
        self.outermost_jump = outermost_jump;
    }

    fn block_with_handlers(&mut self, block: &'b Block) {
        let can_end_early = block.handlers.iter().any(|handler| !handler.continues);
        self.enclosing.push(Enclosing {
            label: block.label.as_deref(),
            handlers: &block.handlers,
            declared: self.variables.declared.len(),
            seen: can_end_early.then(|| self.variables.state.clone()),
            ..Enclosing::default()
        });
        let depth = self.enclosing.len() - 1;
        let skipped_earlier = std::mem::take(&mut self.has_skipped_ddl);
        self.commands(&block.commands);
        let has_failed = self.has_skipped_ddl;
        self.has_skipped_ddl |= skipped_earlier;

        let mut after = None;
        self.join_into(&mut after);
        self.enclosing[depth].handlers = &[];
        let seen = self.enclosing[depth].seen.take();
        for handler in block.handlers.iter().filter(|handler| !handler.continues) {
            self.resume(seen.clone());
            let declared = self.variables.declared.len();
            self.seeing_only(declared, |run| run.handler(handler, has_failed));
            self.join_into(&mut after);
        }
        if let Some(left) = self.enclosing.pop().and_then(|enclosing| enclosing.left) {
            self.resume(Some(left));
            self.join_into(&mut after);
        }
        self.resume(after);
    }

    /// The DDL of a handler stands only if some of its block is known to have failed.
    fn handler(&mut self, handler: &'b Handler, has_failed: bool) {
        let raised = self.effect.raised.clone();
        self.variables
            .state
            .control
            .absorb(&raised.filtered(|_, kind| kind >= EdgeKind::Conditional));
        for (name, flow) in [("sqlerrm", raised), ("sqlstate", Flow::default())] {
            self.variables
                .declare(name, None, Shape::Scalar, None, Value::Scalar(flow).into());
        }
        let attempt = self.environment.session.attempt();
        let changes = self.effect.changes.len();
        self.conditions += 1;
        self.commands(&handler.commands);
        self.conditions -= 1;
        let keeps = has_failed || self.effect.changes.len() == changes;
        self.environment.session.end_attempt(attempt, keeps);
        if !keeps {
            self.effect.changes.truncate(changes);
        }
    }

    fn declare(&mut self, declaration: &'b Declaration, label: Option<&Rc<str>>) {
        match declaration {
            Declaration::Variables {
                names,
                data_type,
                value,
            } => {
                let (shape, data_type) = match data_type {
                    DeclaredType::Scalar(data_type) => (Shape::Scalar, Some(data_type.clone())),
                    DeclaredType::Record => (Shape::Record, None),
                    DeclaredType::Row(fields) => (
                        Shape::Row(fields.iter().map(|field| field.as_str().into()).collect()),
                        None,
                    ),
                    DeclaredType::Named(tree) => self.declared_type(tree),
                };
                let mut variable = Variable {
                    value: shape.conform(Value::default()),
                    texts: Texts::NULL,
                };
                if let Some(value) = value {
                    let given = self.value(value, StatementKind::Assign);
                    variable.value = shape
                        .conform(given.with_influences())
                        .mapped(|flow| super::leaving(flow, given.span));
                    variable.texts = given.texts.first().cloned().unwrap_or_default();
                }
                for name in names {
                    self.variables.declare(
                        name,
                        label,
                        shape.clone(),
                        data_type.clone(),
                        variable.clone(),
                    );
                }
            }
            Declaration::Alias { name, of } => {
                let original = self
                    .variables
                    .find(of)
                    .map(|(declared, _)| declared.clone());
                let alias = original.map(|original| Declared {
                    name: name.clone(),
                    label: label.cloned(),
                    ..original
                });
                self.variables.declared.extend(alias);
            }
            Declaration::Cursor {
                name,
                parameters,
                query,
            } => {
                let slot = self.variables.state.locals.len();
                self.variables.declare(
                    &cursor_key(name),
                    label,
                    Shape::Record,
                    None,
                    Variable::default(),
                );
                self.cursors
                    .insert(slot, (query, parameters, self.variables.declared.len()));
            }
            Declaration::Unreadable(error) => self.unreadable(error),
        }
    }
}

fn can_find_no_row(rows: &Rows) -> bool {
    let Rows::Sql(tree) = rows else {
        return true;
    };
    match tree.statement() {
        Some(Statement::Query(query)) => {
            matches!(query.destination, Some(Destination::Variables(_)))
        }
        Some(Statement::Call(_) | Statement::Execute { .. }) => true,
        _ => false,
    }
}
