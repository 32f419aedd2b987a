//! Runs a script: one result for each statement, whatever the others do.

mod client;
mod digest;
mod late;
mod markers;
mod repeats;

use std::ops::Range;

use std::sync::Arc;

use lineage_core::limits::Limits;
use lineage_core::result::{Action, Change, Refresh, Statement, Status};
use lineage_core::schema::ObjectId;
use lineage_core::session::SessionState;
use lineage_core::span::Span;

use crate::lex::{INSERTS, Lexeme, Lexer, Lexical, Splitter, Template, TokenKind};
use crate::source::Source;
use crate::source::shown::shown_text;
use crate::tree::HEAD_WORDS;
use crate::{Dialect, Environment, Tree, Trial, secrets, walk};
pub use client::{ClientState, IsInput};
pub use late::LateBinding;
pub use markers::{Changesets, Markers, Tool};
use repeats::{Pattern, Run, Sample};

/// One script in progress. A clone can analyse its independent statements on another thread.
#[derive(Clone)]
pub struct Script {
    dialect: &'static dyn Dialect,
    settings: ScriptSettings,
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
pub struct ScriptSettings {
    pub lexical: Lexical,
    pub limits: Limits,
    pub wants_refresh: bool,
    pub wants_constants: bool,
    pub wants_text: bool,
}

/// What came of one statement.
pub struct Analysed<'t> {
    pub statement: Statement,
    /// Its SQL, if it has diagnostics or may come to, and can be shown.
    pub text: &'t str,
    /// For a definition, what brings its result up to date at the end of the input.
    pub late: Option<LateBinding>,
}

/// A statement that has been cut out of its script.
#[derive(Clone)]
pub struct Pending<'t> {
    pub sql: &'t str,
    lexemes: Vec<Lexeme>,
    /// The run of INSERTs that it continues. It then has no lexemes yet.
    run: Option<Run>,
    /// It stands under sqlc's header, `-- name: GetUser :one`.
    is_sqlc: bool,
    span: Span,
    end: Span,
}

impl<'t> Pending<'t> {
    /// Whether it leaves the script's state alone, and so can be analysed beside others like it.
    pub fn is_independent(&self) -> bool {
        if self.run.is_some() {
            return true;
        }
        let changes_state = |(index, lexeme): (usize, &Lexeme)| match lexeme.kind {
            TokenKind::Variable | TokenKind::Command => true,
            TokenKind::Symbol => self.is(index, &[":"]),
            TokenKind::Word => {
                self.is(index, &["set_config", "cron"])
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

    /// Where it starts.
    pub fn start(&self) -> Span {
        self.span
    }

    /// Whether its first word is one of `words`.
    pub fn starts_with(&self, words: &[&str]) -> bool {
        self.is(0, words)
    }

    /// Whether it is an INSERT that differs from the one before it only in its constants.
    pub fn is_repeat(&self) -> bool {
        self.run.is_some()
    }

    /// Its SQL, less the constant rows that an INSERT ends in and that are not read. Of a repeat, that is nothing.
    pub fn without_constant_rows(&self) -> &'t str {
        let (read, rest) =
            (self.sql).split_at(self.lexemes.last().map_or(0, |last| last.end as usize));
        let has_rows =
            self.is(0, INSERTS) && read.ends_with(')') && rest.trim_start().starts_with(',');
        if has_rows || self.is_repeat() {
            read
        } else {
            self.sql
        }
    }

    /// Whether it may hold a name such as `shop.public.orders`, which can decide the session's home database.
    pub fn has_three_part_name(&self) -> bool {
        (0..self.lexemes.len()).any(|index| self.is(index, &["."]) && self.is(index + 2, &["."]))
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
        settings: ScriptSettings,
        client: ClientState,
    ) -> Self {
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

    /// Says that the text lies at `start` in `file`, and that earlier statements have left these `lexical` rules.
    pub fn resume_at(&mut self, file: Arc<str>, start: Span, lexical: Lexical) {
        self.client.file = Some(file);
        self.position = start;
        self.client.lexical = lexical;
    }

    /// The lexical rules now in force.
    pub fn lexical(&self) -> Lexical {
        self.client.lexical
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
            is_sqlc: has_sqlc_header(&done[..piece.range.start]),
            span,
            end,
        };
        if pending.is(0, INSERTS) && self.splitter.has_plain_delimiter() && pending.is_independent()
        {
            self.pattern.start_run(sql, &pending.lexemes, rules);
        }
        Some(pending)
    }

    /// How many bytes of the data of COPY the last [`Script::cut`] began by passing over. It says so once.
    pub fn take_data_bytes(&mut self) -> usize {
        self.splitter.take_data_bytes()
    }

    /// Parses and runs a statement.
    pub fn analyse<'t>(
        &mut self,
        pending: Pending<'t>,
        session: &mut SessionState,
    ) -> Analysed<'t> {
        let (sql, lexical) = (pending.sql, self.client.lexical);
        let may_be_secret = self.is_in_secret && !pending.is_independent();
        let (mut statement, late) = self.parse_and_walk(pending, session);
        let defines_routine =
            |change: &Change| matches!(change.action, Action::CreateRoutine { .. });
        if self.settings.wants_constants && statement.changes.iter().any(defines_routine) {
            let is_sql = !statement.body.is_empty();
            statement.digest = Some(digest::of_routine(sql, is_sql, &self.client.lexical));
        }
        // In what was not read, nothing tells where a credential is.
        let is_read = matches!(statement.status, Status::Complete | Status::Partial);
        if self.settings.wants_text && is_read && !may_be_secret {
            statement.text = Some(shown_text(sql, lexical, self.dialect.rules()).into());
        }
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
        let shown = if is_hidden || (statement.diagnostics.is_empty() && late.is_none()) {
            ""
        } else {
            sql
        };
        if self.client.lexical.masks_literals {
            statement.masked_bytes = literal_bytes(shown, has_failed, &self.client.lexical);
        }
        Analysed {
            statement,
            text: shown,
            late,
        }
    }

