//! Replays the changes of statements on the builder's schema, and notes what that schema would forget.

use hashbrown::HashSet;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change, Endpoint, ObjectKind, Statement, StatementKind};
use lineage_core::schema::{ObjectClass, ObjectId, SchemaChange};

use super::bodies::Body;
use super::relatives::Move;
use super::{DefinitionNotes, GraphBuilder, RoutineChange, stored};
use crate::node::Site;

/// Which DDL of a statement may not have run.
pub(super) struct Conditions<'s> {
    names: HashSet<&'s RelationName>,
    /// It is a query or a write whose function or trigger runs once for each row, of which there may be none.
    is_by_row: bool,
}

impl<'s> Conditions<'s> {
    pub fn of(statement: &'s Statement) -> Self {
        use StatementKind::{Delete, Insert, Merge, Select, Update};
        let is_result_rows = |target: &Endpoint| target.relation.is_none() && target.is_rows();
        let is_by_row = match statement.kind {
            _ if statement.changes.is_empty() => false,
            Insert | Update | Delete | Merge => true,
            Select => {
                let edges = statement.edges.iter().map(|edge| &edge.target);
                let constants = statement.constants.iter().map(|constant| &constant.target);
                edges.chain(constants).any(is_result_rows)
            }
            _ => false,
        };
        Self {
            names: statement.conditional_changes.iter().collect(),
            is_by_row,
        }
    }

    pub fn may_skip(&self, name: &RelationName) -> bool {
        self.is_by_row || self.names.contains(name)
    }
}

impl GraphBuilder {
    /// Follows some `changes` of `statement`. Returns the relations that they create.
    pub(super) fn follow_all(
        &mut self,
        changes: &[Change],
        statement: &Statement,
        site: &Site,
        body: &mut Option<Body>,
    ) -> Vec<ObjectId> {
        let mut created = Vec::new();
        let conditions = Conditions::of(statement);
        for change in changes {
            let is_conditional = !change.temporary && conditions.may_skip(&change.relation);
            created.extend(self.follow(change, is_conditional, site));
            if let Some(body) = body {
                body.note_change(change, &self.schema);
            }
        }
        created
    }

    /// Returns the relation that `change` creates.
    fn follow(&mut self, change: &Change, is_conditional: bool, site: &Site) -> Option<ObjectId> {
        if change.action == Action::Undo {
            self.undo(change);
            return None;
        }
        self.note_routine(change, is_conditional);
        if let Action::RenameColumn { column: name, .. } | Action::RenameField { field: name, .. } =
            &change.action
        {
            self.lost_names.insert(name.clone(), self.drafts.len());
        }
        if let Action::MapColumn { column, to } = &change.action {
            self.map_column(&change.relation, column, to);
            return None;
        }
        self.checkpoints.push(self.schema.checkpoint());
        self.end_temporary_namesake(change);
        let created = self.schema.ddl_of(change).and_then(|ddl| {
            self.note_former_column(change, site);
            self.apply(ddl, is_conditional, site)
        });
        self.note_tags(change, is_conditional);
        created
    }

    /// No result says that ON COMMIT DROP or the end of a logged session has dropped a temporary table. That shows when
    /// another of its name is made, which must not take its place in what has passed through it.
    fn end_temporary_namesake(&mut self, change: &Change) {
        let is_table = matches!(
            change.action,
            Action::Create {
                object: ObjectKind::Table,
                ..
            }
        );
        if is_table
            && change.temporary
            && let Some(id) = self.schema.find_relation(&stored(&change.relation, true))
        {
            self.schema.apply(SchemaChange::Drop {
                objects: vec![id],
                cascades: true,
            });
        }
    }

    /// What may not have been removed stays, with its edges:
    ///
    /// ```sql
    /// DO $$ BEGIN IF current_database() = 'test' THEN DROP TABLE mails; END IF; END $$
    /// ```
    fn apply(&mut self, ddl: SchemaChange, is_conditional: bool, site: &Site) -> Option<ObjectId> {
        match &ddl {
            SchemaChange::Create(object, _) => {
                let name = stored(&object.name, object.is_temporary);
                let earlier = self.schema.find_relation(&name);
                return self.create(ddl, earlier, is_conditional, site);
            }
            SchemaChange::Drop { objects, .. } => {
                for &object in objects {
                    for id in self.relations_of(object) {
                        self.note_drop(id, is_conditional, site);
                    }
                }
                if is_conditional {
                    return None;
                }
            }
            SchemaChange::Rename(object, to) => {
                // The server would refuse a name that is taken. So a DROP was under a condition, or the schema is
                // newer than the log that has this rename. Either way the renamed table goes on where that one was.
                let holder = self
                    .schema
                    .find_relation(&stored(to, self.schema[*object].is_temporary));
                let is_relation = self.schema[*object].relation().is_some();
                if let Some(holder) = holder.filter(|holder| is_relation && holder != object) {
                    self.note(holder, site);
                    self.moves.push(Move::new(holder, *object, site));
                }
                for id in self.relations_of(*object) {
                    self.note_rename(id, site);
                }
            }
            &SchemaChange::Swap(a, b) => {
                self.note_rename(a, site);
                self.note_rename(b, site);
            }
            &SchemaChange::Inherit { child, parent, .. } => {
                self.note(parent, site);
                self.note(child, site).attached_at = Some(site.clone());
            }
            SchemaChange::Disinherit { .. } if is_conditional => return None,
            &SchemaChange::Disinherit { child, parent } => self.note_detach(child, parent, site),
            _ => {}
        }
        self.schema.apply(ddl);
        None
    }

