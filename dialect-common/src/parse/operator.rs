//! Operators: how tightly each binds, and the infix ones that we read ourselves.

use lineage_core::span::TokenIndex;

use super::{Hooks, Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{
    Between, Chain, Expr, InList, Infix, InfixKind, IsTest, Like, LikeKind, Prefix, PrefixKind,
    Spanned,
};

/// How tightly an operator binds, from the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Or,
    And,
    Not,
    Is,
    Like,
    /// `=`, `<`, BETWEEN and IN.
    Comparison,
    /// Any symbol that has no level of its own: `||`, `->`, `@>`.
    OtherSymbol,
    /// `+` and `-`.
    Sum,
    /// `*`, `/` and `%`.
    Product,
    AtTimeZone,
    /// `::` and COLLATE.
    Cast,
}

/// An operator of a dialect's own that is made of words: `a DIV b`, `a NOTNULL`.
#[derive(Clone, Copy, Debug)]
pub struct WordOperator {
    /// How many tokens it has.
    pub length: u32,
    pub precedence: Precedence,
    pub form: OperatorForm,
}

/// The expression that a [`WordOperator`] makes.
#[derive(Clone, Copy, Debug)]
pub enum OperatorForm {
    /// A right operand follows.
    Infix(InfixKind),
    /// `a NOTNULL` is `a IS NOT NULL`.
    Is { test: IsTest, negated: bool },
    /// `a AT LOCAL` is `timezone(a)`.
    Call(&'static str),
}

impl WordOperator {
    pub const fn infix(length: u32, precedence: Precedence, kind: InfixKind) -> Self {
        Self {
            length,
            precedence,
            form: OperatorForm::Infix(kind),
        }
    }

    pub const fn is(length: u32, test: IsTest, negated: bool) -> Self {
        Self {
            length,
            precedence: Precedence::Is,
            form: OperatorForm::Is { test, negated },
        }
    }
}

/// An infix or postfix operator that sqlparser lacks, or for which it would read a type or a subquery by itself.
#[derive(Clone, Copy)]
pub(super) enum OwnOperator {
    Words(WordOperator),
    /// `a::int`.
    Cast,
    Collate,
    In,
    /// `a REGEXP NULL`, where sqlparser would skip the NULL.
    RegexpNull,
    /// `BETWEEN SYMMETRIC` or `BETWEEN ASYMMETRIC`.
    QualifiedBetween,
}

impl Parser<'_, '_> {
    pub fn expr(&mut self) -> Parsed<Expr> {
        let first = self.conjunction()?;
        if self.or_operator().is_none() {
            return Ok(first);
        }
        let mut chain = Chain {
            first,
            rest: Default::default(),
        };
        while let Some(kind) = self.or_operator() {
            let start = self.advance();
            let tokens = self.since(start);
            chain
                .rest
                .push((Infix { kind, tokens }, self.conjunction()?));
        }
        if chain.rest.iter().any(|(or, _)| or.kind == InfixKind::Xor) {
            return Ok(Expr::Chain(Box::new(chain)));
        }
        let rest = chain.rest.into_iter().map(|(_, operand)| operand);
        Ok(Expr::Or(std::iter::once(chain.first).chain(rest).collect()))
    }

    /// A prefix operator of `length` tokens, and its operand.
    pub fn prefixed(&mut self, length: u32, precedence: Precedence) -> Parsed<Expr> {
        let kind = match self.peek() {
            "+" => PrefixKind::Plus,
            "-" => PrefixKind::Minus,
            "~" => PrefixKind::BitNot,
            _ => PrefixKind::Other,
        };
        let start = self.place();
        self.advance_by(length);
        let tokens = self.since(start);
        let operand = self.tighter_than(precedence)?;
        Ok(Expr::Prefix(Prefix { kind, tokens }, Box::new(operand)))
    }

