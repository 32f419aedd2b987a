//! What a database must do for a store.

use serde::{Deserialize, Serialize};

use crate::{ColumnKey, Error, Propagation, Settings};

pub(crate) const SCHEMA_VERSION: i32 = 1;

/// One directed edge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// The column whose set it belongs to.
    pub source: ColumnKey,
    /// The neighbour.
    pub target: ColumnKey,
    /// How strongly they go together.
    pub weight: f64,
}

/// What a transaction will do.
#[derive(Clone, Copy)]
pub(crate) enum Access<'a> {
    /// Read one snapshot.
    Read,
    /// Change the edge sets of these sources.
    Write(&'a [&'a ColumnKey]),
    /// Change the edge sets of any sources.
    WriteAll,
}

/// How a transaction ends.
#[derive(Clone, Copy)]
pub(crate) enum TransactionEnd {
    Commit,
    Rollback,
}

impl TransactionEnd {
    pub fn sql(self) -> &'static str {
        match self {
            Self::Commit => "COMMIT",
            Self::Rollback => "ROLLBACK",
        }
    }
}

/// What opening does where there is no store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// What a database holds where a store should be.
pub(crate) enum Found {
    Nothing,
    /// A store, with the version of its tables.
    Store(i32),
    /// Tables of some other program.
    Foreign,
}

impl Found {
    /// Whether a store must be made at `place`. A newer store, or another program's data, is an error.
    pub fn needs_creating(self, place: &str, if_missing: IfMissing) -> Result<bool, Error> {
        match self {
            Self::Nothing if if_missing == IfMissing::Create => Ok(true),
            Self::Nothing => Err(Error::Missing(place.into())),
            Self::Store(SCHEMA_VERSION) => Ok(false),
            Self::Store(version) if version > SCHEMA_VERSION => {
                Err(Error::Newer(place.into(), version))
            }
            Self::Store(_) | Self::Foreign => Err(Error::Foreign(place.into())),
        }
    }
}

pub(crate) trait Backend: Send {
    /// Starts a transaction. No other writer touches what `access` names until it ends.
    fn begin(&mut self, access: Access) -> Result<(), Error>;

    fn end(&mut self, ending: TransactionEnd) -> Result<(), Error>;

    /// The edges of each of `sources`: at most the `top` highest by weight and then target.
    fn load(&mut self, sources: &[&ColumnKey], top: usize) -> Result<Vec<Edge>, Error>;

    /// Adds edges, or sets their weights. No edge is given twice.
    fn put(&mut self, edges: &[Edge]) -> Result<(), Error>;

    fn delete(&mut self, edges: &[Edge]) -> Result<(), Error>;

    /// Removes the edges from and to `column`, and returns how many there were.
    fn delete_touching(&mut self, column: &ColumnKey) -> Result<usize, Error>;

    /// Every source and target, sorted.
    fn columns(&mut self) -> Result<Vec<ColumnKey>, Error>;

    /// The scores of a propagation, if the database can work them out in one query. Otherwise the store does it.
    fn propagate_in_query(
        &mut self,
        _seeds: &[&ColumnKey],
        _: Propagation,
        _: Settings,
    ) -> Result<Option<Vec<(ColumnKey, f64)>>, Error> {
        Ok(None)
    }
}
