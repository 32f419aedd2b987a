//! The text and the places that results show.

use std::borrow::Cow;

use lineage_core::digest::Digest;
use lineage_core::span::{Span, Text, TokenIndex, Tokens};

use super::Source;
use crate::lex::{Template, TokenKind};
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
        if !self.lexical.masks_literals && !written.contains(secrets::MASK) {
            return None;
        }
        let mut digest = Digest::default();
        digest.add(&self.unmasked(tokens));
        Some(digest.value())
    }

    fn write(&self, tokens: Tokens, out: &mut String) {
        self.write_tokens(tokens, true, out)
    }
}

impl Source {
    /// Writes the tokens in one spelling, whatever their case, spacing and comments: `SUM( t.A )+-1` as `sum(t.a) + -1`.
    fn write_tokens(&self, tokens: Tokens, masks: bool, out: &mut String) {
        let tokens = self.without_parentheses(tokens);
        out.reserve(self.typed_run(tokens).len().min(1 << 12) + 8);
        // No space follows the last token, as none follows `(`, `.` or a sign.
        let mut is_glued = true;
        // The last token ends an operand, so a `(` starts its arguments and a `-` subtracts.
        let mut after_operand = false;
        let mut is_qualified = false;
        for place in tokens.start..tokens.end {
            let kind = self.kind(place);
            let word = self.word(place);
            let is_keyword = kind == TokenKind::Word && !is_qualified && is_keyword(word);
            is_qualified = word == ".";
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
                TokenKind::String | TokenKind::Number => {
                    match masks.then(|| self.mask_of(place)).flatten() {
                        Some(mask) => out.push_str(&mask),
                        None if kind == TokenKind::String => write_string(self.typed(place), out),
                        None => out.push_str(word),
                    }
                }
                TokenKind::QuotedName => self.write_name(place, out),
                // No template is as short, and one byte is quicker to push than a string.
                _ if word.len() == 1 => out.push(word.as_bytes()[0].into()),
                _ if !Template::may_start(word) => out.push_str(word),
                _ => {
                    let mask = masks.then(|| self.mask_of_template(place)).flatten();
                    out.push_str(mask.as_deref().unwrap_or(word))
                }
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

    /// The tokens as they are compared. No result may hold this.
    pub(crate) fn unmasked(&self, tokens: Tokens) -> String {
        let mut text = String::new();
        self.write_tokens(tokens, false, &mut text);
        text
    }

    /// The text of a select item as typed, less what is masked, for a dialect that names columns so.
    pub fn item_text(&self, tokens: Tokens) -> String {
        let mut text = String::new();
        for place in tokens.start..tokens.end {
            if place > tokens.start {
                let pair = self.typed_run(Tokens {
                    start: place - 1,
                    end: place + 1,
                });
                let between =
                    self.typed(place - 1).len()..pair.len().saturating_sub(self.typed(place).len());
                // A token of a variable's value lies elsewhere in the text.
                let is_typed = self.lexemes[place as usize].end as usize <= self.length;
                text += &secrets::redact(pair.get(between).filter(|_| is_typed).unwrap_or(" "));
            }
            text += self.mask_of(place).as_deref().unwrap_or(self.typed(place));
        }
        text.replace("\r\n", "\n")
    }

    /// What a result shows for the token at `place`, if some or all of it is masked.
    pub fn mask_of(&self, place: TokenIndex) -> Option<String> {
        match self.kind(place) {
            TokenKind::String | TokenKind::Number if self.lexical.masks_literals => {
                Some("?".into())
            }
            TokenKind::String if self.is_secret_string(place) => {
                Some(format!("'{}'", secrets::MASK))
            }
            TokenKind::String => match secrets::redact(self.typed(place)) {
                Cow::Owned(redacted) => Some(redacted.replace("\r\n", "\n")),
                Cow::Borrowed(_) => None,
            },
            _ => self.mask_of_template(place),
        }
    }

    /// `{{ login *** }}` for `{{ login(password='x') }}`.
    fn mask_of_template(&self, place: TokenIndex) -> Option<String> {
        let typed = self.typed(place);
        let template = Template::starting(typed)?;
        (template.may_hold_literal()
            && (self.lexical.masks_literals || secrets::may_hold_secret(template.0)))
        .then(|| template.abridged(secrets::MASK) + &typed[template.0.len()..])
    }

    /// Whether a message must not quote the token at `place`. After a missing quote, a word may be a string's, and
    /// all of dynamic SQL was one.
    pub(crate) fn may_be_masked(&self, place: TokenIndex) -> bool {
        let follows_literal = || {
            (0..=place).any(|earlier| self.kind(earlier) == TokenKind::String)
                || self.kind(place) == TokenKind::Number
        };
        (self.lexical.masks_literals && (self.is_built || follows_literal()))
            || secrets::may_hold_secret(self.text())
    }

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
}

fn write_string(string: &str, out: &mut String) {
    if string.contains('\r') {
        out.push_str(&string.replace("\r\n", "\n"))
    } else {
        out.push_str(string)
    }
}

/// The words that are shown in capitals. All others are shown in lower case, so no word's case matters.
pub(super) fn is_keyword(word: &str) -> bool {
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
