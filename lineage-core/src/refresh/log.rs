//! The log of a statement's relational operators, in which every name is resolved.

use std::ops::Index;

use super::{PlacedTerm, Term, TermId, TermKind};
use crate::analysis::Analysis;
use crate::columns::QueryRelation;
use crate::join::Kept;
use crate::result::{Hazard, Op};
use crate::span::TokenIndex;
use crate::symbol::Symbol;
use crate::trace::StoredId;

/// An operator in an [`OperatorLog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperatorId(pub(super) u32);

impl OperatorId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// One step of a query. Its `input` is `None` if it reads no relation, as `SELECT 1` does. Its `place` is the
/// token that a reason points at.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum RelationalOperator {
    /// The rows of a stored relation.
    Scan(StoredId),
    /// Two items of FROM, with the condition after ON.
    Join {
        left: Option<OperatorId>,
        right: Option<OperatorId>,
        kind: JoinKind,
        condition: Option<TermId>,
        place: TokenIndex,
    },
    /// WHERE.
    Filter {
        input: Option<OperatorId>,
        condition: PlacedTerm,
    },
    /// Terms that are computed for each row and keep every row: a table function, VALUES, a hint.
    Evaluate {
        input: Option<OperatorId>,
        terms: Vec<TermId>,
    },
    /// A select list, with the aggregation and the windows that it asks for.
    Project(Box<Projection>),
    /// PIVOT.
    Pivot {
        input: Option<OperatorId>,
        place: TokenIndex,
    },
    /// SELECT DISTINCT.
    Distinct {
        input: Option<OperatorId>,
        place: TokenIndex,
    },
    /// DISTINCT ON, which `is_ordered` if an ORDER BY says which row of each key is kept.
    DistinctOn {
        input: Option<OperatorId>,
        is_ordered: bool,
        place: TokenIndex,
    },
    /// LIMIT, OFFSET or FETCH, which `is_ordered` if an ORDER BY says which rows are kept.
    Limit {
        input: Option<OperatorId>,
        is_ordered: bool,
        place: TokenIndex,
    },
    /// Rows that are picked by chance, as by TABLESAMPLE or SKIP LOCKED. `what` names the clause in a message.
    Sample {
        input: Option<OperatorId>,
        what: &'static str,
        place: TokenIndex,
    },
    /// UNION, INTERSECT or EXCEPT of two or more `arms`, each with the place of the keyword beside it.
    SetOperation {
        op: Op,
        arms: Vec<(Option<OperatorId>, TokenIndex)>,
        columns: Vec<TermId>,
    },
    /// The rows of a recursive CTE so far, as its later arms read them.
    WorkingTable,
    /// A recursive CTE, whose query `input` may read its [`RelationalOperator::WorkingTable`].
    Recursion {
        input: Option<OperatorId>,
        working_table: OperatorId,
        place: TokenIndex,
    },
    /// The value of a call whose body is known: it `reads` these stored relations, and has these `hazards`, each
    /// with what to call it in a message. It is the [`body`](super::CallTerm::body) of the call's term.
    Call {
        reads: Vec<StoredId>,
        hazards: Vec<(Hazard, String)>,
        place: TokenIndex,
    },
    /// Rows that go into a table, where each of `values` is converted to the type of its column.
    Write {
        input: Option<OperatorId>,
        mode: WriteMode,
        values: Vec<TermId>,
        place: TokenIndex,
    },
}

/// Which rows of its two sides a join gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// Each pair that matches, and the rows with no match of the sides that are kept.
    Pairs(Kept),
    /// The rows of the left that have a match.
    LeftSemi,
    /// The rows of the right that have a match.
    RightSemi,
    /// The rows of the left that have no match.
    LeftAnti,
    /// The rows of the right that have no match.
    RightAnti,
    /// Each row of the left with its nearest match.
    AsOf,
}

/// What a write does to the rows that its table already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// Nothing.
    Add,
    /// A new row may replace one with the same key, be merged with it, or be dropped for it.
    Upsert,
    /// It updates or deletes them.
    Change,
}

/// A SELECT, from its GROUP BY to its select list. It aggregates if it has a `grouping`, or if any of its terms
/// calls an aggregate.
#[derive(Debug)]
pub struct Projection {
    /// FROM and WHERE.
    pub input: Option<OperatorId>,
    /// The columns that `*` gives.
    pub input_columns: Vec<Option<TermId>>,
    /// One term for each output column.
    pub outputs: Vec<PlacedTerm>,
    /// GROUP BY.
    pub grouping: Option<Grouping>,
    /// The server lets an output be a column that the keys do not decide: `SELECT a, b FROM t GROUP BY a`.
    pub is_loose: bool,
    /// HAVING.
    pub having: Option<PlacedTerm>,
    /// QUALIFY.
    pub qualify: Option<PlacedTerm>,
    /// The terms of WINDOW, DISTINCT ON, ORDER BY and LIMIT.
    pub others: Vec<TermId>,
    /// The start of the select list.
    pub place: TokenIndex,
}

