//! What the statements of query logs need: sessions that take turns, and queries that come again and again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::diagnostics::Category;
use lineage_core::result::Statement;
use lineage_core::schema::{ObjectId, Schema};
use lineage_core::trace::Stored;

#[derive(Clone, Debug, Default)]
pub(super) struct LogNotes {
    /// The session of the last statement.
    session: Option<Arc<str>>,
    /// The last statement is from a log.
    pub is_in_log: bool,
    /// The relation that last lost each name in a rename. An older log may still use that name.
    pub renamed: HashMap<Stored, ObjectId>,
    /// The temporary tables of the other sessions.
    hidden: HashMap<Arc<str>, Vec<ObjectId>>,
    /// The fingerprints of the logged statements since the last DDL.
    seen: HashSet<u64>,
}

impl LogNotes {
    pub fn is_in_session(&self) -> bool {
        self.session.is_some()
    }

    /// Whether `statement` is from a log and adds nothing to an earlier one. The graph then grows with the different
    /// queries of a log, and not with its length.
    pub fn is_repeat(&mut self, statement: &Statement, text: &str) -> bool {
        if statement.changes.iter().any(|change| !change.temporary) && !self.seen.is_empty() {
            self.seen = HashSet::new();
        }
        let ends = statement
            .edges
            .iter()
            .flat_map(|edge| [&edge.source, &edge.target]);
        let mut ends = ends.chain(statement.relations.iter().map(|named| &named.endpoint));
        if statement.log.is_none() || !statement.changes.is_empty() || ends.any(|end| end.temporary)
        {
            return false;
        }
        let mut hasher = DefaultHasher::new();
        statement.fingerprint().hash(&mut hasher);
        // What was not understood is known only by its words.
        let is_read = |category| matches!(category, Category::Ambiguous | Category::Unresolved);
        if !statement
            .diagnostics
            .iter()
            .all(|gap| is_read(gap.category))
        {
            text.hash(&mut hasher);
        }
        !self.seen.insert(hasher.finish())
    }

    /// Lets `schema` show the temporary tables of the session that ran `statement`, and no others.
    pub fn enter_session(&mut self, statement: &Statement, schema: &mut Schema) {
        self.is_in_log = statement.log.is_some();
        let session = statement.log.as_ref().and_then(|log| log.session.as_ref());
        if session == self.session.as_ref() {
            return;
        }
        let tables = schema.hide_temporary();
        if let Some(last) = self.session.take().filter(|_| !tables.is_empty()) {
            self.hidden.insert(last, tables);
        }
        if let Some(tables) = session.and_then(|session| self.hidden.remove(session)) {
            schema.show_temporary(tables);
        }
        self.session = session.cloned();
    }
}
