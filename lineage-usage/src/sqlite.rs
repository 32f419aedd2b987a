//! A store in a SQLite file, whose writers take turns.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Row, params};

use crate::backend::{Access, Backend, Edge, Found, IfMissing, SCHEMA_VERSION, TransactionEnd};
use crate::{ColumnKey, Error};

/// "LnUs", in the file's header.
const APPLICATION_ID: i32 = 0x4c6e_5573;

/// How long a writer waits for its turn.
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct SqliteBackend {
    connection: Connection,
    path: String,
}

impl SqliteBackend {
    pub fn open(path: &str, if_missing: IfMissing) -> Result<Self, Error> {
        if if_missing == IfMissing::Fail && !Path::new(path).exists() {
            return Err(Error::Missing(path.into()));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | OpenFlags::SQLITE_OPEN_CREATE
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // With `./` before it, `:memory:` names a file, and not a database that vanishes.
        let connection = Connection::open_with_flags(Path::new(".").join(path), flags)
            .map_err(|reason| failure(path, &reason))?;
        let mut store = Self {
            connection,
            path: path.into(),
        };
        store.run(|connection| connection.busy_timeout(BUSY_TIMEOUT))?;
        if store.run(inspect)?.needs_creating(path, if_missing)? {
            store.begin(Access::WriteAll)?;
            // Another process may have been quicker.
            if store.run(inspect)?.needs_creating(path, if_missing)? {
                store.run(create)?;
            }
            store.end(TransactionEnd::Commit)?;
        }
        Ok(store)
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        work(&self.connection).map_err(|reason| failure(&self.path, &reason))
    }
}

impl Backend for SqliteBackend {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        // A writer that began as a reader could deadlock with another.
        let sql = match access {
            Access::Read => "BEGIN",
            Access::Write(_) | Access::WriteAll => "BEGIN IMMEDIATE",
        };
        self.run(|connection| connection.execute_batch(sql))
    }

    fn end(&mut self, ending: TransactionEnd) -> Result<(), Error> {
        let outcome = self.run(|connection| connection.execute_batch(ending.sql()));
        // A COMMIT that fails can leave the transaction open.
        if !self.connection.is_autocommit() {
            self.run(|connection| connection.execute_batch("ROLLBACK"))?;
        }
        outcome
    }

    fn load(&mut self, sources: &[&ColumnKey], top: usize) -> Result<Vec<Edge>, Error> {
        let sql = "SELECT target, weight FROM edges WHERE source = ? ORDER BY weight DESC, target DESC LIMIT ?";
        let limit = i64::try_from(top).unwrap_or(i64::MAX);
        self.run(|connection| {
            let mut query = connection.prepare_cached(sql)?;
            let mut edges = Vec::new();
            for &source in sources {
                let mut rows = query.query(params![source.bytes(), limit])?;
                while let Some(row) = rows.next()? {
                    edges.push(Edge {
                        source: source.clone(),
                        target: key(row)?,
                        weight: row.get(1)?,
                    });
                }
            }
            Ok(edges)
        })
    }

    fn put(&mut self, edges: &[Edge]) -> Result<(), Error> {
        self.run(|connection| {
            let mut insert =
                connection.prepare_cached("INSERT OR REPLACE INTO edges VALUES (?, ?, ?)")?;
            for edge in edges {
                insert.execute(params![
                    edge.source.bytes(),
                    edge.target.bytes(),
                    edge.weight
                ])?;
            }
            Ok(())
        })
    }

    fn delete(&mut self, edges: &[Edge]) -> Result<(), Error> {
        self.run(|connection| {
            let mut delete =
                connection.prepare_cached("DELETE FROM edges WHERE source = ? AND target = ?")?;
            for edge in edges {
                delete.execute([edge.source.bytes(), edge.target.bytes()])?;
            }
            Ok(())
        })
    }

    fn delete_touching(&mut self, column: &ColumnKey) -> Result<usize, Error> {
        self.run(|connection| {
            connection.execute(
                "DELETE FROM edges WHERE ? IN (source, target)",
                [column.bytes()],
            )
        })
    }

    fn columns(&mut self) -> Result<Vec<ColumnKey>, Error> {
        let query =
            "SELECT DISTINCT source FROM edges UNION SELECT DISTINCT target FROM edges ORDER BY 1";
        self.run(|connection| connection.prepare(query)?.query_map([], key)?.collect())
    }
}

/// What the file holds, by its application id, its version and how many objects it has.
fn inspect(connection: &Connection) -> rusqlite::Result<Found> {
    let query = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    Ok(
        match connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
            (0, 0, 0) => Found::Nothing,
            (APPLICATION_ID, version, _) => Found::Store(version),
            _ => Found::Foreign,
        },
    )
}

fn create(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "CREATE TABLE edges (source BLOB NOT NULL, target BLOB NOT NULL, weight REAL NOT NULL, PRIMARY KEY (source, target)) WITHOUT ROWID;
         PRAGMA application_id = {APPLICATION_ID};
         PRAGMA user_version = {SCHEMA_VERSION}"
    ))
}

fn key(row: &Row) -> rusqlite::Result<ColumnKey> {
    Ok(ColumnKey::from_bytes(row.get_ref(0)?.as_blob()?))
}

fn failure(path: &str, reason: &rusqlite::Error) -> Error {
    match reason.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::Foreign(path.into()),
        _ => Error::Database(format!("cannot use {path}: {reason}")),
    }
}
