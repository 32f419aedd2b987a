//! A graph that lasts, in a SQLite file or in memory.
//!
//! What is stored is SQL, since that will mean the same to every later release, and is read about as fast as its
//! results would be. Three words recur:
//!
//! - A *source* is a script or a dbt project. It is stored whole, less its credentials.
//! - A *statement* is what the entries of logs share that differ only in their literals. It has a count and a last time.
//! - A *run* is one such entry, kept to be analysed again: each that changes what later ones see, as DDL does, and of
//!   the others the first that has each result.
//!
//! A *stage* is the sources that were added with no logged DDL between them, and the runs that follow those. All that
//! reads the graph goes through the stages in order.
//!
//! | job | where |
//! | --- | --- |
//! | adding a source | `script_text` cleans its text, `location` tells it from others, `tables::sources` stores it |
//! | adding a log or an [`Execution`] | `tables::logs` finds the unread part, `recorder` makes runs and counts of it |
//! | keeping literals out | `masking` |
//! | answering | `questions` analyses the sources and the runs, and `tables::cache` keeps the graph |
//! | merging | `merge` replays another graph's sources and runs |
//! | the file | `store` has its transactions, `file` its format, and `tables` a module for each table |

mod context;
mod execution;
mod file;
mod location;
mod masking;
mod merge;
mod questions;
mod recorder;
mod script_text;
mod store;
mod tables;
mod words;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use rusqlite::Connection;

pub use execution::Execution;
use file::StoreResult;
pub use questions::StoredStatement;
use recorder::Batch;
use store::Store;
use tables::runs;
use tables::sources::{self, Source, SourceKind};

use crate::input::history::arrange;
use crate::input::log;
use crate::input::project::Reload;
use crate::{Analyzer, Error, Project, SqlFile, Statement};

/// A graph that scripts, dbt projects and logs are added to over time. It needs the feature `sqlite`.
///
/// Each call is one transaction: it is stored wholly or not at all, and writers take turns. A clone is the same graph.
///
/// ```
/// use sql_lineage::{Analyzer, Dialect, Execution, SqlFile, StoredGraph};
///
/// let graph = StoredGraph::in_memory(&Analyzer::new(Dialect::Postgres))?;
/// graph.add_files(&[SqlFile::new("schema.sql", "CREATE TABLE t (a int); CREATE TABLE u (b int)")])?;
/// graph.add(Execution::new("INSERT INTO u SELECT * FROM t WHERE a > 1").with_id("load-1"))?;
/// graph.add(Execution::new("INSERT INTO u SELECT * FROM t WHERE a > 2").with_id("load-2"))?;
///
/// let project = graph.project()?;
/// assert_eq!(project.graph().impact(&project.find("t.a")?, None).columns[0].node.to_string(), "public.u.b");
/// let load = graph.statements()?.pop().unwrap();
/// assert_eq!((&*load.text, load.count), ("INSERT INTO u SELECT * FROM t WHERE a > ?", 2));
/// # Ok::<(), sql_lineage::Error>(())
/// ```
#[derive(Clone)]
pub struct StoredGraph(Arc<Mutex<Store>>);

/// Files to add to a [`StoredGraph`] at once.
#[derive(Clone, Debug, Default)]
pub struct FileBatch {
    /// Scripts, the files of dbt projects, and logs.
    pub files: Vec<SqlFile>,
    /// Scripts that have run and will not run again, as in [`ProjectLoader::add_history`](crate::ProjectLoader::add_history).
    pub history: Vec<SqlFile>,
    /// Folders whose scripts are all in this batch. Any other script from there is removed from the graph.
    pub whole_folders: Vec<PathBuf>,
}

