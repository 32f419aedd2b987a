//! Made-up statements that use what a statement has defined, since some of its literals matter only then.
//!
//! ```sql
//! CREATE PROCEDURE fill(name text DEFAULT 'orders') ...  -- the table shows once the argument is left out
//! CREATE PROCEDURE keep(name text) ... name || '_old'    -- the table shows once a string is passed
//! SET @s = 'INSERT INTO u SELECT * FROM t'               -- the SQL shows once it is prepared
//! ```

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use dialect_common::script::Script;
use lineage_core::schema::{Mode, ObjectClass, Routine, RoutineKind, Schema};
use lineage_core::session::SessionState;

use crate::{Action, RelationName, Statement, StatementKind};

/// The results of the probes for `sql`, which has just run in `state` and given this `result`.
pub(super) fn results(
    sql: &str,
    result: &Statement,
    script: &Script,
    state: &mut SessionState,
) -> Vec<Statement> {
    let lexical = script.lexical();
    let mut results = Vec::new();
    for change in &result.changes {
        if matches!(change.action, Action::CreateRoutine { .. })
            && let Some(routine) = newest_routine(&state.schema, &change.relation)
        {
            for call in calls(&quoted(&change.relation, &lexical), routine, &lexical) {
                results.extend(run(&call, script, state));
            }
        }
    }
    if result.kind == StatementKind::Set {
        for (kind, range) in Lexer::new(sql, &lexical) {
            if kind == TokenKind::Variable && !sql[range.clone()].starts_with("@@") {
                let variable = &sql[range];
                let uses = [
                    format!("SELECT {variable}"),
                    format!("PREPARE probe FROM {variable}"),
                    "EXECUTE probe".into(),
                ];
                // Most strings are no SQL, and how they fail is no reason to keep them.
                let used = run(&uses, script, state).into_iter();
                results.extend(used.filter(|it| !it.edges.is_empty() || !it.writes.is_empty()));
            }
        }
    }
    results
}

fn run(statements: &[String], script: &Script, state: &mut SessionState) -> Vec<Statement> {
    let mut script = script.clone();
    state.without_effect(|state| {
        let mut results = Vec::new();
        for sql in statements {
            if let Some(pending) = script.cut(&mut sql.as_str(), true) {
                results.push(script.analyse(pending, state).statement);
            }
        }
        results
    })
}

fn newest_routine<'s>(schema: &'s Schema, name: &RelationName) -> Option<&'s Routine> {
    let classes = [ObjectClass::Function, ObjectClass::Procedure];
    let all = (classes.into_iter()).flat_map(|class| schema.overloads(class, None, name));
    let defined = all.filter(|&&id| schema.exists(id));
    let newest = defined.max_by_key(|&&id| schema[id].defined_at)?;
    schema[*newest].routine()
}

fn quoted(name: &RelationName, lexical: &Lexical) -> String {
    let quote = if lexical.backquotes { "`" } else { "\"" };
    let part = |part: &String| format!("{quote}{}{quote}", part.replace(quote, &quote.repeat(2)));
    name.parts().iter().map(part).collect::<Vec<_>>().join(".")
}

/// The ways to run `routine`: with columns and with strings, with its defaults and without. Each is a few statements.
fn calls(name: &str, routine: &Routine, lexical: &Lexical) -> Vec<Vec<String>> {
    if (routine.returns.as_ref()).is_some_and(|returns| returns.to_string() == "trigger") {
        return vec![vec![format!(
            "CREATE TRIGGER probe BEFORE INSERT OR UPDATE OR DELETE ON probe FOR EACH ROW \
             EXECUTE FUNCTION {name}('probe_0', 'probe_1', 'probe_2', 'probe_3')"
        )]];
    }
    let is_procedure = routine.kind == RoutineKind::Procedure;
    let mut calls = Vec::new();
    for (passes_columns, uses_defaults) in
        [(true, false), (false, false), (true, true), (false, true)]
    {
        let (mut before, mut arguments, mut after) = (Vec::new(), Vec::new(), Vec::new());
        for (index, parameter) in routine.parameters.iter().enumerate() {
            let value = match passes_columns {
                true => format!("(SELECT probe_{index} FROM probe)"),
                false => format!("'probe_{index}'"),
            };
            match parameter.mode {
                _ if uses_defaults && parameter.has_default => break,
                Mode::Out if !is_procedure => {}
                // MySQL hands a value back only through a variable.
                Mode::Out | Mode::InOut if lexical.backquotes => {
                    before.push(format!("SET @probe_{index} = {value}"));
                    arguments.push(format!("@probe_{index}"));
                    after.push(format!("SELECT @probe_{index}"));
                }
                _ => arguments.push(value),
            }
        }
        let verb = if is_procedure { "CALL" } else { "SELECT" };
        let call = vec![format!("{verb} {name}({})", arguments.join(", "))];
        let statements = [before, call, after].concat();
        if !calls.contains(&statements) {
            calls.push(statements);
        }
    }
    calls
}
