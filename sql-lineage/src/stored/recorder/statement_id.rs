//! The id that the runs of one statement share, whatever their literals and layout.

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use lineage_core::digest::Digest;

use crate::stored::masking::is_stand_in;

/// The id of a statement whose literals are masked. Files hold it, so it must stay as it is.
///
/// White space, comments, the case of words, and the length of `IN (1, 2)` and of `VALUES (1), (2)` play no part.
pub(crate) fn statement_id(sql: &str, lexical: &Lexical) -> i64 {
    let mut tokens: Vec<String> = Vec::new();
    // For each open bracket, its index in `tokens`.
    let mut brackets = Vec::new();
    for (kind, range) in Lexer::new(sql, lexical) {
        let token = &sql[range];
        let is_masked = is_stand_in(token);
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
