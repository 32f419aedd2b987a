//! UNION, INTERSECT and EXCEPT: arms merge by position, and each source is led by the operation.

use std::rc::Rc;

use crate::analysis::Analysis;
use crate::columns::{Presence, QueryColumn, QueryRelation};
use crate::influence::RowInfluences;
use crate::position::{ColumnSlot, Fit};
use crate::refresh::{OperatorId, RelationalOperator, TermId, TermKind};
use crate::result::{EdgeKind, Op};
use crate::span::{TokenIndex, Tokens};
use crate::trace::{Input, NodeId, Step, Trace};

impl Analysis {
    /// Combines `first` and `others` with the set operation `op`. The names are those of `first`.
    pub fn set_operation(
        &mut self,
        op: Op,
        first: &QueryRelation,
        others: &[(QueryRelation, TokenIndex)],
    ) -> QueryRelation {
        let mut rows = RowInfluences::of(first);
        for (arm, _) in others {
            rows.read(arm);
        }
        let arms = others.iter().map(|(arm, place)| (&arm.columns[..], *place));
        let columns = self.stack_columns(Some(Step::keywords(op)), &first.columns, arms);
        if op != Op::UnionAll {
            for column in &columns {
                rows.decide(EdgeKind::Distinct, column.value);
            }
        }
        let population = rows.population(&mut self.trace);
        let operator = self.log_set_operation(op, first, others, &columns);
        QueryRelation {
            columns: Rc::new(columns.into()),
            rows: rows.node(&mut self.trace),
            population,
            operator,
        }
    }

    /// Records the text of EXCEPT's right arm, if steps with no source are asked for. `a EXCEPT b` has the very edges
    /// of `b EXCEPT a`.
    pub fn record_subtracted(&mut self, relation: &mut QueryRelation, op: Op, arm: Tokens) {
        if self.wants_constants && matches!(op, Op::Except | Op::ExceptAll) {
            let source = Input::new(self.constant_source(), EdgeKind::Identity);
            let text = self.trace.value(Some(Step::new(op, arm)), [source]);
            let mut rows = RowInfluences::of(relation);
            rows.decide(EdgeKind::Distinct, text);
            relation.rows = rows.node(&mut self.trace);
        }
    }

    fn log_set_operation(
        &mut self,
        op: Op,
        first: &QueryRelation,
        others: &[(QueryRelation, TokenIndex)],
        columns: &[QueryColumn],
    ) -> Option<OperatorId> {
        if !self.wants_refresh {
            return None;
        }
        let first_keyword = others.first().map_or(0, |&(_, place)| place);
        let mut arms = vec![(first.operator, first_keyword)];
        arms.extend(others.iter().map(|(arm, place)| (arm.operator, *place)));
        let columns = columns.iter().filter_map(|column| column.term).collect();
        self.log_operator(RelationalOperator::SetOperation { op, arms, columns })
    }

    /// Merges lists of columns by position, as the arms of a set operation or the rows of VALUES are.
    pub fn stack_columns<'a>(
        &mut self,
        step: Option<Step>,
        first: &[QueryColumn],
        others: impl Iterator<Item = (&'a [QueryColumn], TokenIndex)>,
    ) -> Vec<QueryColumn> {
        let mut columns = first.to_vec();
        let mut stacks: Vec<ColumnStack> = first.iter().map(ColumnStack::of).collect();
        let slots: Vec<ColumnSlot> = first.iter().map(ColumnSlot::of).collect();
        let has_unknown = first.iter().any(QueryColumn::is_unknown);
        for (arm, place) in others {
            if !self.afford(first.len()) {
                break;
            }
            let paired = self.pair_slots(&slots, arm, Fit::Exact, place);
            for (position, (stack, value)) in stacks.iter_mut().zip(paired).enumerate() {
                if stack.values.last() != Some(&value) {
                    stack.values.push(value);
                }
                stack
                    .terms
                    .extend(arm.get(position).and_then(|column| column.term));
            }
            if has_unknown && blurs_unknown_columns(first, arm, &self.trace) {
                for column in &mut columns {
                    if let Presence::Unknown(unknown) = &mut column.presence {
                        unknown.merged = true;
                    }
                }
            }
        }
        for (column, stack) in columns.iter_mut().zip(stacks) {
            let values = stack.values.into_iter();
            let inputs = values.map(|value| Input::new(value, EdgeKind::Identity));
            column.value = self.trace.value(step, inputs);
            column.term = self.log_term(TermKind::OneOf, stack.terms);
        }
        columns
    }
}

/// What one column holds in each arm or row.
struct ColumnStack {
    values: Vec<NodeId>,
    terms: Vec<TermId>,
}

impl ColumnStack {
    fn of(first: &QueryColumn) -> Self {
        Self {
            values: vec![first.value],
            terms: Vec::from_iter(first.term),
        }
    }
}

/// Whether `arm` gives sources to the unknown columns of `first` that a name cannot pick out. In
/// `SELECT * FROM t UNION SELECT * FROM u`, nothing says which column of u stands under `t.a`.
fn blurs_unknown_columns(first: &[QueryColumn], arm: &[QueryColumn], trace: &Trace) -> bool {
    let presence = |column: &QueryColumn| column.presence;
    !arm.iter().map(presence).eq(first.iter().map(presence))
        && arm.iter().any(|column| !trace.is_constant(column.value))
}
