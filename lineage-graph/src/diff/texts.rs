//! The differences that only the hash of a statement's text shows: in routines, and in what was not analysed.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::name::RelationName;
use lineage_core::result::Signature;

use super::{Difference, Subject, Verb};
use crate::facts::Record;
use crate::gap::Gap;
use crate::graph::Graph;
use crate::node::{Relation, Scope};

pub(super) fn differences(old: &Graph, new: &Graph) -> Vec<Difference> {
    let mut differences = unread_beyond(old, new, Verb::Removed);
    differences.extend(unread_beyond(new, old, Verb::Added));
    let listed: BTreeSet<_> = differences
        .iter()
        .map(|each| each.target.relation.name.clone())
        .collect();
    let (mut old, new) = (routines(old), routines(new));
    let mut changed = Vec::new();
    for (name, record) in new {
        match old.remove(name).map(|was| (was.digest, record.digest)) {
            None => changed.push(difference(Verb::Added, Subject::Routine, record)),
            Some((Some(was), Some(is))) if was != is => {
                changed.push(difference(Verb::Changed, Subject::Routine, record))
            }
            Some(_) => {}
        }
    }
    changed.extend(
        old.values()
            .map(|record| difference(Verb::Removed, Subject::Routine, record)),
    );
    differences.extend(
        changed
            .into_iter()
            .filter(|each| !listed.contains(&each.target.relation.name)),
    );
    differences
}

fn routines(graph: &Graph) -> BTreeMap<&(RelationName, Signature), &Record> {
    let records = graph.facts.records.iter();
    records
        .filter_map(|record| Some((record.routine.as_ref()?, record)))
        .collect()
}

/// The statements of `graph` that were not analysed, and whose text no such statement of `other` has.
fn unread_beyond(graph: &Graph, other: &Graph, change: Verb) -> Vec<Difference> {
    let known: BTreeSet<_> = unread(other).map(|(_, gap)| gap.digest).collect();
    unread(graph)
        .filter(|(_, gap)| !known.contains(&gap.digest))
        .map(|(record, _)| difference(change, Subject::Unread, record))
        .collect()
}

/// The statements that have a gap and no edge at all.
fn unread(graph: &Graph) -> impl Iterator<Item = (&Record, &Gap)> {
    let records = graph.facts.records.iter();
    records
        .filter(|record| record.flows.is_empty())
        .filter_map(|record| Some((record, record.gap.as_ref()?)))
}

fn difference(change: Verb, what: Subject, record: &Record) -> Difference {
    let (name, scope) = match (&record.routine, what) {
        (Some((name, _)), Subject::Routine) => (name.clone(), Scope::Routine),
        (Some((name, _)), _) => (name.clone(), Scope::Query),
        (None, _) => ([record.site.to_string()].into(), Scope::Query),
    };
    let relation = Relation { name, scope };
    Difference::of(change, what, relation.rows(), Some(record.site.clone()))
}
