//! What running a statement or a whole routine does.

use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::{IndexMap, IndexSet};

use super::{Flow, Join, Leaf, LeafPart, Value, Variable};
use crate::diagnostics::{Diagnostic, MAX_DIAGNOSTICS};
use crate::name::RelationName;
use crate::result::{
    Call, Change, Edge, EdgeKind, Endpoint, FileFields, Hazard, Reference, Statement,
    StatementKind, Status, Transformation,
};
use crate::schema::Refusal;
use crate::span::Span;
use crate::trace::{Certainty, Stored};

type Map<K, V> = IndexMap<K, V, DefaultHashBuilder>;

/// The effect of one statement of a body. That of a whole body is its summary.
#[derive(Clone, Debug, Default)]
pub struct Effect {
    /// What it gives, unless it gives nothing: the columns of a query, or what a routine returns.
    pub result: Option<Value>,
    /// What decides the rows of that result.
    pub rows: Flow,
    /// The rows that a procedure sends to the client.
    pub sent: Option<Value>,
    /// The relations that it writes.
    pub writes: Map<Stored, Write>,
    /// The variables that it assigns.
    pub variables: Map<String, Variable>,
    /// What the messages of its errors hold, which a handler can read.
    pub raised: Flow,
    /// The relations that it reads, even where what it reads goes nowhere.
    pub reads: IndexSet<RelationName, DefaultHashBuilder>,
    /// Its DDL.
    pub changes: Vec<Change>,
    /// The relations and routines of its DDL that it may leave as they were.
    pub conditional_changes: IndexSet<RelationName, DefaultHashBuilder>,
    /// The files that it writes or loads.
    pub files: IndexSet<FileFields, DefaultHashBuilder>,
    /// The routines that it runs.
    pub calls: Vec<Call>,
    /// The columns and relations that its own text names.
    pub references: Map<Endpoint, Reference>,
    /// Its gaps.
    pub diagnostics: Vec<Diagnostic>,
    /// Why the server would not run it, each with its place.
    pub refusals: IndexSet<(Refusal, Span), DefaultHashBuilder>,
    /// What in it is not deterministic, each with what to call it in a message, if refresh classes are asked for.
    pub hazards: Vec<(Hazard, String)>,
    /// It calls a function of which refresh classes know nothing.
    pub is_opaque: bool,
    /// It has dynamic SQL, so constant arguments may change what it does.
    pub uses_texts: bool,
    /// It depends on the text of a session's variable, so it cannot be kept for another call.
    pub uses_session: bool,
}

/// What goes into one relation.
#[derive(Clone, Debug, Default)]
pub struct Write {
    /// The sources of each column that gets a value.
    pub columns: Map<LeafPart, Flow>,
    /// What decides its rows.
    pub rows: Flow,
}

impl Write {
    /// Adds `other`. Returns whether that gave a new leaf or kind.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let mut grew = self.rows.absorb(&other.rows);
        for (part, flow) in &other.columns {
            grew |= self.columns.entry(part.clone()).or_default().absorb(flow);
        }
        grew
    }
}

