//! An impact or an origin, for people.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, Write};

use sql_lineage::Printable;
use sql_lineage::graph::{
    Caller, Carries, Caveat, Direction, Node, Reach, Reached, Scope, Through,
};

use super::ReachArgs;
use crate::style::{FAINT, HEADING, WARNING, counted};
use crate::text;
use crate::tree::{Children, Layout};

pub fn answers(out: &mut dyn Write, answers: &[Reach], args: &ReachArgs) -> io::Result<()> {
    let all = answers
        .iter()
        .flat_map(|reach| reach.columns.iter().chain(&reach.rows));
    let shown = all.filter(|reached| args.all || reached.carries != Carries::Influence);
    let layout = Layout::for_links(shown.filter_map(|reached| reached.edge.as_ref()));
    for (index, reach) in answers.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        writeln!(out, "{}", HEADING.paint(&reach.start))?;
        layout.write_tree(out, &reach.start, &children(reach, args.all))?;
        write_callers(out, reach)?;
        writeln!(out, "\n{}", summary(reach, args))?;
        if let Some(influences) = influences(reach, args) {
            writeln!(out, "{influences}")?;
        }
        write_other_uses(out, reach)?;
        if !reach.history.is_empty() {
            let hidden = counted(reach.history.len(), "dropped or system relation");
            writeln!(out, "Its way also has {hidden}, which --history shows.")?;
        }
        if reach.columns.iter().any(|column| column.usage.is_some()) {
            write_ranking(out, &reach.columns)?;
        }
    }
    layout.write_folder(out)?;
    write_caveats(out, answers)
}

/// What the text says besides the columns, for a format that has no place for it.
pub fn notes(out: &mut dyn Write, answers: &[Reach]) -> io::Result<()> {
    for reach in answers {
        if !reach.readers.is_empty() || !reach.named_by.is_empty() || reach.unnamed_key.is_some() {
            write!(out, "{}: {}: ", WARNING.paint("note"), reach.start)?;
            write_other_uses(out, reach)?;
        }
    }
    write_caveats(out, answers)
}

fn write_caveats(out: &mut dyn Write, answers: &[Reach]) -> io::Result<()> {
    let mut caveats: Vec<&Caveat> = answers.iter().flat_map(|reach| &reach.caveats).collect();
    caveats.sort_by_key(|caveat| caveat.mentions.is_none());
    let mut seen = HashSet::new();
    caveats.retain(|caveat| seen.insert((&caveat.site, &caveat.routine, &caveat.message)));
    text::caveats_related_first(out, caveats)
}

/// Says what uses the column though no edge shows it.
fn write_other_uses(out: &mut dyn Write, reach: &Reach) -> io::Result<()> {
    if let Some(key) = &reach.unnamed_key {
        let key = Printable(key);
        writeln!(
            out,
            "No statement names the key `{key}`, so it goes only where all of a value does. A key's case matters."
        )?;
    }
    if !reach.readers.is_empty() {
        writeln!(out, "These routines read it, and may return it:")?;
        text::statements(out, reach.readers.iter().collect())?;
    }
    let readers: HashSet<_> = reach.readers.iter().map(|reader| reader.site).collect();
    let others: Vec<&Caller> = reach
        .named_by
        .iter()
        .filter(|other| !readers.contains(other.site))
        .collect();
    if !others.is_empty() {
        writeln!(out, "It reaches nothing, but these statements name it:")?;
        text::statements(out, others)?;
    }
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

fn write_callers(out: &mut dyn Write, reach: &Reach) -> io::Result<()> {
    if reach.start.relation.scope != Scope::Routine || reach.direction == Direction::Upstream {
        return Ok(());
    }
    if reach.callers.is_empty() {
        return writeln!(out, "\nNo statement that was analysed runs it.");
    }
    writeln!(out, "\n{}", HEADING.paint("Run by"))?;
    for caller in &reach.callers {
        let way = if caller.depth > 1 {
            " (indirectly)"
        } else {
            ""
        };
        writeln!(
            out,
            "{}{way}  {}",
            text::name_of(caller),
            FAINT.paint(caller.site)
        )?;
    }
    Ok(())
}

/// The children of each node in the printed tree.
///
/// A filter on `t.a` affects every column of a view. The tree then shows `rows of` the view once, and not each column.
fn children<'r>(reach: &'r Reach, with_influences: bool) -> Children<'r> {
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
    let mut shown: Vec<&Reached> = shown.into_iter().chain(&reach.rows).collect();
    shown.retain(|reached| with_influences || reached.carries != Carries::Influence);
    shown.sort_by_key(|reached| reached.carries == Carries::Influence);
    let is_shown: HashSet<&Node> = shown.iter().map(|reached| &reached.node).collect();
    let mut children: Children = HashMap::new();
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

/// `3 columns in 2 relations`.
fn columns_in_relations(columns: &[&Reached]) -> String {
    if columns.is_empty() {
        return "no column".into();
    }
    let relations: BTreeSet<_> = columns.iter().map(|column| &column.node.relation).collect();
    let has_fields = columns.iter().any(|column| !column.node.path.is_whole());
    let plural = if columns.len() == 1 { "" } else { "s" };
    let count = match has_fields {
        true => format!("{} column{plural} or field{plural}", columns.len()),
        false => counted(columns.len(), "column"),
    };
    format!("{count} in {}", counted(relations.len(), "relation"))
}

fn summary(reach: &Reach, args: &ReachArgs) -> String {
    let values: Vec<&Reached> = reach
        .columns
        .iter()
        .filter(|column| column.carries != Carries::Influence)
        .collect();
    let verb = match (reach.direction, args.ends) {
        (Direction::Downstream, false) => "reach",
        (Direction::Downstream, true) => "end in",
        (Direction::Upstream, false) => "come from",
        (Direction::Upstream, true) => "start in",
    };
    let mut summary = format!("Its values {verb} {}", columns_in_relations(&values));
    let mut ways = Vec::new();
    for (carries, how) in [
        (Carries::Copy, "copied"),
        (Carries::Derived, "derived"),
        (Carries::Aggregate, "aggregated"),
    ] {
        let count = values
            .iter()
            .filter(|column| column.carries == carries)
            .count();
        ways.extend((count > 0).then(|| format!("{count} {how}")));
    }
    if !ways.is_empty() {
        summary += &format!(": {}", ways.join(", "));
    }
    summary + "."
}

/// Counts what no value passes to or from, if there is any.
fn influences(reach: &Reach, args: &ReachArgs) -> Option<String> {
    let is_influence = |reached: &&Reached| reached.carries == Carries::Influence;
    let mut columns: Vec<&Reached> = reach.columns.iter().filter(is_influence).collect();
    let mut parts = Vec::new();
    if reach.direction == Direction::Downstream {
        // The other columns are those of the relations whose rows it decides.
        columns.retain(|column| column.through == Through::Value);
        let rows = reach.rows.iter().filter(is_influence).count();
        parts.extend(
            (!columns.is_empty())
                .then(|| format!("influences {}", counted(columns.len(), "other column"))),
        );
        parts.extend((rows > 0).then(|| format!("decides rows in {}", counted(rows, "relation"))));
    } else if !columns.is_empty() {
        parts.push(format!(
            "is influenced by {}",
            columns_in_relations(&columns)
        ));
    }
    let hint = if args.all { "" } else { ", which --all lists" };
    let subject = if args.ends { "At its ends, it" } else { "It" };
    (!parts.is_empty()).then(|| format!("{subject} {}{hint}.", parts.join(" and ")))
}
