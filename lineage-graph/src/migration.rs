//! What a migration does to the columns and relations that were there before it.

use std::fmt;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::{MemoryCatalog, Table};
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change, Signature, Statement, StatementKind, Status};
use lineage_core::schema::{Schema, SchemaRules};
use lineage_core::trace::{Storage, Stored};

use crate::builder::{GraphBuilder, creates_view};
use crate::caveat::Caveat;
use crate::facts::Record;
use crate::gap::Gap;
use crate::graph::Graph;
use crate::node::{Node, Relation, Scope, Site};

/// The statements of a migration, analysed after those of the project.
#[derive(Clone, Debug, Default)]
pub struct Migration {
    statements: Vec<(Statement, Option<Gap>)>,
    default_schema: Option<String>,
}

impl Migration {
    /// An empty migration, in which a table that is not known is taken to be in `default_schema`.
    pub fn new(default_schema: Option<&str>) -> Self {
        Self {
            statements: Vec::new(),
            default_schema: default_schema.map(Into::into),
        }
    }

    /// Adds a statement, as [`GraphBuilder::add`] does.
    pub fn add(&mut self, statement: &Statement, text: &str) {
        self.statements
            .push((statement.clone(), Gap::of(statement, text)));
    }
}

/// One thing that happens to a column or relation.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// By its name before the migration.
    pub subject: Node,
    pub fate: Fate,
    /// The index of the migration's statement.
    pub step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Dropped,
    Renamed,
    Retyped,
    /// A view or table gets another definition.
    Replaced,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dropped => "dropped",
            Self::Renamed => "renamed",
            Self::Retyped => "given another type",
            Self::Replaced => "defined anew",
        })
    }
}

/// The outcome of a migration.
pub(crate) struct Effects<'g> {
    graph: &'g Graph,
    pub events: Vec<Event>,
    /// The relations that it drops or replaces by name, whose old definitions no longer matter.
    pub retired: HashSet<RelationName>,
    /// The routines that it drops or replaces.
    pub retired_routines: Vec<(RelationName, Signature)>,
    /// The tables that lose a constraint.
    pub loosened: HashSet<RelationName>,
    /// The generated columns that it drops or makes plain.
    pub ungenerated: HashSet<Node>,
    /// The views that it defines, each with the index of its statement, and with old names for what they read.
    pub views: HashMap<RelationName, (usize, Record)>,
    /// Its statements whose effects are not known.
    pub unread: Vec<Caveat>,
    /// Its other statements with gaps.
    pub gaps: Vec<(Site, Gap)>,
    /// The old name behind each name that has changed hands, or `None` if the migration made the relation.
    origins: HashMap<RelationName, Option<RelationName>>,
    /// The same for the columns of each old relation.
    column_origins: HashMap<Node, Option<Arc<str>>>,
    after: Schema,
}

impl<'g> Effects<'g> {
    pub fn of(migration: &Migration, graph: &'g Graph) -> Self {
        let mut catalog = MemoryCatalog::new();
        for definition in graph
            .facts
            .relations
            .iter()
            .filter(|definition| definition.relation.scope == Scope::Stored)
        {
            let names = graph
                .columns(&definition.relation)
                .filter_map(|node| node.column.as_deref());
            catalog.insert(Table::new(definition.relation.name.clone(), names));
        }
        let after = Schema::new(
            graph.facts.rules.naming(),
            SchemaRules::default(),
            Some(Arc::new(catalog)),
        );
        let (events, retired, views, unread, gaps, origins, column_origins) = Default::default();
        let (retired_routines, loosened, ungenerated) = Default::default();
        let mut effects = Self {
            graph,
            events,
            retired,
            retired_routines,
            loosened,
            ungenerated,
            views,
            unread,
            gaps,
            origins,
            column_origins,
            after,
        };
        for (step, (statement, gap)) in migration.statements.iter().enumerate() {
            effects
                .unread
                .extend(effects.stranger(statement, migration.default_schema.as_deref()));
            statement
                .changes
                .iter()
                .filter(|change| !change.temporary)
                .for_each(|change| effects.apply(change, step));
            effects.note_view(statement, step);
            match gap {
                Some(gap) if hides_ddl(statement, gap) => {
                    effects
                        .unread
                        .push(Caveat::new(&Site::of(statement), gap, None))
                }
                Some(gap) => effects.gaps.push((Site::of(statement), gap.clone())),
                None => {}
            }
        }
        effects
    }

