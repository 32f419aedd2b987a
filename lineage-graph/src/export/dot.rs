//! Graphviz's DOT.

use std::io::{self, Write};

use super::diagram::{Arrow, Diagram, Port};

impl Diagram {
    /// The drawing for Graphviz.
    pub fn to_dot(&self) -> String {
        super::written(|out| self.write_dot(out))
    }

    /// Writes what [`Diagram::to_dot`] gives.
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "digraph lineage {{\n  rankdir=LR;")?;
        writeln!(
            out,
            "  node [shape=plain fontname=Helvetica];\n  edge [fontname=Helvetica fontsize=10];"
        )?;
        if let Some(note) = &self.note {
            writeln!(out, "  label=\"{note}\";")?;
        }
        for (index, card) in self.cards.iter().enumerate() {
            writeln!(
                out,
                r#"  r{index} [label=<<table border="0" cellborder="1" cellspacing="0" cellpadding="4">"#
            )?;
            writeln!(
                out,
                r##"    <tr><td port="rows" bgcolor="#e2e8f0"><b>{} </b></td></tr>"##,
                escape(&card.title)
            )?;
            for (column, name) in card.columns.iter().enumerate() {
                writeln!(
                    out,
                    r#"    <tr><td port="c{column}" align="left">{}</td></tr>"#,
                    escape(name)
                )?;
            }
            writeln!(out, "  </table>>];")?;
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
            writeln!(
                out,
                r#"  {} -> {} [label="{label}" color="{}" penwidth={} style={style}];"#,
                port(*from),
                port(*to),
                stroke.colour,
                stroke.width
            )?;
        }
        writeln!(out, "}}")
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
