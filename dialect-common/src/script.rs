//! Runs a script: one result for each statement, whatever the others do.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::analysis::Analysis;
use lineage_core::catalog::Definitions;
use lineage_core::diagnostics::Category;
use lineage_core::limits::Limits;
use lineage_core::result::{Refresh, Statement, Status};
use lineage_core::span::Span;

use crate::lex::{INSERTS, Lexeme, Lexical, Splitter, TokenKind};
use crate::parse::Hooks;
use crate::repeats::{Pattern, Run, Sample};
use crate::source::{Measure, ParseError, Source};
use crate::{Dialect, Walker, secrets, stack};

/// How many words [`Dialect::skips`] gets.
const HEAD_WORDS: usize = 16;

/// One script in progress. A clone can analyse its independent statements on another thread.
#[derive(Clone)]
pub struct Script {
    dialect: &'static dyn Dialect,
    settings: Settings,
    splitter: Splitter,
    pattern: Pattern,
    sample: Sample,
    /// Where the text that has not been consumed starts.
    position: Span,
    client: ClientState,
    /// A statement with a credential failed, so it may have been cut inside the credential, and what fails after
    /// it may be the rest.
    pub is_in_secret: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub lexical: Lexical,
    pub limits: Limits,
    pub wants_refresh: bool,
    pub wants_constants: bool,
}

/// What a script's statements set in the program that reads it.
#[derive(Clone)]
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

/// A statement that has been cut out of its script.
pub struct Pending<'t> {
    pub sql: &'t str,
    lexemes: Vec<Lexeme>,
    /// The run of INSERTs that it continues. It then has no lexemes yet.
    run: Option<Run>,
    span: Span,
    end: Span,
}

impl Pending<'_> {
    /// Whether it leaves the script's state alone, and so can be analysed beside others like it.
    pub fn is_independent(&self) -> bool {
        if self.run.is_some() {
            return true;
        }
        let changes_state = |(index, lexeme): (usize, &Lexeme)| match lexeme.kind {
            TokenKind::Variable => true,
            TokenKind::Symbol => self.is(index, &[":"]),
            TokenKind::Word => {
                self.is(index, &["set_config"])
                    || self.is(index, &["into"])
                        && !self.is(0, INSERTS)
                        && !self.is(index.wrapping_sub(1), &["insert", "merge"])
            }
            _ => false,
        };
        self.is(
            0,
            &[
                "select", "with", "insert", "replace", "update", "delete", "merge", "(",
            ],
        ) && !self.lexemes.iter().enumerate().any(changes_state)
    }

    fn is(&self, index: usize, words: &[&str]) -> bool {
        let word = self
            .lexemes
            .get(index)
            .map_or("", |lexeme| lexeme.text(self.sql));
        words.iter().any(|other| word.eq_ignore_ascii_case(other))
    }
}

impl Script {
    pub fn new(
        dialect: &'static dyn Dialect,
        settings: Settings,
        is_input: Option<IsInput>,
    ) -> Self {
        let client = ClientState {
            lexical: settings.lexical,
            initial_lexical: settings.lexical,
            variables: HashMap::new(),
            is_input,
        };
        Self {
            dialect,
            settings,
            splitter: Splitter::default(),
            pattern: Pattern::default(),
            sample: Sample::default(),
            position: Span::START,
            client,
            is_in_secret: false,
        }
    }

