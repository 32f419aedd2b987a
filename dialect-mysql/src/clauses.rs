//! The modifiers, hints and clauses that MySQL adds to standard statements.

use dialect_common::syntax::{Alias, Conflict, TableKind};
use dialect_common::{Parsed, Reader};

/// Words that are not reserved, but are no alias here.
pub(crate) fn starts_clause(reader: &Reader) -> bool {
    matches!(
        (reader.peek(), reader.ahead(1)),
        ("tablesample", "system" | "bernoulli")
    ) || (matches!(reader.peek(), "returning" | "qualify")
        && !matches!(
            reader.ahead(1),
            "" | "," | ")" | "from" | "where" | "on" | "join" | "set"
        ))
}

pub(crate) fn modifiers(keyword: &str, reader: &mut Reader) {
    let words: &[&str] = match keyword {
        "select" => &[
            "high_priority",
            "straight_join",
            "sql_small_result",
            "sql_big_result",
            "sql_buffer_result",
            "sql_no_cache",
            "sql_cache",
            "sql_calc_found_rows",
        ],
        "insert" | "update" => &["low_priority", "high_priority", "delayed", "ignore"],
        "delete" => &["low_priority", "quick", "ignore"],
        _ => &[],
    };
    while reader.ahead(1) != "." && reader.eat_any(words) {}
}

/// DUAL, and ODBC's `{ OJ a LEFT JOIN b ON ... }`.
pub(crate) fn table(reader: &mut Reader) -> Parsed<Option<TableKind>> {
    if reader.eat("dual") {
        return Ok(Some(TableKind::Nothing));
    }
    if !reader.eat_all("{ oj") {
        return Ok(None);
    }
    let table = reader.nested(Reader::table_ref)?;
    reader
        .expect("}")
        .map(|()| Some(TableKind::Joined(Box::new(table), Vec::new())))
}

/// `PARTITION (p)` and `USE INDEX FOR JOIN (i)`.
pub(crate) fn table_options(reader: &mut Reader) -> Parsed<()> {
    loop {
        match (reader.peek(), reader.ahead(1)) {
            ("partition", "(") | ("use" | "force" | "ignore", "index" | "key") => {
                reader.skip_until(&["("])?
            }
            _ => return Ok(()),
        }
        if !reader.skip_group() {
            return reader.expected("`(`");
        }
    }
}

/// `[AS new [(a, b)]] ON DUPLICATE KEY UPDATE ...`.
pub(crate) fn on_duplicate_key(reader: &mut Reader) -> Parsed<Option<Conflict>> {
    let row_alias = if reader.peek() == "as" {
        reader.alias()?
    } else {
        Alias::default()
    };
    let assignments = reader.after("on duplicate key update", Reader::assignments)?;
    Ok(assignments.map(|assignments| Conflict {
        row_alias,
        assignments,
        sees_source: true,
        ..Conflict::default()
    }))
}
