//! The one step that every question is built from: to the neighbours, through wildcards and collapsed tables.

use std::collections::VecDeque;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;
use smallvec::{SmallVec, smallvec};

use crate::graph::{Direction, FlowId, Graph};
use crate::node::{Node, WILDCARD};
use crate::portion::{Arrivals, Portion};
use crate::sharing::Extent;

/// How many flows a hop keeps. Those in the middle of a longer one are left out.
const MAX_FLOWS: usize = 32;

/// A step to a neighbour.
#[derive(Clone, Debug)]
pub(crate) struct Hop {
    pub node: Node,
    pub kind: EdgeKind,
    /// The part of the neighbour that it arrives at.
    pub portion: Portion,
    pub is_uncertain: bool,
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
        let mut flows: SmallVec<_> = later.flows.iter().chain(&earlier.flows).copied().collect();
        if flows.len() > MAX_FLOWS {
            flows.remove(MAX_FLOWS / 2);
        }
        Self {
            kind,
            is_uncertain: self.is_uncertain || onward.is_uncertain,
            flows,
            ..onward
        }
    }
}

/// Where hops have been within collapsed tables.
///
/// A hop goes on from a node only if no other has arrived there with its kind. A table that a hundred UPDATEs fill has
/// more paths than could be listed, and this way each of its flows is followed a few times. So a hop stands for all the
/// paths of its kind, and has the steps of the shortest. What depends on each path's steps must use
/// [`Graph::near_hops`].
#[derive(Default)]
pub(crate) struct Passage {
    arrivals: Arrivals<(Node, EdgeKind, bool)>,
    /// Each flow that leads into or out of one of the nodes.
    pub flows: HashSet<FlowId>,
    /// The hops at hand start in a table that is itself history, so they follow the flows that are marked as such. Those
    /// add nothing to a path through that table, but may be all that leads on from it.
    pub follows_history: bool,
    /// How many flows were followed, the same one as often as it was.
    pub work: usize,
}

impl Passage {
    /// The nodes that were passed, in no order and some more than once.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.arrivals.places().map(|(node, ..)| node)
    }
}

impl Graph {
    /// Collapses one hop, whatever others have passed, so that each statement that reads a table has its own edges.
    pub(crate) fn collapse_apart(&self, hop: Hop, direction: Direction) -> Vec<Hop> {
        self.collapse(vec![hop], direction, &mut Passage::default())
    }

    /// Replaces each hop that ends in a collapsed table with those that lead on from there.
    pub(crate) fn collapse(
        &self,
        hops: Vec<Hop>,
        direction: Direction,
        passage: &mut Passage,
    ) -> Vec<Hop> {
        if hops.iter().all(|hop| self.shows(&hop.node.relation)) {
            return hops;
        }
        let mut pending = VecDeque::from(hops);
        let mut shown = Vec::new();
        while let Some(mut hop) = pending.pop_front() {
            if self.shows(&hop.node.relation) {
                shown.push(hop);
                continue;
            }
            passage.flows.insert(hop.flows[0]);
            let arrival = (hop.node.clone(), hop.kind, hop.is_uncertain);
            if !passage.arrivals.add(arrival, &mut hop.portion) {
                continue;
            }
            let with_history = passage.follows_history;
            for onward in self.near_hops_with(&hop.node, &hop.portion, direction, with_history) {
                passage.work += 1;
                passage.flows.insert(onward.flows[0]);
                pending.push_back(hop.then(onward, direction));
            }
        }
        shown
    }

    /// The edges of the `portion` of `node`, with those of the wildcard that holds it or of the columns that it holds.
    pub(crate) fn near_hops(
        &self,
        node: &Node,
        portion: &Portion,
        direction: Direction,
    ) -> Vec<Hop> {
        self.near_hops_with(node, portion, direction, false)
    }

    /// As [`Graph::near_hops`]. `with_history`, they also take the flows from earlier builds that are otherwise left out.
    pub(crate) fn near_hops_with(
        &self,
        node: &Node,
        portion: &Portion,
        direction: Direction,
        with_history: bool,
    ) -> Vec<Hop> {
        let own_hops = |node: &Node| self.own_hops_with(node, portion, direction, with_history);
        let mut hops = own_hops(node);
        let Some(column) = &node.column else {
            return hops;
        };
        if node.is_wildcard() {
            let named = self
                .columns(&node.relation)
                .filter(|column| !column.is_wildcard());
            hops.extend(named.flat_map(own_hops));
            return hops;
        }
        let explicit = hops.len();
        for mut hop in own_hops(&node.relation.column(WILDCARD)) {
            if self.flow(hop.flows[0]).by_name {
                let same = hop.node.relation.column(column.clone());
                // In `SELECT *, a + 1 AS b`, b is not among the unknown columns.
                let is_own = direction == Direction::Upstream
                    && hops[..explicit]
                        .binary_search_by_key(&hop.flows[0].record, |own| own.flows[0].record)
                        .is_ok();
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

    /// The edges of the `portion` of `node` itself, in the order of their statements.
    pub(crate) fn own_hops(
        &self,
        node: &Node,
        portion: &Portion,
        direction: Direction,
    ) -> Vec<Hop> {
        self.own_hops_with(node, portion, direction, false)
    }

    fn own_hops_with(
        &self,
        node: &Node,
        portion: &Portion,
        direction: Direction,
        with_history: bool,
    ) -> Vec<Hop> {
        let with_history = with_history || self.shows_history;
        let mut hops = Vec::new();
        for (id, other) in self.arcs.leaving(node, direction) {
            let flow = self.flow(id);
            let next = portion.after(flow, direction, self);
            let Some(mut portion) = next.filter(|_| with_history || !flow.is_history) else {
                continue;
            };
            // A table with no relatives is searched once, whatever the way there.
            if !self.has_relatives(&other.relation) {
                portion.extent = Extent::Whole;
            }
            hops.push(Hop {
                node: other.clone(),
                kind: flow.kind,
                portion,
                is_uncertain: flow.is_uncertain,
                flows: smallvec![id],
            });
        }
        hops
    }
}
