//! Gathers statements in order, while a schema follows their DDL.
//!
//! Records point at the schema's objects rather than at names, so a rename or a swap costs nothing and carries every
//! edge along. Names are filled in at the end, in `resolve`.

mod draft;
mod history;
mod logs;
mod relatives;
mod repeats;
mod resolve;
mod slots;
mod tags;
mod whole_rows;

use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::catalog::{Column, SystemTables, Table};
use lineage_core::data_type::DataType;
use lineage_core::fields::FieldPath;
use lineage_core::name::RelationName;
use lineage_core::result::{
    Action, Change, ObjectKind, Signature, Statement, StatementKind, Status,
};
use lineage_core::schema::{
    Checkpoint, Definition, IfExists, Object, ObjectId, Schema, SchemaChange, StoredRelation,
    Version,
};
use lineage_core::trace::{Storage, Stored};

use crate::facts::{Past, Record};
use crate::node::{Relation, Site};
use crate::rules::NameRules;
use slots::Slot;

/// Builds a [`Graph`](crate::Graph) from statements, in the order in which they ran.
#[derive(Clone, Debug)]
pub struct GraphBuilder {
    rules: NameRules,
    /// It follows the `changes` of each result, which may have been stored, or analysed elsewhere.
    schema: Schema,
    /// The moment before each change that still stands, for [`Action::Undo`].
    history: Vec<Checkpoint>,
    notes: HashMap<ObjectId, RelationNotes>,
    /// The files and queries, which are no part of the schema. A query has the names of its columns.
    outsiders: HashMap<Relation, Option<Vec<Arc<str>>>>,
    drafts: Vec<Draft>,
    /// Each definition or drop of a routine that still stands: the index in `history`, and the defining draft.
    routine_changes: Vec<(usize, RoutineName, Option<usize>)>,
    /// The columns that tables have in the end, where they are given.
    last_columns: HashMap<RelationName, Arc<[Column]>>,
    /// The fields that each of their types declares.
    field_paths: HashMap<DataType, Vec<FieldPath>>,
    /// Each name that a column or a field has lost, with the number of drafts by then.
    lost_names: HashMap<String, usize>,
    /// The file of the last statement. Temporary tables end with theirs.
    file: Arc<str>,
    logs: logs::LogNotes,
    tags: tags::TagNotes,
    slots: slots::Slots,
    data_rows: repeats::DataRows,
    system_tables: Option<&'static SystemTables>,
}

type RoutineName = (RelationName, Signature);

/// What the graph knows of a table or view, and the schema does not.
#[derive(Clone, Debug, Default)]
struct RelationNotes {
    /// Where it was first named.
    first_site: Option<Site>,
    /// Where each of its definitions is.
    sites: HashMap<Version, Site>,
    /// The file that last dropped it.
    dropped_in: Option<Arc<str>>,
    /// A session of a log has named it.
    is_logged: bool,
    /// A statement other than a DROP needs it.
    is_used: bool,
    /// An edge leads into it.
    is_filled: bool,
    /// A rename gave it its name, so it is not just a name that a query used.
    was_renamed: bool,
    past: Past,
    /// Where it last became a partition or a child.
    attached_at: Option<Site>,
    /// The tables that it was detached from after they were filled, and so has rows of.
    former_parents: Vec<ObjectId>,
}

/// A record whose names are not yet final.
#[derive(Clone, Debug)]
struct Draft {
    record: Record<Slot>,
    /// The relation that it defines, and which definition of it. It counts only while that one stands.
    defines: Option<(ObjectId, Version)>,
    /// The names that it will find its relations by when it runs again, unless it holds the objects themselves.
    held_names: HashMap<ObjectId, Stored>,
    whole_rows: Vec<whole_rows::WholeRow>,
}

impl GraphBuilder {
    /// An empty graph.
    pub fn new(rules: NameRules) -> Self {
        Self {
            rules,
            schema: rules.empty_schema(),
            history: Vec::new(),
            notes: HashMap::new(),
            outsiders: HashMap::new(),
            drafts: Vec::new(),
            routine_changes: Vec::new(),
            last_columns: HashMap::new(),
            field_paths: HashMap::new(),
            lost_names: HashMap::new(),
            file: Arc::default(),
            logs: logs::LogNotes::default(),
            tags: tags::TagNotes::default(),
            slots: slots::Slots::default(),
            data_rows: repeats::DataRows::default(),
            system_tables: None,
        }
    }

