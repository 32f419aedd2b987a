//! The graph over the facts.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use lineage_core::result::{EdgeKind, Transformation};
use petgraph::graph::{DiGraph, NodeIndex};
use serde::{Deserialize, Serialize, Serializer};

use crate::facts::{Definition, Facts, Flow, Record};
use crate::hops::Hop;
use crate::node::{Node, Relation, Scope, Site, WILDCARD};

/// The lineage of a project. Its nodes are columns and the rows of relations, and it may have cycles.
///
/// It serializes, so that parts can be built anywhere and then merged.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Facts")]
pub struct Graph {
    pub(crate) facts: Facts,
    pub(crate) arcs: DiGraph<Node, FlowId>,
    /// By each node's key.
    indexes: HashMap<Node, NodeIndex>,
    /// The columns of each relation: those of its definition in order, then any others that are named.
    members: BTreeMap<Relation, Vec<NodeIndex>>,
    shows_temporary: bool,
}

/// A flow, as indexes into the records and into one record's flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FlowId(pub u32, u32);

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
}

impl From<Facts> for Graph {
    fn from(facts: Facts) -> Self {
        let (mut arcs, mut indexes, mut members) =
            (DiGraph::new(), HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        let mut index = |arcs: &mut DiGraph<Node, FlowId>, node: &Node| {
            *indexes.entry(facts.rules.key(node)).or_insert_with(|| {
                let index = arcs.add_node(node.clone());
                members
                    .entry(node.relation.clone())
                    .or_default()
                    .extend(node.column.is_some().then_some(index));
                index
            })
        };
        for Definition {
            relation, columns, ..
        } in &facts.relations
        {
            index(&mut arcs, &relation.rows());
            columns
                .iter()
                .flatten()
                .for_each(|column| _ = index(&mut arcs, &relation.column(column.clone())));
        }
        for (
            record,
            Record {
                flows, mentions, ..
            },
        ) in facts.records.iter().enumerate()
        {
            for (flow, Flow { source, target, .. }) in flows.iter().enumerate() {
                let [source, target] = [source, target].map(|node| index(&mut arcs, node));
                arcs.add_edge(source, target, FlowId(record as u32, flow as u32));
            }
            mentions
                .iter()
                .for_each(|mention| _ = index(&mut arcs, &mention.node));
        }
        Self {
            facts,
            arcs,
            indexes,
            members,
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
        let targets = self.nodes(relation);
        targets
            .flat_map(|target| {
                let hops = self.collapse(
                    self.own_hops(&target, Direction::Upstream),
                    Direction::Upstream,
                );
                hops.into_iter()
                    .map(move |hop| self.link(&target, hop, Direction::Upstream))
            })
            .collect()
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

    pub(crate) fn link(&self, from: &Node, hop: Hop, direction: Direction) -> Link<'_> {
        let (source, target) = if direction == Direction::Downstream {
            (from.clone(), hop.node)
        } else {
            (hop.node, from.clone())
        };
        let steps = |&id: &FlowId| {
            self.flow(id)
                .via
                .iter()
                .filter_map(move |&step| self.record(id).steps.get(step))
        };
        let (via, uncertain) = (
            hop.flows.iter().flat_map(steps).collect(),
            hop.flows.iter().any(|&id| self.flow(id).is_uncertain),
        );
        Link {
            source,
            target,
            kind: hop.kind,
            site: &self.record(hop.flows[0]).site,
            via,
            uncertain,
        }
    }

    pub(crate) fn definition(&self, relation: &Relation) -> Option<&Definition> {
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
        &self.facts.records[id.0 as usize]
    }

    /// `node` as the graph spells it, if the graph has it.
    pub(crate) fn spelled(&self, node: &Node) -> Option<&Node> {
        self.index(node).map(|index| &self.arcs[index])
    }

    pub(crate) fn shows(&self, relation: &Relation) -> bool {
        self.shows_temporary || !matches!(relation.scope, Scope::Temporary(_))
    }

    pub(crate) fn index(&self, node: &Node) -> Option<NodeIndex> {
        self.indexes.get(&self.facts.rules.key(node)).copied()
    }

    pub(crate) fn flow(&self, id: FlowId) -> &Flow {
        &self.record(id).flows[id.1 as usize]
    }
}
