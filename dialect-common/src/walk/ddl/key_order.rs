//! The order of a table's columns where keys lead, as in StarRocks. An INSERT with no column list fills them in it.

use lineage_core::result::ColumnPosition;
use lineage_core::schema::{ColumnChange, ObjectId, SchemaChange, TableModel};
use lineage_core::span::TokenIndex;

use crate::syntax::{AlterAction, ColumnDef, Ident};
use crate::walk::Walker;

impl Walker<'_> {
    /// `ALTER TABLE t ORDER BY (b, a)` gives t a sort key. If it names all columns, it puts them in that order
    /// instead, unless t has a primary key.
    pub(super) fn set_sort_key(&mut self, owner: ObjectId, names: &[Ident], place: TokenIndex) {
        let table = &self.session.schema[owner];
        let reorders = self.rules.resolution.keys_lead
            && table
                .columns()
                .is_some_and(|columns| columns.len() == names.len())
            && table
                .relation()
                .is_some_and(|relation| relation.model != Some(TableModel::Primary));
        if !reorders {
            let columns = self.column_objects(owner, names);
            return self.edit_relation(owner, place, |relation| relation.sort_key = columns);
        }
        // A catalog does not say whether a table has a primary key.
        if !table.has_known_keys() {
            self.apply(SchemaChange::Forget(owner), place);
            return;
        }
        let mut changes = Vec::new();
        let mut position = ColumnPosition::First;
        for &name in names {
            let column = self.text_of(name);
            let position = std::mem::replace(&mut position, ColumnPosition::After(column.clone()));
            changes.push(ColumnChange::Move { column, position });
        }
        self.apply(
            SchemaChange::AlterColumns {
                owner,
                only: true,
                changes,
            },
            place,
        );
        let order = self.column_objects(owner, names);
        self.edit_relation(owner, place, |relation| {
            relation
                .leading_key
                .sort_by_key(|key| order.iter().position(|column| column == key));
        });
    }

    /// Whether a column that is added to `owner` joins its key. Under AGGREGATE KEY, any does that names no aggregate.
    pub(super) fn is_new_key(&self, owner: ObjectId, column: &ColumnDef) -> bool {
        let table = self.session.schema[owner].relation();
        let aggregates = table.is_some_and(|table| table.aggregates_rows);
        column.is_primary_key() || aggregates && !column.is_aggregated && column.generated.is_none()
    }

    /// Where keys lead, a new key follows the last key, and a new plain column the last that is not generated.
    pub(super) fn implied_move(
        &mut self,
        new: &ColumnDef,
        owner: ObjectId,
        earlier: &[AlterAction],
    ) -> Option<ColumnChange> {
        if !self.rules.resolution.keys_lead || new.generated.is_some() {
            return None;
        }
        let schema = &self.session.schema;
        let last_added = |is_key: bool| {
            earlier.iter().rev().find_map(|action| match action {
                AlterAction::AddColumn { column, .. }
                    if column.generated.is_none() && self.is_new_key(owner, column) == is_key =>
                {
                    Some(self.text_of(column.name))
                }
                _ => None,
            })
        };
        let previous = if self.is_new_key(owner, new) {
            let last_key = schema[owner]
                .relation()?
                .leading_key
                .iter()
                .rfind(|&&key| schema.exists(key));
            let Some(&last_key) = last_key else {
                self.apply(SchemaChange::Forget(owner), new.name);
                return None;
            };
            last_added(true).unwrap_or_else(|| schema[last_key].name.table().into())
        } else {
            let columns = schema[owner].columns()?;
            let last_plain = columns
                .iter()
                .position(|column| column.generated)?
                .checked_sub(1)?;
            last_added(false).unwrap_or_else(|| columns[last_plain].name.clone())
        };
        Some(ColumnChange::Move {
            column: self.text_of(new.name),
            position: ColumnPosition::After(previous),
        })
    }
}
