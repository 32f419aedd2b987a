//! Files in and out: LOAD DATA and SELECT ... INTO.

use dialect_common::lex::Kind;
use dialect_common::syntax::{Destination, Load, LoadSource};
use dialect_common::{Parsed, Reader, Walker};
use lineage_core::result::StatementKind;
use lineage_core::span::Place;

/// LOAD DATA and LOAD XML.
pub(crate) fn load(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Load;
    reader.skip_until(&["infile"])?;
    reader.expect("infile")?;
    let file = reader.string()?;
    reader.eat_any(&["replace", "ignore"]);
    reader.expect("into table")?;
    let mut load = Load::new(reader.name()?, LoadSource::Locations(vec![file]));
    crate::clauses::table_options(reader)?;
    file_format(reader);
    if reader.peek() == "(" {
        load.fields = Some(reader.group(field)?).filter(|fields| !fields.is_empty());
    }
    load.assignments = reader
        .after("set", Reader::assignments)?
        .unwrap_or_default();
    reader.end().map(|()| walker.load(&load))
}

pub(crate) fn destination(reader: &mut Reader) -> Parsed<Destination> {
    if reader.kind_ahead(1) != Kind::String || !reader.eat_any(&["outfile", "dumpfile"]) {
        return reader.list(field).map(Destination::Variables);
    }
    let file = reader.string()?;
    file_format(reader);
    Ok(Destination::File(file))
}

fn field(reader: &mut Reader) -> Parsed<Place> {
    if reader.kind() == Kind::Variable {
        Ok(reader.advance())
    } else {
        reader.name().map(|name| name.last())
    }
}

/// `CHARACTER SET x FIELDS TERMINATED BY ',' ... IGNORE 1 LINES`.
fn file_format(reader: &mut Reader) {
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
        if reader.eat_all("character set") || reader.eat_any(&["charset", "by", "ignore"]) {
            reader.advance();
        } else if !reader.eat_any(WORDS) {
            return;
        }
    }
}
