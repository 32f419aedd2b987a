//! Analysis, with the GIL released.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use sql_lineage::{Limits, Lineage, MemoryCatalog};

use crate::catalog::Callable;
use crate::database::Database;
use crate::results::Statement;
use crate::{exception, from_json};

/// It holds no Python object, so it needs no garbage collection. A callable catalog comes with each call.
#[pyclass(frozen, module = "sql_lineage._native")]
pub struct Analyzer(pub sql_lineage::Analyzer);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct AnalyzerOptions {
    dialect: String,
    search_path: Option<Vec<String>>,
    database: Option<String>,
    refresh: bool,
    constants: bool,
    text: bool,
    literals: Option<String>,
    vars: HashMap<String, String>,
    ansi_quotes: bool,
    lower_case_table_names: bool,
    limits: HashMap<String, usize>,
}

#[pymethods]
impl Analyzer {
    #[new]
    fn new(
        settings: AnalyzerOptions,
        catalog: Option<&str>,
        server: Option<&Database>,
    ) -> PyResult<Self> {
        let dialect = settings.dialect.parse().map_err(exception)?;
        let plain = match server {
            Some(server) => server.0.analyzer_for(dialect),
            None => sql_lineage::Analyzer::new(dialect),
        };
        let mut inner = plain
            .with_refresh(settings.refresh)
            .with_constants(settings.constants)
            .with_text(settings.text)
            .with_ansi_quotes(settings.ansi_quotes)
            .with_limits(limits(settings.limits)?);
        // A server has said so itself, if it ignores case.
        if settings.lower_case_table_names {
            inner = inner.with_lower_case_table_names(true);
        }
        if let Some(literals) = settings.literals {
            inner = inner.with_literals(literals.parse().map_err(exception)?);
        }
        for (name, value) in settings.vars {
            inner = inner.with_var(name, value);
        }
        if let Some(database) = settings.database {
            inner = inner.with_database(database);
        }
        if let Some(path) = settings.search_path {
            inner = inner.with_search_path(path);
        }
        if let Some(json) = catalog {
            inner = inner.with_catalog(from_json::<MemoryCatalog>(json)?);
            inner.validate_catalog().map_err(exception)?;
        }
        Ok(Self(inner))
    }

    fn full_name(&self, parts: Vec<String>) -> Vec<String> {
        self.0
            .full_name(&parts.iter().map(String::as_str).collect::<Vec<_>>())
            .parts()
            .to_vec()
    }

    fn analyze(
        &self,
        sql: &Bound<'_, PyString>,
        lookup: Option<Py<PyAny>>,
    ) -> PyResult<Vec<Statement>> {
        let call = Reentrant::new(lookup);
        let analyzer = call.analyzer(self);
        let text = sql.to_string_lossy();
        call.run(sql.py(), || Ok(statements(analyzer.analyze(&text))))
    }

    fn analyze_many(
        &self,
        py: Python<'_>,
        scripts: Vec<Bound<'_, PyString>>,
        jobs: usize,
        lookup: Option<Py<PyAny>>,
    ) -> PyResult<Vec<Vec<Statement>>> {
        let call = Reentrant::new(lookup);
        let analyzer = call.analyzer(self);
        let texts: Vec<_> = scripts.iter().map(|sql| sql.to_string_lossy()).collect();
        call.run(py, || {
            Ok(analyzer
                .with_jobs(jobs)
                .analyze_many(&texts)
                .into_iter()
                .map(statements)
                .collect())
        })
    }
}

/// Work that may call back into Python.
#[derive(Clone)]
pub struct Reentrant(Option<Arc<Callable>>);

impl Reentrant {
    pub fn new(lookup: Option<Py<PyAny>>) -> Self {
        Self(lookup.map(|lookup| Arc::new(Callable::new(lookup))))
    }

    /// `analyzer`, with this call's lookup as its catalog if there is one.
    pub fn analyzer(&self, analyzer: &Analyzer) -> sql_lineage::Analyzer {
        match &self.0 {
            Some(callable) => analyzer.0.clone().with_catalog(callable.clone()),
            None => analyzer.0.clone(),
        }
    }

    /// Runs `work` without the GIL.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T, sql_lineage::Error> + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(work);
        if let Some(callable) = &self.0 {
            callable.raise_interruption()?;
        }
        outcome.map_err(exception)
    }
}

pub fn statements(lineage: Lineage) -> Vec<Statement> {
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
