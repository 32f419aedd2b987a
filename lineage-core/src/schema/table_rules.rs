//! What servers ask of a table's keys and other parts.

use super::{
    Applied, Constraint, Definition, Index, Key, KeyAction, Object, ObjectClass, ObjectId, Refusal,
    Schema, Timing,
};
use crate::catalog::Column;
use crate::result::ObjectKind;

impl Schema {
    /// Why the server would not leave `table` as it is now.
    ///
    /// It asks at the end of a statement, so `DROP INDEX i, ADD INDEX j (a, b)` can replace a foreign key's index.
    pub fn faults_of(&self, table: ObjectId) -> Vec<Refusal> {
        let mut out = Applied::default();
        if self[table].has_known_keys() && !self[table].is_view() && self.exists(table) {
            self.check_keys_cover_partition_key(table, &mut out);
            let has_keys = self.indexes(table).iter().any(|(_, index)| index.is_unique);
            if has_keys && self.is_partitioned(table) {
                for partition in self.descendants(table) {
                    self.check_keys_cover_partition_key(partition, &mut out);
                }
            }
            if self.rules.foreign_keys_need_index {
                self.check_foreign_keys_have_indexes(table, &mut out);
                self.check_column_list(table, &mut out);
            }
        }
        out.refusals
    }

    /// Whether an index of `table` starts with these columns.
    pub fn has_index_on(&self, table: ObjectId, columns: &[ObjectId]) -> bool {
        self.indexes(table)
            .iter()
            .any(|(_, index)| index.columns.starts_with(columns))
    }

    /// Judges an index, constraint or trigger that is about to be made.
    pub(super) fn check_new_part(&self, new: &Object, out: &mut Applied) {
        let Some(table) = new.owner else {
            return;
        };
        let kind = self[table].relation().and_then(|relation| relation.kind);
        let is_view = kind == Some(ObjectKind::View);
        let needs = |is_such: fn(&Column) -> bool| {
            let mut needed = new
                .dependencies
                .iter()
                .filter(|needed| self[needed.on].class() == ObjectClass::Column);
            needed.any(|needed| self.column_of(needed.on).is_some_and(is_such))
        };
        let problem = match &new.definition {
            Definition::Index(Index {
                has_expressions: true,
                ..
            })
            | Definition::Generation
            | Definition::Constraint(Constraint::Check)
                if self.rules.expressions_hold_names && needs(|column| column.identity) =>
            {
                "cannot have an expression that names an AUTO_INCREMENT column"
            }
            Definition::Generation
                if !self.rules.expressions_hold_names && needs(|column| column.generated) =>
            {
                "cannot be computed from another generated column"
            }
            Definition::Index(_) if is_view => "is a view, and can have no index",
            Definition::Index(index)
                if index.key == Some(Key::Primary) && self.primary_key(table).is_some() =>
            {
                "already has a primary key"
            }
            Definition::Index(index)
                if (index.key.is_some_and(|key| key != Key::Exclusion)
                    || !self.rules.indexes_are_relations)
                    && repeats(&index.columns) =>
            {
                "cannot have a key that lists a column twice"
            }
            Definition::Constraint(_) | Definition::Policy { .. } if self[table].is_view() => {
                "is no table"
            }
            Definition::Trigger(_) | Definition::Rule(_)
                if kind == Some(ObjectKind::MaterializedView) =>
            {
                "can have no trigger or rule"
            }
            Definition::Trigger(trigger)
                if kind.is_some()
                    && trigger.is_per_row
                    && is_view != (trigger.timing == Timing::InsteadOf) =>
            {
                "cannot have such a trigger"
            }
            _ => return,
        };
        self.refuse(table, format!("{} {problem}", self.describe(table)), out);
    }

