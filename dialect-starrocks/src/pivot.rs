//! The PIVOT that may follow a FROM list.

use dialect_common::parse::Precedence;
use dialect_common::syntax::{Alias, Item, Pivot, Spanned, TableKind, TableRef};
use dialect_common::{Parsed, Parser};

/// The tables `from`, or the one table that `PIVOT (sum(a) FOR k IN (1, 2))` makes of them.
pub(crate) fn after_from(parser: &mut Parser, from: Vec<TableRef>) -> Parsed<Vec<TableRef>> {
    let place = parser.place();
    if !parser.eat_all("pivot (") {
        return Ok(from);
    }
    let aggregates = parser.list(aliased_value)?;
    parser.expect("for")?;
    let start = parser.place();
    let keys = Spanned {
        expr: parser.tighter_than(Precedence::Comparison)?,
        tokens: parser.since(start),
    };
    parser.expect("in")?;
    let values = parser.group(aliased_value)?;
    parser.close()?;
    let pivot = Pivot {
        from,
        aggregates,
        keys,
        values,
    };
    Ok(vec![TableRef {
        kind: TableKind::Pivot(Box::new(pivot)),
        alias: Alias::default(),
        place,
    }])
}

fn aliased_value(parser: &mut Parser) -> Parsed<Item> {
    let mut item = Item::from(parser.spanned()?);
    item.alias = parser.item_alias()?;
    Ok(item)
}
