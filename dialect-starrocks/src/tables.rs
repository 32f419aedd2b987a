//! The items of FROM that are StarRocks' own, and the options that follow a table.

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{OwnTable, TableKind};
use dialect_common::{Parsed, Parser, Walker};
use lineage_core::columns::QueryRelation;
use lineage_core::diagnostics::Category;
use lineage_core::span::{TokenIndex, Tokens};
use sqlparser::dialect::Precedence;

use crate::clauses::{properties, property};
use crate::keywords;

#[derive(Debug)]
struct Files(String);

impl OwnTable for Files {
    fn walk(&self, walker: &mut Walker) -> QueryRelation {
        walker.external_relation(&self.0)
    }
}

#[derive(Debug)]
struct NativeQuery(TokenIndex);

impl OwnTable for NativeQuery {
    fn walk(&self, walker: &mut Walker) -> QueryRelation {
        let message = "the columns of another engine's query cannot be known";
        walker
            .analysis
            .diagnose(Category::Unresolved, None, message.into(), self.0);
        walker.unknown_relation()
    }
}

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
        ("files", "(") => TableKind::Own(Box::new(Files(files(parser)?))),
        ("table", "(") if parser.ahead(4) == "native_query" => {
            let place = parser.advance();
            parser.skip();
            TableKind::Own(Box::new(NativeQuery(place)))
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

/// Time travel, partitions, tablets, samples and hints. Returns the sample.
pub(crate) fn options(parser: &mut Parser) -> Parsed<Option<Tokens>> {
    let mut sample = None;
    loop {
        let period = u32::from(parser.peek() == "for");
        if matches!(
            parser.ahead(period),
            "version" | "timestamp" | "system_time"
        ) && parser.ahead(period + 1) == "as"
            && parser.ahead(period + 2) == "of"
        {
            parser.advance_to(parser.place() + period + 3);
            parser.tighter_than(Precedence::Between)?;
            continue;
        }
        if parser.ahead(period) == "system_time"
            && matches!(parser.ahead(period + 1), "between" | "from" | "all")
        {
            parser.advance_to(parser.place() + period + 1);
            while parser.eat_any(&["between", "and", "from", "to"]) {
                parser.tighter_than(Precedence::Between)?;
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
            _ => return Ok(sample),
        };
        let start = parser.place();
        parser.advance_to(start + words);
        parser.skip();
        if parser.source().word(start) == "sample" {
            sample = Some(parser.since(start));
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