    /// An INSERT of a run gets the result of an earlier one, where that can stand for it.
    fn parse_and_walk(
        &mut self,
        pending: Pending,
        session: &mut SessionState,
    ) -> (Statement, Option<LateBinding>) {
        let run = pending.run;
        if let Some(repeated) = run.and_then(|run| self.sample.at(run, pending.span, pending.end)) {
            return (repeated, None);
        }
        let (statement, late) = late::walk(self.parse(pending), self.environment(session));
        if let Some(run) = run {
            self.sample.keep(run, &statement);
        }
        (statement, late)
    }

    /// Parses a statement, which has no effect.
    pub fn parse(&self, pending: Pending) -> Tree {
        let Pending {
            sql,
            mut lexemes,
            run,
            is_sqlc,
            span,
            end,
        } = pending;
        let limits = &self.settings.limits;
        if run.is_some() {
            let split = Splitter::default().next(sql, true, &self.client.lexical, limits.tokens);
            lexemes = split.piece.map(|piece| piece.lexemes).unwrap_or_default();
        }
        if sql.len() > limits.statement_bytes {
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
        if is_sqlc {
            source.read_sqlc();
        }
        if !self.client.variables.is_empty() {
            source.substitute(&self.client.variables, limits.statement_bytes);
        }
        Tree::parse(source, sql.len(), end, self.dialect, limits)
    }

    /// Runs a statement of this script or of another, and gives its result.
    pub fn walk(&mut self, tree: &Tree, session: &mut SessionState) -> Statement {
        tree.walk(self.environment(session))
    }

    /// What the function, procedure, trigger or event `id` would do if it ran now. `session` stays as it is.
    pub fn try_body(&mut self, id: ObjectId, session: &mut SessionState) -> Option<Trial> {
        walk::try_body(self.environment(session), id)
    }

    fn environment<'a>(&'a mut self, session: &'a mut SessionState) -> Environment<'a> {
        Environment {
            dialect: self.dialect,
            settings: &self.settings,
            session,
            client: &mut self.client,
        }
    }
}

/// Where the literals and comments of `sql` are. If it `has_failed`, a quote may be missing, so all from the first
/// string on counts.
fn literal_bytes(sql: &str, has_failed: bool, rules: &Lexical) -> Vec<Range<usize>> {
    let comments_in = |gap: Range<usize>| {
        let between = sql.get(gap.clone())?;
        let (start, length) = (gap.end - between.trim_start().len(), between.trim().len());
        (length > 0).then_some(start..start + length)
    };
    let mut literals = Vec::new();
    let mut reached = 0;
    for (kind, range) in Lexer::new(sql, rules) {
        literals.extend(comments_in(reached..range.start));
        reached = range.end;
        match kind {
            TokenKind::String | TokenKind::Invalid(_) if has_failed => {
                literals.push(range.start..sql.len());
                return literals;
            }
            TokenKind::String | TokenKind::Number => literals.push(range),
            _ if Template::starting(&sql[range.clone()])
                .is_some_and(Template::may_hold_literal) =>
            {
                literals.push(range)
            }
            _ => {}
        }
    }
    literals.extend(comments_in(reached..sql.len()));
    literals
}

/// Whether the `comments` before a statement hold `-- name: GetUser :one`, in any kind of comment.
fn has_sqlc_header(comments: &str) -> bool {
    comments.contains("name:")
        && comments.lines().any(|line| {
            let header = line
                .trim_start_matches(['-', '#', '/', '*', ' ', '\t'])
                .strip_prefix("name:");
            let command = header.and_then(|header| header.split_whitespace().nth(1));
            command.is_some_and(|command| command.starts_with(':'))
        })
}
