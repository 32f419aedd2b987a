//! Turns a finished [`Analysis`] into an owned [`Statement`].

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

use crate::analysis::{Analysis, MentionKind, Output};
use crate::diagnostics::{Category, Clause, Note};
use crate::edge_set::{TracedEdges, TracedPath};
use crate::fields::FieldPath;
use crate::influence;
use crate::name::RelationName;
use crate::result::{
    Constant, Edge, EdgeKind, Endpoint, Reference, Statement, StatementKind, Status,
};
use crate::routine::assigned_variables;
use crate::schema::Schema;
use crate::session::SessionState;
use crate::span::{Span, Text, TokenIndex};
use crate::symbol::Symbol;
use crate::trace::{Certainty, Input, NodeId, Part, Storage, StoredId, Trace};

/// Room for more is not made in advance, since the limit on a result's size may yet refuse them.
const MAX_RESERVED_EDGES: usize = 1024;

/// The end of some edges.
#[derive(Clone, Copy)]
pub(crate) enum EdgeTarget {
    Leaf(NodeId),
    ResultColumn(usize),
    ResultRows,
}

impl Analysis {
    /// The result of the statement between `span` and `end`. Its variables go to `session`.
    pub fn finish(
        mut self,
        text: &dyn Text,
        span: Span,
        end: Span,
        session: &mut SessionState,
    ) -> Statement {
        let status = if self.is_inert {
            Status::Skipped
        } else {
            Status::Complete
        };
        let mut statement = Statement::empty(self.kind, status, span, end);
        let outputs = std::mem::take(&mut self.outputs);
        let mut targets = Vec::new();
        for output in &outputs {
            self.gather_targets(output, &mut targets);
        }
        let mut roots: Vec<NodeId> = targets.iter().map(|&(_, value)| value).collect();
        let variable_roots = self.variable_roots();
        roots.extend(&variable_roots);

        let mut endpoints = EndpointMaker::new(&self.trace);
        let result_names = self.result_names.iter();
        statement.columns = result_names.map(|&name| endpoints.shared(name)).collect();
        let mut traced = TracedEdges::new(
            &self.trace,
            text,
            self.wants_constants,
            &mut self.budget,
            &roots,
        );
        traced.place_steps(None);
        let edge_counts = targets.iter().map(|&(_, value)| traced.edge_count(value));
        statement
            .edges
            .reserve(edge_counts.sum::<usize>().min(MAX_RESERVED_EDGES));
        for &(target, value) in &targets {
            let target = endpoints.target(target, &statement.columns);
            let mut steps = 0;
            for (path, more_paths) in traced.edges(value) {
                let mut via = Vec::new();
                for step in traced.via(path) {
                    via.push(step);
                }
                steps += via.len() / 4;
                let target = target.clone();
                match endpoints.source(path) {
                    Some(source) => {
                        let mut edge = edge(source, target, path, via, more_paths);
                        edge.functions = traced.functions(path);
                        edge.set_fields(&traced.field_map(path));
                        let edges = match self.trace.as_leaf(path.leaf) {
                            Some((_, Part::LaterColumns)) => &mut statement.whole_rows,
                            _ => &mut statement.edges,
                        };
                        edges.push(edge);
                    }
                    None => statement.constants.push(Constant { target, via }),
                }
            }
            if !traced.afford(steps) {
                break;
            }
        }
        if traced.has_fields() {
            statement.edges = Edge::merge_alike(statement.edges);
        }
        let variables = assigned_variables(&self.variables, &variable_roots, &traced, &self.trace);
        statement.transformations = traced.into_transformations();
        statement.reads = reads(&statement.edges, &self.called.reads);
        statement.references = endpoints.references(&self.references, text);
        let is_relation = |reference: &mut Reference| reference.endpoint.is_rows();
        statement.relations = statement.references.extract_if(.., is_relation).collect();
        if self.wants_refresh {
            let targets = outputs.len() - 1 + usize::from(self.kind == StatementKind::Select);
            let overlaps = self.overlaps(&session.schema);
            statement.refresh = Some(self.refresh(&statement.reads, &overlaps, targets > 1, text));
        }
        if self.budget.is_exhausted() {
            let message = "the result would have more columns, paths or text than the limit `result_size` allows";
            return self.fail(Category::LimitExceeded, message.into(), 0, text, span, end);
        }

        let steps = &statement.transformations;
        if steps.iter().any(|step| step.op.set_operation().is_some()) {
            for edge in &mut statement.edges {
                let mut via = edge.via.iter();
                edge.set_operation = via.find_map(|&step| steps[step].op.set_operation());
            }
        }
        for (name, variable) in variables {
            session.set_variable(name, variable);
        }
        let written = outputs.iter().filter_map(|output| output.relation);
        statement.writes = distinct(written.map(|id| &self.trace.stored(id).name));
        for ((_, stored), is_only) in self.trace.relations().zip(&self.is_only) {
            if *is_only == Some(true) {
                statement.only.push(stored.name.clone());
            }
        }
        statement.calls = self.placed_calls(text);
        // A definition has run its body only for a trial, and has kept none of that DDL.
        for change in &self.changes {
            let conditional = self.called.conditional_changes.swap_take(&change.relation);
            statement.conditional_changes.extend(conditional);
        }
        statement.changes = self.changes;
        statement.files = self.files.into_iter().collect();
        (statement.diagnostics, statement.diagnostics_omitted) = self.diagnostics.finish(text);
        if !statement.diagnostics.is_empty() {
            statement.status = Status::Partial;
        }
        if let Some(body) = self.called.own_body {
            statement.add_references(body.references.into_iter());
            statement.add_diagnostics(body.diagnostics.into_iter());
            statement.body = body.statements;
        }
        statement
    }

