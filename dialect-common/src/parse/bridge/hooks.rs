//! The sqlparser dialect of one statement: the dialect's own base, with our operands and operators hooked in.

use std::cell::{Cell, RefCell};
use std::fmt;

use lineage_core::diagnostics::Category;
use lineage_core::span::TokenIndex;
use sqlparser::ast;
use sqlparser::dialect::Dialect as SqlparserDialect;
use sqlparser::parser::{Parser as StockParser, ParserError};
use sqlparser::tokenizer::{Location, Span, TokenWithSpan};

use super::lower::first_token;
use super::tokens::sqlparser_token;
use crate::Dialect;
use crate::dialect::Grammar;
use crate::parse::{Parsed, Parser, Precedence};

use crate::source::{ParseError, Source};
use crate::syntax::{Destination, Expr};

/// What the parsers of one statement share. Hooks take `&self`, so what changes is in cells.
pub(crate) struct Hooks {
    source: Source,
    pub(in crate::parse) dialect: &'static dyn Dialect,
    pub(in crate::parse) grammar: &'static Grammar,
    pub(in crate::parse) depth: Cell<usize>,
    pub(in crate::parse) max_depth: usize,
    /// Only the statement's first tokens are there.
    pub(in crate::parse) is_cut_short: bool,
    /// sqlparser's tree cannot hold our nodes, so it gets a placeholder with an index into this.
    operands: RefCell<Vec<Expr>>,
    /// The first operand of an expression, if it was read before sqlparser came to ask for it.
    read_ahead: Cell<Option<(TokenIndex, Expr)>>,
    /// sqlparser's errors cannot hold ours.
    failure: RefCell<Option<Box<ParseError>>>,
    /// The INTO of the statement's query, which can stand in any of its parentheses or arms.
    pub(in crate::parse) destination: RefCell<Option<Destination>>,
}

impl Hooks {
    pub fn new(
        source: Source,
        dialect: &'static dyn Dialect,
        max_depth: usize,
        is_cut_short: bool,
    ) -> Self {
        Self {
            source,
            dialect,
            grammar: &dialect.rules().grammar,
            depth: Cell::new(0),
            max_depth,
            is_cut_short,
            operands: RefCell::default(),
            read_ahead: Cell::new(None),
            failure: RefCell::default(),
            destination: RefCell::default(),
        }
    }

    #[inline]
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn into_source(self) -> Source {
        self.source
    }

    /// Runs `parse` with a reader at the first token.
    pub fn read<T>(&self, parse: impl FnOnce(&mut Parser) -> T) -> T {
        let token = |place| {
            // A token's line is its place, so that sqlparser's errors say where they are.
            let location = Location::new(u64::from(place) + 1, 1);
            TokenWithSpan::new(
                sqlparser_token(self.source.kind(place), self.source.word(place)),
                Span::new(location, location),
            )
        };
        let tokens = (0..self.source.end()).map(token).collect();
        // `Parser::nested` keeps the depth, for sqlparser's part of the recursion too.
        let mut stock_parser = StockParser::new(self)
            .with_recursion_limit(usize::MAX)
            .with_tokens_with_locations(tokens);
        parse(&mut Parser {
            stock_parser: &mut stock_parser,
            hooks: self,
        })
    }

    pub(super) fn take_operand(&self, placeholder: Placeholder) -> Expr {
        let mut operands = self.operands.borrow_mut();
        operands
            .get_mut(placeholder.index)
            .map(std::mem::take)
            .unwrap_or_default()
    }

    fn hand_over(&self, start: TokenIndex, parsed: Parsed<Expr>) -> Result<ast::Expr, ParserError> {
        let expr = parsed.map_err(|failure| {
            self.failure.replace(Some(failure));
            ParserError::ParserError(String::new())
        })?;
        let mut operands = self.operands.borrow_mut();
        let index = operands.len();
        operands.push(expr);
        Ok(Placeholder { index, start }.into_tree())
    }
}

/// Stands for one of our operands in sqlparser's tree, as a NULL whose span holds these two numbers.
#[derive(Clone, Copy)]
pub(super) struct Placeholder {
    /// The operand's index in [`Hooks::operands`].
    index: usize,
    /// The operand's first token.
    pub start: TokenIndex,
}

impl Placeholder {
    pub fn of(value: &ast::ValueWithSpan) -> Self {
        Self {
            index: value.span.start.line as usize,
            start: value.span.start.column as TokenIndex,
        }
    }

