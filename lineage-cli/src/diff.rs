//! `lineage diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use sql_lineage::graph::{Diff, Difference, Subject, Verb};
use sql_lineage::{DbtChanges, DbtNode, Printable, Project, ProjectDiff, StoredGraph};

use crate::annotation::{self, Annotation, CAVEAT, Level, Rule};
use crate::input::{NOT_WITH_GRAPH, Options};
use crate::markdown::code;
use crate::report::Report;
use crate::style::{self, ERROR, FAINT, HEADING, SOURCE, WARNING, counted};
use crate::{Verdict, text};

/// How many of the things downstream of a difference are named.
const NAMED_DOWNSTREAM: usize = 8;

const DIFFERENCE: Rule = Rule {
    id: "difference",
    level: Level::Warning,
    description: "The lineage has changed",
};

const BROKEN_NODE: Rule = Rule {
    id: "broken-node",
    level: Level::Error,
    description: "The change breaks a node of the dbt project",
};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum DiffFormat {
    /// For people
    #[default]
    Text,
    /// One JSON document
    Json,
    /// For a comment on a pull request
    Markdown,
    /// Annotations, in GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The nodes that a change reaches, for `dbt build --select`
    DbtSelect,
}

#[derive(clap::Args)]
#[command(
    override_usage = "lineage diff [OPTIONS] <OLD> <NEW>\n       lineage diff [OPTIONS] --since <REF> [PATH]...\n       lineage diff [OPTIONS] --graph <FILE> [PATH]..."
)]
pub struct DiffArgs {
    /// The old version and the new, or with --since the project. Each is a SQL file, a folder or a dbt manifest
    #[arg(value_name = "PATH", required_unless_present_any = ["since", "graph"])]
    paths: Vec<PathBuf>,
    /// Take the old version from this revision of git
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Take the old version from a graph that `lineage index` has stored. A second one is the new version
    #[arg(long, value_name = "FILE", conflicts_with_all = NOT_WITH_GRAPH, conflicts_with = "since")]
    graph: Vec<PathBuf>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    format: DiffFormat,
    #[command(flatten)]
    pub options: Options,
}

pub fn run(args: &DiffArgs) -> Result<Verdict> {
    let answer = match &args.graph[..] {
        [] => of_files(args)?,
        graphs => of_graphs(args, graphs)?,
    };
    let diff = &answer.lineage;
    let reached = answer.dbt.as_ref().map_or(&[][..], |dbt| &dbt.reached);
    match args.format {
        DiffFormat::Text => style::show(|out| {
            write_text(out, diff)?;
            write_reached(out, reached)
        })?,
        DiffFormat::Json => style::print_json(&answer)?,
        DiffFormat::Markdown => style::print(&(markdown(diff) + &reached_markdown(reached)))?,
        DiffFormat::Github => style::print(&annotation::github(&annotations(diff, reached)))?,
        DiffFormat::Sarif => style::print(&annotation::sarif(&annotations(diff, reached)))?,
        DiffFormat::DbtSelect => return print_selection(answer.dbt.as_ref()),
    }
    Ok(Verdict::failing_if(
        !diff.differences.is_empty() || !reached.is_empty(),
    ))
}

fn of_files(args: &DiffArgs) -> Result<ProjectDiff> {
    let options = &args.options;
    let (old, new) = match &args.since {
        Some(revision) => {
            let new = options.sources(&args.paths, None)?;
            (options.sources(&args.paths, Some(revision))?, new)
        }
        None if args.paths.len() == 2 => (
            options.sources(&args.paths[..1], None)?,
            options.sources(&args.paths[1..], None)?,
        ),
        None => bail!("give two paths, the old version and the new, or --since"),
    };
    let mut input = options.open_with(old.schema)?;
    let old = input.project(&old.files)?;
    input.schema = new.schema;
    compare(&old, &input.project(&new.files)?)
}

fn of_graphs(args: &DiffArgs, graphs: &[PathBuf]) -> Result<ProjectDiff> {
    let old = args.options.open_graph(&graphs[0])?;
    let new = match (&graphs[1..], &args.paths[..]) {
        ([new], []) => args.options.open_graph(new)?,
        // Stored alike, both versions lack the same credentials and rows.
        ([], paths) => {
            let new = StoredGraph::in_memory(&old.analyzer()?)?;
            let mut report = Report::new();
            new.add_batch(&args.options.batch(paths)?, |statement, text| {
                report.failure(statement, text)
            })?;
            new
        }
        _ => bail!("give one --graph and the new version's paths, or two --graph and no path"),
    };
    compare(&old.project()?, &new.project()?)
}

