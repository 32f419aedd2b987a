//! One statement, parsed: the step from tokens to a tree, and the step from a tree to a result.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use lineage_core::analysis::Analysis;
use lineage_core::diagnostics::Category;
use lineage_core::limits::Limits;
use lineage_core::result::{self, StatementKind, Status};
use lineage_core::schema::ObjectId;
use lineage_core::session::SessionState;
use lineage_core::span::Span;

use crate::parse::{Heading, Hooks};
use crate::script::{ClientState, ScriptSettings};
use crate::source::{ParseError, Source};
use crate::syntax::Statement;
use crate::walk::{Variables, Walker};
use crate::{Dialect, stack};

/// How many words [`Dialect::skips`] gets.
pub(crate) const HEAD_WORDS: usize = 16;

/// The routines that one statement runs may together walk this many times `result_size` in tokens and nodes.
const WORK_OF_ROUTINES: usize = 16;

/// A statement with the text that its names point into. It can be kept, and walked again against another schema.
#[derive(Debug)]
pub struct Tree {
    source: Arc<Source>,
    /// Just past its last token.
    end: Span,
    parsed: Result<Statement, Box<ParseError>>,
}

/// All that a walk reads and changes besides its tree.
pub struct Environment<'a> {
    pub dialect: &'static dyn Dialect,
    pub settings: &'a ScriptSettings,
    pub session: &'a mut SessionState,
    pub client: &'a mut ClientState,
}

impl Environment<'_> {
    /// Gives the routines of the statement that begins here their allowance of work.
    pub(crate) fn start_statement(&mut self) {
        let result_size = self.settings.limits.result_size;
        self.session
            .start_statement(result_size.saturating_mul(WORK_OF_ROUTINES));
    }

    /// The same, for a shorter while.
    pub fn reborrow(&mut self) -> Environment<'_> {
        Environment {
            dialect: self.dialect,
            settings: self.settings,
            session: self.session,
            client: self.client,
        }
    }
}

impl Tree {
    /// Parses all of `source`.
    pub(crate) fn of_source(
        source: Source,
        dialect: &'static dyn Dialect,
        limits: &Limits,
    ) -> Self {
        let length = source.text().len();
        let end = source.end_span();
        Self::parse(source, length, end, dialect, limits)
    }

    /// Parses `source`, which has `length` bytes with the rows that its tokens leave out. Nothing else changes.
    pub(crate) fn parse(
        mut source: Source,
        length: usize,
        end: Span,
        dialect: &'static dyn Dialect,
        limits: &Limits,
    ) -> Self {
        source.read_placeholders();
        let head: [&str; HEAD_WORDS] = std::array::from_fn(|place| source.word(place as u32));
        let early = match dialect.skips(&head).filter(|_| !source.has_open_quote()) {
            Some(kind) => Some(
                source
                    .require_one_statement()
                    .map(|()| Statement::Inert(kind)),
            ),
            None if length > limits.statement_bytes => Some(Err(ParseError {
                category: Category::LimitExceeded,
                message: format!(
                    "the statement has more than {} bytes, the limit `statement_bytes`",
                    limits.statement_bytes
                ),
                place: source.end(),
            })),
            None => prepare(&mut source, dialect, limits).err().map(Err),
        };
        if let Some(parsed) = early {
            return Self {
                source: source.into(),
                end,
                parsed: parsed.map_err(Box::new),
            };
        }
        // After an error the hooks may hold a part of the tree, so they too are dropped on a stack that fits it.
        stack::fitting(source.stack_room(), || {
            let hooks = Hooks::new(source, dialect, limits.nesting);
            let parse = || {
                hooks.read(|parser| {
                    let statement = dialect.statement(parser)?;
                    parser.end()?;
                    Ok(statement)
                })
            };
            let parsed = catch_unwind(AssertUnwindSafe(parse));
            Self {
                source: hooks.into_source().into(),
                end,
                parsed: parsed.unwrap_or_else(|_| Err(panicked().into())),
            }
        })
    }

    /// Its syntax, unless it could not be parsed.
    pub fn statement(&self) -> Option<&Statement> {
        self.parsed.as_ref().ok()
    }

    /// Its text and tokens.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Just past its last token.
    pub fn end(&self) -> Span {
        self.end
    }

