//! The graph over the facts.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use lineage_core::result::{EdgeKind, Transformation};
use petgraph::graph::{DiGraph, NodeIndex};
use serde::{Deserialize, Serialize, Serializer};

use crate::facts::{Facts, Flow, Record, RelationFacts};
use crate::hops::Hop;
use crate::node::{Node, Relation, Scope, Site, WILDCARD};
use crate::sharing::Sharing;

/// The lineage of a project. Its nodes are columns and the rows of relations, and it may have cycles.
///
/// It serializes, so that parts can be built anywhere and then merged.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Facts")]
pub struct Graph {
    pub(crate) facts: Facts,
    pub(crate) arcs: DiGraph<Node, FlowId>,
    /// Where each node is in `arcs`, under the spelling that `NameRules::key` gives it.
    indexes: HashMap<Node, NodeIndex>,
    /// The columns of each relation: those of its definition in order, then any others that are named.
    members: BTreeMap<Relation, Vec<NodeIndex>>,
    /// The tables that share rows with another. None is collapsed, since a hop could not keep siblings apart.
    relatives: HashSet<Relation>,
    shows_temporary: bool,
}

/// One flow of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FlowId {
    /// The index of the statement's record.
    pub record: u32,
    /// The index among that record's flows.
    flow: u32,
}

/// Which way to follow edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From sources to what is made of them.
    Downstream,
    /// From results to their sources.
    Upstream,
}

/// An edge of the graph. If it passes through collapsed temporary tables, several statements make it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Link<'g> {
    /// Where it starts.
    pub source: Node,
    /// Where it ends.
    pub target: Node,
    /// What the source does for the target.
    pub kind: EdgeKind,
    /// The statement that writes the target.
    #[serde(flatten)]
    pub site: &'g Site,
    /// The transformations, from the target back to the source.
    pub via: Vec<&'g Transformation>,
    /// The source is ambiguous or assumed.
    pub uncertain: bool,
    /// Set if it joins a table and its partition or child. The site is then where the two were joined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Sharing>,
}

impl From<Facts> for Graph {
    fn from(facts: Facts) -> Self {
        let mut arcs = DiGraph::new();
        let mut indexes = HashMap::new();
        let mut members: BTreeMap<Relation, Vec<NodeIndex>> = BTreeMap::new();
        let mut add_node = |arcs: &mut DiGraph<Node, FlowId>, node: &Node| {
            *indexes.entry(facts.rules.key(node)).or_insert_with(|| {
                let index = arcs.add_node(node.clone());
                let columns = members.entry(node.relation.clone()).or_default();
                if node.column.is_some() {
                    columns.push(index);
                }
                index
            })
        };
        for definition in &facts.relations {
            add_node(&mut arcs, &definition.relation.rows());
            for column in definition.columns.iter().flatten() {
                add_node(&mut arcs, &definition.relation.column(column.clone()));
            }
        }
        let mut relatives = HashSet::new();
        for (record_index, record) in (0..).zip(&facts.records) {
            for (flow_index, flow) in (0..).zip(&record.flows) {
                let source = add_node(&mut arcs, &flow.source);
                let target = add_node(&mut arcs, &flow.target);
                let id = FlowId {
                    record: record_index,
                    flow: flow_index,
                };
                arcs.add_edge(source, target, id);
                if flow.kinship.sharing.is_some() && flow.kind == EdgeKind::Rows {
                    relatives.extend([&flow.source, &flow.target].map(|end| end.relation.clone()));
                }
            }
            for mention in &record.mentions {
                add_node(&mut arcs, &mention.node);
            }
        }
        Self {
            facts,
            arcs,
            indexes,
            members,
            relatives,
            shows_temporary: false,
        }
    }
}

impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.facts.serialize(serializer)
    }
}

impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.facts == other.facts
    }
}

impl Graph {
    /// The union of graphs whose statements do not rename, replace or drop each other's relations.
    ///
    /// It is associative, commutative and idempotent.
    pub fn merge(self, others: impl IntoIterator<Item = Graph>) -> Self {
        let Facts {
            mut rules,
            mut relations,
            mut records,
            ..
        } = self.facts;
        for Graph { facts, .. } in others {
            rules = rules.max(facts.rules);
            relations.extend(facts.relations);
            records.extend(facts.records);
        }
        Self::from(Facts::new(rules, relations, records)).with_temporary(self.shows_temporary)
    }

