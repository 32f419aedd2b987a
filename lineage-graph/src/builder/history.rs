//! Tells what exists from what only the history shows.
//!
//! An answer leaves out, unless it is asked for the history:
//!
//! - A relation with `is_history`: one that was dropped, or is the server's own. Edges pass through it.
//! - A flow with `is_history`: one from an earlier build of a table, which says nothing that the last build does not.
//!
//! Every dropped relation starts as history. The functions here, which run in this order, settle the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::SystemTables;
use lineage_core::result::{EdgeKind, Op};

use crate::facts::{ColumnTag, Flow, Record, RelationFacts};
use crate::node::{Node, Relation, Scope};
use crate::portion::FlowParts;

/// A flow from what a statement read when it ran, where that name means something else now.
pub(super) struct EarlierFlow {
    /// The index of the statement's record.
    pub record: usize,
    /// The index of the flow in that record.
    pub then: usize,
    /// The index of the same flow from what has the name now.
    pub now: usize,
}

/// The index of a record, and of one of its flows.
type FlowPlace = (usize, usize);

/// One thing that can bring data into a build of a table, or say what its data is.
#[derive(PartialEq, Eq, Hash)]
enum Ingredient<'r> {
    Flow {
        source: (&'r Relation, Option<&'r str>),
        column: Option<&'r str>,
        kind: EdgeKind,
        parts: Option<&'r FlowParts>,
        /// Without what they mask, which a stored graph does not have.
        steps: Vec<(Op, &'r str)>,
    },
    /// SQL that was not analysed, by its hash.
    Gap(u32),
    Tag(&'r ColumnTag),
}

/// What is known of one build of a table, or of one snapshot of a view.
#[derive(Default)]
struct Build<'d> {
    inflows: Vec<FlowPlace>,
    gaps: Vec<u32>,
    tags: Option<&'d BTreeSet<ColumnTag>>,
    is_dropped: bool,
}

/// Marks as history each of the `earlier` flows whose source has no ingredient that the last build lacks.
///
/// After two runs of dbt, what read the first build would otherwise also have an edge from each source of that build.
pub(super) fn mark_redundant_flows(
    definitions: &[RelationFacts],
    snapshots: &[RelationFacts],
    records: &mut [Record],
    earlier: &[EarlierFlow],
) {
    if earlier.is_empty() {
        return;
    }
    let sources = |records: &[Record], flow: &EarlierFlow| {
        [flow.then, flow.now].map(|index| records[flow.record].flows[index].source.relation.clone())
    };
    let mut builds: HashMap<Relation, Build> = HashMap::new();
    for flow in earlier {
        builds.extend(sources(records, flow).map(|source| (source, Build::default())));
    }
    for facts in definitions.iter().chain(snapshots) {
        if let Some(build) = builds.get_mut(&facts.relation) {
            build.tags = Some(&facts.tags);
            build.is_dropped = facts.is_dropped;
        }
    }
    for (place, flow) in placed_flows(records) {
        if let Some(build) = builds.get_mut(&flow.target.relation) {
            build.inflows.push(place);
        }
    }
    for record in records.iter() {
        for (gap, output) in record.gap.iter().cycle().zip(&record.outputs) {
            if let Some(build) = builds.get_mut(&output.relation) {
                build.gaps.push(gap.digest);
            }
        }
    }
    let snapshots: HashSet<&Relation> = snapshots.iter().map(|facts| &facts.relation).collect();
    // In the order of the statements, so that the sources of a build are settled before it is.
    let mut verdicts: HashMap<[Relation; 2], bool> = HashMap::new();
    let mut stand_ins: HashSet<FlowPlace> = HashSet::new();
    for flow in earlier {
        let is_redundant =
            *verdicts
                .entry(sources(records, flow))
                .or_insert_with_key(|[old, new]| {
                    let of = |build| ingredients(records, &builds[build], build, new);
                    builds[old].is_dropped && of(old).is_subset(&of(new))
                });
        let flows = &mut records[flow.record].flows;
        flows[flow.then].is_history = is_redundant;
        // An old definition will not run again, so what has the name now only stands in for an equal source.
        let is_of_snapshot = snapshots.contains(&flows[flow.now].target.relation);
        if is_redundant {
            stand_ins.insert((flow.record, flow.now));
        }
        flows[flow.now].is_history =
            is_of_snapshot && !stand_ins.contains(&(flow.record, flow.now));
    }
}

