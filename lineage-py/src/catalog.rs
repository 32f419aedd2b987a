//! A Python callable as a catalog.

use std::sync::Mutex;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sql_lineage::{Catalog, CatalogError, RelationName, Table};

pub struct Callable {
    lookup: Py<PyAny>,
    /// A KeyboardInterrupt or SystemExit is no failure of the catalog, and must reach the caller.
    interruption: Mutex<Option<PyErr>>,
}

impl Callable {
    pub fn new(lookup: Py<PyAny>) -> Self {
        Self { lookup, interruption: Mutex::new(None) }
    }

    pub fn raise_interruption(&self) -> PyResult<()> {
        self.interruption.lock().ok().and_then(|mut held| held.take()).map_or(Ok(()), Err)
    }

    fn ask(&self, py: Python<'_>, name: &RelationName) -> PyResult<Option<Vec<String>>> {
        self.lookup.bind(py).call1((PyTuple::new(py, name.parts())?,))?.extract()
    }
}

impl Catalog for Callable {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        if self.interruption.lock().is_ok_and(|held| held.is_some()) {
            return Err("interrupted".into());
        }
        Python::attach(|py| match self.ask(py, name) {
            Ok(columns) => Ok(columns.map(|columns| Table::new(name.clone(), columns))),
            Err(error) => {
                let message = error.to_string();
                if let (false, Ok(mut held)) =
                    (error.is_instance_of::<PyException>(py), self.interruption.lock())
                {
                    *held = Some(error);
                }
                Err(message.into())
            }
        })
    }
}
