//! Runs a script: one result for each statement, whatever the others do.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::analysis::Analysis;
use lineage_core::catalog::Definitions;
use lineage_core::diagnostics::Category;
use lineage_core::limits::Limits;
use lineage_core::result::{Statement, Status};
use lineage_core::span::Span;

use crate::lex::{Lexical, Piece, Splitter};
use crate::parse::Hooks;
use crate::source::{Measure, Refusal, Source};
use crate::{Dialect, Walker, secrets, stack};

/// How many words [`Dialect::skips`] gets.
const HEAD_WORDS: usize = 16;

/// One script in progress.
pub struct Script {
    dialect: &'static dyn Dialect,
    limits: Limits,
    splitter: Splitter,
    /// Where the text that has not been consumed starts.
    position: Span,
    client: ClientState,
    /// A statement with a credential failed, so it may have been cut inside the credential, and those that fail
    /// after it may hold the rest.
    is_in_secret: bool,
}

/// What a script's statements set in the program that reads it.
pub struct ClientState {
    /// The lexical rules now in force.
    pub lexical: Lexical,
    /// Those that the script began with.
    pub initial_lexical: Lexical,
    /// psql's variables.
    pub variables: HashMap<String, String>,
    /// Whether a file that the script includes is analysed in its own right.
    pub is_input: Option<IsInput>,
}

pub type IsInput = Arc<dyn Fn(&str) -> bool + Send + Sync>;

impl Script {
    pub fn new(
        dialect: &'static dyn Dialect,
        lexical: Lexical,
        limits: Limits,
        is_input: Option<IsInput>,
    ) -> Self {
        let client = ClientState { lexical, initial_lexical: lexical, variables: HashMap::new(), is_input };
        Self {
            dialect,
            limits,
            splitter: Splitter::default(),
            position: Span::START,
            client,
            is_in_secret: false,
        }
    }

    /// Analyses the first statement of `text`, and moves `text` past it. Returns the result with its SQL, unless that must not be shown.
    ///
    /// Unless `is_last`, the text ends at a line's end, and what is left of it must come again with more.
    pub fn next<'t>(
        &mut self,
        text: &mut &'t str,
        is_last: bool,
        definitions: &mut Definitions,
    ) -> Option<(Statement, &'t str)> {
        if self.position == Span::START {
            *text = text.strip_prefix('\u{feff}').unwrap_or(text);
        }
        let split = self.splitter.next(text, is_last, &self.client.lexical, self.limits.tokens);
        let (done, rest) = text.split_at(split.consumed);
        *text = rest;
        let Some(piece) = split.piece else {
            self.position = self.position.after(done);
            return None;
        };
        let sql = &done[piece.range.clone()];
        let span = self.position.after(&done[..piece.range.start]);
        let end = span.after(sql);
        self.position = end.after(&done[piece.range.end..]);
        let mut statement = self.statement(sql, piece, span, end, definitions);
        let is_hidden = self.is_in_secret && statement.status == Status::Failed;
        self.is_in_secret =
            is_hidden || (statement.status == Status::Failed && secrets::may_hold_secret(sql));
        for diagnostic in statement.diagnostics.iter_mut().filter(|_| is_hidden) {
            diagnostic.message.truncate(diagnostic.message.find(", found").unwrap_or(usize::MAX));
        }
        Some((statement, if is_hidden { "" } else { sql }))
    }

    fn statement(
        &mut self,
        sql: &str,
        mut piece: Piece,
        span: Span,
        end: Span,
        definitions: &mut Definitions,
    ) -> Statement {
        let is_too_long = sql.len() > self.limits.statement_bytes;
        if is_too_long {
            piece.lexemes.truncate(HEAD_WORDS);
        }
        // What follows the last token is constant rows, which need not be copied.
        let used = piece.lexemes.last().map_or(0, |last| last.end as usize);
        let mut source =
            Source::new(&sql[..used], piece.lexemes, span, self.client.lexical, self.dialect.rules());
        if !self.client.variables.is_empty() {
            source.substitute(&self.client.variables, self.limits.statement_bytes);
        }
        let head: [&str; HEAD_WORDS] = std::array::from_fn(|place| source.word(place as u32));
        let skipped = self.dialect.skips(&head).filter(|_| !source.has_open_quote());
        let swallowed = skipped.and_then(|_| source.swallowed_statement());
        if let (Some(kind), None) = (skipped, swallowed) {
            return Statement::empty(kind, Status::Skipped, span, end);
        }
        let measure = if let Some(place) = swallowed {
            Err(Refusal {
                category: Category::ParseError,
                message: "expected `;` before this statement".into(),
                place,
            })
        } else if is_too_long {
            let message = format!(
                "the statement has more than {} bytes, the limit `statement_bytes`",
                self.limits.statement_bytes
            );
            Err(Refusal { category: Category::LimitExceeded, message, place: source.end() })
        } else {
            source.measure(&self.limits)
        };
        let Measure { depth, chain } = measure.as_ref().copied().unwrap_or_default();
        let unbracketed_depth = self.limits.nesting.min(source.end() as usize);
        stack::fitting(depth, chain + 2 * unbracketed_depth, || {
            self.analyse(source, measure.err(), span, end, definitions)
        })
    }

    fn analyse(
        &mut self,
        mut source: Source,
        refusal: Option<Refusal>,
        span: Span,
        end: Span,
        definitions: &mut Definitions,
    ) -> Statement {
        let tail = refusal.as_ref().map(|refusal| source.keep_head(refusal.place));
        let hooks = Hooks::new(source, self.dialect, self.limits.nesting, refusal.is_some());
        let analysis = Analysis::new(definitions.naming().ignore_column_case, self.limits.result_size);
        let mut walker = Walker::new(hooks.source(), self.dialect, analysis, definitions, &mut self.client);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            hooks.read(|reader| self.dialect.statement(reader, &mut walker))
        }));
        let failure = refusal.or(match outcome {
            Ok(parsed) => parsed.err().map(|failure| *failure),
            Err(_) => Some(Refusal {
                category: Category::NotModelled,
                message: "the analysis of this statement, or a lookup in the catalog, panicked".into(),
                place: 0,
            }),
        });
        let analysis = walker.finish(failure.is_some());
        let mut source = hooks.into_source();
        source.restore(tail.unwrap_or_default());
        match failure {
            Some(Refusal { category, message, place }) => {
                analysis.fail(category, message, place, &source, span, end)
            }
            None => analysis.finish(&source, span, end, definitions),
        }
    }
}
