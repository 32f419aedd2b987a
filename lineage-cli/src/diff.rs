//! `lineage diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use sql_lineage::Printable;
use sql_lineage::graph::{Diff, Difference, Subject, Verb};

use crate::input::Options;
use crate::style::{self, ERROR, FAINT, HEADING, SOURCE, WARNING, counted};
use crate::{Verdict, text};

/// How many of the things downstream of a difference are named.
const NAMED_DOWNSTREAM: usize = 8;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The old version: a SQL file or a folder
    old: PathBuf,
    /// The new version
    new: PathBuf,
    /// What to print
    #[arg(short, long, value_enum, default_value_t = DiffFormat::Text)]
    format: DiffFormat,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum DiffFormat {
    Text,
    Json,
    /// For a pull request
    Markdown,
}

pub fn run(args: &DiffArgs) -> Result<Verdict> {
    let input = args.options.open()?;
    let [old, new] = [&args.old, &args.new]
        .map(|path| input.project(&args.options.files(std::slice::from_ref(path))?));
    let diff = old?.graph().diff(new?.graph());
    match args.format {
        DiffFormat::Text => style::show(|out| write_text(out, &diff))?,
        DiffFormat::Json => style::print_json(&diff)?,
        DiffFormat::Markdown => style::print(&markdown(&diff))?,
    }
    Ok(Verdict::failing_if(!diff.differences.is_empty()))
}

fn write_text(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    for group in diff.differences.chunk_by(|a, b| a.target == b.target) {
        let site = group[0]
            .site
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        writeln!(
            out,
            "{}  {}",
            HEADING.paint(&group[0].target),
            FAINT.paint(site)
        )?;
        for difference in group {
            let source = difference
                .source
                .as_ref()
                .map(|source| format!(" from {source}"))
                .unwrap_or_default();
            writeln!(out, "  {}{source}", WARNING.paint(title(difference)))?;
            for sql in &difference.old {
                writeln!(out, "    {} {}", ERROR.paint("-"), Printable(sql))?;
            }
            for sql in &difference.new {
                writeln!(out, "    {} {}", SOURCE.paint("+"), Printable(sql))?;
            }
        }
        if !group[0].downstream.is_empty() {
            writeln!(
                out,
                "  {}",
                FAINT.paint(format_args!(
                    "downstream: {}",
                    downstream(&group[0], |name| name)
                ))
            )?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{}", counted(diff.differences.len(), "difference"))?;
    text::caveats(out, &diff.caveats)
}

fn markdown(diff: &Diff) -> String {
    let mut page = format!(
        "### Lineage: {}\n",
        counted(diff.differences.len(), "difference")
    );
    if !diff.differences.is_empty() {
        page += "\n| Where | What | SQL | Downstream |\n| --- | --- | --- | --- |\n";
    }
    for difference in &diff.differences {
        let source = difference
            .source
            .as_ref()
            .map(|source| format!(" from {}", code(source.to_string())))
            .unwrap_or_default();
        let mut sql = Vec::new();
        for (when, texts) in [("was", &difference.old), ("now", &difference.new)] {
            for text in texts {
                sql.push(format!("{when} {}", code(Printable(text).to_string())));
            }
        }
        page += &format!(
            "| {} | {}{source} | {} | {} |\n",
            code(difference.target.to_string()),
            title(difference),
            sql.join("<br>"),
            downstream(difference, code)
        );
    }
    if !diff.caveats.is_empty() {
        page += "\nA difference could hide in these statements:\n\n";
        page.extend(
            diff.caveats
                .iter()
                .map(|caveat| format!("- {}\n", code(caveat.to_string()))),
        );
    }
    page
}

fn title(difference: &Difference) -> String {
    let what = match (difference.what, difference.kind) {
        (Subject::Edge | Subject::Filter, Some(kind)) => format!("{kind} edge"),
        (Subject::Relation, _) => "relation".into(),
        (Subject::Column, _) => "column".into(),
        (Subject::Unread, _) => "SQL that is not analysed".into(),
        _ => "expression".into(),
    };
    match difference.change {
        Verb::Added => format!("added {what}"),
        Verb::Removed => format!("removed {what}"),
        Verb::Changed => format!("changed {what}"),
    }
}

fn downstream(difference: &Difference, show: impl Fn(String) -> String) -> String {
    let mut names: Vec<String> = difference
        .downstream
        .iter()
        .take(NAMED_DOWNSTREAM)
        .map(|node| show(node.to_string()))
        .collect();
    let more = difference.downstream.len() - names.len();
    if more > 0 {
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

/// A code span that nothing in `text` can end, in a table's cell too.
fn code(text: String) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if text.contains('`') { " " } else { "" };
    // Renderers differ on whether `\\|` ends a cell, so a backslash never touches a bar.
    format!(
        "{fence}{pad}{}{pad}{fence}",
        text.replace("\\|", "\\ |").replace('|', "\\|")
    )
}
