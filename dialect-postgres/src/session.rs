//! Settings, transactions and psql's commands, which change how later statements read.

use dialect_common::lex::TokenKind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::{Parsed, Parser, Walker};
use lineage_core::catalog::SearchPath;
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
];

/// Whether a SET or RESET of `setting` matters.
pub(crate) fn is_followed(setting: &str) -> bool {
    matches!(
        setting.trim_matches('"'),
        "search_path" | "schema" | "standard_conforming_strings" | "all"
    )
}

pub(crate) fn statement(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    let verb = parser.peek();
    match verb {
        "set" | "reset" => return set(parser, walker),
        "\\i" | "\\ir" | "\\include" | "\\include_relative" => {
            return statements::include(parser, walker);
        }
        "begin" | "start" | "savepoint" | "commit" | "end" | "rollback" | "abort" => {
            transaction(parser, walker)
        }
        "\\set" | "\\unset" => set_variable(parser, walker),
        "\\c" | "\\connect" => walker.definitions.end_script(),
        "discard" if parser.ahead(1) == "all" => walker.definitions.end_script(),
        "discard" if matches!(parser.ahead(1), "temp" | "temporary") => {
            walker.definitions.drop_temporary()
        }
        "discard" => {}
        _ => return parser.expected("a statement"),
    }
    walker.analysis.kind = inert_kind(verb, &[]);
    walker.analysis.is_inert = !verb.starts_with('\\');
    parser.skip_until(&["select"])?;
    parser.end()
}

/// Follows pg_dump's `SELECT pg_catalog.set_config('search_path', '', false)`. Returns whether it is one.
pub(crate) fn set_config(parser: &Parser, walker: &mut Walker) -> bool {
    let call = if parser.ahead(1) == "pg_catalog" {
        3
    } else {
        1
    };
    let sets_path = parser.ahead(call) == "set_config"
        && parser.ahead(call + 2) == "'search_path'"
        && parser.kind_ahead(call + 4) == TokenKind::String;
    if sets_path {
        let list = parser.source().string(parser.place() + call + 4);
        let schema = |name: &str| {
            name.strip_prefix('"')
                .map_or(name.to_lowercase(), |quoted| {
                    quoted.trim_end_matches('"').into()
                })
        };
        set_path(
            walker,
            list.split(',').map(str::trim).map(schema).collect(),
            parser.ahead(call + 6) == "true",
        );
    }
    sets_path
}

fn set(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Set;
    let source = parser.source();
    let is_reset = source.word(parser.advance()) == "reset";
    let is_local = parser.eat("local");
    parser.eat("session");
    let setting = source.word(parser.advance()).trim_matches('"');
    if !is_followed(setting) {
        walker.analysis.is_inert = true;
        return parser.skip_rest();
    }
    parser.eat_any(&["to", "="]);
    let value = |parser: &mut Parser| match parser.kind() {
        TokenKind::Word | TokenKind::QuotedName | TokenKind::String | TokenKind::Number => {
            Ok(source.identifier(parser.advance()).into_owned())
        }
        _ => parser.name().map(|name| source.shown(name)),
    };
    let values = if is_reset || parser.eat("default") {
        None
    } else {
        Some(parser.list(value)?)
    };
    parser.end()?;
    match (setting, values) {
        ("standard_conforming_strings", values) => {
            walker.client.lexical.backslash_escapes =
                values.is_some_and(|values| matches!(&*values[0], "off" | "false" | "0"));
        }
        (_, Some(schemas)) => set_path(walker, schemas, is_local),
        (_, None) => walker.definitions.reset_search_path(),
    }
    Ok(())
}

fn set_path(walker: &mut Walker, mut schemas: Vec<String>, is_local: bool) {
    // The user's name is not known here.
    schemas.retain(|schema| !matches!(&**schema, "" | "$user"));
    let path = SearchPath {
        catalog: None,
        schemas,
    };
    if is_local {
        walker.definitions.set_local_path(path)
    } else {
        walker.definitions.search_path = path
    }
}

fn transaction(parser: &mut Parser, walker: &mut Walker) {
    let source = parser.source();
    let savepoint = source.identifier(source.end() - 1);
    let names_savepoint = (1..3).any(|ahead| parser.ahead(ahead) == "to");
    match parser.peek() {
        "begin" | "start" => walker.definitions.begin(""),
        "savepoint" => walker.definitions.begin(&savepoint),
        "commit" | "end" => walker.definitions.commit(),
        _ => walker
            .definitions
            .roll_back(if names_savepoint { &savepoint } else { "" }),
    }
}

/// `\set name value`. A value that a shell or another variable gives is not known here.
fn set_variable(parser: &Parser, walker: &mut Walker) {
    let line = parser.source().typed(parser.place() + 1);
    let (name, value) = line
        .split_once(char::is_whitespace)
        .map_or((line, ""), |(name, value)| (name, value.trim()));
    let value = value
        .strip_prefix('\'')
        .and_then(|quoted| quoted.strip_suffix('\''))
        .map_or(value.into(), |value| value.replace("''", "'"));
    if parser.peek() == "\\unset" || value.starts_with(['`', ':']) {
        walker.client.variables.remove(name);
    } else {
        walker.client.variables.insert(name.into(), value);
    }
}
