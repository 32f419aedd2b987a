//! A project's questions, whose answers cross as JSON.

use std::path::PathBuf;
use std::time::SystemTime;

use pyo3::prelude::*;
use sql_lineage::graph::export::{Detail, OpenLineage};
use sql_lineage::{DbtProject, Deployment, Dialect, Encoding, Error, ProjectLoader, SqlFile};

use crate::analyzer::{Analyzer, Reentrant};
use crate::{exception, to_json};

#[pyclass(frozen, module = "sql_lineage._native")]
pub struct Project {
    inner: sql_lineage::Project,
    dialect: Dialect,
    call: Reentrant,
    encoding: Encoding,
    /// The migrations that are new since a revision, if the project was made with one.
    deployment: Option<Deployment>,
}

/// Files and folders, and then texts with their names.
type Sources = (Vec<PathBuf>, Vec<(String, String)>);

/// The revision to read the files at, and the one to find new migrations since.
type Revisions = (Option<String>, Option<String>);

#[pymethods]
impl Project {
    #[new]
    fn new(
        py: Python<'_>,
        analyzer: &Analyzer,
        stages: (Sources, Sources),
        revisions: Revisions,
        encoding: &str,
        temporary: bool,
        lookup: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let encoding = encoding.parse().map_err(exception)?;
        let call = Reentrant::new(lookup);
        let analyzer = call.analyzer(analyzer);
        let (at, since) = revisions;
        let version = |revision: Option<&str>| {
            Ok::<_, Error>(sql_lineage::Sources {
                schema: files(&stages.0, revision, encoding)?,
                files: files(&stages.1, revision, encoding)?,
            })
        };
        let (inner, deployment) = call.run(py, || {
            let own = version(at.as_deref())?;
            let deployment = match &since {
                Some(since) => Some(Deployment::since(since, &version(Some(since))?, &own)?),
                None => None,
            };
            let sources = deployment.as_ref().map_or(&own, |before| &before.project);
            let mut loader = ProjectLoader::new(&analyzer);
            loader.add_history(&sources.schema, |_, _| {})?;
            loader.add(&sources.files, |_, _| {})?;
            Ok((loader.finish().with_temporary(temporary), deployment))
        })?;
        Ok(Self {
            inner,
            dialect: analyzer.dialect(),
            call,
            encoding,
            deployment,
        })
    }

    fn impact(&self, py: Python<'_>, name: &str, depth: Option<usize>) -> PyResult<String> {
        self.call.run(py, || {
            Ok(to_json(
                &self.inner.graph().impact(&self.inner.find(name)?, depth),
            ))
        })
    }

    fn origin(&self, py: Python<'_>, name: &str, depth: Option<usize>) -> PyResult<String> {
        self.call.run(py, || {
            Ok(to_json(
                &self.inner.graph().origin(&self.inner.find(name)?, depth),
            ))
        })
    }

    fn check(&self, py: Python<'_>, migration: Sources) -> PyResult<String> {
        self.call.run(py, || {
            let mut migration = files(&migration, None, self.encoding)?;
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

    fn openlineage(
        &self,
        py: Python<'_>,
        namespace: Option<String>,
        database: Option<String>,
    ) -> String {
        let dialect = self.dialect;
        let namespace = namespace.unwrap_or_else(|| dialect.local_server().into());
        let settings = OpenLineage {
            namespace,
            database: database.filter(|_| dialect == Dialect::Postgres),
            time: SystemTime::now(),
        };
        py.detach(|| to_json(&Vec::from_iter(self.inner.openlineage_events(&settings))))
    }

    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.inner.graph().to_html())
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

fn files(
    (paths, texts): &Sources,
    revision: Option<&str>,
    encoding: Encoding,
) -> Result<Vec<SqlFile>, Error> {
    let mut files: Vec<SqlFile> = texts
        .iter()
        .map(|(name, text)| SqlFile::new(name, text))
        .collect();
    for path in paths {
        let found = match revision {
            Some(revision) => SqlFile::find_at(path, revision)?,
            None => SqlFile::find(path)?,
        };
        files.extend(found.into_iter().map(|file| file.with_encoding(encoding)));
    }
    Ok(files)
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
