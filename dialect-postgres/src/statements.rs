//! Tells statements apart, and reads those that are PostgreSQL's own.

use dialect_common::lex::Kind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::syntax::{Body, Cte, Element, Load, LoadSource, Name, Query, Select, With};
use dialect_common::{Parsed, Reader, Walker};
use lineage_core::result::{ObjectKind, StatementKind};

use crate::{routines, session};

/// Words that may stand between CREATE and what it creates.
const MODIFIERS: &[&str] = &[
    "or",
    "replace",
    "global",
    "local",
    "temp",
    "temporary",
    "unlogged",
    "recursive",
    "materialized",
    "foreign",
    "constraint",
];

/// The first words of the objects that have no columns.
const INERT_OBJECTS: &[&str] = &[
    "access",
    "cast",
    "collation",
    "conversion",
    "data",
    "database",
    "default",
    "domain",
    "event",
    "extension",
    "group",
    "index",
    "language",
    "large",
    "operator",
    "policy",
    "procedural",
    "publication",
    "role",
    "sequence",
    "server",
    "statistics",
    "system",
    "tablespace",
    "text",
    "transform",
    "trusted",
    "unique",
    "user",
];

/// Objects that take columns and views along when they are dropped with CASCADE.
const COLUMN_HOLDERS: &[&str] = &["type", "domain", "extension", "collation", "aggregate"];

/// Objects whose definitions are code.
const ROUTINES: &[&str] = &[
    "function",
    "procedure",
    "routine",
    "trigger",
    "rule",
    "policy",
];

pub(crate) fn skips(head: &[&str]) -> Option<StatementKind> {
    let object = || {
        head[1..]
            .iter()
            .copied()
            .find(|word| !MODIFIERS.contains(word))
            .unwrap_or_default()
    };
    let is_inert = match head[0] {
        "select" | "with" | "insert" => false,
        "grant" | "revoke" | "comment" | "analyze" | "analyse" | "vacuum" | "checkpoint"
        | "close" | "cluster" | "deallocate" | "fetch" | "move" | "listen" | "unlisten"
        | "notify" | "load" | "lock" | "reassign" | "reindex" | "release" | "security" | "show" => {
            true
        }
        "prepare" => head[1] == "transaction",
        "set" | "reset" => !head[1..3].iter().any(|word| session::is_followed(word)),
        "create" if object() == "policy" => false,
        "drop" if ROUTINES.contains(&head[1]) || COLUMN_HOLDERS.contains(&head[1]) => false,
        "create" if object() == "schema" => !head[1..].contains(&"create"),
        "create" => INERT_OBJECTS.contains(&object()) && !head[1..].contains(&"create"),
        "alter" | "drop" => match object() {
            "function" | "procedure" | "routine" | "aggregate" | "trigger" | "rule"
            | "subscription" => true,
            "type" => !head.contains(&"attribute"),
            "schema" => head[0] == "alter" && !head.contains(&"rename"),
            "table" | "view" => {
                head[0] == "alter"
                    && head.contains(&"all")
                    && head.contains(&"tablespace")
                    && head.contains(&"in")
            }
            object => INERT_OBJECTS.contains(&object),
        },
        command => command.starts_with('\\') && !session::COMMANDS.contains(&command),
    };
    is_inert.then(|| inert_kind(head[0], head))
}

pub(crate) fn statement(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    let last = reader.source().end().saturating_sub(1);
    if reader.source().word(last) == "\\gexec" {
        return statements::not_modelled(
            reader,
            walker,
            StatementKind::Execute,
            "the SQL that this query builds for \\gexec",
        );
    }
    match reader.peek() {
        "select" if session::set_config(reader, walker) => statements::query(reader, walker),
        _ if reader.is_at_statement() => statements::query(reader, walker),
        "create" => create(reader, walker),
        "alter" => alter(reader, walker),
        "drop" if ROUTINES.contains(&reader.ahead(1)) => {
            statements::drop_routine(reader, walker, routines::signature)
        }
        "drop" if reader.ahead(1) == "owned" => {
            statements::not_modelled(reader, walker, StatementKind::Drop, "what the role owns")
        }
        "drop" if COLUMN_HOLDERS.contains(&reader.ahead(1)) => drop_column_holder(reader, walker),
        "drop" => statements::drop(reader, walker),
        "copy" => copy(reader, walker),
        "explain" => explain(reader, walker),
        "prepare" => around(reader, walker, "as", StatementKind::Prepare),
        "declare" => around(reader, walker, "for", StatementKind::Declare),
        "truncate" => statements::truncate(reader, walker),
        "refresh" => {
            reader.expect("refresh materialized view")?;
            reader.eat("concurrently");
            statements::touch(reader, walker, StatementKind::RefreshMaterializedView)
        }
        "call" => {
            statements::not_modelled(reader, walker, StatementKind::Call, "the procedure's body")
        }
        "do" => routines::block(reader, walker),
        "execute" => {
            statements::not_modelled(reader, walker, StatementKind::Execute, "what EXECUTE runs")
        }
        "import" => {
            statements::not_modelled(reader, walker, StatementKind::Other, "the imported schema")
        }
        _ => session::statement(reader, walker),
    }
}