    fn into_tree(self) -> ast::Expr {
        let location = Location::new(self.index as u64, self.start.into());
        ast::Expr::Value(ast::ValueWithSpan {
            value: ast::Value::Null,
            span: Span::new(location, location),
        })
    }
}

impl Parser<'_, '_> {
    /// An expression whose operators all bind tighter than `precedence`.
    pub fn tighter_than(&mut self, precedence: Precedence) -> Parsed<Expr> {
        let start = self.place();
        let first = self.operand()?;
        // Most expressions have no operator, and sqlparser's tree is costly to pass through.
        if self.hooks.precedence_at(self.place()) <= Some(precedence) {
            return Ok(first);
        }
        self.hooks.read_ahead.set(Some((start, first)));
        let level = self.hooks.level(precedence);
        self.stock(|stock| stock.parse_subexpr(level))
    }

    /// `CASE ... END`.
    pub(in crate::parse) fn case(&mut self) -> Parsed<Expr> {
        self.advance();
        self.stock(|stock| stock.parse_case_expr())
    }

    /// Runs one of sqlparser's expression parsers, and brings its tree or its error into our form.
    pub(in crate::parse) fn stock(
        &mut self,
        parse: impl FnOnce(&mut StockParser) -> Result<ast::Expr, ParserError>,
    ) -> Parsed<Expr> {
        let outer_operands = self.hooks.operands.borrow().len();
        let error = match parse(self.stock_parser) {
            Ok(tree) => {
                let expr = self.lower(&tree);
                self.hooks.operands.borrow_mut().truncate(outer_operands);
                return expr;
            }
            Err(error) => error.to_string(),
        };
        if let Some(failure) = self.hooks.failure.take() {
            return Err(failure);
        }
        let line = error
            .rsplit_once("Line: ")
            .and_then(|(_, place)| place.split(',').next()?.parse::<u32>().ok());
        let wanted = error
            .split_once("Expected: ")
            .and_then(|(_, rest)| rest.split_once(", found"));
        let message = format!(
            "expected {}",
            wanted.map_or("an expression", |(wanted, _)| wanted)
        );
        let place = line.map_or(self.source().end(), |line| line - 1);
        Err(Box::new(ParseError {
            category: Category::ParseError,
            message,
            place,
        }))
    }
}

impl Hooks {
    /// The number by which sqlparser knows `precedence`.
    fn level(&self, precedence: Precedence) -> u8 {
        use sqlparser::dialect::Precedence as Level;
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
}

impl SqlparserDialect for Hooks {
    /// Only sqlparser's tokenizer asks this, and it is not used.
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric()
    }

    fn supports_bitwise_shift_operators(&self) -> bool {
        true
    }

    /// A comparison may stand in the lower bound: `a BETWEEN b = c AND d`.
    fn between_low_bound_precedence(&self) -> u8 {
        self.level(Precedence::And)
    }

    fn parse_prefix(
        &self,
        stock_parser: &mut StockParser,
    ) -> Option<Result<ast::Expr, ParserError>> {
        if let Some((start, operand)) = self.read_ahead.take() {
            return Some(self.hand_over(start, Ok(operand)));
        }
        let mut parser = Parser {
            stock_parser,
            hooks: self,
        };
        let start = parser.place();
        // Each part of a CASE is read whole, so that AND and OR are ours there too.
        let operand = match self.source.word(start - 1) {
            "case" | "when" | "then" | "else" => parser.expr(),
            _ => parser.operand(),
        };
        Some(self.hand_over(start, operand))
    }

    fn parse_infix(
        &self,
        stock_parser: &mut StockParser,
        left: &ast::Expr,
        _precedence: u8,
    ) -> Option<Result<ast::Expr, ParserError>> {
        let mut parser = Parser {
            stock_parser,
            hooks: self,
        };
        let operator = parser.own_operator()?;
        let start = first_token(left);
        let expr = parser
            .lower(left)
            .and_then(|left| parser.apply_operator(left, operator));
        Some(self.hand_over(start, expr))
    }

    fn get_next_precedence(&self, stock_parser: &StockParser) -> Option<Result<u8, ParserError>> {
        let precedence = self.precedence_at(stock_parser.index() as TokenIndex);
        Some(Ok(precedence.map_or(0, |precedence| self.level(precedence))))
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").finish_non_exhaustive()
    }
}
