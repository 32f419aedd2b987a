//! A hash that tells whether the definition of a routine has changed.

use lineage_core::digest::Digest;

use crate::lex::{Lexer, Lexical, TokenKind};

/// White space, comments, OR REPLACE and the case of words play no part, nor do they in a body that `is_sql`.
pub(super) fn of_routine(sql: &str, is_sql: bool, rules: &Lexical) -> u64 {
    let mut digest = Digest::default();
    add_tokens(&mut digest, sql, is_sql, rules);
    digest.value()
}

fn add_tokens(digest: &mut Digest, sql: &str, has_sql_body: bool, rules: &Lexical) {
    let mut follows_as = false;
    for (index, (kind, range)) in Lexer::new(sql, rules).enumerate() {
        let token = &sql[range];
        let is = |word: &str| token.eq_ignore_ascii_case(word);
        match kind {
            TokenKind::Word if (index == 1 && is("or")) || (index == 2 && is("replace")) => {}
            TokenKind::Word => digest.add(&token.to_lowercase()),
            TokenKind::String if follows_as && has_sql_body => {
                add_tokens(digest, &content(token), false, rules)
            }
            _ => digest.add(token),
        }
        follows_as = is("as");
    }
}

/// What is between the quotes of `'...'` or `$tag$...$tag$`.
fn content(string: &str) -> String {
    let tag = string.strip_prefix('$').and_then(|rest| rest.find('$'));
    let quote = tag.map_or(1, |length| length + 2);
    let inside = string.get(quote..string.len().saturating_sub(quote));
    match (inside, tag) {
        (Some(inside), Some(_)) => inside.into(),
        (Some(inside), None) => inside.replace("''", "'"),
        (None, _) => string.into(),
    }
}
