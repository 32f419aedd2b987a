//! The breadth-first search behind impact and origin.

use std::collections::VecDeque;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;

use crate::graph::{Direction, Graph};
use crate::hops::Hop;
use crate::node::Node;
use crate::sharing::Extent;

/// What one search has found.
#[derive(Default)]
pub(crate) struct GraphSearch {
    /// In order of depth: each node with its depth, the node before it and the hop from there.
    pub visits: Vec<(Node, usize, Node, Option<Hop>)>,
    /// Each hop that was taken, with the node that it was taken from.
    pub hops: Vec<(Node, Hop)>,
    /// Columns that their relation's rows lead to. Their edges repeat what the edges of the rows say.
    pub implied: HashSet<Node>,
    listed: HashSet<Node>,
    seen: HashSet<(Node, Extent)>,
    queue: VecDeque<(Node, Extent, usize)>,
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
            self.enqueue(&mut search, start, Extent::Whole, 0);
        }
        let follows_rows = max_kind.decides_rows();
        for start in starts.iter().filter(|_| follows_rows) {
            for node in self.beside(start, direction) {
                if self.enqueue(&mut search, &node, Extent::Whole, 0)
                    && search.listed.insert(node.clone())
                {
                    search.visits.push((node, 0, start.clone(), None));
                }
            }
        }
        while let Some((from, extent, depth)) = search
            .queue
            .pop_front()
            .filter(|(.., depth)| *depth < max_depth && search.visits.len() <= max_visits)
        {
            for hop in self.hops(&from, direction) {
                let extent = self.extent_after(extent, &hop, direction);
                let Some(extent) = extent.filter(|_| hop.kind <= max_kind) else {
                    continue;
                };
                let to = hop.node.clone();
                search.hops.push((from.clone(), hop.clone()));
                if !self.enqueue(&mut search, &to, extent, depth + 1) {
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
                    if self.enqueue(&mut search, &node, extent, depth + 1)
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
        search
    }

    /// Has the search go on from `node`. Returns false if it has already done so with this `extent`.
    fn enqueue(&self, search: &mut GraphSearch, node: &Node, extent: Extent, depth: usize) -> bool {
        // A table with no relatives is searched once, whatever the way there.
        let extent = if self.has_relatives(&node.relation) {
            extent
        } else {
            Extent::Whole
        };
        let is_new = search.seen.insert((node.clone(), extent));
        if is_new {
            search.queue.push_back((node.clone(), extent, depth));
        }
        is_new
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
