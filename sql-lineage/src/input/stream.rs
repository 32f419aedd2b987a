//! Analyses one file as it is read, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use dialect_common::changes_session;
use dialect_common::script::{Analysed, Markers, Pending, Script};
use lineage_core::session::SessionState;

use crate::held::HeldResults;
use crate::{Dialect, Error, SqlFile, Statement, parallel};

/// How much text is read at a time, unless one statement is longer.
const CHUNK_BYTES: usize = 1 << 20;

/// Threads start once there has been this much text of independent statements in a row.
pub(crate) const RUN_BYTES: usize = 32 << 10;

/// How much text a thread gets at a time.
const TASK_BYTES: usize = 8 << 10;

/// A file that is longer than this is shared among the threads, and is not given to one.
const SMALL_FILE_BYTES: usize = 2 * RUN_BYTES;

pub(crate) type Prepare<'a, T> = &'a (dyn Fn(Statement, &str) -> T + Sync);

/// One file in progress.
pub(crate) struct Stream<'a, 'h, T, E> {
    pub file: &'a SqlFile,
    pub dialect: Dialect,
    pub script: Script,
    pub state: &'a mut SessionState,
    pub jobs: usize,
    pub results: &'a mut HeldResults<'h, T, E>,
    /// No other file of the input follows.
    pub is_last: bool,
    /// The length of the independent statements since the last other one, which may be in an earlier file.
    pub run_across_files: &'a mut usize,
}

impl<T: Send, E: From<Error>> Stream<'_, '_, T, E> {
    pub fn run(mut self) -> Result<(), E> {
        for gap in self.file.dbt.iter().flat_map(|node| node.gaps(self.file)) {
            self.results.push((self.results.prepare)(gap, ""))?;
        }
        let mut run = 0;
        let mut outcome = for_each_chunk(self.file, self.dialect, |text, is_last| {
            self.analyse(text, is_last, &mut run)
        });
        if self.is_last && outcome.is_ok() {
            outcome = self.results.release(self.state);
        }
        self.state.disconnect();
        outcome
    }

    /// Analyses the whole statements of `text`. `run` is the length of the independent ones just before.
    fn analyse(&mut self, text: &mut &str, is_last: bool, run: &mut usize) -> Result<(), E> {
        let mut next = self.script.cut(text, is_last);
        while let Some(pending) = next {
            let is_independent = self.jobs > 1 && can_go_beside_others(&pending, self.state);
            for run in [&mut *run, &mut *self.run_across_files] {
                *run = if is_independent {
                    *run + pending.sql.len()
                } else {
                    0
                };
            }
            next = if *run > RUN_BYTES.max(16 * self.state.schema.answer_count())
                && !text.is_empty()
                && self.stays_independent(run)
            {
                self.in_parallel(pending, text, is_last)?
            } else {
                let analysed = analyse(self.file, &mut self.script, self.state, pending);
                self.results.push_analysed(analysed)?;
                self.script.cut(text, is_last)
            };
            if self.results.is_full() {
                self.results.release(self.state)?;
            }
        }
        Ok(())
    }

    /// Whether no function or trigger can make a query change the session. If one can, the `run` starts anew.
    fn stays_independent(&self, run: &mut usize) -> bool {
        let can_change = changes_session(&self.state.schema);
        if can_change {
            *run = 0;
        }
        !can_change
    }

    /// Analyses `first` and the independent statements after it. Returns the statement that ends them.
    fn in_parallel<'t>(
        &mut self,
        first: Pending<'t>,
        text: &mut &'t str,
        is_last: bool,
    ) -> Result<Option<Pending<'t>>, E> {
        let mut workers = vec![(self.script.clone(), self.state.clone()); self.jobs];
        let (mut next, mut is_in_secret) = (Some(first), false);
        let tasks = std::iter::from_fn(|| {
            let (mut task, mut bytes) = (Vec::new(), 0);
            while let Some(pending) = next
                .take_if(|pending| bytes < TASK_BYTES && can_go_beside_others(pending, self.state))
            {
                bytes += pending.sql.len();
                task.push(pending);
                next = self.script.cut(text, is_last);
            }
            (!task.is_empty()).then_some(task)
        });
        let (file, prepare) = (self.file, self.results.prepare);
        let work = |(script, state): &mut (Script, SessionState), task: Vec<Pending>| {
            let results: Vec<T> = task
                .into_iter()
                .map(|pending| result(file, script, state, prepare, pending))
                .collect();
            (results, script.is_in_secret)
        };
        parallel::in_order(&mut workers, tasks, work, |(results, ends_in_secret)| {
            is_in_secret = ends_in_secret;
            for result in results {
                self.results.push(result)?;
            }
            Ok::<(), E>(())
        })?;
        self.script.is_in_secret = is_in_secret;
        workers
            .into_iter()
            .for_each(|(_, state)| self.state.learn_from(state));
        Ok(next)
    }
}

