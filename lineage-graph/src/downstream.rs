//! What the graph tells the check of a migration.

use std::collections::VecDeque;

use hashbrown::HashSet;
use lineage_core::fields::is_same_field;
use lineage_core::result::Status;

use crate::caveat::Caveat;
use crate::graph::{Direction, Graph};
use crate::hops::Passage;
use crate::node::{Node, Relation, Scope, Site};
use crate::portion::Portion;

/// A statement that lies downstream of a column or relation.
#[derive(Debug)]
pub struct Downstream<'g> {
    /// The index of the nearest start.
    pub start: usize,
    /// What it writes, or else its result.
    pub output: &'g Relation,
    /// Where it starts.
    pub site: &'g Site,
    /// It is the definition of a view.
    pub defines_view: bool,
}

impl Caveat {
    /// A caveat about the statement at `site`, which is in no graph.
    #[doc(hidden)]
    pub fn at(site: Site, status: Status, message: String) -> Self {
        Self {
            site,
            status,
            message,
            mentions: None,
            routine: None,
        }
    }
}

impl Graph {
    /// Each statement that any of `starts` reaches, once, without passing through one that `counts` leaves out.
    #[doc(hidden)]
    pub fn statements_downstream(
        &self,
        starts: &[Node],
        counts: impl Fn(&Downstream) -> bool,
    ) -> Vec<Downstream<'_>> {
        let mut found = Vec::new();
        let mut listed = HashSet::new();
        let mut seen: HashSet<Node> = starts.iter().cloned().collect();
        let mut queue: VecDeque<(usize, Node)> = starts.iter().cloned().enumerate().collect();
        let mut passage = Passage::default();
        while let Some((start, from)) = queue.pop_front() {
            let mut next = Vec::new();
            if from.column.is_none() {
                next.extend(self.columns(&from.relation).cloned());
            }
            let direction = Direction::Downstream;
            let near = self.near_hops(&from, &Portion::of(&from.path), direction);
            for hop in self.collapse(near, direction, &mut passage) {
                let record = self.record(hop.flows[0]);
                let mut outputs = record.outputs.iter().map(|output| &output.relation);
                let written = outputs.clone().find(|output| output.scope != Scope::Query);
                let Some(output) = written.or(outputs.next()) else {
                    continue;
                };
                let statement = Downstream {
                    start,
                    output,
                    site: &record.site,
                    defines_view: record.defines_view,
                };
                if counts(&statement) {
                    found.extend(listed.insert(&record.site).then_some(statement));
                    next.push(hop.node);
                }
            }
            for node in next {
                if seen.insert(node.clone()) {
                    queue.push_back((start, node));
                }
            }
        }
        found
    }

    /// The keys that have the name of `column` because it is in a whole row, as that of `to_jsonb(t)`.
    #[doc(hidden)]
    pub fn keys_named_after(&self, column: &Node) -> Vec<Node> {
        let mut keys = Vec::new();
        for (id, target) in self.arcs.leaving(column, Direction::Downstream) {
            let parts = self.flow(id).parts.as_deref();
            let named = parts.filter(|parts| parts.is_named_after_source);
            keys.extend(named.map(|parts| target.field(parts.target.clone())));
        }
        keys
    }

    /// The views that name `field` or a part of it, each with where it is defined.
    #[doc(hidden)]
    pub fn views_naming(&self, field: &Node) -> Vec<(&Relation, &Site)> {
        let mut views = Vec::new();
        for (id, target) in self.arcs.leaving(field, Direction::Downstream) {
            let taken = self
                .flow(id)
                .parts
                .as_deref()
                .map_or(&[][..], |parts| &parts.source);
            let mut pairs = taken.iter().zip(field.path.iter());
            let is_within =
                taken.len() >= field.path.len() && pairs.all(|(own, key)| is_same_field(own, key));
            if is_within && self.record(id).defines_view {
                views.push((&target.relation, &self.record(id).site));
            }
        }
        views
    }

    /// The statements that failed, and the partial ones that may use one of `nodes`.
    #[doc(hidden)]
    pub fn caveats_about(&self, nodes: &[Node]) -> Vec<Caveat> {
        self.caveats_of(nodes, &HashSet::new())
    }
}
