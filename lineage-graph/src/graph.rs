//! The graph over the facts.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::{EdgeKind, FieldPath, Transformation};
use petgraph::graph::NodeIndex;
use serde::{Deserialize, Serialize, Serializer};

use crate::arcs::Arcs;
use crate::facts::{Facts, Flow, Record, RelationFacts};
use crate::hops::Hop;
use crate::node::{Node, Relation, Scope, Site, WILDCARD};
use crate::portion::Portion;
use crate::routine::RoutineRecords;
use crate::sharing::Sharing;

/// The lineage of a project. Its nodes are columns and the rows of relations, and it may have cycles.
///
/// It serializes, so that parts can be built anywhere and then merged.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Facts")]
pub struct Graph {
    pub(crate) facts: Facts,
    pub(crate) arcs: Arcs,
    /// The columns of each relation: those of its definition in order, then any others that are named.
    members: BTreeMap<Relation, Vec<NodeIndex>>,
    /// The tables that share rows with another.
    relatives: HashSet<Relation>,
    /// The relations that only the history shows.
    history: HashSet<Relation>,
    /// The columns into which the input packs objects, and no array. Few questions need them.
    pub(crate) object_holders: OnceLock<HashSet<Node>>,
    /// The records of each routine. Few questions need them.
    pub(crate) routine_records: OnceLock<HashMap<RelationName, RoutineRecords>>,
    pub(crate) shows_temporary: bool,
    pub(crate) shows_history: bool,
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

/// An edge of the graph. If it passes through temporary or dropped tables, several statements make it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Link<'g> {
    /// Where it starts.
    pub source: Node,
    /// Where it ends.
    pub target: Node,
    /// The field of the source that it takes, unless that is all of it.
    #[serde(skip_serializing_if = "FieldPath::is_whole")]
    pub source_path: FieldPath,
    /// The field of the target that it fills, unless that may be any.
    #[serde(skip_serializing_if = "FieldPath::is_whole")]
    pub target_path: FieldPath,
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

impl Link<'_> {
    /// Where its last step is written. A plain copy has no step, and is at its statement.
    pub fn place(&self) -> Site {
        let placed = self.via.iter().find_map(|step| Site::of_step(step));
        placed.unwrap_or_else(|| self.site.clone())
    }
}

impl From<Facts> for Graph {
    fn from(mut facts: Facts) -> Self {
        let flow_count = facts.records.iter().map(|record| record.flows.len());
        let mut arcs = Arcs::new(facts.rules, flow_count.sum());
        let mut relatives = HashSet::new();
        for (record_index, record) in (0..).zip(&mut facts.records) {
            for (flow_index, flow) in (0..).zip(&mut record.flows) {
                let id = FlowId {
                    record: record_index,
                    flow: flow_index,
                };
                arcs.connect(&mut flow.source, &mut flow.target, id);
                if flow.kinship.sharing.is_some() && flow.kind == EdgeKind::Rows {
                    relatives.extend([&flow.source, &flow.target].map(|end| end.relation.clone()));
                }
            }
            for mention in &mut record.mentions {
                arcs.share(&mut mention.node);
            }
        }
        let members = arcs.members(&facts.relations);
        let history = facts.relations.iter().filter(|facts| facts.is_history);
        Self {
            history: history.map(|facts| facts.relation.clone()).collect(),
            facts,
            arcs,
            members,
            relatives,
            object_holders: OnceLock::new(),
            routine_records: OnceLock::new(),
            shows_temporary: false,
            shows_history: false,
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
        Self::from(Facts::new(rules, relations, records))
            .with_temporary(self.shows_temporary)
            .with_history(self.shows_history)
    }

    /// Shows temporary tables as relations of their own. By default edges pass through them.
    pub fn with_temporary(self, shows_temporary: bool) -> Self {
        Self {
            shows_temporary,
            ..self
        }
    }

    /// Shows what was dropped, the earlier builds of tables, and the server's own tables. By default edges pass through
    /// the first two, and a table of the server is shown only if it is written or something stored is made of it.
    pub fn with_history(self, shows_history: bool) -> Self {
        Self {
            shows_history,
            ..self
        }
    }

    /// Whether `relation` was dropped. An earlier build of a table was.
    pub fn is_dropped(&self, relation: &Relation) -> bool {
        self.definition(relation)
            .is_some_and(|facts| facts.is_dropped)
    }

    /// The relations that only [`Graph::with_history`] would show, and that have a name of their own.
    pub(crate) fn past_relations(&self) -> impl Iterator<Item = &Relation> {
        let has_name = |relation: &&Relation| !matches!(relation.scope, Scope::Temporary(_));
        let hidden = self.members.keys().filter(|relation| !self.shows(relation));
        hidden.filter(has_name)
    }

    /// The relations of `nodes` that are not shown, and that [`Graph::with_history`] would show.
    pub(crate) fn history_among<'n>(
        &self,
        nodes: impl Iterator<Item = &'n Node>,
    ) -> impl Iterator<Item = Relation> {
        let relations = nodes.map(|node| &node.relation);
        relations
            .filter(|relation| self.history.contains(*relation) && !self.shows(relation))
            .cloned()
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
            .map(|&index| self.arcs.node(index))
    }

