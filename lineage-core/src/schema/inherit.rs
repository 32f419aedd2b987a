//! Tables that inherit from others or are their partitions, and the parts that they share.
//!
//! A partition has a copy of each of its parent's indexes, under a name of its own. CHECKs and foreign keys have
//! the same name in every child, so the schema holds them once, with the parent, until a child leaves.

use super::{
    Applied, ColumnChange, Constraint, Definition, Dependency, DependencyKind, Existence, IfExists,
    Object, ObjectClass, ObjectId, Schema,
};
use crate::catalog::Column;
use crate::result::Action;

impl Schema {
    /// Whether `table` is known to have a PARTITION BY.
    pub fn is_partitioned(&self, table: ObjectId) -> bool {
        self.partition_key(table).is_some()
    }

    /// The PARTITION BY of `table`, which depends on the columns that it names.
    pub fn partition_key(&self, table: ObjectId) -> Option<ObjectId> {
        self.find(
            ObjectClass::PartitionKey,
            Some(table),
            &[PARTITION_KEY].into(),
        )
    }

    /// Whether `table` is a partition of another.
    pub fn is_partition(&self, table: ObjectId) -> bool {
        self[table]
            .relation()
            .is_some_and(|relation| relation.is_partition)
    }

    /// The index of a partitioned table of which `index` is one partition's copy.
    pub fn parent_index(&self, index: ObjectId) -> Option<ObjectId> {
        self[index].index()?;
        let mut needed = self[index].dependencies.iter().map(|needed| needed.on);
        needed.find(|&id| self[id].index().is_some())
    }

    /// The CHECK or foreign key `name` that `table` has from one of its ancestors.
    pub fn inherited_constraint(&self, table: ObjectId, name: &str) -> Option<ObjectId> {
        let mut inherited = self.inherited_constraints(table).into_iter();
        inherited.find(|&id| self[id].name.table() == name)
    }

    /// `part` of the table `from`, as a part of the table `to`, under the name that the server gives such a copy.
    pub fn copy_of_part(&mut self, part: ObjectId, from: ObjectId, to: ObjectId) -> Object {
        let mut object = self[part].clone();
        object.is_temporary = self[to].is_temporary;
        object.owner = object.owner.map(|owner| self.counterpart(owner, from, to));
        if let Some(parent) = self.parent_index(part) {
            object.dependencies.retain(|needed| needed.on != parent);
        }
        match &mut object.definition {
            Definition::Constraint(Constraint::ForeignKey(key)) => {
                // A key that refers to its own table goes on referring to that one.
                let mut dependencies = object.dependencies.clone();
                dependencies.retain(|needed| needed.kind == DependencyKind::Holds);
                for column in &mut key.columns {
                    *column = self.counterpart(*column, from, to);
                    dependencies.push(Dependency::goes_with(*column));
                }
                object.dependencies = dependencies;
                return object;
            }
            Definition::Index(index) => {
                for column in &mut index.columns {
                    *column = self.counterpart(*column, from, to);
                }
                if self.rules.indexes_are_relations {
                    object.name = self.index_name(to, &self.default_index_name(to, index));
                }
            }
            Definition::Constraint(_) if !self.rules.indexes_are_relations => {
                object.name = [self.name_with_number(to, "chk")].into();
            }
            _ => {}
        }
        for dependency in &mut object.dependencies {
            dependency.on = self.counterpart(dependency.on, from, to);
        }
        object
    }

    pub(super) fn inherit(
        &mut self,
        child: ObjectId,
        parent: ObjectId,
        is_partition: bool,
        out: &mut Applied,
    ) {
        let is_cycle = child == parent || self.ancestors(parent).contains(&child);
        if is_cycle || self.parents(child).contains(&parent) {
            let message = format!(
                "{} cannot inherit from {}",
                self[child].name, self[parent].name
            );
            return self.refuse(child, message, out);
        }
        self.check_kinds_of_relatives(child, parent, is_partition, out);
        self.require_columns_of(parent, child, out);
        if is_partition {
            self.require_columns_of(child, parent, out);
        }
        self.update(child, |object| {
            if let Definition::Relation(relation) = &mut object.definition {
                relation.parents.push(parent);
                relation.is_partition = is_partition;
            }
            object.dependencies.push(match is_partition {
                true => Dependency::goes_with(parent),
                false => Dependency::holds(parent),
            });
        });
        if is_partition {
            for constraint in self.inherited_constraints(child) {
                self.merge_constraint(child, constraint);
            }
            self.merge_not_nulls(child, parent);
            for index in self.parts(parent, ObjectClass::Index) {
                self.index_partition(index, parent, child, out);
            }
        }
        let action = Action::Inherit {
            parent: self[parent].name.clone(),
            partition: is_partition,
        };
        self.report(child, action, out);
    }

