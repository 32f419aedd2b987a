//! Expressions: the operands and operators that sqlparser's loop calls back for, and AND and OR above it.

use lineage_core::span::TokenIndex;
use sqlparser::ast;
use sqlparser::dialect::{Dialect as _, Precedence};

use super::{Hooks, Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{Call, Callee, Expr, Name, Spanned, Subquery};

impl Parser<'_, '_> {
    pub fn spanned(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        Ok(Spanned {
            expr: self.expr()?,
            tokens: self.since(start),
        })
    }

    /// AND is read here, since a predicate's text is the conjunct that holds the column.
    pub fn expr(&mut self) -> Parsed<Expr> {
        let first = self.conjunction()?;
        if !self.is_at_logical("or", "||") && self.peek() != "xor" {
            return Ok(first);
        }
        let (mut operands, mut is_or) = (vec![first], true);
        while self.is_at_logical("or", "||")
            || (self.peek() == "xor" && self.grammar().logical_symbols)
        {
            is_or &= self.peek() != "xor";
            self.advance();
            operands.push(self.conjunction()?);
        }
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ if is_or => Expr::Or(operands),
            _ => Expr::Operation(operands),
        })
    }

    /// An expression whose operators all bind tighter than `precedence`.
    pub fn tighter_than(&mut self, precedence: Precedence) -> Parsed<Expr> {
        let (first, precedence) = (self.operand()?, self.hooks.prec_value(precedence));
        // Most expressions have no operator, and sqlparser's tree is costly to pass through.
        if self.hooks.precedence_value(self.place()) <= precedence {
            return Ok(first);
        }
        self.hooks.read_ahead.set(Some(first));
        self.stock(|stock| stock.parse_subexpr(precedence))
    }

    /// `[a, b]`, whose elements may be arrays too.
    pub fn array(&mut self) -> Parsed<Expr> {
        self.expect("[")?;
        let element = |parser: &mut Self| {
            if parser.peek() == "[" {
                parser.nested(|inner| inner.postfixed(Self::array))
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
        self.advance();
        Ok(Expr::Operation(vec![value]))
    }

    /// What stands between the brackets of `a[i]` or `a[i:j]`.
    pub(super) fn subscript(&mut self, indexes: &mut Vec<Expr>) -> Parsed<()> {
        self.expect("[")?;
        if !matches!(self.peek(), ":" | "]") {
            indexes.push(self.expr()?);
        }
        if self.eat(":") && self.peek() != "]" {
            indexes.push(self.expr()?);
        }
        self.expect("]")
    }

    /// What sqlparser's loop takes for an operand.
    pub(super) fn operand(&mut self) -> Parsed<Expr> {
        self.nested(|parser| parser.postfixed(Self::primary))
    }

    /// An operator that sqlparser lacks or would read a subquery or a type for. `None` leaves it to sqlparser.
    pub(super) fn own_infix(&mut self, left: &ast::Expr, precedence: u8) -> Parsed<Option<Expr>> {
        let right = |parser: &mut Self| parser.stock(|stock| stock.parse_subexpr(precedence));
        if let Some(operator) = self.dialect().operator(self.source(), self.place()) {
            let mut operands = vec![self.lower(left)?];
            self.advance_to(self.place() + operator.words);
            if operator.has_right_operand {
                operands.push(right(self)?);
            }
            return Ok(Some(match operator.function {
                Some(function) => Expr::implied(function, operands),
                None => Expr::Operation(operands),
            }));
        }
        let negated = self.peek() == "not";
        let word = self.place() + u32::from(negated);
        Ok(Some(
            match (self.source().word(word), self.source().word(word + 1)) {
                ("::", _) => {
                    self.advance();
                    Expr::Cast(Box::new(self.lower(left)?), self.data_type()?)
                }
                ("collate", _) => {
                    self.advance();
                    self.dotted();
                    Expr::Collate(Box::new(self.lower(left)?))
                }
                ("in", _) => {
                    self.advance_to(word + 1);
                    let operand = self.lower(left)?;
                    self.nested(|parser| parser.in_list(operand, negated))?
                }
                // sqlparser passes over a NULL here.
                ("regexp" | "rlike", "null") => {
                    self.advance_to(word + 1);
                    Expr::Operation(vec![self.lower(left)?, right(self)?])
                }
                ("between", "symmetric" | "asymmetric") => {
                    self.advance_to(word + 2);
                    let low = self.tighter_than(Precedence::And)?;
                    self.expect("and")?;
                    Expr::Operation(vec![self.lower(left)?, low, right(self)?])
                }
                _ => return Ok(None),
            },
        ))
    }

    fn conjunction(&mut self) -> Parsed<Expr> {
        let conjunct = |parser: &mut Self| {
            let start = parser.place();
            parser.tighter_than(Precedence::And).map(|expr| Spanned {
                expr,
                tokens: parser.since(start),
            })
        };
        let first = conjunct(self)?;
        if !self.is_at_logical("and", "&&") {
            return Ok(first.expr);
        }
        let mut conjuncts = vec![first];
        while self.is_at_logical("and", "&&") {
            self.advance();
            conjuncts.push(conjunct(self)?);
        }
        Ok(Expr::And(conjuncts))
    }

    fn is_at_logical(&self, word: &str, symbol: &str) -> bool {
        let token = self.peek();
        (token == word && !self.hooks.is_label(self.place()))
            || (token == symbol && self.grammar().logical_symbols)
    }

    fn in_list(&mut self, operand: Expr, negated: bool) -> Parsed<Expr> {
        if self.source().holds_query(self.place()) {
            return Ok(Expr::In {
                operand: Box::new(operand),
                query: self.parenthesised_query()?,
                negated,
            });
        }
        let mut operands = vec![operand];
        self.expect("(")?;
        self.list(|parser| {
            operands
                .extend(Some(parser.expr()?).filter(|value| !matches!(value, Expr::Literal(_))));
            Ok(())
        })?;
        self.close()?;
        Ok(Expr::Operation(operands))
    }

    /// What `primary` reads, with the subscripts and fields after it.
    fn postfixed(&mut self, primary: impl FnOnce(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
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
                    Expr::Field(
                        Box::new(expr),
                        if self.eat("*") {
                            None
                        } else {
                            Some(self.label()?)
                        },
                    )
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
            TokenKind::Parameter => self.constant(1),
            TokenKind::Variable => {
                let variable = self.advance();
                Ok(if self.eat(":=") {
                    Expr::Assign(variable, Box::new(self.expr()?))
                } else {
                    Expr::Variable(variable)
                })
            }
            _ => self.expected("an expression"),
        }
    }

    /// Moves past `count` tokens that name no column.
    pub fn constant(&mut self, count: u32) -> Parsed<Expr> {
        self.advance_to(self.place() + count);
        Ok(Expr::Constant)
    }

    /// Strings that follow each other are one.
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
            // A driver's or a client's placeholder.
            "?" => self.constant(1),
            ":" if self.kind_ahead(1) == TokenKind::QuotedName => self.name().map(Expr::Name),
            ":" if self.source().is_adjacent(self.place() + 1)
                && self.kind_ahead(1) != TokenKind::Symbol =>
            {
                self.constant(2)
            }
            "-" | "+" | "~" | "!" => self.prefixed(1, Precedence::MulDivModOp),
            _ => self.expected("an expression"),
        }
    }

    /// The operand of a prefix operator that is `count` tokens long.
    pub fn prefixed(&mut self, count: u32, precedence: Precedence) -> Parsed<Expr> {
        self.advance_to(self.place() + count);
        Ok(Expr::Operation(vec![self.tighter_than(precedence)?]))
    }

    fn word_operand(&mut self) -> Parsed<Expr> {
        let (word, next) = (self.peek(), self.ahead(1));
        match (word, next) {
            (_, ".") => self.name_or_call(),
            ("null" | "true" | "false", _) => self.constant(1),
            ("default", _) if next != "(" => self.constant(1),
            ("case", _) => {
                self.advance();
                self.stock(|stock| stock.parse_case_expr())
            }
            ("not", _) => {
                self.advance();
                Ok(Expr::Not(Box::new(
                    self.tighter_than(Precedence::UnaryNot)?,
                )))
            }
            ("cast" | "try_cast" | "treat", "(") => self.cast(),
            ("exists", "(") => self.subquery(Subquery::Exists),
            ("array", "(") if self.source().holds_query(self.place() + 1) => {
                self.subquery(Subquery::Array)
            }
            ("any" | "some", "(") if self.source().holds_query(self.place() + 1) => {
                self.subquery(Subquery::Any)
            }
            ("all", "(") if self.source().holds_query(self.place() + 1) => {
                self.subquery(Subquery::All)
            }
            ("array", "[") => {
                self.advance();
                self.array()
            }
            ("row", "(") => {
                self.advance();
                Ok(Expr::Row(self.group(Self::expr)?))
            }
            _ if next != "(" && self.dialect().is_niladic(word) => Ok(Expr::Call(Box::new(
                Call::new(Callee::Written(Name::single(self.advance()))),
            ))),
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
            "." if self.ahead(1) == "*" => self.constant(2).map(|_| Expr::Star(name)),
            _ => Ok(Expr::Name(name)),
        }
    }

    fn cast(&mut self) -> Parsed<Expr> {
        self.advance_to(self.place() + 2);
        let value = self.expr()?;
        self.expect("as")?;
        let data_type = self.data_type()?;
        self.close()?;
        Ok(Expr::Cast(Box::new(value), data_type))
    }

    fn subquery(&mut self, kind: Subquery) -> Parsed<Expr> {
        self.advance();
        Ok(Expr::Subquery(kind, self.parenthesised_query()?))
    }
}

