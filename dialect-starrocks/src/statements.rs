//! Tells statements apart, and reads those that are StarRocks' own.

use dialect_common::lex::TokenKind;
use dialect_common::parse::skipped_kind;
use dialect_common::syntax::{
    Ddl, Destination, ExportSource, NewName, ObjectName, SessionCommand, Setting, Statement,
};
use dialect_common::{Parsed, Parser};
use lineage_core::result::{ObjectKind, StatementKind};
use lineage_core::schema::ObjectClass;
use lineage_core::span::TokenIndex;

use crate::clauses::properties;
use crate::{jobs, materialized_views, tables};

/// The first words of the objects that the schema does not hold.
const INERT_OBJECTS: &[&str] = &[
    "aggregate",
    "all",
    "multiple",
    "plan",
    "read",
    "analyze",
    "baseline",
    "catalog",
    "datacache",
    "file",
    "full",
    "function",
    "global",
    "group",
    "load",
    "repository",
    "resource",
    "role",
    "sample",
    "security",
    "stats",
    "storage",
    "system",
    "user",
    "warehouse",
    "backend",
    "compute",
    "sqlblacklist",
];

/// The kind of a statement that starts with the words `head`, if it can neither carry lineage nor define an object.
pub(crate) fn skips(head: &[&str]) -> Option<StatementKind> {
    let object = if head[1..3] == ["or", "replace"] {
        head[3]
    } else {
        head[1]
    };
    let is_skipped = match head[0] {
        "select" | "with" | "insert" => false,
        "grant" | "revoke" | "begin" | "start" | "commit" | "rollback" | "show" | "admin"
        | "analyze" | "kill" | "cancel" | "pause" | "resume" | "stop" | "suspend" | "backup"
        | "install" | "uninstall" | "help" | "sync" | "lock" | "unlock" | "add" | "deallocate"
        | "clear" | "clean" | "enable" | "disable" | "translate" => true,
        "describe" | "desc" => !head[1..3]
            .iter()
            .any(|word| matches!(*word, "select" | "with" | "insert" | "update" | "delete")),
        "delete" => matches!(head[1], "sqlblacklist" | "backend" | "compute"),
        "refresh" => head[1] != "materialized",
        "execute" => head[1] == "as",
        "set" => matches!(
            head[1],
            "names"
                | "charset"
                | "password"
                | "role"
                | "default"
                | "property"
                | "warehouse"
                | "transaction"
        ),
        "create" => INERT_OBJECTS.contains(&object) || (object == "external" && head[2] != "table"),
        "alter" => {
            INERT_OBJECTS.contains(&object)
                || matches!(object, "pipe" | "task")
                || (object == "database" && head[3] != "rename")
        }
        "drop" => {
            INERT_OBJECTS.contains(&object)
                || matches!(object, "pipe" | "task" | "dictionary" | "prepare")
        }
        command => command.starts_with('\\') && !matches!(command, "\\." | "\\u"),
    };
    is_skipped.then(|| skipped_kind(head))
}

pub(crate) fn statement(parser: &mut Parser) -> Parsed<Statement> {
    match parser.peek() {
        "insert" if is_unload(parser) => unload(parser),
        _ if parser.is_at_statement() => parser.query_or_dml(),
        "create" => create(parser),
        "alter" => alter(parser),
        "drop" => parser.drop_relations(),
        "truncate" => parser.truncate(),
        "refresh" => parser.refresh_materialized_view(),
        "load" => jobs::broker_load(parser),
        "export" => jobs::export(parser),
        "submit" => task_or_pipe(parser, StatementKind::SubmitTask),
        "explain" | "describe" | "desc" | "trace" => explain(parser),
        "use" | "set"
            if parser.ahead(1) == "catalog" && !matches!(parser.ahead(2), "" | "=" | ".") =>
        {
            Ok(set_catalog(parser))
        }
        "use" if parser.kind_ahead(1) == TokenKind::String => Ok(set_catalog(parser)),
        "use" | "\\u" => parser.use_database(),
        "source" | "\\." => parser.include(),
        "set" => parser.set_variables(setting),
        "cache" if parser.eat("cache") => parser.query_or_dml(),
        "prepare" | "execute" | "call" | "recover" | "restore" => {
            parser.not_modelled(StatementKind::Other, "this kind of statement")
        }
        _ => parser.expected("a statement"),
    }
}

/// Tells `INSERT INTO FILES("path" = ...)` from `INSERT INTO files (a)`.
fn is_unload(parser: &Parser) -> bool {
    matches!(parser.ahead(2), "files" | "blackhole")
        && parser.ahead(3) == "("
        && matches!(parser.kind_ahead(4), TokenKind::String | TokenKind::Symbol)
}

