//! Tells statements apart, and reads those that are MySQL's own.

use dialect_common::lex::TokenKind;
use dialect_common::parse::skipped_kind;
use dialect_common::syntax::{Content, Ddl, Language, Quoting, Setting, Statement, Switch};
use dialect_common::{Parsed, Parser};
use lineage_core::result::{ObjectKind, StatementKind};
use lineage_core::span::TokenIndex;

use crate::routines;

/// The first words of the objects that the schema does not hold.
const INERT_OBJECTS: &[&str] = &[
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
    let object = head[1..]
        .iter()
        .find(|word| !matches!(**word, "or" | "replace" | "temporary"));
    let is_inert = object.is_some_and(|object| INERT_OBJECTS.contains(object));
    let is_skipped = match head[0] {
        "select" | "with" | "insert" => false,
        "begin" => head[1] != "not",
        // MariaDB's `ANALYZE UPDATE ...` runs the statement.
        "analyze" => head[1] != "format" && (head[1] == "table" || !starts_explainable(head[1])),
        "grant" | "revoke" | "backup" | "start" | "stop" | "commit" | "rollback" | "savepoint"
        | "release" | "xa" | "lock" | "unlock" | "show" | "check" | "checksum" | "optimize"
        | "repair" | "flush" | "kill" | "reset" | "purge" | "change" | "binlog" | "cache"
        | "install" | "uninstall" | "help" | "deallocate" | "shutdown" | "restart" | "clone"
        | "get" | "signal" => true,
        "set" if head[1] == "statement" => false,
        "set" => {
            matches!(
                head[1],
                "names" | "charset" | "character" | "password" | "role" | "default" | "resource"
            ) || head[1..3].contains(&"transaction")
        }
        "load" => head[1] == "index",
        "rename" => head[1] == "user",
        "create" | "alter" => {
            is_inert
                || head[1..3] == ["spatial", "reference"]
                || (head[0] == "alter"
                    && matches!(head[1], "database" | "schema" | "function" | "procedure"))
        }
        "drop" => is_inert || matches!(head[1], "prepare" | "spatial"),
        // `DESCRIBE t` only shows the columns.
        "explain" | "describe" | "desc" => {
            head[1] == "for" || !head[1..].iter().any(|word| starts_explainable(word))
        }
        command => command.starts_with('\\') && !matches!(command, "\\." | "\\u"),
    };
    is_skipped.then(|| skipped_kind(head))
}

pub(crate) fn statement(parser: &mut Parser) -> Parsed<Statement> {
    match parser.peek() {
        _ if parser.is_at_statement() => parser.query_or_dml(),
        "replace" => parser.query_or_dml(),
        "create" | "alter" => create_or_alter(parser),
        "drop"
            if matches!(
                parser.ahead(1),
                "function" | "procedure" | "trigger" | "event"
            ) =>
        {
            routines::drop(parser)
        }
        "drop" => parser.drop_relations(),
        "rename" => rename(parser),
        "load" => crate::load::load(parser),
        "use" | "\\u" => parser.use_database(),
        "source" | "\\." => parser.include(),
        "explain" | "describe" | "desc" | "analyze" => explain(parser),
        "set" if parser.ahead(1) == "statement" && parser.kind_ahead(2).is_name() => {
            set_statement(parser)
        }
        // MariaDB runs what a stored program can hold.
        "begin" | "if" | "case" | "loop" | "while" | "repeat" | "for" => {
            parser.inline_body(Language::Procedural).map(Statement::Do)
        }
        "execute" if parser.ahead(1) == "immediate" && !matches!(parser.ahead(2), "" | "using") => {
            parser.inline_body(Language::Procedural).map(Statement::Do)
        }
        "set" => parser.set_variables(setting),
        "truncate" => parser.truncate(),
        "do" => {
            parser.advance();
            parser.list(Parser::spanned).map(Statement::Evaluate)
        }
        "call" => parser.call_statement(),
        "prepare" => parser.prepare_text(),
        "execute" => parser.execute_using(),
        "handler" | "import" => parser.not_modelled(StatementKind::Other, "this kind of statement"),
        _ => parser.expected("a statement"),
    }
}

/// MariaDB's `SET STATEMENT a = 1 FOR statement` is that statement.
fn set_statement(parser: &mut Parser) -> Parsed<Statement> {
    parser.skip_until(&["for"])?;
    parser.expect("for")?;
    let head: Vec<&str> = (0..8).map(|count| parser.ahead(count)).collect();
    match skips(&head) {
        Some(kind) => parser.inert(kind),
        None => Ok(*parser.inner_statement()?),
    }
}

fn starts_explainable(word: &str) -> bool {
    matches!(
        word,
        "select" | "with" | "table" | "values" | "insert" | "replace" | "update" | "delete" | "("
    )
}

