//! The table `names`: what each source and each run defines, so that a small batch need not load the whole schema.
//!
//! The schema that a batch is recorded in decides only which literals stay and what counts as a repeat. The graph is
//! always made of all that is stored.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use lineage_core::schema::{ObjectClass, Schema};
use rusqlite::Connection;

use crate::stored::file::StoreResult;
use crate::stored::words::words;
use crate::{Action, RelationName, Statement, StatementKind};

/// The name of what every batch needs.
const ALWAYS: &str = "";

/// What a source or a run defines or changes.
#[derive(Default)]
pub(crate) struct Names {
    /// The first word of each name's last part, in lower case.
    names: BTreeSet<String>,
    /// What it defines is known only with what its text names, as a view with a `*` is.
    needs_others: bool,
}

/// The ids of some sources and runs, as JSON arrays.
pub(crate) struct Selection {
    pub sources: String,
    pub runs: String,
}

impl Names {
    /// Those of what every batch loads, such as a dbt project.
    pub fn for_all() -> Self {
        let mut names = Self::default();
        names.always();
        names
    }

    /// Makes every batch load it.
    pub fn always(&mut self) {
        self.names.insert(ALWAYS.into());
    }

    pub fn add_statement(&mut self, statement: &Statement) {
        use StatementKind::{
            AlterTable, CreateMaterializedView, CreateRule, CreateTable, CreateTableAs,
            CreateTrigger, CreateView, Insert, Select,
        };
        let lists_columns = statement.edges.iter().all(|edge| !edge.source.wildcard)
            && statement.references.iter().all(|named| !named.star);
        let stands_alone = match statement.kind {
            CreateTableAs | CreateMaterializedView => lists_columns,
            // A view of one table can be written through.
            CreateView => lists_columns && statement.reads.len() != 1,
            Select | Insert => statement.changes.is_empty(),
            _ => false,
        };
        self.needs_others |= !stands_alone;
        // A trigger or a foreign key changes what a write to the tables that it names does.
        let is_attached = matches!(
            statement.kind,
            CreateTrigger | CreateRule | CreateTable | AlterTable
        );
        for named in statement.relations.iter().filter(|_| is_attached) {
            self.add_all(&named.endpoint.relation);
        }
        for change in &statement.changes {
            self.add_all([&change.relation]);
            match &change.action {
                Action::Rename { to: other } | Action::Swap { with: other } => {
                    self.add_all([other])
                }
                Action::CreateRoutine { signature } => self.add_all(&signature.table),
                Action::DropSchema | Action::RenameSchema { .. } => self.always(),
                _ => {}
            }
        }
    }

    /// Adds the types and the like of `schema`, which are in no result.
    pub fn add_objects(&mut self, schema: &Schema) {
        let whole = schema
            .objects()
            .filter(|(_, object)| object.owner.is_none());
        let named = whole.filter(|(_, object)| object.class() != ObjectClass::Namespace);
        self.add_all(named.map(|(_, object)| &object.name));
    }

    fn add_all<'n>(&mut self, names: impl IntoIterator<Item = &'n RelationName>) {
        let first_word =
            |name: &RelationName| lower_case_words(name.table()).next().unwrap_or_default();
        self.names.extend(names.into_iter().map(first_word));
    }

    pub fn of_source(db: &Connection, source: i64) -> StoreResult<Self> {
        let mut all = Self::default();
        let mut query =
            db.prepare_cached("SELECT name, needs_others FROM names WHERE source = ?")?;
        for row in query.query_map([source], |row| <(String, bool)>::try_from(row))? {
            let (name, needs_others) = row?;
            all.names.insert(name);
            all.needs_others = needs_others;
        }
        Ok(all)
    }

    /// Stores them for a `source` or a `run`.
    pub fn store(&self, db: &Connection, source: Option<i64>, run: Option<i64>) -> StoreResult {
        let mut insert = db.prepare_cached("INSERT INTO names VALUES (?, ?, ?, ?)")?;
        for name in &self.names {
            insert.execute((name, source, run, self.needs_others))?;
        }
        // What a run that names nothing has changed is not known.
        if self.names.is_empty() && run.is_some() {
            insert.execute((ALWAYS, source, run, self.needs_others))?;
        }
        Ok(())
    }
}

/// The sources and runs that `texts` need.
pub(crate) fn needed_by<'t>(
    db: &Connection,
    texts: impl Iterator<Item = &'t str>,
) -> StoreResult<Selection> {
    let mut seen: HashSet<String> = texts
        .flat_map(lower_case_words)
        .chain([ALWAYS.into()])
        .collect();
    let mut pending: Vec<String> = seen.iter().cloned().collect();
    let mut definers = db.prepare("SELECT source, run, needs_others FROM names WHERE name = ?")?;
    let mut text_of = db.prepare(
        "SELECT coalesce((SELECT text FROM sources WHERE id = ?),
            (SELECT coalesce(r.sql, s.sql) FROM runs r JOIN statements s ON s.id = statement WHERE r.id = ?), '')",
    )?;
    let mut found = BTreeSet::new();
    while let Some(word) = pending.pop() {
        for row in definers.query_map([word], |row| {
            <(Option<i64>, Option<i64>, bool)>::try_from(row)
        })? {
            let (source, run, needs_others) = row?;
            if found.insert((source, run)) && needs_others {
                let text: String = text_of.query_row((source, run), |row| row.get(0))?;
                pending.extend(lower_case_words(&text).filter(|word| seen.insert(word.clone())));
            }
        }
    }
    let (sources, runs): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let array =
        |ids: Vec<Option<i64>>| serde_json::to_string(&Vec::from_iter(ids.into_iter().flatten()));
    Ok(Selection {
        sources: array(sources)?,
        runs: array(runs)?,
    })
}

fn lower_case_words(text: &str) -> impl Iterator<Item = String> {
    words(text).map(|word| text[word].to_lowercase())
}