/// Reads TEMPORARY or UNLOGGED, and says whether it was the first.
pub(crate) fn persistence(reader: &mut Reader) -> bool {
    // `SELECT a INTO temp FROM t` creates a table named temp.
    if reader.kind_ahead(1) == Kind::Symbol || matches!(reader.ahead(1), "from" | "") {
        return false;
    }
    reader.eat_any(&["global", "local", "unlogged"]);
    reader.eat_any(&["temp", "temporary"])
}

fn create(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Create;
    reader.advance();
    reader.eat_all("or replace");
    let temporary = persistence(reader);
    reader.eat_any(&["foreign", "constraint"]);
    if reader.eat_all("materialized view") {
        return statements::create(reader, walker, ObjectKind::MaterializedView, temporary);
    }
    if reader.eat_all("recursive view") {
        return recursive_view(reader, walker, temporary);
    }
    let object = reader.peek();
    if !matches!(
        object,
        "table"
            | "view"
            | "function"
            | "procedure"
            | "aggregate"
            | "type"
            | "trigger"
            | "rule"
            | "schema"
            | "subscription"
            | "policy"
    ) {
        return reader.expected("a kind of object");
    }
    reader.advance();
    let routine = |reader: &mut Reader, walker: &mut Walker, kind, what| {
        walker.analysis.kind = kind;
        let routine = routines::signature(reader, walker, object)?;
        statements::create_routine(reader, walker, routine, what)
    };
    match object {
        "table" => table(reader, walker, temporary),
        "view" => statements::create(reader, walker, ObjectKind::View, temporary),
        "function" => routines::function(reader, walker),
        "aggregate" => routines::aggregate(reader, walker),
        "type" => routines::data_type(reader, walker),
        "procedure" => routine(
            reader,
            walker,
            StatementKind::CreateProcedure,
            "the procedure's body",
        ),
        "policy" => routine(
            reader,
            walker,
            StatementKind::Create,
            "the policy's condition",
        ),
        "trigger" => routine(
            reader,
            walker,
            StatementKind::CreateTrigger,
            "the trigger's function",
        ),
        "rule" => routine(
            reader,
            walker,
            StatementKind::CreateRule,
            "the rule's action",
        ),
        "schema" => statements::not_modelled(
            reader,
            walker,
            StatementKind::CreateSchema,
            "what CREATE SCHEMA creates within it",
        ),
        _ => statements::not_modelled(
            reader,
            walker,
            StatementKind::Create,
            "what the subscription copies",
        ),
    }
}

fn table(reader: &mut Reader, walker: &mut Walker, temporary: bool) -> Parsed<()> {
    let mut create = statements::create_head(reader, walker, ObjectKind::Table, temporary)?;
    create
        .elements
        .extend(reader.after("of", Reader::name)?.map(Element::OfType));
    create.elements.extend(
        reader
            .after("partition of", Reader::name)?
            .map(Element::PartitionOf),
    );
    create.elements.extend(reader.elements()?);
    create.elements.extend(
        reader
            .after("inherits", |reader| reader.group(Reader::name))?
            .into_iter()
            .flatten()
            .map(Element::Parent),
    );
    let source = reader.source();
    let first_as = (reader.place()..source.end()).find(|&place| source.word(place) == "as");
    if first_as.is_some_and(|place| source.word(place + 1) == "execute") {
        return statements::create_unknown(reader, walker, &create, "what EXECUTE runs");
    }
    let options = reader.place();
    reader.create_tail(&mut create)?;
    walker.create(&create);
    if (options..source.end())
        .any(|place| source.word(place) == "commit" && source.word(place + 1) == "drop")
    {
        let table = source.with_parts(create.name, |parts| walker.definitions.home(parts, true));
        walker.definitions.drop_on_commit(table);
    }
    Ok(())
}