/// What a call has added to a [`StoredGraph`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Added {
    /// The scripts and dbt projects that are new or edited.
    pub files: usize,
    /// Those of the new `files` whose names the graph has already, for files in other folders. It keeps both.
    pub namesakes: usize,
    /// The scripts that were removed, as their folder no longer has them.
    pub removed_files: usize,
    /// The logged statements that were not seen before, literals aside.
    pub statements: usize,
    /// How many times logged statements ran, new or not.
    pub runs: u64,
    /// The runs that were stored, and not only counted.
    #[serde(skip)]
    stored_runs: usize,
}

impl FileBatch {
    /// Stores all but its logs, and removes what its whole folders no longer have.
    fn store_sources(&self, analyzer: &Analyzer, batch: &mut Batch) -> StoreResult {
        let is_history = SqlFile::is_among(&self.history);
        let is_script = |file: &&SqlFile| !file.is_log() && !is_history(file);
        let scripts: Vec<_> = self.files.iter().filter(is_script).cloned().collect();
        let mut all = Vec::new();
        for (kind, files) in [
            (SourceKind::History, &self.history),
            (SourceKind::Script, &scripts),
        ] {
            all.extend(Source::all_of(
                files,
                kind,
                analyzer,
                batch.now,
                batch.on_failure,
            )?);
        }
        for source in &all {
            source.store(batch.db, &mut batch.added)?;
        }
        for folder in self.whole_folders.iter().filter(|_| !all.is_empty()) {
            batch.added.removed_files += sources::remove_under(batch.db, folder, &all)?;
        }
        Ok(())
    }
}

