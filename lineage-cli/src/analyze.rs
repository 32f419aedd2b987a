//! `lineage analyze`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use sql_lineage::{FORMAT_VERSION, Statement, Status};

use crate::input::Input;
use crate::report::Report;
use crate::{Verdict, style, text};

#[derive(clap::Args)]
pub struct Args {
    /// SQL files, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit 1 if a statement is only partly analysed, too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// One JSON document
    Json,
    /// One JSON statement a line
    Jsonl,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let (mut report, files) = (Report::new(), args.input.files(&args.paths)?);
    let mut session = args.input.session(&mut report)?;
    if std::io::stdout().is_terminal() {
        report.end_progress();
    }
    let mut out: Box<dyn Write> = if args.format == Format::Text {
        Box::new(style::for_people())
    } else {
        Box::new(style::for_programs())
    };
    if args.format == Format::Json {
        write!(out, "{{\"format_version\":{FORMAT_VERSION},\"statements\":[")?;
    }
    let mut separator = "\n";
    session.stream_files(&files, |statement: Statement, sql| {
        match args.format {
            Format::Text => text::statement(&mut out, &statement)?,
            Format::Jsonl => style::json_line(&mut out, &statement)?,
            Format::Json => {
                out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
                serde_json::to_writer(&mut out, &statement).map_err(std::io::Error::from)?;
            }
        }
        // On a terminal, a diagnostic follows the statement that it is about.
        if args.format == Format::Text && !statement.diagnostics.is_empty() {
            out.flush()?;
        }
        report.statement(&statement, sql);
        anyhow::Ok(())
    })?;
    match args.format {
        Format::Text => writeln!(out, "{}", report.summary())?,
        Format::Json => writeln!(out, "\n]}}")?,
        Format::Jsonl => {}
    }
    out.flush()?;
    Ok(Verdict::failing_if(
        report.count_of(Status::Failed) > 0 || (args.strict && report.count_of(Status::Partial) > 0),
    ))
}
