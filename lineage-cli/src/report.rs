//! What goes to standard error: diagnostics in the style of rustc, and progress.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sql_lineage::{Diagnostic, Printable, Span, Statement, Status, mask_line};

use unicode_width::UnicodeWidthStr;

use crate::style::{ERROR, FAINT, HEADING, WARNING, counted};

/// How many characters of a long line are shown on each side of the caret.
const CONTEXT: usize = 100;

/// How many bytes before the caret are searched for the key of a secret.
const LOOK_BACK: usize = 1 << 14;

/// Reports statements as they are analysed, and counts them.
pub struct Report {
    /// It draws only on a terminal.
    progress: ProgressBar,
    counts: [usize; 4],
}

impl Report {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {human_pos} statements  {wide_msg}")
            .expect("the template is valid");
        Self { progress: ProgressBar::new_spinner().with_style(style), counts: [0; 4] }
    }

    /// Counts `statement` and shows its diagnostics.
    pub fn statement(&mut self, statement: &Statement, text: &str) {
        self.outcome(&Outcome::of(statement, text));
    }

    pub fn outcome(&mut self, outcome: &Outcome) {
        self.count(outcome.status, outcome.file.as_deref());
        self.show(outcome);
    }

    /// Counts `statement`, and shows only why it failed.
    pub fn quietly(&mut self, statement: &Statement, text: &str) {
        self.count(statement.status, statement.file.as_deref());
        self.failure(statement, text);
    }

    /// A statement that is not printed is still shown if it fails, since results would lack what it defines.
    pub fn failure(&mut self, statement: &Statement, text: &str) {
        if statement.status == Status::Failed {
            self.show(&Outcome::of(statement, text));
        }
    }

    /// Takes the progress line away for good.
    pub fn end_progress(&self) {
        self.progress.finish_and_clear();
    }

    pub fn count_of(&self, status: Status) -> usize {
        self.counts[status as usize]
    }

    /// `3 statements: 2 complete, 1 failed`.
    pub fn summary(&self) -> String {
        let present = Status::ALL.iter().filter(|&&status| self.count_of(status) > 0);
        let parts: Vec<String> =
            present.map(|&status| format!("{} {status}", self.count_of(status))).collect();
        format!(
            "{}{}{}",
            counted(self.counts.iter().sum(), "statement"),
            if parts.is_empty() { "" } else { ": " },
            parts.join(", ")
        )
    }

    fn count(&mut self, status: Status, file: Option<&str>) {
        self.counts[status as usize] += 1;
        let total: usize = self.counts.iter().sum();
        if total.is_multiple_of(256)
            && !self.progress.is_finished()
            && self.progress.elapsed() > Duration::from_millis(300)
        {
            self.progress.set_position(total as u64);
            self.progress.set_message(Printable(file.unwrap_or_default()).to_string());
        }
    }

    fn show(&self, outcome: &Outcome) {
        if outcome.has_diagnostics() {
            // Nothing is left to tell if standard error is closed.
            self.progress.suspend(|| _ = anstream::stderr().write_all(outcome.diagnostics.as_bytes()));
        }
    }
}

/// What is reported of one statement. It can be made on any thread.
pub struct Outcome {
    status: Status,
    file: Option<Arc<str>>,
    diagnostics: String,
}

impl Outcome {
    pub fn of(statement: &Statement, text: &str) -> Self {
        let mut diagnostics: String =
            statement.diagnostics.iter().map(|diagnostic| render(statement, diagnostic, text)).collect();
        if statement.diagnostics_omitted > 0 {
            diagnostics += &format!(
                "... and {} in this statement\n\n",
                counted(statement.diagnostics_omitted, "more diagnostic")
            );
        }
        Self { status: statement.status, file: statement.file.clone(), diagnostics }
    }

    pub fn has_diagnostics(&self) -> bool {
        !self.diagnostics.is_empty()
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.end_progress();
    }
}

fn render(statement: &Statement, diagnostic: &Diagnostic, text: &str) -> String {
    let is_fatal = statement.status == Status::Failed && statement.diagnostics.last() == Some(diagnostic);
    let (level, colour) = if is_fatal { ("error", ERROR) } else { ("warning", WARNING) };
    let (excerpt, caret) = excerpt(text, offset(text, statement.span, diagnostic.span));
    let word = excerpt[caret..]
        .split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
        .next()
        .unwrap_or_default();
    let number = diagnostic.span.line.to_string();
    let (margin, bar) = (" ".repeat(number.len()), FAINT.paint("|"));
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

/// Where `span` is in `text`, which starts at `start`.
fn offset(text: &str, start: Span, span: Span) -> usize {
    let ends_line = |&(at, end): &(usize, &str)| end == "\n" || !text[at..].starts_with("\r\n");
    let mut line_starts = text.match_indices(['\n', '\r']).filter(ends_line).map(|(at, _)| at + 1);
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
    let first = (at.saturating_sub(LOOK_BACK)..=at).find(|&index| text.is_char_boundary(index)).unwrap_or(at);
    let start = text[first..at].rfind(['\n', '\r']).map_or(first, |index| first + index + 1);
    let after = text[at..]
        .chars()
        .take_while(|c| !matches!(c, '\n' | '\r'))
        .take(LOOK_BACK)
        .map(char::len_utf8)
        .sum::<usize>();
    let masked = mask_line(&text[first..start], &text[start..at + after]);
    let before = text[start..at].chars().count();
    let shown = masked.chars().skip(before.saturating_sub(CONTEXT)).take(before.min(CONTEXT) + CONTEXT);
    let shown: String = shown
        .map(|c| match c {
            '\t' => ' ',
            _ if Printable::escapes(c) => char::REPLACEMENT_CHARACTER,
            _ => c,
        })
        .collect();
    let caret = shown.char_indices().nth(before.min(CONTEXT)).map_or(shown.len(), |(index, _)| index);
    (shown, caret)
}
