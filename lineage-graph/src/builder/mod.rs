//! Gathers statements in order, and follows their DDL.
//!
//! Records point at objects rather than names, so a rename or a swap costs nothing and carries every edge along.
//! Names are filled in at the end, in `resolve`.

mod ddl;
mod draft;
mod resolve;

use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::catalog::{Column, Table};
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change, ObjectKind, Signature, Statement, Status};

use crate::facts::{Definition, Facts, Record};
use crate::graph::Graph;
use crate::node::{Relation, Site};
use crate::rules::NameRules;

pub(crate) use draft::creates_view;

/// Builds a [`Graph`] from statements, in the order in which they ran.
#[derive(Debug)]
pub struct GraphBuilder {
    rules: NameRules,
    objects: Vec<Object>,
    /// The last object to have had each name, even if it was dropped.
    names: HashMap<Key, usize>,
    /// A replaced definition leaves a hole.
    drafts: Vec<Option<Draft>>,
    /// The drafts that define the routines of each name.
    routines: HashMap<RelationName, HashMap<Signature, usize>>,
}

/// A name, with what tells apart the relations that share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Key(RelationName, Home);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Home {
    Database,
    External,
    Query,
    /// The file of a temporary table.
    Script(Arc<str>),
}

/// One relation from its creation to its drop, whatever it is called.
#[derive(Debug)]
struct Object {
    key: Key,
    kind: Option<ObjectKind>,
    columns: Option<Vec<Column>>,
    /// The current name of each column that a record points at.
    column_names: Vec<Arc<str>>,
    column_ids: HashMap<Arc<str>, usize>,
    /// Where it was created, or else first named.
    site: Option<Site>,
    /// The draft of its CREATE.
    definer: Option<usize>,
    dropped_in: Option<Arc<str>>,
    /// The ids of its dropped columns.
    dropped_columns: Vec<usize>,
    /// The drafts that give it foreign keys.
    constraints: Vec<usize>,
    /// An edge leads into it.
    is_filled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slot {
    object: usize,
    column: Option<usize>,
}

#[derive(Debug)]
struct Draft {
    record: Record<Slot>,
    /// The names that it will find its objects by when it runs again, unless it holds the objects themselves.
    held_names: HashMap<usize, Key>,
}

impl GraphBuilder {
    /// An empty graph.
    pub fn new(rules: NameRules) -> Self {
        Self {
            rules,
            objects: Vec::new(),
            names: HashMap::new(),
            drafts: Vec::new(),
            routines: HashMap::new(),
        }
    }

    /// Adds a relation that a catalog knows, so that its unused columns can be asked about too.
    pub fn declare(&mut self, table: &Table) {
        let object = self.object(Key(table.name.clone(), Home::Database), None);
        self.objects[object].columns = Some(table.columns.to_vec());
    }

    /// Adds a statement. `text` is its SQL, which is needed only if it has diagnostics, and of which only hashes
    /// of words are kept. With no text, a statement that was not analysed is taken to mention every name.
    pub fn add(&mut self, statement: &Statement, text: &str) {
        if statement.status == Status::Skipped && statement.changes.is_empty() {
            return;
        }
        let site = Site::of(statement);
        let (creations, others): (Vec<&Change>, Vec<&Change>) =
            statement.changes.iter().partition(|change| {
                matches!(
                    change.action,
                    Action::Create { .. }
                        | Action::CreateRoutine { .. }
                        | Action::DropConstraint { .. }
                )
            });
        creations
            .iter()
            .for_each(|change| self.apply(change, &site));
        let draft = self.draft(statement, text, site.clone());
        draft
            .record
            .flows
            .iter()
            .for_each(|flow| self.objects[flow.target.object].is_filled = true);
        if draft.record.defines_table() {
            draft.record.outputs.iter().for_each(|output| {
                self.objects[output.object]
                    .constraints
                    .push(self.drafts.len())
            });
        }
        self.drafts.push(Some(draft));
        others.iter().for_each(|change| self.apply(change, &site));
    }

    /// The graph, with temporary tables collapsed.
    pub fn build(mut self) -> Graph {
        let relations: Vec<Relation> = (0..self.objects.len())
            .map(|object| self.relation(object))
            .collect();
        let drafts = std::mem::take(&mut self.drafts).into_iter().flatten();
        let records = drafts
            .filter_map(|draft| self.resolve(draft, &relations))
            .collect();
        let definition = |(object, relation): (Object, Relation)| Definition {
            relation,
            object: object.kind,
            columns: object.columns.map(|columns| {
                columns
                    .into_iter()
                    .map(|column| column.name.into())
                    .collect()
            }),
            site: object.site.filter(|_| object.kind.is_some()),
            is_dropped: object.dropped_in.is_some(),
        };
        Facts::new(
            self.rules,
            self.objects
                .into_iter()
                .zip(relations)
                .map(definition)
                .collect(),
            records,
        )
        .into()
    }

    fn object(&mut self, key: Key, site: Option<&Site>) -> usize {
        let object = *self.names.entry(key).or_insert_with_key(|key| {
            let (column_names, column_ids) = Default::default();
            self.objects.push(Object {
                key: key.clone(),
                kind: None,
                columns: None,
                column_names,
                column_ids,
                site: None,
                definer: None,
                dropped_in: None,
                dropped_columns: Vec::new(),
                constraints: Vec::new(),
                is_filled: false,
            });
            self.objects.len() - 1
        });
        if self.objects[object].site.is_none() {
            self.objects[object].site = site.cloned();
        }
        object
    }
}

fn key(name: &RelationName, is_temporary: bool, site: &Site) -> Key {
    Key(
        name.clone(),
        if is_temporary {
            Home::Script(site.file.clone())
        } else {
            Home::Database
        },
    )
}
