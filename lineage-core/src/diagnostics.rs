//! Gaps and errors, as data.

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::result::named_enum;
use crate::span::{Span, Spans, Text, TokenIndex};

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

impl Diagnostic {
    /// For dynamic SQL, its computed names with a `*` for each computed piece, as `reference` lists them: `log_* *`.
    #[doc(hidden)]
    pub fn computed_names(&self) -> Option<&str> {
        let reference = self.reference.as_deref();
        reference.filter(|names| self.category == Category::NotModelled && names.contains('*'))
    }

    /// Whether one of its computed names could be `name`.
    #[doc(hidden)]
    pub fn may_compute(&self, name: &str) -> bool {
        self.computed_names()
            .is_some_and(|patterns| fits_one_of(patterns, name))
    }

    /// A gap that is about no name and no narrower part than a statement.
    pub fn new(category: Category, message: String, span: Span) -> Self {
        Self {
            category,
            clause: Clause::Statement,
            reference: None,
            message,
            span,
        }
    }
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
        /// The body of a routine that the statement runs.
        Call = "call",
    }
}

/// Whether `name` could be one of the [`Diagnostic::computed_names`] `patterns`. Only their two ends are looked at.
pub fn fits_one_of(patterns: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    patterns.to_lowercase().split(' ').any(|pattern| {
        let mut constants = pattern.split('*');
        name.starts_with(constants.next().unwrap_or_default())
            && name.ends_with(constants.next_back().unwrap_or_default())
    })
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
    /// Each with the place where it first occurs.
    notes: IndexMap<Note, TokenIndex, DefaultHashBuilder>,
}

impl Diagnostics {
    pub fn push(&mut self, note: Note, place: TokenIndex) {
        self.notes.entry(note).or_insert(place);
    }

    /// Adds the reason for a failure, which the cap must not hide.
    pub fn push_fatal(&mut self, note: Note, place: TokenIndex) {
        let index = self.notes.len().min(MAX_DIAGNOSTICS - 1);
        self.notes.insert_before(index, note, place);
    }

    /// The listed diagnostics, and the number left out.
    pub fn finish(mut self, text: &dyn Text) -> (Vec<Diagnostic>, usize) {
        let omitted = self.notes.len().saturating_sub(MAX_DIAGNOSTICS);
        self.notes.truncate(MAX_DIAGNOSTICS);
        let spans = Spans::of(self.notes.values().copied(), text);
        let mut listed = Vec::with_capacity(self.notes.len());
        for (note, place) in self.notes {
            listed.push(Diagnostic {
                category: note.category,
                clause: note.clause,
                reference: note.reference,
                message: note.message,
                span: spans.get(place),
            });
        }
        (listed, omitted)
    }
}
