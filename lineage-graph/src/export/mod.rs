//! The graph in other tools' formats. Whatever a name holds, it stays text in each.

mod diagram;
mod dot;
mod html;
mod mermaid;
mod openlineage;

pub use diagram::{Detail, Diagram};
pub use openlineage::{Events, OpenLineage};
