//! What an answer says of the statements that were not fully analysed.

use std::fmt;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;
use lineage_core::name::{Printable, RelationName};
use lineage_core::result::{BodyKind, Call, Status};
use serde::Serialize;

use crate::facts::Record;
use crate::gap::{Gap, NodesByWord};
use crate::graph::{FlowId, Graph};
use crate::node::{Node, Site};
use crate::routine::runs;

/// A statement that failed, is partial or calls a function whose body is unknown, and that an answer may rest on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Caveat {
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// Whether it failed or is partial. One that only calls an unknown function is complete.
    pub status: Status,
    /// What its analysis lacks.
    pub message: String,
    /// A name of the answer that occurs in what was not analysed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mentions: Option<String>,
    /// The routine that it defines, or the unknown one that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routine: Option<RelationName>,
}

impl Caveat {
    pub(crate) fn of_gap(record: &Record, gap: &Gap, mentioned: Option<&Node>) -> Self {
        Self {
            site: record.site.clone(),
            status: gap.status,
            message: gap.message.clone(),
            mentions: mentioned.map(Node::to_string),
            routine: record.routine_name().cloned(),
        }
    }

    pub(crate) fn of_unknown_call(record: &Record, call: &Call) -> Self {
        Self {
            site: record.site.clone(),
            status: Status::Complete,
            message: "its body is not at hand, so what it reads and writes is not analysed".into(),
            mentions: None,
            routine: Some(call.routine.clone()),
        }
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, &self.routine) {
            (Status::Failed, _) => write!(f, "{} failed", self.site)?,
            (Status::Complete, Some(routine)) => write!(f, "{} calls {routine}", self.site)?,
            _ => write!(f, "{} is partial", self.site)?,
        }
        write!(f, ": {}", Printable(&self.message))?;
        self.mentions
            .iter()
            .try_for_each(|name| write!(f, "; it may use {name}"))
    }
}

impl Graph {
    /// Every statement that failed or is partial.
    pub fn caveats(&self) -> Vec<Caveat> {
        let gaps = self.gaps();
        gaps.map(|(_, record, gap)| Caveat::of_gap(record, gap, None))
            .collect()
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = (u32, &Record, &Gap)> {
        let records = (0..).zip(&self.facts.records);
        records.filter_map(|(index, record)| Some((index, record, record.gap.as_ref()?)))
    }

    /// The statements that failed, and the partial ones that are among the `used` records or may use one of `nodes`.
    pub(crate) fn caveats_of(&self, nodes: &[Node], used: &HashSet<u32>) -> Vec<Caveat> {
        let routine_gaps = self.routine_gaps();
        // A statement of an older log fails to find a column by the name that it had then.
        let mut nodes = nodes.to_vec();
        let former: Vec<Node> = nodes
            .iter()
            .flat_map(|node| self.former_names_of(node))
            .collect();
        nodes.extend(former);
        let nodes = NodesByWord::new(&nodes);
        let mut caveats = Vec::new();
        for (index, record, gap) in self.gaps() {
            let may_use = may_use_test(record, gap, &routine_gaps);
            let mentioned = nodes.first(gap, record.trigger_table.as_deref(), may_use);
            if gap.status == Status::Failed || mentioned.is_some() || used.contains(&index) {
                caveats.push(Caveat::of_gap(record, gap, mentioned));
            }
        }
        caveats
    }

    /// For each of `nodes`, the records whose gaps may use it. Those that may use any name at all are left out.
    pub(crate) fn gaps_by_node(&self, nodes: &[Node]) -> Vec<Vec<u32>> {
        let routine_gaps = self.routine_gaps();
        let mut tables: IndexMap<Node, Vec<usize>> = IndexMap::new();
        for (index, node) in nodes.iter().enumerate() {
            tables.entry(node.relation.rows()).or_default().push(index);
        }
        // A gap is tried only on the tables that it may name, since most tables have an `id` and most gaps name one.
        let table_rows: Vec<Node> = tables.keys().cloned().collect();
        let by_word = NodesByWord::new(&table_rows);
        let mut users = vec![Vec::new(); nodes.len()];
        for (index, record, gap) in self.gaps() {
            let Some(words) = &gap.words else {
                continue;
            };
            let may_use = may_use_test(record, gap, &routine_gaps);
            let named = by_word.candidates(words, record.trigger_table.as_deref());
            let mut candidates: HashSet<usize> = named.flatten().copied().collect();
            for mention in &record.mentions {
                candidates.extend(tables.get_index_of(&mention.node.relation.rows()));
            }
            if !gap.computed_names.is_empty() {
                candidates.extend(0..tables.len());
            }
            for &node in candidates.into_iter().flat_map(|table| &tables[table]) {
                let own = &nodes[node];
                if may_use(own) || self.former_names_of(own).iter().any(&may_use) {
                    users[node].push(index);
                }
            }
        }
        users
    }

    fn routine_gaps(&self) -> RoutineGaps<'_> {
        let mut routine_gaps = RoutineGaps::new();
        for (_, record, gap) in self.gaps() {
            if let Some(name) = record.routine_name() {
                routine_gaps.entry(name).or_default().push(gap);
            }
        }
        routine_gaps
    }

