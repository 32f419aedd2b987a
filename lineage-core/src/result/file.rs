//! The order of the fields in a file, which edges do not show.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::is_false;
use crate::name::RelationName;

/// The fields of a file in their order, by the names that one statement has for them.
///
/// `COPY t (a, b) TO 'f'` and `COPY u (x, y) FROM 'f'` share no name, and yet a fills x.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileFields {
    /// The file, as the statement's edges name it.
    pub file: RelationName,
    /// Its fields. A `*` stands for any number of unknown ones.
    pub fields: Vec<Arc<str>>,
    /// The statement writes the file. Otherwise it loads it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub written: bool,
    /// The load also takes formats that name their own fields, such as Parquet, and matches those by name.
    #[serde(default, skip_serializing_if = "is_false")]
    pub may_match_names: bool,
}

impl FileFields {
    /// The fields that a statement writes.
    #[doc(hidden)]
    pub fn written(file: RelationName, fields: Vec<Arc<str>>) -> Self {
        Self {
            written: true,
            ..Self::loaded(file, fields, false)
        }
    }

    /// The fields that a statement loads.
    #[doc(hidden)]
    pub fn loaded(file: RelationName, fields: Vec<Arc<str>>, may_match_names: bool) -> Self {
        Self {
            file,
            fields,
            written: false,
            may_match_names,
        }
    }
}
