//! `lineage batch`: one JSON request a line in, one reply a line out.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::mpsc;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sql_lineage::{Analyzer, Encoding, MemoryCatalog, Statement};

use crate::{Verdict, style};

/// How many lines are read ahead, and how many are answered together.
const GROUP_LINES: usize = 512;

#[derive(clap::Args)]
pub struct Args {}

#[derive(Deserialize)]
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
}

/// What can still be read of a bad request.
#[derive(Deserialize)]
struct Identified<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Reply<'a> {
    Answer { id: Option<&'a RawValue>, statements: Vec<Statement> },
    Refusal { id: Option<&'a RawValue>, error: String },
}

pub fn run(_: &Args) -> Result<Verdict> {
    let (sender, lines) = mpsc::sync_channel(GROUP_LINES);
    std::thread::spawn(move || {
        let input = BufReader::with_capacity(1 << 16, Encoding::default().decode(io::stdin()));
        input
            .lines()
            .filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
            .try_for_each(|line| sender.send(line))
    });
    let mut out = style::for_programs();
    while let Ok(first) = lines.recv() {
        let group: Vec<String> =
            [first].into_iter().chain(lines.try_iter().take(GROUP_LINES)).collect::<io::Result<_>>()?;
        let replies: Vec<Vec<u8>> =
            group.par_iter().map(|line| reply_line(line)).collect::<io::Result<_>>()?;
        replies.iter().try_for_each(|reply| out.write_all(reply))?;
        out.flush()?;
    }
    Ok(Verdict::Pass)
}

fn reply_line(line: &str) -> io::Result<Vec<u8>> {
    let reply = answer(line).unwrap_or_else(|error| {
        let id = serde_json::from_str::<Identified>(line).ok().and_then(|request| request.id);
        Reply::Refusal { id, error: describe(&error) }
    });
    let mut bytes = Vec::with_capacity(4 * line.len());
    style::json_line(&mut bytes, &reply).map(|()| bytes)
}

fn answer(line: &str) -> Result<Reply<'_>> {
    let request: Request = serde_json::from_str(line)?;
    let mut analyzer = Analyzer::new(request.dialect.parse()?)
        .with_ansi_quotes(request.ansi_quotes)
        .with_lower_case_table_names(request.lower_case_table_names);
    if let Some(catalog) = request.catalog {
        analyzer = analyzer.with_catalog(catalog);
    }
    if let Some(path) = request.search_path {
        analyzer = analyzer.with_search_path(path);
    }
    Ok(Reply::Answer { id: request.id, statements: analyzer.analyze(&request.sql).statements })
}

/// serde quotes a string that stands where it does not belong, and that may be SQL with a credential.
fn describe(error: &anyhow::Error) -> String {
    let message = error.to_string();
    match message.split_once("string \"").zip(message.rsplit_once("\", expected")) {
        Some(((before, _), (_, after))) => format!("{before}string, expected{after}"),
        None => message,
    }
}