    /// In PostgreSQL a table's constraints have distinct names, whether or not they are indexes. In MySQL the
    /// foreign keys of a whole database have, and so have its CHECKs.
    pub(super) fn check_constraint_name(&self, id: ObjectId, out: &mut Applied) {
        let object = &self[id];
        let is_key = object.index().is_some_and(|index| index.key.is_some());
        let is_constraint = object.class() == ObjectClass::Constraint;
        let Some(table) = object.owner.filter(|_| is_key || is_constraint) else {
            return;
        };
        let name = object.name.table();
        let other = if !self.rules.indexes_are_relations {
            let mut namesakes = self.constraints_beside(table, name).into_iter();
            namesakes.find(|&other| {
                other != id
                    && !object.is_temporary
                    && self[other].noun() == object.noun()
                    && is_constraint
            })
        } else if is_key {
            self.find(ObjectClass::Constraint, Some(table), &[name].into())
        } else {
            self.key_named(table, name)
        };
        if let Some(other) = other {
            self.refuse(id, format!("{} already exists", self.describe(other)), out);
        }
    }

    /// Each partition checks a key by itself, so all the rows with one key must be in one partition.
    fn check_keys_cover_partition_key(&self, table: ObjectId, out: &mut Applied) {
        let Some(key) = self.partition_key(table) else {
            return;
        };
        for (id, index) in self.indexes(table) {
            let mut needed = self[key].dependencies.iter();
            if index.is_unique && !needed.all(|needed| index.columns.contains(&needed.on)) {
                let message = format!("{} lacks a column of the partition key", self.describe(id));
                self.refuse(table, message, out);
            }
        }
    }

    /// MySQL lets any index that starts with a foreign key's columns serve it, on either side.
    fn check_foreign_keys_have_indexes(&self, table: ObjectId, out: &mut Applied) {
        for (id, _) in self.dependants(table) {
            let Some(key) = self[id].foreign_key() else {
                continue;
            };
            if self.is_partitioned(table) || self.is_partitioned(key.referenced_table) {
                let message = format!("{} involves a partitioned table", self.describe(id));
                self.refuse(table, message, out);
            }
            let is_required =
                |&column: &ObjectId| self.column_of(column).is_some_and(|own| own.not_null);
            if self[id].owner == Some(table)
                && [key.on_update, key.on_delete].contains(&KeyAction::SetNull)
                && key.columns.iter().any(is_required)
            {
                let message = format!(
                    "{} would SET NULL in a column that is NOT NULL",
                    self.describe(id)
                );
                self.refuse(table, message, out);
            }
            if key.referenced_table == table && self.has_lost_key(table, &key.referenced_columns) {
                self.refuse_in_use("drop a key of", table, id, out);
                continue;
            }
            for columns in [&key.columns, &key.referenced_columns] {
                let is_here =
                    |&column: &ObjectId| self[column].owner == Some(table) && self.exists(column);
                if !columns.is_empty()
                    && columns.iter().all(is_here)
                    && !self.has_index_on(table, columns)
                {
                    self.refuse_in_use("drop an index of", table, id, out);
                }
            }
        }
    }

    /// Whether `columns` were unique and are no longer. Before 8.4, a foreign key could refer to any that have an index.
    fn has_lost_key(&self, table: ObjectId, columns: &[ObjectId]) -> bool {
        let mut keys = self.arena.dependants[table.0 as usize].clone();
        keys.retain(|&id| {
            self[id]
                .index()
                .is_some_and(|index| index.makes_unique(columns))
        });
        !keys.is_empty() && !keys.iter().any(|&id| self.exists(id))
    }

    /// MySQL needs a visible column, and an index on the one column that may have AUTO_INCREMENT.
    fn check_column_list(&self, table: ObjectId, out: &mut Applied) {
        let Some(columns) = self[table].columns() else {
            return;
        };
        let name = &self[table].name;
        if columns.iter().all(|column| column.invisible) {
            self.refuse(table, format!("{name} would have no visible column"), out);
        }
        let counters: Vec<_> = columns.iter().filter(|column| column.identity).collect();
        let is_indexed = |column: &str| {
            let id = self.find(ObjectClass::Column, Some(table), &[column].into());
            let indexes = self.indexes(table);
            id.is_some_and(|id| {
                indexes
                    .iter()
                    .any(|(_, index)| index.columns.first() == Some(&id))
            })
        };
        if counters.len() > 1 || counters.iter().any(|column| !is_indexed(&column.name)) {
            let message =
                format!("{name} can have one AUTO_INCREMENT column, which must lead an index");
            self.refuse(table, message, out);
        }
    }
}

fn repeats(columns: &[ObjectId]) -> bool {
    let mut distinct = columns.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    distinct.len() < columns.len()
}
