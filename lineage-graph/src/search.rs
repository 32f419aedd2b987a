//! The breadth-first search behind impact and origin.

use std::collections::VecDeque;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;

use crate::graph::{Direction, FlowId, Graph};
use crate::hops::{Hop, Passage};
use crate::node::Node;
use crate::sharing::Extent;

/// What one search has found.
#[derive(Default)]
pub(crate) struct GraphSearch {
    /// In order of depth: each node with its depth, the node before it and the hop from there.
    pub visits: Vec<(Node, usize, Node, Option<Hop>)>,
    /// The flows on the way.
    pub flows: HashSet<FlowId>,
    /// What it has gone on from, less the `implied` columns.
    pub sources: Vec<(Node, Extent)>,
    /// Where it has been within collapsed tables. It passes those once, and not once for each node that leads there.
    pub passage: Passage,
    /// Columns that their relation's rows lead to. Their edges repeat what the edges of the rows say.
    implied: HashSet<Node>,
    listed: HashSet<Node>,
    seen: HashSet<(Node, Extent)>,
    queue: VecDeque<(Node, Extent, usize)>,
}

impl GraphSearch {
    /// Has the search go on from `node`. Returns false if it has already done so with this `extent`.
    fn enqueue(&mut self, node: &Node, extent: Extent, depth: usize) -> bool {
        let is_new = self.seen.insert((node.clone(), extent));
        if is_new {
            self.queue.push_back((node.clone(), extent, depth));
        }
        is_new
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
            search.enqueue(start, Extent::Whole, 0);
        }
        let follows_rows = max_kind.decides_rows();
        for start in starts.iter().filter(|_| follows_rows) {
            for node in self.beside(start, direction) {
                if search.enqueue(&node, Extent::Whole, 0) && search.listed.insert(node.clone()) {
                    search.visits.push((node, 0, start.clone(), None));
                }
            }
        }
        while let Some((from, extent, depth)) = search
            .queue
            .pop_front()
            .filter(|(.., depth)| *depth < max_depth && search.visits.len() <= max_visits)
        {
            if !search.implied.contains(&from) {
                search.sources.push((from.clone(), extent));
            }
            for hop in self.hops_within(&from, extent, direction, max_kind, &mut search.passage) {
                let (to, extent) = (hop.node.clone(), hop.extent);
                search.flows.extend(hop.flows.iter().copied());
                if !search.enqueue(&to, extent, depth + 1) {
                    continue;
                }
                if search.listed.insert(to.clone()) {
                    search
                        .visits
                        .push((to.clone(), depth + 1, from.clone(), Some(hop)));
                }
                if !follows_rows {
                    continue;
                }
                for node in self.beside(&to, direction) {
                    if search.enqueue(&node, extent, depth + 1)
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

    /// The hops from the `extent` of `node` whose kind is no greater than `max_kind`.
    pub(crate) fn hops_within(
        &self,
        node: &Node,
        extent: Extent,
        direction: Direction,
        max_kind: EdgeKind,
        passage: &mut Passage,
    ) -> Vec<Hop> {
        let mut near = self.near_hops(node, extent, direction);
        near.retain(|hop| hop.kind <= max_kind);
        let mut hops = self.collapse(near, direction, passage);
        hops.retain(|hop| hop.kind <= max_kind);
        hops
    }

    /// What is at no distance: the rows of a relation lead to each of its columns.
    fn beside(&self, node: &Node, direction: Direction) -> Vec<Node> {
        match (direction, &node.column) {
            (Direction::Downstream, None) => self.columns(&node.relation).cloned().collect(),
            (Direction::Upstream, Some(_)) => vec![node.relation.rows()],
            _ => Vec::new(),
        }
    }
}
