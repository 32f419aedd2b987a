//! The items of FROM that are StarRocks' own, and the options that follow a table.

use dialect_common::lex::Kind;
use dialect_common::syntax::{OwnTable, TableKind};
use dialect_common::{Parsed, Reader, Walker};
use lineage_core::columns::Relation;
use lineage_core::diagnostics::Category;
use lineage_core::span::{Place, Tokens};
use sqlparser::dialect::Precedence;

use crate::clauses::{properties, property};
use crate::keywords;

#[derive(Debug)]
struct Files(String);

impl OwnTable for Files {
    fn walk(&self, walker: &mut Walker) -> Relation {
        walker.external_relation(&self.0)
    }
}

#[derive(Debug)]
struct NativeQuery(Place);

impl OwnTable for NativeQuery {
    fn walk(&self, walker: &mut Walker) -> Relation {
        let message = "the columns of another engine's query cannot be known";
        walker
            .analysis
            .diagnose(Category::Unresolved, None, message.into(), self.0);
        walker.unknown_relation()
    }
}

pub(crate) fn table(reader: &mut Reader) -> Parsed<Option<TableKind>> {
    Ok(Some(match (reader.peek(), reader.ahead(1)) {
        ("dual", _) => {
            reader.advance();
            TableKind::Nothing
        }
        ("assert_rows", "(") => {
            reader.advance();
            return Ok(None);
        }
        ("files", "(") => TableKind::Own(Box::new(Files(files(reader)?))),
        ("table", "(") if reader.ahead(4) == "native_query" => {
            let place = reader.advance();
            reader.skip();
            TableKind::Own(Box::new(NativeQuery(place)))
        }
        ("table", "(") => {
            reader.advance();
            TableKind::Functions {
                functions: reader.group(Reader::table_function)?,
                has_ordinality: false,
            }
        }
        _ => return Ok(None),
    }))
}

/// The path of `FILES("path" = "...", ...)`. The other properties may be credentials, and go no further.
pub(crate) fn files(reader: &mut Reader) -> Parsed<String> {
    reader.advance();
    property(properties(reader)?, "path").map_or_else(
        || reader.expected("a \"path\" among the properties before this"),
        Ok,
    )
}

/// Time travel, partitions, tablets, samples and hints. Returns the sample.
pub(crate) fn options(reader: &mut Reader) -> Parsed<Option<Tokens>> {
    let mut sample = None;
    loop {
        let period = u32::from(reader.peek() == "for");
        if matches!(
            reader.ahead(period),
            "version" | "timestamp" | "system_time"
        ) && reader.ahead(period + 1) == "as"
            && reader.ahead(period + 2) == "of"
        {
            reader.advance_to(reader.place() + period + 3);
            reader.tighter_than(Precedence::Between)?;
            continue;
        }
        if reader.ahead(period) == "system_time"
            && matches!(reader.ahead(period + 1), "between" | "from" | "all")
        {
            reader.advance_to(reader.place() + period + 1);
            while reader.eat_any(&["between", "and", "from", "to"]) {
                reader.tighter_than(Precedence::Between)?;
            }
            reader.eat("all");
        }
        let words = match (reader.peek(), reader.ahead(1)) {
            ("[", _) => 0,
            ("temporary", "partition" | "partitions") => 2,
            ("partition", _) | ("partitions" | "tablet" | "tablets" | "replica", "(") => 1,
            // The word is not reserved, so with no name after it, it is an alias.
            ("partitions", name) if is_partition_name(reader, name) => 1,
            ("sample", "(") if reader.kind_ahead(2) == Kind::String => 1,
            ("before", _) if reader.kind_ahead(1) == Kind::String => 1,
            _ => return Ok(sample),
        };
        let start = reader.place();
        reader.advance_to(start + words);
        reader.skip();
        if reader.source().word(start) == "sample" {
            sample = Some(reader.since(start));
        }
    }
}

fn is_partition_name(reader: &Reader, word: &str) -> bool {
    matches!(
        reader.kind_ahead(1),
        Kind::Word | Kind::QuotedName | Kind::String
    ) && !keywords::is_reserved(word)
        && !matches!(word, "minus" | "except" | "qualify" | "pivot" | "asof")
}
