//! DROP, with all that goes along, and all that CASCADE reaches.

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashSet};
use indexmap::IndexMap;

use super::{
    Applied, Definition, DependencyKind, Existence, ObjectClass, ObjectId, Refusal, RefusalKind,
    Schema,
};
use crate::result::{Action, Change};
use crate::trace::{Storage, Stored};

/// Why an object is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    /// The statement names it.
    Named,
    /// It is a part of what is dropped, or goes with it.
    Along,
    /// It holds this object, which is dropped with CASCADE.
    Holds(ObjectId),
}

/// What a drop removes, in the order in which it was found.
type Doomed = IndexMap<ObjectId, Cause, DefaultHashBuilder>;

impl Schema {
    pub(super) fn drop(&mut self, objects: &[ObjectId], cascades: bool, out: &mut Applied) {
        for &id in objects {
            self.adopt_members(id);
        }
        let doomed = self.find_doomed(objects, cascades, out);
        for &id in objects {
            self.check_is_not_internal(id, &doomed, out);
        }
        for (&id, &cause) in &doomed {
            self.report_drop(id, cause, &doomed, out);
        }
        for &id in doomed.keys() {
            self.remove(id, &doomed);
        }
    }

    pub(super) fn drop_temporary(&mut self) {
        if self.arena.temporary.is_empty() {
            return;
        }
        let mut objects = std::mem::take(&mut Arc::make_mut(&mut self.arena).temporary);
        objects.retain(|&id| self[id].is_temporary && self.exists(id));
        self.drop(&objects, true, &mut Applied::default());
    }

    /// Makes objects of the catalog's tables in the schema `id`, so that what happens to it reaches them.
    pub(super) fn adopt_members(&mut self, id: ObjectId) {
        let Definition::Namespace {
            catalog_name: Some(catalog_name),
        } = self[id].definition.clone()
        else {
            return;
        };
        for table in self.listed_by_catalog() {
            if table.name.namespace() == catalog_name.parts() {
                let name = self[id].name.member(table.name.table());
                self.relation_id(&Stored {
                    name,
                    storage: Storage::Permanent,
                });
            }
        }
    }

    /// For `DROP TABLE t` with an index i and a view v: t and i go, and then v either stops the drop or, with
    /// CASCADE, goes too. A holder that goes anyway, as t's foreign key to itself does, stops nothing.
    fn find_doomed(&mut self, objects: &[ObjectId], cascades: bool, out: &mut Applied) -> Doomed {
        let mut doomed: Doomed = objects.iter().map(|&id| (id, Cause::Named)).collect();
        let mut next = 0;
        let mut refused = HashSet::new();
        loop {
            let mut holders = Vec::new();
            while let Some((&id, &cause)) = doomed.get_index(next) {
                next += 1;
                for (dependant, dependency) in self.dependants(id) {
                    match dependency.kind {
                        DependencyKind::GoesWith => {
                            _ = doomed.entry(dependant).or_insert(Cause::Along)
                        }
                        DependencyKind::Holds => holders.push((dependant, id)),
                    }
                }
                if cause != Cause::Named {
                    for column in self.inherited_copies(id, &doomed) {
                        doomed.entry(column).or_insert(Cause::Along);
                    }
                }
            }
            holders.retain(|(holder, _)| !doomed.contains_key(holder));
            for (holder, held) in holders {
                // A table that a statement only took to be in a schema does not keep that from being empty.
                let is_only_assumed = self[holder].existence == Existence::Assumed
                    && self[held].class() == ObjectClass::Namespace;
                if cascades || is_only_assumed {
                    doomed.entry(holder).or_insert(Cause::Holds(held));
                } else if refused.insert(holder) || doomed[&held] == Cause::Named {
                    self.refuse_in_use("drop", held, holder, out);
                }
            }
            if next == doomed.len() {
                return doomed;
            }
        }
    }

    /// The children's columns that go with the column `id` of a table that stays.
    fn inherited_copies(&mut self, id: ObjectId, doomed: &Doomed) -> Vec<ObjectId> {
        let table = self[id].owner.filter(|table| !doomed.contains_key(table));
        let (Some(table), ObjectClass::Column) = (table, self[id].class()) else {
            return Vec::new();
        };
        let name = self[id].name.clone();
        let children = self.children(table).into_iter();
        children
            .map(|child| self.column_id(child, name.table()))
            .collect()
    }