/// The results of `file`, if it is small and has only independent statements. It leaves the definitions as they are.
pub(crate) fn analyse_beside_others<T>(
    file: &SqlFile,
    dialect: Dialect,
    mut script: Script,
    state: &mut SessionState,
    prepare: Prepare<T>,
) -> Option<Vec<T>> {
    let mut results = Vec::new();
    // If it cannot be read, the caller meets that error again.
    let outcome = for_each_chunk(file, dialect, |text, is_last| {
        if text.len() > SMALL_FILE_BYTES || !is_last || file.dbt.is_some() {
            return Err(None::<Error>);
        }
        while let Some(pending) = script.cut(text, is_last) {
            if !can_go_beside_others(&pending, state) {
                return Err(None);
            }
            results.push(result(file, &mut script, state, prepare, pending));
        }
        Ok(())
    });
    state.disconnect();
    outcome.ok().map(|()| results)
}

/// Whether `pending` is sure to leave `state` as it is, so that other threads need not wait for it.
fn can_go_beside_others(pending: &Pending, state: &SessionState) -> bool {
    pending.is_independent() && !(state.awaits_home_database() && pending.has_three_part_name())
}

fn result<T>(
    file: &SqlFile,
    script: &mut Script,
    state: &mut SessionState,
    prepare: Prepare<T>,
    pending: Pending,
) -> T {
    let analysed = analyse(file, script, state, pending);
    prepare(analysed.statement, analysed.text)
}

/// Analyses a statement of `file`.
fn analyse<'t>(
    file: &SqlFile,
    script: &mut Script,
    state: &mut SessionState,
    pending: Pending<'t>,
) -> Analysed<'t> {
    let mut analysed = script.analyse(pending, state);
    if let Some(node) = &file.dbt {
        node.finish(&mut analysed.statement, state);
    }
    analysed.statement.file = Some(file.name().clone());
    analysed
}

/// Appends at least `length` bytes, up to the end of a line. Returns whether the input has ended.
fn read_lines(reader: &mut impl BufRead, length: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    reader.by_ref().take(length as u64).read_to_end(bytes)?;
    reader.read_until(b'\n', bytes)?;
    Ok(reader.fill_buf()?.is_empty())
}

/// Gives `consume` the text of `file` in pieces that end at a line's end, and tells it which is the last. What it
/// leaves of one piece comes again at the start of the next. What a migration's tool would not run is blank.
pub(crate) fn for_each_chunk<E: From<Error>>(
    file: &SqlFile,
    dialect: Dialect,
    consume: impl FnMut(&mut &str, bool) -> Result<(), E>,
) -> Result<(), E> {
    let markers = Markers::new(dialect.liquibase_names(), file.done.clone());
    for_each_raw_chunk(file, Some(markers), consume)
}

/// As [`for_each_chunk`]. With no `markers`, the text is as it is written.
pub(crate) fn for_each_raw_chunk<E: From<Error>>(
    file: &SqlFile,
    mut markers: Option<Markers>,
    mut consume: impl FnMut(&mut &str, bool) -> Result<(), E>,
) -> Result<(), E> {
    if file.is_log() {
        let reason = io::Error::other("it is a query log, and a script is needed here");
        return Err(file.error(reason).into());
    }
    let mut reader = BufReader::new(file.open()?);
    let (mut buffer, mut bytes) = (String::new(), Vec::new());
    loop {
        // What is left over is scanned again, so reading as much again keeps the work linear.
        let read = read_lines(&mut reader, buffer.len().max(CHUNK_BYTES), &mut bytes);
        let is_last = read.map_err(|reason| file.error(reason))?;
        let text = str::from_utf8(&bytes).map_err(io::Error::other);
        let text = text.map_err(|reason| file.error(reason))?;
        buffer += &markers.as_mut().map_or(text.into(), |it| it.apply(text));
        bytes.clear();
        let mut rest = buffer.as_str();
        consume(&mut rest, is_last)?;
        if is_last {
            return Ok(());
        }
        buffer.drain(..buffer.len() - rest.len());
    }
}
