//! Changes to a list of columns, and how they pass from a table to those that inherit from it.

use super::{Applied, Definition, Existence, ObjectClass, ObjectId, Refusal, RefusalKind, Schema};
use crate::catalog::Column;
use crate::data_type::DataType;
use crate::result::{Action, ColumnPosition};

/// One action of ALTER TABLE on a column.
#[derive(Clone, Debug)]
#[allow(
    missing_docs,
    reason = "`column` is the name of the column, and the others are named after their SQL"
)]
pub enum ColumnChange {
    Add {
        column: Column,
        if_not_exists: bool,
    },
    Drop {
        column: String,
        cascades: bool,
    },
    Rename {
        column: String,
        to: String,
    },
    Retype {
        column: String,
        to: Option<DataType>,
    },
    Move {
        column: String,
        position: ColumnPosition,
    },
    /// Sets those of the flags that are not `None`.
    Mark {
        column: String,
        generated: Option<bool>,
        invisible: Option<bool>,
    },
    SetNotNull {
        column: String,
        not_null: bool,
    },
    SetHasDefault {
        column: String,
        has_default: bool,
    },
    SetIdentity {
        column: String,
        identity: bool,
    },
    /// It no longer gets NULL when an INSERT gives it no value, until it gets a default again.
    DropNullDefault {
        column: String,
    },
    /// Whether an identity is GENERATED ALWAYS or BY DEFAULT.
    SetGeneratedAlways {
        column: String,
        always: bool,
    },
    /// The table has it in its own right, and keeps it when a parent drops it.
    MakeLocal {
        column: String,
    },
}

impl ColumnChange {
    /// The column that it is about.
    pub fn column(&self) -> &str {
        match self {
            Self::Add { column, .. } => &column.name,
            Self::Drop { column, .. }
            | Self::Rename { column, .. }
            | Self::Retype { column, .. }
            | Self::Move { column, .. }
            | Self::Mark { column, .. }
            | Self::SetNotNull { column, .. }
            | Self::SetHasDefault { column, .. }
            | Self::SetIdentity { column, .. }
            | Self::SetGeneratedAlways { column, .. }
            | Self::DropNullDefault { column }
            | Self::MakeLocal { column } => column,
        }
    }
}

impl Schema {
    /// Old names mean the table as it was, so the drops go first, then what changes old columns, and then the
    /// rest in order. `ADD a, DROP a` thus replaces a column, and `RENAME a TO b, RENAME b TO a` swaps two.
    pub(super) fn alter_columns(
        &mut self,
        owner: ObjectId,
        only: bool,
        changes: &[ColumnChange],
        out: &mut Applied,
    ) {
        self.drop_columns(owner, only, changes, out);
        let mut changes = changes.to_vec();
        changes.retain(|change| {
            let is_optional = matches!(
                change,
                ColumnChange::Add {
                    if_not_exists: true,
                    ..
                }
            );
            !is_optional
                || self.is_partition(owner)
                || self.column(owner, change.column()).is_none()
        });
        let changes = &changes[..];
        self.check_column_changes(owner, only, changes, out);
        let descendants = if only {
            Vec::new()
        } else {
            self.descendants(owner)
        };
        self.change_columns(owner, true, changes, out);
        for table in descendants {
            // A plain child has no identity, and a partition shares its parent's.
            let mut changes = changes.to_vec();
            changes.retain(|change| {
                self.is_partition(table) || !matches!(change, ColumnChange::SetIdentity { .. })
            });
            self.change_columns(table, false, &changes, out);
        }
    }

    /// Changes the entry of the column `id` in its owner's list.
    pub(super) fn edit_column(&mut self, id: ObjectId, edit: impl FnOnce(&mut Column)) {
        let Some(owner) = self[id].owner else {
            return;
        };
        let Some(mut columns) = self[owner].columns().map(|columns| columns.to_vec()) else {
            return;
        };
        if let Some(position) = self.position(&columns, self[id].name.table()) {
            edit(&mut columns[position]);
            self.update(owner, |object| object.set_columns(Some(columns.into())));
        }
    }

    fn position(&self, columns: &[Column], name: &str) -> Option<usize> {
        columns
            .iter()
            .position(|column| self.naming.same_column(&column.name, name))
    }

    pub(super) fn is_inherited(&self, table: ObjectId, column: &str) -> bool {
        self.parents(table)
            .iter()
            .any(|&parent| self.column(parent, column).is_some())
    }

