//! Mermaid's flowcharts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::diagram::{Diagram, Port, Stroke};

impl Diagram {
    /// The drawing for Mermaid.
    pub fn to_mermaid(&self) -> String {
        super::written(|out| self.write_mermaid(out))
    }

    /// Writes what [`Diagram::to_mermaid`] gives.
    pub fn write_mermaid(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "flowchart LR")?;
        if let Some(note) = &self.note {
            writeln!(out, "  note>\"{note}\"]")?;
        }
        let has_columns = self.cards.iter().any(|card| !card.columns.is_empty());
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
        let mut strokes: BTreeMap<Stroke, String> = BTreeMap::new();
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
            *strokes.entry(arrow.stroke).or_default() += &format!(",{index}");
        }
        for (Stroke { colour, width, .. }, arrows) in strokes {
            writeln!(
                out,
                "  linkStyle {} stroke:{colour},stroke-width:{width}px",
                &arrows[1..]
            )?;
        }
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
