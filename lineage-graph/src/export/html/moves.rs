//! Each move that a search can make in one direction, whatever it starts from.
//!
//! The answers for all columns would be quadratic in size, but the moves are about as many as the edges. Where a search
//! goes next depends only on its *position*: a node, and the portion of it that the search has arrived with.

use hashbrown::{HashMap, HashSet};
use lineage_core::result::EdgeKind;
use serde::{Serialize, Serializer};

use super::List;
use super::citations::Citations;
use super::contents::Contents;
use super::warnings::Warnings;
use crate::graph::{Direction, FlowId, Graph, Link};
use crate::hops::Passage;
use crate::node::{Node, Scope, WILDCARD};
use crate::portion::Portion;

/// The most portions of one column that are told apart. An UPDATE that wraps a column in a key makes ever new ones.
const MAX_PORTIONS: usize = 1024;

/// The same where no later edge depends on the field, so that a portion is only a finer name for what is reached. An
/// audit table gets a field from each column of the schema, and each reader of the table would have them all.
const MAX_NAMED_PORTIONS: usize = 32;

/// What a search does at one position.
#[derive(Default)]
pub(super) struct Position {
    node: usize,
    /// The way and the next position of each edge along which a value flows.
    value_moves: Vec<[usize; 2]>,
    /// The same for each other edge into a column, which picks or orders values.
    influence_moves: Vec<[usize; 2]>,
    /// The same for each edge that decides rows.
    row_moves: Vec<[usize; 2]>,
    /// The positions at no distance, which a search for row influences also takes.
    beside: Vec<usize>,
    /// The warnings that an answer gets for passing here.
    warnings: Vec<usize>,
}

/// As a list, since the keys would be most of a page.
impl Serialize for Position {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            node,
            value_moves,
            influence_moves,
            row_moves,
            beside,
            warnings,
        } = self;
        (
            node,
            value_moves,
            influence_moves,
            row_moves,
            beside,
            warnings,
        )
            .serialize(serializer)
    }
}

/// Gives the positions in order. The first are those of the nodes that a question can start at, in the same order.
pub(super) struct Moves<'a, 'g> {
    graph: &'g Graph,
    direction: Direction,
    contents: &'a mut Contents<'g>,
    citations: &'a mut Citations<'g>,
    warnings: &'a mut Warnings<'g>,
    positions: List<(Node, Portion)>,
    portion_counts: HashMap<Node, usize>,
    /// The columns from which a search can come to an edge that only some fields take.
    before_forks: HashSet<Node>,
    done: usize,
}

impl<'a, 'g> Moves<'a, 'g> {
    pub fn new(
        graph: &'g Graph,
        direction: Direction,
        contents: &'a mut Contents<'g>,
        citations: &'a mut Citations<'g>,
        warnings: &'a mut Warnings<'g>,
    ) -> Self {
        let starts = contents.starts();
        Self {
            positions: starts
                .map(|node| (node.clone(), Portion::of(&node.path)))
                .collect(),
            graph,
            direction,
            contents,
            citations,
            warnings,
            portion_counts: HashMap::new(),
            before_forks: before_forks(graph, direction),
            done: 0,
        }
    }

    fn position(&mut self, column: &Node, mut portion: Portion) -> usize {
        let key = (column.narrowed(&portion), portion.clone());
        if let Some(known) = self.positions.get_index_of(&key) {
            return known;
        }
        if !portion.has_all_fields() {
            let count = self.portion_counts.entry(column.whole()).or_default();
            *count += 1;
            let holders = [column.whole(), column.relation.column(WILDCARD)];
            let limit = match holders.iter().any(|node| self.before_forks.contains(node)) {
                true => MAX_PORTIONS,
                false => MAX_NAMED_PORTIONS,
            };
            if *count > limit {
                portion = portion.anywhere();
            }
        }
        let key = (column.narrowed(&portion), portion);
        self.positions.insert_full(key).0
    }

