//! Tables that share rows: a parent with its partitions or children.
//!
//! Flows join the columns of the two both ways, so a plain search would go up from one partition and down into the
//! next. A search therefore keeps the [`Extent`] with which it has arrived.

use serde::{Deserialize, Serialize};

use crate::graph::Direction;

/// An edge that no statement makes, between tables that share rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sharing {
    /// The rows of a partition or child are read through its parent.
    ToParent,
    /// What is written to a partitioned table lies in its partitions.
    ToPartition,
    /// An UPDATE or DELETE of a parent changes its children.
    ToChild,
}

impl Sharing {
    /// What to call it, for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::ToParent => "to parent",
            Self::ToPartition => "to partition",
            Self::ToChild => "to child",
        }
    }
}

/// What a flow has to do with partitions and children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Kinship {
    pub sharing: Option<Sharing>,
    /// The source is read with ONLY.
    pub reads_only: bool,
    /// The target is changed as by an UPDATE without ONLY. An INSERT into a parent leaves its children alone.
    pub changes_children: bool,
}

impl Kinship {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// Which rows of a table a search is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// Its own, and those of all below it.
    Whole,
    /// Its own.
    Own,
    /// Those of the one partition or child that the search came from.
    Partition,
    /// Upstream, those of the one child that the search came from, which no INSERT into this table gave.
    Child,
}

impl Extent {
    /// The extent at the end of a flow with this `kinship`, unless these rows do not go that way.
    pub fn after(self, kinship: Kinship, direction: Direction) -> Option<Self> {
        let is_from_below = matches!(self, Extent::Partition | Extent::Child);
        let whole_if = |is_whole| if is_whole { Extent::Whole } else { Extent::Own };
        match (direction, kinship.sharing) {
            (Direction::Downstream, None) => {
                (!(is_from_below && kinship.reads_only)).then(|| whole_if(kinship.changes_children))
            }
            (Direction::Downstream, Some(Sharing::ToParent)) => Some(Extent::Partition),
            (Direction::Downstream, Some(Sharing::ToPartition)) => (!is_from_below).then_some(self),
            (Direction::Upstream, None) => (self != Extent::Child || kinship.changes_children)
                .then(|| whole_if(!kinship.reads_only)),
            (Direction::Upstream, Some(Sharing::ToPartition)) => Some(Extent::Partition),
            (Direction::Upstream, Some(Sharing::ToChild)) => Some(Extent::Child),
            (Direction::Downstream, Some(Sharing::ToChild))
            | (Direction::Upstream, Some(Sharing::ToParent)) => {
                (self == Extent::Whole).then_some(self)
            }
        }
    }
}
