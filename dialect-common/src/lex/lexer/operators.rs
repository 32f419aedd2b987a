//! Reads operators: one of a fixed set or, in PostgreSQL, any run of operator characters.

use super::Lexer;
use crate::lex::TokenKind;

/// The operators of dialects that have a fixed set, longest first.
const OPERATORS: [&str; 14] = [
    "<=>", "->>", "->", "<=", ">=", "<>", "!=", "<<", ">>", "&&", "||", ":=", "=>", "::",
];

impl Lexer<'_> {
    pub(super) fn fixed_operator(&mut self) -> TokenKind {
        let rest = &self.bytes[self.at..];
        let operator = OPERATORS
            .iter()
            .find(|operator| rest.starts_with(operator.as_bytes()));
        self.take(
            operator.map_or(1, |operator| operator.len()),
            TokenKind::Symbol,
        )
    }

    /// The longest run of operator characters, less what starts a comment, a template or a signed number: `a<-1`, `a+/*c*/b`.
    pub(super) fn custom_operator(&mut self) -> TokenKind {
        /// PostgreSQL's limit, which also keeps a long run of signs from being scanned once for each.
        const LONGEST: usize = 63;
        let ends_operator = |length: usize| {
            matches!(
                [self.peek(length), self.peek(length + 1)],
                [b'-', b'-'] | [b'/', b'*'] | [b'#', b'{']
            )
        };
        let length = (1..LONGEST)
            .find(|&length| !is_operator_byte(self.peek(length)) || ends_operator(length));
        let mut operator = &self.bytes[self.at..self.at + length.unwrap_or(LONGEST)];
        // `a=?` is a comparison with a driver's placeholder.
        if let [comparison @ .., b'?'] = operator
            && matches!(
                comparison,
                b"=" | b"<" | b">" | b"<=" | b">=" | b"<>" | b"!="
            )
        {
            operator = comparison;
        }
        // `a<-1` is `a < -1`, but `a@-1` has the operator `@-`.
        if !operator.iter().any(|byte| b"~!@#%^&|?".contains(byte)) {
            while let [rest @ .., b'+' | b'-'] = operator
                && !rest.is_empty()
            {
                operator = rest;
            }
        }
        self.take(operator.len(), TokenKind::Symbol)
    }
}

pub(super) fn is_operator_byte(byte: u8) -> bool {
    matches!(
        byte,
        b'+' | b'-'
            | b'*'
            | b'/'
            | b'<'
            | b'>'
            | b'='
            | b'~'
            | b'!'
            | b'@'
            | b'#'
            | b'%'
            | b'^'
            | b'&'
            | b'|'
            | b'?'
    )
}
