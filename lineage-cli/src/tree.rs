//! What is reached from a column, as a tree that fits the terminal.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::is_separator;

use sql_lineage::graph::{Carries, Link, Node, Reached, Site};
use sql_lineage::{Op, Printable, Quoted};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::style::{FAINT, SOURCE, WARNING};

/// The width of output that goes to no terminal.
const DEFAULT_WIDTH: usize = 120;

/// An expression is cut no shorter than this. If its line has less room, it goes on the next.
const MIN_SQL_WIDTH: usize = 24;

/// A folder whose name is shorter is not worth a line of its own.
const MIN_FOLDER_LENGTH: usize = 12;

/// What hangs below each node.
pub type Children<'r> = HashMap<Node, Vec<&'r Reached<'r>>>;

/// What the lines of one answer share.
pub struct Layout {
    width: usize,
    /// The folder that holds all its files, with its last separator. It is named once, and not on each line.
    folder: String,
}

impl Layout {
    /// The layout of an answer that shows `links`.
    pub fn for_links<'l>(links: impl Iterator<Item = &'l Link<'l>>) -> Self {
        let mut folder: Option<&str> = None;
        for link in links {
            let file = &*link.site.file;
            let mut common = folder.unwrap_or_else(|| folder_of(file));
            while !file.starts_with(common) {
                common = folder_of(&common[..common.len() - 1]);
            }
            folder = Some(common);
        }
        let given = std::env::var("COLUMNS")
            .ok()
            .and_then(|width| width.parse().ok());
        let own = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        Self {
            width: given
                .or_else(own)
                .filter(|&width| width > 0)
                .unwrap_or(DEFAULT_WIDTH),
            folder: folder
                .filter(|folder| folder.len() >= MIN_FOLDER_LENGTH)
                .unwrap_or_default()
                .into(),
        }
    }

    /// Says where the files are, if the lines have left that out.
    pub fn write_folder(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.folder.is_empty() {
            return Ok(());
        }
        writeln!(
            out,
            "{}",
            FAINT.paint(format_args!("The files are in {}", Printable(&self.folder)))
        )
    }

    /// Writes all that hangs below `root`.
    pub fn write_tree(
        &self,
        out: &mut dyn Write,
        root: &Node,
        children: &Children,
    ) -> io::Result<()> {
        // In reverse, since the last that is pending is written first.
        let below = |node: &Node, indent: String| {
            let nodes = children.get(node).map_or(&[][..], Vec::as_slice);
            (0..nodes.len())
                .rev()
                .map(move |index| (nodes[index], indent.clone(), index + 1 == nodes.len()))
        };
        let mut pending: Vec<_> = below(root, String::new()).collect();
        while let Some((reached, indent, is_last)) = pending.pop() {
            let (branch, trunk) = if is_last {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            let name = match reached.node.column {
                Some(_) => reached.node.to_string(),
                None => format!("rows of {}", reached.node),
            };
            let paint = if reached.carries == Carries::Influence {
                WARNING
            } else {
                SOURCE
            };
            write!(
                out,
                "{}{}",
                FAINT.paint(format_args!("{indent}{branch}")),
                paint.paint(&name)
            )?;
            if let Some(edge) = &reached.edge {
                let used = indent.width() + branch.width() + name.width();
                let stem = if children.contains_key(&reached.node) {
                    "│"
                } else {
                    " "
                };
                self.write_edge(
                    out,
                    &label(reached, edge),
                    edge,
                    used,
                    &format!("{indent}{trunk}{stem}"),
                )?;
            }
            writeln!(out)?;
            // A deeper tree would leave no room for names.
            let is_deep = indent.width() >= self.width.min(DEFAULT_WIDTH) / 2;
            pending.extend(below(
                &reached.node,
                if is_deep { indent } else { indent + trunk },
            ));
        }
        Ok(())
    }

    /// Writes one line for each edge of a path.
    pub fn write_path(&self, out: &mut dyn Write, path: &[Link], indent: &str) -> io::Result<()> {
        for link in path {
            let name = link.target.field(link.target_path.clone()).to_string();
            write!(out, "{indent}{} {}", FAINT.paint("->"), SOURCE.paint(&name))?;
            let used = indent.width() + 3 + name.width();
            self.write_edge(out, link.kind.as_str(), link, used, &format!("{indent}   "))?;
            writeln!(out)?;
        }
        Ok(())
    }

    /// Writes the `label`, SQL and place of `edge` on a line of which some is `used`, or else on the next after `indent`.
    fn write_edge(
        &self,
        out: &mut dyn Write,
        label: &str,
        edge: &Link,
        mut used: usize,
        indent: &str,
    ) -> io::Result<()> {
        let (sql, place) = (
            Printable(&steps(edge)).to_string(),
            self.place(&edge.place()),
        );
        let colon = if sql.is_empty() { "" } else { ": " };
        let fixed = 2 + label.width() + colon.len() + 2 + place.width();
        if used + fixed + sql.width().min(MIN_SQL_WIDTH) > self.width {
            write!(out, "\n{}", FAINT.paint(indent))?;
            used = indent.width();
        }
        let sql = cut_to(
            &sql,
            self.width
                .saturating_sub(used + fixed)
                .max(MIN_SQL_WIDTH / 2),
        );
        write!(out, "  {label}{colon}{sql}  {}", FAINT.paint(place))
    }

    fn place(&self, site: &Site) -> String {
        let file = site.file.strip_prefix(&self.folder).unwrap_or(&site.file);
        format!("{}:{}", Printable(file), site.span.line)
    }
}

/// `a/b/` for `a/b/c`.
fn folder_of(path: &str) -> &str {
    &path[..path.rfind(is_separator).map_or(0, |at| at + 1)]
}

/// What arrives or, for an influence, how the edge gives that.
fn label(reached: &Reached, edge: &Link) -> String {
    let mut label = match reached.carries {
        Carries::Influence if !edge.kind.is_direct() => edge.kind.to_string(),
        carries => carries.as_str().into(),
    };
    label.extend(
        edge.sharing
            .map(|sharing| format!(" ({})", sharing.label())),
    );
    label.extend(edge.uncertain.then_some(" (uncertain)"));
    label
}

/// The steps of `edge`, from its target back.
///
/// The `3` of `GROUP BY 3` would tell a reader nothing. It is left out if an expression follows, and is otherwise given
/// as the name of the source column.
pub fn steps(edge: &Link) -> String {
    let mut steps = Vec::new();
    for (index, step) in edge.via.iter().enumerate() {
        let is_key = matches!(step.op, Op::GroupBy | Op::OrderBy | Op::Distinct);
        if !(is_key && step.sql.parse::<usize>().is_ok()) {
            steps.push(step.description());
        } else if edge.via[index + 1..]
            .iter()
            .all(|earlier| earlier.op.set_operation().is_some())
        {
            let column = edge
                .source
                .column
                .as_deref()
                .filter(|_| !edge.source.is_wildcard());
            steps.push(
                column.map_or_else(|| step.description(), |column| Quoted(column).to_string()),
            );
        }
    }
    steps.join(" <- ")
}

/// `text`, or as much of its start as fits `width` with three dots.
fn cut_to(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 3;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain("...".chars()).collect()
}
