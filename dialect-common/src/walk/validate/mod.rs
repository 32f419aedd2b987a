//! Whether the server would run a query, where that does not bear on its lineage.
//!
//! Only a check asks, by opening the session's journal. What a view or a constraint comes to hold is noted for any
//! caller, while `uses` is gathered.

mod bodies;
mod definitions;
mod grouping;
mod keys;
mod mentions;
mod names;
mod statements;
mod values;

pub(crate) use bodies::ResultColumns;

use lineage_core::schema::Refusal;
use lineage_core::span::{Span, Text, TokenIndex};

use super::Walker;

impl Walker<'_> {
    /// Moves the refusals and uses so far to the session's journal, if one is open.
    pub(super) fn write_journal(&mut self) {
        if !self.session.has_journal() {
            return;
        }
        let refusals = self.take_refusals();
        let uses = self.uses.as_mut().map(std::mem::take).unwrap_or_default();
        if let Some(journal) = self.session.journal() {
            journal.refusals.extend(refusals);
            journal.uses.extend(placed(uses, &**self.source));
        }
    }

    /// Why the server would not run the statement, as far as it has been walked.
    pub(crate) fn take_refusals(&mut self) -> Vec<(Refusal, Span)> {
        let own = std::mem::take(&mut self.analysis.refusals);
        let mut refusals = std::mem::take(&mut self.refusals_of_body);
        if !own.is_empty() {
            refusals.extend(placed(own, &**self.source));
        }
        refusals
    }
}

/// `items` in the order of their places, each with its line and column.
fn placed<T>(mut items: Vec<(T, TokenIndex)>, text: &impl Text) -> impl Iterator<Item = (T, Span)> {
    items.sort_by_key(|&(_, place)| place);
    let places: Vec<TokenIndex> = items.iter().map(|&(_, place)| place).collect();
    let spans = text.spans(&places);
    items.into_iter().map(|(item, _)| item).zip(spans)
}
