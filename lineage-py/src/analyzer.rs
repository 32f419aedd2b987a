//! Analysis, with the GIL released.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use sql_lineage::{Limits, Lineage, MemoryCatalog};

use crate::catalog::Callable;
use crate::results::Statement;
use crate::{exception, from_json};

#[pyclass(frozen, module = "sql_lineage._native")]
#[derive(Clone)]
pub struct Analyzer {
    pub inner: sql_lineage::Analyzer,
    callable: Option<Arc<Callable>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    dialect: String,
    search_path: Option<Vec<String>>,
    refresh: bool,
    ansi_quotes: bool,
    lower_case_table_names: bool,
    limits: HashMap<String, usize>,
}

#[pymethods]
impl Analyzer {
    #[new]
    fn new(settings: Settings, catalog: Option<&str>, lookup: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut inner = sql_lineage::Analyzer::new(settings.dialect.parse().map_err(exception)?)
            .with_refresh(settings.refresh)
            .with_ansi_quotes(settings.ansi_quotes)
            .with_lower_case_table_names(settings.lower_case_table_names)
            .with_limits(limits(settings.limits)?);
        if let Some(path) = settings.search_path {
            inner = inner.with_search_path(path);
        }
        if let Some(json) = catalog {
            inner = inner.with_catalog(from_json::<MemoryCatalog>(json)?);
        }
        let callable = lookup.map(|lookup| Arc::new(Callable::new(lookup)));
        if let Some(callable) = &callable {
            inner = inner.with_catalog(callable.clone());
        }
        Ok(Self { inner, callable })
    }

    fn analyze(&self, py: Python<'_>, sql: &str) -> PyResult<Vec<Statement>> {
        self.work(py, || Ok(statements(self.inner.analyze(sql))))
    }

    fn analyze_many(
        &self,
        py: Python<'_>,
        scripts: Vec<PyBackedStr>,
        jobs: usize,
    ) -> PyResult<Vec<Vec<Statement>>> {
        self.work(py, || {
            Ok(self
                .inner
                .clone()
                .with_jobs(jobs)
                .analyze_many(&scripts)
                .into_iter()
                .map(statements)
                .collect())
        })
    }
}

impl Analyzer {
    /// Runs `work` without the GIL.
    pub fn work<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T, sql_lineage::Error> + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(work);
        self.callable.iter().try_for_each(|callable| callable.raise_interruption())?;
        outcome.map_err(exception)
    }
}

fn statements(lineage: Lineage) -> Vec<Statement> {
    lineage.into_iter().map(Statement).collect()
}

fn limits(values: HashMap<String, usize>) -> PyResult<Limits> {
    let mut limits = Limits::default();
    for (name, value) in values {
        *match &*name {
            "statement_bytes" => &mut limits.statement_bytes,
            "tokens" => &mut limits.tokens,
            "nesting" => &mut limits.nesting,
            "chain" => &mut limits.chain,
            "result_size" => &mut limits.result_size,
            _ => return Err(PyValueError::new_err(format!("there is no limit `{name}`"))),
        } = value;
    }
    Ok(limits)
}
