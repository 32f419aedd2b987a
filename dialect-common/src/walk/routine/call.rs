//! Calls: builds a routine's summary anew from their arguments.

use lineage_core::columns::QueryRelation;
use lineage_core::data_type::DataType;
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::fields::FieldMap;
use lineage_core::name::RelationName;
use lineage_core::refresh::{OperatorId, RelationalOperator};
use lineage_core::result::{BodyKind, Change, EdgeKind, StatementKind};
use lineage_core::routine::{Effect, Value};
use lineage_core::schema::ObjectId;
use lineage_core::span::TokenIndex;
use lineage_core::trace::{Certainty, Input, NodeId, Storage, Stored};

use super::arguments::Passed;
use super::code::{RoutineBody, RoutineCode};
use super::summary::{Invocation, routine_name};
use crate::Environment;
use crate::syntax::{Call, Callee};
use crate::walk::Walker;
use crate::walk::typing::Fields;

/// A caller is told of this many of a body's gaps. The definition has them all.
const MAX_GAPS: usize = 8;

/// The same for what the server would refuse, which would otherwise add up along a chain of calls.
const MAX_REFUSALS: usize = 32;

/// What one call gives.
pub(crate) struct Returned {
    /// The fields of its result, or else one column.
    pub relation: QueryRelation,
    pub is_row: bool,
    /// The rows that a procedure sends to the client.
    pub sent: Option<QueryRelation>,
    /// The logged operator for what its body reads, if refresh classes can see through it.
    pub operator: Option<OperatorId>,
}

