//! The fields of each dataset, and the edges between them.
//!
//! OpenLineage has no wildcard, and Marquez keeps an edge only if both ends are in a schema facet. So where there is no
//! DDL, a dataset has the columns that statements name, and those that reach it or its readers through a `*`.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexMap;
use lineage_core::data_type::DataType;
use lineage_core::result::StatementKind;

use crate::graph::{Direction, Graph, Link};
use crate::hashes::Bodies;
use crate::hops::Hop;
use crate::node::{Node, Relation, WILDCARD};
use crate::portion::Portion;

#[derive(Debug)]
pub(super) struct Fields<'g> {
    graph: &'g Graph,
    bodies: Bodies<'g>,
    /// The columns that only a `*` gives a relation, by the spelling that they are compared by.
    implied: HashMap<Relation, IndexMap<Arc<str>, Node>>,
}

pub(super) struct Field<'f> {
    pub name: &'f Arc<str>,
    pub data_type: Option<&'f DataType>,
    /// Its index among the relation's columns, if all before it are known.
    pub index: Option<usize>,
}

/// An edge from a field.
pub(super) struct FieldLink<'g> {
    pub link: Link<'g>,
    /// The statement that writes the target hashes or counts the source.
    pub is_masked: bool,
}

impl<'g> Fields<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut fields = Self {
            graph,
            bodies: Bodies::of(&graph.facts.records),
            implied: HashMap::new(),
        };
        let mut flows = graph.facts.records.iter().flat_map(|record| &record.flows);
        if flows.any(|flow| flow.by_name) {
            // In this order, a name that may be of either side of a join is not passed on to their other readers.
            fields.spread(Direction::Downstream);
            fields.spread(Direction::Upstream);
        }
        fields
    }

    /// Carries each name through the wildcards that pass it on unchanged.
    fn spread(&mut self, direction: Direction) {
        let graph = self.graph;
        let columns = graph
            .relations()
            .flat_map(|relation| self.columns(relation));
        let mut pending: Vec<Node> = columns.cloned().collect();
        pending.reverse();
        while let Some(column) = pending.pop() {
            let mut hops = self.collapsed(
                graph.near_hops(&column, &Portion::whole(), direction),
                direction,
            );
            hops.retain(|hop| self.is_by_name(hop));
            // `SELECT * FROM t, u` has x from t alone, if t is known to have one.
            let has_owner = direction == Direction::Upstream
                && hops
                    .iter()
                    .any(|hop| graph.flow(hop.flows[0]).by_name && self.has(&hop.node));
            for hop in hops {
                if !has_owner && !hop.node.is_wildcard() && self.add(&hop.node) {
                    pending.push(hop.node);
                }
            }
        }
    }

    /// Each is collapsed apart from the others, since one statement may mask what another copies.
    fn collapsed(&self, hops: Vec<Hop>, direction: Direction) -> Vec<Hop> {
        let hops = hops.into_iter();
        hops.flat_map(|hop| self.graph.collapse_apart(hop, direction))
            .collect()
    }

    /// Whether `hop` goes through a `*` that keeps the names. That of `INSERT INTO u SELECT * FROM t` need not.
    fn is_by_name(&self, hop: &Hop) -> bool {
        let mut stars = hop
            .flows
            .iter()
            .filter(|&&id| self.graph.flow(id).by_name)
            .peekable();
        stars.peek().is_some() && stars.all(|&id| !is_by_position(self.graph.record(id).kind))
    }

    /// Returns whether `column` is new.
    fn add(&mut self, column: &Node) -> bool {
        let Some(key) = self.key(column).filter(|_| !self.has(column)) else {
            return false;
        };
        let implied = self.implied.entry(column.relation.clone()).or_default();
        implied.insert(key, column.clone());
        true
    }

    fn key(&self, column: &Node) -> Option<Arc<str>> {
        Some(self.graph.facts.rules.column_key(column.column.as_ref()?))
    }

    fn has(&self, column: &Node) -> bool {
        self.spelled(column).is_some()
    }

    /// `column` as its dataset's schema spells it, if that has it.
    fn spelled(&self, column: &Node) -> Option<&Node> {
        let implied = || self.implied.get(&column.relation)?.get(&self.key(column)?);
        self.graph.spelled(column).or_else(implied)
    }

    pub fn columns(&self, relation: &Relation) -> impl Iterator<Item = &Node> + use<'_> {
        let implied = self.implied.get(relation).into_iter();
        let named = self
            .graph
            .columns(relation)
            .filter(|column| !column.is_wildcard());
        named.chain(implied.flat_map(IndexMap::values))
    }

    pub fn of(&self, relation: &Relation) -> Vec<Field<'_>> {
        let mut defined = HashMap::new();
        if let Some(definition) = self.graph.definition(relation) {
            let mut follows_wildcard = false;
            for (index, name) in definition.columns.iter().flatten().enumerate() {
                follows_wildcard |= &**name == WILDCARD;
                let data_type = definition.types.get(index).and_then(Option::as_ref);
                defined.insert(&**name, (data_type, (!follows_wildcard).then_some(index)));
            }
        }
        let mut fields = Vec::new();
        for name in self
            .columns(relation)
            .filter_map(|node| node.column.as_ref())
        {
            let (data_type, index) = defined.get(&**name).copied().unwrap_or_default();
            fields.push(Field {
                name,
                data_type,
                index,
            });
        }
        fields
    }

    /// The edges from fields into `relation`. One whose target is not known by name leads to the rows.
    pub fn links_into(&self, relation: &Relation) -> Vec<FieldLink<'g>> {
        let (graph, direction) = (self.graph, Direction::Upstream);
        let (rows, wildcard) = (relation.rows(), relation.column(WILDCARD));
        let mut links = Vec::new();
        for target in self.columns(relation).chain([&wildcard, &rows]) {
            let hops = match target.is_wildcard() {
                true => graph.own_hops(target, &Portion::whole(), direction),
                false => graph.near_hops(target, &Portion::whole(), direction),
            };
            for hop in self.collapsed(hops, direction) {
                let last = graph.flow(hop.flows[0]);
                let keeps_name = last.by_name && !is_by_position(graph.record(hop.flows[0]).kind);
                // An edge into the wildcard counts once: for each field if it keeps names, and else for the rows.
                if last.target.is_wildcard() && keeps_name == target.is_wildcard() {
                    continue;
                }
                // A flow lists the functions on every way to its target, so that of `md5(a) || a` has none.
                let is_masked = last.kind.is_direct()
                    && last.functions.iter().any(|name| self.bodies.is_hash(name));
                let mut link = graph.link(target, hop, direction);
                if target.is_wildcard() {
                    link.target = rows.clone();
                }
                let sources: Vec<&Node> = match &link.source.column {
                    None => Vec::new(),
                    Some(_) if link.source.is_wildcard() => {
                        self.columns(&link.source.relation).collect()
                    }
                    Some(_) => self.spelled(&link.source).into_iter().collect(),
                };
                for source in sources {
                    let link = Link {
                        source: source.clone(),
                        ..link.clone()
                    };
                    links.push(FieldLink { link, is_masked });
                }
            }
        }
        links
    }
}

fn is_by_position(kind: StatementKind) -> bool {
    matches!(
        kind,
        StatementKind::Insert | StatementKind::Replace | StatementKind::Merge
    )
}
