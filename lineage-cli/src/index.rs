//! `lineage index`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use sql_lineage::{Added, Printable, StoredGraph, StoredStatement};

use crate::Verdict;
use crate::input::Options;
use crate::report::Report;
use crate::style::{self, FAINT, counted};

#[derive(clap::Args)]
pub struct IndexArgs {
    /// SQL files, folders of them, a dbt project, query logs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file that holds the graph. It is made if there is none
    #[arg(long, value_name = "FILE", conflicts_with = "db")]
    graph: PathBuf,
    /// Add all that another stored graph holds. May be repeated
    #[arg(long, value_name = "FILE")]
    merge: Vec<PathBuf>,
    /// Remove the scripts and dbt projects at or under this path. May be repeated
    #[arg(long, value_name = "PATH")]
    remove: Vec<PathBuf>,
    /// Remove the logged statements that last ran longer ago than an age such as 90d, or before a date such as 2026-01-31
    #[arg(long, value_name = "WHEN", value_parser = age_or_date)]
    expire: Option<SystemTime>,
    /// Print each statement with its count and its last time
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    pub options: Options,
}

pub fn run(args: &IndexArgs) -> Result<Verdict> {
    let has_other_job =
        args.list || args.expire.is_some() || !args.merge.is_empty() || !args.remove.is_empty();
    let adds_files = !args.paths.is_empty() || !has_other_job;
    let files = adds_files
        .then(|| args.options.batch(&args.paths))
        .transpose()?;
    let others = args.merge.iter().map(StoredGraph::open);
    let others: Vec<StoredGraph> = others.collect::<Result<_, _>>()?;
    let graph = match (&files, others.first()) {
        (Some(_), _) => args.options.open_or_create_graph(&args.graph)?,
        (None, Some(first)) => StoredGraph::open_or_create(&args.graph, &first.analyzer()?)?,
        (None, None) => StoredGraph::open(&args.graph)?,
    };
    let mut report = Report::new();
    for path in &args.remove {
        let count = counted(graph.remove(path)?, "file");
        style::print(&format!("removed {count}\n"))?;
    }
    for other in &others {
        style::print(&summary(graph.merge(other)?))?;
    }
    if let Some(files) = &files {
        let added = graph.add_batch(files, |statement, text| report.failure(statement, text))?;
        style::print(&summary(added))?;
    }
    if let Some(time) = args.expire {
        let count = counted(graph.expire(time)?, "statement");
        style::print(&format!("expired {count}\n"))?;
    }
    if args.list {
        let statements = graph.statements()?;
        style::show(|out| write_statements(out, &statements))?;
    }
    Ok(Verdict::failing_if(report.has_unprinted_failure))
}

fn summary(added: Added) -> String {
    let mut parts = Vec::new();
    if added.files > 0 {
        parts.push(format!(
            "stored {}",
            counted(added.files, "new or edited file")
        ));
    }
    if added.removed_files > 0 {
        parts.push(format!(
            "removed {}",
            counted(added.removed_files, "deleted file")
        ));
    }
    if added.runs > 0 || added.statements > 0 {
        let runs = counted(usize::try_from(added.runs).unwrap_or(usize::MAX), "run");
        parts.push(format!(
            "counted {runs}, with {}",
            counted(added.statements, "new statement")
        ));
    }
    if parts.is_empty() {
        parts.push("nothing is new".into());
    }
    let mut text = parts.join("; ") + "\n";
    if added.namesakes > 0 {
        text += &format!(
            "note: the graph has the names of {} from another folder too, and keeps both. \
             If that folder has moved, give its old path to --remove\n",
            counted(added.namesakes, "new file")
        );
    }
    text
}

fn write_statements(out: &mut dyn Write, statements: &[StoredStatement]) -> io::Result<()> {
    for statement in statements {
        let time = humantime::format_rfc3339_seconds(statement.last_time);
        let text = statement
            .text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        write!(out, "{:>8}  {time}  {}", statement.count, Printable(&text))?;
        if let Some(site) = statement.sites.last() {
            write!(out, "  {}", FAINT.paint(site))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn age_or_date(text: &str) -> Result<SystemTime> {
    let age = humantime::parse_duration(text).ok();
    let before = |age| {
        SystemTime::now()
            .checked_sub(age)
            .unwrap_or(SystemTime::UNIX_EPOCH)
    };
    let time = |text: &str| humantime::parse_rfc3339_weak(text).ok();
    (age.map(before))
        .or_else(|| time(text))
        .or_else(|| time(&format!("{text} 00:00:00")))
        .context("write an age such as 90d or 12h, or a time in UTC such as 2026-01-31 or 2026-01-31T09:00:00")
}
