//! A project's questions, whose answers cross as JSON.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sql_lineage::graph::export::{Detail, OpenLineage};
use sql_lineage::graph::{Graph, Relation, TooLarge};
use sql_lineage::{DbtProject, Deployment, Dialect, Error, ProjectLoader};

use crate::analyzer::{Analyzer, Reentrant};
use crate::database::Database;
use crate::openlineage::Events;
use crate::sources::Sources;
use crate::{exception, from_json, to_json};

#[pyclass(frozen, module = "sql_lineage._native")]
pub struct Project {
    inner: Arc<sql_lineage::Project>,
    /// OpenLineage's name for its server.
    namespace: String,
    /// The database that was connected to.
    database: Option<String>,
    call: Reentrant,
    /// The migrations that are new since a revision, if the project was made with one.
    deployment: Option<Deployment>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ProjectOptions {
    schema: Sources,
    files: Sources,
    /// The revision to read the files at.
    at: Option<String>,
    /// The revision to find new migrations since.
    since: Option<String>,
    temporary: bool,
    history: bool,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ReachOptions {
    upstream: bool,
    depth: Option<usize>,
    values: bool,
    ends: bool,
}

impl Project {
    pub fn of(project: sql_lineage::Project, dialect: Dialect) -> Self {
        Self {
            inner: project.into(),
            namespace: dialect.local_server().into(),
            database: None,
            call: Reentrant::new(None),
            deployment: None,
        }
    }
}

#[pymethods]
impl Project {
    #[new]
    fn new(
        py: Python<'_>,
        analyzer: &Analyzer,
        options: ProjectOptions,
        server: Option<&Database>,
        lookup: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let call = Reentrant::new(lookup);
        let analyzer = call.analyzer(analyzer);
        let version = |revision: Option<&str>| {
            Ok::<_, Error>(sql_lineage::Sources {
                schema: options.schema.files(revision)?,
                files: options.files.files(revision)?,
            })
        };
        let (inner, deployment) = call.run(py, || {
            let own = version(options.at.as_deref())?;
            let deployment = match &options.since {
                Some(since) => Some(Deployment::since(since, &version(Some(since))?, &own)?),
                None => None,
            };
            let sources = deployment.as_ref().map_or(&own, |before| &before.project);
            let mut loader = ProjectLoader::new(&analyzer);
            if let Some(server) = server {
                loader.add_history(server.0.definitions(), |_, _| {})?;
            }
            loader.add_history(&sources.schema, |_, _| {})?;
            loader.add_with(&sources.files, |_, _| None::<()>, drop)?;
            let project = loader.finish().with_temporary(options.temporary);
            Ok((project.with_history(options.history), deployment))
        })?;
        let mut project = Self {
            call,
            deployment,
            ..Self::of(inner, analyzer.dialect())
        };
        if let Some(server) = server {
            project.namespace = server.0.server();
            project.database = server.0.name().map(Into::into);
        }
        Ok(project)
    }

    fn find(&self, py: Python<'_>, name: &str) -> PyResult<String> {
        self.call.run(py, || Ok(to_json(&self.inner.find(name)?)))
    }

    fn find_all(&self, py: Python<'_>, name: &str) -> PyResult<String> {
        self.call
            .run(py, || Ok(to_json(&self.inner.find_all(name)?)))
    }

    fn relations(&self, py: Python<'_>) -> String {
        py.detach(|| to_json(&Vec::from_iter(self.inner.graph().listing())))
    }

    fn links_into(&self, py: Python<'_>, relation: &str) -> PyResult<String> {
        let relation: Relation = from_json(relation)?;
        let graph = self.inner.graph();
        py.detach(|| {
            graph
                .check_size_into([&relation], Graph::MAX_STEPS)
                .map_err(too_large)?;
            Ok(to_json(&graph.links_into(&relation)))
        })
    }

    fn reach(&self, py: Python<'_>, name: &str, options: ReachOptions) -> PyResult<String> {
        self.call.run(py, || {
            let (graph, start) = (self.inner.graph(), self.inner.find(name)?);
            let mut reach = match options.upstream {
                true => graph.origin(&start, options.depth),
                false => graph.impact(&start, options.depth),
            };
            if options.values {
                reach.keep_values();
            }
            if options.ends {
                reach.keep_ends();
            }
            Ok(to_json(&reach))
        })
    }

    fn tags(&self, py: Python<'_>, policy: &str) -> PyResult<String> {
        let policy = from_json(policy)?;
        Ok(py.detach(|| to_json(&self.inner.tags(&policy))))
    }

    /// Fails if listing all its edges would take too long.
    fn check_size(&self, py: Python<'_>) -> PyResult<()> {
        let outcome = py.detach(|| self.inner.graph().check_size(Graph::MAX_STEPS));
        outcome.map_err(too_large)
    }

    fn check(&self, py: Python<'_>, migration: Sources) -> PyResult<String> {
        self.call.run(py, || {
            let mut migration = migration.files(None)?;
            let deployment = self.deployment.clone().unwrap_or_default();
            migration.extend(deployment.migration);
            let mut check = self.inner.check(&migration)?;
            check.notes.extend(deployment.notes);
            Ok(to_json(&check))
        })
    }

    fn diff(&self, py: Python<'_>, new: &Self) -> PyResult<String> {
        let diff = || Ok(to_json(&self.inner.diff(&new.inner)?));
        self.call.run(py, diff)
    }

    fn incremental(&self, py: Python<'_>) -> String {
        py.detach(|| to_json(&self.inner.graph().incremental()))
    }

    fn caveats(&self) -> String {
        to_json(&self.inner.graph().caveats())
    }

    fn openlineage(&self, namespace: Option<String>, database: Option<String>) -> Events {
        let settings = OpenLineage {
            namespace: namespace.unwrap_or_else(|| self.namespace.clone()),
            database: database.or_else(|| self.database.clone()),
            time: SystemTime::now(),
        };
        Events::new(self.inner.clone(), settings)
    }

    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.inner.to_html())
    }

    fn drawing(&self, py: Python<'_>, is_dot: bool, by_table: bool) -> String {
        py.detach(|| {
            let diagram = self.inner.graph().diagram(if by_table {
                Detail::Table
            } else {
                Detail::Column
            });
            if is_dot {
                diagram.to_dot()
            } else {
                diagram.to_mermaid()
            }
        })
    }
}

fn too_large(error: TooLarge) -> PyErr {
    PyValueError::new_err(format!(
        "{error}; show them with temporary=True and history=True"
    ))
}

/// The dialect of the first dbt project among `paths`.
#[pyfunction]
pub fn dbt_dialect(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Option<&'static str>> {
    let find = || {
        for path in paths {
            if let Some(project) = DbtProject::find(path)? {
                return Ok(Some(project.dialect()?.as_str()));
            }
        }
        Ok(None)
    };
    py.detach(find).map_err(exception)
}
