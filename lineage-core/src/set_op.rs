//! UNION, INTERSECT and EXCEPT: arms merge by position, and each source is led by the operation.

use std::rc::Rc;

use crate::analysis::Analysis;
use crate::columns::{Presence, QueryColumn, QueryRelation};
use crate::influence::Rows;
use crate::position::Fit;
use crate::refresh::{Growth, Operator};
use crate::result::{EdgeKind, Op};
use crate::span::TokenIndex;
use crate::trace::{Input, NodeId, Step};

impl Analysis {
    /// Combines `first` and `others` with the set operation `op`. The names are those of `first`.
    pub fn combine(
        &mut self,
        op: Op,
        first: &QueryRelation,
        others: &[(QueryRelation, TokenIndex)],
    ) -> QueryRelation {
        let mut rows = Rows::of(first);
        others.iter().for_each(|(arm, _)| rows.read(arm));
        let arms = others.iter().map(|(arm, place)| (&arm.columns[..], *place));
        let columns = self.stack(Some(Step::keywords(op)), &first.columns, arms);
        if op != Op::UnionAll {
            columns
                .iter()
                .for_each(|column| rows.decide(EdgeKind::Distinct, column.value));
        }
        let population = rows.population(&mut self.trace);
        let growth = self
            .wants_refresh
            .then(|| self.grow(op, first, others).into());
        QueryRelation {
            columns: Rc::new(columns.into()),
            rows: rows.node(&mut self.trace),
            population,
            growth,
        }
    }

    fn grow(
        &mut self,
        op: Op,
        first: &QueryRelation,
        others: &[(QueryRelation, TokenIndex)],
    ) -> Growth {
        let (left, right) = match op {
            Op::UnionAll => (Operator::UnionAll, Operator::UnionAll),
            Op::IntersectAll => (Operator::BagOperation, Operator::BagOperation),
            Op::Except => (Operator::SetOperation, Operator::Subtraction),
            Op::ExceptAll => (Operator::BagOperation, Operator::Subtraction),
            _ => (Operator::SetOperation, Operator::SetOperation),
        };
        let mut through = |arm: &QueryRelation, operator, place| {
            let mut growth = self.growth_of(arm);
            growth.pass(operator, place);
            growth
        };
        let place = others.first().map_or(0, |&(_, place)| place);
        let mut arms = vec![through(first, left, place)];
        arms.extend(
            others
                .iter()
                .map(|(arm, place)| through(arm, right, *place)),
        );
        if matches!(op, Op::Union | Op::UnionAll) {
            return Growth::unite(arms);
        }
        let mut all = Growth::default();
        arms.into_iter().for_each(|arm| all.meet(arm, place));
        all
    }

    /// Merges lists of columns by position, as the arms of a set operation or the rows of VALUES are.
    pub fn stack<'a>(
        &mut self,
        step: Option<Step>,
        first: &[QueryColumn],
        others: impl Iterator<Item = (&'a [QueryColumn], TokenIndex)>,
    ) -> Vec<QueryColumn> {
        let mut columns = first.to_vec();
        let mut values: Vec<Vec<NodeId>> = first.iter().map(|column| vec![column.value]).collect();
        let is_open = first.iter().any(QueryColumn::is_unknown);
        for (arm, place) in others {
            if !self.afford(first.len()) {
                break;
            }
            for (values, value) in values
                .iter_mut()
                .zip(self.pair(first, arm, Fit::Exact, place))
            {
                if values.last() != Some(&value) {
                    values.push(value);
                }
            }
            if is_open
                && !arm
                    .iter()
                    .map(|column| column.presence)
                    .eq(first.iter().map(|column| column.presence))
            {
                for column in &mut columns {
                    if let Presence::Unknown(unknown) = &mut column.presence {
                        unknown.merged |= arm.iter().any(|column| column.value != NodeId::CONSTANT);
                    }
                }
            }
        }
        for (column, values) in columns.iter_mut().zip(values) {
            let inputs = values
                .into_iter()
                .map(|value| Input::new(value, EdgeKind::Identity));
            column.value = self.trace.value(step, inputs);
        }
        columns
    }
}
