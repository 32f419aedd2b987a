//! Skips the rows of constants that make up most of a dump, since they name no column.

use memchr::{memchr, memchr2};

use super::{Lexeme, TokenKind};

/// The first words of the statements that hold data.
pub(crate) const INSERTS: &[&str] = &["insert", "replace"];

/// Watches the tokens of an INSERT, and drops each row that holds only constants and is as wide as the row before.
///
/// `VALUES (1, 'a'), (2, 'b'), (3, now())` keeps its first and last rows.
#[derive(Default)]
pub(super) struct RowFilter {
    /// The last word outside brackets was VALUES, or a ROW after it.
    in_values: bool,
    /// How many brackets are open.
    depth: usize,
    /// The index of the current row's opening parenthesis.
    row_start: usize,
    /// The current row has held only constants so far.
    is_constant: bool,
    /// How many values the current row has had so far.
    width: usize,
    /// How many values the row before had.
    last_width: Option<usize>,
}

impl RowFilter {
    /// Takes note of the token that was just added to `lexemes`. If it closes a row, the row may be removed.
    #[inline]
    pub fn note_token(&mut self, kind: TokenKind, text: &[u8], lexemes: &mut Vec<Lexeme>) {
        let is_any = |words: &[&str]| {
            words
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
        };
        match (kind, text, self.depth) {
            (TokenKind::Number | TokenKind::String | TokenKind::Parameter, _, 1..) => {}
            (TokenKind::Symbol, b",", 1) => self.width += 1,
            (TokenKind::Symbol, b",", _) => {}
            (TokenKind::Symbol, b"(" | b"[", 0) => {
                self.depth = 1;
                self.row_start = lexemes.len() - 1;
                self.is_constant = text == b"(";
                self.width = 1;
            }
            (TokenKind::Symbol, b"(" | b"[", _) => {
                self.depth += 1;
                self.is_constant = false;
            }
            (TokenKind::Symbol, b")", 1) => self.end_row(lexemes),
            (TokenKind::Symbol, b")" | b"]", 1..) => self.depth -= 1,
            (_, _, 0) => {
                self.in_values =
                    is_any(&["values", "value"]) || (self.in_values && is_any(&["row"]));
                self.last_width = None;
            }
            _ => self.is_constant &= is_any(&["null", "-", "true", "false", "default", "_binary"]),
        }
    }

    /// Removes the row that has just ended, with the comma before it, if it adds nothing to the row before.
    fn end_row(&mut self, lexemes: &mut Vec<Lexeme>) {
        self.depth = 0;
        if !self.in_values {
            return;
        }
        let is_as_wide = self.last_width.replace(self.width) == Some(self.width);
        let before = lexemes[self.row_start - 1];
        let follows_comma = before.end - before.start == 1;
        if is_as_wide && self.is_constant && follows_comma {
            lexemes.truncate(self.row_start - 1);
        }
    }

    /// How many bytes can be skipped unlexed at the start of `text`, which follows a closing parenthesis.
    pub fn plain_rows(&self, text: &[u8], backslash_escapes: bool) -> usize {
        let width = self
            .last_width
            .filter(|_| self.in_values && self.depth == 0);
        width.map_or(0, |width| plain_rows(text, width, backslash_escapes))
    }
}

/// A row that holds only numbers, strings, NULL and booleans: `(1, -2.5, 'a', NULL, true)`.
pub(crate) struct PlainRow {
    /// Its bytes, with the white space before it.
    pub length: usize,
    /// How many values it has.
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

/// The plain row that starts `text`, if one does.
pub(crate) fn plain_row(text: &[u8], backslash_escapes: bool) -> Option<PlainRow> {
    const WORDS: [&[u8]; 3] = [b"null", b"true", b"false"];
    let mut rest = text.trim_ascii_start().strip_prefix(b"(")?;
    let mut width = 1;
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
            (b',', after) => {
                rest = after;
                width += 1;
            }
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

/// What follows the string whose opening quote stands just before `rest`.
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
