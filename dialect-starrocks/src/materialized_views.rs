//! Materialized views, whose columns the server may rename or put in another order.

use dialect_common::source::Source;
use dialect_common::syntax::{Body, Callee, Content, CreateRelation, Ddl, Expr, Item, Statement};
use dialect_common::{Parsed, Parser};
use lineage_core::catalog::Column;
use lineage_core::result::ObjectKind;

use crate::functions::is_aggregate;

/// The most bytes that the server puts in a sort key of its own choice.
const KEY_BYTES: usize = 36;

/// From the name on. A view with neither REFRESH nor DISTRIBUTED BY is synchronous, and an index of its table.
pub(crate) fn create(parser: &mut Parser, or_replace: bool) -> Parsed<Statement> {
    let mut view = parser.create_head(ObjectKind::MaterializedView, false, or_replace)?;
    view.elements = parser.elements()?;
    let source = parser.source();
    let words = source
        .outside_brackets(parser.place())
        .map(|place| source.word(place));
    let mut options = words.take_while(|word| !matches!(*word, "as" | ""));
    view.needs_sort_key = options.any(|word| matches!(word, "refresh" | "distributed"));
    parser.create_tail(&mut view)?;
    if !view.needs_sort_key {
        name_synchronous_columns(&mut view, source);
    }
    Ok(Ddl::CreateRelation(view).into())
}

fn name_synchronous_columns(view: &mut CreateRelation, source: &Source) {
    if let Content::Query(query) = &view.content
        && let Body::Select(select) = &query.body
    {
        for (position, item) in select.items.iter().enumerate() {
            view.given_names
                .extend(synchronous_name(item, source).map(|name| (position, name)));
        }
    }
}

/// `mv_sum_a` for `sum(a)`, and `mv_hll_union_a` for `hll_union(hll_hash(a))`. An item with an alias goes by that.
fn synchronous_name(item: &Item, source: &Source) -> Option<String> {
    let (Expr::Call(call), None) = (&item.value.expr, item.alias) else {
        return None;
    };
    let Callee::Written(function) = call.callee else {
        return None;
    };
    let function = match source.word(function.last()) {
        "bitmap_agg" => "bitmap_union",
        other => Some(other).filter(|name| is_aggregate(name))?,
    };
    let argument = match call.args.first()? {
        Expr::Call(inner) => inner.args.first()?,
        plain => plain,
    };
    let Expr::Name(column) = argument else {
        return None;
    };
    Some(format!(
        "mv_{function}_{}",
        source.identifier(column.last())
    ))
}

/// The first columns whose types can be keys, up to a string or the limit on bytes. A column of an unknown type is
/// taken for a string.
pub(crate) fn default_sort_key(columns: &[&Column]) -> Vec<usize> {
    let mut key = Vec::new();
    let mut bytes = 0;
    for (position, column) in columns.iter().enumerate() {
        let spelling = column.data_type.as_ref().map_or("", |known| known.as_str());
        let (size, can_be_key) = match spelling.split(['(', '<', ' ']).next().unwrap_or_default() {
            "boolean" | "tinyint" => (1, true),
            "smallint" => (2, true),
            "date" => (3, true),
            "int" | "integer" => (4, true),
            "bigint" | "datetime" => (8, true),
            "largeint" => (16, true),
            "decimal" => (decimal_bytes(spelling), true),
            "char" => (first_modifier(spelling).unwrap_or(1), true),
            "float" => (4, false),
            "double" => (8, false),
            "array" | "map" | "struct" | "json" | "bitmap" | "hll" | "percentile" => (16, false),
            _ => {
                key.push(position);
                break;
            }
        };
        if can_be_key || !key.is_empty() {
            bytes += size;
        }
        if can_be_key && (bytes <= KEY_BYTES || spelling.starts_with("char")) {
            key.push(position);
        }
        if bytes > KEY_BYTES {
            break;
        }
    }
    key
}

fn decimal_bytes(spelling: &str) -> usize {
    match first_modifier(spelling).unwrap_or(10) {
        ..=18 => 8,
        _ => 16,
    }
}

/// The 10 of `decimal(10,2)`.
fn first_modifier(spelling: &str) -> Option<usize> {
    let number = spelling.split(['(', ',', ')']).nth(1)?;
    number.trim().parse::<u16>().ok().map(usize::from)
}
