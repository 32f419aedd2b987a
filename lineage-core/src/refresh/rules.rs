//! The rules. In each of its inputs, an operator is a morphism, a fold, a monotone function or none of these. An
//! input's class is only as good as the weakest step between it and the result.

use crate::result::RefreshClass;

/// What added rows of one input do to a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RefreshState {
    /// They add rows that follow from them alone.
    Append,
    /// As [`RefreshState::Append`], once duplicates are removed.
    Set,
    /// They add groups, or change the aggregates of groups in a way that can be merged.
    Fold,
    /// They take no row back.
    Grow,
    /// Anything.
    Recompute,
}

impl RefreshState {
    /// The class that results report.
    pub fn class(self) -> RefreshClass {
        match self {
            Self::Append => RefreshClass::Append,
            Self::Set | Self::Fold => RefreshClass::Merge,
            Self::Grow => RefreshClass::Grow,
            Self::Recompute => RefreshClass::Recompute,
        }
    }
}

/// Each row is a rule, the states that it gives for `Append`, `Set`, `Fold` and `Grow`, and its reason.
macro_rules! rules {
    ($($rule:ident => [$($state:ident),*] $reason:literal,)*) => {
        /// What an operator does to one of its inputs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum RefreshRule {
            $(#[doc = concat!("The input ", $reason, ".")] $rule,)*
        }

        impl RefreshRule {
            /// The state after this rule.
            pub fn apply(self, state: RefreshState) -> RefreshState {
                use RefreshState::{Append as A, Fold as F, Grow as G, Recompute as R, Set as S};
                let row: [RefreshState; 4] = match self { $(Self::$rule => [$($state),*],)* };
                row.get(state as usize).copied().unwrap_or(R)
            }

            /// What the input does, as in "orders is on the padded side of the LEFT JOIN".
            pub fn reason(self) -> &'static str {
                match self { $(Self::$rule => $reason,)* }
            }
        }
    };
}

rules! {
    Filter        => [A, S, R, G] "is aggregated and then filtered",
    Map           => [A, G, R, G] "is deduplicated or aggregated, and then joined or projected",
    UnionAll      => [A, G, R, G] "is deduplicated or aggregated, and then goes into the UNION ALL",
    Distinct      => [S, S, R, G] "goes through the DISTINCT or GROUP BY",
    SetOperation  => [S, S, R, G] "goes through the set operation",
    Fold          => [F, R, R, R] "is aggregated",
    DistinctPart  => [G, G, R, G] "is grouped by keys that are not all in the output",
    BagOperation  => [G, G, R, G] "goes through the INTERSECT ALL or EXCEPT ALL",
    Meeting       => [G, G, R, G] "meets itself",
    Membership    => [G, G, R, G] "is on the inner side of the IN, EXISTS or semi join",
    Recursion     => [G, G, R, G] "is read by the recursive CTE",
    LeftPadding   => [R, R, R, R] "is on the padded side of the LEFT JOIN",
    RightPadding  => [R, R, R, R] "is on the padded side of the RIGHT JOIN",
    FullPadding   => [R, R, R, R] "is on a padded side of the FULL JOIN",
    Displacement  => [R, R, R, R] "is on the inner side of the anti or ASOF join",
    Negation      => [R, R, R, R] "is on the inner side of the NOT IN, NOT EXISTS or ALL",
    Subtraction   => [R, R, R, R] "is on the right of the EXCEPT",
    Value         => [R, R, R, R] "is read by a subquery that is used as a value",
    Routine       => [R, R, R, R] "is read by the function",
    Unmergeable   => [R, R, R, R] "feeds an aggregate that cannot be merged",
    FoldPart      => [R, R, R, R] "is aggregated by keys that are not all in the output",
    CountedTwice  => [R, R, R, R] "is summed with rows of another arm of a UNION ALL, which a merge would count twice,",
    GroupingSets  => [R, R, R, R] "is aggregated by grouping sets",
    Having        => [R, R, R, R] "is filtered on an aggregate",
    Window        => [R, R, R, R] "feeds the window function",
    Limit         => [R, R, R, R] "goes through the LIMIT or DISTINCT ON",
    Upsert        => [R, R, R, R] "is written so that rows with one key replace or join each other,",
    Ungrouped     => [R, R, R, R] "is grouped, with an output that is neither a key nor an aggregate,",
    Variable      => [R, R, R, R] "is in a query that reads a variable",
    Volatile      => [R, R, R, R] "is in a query that changes with the clock or by chance",
    Unknown       => [R, R, R, R] "is in a query that calls an unknown function",
    Unmodelled    => [R, R, R, R] "is used in a way that the rules do not know",
}
