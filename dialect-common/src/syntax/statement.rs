//! Whole statements.

use std::sync::Arc;

use lineage_core::result::StatementKind;
use lineage_core::span::{TokenIndex, Tokens};

use super::{
    Body, BodyDef, Call, CreateRoutine, Ddl, Destination, Ident, Load, Name, Query, Spanned,
};

/// One statement. Parsing it has no effect, and it can be walked any number of times.
#[derive(Debug)]
pub enum Statement {
    /// SELECT, VALUES or TABLE.
    Query(Arc<Query>),
    /// INSERT, UPDATE, DELETE or MERGE, or with `is_replace` MySQL's REPLACE.
    Dml {
        query: Arc<Query>,
        is_replace: bool,
    },
    Ddl(Box<Ddl>),
    CreateRoutine(Arc<CreateRoutine>),
    /// COPY FROM, LOAD DATA, or a job that loads several tables, which are in `database` if that is given.
    Load {
        kind: StatementKind,
        database: Option<Ident>,
        loads: Vec<Load>,
    },
    /// Rows that leave the database. With no destination they go to the client.
    Export {
        kind: StatementKind,
        source: ExportSource,
        destination: Option<Destination>,
    },
    /// TRUNCATE.
    Truncate {
        tables: Vec<Name>,
        cascades: bool,
    },
    /// REFRESH MATERIALIZED VIEW.
    Refresh {
        views: Vec<Name>,
        concurrently: bool,
    },
    Session(SessionCommand),
    Transaction(TransactionCommand),
    /// EXPLAIN, which writes nothing unless it `runs` the statement.
    Explain {
        runs: bool,
        statement: Box<Statement>,
    },
    /// One that has the lineage of another: `DECLARE c CURSOR FOR ...`, `SUBMIT TASK AS ...`.
    Wrapper {
        kind: StatementKind,
        statement: Box<Statement>,
    },
    /// MySQL's `DO a, b`, which computes values and throws them away.
    Evaluate(Vec<Spanned>),
    /// A statement that psql's `\gset` ends, which fills a variable from each column, named with this `prefix`.
    FillClientVariables {
        statement: Box<Statement>,
        prefix: String,
    },
    /// PostgreSQL's DO.
    Do(BodyDef),
    Call(Box<Call>),
    /// `PREPARE name AS statement`, which has these `tokens`.
    Prepare {
        name: Ident,
        tokens: Tokens,
        statement: Box<Statement>,
    },
    /// `PREPARE name FROM text`.
    PrepareText {
        name: Ident,
        text: Spanned,
    },
    /// `EXECUTE name (values)` or `EXECUTE name USING values`.
    Execute {
        name: Ident,
        using: Vec<Spanned>,
    },
    /// `COMMENT ON COLUMN t.a IS 'text'`. It counts as inert unless it changes the column's tags.
    CommentOnColumn {
        column: Name,
        text: Tokens,
    },
    /// One that can neither carry lineage nor define an object, such as GRANT.
    Inert(StatementKind),
    /// Valid SQL of which `what` is not analysed.
    NotModelled {
        kind: StatementKind,
        what: &'static str,
    },
}

impl Statement {
    /// What results call it.
    pub fn kind(&self) -> StatementKind {
        match self {
            Self::Query(query) if query.destination.is_some() => StatementKind::SelectInto,
            Self::Query(_) => StatementKind::Select,
            Self::Dml {
                is_replace: true, ..
            } => StatementKind::Replace,
            Self::Dml { query, .. } => match query.body {
                Body::Update(_) => StatementKind::Update,
                Body::Delete(_) => StatementKind::Delete,
                Body::Merge(_) => StatementKind::Merge,
                _ => StatementKind::Insert,
            },
            Self::Ddl(ddl) => ddl.kind(),
            Self::CreateRoutine(routine) => routine.kind(),
            Self::Truncate { .. } => StatementKind::Truncate,
            Self::Refresh { .. } => StatementKind::RefreshMaterializedView,
            Self::Session(command) => command.kind(),
            Self::Transaction(command) => command.kind(),
            Self::FillClientVariables { statement, .. } => statement.kind(),
            Self::Call(_) => StatementKind::Call,
            Self::CommentOnColumn { .. } => StatementKind::Comment,
            Self::Prepare { .. } | Self::PrepareText { .. } => StatementKind::Prepare,
            Self::Execute { .. } => StatementKind::Execute,
            Self::Explain { .. } => StatementKind::Explain,
            Self::Evaluate(_) | Self::Do(_) => StatementKind::Do,
            Self::Load { kind, .. }
            | Self::Export { kind, .. }
            | Self::Wrapper { kind, .. }
            | Self::Inert(kind)
            | Self::NotModelled { kind, .. } => *kind,
        }
    }

