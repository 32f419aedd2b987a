//! A routine as the start of a question: who runs it, and what it writes and reads.

use std::collections::{BTreeSet, VecDeque};

use hashbrown::{HashMap, HashSet};
use lineage_core::fields::FieldPath;
use lineage_core::name::RelationName;
use lineage_core::result::{EdgeKind, StatementKind, Transformation};
use serde::Serialize;

use crate::facts::Record;
use crate::graph::{Direction, Graph, Link};
use crate::node::{Node, Relation, Site, WILDCARD};

/// A statement that runs a routine, or that reads or names a column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Caller<'g> {
    /// Where it starts.
    #[serde(flatten)]
    pub site: &'g Site,
    /// What sort of statement it is.
    pub kind: StatementKind,
    /// The routine that it defines, if it defines one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routine: Option<&'g RelationName>,
    /// 1 if it runs the routine itself, 2 if it runs a routine that does, and so on.
    pub depth: usize,
}

/// The indexes of the records that have to do with one routine.
#[derive(Clone, Debug, Default)]
pub(crate) struct RoutineRecords {
    definitions: BTreeSet<u32>,
    callers: BTreeSet<u32>,
    /// Those with a step that comes out of its body.
    passers: BTreeSet<u32>,
}

static NO_RECORDS: RoutineRecords = RoutineRecords {
    definitions: BTreeSet::new(),
    callers: BTreeSet::new(),
    passers: BTreeSet::new(),
};

impl Graph {
    fn records_of(&self, name: &RelationName) -> &RoutineRecords {
        let by_name = self.routine_records.get_or_init(|| {
            let mut by_name: HashMap<RelationName, RoutineRecords> = HashMap::new();
            for (index, record) in (0..).zip(&self.facts.records) {
                if let Some(name) = record.routine_name() {
                    by_name
                        .entry(name.clone())
                        .or_default()
                        .definitions
                        .insert(index);
                }
                for call in &record.calls {
                    by_name
                        .entry(call.routine.clone())
                        .or_default()
                        .callers
                        .insert(index);
                }
                for site in record.steps.iter().filter_map(|step| step.site.as_ref()) {
                    by_name
                        .entry(site.routine.clone())
                        .or_default()
                        .passers
                        .insert(index);
                }
            }
            by_name
        });
        by_name.get(name).unwrap_or(&NO_RECORDS)
    }

    /// The routines that are defined or called, sorted by name.
    pub fn routines(&self) -> BTreeSet<Relation> {
        let mut names = HashSet::new();
        for record in &self.facts.records {
            names.extend(record.routine_name());
            names.extend(record.calls.iter().map(|call| &call.routine));
        }
        names.into_iter().cloned().map(Relation::routine).collect()
    }

    /// The records that define a routine of this name, with their indexes.
    pub(crate) fn definitions_of(
        &self,
        name: &RelationName,
    ) -> impl Iterator<Item = (u32, &Record)> {
        let indexes = self.records_of(name).definitions.iter();
        indexes.map(|&index| (index, &self.facts.records[index as usize]))
    }

