//! Operands: names, literals, casts, subqueries, and the subscripts and fields that follow them.

use super::{Parsed, Parser, Precedence};
use crate::lex::TokenKind;
use crate::syntax::{Call, Callee, Expr, Name, Prefix, PrefixKind, Spanned, Subquery};

impl Parser<'_, '_> {
    /// An expression with its tokens.
    pub fn spanned(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        Ok(Spanned {
            expr: self.expr()?,
            tokens: self.since(start),
        })
    }

    /// `[a, b]`, whose elements may be arrays too.
    pub fn array(&mut self) -> Parsed<Expr> {
        self.expect("[")?;
        let element = |parser: &mut Self| {
            if parser.peek() == "[" {
                parser.nested(|inner| inner.with_subscripts_and_fields(Self::array))
            } else {
                parser.expr()
            }
        };
        let elements = if self.peek() == "]" {
            Vec::new()
        } else {
            self.list(element)?
        };
        self.expect("]")?;
        Ok(Expr::implied("array", elements))
    }

    /// `INTERVAL value unit`, where the value is any expression.
    pub fn interval_of_expression(&mut self) -> Parsed<Expr> {
        self.advance();
        let value = self.expr()?;
        if self.kind() != TokenKind::Word {
            return self.expected("a unit of time");
        }
        Ok(Expr::Interval(Box::new(value), self.advance()))
    }

    /// Reads `[i]` or `[i:j]`, and adds i and j to `indexes`.
    pub(super) fn subscript(&mut self, indexes: &mut Vec<Expr>) -> Parsed<()> {
        self.expect("[")?;
        match self.peek() {
            "]" => {}
            ":" => indexes.push(Expr::Default),
            _ => indexes.push(self.expr()?),
        }
        if self.eat(":") {
            let is_open = self.peek() == "]";
            indexes.push(if is_open { Expr::Default } else { self.expr()? });
        }
        self.expect("]")
    }

    /// What can stand between infix operators: `1`, `-a`, `f(a)`, `(a + b)`, `a[1].f`.
    pub(super) fn operand(&mut self) -> Parsed<Expr> {
        self.nested(|parser| parser.with_subscripts_and_fields(Self::primary))
    }