    /// Whether its status is `skipped`. Later statements may still depend on it, as they do on ROLLBACK.
    pub fn is_skipped(&self) -> bool {
        match self {
            Self::Inert(_) | Self::CommentOnColumn { .. } | Self::Transaction(_) => true,
            Self::Session(
                SessionCommand::DiscardAll
                | SessionCommand::DiscardTemporary
                | SessionCommand::StartBranches
                | SessionCommand::EndBranches,
            ) => true,
            Self::Session(SessionCommand::Set(settings)) => !settings
                .iter()
                .any(|setting| matches!(setting, Setting::Variable(..))),
            _ => false,
        }
    }
}

impl From<Ddl> for Statement {
    fn from(ddl: Ddl) -> Self {
        Self::Ddl(Box::new(ddl))
    }
}

/// The rows of a [`Statement::Export`].
#[derive(Debug)]
pub enum ExportSource {
    Query(Box<Query>),
    /// The listed columns of a table or, with no list, all that are stored.
    Table(Name, Vec<Ident>),
}

/// A statement, or a client's command, that changes how later statements read.
#[derive(Debug)]
pub enum SessionCommand {
    /// `USE [catalog.]database`.
    Use(Name),
    /// StarRocks' `SET CATALOG hive`.
    SetCatalog(String),
    /// `SET search_path TO a, b`, or with no schemas `RESET search_path`.
    SetSearchPath(NewSearchPath),
    /// pg_dump's `SELECT pg_catalog.set_config('search_path', '', false)`, which is a query too.
    SetSearchPathBy(NewSearchPath, Box<Query>),
    /// `SET standard_conforming_strings = off`.
    SetQuoting(Quoting),
    /// MySQL's `SET @a = 1, sql_mode = 'ANSI'`.
    Set(Vec<Setting>),
    /// `\set name value`, or with no value `\unset name`.
    SetClientVariable {
        name: String,
        value: Option<String>,
    },
    /// `\connect`, to this database or else to the same one.
    Connect(Option<String>),
    /// `\if`. What stands before its `\endif` may not run.
    StartBranches,
    /// `\endif`.
    EndBranches,
    DiscardAll,
    DiscardTemporary,
    /// `\i file` or `SOURCE file`.
    Include(String),
}

impl SessionCommand {
    fn kind(&self) -> StatementKind {
        match self {
            Self::Use(_) => StatementKind::Use,
            Self::SetCatalog(_) | Self::SetSearchPath(_) | Self::SetQuoting(_) | Self::Set(_) => {
                StatementKind::Set
            }
            Self::SetSearchPathBy(..) => StatementKind::Select,
            Self::Include(_) => StatementKind::Include,
            Self::SetClientVariable { .. }
            | Self::Connect(_)
            | Self::StartBranches
            | Self::EndBranches
            | Self::DiscardAll
            | Self::DiscardTemporary => StatementKind::Other,
        }
    }
}

/// A value for `search_path`.
#[derive(Debug)]
pub struct NewSearchPath {
    /// `None` for those that the session began with.
    pub schemas: Option<Vec<String>>,
    /// `SET LOCAL`: it lasts until the transaction ends.
    pub is_local: bool,
}

/// One assignment of a SET.
#[derive(Debug)]
pub enum Setting {
    /// `@v = value`.
    Variable(TokenIndex, Spanned),
    /// `sql_mode = '...'`.
    Quoting(Quoting),
    /// `foreign_key_checks = 0`.
    ForeignKeyChecks(bool),
    /// `check_function_bodies = off`.
    BodyChecks(bool),
    /// `enable_groupby_use_output_alias = true`.
    GroupByAliases(bool),
    /// `sql_dialect = 'trino'`.
    OtherDialect(bool),
    /// A setting that does not change how statements read.
    Other,
}

/// A change to what quotes and backslashes mean.
#[derive(Clone, Copy, Debug)]
pub struct Quoting {
    pub double_quotes_name: Switch,
    pub backslash_escapes: Switch,
}

/// A change to a setting that is on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    To(bool),
    Keep,
    /// Back to what the script began with.
    Reset,
}

impl Switch {
    /// The value afterwards.
    pub fn applied(self, current: bool, initial: bool) -> bool {
        match self {
            Self::To(value) => value,
            Self::Keep => current,
            Self::Reset => initial,
        }
    }
}

/// BEGIN, COMMIT and their kin, where DDL is part of a transaction.
#[derive(Clone, Copy, Debug)]
pub enum TransactionCommand {
    Begin,
    /// With AND CHAIN, a new transaction begins at once.
    Commit {
        and_chain: bool,
    },
    Rollback {
        and_chain: bool,
    },
    Savepoint(Ident),
    Release(Ident),
    RollbackTo(Ident),
}

impl TransactionCommand {
    fn kind(self) -> StatementKind {
        match self {
            Self::Begin => StatementKind::Begin,
            Self::Commit { .. } => StatementKind::Commit,
            Self::Rollback { .. } | Self::RollbackTo(_) => StatementKind::Rollback,
            Self::Savepoint(_) | Self::Release(_) => StatementKind::Other,
        }
    }
}
