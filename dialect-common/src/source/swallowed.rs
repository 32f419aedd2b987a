//! Signs that a statement hides others, which a missing quote or semicolon has made part of it.

use super::Source;
use crate::lex::{Flaw, TokenKind};
use lineage_core::span::{TokenIndex, Tokens};

impl Source {
    /// Whether the statement ends in a quote or comment that is never closed, and so may hide other statements.
    pub(crate) fn has_open_quote(&self) -> bool {
        matches!(
            self.kind(self.end().wrapping_sub(1)),
            TokenKind::Invalid(Flaw::OpenString | Flaw::OpenName | Flaw::OpenComment)
        )
    }

    /// Where a line starts another statement, in one that is skipped unread: a semicolon is missing there.
    pub(crate) fn swallowed_statement(&self) -> Option<TokenIndex> {
        let mut depth = 0;
        (1..self.end()).find(|&place| {
            let word = |ahead| self.word(place + ahead);
            depth += i32::from(word(0) == "(") - i32::from(word(0) == ")");
            let starts_statement = match word(0) {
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
            let is_continued = || {
                matches!(
                    self.word(place - 1),
                    "," | "grant" | "revoke" | "show" | "for" | "as" | "using" | "analyze"
                )
            };
            let starts_line = || {
                self.typed_run(Tokens {
                    start: place - 1,
                    end: place + 1,
                })
                .trim_end_matches(self.typed(place))
                .trim_end_matches([' ', '\t'])
                .ends_with(['\n', '\r'])
            };
            starts_statement && depth == 0 && !is_continued() && starts_line()
        })
    }
}
