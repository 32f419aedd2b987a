//! Gets the summary of a routine, by running its body under its own search path if none is kept.

use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::name::RelationName;
use lineage_core::naming::SearchPath;
use lineage_core::routine::{Effect, Texts};
use lineage_core::schema::{
    Definition, ObjectClass, ObjectId, Refusal, RefusalKind, RowEvent, Schema,
};
use lineage_core::session::{SessionState, SummaryKey};
use lineage_core::span::Span;

use super::code::{RoutineBody, RoutineCode};
use super::parameters::declare_all;
use super::run::{Outcome, Run, Variables};
use crate::walk::Walker;
use crate::walk::validate::ResultColumns;
use crate::{Environment, stack};

/// One way to run a routine.
#[derive(Clone, Default)]
pub(super) struct Invocation {
    /// What fires a trigger or a rule.
    pub event: Option<RowEvent>,
    /// The text of each parameter, if some are constants.
    pub texts: Vec<Texts>,
    /// The texts of the user variables.
    pub session_texts: HashMap<String, Texts>,
    /// It is run for its definition, which lists the result of each statement.
    pub is_definition: bool,
}

/// The name that results give a routine, a trigger or a rule.
pub(super) fn routine_name(schema: &Schema, id: ObjectId) -> RelationName {
    schema
        .signature(id)
        .map_or_else(|| schema[id].name.clone(), |(name, _)| name)
}

impl Walker<'_> {
    /// The summary of the routine `id`, which this statement runs. Its DDL takes effect here.
    pub(super) fn summary_of(&mut self, id: ObjectId, mut invocation: Invocation) -> Arc<Effect> {
        let schema = &self.session.schema;
        let bound = RoutineCode::of(schema, id)
            .and_then(|code| code.bound.get()?.after_renames(schema, schema[id].owner));
        if let Some(summary) = bound {
            return summary.into();
        }
        if self.session.call_depth() > self.settings.limits.nesting {
            let message = format!(
                "calls nest more than {} levels deep, the limit `nesting`",
                self.settings.limits.nesting
            );
            let diagnostics = vec![Diagnostic::new(
                Category::LimitExceeded,
                message,
                self.source.start(),
            )];
            return Effect {
                diagnostics,
                uses_session: true,
                ..Effect::default()
            }
            .into();
        }
        let has_constants = invocation.texts.iter().any(Texts::has_known_text);
        let key = SummaryKey {
            routine: id,
            context: format!(
                "{:?} {:?} {}",
                invocation.event,
                self.session.search_path,
                self.session.has_journal()
            ),
            constants: has_constants.then(|| format!("{:?}", invocation.texts)),
        };
        invocation.session_texts = self.all_session_texts();
        self.run_code(|environment| {
            let Environment {
                dialect,
                settings,
                session,
                client,
            } = environment;
            session.summary(key, |session, has_constants| {
                let texts = if has_constants {
                    invocation.texts.clone()
                } else {
                    Vec::new()
                };
                let environment = Environment {
                    dialect,
                    settings,
                    session,
                    client,
                };
                let outcome = stack::deeper(|| {
                    run_routine(
                        environment,
                        id,
                        &Invocation {
                            texts,
                            ..invocation.clone()
                        },
                    )
                });
                outcome.effect
            })
        })
    }
}

