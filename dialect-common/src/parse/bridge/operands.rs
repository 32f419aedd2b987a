//! Our operands, while sqlparser's tree has placeholders for them.

use std::cell::{Cell, RefCell};

use lineage_core::span::TokenIndex;
use sqlparser::ast;
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Span};

use crate::parse::Parsed;
use crate::source::ParseError;
use crate::syntax::Expr;

/// What cannot pass through sqlparser's tree or its errors, and so waits here.
#[derive(Default)]
pub(super) struct Operands {
    /// The operands of the expressions that sqlparser is reading, with those of the innermost last.
    held: RefCell<Vec<Expr>>,
    /// Where the operand that was last handed over starts.
    last_start: Cell<TokenIndex>,
    /// Why an operand could not be read.
    error: RefCell<Option<Box<ParseError>>>,
}

impl Operands {
    /// Keeps the operand that starts at `start`, or its error, and returns what stands for it in sqlparser.
    pub fn hand_over(
        &self,
        start: TokenIndex,
        operand: Parsed<Expr>,
    ) -> Result<ast::Expr, ParserError> {
        match operand {
            Ok(operand) => {
                let index = self.count();
                self.held.borrow_mut().push(operand);
                self.last_start.set(start);
                Ok(Placeholder { index, start }.into_tree())
            }
            Err(error) => {
                self.error.replace(Some(error));
                Err(ParserError::ParserError(String::new()))
            }
        }
    }

    pub fn take(&self, placeholder: Placeholder) -> Expr {
        let mut held = self.held.borrow_mut();
        held.get_mut(placeholder.index)
            .map(std::mem::take)
            .unwrap_or_default()
    }

    pub fn take_error(&self) -> Option<Box<ParseError>> {
        self.error.take()
    }

    pub fn last_start(&self) -> TokenIndex {
        self.last_start.get()
    }

    pub fn count(&self) -> usize {
        self.held.borrow().len()
    }

    /// Forgets all but the first `count` operands.
    pub fn truncate(&self, count: usize) {
        self.held.borrow_mut().truncate(count);
    }
}

/// Stands for one of our operands in sqlparser's tree, as a NULL whose span holds these two numbers.
#[derive(Clone, Copy)]
pub(super) struct Placeholder {
    /// The operand's index among those that are held.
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
