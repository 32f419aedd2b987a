//! Settings, transactions and psql's commands, which change how later statements read.

use dialect_common::lex::Kind;
use dialect_common::statements::{self, inert_kind};
use dialect_common::{Parsed, Reader, Walker};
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

pub(crate) fn statement(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    let verb = reader.peek();
    match verb {
        "set" | "reset" => return set(reader, walker),
        "\\i" | "\\ir" | "\\include" | "\\include_relative" => {
            return statements::include(reader, walker);
        }
        "begin" | "start" | "savepoint" | "commit" | "end" | "rollback" | "abort" => {
            transaction(reader, walker)
        }
        "\\set" | "\\unset" => set_variable(reader, walker),
        "\\c" | "\\connect" => walker.definitions.end_script(),
        "discard" if reader.ahead(1) == "all" => walker.definitions.end_script(),
        "discard" if matches!(reader.ahead(1), "temp" | "temporary") => {
            walker.definitions.drop_temporary()
        }
        "discard" => {}
        _ => return reader.expected("a statement"),
    }
    walker.analysis.kind = inert_kind(verb, &[]);
    walker.analysis.is_inert = !verb.starts_with('\\');
    reader.skip_until(&["select"])?;
    reader.end()
}

/// Follows pg_dump's `SELECT pg_catalog.set_config('search_path', '', false)`. Returns whether it is one.
pub(crate) fn set_config(reader: &Reader, walker: &mut Walker) -> bool {
    let call = if reader.ahead(1) == "pg_catalog" {
        3
    } else {
        1
    };
    let sets_path = reader.ahead(call) == "set_config"
        && reader.ahead(call + 2) == "'search_path'"
        && reader.kind_ahead(call + 4) == Kind::String;
    if sets_path {
        let list = reader.source().string(reader.place() + call + 4);
        let schema = |name: &str| {
            name.strip_prefix('"')
                .map_or(name.to_lowercase(), |quoted| {
                    quoted.trim_end_matches('"').into()
                })
        };
        set_path(
            walker,
            list.split(',').map(str::trim).map(schema).collect(),
            reader.ahead(call + 6) == "true",
        );
    }
    sets_path
}

fn set(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Set;
    let source = reader.source();
    let is_reset = source.word(reader.advance()) == "reset";
    let is_local = reader.eat("local");
    reader.eat("session");
    let setting = source.word(reader.advance()).trim_matches('"');
    if !is_followed(setting) {
        walker.analysis.is_inert = true;
        return reader.skip_rest();
    }
    reader.eat_any(&["to", "="]);
    let value = |reader: &mut Reader| match reader.kind() {
        Kind::Word | Kind::QuotedName | Kind::String | Kind::Number => {
            Ok(source.identifier(reader.advance()).into_owned())
        }
        _ => reader.name().map(|name| source.shown(name)),
    };
    let values = if is_reset || reader.eat("default") {
        None
    } else {
        Some(reader.list(value)?)
    };
    reader.end()?;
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

fn transaction(reader: &mut Reader, walker: &mut Walker) {
    let source = reader.source();
    let savepoint = source.identifier(source.end() - 1);
    let names_savepoint = (1..3).any(|ahead| reader.ahead(ahead) == "to");
    match reader.peek() {
        "begin" | "start" => walker.definitions.begin(""),
        "savepoint" => walker.definitions.begin(&savepoint),
        "commit" | "end" => walker.definitions.commit(),
        _ => walker
            .definitions
            .roll_back(if names_savepoint { &savepoint } else { "" }),
    }
}

/// `\set name value`. A value that a shell or another variable gives is not known here.
fn set_variable(reader: &Reader, walker: &mut Walker) {
    let line = reader.source().typed(reader.place() + 1);
    let (name, value) = line
        .split_once(char::is_whitespace)
        .map_or((line, ""), |(name, value)| (name, value.trim()));
    let value = value
        .strip_prefix('\'')
        .and_then(|quoted| quoted.strip_suffix('\''))
        .map_or(value.into(), |value| value.replace("''", "'"));
    if reader.peek() == "\\unset" || value.starts_with(['`', ':']) {
        walker.client.variables.remove(name);
    } else {
        walker.client.variables.insert(name.into(), value);
    }
}
