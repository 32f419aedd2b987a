//! Routines: their definitions, their calls, and the triggers, rules and keys that a write sets off.
//!
//! `run` follows the control flow of a body, and walks each of its statements with a walker of its own. That gives the
//! routine's summary, which `call` builds anew in the trace of each caller.

mod aggregate;
mod arguments;
mod call;
mod code;
mod definition;
mod expressions;
mod foreign_keys;
mod look_up;
mod parameters;
mod rows;
mod run;
mod statements;
mod strings;
mod summary;
mod texts;
mod trial;
mod triggers;
mod user_variables;
mod variables;
mod views;

pub(crate) use call::Returned;
pub use code::changes_session;
pub(crate) use code::{Firing, RoutineBody, RoutineCode};
pub(crate) use run::{PIECE_MARK, Variables};
pub use trial::Trial;
pub(crate) use trial::try_body;
pub(crate) use triggers::RowWrite;
