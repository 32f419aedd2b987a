//! Signs that a statement hides others, which a missing quote or semicolon has made part of it.

use lineage_core::diagnostics::Category;
use lineage_core::span::{TokenIndex, Tokens};

use super::{ParseError, Source};
use crate::lex::{Flaw, TokenKind};

/// What follows CREATE, ALTER, DROP or RENAME in a statement, and never in an action of ALTER TABLE.
const OBJECTS: &[&str] = &[
    "table",
    "view",
    "materialized",
    "or",
    "temp",
    "temporary",
    "unlogged",
    "function",
    "procedure",
    "trigger",
    "sequence",
    "domain",
    "extension",
];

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
                _ if depth == 0 && self.starts_another_statement(place) => {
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

    /// Whether a statement starts at `place`, within one whose words are passed over.
    ///
    /// It tells `SELECT a FROM t` from the privilege in `GRANT SELECT ON t`, and likewise for the other statements.
    pub(crate) fn starts_another_statement(&self, place: TokenIndex) -> bool {
        let word = |ahead| self.word(place + ahead);
        let is_privilege = |next| matches!(word(next), "on" | "," | "(" | "to" | "");
        let is_write = match word(0) {
            "insert" | "merge" | "replace" => word(1) == "into",
            "delete" => word(1) == "from",
            "update" => !is_privilege(1) && (2..8).any(|ahead| word(ahead) == "set"),
            _ => false,
        };
        let is_other = match word(0) {
            "select" => !is_privilege(1) && word(1) != "using",
            "truncate" | "call" | "copy" => {
                !is_privilege(1) && !matches!(word(1), "partition" | "=" | "or")
            }
            "refresh" => word(1) == "materialized",
            // `ALTER EXTENSION e DROP FUNCTION f` is one statement.
            "drop"
                if self.word(0) == "alter"
                    && matches!(self.word(1), "extension" | "operator" | "publication") =>
            {
                false
            }
            "with" => word(1) == "recursive" || (word(2) == "as" && word(3) == "("),
            "create" | "alter" | "drop" | "rename" => {
                // After ALTER TABLE, `DROP INDEX i` and `ALTER type` are actions.
                let may_be_action = word(0) != "create" && self.word(0) == "alter";
                let names_object = OBJECTS.contains(&word(1))
                    || (!may_be_action
                        && matches!(word(1), "index" | "unique" | "type" | "schema" | "database"));
                names_object && (word(1) == "index" || !is_privilege(2))
            }
            "set" => word(1) == "search_path" && !matches!(self.word(0), "alter" | "create"),
            _ => false,
        };
        if place == 0 || !(is_write || (is_other && self.starts_line(place))) {
            return false;
        }
        match self.word(place - 1) {
            "," | "(" | "grant" | "revoke" | "show" | "for" | "as" | "using" | "on" | "do"
            | "explain" => false,
            // MariaDB's `ANALYZE SELECT ...` is one statement.
            "analyze" => place > 1 || matches!(word(0), "create" | "alter" | "drop"),
            _ => true,
        }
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
