//! The INSERTs of a data dump, of which the graph needs only the first of each form.

use std::collections::BTreeSet;

use lineage_core::result::{Statement, StatementKind};
use lineage_core::span::Span;

use super::{Draft, Slot};
use crate::facts::Record;

/// How many forms are remembered. A dump has one or two for each table, and the rows of a table come together.
const MAX_FORMS: usize = 1000;

/// The recent INSERTs that name nothing but their table, less their places in their file.
#[derive(Clone, Debug, Default)]
pub(super) struct DataRows(BTreeSet<Record<Slot>>);

impl DataRows {
    /// Whether `statement`, of which `draft` was made, inserts rows just as an earlier one of its file does.
    pub fn is_repeat(&mut self, statement: &Statement, draft: &Draft) -> bool {
        let inserts = matches!(
            statement.kind,
            StatementKind::Insert | StatementKind::Replace
        );
        if !statement.changes.is_empty() || self.0.len() >= MAX_FORMS {
            self.0.clear();
        }
        if !inserts || statement.relations.len() > 1 || !statement.changes.is_empty() {
            return false;
        }
        let mut form = draft.record.clone();
        form.site.span = Span::START;
        for mention in &mut form.mentions {
            mention.span = Span::START;
        }
        !self.0.insert(form)
    }
}