/// A GROUP BY.
#[derive(Debug, Default)]
pub struct Grouping {
    /// The keys. GROUP BY ALL lists none, since all of its keys are outputs.
    pub keys: Vec<PlacedTerm>,
    /// It has ROLLUP, CUBE or GROUPING SETS.
    pub has_sets: bool,
}

/// Rows that leave the statement: its result, or what it writes to one relation.
#[derive(Debug)]
pub(super) struct Sink {
    pub operator: Option<OperatorId>,
    /// The names that the columns end up with.
    pub columns: Vec<Symbol>,
    pub is_written: bool,
}

/// The operators and terms of one statement, each after those that it is made of. It stays empty unless refresh
/// classes are asked for.
#[derive(Debug, Default)]
pub struct OperatorLog {
    pub(super) operators: Vec<RelationalOperator>,
    pub(super) terms: Vec<Term>,
    pub(super) sinks: Vec<Sink>,
}

impl OperatorLog {
    /// The id that the next term will get.
    pub fn next_term(&self) -> TermId {
        TermId::at(self.terms.len())
    }

    /// Appends a term.
    pub fn push_term(&mut self, kind: TermKind, operands: Vec<TermId>) -> TermId {
        let id = self.next_term();
        self.terms.push(Term { kind, operands });
        id
    }

    fn push_operator(&mut self, operator: RelationalOperator) -> OperatorId {
        self.operators.push(operator);
        OperatorId(self.operators.len() as u32 - 1)
    }
}

impl Index<TermId> for OperatorLog {
    type Output = Term;

    fn index(&self, term: TermId) -> &Term {
        &self.terms[term.index()]
    }
}

impl RelationalOperator {
    /// The operators whose rows this one reads. Those of its subqueries are in its terms.
    pub(super) fn inputs(&self) -> Vec<OperatorId> {
        match self {
            Self::Scan(_) | Self::WorkingTable | Self::Call { .. } => Vec::new(),
            Self::Join { left, right, .. } => left.iter().chain(right).copied().collect(),
            Self::SetOperation { arms, .. } => arms.iter().filter_map(|&(arm, _)| arm).collect(),
            Self::Project(projection) => Vec::from_iter(projection.input),
            Self::Filter { input, .. }
            | Self::Evaluate { input, .. }
            | Self::Pivot { input, .. }
            | Self::Distinct { input, .. }
            | Self::DistinctOn { input, .. }
            | Self::Limit { input, .. }
            | Self::Sample { input, .. }
            | Self::Recursion { input, .. }
            | Self::Write { input, .. } => Vec::from_iter(*input),
        }
    }
}

impl Analysis {
    /// Appends an operator to the log, if refresh classes are asked for.
    #[inline]
    pub fn log_operator(&mut self, operator: RelationalOperator) -> Option<OperatorId> {
        self.wants_refresh.then(|| self.log.push_operator(operator))
    }

    /// Appends a term to the log, if refresh classes are asked for.
    #[inline]
    pub fn log_term(
        &mut self,
        kind: TermKind,
        operands: impl IntoIterator<Item = TermId>,
    ) -> Option<TermId> {
        self.wants_refresh
            .then(|| self.log.push_term(kind, Vec::from_iter(operands)))
    }

    /// Logs that `relation` is written to a table, a view or a file, under the names of its columns.
    pub fn log_written(&mut self, relation: &QueryRelation) {
        self.log_sink(relation, true);
    }

    /// Logs that the last write is an upsert, as any write to a table that merges rows with one key is.
    pub fn log_upsert(&mut self, place: TokenIndex) {
        if let Some(mut sink) = self.log.sinks.pop() {
            sink.operator = self.log_operator(RelationalOperator::Write {
                input: sink.operator,
                mode: WriteMode::Upsert,
                values: Vec::new(),
                place,
            });
            self.log.sinks.push(sink);
        }
    }

    pub(crate) fn log_sink(&mut self, relation: &QueryRelation, is_written: bool) {
        if self.wants_refresh {
            let names = relation.columns.iter().map(|column| column.name.shown);
            self.log.sinks.push(Sink {
                operator: relation.operator,
                columns: names.collect(),
                is_written,
            });
        }
    }
}