    pub(super) fn disinherit(&mut self, child: ObjectId, parent: ObjectId, out: &mut Applied) {
        if self[child].has_known_keys() && !self.parents(child).contains(&parent) {
            let message = format!(
                "{} does not inherit from {}",
                self[child].name, self[parent].name
            );
            self.refuse(child, message, out);
        }
        let inherited = self.inherited_constraints(child);
        self.update(child, |object| {
            if let Definition::Relation(relation) = &mut object.definition {
                relation.parents.retain(|&other| other != parent);
                relation.is_partition = false;
            }
            object
                .dependencies
                .retain(|dependency| dependency.on != parent);
        });
        for constraint in inherited {
            let is_shared = self.inherited_constraint(child, self[constraint].name.table());
            if let Some(owner) = self[constraint].owner.filter(|_| is_shared.is_none()) {
                let copy = self.copy_of_part(constraint, owner, child);
                self.create(copy, IfExists::Skip, &mut Applied::default());
            }
        }
        for index in self.parts(child, ObjectClass::Index) {
            if let Some(parent_index) = self.parent_index(index) {
                self.update(index, |object| {
                    object
                        .dependencies
                        .retain(|needed| needed.on != parent_index)
                });
            }
        }
        self.keep_columns_as_own(child, out);
        let parent = self[parent].name.clone();
        self.report(child, Action::Disinherit { parent }, out);
    }

    pub(super) fn index_partitions(&mut self, index: ObjectId, out: &mut Applied) {
        let Some(table) = self[index]
            .owner
            .filter(|&table| self.is_partitioned(table))
        else {
            return;
        };
        for partition in self.children(table) {
            self.index_partition(index, table, partition, out);
        }
    }

    /// An index that `partition` already has serves as its copy of `index`, if it is the same.
    fn index_partition(
        &mut self,
        index: ObjectId,
        table: ObjectId,
        partition: ObjectId,
        out: &mut Applied,
    ) {
        let mut copy = self.copy_of_part(index, table, partition);
        let mut own = self.parts(partition, ObjectClass::Index).into_iter();
        let same = own.find(|&id| {
            let indexes = self[id].index().zip(copy.index());
            self.parent_index(id).is_none()
                && indexes.is_some_and(|(own, wanted)| own.can_stand_for(wanted))
                && self[id].dependencies.len() == copy.dependencies.len()
        });
        if let Some(id) = same {
            return self.update(id, |object| {
                object.dependencies.push(Dependency::goes_with(index))
            });
        }
        copy.dependencies.push(Dependency::goes_with(index));
        let mut applied = Applied::default();
        self.create(copy, IfExists::Refuse, &mut applied);
        out.refusals.append(&mut applied.refusals);
        if let Some(id) = applied.created {
            self.index_partitions(id, out);
        }
    }

    /// The CHECKs of the ancestors of `table`, and for a partition their foreign keys.
    pub fn inherited_constraints(&self, table: ObjectId) -> Vec<ObjectId> {
        let mut constraints = Vec::new();
        for ancestor in self.ancestors(table) {
            constraints.extend(self.parts(ancestor, ObjectClass::Constraint));
        }
        constraints.retain(|&id| self.is_partition(table) || self[id].foreign_key().is_none());
        constraints
    }

    /// A partition's own constraint gives way to the same one of its parent.
    fn merge_constraint(&mut self, partition: ObjectId, inherited: ObjectId) {
        let names =
            |columns: &[ObjectId]| -> Vec<_> { columns.iter().map(|&id| &self[id].name).collect() };
        let mut own = self.parts(partition, ObjectClass::Constraint).into_iter();
        let same = own.find(
            |&id| match (self[id].foreign_key(), self[inherited].foreign_key()) {
                (Some(own), Some(theirs)) => {
                    own.referenced_columns == theirs.referenced_columns
                        && names(&own.columns) == names(&theirs.columns)
                }
                (None, None) => self[id].name == self[inherited].name,
                _ => false,
            },
        );
        if let Some(id) = same {
            self.update(id, |object| object.existence = Existence::Dropped);
        }
    }

