//! What a project keeps of its files, so that a check can read them again. It keeps none of their statements.

use std::io;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_graph::Site;

use crate::input::files::Stamp;
use crate::{Category, Error, RelationName, SqlFile, Statement, StatementKind, Status};

/// What the statements of a file are to a migration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Its queries and writes will run again.
    Saved,
    /// It has run, and only what it defined is left.
    History,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// Each file, with its state when it was read.
    files: Vec<(SqlFile, Role, Option<Stamp>)>,
    history: HashSet<Arc<str>>,
    /// The statements with text that could not be read and that may still matter.
    unread: HashMap<Site, Status>,
    /// The stored relations that statements need. A body may name one that only some caller makes, so it is left out.
    named: HashSet<RelationName>,
}

impl Inputs {
    pub fn add_files(&mut self, files: &[SqlFile], role: Role) {
        for file in files {
            let role = if file.is_history() {
                Role::History
            } else {
                role
            };
            self.files.push((file.clone(), role, file.stamp()));
            if role == Role::History {
                self.history.insert(file.name().clone());
            }
        }
    }

    pub fn add_statement(&mut self, statement: &Statement) {
        use StatementKind::{Copy, Delete, Insert, Load, Merge, Replace, Select, Update};
        let is_over = self.is_history(&site_of(statement))
            && matches!(
                statement.kind,
                Select | Insert | Replace | Update | Delete | Merge | Copy | Load
            );
        if statement.body.is_empty()
            && !matches!(
                statement.kind,
                StatementKind::Drop | StatementKind::CreateTrigger
            )
        {
            for endpoint in statement.relations.iter().map(|named| &named.endpoint) {
                if let Some(name) = endpoint
                    .relation
                    .as_ref()
                    .filter(|_| !endpoint.temporary && !endpoint.external)
                {
                    self.named.get_or_insert_with(name, RelationName::clone);
                }
            }
        }
        let mut categories = statement.diagnostics.iter().map(|gap| gap.category);
        if !is_over && categories.any(is_unread) {
            self.unread.insert(site_of(statement), statement.status);
        }
    }

    /// A test for the files that are among the project's.
    pub fn is_among(&self) -> impl Fn(&&SqlFile) -> bool + use<> {
        let files: Vec<SqlFile> = self.files.iter().map(|(file, ..)| file.clone()).collect();
        SqlFile::is_among(&files)
    }

    /// The files whose statements will run again, each once. All must still be as they were read.
    pub(super) fn saved_files(&self) -> Result<Vec<&SqlFile>, Error> {
        let mut saved = Vec::new();
        let mut seen = HashSet::new();
        for (file, role, stamp) in &self.files {
            if *role == Role::History || file.identity().is_some_and(|path| !seen.insert(path)) {
                continue;
            }
            if stamp.is_none() || *stamp != file.stamp() {
                let reason = "it is a pipe, or has changed since the project was loaded";
                return Err(file.error(io::Error::other(reason)));
            }
            saved.push(file);
        }
        Ok(saved)
    }

    pub(super) fn named_relations(&self) -> impl Iterator<Item = &RelationName> {
        self.named.iter()
    }

    pub(super) fn is_history(&self, site: &Site) -> bool {
        self.history.contains(&site.file)
    }

    pub(super) fn is_unread(&self, site: &Site) -> bool {
        self.unread.contains_key(site)
    }

    /// Whether a statement failed, which may have defined anything.
    pub(super) fn has_failures(&self) -> bool {
        self.unread.values().any(|&status| status == Status::Failed)
    }
}

/// Whether a diagnostic of this category means that some text was not understood.
pub(super) fn is_unread(category: Category) -> bool {
    matches!(
        category,
        Category::NotModelled | Category::ParseError | Category::LimitExceeded
    )
}

pub(super) fn site_of(statement: &Statement) -> Site {
    Site {
        file: statement.file.clone().unwrap_or_default(),
        span: statement.span,
    }
}
