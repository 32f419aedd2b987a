//! `lineage usage record`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lineage_usage::{Sightings, Store};
use rayon::prelude::*;
use sql_lineage::{Dialect, Printable, Session, SqlFile, Statement, Status};

use super::logs::{Entry, Fields, Lines, LogFormat, Query};
use crate::Verdict;
use crate::input::{self, Options};
use crate::report::Report;
use crate::style::{self, WARNING, counted};

/// How many different queries of a log are analysed together.
const BATCH_QUERIES: usize = 4096;

/// Logs hold many truncated queries, so only the first few faults are shown.
const SHOWN_FAULTS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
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
    fields: Fields,
    #[command(flatten)]
    options: Options,
}

type Log = (PathBuf, LogFormat);

/// What has been read so far.
struct Tally {
    sightings: Sightings,
    statements: usize,
    faults: usize,
}

/// The queries of a log that wait to be analysed, each with its first lines, its rows and how often it ran.
type Batch = HashMap<Query, (Lines, usize, u64)>;

pub fn run(args: &Args, location: &str) -> Result<Verdict> {
    let (scripts, logs) = args.inputs()?;
    let input = args.options.open()?;
    let (mut store, mut report) = (Store::create(location)?, Report::new());
    let (mut session, dialect) = (input.session(&mut report)?, input.analyzer.dialect());
    let mut tally = Tally {
        sightings: Sightings::new(dialect != Dialect::Postgres),
        statements: 0,
        faults: 0,
    };
    session.stream_files(&scripts, |statement, _| {
        tally.add(
            &statement,
            || {
                format!(
                    "{}:{}",
                    statement.file.as_deref().unwrap_or_default(),
                    statement.span.line
                )
            },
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

impl Args {
    fn inputs(&self) -> Result<(Vec<SqlFile>, Vec<Log>)> {
        let (mut scripts, mut logs) = (Vec::new(), Vec::new());
        for path in &self.paths {
            let is_stdin = path == Path::new("-");
            for file in if is_stdin {
                vec![path.clone()]
            } else {
                SqlFile::paths_under(path, &LogFormat::EXTENSIONS)?
            } {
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
        let (text, mut batch) = (
            self.options.encoding.decode(input::open(path)?),
            Batch::new(),
        );
        let mut visit = |lines, entry: Result<Entry>| match entry {
            Err(reason) => tally.fault(&place(path, lines), &reason.to_string(), 1),
            Ok(Entry { mut query, times }) => {
                // In PostgreSQL a database is no part of a name.
                query.database.take_if(|_| dialect == Dialect::Postgres);
                let (_, rows, total) = batch.entry(query).or_insert((lines, 0, 0));
                (*rows, *total) = (*rows + 1, total.saturating_add(times));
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
        queries.sort_unstable_by_key(|(_, (line, ..))| *line);
        let analyze = |session: &mut Session, (query, _): &(Query, _)| {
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
        for (lineage, (_, (lines, rows, times))) in results.iter().zip(&queries) {
            lineage
                .iter()
                .for_each(|statement| self.add(statement, || place(path, *lines), *rows, *times));
        }
    }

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

fn place(path: &Path, (first, last): Lines) -> String {
    if first == last {
        format!("{}:{first}", path.display())
    } else {
        format!("{}:{first}-{last}", path.display())
    }
}
