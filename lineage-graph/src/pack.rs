//! A graph as bytes that load many times faster than its JSON, for a cache.
//!
//! Most of a graph is repeats: the same nodes, steps and sorts of flow. Each is written once, and then by its number.

use std::collections::BTreeMap;
use std::sync::Arc;

use lineage_core::data_type::DataType;
use lineage_core::result::Transformation;
use lineage_core::span::Span;
use serde::{Deserialize, Serialize};

use crate::facts::{Facts, Flow, Mention};
use crate::graph::Graph;
use crate::node::{Node, Relation};

/// The part that is JSON, so that a new field of the facts needs no code here.
#[derive(Serialize, Deserialize)]
struct Described {
    /// Without what [`Numbered`] has.
    facts: Facts,
    relations: Vec<Relation>,
    names: Vec<Arc<str>>,
    types: Vec<Option<DataType>>,
    /// With their hashes of what is masked.
    steps: Vec<(Transformation, Option<u64>)>,
    files: Vec<Arc<str>>,
    /// Each between two nodes that stand for any.
    flows: Vec<Flow>,
}

/// The part that is indexes of the lists in [`Described`], and of its own `nodes`.
#[derive(Default, Serialize, Deserialize)]
struct Numbered {
    /// A relation and a name.
    nodes: Vec<(u32, Option<u32>)>,
    /// The names and the types of each definition's columns.
    definitions: Vec<(Option<Vec<u32>>, Vec<u32>)>,
    records: Vec<NumberedRecord>,
}

#[derive(Default, Serialize, Deserialize)]
struct NumberedRecord {
    outputs: Vec<u32>,
    /// Each with its span and the name of its file, in which equal steps differ.
    steps: Vec<(u32, Option<Span>, Option<u32>)>,
    /// A source, a target and a flow.
    flows: Vec<[u32; 3]>,
    /// A node, a line, a column, and whether it is by a star.
    mentions: Vec<(u32, u32, u32, bool)>,
}

/// Numbers values as they come.
struct Table<T>(BTreeMap<T, u32>);

impl<T: Ord> Table<T> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn number(&mut self, value: T) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(value).or_insert(next)
    }

    fn into_list(self) -> Vec<T> {
        let mut all: Vec<(T, u32)> = self.0.into_iter().collect();
        all.sort_unstable_by_key(|(_, number)| *number);
        all.into_iter().map(|(value, _)| value).collect()
    }
}

impl Graph {
    /// Bytes that only this release is sure to read. They hold the hashes of what is masked.
    #[doc(hidden)]
    pub fn pack(&self) -> Vec<u8> {
        let mut facts = self.facts.clone();
        let mut numbered = Numbered::default();
        let (mut relations, mut names, mut types) = (Table::new(), Table::new(), Table::new());
        let (mut steps, mut files, mut flows) = (Table::new(), Table::new(), Table::new());
        for definition in &mut facts.relations {
            let columns = definition.columns.take();
            let columns = columns.map(|all| all.into_iter().map(|it| names.number(it)).collect());
            let own_types = definition.types.drain(..).map(|it| types.number(it));
            numbered.definitions.push((columns, own_types.collect()));
        }
        let mut nodes = hashbrown::HashMap::new();
        let mut number = |node: Arc<Node>| {
            *nodes.entry(node).or_insert_with_key(|node| {
                let Node {
                    relation, column, ..
                } = Node::clone(node);
                let column = column.map(|name| names.number(name));
                numbered.nodes.push((relations.number(relation), column));
                numbered.nodes.len() as u32 - 1
            })
        };
        let any = Arc::new(Relation::stored([""]).rows());
        for record in &mut facts.records {
            let mut own = NumberedRecord::default();
            own.outputs
                .extend(record.outputs.drain(..).map(&mut number));
            for mut step in record.steps.drain(..) {
                let (span, file) = (step.span.take(), step.file.take());
                own.steps.push((
                    steps.number(step),
                    span,
                    file.map(|file| files.number(file)),
                ));
            }
            for mut flow in record.flows.drain(..) {
                let ends = [&mut flow.source, &mut flow.target];
                let [source, target] = ends.map(|end| number(std::mem::replace(end, any.clone())));
                own.flows.push([source, target, flows.number(flow)]);
            }
            for Mention {
                node,
                span,
                by_star,
            } in record.mentions.drain(..)
            {
                own.mentions
                    .push((number(node), span.line, span.column, by_star));
            }
            numbered.records.push(own);
        }
        let with_hash = |step: Transformation| {
            let masked = step.masked;
            (step, masked)
        };
        let described = Described {
            facts,
            relations: relations.into_list(),
            names: names.into_list(),
            types: types.into_list(),
            steps: steps.into_list().into_iter().map(with_hash).collect(),
            files: files.into_list(),
            flows: flows.into_list(),
        };
        let json = serde_json::to_string(&described).expect("the facts have no map");
        postcard::to_stdvec(&(json, numbered)).expect("every list has a length")
    }

    /// The graph that was packed, unless `bytes` are none.
    #[doc(hidden)]
    pub fn unpack(bytes: &[u8]) -> Option<Self> {
        let (json, numbered): (&str, Numbered) = postcard::from_bytes(bytes).ok()?;
        let Described {
            mut facts,
            relations,
            names,
            types,
            steps,
            files,
            flows,
        } = serde_json::from_str(json).ok()?;
        let nodes = each(numbered.nodes, |(relation, column)| {
            let column = match column {
                Some(name) => Some(at(&names, name)?),
                None => None,
            };
            let relation = at(&relations, relation)?;
            Some(Arc::new(Node {
                column,
                ..Relation::rows(&relation)
            }))
        })?;
        for (definition, (columns, own_types)) in
            facts.relations.iter_mut().zip(numbered.definitions)
        {
            if let Some(columns) = columns {
                definition.columns = Some(each(columns, |name| at(&names, name))?);
            }
            definition.types = each(own_types, |index| at(&types, index))?;
        }
        for (record, own) in facts.records.iter_mut().zip(numbered.records) {
            record.outputs = each(own.outputs, |node| at(&nodes, node))?;
            record.steps = each(own.steps, |(index, span, file)| {
                let (mut step, masked) = at(&steps, index)?;
                step.span = span;
                step.file = file.and_then(|file| at(&files, file));
                step.masked = masked;
                Some(step)
            })?;
            record.flows = each(own.flows, |[source, target, flow]| {
                Some(Flow {
                    source: at(&nodes, source)?,
                    target: at(&nodes, target)?,
                    ..at(&flows, flow)?
                })
            })?;
            record.mentions = each(own.mentions, |(node, line, column, by_star)| {
                Some(Mention {
                    node: at(&nodes, node)?,
                    span: Span { line, column },
                    by_star,
                })
            })?;
        }
        Some(facts.into())
    }
}

fn at<T: Clone>(list: &[T], index: u32) -> Option<T> {
    list.get(index as usize).cloned()
}

/// What `convert` makes of each of `items`, in a list with no spare room.
fn each<A, B>(items: Vec<A>, mut convert: impl FnMut(A) -> Option<B>) -> Option<Vec<B>> {
    let mut converted = Vec::with_capacity(items.len());
    for item in items {
        converted.push(convert(item)?);
    }
    Some(converted)
}
