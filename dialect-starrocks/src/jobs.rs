//! Broker loads, routine loads and exports.

use dialect_common::syntax::{Load, LoadSource, Name};
use dialect_common::{Parsed, Reader, Walker};
use lineage_core::result::StatementKind;

use crate::clauses::{properties, property};
use crate::tables;

/// `LOAD LABEL l (DATA ..., DATA ...) WITH BROKER ...`.
pub(crate) fn broker_load(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Load;
    reader.expect("load label")?;
    let label = reader.name()?;
    let loads = reader.group(data_clause)?;
    reader.skip_until(&[])?;
    reader.end().map(|()| run(walker, label, &loads))
}

/// CREATE ROUTINE LOAD, from its name on.
pub(crate) fn routine_load(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::CreateRoutineLoad;
    let job = reader.name()?;
    reader.expect("on")?;
    let mut load = new_load(reader.name()?, LoadSource::Locations(Vec::new()));
    while !reader.eat("from") {
        match (reader.peek(), reader.ahead(1)) {
            ("columns", "(") => mapping(reader, &mut load)?,
            ("where", _) => load.filter = reader.after("where", Reader::spanned)?,
            ("preceding", "filter") => {
                load.input_filter = reader.after("preceding filter", Reader::spanned)?
            }
            ("", _) => return reader.expected("`FROM`"),
            _ => reader.skip(),
        }
    }
    let key = format!("{}_topic", reader.source().word(reader.label()?));
    let Some(topic) = property(properties(reader)?, &key) else {
        return reader.expected("a topic among the properties before this");
    };
    load.from = LoadSource::Locations(vec![topic]);
    reader.end().map(|()| run(walker, job, &[load]))
}

/// `EXPORT TABLE t (a) TO "path" ...`.
pub(crate) fn export(reader: &mut Reader, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::Export;
    reader.expect("export table")?;
    let table = reader.name()?;
    tables::options(reader)?;
    let columns = reader.optional_idents()?;
    reader.expect("to")?;
    let path = reader.string()?;
    reader.skip_until(&[])?;
    reader.end()?;
    let relation = walker.table_columns(table, &columns);
    walker.export(&relation, &path);
    Ok(())
}

/// The tables of a job are in the job's database.
fn run(walker: &mut Walker, job: Name, loads: &[Load]) {
    let path = walker.definitions.search_path.clone();
    if job.parts > 1 {
        walker.definitions.search_path.schemas = vec![walker.source.identifier(job.first).into()];
    }
    loads.iter().for_each(|load| walker.load(load));
    walker.definitions.search_path = path;
}

fn new_load(table: Name, from: LoadSource) -> Load {
    Load {
        has_spare_fields: true,
        ..Load::new(table, from)
    }
}

fn data_clause(reader: &mut Reader) -> Parsed<Load> {
    reader.expect("data")?;
    let from = match reader.after("from table", Reader::name)? {
        Some(table) => LoadSource::Table(table),
        None => LoadSource::Locations(
            reader
                .expect("infile")
                .and_then(|()| reader.group(Reader::string))?,
        ),
    };
    reader.eat("negative");
    reader.expect("into table")?;
    let mut load = new_load(reader.name()?, from);
    tables::options(reader)?;
    loop {
        match (reader.peek(), reader.ahead(1)) {
            ("," | ")" | "", _) => return Ok(load),
            ("columns", "from") => {
                load.path_fields = reader
                    .expect("columns from path as")
                    .and_then(|()| reader.group(Reader::ident))?
            }
            // The options of a format: `(skip_header = 1)`.
            ("(", _) if reader.ahead(2) == "=" => reader.skip(),
            ("(", _) => load.fields = Some(reader.group(Reader::ident)?),
            ("set", _) => {
                load.assignments = reader
                    .expect("set")
                    .and_then(|()| reader.group(Reader::assignment))?
            }
            ("where", _) => load.filter = reader.after("where", Reader::spanned)?,
            ("preceding", "filter") => {
                load.input_filter = reader.after("preceding filter", Reader::spanned)?
            }
            _ => reader.skip(),
        }
    }
}

/// `COLUMNS (k, tmp, v = tmp * 2)`.
fn mapping(reader: &mut Reader, load: &mut Load) -> Parsed<()> {
    reader.advance();
    let mut fields = Vec::new();
    reader.group(|reader| {
        if reader.ahead(1) == "=" {
            load.assignments.push(reader.assignment()?)
        } else {
            fields.push(reader.ident()?)
        }
        Ok(())
    })?;
    load.fields = (!fields.is_empty()).then_some(fields);
    Ok(())
}