impl StoredGraph {
    /// Opens the graph at `path`. A file that is none, or that a newer release has made, is refused and left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Store::open(path.as_ref(), None).map(Self::of)
    }

    /// Opens the graph at `path`, and makes it with the settings of `analyzer` if there is none.
    ///
    /// If there is one, a setting that `analyzer` does not leave at its default must be the graph's. Only its catalog,
    /// variables and limits can change. The catalog must be a [`MemoryCatalog`](crate::MemoryCatalog).
    pub fn open_or_create(path: impl AsRef<Path>, analyzer: &Analyzer) -> Result<Self, Error> {
        Store::open(path.as_ref(), Some(analyzer)).map(Self::of)
    }

    /// An empty graph in memory, with the settings of `analyzer`.
    pub fn in_memory(analyzer: &Analyzer) -> Result<Self, Error> {
        Store::in_memory(analyzer).map(Self::of)
    }

    /// A graph in memory, from [`StoredGraph::to_bytes`] or from the content of a graph's file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Store::from_bytes(bytes).map(Self::of)
    }

    /// What its file would hold.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.store()
            .read(|db, _| Ok(db.serialize(rusqlite::MAIN_DB)?.to_vec()))
    }

    /// Writes a copy to `path`, in the place of any graph there. Another kind of file is refused.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Store::from_bytes(&self.to_bytes()?)?.copy_to(path.as_ref())
    }

    /// An analyzer with the graph's settings and catalog.
    pub fn analyzer(&self) -> Result<Analyzer, Error> {
        self.store().read(|_, analyzer| Ok(analyzer.clone()))
    }

    /// Adds SQL that has run. A statement that was seen before, literals aside, only gets a count and a last time.
    pub fn add(&self, execution: Execution) -> Result<Added, Error> {
        self.add_all([execution])
    }

    /// As [`StoredGraph::add`], in one transaction.
    pub fn add_all(&self, executions: impl IntoIterator<Item = Execution>) -> Result<Added, Error> {
        self.store()
            .write(&mut |_, _| {}, |analyzer, recorder, batch| {
                let lexical = analyzer.lexical();
                let events = (executions.into_iter()).flat_map(|it| it.into_events(&lexical));
                batch.record(recorder, analyzer, |visit| {
                    log::read_sent(events, analyzer, visit)
                })
            })
    }

    /// Adds scripts, the files of dbt projects, and logs.
    ///
    /// A script or project takes the place of its earlier version. A log that was added before is read on from where it
    /// ended then.
    pub fn add_files(&self, files: &[SqlFile]) -> Result<Added, Error> {
        let batch = FileBatch {
            files: files.into(),
            ..FileBatch::default()
        };
        self.add_batch(&batch, |_, _| {})
    }

    /// As [`StoredGraph::add_files`]. `on_failure` sees each new statement that cannot be analysed, with its text.
    pub fn add_batch(
        &self,
        files: &FileBatch,
        mut on_failure: impl FnMut(&Statement, &str),
    ) -> Result<Added, Error> {
        let logs: Vec<_> = files
            .files
            .iter()
            .filter(|it| it.is_log())
            .cloned()
            .collect();
        let mut store = self.store();
        let added = store.write(&mut on_failure, |analyzer, recorder, batch| {
            files.store_sources(analyzer, batch)?;
            // A recorder holds the schema of the sources, so one that changes puts it out of date.
            recorder.take_if(|_| batch.added.files + batch.added.removed_files > 0);
            batch.record_logs(recorder, analyzer, &arrange(&logs).files)
        })?;
        if added.removed_files > 0 {
            store.erase_removed_text()?;
        }
        // If half or more is new, the graph is analysed and cached now. That costs little more than adding did, and
        // spares the first question the wait.
        let size =
            "SELECT (SELECT count(*) FROM sources) + (SELECT coalesce(max(id), 0) FROM runs)";
        let changed = added.files + added.stored_runs;
        if changed > 0 && store.read(|db, _| file::number(db, size))? <= 2 * changed as i64 {
            store.project()?;
        }
        Ok(added)
    }

    /// Removes the scripts and dbt projects at or under `path`, and returns how many those were.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<usize, Error> {
        let added = self.store().write(&mut |_, _| {}, |_, recorder, batch| {
            *recorder = None;
            batch.added.removed_files = sources::remove_under(batch.db, path.as_ref(), &[])?;
            Ok(())
        })?;
        if added.removed_files > 0 {
            self.store().erase_removed_text()?;
        }
        Ok(added.removed_files)
    }

    /// Removes the logged statements that last ran before `time`, and returns how many those were.
    ///
    /// Scripts stay, and so does logged DDL, on which the schema rests.
    pub fn expire(&self, time: SystemTime) -> Result<usize, Error> {
        let mut count = 0;
        self.store().write(&mut |_, _| {}, |_, recorder, batch| {
            *recorder = None;
            count = runs::expire(batch.db, seconds(time))?;
            Ok(())
        })?;
        if count > 0 {
            self.store().erase_removed_text()?;
        }
        Ok(count)
    }

    /// Adds all that `other` holds, after its own. Counts add up. The two must have the same settings.
    pub fn merge(&self, other: &Self) -> Result<Added, Error> {
        // With a copy, no two graphs are locked at once.
        let other = Store::from_bytes(&other.to_bytes()?)?;
        let other: &Connection = other.connection();
        (self.store()).write(&mut |_, _| {}, |analyzer, recorder, batch| {
            merge::merge(other, analyzer, recorder, batch)
        })
    }

    /// The project of all that it holds, which answers questions.
    ///
    /// The first call after a change analyses the scripts and the different logged statements, and keeps the graph.
    /// [`Project::check`] refuses a graph with logged statements, as their literals are gone.
    pub fn project(&self) -> Result<Project, Error> {
        let graph = self.clone();
        let reload = move |migration: Option<&[SqlFile]>| graph.store().whole_project(migration);
        Ok(self
            .store()
            .project()?
            .with_reload(Reload(Arc::new(reload))))
    }

    /// The statements of its scripts, and then each different statement of its logs. It analyses them all.
    pub fn statements(&self) -> Result<Vec<StoredStatement>, Error> {
        self.store().read(questions::statements)
    }

    fn of(store: Store) -> Self {
        Self(Arc::new(Mutex::new(store)))
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        // A transaction that a panic has ended is rolled back, so the store is sound.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for StoredGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredGraph").finish_non_exhaustive()
    }
}

fn seconds(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH);
    since.map_or(0, |since| since.as_secs() as i64)
}
