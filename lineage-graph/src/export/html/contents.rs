//! What is on a page: its relations and routines, with their columns, fields and tags.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::{EdgeKind, StatementKind};
use serde_json::{Value, json};

use super::citations::Citations;
use super::{List, PageLabels};
use crate::facts::Record;
use crate::graph::{Direction, Graph, Link};
use crate::hops::Passage;
use crate::node::{Node, Relation, Scope, Site, WILDCARD};
use crate::portion::Portion;
use crate::tags::TagPolicy;

/// The most fields of one column that can be selected. Finding the moves of each takes a pass over the column's edges.
const MAX_FIELDS: usize = 256;

pub(super) struct Contents<'g> {
    graph: &'g Graph,
    /// Sorted. A routine is one too, and has only rows.
    relations: List<Relation>,
    /// Those that a question can start at, and then those that only an answer names, as `v.a` is through a `*`.
    nodes: List<Node>,
    pub start_count: usize,
    /// The upstream and the downstream edges of each routine.
    routine_links: HashMap<Relation, [Vec<Link<'g>>; 2]>,
    /// The relation that now has each name that a rename has taken away.
    renamed: HashMap<&'g RelationName, &'g Relation>,
    /// Each tag, with the nodes that have it and those that their values reach.
    pub tags: Vec<(String, Vec<usize>, Vec<usize>)>,
}

impl<'g> Contents<'g> {
    pub fn new(graph: &'g Graph, labels: &PageLabels) -> Self {
        let mut contents = Self {
            graph,
            relations: List::default(),
            nodes: List::default(),
            start_count: 0,
            routine_links: HashMap::new(),
            renamed: HashMap::new(),
            tags: Vec::new(),
        };
        for definition in &graph.facts.relations {
            for name in &definition.former_names.names {
                contents.renamed.insert(name, &definition.relation);
            }
        }
        contents.add_relations();
        contents.add_columns();
        contents.add_fields();
        contents.add_tags(labels);
        contents.start_count = contents.nodes.len();
        contents
    }

    fn add_relations(&mut self) {
        let graph = self.graph;
        let mut all: BTreeSet<Relation> = graph.used_relations().cloned().collect();
        for (_, record, _) in graph.gaps() {
            all.extend(self.failed_relations(record));
        }
        for routine in graph.routines() {
            let links = [Direction::Upstream, Direction::Downstream]
                .map(|direction| graph.routine_links(&routine.name, direction));
            for link in links.iter().flatten() {
                all.extend([&link.source, &link.target].map(|end| end.relation.clone()));
            }
            all.insert(routine.clone());
            self.routine_links.insert(routine, links);
        }
        all.retain(|relation| graph.shows(relation));
        self.relations.extend(all);
    }

    fn add_columns(&mut self) {
        for relation in &self.relations {
            self.nodes.extend(self.graph.nodes(relation));
            if relation.scope != Scope::Routine && self.graph.has_unknown_columns(relation) {
                self.nodes.insert(relation.column(WILDCARD));
            }
        }
    }

    /// Adds the fields that a statement names or a type declares.
    fn add_fields(&mut self) {
        let facts = &self.graph.facts;
        let mut fields: BTreeMap<Node, BTreeSet<_>> = BTreeMap::new();
        for flow in facts.records.iter().flat_map(|record| &record.flows) {
            let Some(parts) = &flow.parts else {
                continue;
            };
            for (column, path) in [(&flow.source, &parts.source), (&flow.target, &parts.target)] {
                let column = self.graph.spelled(column).unwrap_or(column);
                if !self.graph.lacks_field(column, path) {
                    fields.entry(column.clone()).or_default().insert(path);
                }
            }
        }
        for definition in &facts.relations {
            for (name, path) in &definition.fields {
                let column = definition.relation.column(name.clone());
                fields.entry(column).or_default().insert(path);
            }
        }
        for (column, paths) in fields {
            if column.column.is_some() && self.nodes.contains(&column) {
                let paths = paths.into_iter().take(MAX_FIELDS);
                self.nodes
                    .extend(paths.map(|path| column.field(path.clone())));
            }
        }
    }

