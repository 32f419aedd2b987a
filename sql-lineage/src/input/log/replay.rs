//! Analyses the statements of logs, each in its own session.

use dialect_common::script::{Analysed, Script};
use lineage_core::session::SessionState;

use super::connections::Connections;
use super::{Entry, Event, Fault};
use crate::held::HeldResults;
use crate::input::stream::Prepare;
use crate::{
    Analyzer, Category, Diagnostic, Error, Logged, Span, SqlFile, Statement, StatementKind, Status,
    parallel,
};

/// How many rows of an export a thread gets at a time.
const ROWS_PER_TASK: usize = 128;

/// Gives `results` the statements of the logs `files`, and leaves their DDL in `state`.
pub(crate) fn replay<T: Send, E: From<Error>>(
    files: &[SqlFile],
    analyzer: &Analyzer,
    state: &mut SessionState,
    results: &mut HeldResults<T, E>,
) -> Result<(), E> {
    let mut connections = Connections::new(analyzer);
    let outcome = super::read(files, analyzer, &mut |event| {
        match event {
            Event::Ran(entry) => {
                for analysed in analyse(&entry, &mut connections, state) {
                    results.push_analysed(analysed)?;
                }
            }
            Event::TransactionEnded(session) | Event::AutoCommitted(session) => {
                connections.end_transaction(&session, state)
            }
            Event::Disconnected(session) => connections.disconnect(&session, state),
            Event::TransactionLeftOpen(_) | Event::EarlierRolledBack(_) => {}
            Event::Rows(rows) => {
                connections.leave(state);
                analyse_rows(&rows, analyzer, state, results)?
            }
            Event::Fault(fault) => results.push((results.prepare)(failed(fault), ""))?,
        }
        if results.is_full() {
            connections.leave(state);
            results.release(state)?;
        }
        Ok(())
    });
    connections.leave(state);
    let outcome = outcome.and_then(|()| results.release(state));
    state.disconnect();
    outcome
}

/// The results of `entry`. Of a transaction that was rolled back, only the queries count: their rows were read.
fn analyse<'t>(
    entry: &'t Entry,
    connections: &mut Connections,
    state: &mut SessionState,
) -> Vec<Analysed<'t>> {
    analyse_with(connections.enter(entry, state), entry, connections, state)
}

/// As `analyse`, with the `script` that entering the session gave.
pub(crate) fn analyse_with<'t>(
    mut script: Script,
    entry: &'t Entry,
    connections: &mut Connections,
    state: &mut SessionState,
) -> Vec<Analysed<'t>> {
    let (mut sql, mut all) = (entry.sql.as_str(), Vec::with_capacity(1));
    while let Some(pending) = script.cut(&mut sql, true) {
        let mut analysed = state.trying_as_home(
            |state| script.analyse(pending, state),
            |analysed| uses_own_objects(&analysed.statement),
        );
        let statement = &mut analysed.statement;
        mark_as_logged(statement, entry);
        if !entry.is_undone || (statement.writes.is_empty() && statement.changes.is_empty()) {
            all.push(analysed);
        }
    }
    connections.learn_from(&script);
    all
}

/// Gives `statement` the file, the session and the counts of its `entry`.
pub(crate) fn mark_as_logged(statement: &mut Statement, entry: &Entry) {
    statement.file = Some(entry.file.clone());
    statement.log = Some(Logged::new(entry.session.clone(), entry.rows, entry.times));
}

/// Whether `statement` is more than a monitor's look at the server's own tables, which any database will do for.
fn uses_own_objects(statement: &Statement) -> bool {
    let is_system =
        |schema: &String| matches!(schema.as_str(), "pg_catalog" | "information_schema");
    let mut used = statement.reads.iter().chain(&statement.writes);
    !statement.changes.is_empty()
        || used.any(|name| !name.namespace().last().is_some_and(is_system))
}

fn analyse_rows<T: Send, E>(
    rows: &[Entry],
    analyzer: &Analyzer,
    state: &mut SessionState,
    results: &mut HeldResults<T, E>,
) -> Result<(), E> {
    let prepare = results.prepare;
    let work =
        |state: &mut SessionState, rows: &[Entry]| analyse_apart(rows, analyzer, state, prepare);
    let mut take = |prepared: Vec<T>| {
        prepared
            .into_iter()
            .try_for_each(|result| results.push(result))
    };
    let mut tasks = rows.chunks(ROWS_PER_TASK);
    // The first name of three parts decides which database is home, so it must be met in its turn.
    let may_name_home =
        state.awaits_home_database() && rows.iter().any(|row| has_three_part_name(row, analyzer));
    let threads = analyzer.jobs().min(tasks.len());
    if threads <= 1 || may_name_home {
        return tasks.try_for_each(|task| take(work(state, task)));
    }
    parallel::in_order(&mut vec![state.clone(); threads], tasks, work, take)
}

fn has_three_part_name(row: &Entry, analyzer: &Analyzer) -> bool {
    let (mut script, mut sql) = (analyzer.script(None, None), row.sql.as_str());
    std::iter::from_fn(|| script.cut(&mut sql, true)).any(|pending| pending.has_three_part_name())
}

fn analyse_apart<T>(
    rows: &[Entry],
    analyzer: &Analyzer,
    state: &mut SessionState,
    prepare: Prepare<T>,
) -> Vec<T> {
    let mut connections = Connections::new(analyzer);
    let mut prepared = Vec::with_capacity(rows.len());
    for row in rows {
        for mut analysed in analyse(row, &mut connections, state) {
            if let Some(mut late) = analysed.late {
                late.bind(&mut analysed.statement, state);
            }
            prepared.push(prepare(analysed.statement, analysed.text));
        }
    }
    connections.leave(state);
    prepared
}

/// Lines that could not be read, as a statement that failed.
pub(crate) fn failed(fault: Fault) -> Statement {
    let [start, end] = [fault.first_line, fault.last_line].map(|line| Span { line, column: 1 });
    let mut statement = Statement::empty(StatementKind::Other, Status::Failed, start, end);
    statement.file = Some(fault.file);
    statement.log = Some(Logged::new(None, 1, 1));
    statement.diagnostics = vec![Diagnostic::new(Category::ParseError, fault.message, start)];
    statement
}
