//! Transactions and savepoints, which are checkpoints in the schema's undo log.

use hashbrown::HashSet;

use super::SessionState;
use crate::naming::SearchPath;
use crate::result::{Action, Change};
use crate::schema::{Checkpoint, ObjectId, SchemaChange};

/// An open transaction.
#[derive(Clone, Debug)]
pub(super) struct Transaction {
    start: Moment,
    savepoints: Vec<(String, Moment)>,
    /// What results have listed since it began. A rollback must tell their readers what no longer stands.
    pub changes: Vec<Change>,
    /// The labels that it has added to enums which are older than itself.
    new_labels: HashSet<(ObjectId, String)>,
}

/// What a rollback goes back to.
#[derive(Clone, Debug)]
struct Moment {
    checkpoint: Checkpoint,
    search_path: SearchPath,
    change_count: usize,
}

/// A statement of a body that is under way, and that a guard such as IF NOT EXISTS may turn out to skip.
#[derive(Debug)]
pub struct Attempt {
    start: Moment,
}

impl SessionState {
    /// Starts an attempt, which [`SessionState::end_attempt`] must end.
    pub fn attempt(&mut self) -> Attempt {
        Attempt {
            start: self.moment(),
        }
    }

    /// Whether `attempt` has so far changed an object that was defined before it.
    pub fn changes_what_exists(&self, attempt: &Attempt) -> bool {
        let changed = self.schema.changed_since(attempt.start.checkpoint);
        changed
            .iter()
            .any(|(_, old)| old.existence == crate::schema::Existence::Defined)
    }

    /// Keeps the DDL of an attempt, or takes it back.
    pub fn end_attempt(&mut self, attempt: Attempt, keeps: bool) {
        if !keeps {
            self.schema.undo_to(attempt.start.checkpoint);
            if let Some(transaction) = &mut self.transaction {
                transaction.changes.truncate(attempt.start.change_count);
            }
        }
        self.schema.release();
    }

    /// Opens a transaction, unless one is open.
    pub fn begin(&mut self) {
        if self.transaction.is_none() {
            let start = self.moment();
            self.transaction = Some(Transaction {
                start,
                savepoints: Vec::new(),
                changes: Vec::new(),
                new_labels: HashSet::new(),
            });
        }
    }

    /// Whether the input itself has opened a transaction, and not yet ended it.
    pub fn is_in_transaction(&self) -> bool {
        self.transaction.is_some()
    }

    /// Records that the enum `id` gets `label`.
    pub fn note_new_label(&mut self, id: ObjectId, label: &str) {
        if let Some(transaction) = &mut self.transaction
            && self.schema[id].defined_at < transaction.start.checkpoint.version()
        {
            transaction.new_labels.insert((id, label.into()));
        }
    }

    /// Whether the open transaction has added `label` to the enum `id`.
    pub fn is_uncommitted_label(&self, id: ObjectId, label: &str) -> bool {
        let transaction = self.transaction.as_ref();
        transaction.is_some_and(|open| open.new_labels.contains(&(id, label.into())))
    }

    /// Sets a savepoint. A migration tool may have opened the transaction that it needs.
    pub fn savepoint(&mut self, name: &str) {
        self.begin();
        let moment = self.moment();
        // The transaction's own checkpoint keeps the log for as long as the savepoint can last.
        self.schema.release();
        if let Some(transaction) = &mut self.transaction {
            transaction.savepoints.push((name.into(), moment));
        }
    }

    /// Forgets the last savepoint of this name and those after it, and keeps their work.
    pub fn release_savepoint(&mut self, name: &str) {
        if let Some(transaction) = &mut self.transaction
            && let Some(index) = transaction
                .savepoints
                .iter()
                .rposition(|(own, _)| own == name)
        {
            transaction.savepoints.truncate(index);
        }
    }

    /// Ends the transaction, and keeps its DDL.
    pub fn commit(&mut self) {
        if self.transaction.take().is_some() {
            self.schema.release();
        }
        let mut objects = std::mem::take(&mut self.dropped_on_commit);
        objects.retain(|&id| self.schema.exists(id));
        if !objects.is_empty() {
            self.schema.apply(SchemaChange::Drop {
                objects,
                cascades: true,
            });
        }
        if let Some(path) = self.path_outside_transaction.take() {
            self.search_path = path;
        }
    }

    /// Takes back the DDL since `savepoint`, or with none that of the whole transaction, which then ends.
    ///
    /// Returns an [`Action::Undo`] for each change that results have listed and that no longer stands.
    pub fn roll_back(&mut self, savepoint: Option<&str>) -> Vec<Change> {
        let Some(transaction) = &mut self.transaction else {
            return Vec::new();
        };
        let moment = match savepoint {
            None => transaction.start.clone(),
            Some(name) => {
                let Some(index) = transaction
                    .savepoints
                    .iter()
                    .rposition(|(own, _)| own == name)
                else {
                    return Vec::new();
                };
                transaction.savepoints.truncate(index + 1);
                transaction.savepoints[index].1.clone()
            }
        };
        let undone = transaction.changes.drain(moment.change_count..).rev();
        let undone = undone
            .map(|change| Change {
                action: Action::Undo,
                ..change
            })
            .collect();
        self.schema.undo_to(moment.checkpoint);
        self.search_path = moment.search_path;
        if savepoint.is_none() {
            self.path_outside_transaction = None;
            self.commit();
        }
        undone
    }

    /// Drops `table` when the transaction ends. A migration tool may have opened one around the whole script.
    pub fn drop_on_commit(&mut self, table: ObjectId) {
        self.dropped_on_commit.push(table);
    }

    /// Runs `work`, and then puts the schema, the search path and the transaction back as they were.
    pub fn without_effect<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let moment = self.moment();
        let transaction = self.transaction.take();
        let path_outside_transaction = self.path_outside_transaction.take();
        let dropped_on_commit = std::mem::take(&mut self.dropped_on_commit);
        let variables = self.variables.clone();
        let result = work(self);
        if self.transaction.is_some() {
            self.schema.release();
        }
        self.schema.undo_to(moment.checkpoint);
        self.schema.release();
        self.search_path = moment.search_path;
        self.transaction = transaction;
        self.path_outside_transaction = path_outside_transaction;
        self.dropped_on_commit = dropped_on_commit;
        self.variables = variables;
        result
    }

    fn moment(&mut self) -> Moment {
        Moment {
            checkpoint: self.schema.checkpoint(),
            search_path: self.search_path.clone(),
            change_count: self
                .transaction
                .as_ref()
                .map_or(0, |transaction| transaction.changes.len()),
        }
    }
}
