//! Builds a graph from the results of statements, in the order in which they ran.
//!
//! **While statements come in**, `ddl` replays their changes on a schema of the builder's own, and `draft` makes a
//! *draft* of each. A draft points at the schema's objects and not at names, so a rename carries every edge along.
//!
//! **After the last one**, `resolve` turns the drafts into records with final names, and `history` marks what no longer
//! exists.
//!
//! The other files each add the flows that no single statement shows:
//!
//! | file | the flows that it adds |
//! | --- | --- |
//! | `snapshots` | from a view as it was when a table was filled from it |
//! | `bodies` | of a table that had a name for only a part of a DO block or a call |
//! | `files` | from the field that was written to a file, to the column that loads it |
//! | `relatives` | between a partition and its parent, along a foreign key, and over an uncertain rename |
//! | `proxies` | to the tables behind a foreign table or a MERGE table |
//! | `whole_rows` | from the columns that a table gains after a view took its whole row |

mod bodies;
mod ddl;
mod draft;
mod files;
mod history;
mod logs;
mod proxies;
mod relatives;
mod repeats;
mod resolve;
mod slots;
mod snapshots;
mod tags;
mod whole_rows;

use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::catalog::{Column, SystemTables, Table};
use lineage_core::data_type::DataType;
use lineage_core::fields::FieldPath;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change, Signature, Statement, StatementKind, Status};
use lineage_core::schema::{
    Checkpoint, Definition, IfExists, Object, ObjectId, Schema, SchemaChange, StoredRelation,
    Version,
};
use lineage_core::trace::{Storage, Stored};

use crate::facts::{FormerNames, Record};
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
    checkpoints: Vec<Checkpoint>,
    notes: HashMap<ObjectId, RelationNotes>,
    /// They are no part of the schema. A query has the names of its columns.
    files_and_queries: HashMap<Relation, Option<Vec<Arc<str>>>>,
    drafts: Vec<Draft>,
    /// Those that were not rolled back, in order.
    routine_changes: Vec<RoutineChange>,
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
    files: files::FileNotes,
    snapshots: snapshots::Snapshots,
    moves: Vec<relatives::Move>,
    proxies: Vec<proxies::Proxy>,
    slots: slots::Slots,
    data_rows: repeats::DataRows,
    system_tables: Option<&'static SystemTables>,
}

/// A definition or a drop of a routine.
#[derive(Clone, Debug)]
struct RoutineChange {
    /// Its index in the builder's `checkpoints`.
    checkpoint: usize,
    routine: (RelationName, Signature),
    /// The index of the draft that defines it. A drop has none.
    draft: Option<usize>,
    /// It may not have run, so the earlier definition stands too.
    is_conditional: bool,
}

/// What the graph knows of a table or view, and the schema does not.
#[derive(Clone, Debug, Default)]
struct RelationNotes {
    /// Where it was first named.
    first_site: Option<Site>,
    /// Each definition that it has had.
    definitions: HashMap<Version, DefinitionNotes>,
    /// The file that last dropped it.
    dropped_in: Option<Arc<str>>,
    /// The definition that a DROP under a condition may have removed.
    perhaps_dropped: Option<Version>,
    /// A session of a log has named it.
    is_in_session: bool,
    /// A log has named it, in a session or in a row of an export.
    is_in_log: bool,
    /// A statement other than a DROP needs it.
    is_used: bool,
    /// An edge leads into it.
    is_filled: bool,
    /// A rename gave it its name, so it is not just a name that a query used.
    was_renamed: bool,
    former_names: FormerNames,
    /// Where it last became a partition or a child.
    attached_at: Option<Site>,
    /// The tables that it was detached from after they were filled, and so has rows of.
    former_parents: Vec<ObjectId>,
}

/// One CREATE of a table or view.
#[derive(Clone, Debug)]
struct DefinitionNotes {
    site: Site,
    /// The index of its statement's draft.
    draft: usize,
    /// The definition before it, if a condition may have left that one in place.
    alternative: Option<Version>,
}

/// A record whose names are not yet final.
#[derive(Clone, Debug)]
struct Draft {
    record: Record<Slot>,
    /// The relations that it creates. Its flows into one count only while that definition stands.
    defines: Vec<ObjectId>,
    /// The names that it will find its relations by when it runs again, unless it holds the objects themselves.
    held_names: HashMap<ObjectId, Stored>,
    /// What its sources were when it stored their data.
    reads: Vec<snapshots::Read>,
    whole_rows: Vec<whole_rows::WholeRow>,
}

impl Draft {
    fn of(record: Record<Slot>) -> Self {
        Self {
            record,
            defines: Vec::new(),
            held_names: HashMap::new(),
            reads: Vec::new(),
            whole_rows: Vec::new(),
        }
    }
}

