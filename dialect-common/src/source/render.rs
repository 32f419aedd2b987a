//! The text and the places that results show.

use lineage_core::digest::Digest;
use lineage_core::span::{Span, Text, TokenIndex, Tokens};

use super::Source;
use crate::lex::TokenKind;
use crate::secrets;

impl Text for Source {
    fn spans(&self, places: &[TokenIndex]) -> Vec<Span> {
        let mut spans = Vec::with_capacity(places.len());
        let mut span = self.start;
        let mut reached = 0;
        for &place in places {
            let offset = self.offset(place).max(reached);
            span = self.span_after(span, reached..offset);
            reached = offset;
            spans.push(span);
        }
        spans
    }

    fn masked(&self, tokens: Tokens, written: &str) -> Option<u64> {
        if !written.contains(secrets::MASK) {
            return None;
        }
        let mut digest = Digest::default();
        for place in tokens.start..tokens.end {
            if matches!(self.kind(place), TokenKind::String | TokenKind::Number) {
                digest.add(self.typed(place));
            }
        }
        Some(digest.value())
    }

    /// Writes the tokens in one spelling, whatever their case, spacing and comments: `SUM( t.A )+-1` as `sum(t.a) + -1`.
    fn write(&self, tokens: Tokens, out: &mut String) {
        let tokens = self.without_parentheses(tokens);
        out.reserve(self.typed_run(tokens).len().min(1 << 12) + 8);
        // No space follows the last token, as none follows `(`, `.` or a sign.
        let mut is_glued = true;
        // The last token ends an operand, so a `(` starts its arguments and a `-` subtracts.
        let mut after_operand = false;
        for place in tokens.start..tokens.end {
            let kind = self.kind(place);
            let word = self.word(place);
            let is_qualified = place > tokens.start && self.word(place - 1) == ".";
            let is_keyword = kind == TokenKind::Word && !is_qualified && is_keyword(word);
            let attaches = kind == TokenKind::Symbol
                && match word {
                    "," | ")" | "]" | "}" | "." | "::" => true,
                    "(" | "[" | "{" => after_operand,
                    _ => false,
                };
            if !is_glued && !attaches {
                out.push(' ');
            }
            let start = out.len();
            match kind {
                TokenKind::String => self.write_string(place, out),
                TokenKind::QuotedName => self.write_name(place, out),
                _ => out.push_str(word),
            }
            if is_keyword {
                out[start..].make_ascii_uppercase();
            }
            let is_sign = matches!(word, "-" | "+")
                && !after_operand
                && self.kind(place + 1) != TokenKind::Symbol;
            is_glued = kind == TokenKind::Symbol
                && (is_sign || matches!(word, "(" | "[" | "{" | "." | "::"));
            after_operand = match kind {
                TokenKind::Symbol => matches!(word, ")" | "]" | "}"),
                _ => {
                    !is_keyword
                        || matches!(
                            word,
                            "end" | "null" | "true" | "false" | "cast" | "array" | "row"
                        )
                }
            };
        }
    }
}

impl Source {
    /// The tokens as a result shows them.
    pub fn rendered(&self, tokens: Tokens) -> String {
        let mut text = String::new();
        self.write(tokens, &mut text);
        text
    }

    /// Dumps and formatters put parentheses around whole expressions. Those of a row or a query stay.
    fn without_parentheses(&self, mut tokens: Tokens) -> Tokens {
        while self.word(tokens.start) == "("
            && self.closing(tokens.start) + 1 == tokens.end
            && !self.holds_query(tokens.start)
            && !self.has_comma(tokens.start)
        {
            tokens = Tokens {
                start: tokens.start + 1,
                end: tokens.end - 1,
            };
        }
        tokens
    }

    /// A name that needs no quotes is shown without them, since dumps and formatters add them freely.
    fn write_name(&self, place: TokenIndex, out: &mut String) {
        let quoted = if self.rules.naming.ignore_column_case {
            self.word(place)
        } else {
            self.typed(place)
        };
        let name = quoted.get(1..quoted.len() - 1).unwrap_or_default();
        let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        out.push_str(if is_plain && !is_keyword(name) {
            name
        } else {
            self.typed(place)
        });
    }

    /// Writes a string, less any credential in it. That is all of it in `"secret_key" = "..."`.
    fn write_string(&self, place: TokenIndex, out: &mut String) {
        let is_property =
            place >= 2 && self.word(place - 1) == "=" && self.kind(place - 2) == TokenKind::String;
        if is_property && secrets::is_secret_key(self.word(place - 2)) {
            out.extend(["'", secrets::MASK, "'"]);
            return;
        }
        let redacted = secrets::redact(self.typed(place));
        if redacted.contains('\r') {
            out.push_str(&redacted.replace("\r\n", "\n"))
        } else {
            out.push_str(&redacted)
        }
    }
}

/// The words that are shown in capitals. All others are shown in lower case, so no word's case matters.
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "all"
            | "and"
            | "any"
            | "array"
            | "as"
            | "asc"
            | "between"
            | "by"
            | "case"
            | "cast"
            | "collate"
            | "cross"
            | "desc"
            | "distinct"
            | "div"
            | "else"
            | "end"
            | "escape"
            | "except"
            | "exists"
            | "false"
            | "filter"
            | "following"
            | "for"
            | "from"
            | "full"
            | "group"
            | "having"
            | "ilike"
            | "in"
            | "inner"
            | "intersect"
            | "interval"
            | "is"
            | "join"
            | "lateral"
            | "like"
            | "limit"
            | "not"
            | "null"
            | "nulls"
            | "offset"
            | "on"
            | "or"
            | "order"
            | "outer"
            | "over"
            | "partition"
            | "preceding"
            | "regexp"
            | "row"
            | "rows"
            | "select"
            | "some"
            | "then"
            | "true"
            | "unbounded"
            | "union"
            | "using"
            | "when"
            | "where"
            | "with"
            | "within"
            | "xor"
            | "natural"
            | "default"
            | "current"
            | "separator"
            | "similar"
            | "to"
            | "isnull"
            | "notnull"
            | "exclude"
            | "ties"
    )
}