/// CREATE and ALTER take the same options before the kind of object.
fn create_or_alter(parser: &mut Parser) -> Parsed<Statement> {
    let is_alter = parser.source().word(parser.advance()) == "alter";
    let or_replace = parser.eat_all("or replace") || is_alter;
    let is_temporary = parser.eat("temporary");
    let is_buffered = parser.is_at("algorithm = temptable");
    skip_object_options(parser);
    let is_unique = parser.eat("unique");
    match parser.peek() {
        "table" if is_alter && parser.eat("table") => parser.alter_relation(ObjectKind::Table),
        "table" if parser.eat("table") => {
            parser.create_relation(ObjectKind::Table, is_temporary, or_replace)
        }
        "view" if parser.eat("view") => {
            let mut create = parser.create_head(ObjectKind::View, false, or_replace)?;
            create.must_exist = is_alter;
            create.is_buffered = is_buffered;
            create.elements = parser.elements()?;
            parser.create_tail(&mut create)?;
            Ok(Ddl::CreateRelation(create).into())
        }
        "index" if parser.eat("index") => parser.create_index(is_unique, or_replace),
        _ if parser.eat_any(&["database", "schema"]) => parser.create_database(or_replace),
        "json" => {
            parser.skip_until(&["view"])?;
            parser.expect("view")?;
            let mut create = parser.create_head(ObjectKind::View, false, or_replace)?;
            parser.skip_rest()?;
            create.content = Content::Unknown("a duality view's document");
            Ok(Ddl::CreateRelation(create).into())
        }
        "event" if is_alter => routines::alter_event(parser),
        "function" | "procedure" | "trigger" | "event" => routines::create(parser, or_replace),
        _ => parser.expected("a kind of object"),
    }
}

/// `ALGORITHM = MERGE DEFINER = me@host SQL SECURITY INVOKER`.
fn skip_object_options(parser: &mut Parser) {
    loop {
        if parser.eat_all("definer =") {
            parser.advance();
            parser.skip_group();
            if parser.kind() == TokenKind::Variable {
                parser.advance();
            }
        } else if parser.eat_all("algorithm =") || parser.eat_all("sql security") {
            parser.advance();
        } else if !parser.eat_any(&[
            "ignore",
            "online",
            "aggregate",
            "fulltext",
            "spatial",
            "vector",
        ]) {
            return;
        }
    }
}

fn rename(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    parser.eat_any(&["table", "tables"]);
    parser.eat_all("if exists");
    let pairs = parser.list(|parser| {
        let from = parser.name()?;
        parser.skip_wait();
        parser.expect("to")?;
        Ok((from, parser.name()?))
    })?;
    Ok(Ddl::RenameTables(pairs).into())
}

fn explain(parser: &mut Parser) -> Parsed<Statement> {
    let runs = parser.source().word(parser.advance()) == "analyze" || parser.peek() == "analyze";
    while !parser.is_at_end() && !starts_explainable(parser.peek()) {
        parser.advance();
    }
    Ok(Statement::Explain {
        runs,
        statement: parser.inner_statement()?,
    })
}

/// What the setting at `name` does. Only the session's own settings matter to later statements.
pub(crate) fn setting(parser: &Parser, name: TokenIndex) -> Setting {
    let source = parser.source();
    let written = source.word(name);
    let scope = match written.strip_prefix("@@") {
        Some(qualified) => qualified.split('.').next().unwrap_or_default(),
        None => source.word(name.wrapping_sub(1)),
    };
    if matches!(scope, "global" | "persist" | "persist_only") {
        return Setting::Other;
    }
    let value = name + 2;
    match written.rsplit(['@', '.']).next() {
        Some("sql_mode") => {}
        Some("foreign_key_checks") => {
            return Setting::ForeignKeyChecks(!matches!(source.word(value), "0" | "off" | "false"));
        }
        _ => return Setting::Other,
    }
    // A dump sets the mode back from a variable.
    if source.kind(value) == TokenKind::Variable || source.word(value) == "default" {
        return Setting::Quoting(Quoting {
            double_quotes_name: Switch::Reset,
            backslash_escapes: Switch::Reset,
        });
    }
    // `CONCAT(@@sql_mode, ',ANSI_QUOTES')` adds to the mode, and `REPLACE(@@sql_mode, 'ANSI_QUOTES', '')` takes away.
    let end = source
        .outside_brackets(value)
        .find(|&place| matches!(source.word(place), "," | ";" | ""));
    let words: Vec<&str> = (value..end.unwrap_or(value))
        .map(|place| source.word(place))
        .collect();
    let keeps = words.iter().any(|word| word.ends_with("sql_mode"));
    let removes = words
        .iter()
        .any(|word| matches!(*word, "replace" | "list_drop"));
    let names = |mode: &str| {
        words
            .iter()
            .any(|text| text.split(['\'', '"', ',']).any(|word| word.trim() == mode))
    };
    // MariaDB then reads PL/SQL.
    if names("oracle") && !removes {
        return Setting::OtherDialect(true);
    }
    let otherwise = |switch| if keeps { Switch::Keep } else { switch };
    Setting::Quoting(Quoting {
        double_quotes_name: match names("ansi_quotes") || names("ansi") {
            true => Switch::To(!removes),
            false => otherwise(Switch::Reset),
        },
        backslash_escapes: match names("no_backslash_escapes") {
            true => Switch::To(removes),
            false => otherwise(Switch::To(true)),
        },
    })
}
