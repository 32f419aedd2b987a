//! OpenLineage events, one at a time.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use pyo3::prelude::*;
use sql_lineage::Project;
use sql_lineage::graph::export::OpenLineage;

use crate::to_json;

/// The library's iterator borrows its project, which no Python object can do. So it lives on a thread of its own, which
/// waits for each event to be taken and ends when this is dropped.
#[pyclass(frozen, module = "sql_lineage._native")]
pub struct Events(Mutex<(Receiver<String>, Option<JoinHandle<()>>)>);

impl Events {
    pub fn new(project: Arc<Project>, settings: OpenLineage) -> Self {
        let (sender, receiver) = sync_channel(0);
        let maker = thread::spawn(move || {
            let mut events = project.openlineage_events(&settings);
            _ = events.try_for_each(|event| sender.send(to_json(&event)));
        });
        Self(Mutex::new((receiver, Some(maker))))
    }
}

#[pymethods]
impl Events {
    /// The JSON of the next event, unless there is none.
    fn take(&self, py: Python<'_>) -> Option<String> {
        py.detach(|| {
            let (receiver, maker) = &mut *self.0.lock().ok()?;
            let event = receiver.recv().ok();
            // A panic must not pass for the end of the events.
            if let Some(Err(panic)) = maker.take_if(|_| event.is_none()).map(JoinHandle::join) {
                std::panic::resume_unwind(panic);
            }
            event
        })
    }
}
