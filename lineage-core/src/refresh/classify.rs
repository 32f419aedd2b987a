//! The pure pass: classes each operator of a log from the classes of its inputs.

use super::classes::{Classes, RowShape, RowSource};
use super::evaluate::Polarity;
use super::facts::FactTable;
use super::{
    JoinKind, OperatorId, OperatorLog, RefreshRule, RelationalOperator, TermId, TermKind, WriteMode,
};
use crate::join::Kept;
use crate::limits::Budget;
use crate::result::{Hazard, Op};
use crate::span::TokenIndex;
use crate::symbol::Symbols;

/// The classes of the rows that leave a statement. They mean nothing if this exhausts the `budget`.
///
/// The first sink is the one that counts, so an INSERT is classed by what it writes and not by its RETURNING. A
/// statement that writes twice has no one result, and so no guarantee.
pub(super) fn classify(log: &OperatorLog, symbols: &Symbols, budget: &mut Budget) -> Classes {
    let mut classifier = Classifier {
        log,
        symbols,
        budget,
        facts: FactTable::new(log),
        classes: Vec::with_capacity(log.operators.len()),
        readers: count_readers(log),
    };
    for operator in &log.operators {
        if classifier.budget.is_exhausted() {
            return Classes::default();
        }
        let classes = classifier.classify_operator(operator);
        classifier.classes.push(classes);
    }
    let Some((first, later)) = log.sinks.split_first() else {
        return Classes::default();
    };
    let mut writes = vec![classifier.read(first.operator)];
    for sink in later.iter().filter(|sink| sink.is_written) {
        writes.push(classifier.read(sink.operator));
    }
    if writes.len() == 1 {
        return writes.remove(0);
    }
    let mut all = Classes::union(writes);
    all.apply_to_statement(RefreshRule::Unmodelled, 0);
    all
}

/// How many times each operator is read. A CTE may be read many times, or never.
fn count_readers(log: &OperatorLog) -> Vec<usize> {
    let by_operators = log.operators.iter().flat_map(RelationalOperator::inputs);
    let by_terms = log.terms.iter().filter_map(|term| match &term.kind {
        TermKind::Subquery(subquery) => subquery.query,
        TermKind::Call(call) => call.body,
        _ => None,
    });
    let by_sinks = log.sinks.iter().filter_map(|sink| sink.operator);
    let mut readers = vec![0; log.operators.len()];
    for operator in by_operators.chain(by_terms).chain(by_sinks) {
        readers[operator.index()] += 1;
    }
    readers
}

pub(super) struct Classifier<'a> {
    pub log: &'a OperatorLog,
    pub symbols: &'a Symbols,
    pub budget: &'a mut Budget,
    pub facts: FactTable<'a>,
    /// The classes of each operator so far.
    classes: Vec<Classes>,
    /// How many readers each operator has left. The last one takes its classes, and the others copy them.
    readers: Vec<usize>,
}

