//! Tells what later statements can see of a statement, and how long it must be kept for them.

use dialect_common::script::Analysed;
use lineage_core::schema::Version;
use lineage_core::session::SessionState;

use crate::input::log::Entry;
use crate::stored::tables::runs::{Effect, Lifetime};
use crate::{Statement, Status};

/// What a statement inherits from earlier ones, and so can change for later ones.
pub(super) struct Inherited {
    version: Version,
    variables: Vec<String>,
    awaits_home: bool,
}

impl Inherited {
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
    ) -> Option<Effect> {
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
            Some(Effect::Schema)
        } else if now.awaits_home != self.awaits_home {
            Some(Effect::Home)
        } else if is_ddl || (entry.session.is_some() && now.variables != self.variables) {
            Some(Effect::Session)
        } else {
            None
        }
    }
}

/// When the run of `entry`, which had this `effect` and these `results`, may expire.
pub(super) fn lifetime(effect: Option<Effect>, entry: &Entry, results: &[Analysed]) -> Lifetime {
    let statements = || results.iter().map(|it| &it.statement);
    // A CREATE VIEW in an export has no effect on the schema, and yet its edges lead from the view's readers onwards.
    // One with IF NOT EXISTS that changes nothing today defines its table once a script is removed.
    let defines = statements().any(|statement| {
        let is_temporary =
            !statement.changes.is_empty() && statement.changes.iter().all(|it| it.temporary);
        !is_temporary
            && (is_ddl(statement) || !statement.changes.is_empty())
            && matches!(statement.status, Status::Complete | Status::Partial)
    });
    let mut edges = statements().flat_map(|statement| &statement.edges);
    let fills_temporary = entry.session.is_some() && edges.any(|edge| edge.target.temporary);
    match effect {
        Some(Effect::Schema | Effect::Home) => Lifetime::Always,
        _ if defines && !entry.is_undone => Lifetime::Always,
        Some(Effect::Session) => Lifetime::Session,
        None if fills_temporary => Lifetime::Session,
        None => Lifetime::Age,
    }
}

/// Whether no schema could give `statement` a place in a graph, as for BEGIN or `SELECT 1`.
pub(super) fn says_nothing(statement: &Statement) -> bool {
    !is_ddl(statement)
        && statement.relations.is_empty()
        && statement.edges.is_empty()
        && statement.writes.is_empty()
        && statement.calls.is_empty()
        && statement.diagnostics.is_empty()
}

fn is_ddl(statement: &Statement) -> bool {
    let verbs = ["create", "alter", "drop", "rename"];
    verbs
        .iter()
        .any(|verb| statement.kind.as_str().starts_with(verb))
}
