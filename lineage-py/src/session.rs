//! Scripts and files that build on each other.

use pyo3::prelude::*;
use pyo3::types::PyString;
use sql_lineage::Error;

use crate::analyzer::{Analyzer, Reentrant, statements};
use crate::exception;
use crate::results::Statement;
use crate::sources::Sources;

#[pyclass(module = "sql_lineage._native")]
pub struct Session {
    inner: sql_lineage::Session,
    call: Reentrant,
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, analyzer: &Analyzer, lookup: Option<Py<PyAny>>) -> PyResult<Self> {
        let call = Reentrant::new(lookup);
        let inner = call.run(py, || Ok(call.analyzer(analyzer).session()))?;
        Ok(Self { inner, call })
    }

    fn copy(&self) -> Self {
        Self {
            inner: self.inner.clone(),
            call: self.call.clone(),
        }
    }

    fn analyze(&mut self, sql: &Bound<'_, PyString>) -> PyResult<Vec<Statement>> {
        let text = sql.to_string_lossy();
        self.call
            .run(sql.py(), || Ok(statements(self.inner.analyze(&text))))
    }

    fn analyze_apart(
        &mut self,
        sql: &Bound<'_, PyString>,
        catalog: Option<&str>,
        database: Option<&str>,
    ) -> PyResult<Vec<Statement>> {
        let text = sql.to_string_lossy();
        let analyze = || {
            Ok(statements(
                self.inner.analyze_apart(&text, catalog, database),
            ))
        };
        self.call.run(sql.py(), analyze)
    }

    fn stream_files(&mut self, py: Python<'_>, sources: Sources, visit: Py<PyAny>) -> PyResult<()> {
        let give = |statement, _: &str| {
            Python::attach(|py| {
                py.check_signals()?;
                visit.call1(py, (Statement(statement),)).map(drop)
            })
            .map_err(Stop)
        };
        let stream = || Ok(self.inner.stream_files(&sources.files(None)?, give));
        self.call.run(py, stream)?.map_err(|Stop(error)| error)
    }
}

/// What ends a stream: a file that cannot be read, or an exception of the visitor's.
struct Stop(PyErr);

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self(exception(error))
    }
}
