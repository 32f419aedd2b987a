//! Lineage that outlives the trace of one statement: what a variable holds, and what running a routine does.
//!
//! Each statement of a body has an analysis of its own, which ends as an [`Effect`]. Variables carry [`Flow`]s from
//! one statement to the next. The effects of a whole body add up to its summary, in which parameters are leaves, and a
//! call builds that summary's paths anew in the caller's trace, from its own arguments.

mod effect;
mod extract;
mod flow;
mod retrace;
mod texts;
mod value;

pub use effect::{Effect, Write};
pub use extract::OwnBody;
pub(crate) use extract::{Assignment, CalledCode, assigned_variables};
pub use flow::{Flow, Leaf, LeafPart};
pub use retrace::Bindings;
pub use texts::{Join, Piece, Template, Texts};
pub use value::{Field, Value, Variable};
