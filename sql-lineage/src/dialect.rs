//! The dialects that can be read.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A dialect of SQL. It is never guessed.
///
/// ```
/// use sql_lineage::Dialect;
///
/// assert_eq!("mysql".parse::<Dialect>()?, Dialect::MySql);
/// # Ok::<(), sql_lineage::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// PostgreSQL 18, with psql's commands.
    Postgres,
    /// MySQL 8 and 9, with its client's commands.
    MySql,
    /// StarRocks 4.
    StarRocks,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[Self::Postgres, Self::MySql, Self::StarRocks];

    /// The name that the command and `batch` take.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::MySql => "mysql",
            Self::StarRocks => "starrocks",
        }
    }

    /// The names that Liquibase's `dbms:` has for the server.
    pub(crate) fn liquibase_names(self) -> &'static [&'static str] {
        match self {
            Self::Postgres => &["postgresql"],
            Self::MySql => &["mysql"],
            Self::StarRocks => &["starrocks", "mysql"],
        }
    }

    /// OpenLineage's name for a server on this machine.
    pub fn local_server(self) -> &'static str {
        match self {
            Self::Postgres => "postgres://localhost:5432",
            Self::MySql => "mysql://localhost:3306",
            Self::StarRocks => "mysql://localhost:9030",
        }
    }

    pub(crate) fn implementation(self) -> &'static dyn dialect_common::Dialect {
        match self {
            Self::Postgres => &dialect_postgres::Postgres,
            Self::MySql => &dialect_mysql::MySql,
            Self::StarRocks => &dialect_starrocks::StarRocks,
        }
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let wanted = if name.eq_ignore_ascii_case("postgresql") {
            "postgres"
        } else {
            name
        };
        let dialect = Self::ALL
            .iter()
            .find(|dialect| dialect.as_str().eq_ignore_ascii_case(wanted));
        dialect
            .copied()
            .ok_or_else(|| Error::UnknownDialect(name.into()))
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