fn placed_flows(records: &[Record]) -> impl Iterator<Item = (FlowPlace, &Flow)> {
    records
        .iter()
        .enumerate()
        .flat_map(|(record_index, record)| {
            let flows = record.flows.iter().enumerate();
            flows.map(move |(flow_index, flow)| ((record_index, flow_index), flow))
        })
}

/// The ingredients of `build`, which is of `relation`. Where it is its own source, the `last` build stands for it.
fn ingredients<'r>(
    records: &'r [Record],
    build: &Build<'r>,
    relation: &Relation,
    last: &'r Relation,
) -> HashSet<Ingredient<'r>> {
    let mut all = HashSet::new();
    all.extend(build.gaps.iter().map(|&digest| Ingredient::Gap(digest)));
    all.extend(build.tags.into_iter().flatten().map(Ingredient::Tag));
    for &(record, flow) in &build.inflows {
        let (record, flow) = (&records[record], &records[record].flows[flow]);
        let source = match flow.source.relation == *relation {
            true => last,
            false => &flow.source.relation,
        };
        if !flow.is_history {
            all.insert(Ingredient::Flow {
                source: (source, flow.source.column.as_deref()),
                column: flow.target.column.as_deref(),
                kind: flow.kind,
                parts: flow.parts.as_deref(),
                steps: record
                    .steps_at(&flow.via)
                    .map(|step| (step.op, &*step.sql))
                    .collect(),
            });
        }
    }
    all
}

/// Keeps in sight each dropped table that was made of no other, and that something which exists was made of, be it
/// through other dropped tables. No edge can pass through it, and without it that data would seem to have no origin.
pub(super) fn show_origins(
    definitions: &mut [RelationFacts],
    records: &[Record],
    earlier: &[EarlierFlow],
) {
    let dropped = definitions.iter().filter(|facts| facts.is_history);
    let dropped: HashSet<Relation> = dropped.map(|facts| facts.relation.clone()).collect();
    let mut sources_of: HashMap<&Relation, Vec<&Relation>> = HashMap::new();
    let (mut filled, mut pending) = (HashSet::new(), Vec::new());
    // What has a name now is a table that the statement has not read yet.
    let unread: HashSet<FlowPlace> = earlier.iter().map(|flow| (flow.record, flow.now)).collect();
    for (place, flow) in placed_flows(records) {
        let (source, target) = (&flow.source.relation, &flow.target.relation);
        if source == target || flow.is_history {
            continue;
        }
        if dropped.contains(target) {
            filled.insert(target);
        }
        if !dropped.contains(source) || unread.contains(&place) {
            continue;
        }
        if dropped.contains(target) {
            sources_of.entry(target).or_default().push(source);
        } else if target.scope == Scope::Stored {
            pending.push(source);
        }
    }
    let mut read = HashSet::new();
    while let Some(source) = pending.pop() {
        read.insert(source);
        pending.extend(sources_of.remove(source).into_iter().flatten());
    }
    for facts in definitions
        .iter_mut()
        .filter(|facts| facts.relation.scope == Scope::Stored)
    {
        facts.is_history &= !read.contains(&facts.relation) || filled.contains(&facts.relation);
    }
}

/// Removes the records of the `snapshots` that nothing needs, with the flows from those. Returns the others.
pub(super) fn remove_unread_snapshots(
    mut snapshots: Vec<RelationFacts>,
    records: &mut Vec<Record>,
) -> Vec<RelationFacts> {
    if snapshots.is_empty() {
        return snapshots;
    }
    let all: HashSet<Relation> = snapshots
        .iter()
        .map(|facts| facts.relation.clone())
        .collect();
    for record in records.iter_mut() {
        let is_of_snapshot = |flow: &Flow| {
            all.contains(&flow.source.relation) || all.contains(&flow.target.relation)
        };
        record
            .flows
            .retain(|flow| !(flow.is_history && is_of_snapshot(flow)));
    }
    let unread = unread_snapshots(all, records);
    let is_unread = |output: &Arc<Node>| unread.contains(&output.relation);
    records.retain(|record| !matches!(&record.outputs[..], [only] if is_unread(only)));
    snapshots.retain(|facts| !unread.contains(&facts.relation));
    snapshots
}

