//! Follows what DDL does to the objects.

use super::{GraphBuilder, Home, Key, Object, key};
use crate::node::Site;
use crate::rules::NameRules;
use lineage_core::catalog::{Column, alter_columns};
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change, ObjectKind};

impl GraphBuilder {
    pub(super) fn apply(&mut self, change: &Change, site: &Site) {
        let key = |name| key(name, change.temporary, site);
        let own = key(&change.relation);
        match &change.action {
            Action::Create { object, columns } => self.create(own, *object, columns.clone(), site),
            Action::Drop | Action::DropDependent => {
                self.names
                    .get(&own)
                    .into_iter()
                    .for_each(|&object| self.objects[object].dropped_in = Some(site.file.clone()));
            }
            Action::Rename { to } => {
                let object = self.object(own, Some(site));
                self.rename(&[(object, key(to))]);
            }
            Action::Swap { with } => {
                let [ours, theirs] =
                    [own.clone(), key(with)].map(|key| self.object(key, Some(site)));
                self.rename(&[(ours, key(with)), (theirs, own)]);
            }
            Action::DropSchema => {
                self.members(&change.relation)
                    .into_iter()
                    .for_each(|object| self.objects[object].dropped_in = Some(site.file.clone()));
            }
            Action::RenameSchema { to } => {
                let moved = |object: usize| {
                    (
                        object,
                        Key(
                            to.member(self.objects[object].key.0.table()),
                            Home::Database,
                        ),
                    )
                };
                self.rename(
                    &self
                        .members(&change.relation)
                        .into_iter()
                        .map(moved)
                        .collect::<Vec<_>>(),
                );
            }
            Action::Inherit { .. } | Action::Disinherit { .. } => {}
            Action::DropConstraint { .. } => {
                let object = self.object(own, Some(site));
                for index in std::mem::take(&mut self.objects[object].constraints) {
                    self.drafts[index]
                        .iter_mut()
                        .for_each(|draft| draft.record.may_lack_key = true);
                }
            }
            Action::CreateRoutine { signature } | Action::DropRoutine { signature } => {
                let namesakes = self.routines.entry(change.relation.clone()).or_default();
                namesakes
                    .extract_if(|own, _| signature.means(own))
                    .for_each(|(_, index)| self.drafts[index] = None);
                if let Action::CreateRoutine { .. } = change.action {
                    namesakes.insert(signature.clone(), self.drafts.len());
                }
            }
            action => {
                let object = self.object(own, Some(site));
                self.objects[object].alter(action, self.rules);
            }
        }
    }

    /// A view is replaced in place. A table that was dropped keeps its edges, and a new one takes its name.
    fn create(&mut self, key: Key, kind: ObjectKind, columns: Option<Vec<Column>>, site: &Site) {
        let is_past = |object: &Object| {
            object.dropped_in.is_some() && object.kind.is_none_or(|kind| kind == ObjectKind::Table)
        };
        if self
            .names
            .get(&key)
            .is_some_and(|&object| is_past(&self.objects[object]))
        {
            self.names.remove(&key);
        }
        let object = self.object(key, None);
        let object = &mut self.objects[object];
        if let Some(replaced) = object.definer.replace(self.drafts.len()) {
            self.drafts[replaced] = None;
        }
        (object.kind, object.columns, object.site, object.dropped_in) =
            (Some(kind), columns, Some(site.clone()), None);
    }

    fn rename(&mut self, moves: &[(usize, Key)]) {
        moves
            .iter()
            .for_each(|(object, _)| _ = self.names.remove(&self.objects[*object].key));
        for (object, key) in moves {
            self.names.insert(key.clone(), *object);
            self.objects[*object].key = key.clone();
        }
    }

    fn members(&self, schema: &RelationName) -> Vec<usize> {
        let is_member = |(Key(name, home), _): &(&Key, &usize)| {
            *home == Home::Database && name.namespace() == schema.parts()
        };
        self.names
            .iter()
            .filter(is_member)
            .map(|(_, &object)| object)
            .collect()
    }
}

impl Object {
    fn alter(&mut self, action: &Action, rules: NameRules) {
        if let Action::RenameColumn { column, to } = action
            && let Some(id) = self
                .column_ids
                .remove(&rules.column_key(&column.as_str().into()))
        {
            self.column_names[id] = to.as_str().into();
            self.column_ids
                .insert(rules.column_key(&self.column_names[id]), id);
        }
        if let Action::DropColumn { column } = action {
            self.dropped_columns.extend(
                self.column_ids
                    .remove(&rules.column_key(&column.as_str().into())),
            );
        }
        let altered =
            |mut columns| alter_columns(&rules.naming(), &mut columns, action).map(|()| columns);
        self.columns = self
            .columns
            .take()
            .filter(|_| *action != Action::Forget)
            .and_then(altered);
    }
}
