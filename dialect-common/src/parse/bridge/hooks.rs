//! The sqlparser dialect of one statement, through which sqlparser calls back to us.

use std::cell::{Cell, RefCell};
use std::fmt;

use lineage_core::span::TokenIndex;
use sqlparser::ast;
use sqlparser::dialect::{Dialect as SqlparserDialect, Precedence as Level};
use sqlparser::parser::{Parser as Sqlparser, ParserError};

use super::lower::first_token;
use super::operands::Operands;
use super::tokens::{Cursor, sqlparser_tokens};
use crate::Dialect;
use crate::dialect::Grammar;
use crate::parse::{Parser, Precedence};
use crate::source::Source;
use crate::syntax::{Destination, Expr};

/// What the parsers of one statement share. sqlparser calls its hooks with `&self`, so what changes is in cells.
pub(crate) struct Hooks {
    source: Source,
    pub(in crate::parse) dialect: &'static dyn Dialect,
    pub(in crate::parse) grammar: &'static Grammar,
    /// How many calls of [`Parser::nested`] are under way.
    pub(in crate::parse) depth: Cell<usize>,
    pub(in crate::parse) max_depth: usize,
    /// The INTO of the statement's query, which can stand in any of its parentheses or arms.
    pub(in crate::parse) destination: RefCell<Option<Destination>>,
    pub(super) operands: Operands,
    /// The `a` of `a + b` and where it starts. It is read before sqlparser is started, which then asks for it.
    pub(super) first_operand: Cell<Option<(TokenIndex, Expr)>>,
}

impl Hooks {
    pub fn new(source: Source, dialect: &'static dyn Dialect, max_depth: usize) -> Self {
        Self {
            source,
            dialect,
            grammar: &dialect.rules().grammar,
            depth: Cell::new(0),
            max_depth,
            destination: RefCell::default(),
            operands: Operands::default(),
            first_operand: Cell::new(None),
        }
    }

    #[inline]
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn into_source(self) -> Source {
        self.source
    }

    /// Runs `parse` with a parser at the first token.
    pub fn read<T>(&self, parse: impl FnOnce(&mut Parser) -> T) -> T {
        // `Parser::nested` limits the depth, for sqlparser's part of the recursion too.
        let mut sqlparser = Sqlparser::new(self)
            .with_recursion_limit(usize::MAX)
            .with_tokens_with_locations(sqlparser_tokens(&self.source));
        parse(&mut self.parser_on(&mut sqlparser))
    }

    /// The number by which sqlparser knows `precedence`.
    pub(super) fn level(&self, precedence: Precedence) -> u8 {
        self.prec_value(match precedence {
            Precedence::Or => Level::Or,
            Precedence::And => Level::And,
            Precedence::Not => Level::UnaryNot,
            Precedence::Is => Level::Is,
            Precedence::Like => Level::Like,
            Precedence::Comparison => Level::Eq,
            Precedence::OtherSymbol => Level::PgOther,
            Precedence::Sum => Level::PlusMinus,
            Precedence::Product => Level::MulDivModOp,
            Precedence::AtTimeZone => Level::AtTz,
            Precedence::Cast => Level::DoubleColon,
        })
    }

    /// Our parser, at the position that `sqlparser` holds.
    fn parser_on<'r, 'p>(&'r self, sqlparser: &'r mut Sqlparser<'p>) -> Parser<'r, 'p> {
        Parser {
            cursor: Cursor { sqlparser },
            hooks: self,
        }
    }
}

impl SqlparserDialect for Hooks {
    /// Reads the operand that sqlparser has come to.
    fn parse_prefix(&self, sqlparser: &mut Sqlparser) -> Option<Result<ast::Expr, ParserError>> {
        if let Some((start, operand)) = self.first_operand.take() {
            return Some(self.operands.hand_over(start, Ok(operand)));
        }
        let mut parser = self.parser_on(sqlparser);
        let start = parser.place();
        // Each part of a CASE is read whole, so that AND and OR are ours there too.
        let operand = match self.source.word(start - 1) {
            "case" | "when" | "then" | "else" => parser.expr(),
            _ => parser.operand(),
        };
        Some(self.operands.hand_over(start, operand))
    }

    /// Reads the operator after `left`, if it is one of ours. `None` leaves it to sqlparser.
    fn parse_infix(
        &self,
        sqlparser: &mut Sqlparser,
        left: &ast::Expr,
        _precedence: u8,
    ) -> Option<Result<ast::Expr, ParserError>> {
        let mut parser = self.parser_on(sqlparser);
        let operator = parser.own_operator()?;
        let expr = parser
            .lower(left)
            .and_then(|left| parser.apply_operator(left, operator));
        Some(self.operands.hand_over(first_token(left), expr))
    }

    fn get_next_precedence(&self, sqlparser: &Sqlparser) -> Option<Result<u8, ParserError>> {
        Some(Ok(
            match self.precedence_at(sqlparser.index() as TokenIndex) {
                Some(precedence) => self.level(precedence),
                None => self.prec_unknown(),
            },
        ))
    }

    /// A comparison may stand in the lower bound: `a BETWEEN b = c AND d`.
    fn between_low_bound_precedence(&self) -> u8 {
        self.level(Precedence::And)
    }

    fn supports_bitwise_shift_operators(&self) -> bool {
        true
    }

    // Every dialect must have these two, but only sqlparser's tokenizer calls them, and it is not used.

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric()
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").finish_non_exhaustive()
    }
}
