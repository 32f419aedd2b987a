//! An impact or an origin as CSV, with a row for each thing that is reached.

use std::io::{self, Write};

use sql_lineage::Printable;
use sql_lineage::graph::{Reach, Reached};

use crate::tree::steps;

const HEADER: [&str; 11] = [
    "start", "relation", "column", "path", "carries", "depth", "previous", "kind", "sql", "file",
    "line",
];

pub fn write(out: impl Write, answers: &[Reach], has_usage: bool) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    let mut write_row = |cells: Vec<String>| {
        // The error is unwrapped, so that a closed pipe can be told.
        out.write_record(cells)
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
    };
    write_row(
        HEADER
            .into_iter()
            .chain(has_usage.then_some("usage"))
            .map(String::from)
            .collect(),
    )?;
    for reach in answers {
        for reached in reach.columns.iter().chain(&reach.rows) {
            let mut cells = cells(reach, reached);
            cells.extend(has_usage.then(|| {
                reached
                    .usage
                    .map(|usage| usage.to_string())
                    .unwrap_or_default()
            }));
            write_row(cells)?;
        }
    }
    out.flush()
}

fn cells(reach: &Reach, reached: &Reached) -> Vec<String> {
    let mut cells = vec![
        as_text(&reach.start.to_string()),
        as_text(&reached.node.relation.to_string()),
        as_text(reached.node.column.as_deref().unwrap_or_default()),
        as_text(
            reached
                .node
                .path
                .to_string()
                .strip_prefix('.')
                .unwrap_or_default(),
        ),
        reached.carries.as_str().into(),
        reached.depth.to_string(),
        as_text(&reached.previous.to_string()),
    ];
    if let Some(edge) = &reached.edge {
        let site = edge.place();
        cells.extend([
            edge.kind.to_string(),
            as_text(&steps(edge)),
            as_text(&site.file),
            site.span.line.to_string(),
        ]);
    }
    cells.resize(HEADER.len(), String::new());
    cells
}

/// A spreadsheet takes `=1+1` for a formula and `007` for a number, unless an apostrophe leads them.
fn as_text(text: &str) -> String {
    let text = Printable(text).to_string();
    let is_formula = text
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    // A spreadsheet that parts cells at semicolons starts one in the middle of the text.
    let text = ["=", "+", "-", "@"].iter().fold(text, |text, sign| {
        text.replace(&format!(";{sign}"), &format!(";'{sign}"))
    });
    match is_formula || is_number || text.starts_with('\'') {
        true => format!("'{text}"),
        false => text,
    }
}
