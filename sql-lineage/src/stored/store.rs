//! One connection to a stored graph: its transactions, and what it keeps in memory between them.

use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, TransactionBehavior};

use super::file::{self, Failure, StoreResult};
use super::recorder::{Batch, Recorder};
use super::tables::{cache, settings, sources};
use super::{Added, questions, seconds};
use crate::{Analyzer, Error, Project, SqlFile, Statement};

/// What messages call a graph that is in no file.
const IN_MEMORY: &str = "the graph";

pub(super) struct Store {
    db: Connection,
    name: String,
    jobs: usize,
    memory: Option<Memory>,
}

/// What holds until another connection writes.
struct Memory {
    /// SQLite's `data_version`.
    version: i64,
    analyzer: Analyzer,
    recorder: Option<Recorder>,
}

impl Store {
    /// With an `analyzer`, it makes the graph if there is none.
    pub fn open(path: &Path, analyzer: Option<&Analyzer>) -> Result<Self, Error> {
        // A catalog that cannot be stored is refused before any file is made.
        analyzer.map(settings::catalog).transpose()?;
        let name = path.display().to_string();
        Self::start(file::connect(path, analyzer.is_some()), name, analyzer)
    }

    pub fn in_memory(analyzer: &Analyzer) -> Result<Self, Error> {
        Self::start(file::connect_in_memory(), IN_MEMORY.into(), Some(analyzer))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let load = || {
            if !bytes.starts_with(b"SQLite format 3\0") {
                return Err(Failure::foreign());
            }
            // SQLite bounds a database that it was handed to 1 GiB, and not one that it has made.
            let (mut given, mut db) = (Connection::open_in_memory()?, file::connect_in_memory()?);
            given.deserialize_read_exact(rusqlite::MAIN_DB, bytes, bytes.len(), true)?;
            copy(&given, &mut db)?;
            Ok(db)
        };
        Self::start(load(), "the data".into(), None).map(|store| Self {
            name: IN_MEMORY.into(),
            ..store
        })
    }

    fn start(
        db: StoreResult<Connection>,
        name: String,
        analyzer: Option<&Analyzer>,
    ) -> Result<Self, Error> {
        let start = || {
            let mut db = db?;
            match (file::is_blank(&db)?, analyzer) {
                (true, None) => return Err(file::missing()),
                (false, None) => {}
                (_, Some(analyzer)) => {
                    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
                    // Another process may have been quicker.
                    if file::is_blank(&db)? {
                        file::create_tables(&db)?;
                    }
                    settings::configure(&db, analyzer)?;
                    db.commit()?;
                }
            }
            Ok(db)
        };
        Ok(Self {
            db: start().map_err(|failure| failure.of_file(&name))?,
            name,
            jobs: analyzer.map_or(1, Analyzer::jobs),
            memory: None,
        })
    }

    pub fn connection(&self) -> &Connection {
        &self.db
    }

    pub fn copy_to(&self, path: &Path) -> Result<(), Error> {
        let save = || {
            let mut target = file::connect(path, true)?;
            // This refuses a file that is no graph.
            file::is_blank(&target)?;
            copy(&self.db, &mut target)
        };
        save().map_err(|failure| failure.of_file(&path.display().to_string()))
    }

    /// Runs `work` on the graph as it is at one moment.
    pub fn read<T>(
        &mut self,
        work: impl FnOnce(&Connection, &Analyzer) -> StoreResult<T>,
    ) -> Result<T, Error> {
        self.transaction(TransactionBehavior::Deferred, |db, memory| {
            work(db, &memory.analyzer)
        })
    }

    /// Runs `work` as the only writer, and keeps all that it does or nothing.
    pub fn write(
        &mut self,
        on_failure: &mut dyn FnMut(&Statement, &str),
        work: impl FnOnce(&mut Analyzer, &mut Option<Recorder>, &mut Batch) -> StoreResult,
    ) -> Result<Added, Error> {
        // A writer that began as a reader could deadlock with another.
        self.transaction(TransactionBehavior::Immediate, |db, memory| {
            let mut batch = Batch {
                db,
                now: seconds(SystemTime::now()),
                added: Added::default(),
                on_failure,
                logs: Vec::new(),
            };
            work(&mut memory.analyzer, &mut memory.recorder, &mut batch)?;
            if let Some(recorder) = &mut memory.recorder {
                recorder.save(db)?;
            }
            Ok(batch.added)
        })
    }

    /// Writes the file anew. SQLite moves rows between pages, and deleting a row does not reach its earlier copies.
    pub fn erase_removed_text(&mut self) -> Result<(), Error> {
        let outcome = self.db.execute_batch("VACUUM");
        outcome.map_err(|error| Failure::from(error).of_file(&self.name))
    }

    fn transaction<T>(
        &mut self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection, &mut Memory) -> StoreResult<T>,
    ) -> Result<T, Error> {
        let run = || {
            // After a failure, the memory would be ahead of the file.
            let memory = self.memory.take();
            let db = self.db.transaction_with_behavior(behavior)?;
            // Only after a first read does the transaction see one moment.
            file::revision(&db)?;
            let version = file::number(&db, "PRAGMA data_version")?;
            let mut memory = match memory.filter(|memory| memory.version == version) {
                Some(memory) => memory,
                None => {
                    // A newer release may have taken the file over since it was opened.
                    file::is_blank(&db)?;
                    Memory {
                        version,
                        analyzer: settings::analyzer(&db)?.with_jobs(self.jobs),
                        recorder: None,
                    }
                }
            };
            let result = work(&db, &mut memory)?;
            db.commit()?;
            self.memory = Some(memory);
            Ok(result)
        };
        run().map_err(|failure: Failure| failure.of_file(&self.name))
    }

    /// The project from the cache, which is brought up to date if that can be done at once.
    pub fn project(&mut self) -> Result<Project, Error> {
        let (project, revision) = self.read(|db, analyzer| match cache::load(db, analyzer)? {
            Some(project) => Ok((project, None)),
            None => Ok((questions::analyse(db, analyzer)?, Some(file::revision(db)?))),
        })?;
        if let Some(revision) = revision {
            let mut keep = || -> StoreResult {
                self.db.busy_timeout(Duration::from_millis(200))?;
                let db = self
                    .db
                    .transaction_with_behavior(TransactionBehavior::Immediate)?;
                cache::store(&db, &project, revision)?;
                Ok(db.commit()?)
            };
            // A file that is read-only, or that another writes to, still answers.
            _ = keep();
            let restored = self.db.busy_timeout(file::BUSY_TIMEOUT);
            restored.map_err(|error| Failure::from(error).of_file(&self.name))?;
        }
        Ok(project)
    }

    /// The project with its schema and its files, if that is fit to check a `migration` against.
    pub fn whole_project(&mut self, migration: Option<&[SqlFile]>) -> Result<Project, Error> {
        self.read(|db, analyzer| {
            if let Some(migration) = migration {
                if file::number(db, "SELECT EXISTS (SELECT 1 FROM runs)")? != 0 {
                    return Err(Failure::Refused(
                        "holds logged statements without their literals, so a check could miss what breaks. \
                         Check against the logs themselves"
                            .into(),
                    ));
                } else if let Some(reason) = sources::why_unfit_for_check(db, migration)? {
                    return Err(Failure::Refused(reason));
                }
            }
            questions::analyse(db, analyzer)
        })
    }
}

/// Replaces all of `target`, in one transaction.
fn copy(source: &Connection, target: &mut Connection) -> StoreResult {
    match Backup::new(source, target)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(Failure::Refused("is in use".into())),
    }
}
