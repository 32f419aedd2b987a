//! What can go wrong outside the analysis itself.

use std::io;

/// A failure to read input, or a setting that means nothing. Bad SQL is never an `Error`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read.
    #[error("cannot read {path}: {reason}")]
    Read {
        /// The file or folder.
        path: String,
        /// What the system said.
        reason: io::Error,
    },
    /// A folder holds no SQL file.
    #[error("found no .sql file in {0}")]
    NoSql(String),
    /// A name means no one column or relation of a project.
    #[error(transparent)]
    Find(#[from] lineage_graph::FindError),
    /// A migration's file is one of the project's, whose definitions it has therefore changed already.
    #[error("the migration {0} is among the project's files; leave it out of them")]
    AlreadyApplied(String),
    /// Neither version of a project has a migration, so none can be told to be new.
    #[error("found no migration of a known tool; give the folder of migrations as the schema")]
    NoHistory,
    /// git could not give the files of a revision.
    #[error("{0}")]
    Git(String),
    /// A dbt project cannot be read as it is. The message says what to do.
    #[error("{0}")]
    Dbt(String),
    /// A server could not be read. The message holds no password.
    #[error("{0}")]
    Database(String),
    /// A stored graph cannot be used as asked. It is left as it was.
    #[error("{0}")]
    StoredGraph(String),
    /// A catalog lists a relation under a name that is not a full one, so it would never be found.
    #[error("the catalog's entry {listed:?} can match no name; write it as {full:?}")]
    CatalogEntry {
        /// The parts of the name in the catalog.
        listed: Vec<String>,
        /// The parts that results give that name.
        full: Vec<String>,
    },
    /// No dialect has this name.
    #[error("unknown dialect `{0}`; use postgres, mysql or starrocks")]
    UnknownDialect(String),
    /// No value of [`Literals`](crate::Literals) has this name.
    #[error("unknown value `{0}` for literals; use auto, keep or mask")]
    UnknownLiterals(String),
    /// No format of logs has this name.
    #[error(
        "unknown log format `{0}`; use jsonlog, csvlog, stderr, general, slow, jsonl, csv or sql"
    )]
    UnknownLogFormat(String),
    /// No encoding has this name.
    #[error(
        "unknown encoding `{0}`; use a name such as utf-8, utf-16le, windows-1252 or shift_jis"
    )]
    UnknownEncoding(String),
}
