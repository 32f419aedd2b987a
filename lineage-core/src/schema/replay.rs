//! Turns the `changes` of a result back into DDL, for a schema that follows results and never sees their SQL.

use super::{ColumnChange, Definition, IfExists, Object, Schema, SchemaChange, StoredRelation};
use crate::name::RelationName;
use crate::result::{Action, Change};
use crate::trace::{Storage, Stored};

impl Schema {
    /// The DDL that `change` stands for. That of a routine is `None`.
    pub fn ddl_of(&mut self, change: &Change) -> Option<SchemaChange> {
        let Some(on_column) = column_change(&change.action) else {
            return self.relation_change(change);
        };
        Some(SchemaChange::AlterColumns {
            owner: self.relation_id(&stored(change, &change.relation)),
            // A result lists the changes to each child too.
            only: true,
            changes: vec![on_column],
        })
    }

    fn relation_change(&mut self, change: &Change) -> Option<SchemaChange> {
        let own = stored(change, &change.relation);
        let permanent = |name: &RelationName| Stored {
            name: name.clone(),
            storage: Storage::Permanent,
        };
        Some(match &change.action {
            Action::Create { object, columns } => {
                let relation = StoredRelation {
                    kind: Some(*object),
                    columns: columns.as_deref().map(Into::into),
                    ..StoredRelation::default()
                };
                let object = Object::new(own.name, Definition::Relation(relation.into()));
                SchemaChange::Create(
                    Object {
                        is_temporary: change.temporary,
                        ..object
                    },
                    IfExists::Replace,
                )
            }
            Action::Drop | Action::DropDependent => SchemaChange::Drop {
                objects: vec![self.relation_id(&own)],
                cascades: false,
            },
            Action::Rename { to } => SchemaChange::Rename(self.relation_id(&own), to.clone()),
            Action::Swap { with } => SchemaChange::Swap(
                self.relation_id(&own),
                self.relation_id(&stored(change, with)),
            ),
            Action::Inherit { parent, partition } => SchemaChange::Inherit {
                child: self.relation_id(&own),
                parent: self.relation_id(&permanent(parent)),
                is_partition: *partition,
            },
            Action::Disinherit { parent } => SchemaChange::Disinherit {
                child: self.relation_id(&own),
                parent: self.relation_id(&permanent(parent)),
            },
            Action::Forget => SchemaChange::Forget(self.relation_id(&own)),
            Action::DropSchema => SchemaChange::Drop {
                objects: vec![self.namespace_id(&own.name)],
                cascades: true,
            },
            Action::RenameSchema { to } => {
                SchemaChange::Rename(self.namespace_id(&own.name), to.clone())
            }
            _ => return None,
        })
    }
}

fn stored(change: &Change, name: &RelationName) -> Stored {
    let storage = if change.temporary {
        Storage::Temporary
    } else {
        Storage::Permanent
    };
    Stored {
        name: name.clone(),
        storage,
    }
}

fn column_change(action: &Action) -> Option<ColumnChange> {
    Some(match action.clone() {
        Action::AddColumn { column } => ColumnChange::Add {
            column,
            if_not_exists: true,
        },
        Action::DropColumn { column } => ColumnChange::Drop {
            column,
            cascades: false,
        },
        Action::RenameColumn { column, to } => ColumnChange::Rename { column, to },
        Action::RetypeColumn { column } => ColumnChange::Retype { column, to: None },
        Action::MoveColumn { column, position } => ColumnChange::Move { column, position },
        Action::MarkColumn {
            column,
            generated,
            invisible,
        } => ColumnChange::Mark {
            column,
            generated,
            invisible,
        },
        _ => return None,
    })
}
