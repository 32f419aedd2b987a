//! Files in and out: LOAD DATA and SELECT ... INTO.

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{Destination, Load, LoadSource, Statement};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;
use lineage_core::span::TokenIndex;

/// LOAD DATA and LOAD XML.
pub(crate) fn load(parser: &mut Parser) -> Parsed<Statement> {
    parser.skip_until(&["infile"])?;
    parser.expect("infile")?;
    let file = parser.string()?;
    let drops_duplicates = parser.eat_any(&["replace", "ignore"]);
    parser.expect("into table")?;
    let mut load = Load::new(parser.name()?, LoadSource::Locations(vec![file]));
    load.drops_duplicates = drops_duplicates;
    crate::clauses::table_options(parser)?;
    file_format(parser);
    if parser.peek() == "(" {
        load.fields = Some(parser.group(field)?).filter(|fields| !fields.is_empty());
    }
    load.assignments = parser
        .after("set", Parser::assignments)?
        .unwrap_or_default();
    Ok(Statement::Load {
        kind: StatementKind::Load,
        database: None,
        loads: vec![load],
    })
}

pub(crate) fn destination(parser: &mut Parser) -> Parsed<Destination> {
    if parser.kind_ahead(1) != TokenKind::String || !parser.eat_any(&["outfile", "dumpfile"]) {
        return parser.list(field).map(Destination::Variables);
    }
    let file = parser.string()?;
    file_format(parser);
    Ok(Destination::File(file))
}

fn field(parser: &mut Parser) -> Parsed<TokenIndex> {
    if parser.kind() == TokenKind::Variable {
        Ok(parser.advance())
    } else {
        parser.name().map(|name| name.last())
    }
}

/// `CHARACTER SET x FIELDS TERMINATED BY ',' ... IGNORE 1 LINES`.
fn file_format(parser: &mut Parser) {
    const WORDS: &[&str] = &[
        "fields",
        "columns",
        "lines",
        "rows",
        "terminated",
        "optionally",
        "enclosed",
        "escaped",
        "starting",
        "identified",
    ];
    loop {
        if parser.eat_all("character set") || parser.eat_any(&["charset", "by", "ignore"]) {
            parser.advance();
        } else if !parser.eat_any(WORDS) {
            return;
        }
    }
}
