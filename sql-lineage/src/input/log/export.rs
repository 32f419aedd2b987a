//! Exports of a server's statistics or of an audit table: JSON Lines, and CSV with a header.

use std::io::{self, BufRead, Cursor, Read};

use dialect_common::lex::Lexical;
use indexmap::IndexMap;
use serde_json::Value;

use super::{Entry, Event, Visit, csv_rows, for_each_row, numbered_lines, on_one_line, time};
use crate::{Error, SqlFile};

/// What exports call their fields, in lower case, the likeliest first.
const QUERY_FIELDS: &[&str] = &[
    "query",
    "sql",
    "stmt",
    "statement",
    "query_text",
    "sql_text",
    "query_sample_text",
    "digest_text",
    "argument",
];
const COUNT_FIELDS: &[&str] = &["calls", "count", "count_star", "exec_count", "executions"];
const DATABASE_FIELDS: &[&str] = &["db", "database", "schema_name", "current_schema"];
const TIME_FIELDS: &[&str] = &[
    "last_seen",
    "timestamp",
    "event_time",
    "start_time",
    "query_start",
    "log_time",
    "time",
];
const CATALOG_FIELDS: &[&str] = &["catalog"];

/// How many different queries are gathered, so that each is analysed once.
const BATCH_QUERIES: usize = 4096;

/// Where the fields are in a row.
#[derive(Clone, Copy)]
struct FieldPositions {
    query: usize,
    count: Option<usize>,
    catalog: Option<usize>,
    database: Option<usize>,
    time: Option<usize>,
}

/// What the first line of a CSV file says of its rows.
struct CsvHeader {
    delimiter: u8,
    width: usize,
    positions: FieldPositions,
}

/// The rows that have not yet been handed on, by their SQL, catalog and database.
struct Batch<'a, E> {
    file: &'a SqlFile,
    rows: IndexMap<(String, Option<String>, Option<String>), Entry>,
    visit: Visit<'a, E>,
}

pub(super) fn read_json<E: From<Error>>(
    file: &SqlFile,
    text: impl BufRead,
    lexical: &Lexical,
    visit: Visit<E>,
) -> Result<(), E> {
    let mut batch = Batch::new(file, visit);
    for line in numbered_lines(file, text) {
        let (number, line) = line?;
        if !line.trim().is_empty() {
            let row = json_entry(file, number, &line).map(|entry| Entry {
                sql: on_one_line(entry.sql, lexical),
                ..entry
            });
            batch.add(row, number, number)?;
        }
    }
    batch.flush()
}

pub(super) fn read_csv<E: From<Error>>(
    file: &SqlFile,
    mut text: impl BufRead,
    lexical: &Lexical,
    visit: Visit<E>,
) -> Result<(), E> {
    let mut start = String::new();
    while start.trim().is_empty()
        && text
            .read_line(&mut start)
            .map_err(|reason| file.error(reason))?
            > 0
    {}
    let header = csv_header(file, &start).map_err(|reason| {
        file.error(io::Error::other(format!(
            "the first line must be a header: {reason}"
        )))
    })?;
    let mut batch = Batch::new(file, visit);
    let mut is_header = true;
    let text = Cursor::new(start).chain(text);
    for_each_row(file, text, header.delimiter, |first, last, row| {
        if std::mem::take(&mut is_header) {
            return Ok(());
        }
        batch.add(header.entry(file, first, row, lexical), first, last)
    })?;
    batch.flush()
}

impl<'a, E> Batch<'a, E> {
    fn new(file: &'a SqlFile, visit: Visit<'a, E>) -> Self {
        Self {
            file,
            rows: IndexMap::new(),
            visit,
        }
    }

