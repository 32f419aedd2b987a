//! The modifiers, hints and clauses that MySQL adds to standard statements.

use dialect_common::parse::Precedence;
use dialect_common::syntax::{Alias, Conflict, Expr, PeriodRange, TableKind, TableOptions};
use dialect_common::{Parsed, Parser};

/// Whether the word at hand starts a clause, though it is not reserved and could be an alias: `t RETURNING a`.
pub(crate) fn starts_clause(parser: &Parser) -> bool {
    let next = parser.ahead(1);
    match parser.peek() {
        "tablesample" => matches!(next, "system" | "bernoulli"),
        "returning" | "qualify" => !matches!(
            next,
            "" | "," | ")" | "from" | "where" | "on" | "join" | "set"
        ),
        _ => false,
    }
}

/// Moves past the words such as SQL_NO_CACHE that may follow `keyword`. In `quick.t`, the word is a name.
pub(crate) fn modifiers(keyword: &str, parser: &mut Parser) {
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
    while parser.ahead(1) != "." && parser.eat_any(words) {}
    // MariaDB's `DELETE HISTORY FROM t`, and not MySQL's `DELETE history FROM history JOIN ...`.
    if keyword == "delete" && parser.is_at("history from") {
        let after_name = if parser.ahead(3) == "." { 5 } else { 3 };
        if matches!(parser.ahead(after_name), "" | "before" | "partition") {
            parser.advance();
        }
    }
}

/// DUAL.
pub(crate) fn table(parser: &mut Parser) -> Parsed<Option<TableKind>> {
    Ok(parser.eat("dual").then_some(TableKind::Nothing))
}

/// `PARTITION (p)`, `USE INDEX FOR JOIN (i)` and MariaDB's `FOR SYSTEM_TIME ALL`.
pub(crate) fn table_options(parser: &mut Parser) -> Parsed<TableOptions> {
    let mut options = TableOptions::default();
    loop {
        let names = match (parser.peek(), parser.ahead(1)) {
            ("partition", "(") => &mut options.partitions,
            ("use" | "force" | "ignore", "index" | "key") => &mut options.indexes,
            ("for" | "before", "system_time") | ("for", "portion") => {
                options.period = Some(Box::new(period_range(parser)?));
                continue;
            }
            _ => return Ok(options),
        };
        parser.skip_until(&["("])?;
        // An index hint may name PRIMARY, which is reserved.
        names.extend(parser.group(Parser::label)?);
    }
}

/// `FOR SYSTEM_TIME BETWEEN a AND b` and its kin, `BEFORE SYSTEM_TIME a`, or `FOR PORTION OF p FROM a TO b`.
fn period_range(parser: &mut Parser) -> Parsed<PeriodRange> {
    let start = parser.advance();
    parser.eat_all("portion of");
    let name = parser.label()?;
    let mut bounds = Vec::new();
    if !parser.eat("all") {
        let has_two = parser.eat_any(&["between", "from"]);
        parser.eat_all("as of");
        bounds.push(point_in_time(parser)?);
        if has_two {
            if !parser.eat("and") {
                parser.expect("to")?;
            }
            bounds.push(point_in_time(parser)?);
        }
    }
    Ok(PeriodRange {
        name,
        bounds,
        tokens: parser.since(start),
    })
}

fn point_in_time(parser: &mut Parser) -> Parsed<Expr> {
    parser.eat_any(&["timestamp", "transaction"]);
    parser.tighter_than(Precedence::Comparison)
}

/// `[AS new [(a, b)]] ON DUPLICATE KEY UPDATE ...`.
pub(crate) fn on_duplicate_key(parser: &mut Parser) -> Parsed<Option<Conflict>> {
    let row_alias = if parser.peek() == "as" {
        parser.alias()?
    } else {
        Alias::default()
    };
    let assignments = parser.after("on duplicate key update", Parser::assignments)?;
    Ok(assignments.map(|assignments| Conflict {
        row_alias,
        assignments,
        sees_source: true,
        ..Conflict::default()
    }))
}
