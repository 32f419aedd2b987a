//! Broker loads, routine loads and exports.

use dialect_common::syntax::{Destination, ExportSource, Load, LoadSource, Name, Statement};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;

use crate::clauses::{properties, property};
use crate::tables;

/// `LOAD LABEL l (DATA ..., DATA ...) WITH BROKER ...`.
pub(crate) fn broker_load(parser: &mut Parser) -> Parsed<Statement> {
    parser.expect("load label")?;
    let label = parser.name()?;
    let loads = parser.group(data_clause)?;
    parser.skip_until(&[])?;
    Ok(load_job(StatementKind::Load, label, loads))
}

/// CREATE ROUTINE LOAD, from its name on.
pub(crate) fn routine_load(parser: &mut Parser) -> Parsed<Statement> {
    let job = parser.name()?;
    parser.expect("on")?;
    let mut load = new_load(parser.name()?, LoadSource::Locations(Vec::new()));
    while !parser.eat("from") {
        match (parser.peek(), parser.ahead(1)) {
            ("columns", "(") => column_mapping(parser, &mut load)?,
            ("where", _) => load.filter = parser.after("where", Parser::spanned)?,
            ("preceding", "filter") => {
                load.input_filter = parser.after("preceding filter", Parser::spanned)?
            }
            ("", _) => return parser.expected("`FROM`"),
            _ => parser.skip(),
        }
    }
    let label = parser.label()?;
    let system = parser.source().word(label).to_owned();
    let properties = properties(parser)?;
    let servers = property(properties.clone(), "kafka_broker_list")
        .or_else(|| property(properties.clone(), "pulsar_service_url"));
    load.broker = servers.and_then(|servers| first_broker(&system, &servers));
    let Some(topic) = property(properties, &format!("{system}_topic")) else {
        return parser.expected("a topic among the properties before this");
    };
    load.from = LoadSource::Locations(vec![topic]);
    Ok(load_job(StatementKind::CreateRoutineLoad, job, vec![load]))
}

/// `kafka://a:9092` for `a:9092,b:9092`. A protocol such as `SASL_SSL://` and a user with a password stay out.
fn first_broker(system: &str, servers: &str) -> Option<String> {
    let hosts = servers.rsplit('@').next()?;
    let first = hosts.split([',', '?']).next()?.rsplit("://").next()?;
    let first = first.trim().trim_end_matches('/');
    (!first.is_empty()).then(|| format!("{system}://{first}"))
}

/// `EXPORT TABLE t (a) TO "path" ...`.
pub(crate) fn export(parser: &mut Parser) -> Parsed<Statement> {
    parser.expect("export table")?;
    let table = parser.name()?;
    tables::options(parser)?;
    let columns = parser.optional_idents()?;
    parser.expect("to")?;
    let path = parser.string()?;
    parser.skip_until(&[])?;
    let source = ExportSource::Table(table, columns);
    Ok(Statement::Export {
        kind: StatementKind::Export,
        source,
        destination: Some(Destination::File(path)),
    })
}

/// The statement for a job. If it is named `db.job`, its tables are in db.
fn load_job(kind: StatementKind, job: Name, loads: Vec<Load>) -> Statement {
    Statement::Load {
        kind,
        database: (job.parts > 1).then_some(job.first),
        loads,
    }
}

/// A load whose fields need not be columns of the table, as is so in every job.
fn new_load(table: Name, from: LoadSource) -> Load {
    Load {
        has_spare_fields: true,
        ..Load::new(table, from)
    }
}

/// `DATA INFILE ("path") INTO TABLE t (a, tmp) SET (b = tmp * 2) WHERE a > 0`.
fn data_clause(parser: &mut Parser) -> Parsed<Load> {
    parser.expect("data")?;
    let from = match parser.after("from table", Parser::name)? {
        Some(table) => LoadSource::Table(table),
        None => {
            parser.expect("infile")?;
            LoadSource::Locations(parser.group(Parser::string)?)
        }
    };
    parser.eat("negative");
    parser.expect("into table")?;
    let mut load = new_load(parser.name()?, from);
    tables::options(parser)?;
    loop {
        match (parser.peek(), parser.ahead(1)) {
            ("," | ")" | "", _) => return Ok(load),
            ("columns", "from") => {
                parser.expect("columns from path as")?;
                load.path_fields = parser.group(Parser::ident)?;
            }
            // The options of a format: `(skip_header = 1)`.
            ("(", _) if parser.ahead(2) == "=" => parser.skip(),
            ("(", _) => load.fields = Some(parser.group(Parser::ident)?),
            ("set", _) => {
                parser.advance();
                load.assignments = parser.group(Parser::assignment)?;
            }
            ("where", _) => load.filter = parser.after("where", Parser::spanned)?,
            ("preceding", "filter") => {
                load.input_filter = parser.after("preceding filter", Parser::spanned)?
            }
            _ => parser.skip(),
        }
    }
}

/// `COLUMNS (k, tmp, v = tmp * 2)`.
fn column_mapping(parser: &mut Parser, load: &mut Load) -> Parsed<()> {
    parser.advance();
    let mut fields = Vec::new();
    parser.group(|parser| {
        if parser.ahead(1) == "=" {
            load.assignments.push(parser.assignment()?)
        } else {
            fields.push(parser.ident()?)
        }
        Ok(())
    })?;
    load.fields = (!fields.is_empty()).then_some(fields);
    Ok(())
}