/// `CREATE RECURSIVE VIEW v (a) AS q` is `CREATE VIEW v AS WITH RECURSIVE v (a) AS (q) TABLE v`.
fn recursive_view(reader: &mut Reader, walker: &mut Walker, temporary: bool) -> Parsed<()> {
    let mut create = statements::create_head(reader, walker, ObjectKind::View, temporary)?;
    let (name, columns) = (create.name.last(), reader.group(Reader::ident)?);
    reader.create_tail(&mut create)?;
    create.query = create.query.take().map(|query| Query {
        with: Some(With {
            is_recursive: true,
            ctes: vec![
                Cte {
                    name,
                    columns,
                    query,
                    traversals: Vec::new(),
                }
                .into(),
            ],
        }),
        ..Body::Select(Box::new(Select::all_of(Name::single(name)))).into()
    });
    walker.create(&create);
    Ok(())
}

fn alter(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Alter;
    reader.advance();
    if reader.eat("schema") {
        let name = reader.name()?;
        reader.expect("rename to")?;
        let to = reader.name()?;
        return reader.end().map(|()| walker.change_schema(name, Some(to)));
    }
    if reader.eat("type") {
        return routines::alter_type(reader, walker);
    }
    reader.eat_any(&["foreign", "materialized"]);
    let kind = if reader.eat("view") {
        StatementKind::AlterView
    } else {
        reader.expect("table").map(|()| StatementKind::AlterTable)?
    };
    statements::alter(reader, walker, kind)
}

fn drop_column_holder(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Drop;
    reader.advance_to(reader.place() + 2);
    reader.eat_all("if exists");
    reader.list(|reader| statements::routine_name(reader).map(|_| reader.skip_group()))?;
    if reader.eat("cascade") {
        walker.not_modelled("what CASCADE drops", 0);
    } else {
        walker.analysis.is_inert = true;
        reader.eat("restrict");
    }
    reader.end()
}

/// PREPARE and DECLARE have the lineage of the statement that follows `keyword`.
fn around(
    reader: &mut Reader,
    walker: &mut Walker,
    keyword: &str,
    kind: StatementKind,
) -> Parsed<()> {
    reader.skip_until(&[keyword])?;
    reader.expect(keyword)?;
    statements::around(reader, walker, kind)
}

fn explain(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    let (source, start) = (reader.source(), reader.advance());
    if reader.peek() == "(" && !source.holds_query(reader.place()) {
        reader.skip();
    }
    while reader.eat_any(&["analyze", "analyse", "verbose"]) {}
    let is_on = |place| {
        !matches!(
            source.word(place + 1).trim_matches('\''),
            "false" | "off" | "0"
        )
    };
    let runs = (start..reader.place())
        .any(|place| matches!(source.word(place), "analyze" | "analyse") && is_on(place));
    walker.analysis.is_dry_run = !runs;
    statements::around(reader, walker, StatementKind::Explain)
}

fn copy(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Copy;
    reader.advance();
    let relation = if reader.eat("(") {
        let query = reader.statement()?;
        reader.expect(") to")?;
        let location = copy_location(reader)?;
        reader.end()?;
        (walker.query(&query), location)
    } else {
        reader.eat("binary");
        let (table, columns) = (reader.name()?, reader.optional_idents()?);
        if reader.eat("from") {
            let mut load = Load::new(
                table,
                LoadSource::Locations(copy_location(reader)?.into_iter().collect()),
            );
            load.fields = (!columns.is_empty()).then_some(columns);
            load.filter = reader.after("where", Reader::spanned)?;
            return reader.end().map(|()| walker.load(&load));
        }
        reader.expect("to")?;
        let location = copy_location(reader)?;
        reader.end()?;
        (walker.table_columns(table, &columns), location)
    };
    match relation {
        (relation, Some(location)) => walker.export(&relation, &location),
        (relation, None) => walker.analysis.set_result(&relation),
    }
    Ok(())
}

/// The file or program of a COPY, or `None` for the client. Reads the options after it.
fn copy_location(reader: &mut Reader) -> Parsed<Option<String>> {
    reader.eat("program");
    let (source, start) = (reader.source(), reader.place());
    let location = match reader.kind() {
        Kind::String => Some(reader.string()?),
        Kind::End => return reader.expected("a file, STDIN or STDOUT"),
        _ if reader.eat_any(&["stdin", "stdout", "pstdin", "pstdout"]) => None,
        // psql's `\copy t FROM data/t.csv` needs no quotes.
        _ => {
            reader.advance();
            while source.is_adjacent(reader.place()) {
                reader.advance();
            }
            Some(source.typed_run(reader.since(start)).to_owned())
        }
    };
    reader.skip_until(&["where"]).map(|()| location)
}
