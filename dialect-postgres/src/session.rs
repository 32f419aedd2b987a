//! Settings, transactions and psql's commands, which change how later statements read.

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{
    NewSearchPath, Quoting, SessionCommand, Setting, Statement, Switch, TransactionCommand,
};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;

/// The commands of psql that matter.
pub(crate) const COMMANDS: &[&str] = &[
    "\\i",
    "\\ir",
    "\\include",
    "\\include_relative",
    "\\set",
    "\\unset",
    "\\c",
    "\\connect",
    "\\gexec",
    "\\if",
    "\\endif",
];

/// Whether a SET or RESET of `setting` matters.
pub(crate) fn is_followed(setting: &str) -> bool {
    matches!(
        setting.trim_matches('"'),
        "search_path" | "schema" | "standard_conforming_strings" | "check_function_bodies" | "all"
    )
}

pub(crate) fn statement(parser: &mut Parser) -> Parsed<Statement> {
    // A command's second token is the rest of its line.
    let line = parser.source().typed(parser.place() + 1);
    let command = match (parser.peek(), parser.ahead(1)) {
        ("set" | "reset", _) => return set(parser),
        ("\\i" | "\\ir" | "\\include" | "\\include_relative", _) => return parser.include(),
        (
            "begin" | "start" | "savepoint" | "release" | "commit" | "end" | "rollback" | "abort",
            _,
        ) => {
            return transaction(parser).map(Statement::Transaction);
        }
        (command @ ("\\set" | "\\unset"), _) => set_variable(command, line),
        ("\\c" | "\\connect", _) => SessionCommand::Connect(database_of_connect(line)),
        ("\\if", _) => SessionCommand::StartBranches,
        ("\\endif", _) => SessionCommand::EndBranches,
        ("discard", "all") => SessionCommand::DiscardAll,
        ("discard", "temp" | "temporary") => SessionCommand::DiscardTemporary,
        ("discard", _) => return parser.inert(StatementKind::Other),
        _ => return parser.expected("a statement"),
    };
    parser.skip_until(&["select"])?;
    Ok(Statement::Session(command))
}

/// The path that pg_dump's `SELECT pg_catalog.set_config('search_path', '', false)` sets, if that is at hand.
pub(crate) fn path_of_set_config(parser: &Parser) -> Option<NewSearchPath> {
    let call = if parser.ahead(1) == "pg_catalog" {
        3
    } else {
        1
    };
    let sets_path = parser.peek() == "select"
        && parser.ahead(call) == "set_config"
        && parser.ahead(call + 2) == "'search_path'"
        && parser.kind_ahead(call + 4) == TokenKind::String;
    if !sets_path {
        return None;
    }
    let list = parser.source().string(parser.place() + call + 4);
    let schema = |name: &str| match name.strip_prefix('"') {
        Some(quoted) => quoted.trim_end_matches('"').into(),
        None => name.to_lowercase(),
    };
    let schemas = known_schemas(list.split(',').map(str::trim).map(schema).collect());
    Some(NewSearchPath {
        schemas: Some(schemas),
        is_local: parser.ahead(call + 6) == "true",
    })
}

/// What follows `SET setting`: its values, or `None` for DEFAULT.
pub(crate) fn setting_values(parser: &mut Parser) -> Parsed<Option<Vec<String>>> {
    let source = parser.source();
    parser.eat_any(&["to", "="]);
    if parser.eat("default") {
        return Ok(None);
    }
    let value = |parser: &mut Parser| match parser.kind() {
        TokenKind::Word | TokenKind::QuotedName | TokenKind::String | TokenKind::Number => {
            Ok(source.identifier(parser.advance()).into_owned())
        }
        _ => parser.name().map(|name| source.shown(name)),
    };
    parser.list(value).map(Some)
}

/// The user's name, which `"$user"` stands for, is not known here.
pub(crate) fn known_schemas(mut schemas: Vec<String>) -> Vec<String> {
    schemas.retain(|schema| !matches!(schema.as_str(), "" | "$user"));
    schemas
}

fn set(parser: &mut Parser) -> Parsed<Statement> {
    let source = parser.source();
    let is_reset = source.word(parser.advance()) == "reset";
    let is_local = parser.eat("local");
    parser.eat("session");
    let setting = source.word(parser.advance()).trim_matches('"');
    if !is_followed(setting) {
        return parser.inert(StatementKind::Set);
    }
    let values = if is_reset {
        None
    } else {
        setting_values(parser)?
    };
    let is_off = values
        .as_ref()
        .is_some_and(|values| matches!(values[0].as_str(), "off" | "false" | "0"));
    Ok(Statement::Session(match setting {
        "standard_conforming_strings" => SessionCommand::SetQuoting(Quoting {
            double_quotes_name: Switch::Keep,
            backslash_escapes: Switch::To(is_off),
        }),
        "check_function_bodies" => SessionCommand::Set(vec![Setting::BodyChecks(!is_off)]),
        _ => SessionCommand::SetSearchPath(NewSearchPath {
            schemas: values.map(known_schemas),
            is_local,
        }),
    }))
}

fn transaction(parser: &mut Parser) -> Parsed<TransactionCommand> {
    let verb = parser.source().word(parser.advance());
    let savepoint = |parser: &mut Parser| {
        if !parser.ahead(1).is_empty() {
            parser.eat("savepoint");
        }
        parser.label()
    };
    if verb == "savepoint" {
        return parser.label().map(TransactionCommand::Savepoint);
    } else if verb == "release" {
        return savepoint(parser).map(TransactionCommand::Release);
    }
    parser.eat_any(&["work", "transaction"]);
    if parser.eat("to") {
        return savepoint(parser).map(TransactionCommand::RollbackTo);
    }
    let and_chain = parser.eat_all("and chain");
    parser.skip_until(&["select", "update", "delete"])?;
    Ok(match verb {
        "begin" | "start" => TransactionCommand::Begin,
        "commit" | "end" => TransactionCommand::Commit { and_chain },
        _ => TransactionCommand::Rollback { and_chain },
    })
}

/// `\set name value`. A value that a shell or another variable gives is not known here.
fn set_variable(command: &str, line: &str) -> SessionCommand {
    let (name, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let value = value.trim();
    let quoted = value
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''));
    let value = quoted.map_or(value.into(), |quoted| quoted.replace("''", "'"));
    let is_known = command == "\\set" && !value.starts_with(['`', ':']);
    SessionCommand::SetClientVariable {
        name: name.into(),
        value: is_known.then_some(value),
    }
}

/// The database of `\connect shop user`, `\connect "dbname='shop'"` or `\connect postgres://host/shop`.
///
/// A `-` keeps the current one, and a variable's value is not known here.
fn database_of_connect(line: &str) -> Option<String> {
    let line = line.trim_end_matches(';');
    let rest = match line.split_once("dbname=") {
        Some((_, rest)) => rest,
        None => line
            .strip_prefix("-reuse-previous=")
            .map_or(line, |rest| rest.trim_start_matches(char::is_alphabetic)),
    };
    let rest = rest.trim_start();
    let name = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split(quote).next()?,
        _ => rest.split([' ', '\t', '"']).next()?,
    };
    let name = match name.split_once("://") {
        Some((_, address)) => address.split_once('/')?.1.split('?').next()?,
        None => name,
    };
    (name != "-" && !name.starts_with(':') && !name.contains('=')).then(|| name.into())
}
