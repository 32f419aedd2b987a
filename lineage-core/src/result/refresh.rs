//! Whether a result can be kept up to date without computing it again.

use serde::{Deserialize, Serialize};

use crate::name::RelationName;
use crate::span::Span;

/// What added rows do to a statement's result, and what in it is not deterministic.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refresh {
    /// One for each relation that is read.
    pub inputs: Vec<RefreshInput>,
    /// In the order of the text.
    pub nondeterminism: Vec<Nondeterminism>,
    /// The result may change though no input does: with the clock, by chance, or through an unknown function.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub volatile: bool,
}

/// What happens when rows are added to one relation, and the others stay as they are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RefreshInput {
    /// The relation.
    pub relation: RelationName,
    /// What is guaranteed. It may be weaker than the truth, and is never stronger.
    pub class: RefreshClass,
    /// Why it is no better.
    pub reasons: Vec<Reason>,
    /// For [`RefreshClass::Merge`], how each output column merges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merge: Vec<MergedColumn>,
    /// For [`RefreshClass::Append`]: Q(D) also has rows that are there without D, from another arm of a UNION ALL.
    /// Only the others are new.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub offset: bool,
    /// Its rows are combined with those of another input, by a join or a subquery.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub joined: bool,
}

named_enum! {
    /// What is guaranteed of a query Q when rows D are added to rows A. A later class guarantees less.
    pub enum RefreshClass {
        /// The rows that D adds to Q(A) follow from D alone.
        Append = "append",
        /// Q(A) and Q(D) can be merged by the result's keys.
        Merge = "merge",
        /// No row of Q(A) is taken back, but all of A is needed.
        Grow = "grow",
        /// Nothing.
        Recompute = "recompute",
    }
}

/// One cause of a class.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// For people.
    pub message: String,
    /// Where the cause is.
    pub span: Span,
}

/// How the values of one column in Q(A) and Q(D) are merged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MergedColumn {
    /// The output column.
    pub column: String,
    /// The aggregate that merges them, or `key` if rows are matched by it.
    pub function: String,
    /// Merging a value twice changes nothing. If every column is so, a batch may be replayed.
    pub idempotent: bool,
}

impl MergedColumn {
    /// Whether rows are matched by this column.
    pub fn is_key(&self) -> bool {
        self.function == MergeFunction::KEY.name
    }
}

/// The aggregate that merges two results of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MergeFunction {
    pub(crate) name: &'static str,
    pub(crate) is_idempotent: bool,
}

impl MergeFunction {
    pub(crate) const KEY: Self = Self::idempotent("key");

    /// One that a value can be given twice, such as `max`.
    pub const fn idempotent(name: &'static str) -> Self {
        Self {
            name,
            is_idempotent: true,
        }
    }

    /// One that counts each value that it is given, such as `sum`.
    pub const fn counting(name: &'static str) -> Self {
        Self {
            name,
            is_idempotent: false,
        }
    }
}

/// Something that can give another result for the same data.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Nondeterminism {
    /// What it depends on.
    pub kind: Hazard,
    /// For people.
    pub message: String,
    /// Where it is.
    pub span: Span,
}

named_enum! {
    /// What a result depends on besides its data.
    pub enum Hazard {
        /// An order of rows that SQL does not promise.
        Order = "order",
        /// The time.
        Clock = "clock",
        /// Chance, or the state of the server.
        Chance = "chance",
    }
}

impl Hazard {
    pub(crate) fn is_volatile(self) -> bool {
        self != Self::Order
    }

    pub(crate) fn consequence(self) -> &'static str {
        match self {
            Self::Order => "depends on an order of rows that SQL does not promise",
            Self::Clock => "changes with the clock",
            Self::Chance => "can change from one call to the next",
        }
    }
}
