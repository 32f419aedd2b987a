//! `lineage impact` and `lineage origin`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, Write};

use anyhow::Result;
use clap::ValueEnum;
use lineage_usage::{ColumnKey, Store};
use sql_lineage::graph::{Direction, Node, Reach, Reached, Scope, Sharing, Through};

use crate::drawing::Drawing;
use crate::input::Paths;
use crate::style::{self, FAINT, HEADING, SOURCE, WARNING, counted};
use crate::{Verdict, text};

/// Past this depth, the tree is indented no further.
const MAX_INDENT: usize = 24;

#[derive(clap::Args)]
pub struct ReachArgs {
    /// A column, table or routine, written as in the dialect. A unique suffix is enough, and `f()` is the routine f
    column: String,
    /// Go no more than this many edges away
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t = GraphFormat::Text)]
    format: GraphFormat,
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
pub enum GraphFormat {
    Text,
    Json,
    Dot,
    Mermaid,
}

pub fn run(args: &ReachArgs, direction: Direction, store: Option<&str>) -> Result<Verdict> {
    let project = args
        .project
        .project()?
        .with_temporary(args.drawing.temporary)
        .with_history(args.drawing.history);
    let graph = project.graph();
    let start = project.find(&args.column)?;
    let mut reach = if direction == Direction::Downstream {
        graph.impact(&start, args.depth)
    } else {
        graph.origin(&start, args.depth)
    };
    if let Some(store) = store {
        rank(&mut reach, &mut Store::open(store)?)?;
    }
    match args.format {
        GraphFormat::Text => style::show(|out| write_tree(out, &reach))?,
        GraphFormat::Json => style::print_json(&reach)?,
        GraphFormat::Dot => {
            style::stream(|out| reach.diagram(args.drawing.detail()).write_dot(out))?
        }
        GraphFormat::Mermaid => {
            style::stream(|out| reach.diagram(args.drawing.detail()).write_mermaid(out))?
        }
    }
    Ok(Verdict::Pass)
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

fn write_ranking(out: &mut dyn Write, columns: &[Reached]) -> io::Result<()> {
    let used: Vec<(f64, &Node)> = columns
        .iter()
        .filter_map(|column| Some((column.usage.filter(|&usage| usage > 0.0)?, &column.node)))
        .collect();
    writeln!(out, "\n{}", HEADING.paint("By use"))?;
    for (usage, column) in &used {
        writeln!(out, "{usage:.3}  {column}")?;
    }
    writeln!(
        out,
        "{} of {} have no recorded use.",
        columns.len() - used.len(),
        counted(columns.len(), "affected column")
    )
}

fn write_tree(out: &mut dyn Write, reach: &Reach) -> io::Result<()> {
    writeln!(out, "{}", HEADING.paint(&reach.start))?;
    let children = children(reach);
    let below = |node: &Node, indent: String| {
        let nodes = children.get(node).map_or(&[][..], Vec::as_slice);
        (0..nodes.len())
            .rev()
            .map(move |index| (nodes[index], indent.clone(), index + 1 == nodes.len()))
    };
    let mut pending: Vec<_> = below(&reach.start, String::new()).collect();
    while let Some((reached, indent, is_last)) = pending.pop() {
        write!(
            out,
            "{}",
            FAINT.paint(format_args!(
                "{indent}{}",
                if is_last { "└─ " } else { "├─ " }
            ))
        )?;
        write_line(out, reached)?;
        let deeper = if indent.chars().count() >= 3 * MAX_INDENT {
            ""
        } else if is_last {
            "   "
        } else {
            "│  "
        };
        pending.extend(below(&reached.node, indent + deeper));
    }
    write_callers(out, reach)?;
    writeln!(out, "\n{}", summary(reach))?;
    if !reach.history.is_empty() {
        let hidden = counted(reach.history.len(), "dropped or system relation");
        writeln!(out, "Its way also has {hidden}, which --history shows.")?;
    }
    if reach.columns.iter().any(|column| column.usage.is_some()) {
        write_ranking(out, &reach.columns)?;
    }
    text::caveats(out, &reach.caveats)
}

fn write_callers(out: &mut dyn Write, reach: &Reach) -> io::Result<()> {
    if reach.start.relation.scope != Scope::Routine || reach.direction == Direction::Upstream {
        return Ok(());
    }
    if reach.callers.is_empty() {
        return writeln!(out, "\nNo statement that was analysed runs it.");
    }
    writeln!(out, "\n{}", HEADING.paint("Run by"))?;
    for caller in &reach.callers {
        match caller.routine {
            Some(routine) => write!(out, "{routine}()")?,
            None => write!(out, "{}", text::kind(caller.kind))?,
        }
        let way = if caller.depth > 1 {
            " (indirectly)"
        } else {
            ""
        };
        writeln!(out, "{way}  {}", FAINT.paint(caller.site))?;
    }
    Ok(())
}

/// The children of each node in the printed tree.
///
/// A filter on `t.a` affects every column of a view. The tree then shows `rows of` the view once, and not each column.
fn children<'r>(reach: &'r Reach) -> HashMap<Node, Vec<&'r Reached<'r>>> {
    let stands_for_columns =
        |rows: &&Reached| reach.direction == Direction::Downstream && rows.through == Through::Rows;
    let decided: HashSet<_> = reach
        .rows
        .iter()
        .filter(stands_for_columns)
        .map(|rows| &rows.node.relation)
        .collect();
    let is_implied = |column: &&Reached| {
        column.through == Through::Rows && decided.contains(&column.node.relation)
    };
    let (implied, shown): (Vec<&Reached>, Vec<&Reached>) =
        reach.columns.iter().partition(is_implied);
    let implied: HashSet<&Node> = implied.iter().map(|column| &column.node).collect();
    let shown: Vec<&Reached> = shown.into_iter().chain(&reach.rows).collect();
    let is_shown: HashSet<&Node> = shown.iter().map(|reached| &reached.node).collect();
    let mut children: HashMap<Node, Vec<&Reached>> = HashMap::new();
    for reached in shown {
        let parent = match &reached.previous {
            previous
                if implied.contains(previous) && previous.relation != reached.node.relation =>
            {
                previous.relation.rows()
            }
            previous if is_shown.contains(previous) => previous.clone(),
            _ => reach.start.clone(),
        };
        children.entry(parent).or_default().push(reached);
    }
    // The rows of a base table have no edge and no children, so they are left out.
    let parents: HashSet<Node> = children.keys().cloned().collect();
    for nodes in children.values_mut() {
        nodes.retain(|reached| reached.edge.is_some() || parents.contains(&reached.node));
    }
    children
}

