//! Appends a statement's operators and terms to the log from which refresh classes are worked out.
//!
//! Nothing here decides a class, and nothing here does any work unless refresh classes are asked for.

mod operators;
mod terms;
mod time_words;

pub(super) use operators::{LoggedQuery, SelectTerms};
