//! Walks one piece of SQL of a body, and adds its effect to the run.

use lineage_core::data_type::DataType;
use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::result::{EdgeKind, StatementKind, Status};
use lineage_core::routine::{Effect, Flow, Texts, Value, Variable};
use lineage_core::schema::RefusalKind;
use lineage_core::span::Span;

use super::guards::{is_skipped_by_guard, syntax_refusal};
use super::{Given, Run, Shape};
use crate::Tree;
use crate::body::Rows;
use crate::syntax::{Expr, Statement};
use crate::walk::Walker;
use crate::walk::routine::texts::bare_items;

/// What a statement costs besides its tokens and its paths.
const STATEMENT_COST: usize = 32;

/// The condition of a branch or a loop.
#[derive(Default)]
pub(super) struct Condition {
    /// Its sources, as `conditional`.
    pub flow: Flow,
    /// Its value, if that is settled before the body runs, as that of `TG_OP = 'INSERT'` is.
    pub holds: Option<bool>,
    /// The same for each of a list of strings.
    pub settled_texts: Vec<Option<String>>,
}

/// What came of walking one tree.
pub(super) struct Walked<T> {
    /// What the walk gave, unless the tree could not be parsed.
    pub output: Option<T>,
    pub effect: Effect,
    pub kind: StatementKind,
    pub status: Status,
}

