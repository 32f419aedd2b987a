//! Whether the server would run a query, where that does not bear on its lineage.
//!
//! Only a check asks, by opening the session's journal. What a view or a constraint comes to hold is noted for any
//! caller, while `uses` is gathered.

mod keys;
mod names;
mod values;

use lineage_core::span::{Span, Text, TokenIndex};

use super::Walker;

impl Walker<'_> {
    /// Moves the refusals and uses so far to the session's journal, if one is open.
    pub(super) fn write_journal(&mut self) {
        let Some(journal) = self.session.journal() else {
            return;
        };
        let refusals = std::mem::take(&mut self.refusals);
        journal.refusals.extend(placed(refusals, &**self.source));
        let uses = self.uses.as_mut().map(std::mem::take).unwrap_or_default();
        journal.uses.extend(placed(uses, &**self.source));
    }
}

/// `items` in the order of their places, each with its line and column.
fn placed<T>(mut items: Vec<(T, TokenIndex)>, text: &impl Text) -> impl Iterator<Item = (T, Span)> {
    items.sort_by_key(|&(_, place)| place);
    let places: Vec<TokenIndex> = items.iter().map(|&(_, place)| place).collect();
    let spans = text.spans(&places);
    items.into_iter().map(|(item, _)| item).zip(spans)
}
