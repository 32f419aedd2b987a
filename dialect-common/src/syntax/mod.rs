//! A statement as far as lineage needs it. Names and texts are places in its [`Source`](crate::source::Source).

mod data_type;
mod ddl;
mod dml;
mod expr;
mod operator;
mod query;
mod relation;
mod routine;
mod statement;

use lineage_core::span::{TokenIndex, Tokens};

pub use data_type::*;
pub use ddl::*;
pub use dml::*;
pub use expr::*;
pub use operator::*;
pub use query::*;
pub use relation::*;
pub use routine::*;
pub use statement::*;

/// One identifier.
pub type Ident = TokenIndex;

/// Identifiers with dots between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub first: Ident,
    pub parts: u32,
}

impl Name {
    pub fn single(ident: Ident) -> Self {
        Self {
            first: ident,
            parts: 1,
        }
    }

    pub fn part(self, index: u32) -> Ident {
        self.first + 2 * index
    }

    pub fn last(self) -> Ident {
        self.part(self.parts.saturating_sub(1))
    }

    /// The first `parts` parts.
    pub fn prefix(self, parts: u32) -> Self {
        Self { parts, ..self }
    }

    pub fn places(self) -> impl DoubleEndedIterator<Item = Ident> {
        (0..self.parts).map(move |index| self.part(index))
    }

    pub fn tokens(self) -> Tokens {
        Tokens {
            start: self.first,
            end: self.last() + 1,
        }
    }
}