    fn add_tags(&mut self, labels: &PageLabels) {
        // A policy that names some tags leaves the others out, unless it names those too.
        let mut policy = TagPolicy {
            tags: labels.tags.clone(),
            ..TagPolicy::default()
        };
        let mut answer = self.graph.tags(&policy);
        if !answer.other_tags.is_empty() {
            let others = answer.other_tags.into_iter();
            policy.tags.extend(others.map(|tag| (tag, Vec::new())));
            answer = self.graph.tags(&policy);
        }
        for tag in answer.tags {
            let sources = self.nodes_on_the_page(tag.sources.iter());
            let holders = self.nodes_on_the_page(tag.columns.iter().map(|reached| &reached.node));
            self.tags.push((tag.tag, sources, holders));
        }
    }

    fn nodes_on_the_page<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>) -> Vec<usize> {
        let mut indexes = Vec::new();
        for node in nodes {
            if self.relations.contains(&node.relation) {
                self.node(&node.whole());
                indexes.push(self.node(node));
            }
        }
        indexes
    }

    pub fn starts(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().take(self.start_count)
    }

    /// The index of `node`, which is added if it is new.
    pub fn node(&mut self, node: &Node) -> usize {
        self.nodes.insert_full(node.clone()).0
    }

    pub fn routine(&self, name: &RelationName) -> Option<usize> {
        self.relations
            .get_index_of(&Relation::routine(name.clone()))
    }

    pub fn take_routine_links(
        &mut self,
        routine: &Relation,
        direction: Direction,
    ) -> Vec<Link<'g>> {
        let side = usize::from(direction == Direction::Downstream);
        let links = self.routine_links.get_mut(routine);
        links.map_or_else(Vec::new, |links| std::mem::take(&mut links[side]))
    }

    /// The relations that `record` failed to create or alter.
    fn failed_relations(&self, record: &Record) -> Vec<Relation> {
        let mut relations = Vec::new();
        for name in record.gap.iter().flat_map(|gap| &gap.failed_relations) {
            let named = self.graph.definition(&Relation::stored(name.clone()));
            let relation = named.map(|definition| &definition.relation);
            relations.extend(relation.or(self.renamed.get(name).copied()).cloned());
        }
        relations
    }

    /// What `record` defines or writes, or was to.
    pub fn subjects(&self, record: &Record) -> Vec<usize> {
        let mut subjects = List::default();
        subjects.extend(record.routine_name().cloned().map(Relation::routine));
        subjects.extend(record.outputs.iter().map(|rows| rows.relation.clone()));
        subjects.extend(self.failed_relations(record));
        let index = |relation| self.relations.get_index_of(relation);
        subjects.iter().filter_map(index).collect()
    }

    /// What is drawn while nothing is selected: the ends of each edge, and 1 if it is uncertain.
    pub fn wires(&mut self) -> impl Iterator<Item = [usize; 3]> {
        let mut seen = HashSet::new();
        let wires = self.graph.links().map(|link| {
            let (from, to) = (self.node(&link.source), self.node(&link.target));
            [from, to, usize::from(link.uncertain)]
        });
        wires.filter(move |wire| seen.insert(*wire))
    }

    /// The relation of each node, and the texts of its column and of its field.
    pub fn nodes(
        &self,
        citations: &mut Citations,
    ) -> Vec<(Option<usize>, Option<usize>, Option<usize>)> {
        let mut nodes = Vec::new();
        for node in &self.nodes {
            let relation = self.relations.get_index_of(&node.relation);
            let column = node.column.as_deref().map(|name| citations.text(name));
            nodes.push((relation, column, citations.path(&node.path)));
        }
        nodes
    }

    pub fn relations(&self, labels: &PageLabels, citations: &mut Citations) -> Vec<Value> {
        let mut list: Vec<Value> = Vec::new();
        for relation in &self.relations {
            list.push(match relation.scope {
                Scope::Routine => self.routine_entry(relation, citations),
                _ => self.table_entry(relation, labels.dbt_ids.get(relation), citations),
            });
        }
        self.add_refresh_classes(&mut list);
        list
    }

    /// Gives each entry of `list` the refresh classes of its inputs, and marks the base tables.
    fn add_refresh_classes(&self, list: &mut [Value]) {
        let graph = self.graph;
        let index = |relation: &Relation| self.relations.get_index_of(relation);
        let records = &graph.facts.records;
        let has_classes = records.iter().any(|record| record.refresh.is_some());
        let (mut bases, mut built) = (HashSet::new(), HashSet::new());
        for model in graph.incremental().models {
            bases.extend(model.bases.iter().map(|base| base.relation));
            // A model that also reads itself is among its own bases, but it is built from others.
            if model
                .inputs
                .iter()
                .any(|input| input.relation != model.relation)
            {
                built.insert(model.relation);
            }
            let Some(at) = index(model.relation).filter(|_| has_classes) else {
                continue;
            };
            let inputs = model.inputs.iter().filter_map(|input| {
                let from = index(input.relation)?;
                Some(json!({"from": from, "class": input.class, "reasons": input.reasons}))
            });
            list[at]["refresh"] = inputs.collect();
        }
        for at in bases.difference(&built).copied().filter_map(index) {
            list[at]["isBase"] = true.into();
        }
    }

    fn table_entry(
        &self,
        relation: &Relation,
        dbt_id: Option<&String>,
        citations: &mut Citations,
    ) -> Value {
        let definition = self.graph.definition(relation);
        let kind = match relation.scope {
            Scope::External => "external",
            Scope::Query | Scope::Routine => "query",
            Scope::Temporary(_) => "temporary",
            Scope::Stored => definition
                .and_then(|definition| definition.object)
                .map_or("table", |object| object.as_str()),
        };
        let site = definition.and_then(|definition| definition.site.as_ref());
        json!({
            "name": relation.name,
            "kind": kind,
            "columnCount": self.graph.columns(relation).count(),
            "open": self.graph.has_unknown_columns(relation),
            "dropped": self.graph.is_dropped(relation),
            "places": Vec::from_iter(site.map(|site| citations.place(site))),
            "dbt": dbt_id,
        })
    }

    fn routine_entry(&self, routine: &Relation, citations: &mut Citations) -> Value {
        let (mut places, mut tables, mut class) = (Vec::new(), Vec::new(), None);
        for (_, record) in self.graph.definitions_of(&routine.name) {
            places.push(citations.place(&record.site));
            class = Some(record.kind);
            let table = record.trigger_table.as_ref();
            tables.extend(table.and_then(|rows| self.relations.get_index_of(&rows.relation)));
        }
        let mut callers = Vec::new();
        for caller in self.graph.callers(&routine.name) {
            let mut entry =
                self.statement_entry(caller.site, caller.kind, caller.routine, citations);
            entry["isIndirect"] = (caller.depth > 1).into();
            callers.push(entry);
        }
        json!({
            "name": routine.name,
            "kind": "routine",
            "definedBy": class,
            "places": places,
            "firedBy": tables,
            "callers": callers,
        })
    }

    fn statement_entry(
        &self,
        site: &Site,
        kind: StatementKind,
        routine: Option<&RelationName>,
        citations: &mut Citations,
    ) -> Value {
        let routine = routine.and_then(|name| self.routine(name));
        json!({"place": citations.place(site), "kind": kind, "routine": routine})
    }

    /// What uses columns though no edge shows it: each statement with the nodes that it `reads` as a routine, and
    /// with those that it `names` and that lead nowhere.
    pub fn uses(&self, citations: &mut Citations) -> Vec<Value> {
        let mut dead_ends: HashMap<usize, bool> = HashMap::new();
        let mut uses = Vec::new();
        for record in &self.graph.facts.records {
            // A trigger returns nothing to anyone, so its edges say all.
            let body_reads = record.body_reads.iter();
            let reads: BTreeSet<usize> = body_reads
                .filter(|_| record.trigger_table.is_none())
                .filter_map(|read| self.nodes.get_index_of(&*read.node))
                .collect();
            let mentions = record.mentions.iter();
            let mut names: BTreeSet<usize> = mentions
                .filter_map(|mention| self.nodes.get_index_of(&*mention.node))
                .collect();
            names.retain(|&node| {
                *dead_ends
                    .entry(node)
                    .or_insert_with(|| self.leads_nowhere(&self.nodes[node]))
            });
            if !reads.is_empty() || !names.is_empty() {
                let routine = record.routine_name();
                let mut entry = self.statement_entry(&record.site, record.kind, routine, citations);
                (entry["reads"], entry["names"]) = (json!(reads), json!(names));
                uses.push(entry);
            }
        }
        uses
    }

    /// Whether no edge leads from `node` to another. The rows of a relation stand for all of it.
    fn leads_nowhere(&self, node: &Node) -> bool {
        let (all, passage) = (Portion::whole(), &mut Passage::default());
        let hops =
            self.graph
                .hops_within(node, &all, Direction::Downstream, EdgeKind::Rows, passage);
        hops.iter().all(|hop| match node.column {
            Some(_) => hop.node == *node,
            None => hop.node.relation == node.relation,
        })
    }
}
