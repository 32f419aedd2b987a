//! A graph that lasts. Times cross as seconds since 1970.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;
use sql_lineage::{Error, FileBatch};

use crate::analyzer::Analyzer;
use crate::project::Project;
use crate::results::Statement;
use crate::sources::Sources;
use crate::{exception, to_json};

#[pyclass(frozen, module = "sql_lineage._native")]
pub struct StoredGraph(sql_lineage::StoredGraph);

/// SQL, with its session, database, time and id.
type Execution<'py> = (
    Bound<'py, pyo3::types::PyString>,
    Option<String>,
    Option<String>,
    Option<f64>,
    Option<String>,
);

#[pymethods]
impl StoredGraph {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || sql_lineage::StoredGraph::open(path)).map(Self)
    }

    #[staticmethod]
    fn create(py: Python<'_>, path: Option<PathBuf>, analyzer: &Analyzer) -> PyResult<Self> {
        let create = || match path {
            Some(path) => sql_lineage::StoredGraph::open_or_create(path, &analyzer.0),
            None => sql_lineage::StoredGraph::in_memory(&analyzer.0),
        };
        detached(py, create).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || sql_lineage::StoredGraph::from_bytes(bytes)).map(Self)
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes())
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn add_all(&self, py: Python<'_>, executions: Vec<Execution<'_>>) -> PyResult<String> {
        let executions = executions.into_iter().map(execution);
        let executions = executions.collect::<PyResult<Vec<_>>>()?;
        detached(py, || Ok(to_json(&self.0.add_all(executions)?)))
    }

    /// Gives what was added, and the new statements that could not be analysed.
    fn add_files(
        &self,
        py: Python<'_>,
        history: Sources,
        files: Sources,
    ) -> PyResult<(String, Vec<Statement>)> {
        detached(py, || {
            let batch = FileBatch {
                history: history.files(None)?,
                files: files.files(None)?,
                ..FileBatch::default()
            };
            let mut failures = Vec::new();
            let note =
                |failed: &sql_lineage::Statement, _: &str| failures.push(Statement(failed.clone()));
            let added = self.0.add_batch(&batch, note)?;
            Ok((to_json(&added), failures))
        })
    }

    fn remove(&self, py: Python<'_>, path: PathBuf) -> PyResult<usize> {
        detached(py, || self.0.remove(path))
    }

    fn expire(&self, py: Python<'_>, seconds: f64) -> PyResult<usize> {
        let time = time_of(seconds)?;
        detached(py, || self.0.expire(time))
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<String> {
        detached(py, || Ok(to_json(&self.0.merge(&other.0)?)))
    }

    fn project(&self, py: Python<'_>, temporary: bool, history: bool) -> PyResult<Project> {
        detached(py, || {
            let project = self
                .0
                .project()?
                .with_temporary(temporary)
                .with_history(history);
            Ok(Project::of(project, self.0.analyzer()?.dialect()))
        })
    }

    fn statements(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || {
            let mut listed = Vec::new();
            for statement in self.0.statements()? {
                let since = statement.last_time.duration_since(UNIX_EPOCH);
                listed.push(json!({
                    "text": statement.text,
                    "sites": statement.sites,
                    "count": statement.count,
                    "last_seconds": since.unwrap_or_default().as_secs(),
                    "changes": statement.changes,
                }));
            }
            Ok(to_json(&listed))
        })
    }
}

fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(exception)
}

fn execution((sql, session, database, seconds, id): Execution) -> PyResult<sql_lineage::Execution> {
    let mut execution = sql_lineage::Execution::new(sql.to_string_lossy());
    if let Some(session) = session {
        execution = execution.with_session(session);
    }
    if let Some(database) = database {
        execution = execution.with_database(database);
    }
    if let Some(seconds) = seconds {
        execution = execution.with_time(time_of(seconds)?);
    }
    if let Some(id) = id {
        execution = execution.with_id(id);
    }
    Ok(execution)
}

fn time_of(seconds: f64) -> PyResult<SystemTime> {
    let since = Duration::try_from_secs_f64(seconds).ok();
    let time = since.and_then(|since| UNIX_EPOCH.checked_add(since));
    time.ok_or_else(|| PyValueError::new_err("a time must not be before 1970"))
}
