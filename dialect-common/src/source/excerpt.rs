//! Sources that are made from a part of another: a body that stands in a string, or one statement of a body.

use lineage_core::span::{Span, Text, TokenIndex, Tokens};

use super::Source;
use crate::Rules;
use crate::lex::{Lexeme, Lexer, Lexical};

/// Some tokens of a source, as a statement of their own.
pub(crate) struct Excerpt<'a> {
    /// The words that go before them, such as the SELECT before an expression.
    pub prefix: &'a str,
    pub tokens: Tokens,
    /// Those among them that are no SQL, as PL/pgSQL's `INTO v` is not.
    pub left_out: Tokens,
    /// Where the first stands.
    pub start: Span,
}

impl Source {
    /// All of `text`, which starts at `start`.
    pub(crate) fn lexed(text: &str, start: Span, lexical: Lexical, rules: &'static Rules) -> Self {
        let lexemes = Lexer::new(text, &lexical)
            .map(|(kind, range)| Lexeme::new(kind, range))
            .collect();
        Self::new(text, lexemes, start, lexical, rules)
    }

    /// `text` in the place of this statement.
    pub(crate) fn with_text(&self, text: &str) -> Self {
        Self {
            is_built: self.is_built,
            ..Self::lexed(text, self.start, self.lexical, self.rules)
        }
    }

    /// SQL that a statement builds, all of which is taken to stand at that statement's `span`.
    pub(crate) fn built(text: &str, span: Span, lexical: Lexical, rules: &'static Rules) -> Self {
        Self {
            is_built: true,
            ..Self::lexed(text, span, lexical, rules)
        }
    }

    /// The SQL within the string at `place`.
    pub(crate) fn within_string(&self, place: TokenIndex) -> Self {
        let typed = self.typed(place);
        let opening = match typed.strip_prefix('$') {
            Some(rest) => rest.find('$').map_or(0, |tag| tag + 2),
            None => typed.find(['\'', '"']).map_or(0, |quote| quote + 1),
        };
        let start = self.spans(&[place])[0];
        let mut inner = Self::lexed(&self.string(place), start, self.lexical, self.rules);
        inner.is_built = self.is_built;
        if !self.is_built {
            inner.start = start.after(&typed[..opening]);
            inner.doubled_quote = typed[..opening].ends_with('\'');
        }
        inner
    }

    pub(crate) fn excerpt(&self, excerpt: &Excerpt) -> Self {
        let Tokens { start, end } = excerpt.tokens;
        let first = self.offset(start);
        let text = &self.text[first..self.offset_after(end - 1).max(first)];
        let mut source = Self::new(text, Vec::new(), excerpt.start, self.lexical, self.rules);
        source.is_built = self.is_built;
        source.doubled_quote = self.doubled_quote;
        if !excerpt.prefix.is_empty() {
            source.push_value(excerpt.prefix, 0);
        }
        for place in (start..end)
            .filter(|place| !(excerpt.left_out.start..excerpt.left_out.end).contains(place))
        {
            let lexeme = self.lexemes[place as usize];
            if (lexeme.start as usize) < self.length {
                source.lexemes.push(Lexeme::new(
                    lexeme.kind,
                    lexeme.start as usize - first..lexeme.end as usize - first,
                ));
            } else {
                source.push_value(self.typed(place), (self.offset(place) - first) as u32);
            }
        }
        source
    }

    /// Where the token at `place` stands. It counts from a token whose span is `known`, if that is not past it.
    pub(crate) fn span_from(&self, known: Option<(TokenIndex, Span)>, place: TokenIndex) -> Span {
        let offset = self.offset(place);
        match known.map(|(earlier, span)| (self.offset(earlier), span)) {
            Some((earlier, span)) if earlier <= offset => self.span_after(span, earlier..offset),
            _ => self.span_after(self.start, 0..offset),
        }
    }

    /// Just past its last token.
    pub(crate) fn end_span(&self) -> Span {
        self.span_after(self.start, 0..self.length)
    }

    /// The place after the `bytes` of the text, which start at `span`.
    pub(super) fn span_after(&self, span: Span, bytes: std::ops::Range<usize>) -> Span {
        if self.is_built {
            return self.start;
        }
        let text = &self.text[bytes];
        let mut after = span.after(text);
        if self.doubled_quote {
            let last_line = text.rsplit(['\n', '\r']).next().unwrap_or_default();
            after.column += last_line.matches('\'').count() as u32;
        }
        after
    }

    fn offset_after(&self, place: TokenIndex) -> usize {
        match self.lexeme(place) {
            Some(lexeme) if (lexeme.start as usize) < self.length => lexeme.end as usize,
            _ => self.offset(place),
        }
    }
}