    /// A partition's named NOT NULL gives way to its parent's, which is no object unless it has a name too. pg_dump
    /// writes `day date CONSTRAINT event_day_not_null NOT NULL` for a partition of `event (day date NOT NULL)`.
    fn merge_not_nulls(&mut self, partition: ObjectId, parent: ObjectId) {
        for id in self.parts(partition, ObjectClass::Constraint) {
            let is_required_by_parent = |needed: &Dependency| {
                let column = self.column(parent, self[needed.on].name.table());
                column.is_some_and(|column| column.not_null)
            };
            if matches!(
                self[id].definition,
                Definition::Constraint(Constraint::NotNull)
            ) && self[id].dependencies.iter().any(is_required_by_parent)
            {
                self.update(id, |object| object.existence = Existence::Dropped);
            }
        }
    }

    /// The columns that no parent gives `table` any longer are its own from now on.
    fn keep_columns_as_own(&mut self, table: ObjectId, out: &mut Applied) {
        let mut changes = Vec::new();
        for column in self[table].columns().cloned().unwrap_or_default().iter() {
            if !self.is_inherited(table, &column.name) {
                let column = column.name.clone();
                changes.push(ColumnChange::MakeLocal { column });
            }
        }
        self.alter_columns(table, true, &changes, out);
    }

    /// What `id`, which may be the table `from` or one of its columns, is in the table `to`.
    fn counterpart(&mut self, id: ObjectId, from: ObjectId, to: ObjectId) -> ObjectId {
        if id == from {
            return to;
        }
        if self[id].class() != ObjectClass::Column || self[id].owner != Some(from) {
            return id;
        }
        let name = self[id].name.clone();
        self.column_id(to, name.table())
    }

    /// Partitions and plain inheritance do not mix, and only tables take part in either.
    fn check_kinds_of_relatives(
        &self,
        child: ObjectId,
        parent: ObjectId,
        is_partition: bool,
        out: &mut Applied,
    ) {
        let is_in_a_partitioning = |id| self.is_partitioned(id) || self.is_partition(id);
        let has_plain_children = || !self.is_partitioned(child) && !self.children(child).is_empty();
        let problem = if self[child].is_view() || self[parent].is_view() {
            "one of them is no table"
        } else if self.is_typed(child) {
            "it is a table OF a type"
        } else if !is_partition && (is_in_a_partitioning(parent) || is_in_a_partitioning(child)) {
            "one of them is partitioned, or is a partition"
        } else if is_partition && self[parent].has_known_keys() && !self.is_partitioned(parent) {
            "that has no PARTITION BY"
        } else if is_partition && (!self.parents(child).is_empty() || has_plain_children()) {
            "it already has a parent or a child"
        } else {
            return;
        };
        let message = format!(
            "{} cannot inherit from {}, since {problem}",
            self[child].name, self[parent].name
        );
        self.refuse(child, message, out);
    }

    /// Refuses unless `table` has every column of `model`, with the same type.
    fn require_columns_of(&self, model: ObjectId, table: ObjectId, out: &mut Applied) {
        let (Some(wanted), Some(own)) = (self[model].columns(), self[table].columns()) else {
            return;
        };
        if wanted == own {
            return;
        }
        for column in wanted.iter() {
            let problem = match self.column(table, &column.name) {
                None => "lacks the column",
                Some(own) if own.has_other_type_than(column) => "has another type for the column",
                Some(own) if own.generated != column.generated => "differs in computing the column",
                Some(_) => continue,
            };
            let message = format!(
                "{} {problem} {} of {}",
                self[table].name, column.name, self[model].name
            );
            self.refuse(table, message, out);
        }
    }

    /// Why the server would not let `child`, which exists already, inherit from `parent`.
    pub fn obstacle_to_inheriting(&self, child: ObjectId, parent: ObjectId) -> Option<String> {
        if !self[child].has_known_keys() {
            return None;
        }
        let is_required = |column: &&Column| column.not_null;
        for column in self[parent].columns()?.iter().filter(is_required) {
            if !self.column(child, &column.name)?.not_null {
                return Some(format!("its column {} is not NOT NULL", column.name));
            }
        }
        let mut constraints = self.parts(parent, ObjectClass::Constraint);
        constraints.extend(self.inherited_constraints(parent));
        for id in constraints {
            let name = self[id].name.table();
            if matches!(
                self[id].definition,
                Definition::Constraint(Constraint::Check)
            ) && self.constraint(child, name).is_none()
                && self.inherited_constraint(child, name).is_none()
            {
                return Some(format!("it lacks the constraint {name}"));
            }
        }
        None
    }
}

/// The name of a table's one [`Definition::PartitionKey`].
pub const PARTITION_KEY: &str = "partition key";
