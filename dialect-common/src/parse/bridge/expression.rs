//! The two ways into sqlparser: its loop over operators, and its CASE.

use lineage_core::diagnostics::Category;
use sqlparser::ast;
use sqlparser::parser::{Parser as Sqlparser, ParserError};

use crate::parse::{Parsed, Parser, Precedence};
use crate::syntax::Expr;

impl Parser<'_, '_> {
    /// An expression whose operators all bind tighter than `precedence`.
    pub fn tighter_than(&mut self, precedence: Precedence) -> Parsed<Expr> {
        let start = self.place();
        let first = self.operand()?;
        // Most expressions have no operator, and need not pass through sqlparser's tree.
        let next = self.hooks.precedence_at(self.place());
        if next.is_none_or(|next| next <= precedence) {
            return Ok(first);
        }
        self.hooks.first_operand.set(Some((start, first)));
        let level = self.hooks.level(precedence);
        self.run_sqlparser(
            |sqlparser| sqlparser.parse_subexpr(level),
            Self::missing_from_operator,
        )
    }

    /// `CASE ... END`.
    pub(in crate::parse) fn case(&mut self) -> Parsed<Expr> {
        self.advance();
        self.run_sqlparser(
            |sqlparser| sqlparser.parse_case_expr(),
            Self::missing_from_case,
        )
    }

    /// Runs `parse`, and lowers its tree.
    ///
    /// sqlparser's errors are only text. It stops at the token that it cannot use, so `missing` can tell from the
    /// tokens before that one what should have come.
    fn run_sqlparser(
        &mut self,
        parse: impl FnOnce(&mut Sqlparser) -> Result<ast::Expr, ParserError>,
        missing: fn(&Self) -> &'static str,
    ) -> Parsed<Expr> {
        let operands = &self.hooks.operands;
        let outer_operands = operands.count();
        let Ok(tree) = parse(self.cursor.sqlparser) else {
            return match operands.take_error() {
                Some(error) => Err(error),
                None => self.fail(Category::ParseError, &format!("expected {}", missing(self))),
            };
        };
        let expr = self.lower(&tree);
        operands.truncate(outer_operands);
        expr
    }

    /// Only IS and BETWEEN can lack a keyword. The other operators are recognised only when they are whole.
    fn missing_from_operator(&self) -> &'static str {
        match self.source().word(self.place() - 1) {
            "is" | "not" => "NULL, TRUE, FALSE, UNKNOWN, DISTINCT FROM, JSON or NORMALIZED",
            "nfc" | "nfd" | "nfkc" | "nfkd" => "NORMALIZED",
            "with" | "without" => "UNIQUE",
            _ => "AND",
        }
    }

    /// The keyword before the last part of a CASE tells which must follow that part.
    fn missing_from_case(&self) -> &'static str {
        match self.source().word(self.hooks.operands.last_start() - 1) {
            "case" => "WHEN",
            "when" => "THEN",
            _ => "END",
        }
    }
}
