//! Follows the control flow of a body, and adds up the effects of its statements.
//!
//! ```text
//! v := a;                        v has the sources of a
//! IF c THEN v := b; END IF;      the branches join: a, b, and c as a condition
//! INSERT INTO t VALUES (v);      the summary has a, b and c into t
//! ```

mod assign;
mod blocks;
mod branches;
mod dynamic;
mod execute;
mod guards;
mod loops;
mod results;
mod state;
mod temporary;
mod variables;

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;
use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::result::{Statement, StatementKind, Status};
use lineage_core::routine::{Effect, Flow, Leaf, Texts, Value};
use lineage_core::schema::RefusalKind;
use lineage_core::span::Span;

use crate::body::{Block, Command, Handler, Sink};
use crate::walk::validate::ResultColumns;
use crate::{Environment, Tree, stack};
use assign::INTERIM;
pub(crate) use dynamic::{PIECE_MARK, pieces_in};
pub(crate) use execute::BodyExpression;
pub(crate) use results::{ReturnStyle, Returns};
use state::State;
pub(crate) use variables::{Declared, Shape, Variables};

/// One run of a body, whose syntax lives for `'b`.
pub(crate) struct Run<'a, 'b> {
    environment: Environment<'a>,
    pub variables: Variables,
    pub returns: Returns,
    /// What the queries that give its result must fit, if a check wants to know.
    pub result_columns: Option<Rc<ResultColumns>>,
    /// All that the body has done so far.
    effect: Effect,
    /// What each statement has done, by its place, if that is wanted.
    statements: Option<BTreeMap<Span, StatementEffect>>,
    /// No way leads to the point at hand, as after RETURN.
    is_unreachable: bool,
    /// A branch or a loop follows the command at hand.
    is_test_next: bool,
    /// What held before the last command, if that was a FETCH which the next one tests.
    before_fetch: Option<State>,
    /// Every value that each user variable has been given.
    interim: IndexMap<String, Flow, DefaultHashBuilder>,
    /// What holds at each RETURN so far, joined.
    at_exit: Option<State>,
    /// The blocks and loops that enclose the point at hand, innermost last.
    enclosing: Vec<Enclosing<'b>>,
    /// The outermost of those that a jump has left since the innermost branch or loop began. RETURN leaves them all.
    outermost_jump: Option<usize>,
    /// The query of each cursor that has one, by its slot, with its parameters and the variables that it sees.
    cursors: HashMap<usize, (&'b Tree, &'b [String], usize)>,
    /// In how many branches, loops and handlers the point at hand is, any of which may keep it from running.
    conditions: usize,
    /// Some DDL of the innermost block with handlers could not run.
    has_skipped_ddl: bool,
    /// How many times two ways have joined.
    joins: usize,
    /// What held at the start of each deeply nested loop, the last time that it came to its fixed point.
    loop_entries: HashMap<*const crate::body::Loop, State>,
}

/// A block or a loop that is under way.
#[derive(Default)]
struct Enclosing<'b> {
    label: Option<&'b str>,
    is_loop: bool,
    /// What holds at each jump to its end, joined.
    left: Option<State>,
    /// The same for jumps to its next round.
    repeated: Option<State>,
    /// Its handlers, while they apply, with how many variables they see.
    handlers: &'b [Handler],
    declared: usize,
    /// What has held after any of its statements, joined, if a handler can end it.
    seen: Option<State>,
}

struct StatementEffect {
    kind: StatementKind,
    status: Status,
    end: Span,
    effect: Effect,
}

/// What came of a run.
#[derive(Default)]
pub(crate) struct Outcome {
    pub effect: Effect,
    pub statements: Vec<Statement>,
}

/// The rows of a query, or the value of an expression.
#[derive(Clone, Default)]
struct Given {
    value: Option<Value>,
    /// What decides the rows.
    rows: Flow,
    /// The texts of each column, as far as they can be told.
    texts: Vec<Texts>,
    span: Option<Span>,
}

