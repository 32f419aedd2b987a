//! Query logs as people have them: JSON Lines, and CSV with a header.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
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
pub struct Fields {
    /// The field of a log that holds the SQL [default: query, sql, stmt or the like]
    #[arg(long, value_name = "NAME")]
    query_column: Option<String>,
    /// The field that says how often it ran [default: calls, count or the like, if there is one]
    #[arg(long, value_name = "NAME")]
    count_column: Option<String>,
}

/// One row of a log.
pub struct Entry {
    pub query: Query,
    pub times: u64,
}

/// SQL, with where it ran.
#[derive(PartialEq, Eq, Hash)]
pub struct Query {
    pub sql: String,
    pub catalog: Option<String>,
    pub database: Option<String>,
}

/// The first and last line of a row. A quote that is left open makes one row of many lines.
pub type Lines = (u64, u64);

/// Gives `visit` each row's lines, with its entry or what is wrong with it.
pub type Visit<'a> = &'a mut dyn FnMut(Lines, Result<Entry>);

/// Where the fields are in a row.
#[derive(Clone, Copy)]
struct Layout {
    query: usize,
    count: Option<usize>,
    catalog: Option<usize>,
    database: Option<usize>,
}

impl Fields {
    pub fn read_json_lines(&self, text: impl Read, visit: Visit) -> Result<()> {
        for (number, line) in numbered_lines(text) {
            visit((number, number), self.json_entry(&line?));
        }
        Ok(())
    }

    pub fn read_csv(&self, text: impl Read, visit: Visit) -> Result<()> {
        let (mut text, mut header) = (BufReader::new(text), String::new());
        while header.trim().is_empty() && text.read_line(&mut header)? > 0 {}
        // The delimiter is whichever one cuts the header so that it names the query.
        let layouts = [b',', b';', b'\t', b'|'].map(|delimiter| {
            let names = reader(header.trim_start().as_bytes(), delimiter)
                .into_records()
                .next()
                .transpose()?
                .unwrap_or_default();
            anyhow::Ok((
                delimiter,
                names.len(),
                self.layout(&names.iter().collect::<Vec<_>>())?,
            ))
        });
        let (delimiter, width, layout) = layouts
            .into_iter()
            .reduce(Result::or)
            .expect("there are delimiters")
            .map_err(|error| error.context("the first line must be a header"))?;
        // A row's position is taken before the line feed of the CRLF that ends the last.
        let lag = u64::from(header.ends_with("\r\n"));
        let rows = reader(Cursor::new(header).chain(text), delimiter).into_records();
        for row in rows
            .filter(|row| {
                !row.as_ref()
                    .is_ok_and(|row| row.iter().all(|field| field.trim().is_empty()))
            })
            .skip(1)
        {
            let row = row?;
            let mut entry = match row.len() == width {
                true => entry(layout, &row.iter().collect::<Vec<_>>()),
                false => Err(anyhow!(
                    "the row has {} fields, and the header has {width}",
                    row.len()
                )),
            };
            if let (Ok(Entry { query, .. }), b'\t') = (&mut entry, delimiter) {
                query.sql = unescape(&query.sql);
            }
            let first = row.position().map_or(0, csv::Position::line) + lag;
            visit(
                (
                    first,
                    first + row.as_slice().trim_end().matches('\n').count() as u64,
                ),
                entry,
            );
        }
        Ok(())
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
            self.layout(&fields.keys().map(String::as_str).collect::<Vec<_>>())?,
            &values.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    }

    fn layout(&self, names: &[&str]) -> Result<Layout> {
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
        Ok(Layout {
            query,
            count,
            catalog: find(CATALOG_FIELDS),
            database: find(DATABASE_FIELDS),
        })
    }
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

fn entry(
    Layout {
        query,
        count,
        catalog,
        database,
    }: Layout,
    values: &[&str],
) -> Result<Entry> {
    let field = |index: Option<usize>| {
        index
            .map(|index| values[index].trim())
            .filter(|value| !matches!(*value, "" | "NULL" | "\\N"))
    };
    // `1,234` and `1.234` mean different numbers in different places.
    let times = field(count).map_or(Ok(1), |count| {
        count.strip_suffix(".0").unwrap_or(count).parse()
    });
    let times =
        times.map_err(|_| anyhow!("the count is not a whole number written with digits alone"))?;
    // Early versions of StarRocks log `default_cluster:shop`.
    let database = field(database).map(|name| name.trim_start_matches("default_cluster:").into());
    let query = Query {
        sql: field(Some(query)).unwrap_or_default().into(),
        catalog: field(catalog).map(Into::into),
        database,
    };
    Ok(Entry { query, times })
}
