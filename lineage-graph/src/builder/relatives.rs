//! The records that no statement has: between partitions and their parents, along foreign keys, and between tables
//! that may be one.

use std::sync::Arc;

use lineage_core::result::{Action, Change, Op, StatementKind, Transformation};
use lineage_core::schema::{KeyAction, ObjectId, Schema};

use super::resolve::Resolver;
use super::{Draft, GraphBuilder, Slot};
use crate::facts::{Flow, Record};
use crate::node::{Site, WILDCARD};
use crate::sharing::Sharing;

/// The rows of one table may now be those of another, by a rename whose effect is not certain.
#[derive(Clone, Debug)]
pub(super) struct Move {
    from: ObjectId,
    to: ObjectId,
    site: Site,
    /// Nothing says when the rename happened, so statements may use the old name for the table that has the new one.
    has_no_time: bool,
}

impl Move {
    pub fn new(from: ObjectId, to: ObjectId, site: &Site) -> Self {
        Self {
            from,
            to,
            site: site.clone(),
            has_no_time: false,
        }
    }
}

impl GraphBuilder {
    /// A partition that is detached takes along what has been written to the tables above it.
    pub(super) fn note_detach(&mut self, child: ObjectId, parent: ObjectId, site: &Site) {
        let is_filled = |id: &ObjectId| self.notes.get(id).is_some_and(|notes| notes.is_filled);
        if self.schema.is_partition(child) && self.schema.ancestors(child).iter().any(is_filled) {
            self.note(child, site).former_parents.push(parent);
        }
    }

    /// Notes the renames among the `changes` of a row of an export, which are not applied.
    pub(super) fn note_exported_renames(&mut self, changes: &[Change], site: &Site) {
        for change in changes.iter().filter(|change| !change.temporary) {
            let (Action::Rename { to: other } | Action::Swap { with: other }) = &change.action
            else {
                continue;
            };
            let [from, to] =
                [&change.relation, other].map(|name| self.relation_named(name, false, site));
            self.moves.push(Move {
                has_no_time: true,
                ..Move::new(from, to, site)
            });
            if matches!(change.action, Action::Swap { .. }) {
                self.moves.push(Move::new(to, from, site));
            }
        }
    }

    /// Adds a flow for each column of a foreign key with ON UPDATE CASCADE, which copies the key that it refers to
    /// whether or not the input has an UPDATE. `schema` is the analyzer's, after the last statement.
    #[doc(hidden)]
    pub fn add_foreign_keys(&mut self, schema: &Schema) {
        for (_, object) in schema.objects() {
            let key = object.foreign_key();
            let (Some(key), Some(table)) = (
                key.filter(|key| key.on_update == KeyAction::Cascade),
                object.owner,
            ) else {
                continue;
            };
            let declaration = object.declaration.as_ref();
            let Some(declaration) = declaration.or(schema[table].declaration.as_ref()) else {
                continue;
            };
            let site = Site {
                file: declaration.file.clone().unwrap_or_default(),
                span: declaration.span,
            };
            let mut record = Record::new(site.clone(), StatementKind::AlterTable);
            record
                .steps
                .push(Transformation::new(Op::ForeignKey, "FOREIGN KEY".into()));
            for (&referenced, &own) in key.referenced_columns.iter().zip(&key.columns) {
                let ends = [(key.referenced_table, referenced), (table, own)];
                let [source, target] = ends.map(|(table, column)| {
                    let id =
                        self.relation_named(&schema[table].name, schema[table].is_temporary, &site);
                    Slot::Stored(
                        id,
                        self.column_part(id, &schema[column].name.table().into()),
                    )
                });
                record.flows.push(Flow {
                    via: vec![0],
                    ..Flow::between(source, target)
                });
            }
            self.drafts.push(Draft::of(record));
        }
    }
}

impl Resolver<'_> {
    /// A record for each table that shares rows with a parent.
    pub(super) fn sharing_records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for (child, object) in self.builder.schema.all_objects() {
            let notes = self.notes(child);
            let (Some(table), Some(site)) = (object.relation(), &notes.attached_at) else {
                continue;
            };
            let down = match table.is_partition {
                true => Sharing::ToPartition,
                false => Sharing::ToChild,
            };
            let present = table.parents.iter();
            let present = present.flat_map(|&parent| [(parent, Sharing::ToParent), (parent, down)]);
            let former = notes
                .former_parents
                .iter()
                .map(|&parent| (parent, Sharing::ToPartition));
            let mut record = Record::new(site.clone(), StatementKind::AlterTable);
            for (parent, sharing) in present.chain(former) {
                let names = self
                    .column_names(parent)
                    .or_else(|| self.column_names(child));
                let flows = match sharing {
                    Sharing::ToParent => self.copies(child, parent, names),
                    Sharing::ToPartition | Sharing::ToChild => self.copies(parent, child, names),
                };
                for mut flow in flows {
                    flow.kinship.sharing = Some(sharing);
                    record.flows.push(flow);
                }
            }
            if !record.flows.is_empty() {
                records.push(record);
            }
        }
        records
    }

    /// A record for each [`Move`], whose flows are uncertain.
    pub(super) fn move_records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for &Move {
            from,
            to,
            ref site,
            has_no_time,
        } in &self.builder.moves
        {
            let names = match (self.column_names(from), self.column_names(to)) {
                (Some(mut names), Some(_)) => {
                    names.retain(|name| self.builder.schema.column(to, name).is_some());
                    Some(names)
                }
                (one, other) => one.or(other),
            };
            let mut record = Record::new(site.clone(), StatementKind::AlterTable);
            record.flows = self.copies(from, to, names.clone());
            // A name that is only read has no data of its own.
            if has_no_time && self.is_only_named(from) && !self.notes(from).is_filled {
                record.flows.extend(self.copies(to, from, names));
            }
            for flow in &mut record.flows {
                flow.is_uncertain = true;
            }
            records.push(record);
        }
        records
    }

    fn column_names(&self, table: ObjectId) -> Option<Vec<Arc<str>>> {
        let columns = self.builder.schema[table].columns()?.iter();
        Some(columns.map(|column| column.name.as_str().into()).collect())
    }

    /// The flows that copy the rows of a table to another, with the columns `names` or else with all.
    fn copies(&self, from: ObjectId, to: ObjectId, names: Option<Vec<Arc<str>>>) -> Vec<Flow> {
        let (from, to) = (self.relation(from), self.relation(to));
        let names = names.unwrap_or_else(|| vec![WILDCARD.into()]).into_iter();
        let columns = names.map(|name| (from.column(name.clone()), to.column(name)));
        let ends = columns.chain([(from.rows(), to.rows())]);
        ends.map(|(source, target)| Flow::copy(source.into(), target.into()))
            .collect()
    }
}
