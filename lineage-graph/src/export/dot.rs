//! Graphviz's DOT.

use super::diagram::{Arrow, Diagram, Port};

impl Diagram {
    /// The drawing for Graphviz.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from(
            "digraph lineage {\n  rankdir=LR;\n  node [shape=plain fontname=Helvetica];\n  edge [fontname=Helvetica fontsize=10];\n",
        );
        dot.extend(
            self.note
                .iter()
                .map(|note| format!("  label=\"{note}\";\n")),
        );
        for (index, card) in self.cards.iter().enumerate() {
            dot += &format!(
                "  r{index} [label=<<table border=\"0\" cellborder=\"1\" cellspacing=\"0\" cellpadding=\"4\">\n"
            );
            dot += &format!(
                "    <tr><td port=\"rows\" bgcolor=\"#e2e8f0\"><b>{} </b></td></tr>\n",
                escape(&card.title)
            );
            for (column, name) in card.columns.iter().enumerate() {
                dot += &format!(
                    "    <tr><td port=\"c{column}\" align=\"left\">{}</td></tr>\n",
                    escape(name)
                );
            }
            dot += "  </table>>];\n";
        }
        for Arrow {
            from,
            to,
            label,
            stroke,
        } in &self.arrows
        {
            let style = if stroke.is_dashed { "dashed" } else { "solid" };
            // A quoted string has escapes of its own, and entities too.
            let label = escape(label);
            dot += &format!(
                "  {} -> {} [label=\"{label}\" color=\"{}\" penwidth={} style={style}];\n",
                port(*from),
                port(*to),
                stroke.colour,
                stroke.width
            );
        }
        dot + "}\n"
    }
}

fn port((card, column): Port) -> String {
    column.map_or_else(
        || format!("r{card}:rows"),
        |column| format!("r{card}:c{column}"),
    )
}

/// In a label, Graphviz also gives a meaning to `\N` and to brackets.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' => "\\\\".to_owned(),
        '&' | '<' | '>' | '"' | '\'' | '[' | ']' => format!("&#{};", u32::from(c)),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}
