//! Users' text in Markdown.

use std::fmt::Display;

use sql_lineage::Printable;

/// A code span that nothing in `text` can end, in a table's cell too. Links, mentions and HTML stay text in it.
pub fn code(text: impl Display) -> String {
    let text = Printable(&text.to_string()).to_string();
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if text.contains('`') { " " } else { "" };
    // Renderers differ on whether `\\|` ends a cell, so a backslash never touches a bar.
    format!(
        "{fence}{pad}{}{pad}{fence}",
        text.replace("\\|", "\\ |").replace('|', "\\|")
    )
}
