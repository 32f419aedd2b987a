//! The built-in types, under the one name that the server shows each by.

use dialect_common::lex::TokenKind;
use dialect_common::source::Source;
use dialect_common::syntax::DataType;

use crate::keywords;

/// `int4` is `integer`, and `timestamptz(3)[]` is `timestamp(3) with time zone[]`. `None` if it may be a user's type.
pub(crate) fn spelling(source: &Source, written: DataType) -> Option<String> {
    if written.name.parts > 1 && source.word(written.name.first) != "pg_catalog" {
        return None;
    }
    let after_name = written.name.last() + 1..written.tokens.end;
    let has = |word| after_name.clone().any(|place| source.word(place) == word);
    let open = after_name.clone().find(|&place| source.word(place) == "(");
    let inside = open
        .into_iter()
        .flat_map(|open| open..=source.closing(open));
    let mut modifier: String = inside.map(|place| source.word(place)).collect();
    let word = source.identifier(written.name.last());
    let zone = if has("with") || word.ends_with("tz") {
        " with time zone"
    } else {
        " without time zone"
    };
    let (name, suffix) = match &*word {
        "char" if source.kind(written.name.last()) == TokenKind::QuotedName => ("\"char\"", ""),
        "int" | "int4" | "serial" | "serial4" => ("integer", ""),
        "int2" | "smallserial" | "serial2" => ("smallint", ""),
        "int8" | "bigserial" | "serial8" => ("bigint", ""),
        "bool" => ("boolean", ""),
        "decimal" | "dec" => ("numeric", ""),
        "float4" => ("real", ""),
        "float" | "float8" | "double" => {
            let bits = std::mem::take(&mut modifier);
            let is_single = bits
                .trim_matches(['(', ')'])
                .parse::<u32>()
                .is_ok_and(|bits| bits <= 24);
            (
                if is_single {
                    "real"
                } else {
                    "double precision"
                },
                "",
            )
        }
        "varchar" => ("character varying", ""),
        "character" | "char" | "nchar" | "national" if has("varying") => ("character varying", ""),
        "character" | "char" | "nchar" | "national" | "bpchar" => ("character", ""),
        "varbit" => ("bit varying", ""),
        "bit" if has("varying") => ("bit varying", ""),
        "timestamp" | "timestamptz" => ("timestamp", zone),
        "time" | "timetz" => ("time", zone),
        name if keywords::is_scalar_type(name) || is_pseudo_type(name) => (name, ""),
        _ => return None,
    };
    if modifier.is_empty() && matches!(name, "character" | "bit") && word != "bpchar" {
        modifier = "(1)".into();
    } else if name == "numeric" && !modifier.is_empty() && !modifier.contains(',') {
        modifier = modifier.replace(')', ",0)");
    }
    Some(format!(
        "{name}{modifier}{suffix}{}",
        if written.is_array { "[]" } else { "" }
    ))
}

/// The types that only a routine's parameter or result can have.
fn is_pseudo_type(name: &str) -> bool {
    matches!(
        name,
        "record"
            | "any"
            | "anyelement"
            | "anyarray"
            | "anynonarray"
            | "anyenum"
            | "anyrange"
            | "internal"
    ) || name.starts_with("anycompatible")
}