impl Hooks {
    /// Whether the token at `place` would make what stands before it part of a larger expression.
    pub(super) fn continues_expression(&self, place: TokenIndex) -> bool {
        matches!(self.source().word(place), "." | "[") || self.precedence_at(place).is_some()
    }

    /// `SELECT a is, b like FROM t`: with no operand after it, a word names the item.
    fn is_label(&self, place: TokenIndex) -> bool {
        matches!(self.source().word(place + 1), "," | "from")
            && self.dialect.is_bare_label(self.source().word(place))
    }

    /// The precedence of the operator at `place`, if there is one.
    ///
    /// sqlparser's own table has the words of all its dialects, and would take the alias in `SELECT a div` for one.
    pub(super) fn precedence_at(&self, place: TokenIndex) -> Option<Precedence> {
        let source = self.source();
        match source.kind(place) {
            TokenKind::Symbol => match source.word(place) {
                "," | ")" | "(" | "]" | "[" | "}" | "{" | ":" | ";" | "." | "=>" | ":=" | "*/"
                | "/*+" | "!" => None,
                "=" | "<" | ">" | "<=" | ">=" | "<>" | "!=" | "<=>" => Some(Precedence::Eq),
                "+" | "-" => Some(Precedence::PlusMinus),
                "*" | "/" | "%" => Some(Precedence::MulDivModOp),
                "::" => Some(Precedence::DoubleColon),
                "||" if self.grammar.logical_symbols => Some(Precedence::Or),
                "&&" if self.grammar.logical_symbols => Some(Precedence::And),
                _ => Some(Precedence::PgOther),
            },
            TokenKind::Word if self.is_label(place) => None,
            TokenKind::Word => {
                if let Some(operator) = self.dialect.operator(source, place) {
                    return Some(operator.precedence);
                }
                let word = place + u32::from(source.word(place) == "not");
                match (source.word(word), source.word(word + 1)) {
                    ("in", "(") | ("between", _) => Some(Precedence::Between),
                    ("like", _) | ("similar", "to") => Some(Precedence::Like),
                    (pattern @ ("ilike" | "regexp" | "rlike"), _)
                        if self.dialect.is_reserved(pattern) =>
                    {
                        Some(Precedence::Like)
                    }
                    _ if word > place => None,
                    ("and", _) => Some(Precedence::And),
                    ("or", _) => Some(Precedence::Or),
                    ("xor", _) if self.grammar.logical_symbols => Some(Precedence::Or),
                    ("is", _) => Some(Precedence::Is),
                    ("overlaps", "(" | "row") => Some(Precedence::Like),
                    ("at", "time") if source.word(word + 2) == "zone" => Some(Precedence::AtTz),
                    ("collate", _) => Some(Precedence::DoubleColon),
                    _ => None,
                }
            }
            _ => None,
        }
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
