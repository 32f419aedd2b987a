//! The graph in other tools' formats. Whatever a name holds, it stays text in each.

mod diagram;
mod dot;
mod html;
mod mermaid;
mod openlineage;

pub use diagram::{Detail, Diagram};
pub use html::PageLabels;
pub use openlineage::{Events, OpenLineage};

/// What `write` writes, which is text.
fn written(write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("memory takes all that is written");
    String::from_utf8(bytes).expect("only text is written")
}