    /// The relation `id` or, if it is a schema, the relations in it.
    fn relations_of(&self, id: ObjectId) -> Vec<ObjectId> {
        if self.schema[id].class() != ObjectClass::Namespace {
            return vec![id];
        }
        let members = self.schema.dependants(id).into_iter();
        members.map(|(member, _)| member).collect()
    }

    /// Applies a CREATE, which may take the place of the `earlier` relation of its name.
    fn create(
        &mut self,
        ddl: SchemaChange,
        earlier: Option<ObjectId>,
        is_conditional: bool,
        site: &Site,
    ) -> Option<ObjectId> {
        let replaced = earlier.map(|id| self.schema[id].defined_at);
        let id = self.schema.apply(ddl).created?;
        if earlier.is_some() {
            self.snapshots.outdate(id);
        }
        let (version, draft) = (self.schema[id].defined_at, self.drafts.len());
        let notes = self.note(id, site);
        // After a DROP that may not have run, the analyzer takes `CREATE TABLE IF NOT EXISTS` to make a new table.
        let alternative = replaced.filter(|_| is_conditional || notes.perhaps_dropped == replaced);
        let definition = DefinitionNotes {
            site: site.clone(),
            draft,
            alternative: alternative.filter(|&alternative| alternative != version),
        };
        notes.definitions.insert(version, definition);
        Some(id)
    }

    fn note_drop(&mut self, id: ObjectId, is_conditional: bool, site: &Site) {
        let object = &self.schema[id];
        let Some(notes) = self.notes.get_mut(&id) else {
            return;
        };
        if is_conditional {
            notes.perhaps_dropped = Some(object.defined_at);
            return;
        }
        notes.dropped_in = Some(site.file.clone());
        match object.is_view() {
            true => self.snapshots.outdate(id),
            false => self.snapshots.outdate_readers(id),
        }
    }

    /// Notes the name that the relation `id` is about to lose.
    fn note_rename(&mut self, id: ObjectId, site: &Site) {
        let name = self.schema.stored(id);
        let notes = self.note(id, site);
        notes.was_renamed = true;
        notes.former_names.names.push(name.name.clone());
        self.logs.renamed.insert(name, id);
        if !self.rules.views_hold_objects {
            self.snapshots.outdate_readers(id);
        }
    }

    /// Notes the name that `change` is about to take from a column.
    fn note_former_column(&mut self, change: &Change, site: &Site) {
        let (from, to) = match &change.action {
            Action::RenameColumn { column, to } => (column.as_str(), Some(to.as_str())),
            Action::DropColumn { column } => (column.as_str(), None),
            _ => return,
        };
        let id = self.relation_named(&change.relation, change.temporary, site);
        self.pin_column(id, from, to);
        let former = &mut self.note(id, site).former_names;
        former.columns.push((from.into(), to.map(Into::into)));
    }

    fn note_routine(&mut self, change: &Change, is_conditional: bool) {
        let (signature, draft) = match &change.action {
            Action::CreateRoutine { signature } => (signature, Some(self.drafts.len())),
            Action::DropRoutine { signature } => (signature, None),
            _ => return,
        };
        self.routine_changes.push(RoutineChange {
            checkpoint: self.checkpoints.len(),
            routine: (change.relation.clone(), signature.clone()),
            draft,
            is_conditional,
        });
    }

    fn undo(&mut self, change: &Change) {
        let name = stored(&change.relation, change.temporary);
        if let Some(id) = self.schema.find_relation(&name) {
            self.snapshots.outdate(id);
        }
        if let Some(checkpoint) = self.checkpoints.pop() {
            self.schema.undo_to(checkpoint);
        }
        let length = self.checkpoints.len();
        self.tags.undo_to(length);
        self.routine_changes
            .pop_if(|change| change.checkpoint == length);
    }
}