fn write_line(out: &mut dyn Write, reached: &Reached) -> io::Result<()> {
    match (&reached.node.column, reached.through) {
        (None, _) => write!(
            out,
            "{}",
            WARNING.paint(format_args!("rows of {}", reached.node))
        )?,
        (_, Through::Rows) => write!(out, "{}", WARNING.paint(&reached.node))?,
        (_, Through::Value) => write!(out, "{}", SOURCE.paint(&reached.node))?,
    }
    if let Some(edge) = &reached.edge {
        let steps: Vec<String> = edge.via.iter().map(|step| text::step(step)).collect();
        let colon = if steps.is_empty() { "" } else { ": " };
        let doubt = if edge.uncertain { " (uncertain)" } else { "" };
        write!(
            out,
            "  {}{doubt}{colon}{}  {}",
            edge.sharing.map_or(edge.kind.as_str(), Sharing::label),
            steps.join(" <- "),
            FAINT.paint(edge.site)
        )?;
    }
    writeln!(out)
}

fn summary(reach: &Reach) -> String {
    let (values, others): (Vec<&Reached>, Vec<&Reached>) = reach
        .columns
        .iter()
        .partition(|column| column.through == Through::Value);
    let relations = |columns: &[&Reached]| {
        columns
            .iter()
            .map(|column| &column.node.relation)
            .collect::<BTreeSet<_>>()
            .len()
    };
    let flow = format!(
        "{} in {}",
        counted(values.len(), "column"),
        counted(relations(&values), "relation")
    );
    match reach.direction {
        Direction::Downstream => {
            let mut summary = format!(
                "Its values reach {flow}. It decides rows in {}.",
                counted(reach.rows.len(), "relation")
            );
            let readers: BTreeSet<String> = reach
                .readers
                .iter()
                .filter_map(|reader| reader.routine)
                .map(ToString::to_string)
                .collect();
            if !readers.is_empty() {
                summary += &format!(
                    "\nThese routines read it, and may return it: {}.",
                    Vec::from_iter(readers).join(", ")
                );
            }
            summary
        }
        Direction::Upstream => format!(
            "Its values come from {flow}. Its rows also depend on {}.",
            counted(others.len(), "other column")
        ),
    }
}
