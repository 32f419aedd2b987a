//! The breadth-first search behind impact and origin.

use std::collections::VecDeque;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;

use crate::graph::{Direction, FlowId, Graph};
use crate::hops::{Hop, Passage};
use crate::node::Node;
use crate::portion::{Arrivals, Portion};

/// What one search has found.
#[derive(Default)]
pub(crate) struct GraphSearch {
    /// In order of depth: each node with its depth, the node before it and the hop from there.
    pub visits: Vec<(Node, usize, Node, Option<Hop>)>,
    /// The flows on the way.
    pub flows: HashSet<FlowId>,
    /// What it has gone on from, less the `implied` columns.
    pub sources: Vec<(Node, Portion)>,
    /// Where it has been within collapsed tables. It passes those once, and not once for each node that leads there.
    pub passage: Passage,
    /// Columns that their relation's rows lead to. Their edges repeat what the edges of the rows say.
    implied: HashSet<Node>,
    listed: HashSet<Node>,
    seen: Arrivals<Node>,
    queue: VecDeque<(Node, Portion, usize)>,
}

impl GraphSearch {
    /// Has the search go on from the `portion` of `column`, and gives the node for that, unless it has already done so.
    fn enqueue(&mut self, column: &Node, mut portion: Portion, depth: usize) -> Option<Node> {
        if !self.seen.add(column.whole(), &mut portion) {
            return None;
        }
        let node = column.narrowed(&portion);
        self.queue.push_back((node.clone(), portion, depth));
        Some(node)
    }
}

impl Graph {
    /// Searches along the edges whose kind is no greater than `max_kind`.
    pub(crate) fn search(
        &self,
        starts: &[Node],
        direction: Direction,
        max_kind: EdgeKind,
        max_depth: usize,
    ) -> GraphSearch {
        self.search_at_most(starts, direction, max_kind, max_depth, usize::MAX)
    }

    /// As [`Graph::search`], but it goes no further once it has more than `max_visits`.
    pub(crate) fn search_at_most(
        &self,
        starts: &[Node],
        direction: Direction,
        max_kind: EdgeKind,
        max_depth: usize,
        max_visits: usize,
    ) -> GraphSearch {
        let mut search = GraphSearch::default();
        for start in starts {
            search.listed.insert(start.clone());
            search.enqueue(start, Portion::of(&start.path), 0);
        }
        let follows_rows = max_kind.decides_rows();
        for start in starts.iter().filter(|_| follows_rows) {
            for node in self.beside(start, direction) {
                if search.enqueue(&node, Portion::whole(), 0).is_some()
                    && search.listed.insert(node.clone())
                {
                    search.visits.push((node, 0, start.clone(), None));
                }
            }
        }
        while let Some((from, portion, depth)) = search
            .queue
            .pop_front()
            .filter(|(.., depth)| *depth < max_depth && search.visits.len() <= max_visits)
        {
            let hops = self.hops_within(&from, &portion, direction, max_kind, &mut search.passage);
            if !search.implied.contains(&from) {
                search.sources.push((from.clone(), portion));
            }
            for hop in hops {
                search.flows.extend(hop.flows.iter().copied());
                let Some(to) = search.enqueue(&hop.node, hop.portion.clone(), depth + 1) else {
                    continue;
                };
                let rows = hop.portion.widened();
                if search.listed.insert(to.clone()) {
                    search
                        .visits
                        .push((to.clone(), depth + 1, from.clone(), Some(hop)));
                }
                if !follows_rows {
                    continue;
                }
                for node in self.beside(&to, direction) {
                    if search.enqueue(&node, rows.clone(), depth + 1).is_some()
                        && search.listed.insert(node.clone())
                    {
                        if node.column.is_some() {
                            search.implied.insert(node.clone());
                        }
                        search.visits.push((node, depth + 1, to.clone(), None));
                    }
                }
            }
        }
        search.flows.extend(&search.passage.flows);
        search
    }

    /// The hops from the `portion` of `node` whose kind is no greater than `max_kind`.
    pub(crate) fn hops_within(
        &self,
        node: &Node,
        portion: &Portion,
        direction: Direction,
        max_kind: EdgeKind,
        passage: &mut Passage,
    ) -> Vec<Hop> {
        passage.follows_history = direction == Direction::Downstream && !self.shows(&node.relation);
        let mut near = self.near_hops_with(node, portion, direction, passage.follows_history);
        near.retain(|hop| hop.kind <= max_kind);
        let mut hops = self.collapse(near, direction, passage);
        hops.retain(|hop| hop.kind <= max_kind);
        hops
    }

    /// What is at no distance: the rows of a relation lead to each of its columns.
    pub(crate) fn beside(&self, node: &Node, direction: Direction) -> Vec<Node> {
        match (direction, &node.column) {
            (Direction::Downstream, None) => self.columns(&node.relation).cloned().collect(),
            (Direction::Upstream, Some(_)) => vec![node.relation.rows()],
            _ => Vec::new(),
        }
    }
}
