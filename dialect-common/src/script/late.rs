//! Definitions whose results depend on what is defined after them.
//!
//! A body looks its names up when it is called, and pg_dump writes functions before their tables. So a definition is
//! walked again at the end of its input, if what it looked up has changed by then.

use lineage_core::naming::SearchPath;
use lineage_core::result::{Reference, Statement, StatementKind};
use lineage_core::schema::{ObjectId, Version, Watch};
use lineage_core::session::SessionState;
use lineage_core::trace::{Storage, Stored};

use super::{ClientState, ScriptSettings};
use crate::syntax;
use crate::{Dialect, Environment, Tree};

/// What it takes to work out the result of one definition again.
pub struct LateBinding {
    tree: Tree,
    object: ObjectId,
    defined_at: Version,
    watch: Watch,
    /// The relations that it names, and that were defined then.
    relations: Vec<Stored>,
    search_path: SearchPath,
    client: ClientState,
    dialect: &'static dyn Dialect,
    settings: ScriptSettings,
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
        tree,
        object,
        defined_at: session.schema[object].defined_at,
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
    /// Brings `statement`, the result of the definition, up to date with `session`.
    pub fn bind(mut self, statement: &mut Statement, session: &mut SessionState) {
        let schema = &session.schema;
        let still_stands =
            schema.exists(self.object) && schema[self.object].defined_at == self.defined_at;
        if !still_stands || schema.is_unchanged(&self.watch) {
            return;
        }
        let is_view = schema[self.object].is_view();
        // After a script has dropped its tables, what the definition did while they were there says more.
        if !self
            .relations
            .iter()
            .all(|stored| session.schema.relation(stored).is_defined)
        {
            return;
        }
        let outer_path = std::mem::replace(&mut session.search_path, self.search_path);
        let environment = Environment {
            dialect: self.dialect,
            settings: &self.settings,
            session,
            client: &mut self.client,
        };
        let (mut bound, _) = self.tree.walk_with(environment, |walker, tree| {
            walker.rebinding = Some(self.object);
            if is_view {
                walker.walk_statement(tree)
            } else {
                walker.describe_routine(self.object)
            }
        });
        session.search_path = outer_path;
        if is_view {
            // A view holds its tables through renames, which its text knows nothing of.
            if (&bound.references, &bound.relations)
                != (&statement.references, &statement.relations)
            {
                return;
            }
        } else {
            let in_body = |reference: &&Reference| {
                let mut all = statement
                    .body
                    .iter()
                    .flat_map(|each| each.references.iter().chain(&each.relations));
                all.any(|other| other.endpoint == reference.endpoint)
            };
            let of_heading = statement
                .references
                .iter()
                .chain(&statement.relations)
                .filter(|reference| !in_body(reference));
            bound.add_references(of_heading.cloned());
        }
        bound.changes = std::mem::take(&mut statement.changes);
        bound.refresh = bound.refresh.or(statement.refresh.take());
        bound.digest = statement.digest;
        bound.text = statement.text.take();
        bound.masked_bytes = std::mem::take(&mut statement.masked_bytes);
        bound.file = statement.file.take();
        *statement = bound;
    }
}
