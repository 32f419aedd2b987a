//! The text of a whole statement, as a result shows it.

use lineage_core::span::Span;

use super::Source;
use crate::Rules;
use crate::lex::{Lexical, TokenKind};
use crate::secrets;

/// `sql` as it was typed, less its comments and what is masked.
///
/// If it may hold a credential, all its strings are masked. The rules that find just the one are for expressions, and
/// would miss it in `OPTIONS (password 'x')` or in the body of a function.
pub(crate) fn shown_text(sql: &str, lexical: Lexical, rules: &'static Rules) -> String {
    let source = Source::lexed(sql, Span::START, lexical, rules);
    let hides_strings = !lexical.masks_literals && secrets::may_hold_secret(sql);
    let mut text = String::with_capacity(sql.len());
    let mut reached = 0;
    for (place, lexeme) in (0..).zip(&source.lexemes) {
        if place > 0 {
            text += without_comments(&sql[reached..lexeme.start as usize]);
        }
        reached = lexeme.end as usize;
        if hides_strings && lexeme.kind == TokenKind::String {
            text += &format!("'{}'", secrets::MASK);
        } else {
            text += source.mask_of(place).as_deref().unwrap_or(lexeme.text(sql));
        }
    }
    text.replace("\r\n", "\n")
}

/// The white space that stands for what is `between` two tokens.
fn without_comments(between: &str) -> &str {
    let space = &between[between.trim_end().len()..];
    if space.is_empty() && !between.is_empty() {
        " "
    } else {
        space
    }
}
