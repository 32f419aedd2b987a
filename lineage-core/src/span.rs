//! Places in SQL text.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place in the input. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    /// The line. LF, CRLF and CR each end one.
    pub line: u32,
    /// The character within the line.
    pub column: u32,
}

impl Span {
    /// The first character of a text.
    pub const START: Span = Span { line: 1, column: 1 };

    /// The place just after `text`, which starts here.
    pub fn after(self, text: &str) -> Span {
        let bytes = text.as_bytes();
        let mut span = self;
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            if bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n') {
                span = Span {
                    line: span.line.saturating_add(1),
                    column: 1,
                };
                line_start = at + 1;
            }
        }
        let width = u32::try_from(text[line_start..].chars().count()).unwrap_or(u32::MAX);
        Span {
            column: span.column.saturating_add(width),
            ..span
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// The index of a token in its statement. It becomes a [`Span`] only if a result needs it.
pub type TokenIndex = u32;

/// A run of a statement's tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// The first token.
    pub start: TokenIndex,
    /// One past the last token.
    pub end: TokenIndex,
}

/// The text behind a statement's places.
pub trait Text {
    /// Where each of `places`, which ascend, stands in the input.
    fn spans(&self, places: &[TokenIndex]) -> Vec<Span>;

    /// Appends the tokens in a form that does not depend on white space, comments or keyword case.
    fn write(&self, tokens: Tokens, out: &mut String);

    /// If `written`, which is what [`Text::write`] made of the tokens, masks something, a hash of their literals.
    fn masked(&self, _tokens: Tokens, _written: &str) -> Option<u64> {
        None
    }
}

/// The spans of some places, which are found in one pass over the text.
pub(crate) struct Spans {
    /// Ascending.
    places: Vec<TokenIndex>,
    spans: Vec<Span>,
}

impl Spans {
    pub fn of(places: impl Iterator<Item = TokenIndex>, text: &dyn Text) -> Self {
        let mut places: Vec<TokenIndex> = places.collect();
        places.sort_unstable();
        let spans = text.spans(&places);
        Self { places, spans }
    }

    /// The span of one of the places.
    pub fn get(&self, place: TokenIndex) -> Span {
        self.spans[self.places.partition_point(|&other| other < place)]
    }
}
