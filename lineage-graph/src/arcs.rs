//! The index of a graph: each node once, with the flows that start and end there.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::facts::RelationFacts;
use crate::graph::{Direction, FlowId};
use crate::node::{Node, Relation};
use crate::rules::NameRules;

#[derive(Clone, Debug)]
pub(crate) struct Arcs {
    rules: NameRules,
    graph: DiGraph<Arc<Node>, FlowId>,
    /// The nodes of `graph` in the same order, in the spelling that they are compared by.
    keys: IndexSet<Arc<Node>, DefaultHashBuilder>,
}

impl Arcs {
    pub fn new(rules: NameRules, flow_count: usize) -> Self {
        Self {
            rules,
            graph: DiGraph::with_capacity(0, flow_count),
            keys: IndexSet::default(),
        }
    }

    pub fn connect(&mut self, source: &mut Arc<Node>, target: &mut Arc<Node>, flow: FlowId) {
        let (source, target) = (self.share(source), self.share(target));
        self.graph.add_edge(source, target, flow);
    }

    /// Adds `node` if it is new. If it is a copy, as each is in a graph that was read, the first takes its place.
    pub fn share(&mut self, node: &mut Arc<Node>) -> NodeIndex {
        let Some(index) = self.index(node) else {
            return self.add(node.clone());
        };
        let first = &self.graph[index];
        if !Arc::ptr_eq(first, node) && first == node {
            *node = first.clone();
        }
        index
    }

    fn add(&mut self, node: Arc<Node>) -> NodeIndex {
        let key = self.rules.other_key(&node);
        self.keys.insert(key.map_or_else(|| node.clone(), Arc::new));
        self.graph.add_node(node)
    }

    /// Adds `node` as a definition spells it.
    fn define(&mut self, node: Node) -> NodeIndex {
        let Some(index) = self.index(&node) else {
            return self.add(node.into());
        };
        if *self.graph[index] != node {
            self.graph[index] = node.into();
        }
        index
    }

    /// Adds the nodes of `definitions`. Returns the columns of each relation: those of its definition in order, then
    /// any others.
    pub fn members(&mut self, definitions: &[RelationFacts]) -> BTreeMap<Relation, Vec<NodeIndex>> {
        let mut members = BTreeMap::new();
        let mut is_listed = vec![false; self.graph.node_count()];
        for RelationFacts {
            relation, columns, ..
        } in definitions
        {
            let mut indexes = Vec::with_capacity(columns.as_ref().map_or(0, Vec::len));
            self.define(relation.rows());
            for column in columns.iter().flatten() {
                let index = self.define(relation.column(column.clone()));
                is_listed.resize(self.graph.node_count(), false);
                // A query may return two columns of one name.
                if !std::mem::replace(&mut is_listed[index.index()], true) {
                    indexes.push(index);
                }
            }
            members.insert(relation.clone(), indexes);
        }
        for (index, _) in self
            .graph
            .node_indices()
            .zip(is_listed)
            .filter(|(_, is_listed)| !is_listed)
        {
            let node = &self.graph[index];
            let columns: &mut Vec<_> = members.entry(node.relation.clone()).or_default();
            columns.extend(node.column.as_ref().map(|_| index));
        }
        members
    }

    pub fn index(&self, node: &Node) -> Option<NodeIndex> {
        let key = self.rules.other_key(node);
        let index = self.keys.get_index_of(key.as_ref().unwrap_or(node))?;
        Some(NodeIndex::new(index))
    }

    pub fn node(&self, index: NodeIndex) -> &Node {
        &self.graph[index]
    }

    pub fn has_any(&self, node: &Node) -> bool {
        self.index(node)
            .is_some_and(|index| self.graph.neighbors_undirected(index).next().is_some())
    }

    /// The flows that lead from `node` in this `direction`, each with its other end, in the order of their statements.
    pub fn leaving(&self, node: &Node, direction: Direction) -> Vec<(FlowId, &Node)> {
        let Some(index) = self.index(node) else {
            return Vec::new();
        };
        let side = match direction {
            Direction::Downstream => petgraph::Outgoing,
            Direction::Upstream => petgraph::Incoming,
        };
        let mut arcs = Vec::new();
        for arc in self.graph.edges_directed(index, side) {
            let other = if arc.source() == index {
                arc.target()
            } else {
                arc.source()
            };
            arcs.push((*arc.weight(), self.node(other)));
        }
        arcs.sort_unstable_by_key(|(flow, _)| *flow);
        arcs
    }
}
