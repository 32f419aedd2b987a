//! The table `cache`: the graph as it was last analysed.

use rusqlite::{Connection, OptionalExtension};

use super::sources::{self, Which};
use crate::graph::Graph;
use crate::stored::file::{self, StoreResult};
use crate::{Analyzer, Project};

/// What wrote the cache. Another build may analyse the same SQL better, and so makes its own.
const WRITER: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("ANALYSIS_SOURCE_HASH"));

/// The project as the cache has it, unless the cache is out of date.
pub(crate) fn load(db: &Connection, analyzer: &Analyzer) -> StoreResult<Option<Project>> {
    let query = "SELECT graph, home_database FROM cache WHERE writer = ? AND revision = ?";
    let found = db.query_row(query, (WRITER, file::revision(db)?), |row| {
        Ok((Graph::unpack(row.get_ref(0)?.as_blob()?), row.get(1)?))
    });
    let Some((Some(graph), home_database)) = found.optional()? else {
        return Ok(None);
    };
    let mut analyzer = analyzer.clone();
    analyzer.home_database = home_database;
    let mut dbt = Vec::new();
    for stage in sources::stages(db, Which::DbtProjects)? {
        dbt.extend(stage.files()?.into_iter().flatten());
    }
    Ok(Some(Project::of_graph(&analyzer, graph, &dbt)?))
}

/// Keeps the graph of `project`, unless the store has changed since its `revision`.
pub(crate) fn store(db: &Connection, project: &Project, revision: i64) -> StoreResult {
    if file::revision(db)? == revision {
        db.execute("DELETE FROM cache", [])?;
        let values = (
            WRITER,
            revision,
            project.home_database(),
            project.graph().pack(),
        );
        db.execute("INSERT INTO cache VALUES (?, ?, ?, ?)", values)?;
    }
    Ok(())
}

/// Notes that SQL was removed. The cache goes with it, as that holds its text too.
pub(crate) fn note_removal(db: &Connection) -> StoreResult {
    db.prepare_cached("DELETE FROM cache")?.execute([])?;
    file::note_change(db)
}
