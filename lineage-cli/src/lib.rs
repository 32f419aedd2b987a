//! The `lineage` command: arguments and presentation. It is a library so that the Python package can run it too.

mod analyze;
mod annotation;
mod batch;
mod catalog;
mod check;
mod config;
mod diff;
mod drawing;
mod excerpt;
mod incremental;
mod index;
mod input;
mod logs;
mod markdown;
mod reach;
mod report;
mod resources;
mod review;
mod style;
mod tags;
mod text;
mod tree;
mod usage;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use sql_lineage::graph::Direction;
use sql_lineage::{Printable, redact};

/// Column lineage for PostgreSQL, MySQL and StarRocks SQL.
#[derive(Parser)]
#[command(
    name = "lineage",
    bin_name = "lineage",
    version,
    after_help = "Exit status: 0 if all is well, 1 for a finding or a failed analysis, 2 for a usage or I/O error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show where each output column comes from, and what decides its rows
    Analyze(analyze::AnalyzeArgs),
    /// Show everything downstream of a column or table
    Impact(reach::ImpactArgs),
    /// Show everything upstream of a column or table
    Origin(reach::ReachArgs),
    /// Show where tagged columns, such as personal data, arrive, and hold them to the rules of lineage.toml
    #[command(
        after_help = "Exits 1 if a tag reaches what a rule forbids, if a gap could hide that, or if a pattern or a tag matches nothing."
    )]
    Tags(tags::TagsArgs),
    /// Show what a migration's drops, renames and type changes break
    #[command(
        after_help = "A statement `breaks` if it names what is gone, and is `unread` if it might but could not be analysed: either exits 1. One that only changes its meaning or lies downstream is listed as `affects`."
    )]
    Check(check::Args),
    /// Show how the lineage of two versions of a project differs
    #[command(after_help = "Exits 1 if there is a difference, except with --format dbt-select.")]
    Diff(diff::DiffArgs),
    /// Show which models can be updated from new rows alone, and which are not deterministic
    Incremental(incremental::IncrementalArgs),
    /// Add scripts, dbt projects and logs to a stored graph, which questions read with --graph
    #[command(after_help = "Exits 1 if a new statement cannot be analysed. All is stored even so.")]
    Index(index::IndexArgs),
    /// Learn from query logs which columns are used together, and ask
    Usage(usage::UsageArgs),
    /// Save a server's relations and columns as JSON, for --catalog
    Catalog(catalog::Args),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    /// Answer JSON requests, one a line, from standard input
    Batch(batch::BatchArgs),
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

impl Command {
    /// Completes the options from `lineage.toml`.
    fn configure(&mut self, mut matches: &ArgMatches) -> anyhow::Result<()> {
        while let Some((_, inner)) = matches.subcommand() {
            matches = inner;
        }
        let is_history_needed = matches!(self, Self::Check(args) if args.since.is_some());
        let options = match self {
            Self::Analyze(args) => Some(&mut args.project.options),
            Self::Impact(args) => Some(&mut args.question.project.options),
            Self::Origin(args) => Some(&mut args.project.options),
            Self::Tags(args) => Some(&mut args.project.options),
            Self::Check(args) => Some(&mut args.options),
            Self::Diff(args) => Some(&mut args.options),
            Self::Incremental(args) => Some(&mut args.project.options),
            Self::Index(args) => Some(&mut args.options),
            Self::Usage(args) => args.options(),
            Self::Catalog(_) | Self::Completions { .. } | Self::Batch(_) => None,
        };
        let given = |flag: &str| matches.value_source(flag) == Some(ValueSource::CommandLine);
        options.map_or(Ok(()), |options| {
            options.configure(&given, is_history_needed)
        })
    }
}

fn run_command(matches: &ArgMatches) -> anyhow::Result<Verdict> {
    let mut command = Cli::from_arg_matches(matches)?.command;
    command.configure(matches)?;
    match command {
        Command::Analyze(args) => analyze::run(&args),
        Command::Impact(args) => {
            reach::run(args.question, Direction::Downstream, args.store.as_deref())
        }
        Command::Origin(args) => reach::run(args, Direction::Upstream, None),
        Command::Tags(args) => tags::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Incremental(args) => incremental::run(&args),
        Command::Index(args) => index::run(&args),
        Command::Usage(args) => usage::run(&args),
        Command::Catalog(args) => catalog::run(&args),
        Command::Completions { shell } => completions(shell),
        Command::Batch(args) => style::unless_closed(batch::run(&args)).map(|()| Verdict::Pass),
    }
}

/// Runs the command and gives its exit status. The first of `arguments` is the program's name.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let status = match Cli::command().try_get_matches_from(arguments) {
        Ok(matches) => exit_status(run_command(&matches)),
        Err(help) if !help.use_stderr() => {
            _ = help.print();
            0
        }
        Err(error) => {
            // clap repeats an argument that it does not expect, which may be a URL with a password.
            anstream::eprint!("{}", redact(&error.render().ansi().to_string()));
            2
        }
    };
    // Rust does this at exit only in a program of its own, and not inside Python.
    _ = io::stdout().flush();
    status
}

fn exit_status(outcome: anyhow::Result<Verdict>) -> u8 {
    match outcome {
        Ok(Verdict::Pass) => 0,
        Ok(Verdict::Fail) => 1,
        Err(error) => {
            anstream::eprintln!(
                "{}: {}",
                style::ERROR.paint("error"),
                Printable(&redact(&format!("{error:#}")))
            );
            2
        }
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Verdict> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lineage", &mut script);
    style::print(&String::from_utf8(script)?).map(|()| Verdict::Pass)
}
