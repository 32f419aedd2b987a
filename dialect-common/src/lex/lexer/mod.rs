//! Cuts bytes into tokens.

mod comments;
mod numbers;
mod operators;

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

use super::{Flaw, Lexical, Template, TokenKind};
use operators::is_operator_byte;

/// An iterator over the tokens of a text, with their byte ranges. White space and comments give none.
pub struct Lexer<'a> {
    text: &'a str,
    bytes: &'a [u8],
    at: usize,
    rules: &'a Lexical,
    comment: OpenComment,
    /// Where the last name ended, which tells `t.5a` from `.5`.
    name_end: Option<usize>,
    /// Where the last dot after a name ended, which tells the name in `t.1e3` from a number.
    qualifier_end: Option<usize>,
}

/// A comment whose body is being read as SQL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OpenComment {
    None,
    Versioned,
    Hint,
}

impl Iterator for Lexer<'_> {
    type Item = (TokenKind, Range<usize>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.skip_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r'));
            let start = self.at;
            let kind = match *self.bytes.get(start)? {
                b'(' | b')' | b',' | b';' | b'[' | b']' | b'}' | b'\\' => {
                    self.take(1, TokenKind::Symbol)
                }
                b'\'' => self.quoted(TokenKind::String, self.rules.backslash_escapes),
                b'0'..=b'9' => self.number(),
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(),
                byte => match self.dialect_token(byte) {
                    Some(kind) => kind,
                    None => continue,
                },
            };
            if kind.is_name() {
                self.name_end = Some(self.at);
            }
            return Some((kind, start..self.at));
        }
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, rules: &'a Lexical) -> Self {
        Self {
            text,
            bytes: text.as_bytes(),
            at: 0,
            rules,
            comment: OpenComment::None,
            name_end: None,
            qualifier_end: None,
        }
    }

    /// Goes on from the byte `at`.
    pub fn seek(&mut self, at: usize) {
        self.at = at;
    }

    /// Whether a `/*!` has been read without its `*/`.
    pub(super) fn in_versioned_comment(&self) -> bool {
        self.comment == OpenComment::Versioned
    }

    pub(super) fn enter_versioned_comment(&mut self) {
        self.comment = OpenComment::Versioned;
    }

    /// Reads a token whose first byte, `byte`, dialects differ on. `None` means that a comment or space was skipped.
    fn dialect_token(&mut self, byte: u8) -> Option<TokenKind> {
        let rules = self.rules;
        Some(match (byte, self.peek(1)) {
            (b'{', _) | (b'$' | b'#', b'{') if self.template_at(self.at).is_some() => {
                return self.template();
            }
            (b'{', _) => self.take(1, TokenKind::Symbol),
            (b'-', b'-') if !rules.dash_comment_needs_space || self.peek(2) <= b' ' => {
                return self.skip_line();
            }
            (b'#', _) if rules.hash_comments => return self.skip_line(),
            (b'/', b'*') => return self.comment(),
            (b'*', b'/') if self.comment != OpenComment::None => {
                self.at += 2;
                let closed = std::mem::replace(&mut self.comment, OpenComment::None);
                // A hint's end is a token, and a versioned comment's is not.
                return (closed == OpenComment::Hint).then_some(TokenKind::Symbol);
            }
            (b'"', _) if !rules.double_quotes_name => {
                self.quoted(TokenKind::String, rules.backslash_escapes)
            }
            (b'"', _) => self.quoted(TokenKind::QuotedName, false),
            (b'`', _) if rules.backquotes => self.quoted(TokenKind::QuotedName, false),
            (b'.', b'0'..=b'9')
                if !(rules.digits_start_names && self.name_end == Some(self.at)) =>
            {
                self.number()
            }
            (b'.', _) => {
                self.qualifier_end = (self.name_end == Some(self.at)).then_some(self.at + 1);
                self.take(1, TokenKind::Symbol)
            }
            (b'$', _) if rules.dollar_quotes => self.dollar(),
            (b'@', _) if !rules.custom_operators => self.variable(),
            (b'?', _) if !rules.custom_operators => self.take(1, TokenKind::Parameter),
            (0, _) => self.take(1, TokenKind::Invalid(Flaw::Nul)),
            // Files that were joined with `cat` have a BOM in the middle.
            _ if self.text[self.at..].starts_with('\u{feff}') => {
                self.at += '\u{feff}'.len_utf8();
                return None;
            }
            _ if rules.wide_spaces && self.text[self.at..].starts_with('\u{3000}') => {
                self.at += '\u{3000}'.len_utf8();
                return None;
            }
            (b'$' | 0x80.., _) => self.word(),
            (b':', _) => self.fixed_operator(),
            (b'`', _) => self.take(1, TokenKind::Invalid(Flaw::StrayCharacter)),
            _ if !is_operator_byte(byte) => self.take(1, TokenKind::Invalid(Flaw::StrayCharacter)),
            _ if rules.custom_operators => self.custom_operator(),
            _ => self.fixed_operator(),
        })
    }

    /// A word, or a string or name with a prefix: `E'a'`, `N'a'`, `X'1F'`, `U&"a"`.
    fn word(&mut self) -> TokenKind {
        let start = self.at;
        self.skip_while(is_word_byte);
        let word = &self.bytes[start..self.at];
        match (word, self.peek(0)) {
            ([b'e' | b'E'], b'\'') if self.rules.dollar_quotes => self.escape_string(),
            ([b'n' | b'N'], b'\'') => self.quoted(TokenKind::String, self.rules.backslash_escapes),
            ([b'x' | b'X' | b'b' | b'B'], b'\'') => self.quoted(TokenKind::String, false),
            ([b'u' | b'U'], b'&')
                if self.rules.dollar_quotes && matches!(self.peek(1), b'\'' | b'"') =>
            {
                self.at += 1;
                match self.peek(0) {
                    b'"' => self.quoted(TokenKind::QuotedName, false),
                    _ => self.quoted(TokenKind::String, false),
                }
            }
            (_, b'{') if self.skip_templates_in_name() => TokenKind::Word,
            _ if word.is_ascii() => TokenKind::Word,
            _ => self.text[start..self.at]
                .chars()
                .find_map(flaw_in_word)
                .map_or(TokenKind::Word, TokenKind::Invalid),
        }
    }

    fn template_at(&self, at: usize) -> Option<Template<'a>> {
        Template::starting(self.text.get(at..)?)
    }

    /// Reads the template at hand, which may start a name: `${stage}_orders`. A comment gives no token.
    fn template(&mut self) -> Option<TokenKind> {
        let template = self.template_at(self.at)?;
        self.at += template.0.len();
        if template.is_comment() {
            return None;
        }
        if template.may_change_shape() {
            return Some(TokenKind::Invalid(Flaw::Template));
        }
        let end = self.at;
        if !template.0.starts_with('#') {
            self.skip_while(is_word_byte);
            self.skip_templates_in_name();
        }
        Some(if self.at > end {
            TokenKind::Word
        } else {
            TokenKind::Parameter
        })
    }

    /// Moves past the rest of a name such as `late_${month}_old`, if its word goes on with a template.
    fn skip_templates_in_name(&mut self) -> bool {
        let word_end = self.at;
        while self.peek(0) == b'{' {
            // A `$` was read as a part of the word.
            let start = self.at - usize::from(self.bytes[self.at - 1] == b'$');
            match self.template_at(start) {
                Some(template) if !template.may_change_shape() && !template.is_comment() => {
                    self.at = start + template.0.len()
                }
                _ => break,
            }
            self.skip_while(is_word_byte);
        }
        self.at > word_end
    }

    /// Reads from an opening quote to its closing one. A doubled quote stands for itself.
    fn quoted(&mut self, kind: TokenKind, backslash_escapes: bool) -> TokenKind {
        let start = self.at;
        let quote = self.peek(0);
        self.at += 1;
        loop {
            let rest = self.bytes.get(self.at..).unwrap_or_default();
            let found = if backslash_escapes {
                memchr2(quote, b'\\', rest)
            } else {
                memchr(quote, rest)
            };
            let Some(offset) = found else {
                return self.unclosed(if kind == TokenKind::String {
                    Flaw::OpenString
                } else {
                    Flaw::OpenName
                });
            };
            self.at += offset + 1;
            if rest[offset] == quote && self.peek(0) != quote {
                break;
            }
            self.at += 1;
        }
        let is_garbled = kind == TokenKind::QuotedName
            && self.text[start..self.at].contains(char::REPLACEMENT_CHARACTER);
        if is_garbled {
            TokenKind::Invalid(Flaw::Undecodable)
        } else {
            kind
        }
    }

    /// A string on the next line continues an `E'...'`, with its escapes.
    fn escape_string(&mut self) -> TokenKind {
        loop {
            let kind = self.quoted(TokenKind::String, true);
            let rest = &self.bytes[self.at..];
            let gap = rest.len() - rest.trim_ascii_start().len();
            if self.peek(gap) != b'\'' || !rest[..gap].contains(&b'\n') {
                return kind;
            }
            self.at += gap;
        }
    }

    /// `$1` or `$tag$...$tag$`.
    fn dollar(&mut self) -> TokenKind {
        let start = self.at;
        self.at += 1;
        if self.peek(0).is_ascii_digit() {
            self.skip_while(|byte| byte.is_ascii_digit());
            return TokenKind::Parameter;
        }
        self.skip_while(|byte| byte != b'$' && is_word_byte(byte));
        if self.peek(0) != b'$' {
            return TokenKind::Invalid(Flaw::StrayCharacter);
        }
        self.at += 1;
        let tag = &self.bytes[start..self.at];
        match memmem::find(&self.bytes[self.at..], tag) {
            Some(offset) => self.take(offset + tag.len(), TokenKind::String),
            None => self.unclosed(Flaw::OpenString),
        }
    }

    /// `@v`, `@@setting` or `@@global.setting`.
    fn variable(&mut self) -> TokenKind {
        self.at += if self.peek(1) == b'@' { 2 } else { 1 };
        self.skip_while(|byte| byte == b'.' || is_word_byte(byte));
        // A quote continues `@'a b'`, but in `@a'b'` it starts an alias.
        if matches!(self.bytes[self.at - 1], b'@' | b'.')
            && matches!(self.peek(0), b'\'' | b'"' | b'`')
        {
            return self.quoted(TokenKind::Variable, false);
        }
        TokenKind::Variable
    }

    fn skip_line(&mut self) -> Option<TokenKind> {
        self.at = line_end(self.bytes, self.at);
        None
    }

    fn unclosed(&mut self, flaw: Flaw) -> TokenKind {
        self.at = self.bytes.len();
        TokenKind::Invalid(flaw)
    }

    fn take(&mut self, length: usize, kind: TokenKind) -> TokenKind {
        self.at += length;
        kind
    }

    fn peek(&self, ahead: usize) -> u8 {
        self.bytes.get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline]
    fn skip_while(&mut self, accepts: impl Fn(u8) -> bool) {
        let rest = &self.bytes[self.at..];
        self.at += rest
            .iter()
            .position(|&byte| !accepts(byte))
            .unwrap_or(rest.len());
    }
}

/// Where the line that holds `at` ends, before its CR or LF.
pub(super) fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |offset| at + offset)
}

#[inline]
fn is_word_byte(byte: u8) -> bool {
    // Most bytes of a statement are in words, and a table is faster than five comparisons.
    static WORD_BYTES: [bool; 256] = {
        let mut table = [false; 256];
        let mut index = 0;
        while index < table.len() {
            let byte = index as u8;
            table[index] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
            index += 1;
        }
        table
    };
    WORD_BYTES[usize::from(byte)]
}

/// What is wrong with `c` in a word.
///
/// Servers take any character past ASCII for a letter, so `SELECT a` with a non-breaking space would be one name.
fn flaw_in_word(c: char) -> Option<Flaw> {
    match c {
        char::REPLACEMENT_CHARACTER => Some(Flaw::Undecodable),
        '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' => Some(Flaw::CurlyQuote),
        _ if c == '\u{200b}' || c.is_whitespace() => Some(Flaw::OddSpace),
        _ => None,
    }
}
