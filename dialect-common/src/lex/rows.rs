//! The data of a dump, which must cost no more than a glance.

use memchr::{memchr, memchr2};

use super::{Lexeme, TokenKind};

/// The first words of the statements that hold data.
pub(crate) const INSERTS: &[&str] = &["insert", "replace"];

/// Drops the rows of `INSERT ... VALUES` that hold only constants and are as wide as the row before, so that a
/// dump's data costs no more than lexing it.
#[derive(Default)]
pub(super) struct Rows {
    pub is_insert: bool,
    in_values: bool,
    depth: usize,
    /// The index of the current row's opening parenthesis.
    row: usize,
    is_constant: bool,
    width: usize,
    last_width: Option<usize>,
}

impl Rows {
    #[inline]
    pub fn see(&mut self, kind: TokenKind, text: &[u8], lexemes: &mut Vec<Lexeme>) {
        let is = |words: &[&str]| {
            words
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
        };
        match (kind, text, self.depth) {
            (TokenKind::Number | TokenKind::String | TokenKind::Parameter, _, 1..) => {}
            (TokenKind::Symbol, b",", depth) => self.width += usize::from(depth == 1),
            (TokenKind::Symbol, b"(" | b"[", 0) => {
                (self.depth, self.row, self.is_constant, self.width) =
                    (1, lexemes.len() - 1, text == b"(", 1)
            }
            (TokenKind::Symbol, b"(" | b"[", _) => {
                (self.depth, self.is_constant) = (self.depth + 1, false)
            }
            (TokenKind::Symbol, b")", 1) => {
                self.depth = 0;
                let follows_comma = lexemes[self.row - 1].end - lexemes[self.row - 1].start == 1;
                if self.in_values
                    && self.last_width.replace(self.width) == Some(self.width)
                    && self.is_constant
                    && follows_comma
                {
                    lexemes.truncate(self.row - 1);
                }
            }
            (TokenKind::Symbol, b")" | b"]", 1..) => self.depth -= 1,
            (_, _, 0) => {
                (self.in_values, self.last_width) = (
                    is(&["values", "value"]) || (self.in_values && is(&["row"])),
                    None,
                )
            }
            _ => self.is_constant &= is(&["null", "-", "true", "false", "default", "_binary"]),
        }
    }

    /// The length of the plain rows that start `text`, if it follows a row. They need no tokens at all.
    pub fn plain_rows(&self, text: &[u8], backslash_escapes: bool) -> usize {
        let width = self
            .last_width
            .filter(|_| self.in_values && self.depth == 0);
        width.map_or(0, |width| plain_rows(text, width, backslash_escapes))
    }
}

/// A row such as `(1, -2.5, 'a', NULL, true)`, with nothing stranger.
pub(crate) struct PlainRow {
    /// Its bytes, with the white space before it.
    pub length: usize,
    pub width: usize,
}

/// The length of the plain rows of `width` values that start `text`, each after a comma.
pub(crate) fn plain_rows(text: &[u8], width: usize, backslash_escapes: bool) -> usize {
    let mut rest = text;
    while let Some(row) = rest
        .strip_prefix(b",")
        .and_then(|row| plain_row(row, backslash_escapes))
        && row.width == width
    {
        rest = &rest[1 + row.length..];
    }
    text.len() - rest.len()
}

pub(crate) fn plain_row(text: &[u8], backslash_escapes: bool) -> Option<PlainRow> {
    const WORDS: [&[u8]; 3] = [b"null", b"true", b"false"];
    let (mut rest, mut width) = (text.trim_ascii_start().strip_prefix(b"(")?, 1);
    loop {
        rest = rest.trim_ascii_start();
        rest = match *rest.first()? {
            b'\'' => after_string(&rest[1..], backslash_escapes)?,
            b'-' => after_number(&rest[1..])?,
            b'0'..=b'9' => after_number(rest)?,
            _ => WORDS.iter().find_map(|word| {
                let (start, after) = rest.split_at_checked(word.len())?;
                start.eq_ignore_ascii_case(word).then_some(after)
            })?,
        };
        match rest.split_first()? {
            (b',', after) => (rest, width) = (after, width + 1),
            (b')', after) => {
                return Some(PlainRow {
                    length: text.len() - after.len(),
                    width,
                });
            }
            _ => return None,
        }
    }
}

fn after_number(text: &[u8]) -> Option<&[u8]> {
    let rest = after_digits(text)?;
    rest.strip_prefix(b".").map_or(Some(rest), after_digits)
}

fn after_digits(text: &[u8]) -> Option<&[u8]> {
    text.iter()
        .position(|byte| !byte.is_ascii_digit())
        .filter(|&count| count > 0)
        .map(|count| &text[count..])
}

fn after_string(mut rest: &[u8], backslash_escapes: bool) -> Option<&[u8]> {
    loop {
        let at = if backslash_escapes {
            memchr2(b'\'', b'\\', rest)
        } else {
            memchr(b'\'', rest)
        }?;
        if rest[at] == b'\'' && rest.get(at + 1) != Some(&b'\'') {
            return Some(&rest[at + 1..]);
        }
        rest = rest.get(at + 2..)?;
    }
}
