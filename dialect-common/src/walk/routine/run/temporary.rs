//! The temporary tables that a body makes, which are followed as its variables are.
//!
//! A body may fill and drop `scratch` twice. By their name alone, the two tables could not be told apart.

use std::rc::Rc;

use lineage_core::result::{Action, Change, EdgeKind};
use lineage_core::routine::{Effect, Flow, Leaf, LeafPart, Write};
use lineage_core::trace::{Storage, Stored};

use super::Run;

impl Run<'_, '_> {
    /// Moves what `effect` writes to such tables into the state, and replaces what it reads of them by what fills them.
    pub(super) fn pass_through_temporary_tables(&mut self, effect: &mut Effect) {
        for change in effect.changes.iter().filter(|change| change.temporary) {
            if matches!(change.action, Action::Create { .. }) {
                self.variables
                    .state
                    .tables
                    .insert(stored_of(change), Rc::default());
            }
        }
        if self.variables.state.tables.is_empty() {
            return;
        }
        let tables = &self.variables.state.tables;
        let own: Vec<(Stored, Write)> = effect
            .writes
            .extract_if(.., |stored, _| tables.contains_key(stored))
            .collect();
        // A called routine may fill one table from another.
        for _ in 0..own.len() {
            let mut has_grown = false;
            for (stored, write) in &own {
                let mut write = write.clone();
                for flow in write.columns.values_mut().chain([&mut write.rows]) {
                    *flow = self.through_tables(flow);
                }
                has_grown |= Rc::make_mut(&mut self.variables.state.tables[stored]).absorb(&write);
            }
            if !has_grown {
                break;
            }
        }
        effect.map_flows(|flow| self.through_tables(flow));
        for change in effect.changes.iter().filter(|change| change.temporary) {
            self.follow_change(change);
        }
    }

    fn follow_change(&mut self, change: &Change) {
        let stored = stored_of(change);
        let exists = self.environment.session.schema.relation(&stored).is_defined;
        let tables = &mut self.variables.state.tables;
        match &change.action {
            Action::Drop | Action::DropDependent if !exists => _ = tables.shift_remove(&stored),
            Action::Rename { to } => {
                let content = tables.shift_remove(&stored);
                tables.extend(content.map(|content| {
                    (
                        Stored {
                            name: to.clone(),
                            ..stored
                        },
                        content,
                    )
                }));
            }
            Action::RenameColumn { column, to } => {
                if let Some(content) = tables.get_mut(&stored).map(Rc::make_mut)
                    && let Some(flow) = content
                        .columns
                        .shift_remove(&LeafPart::Column(column.as_str().into()))
                {
                    content
                        .columns
                        .insert(LeafPart::Column(to.as_str().into()), flow);
                }
            }
            _ => {}
        }
    }

    fn through_tables(&self, flow: &Flow) -> Flow {
        let tables = &self.variables.state.tables;
        if flow
            .sources()
            .all(|(leaf, _)| !tables.contains_key(&leaf.stored))
        {
            return flow.clone();
        }
        flow.substituted(|leaf, kind| Some(content_of(tables.get(&leaf.stored)?, leaf, kind)))
    }
}

/// What a source of this `kind` in `leaf` stands for.
fn content_of(table: &Write, leaf: &Leaf, kind: EdgeKind) -> Flow {
    if leaf.part == LeafPart::Rows {
        return if kind == EdgeKind::Rows {
            table.rows.clone()
        } else {
            table.rows.population()
        };
    }
    let mut content = Flow::default();
    for (part, flow) in &table.columns {
        match (part, &leaf.part) {
            (LeafPart::Column(own), LeafPart::Column(wanted))
                if !own.eq_ignore_ascii_case(wanted) => {}
            (LeafPart::Wildcard, LeafPart::Column(_)) => {
                _ = content.absorb(&flow.narrowed(&leaf.part))
            }
            _ => _ = content.absorb(flow),
        }
    }
    content
}

fn stored_of(change: &Change) -> Stored {
    Stored {
        name: change.relation.clone(),
        storage: Storage::Temporary,
    }
}