impl Effect {
    /// Adds all that `other` does, as when either of the two may run. Returns whether that gave a new leaf or kind.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let mut grew = self.absorb_side_effects(other);
        grew |= self.rows.absorb(&other.rows);
        if let Some(result) = &other.result {
            grew |= add_rows(&mut self.result, result);
        }
        for (name, variable) in &other.variables {
            let own = self
                .variables
                .entry(name.clone())
                .or_insert_with(|| variable.clone());
            grew |= own.value.absorb(&variable.value);
            own.texts = own.texts.or(&variable.texts, Join::Unshared).detached();
        }
        grew
    }

    /// As [`Effect::absorb`], less the result and the variables, which depend on where in a body `other` stands.
    pub fn absorb_side_effects(&mut self, other: &Self) -> bool {
        let mut grew = self.raised.absorb(&other.raised);
        for (stored, write) in &other.writes {
            grew |= !self.writes.contains_key(stored);
            grew |= self.writes.entry(stored.clone()).or_default().absorb(write);
        }
        if let Some(sent) = &other.sent {
            grew |= add_rows(&mut self.sent, sent);
        }
        self.reads.extend(other.reads.iter().cloned());
        self.changes.extend_from_slice(&other.changes);
        self.conditional_changes
            .extend(other.conditional_changes.iter().cloned());
        self.files.extend(other.files.iter().cloned());
        for call in &other.calls {
            if self.calls.iter().all(|own| own.routine != call.routine) {
                self.calls.push(call.clone());
            }
        }
        for (endpoint, reference) in &other.references {
            let first = self
                .references
                .entry(endpoint.clone())
                .or_insert_with(|| reference.clone());
            first.span = first.span.min(reference.span);
            first.star &= reference.star;
        }
        for diagnostic in &other.diagnostics {
            if self.diagnostics.len() <= MAX_DIAGNOSTICS && !self.diagnostics.contains(diagnostic) {
                self.diagnostics.push(diagnostic.clone());
            }
        }
        self.refusals.extend(other.refusals.iter().cloned());
        for hazard in &other.hazards {
            if self.hazards.iter().all(|(kind, _)| *kind != hazard.0) {
                self.hazards.push(hazard.clone());
            }
        }
        self.is_opaque |= other.is_opaque;
        self.uses_texts |= other.uses_texts;
        self.uses_session |= other.uses_session;
        grew
    }

    /// Adds rows to its result.
    pub fn add_result(&mut self, value: &Value) {
        add_rows(&mut self.result, value);
    }

    /// Every flow that it has.
    pub fn flows(&self) -> Vec<&Flow> {
        let mut flows = vec![&self.rows, &self.raised];
        let variables = self.variables.values().map(|variable| &variable.value);
        for value in self.result.iter().chain(&self.sent).chain(variables) {
            match value {
                Value::Scalar(flow) => flows.push(flow),
                Value::Row(fields) => flows.extend(fields.iter().map(|field| &field.flow)),
            }
        }
        for write in self.writes.values() {
            flows.extend(write.columns.values().chain([&write.rows]));
        }
        flows
    }

    /// Changes every flow that it has.
    pub fn map_flows(&mut self, map: impl Fn(&Flow) -> Flow) {
        for value in self.result.iter_mut().chain(&mut self.sent) {
            *value = value.mapped(&map);
        }
        for variable in self.variables.values_mut() {
            variable.value = variable.value.mapped(&map);
        }
        for write in self.writes.values_mut() {
            for flow in write.columns.values_mut().chain([&mut write.rows]) {
                *flow = map(flow);
            }
        }
        self.rows = map(&self.rows);
        self.raised = map(&self.raised);
    }

    /// This effect as the result of the statement of a body that stands from `span` to `end`.
    pub fn statement(
        &self,
        kind: StatementKind,
        status: Status,
        span: Span,
        end: Span,
    ) -> Statement {
        let mut statement = Statement::empty(kind, status, span, end);
        let mut edges = EdgeList::default();
        let fields = match self.result.as_ref().or(self.sent.as_ref()) {
            Some(Value::Scalar(flow)) => vec![(Arc::from("?column?"), flow)],
            Some(Value::Row(fields)) => fields
                .iter()
                .map(|field| (field.name.clone().unwrap_or("*".into()), &field.flow))
                .collect(),
            None => Vec::new(),
        };
        let mut rows = self.rows.clone();
        for (position, (name, flow)) in fields.into_iter().enumerate() {
            let target = Endpoint {
                column: Some(name.clone()),
                position: Some(position),
                ..Endpoint::default()
            };
            edges.add(&flow.filtered(|_, kind| !kind.decides_rows()), &target);
            rows.absorb(&flow.filtered(|_, kind| kind.decides_rows()));
            statement.columns.push(name);
        }
        edges.add(&rows, &Endpoint::default());
        for (stored, write) in &self.writes {
            for (part, flow) in write.columns.iter().chain([(&LeafPart::Rows, &write.rows)]) {
                edges.add(
                    flow,
                    &Leaf {
                        stored: stored.clone(),
                        part: part.clone(),
                    }
                    .endpoint(),
                );
            }
            statement.writes.push(stored.name.clone());
        }
        statement.edges = Edge::merge_alike(edges.edges);
        statement.transformations = edges
            .steps
            .iter()
            .map(|step| Transformation::clone(step))
            .collect();
        statement.reads = self.reads.iter().cloned().collect();
        statement.changes = self.changes.clone();
        statement.conditional_changes = self.conditional_changes.iter().cloned().collect();
        statement.files = self.files.iter().cloned().collect();
        statement.calls = self.calls.clone();
        statement.add_references(self.references.values().cloned());
        statement.add_diagnostics(self.diagnostics.iter().cloned());
        statement
    }
}

/// Results that a routine gives in several places merge by position, under the names of the first.
fn add_rows(own: &mut Option<Value>, more: &Value) -> bool {
    let Some(own) = own else {
        *own = Some(more.clone());
        return true;
    };
    match (own, more) {
        (Value::Row(own), Value::Row(more))
            if own.iter().chain(more).all(|field| field.name.is_some()) =>
        {
            let mut grew = more.len() > own.len();
            for (position, field) in more.iter().enumerate() {
                match own.get_mut(position) {
                    Some(own) => grew |= own.flow.absorb(&field.flow),
                    None => own.push(field.clone()),
                }
            }
            grew
        }
        (own, more) => own.absorb(more),
    }
}

#[derive(Default)]
struct EdgeList {
    edges: Vec<Edge>,
    steps: IndexSet<Arc<Transformation>, DefaultHashBuilder>,
}

impl EdgeList {
    /// Adds the paths of `flow` that hold for any call, which those from a parameter do not.
    fn add(&mut self, flow: &Flow, target: &Endpoint) {
        for (leaf, kind, paths) in flow.entries() {
            if leaf.is_parameter() {
                continue;
            }
            for path in &paths.list {
                let mut edge = Edge {
                    source: leaf.endpoint(),
                    target: target.clone(),
                    kind,
                    via: path
                        .steps
                        .iter()
                        .map(|step| self.steps.insert_full(step.clone()).0)
                        .collect(),
                    set_operation: path.steps.iter().find_map(|step| step.op.set_operation()),
                    ambiguous: paths.certainty == Certainty::Ambiguous,
                    assumed: paths.certainty == Certainty::Assumed,
                    more_paths: paths.has_more,
                    functions: paths.functions.clone(),
                    keeps_fields: false,
                    without: Vec::new(),
                    array_at: None,
                };
                edge.set_fields(&paths.fields);
                self.edges.push(edge);
            }
        }
    }
}

/// Whether a source of this kind makes its relation one that is read.
pub(super) fn is_read(kind: EdgeKind) -> bool {
    kind == EdgeKind::Rows || kind <= EdgeKind::Join
}
