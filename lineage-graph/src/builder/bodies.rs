//! DO blocks and calls whose DDL gives one name to several tables in turn.
//!
//! ```sql
//! DO $$ BEGIN
//!   CREATE TABLE saved AS SELECT email FROM users;    -- reads the old users
//!   DROP TABLE users;
//!   CREATE TABLE users AS SELECT email FROM saved;    -- fills the new one
//! END $$
//! ```
//!
//! The result of such a statement has names and no order. So each edge counts for every table that had its name.

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::{IndexMap, IndexSet};
use lineage_core::result::{Action, Change, Statement, StatementKind};
use lineage_core::schema::{ObjectId, Schema};
use lineage_core::trace::Stored;

use super::ddl::Conditions;
use super::relatives::Move;
use super::snapshots::Read;
use super::{GraphBuilder, Slot, stored};
use crate::facts::Flow;
use crate::node::Site;

/// What is noted while the DDL of one such statement is followed.
pub(super) struct Body {
    /// The relations that have had each name of that DDL, in order.
    holders: IndexMap<Stored, IndexSet<ObjectId, DefaultHashBuilder>, DefaultHashBuilder>,
    /// The name that each of them had when the statement's draft was made.
    drafted_names: HashMap<ObjectId, Stored>,
    /// What the statement's sources were before its DDL.
    first_reads: Vec<Read>,
}

impl Body {
    pub fn note_change(&mut self, change: &Change, schema: &Schema) {
        for name in names_of(change) {
            let holder = schema.find_relation(&name);
            self.holders.entry(name).or_default().extend(holder);
        }
    }

    pub fn note_drafted(&mut self, schema: &Schema) {
        for (name, holders) in &mut self.holders {
            if let Some(id) = schema.find_relation(name) {
                holders.insert(id);
                self.drafted_names.insert(id, name.clone());
            }
        }
    }

    /// `slot`, and the same part of the other tables that had its name. One that came and went within the statement
    /// is left out, since no other statement can have met it.
    fn meanings(&self, slot: Slot, schema: &Schema) -> Vec<Slot> {
        let mut meanings = vec![slot];
        if let Slot::Stored(id, part) = slot
            && let Some(name) = self.drafted_names.get(&id)
        {
            for (index, &holder) in self.holders[name].iter().enumerate() {
                if holder != id && (index == 0 || schema.exists(holder)) {
                    meanings.push(Slot::Stored(holder, part));
                }
            }
        }
        meanings
    }
}

/// The names that `change` gives to a relation or takes from one. The analyzer follows a body's temporary tables itself.
fn names_of(change: &Change) -> Vec<Stored> {
    let other = match &change.action {
        _ if change.temporary => return Vec::new(),
        Action::Rename { to: other } | Action::Swap { with: other } => Some(other),
        Action::Create { .. } | Action::Drop | Action::DropDependent => None,
        _ => return Vec::new(),
    };
    let names = [&change.relation].into_iter().chain(other);
    names.map(|name| stored(name, false)).collect()
}

impl GraphBuilder {
    /// Starts the notes on `statement`, if its `changes` come from a body.
    pub(super) fn start_body(
        &mut self,
        statement: &Statement,
        changes: &[Change],
        site: &Site,
    ) -> Option<Body> {
        use StatementKind::{Call, Delete, Do, Execute, Insert, Merge, Select, Update};
        let runs_code = matches!(
            statement.kind,
            Do | Call | Execute | Select | Insert | Update | Delete | Merge
        );
        if changes.is_empty() || !runs_code {
            return None;
        }
        let mut body = Body {
            holders: IndexMap::default(),
            drafted_names: HashMap::new(),
            first_reads: Vec::new(),
        };
        for change in changes {
            body.note_change(change, &self.schema);
        }
        for name in &statement.reads {
            if let Some(id) = self.schema.find_relation(&stored(name, false)) {
                self.take_snapshots(id, site, self.drafts.len());
                body.first_reads.extend(self.snapshots.read(id, id));
            }
        }
        Some(body)
    }

    /// Gives the draft of `statement`, which is at `index`, the flows of each meaning of its names.
    pub(super) fn end_body(&mut self, body: Body, statement: &Statement, index: usize) {
        let draft = &mut self.drafts[index];
        for flow in std::mem::take(&mut draft.record.flows) {
            for source in body.meanings(flow.source, &self.schema) {
                for target in body.meanings(flow.target, &self.schema) {
                    draft.record.flows.push(Flow {
                        source,
                        target,
                        ..flow.clone()
                    });
                }
            }
        }
        draft.reads.extend(body.first_reads);
        let conditions = Conditions::of(statement);
        // If a condition kept a swap from happening, the name still means the table that had it first.
        for (name, holders) in &body.holders {
            if let (Some(&first), Some(last)) = (holders.first(), self.schema.find_relation(name))
                && first != last
                && conditions.may_skip(&name.name)
            {
                self.moves.push(Move::new(first, last, &draft.record.site));
            }
        }
    }
}
