//! Dumps with an INSERT for each row, as `pg_dump --inserts` writes them.
//!
//! INSERTs that differ only in plain constants have the same result, at other places. So in a run of them most
//! are neither lexed nor analysed.

use lineage_core::limits::Limits;
use lineage_core::result::{Refresh, Statement, Status};
use lineage_core::span::Span;

use crate::lex::{Lexeme, Lexical, Piece, Split, plain_row, plain_rows};

/// A longer statement costs little beside its data, which would be scanned twice if it did not fit the pattern.
const MAX_BYTES: usize = 16 << 10;

/// The number of a run within its script. A run is a series of INSERTs that differ only in their constants.
pub(crate) type Run = u64;

/// What the statements of the current run share.
#[derive(Clone, Default)]
pub(crate) struct Pattern {
    pub run: Run,
    /// The text before the first row.
    heading: String,
    /// How many values a row has, or `None` between runs.
    width: Option<usize>,
}

impl Pattern {
    pub fn end_run(&mut self) {
        self.width = None;
    }

    /// Starts a run, if the first row of the INSERT `sql` is plain.
    pub fn start_run(&mut self, sql: &str, lexemes: &[Lexeme], rules: &Lexical) {
        let is_values = |lexeme: &&Lexeme| lexeme.text(sql).eq_ignore_ascii_case("values");
        let Some(values) = lexemes.iter().find(is_values) else {
            return;
        };
        let (heading, rows) = sql.split_at(values.end as usize);
        // A `*` may belong to the `/*!` or `*/` of a versioned comment, which the lexer must see.
        if !heading.contains('*') {
            self.width = plain_row(rows.as_bytes(), rules.backslash_escapes).map(|row| row.width);
            heading.clone_into(&mut self.heading);
            self.run += 1;
        }
    }

    /// The first statement of `text`, with no lexemes, if it continues the run.
    pub fn next(&self, text: &str, rules: &Lexical, limits: &Limits) -> Option<Split> {
        let width = self.width?;
        let statement = text.as_bytes().trim_ascii_start();
        let rows = statement.strip_prefix(self.heading.as_bytes())?;
        // It has no more tokens than bytes, so one this short is within every limit on its text.
        let longest = MAX_BYTES
            .min(limits.statement_bytes)
            .min(limits.tokens)
            .min(limits.chain);
        let rows = &rows[..rows.len().min(longest.checked_sub(self.heading.len())?)];
        let first = plain_row(rows, rules.backslash_escapes)
            .filter(|row| row.width == width)?
            .length;
        let length = first + plain_rows(&rows[first..], width, rules.backslash_escapes);
        let start = text.len() - statement.len();
        let end = start + self.heading.len() + length;
        (rows.get(length) == Some(&b';')).then(|| Split {
            piece: Some(Piece {
                range: start..end,
                lexemes: Vec::new(),
            }),
            consumed: end + 1,
        })
    }
}

/// The result of one statement of a run, which stands for those after it.
#[derive(Default)]
pub(crate) struct Sample(Option<(Run, Statement)>);

/// A clone is empty. Clones go to other threads, which would contend for the reference counts of a shared result.
impl Clone for Sample {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Sample {
    /// Keeps `statement` to stand for its run, if it only writes constants and so has no edge and no diagnostic.
    pub fn keep(&mut self, run: Run, statement: &Statement) {
        let is_data = statement.status == Status::Complete
            && statement.transformations.is_empty()
            && statement.edges.is_empty()
            && statement.changes.is_empty()
            && statement
                .refresh
                .as_ref()
                .is_none_or(|refresh| *refresh == Refresh::default());
        self.0 = is_data.then(|| (run, statement.clone()));
    }

    /// The result of the statement of `run` that stands from `span` to `end`.
    pub fn at(&self, run: Run, span: Span, end: Span) -> Option<Statement> {
        let (kept_run, kept) = self.0.as_ref()?;
        if *kept_run != run {
            return None;
        }
        let mut statement = kept.clone();
        statement.span = span;
        statement.end = end;
        for reference in statement
            .references
            .iter_mut()
            .chain(&mut statement.relations)
        {
            reference.span = moved(reference.span, kept.span, span);
        }
        for call in &mut statement.calls {
            call.span = moved(call.span, kept.span, span);
        }
        Some(statement)
    }
}

/// Where `place` goes when the start of its statement goes from `from` to `to`.
fn moved(place: Span, from: Span, to: Span) -> Span {
    Span {
        line: to.line.saturating_add(place.line - from.line),
        column: if place.line == from.line {
            to.column.saturating_add(place.column - from.column)
        } else {
            place.column
        },
    }
}
