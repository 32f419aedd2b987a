//! One spelling for each type, in the dialects that have no types but built-in ones.

use lineage_core::span::Tokens;

use super::Source;
use crate::lex::TokenKind;

impl Source {
    /// `INTEGER(11) UNSIGNED` is `int unsigned`, and `NUMERIC(10, 2)` is `decimal(10,2)`.
    ///
    /// A character set is left out, and so is an integer's display width, but for the `tinyint(1)` that is BOOLEAN.
    pub fn plain_type_spelling(&self, tokens: Tokens) -> String {
        let (name, words) = match (self.word(tokens.start), self.word(tokens.start + 1)) {
            ("integer" | "int4", _) => ("int", 1),
            ("int8", _) => ("bigint", 1),
            ("bool" | "boolean", _) => ("tinyint(1)", 1),
            ("serial", _) => ("bigint unsigned", 1),
            ("numeric" | "dec" | "fixed", _) => ("decimal", 1),
            ("double", "precision") => ("double", 2),
            ("real", _) => ("double", 1),
            ("character" | "char", "varying") => ("varchar", 2),
            ("character" | "nchar", _) => ("char", 1),
            ("nvarchar", _) => ("varchar", 1),
            (name, _) => (name, 1),
        };
        let mut place = tokens.start + words;
        if name.ends_with("int")
            && self.word(place) == "("
            && (name, self.word(place + 1)) != ("tinyint", "1")
        {
            place = self.closing(place) + 1;
        }
        let mut spelling = name.to_owned();
        for place in place..tokens.end {
            let follows_a_word =
                self.kind(place - 1) != TokenKind::Symbol || self.word(place - 1) == ")";
            match (self.kind(place), self.word(place)) {
                (_, "character" | "char" | "charset")
                    if follows_a_word && !spelling.contains('<') =>
                {
                    break;
                }
                (_, "signed") => {}
                (TokenKind::String, _) => spelling.push_str(self.typed(place)),
                (TokenKind::Symbol, symbol) => spelling.push_str(symbol),
                (_, word) => spelling.extend([if follows_a_word { " " } else { "" }, word]),
            }
        }
        spelling
    }
}
