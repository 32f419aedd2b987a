//! The items of FROM that are StarRocks' own, and the options that follow a table.

use dialect_common::lex::TokenKind;
use dialect_common::parse::Precedence;
use dialect_common::syntax::{Expr, Ident, Spanned, TableKind, TableOptions};
use dialect_common::{Parsed, Parser};

use crate::clauses::{properties, property};
use crate::keywords;

/// The item of FROM at hand, if it has a form that standard SQL lacks.
pub(crate) fn table(parser: &mut Parser) -> Parsed<Option<TableKind>> {
    Ok(Some(match (parser.peek(), parser.ahead(1)) {
        ("dual", _) => {
            parser.advance();
            TableKind::Nothing
        }
        // `ASSERT_ROWS (SELECT ...)` is read as the query alone.
        ("assert_rows", "(") => {
            parser.advance();
            return Ok(None);
        }
        ("files", "(") => TableKind::External(files(parser)?),
        ("table", "(") if parser.ahead(4) == "native_query" => {
            parser.advance();
            parser.skip();
            TableKind::ForeignQuery
        }
        ("table", "(") => {
            parser.advance();
            TableKind::Functions {
                functions: parser.group(Parser::table_function)?,
                has_ordinality: false,
            }
        }
        _ => return Ok(None),
    }))
}

/// The path of `FILES("path" = "...", ...)`. The other properties may be credentials, and go no further.
pub(crate) fn files(parser: &mut Parser) -> Parsed<String> {
    parser.advance();
    match property(properties(parser)?, "path") {
        Some(path) => Ok(path),
        None => parser.expected("a \"path\" among the properties before this"),
    }
}

/// Time travel, partitions, tablets, samples and hints, in any order.
pub(crate) fn options(parser: &mut Parser) -> Parsed<TableOptions> {
    let mut options = TableOptions::default();
    loop {
        if skip_time_travel(parser)? {
            continue;
        }
        let start = parser.place();
        match (parser.peek(), parser.ahead(1)) {
            ("temporary", "partition" | "partitions") => {
                parser.advance();
                options.partitions.extend(partitions(parser));
            }
            ("partition", _) | ("partitions", "(") => options.partitions.extend(partitions(parser)),
            // PARTITIONS is not reserved, so with no name after it, it is an alias.
            ("partitions", _) if is_before_partition_name(parser) => {
                options.partitions.extend(partitions(parser))
            }
            ("sample", "(") if parser.kind_ahead(2) == TokenKind::String => {
                skip_option(parser);
                options.sample = Some(Spanned {
                    expr: Expr::Options(Vec::new()),
                    tokens: parser.since(start),
                });
            }
            ("tablet" | "tablets" | "replica", "(") => skip_option(parser),
            ("before", _) if parser.kind_ahead(1) == TokenKind::String => skip_option(parser),
            // A hint such as `[_META_]`.
            ("[", _) => parser.skip(),
            _ => return Ok(options),
        }
    }
}

/// Moves past `[FOR] VERSION AS OF 1` or `[FOR] SYSTEM_TIME BETWEEN a AND b`, and says whether one was there.
fn skip_time_travel(parser: &mut Parser) -> Parsed<bool> {
    let after_for = u32::from(parser.peek() == "for");
    let word = |ahead| parser.ahead(after_for + ahead);
    match (word(0), word(1)) {
        ("version" | "timestamp" | "system_time", "as") if word(2) == "of" => {
            parser.advance_by(after_for + 3);
            parser.tighter_than(Precedence::Comparison)?;
        }
        ("system_time", "between" | "from" | "all") => {
            parser.advance_by(after_for + 1);
            while parser.eat_any(&["between", "and", "from", "to"]) {
                parser.tighter_than(Precedence::Comparison)?;
            }
            parser.eat("all");
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Moves past a keyword and the one token or the parentheses after it.
fn skip_option(parser: &mut Parser) {
    parser.advance();
    parser.skip();
}

/// The names in `PARTITION p` or `PARTITIONS (p, q)`.
fn partitions(parser: &mut Parser) -> Vec<Ident> {
    let start = parser.place() + 1;
    skip_option(parser);
    let source = parser.source();
    // The k of `PARTITION (k = 1)` is a column.
    (start..parser.place())
        .filter(|&place| source.kind(place).is_name() && source.word(place + 1) != "=")
        .collect()
}

fn is_before_partition_name(parser: &Parser) -> bool {
    let kind = parser.kind_ahead(1);
    let word = parser.ahead(1);
    (kind.is_name() || kind == TokenKind::String)
        && !keywords::is_reserved(word)
        && !matches!(word, "minus" | "except" | "qualify" | "pivot" | "asof")
}
