//! What goes to standard error: diagnostics and progress.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sql_lineage::{Printable, Statement, Status};

use crate::excerpt::render;
use crate::style::counted;

/// Reports statements as they are analysed, and counts them.
pub struct Report {
    /// Drawn only if standard error is a terminal.
    progress: ProgressBar,
    /// How many statements had each status.
    counts: [usize; 4],
    /// A statement whose result is not printed, such as one of `--schema`, has failed.
    pub has_unprinted_failure: bool,
}

impl Report {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {human_pos} statements  {wide_msg}")
            .expect("the template is valid");
        Self {
            progress: ProgressBar::new_spinner().with_style(style),
            counts: [0; 4],
            has_unprinted_failure: false,
        }
    }

    /// Counts `statement` and shows its diagnostics.
    pub fn statement(&mut self, statement: &Statement, text: &str) {
        self.add_entry(&ReportEntry::of(statement, text));
    }

    pub fn add_entry(&mut self, entry: &ReportEntry) {
        self.count(entry.status, entry.file.as_deref());
        self.show(entry);
    }

    /// Shows the progress of the statements that it is given, and makes an entry of each that has one of `statuses`.
    pub fn noter(
        &self,
        statuses: &'static [Status],
    ) -> impl FnMut(&Statement, &str) -> Option<ReportEntry> + use<> {
        let (progress, mut total) = (self.progress.clone(), 0);
        move |statement, text| {
            total += 1;
            advance(&progress, total, statement.file.as_deref());
            statuses
                .contains(&statement.status)
                .then(|| ReportEntry::of(statement, text))
        }
    }

    /// Shows why `statement` failed, if it did, and does not count it. Later results lack what it would have defined.
    pub fn failure(&mut self, statement: &Statement, text: &str) {
        if statement.status == Status::Failed {
            self.has_unprinted_failure = true;
            self.show(&ReportEntry::of(statement, text));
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
        let present = Status::ALL
            .iter()
            .filter(|&&status| self.count_of(status) > 0);
        let parts: Vec<String> = present
            .map(|&status| format!("{} {status}", self.count_of(status)))
            .collect();
        format!(
            "{}{}{}",
            counted(self.counts.iter().sum(), "statement"),
            if parts.is_empty() { "" } else { ": " },
            parts.join(", ")
        )
    }

    fn count(&mut self, status: Status, file: Option<&str>) {
        self.counts[status as usize] += 1;
        advance(&self.progress, self.counts.iter().sum(), file);
    }

    fn show(&self, entry: &ReportEntry) {
        if entry.has_diagnostics() {
            // Nothing is left to tell if standard error is closed.
            self.progress
                .suspend(|| _ = anstream::stderr().write_all(entry.diagnostics.as_bytes()));
        }
    }
}

fn advance(progress: &ProgressBar, total: usize, file: Option<&str>) {
    if total.is_multiple_of(256)
        && !progress.is_finished()
        && progress.elapsed() > Duration::from_millis(300)
    {
        progress.set_position(progress.position().max(total as u64));
        progress.set_message(Printable(file.unwrap_or_default()).to_string());
    }
}

/// What is reported of one statement. It can be made on any thread.
#[derive(Clone)]
pub struct ReportEntry {
    status: Status,
    file: Option<Arc<str>>,
    diagnostics: String,
}

impl ReportEntry {
    pub fn of(statement: &Statement, text: &str) -> Self {
        let mut diagnostics: String = statement
            .diagnostics
            .iter()
            .map(|diagnostic| render(statement, diagnostic, text))
            .collect();
        if statement.diagnostics_omitted > 0 {
            diagnostics += &format!(
                "... and {} in this statement\n\n",
                counted(statement.diagnostics_omitted, "more diagnostic")
            );
        }
        Self {
            status: statement.status,
            file: statement.file.clone(),
            diagnostics,
        }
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