    /// The result of a statement that has no analysis. The diagnostics and changes so far are kept.
    pub fn fail(
        mut self,
        category: Category,
        message: String,
        place: TokenIndex,
        text: &dyn Text,
        span: Span,
        end: Span,
    ) -> Statement {
        let mut statement = Statement::empty(self.kind, Status::Failed, span, end);
        self.diagnostics.push_fatal(
            Note {
                category,
                clause: Clause::Statement,
                reference: None,
                message,
            },
            place,
        );
        (statement.diagnostics, statement.diagnostics_omitted) = self.diagnostics.finish(text);
        statement.changes = self.changes;
        statement
    }

    /// The columns and relations that the statement refers to, in the order of its text.
    pub(crate) fn placed_references(&self, text: &dyn Text) -> Vec<Reference> {
        EndpointMaker::new(&self.trace).references(&self.references, text)
    }

    /// Pairs each partition or child table of the statement with each of its tables that also has those rows.
    fn overlaps(&self, schema: &Schema) -> Vec<(StoredId, StoredId)> {
        let mut overlaps = Vec::new();
        for (part, stored) in self.trace.relations() {
            let ancestors = schema.find_relation(stored).map(|id| schema.ancestors(id));
            for ancestor in ancestors.unwrap_or_default() {
                let whole = self.trace.id_of(&schema.stored(ancestor));
                overlaps.extend(whole.map(|whole| (part, whole)));
            }
        }
        overlaps
    }

    /// Adds each target of `output` with the one node that holds all its paths.
    pub(crate) fn gather_targets(
        &mut self,
        output: &Output,
        targets: &mut Vec<(EdgeTarget, NodeId)>,
    ) {
        let values = output.columns.iter().map(|&(_, value)| value);
        let roots = output.rows.iter().copied().chain(values.clone());
        let (influences, visited) = influence::reached_from(&self.trace, roots);
        self.afford(visited);
        let rows = self.trace.value(None, influences);
        let Some(relation) = output.relation else {
            targets.reserve(output.columns.len() + 1);
            for (position, value) in values.enumerate() {
                targets.push((EdgeTarget::ResultColumn(position), value));
            }
            targets.push((EdgeTarget::ResultRows, rows));
            return;
        };
        // An upsert or a MERGE can give one column several values.
        let mut inputs: IndexMap<NodeId, SmallVec<[Input; 1]>, DefaultHashBuilder> =
            IndexMap::default();
        for &(leaf, value) in &output.columns {
            let input = Input::new(value, EdgeKind::Identity);
            inputs.entry(leaf).or_default().push(input);
        }
        for (leaf, inputs) in inputs {
            let value = match inputs[..] {
                [only] => only.node,
                _ => self.trace.value(None, inputs),
            };
            targets.push((EdgeTarget::Leaf(leaf), value));
        }
        targets.push((
            EdgeTarget::Leaf(self.trace.leaf(relation, Part::Rows)),
            rows,
        ));
    }
}

