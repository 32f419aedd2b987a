//! The `lineage` command: arguments and presentation.

mod analyze;
mod batch;
mod input;
mod report;
mod style;
mod text;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use sql_lineage::Printable;

/// Column lineage for PostgreSQL, MySQL and StarRocks SQL.
#[derive(Parser)]
#[command(
    name = "lineage",
    version,
    after_help = "Exit status: 0 if all is well, 1 for a finding or a statement that failed, 2 for a usage or I/O error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show where each output column comes from, and what decides its rows
    Analyze(analyze::Args),
    /// Answer JSON requests, one a line, from standard input
    Batch(batch::Args),
}

/// How a command that ran to its end exits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Pass,
    Fail,
}

impl Verdict {
    fn failing_if(fails: bool) -> Self {
        if fails { Self::Fail } else { Self::Pass }
    }
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Analyze(args) => analyze::run(&args),
        Command::Batch(args) => batch::run(&args),
    };
    match outcome {
        Ok(Verdict::Pass) => ExitCode::SUCCESS,
        Ok(Verdict::Fail) => ExitCode::from(1),
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            anstream::eprintln!("{}: {}", style::ERROR.paint("error"), Printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}