    pub(crate) fn callers(&self, name: &RelationName) -> Vec<Caller<'_>> {
        let (mut callers, mut listed) = (Vec::new(), HashSet::new());
        let mut queue = VecDeque::from([(name, 1)]);
        while let Some((called, depth)) = queue.pop_front() {
            for &index in &self.records_of(called).callers {
                let record = &self.facts.records[index as usize];
                if listed.insert(&record.site) {
                    let routine = record.routine_name();
                    callers.push(Caller {
                        site: &record.site,
                        kind: record.kind,
                        routine,
                        depth,
                    });
                    queue.extend(routine.map(|routine| (routine, depth + 1)));
                }
            }
        }
        callers
    }

    /// The functions and procedures whose bodies read one of `nodes`, each of which has its depth, nearest first.
    pub(crate) fn readers<'n>(
        &self,
        nodes: impl Iterator<Item = (&'n Node, usize)>,
    ) -> Vec<Caller<'_>> {
        let mut depths: HashMap<Node, usize> = HashMap::new();
        for (node, depth) in nodes {
            // `SELECT * FROM t` reads each column of t, though they are not known.
            for read in [node.whole(), node.relation.column(WILDCARD)] {
                let least = depths.entry(read).or_insert(depth);
                *least = depth.min(*least);
            }
        }
        let mut readers = Vec::new();
        // A trigger returns nothing to anyone, so its edges say all.
        for record in self
            .facts
            .records
            .iter()
            .filter(|record| record.trigger_table.is_none())
        {
            let nearest = record
                .body_reads
                .iter()
                .filter_map(|read| depths.get(&*read.node))
                .min();
            readers.extend(nearest.map(|depth| Caller {
                site: &record.site,
                kind: record.kind,
                routine: record.routine_name(),
                depth: depth + 1,
            }));
        }
        readers.sort_by_key(|reader| reader.depth);
        readers
    }

    /// The edges from the routine `name` to what it has a part in, or to it from what it reads.
    pub(crate) fn routine_links(&self, name: &RelationName, direction: Direction) -> Vec<Link<'_>> {
        let routine = Relation::routine(name.clone()).rows();
        let mut links = match direction {
            Direction::Downstream => self.links_from_routine(&routine),
            Direction::Upstream => self.links_into_routine(&routine),
        };
        links.sort_by_key(|link| link.kind);
        links
    }

    fn links_from_routine(&self, routine: &Node) -> Vec<Link<'_>> {
        let name = &routine.relation.name;
        let writes = self
            .definitions_of(name)
            .any(|(_, record)| !record.outputs.is_empty());
        let records = &self.facts.records;
        let mut indexes = self.records_of(name).definitions.clone();
        for caller in self.callers(name) {
            // Records are sorted by site, and several may share one.
            let first = records.partition_point(|record| record.site < *caller.site);
            let count = records[first..].partition_point(|record| record.site == *caller.site);
            indexes.extend(first as u32..(first + count) as u32);
        }
        let mut links = Vec::new();
        for index in indexes {
            let record = &records[index as usize];
            let is_own = record.routine_name() == Some(name);
            let flows = record
                .flows
                .iter()
                .map(|flow| (&flow.target, flow.kind, &flow.via));
            let constants = record
                .constants
                .iter()
                .map(|(target, via)| match target.column {
                    Some(_) => (target, EdgeKind::Transformation, via),
                    None => (target, EdgeKind::Rows, via),
                });
            let earlier = links.len();
            for (target, kind, via) in flows.chain(constants) {
                let mut steps: Vec<_> = record.steps_at(via).collect();
                let call = steps.iter().rposition(|step| runs(step, name));
                if is_own || call.is_some() {
                    // The steps before the call make its arguments.
                    steps.truncate(call.map_or(steps.len(), |call| call + 1));
                    links.push(link(routine, target, kind, &record.site, steps));
                }
            }
            // What a caller makes of a result that has no source is not known, so all its outputs count.
            let is_untraced = !writes && links.len() == earlier;
            for rows in record.outputs.iter().filter(|_| is_own || is_untraced) {
                links.push(link(
                    routine,
                    rows,
                    EdgeKind::Rows,
                    &record.site,
                    Vec::new(),
                ));
            }
        }
        links
    }

    fn links_into_routine(&self, routine: &Node) -> Vec<Link<'_>> {
        let name = &routine.relation.name;
        let is_partial = self
            .definitions_of(name)
            .any(|(_, record)| record.gap.is_some());
        let related = self.records_of(name);
        let mut links = Vec::new();
        for index in &(&related.definitions | &related.callers) | &related.passers {
            let record = &self.facts.records[index as usize];
            // Only with its trigger does a function know what NEW is.
            let is_its_trigger = record.kind == StatementKind::CreateTrigger
                && record
                    .routine
                    .as_ref()
                    .is_some_and(|(_, signature)| signature.table.is_some())
                && record
                    .calls
                    .first()
                    .is_some_and(|call| call.routine == *name);
            let is_own = is_its_trigger || record.routine_name() == Some(name);
            if is_own {
                for read in &record.body_reads {
                    links.push(link(&read.node, routine, read.kind, &read.site, Vec::new()));
                }
            }
            // A call's arguments can complete the dynamic SQL that the definition alone leaves open.
            for flow in record.flows.iter().filter(|_| is_own || is_partial) {
                let steps: Vec<_> = record.steps_at(&flow.via).collect();
                if is_own
                    || steps
                        .iter()
                        .any(|step| step.site.is_some() && runs(step, name))
                {
                    links.push(link(&flow.source, routine, flow.kind, &record.site, steps));
                }
            }
        }
        links
    }
}

/// Whether `step` comes out of the routine `name`, or holds a call of it. One whose body is not read has no step.
pub(crate) fn runs(step: &Transformation, name: &RelationName) -> bool {
    if let Some(site) = &step.site {
        return site.routine == *name;
    }
    let (sql, name) = (step.sql.to_lowercase(), name.table().to_lowercase());
    sql.match_indices(&name).any(|(at, _)| {
        let after = sql[at + name.len()..].trim_start_matches(['"', '`', ' ']);
        after.starts_with('(') && !sql[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

fn link<'g>(
    source: &Node,
    target: &Node,
    kind: EdgeKind,
    site: &'g Site,
    via: Vec<&'g Transformation>,
) -> Link<'g> {
    Link {
        source_path: FieldPath::default(),
        target_path: FieldPath::default(),
        source: source.clone(),
        target: target.clone(),
        kind,
        site,
        via,
        uncertain: false,
        sharing: None,
    }
}
