//! Definitions whose results depend on what is defined after them.
//!
//! A body looks its names up when it is called, and pg_dump writes functions before their tables. So a definition is
//! walked again at the end of its input, if what it looked up has changed by then. A project of several inputs does
//! that once more after the last.

use std::sync::Arc;

use hashbrown::HashSet;
use lineage_core::catalog::Column;
use lineage_core::name::RelationName;
use lineage_core::naming::SearchPath;
use lineage_core::result::{Action, Edge, Reference, Statement, StatementKind, Status};
use lineage_core::schema::{ObjectId, Schema, Version, Watch};
use lineage_core::session::SessionState;
use lineage_core::trace::{Storage, Stored};

use super::{ClientState, ScriptSettings};
use crate::syntax;
use crate::{Dialect, Environment, Tree};

/// What it takes to work out the result of one definition again.
#[derive(Clone)]
pub struct LateBinding {
    tree: Arc<Tree>,
    object: ObjectId,
    defined_at: Version,
    /// What the view, or the table of the trigger, was called then.
    subject: Option<Subject>,
    watch: Watch,
    /// The relations that it names, and that were defined then.
    relations: Vec<Stored>,
    search_path: SearchPath,
    client: ClientState,
    dialect: &'static dyn Dialect,
    settings: ScriptSettings,
}

/// A relation's name and columns.
type Subject = (Stored, Option<Arc<[Column]>>);

/// The view `object`, or the table that it is a trigger or rule of.
fn subject_of(object: ObjectId, schema: &Schema) -> Option<Subject> {
    let relation = schema[object].owner.unwrap_or(object);
    let columns = schema[relation].relation()?.columns.clone();
    Some((schema.stored(relation), columns))
}

/// Walks `tree`. If it defines a routine, or a view that calls one, also gives what binds it later.
pub(super) fn walk(tree: Tree, mut environment: Environment) -> (Statement, Option<LateBinding>) {
    let is_view = matches!(
        tree.kind(),
        StatementKind::CreateView | StatementKind::CreateMaterializedView
    );
    if !is_view && !matches!(tree.statement(), Some(syntax::Statement::CreateRoutine(_))) {
        return (tree.walk(environment), None);
    }
    let Environment {
        dialect,
        settings,
        session,
        client,
    } = environment.reborrow();
    let ((statement, defined), watch) = session.watching(|session| {
        tree.walk_with(
            Environment {
                dialect,
                settings,
                session,
                client,
            },
            |walker, statement| walker.walk_statement(statement),
        )
    });
    let object = defined.filter(|_| !is_view || !statement.calls.is_empty());
    let mut relations = Vec::new();
    for named in statement.relations.iter().filter(|_| object.is_some()) {
        let stored = named.endpoint.relation.clone().map(|name| Stored {
            name,
            storage: Storage::Permanent,
        });
        relations.extend(stored.filter(|stored| session.schema.relation(stored).is_defined));
    }
    let late = object.map(|object| LateBinding {
        tree: tree.into(),
        object,
        defined_at: session.schema[object].defined_at,
        subject: subject_of(object, &session.schema),
        watch,
        relations,
        search_path: session.search_path.clone(),
        client: ClientState {
            variables: Default::default(),
            ..client.clone()
        },
        dialect,
        settings: *settings,
    });
    (statement, late)
}

impl LateBinding {
    /// Brings `statement`, the result of the definition, up to date with `session`. Returns whether it was walked again.
    pub fn bind(&mut self, statement: &mut Statement, session: &mut SessionState) -> bool {
        let schema = &session.schema;
        let still_stands =
            schema.exists(self.object) && schema[self.object].defined_at == self.defined_at;
        if !still_stands || schema.is_unchanged(&self.watch) {
            return false;
        }
        let is_view = schema[self.object].is_view();
        // After a script has dropped its tables, what the definition did while they were there says more.
        if !self
            .relations
            .iter()
            .all(|stored| session.schema.relation(stored).is_defined)
        {
            return false;
        }
        let (mut bound, watch) = session.watching(|session| self.walk_again(is_view, session));
        if is_view {
            // A view holds its tables through renames, which its text knows nothing of.
            if (&bound.references, &bound.relations)
                != (&statement.references, &statement.relations)
            {
                return false;
            }
        } else {
            bound.add_references(references_of_heading(statement).cloned());
        }
        if statement.kind == StatementKind::CreateMaterializedView {
            keep_earlier_edges(&mut bound, statement);
        }
        bound.changes = std::mem::take(&mut statement.changes);
        bound.refresh = bound.refresh.or(statement.refresh.take());
        bound.digest = statement.digest;
        bound.text = statement.text.take();
        bound.masked_bytes = std::mem::take(&mut statement.masked_bytes);
        bound.file = statement.file.take();
        bound.log = statement.log.take();
        bound.dbt_node = statement.dbt_node.take();
        *statement = bound;
        self.watch = watch;
        true
    }

