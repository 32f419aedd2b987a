//! `lineage check`.

mod print;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sql_lineage::graph::Check;
use sql_lineage::{Deployment, Printable, SqlFile};

use crate::input::{NOT_WITH_GRAPH, Options};
use crate::report::Report;
use crate::review::{self, ReviewFormat};
use crate::{Verdict, style};

#[derive(clap::Args)]
#[command(
    override_usage = "lineage check [OPTIONS] <MIGRATION> [PATH]...\n       lineage check [OPTIONS] --since <REF> [PATH]..."
)]
pub struct Args {
    /// The migration, unless --since finds it, and then the project. Each is a SQL file, a folder, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "since")]
    paths: Vec<PathBuf>,
    /// Check the migrations that this revision of git does not have
    #[arg(long, value_name = "REF")]
    pub since: Option<String>,
    /// Check against the scripts of a graph that `lineage index` has stored
    #[arg(long, value_name = "FILE", conflicts_with_all = NOT_WITH_GRAPH, conflicts_with_all = ["since", "schema"])]
    graph: Option<PathBuf>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    format: ReviewFormat,
    #[command(flatten)]
    pub options: Options,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let check = match &args.graph {
        Some(path) => against_graph(args, path)?,
        None => against_files(args)?,
    };
    review::print(&check, args.format)
}

fn against_files(args: &Args) -> Result<Check> {
    let deployment = match &args.since {
        Some(revision) => since(revision, &args.paths, &args.options)?,
        None => named(&args.paths[0], &args.paths[1..], &args.options)?,
    };
    // The check reads the project a second time.
    let files = deployment.project.files.iter().map(SqlFile::repeatable);
    let files: Vec<SqlFile> = files.collect::<Result<_, _>>()?;
    let input = args.options.open_with(deployment.project.schema)?;
    let mut report = Report::new();
    let project = input.project(&files)?;
    let mut check = project.check_observing(&deployment.migration, |statement, text| {
        report.statement(statement, text)
    })?;
    check.notes.extend(deployment.notes);
    Ok(check)
}

fn against_graph(args: &Args, path: &Path) -> Result<Check> {
    if args.paths.len() > 1 {
        bail!("with --graph, give only the migration");
    }
    let project = args.options.open_graph(path)?.project()?;
    let mut report = Report::new();
    let migration = args.options.files(&args.paths)?;
    Ok(project.check_observing(&migration, |statement, text| {
        report.statement(statement, text)
    })?)
}

fn named(migration: &PathBuf, paths: &[PathBuf], options: &Options) -> Result<Deployment> {
    if migration == Path::new("-") && paths.contains(migration) {
        bail!("standard input cannot be both the migration and the project");
    }
    let project = options.sources(paths, None)?;
    let deployment = Deployment::of(options.files(std::slice::from_ref(migration))?, &project);
    // The first migration of a history has nothing before it.
    let is_alone = deployment.project.files.is_empty() && deployment.notes.is_empty();
    if is_alone && project.schema.is_empty() && !options.has_server() {
        bail!("the project has no file besides the migration");
    }
    Ok(deployment)
}

fn since(revision: &str, paths: &[PathBuf], options: &Options) -> Result<Deployment> {
    let new = options.sources(paths, None)?;
    let old = options.sources(paths, Some(revision))?;
    let mut deployment = Deployment::since(revision, &old, &new)?;
    if options.has_server() {
        deployment.leave_out_history();
    }
    match &deployment.migration[..] {
        [] => style::note(format_args!(
            "no migration is new since {}",
            Printable(revision)
        )),
        files => {
            for file in files {
                style::note(format_args!("checking {}", Printable(file.name())));
            }
        }
    }
    Ok(deployment)
}
