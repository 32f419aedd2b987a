//! Applies DDL to [`Definitions`], and takes it back when a transaction is rolled back.

use super::definitions::Entry;
use super::{Column, Definitions, Naming, SearchPath};
use crate::name::RelationName;
use crate::result::{Action, Change, ColumnPosition};
use crate::trace::{Storage, Stored};

impl Definitions {
    /// Makes later statements see `change`.
    pub fn apply(&mut self, change: &Change) {
        let storage = if change.temporary {
            Storage::Temporary
        } else {
            Storage::Permanent
        };
        let stored = |name: &RelationName| Stored {
            name: name.clone(),
            storage,
        };
        let relation = stored(&change.relation);
        if let Some(lookups) = self.lookups.as_mut().filter(|_| !change.temporary) {
            lookups.changed.insert(self.naming.key(&change.relation));
            match &change.action {
                Action::Create { .. } => {
                    lookups.defined.extend([self.naming.key(&change.relation)])
                }
                Action::Rename { to } => lookups.defined.extend([self.naming.key(to)]),
                _ => {}
            }
        }
        match &change.action {
            Action::Create { columns, .. } => {
                self.define(&relation, columns.as_deref().map(Into::into))
            }
            Action::Forget => self.define(&relation, None),
            Action::Drop | Action::DropDependent => {
                self.set(&relation, None);
                self.family.rename(&relation, None);
            }
            Action::Rename { to } => self.rename(&relation, &stored(to)),
            Action::Swap { with } => {
                let (ours, theirs) = (self.get(&relation).columns, self.get(&stored(with)).columns);
                self.define(&relation, theirs);
                self.define(&stored(with), ours);
            }
            Action::Inherit { parent } => {
                let parent = self.resolve_full(parent);
                self.family.children.link(&parent, &relation);
            }
            Action::Disinherit { parent } => {
                let parent = self.resolve_full(parent);
                self.family.children.unlink(&parent, &relation);
            }
            Action::DropConstraint { .. } | Action::CreateRoutine { .. } => {}
            Action::DropRoutine { signature } => {
                if signature.kind == "function" {
                    self.drop_routine(&change.relation, signature.arguments.as_ref().map(Vec::len));
                }
            }
            Action::DropSchema => self.move_schema(&change.relation, None),
            Action::RenameSchema { to } => self.move_schema(&change.relation, Some(to)),
            action => {
                let Some(columns) = self.get(&relation).columns else {
                    return;
                };
                let mut columns = columns.to_vec();
                let applied = alter_columns(&self.naming, &mut columns, action);
                self.define(&relation, applied.map(|()| columns.into()));
            }
        }
    }

    /// The relations of `schema` that the script has defined, sorted by name.
    pub fn members(&self, schema: &RelationName) -> Vec<Stored> {
        let is_member = |(stored, entry): &(&Stored, &Option<Entry>)| {
            entry.is_some() && stored.name.namespace() == schema.parts()
        };
        let mut members: Vec<Stored> = self
            .relations
            .iter()
            .filter(is_member)
            .map(|(stored, _)| stored.clone())
            .collect();
        members.sort_by(|a, b| a.name.cmp(&b.name));
        members
    }

    /// Drops `table` when the transaction ends. A migration tool may have opened one around the whole script.
    pub fn drop_on_commit(&mut self, table: Stored) {
        self.dropped_on_commit.push(table);
    }

    /// Drops every temporary table.
    pub fn drop_temporary(&mut self) {
        if std::mem::take(&mut self.has_temporary) {
            self.relations
                .retain(|stored, _| stored.storage != Storage::Temporary);
        }
    }

    /// Opens a transaction, or within one a savepoint.
    pub fn begin(&mut self, savepoint: &str) {
        if self.savepoints.is_empty() || !savepoint.is_empty() {
            self.savepoints.push((
                savepoint.to_owned(),
                self.journal.len(),
                self.search_path.clone(),
            ));
        }
    }

