//! Ends the analysis of a statement of a body, and keeps what one of a script has assigned and called.

use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use super::effect::is_read;
use super::flow::{MAX_STEPS, Path, Paths};
use super::{Effect, Field, Flow, Leaf, LeafPart, Texts, Value, Variable};
use crate::analysis::Analysis;
use crate::diagnostics::Diagnostic;
use crate::edge_set::TracedEdges;
use crate::influence;
use crate::name::RelationName;
use crate::report::EdgeTarget;
use crate::result::{BodyKind, Call, EdgeKind, Reference, Statement};
use crate::span::{Spans, Text, TokenIndex};
use crate::trace::{Input, NodeId, Part, Trace};

/// The last value that a statement gives to a variable.
#[derive(Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub value: NodeId,
    pub texts: Texts,
}

/// What the routines that a statement runs add to it, besides paths.
#[derive(Debug, Default)]
pub(crate) struct CalledCode {
    pub calls: Vec<(RelationName, BodyKind, TokenIndex)>,
    pub reads: Vec<RelationName>,
    pub conditional_changes: IndexSet<RelationName, DefaultHashBuilder>,
    pub raised: Vec<NodeId>,
    pub uses_texts: bool,
    pub uses_session: bool,
    pub own_body: Option<OwnBody>,
}

/// What a body adds to the statement that holds its text: a definition, or DO.
#[derive(Debug, Default)]
pub struct OwnBody {
    /// The result of each of its statements.
    pub statements: Vec<Statement>,
    /// What they name.
    pub references: Vec<Reference>,
    /// Their gaps.
    pub diagnostics: Vec<Diagnostic>,
}

impl Analysis {
    /// Assigns `value` to the variable `name`. That of a session starts with `@`.
    pub fn assign_variable(&mut self, name: &str, value: NodeId, texts: Texts) {
        self.variables.retain(|other| other.name != name);
        self.variables.push(Assignment {
            name: name.into(),
            value,
            texts,
        });
    }

    /// What this statement has assigned to the variable `name`.
    pub fn assigned(&self, name: &str) -> Option<(NodeId, &Texts)> {
        let assignment = self
            .variables
            .iter()
            .find(|assignment| assignment.name == name)?;
        Some((assignment.value, &assignment.texts))
    }

    /// Records that the statement runs `routine`, at `place`.
    pub fn note_call(&mut self, routine: &RelationName, body: BodyKind, place: TokenIndex) {
        if self.called.calls.iter().all(|(other, ..)| other != routine) {
            self.called.calls.push((routine.clone(), body, place));
        }
    }

    /// Takes over what a routine that is run at `place` does besides its paths. `raised` is its errors' messages.
    pub fn note_summary(&mut self, summary: &Effect, raised: NodeId, place: TokenIndex) {
        // A caller is told of each function that could not be looked into, however deep it lies.
        for call in summary
            .calls
            .iter()
            .filter(|call| call.body != BodyKind::Read)
        {
            self.note_call(&call.routine, call.body, place);
        }
        let conditional = summary.conditional_changes.iter().cloned();
        self.called.conditional_changes.extend(conditional);
        self.files.extend(summary.files.iter().cloned());
        self.called.raised.push(raised);
        self.called.uses_texts |= summary.uses_texts;
        self.called.uses_session |= summary.uses_session;
    }

    /// Counts relations as read, whether or not what is read of them goes anywhere.
    pub fn note_reads(&mut self, summary: &Effect) {
        self.called.reads.extend(summary.reads.iter().cloned());
    }

    /// Makes `body` a part of this statement's own text.
    pub fn add_own_body(&mut self, body: OwnBody) {
        let own = self.called.own_body.get_or_insert_default();
        own.statements.extend(body.statements);
        own.references.extend(body.references);
        own.diagnostics.extend(body.diagnostics);
    }

