//! Tells statements apart, and reads those that are StarRocks' own.

use dialect_common::lex::Kind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::syntax::Destination;
use dialect_common::{Parsed, Reader, Walker};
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

pub(crate) fn statement(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    match reader.peek() {
        "insert"
            if matches!(reader.ahead(2), "files" | "blackhole")
                && reader.ahead(3) == "("
                && matches!(reader.kind_ahead(4), Kind::String | Kind::Symbol) =>
        {
            unload(reader, walker)
        }
        _ if reader.is_at_statement() => statements::query(reader, walker),
        "create" => create(reader, walker),
        "alter" => alter(reader, walker),
        "drop" => statements::drop(reader, walker),
        "truncate" => statements::truncate(reader, walker),
        "refresh" => {
            reader.expect("refresh materialized view")?;
            statements::touch(reader, walker, StatementKind::RefreshMaterializedView)
        }
        "load" => jobs::broker_load(reader, walker),
        "export" => jobs::export(reader, walker),
        "submit" => job(reader, walker, StatementKind::SubmitTask),
        "explain" | "describe" | "desc" | "trace" => explain(reader, walker),
        "use" | "set"
            if reader.ahead(1) == "catalog" && !matches!(reader.ahead(2), "" | "=" | ".") =>
        {
            set_catalog(reader, walker)
        }
        "use" if reader.kind_ahead(1) == Kind::String => set_catalog(reader, walker),
        "use" | "\\u" => statements::use_database(reader, walker),
        "source" | "\\." => statements::include(reader, walker),
        "set" => statements::set_variables(reader, walker, |_, _, _| {}),
        "cache" if reader.eat("cache") => statements::query(reader, walker),
        "prepare" | "execute" | "call" | "recover" | "restore" => statements::not_modelled(
            reader,
            walker,
            StatementKind::Other,
            "this kind of statement",
        ),
        _ => reader.expected("a statement"),
    }
}

/// `INSERT INTO FILES(...)` and `INSERT INTO BLACKHOLE()`.
fn unload(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Insert;
    reader.advance_to(reader.place() + 2);
    let path = if reader.eat_all("blackhole ( )") {
        None
    } else {
        Some(tables::files(reader)?)
    };
    if reader.eat_all("with label") {
        reader.advance();
    }
    reader.after("properties", properties)?;
    let query = reader.query()?;
    reader.end()?;
    walker.statement(
        &query,
        Some(path.map_or(Destination::Nowhere, Destination::File)),
    );
    walker.analysis.kind = StatementKind::Insert;
    Ok(())
}

fn create(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Create;
    reader.advance();
    reader.eat_all("or replace");
    let temporary = reader.eat("temporary");
    reader.eat("external");
    match reader.peek() {
        "table" if reader.eat("table") => {
            statements::create(reader, walker, ObjectKind::Table, temporary)
        }
        "view" if reader.eat("view") => statements::create(reader, walker, ObjectKind::View, false),
        "materialized" if reader.eat_all("materialized view") => {
            statements::create(reader, walker, ObjectKind::MaterializedView, false)
        }
        "routine" if reader.eat_all("routine load") => jobs::routine_load(reader, walker),
        "pipe" => job(reader, walker, StatementKind::CreatePipe),
        "dictionary" => statements::not_modelled(
            reader,
            walker,
            StatementKind::Create,
            "the dictionary's source",
        ),
        _ => reader.expected("a kind of object"),
    }
}

fn alter(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Alter;
    reader.advance();
    if reader.eat("database") {
        let name = reader.name()?;
        reader.expect("rename")?;
        let to = reader.name()?;
        return reader.end().map(|()| walker.change_schema(name, Some(to)));
    }
    if reader.is_at("routine load") {
        return statements::not_modelled(
            reader,
            walker,
            StatementKind::Alter,
            "a change to a routine load",
        );
    }
    if reader.eat_all("materialized view") {
        return statements::alter(reader, walker, StatementKind::AlterView);
    }
    if !reader.eat("view") {
        return reader
            .expect("table")
            .and_then(|()| statements::alter(reader, walker, StatementKind::AlterTable));
    }
    let source = reader.source();
    match (reader.place()..source.end()).any(|place| matches!(source.word(place), "as" | "select"))
    {
        true => statements::create(reader, walker, ObjectKind::View, false),
        false => statements::alter(reader, walker, StatementKind::AlterView),
    }
}

/// A task or a pipe has the lineage of the statement after its AS.
fn job(reader: &mut Reader, walker: &mut Walker, kind: StatementKind) -> Parsed<()> {
    walker.analysis.kind = kind;
    reader.skip_until(&["as"])?;
    reader.expect("as")?;
    if !(reader.is_at("create table") || matches!(reader.peek(), "insert" | "cache")) {
        return reader.expected("INSERT or CREATE TABLE");
    }
    statements::around(reader, walker, kind)
}

fn explain(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    reader.advance();
    reader.eat("values");
    // Even EXPLAIN ANALYZE aborts the transaction of its INSERT.
    walker.analysis.is_dry_run = true;
    while !reader.is_at_end()
        && !reader.is_at_statement()
        && !matches!(reader.peek(), "create" | "refresh")
    {
        reader.advance();
    }
    statements::around(reader, walker, StatementKind::Explain)
}

fn set_catalog(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Set;
    reader.advance();
    // `SET CATALOG hive`, or `USE 'catalog hive'`.
    let is_bare = reader.eat("catalog");
    let words = reader.source().identifier(reader.advance());
    let catalog = if is_bare {
        &words
    } else {
        words.split_whitespace().last().unwrap_or_default()
    }
    .to_owned();
    reader.end()?;
    walker.definitions.search_path = lineage_core::catalog::SearchPath {
        catalog: Some(catalog),
        schemas: Vec::new(),
    };
    Ok(())
}