    /// The operator at hand, if it is one that we read and sqlparser does not.
    pub(super) fn own_operator(&self) -> Option<OwnOperator> {
        if self.kind() == TokenKind::Symbol {
            return (self.peek() == "::").then_some(OwnOperator::Cast);
        }
        if let Some(operator) = self.dialect().operator(self.source(), self.place()) {
            return Some(OwnOperator::Words(operator));
        }
        let after_not = u32::from(self.peek() == "not");
        match (self.ahead(after_not), self.ahead(after_not + 1)) {
            ("collate", _) => Some(OwnOperator::Collate),
            ("in", _) => Some(OwnOperator::In),
            ("regexp" | "rlike", "null") => Some(OwnOperator::RegexpNull),
            ("between", "symmetric" | "asymmetric") => Some(OwnOperator::QualifiedBetween),
            _ => None,
        }
    }

    /// Reads `operator`, which is at hand, and what follows it.
    pub(super) fn apply_operator(&mut self, left: Expr, operator: OwnOperator) -> Parsed<Expr> {
        match operator {
            OwnOperator::Words(operator) => self.word_operator(left, operator),
            OwnOperator::Cast => {
                self.advance();
                let cast = Expr::Cast(Box::new(left), self.data_type()?);
                // Where brackets are no part of a type, they take an element: `a::ARRAY<INT>[1]`.
                if self.grammar().generic_types {
                    return self.with_subscripts_and_fields(|_| Ok(cast));
                }
                Ok(cast)
            }
            OwnOperator::Collate => {
                self.advance();
                let start = self.place();
                self.name_or_literal()?;
                Ok(Expr::Collate(Box::new(left), self.since(start)))
            }
            OwnOperator::In => {
                let negated = self.eat("not");
                self.advance();
                self.nested(|parser| parser.in_list_or_query(left, negated))
            }
            OwnOperator::RegexpNull => {
                let negated = self.eat("not");
                self.advance();
                Ok(Expr::Like(Box::new(Like {
                    kind: LikeKind::Regexp,
                    operand: left,
                    pattern: self.tighter_than(Precedence::Like)?,
                    escape: None,
                    negated,
                })))
            }
            OwnOperator::QualifiedBetween => self.qualified_between(left),
        }
    }

    /// `a AND b AND c`. It is read here and not by sqlparser, so that each conjunct has its tokens.
    fn conjunction(&mut self) -> Parsed<Expr> {
        let first = self.conjunct()?;
        if !self.is_at_logical("and", "&&") {
            return Ok(first.expr);
        }
        let mut conjuncts = Vec::with_capacity(4);
        conjuncts.push(first);
        while self.is_at_logical("and", "&&") {
            self.advance();
            conjuncts.push(self.conjunct()?);
        }
        Ok(Expr::And(conjuncts))
    }

    fn conjunct(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        Ok(Spanned {
            expr: self.tighter_than(Precedence::And)?,
            tokens: self.since(start),
        })
    }

    /// The OR or XOR at hand.
    fn or_operator(&self) -> Option<InfixKind> {
        if self.is_at_logical("or", "||") {
            return Some(InfixKind::Or);
        }
        (self.peek() == "xor" && self.grammar().logical_symbols).then_some(InfixKind::Xor)
    }

    /// Whether `word` is at hand as an operator, or `symbol` in a dialect where it means the same.
    #[inline]
    fn is_at_logical(&self, word: &str, symbol: &str) -> bool {
        let token = self.peek();
        (token == word && !self.hooks.is_label(self.place()))
            || (token == symbol && self.grammar().logical_symbols)
    }

    fn word_operator(&mut self, left: Expr, operator: WordOperator) -> Parsed<Expr> {
        let start = self.place();
        self.advance_by(operator.length);
        let tokens = self.since(start);
        Ok(match operator.form {
            OperatorForm::Infix(kind) => {
                let right = self.tighter_than(operator.precedence)?;
                Expr::binary(left, Infix { kind, tokens }, right)
            }
            OperatorForm::Is { test, negated } => Expr::Is {
                operand: Box::new(left),
                test,
                negated,
            },
            OperatorForm::Call(function) => Expr::implied(function, vec![left]),
        })
    }

    fn qualified_between(&mut self, operand: Expr) -> Parsed<Expr> {
        let negated = self.eat("not");
        let is_symmetric = self.ahead(1) == "symmetric";
        self.advance_by(2);
        let low = self.tighter_than(Precedence::And)?;
        self.expect("and")?;
        let high = self.tighter_than(Precedence::Comparison)?;
        Ok(Expr::Between(Box::new(Between {
            operand,
            low,
            high,
            negated,
            is_symmetric,
        })))
    }

