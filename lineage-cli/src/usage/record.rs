//! `lineage usage record`.

use std::path::PathBuf;

use anyhow::Result;
use lineage_usage::{Sightings, Store};
use sql_lineage::{Dialect, Printable, Statement, Status};

use crate::Verdict;
use crate::input::Options;
use crate::report::Report;
use crate::style::{self, WARNING, counted};

/// Logs hold many truncated queries, so only the first few faults are shown.
const SHOWN_FAULTS: usize = 10;

#[derive(clap::Args)]
pub struct RecordArgs {
    /// SQL files, query logs, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// If anything cannot be read, record nothing and exit 1
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub options: Options,
}

/// What has been read so far.
struct Tally {
    sightings: Sightings,
    statements: usize,
    faults: usize,
}

pub fn run(args: &RecordArgs, location: &str) -> Result<Verdict> {
    let files = args.options.files(&args.paths)?;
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
    session.stream_files(&files, |statement, _| {
        tally.add(&statement);
        anyhow::Ok(())
    })?;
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

impl Tally {
    fn add(&mut self, statement: &Statement) {
        let log = statement.log.as_ref();
        let (rows, times) = log.map_or((1, 1), |log| (log.rows as usize, log.times));
        let fault = statement.diagnostics.last();
        let Some(fault) = fault.filter(|_| statement.status == Status::Failed) else {
            self.sightings.add(statement, times);
            self.statements += rows;
            return;
        };
        if self.faults < SHOWN_FAULTS {
            anstream::eprintln!(
                "{}: {}: {}",
                WARNING.paint("warning"),
                Printable(&place(statement)),
                Printable(&fault.message)
            );
        }
        self.faults += rows;
    }
}

/// In a log, all the lines are named, since a quote that is left open makes one row of many.
fn place(statement: &Statement) -> String {
    let file = statement.file.as_deref().unwrap_or_default();
    let (first, last) = (statement.span.line, statement.end.line);
    if first == last || statement.log.is_none() {
        format!("{file}:{first}")
    } else {
        format!("{file}:{first}-{last}")
    }
}
