//! A Python callable as a catalog.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sql_lineage::{Catalog, CatalogError, Column, RelationName, Table};

/// How long the interpreter's exit waits for lookups.
const PATIENCE: Duration = Duration::from_secs(5);

static RUNNING_LOOKUPS: AtomicUsize = AtomicUsize::new(0);
static EXITING_THREAD: OnceLock<ThreadId> = OnceLock::new();

/// Called at exit. CPython then ends daemon threads by unwinding, which aborts the process if one is in a lookup.
#[pyfunction]
pub fn finish_lookups(py: Python<'_>) {
    EXITING_THREAD.get_or_init(|| thread::current().id());
    let start = Instant::now();
    py.detach(|| {
        while RUNNING_LOOKUPS.load(Ordering::SeqCst) > 0 && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

pub struct Callable {
    lookup: Py<PyAny>,
    /// A KeyboardInterrupt or SystemExit is no failure of the catalog, and must reach the caller.
    interruption: Mutex<Option<PyErr>>,
}

impl Callable {
    pub fn new(lookup: Py<PyAny>) -> Self {
        Self {
            lookup,
            interruption: Mutex::new(None),
        }
    }

    pub fn raise_interruption(&self) -> PyResult<()> {
        self.interruption
            .lock()
            .ok()
            .and_then(|mut held| held.take())
            .map_or(Ok(()), Err)
    }

    fn ask(&self, py: Python<'_>, name: &RelationName) -> PyResult<Option<Table>> {
        let parts = PyTuple::new(py, name.parts())?;
        let answer = self.lookup.bind(py).call1((parts,))?;
        let Some(listed) = answer.extract::<Option<Vec<(String, Option<String>)>>>()? else {
            return Ok(None);
        };
        let mut columns = Vec::new();
        for (name, data_type) in listed {
            let mut column = Column::from(name);
            column.data_type = data_type.as_deref().map(Into::into);
            columns.push(column);
        }
        Ok(Some(Table::new(name.clone(), columns)))
    }

    fn failure(&self, py: Python<'_>, error: PyErr) -> CatalogError {
        let message = error.to_string();
        if !error.is_instance_of::<PyException>(py)
            && let Ok(mut held) = self.interruption.lock()
        {
            *held = Some(error);
        }
        message.into()
    }
}

impl Catalog for Callable {
    fn table(&self, name: &RelationName) -> Result<Option<Table>, CatalogError> {
        RUNNING_LOOKUPS.fetch_add(1, Ordering::SeqCst);
        let is_interrupted = self.interruption.lock().is_ok_and(|held| held.is_some())
            || EXITING_THREAD
                .get()
                .is_some_and(|&exiting| exiting != thread::current().id());
        let table = match is_interrupted {
            true => Err("interrupted".into()),
            false => {
                Python::attach(|py| self.ask(py, name).map_err(|error| self.failure(py, error)))
            }
        };
        RUNNING_LOOKUPS.fetch_sub(1, Ordering::SeqCst);
        table
    }
}
