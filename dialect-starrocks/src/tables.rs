//! The items of FROM that are StarRocks' own, and the options that follow a table.

use dialect_common::lex::TokenKind;
use dialect_common::parse::Precedence;
use dialect_common::syntax::{Expr, Spanned, TableKind, TableOptions};
use dialect_common::{Parsed, Parser};

use crate::clauses::{properties, property};
use crate::keywords;

pub(crate) fn table(parser: &mut Parser) -> Parsed<Option<TableKind>> {
    Ok(Some(match (parser.peek(), parser.ahead(1)) {
        ("dual", _) => {
            parser.advance();
            TableKind::Nothing
        }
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
    property(properties(parser)?, "path").map_or_else(
        || parser.expected("a \"path\" among the properties before this"),
        Ok,
    )
}

/// Time travel, partitions, tablets, samples and hints.
pub(crate) fn options(parser: &mut Parser) -> Parsed<TableOptions> {
    let mut options = TableOptions::default();
    loop {
        let period = u32::from(parser.peek() == "for");
        if matches!(
            parser.ahead(period),
            "version" | "timestamp" | "system_time"
        ) && parser.ahead(period + 1) == "as"
            && parser.ahead(period + 2) == "of"
        {
            parser.advance_by(period + 3);
            parser.tighter_than(Precedence::Comparison)?;
            continue;
        }
        if parser.ahead(period) == "system_time"
            && matches!(parser.ahead(period + 1), "between" | "from" | "all")
        {
            parser.advance_by(period + 1);
            while parser.eat_any(&["between", "and", "from", "to"]) {
                parser.tighter_than(Precedence::Comparison)?;
            }
            parser.eat("all");
        }
        let words = match (parser.peek(), parser.ahead(1)) {
            ("[", _) => 0,
            ("temporary", "partition" | "partitions") => 2,
            ("partition", _) | ("partitions" | "tablet" | "tablets" | "replica", "(") => 1,
            // The word is not reserved, so with no name after it, it is an alias.
            ("partitions", name) if is_partition_name(parser, name) => 1,
            ("sample", "(") if parser.kind_ahead(2) == TokenKind::String => 1,
            ("before", _) if parser.kind_ahead(1) == TokenKind::String => 1,
            _ => return Ok(options),
        };
        let start = parser.place();
        parser.advance_to(start + words);
        parser.skip();
        let source = parser.source();
        match source.word(start) {
            "sample" => {
                options.sample = Some(Spanned {
                    expr: Expr::Options(Vec::new()),
                    tokens: parser.since(start),
                })
            }
            "temporary" | "partition" | "partitions" => {
                let is_name = |&place: &u32| source.kind(place).is_name();
                options
                    .partitions
                    .extend((start + words..parser.place()).filter(is_name));
            }
            _ => {}
        }
    }
}

fn is_partition_name(parser: &Parser, word: &str) -> bool {
    matches!(
        parser.kind_ahead(1),
        TokenKind::Word | TokenKind::QuotedName | TokenKind::String
    ) && !keywords::is_reserved(word)
        && !matches!(word, "minus" | "except" | "qualify" | "pivot" | "asof")
}