impl GraphBuilder {
    /// An empty graph.
    pub fn new(rules: NameRules) -> Self {
        Self {
            rules,
            schema: rules.empty_schema(),
            checkpoints: Vec::new(),
            notes: HashMap::new(),
            files_and_queries: HashMap::new(),
            drafts: Vec::new(),
            routine_changes: Vec::new(),
            last_columns: HashMap::new(),
            field_paths: HashMap::new(),
            lost_names: HashMap::new(),
            file: Arc::default(),
            logs: logs::LogNotes::default(),
            tags: tags::TagNotes::default(),
            files: files::FileNotes::default(),
            snapshots: snapshots::Snapshots::default(),
            moves: Vec::new(),
            proxies: Vec::new(),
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
            Some(None) => {
                self.note_exported_renames(&statement.changes, &site);
                &[]
            }
            _ => &statement.changes[..],
        };
        // The edges of a CREATE lead into what it creates. Those of any other DDL have the names from before it.
        let is_creation = |change: &Change| {
            matches!(
                change.action,
                Action::Create { .. } | Action::CreateRoutine { .. }
            )
        };
        let creations = changes.iter().rposition(is_creation);
        let (earlier, later) = changes.split_at(creations.map_or(0, |last| last + 1));

        let mut body = self.start_body(statement, changes, &site);
        let defines = self.follow_all(earlier, statement, &site, &mut body);
        let index = self.add_draft(statement, text, &site, defines);
        if let Some(body) = &mut body {
            body.note_drafted(&self.schema);
        }
        self.follow_all(later, statement, &site, &mut body);
        if let (Some(body), Some(index)) = (body, index) {
            self.end_body(body, statement, index);
        }
    }

    /// Gives definitions that were added before their `results` as of now, each with its text as in
    /// [`GraphBuilder::add`]. Their changes are not followed again.
    #[doc(hidden)]
    pub fn update_definitions<'s>(
        &mut self,
        results: impl Iterator<Item = (&'s Statement, &'s str)>,
    ) {
        let mut results = results.peekable();
        if results.peek().is_none() {
            return;
        }
        let sites = self.drafts.iter().map(|draft| draft.record.site.clone());
        let indexes: HashMap<Site, usize> = sites.zip(0..).collect();
        for (statement, text) in results {
            let site = Site::of(statement);
            let Some(&index) = indexes.get(&site) else {
                continue;
            };
            let mut new = self.draft(statement, text, site, Vec::new());
            self.note_uses(&new.record);
            let old = &mut self.drafts[index];
            new.defines = std::mem::take(&mut old.defines);
            new.reads = std::mem::take(&mut old.reads);
            *old = new;
        }
    }

    /// Returns the index of the statement's draft, unless it needs none.
    fn add_draft(
        &mut self,
        statement: &Statement,
        text: &str,
        site: &Site,
        defines: Vec<ObjectId>,
    ) -> Option<usize> {
        if statement.status == Status::Skipped {
            return None;
        }
        let draft = self.draft(statement, text, site.clone(), defines);
        self.note_uses(&draft.record);
        if self.data_rows.is_repeat(statement, &draft) {
            return None;
        }
        let index = self.drafts.len();
        self.drafts.push(draft);
        self.files.note(statement, index);
        self.note_proxies(statement, site);
        self.note_reads(statement, index);
        Some(index)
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

    /// The notes on a relation that is named at `site`.
    fn note(&mut self, id: ObjectId, site: &Site) -> &mut RelationNotes {
        let notes = self.notes.entry(id).or_default();
        notes.is_in_session |= self.logs.is_in_session();
        notes.is_in_log |= self.logs.is_in_log;
        notes.first_site.get_or_insert_with(|| site.clone());
        notes
    }

    fn relation_named(&mut self, name: &RelationName, is_temporary: bool, site: &Site) -> ObjectId {
        let id = self.schema.relation_id(&stored(name, is_temporary));
        self.note(id, site);
        id
    }

    /// The drafts of the definitions of `id` that stand: its last, and those that a condition may have left in place.
    fn standing_definitions(&self, id: ObjectId) -> impl Iterator<Item = usize> {
        let definition = move |version: Version| self.notes.get(&id)?.definitions.get(&version);
        let last = definition(self.schema[id].defined_at);
        std::iter::successors(last, move |later| definition(later.alternative?))
            .map(|definition| definition.draft)
    }
}

fn stored(name: &RelationName, is_temporary: bool) -> Stored {
    Stored {
        name: name.clone(),
        storage: match is_temporary {
            true => Storage::Temporary,
            false => Storage::Permanent,
        },
    }
}
