//! The SQLite file: its tables, and how it is told from any other. `docs/stored-graph.md` describes the format.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, ToSql};

use crate::Error;

/// "LnGr", in the file's header.
const APPLICATION_ID: i32 = 0x4c6e_4772;

/// The version of the format, which is SQLite's `user_version`.
const FORMAT_VERSION: i32 = 1;

/// How long a writer waits for its turn.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(3600);

const TABLES: &str = "
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, path TEXT, folder TEXT,
    after_run INTEGER NOT NULL, last_time INTEGER NOT NULL, is_abridged INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX sources_by_name ON sources (name);
CREATE INDEX dbt_sources ON sources (id) WHERE kind = 'dbt';
CREATE INDEX sources_by_path ON sources (path);
CREATE TABLE statements (
    id INTEGER PRIMARY KEY, count INTEGER NOT NULL, last_time INTEGER NOT NULL, sql TEXT NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, effect TEXT, lifetime TEXT NOT NULL, statement INTEGER,
    signature INTEGER, last_time INTEGER NOT NULL, file TEXT NOT NULL, line INTEGER NOT NULL, position INTEGER NOT NULL,
    session TEXT, is_undone INTEGER NOT NULL, context TEXT NOT NULL, sql TEXT);
CREATE INDEX runs_by_statement ON runs (statement, signature);
CREATE INDEX runs_by_place ON runs (file, line, position);
CREATE INDEX runs_by_effect ON runs (effect, id) WHERE effect IS NOT NULL;
CREATE TABLE names (name TEXT NOT NULL, source INTEGER, run INTEGER, needs_others INTEGER NOT NULL);
CREATE INDEX names_by_name ON names (name);
CREATE INDEX names_by_source ON names (source);
CREATE TRIGGER names_go_with_their_source AFTER DELETE ON sources BEGIN DELETE FROM names WHERE source = old.id; END;
CREATE TABLE sessions (id TEXT PRIMARY KEY, last_time INTEGER NOT NULL, open_since INTEGER, context TEXT NOT NULL);
CREATE TABLE logs (
    head INTEGER NOT NULL, length INTEGER NOT NULL, digest INTEGER NOT NULL, last_start INTEGER NOT NULL,
    last_counts TEXT NOT NULL, PRIMARY KEY (head, length, digest));
CREATE TABLE cache (writer TEXT NOT NULL, revision INTEGER NOT NULL, home_database TEXT, graph BLOB NOT NULL);
INSERT INTO meta VALUES ('revision', 0);";

/// What goes wrong within this module. The file's name is put to it on the way out.
pub(crate) enum Failure {
    Sqlite(rusqlite::Error),
    /// What follows the file's name in a message.
    Refused(String),
    Other(Error),
}

pub(crate) type StoreResult<T = ()> = Result<T, Failure>;

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::Refused(format!("is damaged: {error}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Failure {
    pub fn foreign() -> Self {
        Self::Refused("is not a stored graph".into())
    }

    pub fn of_file(self, name: &str) -> Error {
        match self {
            Self::Sqlite(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                Self::foreign().of_file(name)
            }
            Self::Sqlite(error) => Error::StoredGraph(format!("cannot use {name}: {error}")),
            Self::Refused(reason) => Error::StoredGraph(format!("{name} {reason}")),
            Self::Other(error) => error,
        }
    }
}

pub(crate) fn connect(path: &Path, may_create: bool) -> StoreResult<Connection> {
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, may_create);
    match path.metadata() {
        // SQLite takes a file of one byte for an empty database.
        Ok(file) if file.len() == 1 => return Err(Failure::foreign()),
        Err(_) if !may_create => return Err(missing()),
        _ => {}
    }
    // With `./` before it, `:memory:` names a file, and not a database that vanishes.
    let db = Connection::open_with_flags(Path::new(".").join(path), flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Questions are answered beside a writer until its changes outgrow these 32 MiB.
    db.pragma_update(None, "cache_size", -32 << 10)?;
    configured(db)
}

pub(crate) fn connect_in_memory() -> StoreResult<Connection> {
    configured(Connection::open_in_memory()?)
}

fn configured(db: Connection) -> StoreResult<Connection> {
    // What is replaced must not linger in free pages. The value `fast` would leave those of a long text as they are.
    db.pragma_update(None, "secure_delete", "on")?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

pub(crate) fn missing() -> Failure {
    Failure::Refused("holds no graph yet; make one with `lineage index`".into())
}

/// Whether the file holds nothing yet. One that this release cannot use is refused.
pub(crate) fn is_blank(db: &Connection) -> StoreResult<bool> {
    let query = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match db.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, FORMAT_VERSION, _) => Ok(false),
        (APPLICATION_ID, version, _) if version > FORMAT_VERSION => Err(Failure::Refused(format!(
            "is in format {version}, and this release reads up to format {FORMAT_VERSION}; upgrade sql-lineage"
        ))),
        _ => Err(Failure::foreign()),
    }
}

pub(crate) fn create_tables(db: &Connection) -> StoreResult {
    db.execute_batch(TABLES)?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(db.pragma_update(None, "user_version", FORMAT_VERSION)?)
}

pub(crate) fn meta(db: &Connection, key: &str) -> StoreResult<Option<String>> {
    let query = "SELECT value FROM meta WHERE key = ?";
    Ok(db.query_row(query, [key], |row| row.get(0)).optional()?)
}

pub(crate) fn set_meta(db: &Connection, key: &str, value: &dyn ToSql) -> StoreResult {
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))?;
    Ok(())
}

/// How often the graph has changed. A new count or time is no change.
pub(crate) fn revision(db: &Connection) -> StoreResult<i64> {
    number(db, "SELECT value FROM meta WHERE key = 'revision'")
}

pub(crate) fn note_change(db: &Connection) -> StoreResult {
    let update = "UPDATE meta SET value = value + 1 WHERE key = 'revision'";
    db.prepare_cached(update)?.execute([])?;
    Ok(())
}

pub(crate) fn number(db: &Connection, query: &str) -> StoreResult<i64> {
    Ok(db.prepare_cached(query)?.query_row([], |row| row.get(0))?)
}
