//! The text of a whole statement, as a result shows it.

use lineage_core::span::Span;

use super::Source;
use crate::Rules;
use crate::lex::{Lexical, TokenKind};
use crate::secrets;

/// `sql` as it was typed, less its comments and what is masked. Each token stays on its line, so a step's span finds it.
///
/// If it may hold a credential, all its strings are masked. The rules that find just the one are for expressions, and
/// would miss it in `OPTIONS (password 'x')` or in the body of a function.
pub(crate) fn shown_text(sql: &str, lexical: Lexical, rules: &'static Rules) -> String {
    let source = Source::lexed(sql, Span::START, lexical, rules);
    let hides_strings = !lexical.masks_literals && secrets::may_hold_secret(sql);
    let mut text = String::with_capacity(sql.len());
    let (mut reached, mut masked_breaks) = (0, 0);
    for (place, lexeme) in (0..).zip(&source.lexemes) {
        if place > 0 {
            let between = &sql[reached..lexeme.start as usize];
            let breaks = std::mem::take(&mut masked_breaks) + line_breaks(between);
            text.extend(std::iter::repeat_n('\n', breaks));
            text += last_space(between);
        }
        reached = lexeme.end as usize;
        let typed = lexeme.text(sql);
        let mask = match hides_strings && lexeme.kind == TokenKind::String {
            true => Some(format!("'{}'", secrets::MASK)),
            false => source.mask_of(place),
        };
        if let Some(mask) = &mask {
            masked_breaks = line_breaks(typed).saturating_sub(line_breaks(mask));
        }
        text += mask.as_deref().unwrap_or(typed);
    }
    text.replace("\r\n", "\n")
}

fn line_breaks(text: &str) -> usize {
    (Span::START.after(text).line - Span::START.line) as usize
}

/// The white space that stands for the last line of what is `between` two tokens.
fn last_space(between: &str) -> &str {
    let line = between.rsplit(['\n', '\r']).next().unwrap_or_default();
    let space = &line[line.trim_end().len()..];
    if space.is_empty() && !line.is_empty() {
        " "
    } else {
        space
    }
}
