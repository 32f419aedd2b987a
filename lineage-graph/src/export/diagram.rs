//! Cards and arrows, which DOT and Mermaid both draw.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::{IndexMap, IndexSet};
use lineage_core::name::Printable;
use lineage_core::result::{EdgeKind, RefreshClass};

use crate::graph::{Graph, Link};
use crate::incremental::Incremental;
use crate::node::{Node, Relation};
use crate::reach::Reach;

/// What a [`Diagram`] connects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Relations.
    Table,
    /// Their columns.
    Column,
}

/// A drawing of a graph or of an answer.
#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub(super) cards: Vec<Card>,
    pub(super) arrows: Vec<Arrow>,
    /// What the drawing may lack.
    pub(super) note: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Card {
    pub title: String,
    pub columns: Vec<String>,
}

/// A card, or one of its columns.
pub(super) type Port = (usize, Option<usize>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Arrow {
    pub from: Port,
    pub to: Port,
    pub label: String,
    pub stroke: Stroke,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Stroke {
    pub colour: &'static str,
    pub width: u8,
    pub is_dashed: bool,
}

/// How much an arrow's label lists. The rest is counted.
const MAX_LABEL_PARTS: usize = 4;

const GREEN: &str = "green";
const RED: &str = "red";
const VALUE: Stroke = Stroke {
    colour: "#334155",
    width: 1,
    is_dashed: false,
};
const ROWS: Stroke = Stroke {
    colour: "#94a3b8",
    width: 1,
    is_dashed: true,
};

impl Diagram {
    /// Draws `arrows` between nodes, and a card for each of them and for each of `nodes`, in that order.
    pub(crate) fn new(
        nodes: impl Iterator<Item = Node>,
        arrows: impl Iterator<Item = (Node, Node, String, Stroke)>,
        gaps: usize,
    ) -> Self {
        let mut cards: IndexMap<Relation, IndexSet<Arc<str>>> = IndexMap::new();
        let mut port = |node: Node| {
            let card = cards.entry(node.relation);
            let (index, columns) = (card.index(), card.or_default());
            (index, node.column.map(|name| columns.insert_full(name).0))
        };
        nodes.for_each(|node| _ = port(node));
        let arrows = arrows.map(|(from, to, label, stroke)| Arrow {
            from: port(from),
            to: port(to),
            label,
            stroke,
        });
        let mut arrows = Vec::from_iter(arrows.collect::<HashSet<_>>());

        let as_met: Vec<Relation> = cards.keys().cloned().collect();
        cards.sort_keys();
        let sorted: Vec<usize> = as_met
            .iter()
            .filter_map(|relation| cards.get_index_of(relation))
            .collect();
        for arrow in &mut arrows {
            (arrow.from.0, arrow.to.0) = (sorted[arrow.from.0], sorted[arrow.to.0]);
        }
        arrows.sort_unstable();
        let card = |(relation, columns): (Relation, IndexSet<Arc<str>>)| Card {
            title: relation.to_string(),
            columns: columns
                .iter()
                .map(|name| Printable(name).to_string())
                .collect(),
        };
        Self {
            cards: cards.into_iter().map(card).collect(),
            arrows,
            note: (gaps > 0).then(|| format!("Statements that are not fully analysed: {gaps}")),
        }
    }

    fn of_links<'g>(
        nodes: impl Iterator<Item = Node>,
        links: impl Iterator<Item = Link<'g>>,
        detail: Detail,
        gaps: usize,
    ) -> Self {
        let stroke = |kind: EdgeKind| if kind.decides_rows() { ROWS } else { VALUE };
        if detail == Detail::Column {
            let arrows = links.map(|link| {
                let is_plain = matches!(link.kind, EdgeKind::Identity | EdgeKind::Rows);
                let kind = (!is_plain).then(|| link.kind.to_string());
                let label = label(kind.into_iter().chain(passages(&link)));
                (link.source, link.target, label, stroke(link.kind))
            });
            return Self::new(nodes, arrows, gaps);
        }
        // One arrow for two relations, which is dashed only if no value flows between them.
        let mut pairs: BTreeMap<(Node, Node), (EdgeKind, BTreeSet<String>)> = BTreeMap::new();
        for link in links {
            let ends = (link.source.relation.rows(), link.target.relation.rows());
            let (least, all_passages) = pairs.entry(ends).or_insert((link.kind, BTreeSet::new()));
            *least = link.kind.min(*least);
            all_passages.extend(passages(&link));
        }
        let arrows = pairs.into_iter().map(|((from, to), (kind, passages))| {
            (from, to, label(passages.into_iter()), stroke(kind))
        });
        Self::new(nodes.map(|node| node.relation.rows()), arrows, gaps)
    }
}

/// The routines that `link` goes through, each with the line of its body, or how its tables share rows.
fn passages(link: &Link) -> Vec<String> {
    let sites = link.via.iter().rev().filter_map(|step| step.site.as_ref());
    let routines = sites.map(|site| format!("{}:{}", site.routine, site.span.line));
    routines
        .chain(link.sharing.map(|sharing| sharing.label().into()))
        .collect()
}

fn label(mut parts: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<String> = parts.by_ref().take(MAX_LABEL_PARTS).collect();
    match parts.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(", ")
}

impl Graph {
    /// A drawing of the whole graph.
    pub fn diagram(&self, detail: Detail) -> Diagram {
        let nodes = self
            .used_relations()
            .flat_map(|relation| self.nodes(relation));
        Diagram::of_links(nodes, self.links(), detail, self.caveats().len())
    }
}

impl Reach<'_> {
    /// A drawing of what was reached.
    pub fn diagram(&self, detail: Detail) -> Diagram {
        Self::diagram_of_all(std::slice::from_ref(self), detail)
    }

    /// One drawing of several answers.
    pub fn diagram_of_all(answers: &[Self], detail: Detail) -> Diagram {
        let caveats = answers.iter().flat_map(|reach| &reach.caveats);
        let sites: HashSet<_> = caveats
            .map(|caveat| (&caveat.site, &caveat.routine))
            .collect();
        Diagram::of_links(
            answers.iter().map(|reach| reach.start.clone()),
            answers.iter().flat_map(Self::links),
            detail,
            sites.len(),
        )
    }
}

impl Incremental<'_> {
    /// A drawing of each model's inputs. Each arrow also says its class, so that colour is not the only cue.
    pub fn diagram(&self) -> Diagram {
        let arrows = self.models.iter().flat_map(|model| {
            model.inputs.iter().map(|input| {
                let (colour, width) = match input.class {
                    RefreshClass::Append => (GREEN, 1),
                    RefreshClass::Merge | RefreshClass::Grow => (GREEN, 4),
                    RefreshClass::Recompute => (RED, 2),
                };
                (
                    input.relation.rows(),
                    model.relation.rows(),
                    input.class.to_string(),
                    Stroke {
                        colour,
                        width,
                        is_dashed: false,
                    },
                )
            })
        });
        Diagram::new(
            self.models.iter().map(|model| model.relation.rows()),
            arrows,
            self.caveats.len(),
        )
    }
}
