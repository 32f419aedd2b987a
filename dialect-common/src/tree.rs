//! One statement, parsed: the step from tokens to a tree, and the step from a tree to a result.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use lineage_core::analysis::Analysis;
use lineage_core::diagnostics::Category;
use lineage_core::limits::Limits;
use lineage_core::result::{self, Status};
use lineage_core::session::SessionState;
use lineage_core::span::Span;

use crate::parse::{Heading, Hooks};
use crate::script::{ClientState, ScriptSettings};
use crate::source::{ParseError, Source};
use crate::syntax::Statement;
use crate::walk::Walker;
use crate::{Dialect, stack};

/// How many words [`Dialect::skips`] gets.
pub(crate) const HEAD_WORDS: usize = 16;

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

impl Tree {
    /// Parses `source`, which has `length` bytes with the rows that its tokens leave out. Nothing else changes.
    pub(crate) fn parse(
        mut source: Source,
        length: usize,
        end: Span,
        dialect: &'static dyn Dialect,
        limits: &Limits,
    ) -> Self {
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
            None => source.measure(limits).err().map(Err),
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

    /// Runs the statement in `environment`, and gives its result.
    pub fn walk(&self, environment: Environment) -> result::Statement {
        let (source, span) = (&*self.source, self.source.start());
        if let Ok(Statement::Inert(kind)) = self.parsed {
            return result::Statement::empty(kind, Status::Skipped, span, self.end);
        }
        let Environment {
            dialect,
            settings,
            session,
            client,
        } = environment;
        let mut walker = Walker::new(&self.source, dialect, settings, session, client);
        let panic;
        let failure = match &self.parsed {
            Err(error) => {
                walker.analysis.kind = Heading::of(source).kind;
                Some(&**error)
            }
            Ok(statement) => {
                walker.analysis.kind = statement.kind();
                walker.analysis.is_inert = statement.is_skipped();
                let walk = AssertUnwindSafe(|| walker.walk_statement(statement));
                panic = stack::fitting(source.stack_room(), || catch_unwind(walk))
                    .err()
                    .map(|_| panicked());
                panic.as_ref()
            }
        };
        let analysis = walker.finish(failure.is_some());
        let fail = |analysis: Analysis, error: &ParseError| {
            analysis.fail(
                error.category,
                error.message.clone(),
                error.place,
                source,
                span,
                self.end,
            )
        };
        match failure {
            Some(error) => fail(analysis, error),
            None => catch_unwind(AssertUnwindSafe(|| {
                analysis.finish(source, span, self.end, session)
            }))
            .unwrap_or_else(|_| fail(Analysis::new(false, 0), &panicked())),
        }
    }
}

/// Dropping a tree recurses as deep as it nests, on whatever thread has come to hold it.
impl Drop for Tree {
    fn drop(&mut self) {
        let parsed = std::mem::replace(
            &mut self.parsed,
            Ok(Statement::Inert(result::StatementKind::Other)),
        );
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
