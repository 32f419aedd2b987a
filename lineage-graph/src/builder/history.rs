//! Tells what exists from what only the history shows.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::SystemTables;
use lineage_core::result::{EdgeKind, Transformation};

use crate::facts::{Flow, Record, RelationFacts};
use crate::node::{Node, Relation, Scope};
use crate::portion::FlowParts;

/// The index of a record, and of one of its flows.
pub(super) type FlowPlace = (usize, usize);

/// What a table was built from: the source, the column that it fills, the kind and the steps.
type Input<'r> = (
    &'r Relation,
    Option<&'r str>,
    Option<&'r str>,
    EdgeKind,
    Option<&'r FlowParts>,
    Vec<&'r Transformation>,
);

/// Marks as history the flows from an earlier build of a table, where the last build has all that it had. Each of
/// `earlier` is followed by the same flow from the last build.
///
/// After two runs of dbt, what read the first build would otherwise also have an edge from each source of that build.
pub(super) fn mark_earlier_builds(
    definitions: &[RelationFacts],
    records: &mut [Record],
    earlier: &[FlowPlace],
) {
    let dropped = definitions.iter().filter(|facts| facts.is_dropped);
    let dropped: HashSet<&Relation> = dropped.map(|facts| &facts.relation).collect();
    let builds = |records: &[Record], (record, flow): FlowPlace| {
        [flow, flow + 1].map(|flow| records[record].flows[flow].source.relation.clone())
    };
    let mut inflows: HashMap<Relation, Vec<FlowPlace>> = HashMap::new();
    for &place in earlier {
        inflows.extend(builds(records, place).map(|build| (build, Vec::new())));
    }
    for (place, flow) in placed_flows(records) {
        if let Some(places) = inflows.get_mut(&flow.target.relation) {
            places.push(place);
        }
    }
    // In the order of the statements, so that the sources of a build are settled before it is.
    let mut verdicts: HashMap<[Relation; 2], bool> = HashMap::new();
    for &place in earlier {
        let verdict = verdicts
            .entry(builds(records, place))
            .or_insert_with_key(|[old, new]| {
                let inputs_of = |build| inputs(records, &inflows[build], build, new);
                dropped.contains(old) && inputs_of(old).is_subset(&inputs_of(new))
            });
        records[place.0].flows[place.1].is_history = *verdict;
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

/// The flows at `places`, which lead into `build`. Where it is its own source, the `last` build stands for it.
fn inputs<'r>(
    records: &'r [Record],
    places: &[FlowPlace],
    build: &Relation,
    last: &'r Relation,
) -> HashSet<Input<'r>> {
    let mut inputs = HashSet::new();
    for &(record, flow) in places {
        let (record, flow) = (&records[record], &records[record].flows[flow]);
        let (source, target) = (&flow.source, &flow.target);
        let relation = if source.relation == *build {
            last
        } else {
            &source.relation
        };
        let steps = record.steps_at(&flow.via).collect();
        if !flow.is_history {
            inputs.insert((
                relation,
                source.column.as_deref(),
                target.column.as_deref(),
                flow.kind,
                flow.parts.as_deref(),
                steps,
            ));
        }
    }
    inputs
}

/// Marks as history the server's own tables, and the queries that look at nothing else. A table of the server stays if
/// a statement writes it, or stores what it reads there.
pub(super) fn mark_system_tables(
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

/// Keeps in sight each dropped table that a routine still uses, since a procedure may make it anew.
pub(super) fn keep_what_is_named(definitions: &mut [RelationFacts], records: &[Record]) {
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

/// Keeps in sight each dropped table that was made of no other, and that something which exists was made of. No edge can
/// pass through it, and without it that data would seem to have no origin.
pub(super) fn keep_origins(
    definitions: &mut [RelationFacts],
    records: &[Record],
    earlier: &[FlowPlace],
) {
    let dropped = definitions.iter().filter(|facts| facts.is_history);
    let dropped: HashSet<Relation> = dropped.map(|facts| facts.relation.clone()).collect();
    let (mut filled, mut read) = (HashSet::new(), HashSet::new());
    // The flow after each of `earlier` is from a table that its statement has not read yet.
    let unread: HashSet<FlowPlace> = earlier
        .iter()
        .map(|&(record, flow)| (record, flow + 1))
        .collect();
    for (place, flow) in placed_flows(records) {
        let (source, target) = (&flow.source.relation, &flow.target.relation);
        if source == target || flow.is_history {
            continue;
        }
        if dropped.contains(target) {
            filled.insert(target);
        } else if dropped.contains(source)
            && target.scope == Scope::Stored
            && !unread.contains(&place)
        {
            read.insert(source);
        }
    }
    for facts in definitions
        .iter_mut()
        .filter(|facts| facts.relation.scope == Scope::Stored)
    {
        facts.is_history &= !read.contains(&facts.relation) || filled.contains(&facts.relation);
    }
}
