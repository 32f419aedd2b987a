//! The changes to columns that servers refuse.

use std::collections::VecDeque;
use std::sync::Arc;

use super::alter_columns::ColumnList;
use super::{
    Applied, ColumnChange, Constraint, Definition, DependencyKind, Key, ObjectClass, ObjectId,
    Schema, TypeDefinition,
};
use crate::catalog::Column;
use crate::data_type::{DataType, TypeFamily};
use crate::fields::FieldPath;

/// A domain may be defined anew as one over itself, so a chain of them is not followed for ever.
const LONGEST_DOMAIN_CHAIN: usize = 32;

impl Schema {
    /// Whether a foreign key can lead from a column of the type `own` to one of the type `referenced`.
    pub fn can_refer(&self, own: &DataType, referenced: &DataType) -> bool {
        use TypeFamily::{Fraction, Integer, Other, Text};
        let own = self.base_type(own);
        let referenced = self.base_type(referenced);
        // An extension's type, such as citext, may have casts that are not known.
        let is_foreign = |name: &DataType| name.as_str() == "citext";
        match (own.family(), referenced.family()) {
            (Text, Text) => true,
            _ if own == referenced => true,
            _ if self.rules.foreign_keys_need_index => false,
            (Integer, Integer | Fraction) | (Fraction, Fraction) => true,
            (Other, _) | (_, Other) => is_foreign(&own) || is_foreign(&referenced),
            (own, referenced) => own == referenced && own != TypeFamily::Array,
        }
    }

    /// The user's type or table that `data_type` is, or is an array of.
    pub fn object_of_type(&self, data_type: &DataType) -> Option<ObjectId> {
        // Most types are the server's own, which a plain name that no object has shows at once.
        if !data_type.as_str().contains(['.', '"', '[']) && !self.has_had(data_type.as_str()) {
            return None;
        }
        let name = data_type.name_parts().into_iter().collect();
        self.find(ObjectClass::Type, None, &name)
            .or_else(|| self.find(ObjectClass::Relation, None, &name))
    }

    /// The path of each field that `data_type` declares, the outer ones first. Of very many, the deeper ones are left out.
    pub fn field_paths(&self, data_type: &DataType) -> Vec<FieldPath> {
        const MAX_PATHS: usize = 1000;
        let mut paths = Vec::new();
        let mut pending = VecDeque::from([(Vec::new(), data_type.clone())]);
        while let Some((holder, mut holder_type)) =
            pending.pop_front().filter(|_| paths.len() < MAX_PATHS)
        {
            while let Some(element) = holder_type.any_element() {
                holder_type = element;
            }
            let composite = || {
                self[self.object_of_type(&self.base_type(&holder_type))?]
                    .columns()
                    .cloned()
            };
            for field in holder_type
                .struct_fields()
                .or_else(composite)
                .unwrap_or_default()
                .iter()
            {
                let path: Vec<Arc<str>> = [&holder[..], &[field.name.as_str().into()]].concat();
                paths.push(path.clone().into());
                pending.extend(field.data_type.clone().map(|own| (path, own)));
            }
        }
        paths
    }

    /// Whether `column` refuses NULL and has no default, by its own definition or by that of its domain.
    pub fn needs_value(&self, column: &Column) -> bool {
        let data_type = column
            .data_type
            .as_ref()
            .filter(|own| own.element().is_none());
        let domain = data_type
            .and_then(|own| self.object_of_type(own))
            .filter(|&id| {
                matches!(
                    self[id].definition,
                    Definition::Type(TypeDefinition::Domain(_))
                )
            });
        let parts = |class| domain.map_or(Vec::new(), |id| self.parts(id, class));
        let is_not_null = |&id: &ObjectId| {
            matches!(
                self[id].definition,
                Definition::Constraint(Constraint::NotNull)
            )
        };
        (column.not_null
            || column.default_dropped
            || parts(ObjectClass::Constraint).iter().any(is_not_null))
            && !column.has_default
            && !column.generated
            && parts(ObjectClass::Default).is_empty()
    }

    /// Whether `table` was created OF a composite type.
    pub fn is_typed(&self, table: ObjectId) -> bool {
        let mut needed = self[table].dependencies.iter();
        !self[table].is_view() && needed.any(|needed| self[needed.on].class() == ObjectClass::Type)
    }

    /// The type under any domains, with no length or precision.
    pub fn base_type(&self, data_type: &DataType) -> DataType {
        let mut base = data_type;
        for _ in 0..LONGEST_DOMAIN_CHAIN {
            let id = self
                .object_of_type(base)
                .filter(|_| base.element().is_none());
            match id.map(|id| &self[id].definition) {
                Some(Definition::Type(TypeDefinition::Domain(inner))) => base = inner,
                _ => break,
            }
        }
        base.without_modifier()
    }

