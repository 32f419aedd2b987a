//! What a check wants to know of a statement, beyond its result.

use super::SessionState;
use crate::schema::{ObjectId, Refusal};
use crate::span::Span;

/// What the statements since [`SessionState::open_journal`] have met.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    /// Why the server would not run them, each with its place.
    pub refusals: Vec<(Refusal, Span)>,
    /// The routines, types, sequences and keys that they use, each with its place.
    pub uses: Vec<(ObjectId, Span)>,
}

impl SessionState {
    /// Starts a journal. Without one, a walk does not ask whether the server would run a query.
    pub fn open_journal(&mut self) {
        self.journal = Some(Journal::default());
    }

    /// The journal, if one is open.
    pub fn journal(&mut self) -> Option<&mut Journal> {
        self.journal.as_mut()
    }

    /// Whether a journal is open.
    pub fn has_journal(&self) -> bool {
        self.journal.is_some()
    }

    /// Puts another journal, or none, in the place of the one that is open.
    pub fn replace_journal(&mut self, journal: Option<Journal>) -> Option<Journal> {
        std::mem::replace(&mut self.journal, journal)
    }

    /// Ends the journal, and returns it.
    pub fn close_journal(&mut self) -> Journal {
        self.journal.take().unwrap_or_default()
    }
}