    /// The column `node` by each name that it had before.
    fn former_names_of(&self, node: &Node) -> Vec<Node> {
        let (mut former, mut name) = (Vec::new(), node.column.clone());
        let definition = name.as_ref().and_then(|_| self.definition(&node.relation));
        for (from, to) in definition
            .iter()
            .flat_map(|facts| facts.former_names.columns.iter().rev())
        {
            if *to == name {
                name = Some(from.clone());
                former.push(node.relation.column(from.clone()));
            }
        }
        former
    }

    /// The unknown functions that `flows` pass through, or that give one of the `traced` nodes a value with no source.
    ///
    /// Those nodes are the ones whose origin is asked: `SELECT enigma() AS e` has no flow, and e rests on `enigma`.
    pub(crate) fn unknown_calls_along(
        &self,
        flows: &HashSet<FlowId>,
        traced: &HashSet<&Node>,
    ) -> Vec<Caveat> {
        let traced: HashSet<Node> = traced.iter().map(|node| node.whole()).collect();
        let mut paths: HashMap<u32, Vec<&[usize]>> = HashMap::new();
        for &id in flows
            .iter()
            .filter(|&&id| !self.record(id).calls.is_empty())
        {
            paths.entry(id.record).or_default().push(&self.flow(id).via);
        }
        let mut caveats = Vec::new();
        for (index, record) in (0..)
            .zip(&self.facts.records)
            .filter(|(_, record)| !record.calls.is_empty())
        {
            let paths = paths.remove(&index).unwrap_or_default();
            let calls = self.unknown_calls_on(record, paths, &traced);
            caveats.extend(calls.map(|call| Caveat::of_unknown_call(record, call)));
        }
        caveats
    }

    /// As [`Graph::unknown_calls_along`], for one `record` and the steps of those of its flows that are on the way.
    pub(crate) fn unknown_calls_on<'r>(
        &self,
        record: &'r Record,
        mut paths: Vec<&'r [usize]>,
        traced: &HashSet<Node>,
    ) -> impl Iterator<Item = &'r Call> + use<'r> {
        // A constant that goes into a temporary table may reach the answer through that, which is not shown.
        let is_on_the_way = !paths.is_empty() && !traced.is_empty();
        for (target, via) in &record.constants {
            if traced.contains(&**target) || (is_on_the_way && !self.shows(&target.relation)) {
                paths.push(via);
            }
        }
        let steps: HashSet<_> = paths.iter().flat_map(|via| record.steps_at(via)).collect();
        unknown_calls(record).filter(move |call| steps.iter().any(|step| runs(step, &call.routine)))
    }

    /// The calls of `routine`, if it is unknown, and those of unknown functions in its body.
    pub(crate) fn unknown_calls_of(&self, routine: &RelationName) -> Vec<Caveat> {
        let mut caveats = Vec::new();
        for record in &self.facts.records {
            for call in unknown_calls(record) {
                if call.routine == *routine || record.routine_name() == Some(routine) {
                    caveats.push(Caveat::of_unknown_call(record, call));
                }
            }
        }
        caveats
    }
}

pub(crate) fn unknown_calls(record: &Record) -> impl Iterator<Item = &Call> {
    record
        .calls
        .iter()
        .filter(|call| call.body == BodyKind::Unknown)
}

/// The gaps in the definitions of each routine.
type RoutineGaps<'g> = HashMap<&'g RelationName, Vec<&'g Gap>>;

/// A test of whether the `gap` of `record` may use a node.
fn may_use_test<'a>(
    record: &'a Record,
    gap: &'a Gap,
    routine_gaps: &'a RoutineGaps,
) -> impl Fn(&Node) -> bool {
    let mentions = record.mentions.iter();
    let scope: HashSet<_> = mentions.map(|mention| &mention.node.relation).collect();
    move |node| match &record.trigger_table {
        Some(table) if table.relation == node.relation => {
            trigger_may_use(record, gap, routine_gaps, node)
        }
        _ => gap.may_use(node, scope.contains(&node.relation)),
    }
}

/// Whether what is not read of `trigger`, or of the routines that it runs, may use `node` of its own table.
fn trigger_may_use(trigger: &Record, gap: &Gap, routine_gaps: &RoutineGaps, node: &Node) -> bool {
    let has_no_body = |call: &Call| call.body != BodyKind::Read;
    let called = trigger
        .calls
        .iter()
        .filter_map(|call| routine_gaps.get(&call.routine));
    trigger.calls.first().is_some_and(has_no_body)
        || gap.may_use_in_trigger(node)
        || called.flatten().any(|gap| gap.may_use_in_trigger(node))
}