    fn add(
        &mut self,
        row: Result<Entry, String>,
        first_line: u32,
        last_line: u32,
    ) -> Result<(), E> {
        let entry = match row {
            Ok(entry) => entry,
            Err(message) => {
                self.flush()?;
                return (self.visit)(Event::fault(self.file, first_line, last_line, message));
            }
        };
        let (times, time) = (entry.times, entry.time);
        let key = (
            entry.sql.clone(),
            entry.catalog.clone(),
            entry.database.clone(),
        );
        let add_to_first = |first: &mut Entry| {
            first.rows += 1;
            first.time = first.time.max(time);
            first.times = first.times.saturating_add(times);
        };
        self.rows
            .entry(key)
            .and_modify(add_to_first)
            .or_insert(entry);
        if self.rows.len() == BATCH_QUERIES {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), E> {
        (self.visit)(Event::Rows(
            self.rows.drain(..).map(|(_, entry)| entry).collect(),
        ))
    }
}

impl CsvHeader {
    fn entry(
        &self,
        file: &SqlFile,
        line: u32,
        row: &csv::StringRecord,
        lexical: &Lexical,
    ) -> Result<Entry, String> {
        if row.len() != self.width {
            return Err(format!(
                "the row has {} fields, and the header has {}",
                row.len(),
                self.width
            ));
        }
        let mut entry = entry(file, line, self.positions, &row.iter().collect::<Vec<_>>())?;
        if self.delimiter == b'\t' {
            entry.sql = on_one_line(unescape(&entry.sql), lexical);
        }
        Ok(entry)
    }
}

/// Reads a header with the first delimiter that cuts it so that it names the query.
fn csv_header(file: &SqlFile, line: &str) -> Result<CsvHeader, String> {
    let headers = [b',', b';', b'\t', b'|'].map(|delimiter| {
        let mut rows = csv_rows(line.trim_start().as_bytes(), delimiter);
        let names = rows.next().and_then(Result::ok).unwrap_or_default();
        Ok(CsvHeader {
            delimiter,
            width: names.len(),
            positions: positions(file, &names.iter().collect::<Vec<_>>())?,
        })
    });
    headers
        .into_iter()
        .reduce(Result::or)
        .expect("there are delimiters")
}

fn json_entry(file: &SqlFile, number: u32, line: &str) -> Result<Entry, String> {
    let value =
        serde_json::from_str(line).map_err(|error| format!("the line is not JSON: {error}"))?;
    let Value::Object(fields) = value else {
        return Err("the line is not a JSON object".into());
    };
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for (name, value) in &fields {
        match value {
            Value::String(text) => values.push(text.clone()),
            Value::Number(number) => values.push(number.to_string()),
            _ => continue,
        }
        names.push(name.as_str());
    }
    let values: Vec<&str> = values.iter().map(String::as_str).collect();
    entry(file, number, positions(file, &names)?, &values)
}

fn positions(file: &SqlFile, names: &[&str]) -> Result<FieldPositions, String> {
    let find = |wanted: &[&str]| {
        wanted.iter().find_map(|wanted| {
            names.iter().position(|name| {
                name.trim()
                    .replace(' ', "_")
                    .eq_ignore_ascii_case(&wanted.replace(' ', "_"))
            })
        })
    };
    let chosen = |name: Option<&str>, usual| match name {
        Some(name) => find(&[name])
            .map(Some)
            .ok_or_else(|| format!("there is no field `{name}`")),
        None => Ok(find(usual)),
    };
    let options = file.log_options.as_deref();
    let query = chosen(
        options.and_then(|given| given.query_column.as_deref()),
        QUERY_FIELDS,
    )?
    .ok_or("there is no field named query, sql or stmt; name it with --query-column")?;
    Ok(FieldPositions {
        query,
        count: chosen(
            options.and_then(|given| given.count_column.as_deref()),
            COUNT_FIELDS,
        )?,
        catalog: find(CATALOG_FIELDS),
        database: find(DATABASE_FIELDS),
        time: find(TIME_FIELDS),
    })
}

/// `mysql --batch` and COPY write a field's line breaks, tabs and backslashes as escapes.
fn unescape(field: &str) -> String {
    let parts = field.split("\\\\").map(|part| {
        part.replace("\\n", "\n")
            .replace("\\r", "\r")
            .replace("\\t", "\t")
    });
    parts.collect::<Vec<_>>().join("\\")
}

fn entry(
    file: &SqlFile,
    line: u32,
    positions: FieldPositions,
    values: &[&str],
) -> Result<Entry, String> {
    let field = |index: Option<usize>| {
        index
            .map(|index| values[index].trim())
            .filter(|value| !matches!(*value, "" | "NULL" | "\\N"))
    };
    // Separators are refused, since `1,234` and `1.234` mean different numbers in different countries.
    let times = field(positions.count).map_or(Ok(1), |count| {
        count.strip_suffix(".0").unwrap_or(count).parse()
    });
    let sql = field(Some(positions.query)).unwrap_or_default();
    Ok(Entry {
        times: times.map_err(|_| "the count is not a whole number written with digits alone")?,
        time: field(positions.time).and_then(time::of_field),
        catalog: field(positions.catalog).map(Into::into),
        // Early versions of StarRocks log `default_cluster:shop`.
        database: field(positions.database)
            .map(|name| name.trim_start_matches("default_cluster:").into()),
        ..Entry::new(file, line, sql.into())
    })
}
