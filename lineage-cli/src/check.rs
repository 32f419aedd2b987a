//! `lineage check`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sql_lineage::graph::{Check, Severity};
use sql_lineage::{Printable, SqlFile};

use crate::input::Paths;
use crate::report::Report;
use crate::style::{self, ERROR, FAINT, HEADING, TextOrJson, WARNING, counted};
use crate::{Verdict, text};

#[derive(clap::Args)]
pub struct Args {
    /// The migration: a SQL file, a folder of them, or - for standard input
    migration: PathBuf,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    project: Paths,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let Paths { paths, options } = &args.project;
    let migration = options.files(std::slice::from_ref(&args.migration))?;
    let mut files = args.project.files()?;
    // The migration may lie among the project's files, but it has not run yet.
    let is_migration = SqlFile::is_among(&migration);
    files.retain(|file| !is_migration(&file));
    if files.is_empty() && !paths.is_empty() {
        bail!("the project has no file besides the migration");
    }
    if args.migration == Path::new("-") && paths.contains(&args.migration) {
        bail!("standard input cannot be both the migration and the project");
    }
    // The check reads the project a second time.
    let files: Vec<SqlFile> = files
        .iter()
        .map(SqlFile::repeatable)
        .collect::<Result<_, _>>()?;
    let mut input = options.open()?;
    let mut report = Report::new();
    input.schema.retain(|file| !is_migration(&file));
    let project = input.project(&files)?;
    let check = project.check_observing(&migration, |statement, text| {
        report.statement(statement, text)
    })?;
    match args.format {
        TextOrJson::Text => style::show(|out| findings(out, &check))?,
        TextOrJson::Json => style::print_json(&check)?,
    }
    Ok(Verdict::failing_if(!check.safe))
}

fn findings(out: &mut dyn Write, check: &Check) -> io::Result<()> {
    for finding in &check.findings {
        let severity = if finding.severity == Severity::Breaks {
            ERROR.paint("breaks ")
        } else {
            WARNING.paint("affects")
        };
        let object = if let [name] = finding.object.parts() {
            Printable(name).to_string()
        } else {
            finding.object.to_string()
        };
        let places = if finding.site.file == finding.migration.file
            && finding.site.span.line == finding.migration.span.line
        {
            finding.site.to_string()
        } else {
            format!("{}, from {}", finding.site, finding.migration)
        };
        writeln!(
            out,
            "{severity}  {}  {}  {}",
            HEADING.paint(object),
            finding.message,
            FAINT.paint(places)
        )?;
    }
    for caveat in &check.unread {
        writeln!(out, "{}  {caveat}", ERROR.paint("unread "))?;
    }
    let objects = |severity| {
        check
            .findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .map(|finding| &finding.object)
            .collect::<HashSet<_>>()
    };
    let broken = objects(Severity::Breaks);
    let affected = objects(Severity::Affects);
    let gap = if check.findings.is_empty() && check.unread.is_empty() {
        ""
    } else {
        "\n"
    };
    write!(
        out,
        "{gap}The migration breaks {} and affects {} more.",
        counted(broken.len(), "object"),
        affected.difference(&broken).count()
    )?;
    if !check.unread.is_empty() {
        write!(
            out,
            " {} that may matter could not be read.",
            counted(check.unread.len(), "statement")
        )?;
    }
    writeln!(out)?;
    text::caveats(out, &check.caveats)
}