    fn report_drop(&self, id: ObjectId, cause: Cause, doomed: &Doomed, out: &mut Applied) {
        let object = &self[id];
        let is_in_dropped_schema =
            matches!(cause, Cause::Holds(held) if self[held].class() == ObjectClass::Namespace);
        if let Cause::Holds(held) = cause
            && !is_in_dropped_schema
        {
            let message = format!(
                "CASCADE drops {}, which depends on {}",
                self.describe(id),
                self.describe(held)
            );
            let refusal = Refusal::new(RefusalKind::Cascaded, message);
            out.refusals.push(Refusal {
                subject: Some(held),
                dependant: Some(id),
                ..refusal
            });
        }
        let surviving_owner = object.owner.filter(|owner| !doomed.contains_key(owner));
        match (object.class(), surviving_owner) {
            (ObjectClass::Namespace, _) => out.changes.push(Change {
                relation: object.name.clone(),
                temporary: false,
                action: Action::DropSchema,
            }),
            (ObjectClass::Relation, _) if is_in_dropped_schema => {
                if object.existence == Existence::Defined {
                    out.altered.push(self.stored(id));
                }
            }
            (ObjectClass::Relation, _) if cause != Cause::Named && object.is_view() => {
                self.report(id, Action::DropDependent, out)
            }
            (ObjectClass::Relation, _) => self.report(id, Action::Drop, out),
            (ObjectClass::Column, Some(table)) => self.report(
                table,
                Action::DropColumn {
                    column: object.name.table().into(),
                },
                out,
            ),
            _ => self.report_routine(id, |signature| Action::DropRoutine { signature }, out),
        }
    }

    /// Drops `id`, and takes it out of the definition of an owner that stays.
    fn remove(&mut self, id: ObjectId, doomed: &Doomed) {
        let name = self[id].name.clone();
        match (
            self[id].class(),
            self[id].owner.filter(|owner| !doomed.contains_key(owner)),
        ) {
            (ObjectClass::Column, Some(table)) => {
                if let Some(columns) = self[table].columns() {
                    let kept = columns
                        .iter()
                        .filter(|column| !self.naming.same_column(&column.name, name.table()));
                    let kept = kept.cloned().collect();
                    self.update(table, |object| object.set_columns(Some(kept)));
                }
                if self.rules.indexes_shrink {
                    self.shrink_indexes(table, id);
                }
            }
            (ObjectClass::Default, Some(column)) => {
                self.edit_column(column, |column| column.has_default = column.identity)
            }
            _ => {}
        }
        self.update(id, |object| object.existence = Existence::Dropped);
    }

    fn shrink_indexes(&mut self, table: ObjectId, column: ObjectId) {
        for id in self.parts(table, ObjectClass::Index) {
            if !self[id]
                .index()
                .is_some_and(|index| index.columns.contains(&column))
            {
                continue;
            }
            self.update(id, |object| {
                if let Definition::Index(index) = &mut object.definition {
                    index.columns.retain(|&other| other != column);
                    if index.columns.is_empty() && !index.has_expressions {
                        object.existence = Existence::Dropped;
                    }
                }
            });
        }
    }

    /// A part that the server keeps for the sake of another object goes only with that one.
    fn check_is_not_internal(&self, id: ObjectId, doomed: &Doomed, out: &mut Applied) {
        let is_identity =
            |&column: &ObjectId| self.column_of(column).is_some_and(|column| column.identity);
        let keeper = match self[id].class() {
            ObjectClass::Index => self.parent_index(id),
            ObjectClass::Sequence => self[id].owner.filter(is_identity),
            ObjectClass::Column => {
                let key = self[id].owner.and_then(|table| self.partition_key(table));
                key.filter(|&key| self[key].dependencies.iter().any(|needed| needed.on == id))
            }
            _ => None,
        };
        if let Some(keeper) = keeper
            && doomed
                .get(&keeper)
                .is_none_or(|cause| matches!(cause, Cause::Holds(_)))
        {
            self.refuse_in_use("drop", id, keeper, out);
        }
    }
}
