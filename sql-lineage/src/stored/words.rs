//! Cuts text into words, whether or not it is SQL.

use std::ops::Range;

/// Where the runs of letters, digits and underscores are in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let all = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    all.filter(|word| !word.is_empty()).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    })
}