    /// The parentheses after IN.
    fn in_list_or_query(&mut self, operand: Expr, negated: bool) -> Parsed<Expr> {
        if self.source().holds_query(self.place()) {
            return Ok(Expr::In {
                operand: Box::new(operand),
                query: self.parenthesised_query()?,
                negated,
            });
        }
        let values = match self.placeholder_length() {
            // It stands for the whole list.
            Some(_) => vec![self.operand()?],
            None => {
                self.expect("(")?;
                let values = self.list(Self::expr)?;
                self.close()?;
                values
            }
        };
        Ok(Expr::InList(Box::new(InList {
            operand,
            values,
            negated,
        })))
    }
}

impl Hooks {
    /// Whether the token at `place` would make what stands before it part of a larger expression.
    pub(super) fn continues_expression(&self, place: TokenIndex) -> bool {
        matches!(self.source().word(place), "." | "[") || self.precedence_at(place).is_some()
    }

    /// The precedence of the infix or postfix operator at `place`, if there is one.
    ///
    /// sqlparser's own table has the words of all its dialects, and would take the alias in `SELECT a div` for one.
    pub(super) fn precedence_at(&self, place: TokenIndex) -> Option<Precedence> {
        match self.source().kind(place) {
            TokenKind::Symbol => self.symbol_precedence(self.source().word(place)),
            TokenKind::Word => self
                .word_precedence(place)
                .filter(|_| !self.is_label(place)),
            _ => None,
        }
    }

    /// Whether the word at `place` names a select item, as `is` and `like` do in `SELECT a is, b like FROM t`.
    fn is_label(&self, place: TokenIndex) -> bool {
        matches!(self.source().word(place + 1), "," | "from")
            && self.dialect.is_bare_label(self.source().word(place))
    }

    fn symbol_precedence(&self, symbol: &str) -> Option<Precedence> {
        match symbol {
            "," | ")" | "(" | "]" | "[" | "}" | "{" | ":" | ";" | "." | "=>" | ":=" | "*/"
            | "/*+" | "!" => None,
            "=" | "<" | ">" | "<=" | ">=" | "<>" | "!=" | "<=>" => Some(Precedence::Comparison),
            "+" | "-" => Some(Precedence::Sum),
            "*" | "/" | "%" => Some(Precedence::Product),
            "::" => Some(Precedence::Cast),
            "||" if self.grammar.logical_symbols => Some(Precedence::Or),
            "&&" if self.grammar.logical_symbols => Some(Precedence::And),
            _ => Some(Precedence::OtherSymbol),
        }
    }

    fn word_precedence(&self, place: TokenIndex) -> Option<Precedence> {
        let source = self.source();
        if let Some(operator) = self.dialect.operator(source, place) {
            return Some(operator.precedence);
        }
        let negated = source.word(place) == "not";
        let word = place + u32::from(negated);
        match (source.word(word), source.word(word + 1)) {
            ("in", "(") | ("between", _) => Some(Precedence::Comparison),
            // In `position(a IN ?)`, the word belongs to the call.
            ("in", _)
                if source.placeholder_length(word + 1).is_some()
                    && !source.is_within_position(place) =>
            {
                Some(Precedence::Comparison)
            }
            ("like", _) | ("similar", "to") => Some(Precedence::Like),
            (pattern @ ("ilike" | "regexp" | "rlike"), _) if self.dialect.is_reserved(pattern) => {
                Some(Precedence::Like)
            }
            // NOT cannot stand before any of the others.
            _ if negated => None,
            ("and", _) => Some(Precedence::And),
            ("or", _) => Some(Precedence::Or),
            ("xor", _) if self.grammar.logical_symbols => Some(Precedence::Or),
            ("is", _) => Some(Precedence::Is),
            ("overlaps", "(" | "row") => Some(Precedence::Like),
            ("at", "time") if source.word(word + 2) == "zone" => Some(Precedence::AtTimeZone),
            ("collate", _) => Some(Precedence::Cast),
            _ => None,
        }
    }
}
