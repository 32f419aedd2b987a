//! The variables that a body starts with: a routine's parameters, or NEW, OLD and the rest for a trigger or a rule.

use std::rc::Rc;

use lineage_core::data_type::DataType;
use lineage_core::routine::{Texts, Value, Variable};
use lineage_core::schema::{
    Definition, Mode, ObjectId, Routine, RoutineKind, RowEvent, Schema, Timing,
};

use super::code::RoutineCode;
use super::run::{ReturnStyle, Returns, Shape, Variables};
use super::summary::Invocation;
use crate::Environment;
use crate::walk::typing::fields_of;

/// Declares those of `id`, and says what it returns.
pub(super) fn declare_all(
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
    // PL/pgSQL gives a function whose result has the type of an argument a variable of that type.
    if !is_sql
        && routine
            .returns
            .as_ref()
            .is_some_and(|returns| returns.as_str().starts_with("any"))
    {
        variables.declare("$0", None, Shape::Any, None, Variable::default());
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