    /// Whether something has the name of `node` after the migration, for all that is known.
    pub fn has_name(&mut self, node: &Node) -> bool {
        let (resolved, naming) = (
            self.after.relation(&Stored {
                name: node.relation.name.clone(),
                storage: Storage::Permanent,
            }),
            self.graph.facts.rules.naming(),
        );
        let has = |name: &Arc<str>| {
            resolved.columns.as_ref().is_none_or(|all| {
                all.iter()
                    .any(|column| naming.same_column(&column.name, name))
            })
        };
        resolved.is_defined
            && node
                .column
                .as_ref()
                .filter(|_| !node.is_wildcard())
                .is_none_or(has)
    }

    /// A change to a table that the project does not know, when it does know one of that name in another schema.
    fn stranger(&self, statement: &Statement, default_schema: Option<&str>) -> Option<Caveat> {
        let is_harmful = |change: &&Change| {
            matches!(
                change.action,
                Action::Drop
                    | Action::Rename { .. }
                    | Action::DropColumn { .. }
                    | Action::RenameColumn { .. }
                    | Action::RetypeColumn { .. }
            )
        };
        statement
            .changes
            .iter()
            .filter(is_harmful)
            .find_map(|change| {
                let name = self.origin(&change.relation).filter(|name| {
                    !self.retired.contains(name)
                        && self
                            .graph
                            .definition(&Relation::stored(name.clone()))
                            .is_none()
                })?;
                let is_unqualified = name
                    .namespace()
                    .iter()
                    .map(String::as_str)
                    .eq(default_schema);
                let is_meant = |other: &&Relation| {
                    other.scope == Scope::Stored
                        && other.name.table().eq_ignore_ascii_case(name.table())
                        && (is_unqualified || other.name.namespace().is_empty())
                };
                let message = format!(
                    "the project has no {name}; did you mean {}?",
                    self.graph.relations().find(is_meant)?
                );
                Some(Caveat {
                    site: Site::of(statement),
                    status: Status::Partial,
                    message,
                    mentions: None,
                })
            })
    }

    fn apply(&mut self, change: &Change, step: usize) {
        let name = &change.relation;
        match &change.action {
            Action::Drop | Action::DropDependent => {
                self.retired
                    .extend(self.origin(name).filter(|_| change.action == Action::Drop));
                self.leave(name, None, Fate::Dropped, step);
            }
            Action::Create { columns, .. } => {
                let old = self
                    .origin(name)
                    .map(Relation::stored)
                    .filter(|old| self.graph.definition(old).is_some());
                for old in old.iter().flat_map(|old| self.graph.nodes(old)) {
                    let is_kept = |name: &Arc<str>| {
                        columns.as_ref().is_none_or(|all| {
                            all.iter().any(|new| {
                                self.graph.facts.rules.naming().same_column(&new.name, name)
                            })
                        })
                    };
                    let fate = old.column.as_ref().map_or(Some(Fate::Replaced), |name| {
                        (!is_kept(name) && !old.is_wildcard()).then_some(Fate::Dropped)
                    });
                    self.events.extend(fate.map(|fate| Event {
                        subject: old,
                        fate,
                        step,
                    }));
                }
                self.retired.insert(name.clone());
            }
            Action::Rename { to } => self.leave(name, Some(to), Fate::Renamed, step),
            Action::Swap { with } => {
                let theirs = self.origin(with);
                self.leave(name, Some(with), Fate::Renamed, step);
                self.events.extend(theirs.clone().map(|old| Event {
                    subject: Relation::stored(old).rows(),
                    fate: Fate::Renamed,
                    step,
                }));
                self.origins.insert(name.clone(), theirs);
            }
            Action::DropSchema | Action::RenameSchema { .. } => self.move_schema(change, step),
            Action::DropConstraint { .. } => self.loosened.extend(self.origin(name)),
            Action::CreateRoutine { signature } | Action::DropRoutine { signature } => self
                .retired_routines
                .push((name.clone(), signature.clone())),
            Action::MarkColumn {
                column,
                generated: Some(false),
                ..
            } => self.ungenerate(name, column),
            Action::DropColumn { column } => {
                self.ungenerate(name, column);
                self.change_column(name, column, None, Fate::Dropped, step);
            }
            Action::RenameColumn { column, to } => {
                self.change_column(name, column, Some(to), Fate::Renamed, step)
            }
            Action::RetypeColumn { column } => {
                self.change_column(name, column, Some(column), Fate::Retyped, step)
            }
            _ => {}
        }
        self.follow(change);
    }