impl Walker<'_> {
    /// Walks a call of one of the user's `routines`, unless none has a body that can be read. Then nothing is walked.
    pub(crate) fn call_routine(&mut self, call: &Call, routines: &[ObjectId]) -> Option<Returned> {
        let Callee::Written(name) = call.callee else {
            return None;
        };
        let mut readable = routines.to_vec();
        readable.retain(|&id| self.note_routine(id, name.first));
        if readable.is_empty() {
            return None;
        }
        let passed: Vec<Passed> = call
            .args
            .iter()
            .map(|argument| self.passed(argument))
            .collect();
        let mut results = Vec::new();
        for &id in &readable {
            let (arguments, texts) = self.pair_arguments(id, call, &passed);
            results.push(self.run_with(
                id,
                &arguments,
                Invocation {
                    texts,
                    ..Invocation::default()
                },
                name.first,
            ));
        }
        if readable.len() < routines.len() || self.is_built_in(name, call.args.len()) {
            let inputs = passed
                .iter()
                .map(|argument| Input::new(argument.value, EdgeKind::Transformation));
            let value = self.analysis.trace.value(None, inputs);
            results.push(self.returned_value(value));
        }
        self.either_result(results)
    }

    /// Lists `id` among the statement's calls. Returns whether its body can be read, and reports it if that is a gap.
    pub(super) fn note_routine(&mut self, id: ObjectId, place: TokenIndex) -> bool {
        let schema = &self.session.schema;
        let name = routine_name(schema, id);
        let kind = RoutineCode::kind_of(schema, id);
        self.analysis.note_call(&name, kind, place);
        if let Some(RoutineBody::Unread(language)) =
            RoutineCode::of(schema, id).as_ref().map(|code| &code.body)
        {
            self.gap_in_call(
                &name,
                &format!("its body, which is in {language}, is not analysed"),
                place,
            );
        }
        kind == BodyKind::Read
    }

    /// Reports that the routine `name`, which runs at `place`, cannot be followed.
    pub(super) fn gap_in_call(&mut self, name: &RelationName, problem: &str, place: TokenIndex) {
        let clause = std::mem::replace(&mut self.analysis.clause, Clause::Call);
        self.analysis.diagnose(
            Category::NotModelled,
            Some(name.to_string()),
            format!("in {name}: {problem}"),
            place,
        );
        self.analysis.clause = clause;
    }

    /// Runs the routine `id` with one of `arguments` for each of its parameters.
    pub(super) fn run_with(
        &mut self,
        id: ObjectId,
        arguments: &[Passed],
        invocation: Invocation,
        place: TokenIndex,
    ) -> Returned {
        let summary = self.summary_of(id, invocation);
        self.report_gaps(&routine_name(&self.session.schema, id), &summary, place);
        let mut returned = self.apply_summary(&summary, arguments, place);
        if self.analysis.trace.builds_rows() {
            self.convert_result(id, &mut returned);
        }
        returned
    }

    /// Gives the rows within what the routine `id` has `returned` the fields of the types that it declares.
    fn convert_result(&mut self, id: ObjectId, returned: &mut Returned) {
        let result_type = self.result_type(id);
        let routine = self.session.schema[id].routine();
        let outputs = routine
            .map(|routine| routine.output_columns())
            .unwrap_or_default();
        let declared: Vec<Option<DataType>> = match self.fields_of_type(&result_type.clone().into())
        {
            _ if !returned.is_row => vec![result_type],
            Fields::Known(fields) => fields.iter().map(|field| field.data_type.clone()).collect(),
            _ => outputs.into_iter().map(|output| output.data_type).collect(),
        };
        let mut columns = returned.relation.columns.to_vec();
        for (column, data_type) in columns.iter_mut().zip(declared) {
            if column.is_unknown() {
                break;
            }
            column.value = self.as_declared(column.value, data_type.as_ref());
        }
        returned.relation = returned.relation.with_columns(columns);
    }

    /// A statement that runs a body with a gap is partial too.
    pub(super) fn report_gaps(&mut self, name: &RelationName, summary: &Effect, place: TokenIndex) {
        let clause = std::mem::replace(&mut self.analysis.clause, Clause::Call);
        for gap in summary.diagnostics.iter().take(MAX_GAPS) {
            let category = if gap.category == Category::ParseError {
                Category::NotModelled
            } else {
                gap.category
            };
            // The message names the routine that holds the gap, however many calls lead there.
            let message = if gap.clause == Clause::Call {
                gap.message.clone()
            } else {
                format!("in {name}: {}", gap.message)
            };
            self.analysis
                .diagnose(category, gap.reference.clone(), message, place);
        }
        self.analysis.clause = clause;
        if !self.only_keeps_code() {
            for (refusal, _) in summary.refusals.iter().take(MAX_REFUSALS) {
                self.analysis.refusals.push((refusal.clone(), place));
            }
        }
    }

    /// Lets this statement do all that `summary` says, from these `arguments`.
    pub(super) fn apply_summary(
        &mut self,
        summary: &Effect,
        arguments: &[Passed],
        place: TokenIndex,
    ) -> Returned {
        let bindings = self.bindings(summary, arguments);
        if !summary.writes.is_empty() {
            let rows = self.rows_node();
            for (stored, write) in &summary.writes {
                self.analysis.retrace_write(stored, write, rows, &bindings);
            }
        }
        // A function that only gives a value is like a subquery, which reads nothing unless its value is used.
        if !summary.writes.is_empty() || summary.result.is_none() {
            self.analysis.note_reads(summary);
        }
        for (name, variable) in &summary.variables {
            let value = self.analysis.retrace(&variable.value.whole(), &bindings);
            self.analysis
                .assign_variable(name, value, variable.texts.clone());
        }
        let raised = self.analysis.retrace(&summary.raised, &bindings);
        self.analysis.note_summary(summary, raised, place);

        let mut returned = self.returned_value(NodeId::CONSTANT);
        let columns = match &summary.result {
            Some(Value::Row(fields)) => self.analysis.retrace_fields(fields, &bindings),
            Some(Value::Scalar(flow)) => {
                let value = self.analysis.retrace(flow, &bindings);
                vec![self.analysis.unnamed_column(value)]
            }
            None => returned.relation.columns.to_vec(),
        };
        returned.is_row = matches!(summary.result, Some(Value::Row(_)));
        returned.relation = QueryRelation {
            rows: self.analysis.retrace(&summary.rows, &bindings),
            population: self.analysis.retrace(&summary.rows.population(), &bindings),
            ..QueryRelation::constant(columns)
        };
        if let Some(sent) = summary.sent.clone() {
            returned.sent = Some(QueryRelation::constant(
                self.analysis.retrace_fields(&sent.into_fields(), &bindings),
            ));
        }
        returned.operator = self.log_body(summary, place);
        returned
    }

    /// Runs code for this statement, and takes over its DDL. Code that is only kept or explained changes nothing.
    pub(super) fn run_code<T>(&mut self, run: impl FnOnce(Environment) -> (T, Vec<Change>)) -> T {
        let attempt = self.session.attempt();
        // What the code uses is not what this statement's text names.
        let journal = self.session.journal().map(std::mem::take);
        let (output, changes) = run(self.environment());
        if let Some((own, journal)) = self.session.journal().zip(journal) {
            *own = journal;
        }
        let keeps =
            !self.only_keeps_code() && !self.analysis.is_dry_run && self.rebinding.is_none();
        self.session.end_attempt(attempt, keeps);
        if keeps {
            self.take_changes(changes);
        }
        output
    }

    /// Whether the statement keeps its calls for later and runs none, as a view does.
    pub(super) fn only_keeps_code(&self) -> bool {
        use StatementKind::{
            AlterTable, Create, CreateIndex, CreateRule, CreateTable, CreateTrigger, CreateView,
            Declare, Prepare,
        };
        self.schedules_code
            || matches!(
                self.analysis.kind,
                AlterTable
                    | Create
                    | CreateIndex
                    | CreateRule
                    | CreateTable
                    | CreateTrigger
                    | CreateView
                    | Declare
                    | Prepare
            )
    }

    /// Lists the DDL of a body as this statement's own.
    pub(super) fn take_changes(&mut self, changes: Vec<Change>) {
        for change in changes {
            self.stored.clear();
            self.analysis.record(change);
        }
    }

    /// The whole of a result as one value, with the influences on its rows.
    pub(crate) fn value_of(&mut self, returned: &Returned) -> NodeId {
        let columns = &returned.relation.columns;
        let values = match &columns[..] {
            _ if !returned.is_row => columns.iter().map(|column| column.value).collect(),
            // It may be a row of one field, or the value of `RETURNS TABLE (doc jsonb)` itself.
            [only] => vec![self.analysis.trace.mapped(only.value, FieldMap::MIXED)],
            _ => vec![self.packed_row(columns)],
        };
        let inputs = values
            .into_iter()
            .map(|value| Input::new(value, EdgeKind::Identity));
        let rows = Input::influences_of(returned.relation.rows);
        self.analysis.trace.value(None, inputs.chain([rows]))
    }

    pub(super) fn returned_value(&mut self, value: NodeId) -> Returned {
        let relation = QueryRelation::constant(vec![self.analysis.unnamed_column(value)]);
        Returned {
            relation,
            is_row: false,
            sent: None,
            operator: None,
        }
    }

    /// The result of a call that could mean several routines, because the types of its arguments are unknown.
    fn either_result(&mut self, mut results: Vec<Returned>) -> Option<Returned> {
        if results.len() < 2 {
            return results.pop();
        }
        let mut columns = results[0].relation.columns.to_vec();
        for (position, column) in columns.iter_mut().enumerate() {
            let mut inputs = Vec::new();
            for result in &results {
                let own = &result.relation.columns;
                let value = if own.len() == results[0].relation.columns.len() {
                    own[position].value
                } else {
                    self.value_of(result)
                };
                inputs.push(Input {
                    certainty: Certainty::Assumed,
                    ..Input::new(value, EdgeKind::Identity)
                });
            }
            column.value = self.analysis.trace.value(None, inputs);
        }
        let rows = self.analysis.trace.value(
            None,
            results
                .iter()
                .map(|result| Input::influences_of(result.relation.rows)),
        );
        let first = results.swap_remove(0);
        Some(Returned {
            relation: QueryRelation {
                rows,
                ..first.relation.with_columns(columns)
            },
            operator: None,
            ..first
        })
    }

    /// Logs what a body reads, if that and its hazards are all that refresh classes need to know of it.
    fn log_body(&mut self, summary: &Effect, place: TokenIndex) -> Option<OperatorId> {
        let is_plain = summary.diagnostics.is_empty()
            && summary.writes.is_empty()
            && summary.variables.is_empty();
        if !self.analysis.wants_refresh || !is_plain || summary.is_opaque {
            return None;
        }
        let stored = |name: &RelationName| Stored {
            name: name.clone(),
            storage: Storage::Permanent,
        };
        let reads = summary
            .reads
            .iter()
            .map(|name| self.analysis.trace.relation(&stored(name)))
            .collect();
        self.analysis.log_operator(RelationalOperator::Call {
            reads,
            hazards: summary.hazards.clone(),
            place,
        })
    }
}