    fn drop_columns(
        &mut self,
        owner: ObjectId,
        only: bool,
        changes: &[ColumnChange],
        out: &mut Applied,
    ) {
        let mut dropped = Vec::new();
        let mut any_cascades = false;
        for change in changes {
            let ColumnChange::Drop { column, cascades } = change else {
                continue;
            };
            any_cascades |= cascades;
            let id = self.column_id(owner, column);
            if self.is_inherited(owner, column) {
                self.refuse(
                    id,
                    format!("{} is inherited, and cannot be dropped", self.describe(id)),
                    out,
                );
            }
            if dropped.contains(&id) {
                self.refuse(id, format!("{} is dropped twice", self.describe(id)), out);
            }
            dropped.push(id);
            let mut losers = vec![owner];
            for table in self.descendants(owner) {
                let copy = self.column_id(table, column);
                let is_local =
                    matches!(self[copy].definition, Definition::Column { is_local: true });
                let is_partition = self.is_partition(table);
                let still_inherits = self.parents(table).iter().any(|parent| {
                    !losers.contains(parent) && self.column(*parent, column).is_some()
                });
                if only && self.parents(table).contains(&owner) {
                    self.update(copy, |object| {
                        object.definition = Definition::Column { is_local: true }
                    });
                } else if !only && !still_inherits && (is_partition || !is_local) {
                    // Only a table with children of its own can be the parent of a later one.
                    losers.extend((!self.children(table).is_empty()).then_some(table));
                    dropped.push(copy);
                }
            }
        }
        if !dropped.is_empty() {
            self.drop(&dropped, any_cascades, out);
        }
    }

    /// `is_named` if the statement names `table`, and false if the changes reach it from a parent.
    fn change_columns(
        &mut self,
        table: ObjectId,
        is_named: bool,
        changes: &[ColumnChange],
        out: &mut Applied,
    ) {
        let mut list = ColumnList {
            columns: self[table].columns().map(|columns| columns.to_vec()),
            table,
        };
        let mut on_old_columns = Vec::new();
        let mut others = Vec::new();
        for change in changes {
            match change {
                ColumnChange::Drop { .. } => {}
                ColumnChange::Add { .. } | ColumnChange::Move { .. } => others.push(change),
                _ if list.columns.is_some() && self.column(table, change.column()).is_none() => {
                    others.push(change)
                }
                _ => {
                    let position = list
                        .columns
                        .as_ref()
                        .and_then(|columns| self.position(columns, change.column()));
                    on_old_columns.push((change, self.column_id(table, change.column()), position));
                }
            }
        }
        if on_old_columns.is_empty() && others.is_empty() {
            return;
        }
        self.drop_unlisted_namesakes(table, changes);
        on_old_columns.sort_by_key(|(change, ..)| matches!(change, ColumnChange::Rename { .. }));
        let first_change = out.changes.len();
        for (change, id, position) in on_old_columns {
            self.change_column(&mut list, change, id, position, out);
        }
        self.list_renames_in_turn(first_change, out);
        for change in others {
            if let ColumnChange::Add {
                column,
                if_not_exists,
            } = change
            {
                self.add_column(&mut list, column, is_named && !if_not_exists, is_named, out);
                continue;
            }
            let position = list
                .columns
                .as_ref()
                .and_then(|columns| self.position(columns, change.column()));
            if position.is_none() && list.columns.take().is_some() {
                // The list lacks a column that the statement names, so it cannot be trusted.
                let message = format!("{} has no column {}", self[table].name, change.column());
                out.refusals
                    .push(Refusal::new(RefusalKind::Invalid, message));
            }
            let id = self.column_id(table, change.column());
            self.change_column(&mut list, change, id, position, out);
        }
        self.check_distinct_names(&list, changes, out);
        if self[table].columns().is_some() {
            self.update(table, |object| {
                object.set_columns(list.columns.map(Into::into))
            });
        }
    }

    /// Giving a column an id is never undone, so after a rollback a new name may be held by a column that is not there.
    fn drop_unlisted_namesakes(&mut self, table: ObjectId, changes: &[ColumnChange]) {
        for change in changes {
            if let ColumnChange::Rename { to, .. } = change
                && self[table].columns().is_some()
                && self.column(table, to).is_none()
                && let Some(id) = self.find(ObjectClass::Column, Some(table), &[to].into())
            {
                self.update(id, |object| object.existence = Existence::Dropped);
            }
        }
    }

    /// Readers take the changes from `first` on one by one. So in `RENAME a TO b, RENAME b TO a`, the first column
    /// has another name until the second has given up b.
    fn list_renames_in_turn(&self, first: usize, out: &mut Applied) {
        for index in first..out.changes.len() {
            let Action::RenameColumn { column, to } = out.changes[index].action.clone() else {
                continue;
            };
            let is_still_taken = out.changes[index + 1..].iter().any(|later| {
                matches!(&later.action, Action::RenameColumn { column, .. } if self.naming.same_column(column, &to))
            });
            if is_still_taken {
                let interim = format!("{to} (renamed from {column})");
                let mut last = out.changes[index].clone();
                out.changes[index].action = Action::RenameColumn {
                    column,
                    to: interim.clone(),
                };
                last.action = Action::RenameColumn {
                    column: interim,
                    to,
                };
                out.changes.push(last);
            }
        }
    }

