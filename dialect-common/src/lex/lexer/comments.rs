//! Reads block comments, some of which hold SQL that a server runs.

use memchr::memchr2;

use super::{Lexer, OpenComment};
use crate::lex::{Flaw, TokenKind};

/// The versions of MySQL and of MariaDB. A comment for any other is inert: `/*!999999 ... */` is how dumps hide text.
const LIVE_VERSIONS: [std::ops::Range<u32>; 2] = [0..99_999, 100_000..200_000];

impl Lexer<'_> {
    /// Reads what starts with `/*`. Only a live hint or a comment that never ends gives a token.
    pub(super) fn comment(&mut self) -> Option<TokenKind> {
        if let Some(length) = self.live_version_prefix() {
            self.at += length;
            self.comment = OpenComment::Versioned;
            return None;
        }
        if self.is_at_live_hint() {
            self.comment = OpenComment::Hint;
            return Some(self.take("/*+".len(), TokenKind::Symbol));
        }
        self.at += "/*".len();
        // `/*!999999 a /* b */ c */` is one comment, even where others do not nest.
        let nests =
            self.rules.nested_comments || (self.rules.versioned_comments && self.peek(0) == b'!');
        let mut depth = 1;
        while depth > 0 {
            let Some(offset) = memchr2(b'*', b'/', &self.bytes[self.at..]) else {
                return Some(self.unclosed(Flaw::OpenComment));
            };
            self.at += offset;
            match [self.peek(0), self.peek(1)] {
                [b'*', b'/'] => {
                    depth -= 1;
                    self.at += 2;
                }
                [b'/', b'*'] if nests => {
                    depth += 1;
                    self.at += 2;
                }
                _ => self.at += 1,
            }
        }
        None
    }

    /// The length of the `/*!`, `/*!50001` or MariaDB's `/*M!` at hand, if a server would run what follows it.
    fn live_version_prefix(&self) -> Option<usize> {
        if !self.rules.versioned_comments {
            return None;
        }
        let text = &self.bytes[self.at..];
        let rest = text.strip_prefix(b"/*!").or(text.strip_prefix(b"/*M!"))?;
        // A version has five or six digits. Fewer are SQL: `/*!1 + 1*/`.
        let digits = match rest.iter().take_while(|byte| byte.is_ascii_digit()).count() {
            ..5 => 0,
            count => count.min(6),
        };
        let version = rest[..digits]
            .iter()
            .fold(0, |version, digit| version * 10 + u32::from(digit - b'0'));
        let is_live = LIVE_VERSIONS.iter().any(|live| live.contains(&version));
        is_live.then_some(text.len() - rest.len() + digits)
    }

    /// Whether the comment at hand is a hint that holds SQL: `/*+ SET_USER_VARIABLE(@v = (SELECT ...)) */`.
    fn is_at_live_hint(&self) -> bool {
        let Some(word) = self.rules.live_hint else {
            return false;
        };
        let Some(body) = self.bytes[self.at..].strip_prefix(b"/*+") else {
            return false;
        };
        body.trim_ascii_start()
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    }
}
