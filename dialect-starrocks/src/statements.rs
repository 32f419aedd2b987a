//! Tells statements apart, and reads those that are StarRocks' own.

use dialect_common::lex::TokenKind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::syntax::Destination;
use dialect_common::{Parsed, Parser, Walker};
use lineage_core::result::{ObjectKind, StatementKind};

use crate::clauses::properties;
use crate::{jobs, tables};

/// The first words of the objects that have no columns.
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
    "index",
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

pub(crate) fn skips(head: &[&str]) -> Option<StatementKind> {
    let object = if head[1..3] == ["or", "replace"] {
        head[3]
    } else {
        head[1]
    };
    let is_inert = match head[0] {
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
        "create" => {
            INERT_OBJECTS.contains(&object)
                || matches!(object, "database" | "schema")
                || (object == "external" && head[2] != "table")
        }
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
    is_inert.then(|| inert_kind(head[0], head))
}

pub(crate) fn statement(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    match parser.peek() {
        "insert"
            if matches!(parser.ahead(2), "files" | "blackhole")
                && parser.ahead(3) == "("
                && matches!(parser.kind_ahead(4), TokenKind::String | TokenKind::Symbol) =>
        {
            unload(parser, walker)
        }
        _ if parser.is_at_statement() => statements::query(parser, walker),
        "create" => create(parser, walker),
        "alter" => alter(parser, walker),
        "drop" => statements::drop(parser, walker),
        "truncate" => statements::truncate(parser, walker),
        "refresh" => {
            parser.expect("refresh materialized view")?;
            statements::touch(parser, walker, StatementKind::RefreshMaterializedView)
        }
        "load" => jobs::broker_load(parser, walker),
        "export" => jobs::export(parser, walker),
        "submit" => job(parser, walker, StatementKind::SubmitTask),
        "explain" | "describe" | "desc" | "trace" => explain(parser, walker),
        "use" | "set"
            if parser.ahead(1) == "catalog" && !matches!(parser.ahead(2), "" | "=" | ".") =>
        {
            set_catalog(parser, walker)
        }
        "use" if parser.kind_ahead(1) == TokenKind::String => set_catalog(parser, walker),
        "use" | "\\u" => statements::use_database(parser, walker),
        "source" | "\\." => statements::include(parser, walker),
        "set" => statements::set_variables(parser, walker, |_, _, _| {}),
        "cache" if parser.eat("cache") => statements::query(parser, walker),
        "prepare" | "execute" | "call" | "recover" | "restore" => statements::not_modelled(
            parser,
            walker,
            StatementKind::Other,
            "this kind of statement",
        ),
        _ => parser.expected("a statement"),
    }
}

/// `INSERT INTO FILES(...)` and `INSERT INTO BLACKHOLE()`.
fn unload(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Insert;
    parser.advance_to(parser.place() + 2);
    let path = if parser.eat_all("blackhole ( )") {
        None
    } else {
        Some(tables::files(parser)?)
    };
    if parser.eat_all("with label") {
        parser.advance();
    }
    parser.after("properties", properties)?;
    let query = parser.query()?;
    parser.end()?;
    walker.statement(
        &query,
        Some(path.map_or(Destination::Nowhere, Destination::File)),
    );
    walker.analysis.kind = StatementKind::Insert;
    Ok(())
}

fn create(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Create;
    parser.advance();
    parser.eat_all("or replace");
    let temporary = parser.eat("temporary");
    parser.eat("external");
    match parser.peek() {
        "table" if parser.eat("table") => {
            statements::create(parser, walker, ObjectKind::Table, temporary)
        }
        "view" if parser.eat("view") => statements::create(parser, walker, ObjectKind::View, false),
        "materialized" if parser.eat_all("materialized view") => {
            statements::create(parser, walker, ObjectKind::MaterializedView, false)
        }
        "routine" if parser.eat_all("routine load") => jobs::routine_load(parser, walker),
        "pipe" => job(parser, walker, StatementKind::CreatePipe),
        "dictionary" => statements::not_modelled(
            parser,
            walker,
            StatementKind::Create,
            "the dictionary's source",
        ),
        _ => parser.expected("a kind of object"),
    }
}

fn alter(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Alter;
    parser.advance();
    if parser.eat("database") {
        let name = parser.name()?;
        parser.expect("rename")?;
        let to = parser.name()?;
        return parser.end().map(|()| walker.change_schema(name, Some(to)));
    }
    if parser.is_at("routine load") {
        return statements::not_modelled(
            parser,
            walker,
            StatementKind::Alter,
            "a change to a routine load",
        );
    }
    if parser.eat_all("materialized view") {
        return statements::alter(parser, walker, StatementKind::AlterView);
    }
    if !parser.eat("view") {
        return parser
            .expect("table")
            .and_then(|()| statements::alter(parser, walker, StatementKind::AlterTable));
    }
    let source = parser.source();
    match (parser.place()..source.end()).any(|place| matches!(source.word(place), "as" | "select"))
    {
        true => statements::create(parser, walker, ObjectKind::View, false),
        false => statements::alter(parser, walker, StatementKind::AlterView),
    }
}

/// A task or a pipe has the lineage of the statement after its AS.
fn job(parser: &mut Parser, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    walker.analysis.kind = kind;
    parser.skip_until(&["as"])?;
    parser.expect("as")?;
    if !(parser.is_at("create table") || matches!(parser.peek(), "insert" | "cache")) {
        return parser.expected("INSERT or CREATE TABLE");
    }
    statements::around(parser, walker, kind)
}

fn explain(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    parser.advance();
    parser.eat("values");
    // Even EXPLAIN ANALYZE aborts the transaction of its INSERT.
    walker.analysis.is_dry_run = true;
    while !parser.is_at_end()
        && !parser.is_at_statement()
        && !matches!(parser.peek(), "create" | "refresh")
    {
        parser.advance();
    }
    statements::around(parser, walker, StatementKind::Explain)
}

fn set_catalog(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Set;
    parser.advance();
    // `SET CATALOG hive`, or `USE 'catalog hive'`.
    let is_bare = parser.eat("catalog");
    let words = parser.source().identifier(parser.advance());
    let catalog = if is_bare {
        &words
    } else {
        words.split_whitespace().last().unwrap_or_default()
    }
    .to_owned();
    parser.end()?;
    walker.definitions.search_path = lineage_core::catalog::SearchPath {
        catalog: Some(catalog),
        schemas: Vec::new(),
    };
    Ok(())
}
