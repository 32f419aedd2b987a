//! Tells statements apart, and reads those that are PostgreSQL's own.

use dialect_common::lex::TokenKind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::syntax::{Body, Cte, Element, Load, LoadSource, Name, Query, Select, With};
use dialect_common::{Parsed, Parser, Walker};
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

pub(crate) fn statement(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    let last = parser.source().end().saturating_sub(1);
    if parser.source().word(last) == "\\gexec" {
        return statements::not_modelled(
            parser,
            walker,
            StatementKind::Execute,
            "the SQL that this query builds for \\gexec",
        );
    }
    match parser.peek() {
        "select" if session::set_config(parser, walker) => statements::query(parser, walker),
        _ if parser.is_at_statement() => statements::query(parser, walker),
        "create" => create(parser, walker),
        "alter" => alter(parser, walker),
        "drop" if ROUTINES.contains(&parser.ahead(1)) => {
            statements::drop_routine(parser, walker, routines::signature)
        }
        "drop" if parser.ahead(1) == "owned" => {
            statements::not_modelled(parser, walker, StatementKind::Drop, "what the role owns")
        }
        "drop" if COLUMN_HOLDERS.contains(&parser.ahead(1)) => drop_column_holder(parser, walker),
        "drop" => statements::drop(parser, walker),
        "copy" => copy(parser, walker),
        "explain" => explain(parser, walker),
        "prepare" => around(parser, walker, "as", StatementKind::Prepare),
        "declare" => around(parser, walker, "for", StatementKind::Declare),
        "truncate" => statements::truncate(parser, walker),
        "refresh" => {
            parser.expect("refresh materialized view")?;
            parser.eat("concurrently");
            statements::touch(parser, walker, StatementKind::RefreshMaterializedView)
        }
        "call" => {
            statements::not_modelled(parser, walker, StatementKind::Call, "the procedure's body")
        }
        "do" => routines::block(parser, walker),
        "execute" => {
            statements::not_modelled(parser, walker, StatementKind::Execute, "what EXECUTE runs")
        }
        "import" => {
            statements::not_modelled(parser, walker, StatementKind::Other, "the imported schema")
        }
        _ => session::statement(parser, walker),
    }
}

/// Reads TEMPORARY or UNLOGGED, and says whether it was the first.
pub(crate) fn persistence(parser: &mut Parser) -> bool {
    // `SELECT a INTO temp FROM t` creates a table named temp.
    if parser.kind_ahead(1) == TokenKind::Symbol || matches!(parser.ahead(1), "from" | "") {
        return false;
    }
    parser.eat_any(&["global", "local", "unlogged"]);
    parser.eat_any(&["temp", "temporary"])
}

fn create(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Create;
    parser.advance();
    parser.eat_all("or replace");
    let temporary = persistence(parser);
    parser.eat_any(&["foreign", "constraint"]);
    if parser.eat_all("materialized view") {
        return statements::create(parser, walker, ObjectKind::MaterializedView, temporary);
    }
    if parser.eat_all("recursive view") {
        return recursive_view(parser, walker, temporary);
    }
    let object = parser.peek();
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
        return parser.expected("a kind of object");
    }
    parser.advance();
    let routine = |parser: &mut Parser, walker: &mut Walker, kind, what| {
        walker.analysis.kind = kind;
        let routine = routines::signature(parser, walker, object)?;
        statements::create_routine(parser, walker, routine, what)
    };
    match object {
        "table" => table(parser, walker, temporary),
        "view" => statements::create(parser, walker, ObjectKind::View, temporary),
        "function" => routines::function(parser, walker),
        "aggregate" => routines::aggregate(parser, walker),
        "type" => routines::data_type(parser, walker),
        "procedure" => routine(
            parser,
            walker,
            StatementKind::CreateProcedure,
            "the procedure's body",
        ),
        "policy" => routine(
            parser,
            walker,
            StatementKind::Create,
            "the policy's condition",
        ),
        "trigger" => routine(
            parser,
            walker,
            StatementKind::CreateTrigger,
            "the trigger's function",
        ),
        "rule" => routine(
            parser,
            walker,
            StatementKind::CreateRule,
            "the rule's action",
        ),
        "schema" => statements::not_modelled(
            parser,
            walker,
            StatementKind::CreateSchema,
            "what CREATE SCHEMA creates within it",
        ),
        _ => statements::not_modelled(
            parser,
            walker,
            StatementKind::Create,
            "what the subscription copies",
        ),
    }
}

