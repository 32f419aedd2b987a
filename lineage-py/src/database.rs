//! The schema of a running server.

use pyo3::prelude::*;

use crate::{exception, to_json};

#[pyclass(frozen, module = "sql_lineage._native")]
pub struct Database(pub sql_lineage::Database);

#[pymethods]
impl Database {
    #[new]
    fn new(py: Python<'_>, address: &str) -> PyResult<Self> {
        let database = py.detach(|| sql_lineage::Database::read(address));
        database.map(Self).map_err(exception)
    }

    #[getter]
    fn dialect(&self) -> &'static str {
        self.0.analyzer().dialect().as_str()
    }

    #[getter]
    fn name(&self) -> Option<&str> {
        self.0.name()
    }

    #[getter]
    fn server(&self) -> String {
        self.0.server()
    }

    fn catalog(&self) -> String {
        to_json(self.0.catalog())
    }
}