    fn follow(&mut self, change: &Change) {
        if let Some(ddl) = self.after.ddl_of(change) {
            self.after.apply(ddl);
        }
    }

    fn move_schema(&mut self, change: &Change, step: usize) {
        let is_member = |relation: &&Relation| {
            relation.scope == Scope::Stored && relation.name.namespace() == change.relation.parts()
        };
        for Relation { name, .. } in self.graph.relations().filter(is_member) {
            if let Action::RenameSchema { to } = &change.action {
                self.leave(name, Some(&to.member(name.table())), Fate::Renamed, step);
            } else {
                self.retired.extend(self.origin(name));
                self.leave(name, None, Fate::Dropped, step);
            }
        }
    }

    /// The relation `name` gives up its name, for a new one or for none.
    fn leave(&mut self, name: &RelationName, to: Option<&RelationName>, fate: Fate, step: usize) {
        let (old, view) = (self.origin(name), self.views.remove(name));
        self.views.extend(to.cloned().zip(view));
        self.origins.insert(name.clone(), None);
        self.origins.extend(to.map(|to| (to.clone(), old.clone())));
        self.events.extend(old.map(|old| Event {
            subject: Relation::stored(old).rows(),
            fate,
            step,
        }));
    }

    fn change_column(
        &mut self,
        relation: &RelationName,
        column: &str,
        to: Option<&str>,
        fate: Fate,
        step: usize,
    ) {
        // If the relation's columns are unknown, this is the first that is heard of this one.
        self.follow(&Change {
            relation: relation.clone(),
            temporary: false,
            action: Action::AddColumn {
                column: column.into(),
            },
        });
        let Some(old_relation) = self.origin(relation).map(Relation::stored) else {
            return;
        };
        let (old, rules) = (
            self.old_node(&Relation::stored(relation.clone()).column(column)),
            self.graph.facts.rules,
        );
        self.column_origins
            .insert(rules.key(&old_relation.column(column)), None);
        self.column_origins.extend(to.map(|to| {
            (
                rules.key(&old_relation.column(to)),
                old.clone().and_then(|old| old.column),
            )
        }));
        self.events.extend(old.map(|subject| Event {
            subject,
            fate,
            step,
        }));
    }

    fn ungenerate(&mut self, relation: &RelationName, column: &str) {
        let old = self.old_node(&Relation::stored(relation.clone()).column(column));
        self.ungenerated
            .extend(old.map(|old| self.graph.facts.rules.key(&old)));
    }

    fn origin(&self, name: &RelationName) -> Option<RelationName> {
        self.origins
            .get(name)
            .cloned()
            .unwrap_or_else(|| Some(name.clone()))
    }

    /// What `node` was called before the migration, unless the migration made it.
    fn old_node(&self, node: &Node) -> Option<Node> {
        let old = Node {
            relation: Relation::stored(self.origin(&node.relation.name)?),
            column: node.column.clone(),
        };
        match self.column_origins.get(&self.graph.facts.rules.key(&old)) {
            Some(column) => Some(old.relation.column(column.clone()?)),
            None => Some(old),
        }
    }

    /// A view that the migration defines can be broken by its later statements.
    fn note_view(&mut self, statement: &Statement, step: usize) {
        let Some(view) = statement
            .changes
            .iter()
            .find(|change| creates_view(change) && !change.temporary)
        else {
            return;
        };
        let mut builder = GraphBuilder::new(self.graph.facts.rules);
        builder.add(statement, "");
        for mut record in builder.build().facts.records {
            record.mentions.retain_mut(|mention| {
                self.old_node(&mention.node)
                    .map(|old| mention.node = old)
                    .is_some()
            });
            record.flows.clear();
            self.views.insert(view.relation.clone(), (step, record));
        }
    }
}

/// Whether `statement` may drop, rename or retype something without saying so.
fn hides_ddl(statement: &Statement, gap: &Gap) -> bool {
    match statement.kind {
        _ if statement.status == Status::Failed => true,
        StatementKind::Do => ["alter", "drop", "execute"]
            .iter()
            .any(|verb| gap.mentions(verb)),
        StatementKind::Call
        | StatementKind::Execute
        | StatementKind::Include
        | StatementKind::Alter
        | StatementKind::Drop
        | StatementKind::AlterTable => true,
        _ => false,
    }
}
