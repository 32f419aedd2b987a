//! The writes that a foreign key's ON UPDATE and ON DELETE make.

use lineage_core::influence::RowInfluences;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::schema::{ForeignKey, KeyAction, ObjectId, RowEvent};
use lineage_core::trace::{Input, NodeId, Step};

use super::triggers::RowWrite;
use crate::stack;
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// Follows `write` to `table` into the tables that refer to it.
    pub(super) fn follow_foreign_keys(&mut self, table: ObjectId, write: &RowWrite) {
        if !matches!(write.event, RowEvent::Update | RowEvent::Delete) {
            return;
        }
        for (id, key) in self.keys_that_refer_to(table) {
            let action = if write.event == RowEvent::Update {
                key.on_update
            } else {
                key.on_delete
            };
            let is_assigned = |&column: &ObjectId| {
                write
                    .columns
                    .iter()
                    .any(|&(leaf, _)| self.is_leaf_of(leaf, column))
            };
            let is_touched =
                write.event == RowEvent::Delete || key.referenced_columns.iter().any(is_assigned);
            // A table may refer to itself, or be reached by two ways.
            if action != KeyAction::Refuse
                && is_touched
                && self.followed_keys.insert((id, write.event))
            {
                let was_in_key_action = std::mem::replace(&mut self.is_in_key_action, true);
                stack::deeper(|| self.take_key_action(id, &key, action, write));
                self.is_in_key_action = was_in_key_action;
            }
        }
    }

    /// TRUNCATE, which with CASCADE also empties every table that refers to `target`.
    pub(crate) fn truncate(&mut self, target: &Target, cascades: bool) {
        self.write_rows(
            target,
            RowWrite {
                event: RowEvent::Truncate,
                columns: Vec::new(),
                rows: NodeId::CONSTANT,
                place: 0,
            },
        );
        let table = self
            .session
            .schema
            .find_relation(self.analysis.trace.stored(target.id));
        for (id, _) in table
            .filter(|_| cascades)
            .map_or(Vec::new(), |table| self.keys_that_refer_to(table))
        {
            if let Some(child) = self.session.schema[id]
                .owner
                .filter(|_| self.followed_keys.insert((id, RowEvent::Truncate)))
            {
                let child = self.target_of(child);
                stack::deeper(|| self.truncate(&child, true));
            }
        }
    }

    pub(crate) fn keys_that_refer_to(&self, table: ObjectId) -> Vec<(ObjectId, ForeignKey)> {
        let schema = &self.session.schema;
        let mut keys = Vec::new();
        for (id, _) in schema.dependants(table) {
            if let Some(key) = schema[id]
                .foreign_key()
                .filter(|key| key.referenced_table == table && schema.exists(id))
            {
                keys.push((id, key.clone()));
            }
        }
        keys
    }

    fn take_key_action(
        &mut self,
        id: ObjectId,
        key: &ForeignKey,
        action: KeyAction,
        cause: &RowWrite,
    ) {
        let Some(child) = self.session.schema[id].owner else {
            return;
        };
        self.session
            .watch(self.session.schema[child].name.clone().table());
        let child = self.target_of(child);
        let parent = self.target_of(key.referenced_table);
        let mut rows = RowInfluences::of(&child.relation);
        rows.evaluate(cause.rows);
        let mut columns = Vec::new();
        for (index, &own) in key.columns.iter().enumerate() {
            let referenced = key.referenced_columns.get(index).copied();
            let leaf = self.leaf_of_column(&child, own);
            let compared = [
                Some(leaf),
                referenced.map(|referenced| self.leaf_of_column(&parent, referenced)),
            ];
            let compared = compared
                .into_iter()
                .flatten()
                .map(|leaf| Input::new(leaf, EdgeKind::Identity));
            rows.decide(
                EdgeKind::Join,
                self.analysis
                    .trace
                    .value(Some(Step::keywords(Op::ForeignKey)), compared),
            );
            let new_values = cause.columns.iter().filter(|&&(leaf, _)| {
                referenced.is_some_and(|referenced| self.is_leaf_of(leaf, referenced))
            });
            let new_values: Vec<Input> = new_values
                .map(|&(_, value)| Input::new(value, EdgeKind::Identity))
                .collect();
            match action {
                KeyAction::Cascade if new_values.is_empty() => {}
                KeyAction::Cascade => columns.push((
                    leaf,
                    self.analysis
                        .trace
                        .value(Some(Step::keywords(Op::ForeignKey)), new_values),
                )),
                KeyAction::SetNull | KeyAction::SetDefault | KeyAction::Refuse => {
                    columns.push((leaf, NodeId::CONSTANT))
                }
            }
        }
        let event = if action == KeyAction::Cascade {
            cause.event
        } else {
            RowEvent::Update
        };
        let rows = rows.node(&mut self.analysis.trace);
        self.write_rows(
            &child,
            RowWrite {
                event,
                columns,
                rows,
                place: cause.place,
            },
        );
    }

    /// The leaf of the column `id` of `table`.
    pub(super) fn leaf_of_column(&mut self, table: &Target, id: ObjectId) -> NodeId {
        let name = self
            .analysis
            .column_label(self.session.schema[id].name.table());
        self.analysis.trace.column(table.id, name)
    }
}
