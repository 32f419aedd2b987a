//! The parser, and the small steps from which each rule of the grammar is built.

use lineage_core::diagnostics::Category;
use lineage_core::span::{TokenIndex, Tokens};

use super::bridge::{Cursor, Hooks};
use crate::dialect::Grammar;
use crate::lex::TokenKind;
use crate::source::{ParseError, Source};
use crate::syntax::{Expr, Ident, Name};
use crate::{Dialect, stack};

pub type Parsed<T> = Result<T, Box<ParseError>>;

/// Keywords, each with what follows it. The first that matches is taken, so `passing by ref` must precede `passing`.
pub type Phrases = &'static [(&'static str, Follows)];

/// What follows a keyword among [`Phrases`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follows {
    Nothing,
    /// An expression.
    Value,
    /// A data type.
    Type,
    /// A name that is no column, or a literal.
    Name,
    /// Optional parentheses, which are skipped.
    Group,
}

/// Reads one statement, token by token.
///
/// Words are compared in lower case. `is_at…` only looks, `eat…` moves on if it finds what it is asked for, and
/// `expect` fails if it does not.
pub struct Parser<'r, 'p> {
    pub(super) cursor: Cursor<'r, 'p>,
    pub(super) hooks: &'r Hooks,
}

impl<'r> Parser<'r, '_> {
    pub fn source(&self) -> &'r Source {
        self.hooks.source()
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        self.hooks.dialect
    }

    pub fn grammar(&self) -> &'static Grammar {
        self.hooks.grammar
    }

    /// The place of the token at hand.
    #[inline]
    pub fn place(&self) -> TokenIndex {
        self.cursor.place()
    }

    /// The token at hand, in lower case.
    #[inline]
    pub fn peek(&self) -> &'r str {
        self.ahead(0)
    }

    /// The token `count` after the one at hand, in lower case.
    #[inline]
    pub fn ahead(&self, count: u32) -> &'r str {
        self.source().word(self.place() + count)
    }

    #[inline]
    pub fn kind(&self) -> TokenKind {
        self.kind_ahead(0)
    }

    #[inline]
    pub fn kind_ahead(&self, count: u32) -> TokenKind {
        self.source().kind(self.place() + count)
    }

    pub fn is_at_end(&self) -> bool {
        self.kind() == TokenKind::End
    }

    /// Moves past the token at hand, and returns its place.
    #[inline]
    pub fn advance(&mut self) -> TokenIndex {
        let place = self.place();
        self.cursor.advance();
        place
    }

    pub fn advance_to(&mut self, place: TokenIndex) {
        while self.place() < place {
            self.cursor.advance();
        }
    }

    pub fn advance_by(&mut self, count: u32) {
        self.advance_to(self.place() + count);
    }

    /// The tokens from `start` up to the one at hand.
    pub fn since(&self, start: TokenIndex) -> Tokens {
        Tokens {
            start,
            end: self.place(),
        }
    }

    #[inline]
    pub fn eat(&mut self, word: &str) -> bool {
        let is_there = self.peek() == word;
        if is_there {
            self.advance();
        }
        is_there
    }

    /// Moves past `word` only in a dialect that reserves it. Elsewhere it is a name, as `only` is in MySQL.
    pub(super) fn eat_reserved(&mut self, word: &str) -> bool {
        self.peek() == word && self.dialect().is_reserved(word) && self.eat(word)
    }

    /// Moves past the token at hand, if it is one of `words`.
    pub fn eat_any(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.eat(word))
    }

    /// Whether the words of `phrase`, which has one space between them, come next.
    pub fn is_at(&self, phrase: &str) -> bool {
        self.phrase_end(self.place(), phrase).is_some()
    }

    /// Reads all the words of `phrase`, or none.
    #[inline]
    pub fn eat_all(&mut self, phrase: &str) -> bool {
        let Some(end) = self.phrase_end(self.place(), phrase) else {
            return false;
        };
        self.advance_to(end);
        true
    }

    /// Reads the first of `phrases` whose words all come next.
    pub fn eat_any_phrase(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat_all(phrase))
    }

    /// Reads the words of `phrase`.
    pub fn expect(&mut self, phrase: &str) -> Parsed<()> {
        if self.eat_all(phrase) {
            return Ok(());
        }
        let missing = phrase
            .split(' ')
            .find(|word| !self.eat(word))
            .unwrap_or(phrase);
        self.expected(&format!("`{}`", missing.to_ascii_uppercase()))
    }

    /// Fails unless the statement ends here.
    pub fn end(&self) -> Parsed<()> {
        if self.is_at_end() {
            Ok(())
        } else {
            self.expected("the end of the statement")
        }
    }

    /// Moves to the end, over text that names no column.
    pub fn skip_rest(&mut self) -> Parsed<()> {
        self.advance_to(self.source().end());
        self.end()
    }

    /// Moves past the token at hand or, if it is a bracket, past the one that closes it.
    pub fn skip(&mut self) {
        self.advance_to(self.source().closing(self.place()) + 1);
    }

    /// Moves past parentheses that name no column, if there are any.
    pub fn skip_group(&mut self) -> bool {
        let is_there = self.peek() == "(";
        if is_there {
            self.skip();
        }
        is_there
    }

    /// Moves to the first of `words` that is outside brackets, or to the end of the brackets or statement.
    ///
    /// It fails at CREATE, INSERT INTO and the like, which mean that a semicolon is missing.
    pub fn skip_until(&mut self, words: &[&str]) -> Parsed<()> {
        while !words.contains(&self.peek()) && !matches!(self.peek(), "" | ")") {
            if self.peek() == "create"
                || self.is_at("insert into")
                || self.is_at("alter table")
                || self.is_at("drop table")
                || self.source().starts_another_statement(self.place())
                // After `CREATE TABLE t (a int)`, a template may be its query.
                || (self.source().template(self.place()).is_some() && self.source().word(self.place() - 1) == ")")
            {
                return self.expected("`;`");
            }
            self.skip();
        }
        Ok(())
    }

    /// Whether the token at hand can be a name.
    #[inline]
    pub fn is_at_ident(&self) -> bool {
        self.kind() == TokenKind::QuotedName
            || (self.kind() == TokenKind::Word && !self.dialect().is_reserved(self.peek()))
    }

    /// Whether a template is at hand that stands for one name. That of `INSERT INTO t (${columns})` may be a list.
    fn is_at_template_for_name(&self) -> bool {
        self.source().template(self.place()).is_some() && !matches!(self.ahead(1), "," | ")")
    }

    /// How many tokens the placeholder at hand has, if there is one.
    pub(super) fn placeholder_length(&self) -> Option<u32> {
        self.source().placeholder_length(self.place())
    }

    pub fn ident(&mut self) -> Parsed<Ident> {
        if self.is_at_ident() || self.is_at_template_for_name() {
            Ok(self.name_token())
        } else {
            self.expected("a name")
        }
    }

    /// A name where even a reserved word is one: after a dot or AS.
    pub fn label(&mut self) -> Parsed<Ident> {
        if self.kind().is_name() || self.is_at_template_for_name() {
            Ok(self.name_token())
        } else {
            self.expected("a name")
        }
    }

    /// Identifiers with dots between them. It stops before `.*`.
    pub fn name(&mut self) -> Parsed<Name> {
        if self.ahead(1) == "." && self.kind() == TokenKind::Word {
            return Ok(self.dotted());
        }
        if self.peek() == ":" && self.source().is_adjacent(self.place() + 1) {
            return self.fail(
                Category::Unresolved,
                "this name is a variable that the script has not set",
            );
        }
        if self.is_at_ident() || self.source().template(self.place()).is_some() {
            Ok(self.dotted())
        } else {
            self.expected("a name")
        }
    }

    /// Moves past a name that is no column, which may be written as a string: the `'utf8_bin'` of COLLATE.
    pub(super) fn name_or_literal(&mut self) -> Parsed<()> {
        if matches!(self.kind(), TokenKind::Symbol | TokenKind::End) {
            return self.expected("a name");
        }
        self.dotted();
        Ok(())
    }

    /// The value of a string literal.
    pub fn string(&mut self) -> Parsed<String> {
        if self.kind() != TokenKind::String {
            return self.expected("a string");
        }
        Ok(self.source().string(self.advance()).into_owned())
    }

    /// One or more items with commas between them.
    #[inline]
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let first = item(self)?;
        let mut items = Vec::with_capacity(if self.peek() == "," { 4 } else { 1 });
        items.push(first);
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty.
    pub fn group<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.peek() == ")" {
            Vec::new()
        } else {
            self.list(item)?
        };
        self.close()?;
        Ok(items)
    }

    /// Reads a closing parenthesis.
    pub fn close(&mut self) -> Parsed<()> {
        if self.eat(")") {
            Ok(())
        } else {
            self.expected("`)`")
        }
    }

    /// `(a, b)`, or nothing.
    pub fn optional_idents(&mut self) -> Parsed<Vec<Ident>> {
        if self.peek() == "(" {
            self.group(Self::ident)
        } else {
            Ok(Vec::new())
        }
    }

    /// What `item` reads, if `phrase` comes next.
    #[inline]
    pub fn after<T>(
        &mut self,
        phrase: &str,
        item: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        if self.eat_all(phrase) {
            item(self).map(Some)
        } else {
            Ok(None)
        }
    }

    /// Reads one of `phrases` with what follows it, and says whether there was one. Values go to `values`.
    pub fn phrase(&mut self, phrases: Phrases, values: &mut Vec<Expr>) -> Parsed<bool> {
        let Some(&(_, follows)) = phrases.iter().find(|(phrase, _)| self.eat_all(phrase)) else {
            return Ok(false);
        };
        match follows {
            Follows::Nothing => {}
            Follows::Value => values.push(self.expr()?),
            Follows::Type => {
                self.data_type()?;
            }
            Follows::Name => self.name_or_literal()?,
            Follows::Group => {
                self.skip_group();
            }
        }
        Ok(true)
    }

    /// The error "expected `what`, found ...", at the token at hand. It never shows what may be a credential.
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        if let Some(error) = self.source().template_error(self.place()) {
            return Err(error.into());
        }
        let found = match self.kind() {
            TokenKind::End => "the end of the statement".into(),
            TokenKind::String => "a string".into(),
            TokenKind::Symbol => format!("`{}`", self.peek()),
            _ if self.source().may_be_masked(self.place()) => "something else".into(),
            _ => format!("`{:.40}`", self.source().typed(self.place())),
        };
        self.fail(
            Category::ParseError,
            &format!("expected {what}, found {found}"),
        )
    }

    /// An error at the token at hand.
    pub fn fail<T>(&self, category: Category, message: &str) -> Parsed<T> {
        Err(Box::new(ParseError {
            category,
            message: message.into(),
            place: self.place(),
        }))
    }

    /// Runs `inner` one level deeper. Every recursive rule goes through this, which limits depth and grows the stack.
    #[inline]
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.hooks.depth.get();
        self.check_nesting(depth)?;
        self.hooks.depth.set(depth + 1);
        let result = stack::deeper(|| inner(self));
        self.hooks.depth.set(depth);
        result
    }

    pub(super) fn check_nesting(&self, depth: usize) -> Parsed<()> {
        let limit = self.hooks.max_depth;
        if depth <= limit {
            return Ok(());
        }
        self.fail(
            Category::LimitExceeded,
            &format!("the statement nests more than {limit} levels deep, the limit `nesting`"),
        )
    }

    /// The token at hand and the `.name` parts after it.
    #[inline]
    pub fn dotted(&mut self) -> Name {
        let mut name = Name::single(self.name_token());
        while self.peek() == "." && self.kind_ahead(1).is_name() {
            self.advance();
            self.name_token();
            name.parts += 1;
        }
        name
    }

    /// The place after `phrase`, if its words stand at `place`.
    #[inline]
    pub(super) fn phrase_end(&self, mut place: TokenIndex, mut phrase: &str) -> Option<TokenIndex> {
        loop {
            let word = self.source().word(place);
            // Most phrases are not there, which their first letters show.
            if word.as_bytes().first() != phrase.as_bytes().first() {
                return None;
            }
            phrase = phrase.strip_prefix(word).filter(|_| !word.is_empty())?;
            place += 1;
            if phrase.is_empty() {
                return Some(place);
            }
            phrase = phrase.strip_prefix(' ')?;
        }
    }

    /// Moves past a name, with the UESCAPE of a `U&"..."`.
    #[inline]
    fn name_token(&mut self) -> Ident {
        let is_quoted = self.kind() == TokenKind::QuotedName;
        let ident = self.advance();
        if is_quoted && self.peek() == "uescape" && self.kind_ahead(1) == TokenKind::String {
            self.advance_to(ident + 3);
        }
        ident
    }
}
