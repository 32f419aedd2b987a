//! Mermaid's flowcharts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::diagram::{Diagram, Port, Stroke};

/// The default of Mermaid's `maxEdges` before its version 13, which is 5,000 from there on.
const MAX_EDGES: usize = 500;

/// The default of Mermaid's `maxTextSize`. It counts UTF-16 units, and leaves comments out.
const MAX_TEXT_SIZE: usize = 50_000;

impl Diagram {
    /// The drawing for Mermaid.
    pub fn to_mermaid(&self) -> String {
        super::written(|out| self.write_mermaid(out))
    }

    /// Writes what [`Diagram::to_mermaid`] gives. If there is a [warning](Diagram::mermaid_warning), a comment has it.
    pub fn write_mermaid(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(warning) = self.mermaid_warning() {
            writeln!(out, "%% {warning}")?;
        }
        self.write_flowchart(out)
    }

    /// Why Mermaid would refuse the drawing for its size, and what to do. Only a renderer's own settings can raise the
    /// limits: a drawing cannot.
    pub fn mermaid_warning(&self) -> Option<String> {
        let mut size = TextSize(0);
        self.write_flowchart(&mut size)
            .expect("counting does not fail");
        let mut excesses = Vec::new();
        for (count, unit, setting, limit) in [
            (self.arrows.len(), "arrows", "maxEdges", MAX_EDGES),
            (size.0, "characters", "maxTextSize", MAX_TEXT_SIZE),
        ] {
            if count > limit {
                excesses.push(format!("{count} {unit} ({setting} is {limit})"));
            }
        }
        if excesses.is_empty() {
            return None;
        }
        let by_table = if self.has_columns() { "by table, " } else { "" };
        Some(format!(
            "Mermaid may refuse this drawing, which has {}. Draw it {by_table}in parts or as DOT, or raise the limit in the renderer's settings",
            excesses.join(" and ")
        ))
    }

    fn has_columns(&self) -> bool {
        self.cards.iter().any(|card| !card.columns.is_empty())
    }

    fn write_flowchart(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "flowchart LR")?;
        if let Some(note) = &self.note {
            writeln!(out, "  note>\"{note}\"]")?;
        }
        let has_columns = self.has_columns();
        for (index, card) in self.cards.iter().enumerate() {
            if !has_columns {
                writeln!(out, "  r{index}[\"{}\"]", escape(&card.title))?;
                continue;
            }
            writeln!(out, "  subgraph t{index}[\"{}\"]", escape(&card.title))?;
            for (column, name) in card.columns.iter().enumerate() {
                writeln!(out, "    r{index}c{column}[\"{}\"]", escape(name))?;
            }
            writeln!(out, "    r{index}([rows])\n  end")?;
        }
        let mut arrows_by_stroke: BTreeMap<Stroke, Vec<String>> = BTreeMap::new();
        for (index, arrow) in self.arrows.iter().enumerate() {
            let line = if arrow.stroke.is_dashed {
                "-.->"
            } else {
                "-->"
            };
            write!(out, "  {} {line}", port(arrow.from))?;
            if !arrow.label.is_empty() {
                write!(out, "|{}|", escape(&arrow.label))?;
            }
            writeln!(out, " {}", port(arrow.to))?;
            let same_stroke = arrows_by_stroke.entry(arrow.stroke).or_default();
            same_stroke.push(index.to_string());
        }
        for (Stroke { colour, width, .. }, arrows) in arrows_by_stroke {
            writeln!(
                out,
                "  linkStyle {} stroke:{colour},stroke-width:{width}px",
                arrows.join(",")
            )?;
        }
        Ok(())
    }
}

/// Counts the UTF-16 units of the text that is written to it.
struct TextSize(usize);

impl Write for TextSize {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += String::from_utf8_lossy(bytes).encode_utf16().count();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn port((card, column): Port) -> String {
    column.map_or_else(|| format!("r{card}"), |column| format!("r{card}c{column}"))
}

/// A label can hold HTML, Markdown, icons and directives, so all that is not plainly a word becomes an entity.
fn escape(text: &str) -> String {
    let is_plain = |(at, c): (usize, char)| {
        let is_inside = |side: Option<char>| side.is_some_and(char::is_alphanumeric);
        c.is_alphanumeric()
            || (matches!(c, '_' | '.' | '/')
                && is_inside(text[..at].chars().next_back())
                && is_inside(text[at + 1..].chars().next()))
    };
    let escaped: String = text
        .char_indices()
        .map(|(at, c)| {
            if is_plain((at, c)) {
                c.into()
            } else {
                format!("#{};", u32::from(c))
            }
        })
        .collect();
    if escaped.is_empty() {
        "#32;".into()
    } else {
        escaped
    }
}