    /// Ends the transaction, and keeps its DDL.
    pub fn commit(&mut self) {
        self.savepoints.clear();
        self.journal.clear();
        std::mem::take(&mut self.dropped_on_commit)
            .iter()
            .for_each(|table| self.set(table, None));
        if let Some(path) = self.path_outside_transaction.take() {
            self.search_path = path;
        }
    }

    /// Takes back the DDL since `savepoint`, or with an empty name that of the whole transaction.
    pub fn roll_back(&mut self, savepoint: &str) {
        let Some(index) = self
            .savepoints
            .iter()
            .rposition(|(name, ..)| name == savepoint)
        else {
            return;
        };
        for (stored, before) in self.journal.drain(self.savepoints[index].1..).rev() {
            match before {
                Some(entry) => self.relations.insert(stored, entry),
                None => self.relations.remove(&stored),
            };
        }
        self.search_path = self.savepoints[index].2.clone();
        self.savepoints.truncate(index + 1);
        if savepoint.is_empty() {
            self.path_outside_transaction = None;
            self.commit();
        }
    }

    /// Sets the search path until the transaction ends.
    pub fn set_local_path(&mut self, path: SearchPath) {
        let outside = std::mem::replace(&mut self.search_path, path);
        self.path_outside_transaction.get_or_insert(outside);
    }

    fn resolve_full(&mut self, name: &RelationName) -> Stored {
        self.resolve_quietly(&name.parts().iter().map(String::as_str).collect::<Vec<_>>())
            .stored
    }

    fn define(&mut self, relation: &Stored, columns: Option<std::sync::Arc<[Column]>>) {
        self.set(
            relation,
            Some(Entry {
                name: relation.name.clone(),
                columns,
            }),
        );
    }

    fn set(&mut self, relation: &Stored, entry: Option<Entry>) {
        let key = Stored {
            name: self.naming.key(&relation.name),
            ..*relation
        };
        self.has_temporary |= key.storage == Storage::Temporary;
        let before = self.relations.insert(key.clone(), entry);
        if !self.savepoints.is_empty() {
            self.journal.push((key, before));
        }
    }

    fn rename(&mut self, from: &Stored, to: &Stored) {
        let columns = self.get(from).columns;
        self.set(from, None);
        self.define(to, columns);
        self.family.rename(from, Some(to));
    }

    fn move_schema(&mut self, schema: &RelationName, to: Option<&RelationName>) {
        for member in self.members(schema) {
            match to {
                Some(to) => {
                    let name = to.member(member.name.table());
                    self.rename(&member, &Stored { name, ..member });
                }
                None => self.set(&member, None),
            }
        }
        let origin = self
            .moved_schemas
            .insert(schema.clone(), None)
            .unwrap_or(Some(schema.clone()));
        if let Some(to) = to {
            self.moved_schemas.insert(to.clone(), origin);
        }
    }
}

/// Changes a column list. `None` means that the list lacks the column, and so cannot be trusted.
pub fn alter_columns(naming: &Naming, columns: &mut Vec<Column>, action: &Action) -> Option<()> {
    let find = |columns: &[Column], name: &str| {
        columns
            .iter()
            .position(|column| naming.same_column(&column.name, name))
    };
    match action {
        Action::AddColumn { column } if find(columns, &column.name).is_none() => {
            columns.push(column.clone())
        }
        Action::DropColumn { column } => {
            columns.retain(|other| !naming.same_column(&other.name, column))
        }
        Action::RenameColumn { column, to } => {
            let index = find(columns, column)?;
            columns[index].name.clone_from(to);
        }
        Action::MoveColumn { column, position } => {
            let moved = columns.remove(find(columns, column)?);
            let index = match position {
                ColumnPosition::First => 0,
                ColumnPosition::After(other) => find(columns, other)? + 1,
            };
            columns.insert(index, moved);
        }
        Action::MarkColumn {
            column,
            generated,
            invisible,
        } => {
            let index = find(columns, column)?;
            columns[index].generated = generated.unwrap_or(columns[index].generated);
            columns[index].invisible = invisible.unwrap_or(columns[index].invisible);
        }
        _ => {}
    }
    Some(())
}
