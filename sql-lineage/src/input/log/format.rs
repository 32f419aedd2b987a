//! The formats of logs, and how a file's name and start tell them apart.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use super::{mysql, postgres};
use crate::input::files::is_named_as_script;
use crate::{Dialect, Error, SqlFile};

/// How much of a file is looked at to tell its format.
pub(super) const HEAD_BYTES: u64 = 1 << 16;

/// What a file of SQL or of logged queries is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogFormat {
    /// No log, but a script.
    Sql,
    /// An export with one JSON object a line.
    Jsonl,
    /// An export with a header, such as one of `pg_stat_statements`.
    Csv,
    /// PostgreSQL's `jsonlog`.
    Jsonlog,
    /// PostgreSQL's `csvlog`.
    Csvlog,
    /// PostgreSQL's plain log.
    Stderr,
    /// MySQL's general query log.
    General,
    /// MySQL's slow query log.
    Slow,
}

/// How logs are read, where their names and contents do not tell.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// The format of every file that is not named as a script is.
    pub format: Option<LogFormat>,
    /// The field of an export that holds the SQL.
    pub query_column: Option<String>,
    /// The field of an export that says how often the SQL ran.
    pub count_column: Option<String>,
}

impl LogFormat {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Sql,
        Self::Jsonl,
        Self::Csv,
        Self::Jsonlog,
        Self::Csvlog,
        Self::Stderr,
        Self::General,
        Self::Slow,
    ];

    /// Its name, which `parse` takes.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sql => "sql",
            Self::Jsonl => "jsonl",
            Self::Csv => "csv",
            Self::Jsonlog => "jsonlog",
            Self::Csvlog => "csvlog",
            Self::Stderr => "stderr",
            Self::General => "general",
            Self::Slow => "slow",
        }
    }

    /// What the names of such files in a folder end in.
    pub fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Sql => &[],
            Self::Jsonl => &["jsonl", "ndjson"],
            Self::Csv => &["csv", "tsv"],
            Self::Jsonlog => &["json"],
            Self::Csvlog => &["csv"],
            Self::Stderr | Self::General | Self::Slow => &["log"],
        }
    }

    /// The server that writes it.
    pub(super) fn server(self) -> Option<Dialect> {
        match self {
            Self::Sql | Self::Jsonl | Self::Csv => None,
            Self::Jsonlog | Self::Csvlog | Self::Stderr => Some(Dialect::Postgres),
            Self::General | Self::Slow => Some(Dialect::MySql),
        }
    }

    /// The format of a file that starts with `head`. PostgreSQL's logs are named as exports are. Read as exports, they
    /// would give just the statements that failed, which alone have a field `statement` or `query`.
    pub(super) fn refined(self, head: &str) -> Self {
        let mut lines = head.lines().filter(|line| !line.trim().is_empty());
        match self {
            // A log that `tail` has cut may start within a line.
            Self::Jsonl if lines.by_ref().take(2).any(postgres::is_json_line) => Self::Jsonlog,
            Self::Csv if lines.next().is_some_and(postgres::is_csv_line) => Self::Csvlog,
            _ => self,
        }
    }

    pub(super) fn why_empty(self) -> String {
        let advice = match self.server() {
            Some(Dialect::Postgres) => {
                ". The server needs log_statement or log_min_duration_statement, and lc_messages in English"
            }
            _ => "",
        };
        format!(
            "found no statement that ran in it, read as a log in the format `{}`{advice}",
            self.as_str()
        )
    }

    /// The format of a `.log` that starts with `head`. It is what the first line that any of them knows says.
    fn of_plain_log(head: &str) -> Self {
        for line in head.lines() {
            if mysql::is_slow_line(line) {
                return Self::Slow;
            } else if mysql::is_general_line(line) {
                return Self::General;
            } else if postgres::is_json_line(line) {
                return Self::Jsonlog;
            } else if postgres::is_stderr_line(line) {
                return Self::Stderr;
            }
        }
        Self::Sql
    }
}

impl FromStr for LogFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let mut all = Self::ALL.iter().copied();
        all.find(|format| format.as_str().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::UnknownLogFormat(name.into()))
    }
}

impl SqlFile {
    /// If it is a log, reads it with `options`.
    pub fn with_log_options(mut self, options: &LogOptions) -> Self {
        self.log_options = Some(options.clone().into());
        self
    }

    /// Whether it is read as a query log, by its name or its [`LogOptions`].
    pub fn is_log(&self) -> bool {
        self.log_format() != LogFormat::Sql
    }

    pub(super) fn log_format(&self) -> LogFormat {
        if is_named_as_script(self.path()) || self.dbt.is_some() {
            return LogFormat::Sql;
        }
        if let Some(format) = self.log_options.as_ref().and_then(|given| given.format) {
            return format;
        }
        match extension(self.path()).as_str() {
            "jsonl" | "ndjson" | "json" => LogFormat::Jsonl,
            "csv" | "tsv" => LogFormat::Csv,
            "log" => LogFormat::of_plain_log(&self.head().unwrap_or_default()),
            _ => LogFormat::Sql,
        }
    }

    /// Whether it may be a log, though it is taken for a script. `text` is its text.
    #[cfg(feature = "sqlite")]
    pub(crate) fn may_be_log(&self, text: &str) -> bool {
        let format = self.log_options.as_ref().and_then(|given| given.format);
        if is_named_as_script(self.path()) || format == Some(LogFormat::Sql) {
            return false;
        }
        let head = &text[..(0..=HEAD_BYTES as usize)
            .rfind(|&at| text.is_char_boundary(at))
            .unwrap_or_default()];
        let first_line = head.trim_start().lines().next().unwrap_or_default();
        // A script's comment may quote a server's message.
        let mut lines = head
            .lines()
            .filter(|line| !line.trim_start().starts_with("--"));
        self.is_log()
            || (extension(self.path()) == "log" && !first_line.is_empty())
            || lines.any(|line| LogFormat::of_plain_log(line) != LogFormat::Sql)
            || postgres::is_csv_line(first_line)
            || first_line.starts_with("{\"")
    }

    /// Its start, unless it is a pipe. An error is left for the analysis.
    fn head(&self) -> Option<String> {
        self.stamp()?;
        let mut head = Vec::new();
        let mut text = self.open().ok()?.take(HEAD_BYTES);
        text.read_to_end(&mut head).ok()?;
        Some(String::from_utf8_lossy(&head).into())
    }
}

/// The extension in lower case, less what rotation adds: `log` for `slow.log.1` and `postgresql.log.2026-01-31-09`.
fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c));
    let (_, extension) = name.rsplit_once('.').unwrap_or_default();
    extension.to_lowercase()
}
