//! Which run made each thing that a name can mean. `SELECT a FROM t` is another run once t has been made anew.

use std::collections::BTreeSet;
use std::sync::Arc;

use dialect_common::script::Analysed;
use hashbrown::HashMap;
use lineage_core::digest::Digest;

use crate::input::log::Entry;
use crate::stored::masking::has_hashed_words;
use crate::stored::tables::runs::{Effect, Run, RunKind};
use crate::{Action, RelationName};

#[derive(Default)]
pub(super) struct Definitions {
    /// The last run that changed each relation or routine.
    shared: HashMap<RelationName, i64>,
    /// For each session with temporary tables or variables, the last run that changed those.
    private: HashMap<Arc<str>, i64>,
}

impl Definitions {
    /// The last run that changed the temporary tables or variables of `session`, if it has any.
    pub fn of_session(&self, session: &str) -> Option<i64> {
        self.private.get(session).copied()
    }

    /// Notes a `run` of `session` that has an effect. `has_variables` says whether the session has any after it.
    pub fn add(
        &mut self,
        run: &Run,
        session: &Arc<str>,
        results: &[Analysed],
        has_variables: bool,
    ) {
        let mut is_private = has_variables || run.effect == Some(Effect::Session);
        for change in results.iter().flat_map(|it| &it.statement.changes) {
            is_private |= change.temporary;
            if !change.temporary {
                self.shared.insert(change.relation.clone(), run.id);
                if let Action::Rename { to: other } | Action::Swap { with: other } = &change.action
                {
                    self.shared.insert(other.clone(), run.id);
                }
            }
        }
        // The end of a transaction can drop temporary tables, so it counts as a change for a session that has any.
        if run.kind != RunKind::Ran {
            is_private = self.private.remove(session).is_some();
        }
        if is_private && run.kind != RunKind::Disconnected {
            self.private.insert(session.clone(), run.id);
        }
    }

    /// A hash of the `results` of `entry`, and of which definitions their names mean. It differs with the `epoch`.
    pub fn signature(&self, entry: &Entry, results: &[Analysed], epoch: i64) -> i64 {
        let private = (entry.session.as_ref()).and_then(|session| self.of_session(session));
        let mut digest = Digest::default();
        digest.add(if entry.is_undone { "undone" } else { "" });
        if epoch > 0 {
            digest.add(&epoch.to_string());
        }
        for result in results {
            let statement = &result.statement;
            // The text of its steps follows from that of the statement, but for the length of a list.
            let edges = statement.edges.iter().map(ToString::to_string);
            let named = (statement.references.iter()).map(|it| it.endpoint.to_string());
            let gaps = statement.diagnostics.iter().map(|it| it.message.clone());
            for part in edges.chain(named).chain(gaps).collect::<BTreeSet<_>>() {
                digest.add(&part);
            }
            for call in &statement.calls {
                let made_by = self.shared.get(&call.routine);
                digest.add(&format!("{} {}", call.routine, made_by.unwrap_or(&0)));
            }
            // What was not read is known only by the hashes of its words.
            if has_hashed_words(result.text) {
                digest.add(result.text);
            }
            let ends = (statement.edges.iter()).flat_map(|it| [&it.source, &it.target]);
            let mut relations = BTreeSet::new();
            for end in ends.chain(statement.relations.iter().map(|named| &named.endpoint)) {
                if let Some(name) = &end.relation {
                    let shared = self.shared.get(name).copied();
                    relations.insert((name, if end.temporary { private } else { shared }));
                }
            }
            for (name, made_by) in relations {
                digest.add(&format!("{name} {}", made_by.unwrap_or_default()));
            }
        }
        digest.value() as i64
    }
}
