//! Tells whether a statement had an effect that later ones can see.

use dialect_common::script::Analysed;
use lineage_core::schema::Version;
use lineage_core::session::SessionState;

use super::runs;
use crate::input::log::Entry;

/// What a statement can change for later ones.
pub(super) struct Snapshot {
    version: Version,
    variables: Vec<String>,
    awaits_home: bool,
}

impl Snapshot {
    pub fn of(state: &SessionState) -> Self {
        let mut variables: Vec<String> = state.variables().map(|it| format!("{it:?}")).collect();
        variables.sort_unstable();
        Self {
            version: state.schema.version(),
            variables,
            awaits_home: state.awaits_home_database(),
        }
    }

    /// The effect of `entry`, which has run since, and has given these `results`.
    pub fn effect(
        &self,
        state: &SessionState,
        entry: &Entry,
        results: &[Analysed],
    ) -> Option<&'static str> {
        let now = Self::of(state);
        let changes: Vec<_> = results
            .iter()
            .flat_map(|it| &it.statement.changes)
            .collect();
        // A row of an export leaves nothing behind.
        let is_ddl =
            entry.session.is_some() && (now.version != self.version || !changes.is_empty());
        let is_temporary = !changes.is_empty() && changes.iter().all(|change| change.temporary);
        if is_ddl && !is_temporary && !entry.is_undone {
            Some(runs::SCHEMA)
        } else if now.awaits_home != self.awaits_home {
            Some(runs::HOME)
        } else if is_ddl || (entry.session.is_some() && now.variables != self.variables) {
            Some(runs::SESSION)
        } else {
            None
        }
    }
}
