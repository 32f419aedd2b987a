//! The settings of a session that decide how its SQL is read.

use dialect_common::lex::Lexical;
use dialect_common::script::Script;
use lineage_core::session::SessionState;
use serde::{Deserialize, Serialize};

use crate::input::log::Entry;

/// Each run is stored with these, so the SET and USE statements that made them need not be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Context {
    #[serde(skip_serializing_if = "Option::is_none")]
    catalog: Option<String>,
    search_path: Vec<String>,
    #[serde(skip_serializing_if = "is_false")]
    ansi_quotes: bool,
    #[serde(skip_serializing_if = "is_false")]
    backslash_escapes: bool,
    #[serde(skip_serializing_if = "is_false")]
    groups_by_aliases: bool,
    #[serde(skip_serializing_if = "is_false")]
    other_dialect: bool,
}

impl Context {
    pub fn of(state: &SessionState, lexical: &Lexical) -> Self {
        Self {
            catalog: state.search_path.catalog.clone(),
            search_path: state.search_path.schemas.clone(),
            ansi_quotes: lexical.double_quotes_name,
            backslash_escapes: lexical.backslash_escapes,
            groups_by_aliases: state.groups_by_aliases,
            other_dialect: state.has_other_dialect,
        }
    }

    pub fn restore(&self, state: &mut SessionState) {
        state.search_path.catalog.clone_from(&self.catalog);
        state.search_path.schemas.clone_from(&self.search_path);
        state.groups_by_aliases = self.groups_by_aliases;
        state.has_other_dialect = self.other_dialect;
    }

    pub fn lexical(&self, base: Lexical) -> Lexical {
        Lexical {
            double_quotes_name: self.ansi_quotes,
            backslash_escapes: self.backslash_escapes,
            ..base
        }
    }

    /// Puts it in force for `script`, which is about to read `entry`.
    pub fn apply(&self, entry: &Entry, script: &mut Script, state: &mut SessionState) {
        self.restore(state);
        script.resume_at(
            entry.file.clone(),
            entry.start,
            self.lexical(script.lexical()),
        );
    }

    /// Whether it is `initial`, but for being in `database`.
    pub fn is_only_in(&self, database: Option<&str>, initial: &Self) -> bool {
        let database = database.map(String::from);
        let in_catalog = || Self {
            catalog: database.clone(),
            ..initial.clone()
        };
        let in_schema = || Self {
            search_path: database.iter().cloned().collect(),
            ..initial.clone()
        };
        self == initial || (database.is_some() && (*self == in_catalog() || *self == in_schema()))
    }
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}