    /// As [`LateBinding::bind`], for a result whose names are read as they are in `session`, and not as they were
    /// where the definition stands. So a trigger can follow its table through a rename.
    pub fn bind_by_last_names(
        &mut self,
        statement: &mut Statement,
        session: &mut SessionState,
    ) -> bool {
        let subject = subject_of(self.object, &session.schema);
        if session.schema[self.object].is_view() {
            // Its text would give the view and its columns their first names.
            return subject == self.subject && self.bind(statement, session);
        }
        if let (Some((first, _)), Some((last, _))) = (&self.subject, &subject)
            && first != last
        {
            self.relations.retain(|stored| stored != first);
            rename_table(statement, &first.name, &last.name);
        }
        self.bind(statement, session)
    }

    fn walk_again(&mut self, is_view: bool, session: &mut SessionState) -> Statement {
        std::mem::swap(&mut session.search_path, &mut self.search_path);
        let environment = Environment {
            dialect: self.dialect,
            settings: &self.settings,
            session,
            client: &mut self.client,
        };
        let (bound, _) = self.tree.walk_with(environment, |walker, tree| {
            walker.rebinding = Some(self.object);
            if is_view {
                walker.walk_statement(tree)
            } else {
                walker.describe_routine(self.object)
            }
        });
        std::mem::swap(&mut session.search_path, &mut self.search_path);
        bound
    }
}

/// Gives the table of a trigger its new name, where the `definition` names it outside the body.
fn rename_table(definition: &mut Statement, old: &RelationName, new: &RelationName) {
    let mut names = Vec::new();
    for reference in (definition.references.iter_mut()).chain(&mut definition.relations) {
        names.push(&mut reference.endpoint.relation);
    }
    for change in &mut definition.changes {
        if let Action::CreateRoutine { signature } = &mut change.action {
            names.push(&mut signature.table);
        }
    }
    for name in names.into_iter().flatten().filter(|name| *name == old) {
        *name = new.clone();
    }
}

/// What the definition of a routine names outside its body, such as the table of a trigger.
fn references_of_heading(definition: &Statement) -> impl Iterator<Item = &Reference> {
    let is_in_body = |reference: &Reference| {
        let body = definition.body.iter();
        let mut all = body.flat_map(|each| each.references.iter().chain(&each.relations));
        all.any(|other| other.endpoint == reference.endpoint)
    };
    let all = definition.references.iter().chain(&definition.relations);
    all.filter(move |reference| !is_in_body(reference))
}

/// A materialized view holds what a function gave before it was replaced, until a REFRESH that may never come.
fn keep_earlier_edges(bound: &mut Statement, earlier: &Statement) {
    let ends = |edge: &Edge| (edge.source.clone(), edge.target.clone(), edge.kind);
    let current: HashSet<_> = bound.edges.iter().map(ends).collect();
    // An earlier result that was not complete only guessed at what has become known since.
    for edge in earlier
        .edges
        .iter()
        .filter(|_| earlier.status == Status::Complete)
    {
        if edge.source.wildcard || current.contains(&ends(edge)) {
            continue;
        }
        let mut edge = edge.clone();
        for step in &mut edge.via {
            let transformation = earlier.transformations[*step].clone();
            *step = bound.transformations.len();
            bound.transformations.push(transformation);
        }
        let unread = (edge.source.relation.as_ref()).filter(|name| !bound.reads.contains(name));
        bound.reads.extend(unread.cloned());
        bound.edges.push(edge);
    }
}
