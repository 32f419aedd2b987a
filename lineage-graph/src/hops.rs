//! The one step that every question is built from: to the neighbours, through wildcards and collapsed tables.

use std::collections::VecDeque;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;
use petgraph::visit::EdgeRef;
use smallvec::{SmallVec, smallvec};

use crate::graph::{Direction, FlowId, Graph};
use crate::node::{Node, WILDCARD};

/// A step to a neighbour.
#[derive(Clone, Debug)]
pub(crate) struct Hop {
    pub node: Node,
    pub kind: EdgeKind,
    /// The flows that it is made of, from the target back to the source: one, unless it passes collapsed tables.
    pub flows: SmallVec<[FlowId; 1]>,
}

impl Hop {
    /// This hop and the one that goes `onward` from its end, as one.
    fn then(&self, onward: Self, direction: Direction) -> Self {
        let [earlier, later] = match direction {
            Direction::Downstream => [self, &onward],
            Direction::Upstream => [&onward, self],
        };
        // A filter of the temporary table stays a filter of its reader.
        let kind = if later.kind == EdgeKind::Rows {
            earlier.kind
        } else {
            later.kind.max(earlier.kind)
        };
        let flows = later.flows.iter().chain(&earlier.flows).copied().collect();
        Self {
            node: onward.node,
            kind,
            flows,
        }
    }
}

impl Graph {
    /// The neighbours of `node`, through wildcards and collapsed tables.
    pub(crate) fn hops(&self, node: &Node, direction: Direction) -> Vec<Hop> {
        self.collapse(self.near_hops(node, direction), direction)
    }

    /// Replaces each hop that ends in a collapsed table with those that lead on from there.
    pub(crate) fn collapse(&self, hops: Vec<Hop>, direction: Direction) -> Vec<Hop> {
        let mut pending = VecDeque::from(hops);
        let mut shown = Vec::new();
        let mut passed = HashSet::new();
        while let Some(hop) = pending.pop_front() {
            if self.shows(&hop.node.relation) {
                shown.push(hop);
                continue;
            }
            let ends = [hop.flows[0], hop.flows[hop.flows.len() - 1]];
            for onward in self.near_hops(&hop.node, direction) {
                // Paths that differ only in the flows between their ends count as one, so a cycle ends.
                let step = onward.flows[0];
                let joined = hop.then(onward, direction);
                if passed.insert((ends, step, joined.node.clone(), joined.kind)) {
                    pending.push_back(joined);
                }
            }
        }
        shown
    }

    /// The edges of `node`, with those of the wildcard that holds it or of the columns that it holds.
    fn near_hops(&self, node: &Node, direction: Direction) -> Vec<Hop> {
        let mut hops = self.own_hops(node, direction);
        let Some(column) = &node.column else {
            return hops;
        };
        if node.is_wildcard() {
            let named = self
                .columns(&node.relation)
                .filter(|column| !column.is_wildcard());
            hops.extend(named.flat_map(|column| self.own_hops(column, direction)));
            return hops;
        }
        let explicit = hops.len();
        for mut hop in self.own_hops(&node.relation.column(WILDCARD), direction) {
            if self.flow(hop.flows[0]).by_name {
                let same = hop.node.relation.column(column.clone());
                // In `SELECT *, a + 1 AS b`, b is not among the unknown columns.
                let is_own = direction == Direction::Upstream
                    && hops[..explicit]
                        .iter()
                        .any(|own| own.flows[0].record == hop.flows[0].record);
                hop.node = match self.spelled(&same) {
                    _ if is_own => continue,
                    Some(known) => known.clone(),
                    None if self.has_unknown_columns(&same.relation) => same,
                    None => continue,
                };
            }
            hops.push(hop);
        }
        hops
    }

    /// The edges of `node` itself, in the order of their statements.
    pub(crate) fn own_hops(&self, node: &Node, direction: Direction) -> Vec<Hop> {
        let side = if direction == Direction::Downstream {
            petgraph::Outgoing
        } else {
            petgraph::Incoming
        };
        let arcs = self
            .index(node)
            .into_iter()
            .flat_map(|index| self.arcs.edges_directed(index, side));
        let mut hops: Vec<Hop> = arcs
            .map(|arc| {
                let other = if direction == Direction::Downstream {
                    arc.target()
                } else {
                    arc.source()
                };
                Hop {
                    node: self.arcs[other].clone(),
                    kind: self.flow(*arc.weight()).kind,
                    flows: smallvec![*arc.weight()],
                }
            })
            .collect();
        hops.sort_unstable_by_key(|hop| hop.flows[0]);
        hops
    }
}
