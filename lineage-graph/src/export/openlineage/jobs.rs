//! The jobs of a graph: one for each dataset that is written, each query and each routine.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use lineage_core::digest::Digest;
use lineage_core::name::RelationName;
use lineage_core::result::StatementKind;

use super::names::Names;
use super::strings::without_literals;
use crate::facts::Record;
use crate::graph::Graph;
use crate::node::{Relation, Scope, Site};

/// Events come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum JobKind {
    /// It fills or defines a table or view.
    Model,
    /// It writes a file.
    Export,
    Query,
    Routine,
}

#[derive(Debug, Default)]
pub(super) struct Job<'g> {
    /// What it writes. Two spellings of one location are two relations.
    pub targets: BTreeSet<&'g Relation>,
    /// What a query or routine reads. The inputs of other jobs follow from the edges into their targets.
    pub reads: BTreeSet<Relation>,
    /// Its statements.
    pub records: Vec<&'g Record>,
}

pub(super) type Jobs<'g> = BTreeMap<(JobKind, String), Job<'g>>;

pub(super) fn jobs<'g>(graph: &'g Graph, names: &Names) -> Jobs<'g> {
    let mut jobs = Jobs::new();
    let mut writers: HashMap<&Relation, Vec<&Record>> = HashMap::new();
    for record in &graph.facts.records {
        let targets = record.flows.iter().map(|flow| &flow.target);
        let targets = targets.chain(&record.outputs).map(|node| &node.relation);
        for target in BTreeSet::from_iter(targets) {
            writers.entry(target).or_default().push(record);
        }
        add_routines(&mut jobs, graph, names, record);
    }
    for relation in graph.relations() {
        let records = writers.remove(relation).unwrap_or_default();
        let dataset = names.dataset(relation);
        let key = match relation.scope {
            Scope::Query => {
                add_queries(&mut jobs, graph, names, relation, records);
                continue;
            }
            Scope::External if dataset.namespace == "file" => (JobKind::Export, dataset.name),
            Scope::External => {
                let key = dataset.name.trim_start_matches('/');
                (JobKind::Export, format!("{}/{key}", dataset.namespace))
            }
            _ => (JobKind::Model, dataset.name),
        };
        let job = jobs.entry(key).or_default();
        job.targets.insert(relation);
        job.records.extend(records);
    }
    jobs
}

/// Adds the queries that have this `result`. They are several if they share a line.
fn add_queries<'g>(
    jobs: &mut Jobs<'g>,
    graph: &Graph,
    names: &Names,
    result: &Relation,
    records: Vec<&'g Record>,
) {
    let mut reads: HashMap<&Site, BTreeSet<Relation>> = HashMap::new();
    for link in graph.links_into(result) {
        reads
            .entry(link.site)
            .or_default()
            .insert(link.source.relation);
    }
    for record in records {
        let name = query_name(graph, names, result, record);
        let job = jobs.entry((JobKind::Query, name)).or_default();
        job.reads
            .extend(reads.get(&record.site).into_iter().flatten().cloned());
        job.records.push(record);
    }
}

/// Gives `record` to the routine that it defines, and to those whose dynamic SQL it runs.
fn add_routines<'g>(jobs: &mut Jobs<'g>, graph: &Graph, names: &Names, record: &'g Record) {
    // DataHub allows no parentheses in a name.
    let key = |routine: &RelationName| {
        let name = names.in_database(&format!("routine.{}", routine.parts().join(".")));
        (JobKind::Routine, name)
    };
    let is_dataset = |relation: &&Relation| relation.scope != Scope::Query && graph.shows(relation);
    if let Some(routine) = record.routine_name() {
        let job = jobs.entry(key(routine)).or_default();
        let sources = record.flows.iter().map(|flow| &flow.source);
        let sources = sources.chain(record.body_reads.iter().map(|read| &read.node));
        job.reads.extend(
            sources
                .map(|node| &node.relation)
                .filter(is_dataset)
                .cloned(),
        );
        job.targets.extend(
            record
                .outputs
                .iter()
                .map(|rows| &rows.relation)
                .filter(is_dataset),
        );
        job.records.push(record);
    }
    // What a procedure's dynamic SQL reads and writes may be known only at a CALL.
    for flow in record
        .flows
        .iter()
        .filter(|_| record.kind == StatementKind::Call)
    {
        let last = record.steps_at(&flow.via).next();
        if let Some(site) = last.and_then(|step| step.site.as_ref())
            && flow.target.column.is_some()
            && flow.target.relation.scope != Scope::Query
        {
            let job = jobs.entry(key(&site.routine)).or_default();
            job.reads
                .extend(Some(&flow.source.relation).filter(is_dataset).cloned());
            job.targets
                .extend(Some(&flow.target.relation).filter(is_dataset));
        }
    }
}

/// The name of a query's job, which stays when the query moves, is reformatted or gets other literals.
fn query_name(graph: &Graph, names: &Names, result: &Relation, record: &Record) -> String {
    let own = result.name.table();
    let is_dbt_node = own != format!("{}:{}", record.site.file, record.site.span.line);
    if is_dbt_node {
        return own.into();
    }
    let mut digest = Digest::default();
    digest.add(record.kind.as_str());
    // A `*` counts once, so that a column which is added to its table makes no new job.
    let mut last_star = None;
    for mention in &record.mentions {
        if !mention.by_star {
            digest.add(&mention.node.to_string());
        } else if last_star.replace(mention.span) != Some(mention.span) {
            digest.add("*");
        }
    }
    for step in &record.steps {
        digest.add(step.op.as_str());
        digest.add(&without_literals(&step.sql, graph.facts.rules));
    }
    names.in_database(&format!("query.{:016x}", digest.value()))
}
