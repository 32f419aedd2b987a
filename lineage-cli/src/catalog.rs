//! `lineage catalog`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sql_lineage::Database;

use crate::{Verdict, style};

#[derive(clap::Args)]
pub struct Args {
    /// A postgres:// or mysql:// server. psql's settings and MYSQL_PWD apply
    #[arg(long, value_name = "URL")]
    db: String,
    /// Where to save it [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Not needed, since the server says. It is accepted so that one set of options serves every command
    #[arg(short, long, hide = true)]
    dialect: Option<sql_lineage::Dialect>,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let json = serde_json::to_string(Database::read(&args.db)?.catalog())? + "\n";
    match &args.output {
        Some(path) => std::fs::write(path, json)
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => style::print(&json)?,
    }
    Ok(Verdict::Pass)
}
