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

/// Counts the runs of a script.
pub(crate) type Run = u64;

/// What the statements of the current run share.
#[derive(Clone, Default)]
pub(crate) struct Pattern {
    pub run: Run,
    /// The text before the first row.
    heading: String,
    /// How many values a row has. There is no run without it.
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
        // One end of a versioned comment would change how the text after it is read.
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

/// Each thread analyses its own, or they would contend for the reference counts of its names.
impl Clone for Sample {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Sample {
    /// Keeps `statement`, if it only writes data.
    pub fn keep(&mut self, run: Run, statement: &Statement) {
        let is_data = statement.status == Status::Complete
            && statement.transformations.is_empty()
            && statement.edges.is_empty()
            && statement
                .refresh
                .as_ref()
                .is_none_or(|refresh| *refresh == Refresh::default());
        self.0 = is_data.then(|| (run, statement.clone()));
    }

    /// The result of the statement of `run` that stands from `span` to `end`.
    pub fn at(&self, run: Run, span: Span, end: Span) -> Option<Statement> {
        let mut statement = self.0.as_ref().filter(|(kept, _)| *kept == run)?.1.clone();
        let start = std::mem::replace(&mut statement.span, span);
        statement.end = end;
        for named in statement
            .references
            .iter_mut()
            .chain(&mut statement.relations)
        {
            let Span { line, column } = named.span;
            named.span = Span {
                line: span.line.saturating_add(line - start.line),
                column: if line == start.line {
                    span.column.saturating_add(column - start.column)
                } else {
                    column
                },
            };
        }
        Some(statement)
    }
}
