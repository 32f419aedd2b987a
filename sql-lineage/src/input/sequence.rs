//! Analyses files in a given order. Those that only query and write go on all threads.

use dialect_common::changes_session;
use dialect_common::script::{IsInput, Script};
use lineage_core::session::{Lookups, SessionState};

use super::stream::{RUN_BYTES, Stream, analyse_beside_others};
use crate::held::HeldResults;
use crate::{Analyzer, Error, Session, SqlFile, parallel};

/// How many files a thread gets at a time.
const TASK_FILES: usize = 8;

/// Files in progress.
pub(crate) struct Sequence<'a, 'h, T, E> {
    pub session: &'a mut Session,
    pub is_input: &'a IsInput,
    pub results: HeldResults<'h, T, E>,
    /// What each file so far has looked up, if that is wanted.
    pub lookups: Option<&'a mut Vec<Lookups>>,
}

impl<T: Send, E: From<Error>> Sequence<'_, '_, T, E> {
    pub fn run(mut self, mut files: &[SqlFile]) -> Result<(), E> {
        let mut run = 0;
        while let [file, rest @ ..] = files {
            self.stream(file, rest.is_empty(), &mut run)?;
            files = rest;
            if run > RUN_BYTES && files.len() > TASK_FILES {
                run = 0;
                if !changes_session(&self.session.state.schema) {
                    // The last file ends the input, which only a `Stream` does.
                    let done = self.in_parallel(&files[..files.len() - 1])?;
                    files = &files[done..];
                }
            }
        }
        self.session.keep_definitions(&mut self.results);
        Ok(())
    }

    fn stream(&mut self, file: &SqlFile, is_last: bool, run: &mut usize) -> Result<(), E> {
        let Session {
            analyzer, state, ..
        } = &mut *self.session;
        let script = start(file, analyzer, self.is_input, state, self.lookups.is_some());
        Stream {
            file,
            dialect: analyzer.dialect(),
            script,
            state,
            jobs: analyzer.jobs(),
            results: &mut self.results,
            is_last,
            run_across_files: run,
        }
        .run()?;
        if let Some(lookups) = &mut self.lookups {
            lookups.push(state.take_lookups());
        }
        Ok(())
    }

    /// Analyses `files` up to the first that may change what the others see. Returns how many those are.
    fn in_parallel(&mut self, files: &[SqlFile]) -> Result<usize, E> {
        let Session {
            analyzer, state, ..
        } = &mut *self.session;
        let mut workers = vec![state.clone(); analyzer.jobs()];
        let (is_input, prepare, wants_lookups) =
            (self.is_input, self.results.prepare, self.lookups.is_some());
        let work = |state: &mut SessionState, task: &[SqlFile]| {
            let analyse = |file| {
                let script = start(file, analyzer, is_input, state, wants_lookups);
                let results =
                    analyse_beside_others(file, analyzer.dialect(), script, state, prepare)?;
                Some((results, state.take_lookups()))
            };
            task.iter().map(analyse).collect::<Vec<_>>()
        };
        let mut done = 0;
        // An error of `None` only ends the run.
        let outcome = parallel::in_order(&mut workers, files.chunks(TASK_FILES), work, |task| {
            for file in task {
                let (results, own_lookups) = file.ok_or(None)?;
                for result in results {
                    self.results.push(result).map_err(Some)?;
                }
                if self.results.is_full() {
                    self.results.release(state).map_err(Some)?;
                }
                if let Some(lookups) = &mut self.lookups {
                    lookups.push(own_lookups);
                }
                done += 1;
            }
            Ok(())
        });
        outcome.err().flatten().map_or(Ok(done), Err)
    }
}

/// Makes `state` ready for `file`.
fn start(
    file: &SqlFile,
    analyzer: &Analyzer,
    is_input: &IsInput,
    state: &mut SessionState,
    wants_lookups: bool,
) -> Script {
    if wants_lookups {
        state.record_lookups();
    }
    if let Some(schemas) = &file.search_path {
        state.set_schemas(Some(schemas.clone()), false);
    }
    analyzer.script(Some(file), Some(is_input.clone()))
}
