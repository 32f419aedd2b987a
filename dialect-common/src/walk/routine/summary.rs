//! Sets up the run of one routine: its search path, its parameters and its result.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::data_type::DataType;
use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::name::RelationName;
use lineage_core::naming::SearchPath;
use lineage_core::routine::{Effect, Texts, Value, Variable};
use lineage_core::schema::{
    Definition, Mode, ObjectClass, ObjectId, Routine, RoutineKind, RowEvent, Schema, Timing,
};
use lineage_core::session::{SessionState, SummaryKey};

use super::code::{Body, RoutineCode};
use super::run::{Outcome, ReturnStyle, Returns, Run, Shape, Variables};
use crate::walk::Walker;
use crate::walk::types::fields_of;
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
    let (Some(own), Some(code)) = (RoutineCode::of(schema, id), RoutineCode::of(schema, holder))
    else {
        return Outcome::default();
    };
    let Body::Read(body) = &code.body else {
        return Outcome::default();
    };
    environment.session.watch(name.table());
    let path = search_path(&environment, &name, &code);
    let outer_path = std::mem::replace(&mut environment.session.search_path, path);
    let outer_file = std::mem::replace(&mut environment.client.file, code.file.clone());
    let outer_lexical = std::mem::replace(&mut environment.client.lexical, code.lexical);

    let mut variables = Variables::new(invocation.session_texts.clone());
    let returns = declare_all(&mut environment, id, &own, invocation, &mut variables);
    let result_columns = ResultColumns::of(&mut environment, id, code.is_sql);
    let mut run = Run::new(environment.reborrow(), variables, invocation.is_definition);
    run.returns = returns;
    run.result_columns = result_columns;
    if let Some(condition) = &own.firing.condition {
        run.under_condition(condition);
    }
    run.body(body);
    let mut outcome = run.finish();
    outcome
        .effect
        .map_flows(|flow| flow.through_call(&name, code.file.as_ref()));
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
    let (Body::OfFunction(written), Definition::Trigger(trigger)) =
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
    session.best_overloads(&overloads, &[]).first().copied()
}

