//! The names that the server gives to select items with no alias.

use std::borrow::Cow;

use dialect_common::source::Source;
use dialect_common::syntax::{Callee, DataType, Expr, Name, Subquery};

/// A column or a function names an item. Failing that, the outermost cast or CASE around it does.
pub(crate) fn column_name(mut expr: &Expr, source: &Source, subquery: Option<&str>) -> String {
    let mut fallback: Option<Cow<str>> = None;
    let name: Option<Cow<str>> = loop {
        expr = match expr {
            Expr::Name(name) | Expr::Star(name) => break Some(source.identifier(name.last())),
            Expr::Field(_, Some(field)) => break Some(source.identifier(*field)),
            Expr::Call(call) => break Some(function_name(call.callee, source)),
            Expr::Row(_) => break Some("row".into()),
            Expr::Subquery(Subquery::Exists, _) => break Some("exists".into()),
            Expr::Subquery(Subquery::Array, _) => break Some("array".into()),
            Expr::Subquery(Subquery::Scalar, _) => break subquery.map(Into::into),
            Expr::Field(inner, None) | Expr::Subscript(inner, _) | Expr::Collate(inner, _) => inner,
            Expr::Cast(inner, data_type) => {
                fallback.get_or_insert_with(|| type_name(*data_type, source));
                inner
            }
            Expr::Case(case) => {
                fallback.get_or_insert("case".into());
                let Some(otherwise) = &case.otherwise else {
                    break None;
                };
                otherwise
            }
            _ => break None,
        }
    };
    name.or(fallback).map_or("?column?".into(), Cow::into_owned)
}

/// `trim(LEADING ...)` is a call of `ltrim`, and likewise for its other forms.
fn function_name(callee: Callee, source: &Source) -> Cow<'_, str> {
    match callee {
        Callee::Implied(function) => function.into(),
        Callee::Written(Name { first, parts: 1 }) if source.word(first) == "trim" => {
            match source.word(first + 2) {
                "leading" => "ltrim".into(),
                "trailing" => "rtrim".into(),
                _ => "btrim".into(),
            }
        }
        Callee::Written(name) => source.identifier(name.last()),
    }
}

/// The types that SQL spells with keywords go by the server's own names.
fn type_name(data_type: DataType, source: &Source) -> Cow<'_, str> {
    let tokens = data_type.tokens;
    let has = |word| (tokens.start..tokens.end).any(|place| source.word(place) == word);
    // `float(24)` and less is single precision.
    let is_single = || {
        source.word(tokens.start + 1) == "("
            && source
                .word(tokens.start + 2)
                .parse::<u32>()
                .is_ok_and(|bits| bits <= 24)
    };
    Cow::Borrowed(match source.word(tokens.start) {
        "int" | "integer" => "int4",
        "smallint" => "int2",
        "bigint" => "int8",
        "real" => "float4",
        "float" if is_single() => "float4",
        "float" | "double" => "float8",
        "decimal" | "dec" => "numeric",
        "boolean" => "bool",
        "bit" if has("varying") => "varbit",
        "character" | "char" | "nchar" | "national" if has("varying") => "varchar",
        "character" | "char" | "nchar" | "national" => "bpchar",
        "timestamp" if has("with") => "timestamptz",
        "time" if has("with") => "timetz",
        _ => return source.identifier(data_type.name.last()),
    })
}
