//! Analyses one file as it is read, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use dialect_common::script::{Pending, Script};
use lineage_core::session::SessionState;

use crate::{Error, SqlFile, Statement, parallel};

/// How much text is read at a time, unless one statement is longer.
const CHUNK_BYTES: usize = 1 << 20;

/// Threads start once there has been this much text of independent statements in a row.
const RUN_BYTES: usize = 32 << 10;

/// How much text a thread gets at a time.
const TASK_BYTES: usize = 8 << 10;

pub(crate) type Prepare<'a, T> = &'a (dyn Fn(Statement, &str) -> T + Sync);

/// One file in progress.
pub(crate) struct Stream<'a, T, E> {
    pub file: &'a SqlFile,
    pub script: Script,
    pub state: &'a mut SessionState,
    pub jobs: usize,
    pub prepare: Prepare<'a, T>,
    pub visit: &'a mut dyn FnMut(T) -> Result<(), E>,
}

impl<T: Send, E: From<Error>> Stream<'_, T, E> {
    pub fn run(mut self) -> Result<(), E> {
        let outcome = self.read();
        self.state.disconnect();
        outcome
    }

    fn read(&mut self) -> Result<(), E> {
        let (mut reader, mut buffer, mut run) = (BufReader::new(self.file.open()?), Vec::new(), 0);
        loop {
            // What is left over is scanned again, so reading as much again keeps the work linear.
            let read = read_lines(&mut reader, buffer.len().max(CHUNK_BYTES), &mut buffer);
            let text = read.and_then(|is_last| {
                Ok((str::from_utf8(&buffer).map_err(io::Error::other)?, is_last))
            });
            let (mut rest, is_last) = text.map_err(|reason| self.file.error(reason))?;
            self.analyse(&mut rest, is_last, &mut run)?;
            if is_last {
                return Ok(());
            }
            buffer.drain(..buffer.len() - rest.len());
        }
    }

    /// Analyses the whole statements of `text`. `run` is the length of the independent ones just before.
    fn analyse(&mut self, text: &mut &str, is_last: bool, run: &mut usize) -> Result<(), E> {
        let mut next = self.script.cut(text, is_last);
        while let Some(pending) = next {
            *run = if self.jobs > 1 && can_go_beside_others(&pending, self.state) {
                *run + pending.sql.len()
            } else {
                0
            };
            next = if *run > RUN_BYTES.max(16 * self.state.schema.answer_count())
                && !text.is_empty()
            {
                self.in_parallel(pending, text, is_last)?
            } else {
                (self.visit)(result(
                    self.file,
                    &mut self.script,
                    self.state,
                    self.prepare,
                    pending,
                ))?;
                self.script.cut(text, is_last)
            };
        }
        Ok(())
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
        let (file, prepare) = (self.file, self.prepare);
        let work = |(script, state): &mut (Script, SessionState), task: Vec<Pending>| {
            let results: Vec<T> = task
                .into_iter()
                .map(|pending| result(file, script, state, prepare, pending))
                .collect();
            (results, script.is_in_secret)
        };
        parallel::in_order(&mut workers, tasks, work, |(results, ends_in_secret)| {
            is_in_secret = ends_in_secret;
            results.into_iter().try_for_each(&mut *self.visit)
        })?;
        self.script.is_in_secret = is_in_secret;
        workers
            .into_iter()
            .for_each(|(_, state)| self.state.learn_from(state));
        Ok(next)
    }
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
    let (mut statement, text) = script.analyse(pending, state);
    statement.file = Some(file.name().clone());
    prepare(statement, text)
}

/// Appends at least `length` bytes, up to the end of a line. Returns whether the input has ended.
fn read_lines(reader: &mut impl BufRead, length: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    reader.by_ref().take(length as u64).read_to_end(bytes)?;
    reader.read_until(b'\n', bytes)?;
    Ok(reader.fill_buf()?.is_empty())
}
