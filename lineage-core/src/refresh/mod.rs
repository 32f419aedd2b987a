//! Refresh classes: what happens to a result when rows are added to one of its inputs.
//!
//! There are two halves. The walk appends resolved operators and [`Term`]s to an [`OperatorLog`], and decides
//! nothing. A pure pass then classes the log, with no access to tokens or scopes.
//!
//! ```text
//! SELECT k, count(*) FROM t LEFT JOIN u USING (k) GROUP BY k
//!
//! operator                                       t        u
//! 0  Scan t                                      append
//! 1  Scan u                                               append
//! 2  Join 0, 1, left                             append   recompute
//! 3  Project 2 to [t.k, count()], keys [t.k]     merge    recompute
//! ```
//!
//! Each operator applies a [`RefreshRule`] to the inputs under it, and the table in `rules` says what that makes
//! of an input's [`RefreshState`].

mod classes;
mod classify;
mod evaluate;
mod facts;
mod log;
mod project;
mod report;
mod rules;
mod term;

pub use log::{
    Grouping, JoinKind, OperatorId, OperatorLog, Projection, RelationalOperator, WriteMode,
};
pub use rules::{RefreshRule, RefreshState};
pub use term::{
    CallRole, CallTerm, FunctionTraits, PlacedTerm, SubqueryTerm, SubqueryUse, Term, TermId,
    TermKind,
};
