//! Adds one stored graph to another, as if what it was given had been given to that one.

use std::sync::Arc;

use hashbrown::HashSet;
use rusqlite::Connection;

use super::file::{self, StoreResult};
use super::recorder::{Batch, Recorder};
use super::tables::names::Names;
use super::tables::runs::{self, RunKind, Wanted};
use super::tables::statements::{self, Counted, Counts};
use super::tables::{settings, sources};
use crate::Analyzer;
use crate::input::log::Event;

/// Records the sources and runs of `other` in `batch`. If `other` brings new settings, `analyzer` gets them.
pub(super) fn merge(
    other: &Connection,
    analyzer: &mut Analyzer,
    recorder: &mut Option<Recorder>,
    batch: &mut Batch,
) -> StoreResult {
    let db = batch.db;
    let revision = file::revision(db)?;
    settings::configure(db, &settings::analyzer(other)?)?;
    if file::revision(db)? != revision {
        (*analyzer, *recorder) = (settings::analyzer(db)?.with_jobs(analyzer.jobs()), None);
    }
    // A statement may have several runs, and the first of them takes all of its count.
    let mut counted = HashSet::new();
    let mut sessions: HashSet<Arc<str>> = HashSet::new();
    let mut count_of = other.prepare("SELECT count FROM statements WHERE id = ?")?;
    for mut stage in sources::stages(other, sources::Which::All)? {
        for source in &mut stage.sources {
            source.names = Names::of_source(other, source.id)?;
            if source.store(db, &mut batch.added)? {
                *recorder = None;
            }
        }
        runs::for_each(other, stage.runs, Wanted::All, |mut run| {
            let recorder = Recorder::whole(recorder, db, analyzer)?;
            // Session 7 of `other` is not session 7 of this graph, so it gets an id of its own.
            let session = run
                .entry
                .session
                .take()
                .map(|id| Arc::from(format!("{revision}/{id}")));
            sessions.extend(session.clone());
            match (run.kind, session) {
                (RunKind::TransactionEnded, Some(session)) => {
                    recorder.record(Event::TransactionEnded(session), batch)
                }
                (RunKind::Disconnected, Some(session)) => {
                    recorder.record(Event::Disconnected(session), batch)
                }
                (RunKind::Unread, _) => {
                    counted.extend(run.statement);
                    recorder.record_fault(run.fault(), run.entry.time.unwrap_or(batch.now), batch)
                }
                (_, session) => {
                    run.entry.session = session;
                    run.entry.times = match run.statement.filter(|&id| counted.insert(id)) {
                        Some(id) => count_of.query_row([id], |row| row.get::<_, i64>(0))? as u64,
                        None => 0,
                    };
                    recorder.record_entry(&run.entry, Some(&run.context), batch)
                }
            }
        })?;
        if let Some(recorder) = recorder {
            recorder.save(db)?;
        }
    }
    let mut sessions: Vec<_> = sessions.into_iter().collect();
    sessions.sort_unstable();
    for session in sessions {
        Recorder::whole(recorder, db, analyzer)?.record(Event::Disconnected(session), batch)?;
    }
    add_counts(other, &counted, batch)
}

/// Adds the counts of the statements that are not `counted` yet. Those have no run, as BEGIN has none.
fn add_counts(other: &Connection, counted: &HashSet<i64>, batch: &mut Batch) -> StoreResult {
    let db = batch.db;
    let mut counts = Counts::default();
    let mut query = other.prepare("SELECT id, count, last_time, sql FROM statements")?;
    for row in query.query_map([], |row| <(i64, i64, i64, String)>::try_from(row))? {
        let (statement, count, time, sql) = row?;
        if !counted.contains(&statement) {
            batch.added.statements += usize::from(statements::insert(db, statement, time, &sql)?);
            counts.add(
                Counted {
                    statement,
                    run: None,
                },
                count as u64,
                time,
            );
        }
    }
    counts.save(db)
}
