//! The native half of the Python package. What is read in bulk is a class here, and the rest crosses as JSON.

mod analyzer;
mod catalog;
mod database;
mod openlineage;
mod project;
mod results;
mod session;
mod sources;
mod stored;

use std::ffi::OsString;
use std::panic;

use pyo3::exceptions::{PyConnectionError, PyLookupError, PyValueError};
use pyo3::prelude::*;
use sql_lineage::Error;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("FORMAT_VERSION", sql_lineage::FORMAT_VERSION)?;
    module.py().import("atexit")?.call_method1(
        "register",
        (wrap_pyfunction!(catalog::finish_lookups, module)?,),
    )?;
    module.add_function(wrap_pyfunction!(project::dbt_dialect, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_class::<analyzer::Analyzer>()?;
    module.add_class::<database::Database>()?;
    module.add_class::<openlineage::Events>()?;
    module.add_class::<project::Project>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<stored::StoredGraph>()?;
    module.add_class::<results::Statement>()?;
    module.add_class::<results::Edge>()?;
    module.add_class::<results::Endpoint>()?;
    module.add_class::<results::Transformation>()
}

/// Runs the `lineage` command and gives its exit status.
#[pyfunction]
fn run_command(arguments: Vec<OsString>) -> u8 {
    // A Rust program exits with 101 after a panic. Python would exit with 1, which means a finding.
    panic::catch_unwind(|| lineage_cli::run(arguments)).unwrap_or(101)
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Read { reason, .. } => std::io::Error::new(reason.kind(), message).into(),
        Error::NoSql(_) => std::io::Error::new(std::io::ErrorKind::NotFound, message).into(),
        Error::Database(_) => PyConnectionError::new_err(message),
        Error::Find(_) => PyLookupError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("results are plain data")
}

fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|reason| PyValueError::new_err(reason.to_string()))
}
