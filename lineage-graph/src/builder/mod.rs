//! Gathers statements in order, and follows their DDL.
//!
//! Records point at objects rather than names, so a rename or a swap costs nothing and carries every edge along.
//! Names are filled in at the end, in `resolve`.

mod resolve;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::{Column, Table, alter_columns};
use lineage_core::name::RelationName;
use lineage_core::result::{
    Action, Change, EdgeKind, Endpoint, ObjectKind, Reference, Statement, StatementKind, Status,
};

use crate::facts::{Definition, Facts, Flow, Gap, Mention, Record, Rules};
use crate::graph::Graph;
use crate::node::{Relation, Site, WILDCARD};

/// Builds a [`Graph`] from statements, in the order in which they ran.
#[derive(Debug)]
pub struct GraphBuilder {
    rules: Rules,
    objects: Vec<Object>,
    /// The last object to have had each name, even if it was dropped.
    names: HashMap<Key, usize>,
    /// A replaced definition leaves a hole.
    drafts: Vec<Option<Draft>>,
    /// The drafts that define each routine, by their number of arguments.
    routines: HashMap<RelationName, HashMap<Option<usize>, usize>>,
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
    pub fn new(rules: Rules) -> Self {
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
                    Action::Create { .. } | Action::CreateRoutine { .. } | Action::DropConstraint { .. }
                )
            });
        creations.iter().for_each(|change| self.apply(change, &site));
        let draft = self.draft(statement, text, site.clone());
        draft.record.flows.iter().for_each(|flow| self.objects[flow.target.object].is_filled = true);
        if matches!(statement.kind, StatementKind::CreateTable | StatementKind::AlterTable) {
            draft
                .record
                .outputs
                .iter()
                .for_each(|output| self.objects[output.object].constraints.push(self.drafts.len()));
        }
        self.drafts.push(Some(draft));
        others.iter().for_each(|change| self.apply(change, &site));
    }

    /// The graph, with temporary tables collapsed.
    pub fn build(mut self) -> Graph {
        let relations: Vec<Relation> = (0..self.objects.len()).map(|object| self.relation(object)).collect();
        let drafts = std::mem::take(&mut self.drafts).into_iter().flatten();
        let records = drafts.filter_map(|draft| self.resolve(draft, &relations)).collect();
        let definition = |(object, relation): (Object, Relation)| Definition {
            relation,
            object: object.kind,
            columns: object
                .columns
                .map(|columns| columns.into_iter().map(|column| column.name.into()).collect()),
            site: object.site.filter(|_| object.kind.is_some()),
            is_dropped: object.dropped_in.is_some(),
        };
        Facts::new(self.rules, self.objects.into_iter().zip(relations).map(definition).collect(), records)
            .into()
    }

    fn draft(&mut self, statement: &Statement, text: &str, site: Site) -> Draft {
        let is_view = |change: &Change| matches!(change.action, Action::Create { object, .. } if object != ObjectKind::Table);
        let defines_view = statement.changes.iter().any(is_view)
            || matches!(statement.kind, StatementKind::CreateView | StatementKind::CreateMaterializedView);
        let has_result = !statement.columns.is_empty()
            || statement.edges.iter().any(|edge| edge.target.relation.is_none());
        let is_hazard = statement
            .refresh
            .as_ref()
            .is_some_and(|refresh| refresh.volatile || !refresh.nondeterminism.is_empty());
        let reads_nothing = statement.relations.is_empty() && statement.edges.is_empty();
        let result = (!reads_nothing && (has_result || statement.writes.is_empty()))
            .then(|| self.query(statement, &site));
        let inputs: HashMap<&RelationName, usize> = statement
            .refresh
            .iter()
            .flat_map(|refresh| &refresh.inputs)
            .map(|input| &input.relation)
            .zip(0..)
            .collect();
        let mut slot = |endpoint: &Endpoint| self.slot(endpoint, result, &site);
        let flows: Vec<Flow<Slot>> = statement
            .edges
            .iter()
            .map(|edge| {
                let is_wild = |end: &Endpoint| {
                    end.ordinal.is_none() && (end.wildcard || end.column.as_deref() == Some(WILDCARD))
                };
                Flow {
                    source: slot(&edge.source),
                    target: slot(&edge.target),
                    kind: edge.kind,
                    via: edge.via.clone(),
                    by_name: edge.kind == EdgeKind::Identity
                        && is_wild(&edge.source)
                        && is_wild(&edge.target),
                    is_uncertain: edge.ambiguous || edge.assumed,
                    input: edge.source.relation.as_ref().and_then(|name| inputs.get(name).copied()),
                }
            })
            .collect();
        let constants = statement
            .constants
            .iter()
            .filter(|constant| result.is_some() || constant.target.relation.is_some());
        let constants: Vec<_> =
            constants.map(|constant| (slot(&constant.target), constant.via.clone())).collect();
        let mut mentions: Vec<Mention<Slot>> = lasting_references(statement)
            .map(|named| Mention { node: slot(&named.endpoint), span: named.span, by_star: named.star })
            .collect();
        // A generated column names its sources, though they are new and so are no references.
        let generated = flows.iter().filter(|_| statement.kind == StatementKind::CreateTable);
        mentions.extend(generated.map(|flow| Mention { node: flow.source, span: site.span, by_star: false }));

        let written = statement.writes.iter().filter(|_| {
            !mentions.is_empty()
                || !flows.is_empty()
                || !constants.is_empty()
                || is_hazard
                || statement.kind == StatementKind::Insert
        });
        let outputs = written
            .map(|name| self.written(name, &site))
            .chain(result)
            .map(|object| Slot { object, column: None })
            .collect();
        let holds_objects = if defines_view {
            self.rules.views_hold_objects
        } else {
            matches!(statement.kind, StatementKind::CreateTable | StatementKind::AlterTable)
        };
        let held = mentions.iter().filter(|_| !holds_objects);
        let held_names = held
            .map(|mention| (mention.node.object, self.objects[mention.node.object].key.clone()))
            .collect();
        let (kind, steps, gap) =
            (statement.kind, statement.transformations.clone(), Gap::of(statement, text));
        Draft {
            record: Record {
                site,
                kind,
                defines_view,
                outputs,
                flows,
                constants,
                steps,
                mentions,
                gap,
                refresh: statement.refresh.clone(),
                routine: defined_routine(statement),
                may_lack_key: false,
            },
            held_names,
        }
    }

    /// A statement's result is a consumer, named by its file and line.
    fn query(&mut self, statement: &Statement, site: &Site) -> usize {
        let object =
            self.object(Key([format!("{}:{}", site.file, site.span.line)].into(), Home::Query), Some(site));
        // Two statements can share a line.
        let columns = self.objects[object].columns.get_or_insert_default();
        let earlier: HashSet<String> = columns.iter().map(|column| column.name.clone()).collect();
        columns.extend(
            statement
                .columns
                .iter()
                .filter(|name| !earlier.contains(&***name))
                .map(|name| Column::from(&**name)),
        );
        object
    }

    fn written(&mut self, name: &RelationName, site: &Site) -> usize {
        let is_live =
            |key: &Key| self.names.get(key).is_some_and(|&object| self.objects[object].dropped_in.is_none());
        let key = [Home::Script(site.file.clone()), Home::Database, Home::External]
            .map(|home| Key(name.clone(), home))
            .into_iter()
            .find(is_live);
        self.object(key.unwrap_or(Key(name.clone(), Home::Database)), Some(site))
    }

    fn slot(&mut self, endpoint: &Endpoint, result: Option<usize>, site: &Site) -> Slot {
        let object = match &endpoint.relation {
            None => result.expect("a statement with edges into its result has a query"),
            Some(name) if endpoint.external => self.object(Key(name.clone(), Home::External), Some(site)),
            Some(name) => self.object(key(name, endpoint.temporary, site), Some(site)),
        };
        let name = if endpoint.wildcard { Some(WILDCARD.into()) } else { endpoint.column.clone() };
        let Object { column_names, column_ids, .. } = &mut self.objects[object];
        let column = name.map(|name| {
            *column_ids.entry(self.rules.column_key(&name)).or_insert_with(|| {
                column_names.push(name);
                column_names.len() - 1
            })
        });
        Slot { object, column }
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

    fn apply(&mut self, change: &Change, site: &Site) {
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
                let [ours, theirs] = [own.clone(), key(with)].map(|key| self.object(key, Some(site)));
                self.rename(&[(ours, key(with)), (theirs, own)]);
            }
            Action::DropSchema => {
                self.members(&change.relation)
                    .into_iter()
                    .for_each(|object| self.objects[object].dropped_in = Some(site.file.clone()));
            }
            Action::RenameSchema { to } => {
                let moved = |object: usize| {
                    (object, Key(to.member(self.objects[object].key.0.table()), Home::Database))
                };
                self.rename(&self.members(&change.relation).into_iter().map(moved).collect::<Vec<_>>());
            }
            Action::Inherit { .. } | Action::Disinherit { .. } => {}
            Action::DropConstraint { .. } => {
                let object = self.object(own, Some(site));
                for index in std::mem::take(&mut self.objects[object].constraints) {
                    self.drafts[index].iter_mut().for_each(|draft| draft.record.may_lack_key = true);
                }
            }
            Action::CreateRoutine { arguments } | Action::DropRoutine { arguments } => {
                let overloads = self.routines.entry(change.relation.clone()).or_default();
                overloads
                    .extract_if(|own, _| arguments.is_none() || own == arguments)
                    .for_each(|(_, index)| self.drafts[index] = None);
                overloads.extend(
                    matches!(change.action, Action::CreateRoutine { .. })
                        .then_some((*arguments, self.drafts.len())),
                );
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
        if self.names.get(&key).is_some_and(|&object| is_past(&self.objects[object])) {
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
        moves.iter().for_each(|(object, _)| _ = self.names.remove(&self.objects[*object].key));
        for (object, key) in moves {
            self.names.insert(key.clone(), *object);
            self.objects[*object].key = key.clone();
        }
    }

    fn members(&self, schema: &RelationName) -> Vec<usize> {
        let is_member = |(Key(name, home), _): &(&Key, &usize)| {
            *home == Home::Database && name.namespace() == schema.parts()
        };
        self.names.iter().filter(is_member).map(|(_, &object)| object).collect()
    }
}

impl Object {
    fn alter(&mut self, action: &Action, rules: Rules) {
        if let Action::RenameColumn { column, to } = action
            && let Some(id) = self.column_ids.remove(&rules.column_key(&column.as_str().into()))
        {
            self.column_names[id] = to.as_str().into();
            self.column_ids.insert(rules.column_key(&self.column_names[id]), id);
        }
        if let Action::DropColumn { column } = action {
            self.dropped_columns.extend(self.column_ids.remove(&rules.column_key(&column.as_str().into())));
        }
        let altered = |mut columns| alter_columns(&rules.naming(), &mut columns, action).map(|()| columns);
        self.columns = self.columns.take().filter(|_| *action != Action::Forget).and_then(altered);
    }
}

fn defined_routine(statement: &Statement) -> Option<(RelationName, Option<usize>)> {
    statement.changes.iter().find_map(|change| {
        if let Action::CreateRoutine { arguments } = change.action {
            Some((change.relation.clone(), arguments))
        } else {
            None
        }
    })
}

fn key(name: &RelationName, is_temporary: bool, site: &Site) -> Key {
    Key(name.clone(), if is_temporary { Home::Script(site.file.clone()) } else { Home::Database })
}

/// What a statement still depends on once it has run. An ALTER that renames or drops a column is history.
fn lasting_references(statement: &Statement) -> impl Iterator<Item = &Reference> {
    let is_history = matches!(
        statement.kind,
        StatementKind::AlterTable | StatementKind::AlterView | StatementKind::RenameTable
    );
    let lasts = move |reference: &&Reference| {
        let is_own = reference.endpoint.relation.as_ref().is_some_and(|name| statement.writes.contains(name));
        let is_generated = |change: &Change| {
            matches!(
                change.action,
                Action::MarkColumn { generated: Some(true), .. }
                    | Action::AddColumn { column: Column { generated: true, .. } }
            )
        };
        let feeds = || {
            statement.changes.iter().any(is_generated)
                && statement.edges.iter().any(|edge| edge.source == reference.endpoint)
        };
        !(is_history && is_own) || feeds()
    };
    statement.references.iter().chain(&statement.relations).filter(lasts)
}
