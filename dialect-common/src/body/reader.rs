//! The small steps from which a dialect reads the control flow of a body.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use lineage_core::diagnostics::{Category, Diagnostic};
use lineage_core::limits::Limits;
use lineage_core::span::{Span, TokenIndex, Tokens};

use super::{Assignee, Command};
use crate::lex::TokenKind;
use crate::source::{Excerpt, Source};
use crate::{Dialect, Tree, stack};

/// Dropping a body recurses as deep as its blocks nest, on a stack that nothing can make room on.
const MAX_DEPTH: usize = 200;

pub type Read<T> = Result<T, Diagnostic>;

/// Reads a body, token by token, and cuts out its pieces of SQL.
pub struct BodyReader<'s> {
    source: &'s Source,
    dialect: &'static dyn Dialect,
    limits: Limits,
    place: TokenIndex,
    end: TokenIndex,
    depth: usize,
    /// The SQLSTATE or error code of each condition that has been declared.
    pub conditions: HashMap<String, &'s str>,
    /// The cursors that have been declared.
    pub cursors: HashSet<String>,
    /// The variables that have been declared with fields.
    pub records: HashSet<String>,
    /// The last token whose span was asked for, so that each line is counted once.
    last_span: Cell<(TokenIndex, Span)>,
}

impl<'s> BodyReader<'s> {
    pub(crate) fn new(
        source: &'s Source,
        tokens: Tokens,
        dialect: &'static dyn Dialect,
        limits: Limits,
    ) -> Self {
        let last_span = Cell::new((0, source.span_from(None, 0)));
        Self {
            source,
            dialect,
            limits,
            place: tokens.start,
            end: tokens.end,
            depth: 0,
            conditions: HashMap::new(),
            records: HashSet::new(),
            cursors: HashSet::new(),
            last_span,
        }
    }

