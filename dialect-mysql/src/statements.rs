//! Tells statements apart, and reads those that are MySQL's own.

use dialect_common::lex::Kind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::syntax::Name;
use dialect_common::{Parsed, Reader, Walker};
use lineage_core::result::{ObjectKind, Signature, StatementKind};
use lineage_core::span::Place;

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

pub(crate) fn statement(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    match reader.peek() {
        _ if reader.is_at_statement() => statements::query(reader, walker),
        "replace" => statements::query(reader, walker),
        "create" | "alter" => define(reader, walker),
        "drop"
            if matches!(
                reader.ahead(1),
                "function" | "procedure" | "trigger" | "event"
            ) =>
        {
            statements::drop_routine(reader, walker, |reader, _, kind| routine(reader, kind))
        }
        "drop" => statements::drop(reader, walker),
        "rename" => rename(reader, walker),
        "load" => crate::load::load(reader, walker),
        "use" | "\\u" => statements::use_database(reader, walker),
        "source" | "\\." => statements::include(reader, walker),
        "explain" | "describe" | "desc" => explain(reader, walker),
        "set" => statements::set_variables(reader, walker, set_mode),
        "truncate" => statements::truncate(reader, walker),
        "do" => {
            walker.analysis.kind = StatementKind::Do;
            reader.advance();
            let values = reader.list(Reader::spanned)?;
            reader
                .end()
                .map(|()| values.iter().for_each(|value| _ = walker.compute(value)))
        }
        "call" => {
            statements::not_modelled(reader, walker, StatementKind::Call, "the procedure's body")
        }
        "prepare" => {
            statements::not_modelled(reader, walker, StatementKind::Prepare, "SQL in a string")
        }
        "execute" => {
            statements::not_modelled(reader, walker, StatementKind::Execute, "what EXECUTE runs")
        }
        "handler" | "import" => statements::not_modelled(
            reader,
            walker,
            StatementKind::Other,
            "this kind of statement",
        ),
        _ => reader.expected("a statement"),
    }
}

fn starts_explainable(word: &str) -> bool {
    matches!(
        word,
        "select" | "with" | "table" | "values" | "insert" | "replace" | "update" | "delete" | "("
    )
}

/// CREATE and ALTER, which take the same options before the kind of object.
fn define(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    let is_alter = reader.source().word(reader.advance()) == "alter";
    walker.analysis.kind = if is_alter {
        StatementKind::Alter
    } else {
        StatementKind::Create
    };
    reader.eat_all("or replace");
    let temporary = reader.eat("temporary");
    loop {
        if reader.eat_all("definer =") {
            reader.advance();
            reader.skip_group();
            if reader.kind() == Kind::Variable {
                reader.advance();
            }
        } else if reader.eat_all("algorithm =") || reader.eat_all("sql security") {
            reader.advance();
        } else if !reader.eat_any(&["ignore", "online", "aggregate"]) {
            break;
        }
    }
    let (kind, what) = match reader.peek() {
        "table" | "view" => {
            return match (reader.source().word(reader.advance()), is_alter) {
                ("table", true) => statements::alter(reader, walker, StatementKind::AlterTable),
                ("table", false) => {
                    statements::create(reader, walker, ObjectKind::Table, temporary)
                }
                _ => statements::create(reader, walker, ObjectKind::View, false),
            };
        }
        "json" => {
            reader.skip_until(&["view"])?;
            reader.expect("view")?;
            let create = statements::create_head(reader, walker, ObjectKind::View, false)?;
            return statements::create_unknown(
                reader,
                walker,
                &create,
                "a duality view's document",
            );
        }
        "function" => (StatementKind::CreateFunction, "the function's body"),
        "procedure" => (StatementKind::CreateProcedure, "the procedure's body"),
        "trigger" => (StatementKind::CreateTrigger, "the trigger's body"),
        "event" => (StatementKind::CreateEvent, "the event's body"),
        _ => return reader.expected("a kind of object"),
    };
    let object = reader.source().word(reader.advance());
    // ALTER EVENT keeps the body, unless DO gives a new one.
    if is_alter
        && !(reader.place()..reader.source().end()).any(|place| reader.source().word(place) == "do")
    {
        walker.analysis.is_inert = true;
        return reader.skip_rest();
    }
    walker.analysis.kind = kind;
    reader.eat_all("if not exists");
    let routine = routine(reader, object)?;
    statements::create_routine(reader, walker, routine, what)
}

/// Each kind of routine has its own names, and there are no overloads.
fn routine(reader: &mut Reader, kind: &str) -> Parsed<(Name, Signature)> {
    Ok((statements::routine_name(reader)?, Signature::of(kind)))
}

/// `RENAME TABLE a TO b, c TO a` renames from left to right.
fn rename(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::RenameTable;
    reader.advance();
    reader.eat_any(&["table", "tables"]);
    let pairs = reader.list(|reader| {
        let from = reader.name()?;
        walker.altering(from);
        reader.expect("to")?;
        Ok((from, reader.name()?))
    })?;
    reader.end().map(|()| {
        pairs
            .into_iter()
            .for_each(|(from, to)| walker.rename(from, to))
    })
}

fn explain(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    reader.advance();
    walker.analysis.is_dry_run = reader.peek() != "analyze";
    while !reader.is_at_end() && !starts_explainable(reader.peek()) {
        reader.advance();
    }
    statements::around(reader, walker, StatementKind::Explain)
}

/// Follows the parts of `sql_mode` that change how later statements read.
fn set_mode(walker: &mut Walker, setting: &str, value: Place) {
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
    if source.kind(value) == Kind::Variable || source.word(value) == "default" {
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