    /// Judges `changes` against the table as it is before them.
    pub(super) fn check_column_changes(
        &self,
        owner: ObjectId,
        only: bool,
        changes: &[ColumnChange],
        out: &mut Applied,
    ) {
        for change in changes {
            let problem = self
                .problem_with_relatives(owner, only, change)
                .or_else(|| self.problem_with_options(owner, change, changes));
            if let Some(problem) = problem {
                let message = format!("column {}.{} {problem}", self[owner].name, change.column());
                self.refuse(owner, message, out);
            }
            if let ColumnChange::Add { column, .. } = change
                && column.has_default
            {
                self.check_row_type_is_not_stored("add a column with a default to", owner, out);
            }
        }
    }

    /// A child's columns must stay those of its parent.
    fn problem_with_relatives(
        &self,
        owner: ObjectId,
        only: bool,
        change: &ColumnChange,
    ) -> Option<&'static str> {
        use ColumnChange::{Add, Drop, Mark, Rename, Retype, SetIdentity, SetNotNull};
        let name = change.column();
        let is_required_by = |&parent: &ObjectId| {
            self.column(parent, name)
                .is_some_and(|column| column.not_null)
        };
        Some(match change {
            Add { .. } if self.is_partition(owner) => "cannot be added to a partition",
            Add { column, .. }
                if column.identity
                    && !self.is_partitioned(owner)
                    && !self.children(owner).is_empty() =>
            {
                "cannot be an identity, since the table has children"
            }
            SetIdentity { .. } if self.is_partition(owner) => "has its identity from the parent",
            Rename { .. }
            | Retype { .. }
            | Mark {
                generated: Some(false),
                ..
            } if self.is_inherited(owner, name) => {
                "is inherited, and can be changed only in the parent"
            }
            Drop { .. }
                if only && self.is_partitioned(owner) && !self.children(owner).is_empty() =>
            {
                "must be dropped from the partitions too"
            }
            Add { .. } | Rename { .. } | Retype { .. }
                if only && !self.children(owner).is_empty() =>
            {
                "must be changed in the children too"
            }
            Rename { .. } | Retype { .. } if self.is_inherited_from_elsewhere(owner, name) => {
                "is one that a child also has from another parent"
            }
            SetNotNull {
                not_null: false, ..
            } if self.parents(owner).iter().any(is_required_by) => "is NOT NULL in the parent",
            _ => return None,
        })
    }

    fn is_inherited_from_elsewhere(&self, owner: ObjectId, column: &str) -> bool {
        let descendants = self.descendants(owner);
        for &table in &descendants {
            for &parent in self.parents(table) {
                let is_outside = || parent != owner && !descendants.contains(&parent);
                if self.parents(table).len() > 1
                    && is_outside()
                    && self.column(parent, column).is_some()
                {
                    return true;
                }
            }
        }
        false
    }

    /// A column is at most one of generated, an identity, and one with a DEFAULT.
    fn problem_with_options(
        &self,
        owner: ObjectId,
        change: &ColumnChange,
        all: &[ColumnChange],
    ) -> Option<&'static str> {
        use ColumnChange::{Mark, Retype, SetHasDefault, SetIdentity, SetNotNull};
        let column = self.column(owner, change.column())?;
        // With several changes to one column, each may make way for the next.
        if all
            .iter()
            .filter(|other| {
                other.column() == change.column()
                    && !matches!(
                        other,
                        ColumnChange::SetGeneratedAlways { .. }
                            | ColumnChange::DropNullDefault { .. }
                    )
            })
            .count()
            > 1
        {
            return None;
        }
        let is_whole = self[owner].has_known_keys();
        let is_in_primary_key = || {
            let id = self.find(ObjectClass::Column, Some(owner), &[&column.name].into());
            self.indexes(owner).iter().any(|(_, index)| {
                index.key == Some(Key::Primary) && id.is_some_and(|id| index.columns.contains(&id))
            })
        };
        let has_sequence = self.rules.indexes_are_relations && column.identity;
        Some(match change {
            SetNotNull {
                not_null: false, ..
            } if column.identity || is_in_primary_key() => {
                "is an identity or in the primary key, and so stays NOT NULL"
            }
            SetHasDefault { has_default, .. }
                if column.generated && (*has_default || self.rules.indexes_are_relations)
                    || has_sequence =>
            {
                "is generated or an identity, and so has no DEFAULT"
            }
            SetIdentity { identity: true, .. }
                if is_whole && (!column.not_null || column.has_default || column.generated) =>
            {
                "must be NOT NULL and have no default to become an identity"
            }
            SetIdentity { identity: true, .. }
                if column
                    .data_type
                    .as_ref()
                    .is_some_and(|own| own.family() != TypeFamily::Integer) =>
            {
                "must be an integer to become an identity"
            }
            Retype { to: Some(to), .. } if has_sequence && to.family() != TypeFamily::Integer => {
                "is an identity, and so stays an integer"
            }
            SetIdentity {
                identity: false, ..
            } if is_whole && !column.identity => "is no identity",
            ColumnChange::SetGeneratedAlways { .. }
                if is_whole && !column.identity && all.len() == 1 =>
            {
                "is no identity"
            }
            Mark {
                generated: Some(_),
                invisible: None,
                ..
            } if is_whole && !column.generated => "is not generated",
            _ => return None,
        })
    }

    pub(super) fn check_distinct_names(
        &self,
        list: &ColumnList,
        changes: &[ColumnChange],
        out: &mut Applied,
    ) {
        for change in changes {
            let (ColumnChange::Rename { to, .. }, Some(columns)) = (change, &list.columns) else {
                continue;
            };
            if columns
                .iter()
                .filter(|column| self.naming.same_column(&column.name, to))
                .count()
                > 1
            {
                self.refuse(
                    list.table,
                    format!("column {}.{to} already exists", self[list.table].name),
                    out,
                );
            }
        }
    }

    pub(super) fn check_rename(&self, column: ObjectId, to: &str, out: &mut Applied) {
        let changes_only_case = self.naming.same_column(self[column].name.table(), to);
        if changes_only_case && self.rules.renames_need_new_name {
            self.refuse(
                column,
                format!("{} already exists", self.describe(column)),
                out,
            );
        }
        if !self.rules.expressions_hold_names
            || changes_only_case && self[column].name.table() != to
        {
            return;
        }
        for (dependant, _) in self.dependants(column) {
            let is_expression = match &self[dependant].definition {
                _ if self[dependant].owner == Some(column) => false,
                Definition::Default | Definition::Generation | Definition::PartitionKey => true,
                Definition::Constraint(_) => {
                    !changes_only_case && self[dependant].foreign_key().is_none()
                }
                Definition::Index(index) => index.has_expressions,
                _ => false,
            };
            if is_expression {
                self.refuse_in_use("rename", column, dependant, out);
            }
        }
    }

    pub(super) fn check_retype(&self, column: ObjectId, to: Option<&DataType>, out: &mut Applied) {
        let verb = "change the type of";
        for (dependant, dependency) in self.dependants(column) {
            let object = &self[dependant];
            let is_refused = match object.foreign_key() {
                Some(key) => {
                    let type_of = |id: ObjectId| match id == column {
                        true => to,
                        false => self.column_of(id)?.data_type.as_ref(),
                    };
                    let mut pairs = key.columns.iter().zip(&key.referenced_columns);
                    pairs.any(|(&own, &referenced)| {
                        let types = type_of(own).zip(type_of(referenced));
                        types.is_some_and(|(own, referenced)| !self.can_refer(own, referenced))
                    })
                }
                // The server rebuilds indexes and constraints, and nothing else that it keeps as a tree.
                None => {
                    self.rules.views_hold_objects
                        && dependency.kind == DependencyKind::Holds
                        && !matches!(object.class(), ObjectClass::Index | ObjectClass::Constraint)
                }
            };
            if is_refused {
                self.refuse_in_use(verb, column, dependant, out);
            }
        }
        if let Some(owner) = self[column].owner {
            self.check_row_type_is_not_stored("change the type of a column of", owner, out);
        }
    }

    /// The server cannot rewrite the values of a table's row type that another table stores.
    fn check_row_type_is_not_stored(&self, verb: &str, owner: ObjectId, out: &mut Applied) {
        let mut types = vec![owner];
        let mut next = 0;
        while let Some(&id) = types.get(next) {
            next += 1;
            for (dependant, _) in self.dependants(id) {
                let is_column = self[dependant].class() == ObjectClass::Column;
                let Some(holder) = self[dependant].owner.filter(|_| is_column) else {
                    continue;
                };
                if types.contains(&holder) {
                    continue;
                }
                let kind = self[holder].relation().map(|relation| relation.kind);
                if kind.is_some_and(|kind| kind != Some(crate::result::ObjectKind::View)) {
                    return self.refuse_in_use(verb, owner, dependant, out);
                }
                types.push(holder);
            }
        }
    }
}
