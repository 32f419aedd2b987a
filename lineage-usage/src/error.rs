//! Why an operation did nothing.

use crate::backend::SCHEMA_VERSION;

/// A failed operation, which has left the store as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument makes no sense.
    #[error("{0}")]
    Invalid(&'static str),
    /// There is no store yet.
    #[error("there is no usage store at {0}")]
    Missing(String),
    /// Something else is there.
    #[error("{0} holds something other than a usage store")]
    Foreign(String),
    /// A later release made the store.
    #[error(
        "the usage store at {0} has version {1}, and this release knows only version {SCHEMA_VERSION}"
    )]
    Newer(String, i32),
    /// The database failed. The message holds no password.
    #[error("{0}")]
    Database(String),
}

impl From<lineage_connect::Error> for Error {
    fn from(error: lineage_connect::Error) -> Self {
        Self::Database(error.to_string())
    }
}

pub(crate) fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Invalid(otherwise))
    }
}
