//! Tells statements apart, and reads those that are MySQL's own.

use dialect_common::lex::TokenKind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::syntax::Name;
use dialect_common::{Parsed, Parser, Walker};
use lineage_core::result::{ObjectKind, Signature, StatementKind};
use lineage_core::span::TokenIndex;

/// The first words of the objects that have no columns.
const INERT_OBJECTS: &[&str] = &[
    "index",
    "unique",
    "fulltext",
    "spatial",
    "user",
    "role",
    "server",
    "tablespace",
    "undo",
    "logfile",
    "resource",
    "instance",
    "library",
    "sequence",
];

pub(crate) fn skips(head: &[&str]) -> Option<StatementKind> {
    let is_inert = match head[0] {
        "select" | "with" | "insert" => false,
        "grant" | "revoke" | "begin" | "start" | "stop" | "commit" | "rollback" | "savepoint"
        | "release" | "xa" | "lock" | "unlock" | "show" | "analyze" | "check" | "checksum"
        | "optimize" | "repair" | "flush" | "kill" | "reset" | "purge" | "change" | "binlog"
        | "cache" | "install" | "uninstall" | "help" | "deallocate" | "shutdown" | "restart"
        | "clone" | "get" | "signal" => true,
        "set" => {
            matches!(
                head[1],
                "names" | "charset" | "character" | "password" | "role" | "default" | "resource"
            ) || head[1..3].contains(&"transaction")
        }
        "load" => head[1] == "index",
        "rename" => head[1] == "user",
        "create" | "alter" => {
            INERT_OBJECTS.contains(&head[1])
                || matches!(head[1], "database" | "schema")
                || (head[0] == "alter" && matches!(head[1], "function" | "procedure"))
        }
        "drop" => INERT_OBJECTS.contains(&head[1]) || head[1] == "prepare",
        // `DESCRIBE t` only shows the columns.
        "explain" | "describe" | "desc" => {
            head[1] == "for" || !head[1..].iter().any(|word| starts_explainable(word))
        }
        command => command.starts_with('\\') && !matches!(command, "\\." | "\\u"),
    };
    is_inert.then(|| inert_kind(head[0], head))
}

pub(crate) fn statement(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    match parser.peek() {
        _ if parser.is_at_statement() => statements::query(parser, walker),
        "replace" => statements::query(parser, walker),
        "create" | "alter" => define(parser, walker),
        "drop"
            if matches!(
                parser.ahead(1),
                "function" | "procedure" | "trigger" | "event"
            ) =>
        {
            statements::drop_routine(parser, walker, |parser, _, kind| routine(parser, kind))
        }
        "drop" => statements::drop(parser, walker),
        "rename" => rename(parser, walker),
        "load" => crate::load::load(parser, walker),
        "use" | "\\u" => statements::use_database(parser, walker),
        "source" | "\\." => statements::include(parser, walker),
        "explain" | "describe" | "desc" => explain(parser, walker),
        "set" => statements::set_variables(parser, walker, set_mode),
        "truncate" => statements::truncate(parser, walker),
        "do" => {
            walker.analysis.kind = StatementKind::Do;
            parser.advance();
            let values = parser.list(Parser::spanned)?;
            parser
                .end()
                .map(|()| values.iter().for_each(|value| _ = walker.compute(value)))
        }
        "call" => {
            statements::not_modelled(parser, walker, StatementKind::Call, "the procedure's body")
        }
        "prepare" => {
            statements::not_modelled(parser, walker, StatementKind::Prepare, "SQL in a string")
        }
        "execute" => {
            statements::not_modelled(parser, walker, StatementKind::Execute, "what EXECUTE runs")
        }
        "handler" | "import" => statements::not_modelled(
            parser,
            walker,
            StatementKind::Other,
            "this kind of statement",
        ),
        _ => parser.expected("a statement"),
    }
}

fn starts_explainable(word: &str) -> bool {
    matches!(
        word,
        "select" | "with" | "table" | "values" | "insert" | "replace" | "update" | "delete" | "("
    )
}

