//! The sqlparser dialect of one statement: the dialect's own base, with our operands and operators hooked in.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::fmt;

use lineage_core::diagnostics::Category;
use sqlparser::ast;
use sqlparser::dialect::{Dialect as SqlparserDialect, Precedence};
use sqlparser::parser::{Parser as StockParser, ParserError};
use sqlparser::tokenizer::{Location, Span, TokenWithSpan};

use super::{Parsed, Parser};
use crate::Dialect;
use crate::dialect::Grammar;
use crate::lex::{TokenKind, sqlparser_token};
use crate::source::{ParseError, Source};
use crate::syntax::{Destination, Expr};

/// What the parsers of one statement share. Hooks take `&self`, so what changes is in cells.
pub(crate) struct Hooks {
    source: Source,
    pub(super) dialect: &'static dyn Dialect,
    pub(super) grammar: &'static Grammar,
    pub(super) depth: Cell<usize>,
    pub(super) max_depth: usize,
    /// Only the statement's first tokens are there.
    pub(super) is_cut_short: bool,
    /// sqlparser's tree cannot hold our nodes, so it gets a placeholder with an index into this.
    operands: RefCell<Vec<Expr>>,
    /// The first operand of an expression, if it was read before sqlparser came to ask for it.
    pub(super) read_ahead: Cell<Option<Expr>>,
    /// sqlparser's errors cannot hold ours.
    failure: RefCell<Option<Box<ParseError>>>,
    /// The INTO of the statement's query, which can stand in any of its parentheses or arms.
    pub(super) destination: RefCell<Option<Destination>>,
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

    /// How tightly the operator at `place` binds, or 0 if there is none.
    pub(super) fn precedence_value(&self, place: u32) -> u8 {
        self.precedence_at(place)
            .map_or(0, |precedence| self.prec_value(precedence))
    }

    /// The operand that `placeholder` stands for.
    pub(super) fn take_operand(&self, placeholder: &ast::ValueWithSpan) -> Expr {
        let index = placeholder.span.start.line as usize;
        self.operands
            .borrow_mut()
            .get_mut(index)
            .map(std::mem::take)
            .unwrap_or_default()
    }

    fn hand_over(&self, parsed: Parsed<Expr>) -> Result<ast::Expr, ParserError> {
        let expr = parsed.map_err(|failure| {
            self.failure.replace(Some(failure));
            ParserError::ParserError(String::new())
        })?;
        let mut operands = self.operands.borrow_mut();
        let index = Location::new(operands.len() as u64, 0);
        operands.push(expr);
        Ok(ast::Expr::Value(ast::ValueWithSpan {
            value: ast::Value::Null,
            span: Span::new(index, index),
        }))
    }
}

impl Parser<'_, '_> {
    /// Runs one of sqlparser's expression parsers, and brings its tree or its error into our form.
    pub(super) fn stock(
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

impl SqlparserDialect for Hooks {
    fn dialect(&self) -> TypeId {
        self.dialect.base().dialect()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        self.dialect.base().is_identifier_start(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.dialect.base().is_identifier_part(c)
    }

    /// A comparison may stand in the lower bound: `a BETWEEN b = c AND d`.
    fn between_low_bound_precedence(&self) -> u8 {
        self.prec_value(Precedence::And)
    }

    fn parse_prefix(
        &self,
        stock_parser: &mut StockParser,
    ) -> Option<Result<ast::Expr, ParserError>> {
        Some(self.hand_over(self.read_ahead.take().map_or_else(
            || {
                Parser {
                    stock_parser,
                    hooks: self,
                }
                .operand()
            },
            Ok,
        )))
    }

    fn parse_infix(
        &self,
        stock_parser: &mut StockParser,
        left: &ast::Expr,
        precedence: u8,
    ) -> Option<Result<ast::Expr, ParserError>> {
        let mut parser = Parser {
            stock_parser,
            hooks: self,
        };
        if parser.kind() == TokenKind::Symbol && parser.peek() != "::" {
            return None;
        }
        parser
            .own_infix(left, precedence)
            .transpose()
            .map(|parsed| self.hand_over(parsed))
    }

    fn get_next_precedence(&self, stock_parser: &StockParser) -> Option<Result<u8, ParserError>> {
        Some(Ok(self.precedence_value(stock_parser.index() as u32)))
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks")
            .field("base", &self.dialect.base())
            .finish_non_exhaustive()
    }
}
