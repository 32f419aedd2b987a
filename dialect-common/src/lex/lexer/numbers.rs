//! Reads numbers, and the names that start like one.

use super::{Lexer, is_word_byte};
use crate::lex::{Lexical, TokenKind};

impl Lexer<'_> {
    /// A number or, where digits may start a name, a name such as `1st` or the `5` of `t.5`.
    pub(super) fn number(&mut self) -> TokenKind {
        let start = self.at;
        let may_be_name = self.rules.digits_start_names;
        if may_be_name && self.qualifier_end == Some(start) && self.peek(0) != b'.' {
            return self.word();
        }
        if let Some(radix) = self.radix_prefix() {
            self.at += 2;
            self.skip_digits(radix);
        } else {
            self.skip_digits(10);
            if self.peek(0) == b'.' && self.peek(1) != b'.' {
                self.at += 1;
                self.skip_digits(10);
            }
            if self.skip_exponent() {
                return TokenKind::Number;
            }
        }
        if may_be_name && is_word_byte(self.peek(0)) && !self.bytes[start..self.at].contains(&b'.')
        {
            self.at = start;
            return self.word();
        }
        TokenKind::Number
    }

    /// The radix of the `0x1F`, `0o17` or `0b10` at hand.
    fn radix_prefix(&self) -> Option<u32> {
        let radix = match (self.peek(0), self.peek(1).to_ascii_lowercase()) {
            (b'0', b'x') => 16,
            (b'0', b'o') if !self.rules.digits_start_names => 8,
            (b'0', b'b') => 2,
            _ => return None,
        };
        is_digit(self.peek(2), radix, self.rules).then_some(radix)
    }

    #[inline]
    fn skip_digits(&mut self, radix: u32) {
        let rules = self.rules;
        self.skip_while(|byte| is_digit(byte, radix, rules));
    }

    /// Moves past `e10` or `E-3`, and says whether it was there.
    fn skip_exponent(&mut self) -> bool {
        let sign = usize::from(matches!(self.peek(1), b'+' | b'-'));
        let is_there = matches!(self.peek(0), b'e' | b'E') && self.peek(1 + sign).is_ascii_digit();
        if is_there {
            self.at += 1 + sign;
            self.skip_digits(10);
        }
        is_there
    }
}

/// `1_000` is a number, unless digits may start a name.
#[inline]
fn is_digit(byte: u8, radix: u32, rules: &Lexical) -> bool {
    char::from(byte).is_digit(radix) || (byte == b'_' && !rules.digits_start_names)
}
