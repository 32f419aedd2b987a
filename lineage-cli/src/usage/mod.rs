//! `lineage usage`.

mod record;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use lineage_usage::{ColumnKey, Edge, Propagation, Store};
use serde::Serialize;
use sql_lineage::graph::FindError;
use sql_lineage::{Analyzer, Dialect, Encoding};

use crate::style::{self, TextOrJson, counted};
use crate::{Verdict, input};

#[derive(clap::Args)]
pub struct UsageArgs {
    /// A SQLite file, or a postgres:// URL for a store that many share
    #[arg(
        long,
        global = true,
        value_name = "FILE|URL",
        default_value = "lineage-usage.db"
    )]
    store: String,
    #[command(subcommand)]
    command: UsageCommand,
}

impl UsageArgs {
    /// The options of the one command that reads SQL.
    pub fn options(&mut self) -> Option<&mut input::Options> {
        match &mut self.command {
            UsageCommand::Record(args) => {
                args.options.log_extensions = &["jsonl", "ndjson", "csv", "tsv"];
                Some(&mut args.options)
            }
            _ => None,
        }
    }
}

#[derive(Subcommand)]
enum UsageCommand {
    /// Learn from SQL files and query logs which columns are used together
    Record(Box<record::RecordArgs>),
    /// Show the columns that are used with one
    Related {
        /// A column. A unique suffix is enough
        column: String,
        /// Follow this many links
        #[arg(long, value_name = "N", default_value_t = Propagation::default().depth)]
        depth: usize,
        /// What to print
        #[arg(short, long, value_enum, default_value_t)]
        format: TextOrJson,
    },
    /// Make all that was recorded count for less
    Age {
        /// What every weight is multiplied by, from 0 to 1
        #[arg(long, value_name = "F", allow_negative_numbers = true)]
        factor: f64,
    },
    /// Remove a column and all its links
    Forget {
        /// A column. A unique suffix is enough
        column: String,
    },
    /// Print every edge as JSON Lines
    Export {
        /// Where to save them [default: standard output]
        file: Option<PathBuf>,
    },
    /// Set the weights of the edges in a file that export wrote
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
}

pub fn run(UsageArgs { store, command }: &UsageArgs) -> Result<Verdict> {
    match command {
        UsageCommand::Record(args) => return record::run(args, store),
        UsageCommand::Related {
            column,
            depth,
            format,
        } => related(&mut Store::open(store)?, column, *depth, *format)?,
        UsageCommand::Age { factor } => style::print(&format!(
            "Removed {}.\n",
            counted(Store::open(store)?.age(*factor)?, "edge")
        ))?,
        UsageCommand::Forget { column } => {
            let mut store = Store::open(store)?;
            let column = find(&mut store, column)?;
            style::print(&format!(
                "Removed {} of {column}.\n",
                counted(store.forget(&column)?, "edge")
            ))?;
        }
        UsageCommand::Export { file } => {
            style::unless_closed(export(&mut Store::open(store)?, file.as_deref()))?
        }
        UsageCommand::Import { file } => {
            let edges =
                read_edges(file).with_context(|| format!("cannot import {}", file.display()))?;
            Store::create(store)?.import(&edges)?;
            style::print(&format!("Imported {}.\n", counted(edges.len(), "edge")))?;
        }
    }
    Ok(Verdict::Pass)
}

fn related(store: &mut Store, column: &str, depth: usize, format: TextOrJson) -> Result<()> {
    #[derive(Serialize)]
    struct Scored {
        #[serde(flatten)]
        column: sql_lineage::Endpoint,
        score: f64,
    }
    let seed = find(store, column)?;
    let scores = store.propagate(
        &[seed],
        Propagation {
            depth,
            ..Propagation::default()
        },
    )?;
    if let TextOrJson::Text = format {
        return style::print(
            &scores
                .iter()
                .map(|(column, score)| format!("{score:.3}  {column}\n"))
                .collect::<String>(),
        );
    }
    let columns: Vec<Scored> = scores
        .into_iter()
        .map(|(column, score)| Scored {
            column: column.into(),
            score,
        })
        .collect();
    style::print_json(&serde_json::json!({"columns": columns}))
}

/// The one column of the store that `name` means. The dialect is not known, so case is ignored
/// unless it tells two columns apart.
fn find(store: &mut Store, name: &str) -> Result<ColumnKey> {
    let parts = Analyzer::new(Dialect::MySql)
        .parse_name(name)
        .unwrap_or_else(|| name.split('.').map(Into::into).collect());
    let mut known = Vec::new();
    for key in store.columns()? {
        known.push((parts_of(&key), key));
    }
    let lower = |parts: &[String]| {
        parts
            .iter()
            .map(|part| part.to_lowercase())
            .collect::<Vec<_>>()
    };
    let suffix = lower(&parts);
    let mut found: Vec<_> = known
        .iter()
        .filter(|(full, _)| lower(full).ends_with(&suffix))
        .collect();
    // The same case is better than another, and then a full name is better than a suffix.
    let fit = |full: &[String]| (full.ends_with(&parts), full.len() == parts.len());
    let best = found.iter().map(|(full, _)| fit(full)).max();
    found.retain(|(full, _)| Some(fit(full)) == best);
    match found[..] {
        [(_, only)] => Ok(only.clone()),
        [] => Err(FindError::unknown(name, known.iter().map(|(_, key)| key.to_string())).into()),
        _ => Err(FindError::Ambiguous {
            name: name.into(),
            candidates: found.iter().map(|(_, key)| key.to_string()).collect(),
        }
        .into()),
    }
}

/// `["public", "orders", "id"]`.
fn parts_of(key: &ColumnKey) -> Vec<String> {
    let endpoint = key.endpoint();
    let mut parts = endpoint
        .relation
        .map(|name| name.parts().to_vec())
        .unwrap_or_default();
    parts.extend(endpoint.column.map(|column| column.to_string()));
    parts
}

fn export(store: &mut Store, file: Option<&Path>) -> Result<()> {
    let mut out: Box<dyn Write> = match file.filter(|file| *file != Path::new("-")) {
        // No file is overwritten, since it could be the store itself or an earlier export.
        Some(file) => Box::new(io::BufWriter::new(
            std::fs::File::create_new(file)
                .with_context(|| format!("cannot create {}", file.display()))?,
        )),
        None => Box::new(style::for_programs()),
    };
    store.edges(|edge| anyhow::Ok(style::json_line(&mut out, &edge)?))?;
    Ok(out.flush()?)
}

fn read_edges(file: &Path) -> Result<Vec<Edge>> {
    let mut edges = Vec::new();
    for (number, line) in input::numbered_lines(Encoding::default().decode(input::open(file)?)) {
        let edge =
            input::from_json(&line?).and_then(|edge: Edge| Ok(edge.check().map(|()| edge)?));
        edges.push(edge.with_context(|| format!("line {number}"))?);
    }
    Ok(edges)
}
