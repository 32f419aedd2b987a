//! `lineage usage record`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lineage_usage::{Sightings, Store};
use rayon::prelude::*;
use sql_lineage::{Dialect, Printable, Session, SqlFile, Statement, Status};

use super::logs::{Entry, FieldNames, Lines, LogFormat, LoggedSql};
use crate::Verdict;
use crate::input::{self, Options};
use crate::report::Report;
use crate::style::{self, WARNING, counted};

/// How many different queries of a log are analysed together.
const BATCH_QUERIES: usize = 4096;

/// Logs hold many truncated queries, so only the first few faults are shown.
const SHOWN_FAULTS: usize = 10;

#[derive(clap::Args)]
pub struct RecordArgs {
    /// SQL files, query logs (.jsonl, .csv, .tsv), folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What the inputs are [default: what their names say, and otherwise sql]
    #[arg(long, value_enum, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// If anything cannot be read, record nothing and exit 1
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    fields: FieldNames,
    #[command(flatten)]
    pub options: Options,
}

type Log = (PathBuf, LogFormat);

/// What has been read so far.
struct Tally {
    sightings: Sightings,
    statements: usize,
    faults: usize,
}

/// The rows of a log that hold one query.
#[derive(Clone, Copy)]
struct Occurrences {
    /// The lines of the first of them.
    lines: Lines,
    rows: usize,
    /// How often the query ran, by the counts of all those rows.
    times: u64,
}

/// The queries of a log that wait to be analysed.
type Batch = HashMap<LoggedSql, Occurrences>;

pub fn run(args: &RecordArgs, location: &str) -> Result<Verdict> {
    let (scripts, logs) = args.inputs()?;
    let input = args.options.open()?;
    let mut store = Store::create(location)?;
    let mut report = Report::new();
    let mut session = input.session(&mut report)?;
    let dialect = input.analyzer.dialect();
    let mut tally = Tally {
        sightings: Sightings::new(dialect != Dialect::Postgres),
        statements: 0,
        faults: 0,
    };
    session.stream_files(&scripts, |statement, _| {
        let file = statement.file.as_deref().unwrap_or_default();
        tally.add(
            &statement,
            || format!("{file}:{}", statement.span.line),
            1,
            1,
        );
        anyhow::Ok(())
    })?;
    let pool = args.options.resources.pool()?;
    for (path, format) in logs {
        let read = pool.install(|| args.read_log(&path, format, &session, dialect, &mut tally));
        read.with_context(|| format!("cannot read {}", path.display()))?;
    }
    let fails = tally.faults > 0 && (args.strict || tally.statements == 0);
    let unread = if tally.faults > 0 {
        format!(" {} could not be read.", tally.faults)
    } else {
        String::new()
    };
    if fails {
        style::print(&format!("Recorded nothing.{unread}\n"))?;
    } else {
        store.record(&tally.sightings)?;
        style::print(&format!(
            "Recorded {} of columns from {}.{unread}\n",
            counted(tally.sightings.pairs(), "pair"),
            counted(tally.statements, "statement")
        ))?;
    }
    Ok(Verdict::failing_if(fails))
}

impl RecordArgs {
    fn inputs(&self) -> Result<(Vec<SqlFile>, Vec<Log>)> {
        let mut scripts = Vec::new();
        let mut logs = Vec::new();
        for path in &self.paths {
            let files = if path == Path::new("-") {
                vec![path.clone()]
            } else {
                SqlFile::paths_under(path, &LogFormat::EXTENSIONS)?
            };
            for file in files {
                match self.log_format.unwrap_or(LogFormat::of(&file)) {
                    LogFormat::Sql => scripts.push(file),
                    format => logs.push((file, format)),
                }
            }
        }
        Ok((self.options.files(&scripts)?, logs))
    }

    fn read_log(
        &self,
        path: &Path,
        format: LogFormat,
        session: &Session,
        dialect: Dialect,
        tally: &mut Tally,
    ) -> Result<()> {
        let text = self.options.encoding.decode(input::open(path)?);
        let mut batch = Batch::new();
        let mut visit = |lines, entry: Result<Entry>| match entry {
            Err(reason) => tally.fault(&place(path, lines), &reason.to_string(), 1),
            Ok(Entry { mut query, times }) => {
                // A log's database would be taken for PostgreSQL's schema, so it is left out.
                query.database.take_if(|_| dialect == Dialect::Postgres);
                let seen = batch.entry(query).or_insert(Occurrences {
                    lines,
                    rows: 0,
                    times: 0,
                });
                seen.rows += 1;
                seen.times = seen.times.saturating_add(times);
                if batch.len() == BATCH_QUERIES {
                    tally.add_batch(std::mem::take(&mut batch), session, path);
                }
            }
        };
        if format == LogFormat::Csv {
            self.fields.read_csv(text, &mut visit)
        } else {
            self.fields.read_json_lines(text, &mut visit)
        }?;
        tally.add_batch(batch, session, path);
        Ok(())
    }
}

impl Tally {
    fn add_batch(&mut self, batch: Batch, session: &Session, path: &Path) {
        let mut queries: Vec<_> = batch.into_iter().collect();
        queries.sort_unstable_by_key(|(_, seen)| seen.lines);
        let analyze = |session: &mut Session, (query, _): &(LoggedSql, _)| {
            session.analyze_apart(
                &query.sql,
                query.catalog.as_deref(),
                query.database.as_deref(),
            )
        };
        let results: Vec<_> = queries
            .par_iter()
            .with_min_len(256)
            .map_init(|| session.clone(), analyze)
            .collect();
        for (lineage, (_, seen)) in results.iter().zip(&queries) {
            for statement in lineage {
                self.add(statement, || place(path, seen.lines), seen.rows, seen.times);
            }
        }
    }

    /// Counts a statement that stands in `rows` rows of a log and ran this many `times`.
    fn add(
        &mut self,
        statement: &Statement,
        place: impl FnOnce() -> String,
        rows: usize,
        times: u64,
    ) {
        match statement
            .diagnostics
            .last()
            .filter(|_| statement.status == Status::Failed)
        {
            Some(diagnostic) => self.fault(&place(), &diagnostic.message, rows),
            None => {
                self.sightings.add(statement, times);
                self.statements += rows;
            }
        }
    }

    fn fault(&mut self, place: &str, message: &str, rows: usize) {
        if self.faults < SHOWN_FAULTS {
            anstream::eprintln!(
                "{}: {}: {}",
                WARNING.paint("warning"),
                Printable(place),
                Printable(message)
            );
        }
        self.faults += rows;
    }
}

fn place(path: &Path, Lines { first, last }: Lines) -> String {
    if first == last {
        format!("{}:{first}", path.display())
    } else {
        format!("{}:{first}-{last}", path.display())
    }
}