/// Those of the `snapshots` from which no flows lead to another relation, be it through other snapshots.
fn unread_snapshots(mut snapshots: HashSet<Relation>, records: &[Record]) -> HashSet<Relation> {
    let mut sources_of: HashMap<&Relation, Vec<&Relation>> = HashMap::new();
    let mut read = Vec::new();
    for flow in records.iter().flat_map(|record| &record.flows) {
        let (source, target) = (&flow.source.relation, &flow.target.relation);
        match (snapshots.contains(source), snapshots.contains(target)) {
            (true, true) => sources_of.entry(target).or_default().push(source),
            (true, false) => read.push(source),
            (false, _) => {}
        }
    }
    while let Some(snapshot) = read.pop() {
        snapshots.remove(snapshot);
        read.extend(sources_of.remove(snapshot).into_iter().flatten());
    }
    snapshots
}

/// Keeps in sight each dropped table that a routine still uses, since a procedure may make it anew.
pub(super) fn show_tables_of_routines(definitions: &mut [RelationFacts], records: &[Record]) {
    let is_dropped =
        |facts: &&mut RelationFacts| facts.is_history && facts.relation.scope == Scope::Stored;
    let mut dropped: HashMap<&Relation, &mut bool> = HashMap::new();
    for RelationFacts {
        relation,
        is_history,
        ..
    } in definitions.iter_mut().filter(is_dropped)
    {
        dropped.insert(relation, is_history);
    }
    for record in records.iter().filter(|record| record.routine.is_some()) {
        let is_on_dropped = |table: &Arc<Node>| dropped.contains_key(&table.relation);
        if record.trigger_table.as_ref().is_some_and(is_on_dropped) {
            continue;
        }
        let ends = record
            .flows
            .iter()
            .flat_map(|flow| [&flow.source, &flow.target]);
        for node in ends.chain(record.mentions.iter().map(|mention| &mention.node)) {
            if let Some(is_history) = dropped.get_mut(&node.relation) {
                **is_history = false;
            }
        }
    }
}

/// Marks as history the server's own tables, and the queries that look at nothing else. A table of the server stays if
/// a statement writes it, or stores what it reads there.
pub(super) fn hide_system_tables(
    definitions: &mut [RelationFacts],
    records: &[Record],
    tables: Option<&SystemTables>,
) {
    // A dialect that does not list its own has at least the standard's.
    let is_of_server = |schema: &String| {
        tables.map_or(schema == "information_schema", |tables| {
            tables.has_schema(schema)
        })
    };
    let is_system = |facts: &&RelationFacts| {
        let schema = facts.relation.name.namespace().last();
        facts.relation.scope == Scope::Stored
            && facts.site.is_none()
            && schema.is_some_and(is_of_server)
    };
    let system: HashSet<Relation> = definitions
        .iter()
        .filter(is_system)
        .map(|facts| facts.relation.clone())
        .collect();
    if system.is_empty() {
        return;
    }
    let (mut looks, mut needed) = (HashSet::new(), HashSet::new());
    for record in records {
        let sources = record.flows.iter().map(|flow| &flow.source.relation);
        let named = record.mentions.iter().map(|mention| &mention.node.relation);
        let outputs = record.outputs.iter().map(|output| &output.relation);
        if outputs.clone().any(|output| output.scope != Scope::Query) {
            needed.extend(sources.chain(outputs));
        } else if sources
            .chain(named)
            .all(|relation| system.contains(relation))
        {
            looks.extend(outputs);
        } else {
            needed.extend(outputs);
        }
    }
    for RelationFacts {
        relation,
        is_history,
        ..
    } in definitions
    {
        *is_history |=
            (system.contains(relation) || looks.contains(relation)) && !needed.contains(relation);
    }
}