/// CREATE and ALTER, which take the same options before the kind of object.
fn define(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    let is_alter = parser.source().word(parser.advance()) == "alter";
    walker.analysis.kind = if is_alter {
        StatementKind::Alter
    } else {
        StatementKind::Create
    };
    parser.eat_all("or replace");
    let temporary = parser.eat("temporary");
    loop {
        if parser.eat_all("definer =") {
            parser.advance();
            parser.skip_group();
            if parser.kind() == TokenKind::Variable {
                parser.advance();
            }
        } else if parser.eat_all("algorithm =") || parser.eat_all("sql security") {
            parser.advance();
        } else if !parser.eat_any(&["ignore", "online", "aggregate"]) {
            break;
        }
    }
    let (kind, what) = match parser.peek() {
        "table" | "view" => {
            return match (parser.source().word(parser.advance()), is_alter) {
                ("table", true) => statements::alter(parser, walker, StatementKind::AlterTable),
                ("table", false) => {
                    statements::create(parser, walker, ObjectKind::Table, temporary)
                }
                _ => statements::create(parser, walker, ObjectKind::View, false),
            };
        }
        "json" => {
            parser.skip_until(&["view"])?;
            parser.expect("view")?;
            let create = statements::create_head(parser, walker, ObjectKind::View, false)?;
            return statements::create_unknown(
                parser,
                walker,
                &create,
                "a duality view's document",
            );
        }
        "function" => (StatementKind::CreateFunction, "the function's body"),
        "procedure" => (StatementKind::CreateProcedure, "the procedure's body"),
        "trigger" => (StatementKind::CreateTrigger, "the trigger's body"),
        "event" => (StatementKind::CreateEvent, "the event's body"),
        _ => return parser.expected("a kind of object"),
    };
    let object = parser.source().word(parser.advance());
    // ALTER EVENT keeps the body, unless DO gives a new one.
    if is_alter
        && !(parser.place()..parser.source().end()).any(|place| parser.source().word(place) == "do")
    {
        walker.analysis.is_inert = true;
        return parser.skip_rest();
    }
    walker.analysis.kind = kind;
    parser.eat_all("if not exists");
    let routine = routine(parser, object)?;
    statements::create_routine(parser, walker, routine, what)
}

/// Each kind of routine has its own names, and there are no overloads.
fn routine(parser: &mut Parser, kind: &str) -> Parsed<(Name, Signature)> {
    Ok((statements::routine_name(parser)?, Signature::of(kind)))
}

/// `RENAME TABLE a TO b, c TO a` renames from left to right.
fn rename(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::RenameTable;
    parser.advance();
    parser.eat_any(&["table", "tables"]);
    let pairs = parser.list(|parser| {
        let from = parser.name()?;
        walker.altering(from);
        parser.expect("to")?;
        Ok((from, parser.name()?))
    })?;
    parser.end().map(|()| {
        pairs
            .into_iter()
            .for_each(|(from, to)| walker.rename(from, to))
    })
}

fn explain(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    parser.advance();
    walker.analysis.is_dry_run = parser.peek() != "analyze";
    while !parser.is_at_end() && !starts_explainable(parser.peek()) {
        parser.advance();
    }
    statements::around(parser, walker, StatementKind::Explain)
}

/// Follows the parts of `sql_mode` that change how later statements read.
fn set_mode(walker: &mut Walker, setting: &str, value: TokenIndex) {
    let source = walker.source;
    let scope = setting
        .strip_prefix("@@")
        .and_then(|name| name.split('.').next())
        .unwrap_or(source.word(value.wrapping_sub(3)));
    let is_global = matches!(scope, "global" | "persist" | "persist_only");
    if setting.rsplit(['@', '.']).next() != Some("sql_mode") || is_global {
        return;
    }
    let (lexical, initial) = (&mut walker.client.lexical, walker.client.initial_lexical);
    // A dump sets the mode back from a variable.
    if source.kind(value) == TokenKind::Variable || source.word(value) == "default" {
        return *lexical = initial;
    }
    // `CONCAT(@@sql_mode, ',ANSI_QUOTES')` adds to the mode, and `REPLACE(@@sql_mode, 'ANSI_QUOTES', '')` takes away.
    let end = source
        .outside_brackets(value)
        .find(|&place| matches!(source.word(place), "," | ""))
        .unwrap_or(value);
    let words = || (value..end).map(|place| source.word(place));
    let (keeps, removes) = (
        words().any(|word| word.ends_with("sql_mode")),
        words().any(|word| matches!(word, "replace" | "list_drop")),
    );
    let names = |mode: &str| {
        words().any(|text| text.split(['\'', '"', ',']).any(|word| word.trim() == mode))
    };
    let is_on = |is_named: bool, was_on: bool| if is_named { !removes } else { was_on };
    let had_quotes = if keeps {
        lexical.double_quotes_name
    } else {
        initial.double_quotes_name
    };
    lexical.double_quotes_name = is_on(names("ansi_quotes") || names("ansi"), had_quotes);
    lexical.backslash_escapes = !is_on(
        names("no_backslash_escapes"),
        keeps && !lexical.backslash_escapes,
    );
}
