//! The routines that a statement runs.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::name::{Printable, RelationName};
use crate::span::Span;

/// A function that is not built in, a procedure, a trigger or a rule that a statement runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// Its full name or, if nothing defines it, its name as written.
    pub routine: RelationName,
    /// How much is known of what it does.
    pub body: BodyKind,
    /// Where the statement first runs it.
    pub span: Span,
}

named_enum! {
    /// How much is known of the body of a [`Call`].
    pub enum BodyKind {
        /// It was analysed.
        Read = "read",
        /// It is in C, and is taken to depend on its arguments alone.
        Native = "native",
        /// It is in a language that is not read, so the statement is partial.
        Unread = "unread",
        /// It is not at hand, and is taken to depend on its arguments alone.
        Unknown = "unknown",
    }
}

/// The statement of a body through which a path leaves a routine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallSite {
    /// The routine that holds the statement.
    pub routine: RelationName,
    /// The file that defines it, if it came from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    /// Where the statement starts.
    pub span: Span,
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (routine, line) = (&self.routine, self.span.line);
        match &self.file {
            Some(file) => write!(f, "{routine} at {}:{line}", Printable(file)),
            None => write!(f, "{routine} at line {line}"),
        }
    }
}
