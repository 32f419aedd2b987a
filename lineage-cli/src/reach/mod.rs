//! `lineage impact` and `lineage origin`.

mod csv;
mod print;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use lineage_usage::{ColumnKey, Store};
use serde::Serialize;
use sql_lineage::graph::{Caveat, Direction, Graph, NamePattern, Node, Reach, Reached};
use sql_lineage::{Project, Status};

use crate::drawing::{Drawing, print_mermaid, with_advice};
use crate::input::Paths;
use crate::{Verdict, style, text};

#[derive(clap::Args)]
pub struct ReachArgs {
    /// A column, table or routine, written as in the dialect, or a pattern such as '*.email'. A unique suffix is enough, and `f()` is the routine f. More may follow, up to the first PATH
    #[arg(value_name = "NAME")]
    column: String,
    /// Go no more than this many edges away
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Leave out what is only influenced: picked, ordered, joined or filtered
    #[arg(long)]
    values: bool,
    /// List the influences too, which the text otherwise only counts
    #[arg(long, conflicts_with = "values")]
    all: bool,
    /// List only what leads no further: the leaves of an impact, or the roots of an origin
    #[arg(long, conflicts_with = "depth")]
    ends: bool,
    /// What to print
    #[arg(short, long, value_enum, default_value_t = ReachFormat::Text)]
    format: ReachFormat,
    #[command(flatten)]
    drawing: Drawing,
    #[command(flatten)]
    pub project: Paths,
}

#[derive(clap::Args)]
pub struct ImpactArgs {
    /// Rank what is affected by its use, as this store of `lineage usage` has recorded it
    #[arg(long, value_name = "FILE|URL")]
    pub store: Option<String>,
    #[command(flatten)]
    pub question: ReachArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReachFormat {
    Text,
    Json,
    Csv,
    Dot,
    Mermaid,
}

/// The JSON for several names, or for a pattern however many it matches.
#[derive(Serialize)]
struct Answers<'g> {
    answers: Vec<Reach<'g>>,
}

pub fn run(mut args: ReachArgs, direction: Direction, store: Option<&str>) -> Result<Verdict> {
    if args.ends && matches!(args.format, ReachFormat::Dot | ReachFormat::Mermaid) {
        anyhow::bail!(
            "--ends is for text, json and csv, since a drawing shows the ways to the ends"
        );
    }
    let more_names = args.take_more_names();
    let mut project = args.project.project();
    if let Some(last) = more_names
        .last()
        .filter(|_| args.project.paths.is_empty() && args.project.graph.is_none())
    {
        project = project.with_context(|| taken_for_name(last));
    }
    let project = project?
        .with_temporary(args.drawing.temporary)
        .with_history(args.drawing.history);
    let starts =
        starts(&project, &args.column, &more_names).inspect_err(|_| note_failures(&project))?;
    let mut store = store.map(Store::open).transpose()?;
    let (mut answers, mut noted) = (Vec::new(), HashSet::new());
    for start in &starts {
        let mut reach = match direction {
            Direction::Downstream => project.graph().impact(start, args.depth),
            Direction::Upstream => project.graph().origin(start, args.depth),
        };
        if args.values {
            reach.keep_values();
        }
        if args.ends {
            reach.keep_ends();
        }
        if let Some(store) = &mut store {
            rank(&mut reach, store)?;
        }
        // Every answer has all the failures, and only JSON lists them for each.
        if !matches!(args.format, ReachFormat::Json) {
            let is_new = |caveat: &Caveat| {
                noted.insert((
                    caveat.site.clone(),
                    caveat.routine.clone(),
                    caveat.message.clone(),
                    caveat.mentions.is_some(),
                ))
            };
            reach.caveats.retain(is_new);
            reach.caveats.shrink_to_fit();
        }
        if matches!(args.format, ReachFormat::Dot | ReachFormat::Mermaid) {
            reach.check_size(Graph::MAX_STEPS).map_err(with_advice)?;
        }
        answers.push(reach);
    }
    let diagram = || Reach::diagram_of_all(&answers, args.drawing.detail());
    match args.format {
        ReachFormat::Text => style::show(|out| print::answers(out, &answers, &args))?,
        ReachFormat::Json if more_names.is_empty() && !is_pattern(&args.column) => {
            style::print_json(&answers[0])?
        }
        ReachFormat::Json => style::print_json(&Answers { answers })?,
        ReachFormat::Csv => {
            style::unless_closed(csv::write(style::for_programs(), &answers, store.is_some()))?;
            // Nothing is left to tell if standard error is closed.
            _ = print::notes(&mut anstream::stderr(), &answers);
        }
        ReachFormat::Dot => style::stream(|out| diagram().write_dot(out))?,
        ReachFormat::Mermaid => {
            print_mermaid(&diagram(), "See --by, --values, --depth and --format dot")?
        }
    }
    // The process ends next, and freeing a large graph piece by piece would take a tenth of its time.
    std::mem::forget(project);
    Ok(Verdict::Pass)
}

impl ReachArgs {
    /// Takes from the start of the paths those arguments that are no file or folder, and do not look like one.
    fn take_more_names(&mut self) -> Vec<String> {
        let is_name = |path: &Path| {
            let text = path.to_string_lossy();
            !(path.exists()
                || text == "-"
                || text.ends_with(".sql")
                || text.contains(std::path::is_separator))
        };
        let paths = &mut self.project.paths;
        let count = paths.iter().take_while(|path| is_name(path)).count();
        paths
            .drain(..count)
            .map(|name| name.to_string_lossy().into())
            .collect()
    }
}

fn is_pattern(name: &str) -> bool {
    name.parse()
        .is_ok_and(|pattern: NamePattern| pattern.has_wildcard())
}

/// For an error that may come of a mistyped PATH.
fn taken_for_name(name: &str) -> String {
    format!("there is no file or folder `{name}`, so it is taken for a name")
}

/// All that the names stand for, each once.
fn starts(project: &Project, first: &str, more: &[String]) -> Result<Vec<Node>> {
    let mut starts = project.find_all(first)?;
    for name in more {
        starts.extend(
            project
                .find_all(name)
                .with_context(|| taken_for_name(name))?,
        );
    }
    let mut seen = HashSet::new();
    starts.retain(|start| seen.insert(start.clone()));
    Ok(starts)
}

/// A name may be unknown because the statement that defines it has failed.
fn note_failures(project: &Project) {
    let mut failures = project.graph().caveats();
    failures.retain(|caveat| caveat.status == Status::Failed);
    if let Some(line) = text::unrelated_failures(&Vec::from_iter(&failures)) {
        style::note(line);
    }
}

/// Puts the most used columns first.
fn rank(reach: &mut Reach, store: &mut Store) -> Result<()> {
    // Where columns ignore case, the store has them in lower case. So each is asked for in both spellings.
    let keys = reach.columns.iter().flat_map(|Reached { node, .. }| {
        let name = node.column.as_deref().unwrap_or_default();
        [name, &name.to_lowercase()].map(|name| ColumnKey::new(node.relation.name.clone(), name))
    });
    let weights = store.usage(&keys.collect::<Vec<_>>())?;
    for (column, spellings) in reach.columns.iter_mut().zip(weights.chunks(2)) {
        column.usage = Some(if spellings[0] > 0.0 {
            spellings[0]
        } else {
            spellings[1]
        });
    }
    reach
        .columns
        .sort_by(|a, b| b.usage.unwrap_or(0.0).total_cmp(&a.usage.unwrap_or(0.0)));
    Ok(())
}
