//! Narrows an answer to its values, or to its ends.

use hashbrown::{HashMap, HashSet};
use lineage_core::result::EdgeKind;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::hops::Passage;
use crate::node::Node;
use crate::portion::Portion;
use crate::reach::{Carries, Reach, Reached};

impl Reach<'_> {
    /// Leaves out what is only influenced.
    pub fn keep_values(&mut self) {
        let is_value = |reached: &Reached| reached.carries != Carries::Influence;
        self.columns.retain(is_value);
        self.rows.retain(is_value);
        self.first_links.retain(|link| link.kind.is_direct());
        let mut kept: HashSet<&Node> = self.columns.iter().map(|reached| &reached.node).collect();
        kept.extend(self.rows.iter().map(|reached| &reached.node));
        let start = &self.start;
        let is_start = |node: &Node| {
            node == start || (start.column.is_none() && node.relation == start.relation)
        };
        self.sources.retain(|(node, _, max_kind)| {
            !max_kind.decides_rows() && (kept.contains(node) || is_start(node))
        });
        for (.., max_kind) in &mut self.sources {
            *max_kind = EdgeKind::Aggregation;
        }
    }

    /// Keeps only what leads no further: the leaves of an impact, or the roots of an origin.
    ///
    /// A value ends where it is no longer passed on as one. Of a circle that nothing leaves, as that between a table
    /// and its partition, every column is an end.
    pub fn keep_ends(&mut self) {
        let all: Vec<&Reached> = self.columns.iter().chain(&self.rows).collect();
        let mut onward = DiGraph::<(), ()>::new();
        let indexes: HashMap<Node, NodeIndex> = all
            .iter()
            .map(|reached| (reached.node.clone(), onward.add_node(())))
            .collect();
        for Reached { node, carries, .. } in &all {
            let max_kind = match (carries, &node.column) {
                (Carries::Influence, None) => EdgeKind::Rows,
                (Carries::Influence, Some(_)) => EdgeKind::Conditional,
                _ => EdgeKind::Aggregation,
            };
            let passage = &mut Passage::default();
            for hop in self.graph.hops_within(
                node,
                &Portion::of(&node.path),
                self.direction,
                max_kind,
                passage,
            ) {
                // A field is not listed if the search had been at all of its column before.
                let field = hop.node.narrowed(&hop.portion);
                if let Some(&next) = indexes.get(&field).or(indexes.get(&hop.node)) {
                    onward.add_edge(indexes[node], next, ());
                }
            }
        }
        let mut ends: HashSet<Node> = HashSet::new();
        for circle in kosaraju_scc(&onward) {
            let members: HashSet<NodeIndex> = circle.iter().copied().collect();
            let mut next = circle.iter().flat_map(|&index| onward.neighbors(index));
            if next.all(|index| members.contains(&index)) {
                ends.extend(circle.iter().map(|index| all[index.index()].node.clone()));
            }
        }
        self.columns.retain(|reached| ends.contains(&reached.node));
        self.rows.retain(|reached| ends.contains(&reached.node));
    }
}