    /// Says which tables are the server's own, so that the graph can leave them out.
    #[doc(hidden)]
    pub fn with_system_tables(self, system_tables: Option<&'static SystemTables>) -> Self {
        Self {
            system_tables,
            ..self
        }
    }

    /// Adds a relation that a catalog knows, so that its unused columns can be asked about too.
    pub fn declare(&mut self, table: &Table) {
        let relation = StoredRelation {
            columns: Some(table.columns.clone()),
            ..StoredRelation::default()
        };
        let object = Object::new(table.name.clone(), Definition::Relation(relation.into()));
        self.schema
            .apply(SchemaChange::Create(object, IfExists::Replace));
        self.note_tags_of(&table.name, false, &table.columns);
    }

    /// Gives the types that a table's columns have after the last statement, whose fields the `schema` of that time
    /// knows. A `retype_column` does not hold its type.
    pub fn set_types(&mut self, table: Table, schema: &Schema) {
        for data_type in table
            .columns
            .iter()
            .filter_map(|column| column.data_type.as_ref())
        {
            if !self.field_paths.contains_key(data_type) {
                self.field_paths
                    .insert(data_type.clone(), schema.field_paths(data_type));
            }
        }
        self.last_columns.insert(table.name, table.columns);
    }

    /// Adds a statement. `text` is its SQL, which is needed only if it has diagnostics, and of which only hashes
    /// of words are kept. With no text, a statement that was not analysed is taken to mention every name.
    pub fn add(&mut self, statement: &Statement, text: &str) {
        if self.logs.is_repeat(statement, text) {
            return;
        }
        let site = Site::of(statement);
        self.logs.enter_session(statement, &mut self.schema);
        let session = statement.log.as_ref().map(|log| &log.session);
        if site.file != self.file && !matches!(session, Some(Some(_))) {
            self.schema.apply(SchemaChange::DropTemporary);
            self.file = site.file.clone();
        }
        // The rows of an export come in no order, so their DDL says nothing of what stands.
        let changes = match session {
            Some(None) => &[],
            _ => &statement.changes[..],
        };
        // The edges of a CREATE lead into what it creates. Those of any other DDL have the names from before it.
        let is_creation = |change: &Change| {
            matches!(
                change.action,
                Action::Create { .. } | Action::CreateRoutine { .. }
            )
        };
        let creations = changes
            .iter()
            .rposition(is_creation)
            .map_or(0, |last| last + 1);
        let defines = self.follow(&changes[..creations], &site);
        if statement.status != Status::Skipped {
            let draft = self.draft(statement, text, site.clone(), defines);
            self.note_uses(&draft.record);
            if !self.data_rows.is_repeat(statement, &draft) {
                self.drafts.push(draft);
            }
        }
        self.follow(&changes[creations..], &site);
    }

    fn note_uses(&mut self, record: &Record<Slot>) {
        for relation in record
            .flows
            .iter()
            .filter_map(|flow| flow.target.relation())
        {
            self.notes.entry(relation).or_default().is_filled = true;
        }
        if record.kind == StatementKind::Drop {
            return;
        }
        let ends = record
            .flows
            .iter()
            .flat_map(|flow| [flow.source, flow.target]);
        let named = record.mentions.iter().map(|mention| mention.node);
        for relation in ends.chain(named).filter_map(Slot::relation) {
            self.notes.entry(relation).or_default().is_used = true;
        }
    }

    /// Lets the schema follow `changes`. Returns the relation that they define, if they define just one.
    fn follow(&mut self, changes: &[Change], site: &Site) -> Option<(ObjectId, Version)> {
        let mut defined = Vec::new();
        for change in changes {
            if change.action == Action::Undo {
                self.undo();
                continue;
            }
            self.note_routine(change);
            if let Action::RenameColumn { column: name, .. }
            | Action::RenameField { field: name, .. } = &change.action
            {
                self.lost_names.insert(name.clone(), self.drafts.len());
            }
            self.history.push(self.schema.checkpoint());
            self.end_namesake(change);
            if let Some(ddl) = self.schema.ddl_of(change) {
                self.note_past(change, site);
                defined.extend(self.apply(ddl, site));
            }
            self.note_tags(change);
        }
        defined.pop().filter(|_| defined.is_empty())
    }

