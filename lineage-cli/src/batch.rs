//! `lineage batch`: one JSON request a line in, one reply a line out.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::Result;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sql_lineage::{Analyzer, Encoding, Limits, MemoryCatalog, Statement};

use crate::resources::Resources;
use crate::style;

/// How many tasks each thread may be ahead of the replies that were written.
const TASKS_AHEAD: usize = 4;

/// The most text that is read for one task, unless one line is longer.
const TASK_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct BatchArgs {
    #[command(flatten)]
    resources: Resources,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    dialect: String,
    sql: String,
    catalog: Option<MemoryCatalog>,
    search_path: Option<Vec<String>>,
    #[serde(default)]
    ansi_quotes: bool,
    #[serde(default)]
    lower_case_table_names: bool,
    #[serde(default)]
    refresh: bool,
    literals: Option<String>,
    #[serde(default)]
    vars: BTreeMap<String, String>,
}

/// What can still be read of a bad request.
#[derive(Deserialize)]
struct RequestId<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Reply<'a> {
    Answer {
        id: Option<&'a RawValue>,
        statements: Vec<Statement>,
    },
    Error {
        id: Option<&'a RawValue>,
        error: String,
    },
}

/// Where the replies to one group of lines will arrive.
type Task = Receiver<io::Result<Vec<u8>>>;

pub fn run(args: &BatchArgs) -> Result<()> {
    let pool = args.resources.pool()?;
    let (sender, tasks) = mpsc::sync_channel(TASKS_AHEAD * pool.current_num_threads());
    let limits = args.resources.limits();
    let reader = std::thread::spawn(move || dispatch(&pool, limits, &sender));
    let mut out = io::stdout().lock();
    for task in tasks {
        // Standard output passes whole lines on at once.
        out.write_all(&task.recv()??)?;
    }
    Ok(reader.join().expect("reading does not panic")?)
}

/// Gives the pool each group of lines that has arrived, so that no reply waits for more input.
fn dispatch(pool: &ThreadPool, limits: Limits, tasks: &SyncSender<Task>) -> io::Result<()> {
    let mut input = BufReader::with_capacity(TASK_BYTES, Encoding::default().decode(io::stdin()));
    loop {
        let mut lines = String::new();
        while input.read_line(&mut lines)? > 0 && input.buffer().contains(&b'\n') {}
        let (reply, task) = mpsc::sync_channel(1);
        if lines.is_empty() || tasks.send(task).is_err() {
            return Ok(());
        }
        pool.spawn_fifo(move || _ = reply.send(answer_lines(&lines, limits)));
    }
}

fn answer_lines(lines: &str, limits: Limits) -> io::Result<Vec<u8>> {
    let mut replies = Vec::with_capacity(4 * lines.len());
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        write_reply(&mut replies, line, limits)?;
    }
    Ok(replies)
}

fn write_reply(out: &mut Vec<u8>, line: &str, limits: Limits) -> io::Result<()> {
    let reply = answer(line, limits).unwrap_or_else(|error| {
        let id = serde_json::from_str::<RequestId>(line)
            .ok()
            .and_then(|request| request.id);
        Reply::Error {
            id,
            error: describe(&error),
        }
    });
    style::json_line(out, &reply)
}

fn answer(line: &str, limits: Limits) -> Result<Reply<'_>> {
    let request: Request = serde_json::from_str(line)?;
    let mut analyzer = Analyzer::new(request.dialect.parse()?)
        .with_ansi_quotes(request.ansi_quotes)
        .with_lower_case_table_names(request.lower_case_table_names)
        .with_refresh(request.refresh)
        .with_limits(limits);
    if let Some(literals) = request.literals {
        analyzer = analyzer.with_literals(literals.parse()?);
    }
    if let Some(catalog) = request.catalog {
        analyzer = analyzer.with_catalog(catalog);
    }
    if let Some(path) = request.search_path {
        analyzer = analyzer.with_search_path(path);
    }
    for (name, value) in request.vars {
        analyzer = analyzer.with_var(name, value);
    }
    analyzer.validate_catalog()?;
    Ok(Reply::Answer {
        id: request.id,
        statements: analyzer.analyze(&request.sql).statements,
    })
}

/// The message of `error`, less the value in serde's `invalid type: string "...", expected ...`, which may be SQL
/// with a credential.
fn describe(error: &anyhow::Error) -> String {
    let message = error.to_string();
    match message
        .split_once("string \"")
        .zip(message.rsplit_once("\", expected"))
    {
        Some(((before, _), (_, after))) => format!("{before}string, expected{after}"),
        None => message,
    }
}