    fn add_move(&mut self, at: &mut Position, link: &Link, to: &Node, portion: Portion) {
        let moves = match link.kind {
            kind if kind.is_direct() => &mut at.value_moves,
            kind if kind.decides_rows() => &mut at.row_moves,
            _ => &mut at.influence_moves,
        };
        let way = self.citations.way(link, self.direction, self.contents);
        moves.push([way, self.position(to, portion)]);
    }

    /// Adds the hops from the `portion` of `node`, which count as no less than `least_kind`.
    fn add_hops(
        &mut self,
        at: &mut Position,
        node: &Node,
        portion: &Portion,
        least_kind: EdgeKind,
    ) {
        let (graph, direction) = (self.graph, self.direction);
        let mut passage = Passage::default();
        let hops = graph.hops_within(node, portion, direction, EdgeKind::Rows, &mut passage);
        let mut flows: Vec<FlowId> = passage.flows.into_iter().collect();
        for hop in hops {
            flows.extend(&hop.flows);
            let (to, portion) = (hop.node.clone(), hop.portion.clone());
            let mut link = graph.link(node, hop, direction);
            link.kind = link.kind.max(least_kind);
            self.add_move(at, &link, &to, portion);
        }
        let traced = (direction == Direction::Upstream).then(|| node.whole());
        at.warnings.extend(self.warnings.along(flows, traced));
    }

    fn add_routine(&mut self, at: &mut Position, routine: &Node) {
        let (graph, direction) = (self.graph, self.direction);
        for link in self
            .contents
            .take_routine_links(&routine.relation, direction)
        {
            let end = match direction {
                Direction::Downstream => &link.target,
                Direction::Upstream => &link.source,
            };
            if graph.shows(&end.relation) {
                self.add_move(at, &link, end, Portion::whole());
                continue;
            }
            // A temporary table is not on the page, so the routine gets its edges.
            self.add_hops(at, end, &Portion::whole(), link.kind);
            for beside in graph.beside(end, direction) {
                self.add_hops(at, &beside, &Portion::whole(), EdgeKind::Rows);
            }
        }
        at.warnings
            .extend(self.warnings.of_routine(&routine.relation.name));
    }
}

impl Iterator for Moves<'_, '_> {
    type Item = Position;

    fn next(&mut self) -> Option<Position> {
        let (node, portion) = self.positions.get_index(self.done)?.clone();
        self.done += 1;
        let mut at = Position {
            node: self.contents.node(&node),
            ..Position::default()
        };
        if node.relation.scope == Scope::Routine {
            self.add_routine(&mut at, &node);
        } else {
            self.add_hops(&mut at, &node, &portion, EdgeKind::Identity);
            for beside in self.graph.beside(&node, self.direction) {
                at.beside.push(self.position(&beside, portion.widened()));
            }
        }
        Some(at)
    }
}

/// The columns from which a search in `direction` can come to an edge that only some fields take.
fn before_forks(graph: &Graph, direction: Direction) -> HashSet<Node> {
    let mut pending = Vec::new();
    for flow in graph.facts.records.iter().flat_map(|record| &record.flows) {
        let Some(parts) = &flow.parts else {
            continue;
        };
        let (near, path) = match direction {
            Direction::Downstream => (&flow.source, &parts.source),
            Direction::Upstream => (&flow.target, &parts.target),
        };
        if !path.is_whole() || !parts.without.is_empty() {
            pending.extend(graph.spelled(near).cloned());
        }
    }
    let back = match direction {
        Direction::Downstream => Direction::Upstream,
        Direction::Upstream => Direction::Downstream,
    };
    let mut found = HashSet::new();
    while let Some(node) = pending.pop() {
        if node.column.is_some() && found.insert(node.clone()) {
            let hops = graph.near_hops(&node, &Portion::whole(), back);
            pending.extend(hops.into_iter().map(|hop| hop.node));
        }
    }
    found
}
