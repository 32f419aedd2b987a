//! Terms: expressions in which every name is resolved.

use std::num::NonZeroU32;

use super::OperatorId;
use crate::result::{Hazard, MergeFunction};
use crate::span::TokenIndex;
use crate::symbol::Symbol;

/// A term in an [`OperatorLog`](super::OperatorLog). A later term has a greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(NonZeroU32);

impl TermId {
    pub(super) fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub(super) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A term with the token that a reason points at.
#[derive(Clone, Copy, Debug)]
pub struct PlacedTerm {
    /// The term.
    pub term: TermId,
    /// Its first token.
    pub place: TokenIndex,
}

/// One node of an expression.
#[derive(Debug)]
pub struct Term {
    /// What it does.
    pub kind: TermKind,
    /// What it does that with.
    pub operands: Vec<TermId>,
}

/// What a [`Term`] is.
#[derive(Debug)]
pub enum TermKind {
    /// A number, a keyword or a parameter, with its text.
    Constant(Symbol),
    /// A string. It has no type of its own, so it is a date wherever a date is wanted.
    String {
        /// Its value.
        text: Symbol,
        /// The word that makes it change with the clock if it is read as a date, such as `today`.
        time_word: Option<&'static str>,
        /// Where it is.
        place: TokenIndex,
    },
    /// A column of one item of FROM, or a run of its unknown columns. In `FROM t a, t b`, `a.x` and `b.x` are two
    /// terms. If the item is a query, the operand is that query's output.
    Column,
    /// The column with this name among the unknown columns that are the operand.
    ColumnNamed(Symbol),
    /// A name that is one of the operands, since the columns of several tables are unknown.
    Ambiguous,
    /// A name that is a select alias, the first operand, unless an unknown column has it: one of the others.
    AliasOrColumn,
    /// A select alias that is used before it is given, and so could stand for anything.
    LaterAlias,
    /// A name in an expression. The operand is what it means, and is computed elsewhere.
    Reference,
    /// A column of a set operation or of VALUES. The operands are its terms in each arm or row.
    OneOf,
    /// A user variable or a setting, at this place. An operand is a value that is assigned to it.
    Variable(TokenIndex),
    /// An operator that only computes on its operands, with its spelling.
    Operation(Symbol),
    /// As [`TermKind::Operation`], for one that takes text and no dates, such as LIKE.
    TextOperation(Symbol),
    /// An operator or a parameter that cannot be told from others, and so equals only itself: `a IS JSON`, `?`.
    Opaque,
    /// A comparison with the rows of the last operand, which is a subquery: `a IN (...)`, `a > ALL (...)`.
    Quantified,
    /// AND.
    And,
    /// OR.
    Or,
    /// NOT.
    Not,
    /// CASE. The operands are its conditions, and then its results.
    Case {
        /// How many of the operands are conditions.
        conditions: usize,
        /// The last result is that of ELSE.
        has_else: bool,
    },
    /// A cast or a typed literal.
    Cast {
        /// The type's spelling.
        data_type: Symbol,
        /// The type is not known to be text, a number or the like.
        may_be_date: bool,
    },
    /// A call. The operands are its arguments, and then the terms of its ORDER BY, FILTER and OVER.
    Call(Box<CallTerm>),
    /// A subquery.
    Subquery(Box<SubqueryTerm>),
}

impl TermKind {
    /// Whether its operands are computed as parts of it. The others only point at terms that stand elsewhere.
    pub(super) fn computes_operands(&self) -> bool {
        !matches!(
            self,
            Self::Column
                | Self::ColumnNamed(_)
                | Self::Ambiguous
                | Self::AliasOrColumn
                | Self::Reference
                | Self::OneOf
        )
    }
}

/// A call of a function.
#[derive(Debug)]
pub struct CallTerm {
    /// The last part of the function's name.
    pub name: Symbol,
    /// The words among its arguments, which tell `extract(year FROM d)` from `extract(month FROM d)`.
    pub words: Vec<Symbol>,
    /// What is known of the function. Of one that is not built in, nothing is.
    pub traits: Option<FunctionTraits>,
    /// The [`RelationalOperator::Call`](super::RelationalOperator::Call) that stands for the function's body, if
    /// that is known.
    pub body: Option<OperatorId>,
    /// How many rows it takes and gives.
    pub role: CallRole,
    /// It has DISTINCT.
    pub is_distinct: bool,
    /// It or its window has an ORDER BY.
    pub is_ordered: bool,
    /// It converts its argument to a date or a time, as `date(a)` does.
    pub is_date_cast: bool,
    /// Where its name is.
    pub place: TokenIndex,
}

/// How many rows a call takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallRole {
    /// One value for each row.
    Scalar,
    /// Any number of rows for each row.
    SetReturning,
    /// One value for each group.
    Aggregate,
    /// An aggregate of an outer query's columns, which may group that query: `SELECT (SELECT max(t.a)) FROM t`.
    OuterAggregate,
    /// One value for each row, from the rows of its window.
    Window {
        /// Its frame is so many ROWS, which are other rows in another order.
        counts_rows: bool,
    },
}

/// A subquery within an expression.
#[derive(Debug)]
pub struct SubqueryTerm {
    /// The query.
    pub query: Option<OperatorId>,
    /// What is made of its rows.
    pub usage: SubqueryUse,
    /// Its first output column.
    pub value: Option<TermId>,
    /// The first of the terms within it, which run from there up to the subquery's own.
    pub first_term: TermId,
    /// It has an ORDER BY.
    pub is_ordered: bool,
    /// Where it starts.
    pub place: TokenIndex,
}

/// What an expression makes of the rows of a subquery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubqueryUse {
    /// The value in its one row.
    Scalar,
    /// An array of its rows.
    Array,
    /// Whether there is a row.
    Exists,
    /// Whether a comparison holds for some row: IN, ANY.
    Any,
    /// Whether a comparison holds for every row: NOT IN, ALL.
    All,
}

/// What refresh classes need to know of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionTraits {
    /// Its result follows from its arguments.
    Pure,
    /// An aggregate, two of whose results this function merges.
    Merges(MergeFunction),
    /// An aggregate or window function whose result depends on the order of its rows.
    Ordered,
    /// It gives the same for any order of the array that is its first argument.
    IgnoresOrder,
    /// Its result depends on more than its arguments.
    Hazard(Hazard),
}

impl FunctionTraits {
    /// A function that reads the clock.
    pub const CLOCK: Self = Self::Hazard(Hazard::Clock);
    /// A function that can give another result at each call.
    pub const CHANCE: Self = Self::Hazard(Hazard::Chance);

    /// An aggregate that is merged by `merge`, which can be given a value twice, as `max` can.
    pub const fn idempotent(merge: &'static str) -> Self {
        Self::Merges(MergeFunction::idempotent(merge))
    }

    /// An aggregate that is merged by `merge`, which counts each value that it is given, as `sum` does.
    pub const fn counting(merge: &'static str) -> Self {
        Self::Merges(MergeFunction::counting(merge))
    }

    /// The functions that are more than pure in the same way in every dialect.
    pub fn standard(name: &str) -> Option<Self> {
        Some(match name {
            "sum" | "count" => Self::counting("sum"),
            "min" => Self::idempotent("min"),
            "max" => Self::idempotent("max"),
            "row_number" | "ntile" | "lag" | "lead" | "first_value" | "last_value"
            | "nth_value" => Self::Ordered,
            "any_value" => Self::Hazard(Hazard::Order),
            "now" | "current_date" | "current_time" | "current_timestamp" | "localtime"
            | "localtimestamp" => Self::CLOCK,
            _ => return None,
        })
    }
}
