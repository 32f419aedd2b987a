//! Follows the values of tagged columns.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;

use crate::graph::{Direction, FlowId, Graph};
use crate::node::Node;
use crate::reach::{Carries, Reached, Through, VALUE_KINDS};
use crate::search::GraphSearch;

/// Where the values of some tagged columns go.
pub(super) struct TaggedValues<'g> {
    /// Those of the tagged columns that paths start at.
    pub sources: Vec<Node>,
    /// The columns that are reached, each after the one that it is reached from.
    pub columns: Vec<Reached<'g>>,
    /// The flows on the way.
    pub flows: HashSet<FlowId>,
    /// All that holds the values: the sources, the columns, and those of hidden tables on the way.
    pub holders: BTreeSet<Node>,
}

impl Graph {
    /// Follows the values of `tagged`. The search runs in `excepted`, which is this graph or one that
    /// [`Graph::with_exceptions`] has made of it. The edges of the answer are this one's.
    pub(super) fn follow_values(
        &self,
        excepted: &Graph,
        tagged: &BTreeSet<Node>,
    ) -> TaggedValues<'_> {
        let direction = Direction::Downstream;
        let sources = excepted.path_starts(tagged);
        let mut values = TaggedValues {
            columns: Vec::new(),
            flows: HashSet::new(),
            holders: sources.iter().cloned().collect(),
            sources,
        };
        // Each search follows more kinds than the last, so a column is listed with the path that carries the most.
        for (carries, max_kind) in VALUE_KINDS {
            let search = excepted.search(&values.sources, direction, max_kind, usize::MAX);
            for (node, depth, previous, hop) in search.visits {
                if values.holders.insert(node.clone()) {
                    values.columns.push(Reached {
                        edge: hop.map(|hop| self.link(&previous, hop, direction)),
                        through: Through::Value,
                        usage: None,
                        node,
                        depth,
                        carries,
                        previous,
                    });
                }
            }
            // The last search has passed all that the others have.
            if carries == Carries::Aggregate {
                values.holders.extend(search.passage.nodes().cloned());
                values.flows = search.flows;
            }
        }
        values
    }

    /// Some of `tagged` whose values reach all the others. `*.email` also matches the email of each view, and a path
    /// is to start at the table under them.
    fn path_starts(&self, tagged: &BTreeSet<Node>) -> Vec<Node> {
        let all = Vec::from_iter(tagged.iter().cloned());
        let flows = self.search_values(&all, Direction::Downstream).flows;
        let flows = flows.into_iter().map(|id| self.flow(id));
        let from_others = flows.filter(|flow| flow.source != flow.target);
        let targets: HashSet<&Node> = from_others.map(|flow| &*flow.target).collect();
        // What reaches a partitioned table may be in only some of its rows, and its own tag is on all.
        let is_filled = |node: &Node| targets.contains(node) && !self.has_relatives(&node.relation);
        let (mut filled, mut starts): (Vec<Node>, Vec<Node>) = all.into_iter().partition(is_filled);
        // Columns that fill each other in a circle are reached from no start, and so become starts too.
        let search = self.search_values(&starts, Direction::Downstream);
        let visited = search.visits.iter().map(|(node, ..)| node);
        let reached: HashSet<&Node> = visited.chain(search.passage.nodes()).collect();
        filled.retain(|node| !reached.contains(node));
        starts.append(&mut filled);
        starts.sort();
        starts
    }

    /// Searches along the flows that carry values, and not along those that only influence.
    pub(super) fn search_values(&self, starts: &[Node], direction: Direction) -> GraphSearch {
        self.search(starts, direction, EdgeKind::Aggregation, usize::MAX)
    }
}
