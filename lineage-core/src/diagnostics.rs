//! Gaps and errors, as data.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use crate::result::named_enum;
use crate::span::{Span, Text, TokenIndex};

/// The most diagnostics that one statement lists.
pub const MAX_DIAGNOSTICS: usize = 100;

/// Something that a result lacks, or the reason that there is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What sort of gap it is.
    pub category: Category,
    /// The part of the statement that has it.
    pub clause: Clause,
    /// The name that it is about, as written, if it is about one.
    pub reference: Option<String>,
    /// An explanation for people.
    pub message: String,
    /// Where it first occurs.
    pub span: Span,
}

named_enum! {
    /// The sort of a [`Diagnostic`].
    pub enum Category {
        /// A name means nothing, or positions cannot be paired.
        Unresolved = "unresolved",
        /// A name could mean several columns.
        Ambiguous = "ambiguous",
        /// Column counts differ.
        Mismatch = "mismatch",
        /// Valid SQL whose lineage is not analysed.
        NotModelled = "not_modelled",
        /// A lookup in the catalog failed.
        CatalogUnavailable = "catalog_unavailable",
        /// The text is not SQL of this dialect.
        ParseError = "parse_error",
        /// The statement is past one of the limits.
        LimitExceeded = "limit_exceeded",
    }
}

named_enum! {
    /// The part of a statement that a [`Diagnostic`] is about.
    #[non_exhaustive]
    pub enum Clause {
        /// No narrower part.
        Statement = "statement",
        With = "with",
        Select = "select",
        From = "from",
        Join = "join",
        Where = "where",
        GroupBy = "group_by",
        Having = "having",
        Qualify = "qualify",
        Window = "window",
        OrderBy = "order_by",
        Limit = "limit",
        SetOperation = "set_operation",
        Values = "values",
        /// The relation or the columns that are written.
        Target = "target",
        Set = "set",
        OnConflict = "on_conflict",
        When = "when",
        Returning = "returning",
    }
}

/// A diagnostic, less its place: two that are equal are reported once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Note {
    pub category: Category,
    pub clause: Clause,
    pub reference: Option<String>,
    pub message: String,
}

/// The diagnostics of one statement: deduplicated, in first-seen order, and capped.
#[derive(Debug, Default)]
pub(crate) struct Diagnostics {
    listed: Vec<(Note, TokenIndex)>,
    seen: HashSet<Note>,
}

impl Diagnostics {
    pub fn push(&mut self, note: Note, place: TokenIndex) {
        if self.seen.insert(note.clone()) && self.listed.len() < MAX_DIAGNOSTICS {
            self.listed.push((note, place));
        }
    }

    /// Adds the reason for a failure, which the cap must not hide.
    pub fn push_fatal(&mut self, note: Note, place: TokenIndex) {
        self.listed.truncate(MAX_DIAGNOSTICS - 1);
        self.push(note, place);
    }

    /// The listed diagnostics, and the number left out.
    pub fn finish(self, text: &dyn Text) -> (Vec<Diagnostic>, usize) {
        let omitted = self.seen.len() - self.listed.len();
        let mut places: Vec<TokenIndex> = self.listed.iter().map(|&(_, place)| place).collect();
        places.sort_unstable();
        let spans = text.spans(&places);
        let locate = |(
            Note {
                category,
                clause,
                reference,
                message,
            },
            place,
        )| {
            let span = spans[places.partition_point(|&other| other < place)];
            Diagnostic {
                category,
                clause,
                reference,
                message,
                span,
            }
        };
        (self.listed.into_iter().map(locate).collect(), omitted)
    }
}