    /// Runs `primary`, and reads any `[i]`, `.f` and `.*` that follow.
    pub(super) fn with_subscripts_and_fields(
        &mut self,
        primary: impl FnOnce(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let mut expr = primary(self)?;
        loop {
            expr = match self.peek() {
                "[" => {
                    let mut indexes = Vec::new();
                    self.subscript(&mut indexes)?;
                    Expr::Subscript(Box::new(expr), indexes)
                }
                "." => {
                    self.advance();
                    let field = if self.eat("*") {
                        None
                    } else {
                        Some(self.label()?)
                    };
                    Expr::Field(Box::new(expr), field)
                }
                _ => return Ok(expr),
            };
        }
    }

    fn primary(&mut self) -> Parsed<Expr> {
        match self.kind() {
            TokenKind::Number => return Ok(Expr::Literal(self.advance())),
            TokenKind::String => return Ok(self.string_literal()),
            _ => {}
        }
        if let Some(own) = self.dialect().operand(self)? {
            return Ok(own);
        }
        match self.kind() {
            TokenKind::Word => self.word_operand(),
            TokenKind::QuotedName => self.name_or_call(),
            TokenKind::Symbol => self.symbol_operand(),
            TokenKind::Parameter => Ok(Expr::Parameter(self.advance())),
            TokenKind::Variable => self.variable(),
            _ => self.expected("an expression"),
        }
    }

    /// `@v` or `@v := value`.
    fn variable(&mut self) -> Parsed<Expr> {
        let variable = self.advance();
        if self.eat(":=") {
            return Ok(Expr::Assign(variable, Box::new(self.expr()?)));
        }
        Ok(Expr::Variable(variable))
    }

    /// A string, with those that continue it (`'a' 'b'`) and its `UESCAPE '!'`.
    pub fn string_literal(&mut self) -> Expr {
        let first = self.advance();
        while (self.kind() == TokenKind::String && self.grammar().joins_strings)
            || (self.peek() == "uescape" && self.kind_ahead(1) == TokenKind::String)
        {
            self.advance();
        }
        Expr::Literal(first)
    }

    fn symbol_operand(&mut self) -> Parsed<Expr> {
        match self.peek() {
            "(" if self.source().holds_query(self.place()) => Ok(Expr::Subquery(
                Subquery::Scalar,
                self.parenthesised_query()?,
            )),
            "(" => {
                self.advance();
                let mut values = self.list(Self::expr)?;
                self.close()?;
                Ok(if values.len() == 1 {
                    values.remove(0)
                } else {
                    Expr::Row(values)
                })
            }
            // Where `?` can be an operator it is lexed as one, but in an operand's place it is a driver's parameter.
            "?" => Ok(Expr::Parameter(self.advance())),
            // psql's `:"name"`, with a variable that is not set. Reading it as a name gives the error that says so.
            ":" if self.kind_ahead(1) == TokenKind::QuotedName => self.name().map(Expr::Name),
            // `:name`.
            ":" if self.placeholder_length().is_some() => {
                self.advance();
                Ok(Expr::Parameter(self.advance()))
            }
            "{" if self.kind_ahead(1) == TokenKind::Word => self.driver_escape(),
            "-" | "+" | "~" | "!" => self.prefixed(1, Precedence::Product),
            _ => self.expected("an expression"),
        }
    }

    /// ODBC's and JDBC's `{d '2020-01-01'}` or `{fn f(a)}`.
    fn driver_escape(&mut self) -> Parsed<Expr> {
        let start = self.place();
        self.advance_by(2);
        let escape = Prefix {
            kind: PrefixKind::Other,
            tokens: self.since(start),
        };
        let value = self.expr()?;
        self.expect("}")?;
        Ok(Expr::Prefix(escape, Box::new(value)))
    }

    /// Moves past the keyword at hand, which stands for `value`.
    fn keyword_value(&mut self, value: Expr) -> Parsed<Expr> {
        self.advance();
        Ok(value)
    }

    fn word_operand(&mut self) -> Parsed<Expr> {
        let word = self.peek();
        let next = self.ahead(1);
        let query_follows = || self.source().holds_query(self.place() + 1);
        match (word, next) {
            (_, ".") => self.name_or_call(),
            ("null", _) => self.keyword_value(Expr::Null),
            ("true" | "false", _) => self.keyword_value(Expr::Boolean(word == "true")),
            ("default", _) if next != "(" => self.keyword_value(Expr::Default),
            ("case", _) => self.case(),
            ("not", _) => {
                self.advance();
                Ok(Expr::Not(Box::new(self.tighter_than(Precedence::Not)?)))
            }
            ("cast" | "try_cast" | "treat", "(") => self.cast(),
            ("exists", "(") => self.subquery(Subquery::Exists),
            ("array", "(") if query_follows() => self.subquery(Subquery::Array),
            ("any" | "some", "(") if query_follows() => self.subquery(Subquery::Any),
            ("all", "(") if query_follows() => self.subquery(Subquery::All),
            ("array", "[") => {
                self.advance();
                self.array()
            }
            ("row", "(") => {
                self.advance();
                Ok(Expr::Row(self.group(Self::expr)?))
            }
            _ if next != "(" && self.dialect().is_niladic(word) => {
                let function = Callee::Written(Name::single(self.advance()));
                Ok(Expr::Call(Box::new(Call::new(function))))
            }
            _ if (next == "(" && !is_clause_word(word)) || self.is_at_ident() => {
                self.name_or_call()
            }
            _ => self.expected("an expression"),
        }
    }

    fn name_or_call(&mut self) -> Parsed<Expr> {
        if let Some(literal) = self.typed_literal() {
            return Ok(literal);
        }
        let name = self.dotted();
        match self.peek() {
            "(" => self.call(name),
            "." if self.ahead(1) == "*" => {
                self.advance_by(2);
                Ok(Expr::Star(name))
            }
            _ => Ok(Expr::Name(name)),
        }
    }

    /// `CAST(value AS type)`.
    fn cast(&mut self) -> Parsed<Expr> {
        self.advance_by(2);
        let value = self.expr()?;
        self.expect("as")?;
        let data_type = self.data_type()?;
        self.close()?;
        Ok(Expr::Cast(Box::new(value), data_type))
    }

    /// A keyword such as EXISTS, and the query in parentheses after it.
    fn subquery(&mut self, kind: Subquery) -> Parsed<Expr> {
        self.advance();
        Ok(Expr::Subquery(kind, self.parenthesised_query()?))
    }
}

/// Words that are no function even before a parenthesis, so that `SELECT a, FROM (...)` is an error.
fn is_clause_word(word: &str) -> bool {
    matches!(
        word,
        "select"
            | "from"
            | "where"
            | "and"
            | "or"
            | "on"
            | "in"
            | "as"
            | "when"
            | "then"
            | "else"
            | "join"
            | "using"
            | "having"
            | "union"
            | "intersect"
            | "distinct"
            | "limit"
            | "table"
            | "with"
    )
}
