//! The parts of a FOR loop's head that PL/pgSQL and MariaDB share.

use lineage_core::span::TokenIndex;

use super::{BodyReader, LoopHead, Read};
use crate::Tree;
use crate::lex::TokenKind;

impl BodyReader<'_> {
    /// The place of the `..` before the word `end`, if there is one.
    pub fn range_dots(&self, end: &str) -> Option<TokenIndex> {
        let source = self.source();
        let is_second_dot = |place| {
            matches!(source.kind(place), TokenKind::Symbol | TokenKind::Number)
                && source.word(place).starts_with('.')
        };
        (self.place()..self.find(&[end]))
            .find(|&place| source.word(place) == "." && is_second_dot(place + 1))
    }

    /// `[REVERSE] first .. last [BY step]`, with its `dots`, up to the word `end`.
    pub fn range_head(&mut self, counter: String, dots: TokenIndex, end: &str) -> Read<LoopHead> {
        self.eat("reverse");
        let first = self.expression_to(dots)?;
        self.advance();
        // In `1..10` the lexer has taken the second dot for a part of the number.
        self.eat(".");
        let mut limits = vec![self.expression(&["by", end])?];
        if self.eat("by") {
            limits.push(self.expression(&[end])?);
        }
        Ok(LoopHead::Range {
            counter,
            first,
            limits,
        })
    }

    /// `(1, b := 2)` after a cursor's name, if that comes next. An argument may name its parameter.
    pub fn cursor_arguments(&mut self) -> Read<Vec<(Option<String>, Tree)>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let arguments = self.list(|reader| {
            let mut name = None;
            if matches!(reader.ahead(1), ":=" | "=>") {
                name = Some(reader.name()?);
                reader.advance();
            }
            Ok((name, reader.expression(&[",", ")"])?))
        })?;
        self.expect(")")?;
        Ok(arguments)
    }
}