    /// Cuts off the first statement of `text`. The one before it must have been analysed, unless it is independent.
    ///
    /// Unless `is_last`, the text ends at a line's end, and what is left of it must come again with more.
    pub fn cut<'t>(&mut self, text: &mut &'t str, is_last: bool) -> Option<Pending<'t>> {
        if self.position == Span::START {
            *text = text.strip_prefix('\u{feff}').unwrap_or(text);
        }
        let (rules, limits) = (&self.client.lexical, &self.settings.limits);
        let repeat = self.pattern.next(text, rules, limits);
        let run = repeat.is_some().then_some(self.pattern.run);
        let split = repeat.unwrap_or_else(|| {
            self.pattern.end_run();
            self.splitter.next(text, is_last, rules, limits.tokens)
        });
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
        let pending = Pending {
            sql,
            lexemes: piece.lexemes,
            run,
            span,
            end,
        };
        if pending.is(0, INSERTS) && self.splitter.has_plain_delimiter() && pending.is_independent()
        {
            self.pattern.start_run(sql, &pending.lexemes, rules);
        }
        Some(pending)
    }

    /// The result of a statement, with its SQL if it has diagnostics and can be shown.
    pub fn analyse<'t>(
        &mut self,
        pending: Pending<'t>,
        definitions: &mut Definitions,
    ) -> (Statement, &'t str) {
        let (sql, may_be_secret) = (pending.sql, self.is_in_secret && !pending.is_independent());
        let mut statement = match pending.run {
            Some(run) => self.repeated(run, pending, definitions),
            None => self.statement(pending, definitions),
        };
        let has_failed = statement.status == Status::Failed;
        let is_hidden = has_failed && may_be_secret;
        self.is_in_secret = is_hidden || (has_failed && secrets::may_hold_secret(sql));
        for diagnostic in statement.diagnostics.iter_mut().filter(|_| is_hidden) {
            diagnostic
                .message
                .truncate(diagnostic.message.find(", found").unwrap_or(usize::MAX));
        }
        if self.settings.wants_refresh {
            statement.refresh.get_or_insert_with(Refresh::default);
        }
        let shown = if is_hidden || statement.diagnostics.is_empty() {
            ""
        } else {
            sql
        };
        (statement, shown)
    }

    fn repeated(
        &mut self,
        run: Run,
        mut pending: Pending,
        definitions: &mut Definitions,
    ) -> Statement {
        self.sample
            .at(run, pending.span, pending.end)
            .unwrap_or_else(|| {
                let split = Splitter::default().next(
                    pending.sql,
                    true,
                    &self.client.lexical,
                    self.settings.limits.tokens,
                );
                pending.lexemes = split.piece.map(|piece| piece.lexemes).unwrap_or_default();
                let statement = self.statement(pending, definitions);
                self.sample.keep(run, &statement);
                statement
            })
    }

    fn statement(
        &mut self,
        Pending {
            sql,
            mut lexemes,
            span,
            end,
            ..
        }: Pending,
        definitions: &mut Definitions,
    ) -> Statement {
        let limits = self.settings.limits;
        let is_too_long = sql.len() > limits.statement_bytes;
        if is_too_long {
            lexemes.truncate(HEAD_WORDS);
        }
        // What follows the last token is constant rows, which need not be copied.
        let used = lexemes.last().map_or(0, |last| last.end as usize);
        let mut source = Source::new(
            &sql[..used],
            lexemes,
            span,
            self.client.lexical,
            self.dialect.rules(),
        );
        if !self.client.variables.is_empty() {
            source.substitute(&self.client.variables, limits.statement_bytes);
        }
        let head: [&str; HEAD_WORDS] = std::array::from_fn(|place| source.word(place as u32));
        let skipped = self
            .dialect
            .skips(&head)
            .filter(|_| !source.has_open_quote());
        let swallowed = skipped.and_then(|_| source.swallowed_statement());
        if let (Some(kind), None) = (skipped, swallowed) {
            return Statement::empty(kind, Status::Skipped, span, end);
        }
        let measure = if let Some(place) = swallowed {
            Err(ParseError {
                category: Category::ParseError,
                message: "expected `;` before this statement".into(),
                place,
            })
        } else if is_too_long {
            let message = format!(
                "the statement has more than {} bytes, the limit `statement_bytes`",
                limits.statement_bytes
            );
            Err(ParseError {
                category: Category::LimitExceeded,
                message,
                place: source.end(),
            })
        } else {
            source.measure(&limits)
        };
        let Measure { depth, chain } = measure.as_ref().copied().unwrap_or_default();
        let unbracketed_depth = limits.nesting.min(source.end() as usize);
        stack::fitting(depth, chain + 2 * unbracketed_depth, || {
            self.walk(source, measure.err(), span, end, definitions)
        })
    }

    fn walk(
        &mut self,
        mut source: Source,
        error: Option<ParseError>,
        span: Span,
        end: Span,
        definitions: &mut Definitions,
    ) -> Statement {
        let tail = error.as_ref().map(|error| source.keep_head(error.place));
        let hooks = Hooks::new(
            source,
            self.dialect,
            self.settings.limits.nesting,
            error.is_some(),
        );
        let mut analysis = Analysis::new(
            definitions.naming().ignore_column_case,
            self.settings.limits.result_size,
        );
        (analysis.wants_refresh, analysis.wants_constants) =
            (self.settings.wants_refresh, self.settings.wants_constants);
        let mut walker = Walker::new(
            hooks.source(),
            self.dialect,
            analysis,
            definitions,
            &mut self.client,
        );
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            hooks.read(|parser| self.dialect.statement(parser, &mut walker))
        }));
        let failure = error.or(outcome.map_or_else(
            |_| Some(panicked()),
            |parsed| parsed.err().map(|failure| *failure),
        ));
        let analysis = walker.finish(failure.is_some());
        let mut source = hooks.into_source();
        source.restore(tail.unwrap_or_default());
        let Some(ParseError {
            category,
            message,
            place,
        }) = failure
        else {
            return catch_unwind(AssertUnwindSafe(|| {
                analysis.finish(&source, span, end, definitions)
            }))
            .unwrap_or_else(|_| {
                let ParseError {
                    category,
                    message,
                    place,
                } = panicked();
                Analysis::new(false, 0).fail(category, message, place, &source, span, end)
            });
        };
        analysis.fail(category, message, place, &source, span, end)
    }
}

fn panicked() -> ParseError {
    let message = "the analysis of this statement, or a lookup in the catalog, panicked".into();
    ParseError {
        category: Category::NotModelled,
        message,
        place: 0,
    }
}