impl Classifier<'_> {
    /// The classes of `operator`, for one of its readers.
    pub fn read(&mut self, operator: Option<OperatorId>) -> Classes {
        let Some(index) = operator.map(OperatorId::index) else {
            return Classes::default();
        };
        self.readers[index] = self.readers[index].saturating_sub(1);
        if self.readers[index] == 0 {
            std::mem::take(&mut self.classes[index])
        } else if self.budget.spend(self.classes[index].cost()) {
            self.classes[index].clone()
        } else {
            Classes::default()
        }
    }

    fn classify_operator(&mut self, operator: &RelationalOperator) -> Classes {
        match *operator {
            RelationalOperator::Scan(relation) => Classes::reading([RowSource::Stored(relation)]),
            RelationalOperator::Join {
                left,
                right,
                kind,
                condition,
                place,
            } => self.join(left, right, kind, condition, place),
            RelationalOperator::Filter { input, condition } => {
                let mut classes = self.read(input);
                self.evaluate(&mut classes, condition.term, Polarity::Positive);
                classes.apply(RefreshRule::Filter, condition.place);
                classes
            }
            RelationalOperator::Evaluate { input, ref terms } => {
                let mut classes = self.read(input);
                self.evaluate_values(&mut classes, terms);
                classes
            }
            RelationalOperator::Project(ref projection) => self.project(projection),
            RelationalOperator::Pivot { input, place } => {
                self.read_through(input, RefreshRule::Unmergeable, place)
            }
            RelationalOperator::Distinct { input, place } => {
                self.read_through(input, RefreshRule::Distinct, place)
            }
            RelationalOperator::DistinctOn {
                input,
                is_ordered,
                place,
            } => {
                let what = "DISTINCT ON with no ORDER BY beyond its keys";
                self.keep_first_rows(input, is_ordered, what, place)
            }
            RelationalOperator::Limit {
                input,
                is_ordered,
                place,
            } => self.keep_first_rows(input, is_ordered, "LIMIT with no ORDER BY", place),
            RelationalOperator::Sample { input, what, place } => {
                let mut classes = self.read(input);
                classes.add_hazard(Hazard::Chance, what.into(), place);
                classes
            }
            RelationalOperator::SetOperation {
                op,
                ref arms,
                ref columns,
            } => {
                let mut classes = self.set_operation(op, arms);
                self.evaluate_values(&mut classes, columns);
                classes
            }
            RelationalOperator::WorkingTable => {
                let itself = OperatorId(self.classes.len() as u32);
                Classes::reading([RowSource::WorkingTable(itself)])
            }
            RelationalOperator::Recursion {
                input,
                working_table,
                place,
            } => {
                let mut classes = self.read(input);
                classes.end_recursion(working_table, place);
                classes
            }
            RelationalOperator::Call {
                ref reads,
                ref hazards,
                place,
            } => {
                let mut classes = Classes::reading(reads.iter().copied().map(RowSource::Stored));
                classes.apply(RefreshRule::Routine, place);
                for (hazard, what) in hazards {
                    classes.add_hazard(*hazard, what.clone(), place);
                }
                classes
            }
            RelationalOperator::Write {
                input,
                mode,
                ref values,
                place,
            } => self.write(input, mode, values, place),
        }
    }

    fn read_through(
        &mut self,
        input: Option<OperatorId>,
        rule: RefreshRule,
        place: TokenIndex,
    ) -> Classes {
        let mut classes = self.read(input);
        self.budget.spend(classes.cost());
        classes.apply(rule, place);
        classes
    }

    fn join(
        &mut self,
        left: Option<OperatorId>,
        right: Option<OperatorId>,
        kind: JoinKind,
        condition: Option<TermId>,
        place: TokenIndex,
    ) -> Classes {
        let mut left = self.read(left);
        let mut right = self.read(right);
        match kind {
            JoinKind::Pairs(Kept::Neither) => {}
            JoinKind::Pairs(Kept::Left) => right.apply(RefreshRule::LeftPadding, place),
            JoinKind::Pairs(Kept::Right) => left.apply(RefreshRule::RightPadding, place),
            JoinKind::Pairs(Kept::Both) => {
                left.apply(RefreshRule::FullPadding, place);
                right.apply(RefreshRule::FullPadding, place);
            }
            JoinKind::LeftSemi => right.apply(RefreshRule::Membership, place),
            JoinKind::RightSemi => left.apply(RefreshRule::Membership, place),
            JoinKind::LeftAnti | JoinKind::AsOf => right.apply(RefreshRule::Displacement, place),
            JoinKind::RightAnti => left.apply(RefreshRule::Displacement, place),
        }
        left.join(right, place);
        left.shape = RowShape::Joined;
        // In an outer join, a condition that turns true adds a pair but takes a padded row back.
        let polarity = match kind {
            JoinKind::Pairs(Kept::Neither) | JoinKind::LeftSemi | JoinKind::RightSemi => {
                Polarity::Positive
            }
            _ => Polarity::Mixed,
        };
        if let Some(condition) = condition {
            self.evaluate(&mut left, condition, polarity);
        }
        left
    }

    /// LIMIT or DISTINCT ON. Unless it `is_ordered`, it is a hazard that a message calls `what`.
    fn keep_first_rows(
        &mut self,
        input: Option<OperatorId>,
        is_ordered: bool,
        what: &str,
        place: TokenIndex,
    ) -> Classes {
        let mut classes = self.read_through(input, RefreshRule::Limit, place);
        if !is_ordered && classes.shape != RowShape::Single && !classes.is_constant() {
            classes.add_hazard(Hazard::Order, what.into(), place);
        }
        classes
    }

    fn set_operation(&mut self, op: Op, arms: &[(Option<OperatorId>, TokenIndex)]) -> Classes {
        let mut classes = Vec::with_capacity(arms.len());
        for (index, &(arm, place)) in arms.iter().enumerate() {
            let rule = match op {
                Op::Except | Op::ExceptAll if index > 0 => RefreshRule::Subtraction,
                Op::IntersectAll | Op::ExceptAll => RefreshRule::BagOperation,
                Op::UnionAll => RefreshRule::UnionAll,
                _ => RefreshRule::SetOperation,
            };
            classes.push(self.read_through(arm, rule, place));
        }
        if matches!(op, Op::Union | Op::UnionAll) {
            return Classes::union(classes);
        }
        let mut all = Classes::default();
        for arm in classes {
            all.join(arm, arms[0].1);
        }
        all
    }

    fn write(
        &mut self,
        input: Option<OperatorId>,
        mode: WriteMode,
        values: &[TermId],
        place: TokenIndex,
    ) -> Classes {
        let mut classes = self.read(input);
        // In `INSERT INTO w SELECT 'today', a FROM t`, the first column of w may be a date. An INSERT that reads
        // nothing is data and no model, so its strings are left alone.
        if !classes.inputs.is_empty() {
            self.read_as_dates(&mut classes, self.facts.untyped_time_words(values));
        }
        match mode {
            WriteMode::Add => {}
            WriteMode::Upsert => classes.apply_to_statement(RefreshRule::Upsert, place),
            WriteMode::Change => classes.apply_to_statement(RefreshRule::Unmodelled, place),
        }
        classes
    }
}
