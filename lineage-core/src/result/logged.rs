//! What sets a statement from a query log apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Statement;

/// What a query log says of a statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Logged {
    /// The server's id of the session that ran it, whose temporary tables it sees. A row of an export has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Arc<str>>,
    /// How many equal rows of an export it stands for. In a server's own log, that is 1.
    pub rows: u64,
    /// How often it ran, by the counts of those rows.
    pub times: u64,
}

impl Logged {
    #[doc(hidden)]
    pub fn new(session: Option<Arc<str>>, rows: u64, times: u64) -> Self {
        Self {
            session,
            rows,
            times,
        }
    }
}

impl Statement {
    /// A hash of its lineage, which a later run of the same query shares whatever its place and its literals.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.kind, &self.columns, &self.edges).hash(&mut hasher);
        (&self.reads, &self.writes, &self.only).hash(&mut hasher);
        for reference in self.references.iter().chain(&self.relations) {
            (&reference.endpoint, reference.star).hash(&mut hasher);
        }
        for step in &self.transformations {
            (step.op, &step.sql).hash(&mut hasher);
        }
        for call in &self.calls {
            call.routine.hash(&mut hasher);
        }
        for diagnostic in &self.diagnostics {
            diagnostic.message.hash(&mut hasher);
        }
        for input in self.refresh.iter().flat_map(|refresh| &refresh.inputs) {
            input.class.hash(&mut hasher);
        }
        hasher.finish()
    }
}