    /// Shows temporary tables as relations of their own. By default edges pass through them.
    pub fn with_temporary(self, shows_temporary: bool) -> Self {
        Self {
            shows_temporary,
            ..self
        }
    }

    /// The relations, sorted by name.
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.members.keys().filter(|relation| self.shows(relation))
    }

    /// The columns of `relation` that are defined or named.
    pub fn columns(&self, relation: &Relation) -> impl Iterator<Item = &Node> + use<'_> {
        self.members
            .get(relation)
            .into_iter()
            .flatten()
            .map(|&index| &self.arcs[index])
    }

    /// The columns of `relation`, and then its rows.
    pub(crate) fn nodes(&self, relation: &Relation) -> impl Iterator<Item = Node> + use<'_> {
        self.columns(relation).cloned().chain([relation.rows()])
    }

    /// The edges into the columns of `relation`, and then those into its rows.
    pub fn links_into(&self, relation: &Relation) -> Vec<Link<'_>> {
        let direction = Direction::Upstream;
        let mut links = Vec::new();
        for target in self.nodes(relation) {
            for hop in self.collapse(self.own_hops(&target, direction), direction) {
                links.push(self.link(&target, hop, direction));
            }
        }
        links
    }

    /// Every edge.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        self.relations()
            .flat_map(|relation| self.links_into(relation))
    }

    /// The relations, less those that only a catalog knows and no edge touches.
    pub(crate) fn used_relations(&self) -> impl Iterator<Item = &Relation> {
        let has_arcs = |node: Node| {
            self.index(&node)
                .is_some_and(|index| self.arcs.neighbors_undirected(index).next().is_some())
        };
        self.relations().filter(move |relation| {
            self.definition(relation)
                .is_some_and(|definition| definition.site.is_some())
                || self.nodes(relation).any(has_arcs)
        })
    }

    /// The edge that `hop` stands for, which was taken `from` a node in this `direction`.
    pub(crate) fn link(&self, from: &Node, hop: Hop, direction: Direction) -> Link<'_> {
        let [source, target] = match direction {
            Direction::Downstream => [from.clone(), hop.node],
            Direction::Upstream => [hop.node, from.clone()],
        };
        let mut via = Vec::new();
        for &id in &hop.flows {
            via.extend(self.record(id).steps_at(&self.flow(id).via));
        }
        Link {
            source,
            target,
            kind: hop.kind,
            site: &self.record(hop.flows[0]).site,
            via,
            uncertain: hop.flows.iter().any(|&id| self.flow(id).is_uncertain),
            sharing: self.flow(hop.flows[0]).kinship.sharing,
        }
    }

    pub(crate) fn definition(&self, relation: &Relation) -> Option<&RelationFacts> {
        let relations = &self.facts.relations;
        relations
            .binary_search_by(|definition| definition.relation.cmp(relation))
            .ok()
            .map(|index| &relations[index])
    }

    pub(crate) fn has_unknown_columns(&self, relation: &Relation) -> bool {
        self.definition(relation).is_none_or(|definition| {
            definition
                .columns
                .as_ref()
                .is_none_or(|all| all.iter().any(|name| &**name == WILDCARD))
        })
    }

    pub(crate) fn record(&self, id: FlowId) -> &Record {
        &self.facts.records[id.record as usize]
    }

    /// `node` as the graph spells it, if the graph has it.
    pub(crate) fn spelled(&self, node: &Node) -> Option<&Node> {
        self.index(node).map(|index| &self.arcs[index])
    }

    /// Whether answers name `relation`. Otherwise it is collapsed, and edges pass through it.
    pub(crate) fn shows(&self, relation: &Relation) -> bool {
        self.shows_temporary
            || !matches!(relation.scope, Scope::Temporary(_))
            || self.has_relatives(relation)
    }

    pub(crate) fn has_relatives(&self, relation: &Relation) -> bool {
        self.relatives.contains(relation)
    }

    pub(crate) fn index(&self, node: &Node) -> Option<NodeIndex> {
        self.indexes.get(&self.facts.rules.key(node)).copied()
    }

    pub(crate) fn flow(&self, id: FlowId) -> &Flow {
        &self.record(id).flows[id.flow as usize]
    }
}
