//! The whole rows of tables, which gain a key when their table gains a column.
//!
//! ```sql
//! CREATE VIEW docs AS SELECT to_jsonb(p) - 'email' AS doc FROM people p;
//! ALTER TABLE people ADD phone text;          -- docs.doc has it too
//! ALTER TABLE people RENAME email TO mail;    -- and this, which is no longer removed
//! ```

use std::sync::Arc;

use hashbrown::HashSet;
use lineage_core::catalog::Column;
use lineage_core::fields::{FieldMap, Key};

use super::{Draft, GraphBuilder, Slot};
use crate::facts::Flow;
use crate::portion::FlowParts;

/// A flow from the whole row of a table.
#[derive(Clone, Debug)]
pub(super) struct WholeRow {
    flow: Flow<Slot>,
    /// The columns that the table had then, for which the statement has flows of their own.
    columns: Arc<[Column]>,
}

impl GraphBuilder {
    /// Keeps the flows from whole `rows`, and marks those of the statement's other `flows` that are their columns.
    pub(super) fn whole_rows(
        &self,
        rows: Vec<Flow<Slot>>,
        flows: &mut [Flow<Slot>],
    ) -> Vec<WholeRow> {
        for flow in flows.iter_mut().filter(|_| !rows.is_empty()) {
            let is_of_row = |row: &Flow<Slot>| {
                row.source.relation() == flow.source.relation() && row.target == flow.target
            };
            if let (Slot::Stored(table, column), Some(parts)) = (flow.source, &flow.parts)
                && let (Some(name), Some(key)) =
                    (self.column_name(table, column), parts.target.last())
                && name == *key
                && rows.iter().any(is_of_row)
            {
                flow.parts.get_or_insert_default().is_named_after_source = true;
            }
        }
        let mut whole_rows = Vec::new();
        for flow in rows {
            let columns = flow
                .source
                .relation()
                .and_then(|table| self.schema[table].columns());
            whole_rows.extend(columns.cloned().map(|columns| WholeRow { flow, columns }));
        }
        whole_rows
    }

    /// Adds to `draft` a flow for each column that its whole rows have gained, or have under a new name.
    pub(super) fn add_later_columns(&mut self, draft: &mut Draft) {
        for WholeRow { flow, columns } in std::mem::take(&mut draft.whole_rows) {
            let Some(table) = flow.source.relation() else {
                continue;
            };
            let earlier: HashSet<&String> = columns.iter().map(|column| &column.name).collect();
            let row_map = flow
                .parts
                .as_deref()
                .cloned()
                .unwrap_or_default()
                .map(flow.keeps_fields, self.rules);
            let columns_now = self.schema[table].columns().cloned().unwrap_or_default();
            for column in columns_now
                .iter()
                .filter(|column| !earlier.contains(&column.name))
            {
                let name: Arc<str> = column.name.as_str().into();
                let Some(map) = FieldMap::pack(vec![Key::Name(name.clone())]).then(&row_map) else {
                    continue;
                };
                let parts = FlowParts {
                    source: map.source_path(),
                    target: map.target_path(),
                    array_at: map.array_at().map(|count| count as u8),
                    is_named_after_source: map.target_path().last() == Some(&name),
                    without: map.without,
                };
                draft.record.flows.push(Flow {
                    source: Slot::Stored(table, self.column_part(table, &name)),
                    parts: Some(Box::new(parts)),
                    keeps_fields: map.keeps_fields,
                    ..flow.clone()
                });
            }
        }
    }
}
