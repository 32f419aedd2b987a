//! Function calls.

use super::call_syntax::standard_syntax;
use super::{CallSyntax, Follows, Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{Call, Callee, Expr, Name, Subquery};

impl Parser<'_, '_> {
    /// The call of `name`, from its opening parenthesis on.
    pub fn call(&mut self, name: Name) -> Parsed<Expr> {
        let syntax = self.call_syntax(name);
        let mut call = Call::new(Callee::Written(name));
        self.expect("(")?;
        if self.eat("distinct") {
            call.has_aggregate_syntax = true;
            call.is_distinct = true;
            call.args = self.dialect().options_after("distinct", self)?;
        } else if self.peek() == "all" && self.ahead(1) != "(" {
            self.advance();
        }
        if self.eat("*") {
            call.has_aggregate_syntax = true;
        } else {
            self.arguments(syntax, &mut call)?;
        }
        if self.eat_all("order by") {
            call.has_aggregate_syntax = true;
            call.order_by = self.sort_expressions()?;
        }
        self.trailing_options(syntax, &mut call.args)?;
        self.close()?;
        call.tokens = self.since(name.first);
        if self.kind() == TokenKind::Word {
            self.call_suffixes(&mut call)?;
        }
        Ok(Expr::Call(Box::new(call)))
    }

    /// Adds arguments to `call`, up to a closing parenthesis or a keyword that `syntax` does not have.
    pub(super) fn arguments(&mut self, syntax: &CallSyntax, call: &mut Call) -> Parsed<()> {
        let has_first = self.leading_options(syntax, &mut call.args)?;
        if !has_first && self.peek() != ")" && !self.is_at("order by") {
            self.argument(call)?;
        }
        // A keyword may take the comma before it: `xmlroot(a, VERSION '1')`, `normalize(a, NFC)`.
        self.trailing_options(syntax, &mut call.args)?;
        while self.eat(",") {
            self.argument(call)?;
            self.trailing_options(syntax, &mut call.args)?;
        }
        Ok(())
    }

    /// Only a built-in function has keywords among its arguments, so `s.trim(a)` has none.
    fn call_syntax(&self, name: Name) -> &'static CallSyntax {
        if name.parts > 1 {
            return &CallSyntax::PLAIN;
        }
        let word = self.source().word(name.first);
        self.dialect()
            .call_syntax(word)
            .unwrap_or_else(|| standard_syntax(word))
    }

    /// Reads the keywords before the first argument, and says whether they took its place.
    ///
    /// They do in `extract(DAY FROM a)` and `xmlelement(NAME n, a)`, but not in `trim(BOTH a)`.
    fn leading_options(&mut self, syntax: &CallSyntax, args: &mut Vec<Expr>) -> Parsed<bool> {
        if syntax.starts_with_unit && self.kind() != TokenKind::Symbol {
            self.advance();
            return Ok(true);
        }
        while let Some(&(_, follows)) = syntax.leading.iter().find(|(phrase, _)| self.is_at(phrase))
        {
            self.phrase(syntax.leading, args)?;
            if follows != Follows::Nothing {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the keywords after an argument, and adds the values among them to `args`.
    fn trailing_options(&mut self, syntax: &CallSyntax, args: &mut Vec<Expr>) -> Parsed<()> {
        while self.peek() != ")" {
            if !self.phrase(syntax.trailing, args)? && !self.eat_null_treatment() {
                break;
            }
        }
        Ok(())
    }

    fn eat_null_treatment(&mut self) -> bool {
        self.eat_any_phrase(&["ignore nulls", "respect nulls"])
    }

    /// Adds one argument to `call`: `a`, `name => a` or `VARIADIC a`.
    fn argument(&mut self, call: &mut Call) -> Parsed<()> {
        if self.eat_reserved("variadic") {
            call.is_variadic = true;
        }
        if self.kind().is_name() && matches!(self.ahead(1), "=>" | ":=") {
            call.arg_names.push((call.args.len(), self.place()));
            self.advance_by(2);
        }
        let value = match self.peek() {
            // `JSON_ARRAY(SELECT ...)`.
            "select" | "with" => Expr::Subquery(Subquery::Array, Box::new(self.query()?)),
            _ => self.expr()?,
        };
        call.args.push(value);
        Ok(())
    }

    /// What may follow the parentheses: WITHIN GROUP, FILTER, IGNORE NULLS and OVER.
    fn call_suffixes(&mut self, call: &mut Call) -> Parsed<()> {
        if self.eat_all("within group (") {
            // The values of an ordered-set aggregate are those that it sorts.
            self.expect("order by")?;
            call.args.extend(self.sort_expressions()?);
            self.close()?;
            call.has_aggregate_syntax = true;
        }
        if self.eat_all("filter ( where") {
            call.filter = Some(self.expr()?);
            self.close()?;
            call.has_aggregate_syntax = true;
        }
        // `nth_value(a, 2) FROM FIRST OVER w`, and not `SELECT f(a) FROM first`.
        if matches!(
            (self.peek(), self.ahead(1), self.ahead(2)),
            ("from", "first" | "last", "over" | "respect" | "ignore")
        ) {
            self.advance_by(2);
        }
        self.eat_null_treatment();
        call.over = self.after("over", Self::window_or_name)?;
        Ok(())
    }
}
