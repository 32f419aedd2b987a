//! The results that are read in bulk. Python objects are made only for the parts that are asked for.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde::{Deserialize, Serialize};
use sql_lineage::{RelationName, SetOperation};

use crate::{from_json, to_json};

/// Gives a class its `methods`, with `to_dict` and pickling by way of JSON.
macro_rules! plain_data {
    ($class:ident { $($methods:tt)* }) => {
        #[pymethods]
        impl $class {
            $($methods)*

            /// The JSON form.
            fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                py.import(intern!(py, "json"))?.call_method1(intern!(py, "loads"), (to_json(self),))
            }

            #[staticmethod]
            fn _unpickle(json: &str) -> PyResult<Self> {
                from_json(json)
            }

            fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
                Ok((this.get_type().getattr("_unpickle")?, (to_json(this.get()),)))
            }
        }
    };
}

#[pyclass(frozen, eq, module = "sql_lineage._native")]
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Statement(pub sql_lineage::Statement);

plain_data!(Statement {
    #[getter]
    fn kind(&self) -> &str {
        self.0.kind.as_str()
    }

    #[getter]
    fn status(&self) -> &str {
        self.0.status.as_str()
    }

    #[getter]
    fn text(&self) -> Option<&str> {
        self.0.text.as_deref()
    }

    #[getter]
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.columns.iter().map(|name| &**name))
    }

    #[getter]
    fn reads<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, &self.0.reads)
    }

    #[getter]
    fn writes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, &self.0.writes)
    }

    #[getter]
    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let steps: Vec<Arc<_>> = self.0.transformations.iter().cloned().map(Arc::new).collect();
        let edge = |edge: &sql_lineage::Edge| {
            let transformations = edge.via.iter().filter_map(|&step| steps.get(step).cloned()).collect();
            let mut edge = edge.clone();
            // Counted from 0, so that edges of two statements can be equal.
            edge.via = (0..edge.via.len()).collect();
            Edge { edge, transformations }
        };
        PyTuple::new(py, self.0.edges.iter().map(edge))
    }

    #[getter]
    fn body(&self) -> Vec<Self> {
        self.0.body.iter().cloned().map(Self).collect()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
});

/// One way in which a source reaches a target.
#[pyclass(frozen, eq, hash, module = "sql_lineage")]
#[derive(PartialEq, Hash, Serialize, Deserialize)]
pub struct Edge {
    #[serde(flatten)]
    edge: sql_lineage::Edge,
    /// The edge's own steps, which its `via` indexes.
    transformations: Vec<Arc<sql_lineage::Transformation>>,
}

plain_data!(Edge {
    #[getter]
    fn source(&self) -> Endpoint {
        Endpoint(self.edge.source.clone())
    }

    #[getter]
    fn target(&self) -> Endpoint {
        Endpoint(self.edge.target.clone())
    }

    #[getter]
    fn kind(&self) -> &str {
        self.edge.kind.as_str()
    }

    #[getter]
    fn via<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.transformations.iter().cloned().map(Transformation))
    }

    #[getter]
    fn set_operation(&self) -> Option<&str> {
        self.edge.set_operation.map(SetOperation::as_str)
    }

    #[getter]
    fn ambiguous(&self) -> bool {
        self.edge.ambiguous
    }

    #[getter]
    fn assumed(&self) -> bool {
        self.edge.assumed
    }

    #[getter]
    fn keeps_fields(&self) -> bool {
        self.edge.keeps_fields
    }

    #[getter]
    fn without<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let paths = self.edge.without.iter().map(|path| keys(py, path));
        PyTuple::new(py, paths.collect::<PyResult<Vec<_>>>()?)
    }

    #[getter]
    fn more_paths(&self) -> bool {
        self.edge.more_paths
    }

    #[getter]
    fn functions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, &self.edge.functions)
    }

    fn __repr__(&self) -> String {
        format!("<Edge {}>", self.edge)
    }
});

/// A column or the rows, of a stored relation or of a statement's result.
#[pyclass(frozen, eq, hash, module = "sql_lineage")]
#[derive(PartialEq, Hash, Serialize, Deserialize)]
pub struct Endpoint(sql_lineage::Endpoint);

plain_data!(Endpoint {
    #[getter]
    fn relation<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0.relation.as_ref().map(|name| PyTuple::new(py, name.parts())).transpose()
    }

    #[getter]
    fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    #[getter]
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        keys(py, &self.0.path)
    }

    #[getter]
    fn position(&self) -> Option<usize> {
        self.0.position
    }

    #[getter]
    fn wildcard(&self) -> bool {
        self.0.wildcard
    }

    #[getter]
    fn ordinal(&self) -> Option<usize> {
        self.0.ordinal
    }

    #[getter]
    fn external(&self) -> bool {
        self.0.external
    }

    #[getter]
    fn temporary(&self) -> bool {
        self.0.temporary
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Endpoint {}>", self.0)
    }
});

/// A step on the way from a source to a target.
#[pyclass(frozen, eq, hash, module = "sql_lineage")]
#[derive(PartialEq, Hash, Serialize, Deserialize)]
pub struct Transformation(Arc<sql_lineage::Transformation>);

plain_data!(Transformation {
    #[getter]
    fn op(&self) -> &str {
        self.0.op.as_str()
    }

    #[getter]
    fn sql(&self) -> &str {
        &self.0.sql
    }

    #[getter]
    fn line(&self) -> Option<u32> {
        self.0.span.map(|span| span.line)
    }

    #[getter]
    fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    #[getter]
    fn site<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(site) = &self.0.site else {
            return Ok(None);
        };
        let json = py.import(intern!(py, "json"))?.call_method1(intern!(py, "loads"), (to_json(site),))?;
        let class = py.import(intern!(py, "sql_lineage._records"))?.getattr(intern!(py, "CallSite"))?;
        class.call_method1(intern!(py, "from_dict"), (json,)).map(Some)
    }

    fn __repr__(&self) -> String {
        format!("<Transformation {}: {}>", self.0.op, sql_lineage::Printable(&self.0.sql))
    }
});

fn keys<'py>(py: Python<'py>, path: &sql_lineage::FieldPath) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, path.iter().map(|key| &**key))
}

fn names<'py>(py: Python<'py>, names: &[RelationName]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(
        py,
        names
            .iter()
            .map(|name| PyTuple::new(py, name.parts()))
            .collect::<PyResult<Vec<_>>>()?,
    )
}
