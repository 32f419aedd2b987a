//! Data types. They are found by looking ahead, since `date` may start a typed literal or be a column.

use lineage_core::span::{TokenIndex, Tokens};

use super::{Follows, Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{DataType, Expr, Name, TypeOrigin};

impl Parser<'_, '_> {
    pub fn data_type(&mut self) -> Parsed<DataType> {
        // MariaDB's `TYPE OF t.a` and `ROW TYPE OF t`.
        let origin = if self.peek() == "row" {
            TypeOrigin::RowTypeOf
        } else {
            TypeOrigin::TypeOf
        };
        let start = self.place();
        if matches!(self.peek(), "type" | "row") && self.eat_any_phrase(&["type of", "row type of"])
        {
            let name = self.name()?;
            return Ok(DataType {
                tokens: self.since(start),
                name,
                is_array: false,
                origin,
            });
        }
        let Some(end) = self.type_end(start) else {
            return self.expected("a type");
        };
        self.advance_to(end);
        Ok(self.type_of_tokens(self.since(start)))
    }

    /// The type that `tokens` are known to spell.
    pub fn type_of_tokens(&self, tokens: Tokens) -> DataType {
        let source = self.source();
        let mut name = Name::single(tokens.start);
        while name.last() + 2 < tokens.end && source.word(name.last() + 1) == "." {
            name.parts += 1;
        }
        let after_name = name.last() + 1;
        let origin = match (source.word(after_name), source.word(after_name + 1)) {
            ("%", "type") => TypeOrigin::TypeOf,
            ("%", "rowtype") => TypeOrigin::RowTypeOf,
            _ => TypeOrigin::Named,
        };
        let is_array = source.word(tokens.start) == "array"
            || matches!(source.word(tokens.end - 1), "]" | "array");
        DataType {
            tokens,
            name,
            is_array,
            origin,
        }
    }

    /// `DATE '2020-01-01'` or `INTERVAL '1' DAY`.
    pub(super) fn typed_literal(&mut self) -> Option<Expr> {
        let start = self.place();
        let word = self.peek();
        if !self.grammar().any_type_leads_literal && !matches!(word, "date" | "time" | "timestamp")
        {
            return None;
        }
        // Most names are columns, and have a comma or an operator after them.
        if self.kind_ahead(1) == TokenKind::Symbol && !matches!(self.ahead(1), "(" | ".") {
            return None;
        }
        let end = self.scalar_type_end(start)?;
        if !self.is_literal_value(end) {
            return None;
        }
        self.advance_to(end);
        let literal = if self.kind() == TokenKind::String {
            self.string_literal()
        } else {
            Expr::Parameter(self.advance())
        };
        if word == "interval" {
            self.advance_to(self.interval_fields_end(self.place()));
        }
        Some(Expr::Cast(
            Box::new(literal),
            self.type_of_tokens(Tokens { start, end }),
        ))
    }

    /// Whether the token at `place` can follow the type of a typed literal.
    fn is_literal_value(&self, place: TokenIndex) -> bool {
        match self.source().kind(place) {
            // A server's statistics show `interval $1` for `interval '1 day'`.
            TokenKind::String | TokenKind::Parameter => true,
            _ => self.source().word(place) == "?" && !self.grammar().any_type_leads_literal,
        }
    }

    /// Where the type that starts at `start` ends, with its brackets and attributes: `int[3]`, `int UNSIGNED`.
    pub fn type_end(&self, start: TokenIndex) -> Option<TokenIndex> {
        let source = self.source();
        let mut end = self.scalar_type_end(start)?;
        if self.grammar().generic_types
            && matches!(source.word(start), "array" | "map" | "struct")
            && source.word(end) == "<"
        {
            return self.angles_end(end);
        }
        loop {
            let attribute = |&(phrase, follows)| {
                Some(self.phrase_end(end, phrase)? + u32::from(follows == Follows::Name))
            };
            end = match source.word(end) {
                "array" => end + 1,
                "[" if source.closing(end) <= end + 2 && !self.grammar().generic_types => {
                    source.closing(end) + 1
                }
                "%" if matches!(source.word(end + 1), "type" | "rowtype") => end + 2,
                _ => match self.grammar().type_attributes.iter().find_map(attribute) {
                    Some(after) => after,
                    None => return Some(end),
                },
            };
        }
    }

    /// Where a type such as `s.mood`, `character varying(10)` or `time(3) with time zone` ends.
    fn scalar_type_end(&self, mut start: TokenIndex) -> Option<TokenIndex> {
        let source = self.source();
        if !source.kind(start).is_name() {
            return None;
        }
        if source.word(start) == "national"
            && matches!(source.word(start + 1), "character" | "char" | "varchar")
        {
            start += 1;
        }
        let first_word = source.word(start);
        let mut end = start + 1;
        while source.word(end) == "." && source.kind(end + 1).is_name() {
            end += 2;
        }
        match (first_word, source.word(end)) {
            ("interval", next) if next != "(" => return Some(self.interval_fields_end(end)),
            ("double", "precision")
            | ("character" | "char" | "nchar" | "bit", "varying")
            | ("nchar" | "long", "varchar" | "varbinary")
            | ("signed" | "unsigned", "integer" | "int") => end += 1,
            _ => {}
        }
        if source.word(end) == "(" {
            end = source.closing(end) + 1;
        }
        if matches!(first_word, "time" | "timestamp") {
            for zone in ["with time zone", "without time zone"] {
                if let Some(after_zone) = self.phrase_end(end, zone) {
                    return Some(after_zone);
                }
            }
        }
        Some(end)
    }

    /// Where `DAY TO SECOND(3)` ends.
    fn interval_fields_end(&self, start: TokenIndex) -> TokenIndex {
        let source = self.source();
        let is_field = |place| {
            matches!(
                source.word(place),
                "year" | "month" | "day" | "hour" | "minute" | "second"
            )
        };
        if !is_field(start) {
            return start;
        }
        let end = if source.word(start + 1) == "to" && is_field(start + 2) {
            start + 3
        } else {
            start + 1
        };
        if source.word(end) == "(" {
            source.closing(end) + 1
        } else {
            end
        }
    }

    /// Where the angle brackets of `MAP<INT, ARRAY<INT>>` end.
    fn angles_end(&self, open: TokenIndex) -> Option<TokenIndex> {
        let source = self.source();
        let mut place = open;
        let mut depth = 0;
        loop {
            depth += match source.word(place) {
                "" | ")" => return None,
                "<" => 1,
                ">" => -1,
                ">>" => -2,
                _ => 0,
            };
            place = source.closing(place) + 1;
            if depth <= 0 {
                return Some(place);
            }
        }
    }
}
