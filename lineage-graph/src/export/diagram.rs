//! Cards and arrows, which DOT and Mermaid both draw.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lineage_core::name::Printable;
use lineage_core::result::{EdgeKind, RefreshClass};

use crate::graph::{Direction, Graph};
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Arrow {
    pub from: Port,
    pub to: Port,
    pub label: &'static str,
    pub stroke: Stroke,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stroke {
    pub colour: &'static str,
    pub width: u8,
    pub is_dashed: bool,
}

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
        arrows: Vec<(Node, Node, &'static str, Stroke)>,
        gaps: usize,
    ) -> Self {
        let mut cards: BTreeMap<Relation, BTreeMap<Arc<str>, usize>> = BTreeMap::new();
        for node in nodes.chain(
            arrows
                .iter()
                .flat_map(|(from, to, ..)| [from.clone(), to.clone()]),
        ) {
            let columns = cards.entry(node.relation).or_default();
            let next = columns.len();
            node.column
                .into_iter()
                .for_each(|column| _ = columns.entry(column).or_insert(next));
        }
        let indexes: BTreeMap<&Relation, usize> = cards.keys().zip(0..).collect();
        let port = |node: &Node| {
            (
                indexes[&node.relation],
                node.column
                    .as_ref()
                    .map(|column| cards[&node.relation][column]),
            )
        };
        let arrows: BTreeSet<Arrow> = arrows
            .iter()
            .map(|(from, to, label, stroke)| Arrow {
                from: port(from),
                to: port(to),
                label,
                stroke: *stroke,
            })
            .collect();
        let card = |(relation, columns): (&Relation, &BTreeMap<Arc<str>, usize>)| {
            let ordered: BTreeMap<usize, String> = columns
                .iter()
                .map(|(name, &index)| (index, Printable(name).to_string()))
                .collect();
            Card {
                title: relation.to_string(),
                columns: ordered.into_values().collect(),
            }
        };
        let note = (gaps > 0).then(|| format!("Statements that are not fully analysed: {gaps}"));
        Self {
            cards: cards.iter().map(card).collect(),
            arrows: arrows.into_iter().collect(),
            note,
        }
    }

    fn of_edges(
        nodes: impl Iterator<Item = Node>,
        edges: impl Iterator<Item = (Node, Node, EdgeKind)>,
        detail: Detail,
        gaps: usize,
    ) -> Self {
        let stroke = |kind: EdgeKind| if kind.decides_rows() { ROWS } else { VALUE };
        if detail == Detail::Column {
            let label = |kind: EdgeKind| {
                if matches!(kind, EdgeKind::Identity | EdgeKind::Rows) {
                    ""
                } else {
                    kind.as_str()
                }
            };
            return Self::new(
                nodes,
                edges
                    .map(|(from, to, kind)| (from, to, label(kind), stroke(kind)))
                    .collect(),
                gaps,
            );
        }
        // One arrow for two relations, which is dashed only if no value flows between them.
        let mut least: BTreeMap<(Node, Node), EdgeKind> = BTreeMap::new();
        for (from, to, kind) in edges {
            let least = least
                .entry((from.relation.rows(), to.relation.rows()))
                .or_insert(kind);
            *least = kind.min(*least);
        }
        let arrows = least
            .into_iter()
            .map(|((from, to), kind)| (from, to, "", stroke(kind)))
            .collect();
        Self::new(nodes.map(|node| node.relation.rows()), arrows, gaps)
    }
}

impl Graph {
    /// A drawing of the whole graph.
    pub fn diagram(&self, detail: Detail) -> Diagram {
        let nodes = self
            .used_relations()
            .flat_map(|relation| self.nodes(relation));
        Diagram::of_edges(
            nodes,
            self.links()
                .map(|link| (link.source, link.target, link.kind)),
            detail,
            self.caveats().len(),
        )
    }
}

impl Reach<'_> {
    /// A drawing of what was reached.
    pub fn diagram(&self, detail: Detail) -> Diagram {
        let forward = |(near, far, kind): (Node, Node, EdgeKind)| {
            if self.direction == Direction::Downstream {
                (near, far, kind)
            } else {
                (far, near, kind)
            }
        };
        Diagram::of_edges(
            [self.start.clone()].into_iter(),
            self.arcs.iter().cloned().map(forward),
            detail,
            self.caveats.len(),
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
                    input.class.as_str(),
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
            arrows.collect(),
            self.caveats.len(),
        )
    }
}