    /// The columns of `relation`, and then its rows.
    pub(crate) fn nodes(&self, relation: &Relation) -> impl Iterator<Item = Node> + use<'_> {
        self.columns(relation).cloned().chain([relation.rows()])
    }

    /// The edges into the columns of `relation`, and then those into its rows.
    pub fn links_into(&self, relation: &Relation) -> Vec<Link<'_>> {
        self.each_link_into(relation).collect()
    }

    fn each_link_into(&self, relation: &Relation) -> impl Iterator<Item = Link<'_>> + use<'_> {
        let direction = Direction::Upstream;
        self.nodes(relation).flat_map(move |target| {
            let first_hops = self
                .own_hops(&target, &Portion::whole(), direction)
                .into_iter();
            first_hops
                .flat_map(move |first| self.collapse_apart(first, direction))
                .map(move |hop| self.link(&target, hop, direction))
        })
    }

    /// Every edge.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        self.relations()
            .flat_map(|relation| self.each_link_into(relation))
    }

    /// The relations, less those that only a catalog knows and no edge touches.
    pub(crate) fn used_relations(&self) -> impl Iterator<Item = &Relation> {
        self.relations().filter(|relation| {
            self.definition(relation)
                .is_some_and(|definition| definition.site.is_some())
                || self.nodes(relation).any(|node| self.arcs.has_any(&node))
        })
    }

    /// The edge that `hop` stands for, which was taken `from` a node in this `direction`.
    pub(crate) fn link(&self, from: &Node, hop: Hop, direction: Direction) -> Link<'_> {
        let parts_of = |id: FlowId| self.flow(id).parts.as_deref().cloned().unwrap_or_default();
        let [source, target] = match direction {
            Direction::Downstream => [from.whole(), hop.node],
            Direction::Upstream => [hop.node, from.whole()],
        };
        let [source_path, target_path] = match direction {
            Direction::Downstream => [
                parts_of(hop.flows[hop.flows.len() - 1]).source,
                hop.portion.path,
            ],
            Direction::Upstream => [hop.portion.path, parts_of(hop.flows[0]).target],
        };
        let mut via = Vec::new();
        for &id in &hop.flows {
            via.extend(self.record(id).steps_at(&self.flow(id).via));
        }
        // What passes a dropped partition on its way to the parent is written by a statement.
        let is_written = |id: &FlowId| self.flow(*id).kinship.sharing.is_none();
        let last = hop
            .flows
            .iter()
            .copied()
            .find(is_written)
            .unwrap_or(hop.flows[0]);
        Link {
            source,
            target,
            source_path,
            target_path,
            kind: hop.kind,
            site: &self.record(last).site,
            via,
            uncertain: hop.is_uncertain,
            sharing: self.flow(last).kinship.sharing,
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
        self.arcs.index(node).map(|index| self.arcs.node(index))
    }

    /// Whether answers name `relation`. Otherwise it is collapsed, and edges pass through it.
    pub(crate) fn shows(&self, relation: &Relation) -> bool {
        let is_history = || self.history.contains(relation);
        match relation.scope {
            Scope::Temporary(_) => self.shows_temporary || (self.shows_history && is_history()),
            _ => self.shows_history || !is_history(),
        }
    }

    pub(crate) fn has_relatives(&self, relation: &Relation) -> bool {
        self.relatives.contains(relation)
    }

    pub(crate) fn flow(&self, id: FlowId) -> &Flow {
        &self.record(id).flows[id.flow as usize]
    }
}
