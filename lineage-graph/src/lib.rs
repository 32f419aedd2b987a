//! The lineage of many statements as one graph, and the questions that it answers.
//!
//! A [`GraphBuilder`] takes statements in order and follows their DDL. The [`Graph`] that it gives says what lies
//! downstream or upstream of a column, and how two versions of a project differ.

#![warn(missing_docs)]

mod arcs;
mod builder;
mod caveat;
mod diff;
mod downstream;
mod ends;
pub mod export;
mod facts;
mod find;
mod find_fields;
mod gap;
mod graph;
mod hashes;
mod hops;
mod incremental;
mod listing;
mod node;
mod pack;
mod pattern;
mod portion;
mod reach;
mod routine;
mod rules;
mod search;
mod sharing;
mod size;
mod tags;

pub use builder::GraphBuilder;
pub use caveat::Caveat;
pub use diff::{Diff, Difference, Subject, Verb};
#[doc(hidden)]
pub use downstream::Downstream;
pub use find::FindError;
#[doc(hidden)]
pub use gap::{HASH_PREFIX, hashed_words};
pub use graph::{Direction, Graph, Link};
pub use incremental::{Dependency, Incremental, Model};
pub use listing::{Listed, ListedColumn};
pub use node::{Node, Relation, Scope, Site};
pub use pattern::{NamePattern, PatternError};
pub use reach::{Carries, Reach, Reached, Through};
pub use routine::Caller;
#[doc(hidden)]
pub use rules::NameRules;
pub use sharing::Sharing;
pub use size::TooLarge;
pub use tags::{Tag, TagFinding, TagFindingKind, TagPolicy, TagRule, Tags};
