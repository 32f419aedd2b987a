//! Mermaid's flowcharts.

use std::collections::BTreeMap;

use super::diagram::{Arrow, Diagram, Port, Stroke};

impl Diagram {
    /// The drawing for Mermaid.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart LR\n");
        chart.extend(self.note.iter().map(|note| format!("  note>\"{note}\"]\n")));
        let has_columns = self.cards.iter().any(|card| !card.columns.is_empty());
        for (index, card) in self.cards.iter().enumerate() {
            if !has_columns {
                chart += &format!("  r{index}[\"{}\"]\n", escape(&card.title));
                continue;
            }
            chart += &format!("  subgraph t{index}[\"{}\"]\n", escape(&card.title));
            chart.extend(
                card.columns
                    .iter()
                    .enumerate()
                    .map(|(column, name)| format!("    r{index}c{column}[\"{}\"]\n", escape(name))),
            );
            chart += &format!("    r{index}([rows])\n  end\n");
        }
        let mut strokes: BTreeMap<Stroke, Vec<String>> = BTreeMap::new();
        for (
            index,
            Arrow {
                from,
                to,
                label,
                stroke,
            },
        ) in self.arrows.iter().enumerate()
        {
            let (line, label) = (
                if stroke.is_dashed { "-.->" } else { "-->" },
                if label.is_empty() {
                    String::new()
                } else {
                    format!("|{}|", escape(label))
                },
            );
            chart += &format!("  {} {line}{label} {}\n", port(*from), port(*to));
            strokes.entry(*stroke).or_default().push(index.to_string());
        }
        for (Stroke { colour, width, .. }, arrows) in strokes {
            chart += &format!(
                "  linkStyle {} stroke:{colour},stroke-width:{width}px\n",
                arrows.join(",")
            );
        }
        chart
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
