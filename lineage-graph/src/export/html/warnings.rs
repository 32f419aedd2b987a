//! The caveats that the answers of a page can have, and what brings each one into an answer.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use serde_json::{Value, json};

use super::List;
use super::citations::Citations;
use super::contents::Contents;
use crate::caveat::{Caveat, unknown_calls};
use crate::graph::{FlowId, Graph};
use crate::node::Node;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Warning<'g> {
    /// The record at this index was not fully analysed.
    Gap(u32),
    /// The record at this index calls a routine whose body is unknown.
    UnknownCall(u32, &'g RelationName),
}

pub(super) struct Warnings<'g> {
    graph: &'g Graph,
    /// All of them, in the order of their statements.
    all: List<Warning<'g>>,
    /// Those of each routine's definitions, and of the calls of it if it is unknown.
    by_routine: HashMap<&'g RelationName, BTreeSet<usize>>,
    /// The records that call an unknown function and give a node a value with no source.
    by_constant: HashMap<&'g Node, Vec<u32>>,
}

impl<'g> Warnings<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut all = List::default();
        let mut by_routine: HashMap<_, BTreeSet<usize>> = HashMap::new();
        let mut by_constant: HashMap<_, Vec<u32>> = HashMap::new();
        for (index, record) in (0..).zip(&graph.facts.records) {
            let mut add = |warning, called: Option<&'g RelationName>| {
                let (at, _) = all.insert_full(warning);
                for routine in called.into_iter().chain(record.routine_name()) {
                    by_routine.entry(routine).or_default().insert(at);
                }
            };
            if record.gap.is_some() {
                add(Warning::Gap(index), None);
            }
            for call in unknown_calls(record) {
                add(
                    Warning::UnknownCall(index, &call.routine),
                    Some(&call.routine),
                );
            }
            if unknown_calls(record).next().is_some() {
                for (target, _) in &record.constants {
                    by_constant.entry(&**target).or_default().push(index);
                }
            }
        }
        Self {
            graph,
            all,
            by_routine,
            by_constant,
        }
    }

    /// Those of an answer that passes `flows`. If it goes upstream, `traced` is the node whose sources they lead to.
    pub fn along(&self, flows: Vec<FlowId>, traced: Option<Node>) -> BTreeSet<usize> {
        let mut paths: HashMap<u32, Vec<&[usize]>> = HashMap::new();
        for id in flows {
            let via = &self.graph.flow(id).via;
            paths.entry(id.record).or_default().push(via);
        }
        let makers = traced.as_ref().and_then(|node| self.by_constant.get(node));
        for &index in makers.into_iter().flatten() {
            paths.entry(index).or_default();
        }
        let traced = HashSet::from_iter(traced);
        let mut warnings = BTreeSet::new();
        for (index, paths) in paths {
            let record = &self.graph.facts.records[index as usize];
            if !paths.is_empty() {
                warnings.extend(self.all.get_index_of(&Warning::Gap(index)));
            }
            if unknown_calls(record).next().is_some() {
                for call in self.graph.unknown_calls_on(record, paths, &traced) {
                    warnings.extend(
                        self.all
                            .get_index_of(&Warning::UnknownCall(index, &call.routine)),
                    );
                }
            }
        }
        warnings
    }

    /// Those of an answer that starts at `routine`.
    pub fn of_routine(&self, routine: &RelationName) -> impl Iterator<Item = usize> {
        self.by_routine.get(routine).into_iter().flatten().copied()
    }

    /// Each node that a question can start at, with the gaps that may use it, if there are any.
    pub fn mentions(&self, contents: &Contents) -> Vec<(usize, Vec<usize>)> {
        let starts: Vec<Node> = contents.starts().cloned().collect();
        let mut mentions = Vec::new();
        for (node, records) in self.graph.gaps_by_node(&starts).into_iter().enumerate() {
            if !records.is_empty() {
                let warning = |index| self.all.get_index_of(&Warning::Gap(index));
                mentions.push((node, records.into_iter().filter_map(warning).collect()));
            }
        }
        mentions
    }

    pub fn list(&self, contents: &Contents, citations: &mut Citations) -> Vec<Value> {
        let mut list = Vec::new();
        for &warning in &self.all {
            let (index, called) = match warning {
                Warning::Gap(index) => (index, None),
                Warning::UnknownCall(index, routine) => (index, Some(routine)),
            };
            let record = &self.graph.facts.records[index as usize];
            let call = unknown_calls(record).find(|call| Some(&call.routine) == called);
            let caveat = match (call, &record.gap) {
                (Some(call), _) => Caveat::of_unknown_call(record, call),
                (None, Some(gap)) => Caveat::of_gap(record, gap, None),
                (None, None) => unreachable!("a warning is about a call or a gap"),
            };
            let gap = record.gap.as_ref().filter(|_| call.is_none());
            list.push(json!({
                "place": citations.place(&record.site),
                "status": caveat.status,
                "message": caveat.message,
                "relations": match called {
                    Some(routine) => Vec::from_iter(contents.routine(routine)),
                    None => contents.subjects(record),
                },
                "mayUseAnything": gap.is_some_and(|gap| gap.words.is_none()),
            }));
        }
        list
    }
}