impl Given {
    /// The value, in which each field has the influences on the rows, as a subquery's value does.
    fn with_influences(&self) -> Value {
        let value = self.value.clone().unwrap_or_default();
        value.mapped(|flow| {
            let mut flow = flow.clone();
            flow.absorb(&self.rows);
            flow
        })
    }

    /// All its sources and influences.
    fn whole(&self) -> Flow {
        self.with_influences().whole()
    }
}

impl<'a, 'b> Run<'a, 'b> {
    /// A run with no parameters and no result yet. With `lists_statements`, it gives the result of each statement.
    pub fn new(environment: Environment<'a>, variables: Variables, lists_statements: bool) -> Self {
        Self {
            environment,
            variables,
            returns: Returns::default(),
            effect: Effect::default(),
            statements: lists_statements.then(BTreeMap::new),
            result_columns: None,
            is_unreachable: false,
            is_test_next: false,
            before_fetch: None,
            interim: IndexMap::default(),
            at_exit: None,
            enclosing: Vec::new(),
            outermost_jump: None,
            cursors: HashMap::new(),
            conditions: 0,
            has_skipped_ddl: false,
            joins: 0,
            loop_entries: HashMap::new(),
        }
    }

    /// Makes all that follows depend on a trigger's WHEN or a rule's WHERE.
    pub fn under_condition(&mut self, condition: &Tree) {
        let condition = self.condition(condition).flow;
        self.variables.state.control.absorb(&condition);
    }

    /// The same for a rule, whose WHERE may name the columns of `row`, NEW or OLD, without it.
    pub fn under_condition_on(&mut self, row: &str, condition: &Tree) {
        let row = self
            .variables
            .find(&[row])
            .map(|(declared, _)| self.variables.get(declared).value.clone());
        self.seeing_only(self.variables.declared.len(), |run| {
            for field in row.unwrap_or_default().into_fields() {
                if let Some(name) = field.name {
                    run.variables.declare(
                        &name,
                        None,
                        Shape::Any,
                        None,
                        Value::Scalar(field.flow).into(),
                    );
                }
            }
            run.under_condition(condition);
        });
    }

    /// Runs a whole body.
    pub fn body(&mut self, body: &'b Block) {
        self.variables.conflict = body.conflict.unwrap_or(self.variables.conflict);
        self.block(body);
    }

    /// Ends the run, as falling off the end of the body does.
    pub fn finish(mut self) -> Outcome {
        if !self.is_unreachable {
            self.exit();
        }
        let state = self.at_exit.take().unwrap_or_default();
        for (stored, content) in state.tables {
            self.effect
                .writes
                .entry(stored)
                .or_default()
                .absorb(&content);
        }
        for (name, variable) in state.session {
            self.effect.variables.insert(name, (*variable).clone());
        }
        for (name, flow) in self.interim {
            self.effect
                .variables
                .insert(format!("{INTERIM}{name}"), Value::Scalar(flow).into());
        }
        self.effect.uses_session |= self.effect.uses_texts && self.variables.has_read_outer_text();
        let mut statements = Vec::new();
        for (span, mut each) in self.statements.unwrap_or_default() {
            if let Some(table) = &self.variables.row_table {
                let is_row =
                    |leaf: &Leaf| leaf.is_parameter() && leaf.stored.name.table().starts_with('$');
                let in_table = |leaf: &Leaf| {
                    if is_row(leaf) {
                        Leaf {
                            stored: table.clone(),
                            ..leaf.clone()
                        }
                    } else {
                        leaf.clone()
                    }
                };
                each.effect.map_flows(|flow| flow.renamed(in_table));
            }
            let mut statement = each
                .effect
                .statement(each.kind, each.status, span, each.end);
            statement.file.clone_from(&self.environment.client.file);
            statements.push(statement);
        }
        Outcome {
            effect: self.effect,
            statements,
        }
    }

    fn commands(&mut self, commands: &'b [Command]) {
        for (index, command) in commands.iter().enumerate() {
            if self.is_unreachable {
                return;
            }
            self.is_test_next = matches!(
                commands.get(index + 1),
                Some(Command::Choice(_) | Command::Loop(_))
            );
            stack::deeper(|| match self.before_fetch.take() {
                Some(before) => self.test_of_fetch(command, before),
                None => self.command(command),
            });
        }
    }

