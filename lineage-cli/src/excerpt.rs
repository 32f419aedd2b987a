//! A diagnostic in the style of rustc, with its line and a caret.

use std::borrow::Cow;

use crate::style::{ERROR, FAINT, HEADING, WARNING};
use sql_lineage::{Diagnostic, Printable, Span, Statement, Status, mask_line};
use unicode_width::UnicodeWidthStr;

/// How many characters of a long line are shown on each side of the caret.
const CONTEXT: usize = 100;

/// How many bytes before the caret are searched for the key of a secret.
const LOOK_BACK: usize = 1 << 14;

/// `diagnostic` with its line of `text`, which is the SQL of `statement`.
pub fn render(statement: &Statement, diagnostic: &Diagnostic, text: &str) -> String {
    let is_fatal =
        statement.status == Status::Failed && statement.diagnostics.last() == Some(diagnostic);
    let level = if is_fatal { "error" } else { "warning" };
    let colour = if is_fatal { ERROR } else { WARNING };
    let text = &*without_literals(text, statement);
    let (excerpt, caret) = excerpt(text, offset(text, statement.span, diagnostic.span));
    let word = excerpt[caret..]
        .split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
        .next()
        .unwrap_or_default();
    let number = diagnostic.span.line.to_string();
    let margin = " ".repeat(number.len());
    let bar = FAINT.paint("|");
    format!(
        "{}: {}\n{margin}{} {}:{}\n{margin} {bar}\n{} {bar} {excerpt}\n{margin} {bar} {}{}\n\n",
        colour.paint(format_args!("{level}[{}]", diagnostic.category)),
        HEADING.paint(Printable(&diagnostic.message)),
        FAINT.paint("-->"),
        Printable(statement.file.as_deref().unwrap_or_default()),
        diagnostic.span,
        FAINT.paint(&number),
        " ".repeat(excerpt[..caret].width()),
        colour.paint("^".repeat(word.width().max(1))),
    )
}

/// `text`, with a `?` for each character of a literal that is masked.
fn without_literals<'t>(text: &'t str, statement: &Statement) -> Cow<'t, str> {
    if statement.masked_bytes.is_empty() {
        return text.into();
    }
    let mut literals = statement.masked_bytes.iter().peekable();
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        literals.next_if(|literal| literal.end <= at);
        let is_masked = literals.peek().is_some_and(|literal| literal.contains(&at));
        shown.push(if is_masked && !matches!(c, '\n' | '\r') {
            '?'
        } else {
            c
        });
    }
    shown.into()
}

/// Where `span` is in `text`, which starts at `start`.
fn offset(text: &str, start: Span, span: Span) -> usize {
    let ends_line = |&(at, end): &(usize, &str)| end == "\n" || !text[at..].starts_with("\r\n");
    let mut line_starts = text
        .match_indices(['\n', '\r'])
        .filter(ends_line)
        .map(|(at, _)| at + 1);
    let (line_start, first_column) = match span.line.checked_sub(start.line + 1) {
        Some(breaks) => (line_starts.nth(breaks as usize).unwrap_or(text.len()), 1),
        None => (0, start.column),
    };
    text[line_start..]
        .char_indices()
        .nth(span.column.saturating_sub(first_column) as usize)
        .map_or(text.len(), |(at, _)| line_start + at)
}

/// The line around the byte `at`, made safe to show, and where `at` is in it.
fn excerpt(text: &str, at: usize) -> (String, usize) {
    let first = (at.saturating_sub(LOOK_BACK)..=at)
        .find(|&index| text.is_char_boundary(index))
        .unwrap_or(at);
    let start = text[first..at]
        .rfind(['\n', '\r'])
        .map_or(first, |index| first + index + 1);
    let after = text[at..]
        .chars()
        .take_while(|c| !matches!(c, '\n' | '\r'))
        .take(LOOK_BACK)
        .map(char::len_utf8)
        .sum::<usize>();
    let masked = mask_line(&text[first..start], &text[start..at + after]);
    let before = text[start..at].chars().count();
    let shown = masked
        .chars()
        .skip(before.saturating_sub(CONTEXT))
        .take(before.min(CONTEXT) + CONTEXT);
    let shown: String = shown
        .map(|c| match c {
            '\t' => ' ',
            _ if Printable::escapes(c) => char::REPLACEMENT_CHARACTER,
            _ => c,
        })
        .collect();
    let caret = shown
        .char_indices()
        .nth(before.min(CONTEXT))
        .map_or(shown.len(), |(index, _)| index);
    (shown, caret)
}
