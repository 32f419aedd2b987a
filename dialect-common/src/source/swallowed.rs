//! Signs that a statement hides others, which a missing quote or semicolon has made part of it.

use lineage_core::diagnostics::Category;
use lineage_core::span::{TokenIndex, Tokens};

use super::{ParseError, Source};
use crate::lex::{Flaw, TokenKind};

impl Source {
    /// Whether the statement ends in a quote or comment that is never closed, and so may hide other statements.
    pub(crate) fn has_open_quote(&self) -> bool {
        matches!(
            self.kind(self.end().wrapping_sub(1)),
            TokenKind::Invalid(Flaw::OpenString | Flaw::OpenName | Flaw::OpenComment)
        )
    }

    /// Fails at the first line that looks like the start of another statement, since a semicolon is then missing.
    ///
    /// A statement such as GRANT is skipped unparsed, so nothing else would notice.
    pub(crate) fn require_one_statement(&self) -> Result<(), ParseError> {
        let mut depth = 0;
        for place in 1..self.end() {
            match self.word(place) {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ if self.is_between_stray_quotes(place) => {
                    return Err(ParseError {
                        category: Category::ParseError,
                        message:
                            "a quote ends the string before this word; write `''` for an apostrophe"
                                .into(),
                        place,
                    });
                }
                _ if depth == 0 && self.starts_statement(place) && self.starts_line(place) => {
                    let message = "expected `;` before this statement".into();
                    return Err(ParseError {
                        category: Category::ParseError,
                        message,
                        place,
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether `place` is the `s` of `'it's old';`, whose last quote opens a string that takes the semicolon.
    fn is_between_stray_quotes(&self, place: TokenIndex) -> bool {
        let is_string = |place| self.kind(place) == TokenKind::String;
        if self.kind(place) != TokenKind::Word || !is_string(place - 1) {
            return false;
        }
        let both = self.typed_run(Tokens {
            start: place - 1,
            end: place + 1,
        });
        let is_glued = both.len() == self.typed(place - 1).len() + self.typed(place).len();
        let next_string = || (place + 1..self.end()).find(|&next| is_string(next));
        is_glued && next_string().is_some_and(|next| self.typed(next).contains(';'))
    }

    /// Tells `SELECT a FROM t` from the privilege in `GRANT SELECT ON t`, and likewise for the other statements.
    fn starts_statement(&self, place: TokenIndex) -> bool {
        let word = |ahead| self.word(place + ahead);
        let has_first_words = match word(0) {
            "select" => !matches!(word(1), "on" | "," | "(" | "to" | "using"),
            "insert" | "merge" | "replace" => word(1) == "into",
            "delete" => word(1) == "from",
            "update" => {
                (2..6).any(|ahead| word(ahead) == "set") && !matches!(word(1), "on" | "," | "(")
            }
            "create" | "alter" | "drop" => {
                matches!(
                    word(1),
                    "table" | "view" | "materialized" | "or" | "temp" | "temporary"
                ) && !matches!(word(2), "on" | ",")
            }
            _ => false,
        };
        has_first_words
            && !matches!(
                self.word(place - 1),
                "," | "grant" | "revoke" | "show" | "for" | "as" | "using" | "analyze"
            )
    }

    fn starts_line(&self, place: TokenIndex) -> bool {
        let with_token_before = Tokens {
            start: place - 1,
            end: place + 1,
        };
        self.typed_run(with_token_before)
            .trim_end_matches(self.typed(place))
            .trim_end_matches([' ', '\t'])
            .ends_with(['\n', '\r'])
    }
}
