//! The objects that exist before an analyzer's first statement, such as those of a live server.

use std::sync::{Arc, OnceLock};

use lineage_core::schema::{Object, Schema};
use lineage_core::session::SessionState;

use crate::{Action, Analyzer, Change, ObjectKind, Statement, StatementKind, Status};

/// Makes the objects with an analyzer that starts from none.
pub(crate) type Load = Arc<dyn Fn(&Analyzer) -> SessionState + Send + Sync>;

/// It is loaded on first use, since the analyzer's settings decide how names are kept and how bodies are read.
#[derive(Clone)]
pub(crate) struct BaseSchema {
    pub load: Load,
    pub loaded: Arc<OnceLock<SessionState>>,
}

/// For each table that `schema` has a declaration of, the result that its CREATE TABLE would have.
///
/// A graph follows results, and a table that was read from a server's catalogs has none of its own.
pub(crate) fn table_creations(schema: &Schema) -> Vec<Statement> {
    let objects = schema.objects();
    objects
        .filter_map(|(_, object)| table_creation(schema, object))
        .collect()
}

fn table_creation(schema: &Schema, object: &Object) -> Option<Statement> {
    let table = object.relation()?;
    let declaration = object.declaration.as_ref()?;
    if table.kind != Some(ObjectKind::Table) {
        return None;
    }
    let mut actions = vec![Action::Create {
        object: ObjectKind::Table,
        columns: table.columns.as_deref().map(<[_]>::to_vec),
    }];
    for &parent in &table.parents {
        actions.push(Action::Inherit {
            parent: schema[parent].name.clone(),
            partition: table.is_partition,
        });
    }
    let span = declaration.span;
    let mut statement = Statement::empty(StatementKind::CreateTable, Status::Complete, span, span);
    statement.file = declaration.file.clone();
    for action in actions {
        statement.changes.push(Change {
            relation: object.name.clone(),
            temporary: false,
            action,
        });
    }
    Some(statement)
}
