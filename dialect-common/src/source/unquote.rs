//! The values of strings and quoted names.

use std::borrow::Cow;

/// The value of a whole, closed token such as `'a''b'`, `"a"`, `E'\n'`, `U&"d\0061t"` or `$x$a$x$`.
pub fn unquote(token: &str, backslash_escapes: bool, unicode_escape: char) -> Cow<'_, str> {
    if let Some(tag_length) = token.strip_prefix('$').and_then(|rest| rest.find('$')) {
        return Cow::Borrowed(
            token
                .get(tag_length + 2..token.len() - tag_length - 2)
                .unwrap_or_default(),
        );
    }
    let Some(open) = token.find(['\'', '"', '`']) else {
        return Cow::Borrowed(token);
    };
    let prefix = &token[..open];
    let quote = char::from(token.as_bytes()[open]);
    let body = token.get(open + 1..token.len() - 1).unwrap_or_default();
    let is_unicode = prefix.ends_with('&');
    let escapes = (backslash_escapes || prefix.eq_ignore_ascii_case("e")) && !is_unicode;
    if !is_unicode && !body.contains([quote, '\\', '\r']) {
        return Cow::Borrowed(body);
    }

    let mut value = String::with_capacity(body.len());
    let mut rest = body.chars();
    while let Some(c) = rest.next() {
        value.extend(match c {
            // A file's line endings must not change a value.
            '\r' if rest.as_str().starts_with('\n') => None,
            _ if c == quote => rest.next(),
            _ if is_unicode && c == unicode_escape => code_point(&mut rest),
            '\\' if escapes => rest.next().map(after_backslash),
            _ => Some(c),
        });
    }
    Cow::Owned(value)
}

/// The character that a backslash and `c` stand for.
fn after_backslash(c: char) -> char {
    match c {
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        'b' => '\x08',
        'Z' => '\x1a',
        '0' => '\0',
        other => other,
    }
}

/// Reads `0061` or `+000061` after the escape character, or else the one character that it escapes.
fn code_point(rest: &mut std::str::Chars) -> Option<char> {
    let text = rest.as_str();
    let length = if text.starts_with('+') { 7 } else { 4 };
    let Some(code) = text
        .get(..length)
        .and_then(|digits| u32::from_str_radix(digits, 16).ok())
    else {
        return rest.next();
    };
    *rest = text[length..].chars();
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

impl super::Source {
    /// The parts of the name of the operator at `tokens`: `+`, or the s and `+` of `OPERATOR(s.+)`.
    pub(crate) fn operator_name(
        &self,
        tokens: lineage_core::span::Tokens,
    ) -> Vec<std::borrow::Cow<'_, str>> {
        match tokens.end - tokens.start {
            6 => vec![
                self.identifier(tokens.start + 2),
                self.word(tokens.start + 4).into(),
            ],
            4 => vec![self.word(tokens.start + 2).into()],
            _ => vec![self.word(tokens.start).into()],
        }
    }
}
