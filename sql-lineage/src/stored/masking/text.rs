//! The text of a statement or of a string within it, with the offset that each byte has in the statement.

use std::ops::Range;

use dialect_common::lex::Lexical;

pub(super) struct Text {
    /// With a string's escapes undone.
    pub content: String,
    /// For each byte and for the end, its offset in the statement. The statement's own text needs none.
    offsets: Option<Vec<usize>>,
}

impl Text {
    pub fn of_statement(sql: &str) -> Self {
        Self {
            content: sql.into(),
            offsets: None,
        }
    }

    pub fn is_statement(&self) -> bool {
        self.offsets.is_none()
    }

    /// Where `range` of the content is in the statement.
    pub fn in_statement(&self, range: Range<usize>) -> Range<usize> {
        match &self.offsets {
            Some(offsets) => offsets[range.start]..offsets[range.end],
            None => range,
        }
    }

    /// What lies between the quotes of the string at `token`.
    pub fn between_quotes(&self, token: Range<usize>) -> Range<usize> {
        let written = &self.content[token.clone()];
        let (opening, closing) = match written.strip_prefix('$').and_then(|rest| rest.find('$')) {
            Some(tag) => (tag + 2, tag + 2),
            None => (written.find(['\'', '"']).unwrap_or_default() + 1, 1),
        };
        token.start + opening..token.end - closing
    }

    /// The value of the string at `token`, such as `a 'b'` for `E'a \'b'''`.
    pub fn value_of(&self, token: Range<usize>, lexical: &Lexical) -> Self {
        let inner = self.between_quotes(token.clone());
        let opening = &self.content[token.start..inner.start];
        let quote = opening.chars().last().filter(|&last| last != '$');
        let has_escapes =
            quote.is_some() && (lexical.backslash_escapes || opening.starts_with(['e', 'E']));
        let (mut content, mut offsets) = (String::new(), Vec::new());
        let mut chars = self.content[inner.clone()].char_indices().peekable();
        while let Some((at, mut next)) = chars.next() {
            if next == '\\' && has_escapes {
                next = match chars.next() {
                    Some((_, 'n' | 'r')) => '\n',
                    Some((_, 't')) => '\t',
                    Some((_, other)) => other,
                    None => next,
                };
            } else if Some(next) == quote && chars.next_if(|&(_, it)| it == next).is_none() {
                // It joins the parts of an E'...' that goes on over several lines.
                continue;
            }
            content.push(next);
            let at = inner.start + at;
            offsets.resize(content.len(), self.in_statement(at..at).start);
        }
        offsets.push(self.in_statement(inner).end);
        Self {
            content,
            offsets: Some(offsets),
        }
    }
}
