//! Gives objects their last names, once every statement is in.

use lineage_core::result::ObjectKind;

use super::{Draft, GraphBuilder, Home, Object, Slot};
use crate::facts::{Flow, Mention, Record};
use crate::node::{Node, Relation, Scope};

impl GraphBuilder {
    pub(super) fn relation(&self, index: usize) -> Relation {
        let Object {
            key,
            kind,
            site,
            dropped_in,
            ..
        } = &self.objects[index];
        let is_past = self.names.get(key) != Some(&index)
            || (dropped_in.is_some() && kind.is_some_and(|kind| kind != ObjectKind::Table));
        let scope = match (&key.1, site) {
            (Home::External, _) => Scope::External,
            (Home::Query, _) => Scope::Query,
            (Home::Script(_), Some(site)) => Scope::Temporary(site.clone().into()),
            (_, Some(site)) if is_past => Scope::Temporary(site.clone().into()),
            _ => Scope::Stored,
        };
        Relation {
            name: key.0.clone(),
            scope,
        }
    }

    /// Fills in the names. A record that says nothing is left out.
    pub(super) fn resolve(&self, mut draft: Draft, relations: &[Relation]) -> Option<Record> {
        if draft.record.gap.is_none() && draft.record.outputs.is_empty() {
            return None;
        }
        let node = |slot: Slot, object: usize| Node {
            relation: relations[object].clone(),
            column: slot
                .column
                .map(|column| self.objects[slot.object].column_names[column].clone()),
        };
        let mut flows = Vec::with_capacity(draft.record.flows.len());
        for Flow {
            source,
            target,
            kind,
            via,
            by_name,
            is_uncertain,
            input,
        } in std::mem::take(&mut draft.record.flows)
        {
            let flow = |object, via| Flow {
                source: node(source, object),
                target: node(target, target.object),
                kind,
                via,
                by_name,
                is_uncertain,
                input,
            };
            let now = self.source_now(source.object, &draft);
            // A table was filled from the object that it read then, and will be from the one that has its name now.
            if now != source.object && !draft.record.defines_view {
                flows.push(flow(source.object, via.clone()));
            }
            flows.push(flow(now, via));
        }
        let mentions = if self.is_dropped_view(&draft.record) {
            &[][..]
        } else {
            &draft.record.mentions
        };
        let mentions = mentions
            .iter()
            .map(
                |&Mention {
                     node: slot,
                     span,
                     by_star,
                 }| Mention {
                    node: node(slot, self.named_now(slot.object, &draft)),
                    span,
                    by_star,
                },
            )
            .collect();
        let Record {
            site,
            kind,
            defines_view,
            outputs,
            constants,
            steps,
            gap,
            refresh,
            routine,
            may_lack_key,
            ..
        } = draft.record;
        let outputs = outputs
            .into_iter()
            .map(|slot| node(slot, slot.object))
            .collect();
        let constants = constants
            .into_iter()
            .map(|(slot, via)| (node(slot, slot.object), via))
            .collect();
        Some(Record {
            site,
            kind,
            defines_view,
            outputs,
            flows,
            constants,
            steps,
            mentions,
            gap,
            refresh,
            routine,
            may_lack_key,
        })
    }

    /// A view that holds a column cannot outlive it, so if the column was dropped, CASCADE took the view.
    fn is_dropped_view(&self, record: &Record<Slot>) -> bool {
        let is_dropped = |Slot { object, column }: Slot| {
            column.is_some_and(|column| self.objects[object].dropped_columns.contains(&column))
        };
        record.defines_view
            && (record
                .outputs
                .iter()
                .any(|output| self.objects[output.object].dropped_in.is_some())
                || self.rules.views_hold_objects
                    && record
                        .mentions
                        .iter()
                        .any(|mention| is_dropped(mention.node)))
    }

    /// The object that a statement which once named `index` would name if it ran now.
    fn named_now(&self, index: usize, draft: &Draft) -> usize {
        let keys = draft
            .held_names
            .get(&index)
            .into_iter()
            .chain([&self.objects[index].key]);
        keys.filter_map(|key| self.names.get(key))
            .copied()
            .next()
            .unwrap_or(index)
    }

    /// The object whose data a statement which once read `index` gets now. A script's own staging table stays its own.
    fn source_now(&self, index: usize, draft: &Draft) -> usize {
        let (object, file) = (&self.objects[index], &draft.record.site.file);
        let is_own = object.is_filled
            && object
                .site
                .as_ref()
                .is_some_and(|first| first.file == *file);
        let stays =
            object.dropped_in.as_ref() == Some(file) || self.names.get(&object.key) == Some(&index);
        if is_own && stays && !draft.record.defines_view {
            index
        } else {
            self.named_now(index, draft)
        }
    }
}
