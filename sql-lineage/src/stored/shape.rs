//! What two statements share if they differ only in their literals.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use lineage_core::digest::Digest;

use super::masks::is_literal;

/// The exact tokens of some SQL. It is quick to make, and means nothing to another process.
pub(super) struct Shape {
    pub hash: u64,
    pub literals: Vec<Range<usize>>,
}

impl Shape {
    /// `surroundings` is all else that the SQL's result depends on.
    pub fn of(sql: &str, lexical: &Lexical, surroundings: impl Hash) -> Self {
        let (mut hasher, mut literals) = (DefaultHasher::new(), Vec::new());
        surroundings.hash(&mut hasher);
        for (kind, range) in Lexer::new(sql, lexical) {
            if is_literal(kind) {
                hasher.write_u8(0xfd + u8::from(kind == TokenKind::String));
                literals.push(range);
            } else {
                sql[range].hash(&mut hasher);
            }
        }
        let hash = hasher.finish();
        Self { hash, literals }
    }

    /// Its hash with the values of the literals at `indexes`.
    pub fn hash_with(&self, sql: &str, indexes: &[usize]) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash.hash(&mut hasher);
        for &index in indexes {
            let literal = self.literals.get(index);
            (index, literal.map(|range| &sql[range.clone()])).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// The id of a statement whose literals are masked. Files hold it, so it must stay as it is.
///
/// White space, comments, the case of words, and the length of `IN (1, 2)` and of `VALUES (1), (2)` play no part.
pub(super) fn statement_id(sql: &str, lexical: &Lexical) -> i64 {
    let mut tokens: Vec<String> = Vec::new();
    // For each open bracket, its index in `tokens`.
    let mut brackets = Vec::new();
    for (kind, range) in Lexer::new(sql, lexical) {
        let token = &sql[range];
        let is_masked = matches!(token, "0" | "0.0" | "'?'") || token.starts_with("'_h");
        if is_masked && tokens.last().is_some_and(|last| last == "-") {
            tokens.pop();
        }
        tokens.push(match kind {
            _ if is_masked => "?".into(),
            TokenKind::Parameter if token.starts_with(['$', '?']) => "?".into(),
            TokenKind::Word => token.to_lowercase(),
            _ => token.into(),
        });
        if token == "(" {
            brackets.push(tokens.len() - 1);
        } else if let Some(open) = brackets.pop_if(|_| token == ")") {
            shorten_list(&mut tokens, open);
        }
    }
    tokens.pop_if(|last| last == ";");
    let mut digest = Digest::default();
    for token in &tokens {
        digest.add(token);
    }
    digest.value() as i64
}

/// Shortens the list that is last in `tokens`, and whose bracket opens at `open`.
fn shorten_list(tokens: &mut Vec<String>, open: usize) {
    let (before, list) = tokens.split_at(open);
    let is_value = |token: &String| matches!(token.as_str(), "(" | "?" | "," | ")");
    match before.split_last() {
        Some((last, _)) if last == "in" && list.len() > 3 && list.iter().all(is_value) => {
            tokens.splice(open.., ["(", "?", ")"].map(String::from));
        }
        Some((last, earlier)) if last == "," && earlier.ends_with(list) => {
            let first = earlier[..earlier.len() - list.len()].last();
            if first.is_some_and(|word| word == "values") {
                tokens.truncate(open - 1);
            }
        }
        _ => {}
    }
}