    /// No result says that ON COMMIT DROP or the end of a logged session has dropped a temporary table. That shows when
    /// another of its name is made, which must not take its place in what has passed through it.
    fn end_namesake(&mut self, change: &Change) {
        let is_table = matches!(
            change.action,
            Action::Create {
                object: ObjectKind::Table,
                ..
            }
        );
        if !(is_table && change.temporary) {
            return;
        }
        let stored = Stored {
            name: change.relation.clone(),
            storage: Storage::Temporary,
        };
        if let Some(id) = self.schema.find_relation(&stored) {
            self.schema.apply(SchemaChange::Drop {
                objects: vec![id],
                cascades: true,
            });
        }
    }

    fn apply(&mut self, ddl: SchemaChange, site: &Site) -> Option<(ObjectId, Version)> {
        match &ddl {
            SchemaChange::Drop { objects, .. } => {
                let members = objects
                    .iter()
                    .flat_map(|&id| self.schema.dependants(id))
                    .map(|(id, _)| id);
                for id in members.chain(objects.iter().copied()) {
                    if let Some(notes) = self.notes.get_mut(&id) {
                        notes.dropped_in = Some(site.file.clone());
                    }
                }
            }
            &SchemaChange::Rename(id, _) if self.schema[id].relation().is_some() => {
                self.note(id, site).was_renamed = true
            }
            &SchemaChange::Swap(a, b) => {
                self.note(a, site).was_renamed = true;
                self.note(b, site).was_renamed = true;
            }
            &SchemaChange::Inherit { child, parent, .. } => {
                self.note(parent, site);
                self.note(child, site).attached_at = Some(site.clone());
            }
            &SchemaChange::Disinherit { child, parent } => self.note_detach(child, parent, site),
            _ => {}
        }
        let id = self.schema.apply(ddl).created?;
        let version = self.schema[id].defined_at;
        self.note(id, site).sites.insert(version, site.clone());
        Some((id, version))
    }

    /// Notes the name that `change` is about to take from a relation or a column.
    fn note_past(&mut self, change: &Change, site: &Site) {
        let column = match &change.action {
            Action::Rename { .. } => None,
            Action::RenameColumn { column, to } => Some((column, Some(to))),
            Action::DropColumn { column } => Some((column, None)),
            _ => return,
        };
        let id = self.relation_named(&change.relation, change.temporary, site);
        if let Some((from, to)) = column {
            self.pin_column(id, from, to.map(String::as_str));
        }
        let past = &mut self.note(id, site).past;
        match column {
            Some((from, to)) => past
                .columns
                .push((from.as_str().into(), to.map(|to| to.as_str().into()))),
            None => past.names.push(change.relation.clone()),
        }
    }

    fn note_routine(&mut self, change: &Change) {
        let (signature, draft) = match &change.action {
            Action::CreateRoutine { signature } => (signature, Some(self.drafts.len())),
            Action::DropRoutine { signature } => (signature, None),
            _ => return,
        };
        self.routine_changes.push((
            self.history.len(),
            (change.relation.clone(), signature.clone()),
            draft,
        ));
    }

    fn undo(&mut self) {
        if let Some(checkpoint) = self.history.pop() {
            self.schema.undo_to(checkpoint);
        }
        let length = self.history.len();
        self.tags.undo_to(length);
        self.routine_changes.pop_if(|(index, ..)| *index == length);
    }

    /// The notes on a relation that is named at `site`.
    fn note(&mut self, id: ObjectId, site: &Site) -> &mut RelationNotes {
        let notes = self.notes.entry(id).or_default();
        notes.is_logged |= self.logs.is_in_session();
        notes.first_site.get_or_insert_with(|| site.clone());
        notes
    }

    fn relation_named(&mut self, name: &RelationName, is_temporary: bool, site: &Site) -> ObjectId {
        let storage = if is_temporary {
            Storage::Temporary
        } else {
            Storage::Permanent
        };
        let id = self.schema.relation_id(&Stored {
            name: name.clone(),
            storage,
        });
        self.note(id, site);
        id
    }
}