/// Where a body looks for bare names.
fn search_path(environment: &Environment, name: &RelationName, code: &RoutineCode) -> SearchPath {
    let session = &environment.session;
    let own_schema = name.namespace().last().cloned();
    let mut path = code.path.clone();
    if let Some(schemas) = &code.own_schemas {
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

fn declare_all(
    environment: &mut Environment,
    id: ObjectId,
    code: &RoutineCode,
    invocation: &Invocation,
    variables: &mut Variables,
) -> Returns {
    let object = environment.session.schema[id].clone();
    let Some(routine) = object.routine() else {
        return match object.owner {
            Some(table) => declare_rows(environment, id, table, code, invocation, variables),
            None => Returns::default(),
        };
    };
    if matches!(
        routine.returns.as_ref().map(DataType::as_str),
        Some("trigger" | "event_trigger")
    ) {
        return declare_rows_of_any_table(&environment.session.schema, id, variables);
    }
    declare_parameters(
        environment,
        object.name.table(),
        routine,
        code.is_sql,
        &invocation.texts,
        variables,
    )
}

/// Each parameter is known by its number, and by its name if it has one. A body in SQL sees only the inputs.
fn declare_parameters(
    environment: &mut Environment,
    name: &str,
    routine: &Routine,
    is_sql: bool,
    texts: &[Texts],
    variables: &mut Variables,
) -> Returns {
    let ignores_case = environment.dialect.rules().naming.ignore_column_case;
    let key = |name: &str| {
        if ignores_case {
            name.to_lowercase()
        } else {
            name.to_owned()
        }
    };
    let label: Option<Rc<str>> = (!ignores_case).then(|| name.into());
    let mut outputs = Vec::new();
    let mut counted = 0;
    for (index, parameter) in routine.parameters.iter().enumerate() {
        let number = format!("${}", index + 1);
        if is_sql && parameter.mode == Mode::Out {
            continue;
        }
        counted += 1;
        let shape = shape_of(environment, parameter.data_type.as_ref());
        let variable = match parameter.mode {
            Mode::Out => Variable {
                value: shape.conform(Value::default()),
                texts: Texts::NULL,
            },
            _ => Variable {
                value: shape.parameter(&number),
                texts: texts.get(index).cloned().unwrap_or_default(),
            },
        };
        if parameter.mode.is_output() && !is_sql {
            let name = parameter
                .name
                .clone()
                .unwrap_or_else(|| format!("column{}", outputs.len() + 1));
            outputs.push((name, variables.slot_count()));
        }
        variables.declare(
            &format!("${counted}"),
            label.as_ref(),
            shape,
            parameter.data_type.clone(),
            variable,
        );
        if let Some(name) = &parameter.name {
            variables.alias_last(&key(name));
        }
    }
    let style = match routine.kind {
        RoutineKind::Procedure => ReturnStyle::Outputs,
        _ if routine.returns_set => ReturnStyle::Rows,
        _ => ReturnStyle::Value,
    };
    let columns = routine.output_columns();
    let shape = match &columns[..] {
        [] => shape_of(environment, routine.returns.as_ref()),
        [only] if style != ReturnStyle::Outputs => shape_of(environment, only.data_type.as_ref()),
        columns => Shape::Row(
            columns
                .iter()
                .map(|column| column.name.as_str().into())
                .collect(),
        ),
    };
    Returns {
        shape,
        outputs,
        style,
    }
}

fn shape_of(environment: &mut Environment, data_type: Option<&DataType>) -> Shape {
    match data_type {
        Some(data_type) if matches!(data_type.as_str(), "record" | "refcursor") => Shape::Record,
        Some(data_type) if !data_type.as_str().starts_with("any") => Shape::of(fields_of(
            environment.session,
            environment.dialect,
            data_type,
        )),
        _ => Shape::Any,
    }
}

/// NEW and OLD, which a write gives as `$1` and `$2`, and all else that a trigger or a rule can name.
fn declare_rows(
    environment: &mut Environment,
    id: ObjectId,
    table: ObjectId,
    code: &RoutineCode,
    invocation: &Invocation,
    variables: &mut Variables,
) -> Returns {
    let name = environment.session.schema[table].name.clone();
    environment.session.watch(name.table());
    let schema = &environment.session.schema;
    let columns = schema[table].columns();
    let shape = columns.map_or(Shape::Record, |columns| {
        Shape::Row(
            columns
                .iter()
                .map(|column| column.name.as_str().into())
                .collect(),
        )
    });
    let firing = &code.firing;
    for (row, transition_table, number) in [
        ("new", &firing.new_table, "$1"),
        ("old", &firing.old_table, "$2"),
    ] {
        let variable = match (row, invocation.event) {
            ("old", Some(RowEvent::Insert)) | ("new", Some(RowEvent::Delete)) => Variable {
                value: shape.conform(Value::default()),
                texts: Texts::NULL,
            },
            _ => shape.parameter(number).into(),
        };
        variables.declare(row, None, shape.clone(), Some((&name).into()), variable);
        if let Some(transition_table) = transition_table {
            variables.declare(
                transition_table,
                None,
                Shape::Table,
                None,
                shape.parameter(number).into(),
            );
        }
    }
    variables.row_table = invocation.is_definition.then(|| schema.stored(table));
    let Definition::Trigger(trigger) = &schema[id].definition else {
        return Returns::default();
    };
    if !environment.dialect.rules().routines.triggers_return_rows {
        return Returns {
            shape,
            outputs: vec![("new".into(), 0)],
            style: ReturnStyle::TriggerRow,
        };
    }
    let timing = match trigger.timing {
        Timing::Before => "BEFORE",
        Timing::After => "AFTER",
        Timing::InsteadOf => "INSTEAD OF",
    };
    let settings = [
        ("tg_op", invocation.event.map(|event| event.to_string())),
        ("tg_when", Some(timing.into())),
        (
            "tg_level",
            Some(
                if trigger.is_per_row {
                    "ROW"
                } else {
                    "STATEMENT"
                }
                .into(),
            ),
        ),
        ("tg_name", Some(schema[id].name.table().into())),
        ("tg_table_name", Some(name.table().into())),
        ("tg_relname", Some(name.table().into())),
        ("tg_table_schema", name.namespace().last().cloned()),
        ("tg_relid", Some(name.to_string())),
        ("tg_nargs", Some(firing.arguments.len().to_string())),
    ];
    for (name, text) in settings {
        let texts = text.map(|text| Texts::known(&text)).unwrap_or_default();
        variables.declare(
            name,
            None,
            Shape::Scalar,
            None,
            Variable {
                texts,
                ..Variable::default()
            },
        );
    }
    let texts = Texts::list(
        firing
            .arguments
            .iter()
            .map(|argument| Texts::known(argument)),
    );
    variables.declare(
        "tg_argv",
        None,
        Shape::Scalar,
        None,
        Variable {
            texts,
            ..Variable::default()
        },
    );
    Returns {
        shape,
        outputs: Vec::new(),
        style: ReturnStyle::TriggerRow,
    }
}

/// The same for a trigger's function on its own, which may serve any table.
fn declare_rows_of_any_table(
    schema: &Schema,
    function: ObjectId,
    variables: &mut Variables,
) -> Returns {
    for (row, number) in [("new", "$1"), ("old", "$2")] {
        variables.declare(
            row,
            None,
            Shape::Record,
            None,
            Shape::Record.parameter(number).into(),
        );
    }
    for (trigger, _) in schema.dependants(function) {
        let Some(code) = RoutineCode::of(schema, trigger) else {
            continue;
        };
        for table in code.firing.new_table.iter().chain(&code.firing.old_table) {
            let columns = schema[trigger]
                .owner
                .and_then(|table| schema[table].columns());
            // Any of the triggers' tables may be meant, so only a lone one says what the columns are.
            let is_alone = schema.dependants(function).len() == 1;
            let names = columns.filter(|_| is_alone).map(|columns| {
                columns
                    .iter()
                    .map(|column| column.name.as_str().into())
                    .collect()
            });
            let value = names.map_or(Shape::Table, Shape::Row).parameter("$1");
            variables.declare(table, None, Shape::Table, None, value.into());
        }
    }
    let names = [
        "op",
        "when",
        "level",
        "name",
        "table_name",
        "relname",
        "table_schema",
        "relid",
        "nargs",
        "argv",
        "event",
        "tag",
    ];
    for name in names {
        variables.declare(
            &format!("tg_{name}"),
            None,
            Shape::Scalar,
            None,
            Variable::default(),
        );
    }
    Returns {
        shape: Shape::Record,
        outputs: Vec::new(),
        style: ReturnStyle::TriggerRow,
    }
}