    /// What results call it.
    pub fn kind(&self) -> StatementKind {
        self.statement()
            .map_or_else(|| Heading::of(&self.source).kind, Statement::kind)
    }

    /// Runs the statement in `environment`, and gives its result.
    pub fn walk(&self, environment: Environment) -> result::Statement {
        self.walk_with(environment, |walker, statement| {
            walker.walk_statement(statement)
        })
        .0
    }

    /// The result of `walk` over this statement of a script, with the routine or view that it has defined.
    pub(crate) fn walk_with(
        &self,
        mut environment: Environment,
        walk: impl FnOnce(&mut Walker, &Statement),
    ) -> (result::Statement, Option<ObjectId>) {
        let span = self.source.start();
        if let Ok(Statement::Inert(kind)) = self.parsed
            && !environment.session.has_journal()
        {
            return (
                result::Statement::empty(kind, Status::Skipped, span, self.end),
                None,
            );
        }
        environment.start_statement();
        let analysis = match self.analyse(environment.reborrow(), None, walk) {
            Ok(((), analysis)) => analysis,
            Err(failed) => return (*failed, None),
        };
        let defined = analysis.defined;
        let finish = AssertUnwindSafe(|| {
            analysis.finish(&*self.source, span, self.end, environment.session)
        });
        let mut result = catch_unwind(finish)
            .unwrap_or_else(|_| self.failed(Analysis::new(false, 0), &panicked()));
        if environment.client.open_branches > 0 {
            let changed = result.changes.iter().filter(|change| !change.temporary);
            let names: BTreeSet<_> = changed.map(|change| change.relation.clone()).collect();
            result.conditional_changes = names.into_iter().collect();
        }
        if let Ok(Statement::Load { loads, .. }) = &self.parsed {
            result.broker = loads
                .iter()
                .find_map(|load| load.broker.as_deref().map(Arc::from));
        }
        (result, defined)
    }

    /// Runs `walk` with these `variables` of a routine in scope. An error is the result of a statement that has failed.
    pub(crate) fn analyse<T>(
        &self,
        environment: Environment,
        variables: Option<&Variables>,
        walk: impl FnOnce(&mut Walker, &Statement) -> T,
    ) -> Result<(T, Analysis), Box<result::Statement>> {
        let Environment {
            dialect,
            settings,
            session,
            client,
        } = environment;
        let mut walker = Walker::new(&self.source, dialect, settings, session, client);
        walker.variables = variables;
        walker.analysis.kind = self.kind();
        let statement = match &self.parsed {
            Ok(statement) => statement,
            Err(error) => return Err(self.failed(walker.finish(true), error).into()),
        };
        walker.analysis.is_inert = statement.is_skipped();
        if !statement.is_skipped()
            && let Some(error) = self.source.macro_error()
        {
            walker
                .analysis
                .diagnose(error.category, None, error.message, error.place);
        }
        let walk = AssertUnwindSafe(|| walk(&mut walker, statement));
        match stack::fitting(self.source.stack_room(), || catch_unwind(walk)) {
            Ok(output) => Ok((output, walker.finish(false))),
            Err(_) => Err(self.failed(walker.finish(true), &panicked()).into()),
        }
    }

    fn failed(&self, analysis: Analysis, error: &ParseError) -> result::Statement {
        analysis.fail(
            error.category,
            error.message.clone(),
            error.place,
            &*self.source,
            self.source.start(),
            self.end,
        )
    }
}

/// Dropping a tree recurses as deep as it nests, on whatever thread has come to hold it.
impl Drop for Tree {
    fn drop(&mut self) {
        // Any statement with no depth will do in its place.
        let parsed =
            std::mem::replace(&mut self.parsed, Ok(Statement::Inert(StatementKind::Other)));
        stack::fitting(self.source.stack_room(), || drop(parsed));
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

/// Readies `source` for the parser.
fn prepare(source: &mut Source, dialect: &dyn Dialect, limits: &Limits) -> Result<(), ParseError> {
    if let Some(error) = dialect.cut_off(source) {
        return Err(error);
    }
    source.measure(limits)?;
    if let Some(text) = dialect.respelled(source) {
        *source = source.with_text(&text);
        source.measure(limits)?;
    }
    Ok(())
}