/// `INSERT INTO FILES(...)` and `INSERT INTO BLACKHOLE()`.
fn unload(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance_by(2);
    let destination = if parser.eat_all("blackhole ( )") {
        Destination::Nowhere
    } else {
        Destination::File(tables::files(parser)?)
    };
    if parser.eat_all("with label") {
        parser.advance();
    }
    parser.after("properties", properties)?;
    let source = ExportSource::Query(Box::new(parser.query()?));
    Ok(Statement::Export {
        kind: StatementKind::Insert,
        source,
        destination: Some(destination),
    })
}

fn create(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    let or_replace = parser.eat_all("or replace");
    let is_temporary = parser.eat("temporary");
    parser.eat("external");
    match parser.peek() {
        "table" if parser.eat("table") => create_table(parser, is_temporary, or_replace),
        "view" if parser.eat("view") => parser.create_relation(ObjectKind::View, false, or_replace),
        _ if parser.eat_all("materialized view") => materialized_views::create(parser, or_replace),
        "index" if parser.eat("index") => parser.create_index(false, or_replace),
        _ if parser.eat_any(&["database", "schema"]) => parser.create_database(or_replace),
        _ if parser.eat_all("routine load") => jobs::routine_load(parser),
        "pipe" => task_or_pipe(parser, StatementKind::CreatePipe),
        "dictionary" => parser.not_modelled(StatementKind::Create, "the dictionary's source"),
        _ => parser.expected("a kind of object"),
    }
}

/// From the name on. From Iceberg's `format-version` 3 on, a table has two columns more.
fn create_table(parser: &mut Parser, is_temporary: bool, or_replace: bool) -> Parsed<Statement> {
    let mut table = parser.create_head(ObjectKind::Table, is_temporary, or_replace)?;
    table.elements = parser.elements()?;
    let (source, start) = (parser.source(), parser.place());
    parser.create_tail(&mut table)?;
    let word = |place| source.word(place).trim_matches(['\'', '"']);
    if (start..parser.place())
        .any(|place| word(place) == "format-version" && word(place + 2) >= "3")
    {
        table.hidden_columns = &["_row_id", "_last_updated_sequence_number"];
    }
    Ok(Ddl::CreateRelation(table).into())
}

fn alter(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    if parser.eat("database") {
        let object = ObjectName::new(ObjectClass::Namespace, parser.name()?);
        parser.expect("rename")?;
        return Ok(Ddl::Rename {
            object,
            if_exists: false,
            to: NewName::Name(parser.ident()?),
        }
        .into());
    }
    if parser.is_at("routine load") {
        return parser.not_modelled(StatementKind::Alter, "a change to a routine load");
    }
    if parser.eat_all("materialized view") {
        return parser.alter_relation(ObjectKind::MaterializedView);
    }
    if !parser.eat("view") {
        parser.expect("table")?;
        return parser.alter_relation(ObjectKind::Table);
    }
    let source = parser.source();
    let has_query =
        (parser.place()..source.end()).any(|place| matches!(source.word(place), "as" | "select"));
    if has_query {
        parser.create_relation(ObjectKind::View, false, true)
    } else {
        parser.alter_relation(ObjectKind::View)
    }
}

/// A task or a pipe has the lineage of the statement after its AS.
fn task_or_pipe(parser: &mut Parser, kind: StatementKind) -> Parsed<Statement> {
    parser.skip_until(&["as"])?;
    parser.expect("as")?;
    if !(parser.is_at("create table") || matches!(parser.peek(), "insert" | "cache")) {
        return parser.expected("INSERT or CREATE TABLE");
    }
    Ok(Statement::Wrapper {
        kind,
        statement: parser.inner_statement()?,
    })
}

fn explain(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    parser.eat("values");
    while !parser.is_at_end()
        && !parser.is_at_statement()
        && !matches!(parser.peek(), "create" | "refresh")
    {
        parser.advance();
    }
    // Even EXPLAIN ANALYZE aborts the transaction of its INSERT.
    Ok(Statement::Explain {
        runs: false,
        statement: parser.inner_statement()?,
    })
}

/// `SET CATALOG hive`, or `USE 'catalog hive'`.
fn set_catalog(parser: &mut Parser) -> Statement {
    parser.advance();
    let is_bare = parser.eat("catalog");
    let words = parser.source().identifier(parser.advance());
    let catalog = if is_bare {
        &words
    } else {
        words.split_whitespace().last().unwrap_or_default()
    };
    Statement::Session(SessionCommand::SetCatalog(catalog.into()))
}

/// What the setting at `name` does. `SET GLOBAL` changes the session's own value too.
fn setting(parser: &Parser, name: TokenIndex) -> Setting {
    let source = parser.source();
    let value = source.word(name + 2).trim_matches(['\'', '"']);
    match source.word(name).rsplit(['@', '.']).next() {
        Some("enable_groupby_use_output_alias") => {
            Setting::GroupByAliases(matches!(value, "true" | "on" | "1"))
        }
        Some("sql_dialect") => Setting::OtherDialect(!matches!(value, "starrocks" | "default")),
        _ => Setting::Other,
    }
}