fn table(parser: &mut Parser, walker: &mut Walker, temporary: bool) -> Parsed<()> {
    let mut create = statements::create_head(parser, walker, ObjectKind::Table, temporary)?;
    create
        .elements
        .extend(parser.after("of", Parser::name)?.map(Element::OfType));
    create.elements.extend(
        parser
            .after("partition of", Parser::name)?
            .map(Element::PartitionOf),
    );
    create.elements.extend(parser.elements()?);
    create.elements.extend(
        parser
            .after("inherits", |parser| parser.group(Parser::name))?
            .into_iter()
            .flatten()
            .map(Element::Parent),
    );
    let source = parser.source();
    let first_as = (parser.place()..source.end()).find(|&place| source.word(place) == "as");
    if first_as.is_some_and(|place| source.word(place + 1) == "execute") {
        return statements::create_unknown(parser, walker, &create, "what EXECUTE runs");
    }
    let options = parser.place();
    parser.create_tail(&mut create)?;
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
fn recursive_view(parser: &mut Parser, walker: &mut Walker, temporary: bool) -> Parsed<()> {
    let mut create = statements::create_head(parser, walker, ObjectKind::View, temporary)?;
    let (name, columns) = (create.name.last(), parser.group(Parser::ident)?);
    parser.create_tail(&mut create)?;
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

fn alter(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Alter;
    parser.advance();
    if parser.eat("schema") {
        let name = parser.name()?;
        parser.expect("rename to")?;
        let to = parser.name()?;
        return parser.end().map(|()| walker.change_schema(name, Some(to)));
    }
    if parser.eat("type") {
        return routines::alter_type(parser, walker);
    }
    parser.eat_any(&["foreign", "materialized"]);
    let kind = if parser.eat("view") {
        StatementKind::AlterView
    } else {
        parser.expect("table").map(|()| StatementKind::AlterTable)?
    };
    statements::alter(parser, walker, kind)
}

fn drop_column_holder(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Drop;
    parser.advance_to(parser.place() + 2);
    parser.eat_all("if exists");
    parser.list(|parser| statements::routine_name(parser).map(|_| parser.skip_group()))?;
    if parser.eat("cascade") {
        walker.not_modelled("what CASCADE drops", 0);
    } else {
        walker.analysis.is_inert = true;
        parser.eat("restrict");
    }
    parser.end()
}

/// PREPARE and DECLARE have the lineage of the statement that follows `keyword`.
fn around(
    parser: &mut Parser,
    walker: &mut Walker,
    keyword: &str,
    kind: StatementKind,
) -> Parsed<()> {
    parser.skip_until(&[keyword])?;
    parser.expect(keyword)?;
    statements::around(parser, walker, kind)
}

fn explain(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    let (source, start) = (parser.source(), parser.advance());
    if parser.peek() == "(" && !source.holds_query(parser.place()) {
        parser.skip();
    }
    while parser.eat_any(&["analyze", "analyse", "verbose"]) {}
    let is_on = |place| {
        !matches!(
            source.word(place + 1).trim_matches('\''),
            "false" | "off" | "0"
        )
    };
    let runs = (start..parser.place())
        .any(|place| matches!(source.word(place), "analyze" | "analyse") && is_on(place));
    walker.analysis.is_dry_run = !runs;
    statements::around(parser, walker, StatementKind::Explain)
}

fn copy(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Copy;
    parser.advance();
    let relation = if parser.eat("(") {
        let query = parser.statement()?;
        parser.expect(") to")?;
        let location = copy_location(parser)?;
        parser.end()?;
        (walker.query(&query), location)
    } else {
        parser.eat("binary");
        let (table, columns) = (parser.name()?, parser.optional_idents()?);
        if parser.eat("from") {
            let mut load = Load::new(
                table,
                LoadSource::Locations(copy_location(parser)?.into_iter().collect()),
            );
            load.fields = (!columns.is_empty()).then_some(columns);
            load.filter = parser.after("where", Parser::spanned)?;
            return parser.end().map(|()| walker.load(&load));
        }
        parser.expect("to")?;
        let location = copy_location(parser)?;
        parser.end()?;
        (walker.table_columns(table, &columns), location)
    };
    match relation {
        (relation, Some(location)) => walker.export(&relation, &location),
        (relation, None) => walker.analysis.set_result(&relation),
    }
    Ok(())
}

/// The file or program of a COPY, or `None` for the client. Reads the options after it.
fn copy_location(parser: &mut Parser) -> Parsed<Option<String>> {
    parser.eat("program");
    let (source, start) = (parser.source(), parser.place());
    let location = match parser.kind() {
        TokenKind::String => Some(parser.string()?),
        TokenKind::End => return parser.expected("a file, STDIN or STDOUT"),
        _ if parser.eat_any(&["stdin", "stdout", "pstdin", "pstdout"]) => None,
        // psql's `\copy t FROM data/t.csv` needs no quotes.
        _ => {
            parser.advance();
            while source.is_adjacent(parser.place()) {
                parser.advance();
            }
            Some(source.typed_run(parser.since(start)).to_owned())
        }
    };
    parser.skip_until(&["where"]).map(|()| location)
}
