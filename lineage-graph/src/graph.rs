//! The graph over the facts, and the one step that every question is built from.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use lineage_core::result::{EdgeKind, Transformation};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use serde::{Deserialize, Serialize, Serializer};
use smallvec::{SmallVec, smallvec};

use crate::facts::{Definition, Facts, Flow, Record};
use crate::node::{Node, Relation, Scope, Site, WILDCARD};

/// The lineage of a project. Its nodes are columns and the rows of relations, and it may have cycles.
///
/// It serializes, so that parts can be built anywhere and then merged.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Facts")]
pub struct Graph {
    pub(crate) facts: Facts,
    arcs: DiGraph<Node, FlowId>,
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

/// A step to a neighbour.
#[derive(Clone, Debug)]
pub(crate) struct Hop {
    pub node: Node,
    pub kind: EdgeKind,
    /// From the target back to the source.
    pub flows: SmallVec<[FlowId; 1]>,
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
        for Definition { relation, columns, .. } in &facts.relations {
            index(&mut arcs, &relation.rows());
            columns
                .iter()
                .flatten()
                .for_each(|column| _ = index(&mut arcs, &relation.column(column.clone())));
        }
        for (record, Record { flows, mentions, .. }) in facts.records.iter().enumerate() {
            for (flow, Flow { source, target, .. }) in flows.iter().enumerate() {
                let [source, target] = [source, target].map(|node| index(&mut arcs, node));
                arcs.add_edge(source, target, FlowId(record as u32, flow as u32));
            }
            mentions.iter().for_each(|mention| _ = index(&mut arcs, &mention.node));
        }
        Self { facts, arcs, indexes, members, shows_temporary: false }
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
        let Facts { mut rules, mut relations, mut records, .. } = self.facts;
        for Graph { facts, .. } in others {
            rules = rules.max(facts.rules);
            relations.extend(facts.relations);
            records.extend(facts.records);
        }
        Self::from(Facts::new(rules, relations, records)).with_temporary(self.shows_temporary)
    }

    /// Shows temporary tables as relations of their own. By default edges pass through them.
    pub fn with_temporary(self, shows_temporary: bool) -> Self {
        Self { shows_temporary, ..self }
    }

    /// The relations, sorted by name.
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.members.keys().filter(|relation| self.shows(relation))
    }

    /// The columns of `relation` that are defined or named.
    pub fn columns(&self, relation: &Relation) -> impl Iterator<Item = &Node> + use<'_> {
        self.members.get(relation).into_iter().flatten().map(|&index| &self.arcs[index])
    }

    /// The edges into the columns of `relation`, and then those into its rows.
    pub fn links_into(&self, relation: &Relation) -> Vec<Link<'_>> {
        let targets = self.columns(relation).cloned().chain([relation.rows()]);
        targets
            .flat_map(|target| {
                let hops = self.collapse(self.own_hops(&target, Direction::Upstream), Direction::Upstream);
                hops.into_iter().map(move |hop| self.link(&target, hop, Direction::Upstream))
            })
            .collect()
    }

    /// Every edge.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        self.relations().flat_map(|relation| self.links_into(relation))
    }

    /// The relations, less those that only a catalog knows and no edge touches.
    pub(crate) fn used_relations(&self) -> impl Iterator<Item = &Relation> {
        let has_arcs = |node: Node| {
            self.index(&node).is_some_and(|index| self.arcs.neighbors_undirected(index).next().is_some())
        };
        self.relations().filter(move |relation| {
            self.definition(relation).is_some_and(|definition| definition.site.is_some())
                || self.columns(relation).cloned().chain([relation.rows()]).any(has_arcs)
        })
    }

    pub(crate) fn link(&self, from: &Node, hop: Hop, direction: Direction) -> Link<'_> {
        let (source, target) = if direction == Direction::Downstream {
            (from.clone(), hop.node)
        } else {
            (hop.node, from.clone())
        };
        let steps =
            |&id: &FlowId| self.flow(id).via.iter().filter_map(move |&step| self.record(id).steps.get(step));
        let (via, uncertain) = (
            hop.flows.iter().flat_map(steps).collect(),
            hop.flows.iter().any(|&id| self.flow(id).is_uncertain),
        );
        Link { source, target, kind: hop.kind, site: &self.record(hop.flows[0]).site, via, uncertain }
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
            definition.columns.as_ref().is_none_or(|all| all.iter().any(|name| &**name == WILDCARD))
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

    /// The neighbours of `node`, through wildcards and collapsed tables.
    pub(crate) fn hops(&self, node: &Node, direction: Direction) -> Vec<Hop> {
        self.collapse(self.near_hops(node, direction), direction)
    }

    /// Replaces each hop that ends in a collapsed table with those that lead on from there.
    fn collapse(&self, mut hops: Vec<Hop>, direction: Direction) -> Vec<Hop> {
        let (mut next, mut passed) = (0, HashSet::new());
        while let Some(hop) = hops.get(next) {
            next += 1;
            if self.shows(&hop.node.relation) {
                continue;
            }
            let hop = hop.clone();
            for onward in self.near_hops(&hop.node, direction) {
                let (later, earlier) =
                    if direction == Direction::Downstream { (&onward, &hop) } else { (&hop, &onward) };
                // A filter of the temporary table stays a filter of its reader.
                let kind =
                    if later.kind == EdgeKind::Rows { earlier.kind } else { later.kind.max(earlier.kind) };
                let flows = later.flows.iter().chain(&earlier.flows).copied().collect();
                if passed.insert((
                    hop.flows[0],
                    hop.flows[hop.flows.len() - 1],
                    onward.flows[0],
                    onward.node.clone(),
                    kind,
                )) {
                    hops.push(Hop { node: onward.node, kind, flows });
                }
            }
        }
        hops.retain(|hop| self.shows(&hop.node.relation));
        hops
    }

    /// The edges of `node`, with those of the wildcard that holds it or of the columns that it holds.
    fn near_hops(&self, node: &Node, direction: Direction) -> Vec<Hop> {
        let mut hops = self.own_hops(node, direction);
        let Some(column) = &node.column else { return hops };
        if node.is_wildcard() {
            let named = self.columns(&node.relation).filter(|column| !column.is_wildcard());
            hops.extend(named.flat_map(|column| self.own_hops(column, direction)));
            return hops;
        }
        let explicit = hops.len();
        for mut hop in self.own_hops(&node.relation.column(WILDCARD), direction) {
            if self.flow(hop.flows[0]).by_name {
                let same = hop.node.relation.column(column.clone());
                // In `SELECT *, a + 1 AS b`, b is not among the unknown columns.
                let is_own = direction == Direction::Upstream
                    && hops[..explicit].iter().any(|own| own.flows[0].0 == hop.flows[0].0);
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

    fn own_hops(&self, node: &Node, direction: Direction) -> Vec<Hop> {
        let side = if direction == Direction::Downstream { petgraph::Outgoing } else { petgraph::Incoming };
        let arcs = self.index(node).into_iter().flat_map(|index| self.arcs.edges_directed(index, side));
        let mut hops: Vec<Hop> = arcs
            .map(|arc| {
                let other = if direction == Direction::Downstream { arc.target() } else { arc.source() };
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

    fn index(&self, node: &Node) -> Option<NodeIndex> {
        self.indexes.get(&self.facts.rules.key(node)).copied()
    }

    fn flow(&self, id: FlowId) -> &Flow {
        &self.record(id).flows[id.1 as usize]
    }
}