    fn add_column(
        &mut self,
        list: &mut ColumnList,
        column: &Column,
        must_be_new: bool,
        is_local: bool,
        out: &mut Applied,
    ) {
        self.report(
            list.table,
            Action::AddColumn {
                column: column.clone(),
            },
            out,
        );
        if let Some(columns) = &mut list.columns {
            if let Some(position) = self.position(columns, &column.name) {
                // A child's own column merges with the one that its parent gains, if it has the same type.
                if must_be_new || !is_local && columns[position].has_other_type_than(column) {
                    let message = format!(
                        "column {}.{} already exists",
                        self[list.table].name, column.name
                    );
                    self.refuse(list.table, message, out);
                }
                columns[position].not_null |= !is_local && column.not_null;
                return;
            }
            columns.push(column.clone());
        }
        let id = self.column_id(list.table, &column.name);
        self.update(id, |object| {
            object.existence = Existence::Defined;
            object.definition = Definition::Column { is_local };
        });
    }

    /// Changes the column `id`, which is at `position` if the list is known.
    fn change_column(
        &mut self,
        list: &mut ColumnList,
        change: &ColumnChange,
        id: ObjectId,
        position: Option<usize>,
        out: &mut Applied,
    ) {
        let mut unlisted = Column::from(change.column());
        let entry = match (&mut list.columns, position) {
            (Some(columns), Some(position)) => &mut columns[position],
            _ => &mut unlisted,
        };
        let column = change.column().to_owned();
        let action = match change {
            ColumnChange::Add { .. } | ColumnChange::Drop { .. } => return,
            ColumnChange::SetNotNull { not_null, .. } => return entry.not_null = *not_null,
            ColumnChange::SetHasDefault { has_default, .. } => {
                entry.default_dropped = false;
                return entry.has_default = *has_default || entry.identity;
            }
            ColumnChange::SetIdentity { identity, .. } => {
                entry.has_default = *identity || entry.has_default && !entry.identity;
                return entry.identity = *identity;
            }
            ColumnChange::SetGeneratedAlways { always, .. } => {
                return entry.generated_always = *always;
            }
            ColumnChange::DropNullDefault { .. } => return entry.default_dropped = !entry.identity,
            ColumnChange::MakeLocal { .. } => {
                return self.update(id, |object| {
                    object.definition = Definition::Column { is_local: true }
                });
            }
            ColumnChange::Rename { to, .. } => {
                entry.name.clone_from(to);
                self.check_rename(id, to, out);
                self.update(id, |object| object.name = [to].into());
                Action::RenameColumn {
                    column,
                    to: to.clone(),
                }
            }
            ColumnChange::Retype { to, .. } => {
                self.check_retype(id, to.as_ref(), out);
                entry.data_type.clone_from(to);
                Action::RetypeColumn { column }
            }
            &ColumnChange::Mark {
                generated,
                invisible,
                ..
            } => {
                entry.generated = generated.unwrap_or(entry.generated);
                entry.invisible = invisible.unwrap_or(entry.invisible);
                if generated == Some(false) {
                    self.drop_generation(id);
                }
                Action::MarkColumn {
                    column,
                    generated,
                    invisible,
                }
            }
            ColumnChange::Move { position: to, .. } => {
                self.move_column(list, position, to, out);
                Action::MoveColumn {
                    column,
                    position: to.clone(),
                }
            }
        };
        self.report(list.table, action, out);
    }

    fn move_column(
        &self,
        list: &mut ColumnList,
        from: Option<usize>,
        to: &ColumnPosition,
        out: &mut Applied,
    ) {
        let (Some(columns), Some(from)) = (&mut list.columns, from) else {
            return;
        };
        let moved = columns.remove(from);
        match to {
            ColumnPosition::First => columns.insert(0, moved),
            ColumnPosition::After(other) => match self.position(columns, other) {
                Some(position) => columns.insert(position + 1, moved),
                None => {
                    list.columns = None;
                    self.refuse(
                        list.table,
                        format!("{} has no column {other}", self[list.table].name),
                        out,
                    );
                }
            },
        }
    }

    fn drop_generation(&mut self, column: ObjectId) {
        for generation in self.parts(column, ObjectClass::Generation) {
            self.update(column, |object| {
                object
                    .dependencies
                    .retain(|dependency| dependency.on != generation)
            });
            self.update(generation, |object| object.existence = Existence::Dropped);
        }
    }
}

/// The columns of one table while a statement changes them.
pub(super) struct ColumnList {
    pub table: ObjectId,
    /// `None` if they are unknown.
    pub columns: Option<Vec<Column>>,
}