fn compare(old: &Project, new: &Project) -> Result<ProjectDiff> {
    for project in [old, new] {
        project
            .graph()
            .check_size(sql_lineage::graph::Graph::MAX_STEPS)?;
    }
    Ok(old.diff(new)?)
}

/// It passes whatever has changed, so that a script can go on to build that.
fn print_selection(changes: Option<&DbtChanges>) -> Result<Verdict> {
    let Some(changes) = changes else {
        bail!("--format dbt-select needs two dbt projects or manifests");
    };
    match changes.selection() {
        selection if selection.is_empty() => style::note("the change reaches nothing to build"),
        selection => style::print(&format!("{selection}\n"))?,
    }
    Ok(Verdict::Pass)
}

fn write_reached(out: &mut dyn Write, reached: &[DbtNode]) -> io::Result<()> {
    if !reached.is_empty() {
        writeln!(
            out,
            "\nThe change reaches {}:",
            counted(reached.len(), "dbt node")
        )?;
    }
    for node in reached {
        writeln!(
            out,
            "  {}  {}  {}",
            HEADING.paint(Printable(&node.id)),
            Printable(&extent(node)),
            FAINT.paint(Printable(&node.reason))
        )?;
        for fault in &node.breaks {
            let label = ERROR.paint("breaks");
            writeln!(
                out,
                "    {label} {}  {}",
                Printable(fault),
                FAINT.paint(&node.site)
            )?;
        }
    }
    Ok(())
}

fn reached_markdown(reached: &[DbtNode]) -> String {
    let mut page = String::new();
    if !reached.is_empty() {
        page += "\n| dbt node | What may differ | Why | Breaks |\n| --- | --- | --- | --- |\n";
    }
    for node in reached {
        let breaks: Vec<String> = node.breaks.iter().map(code).collect();
        let [id, extent, reason] = [&node.id, &extent(node), &node.reason].map(code);
        page += &format!("| {id} | {extent} | {reason} | {} |\n", breaks.join("<br>"));
    }
    page
}

fn extent(node: &DbtNode) -> String {
    match &node.columns[..] {
        _ if node.rows => "(rows)".into(),
        [] => "(no data)".into(),
        columns => columns.join(", "),
    }
}

fn annotations<'a>(diff: &'a Diff, reached: &'a [DbtNode]) -> Vec<Annotation<'a>> {
    let mut all = Vec::new();
    for node in reached {
        for fault in &node.breaks {
            let message = format!("{} breaks: {fault}", node.id);
            all.push(Annotation::new(BROKEN_NODE, message, Some(&node.site)));
        }
    }
    for difference in &diff.differences {
        let mut message = format!("{}: {}", difference.target, title(difference));
        message.extend((difference.source.iter()).map(|source| format!(" from {source}")));
        message.extend(difference.old.iter().map(|sql| format!("; was {sql}")));
        message.extend(difference.new.iter().map(|sql| format!("; now {sql}")));
        if !difference.downstream.is_empty() {
            message += &format!("; downstream: {}", downstream(difference, |name| name));
        }
        all.push(Annotation::new(
            DIFFERENCE,
            message,
            difference.site.as_ref(),
        ));
    }
    all.extend(
        diff.caveats
            .iter()
            .map(|caveat| Annotation::of_caveat(CAVEAT, caveat)),
    );
    all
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
            .map(|source| format!(" from {}", code(source)))
            .unwrap_or_default();
        let mut sql = Vec::new();
        for (when, texts) in [("was", &difference.old), ("now", &difference.new)] {
            for text in texts {
                sql.push(format!("{when} {}", code(text)));
            }
        }
        page += &format!(
            "| {} | {}{source} | {} | {} |\n",
            code(&difference.target),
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
                .map(|caveat| format!("- {}\n", code(caveat))),
        );
    }
    page
}

fn title(difference: &Difference) -> String {
    let what = match (difference.what, difference.kind) {
        (Subject::Edge | Subject::Filter, Some(kind)) => format!("{kind} edge"),
        (Subject::Relation, _) => "relation".into(),
        (Subject::Column, _) => "column".into(),
        (Subject::Field, _) => "field".into(),
        (Subject::Unread, _) => "SQL that is not analysed".into(),
        (Subject::Type, _) => "type".into(),
        (Subject::Kind, _) => "kind".into(),
        (Subject::Routine, _) => "routine".into(),
        _ => "expression".into(),
    };
    match difference.change {
        Verb::Added => format!("added {what}"),
        Verb::Removed => format!("removed {what}"),
        Verb::Renamed => format!("renamed {what}"),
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
    if difference.more_downstream {
        names.push("and maybe many more".into());
    } else if more > 0 {
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}