/// Runs the body of the routine, trigger, rule or event `id`.
pub(super) fn run_routine(
    mut environment: Environment,
    id: ObjectId,
    invocation: &Invocation,
) -> Outcome {
    let holder = holder_of_body(environment.session, id).unwrap_or(id);
    let schema = &environment.session.schema;
    let name = routine_name(schema, holder);
    let is_rule = schema[id].class() == ObjectClass::Rule;
    let (Some(own), Some(code)) = (RoutineCode::of(schema, id), RoutineCode::of(schema, holder))
    else {
        return Outcome::default();
    };
    let RoutineBody::Read(body) = &code.body else {
        return Outcome::default();
    };
    environment.session.watch(name.table());
    let path = search_path(&environment, holder, &code);
    let outer_path = std::mem::replace(&mut environment.session.search_path, path);
    let outer_file = std::mem::replace(&mut environment.client.file, code.file.clone());
    let outer_lexical = std::mem::replace(&mut environment.client.lexical, code.lexical);

    let mut variables = Variables::new(invocation.session_texts.clone());
    let returns = declare_all(&mut environment, id, &own, invocation, &mut variables);
    let result_columns = ResultColumns::of(&mut environment, id, code.is_sql);
    let mut run = Run::new(environment.reborrow(), variables, invocation.is_definition);
    run.returns = returns;
    run.result_columns = result_columns;
    match (&own.firing.condition, invocation.event) {
        (Some(condition), Some(RowEvent::Insert)) if is_rule => {
            run.under_condition_on("new", condition)
        }
        (Some(condition), Some(RowEvent::Delete)) if is_rule => {
            run.under_condition_on("old", condition)
        }
        (Some(condition), _) => run.under_condition(condition),
        (None, _) => {}
    }
    run.body(body);
    let mut outcome = run.finish();
    outcome
        .effect
        .map_flows(|flow| flow.through_call(&name, code.file.as_ref()));
    let schema = &environment.session.schema;
    if let Some(table) = schema[id].owner.filter(|_| {
        !environment
            .dialect
            .rules()
            .routines
            .triggers_change_own_table
    }) && outcome.effect.writes.contains_key(&schema.stored(table))
    {
        let message = format!(
            "it changes {}, which the statement that fires it is changing",
            schema[table].name
        );
        let start = schema[id]
            .declaration
            .as_ref()
            .map_or(Span::START, |declaration| declaration.span);
        outcome
            .effect
            .refusals
            .insert((Refusal::new(RefusalKind::Invalid, message), start));
    }
    if !invocation.is_definition {
        let refusals = std::mem::take(&mut outcome.effect.refusals);
        for (mut refusal, span) in refusals {
            refusal.within.get_or_insert(holder);
            outcome.effect.refusals.insert((refusal, span));
        }
    }
    for variable in outcome.effect.variables.values_mut() {
        variable.texts = variable.texts.detached();
    }

    environment.session.search_path = outer_path;
    environment.client.file = outer_file;
    environment.client.lexical = outer_lexical;
    outcome
}

/// The routine whose text runs for `id`: its function, if it is a trigger that has one. `None` if that is not defined.
pub(super) fn holder_of_body(session: &mut SessionState, id: ObjectId) -> Option<ObjectId> {
    let code = RoutineCode::of(&session.schema, id)?;
    let (RoutineBody::OfFunction(written), Definition::Trigger(trigger)) =
        (&code.body, &session.schema[id].definition)
    else {
        return Some(id);
    };
    if let Some(function) = trigger
        .function
        .filter(|&function| session.schema.exists(function))
    {
        return Some(function);
    }
    let parts: Vec<&str> = written.iter().map(String::as_str).collect();
    let overloads = session.overloads(ObjectClass::Function, &parts);
    session
        .schema
        .best_overloads(&overloads, &[])
        .first()
        .copied()
}

/// Where a body looks for bare names.
fn search_path(environment: &Environment, holder: ObjectId, code: &RoutineCode) -> SearchPath {
    let session = &environment.session;
    let object = &session.schema[holder];
    let own_path = object
        .routine()
        .and_then(|routine| routine.search_path.as_ref());
    let own_schema = object.name.namespace().last().cloned();
    let mut path = code.path.clone();
    if let Some(schemas) = own_path.filter(|_| !code.binds_at_once) {
        path.schemas.clone_from(schemas);
    } else if environment.dialect.rules().routines.run_in_own_schema {
        path.schemas = Vec::from_iter(own_schema);
    } else if !code.binds_at_once {
        // The caller's path holds. A dump has emptied it, and a script need not say which one its users have.
        path.schemas.clone_from(&session.search_path.schemas);
        for schema in code
            .path
            .schemas
            .iter()
            .chain(&session.initial_path().schemas)
            .chain(&own_schema)
        {
            if !path.schemas.contains(schema) {
                path.schemas.push(schema.clone());
            }
        }
    }
    path
}