    /// What the statement, whose `text` is in `file`, does, or `None` if that is past the limit `result_size`.
    pub fn into_effect(mut self, text: &dyn Text, file: Option<&Arc<str>>) -> Option<Effect> {
        let outputs = std::mem::take(&mut self.outputs);
        let mut targets = Vec::new();
        for output in &outputs {
            self.gather_targets(output, &mut targets);
        }
        let variables = self.variable_roots();
        let raised = std::mem::take(&mut self.called.raised).into_iter();
        let raised = self.trace.value(
            None,
            raised.map(|node| Input::new(node, EdgeKind::Identity)),
        );
        let mut roots: Vec<NodeId> = targets.iter().map(|&(_, value)| value).collect();
        roots.extend(variables.iter().chain([&raised]));

        let mut effect = Effect::default();
        let mut fields = Vec::new();
        let mut traced = TracedEdges::new(
            &self.trace,
            text,
            self.wants_constants,
            &mut self.budget,
            &roots,
        );
        traced.place_steps(file);
        for &(target, value) in &targets {
            let flow = flow_into(value, &traced, &self.trace);
            for (leaf, kind) in flow.sources() {
                if is_read(kind) && !leaf.is_parameter() {
                    effect.reads.insert(leaf.stored.name.clone());
                }
            }
            match target {
                EdgeTarget::ResultRows => effect.rows = flow,
                EdgeTarget::ResultColumn(position) => {
                    let name = Some(self.trace.symbols.get(self.result_names[position]))
                        .filter(|name| *name != "*");
                    fields.push(Field {
                        name: name.map(Arc::from),
                        flow,
                    });
                }
                EdgeTarget::Leaf(leaf) => {
                    let Leaf { stored, part } = leaf_of(leaf, &self.trace)?;
                    let write = effect.writes.entry(stored).or_default();
                    match part {
                        LeafPart::Rows => write.rows = flow,
                        part => _ = write.columns.insert(part, flow),
                    }
                }
            }
        }
        effect.raised = flow_into(raised, &traced, &self.trace);
        effect.variables.extend(assigned_variables(
            &self.variables,
            &variables,
            &traced,
            &self.trace,
        ));
        effect.result = (!fields.is_empty()).then_some(Value::Row(fields));
        if self.wants_refresh {
            self.note_hazards(&mut effect);
        }
        if self.budget.is_exhausted() {
            return None;
        }
        let mut references = self.placed_references(text);
        effect.calls = self.placed_calls(text);
        effect.reads.extend(self.called.reads);
        effect.uses_texts = self.called.uses_texts;
        effect.uses_session = self.called.uses_session;
        effect.changes = self.changes;
        effect.conditional_changes = self.called.conditional_changes;
        effect.files = self.files;
        effect.diagnostics = self.diagnostics.finish(text).0;
        if let Some(body) = self.called.own_body {
            references.extend(body.references);
            effect.diagnostics.extend(body.diagnostics);
        }
        for reference in references {
            effect
                .references
                .entry(reference.endpoint.clone())
                .or_insert(reference);
        }
        Some(effect)
    }

    /// The node for each variable that is assigned. A routine's own variable keeps the influences that come with its
    /// value, as a subquery does, and a session's has only its sources.
    pub(crate) fn variable_roots(&mut self) -> Vec<NodeId> {
        let mut roots = Vec::with_capacity(self.variables.len());
        for assignment in &self.variables {
            let mut inputs = vec![Input::new(assignment.value, EdgeKind::Identity)];
            if !assignment.name.starts_with('@') {
                inputs.extend(influence::reached_from(&self.trace, [assignment.value]).0);
            }
            roots.push(self.trace.value(None, inputs));
        }
        roots
    }

    pub(crate) fn placed_calls(&self, text: &dyn Text) -> Vec<Call> {
        let spans = Spans::of(self.called.calls.iter().map(|&(.., place)| place), text);
        let calls = self.called.calls.iter();
        calls
            .map(|(routine, body, place)| Call {
                routine: routine.clone(),
                body: *body,
                span: spans.get(*place),
            })
            .collect()
    }
}

/// Each variable by its name. `roots` are those of [`Analysis::variable_roots`].
pub(crate) fn assigned_variables(
    assignments: &[Assignment],
    roots: &[NodeId],
    traced: &TracedEdges,
    trace: &Trace,
) -> Vec<(String, Variable)> {
    let mut variables = Vec::with_capacity(assignments.len());
    for (assignment, &root) in assignments.iter().zip(roots) {
        let value = Value::Scalar(flow_into(root, traced, trace));
        variables.push((
            assignment.name.clone(),
            Variable {
                value,
                texts: assignment.texts.clone(),
            },
        ));
    }
    variables
}

fn flow_into(node: NodeId, traced: &TracedEdges, trace: &Trace) -> Flow {
    let mut flow = Flow::default();
    for (path, has_more) in traced.edges(node) {
        let Some(leaf) = leaf_of(path.leaf, trace) else {
            continue;
        };
        let steps = traced
            .via(path)
            .take(MAX_STEPS)
            .map(|step| traced.transformation(step).clone())
            .collect();
        let paths = Paths {
            certainty: path.certainty,
            has_more,
            functions: traced.functions(path),
            fields: traced.field_map(path),
            list: vec![Path { steps, span: None }],
        };
        flow.add(leaf, path.kind, paths);
    }
    flow
}

fn leaf_of(node: NodeId, trace: &Trace) -> Option<Leaf> {
    let (relation, part) = trace.as_leaf(node)?;
    let part = match part {
        Part::Rows => LeafPart::Rows,
        Part::Column(name) => LeafPart::Column(trace.symbols.get(name).into()),
        Part::Wildcard => LeafPart::Wildcard,
        Part::Ordinal(ordinal) => LeafPart::Ordinal(ordinal),
        // A body is walked anew when a table that it names has changed.
        Part::LaterColumns => return None,
    };
    Some(Leaf {
        stored: trace.stored(relation).clone(),
        part,
    })
}