impl<'b> Run<'_, 'b> {
    /// Runs what gives `rows`. Its result is listed as of this `kind`, or else as of its own.
    pub(super) fn rows(&mut self, rows: &'b Rows, kind: Option<StatementKind>) -> Given {
        match rows {
            Rows::Sql(tree)
                if kind == Some(StatementKind::Return)
                    && is_one_value(tree)
                    && self.returns.shape != Shape::Scalar =>
            {
                self.value(tree, StatementKind::Return)
            }
            Rows::Sql(tree) => self.statement(tree, kind),
            Rows::Dynamic { text, using } => {
                let given = self.value(text, StatementKind::Execute);
                let whole = given.whole();
                let texts = given
                    .texts
                    .first()
                    .cloned()
                    .unwrap_or_default()
                    .with_flows(|flow| flow.or(Some(whole.clone())));
                let using = using
                    .iter()
                    .map(|value| self.variable(value, StatementKind::Execute))
                    .collect();
                self.dynamic(&texts, using, text.source().start())
            }
            Rows::CursorQuery { cursor, arguments } => self.cursor_query(cursor, arguments),
            Rows::Fetch { cursor, span } => {
                let value = self
                    .variables
                    .cursor(cursor)
                    .map(|declared| self.variables.get(declared).value.clone());
                let rows = value
                    .as_ref()
                    .map(|value| value.whole().filtered(|_, kind| kind.decides_rows()));
                if value.is_none() {
                    self.gap(
                        Category::Unresolved,
                        format!("`{cursor}` is no cursor"),
                        *span,
                    );
                }
                if matches!(&value, Some(Value::Scalar(flow)) if flow.is_empty()) {
                    let message = format!(
                        "the query of `{cursor}`, which is opened elsewhere, is not analysed"
                    );
                    self.gap(Category::NotModelled, message, *span);
                }
                Given {
                    value,
                    rows: rows.unwrap_or_default(),
                    texts: Vec::new(),
                    span: Some(*span),
                }
            }
        }
    }

    /// A cursor reads its variables when it is opened.
    fn cursor_query(&mut self, cursor: &str, arguments: &'b [(Option<String>, Tree)]) -> Given {
        let slot = self.variables.cursor(cursor).map(|declared| declared.slot);
        let Some(&(query, parameters, declared)) = slot.and_then(|slot| self.cursors.get(&slot))
        else {
            return Given::default();
        };
        let mut values = Vec::new();
        for ((name, value), positional) in arguments.iter().zip(parameters) {
            values.push((
                name.as_ref().unwrap_or(positional),
                self.variable(value, StatementKind::Open),
            ));
        }
        self.seeing_only(declared, |run| {
            for (name, variable) in values {
                run.variables
                    .declare(name, None, Shape::Any, None, variable);
            }
            run.statement(query, Some(StatementKind::Open))
        })
    }

    pub(super) fn statement(&mut self, tree: &Tree, kind: Option<StatementKind>) -> Given {
        let wanted = self
            .result_columns
            .clone()
            .filter(|_| kind == Some(StatementKind::Return));
        let may_be_ddl = !matches!(
            tree.statement(),
            Some(Statement::Query(_) | Statement::Dml { .. })
        );
        // `CREATE TABLE IF NOT EXISTS t` does nothing only for as long as t stands.
        if matches!(tree.statement(), Some(Statement::Ddl(_))) {
            let source = tree.source();
            for place in (0..source.end()).filter(|&place| source.kind(place).is_name()) {
                self.environment.session.watch(&source.identifier(place));
            }
        }
        let is_guarded = self.is_guarded() && may_be_ddl;
        let attempt = is_guarded.then(|| self.environment.session.attempt());
        let mut walked = self.walk(tree, |walker, statement| {
            walker.walk_statement(statement);
            if let Some(wanted) = &wanted {
                walker.validate_result(wanted);
            }
            walker.texts_of_columns(statement)
        });
        if let Some(attempt) = attempt {
            let is_skipped = is_skipped_by_guard(tree, &walked);
            self.environment.session.end_attempt(attempt, !is_skipped);
            if is_skipped {
                self.has_skipped_ddl = true;
                self.excuse_skipped_ddl(&mut walked.effect);
                walked.effect.changes.clear();
                walked
                    .effect
                    .diagnostics
                    .retain(|diagnostic| diagnostic.category != Category::Unresolved);
            }
        }
        // A statement that changes rows stays what it is, though its RETURNING is the result.
        if matches!(tree.statement(), Some(Statement::Query(_))) {
            walked.kind = kind.unwrap_or(walked.kind);
        }
        if matches!(tree.statement(), Some(Statement::Truncate { .. })) {
            for stored in walked.effect.writes.keys() {
                self.variables
                    .state
                    .tables
                    .entry(stored.clone())
                    .and_modify(|content| *content = Default::default());
            }
        }
        let texts = walked.output.take().unwrap_or_default();
        Given {
            texts,
            ..self.take_effect(tree, walked)
        }
    }

    /// The value of an expression, which may be a record.
    pub(super) fn value(&mut self, tree: &Tree, kind: StatementKind) -> Given {
        let mut walked = self.walk(tree, |walker, statement| walker.body_expression(statement));
        let expression = walked.output.take().unwrap_or_default();
        walked.kind = kind;
        walked.effect.result = match (expression.record, walked.effect.result.take()) {
            (Some(record), _) => Some(record),
            (None, Some(columns)) if !expression.is_row => {
                Some(Shape::Any.conform_columns(columns))
            }
            (None, columns) => columns,
        };
        Given {
            texts: vec![expression.texts],
            ..self.take_effect(tree, walked)
        }
    }

    fn variable(&mut self, tree: &Tree, kind: StatementKind) -> Variable {
        let mut given = self.value(tree, kind);
        Variable {
            value: given.with_influences(),
            texts: given.texts.pop().unwrap_or_default(),
        }
    }

    pub(super) fn evaluate_condition(&mut self, tree: &Tree, kind: StatementKind) -> Condition {
        let mut walked = self.walk(tree, |walker, statement| walker.body_condition(statement));
        let (holds, settled_texts) = walked.output.take().unwrap_or_default();
        walked.kind = kind;
        let flow = self
            .take_effect(tree, walked)
            .whole()
            .at_least(EdgeKind::Conditional);
        Condition {
            flow: flow.shortest(),
            holds,
            settled_texts,
        }
    }

    /// What the type in the declaration of a variable makes of it.
    pub(super) fn declared_type(&mut self, tree: &Tree) -> (Shape, Option<DataType>) {
        let mut walked = self.walk(tree, |walker, statement| {
            match bare_items(statement)?.first()?.value.expr {
                Expr::Cast(_, written) => Some(walker.variable_type(written)),
                _ => None,
            }
        });
        let declared = walked.output.take().flatten();
        // The types of variables are looked up when the routine is defined.
        let knows_all = self.environment.session.has_whole_schema;
        for (refusal, span) in walked.effect.refusals.drain(..) {
            if knows_all || !matches!(refusal.kind, RefusalKind::Missing(_)) {
                self.refuse(RefusalKind::Malformed, refusal.message, span);
            }
        }
        if !walked.effect.diagnostics.is_empty() || !walked.effect.references.is_empty() {
            walked.kind = StatementKind::Declare;
            self.take_effect(tree, walked);
        }
        declared.unwrap_or((Shape::Any, None))
    }

    /// Walks `tree` with the variables in scope. The run is left as it was.
    pub(super) fn walk<T>(
        &mut self,
        tree: &Tree,
        walk: impl FnOnce(&mut Walker, &Statement) -> T,
    ) -> Walked<T> {
        let span = tree.source().start();
        let mut walked = Walked {
            output: None,
            effect: Effect::default(),
            kind: tree.kind(),
            status: Status::Failed,
        };
        if !self
            .environment
            .session
            .afford(tree.source().end() as usize + STATEMENT_COST)
        {
            // One such gap is enough, and the rest of the body is left out.
            self.is_unreachable = true;
            walked.effect.diagnostics.push(too_large(span));
            return walked;
        }
        let outcome = tree.analyse(
            self.environment.reborrow(),
            Some(&self.variables),
            |walker, statement| (walk(walker, statement), walker.take_refusals()),
        );
        match outcome {
            Ok(((output, refusals), analysis)) => {
                let is_skipped = analysis.is_inert;
                self.environment.session.afford(analysis.trace.node_count());
                walked.output = Some(output);
                match analysis.into_effect(tree.source(), self.environment.client.file.as_ref()) {
                    Some(effect) => {
                        walked.effect = effect;
                        walked.status = if is_skipped {
                            Status::Skipped
                        } else {
                            Status::Complete
                        };
                    }
                    None => walked.effect.diagnostics.push(too_large(span)),
                }
                walked.effect.refusals.extend(refusals);
            }
            Err(failed) => {
                walked
                    .effect
                    .refusals
                    .extend(failed.diagnostics.iter().filter_map(syntax_refusal));
                walked.effect.diagnostics = failed.diagnostics;
                walked.effect.changes = failed.changes;
            }
        }
        walked
    }

    /// Lets the statement `tree` do what it was found to do, under the conditions in force.
    pub(super) fn take_effect<T>(&mut self, tree: &Tree, walked: Walked<T>) -> Given {
        let span = tree.source().start();
        let mut effect = walked.effect;
        if !effect.writes.is_empty() {
            let conditions = self.variables.state.control.at_least(EdgeKind::Filter);
            for write in effect.writes.values_mut() {
                write.rows.absorb(&conditions);
                for flow in write.columns.values_mut().chain([&mut write.rows]) {
                    *flow = std::mem::take(flow).leaving(span);
                }
            }
        }
        if self.may_be_passed_over() {
            let changed = effect.changes.iter().filter(|change| !change.temporary);
            let changed = changed.map(|change| change.relation.clone());
            effect.conditional_changes.extend(changed);
        }
        self.list(walked.kind, walked.status, span, tree.end(), &effect);
        self.excuse_guarded(&mut effect);
        self.pass_through_temporary_tables(&mut effect);
        self.assign_all(std::mem::take(&mut effect.variables), span);
        self.effect.absorb_side_effects(&effect);
        Given {
            value: effect.result,
            rows: effect.rows,
            texts: Vec::new(),
            span: Some(span),
        }
    }
}

/// Whether an expression does more than compute, so that a handler is likely to follow it.
pub(super) fn may_fail(tree: &Tree) -> bool {
    let source = tree.source();
    (1..source.end()).any(|place| source.word(place) == "select")
}

/// Whether `tree` is `SELECT value`, whose value may be a whole record.
fn is_one_value(tree: &Tree) -> bool {
    let items = tree.statement().and_then(bare_items);
    items.is_some_and(
        |items| matches!(items, [only] if only.alias.is_none() && !only.value.expr.is_star()),
    )
}

fn too_large(span: Span) -> Diagnostic {
    let message =
        "the routines that the statement runs would take more than the limit `result_size` allows";
    Diagnostic::new(Category::LimitExceeded, message.into(), span)
}

/// What a walk tells of an expression besides its sources.
#[derive(Default)]
pub(crate) struct BodyExpression {
    pub texts: Texts,
    /// The columns of the result are the fields of one record.
    pub is_row: bool,
    /// The value of a record variable that is all of the expression, which then needs no trace.
    pub record: Option<Value>,
}
