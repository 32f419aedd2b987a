//! The records that join partitions and children to their parents.

use std::sync::Arc;

use lineage_core::result::{EdgeKind, StatementKind};
use lineage_core::schema::ObjectId;

use super::GraphBuilder;
use super::resolve::Ending;
use crate::facts::{Flow, Record};
use crate::node::{Node, Site, WILDCARD};
use crate::sharing::{Kinship, Sharing};

impl GraphBuilder {
    /// A partition that is detached takes along what has been written to the tables above it.
    pub(super) fn note_detach(&mut self, child: ObjectId, parent: ObjectId, site: &Site) {
        let is_filled = |id: &ObjectId| self.notes.get(id).is_some_and(|notes| notes.is_filled);
        if self.schema.is_partition(child) && self.schema.ancestors(child).iter().any(is_filled) {
            self.note(child, site).former_parents.push(parent);
        }
    }
}

impl Ending<'_> {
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
            let mut record = Record::new(site.clone(), StatementKind::AlterTable);
            for &parent in &table.parents {
                record
                    .flows
                    .extend(self.shared_flows(child, parent, Sharing::ToParent));
                record.flows.extend(self.shared_flows(child, parent, down));
            }
            for &parent in &notes.former_parents {
                record
                    .flows
                    .extend(self.shared_flows(child, parent, Sharing::ToPartition));
            }
            if !record.flows.is_empty() {
                records.push(record);
            }
        }
        records
    }

    /// A flow for each column that the two tables share, and one for their rows.
    fn shared_flows(&self, child: ObjectId, parent: ObjectId, sharing: Sharing) -> Vec<Flow> {
        let schema = &self.builder.schema;
        let names: Vec<Arc<str>> = match schema[parent].columns().or(schema[child].columns()) {
            Some(columns) => columns
                .iter()
                .map(|column| column.name.as_str().into())
                .collect(),
            None => vec![WILDCARD.into()],
        };
        let (from, to) = match sharing {
            Sharing::ToParent => (self.relation(child), self.relation(parent)),
            Sharing::ToPartition | Sharing::ToChild => {
                (self.relation(parent), self.relation(child))
            }
        };
        let flow = |source: Node, target: Node, kind| Flow {
            by_name: source.is_wildcard(),
            source: source.into(),
            target: target.into(),
            is_history: false,
            kind,
            via: Vec::new(),
            functions: Vec::new(),
            parts: None,
            keeps_fields: false,
            is_uncertain: false,
            input: None,
            kinship: Kinship {
                sharing: Some(sharing),
                ..Kinship::default()
            },
        };
        let columns = names.into_iter().map(|name| {
            flow(
                from.column(name.clone()),
                to.column(name),
                EdgeKind::Identity,
            )
        });
        columns
            .chain([flow(from.rows(), to.rows(), EdgeKind::Rows)])
            .collect()
    }
}