    pub fn source(&self) -> &'s Source {
        self.source
    }

    /// The place of the token at hand.
    pub fn place(&self) -> TokenIndex {
        self.place
    }

    pub fn is_at_end(&self) -> bool {
        self.place >= self.end
    }

    /// The token at hand, in lower case.
    pub fn peek(&self) -> &'s str {
        self.ahead(0)
    }

    /// The token `count` after the one at hand, in lower case.
    pub fn ahead(&self, count: u32) -> &'s str {
        if self.place + count < self.end {
            self.source.word(self.place + count)
        } else {
            ""
        }
    }

    pub fn kind(&self) -> TokenKind {
        if self.is_at_end() {
            TokenKind::End
        } else {
            self.source.kind(self.place)
        }
    }

    pub fn advance_to(&mut self, place: TokenIndex) {
        self.place = place.min(self.end);
    }

    pub fn advance(&mut self) {
        self.advance_to(self.place + 1);
    }

    /// Whether the words of `phrase`, which has one space between them, come next.
    pub fn is_at(&self, phrase: &str) -> bool {
        phrase
            .split(' ')
            .zip(0..)
            .all(|(word, count)| self.ahead(count) == word)
    }

    /// Reads all the words of `phrase`, or none.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let is_there = self.is_at(phrase);
        if is_there {
            self.place += phrase.split(' ').count() as u32;
        }
        is_there
    }

    /// Reads the first of `phrases` that comes next.
    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Read<()> {
        if self.eat(phrase) {
            Ok(())
        } else {
            self.expected(&format!("`{}`", phrase.to_ascii_uppercase()))
        }
    }

    /// The error "expected `what`", at the token at hand.
    pub fn expected<T>(&self, what: &str) -> Read<T> {
        let message = match self.kind() {
            TokenKind::Invalid(flaw) => flaw.message().into(),
            TokenKind::End => format!("expected {what}, found the end of the body"),
            _ => format!("expected {what}"),
        };
        Err(Diagnostic::new(Category::ParseError, message, self.span()))
    }

    /// Where the token at hand stands.
    pub fn span(&self) -> Span {
        self.span_of(self.place)
    }

    /// The name of a variable, label or cursor, as it is compared.
    pub fn name(&mut self) -> Read<String> {
        if !self.kind().is_name()
            && !matches!(self.kind(), TokenKind::Parameter | TokenKind::Variable)
        {
            return self.expected("a name");
        }
        self.advance();
        Ok(self.source.variable_key(self.place - 1))
    }

    /// Names with dots between them.
    pub fn dotted_name(&mut self) -> Read<Vec<String>> {
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    /// `v`, `r.f` or `a[i].f`.
    pub fn assignee(&mut self) -> Read<Assignee> {
        let span = self.span();
        let parts = self.dotted_name()?;
        let mut subscripts = Vec::new();
        while self.eat("[") {
            while !self.eat("]") {
                if !self.eat(":") {
                    subscripts.push(self.expression(&["]", ":"])?);
                }
            }
            while self.eat(".") {
                self.name()?;
            }
        }
        Ok(Assignee {
            parts,
            subscripts,
            span,
        })
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The first of `phrases` from here on that is outside brackets and CASE, or else the end of the statement.
    pub fn find(&self, phrases: &[&str]) -> TokenIndex {
        let mut depth = 0_u32;
        for place in self.place..self.end {
            let word = self.source.word(place);
            let is_name = place > self.place && matches!(self.source.word(place - 1), "." | "as");
            let starts = |phrase: &&str| {
                phrase
                    .split(' ')
                    .zip(place..)
                    .all(|(word, at)| self.source.word(at) == word)
            };
            let is_keyword = self.source.kind(place) == TokenKind::Symbol || !is_name;
            // `1..n` has two dots, and then no name.
            let is_keyword = is_keyword || (place > 1 && self.source.word(place - 2) == ".");
            match word {
                ";" => return place,
                _ if !is_keyword => {}
                _ if depth == 0 && phrases.iter().any(starts) => return place,
                "(" | "[" | "case" => depth += 1,
                ")" | "]" | "end" => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        self.end
    }

    /// Moves to the end of the statement, over text that holds no SQL.
    pub fn skip_statement(&mut self) {
        self.advance_to(self.find(&[]));
    }

    /// The expression up to the first of `ends`.
    pub fn expression(&mut self, ends: &[&str]) -> Read<Tree> {
        self.expression_to(self.find(ends))
    }

    /// The expression up to the token at `end`.
    pub fn expression_to(&mut self, end: TokenIndex) -> Read<Tree> {
        if end <= self.place {
            return self.expected("an expression");
        }
        Ok(self.tree("select ", end, Tokens::default()))
    }

    /// The statement up to the first of `ends`.
    pub fn statement(&mut self, ends: &[&str]) -> Read<Tree> {
        let end = self.find(ends);
        if end == self.place {
            return self.expected("a statement");
        }
        Ok(self.tree("", end, Tokens::default()))
    }

    /// Parses `prefix` and then the tokens up to `end`, less those that are `left_out`.
    pub fn tree(&mut self, prefix: &str, end: TokenIndex, left_out: Tokens) -> Tree {
        let tokens = Tokens {
            start: self.place,
            end: end.max(self.place + 1),
        };
        let source = self.source.excerpt(&Excerpt {
            prefix,
            tokens,
            left_out,
            start: self.span(),
        });
        self.advance_to(end);
        Tree::of_source(source, self.dialect, &self.limits)
    }

    /// Reads commands until one of the words `ends` stands in the place of one. A bad one is kept as such.
    pub fn commands(
        &mut self,
        ends: &[&str],
        mut command: impl FnMut(&mut Self, &mut Vec<Command>) -> Read<()>,
    ) -> Read<Vec<Command>> {
        let mut commands = Vec::new();
        while !self.is_at_end() && !ends.contains(&self.peek()) {
            let start = self.place;
            let read = self.nested(|reader| command(reader, &mut commands));
            match read.and_then(|()| {
                if self.is_at_end() {
                    Ok(())
                } else {
                    self.expect(";")
                }
            }) {
                Ok(()) => {}
                Err(error) if error.category == Category::LimitExceeded => return Err(error),
                Err(error) => {
                    commands.push(Command::Unreadable(error));
                    self.advance_to(self.place.max(start + 1));
                    self.skip_statement();
                    self.eat(";");
                }
            }
        }
        Ok(commands)
    }

    /// Runs `inner` one level deeper. Every recursive rule goes through this, which limits depth and grows the stack.
    pub fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Read<()>) -> Read<()> {
        let limit = self.limits.nesting.min(MAX_DEPTH);
        if self.depth == limit {
            let message = format!("the body nests more than {limit} levels deep");
            return Err(Diagnostic::new(
                Category::LimitExceeded,
                message,
                self.span(),
            ));
        }
        self.depth += 1;
        let read = stack::deeper(|| inner(self));
        self.depth -= 1;
        read
    }

    fn span_of(&self, place: TokenIndex) -> Span {
        let span = self.source.span_from(Some(self.last_span.get()), place);
        self.last_span.set((place, span));
        span
    }
}