fn edge(
    source: Endpoint,
    target: Endpoint,
    path: TracedPath,
    via: Vec<usize>,
    more_paths: bool,
) -> Edge {
    Edge {
        source,
        target,
        kind: path.kind,
        via,
        set_operation: None,
        ambiguous: path.certainty == Certainty::Ambiguous,
        assumed: path.certainty == Certainty::Assumed,
        more_paths,
        functions: Vec::new(),
        keeps_fields: false,
        without: Vec::new(),
        array_at: None,
    }
}

/// The relations that are read: first those in a FROM, each of which has a `rows` edge, and then those that only
/// give values. The target of `INSERT ... ON CONFLICT (k) DO NOTHING` is not read, though k decides rows.
fn reads(edges: &[Edge], of_routines: &[RelationName]) -> Vec<RelationName> {
    let in_from = edges.iter().filter(|edge| edge.kind == EdgeKind::Rows);
    let others = edges.iter().filter(|edge| edge.kind <= EdgeKind::Join);
    distinct(
        in_from
            .chain(others)
            .filter_map(|edge| edge.source.relation.as_ref())
            .chain(of_routines),
    )
}

fn distinct<'a>(names: impl Iterator<Item = &'a RelationName>) -> Vec<RelationName> {
    let mut distinct = IndexSet::<&RelationName, DefaultHashBuilder>::default();
    for name in names {
        // Edges come in runs of one relation.
        if distinct.last() != Some(&name) {
            distinct.insert(name);
        }
    }
    distinct.into_iter().cloned().collect()
}

/// Makes endpoints, which share one allocation for each name.
struct EndpointMaker<'a> {
    trace: &'a Trace,
    shared: Vec<Option<Arc<str>>>,
}

impl<'a> EndpointMaker<'a> {
    fn new(trace: &'a Trace) -> Self {
        Self {
            trace,
            shared: vec![None; trace.symbols.len()],
        }
    }

    fn shared(&mut self, symbol: Symbol) -> Arc<str> {
        self.shared[symbol.index()]
            .get_or_insert_with(|| self.trace.symbols.get(symbol).into())
            .clone()
    }

    fn target(&mut self, target: EdgeTarget, result: &[Arc<str>]) -> Endpoint {
        match target {
            EdgeTarget::Leaf(leaf) => self.leaf(leaf),
            EdgeTarget::ResultColumn(position) => Endpoint {
                column: Some(result[position].clone()),
                position: Some(position),
                ..Endpoint::default()
            },
            EdgeTarget::ResultRows => Endpoint::default(),
        }
    }

    fn leaf(&mut self, leaf: NodeId) -> Endpoint {
        let (relation, part) = self
            .trace
            .as_leaf(leaf)
            .expect("only leaves are written or referred to");
        self.endpoint(relation, part)
    }

    fn endpoint(&mut self, relation: StoredId, part: Part) -> Endpoint {
        let stored = self.trace.stored(relation);
        Endpoint {
            relation: Some(stored.name.clone()),
            column: if let Part::Column(name) = part {
                Some(self.shared(name))
            } else {
                None
            },
            path: FieldPath::default(),
            position: None,
            wildcard: matches!(part, Part::Wildcard | Part::Ordinal(_)),
            ordinal: if let Part::Ordinal(ordinal) = part {
                Some(ordinal as usize)
            } else {
                None
            },
            external: stored.storage == Storage::External,
            temporary: stored.storage == Storage::Temporary,
        }
    }

    /// Where `path` starts, unless that is at a step with no source.
    fn source(&mut self, path: TracedPath) -> Option<Endpoint> {
        let (relation, part) = self.trace.as_leaf(path.leaf)?;
        Some(self.endpoint(relation, part))
    }

    /// The columns and relations that the statement refers to, in the order of its text.
    fn references(
        &mut self,
        mentions: &HashMap<NodeId, (TokenIndex, MentionKind)>,
        text: &dyn Text,
    ) -> Vec<Reference> {
        let mut mentions: Vec<_> = mentions
            .iter()
            .map(|(&leaf, &(place, mention))| (place, leaf, mention))
            .collect();
        mentions.sort_unstable_by_key(|&(place, leaf, _)| (place, leaf.index()));
        let places: Vec<TokenIndex> = mentions.iter().map(|&(place, ..)| place).collect();
        let mut references = Vec::with_capacity(mentions.len());
        for ((_, leaf, mention), span) in mentions.into_iter().zip(text.spans(&places)) {
            references.push(Reference {
                endpoint: self.leaf(leaf),
                span,
                star: mention == MentionKind::Star,
            });
        }
        references
    }
}
