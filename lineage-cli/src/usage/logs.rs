//! LoggedSql logs as people have them: JSON Lines, and CSV with a header.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use serde_json::{Map, Value};

use crate::input::numbered_lines;

/// What logs call their fields, in lower case, the likeliest first.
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
const CATALOG_FIELDS: &[&str] = &["catalog"];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Sql,
    Jsonl,
    Csv,
}

impl LogFormat {
    pub const EXTENSIONS: [&str; 4] = ["jsonl", "ndjson", "csv", "tsv"];

    pub fn of(path: &Path) -> Self {
        match path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .as_str()
        {
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "csv" | "tsv" => Self::Csv,
            _ => Self::Sql,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct FieldNames {
    /// The field of a log that holds the SQL [default: query, sql, stmt or the like]
    #[arg(long, value_name = "NAME")]
    query_column: Option<String>,
    /// The field that says how often it ran [default: calls, count or the like, if there is one]
    #[arg(long, value_name = "NAME")]
    count_column: Option<String>,
}

/// One row of a log.
pub struct Entry {
    pub query: LoggedSql,
    pub times: u64,
}

/// SQL, with where it ran.
#[derive(PartialEq, Eq, Hash)]
pub struct LoggedSql {
    pub sql: String,
    pub catalog: Option<String>,
    pub database: Option<String>,
}

/// The first and last line of a row. A quote that is left open makes one row of many lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lines {
    pub first: u64,
    pub last: u64,
}

/// Gives `visit` each row's lines, with its entry or what is wrong with it.
pub type Visit<'a> = &'a mut dyn FnMut(Lines, Result<Entry>);

/// Where the fields are in a row.
#[derive(Clone, Copy)]
struct FieldPositions {
    query: usize,
    count: Option<usize>,
    catalog: Option<usize>,
    database: Option<usize>,
}

/// What the first line of a CSV file says of its rows.
struct CsvHeader {
    delimiter: u8,
    width: usize,
    positions: FieldPositions,
}

impl CsvHeader {
    fn entry(&self, row: &csv::StringRecord) -> Result<Entry> {
        if row.len() != self.width {
            bail!(
                "the row has {} fields, and the header has {}",
                row.len(),
                self.width
            );
        }
        let mut entry = entry(self.positions, &row.iter().collect::<Vec<_>>())?;
        if self.delimiter == b'\t' {
            entry.query.sql = unescape(&entry.query.sql);
        }
        Ok(entry)
    }
}

impl FieldNames {
    pub fn read_json_lines(&self, text: impl Read, visit: Visit) -> Result<()> {
        for (number, line) in numbered_lines(text) {
            let lines = Lines {
                first: number,
                last: number,
            };
            visit(lines, self.json_entry(&line?));
        }
        Ok(())
    }

    pub fn read_csv(&self, text: impl Read, visit: Visit) -> Result<()> {
        let mut text = BufReader::new(text);
        let mut first_line = String::new();
        while first_line.trim().is_empty() && text.read_line(&mut first_line)? > 0 {}
        let header = self
            .csv_header(&first_line)
            .context("the first line must be a header")?;
        // The reader notes a row's line before it has passed the LF of the CRLF that ends the row before.
        let lag = u64::from(first_line.ends_with("\r\n"));
        let rows = reader(Cursor::new(first_line).chain(text), header.delimiter).into_records();
        for row in rows.filter(|row| !row.as_ref().is_ok_and(is_blank)).skip(1) {
            let row = row?;
            let first = row.position().map_or(0, csv::Position::line) + lag;
            let last = first + row.as_slice().trim_end().matches('\n').count() as u64;
            visit(Lines { first, last }, header.entry(&row));
        }
        Ok(())
    }

    /// Reads a header with the first delimiter that cuts it so that it names the query.
    fn csv_header(&self, line: &str) -> Result<CsvHeader> {
        let headers = [b',', b';', b'\t', b'|'].map(|delimiter| {
            let mut rows = reader(line.trim_start().as_bytes(), delimiter).into_records();
            let names = rows.next().transpose()?.unwrap_or_default();
            Ok(CsvHeader {
                delimiter,
                width: names.len(),
                positions: self.positions(&names.iter().collect::<Vec<_>>())?,
            })
        });
        headers
            .into_iter()
            .reduce(Result::or)
            .expect("there are delimiters")
    }

    fn json_entry(&self, line: &str) -> Result<Entry> {
        let Value::Object(fields) = serde_json::from_str(line)? else {
            bail!("the line is not a JSON object")
        };
        let fields: Map<String, Value> = fields
            .into_iter()
            .filter(|(_, value)| value.is_string() || value.is_number())
            .collect();
        let values: Vec<String> = fields
            .values()
            .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into))
            .collect();
        entry(
            self.positions(&fields.keys().map(String::as_str).collect::<Vec<_>>())?,
            &values.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    }

    fn positions(&self, names: &[&str]) -> Result<FieldPositions> {
        let find = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| {
                names.iter().position(|name| {
                    name.trim()
                        .replace(' ', "_")
                        .eq_ignore_ascii_case(&wanted.replace(' ', "_"))
                })
            })
        };
        let chosen = |name: &Option<String>, usual| match name {
            Some(name) => find(&[name])
                .map(Some)
                .ok_or_else(|| anyhow!("there is no field `{name}`")),
            None => Ok(find(usual)),
        };
        let query = chosen(&self.query_column, QUERY_FIELDS)?.ok_or_else(|| {
            anyhow!("there is no field named query, sql or stmt; name it with --query-column")
        })?;
        let count = chosen(&self.count_column, COUNT_FIELDS)?;
        Ok(FieldPositions {
            query,
            count,
            catalog: find(CATALOG_FIELDS),
            database: find(DATABASE_FIELDS),
        })
    }
}

fn is_blank(row: &csv::StringRecord) -> bool {
    row.iter().all(|field| field.trim().is_empty())
}

fn reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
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

fn entry(positions: FieldPositions, values: &[&str]) -> Result<Entry> {
    let field = |index: Option<usize>| {
        index
            .map(|index| values[index].trim())
            .filter(|value| !matches!(*value, "" | "NULL" | "\\N"))
    };
    // Separators are refused, since `1,234` and `1.234` mean different numbers in different countries.
    let times = field(positions.count).map_or(Ok(1), |count| {
        count.strip_suffix(".0").unwrap_or(count).parse()
    });
    let times =
        times.map_err(|_| anyhow!("the count is not a whole number written with digits alone"))?;
    // Early versions of StarRocks log `default_cluster:shop`.
    let database =
        field(positions.database).map(|name| name.trim_start_matches("default_cluster:").into());
    let query = LoggedSql {
        sql: field(Some(positions.query)).unwrap_or_default().into(),
        catalog: field(positions.catalog).map(Into::into),
        database,
    };
    Ok(Entry { query, times })
}
