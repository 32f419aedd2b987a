//! One self-contained page to explore the graph in.
//!
//! The page's script knows no rule of lineage. `moves` works out each move that the search of `impact` and `origin`
//! can make, so the script need only follow them. The data is lists that refer to each other by index, and
//! `page/model.js` reads it. These words are the same here and in the script:
//!
//! | word | meaning |
//! | --- | --- |
//! | start | A node that can be selected. Each has a position in both directions. |
//! | position | A node, with the portion of it that a search has arrived with. |
//! | move | An edge from one position: its way, and the position that it leads to. |
//! | way | An edge less its ends: its kind, its place and its steps. |
//! | place | A file and a line, with the statement there. |
//! | wire | A line of the drawing. |

mod citations;
mod contents;
mod moves;
mod warnings;

use std::collections::BTreeMap;
use std::io::{self, Write};

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use crate::graph::{Direction, Graph};
use crate::node::Relation;
use crate::pattern::NamePattern;
use citations::Citations;
use contents::Contents;
use moves::Moves;
use warnings::Warnings;

const PAGE: &str = include_str!("../page/page.html");
const STYLE: &str = include_str!("../page/page.css");
/// The files share one scope. `page.js` starts the page, and so comes last.
const SCRIPT: &str = concat!(
    include_str!("../page/model.js"),
    include_str!("../page/lineage.js"),
    include_str!("../page/labels.js"),
    include_str!("../page/layout.js"),
    include_str!("../page/scene.js"),
    include_str!("../page/parts.js"),
    include_str!("../page/view.js"),
    include_str!("../page/camera.js"),
    include_str!("../page/sql.js"),
    include_str!("../page/steps.js"),
    include_str!("../page/panel.js"),
    include_str!("../page/search.js"),
    include_str!("../page/address.js"),
    include_str!("../page/page.js"),
);

/// A list that has each item once. The page's data refers to an item by its index.
type List<T> = IndexSet<T, DefaultHashBuilder>;

/// What a page shows that its graph does not know.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PageLabels {
    /// More tags, as in [`TagPolicy::tags`](crate::TagPolicy::tags).
    pub tags: BTreeMap<String, Vec<NamePattern>>,
    /// The unique id of the dbt node that each relation is, such as `model.shop.orders`.
    pub dbt_ids: BTreeMap<Relation, String>,
}

impl Graph {
    /// An HTML page that needs no other file and no network. It shows the SQL around a step if the statements have
    /// their `text`.
    pub fn to_html(&self) -> String {
        self.to_html_with(&PageLabels::default())
    }

    /// As [`Graph::to_html`], with `labels`.
    pub fn to_html_with(&self, labels: &PageLabels) -> String {
        super::written(|out| self.write_html_with(labels, out))
    }

    /// Writes what [`Graph::to_html`] gives.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_html_with(&PageLabels::default(), out)
    }

    /// Writes what [`Graph::to_html_with`] gives.
    pub fn write_html_with(&self, labels: &PageLabels, out: &mut dyn Write) -> io::Result<()> {
        let (head, tail) = PAGE
            .split_once("/*DATA*/")
            .expect("the page has a place for its data");
        out.write_all(head.replacen("/*STYLE*/", STYLE, 1).as_bytes())?;
        self.write_data(labels, &mut InScript(out))?;
        out.write_all(tail.replacen("/*SCRIPT*/", SCRIPT, 1).as_bytes())
    }

    /// Writes the JSON object. The order matters: writing the moves adds to the nodes, and most lists add to the texts.
    fn write_data(&self, labels: &PageLabels, out: &mut dyn Write) -> io::Result<()> {
        let mut contents = Contents::new(self, labels);
        let mut citations = Citations::new(self);
        let mut warnings = Warnings::new(self);
        out.write_all(b"{")?;
        for (name, direction) in [
            ("upstream", Direction::Upstream),
            ("downstream", Direction::Downstream),
        ] {
            let moves = Moves::new(
                self,
                direction,
                &mut contents,
                &mut citations,
                &mut warnings,
            );
            write_list(out, name, moves)?;
        }
        write_list(out, "wires", contents.wires())?;
        write_list(out, "relations", contents.relations(labels, &mut citations))?;
        write_list(out, "uses", contents.uses(&mut citations))?;
        write_list(out, "tags", &contents.tags)?;
        write_list(out, "mentions", warnings.mentions(&contents))?;
        write_list(out, "warnings", warnings.list(&contents, &mut citations))?;
        write_list(out, "nodes", contents.nodes(&mut citations))?;
        citations.write(out)?;
        write!(out, "\"startCount\":{}}}", contents.start_count)
    }
}

/// Writes one entry of an object, with the comma after it.
fn write_list(
    out: &mut dyn Write,
    key: &str,
    items: impl IntoIterator<Item = impl Serialize>,
) -> io::Result<()> {
    write!(out, "\"{key}\":")?;
    serde_json::Serializer::new(&mut *out).collect_seq(items)?;
    out.write_all(b",")
}

/// Passes JSON on with no `<` left to end the script element, or to start a comment in it.
struct InScript<'w>(&'w mut dyn Write);

impl Write for InScript<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (index, piece) in bytes.split(|&byte| byte == b'<').enumerate() {
            if index > 0 {
                self.0.write_all(b"\\u003c")?;
            }
            self.0.write_all(piece)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