    fn command(&mut self, command: &'b Command) {
        match command {
            Command::Run(rows, sink) => {
                let before = self.before_possible_failure();
                let given = self.rows(
                    rows,
                    matches!(sink, Sink::Result).then_some(StatementKind::Return),
                );
                self.deliver(&given, sink);
                self.after_statement(before, Some(rows));
            }
            Command::Set(assignee, _)
                if !assignee.parts[0].starts_with('@')
                    && self.variables.find(&assignee.parts).is_none() => {}
            Command::Assign(assignee, value) | Command::Set(assignee, value) => {
                let before = self
                    .before_possible_failure()
                    .filter(|_| execute::may_fail(value));
                let given = self.value(value, StatementKind::Assign);
                let texts = given.texts.first().cloned().unwrap_or_default();
                self.assign(assignee, given.with_influences(), texts);
                self.after_statement(before, None);
            }
            Command::Block(block) => self.block(block),
            Command::Choice(choice) => self.choice(choice),
            Command::Loop(repeated) => self.repeat(repeated),
            Command::Jump {
                label,
                repeats,
                condition,
            } => self.jump(label.as_deref(), *repeats, condition.as_ref()),
            Command::Return(value) => {
                self.give(value.as_ref());
                self.exit();
            }
            Command::ReturnNext(None) => self.give_outputs(),
            Command::ReturnNext(value) => self.give(value.as_ref()),
            Command::Open { cursor, rows } => {
                let given = self.rows(rows, Some(StatementKind::Open));
                self.set_hidden(cursor, given.with_influences());
            }
            Command::Raise { is_error, values } => self.raise(*is_error, values),
            Command::Diagnostics(items, span) => {
                for (assignee, is_message) in items {
                    let flow = if *is_message {
                        self.effect.raised.clone()
                    } else {
                        Flow::default()
                    };
                    self.assign(
                        assignee,
                        Value::Scalar(flow.leaving(*span)),
                        Texts::default(),
                    );
                }
            }
            Command::Unreadable(error) => self.unreadable(error),
        }
    }

    fn unreadable(&mut self, error: &Diagnostic) {
        self.refuse_syntax(error);
        let effect = Effect {
            diagnostics: vec![error.clone()],
            ..Effect::default()
        };
        self.list(
            StatementKind::Other,
            Status::Failed,
            error.span,
            error.span,
            &effect,
        );
        self.effect.absorb_side_effects(&effect);
    }

    /// Records a gap in the statement at `span`.
    fn gap(&mut self, category: Category, message: String, span: Span) {
        self.add_gap(Diagnostic::new(category, message, span));
    }

    fn add_gap(&mut self, gap: Diagnostic) {
        let span = gap.span;
        let effect = Effect {
            diagnostics: vec![gap],
            ..Effect::default()
        };
        self.list(StatementKind::Other, Status::Partial, span, span, &effect);
        self.effect.absorb_side_effects(&effect);
    }

    /// Records a gap that is the fault of the statement at `span`, for which the server would stop the body.
    fn reject(&mut self, category: Category, message: String, span: Span) {
        self.refuse(RefusalKind::Unresolved, message.clone(), span);
        self.gap(category, message, span);
    }

    /// Adds `effect` to the result of the statement at `span`, which a loop may run many times.
    fn list(
        &mut self,
        kind: StatementKind,
        status: Status,
        span: Span,
        end: Span,
        effect: &Effect,
    ) {
        if let Some(statements) = &mut self.statements {
            let listed = statements.entry(span).or_insert_with(|| StatementEffect {
                kind,
                status,
                end,
                effect: Effect::default(),
            });
            listed.effect.absorb(effect);
        }
    }
}

fn leaving(flow: &Flow, span: Option<Span>) -> Flow {
    span.map_or_else(|| flow.clone(), |span| flow.clone().leaving(span))
}
