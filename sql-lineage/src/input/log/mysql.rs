//! MySQL's general and slow query logs, which MariaDB and Percona Server write too.

use std::io::BufRead;
use std::sync::Arc;

use super::{Entry, Event, Visit, numbered_lines, time};
use crate::{Error, SqlFile};

/// A line of the general log that starts a command: `TIME<tab>   12 Query<tab>SELECT 1`.
struct Command<'a> {
    time: &'a str,
    thread: &'a str,
    name: &'a str,
    argument: &'a str,
}

/// One entry of the slow log, as far as it has been read.
#[derive(Default)]
struct SlowQuery {
    thread: Arc<str>,
    has_failed: bool,
    /// Its SQL, from the line after `SET timestamp` on.
    entry: Option<Entry>,
}

pub(super) fn is_general_line(line: &str) -> bool {
    Command::of(line).is_some()
}

pub(super) fn is_slow_line(line: &str) -> bool {
    line.starts_with("# User@Host: ")
}

#[cfg(feature = "sqlite")]
pub(super) fn starts_general_entry(line: &str) -> bool {
    is_general_line(line) || is_banner(line)
}

pub(super) fn starts_slow_entry(line: &str) -> bool {
    line.starts_with("# Time: ") || is_slow_line(line) || is_banner(line)
}

/// Whether `line` is one of the three that the server writes whenever it opens the log.
fn is_banner(line: &str) -> bool {
    let starts_with_words = |words: &[&str]| {
        line.split_whitespace()
            .take(words.len())
            .eq(words.iter().copied())
    };
    (line.ends_with("started with:") && line.contains(", Version: "))
        || line.starts_with("Tcp port: ")
        || line.starts_with("TCP Port: ")
        || starts_with_words(&["Time", "Id", "Command", "Argument"])
}

pub(super) fn read_general<E: From<Error>>(
    file: &SqlFile,
    text: impl BufRead,
    visit: Visit<E>,
) -> Result<(), E> {
    let (mut open, mut last_time): (Option<Entry>, _) = (None, None);
    for line in numbered_lines(file, text) {
        let (number, line) = line?;
        let command = Command::of(&line);
        if command.is_none() && !is_banner(&line) {
            if let Some(entry) = &mut open {
                entry.sql.extend(["\n", &line]);
            }
            continue;
        }
        hand_on(open.take(), visit)?;
        let Some(Command {
            time,
            thread,
            name,
            argument,
        }) = command
        else {
            continue;
        };
        if !time.is_empty() {
            last_time = time::find(time).or_else(|| time::of_mariadb(time));
        }
        match name {
            "Query" | "Execute" => {
                open = Some(Entry {
                    session: Some(thread.into()),
                    time: last_time,
                    ..Entry::new(file, number, argument.into())
                })
            }
            "Init DB" => visit(Event::entered(file, number, thread, Some(argument)))?,
            "Connect" | "Change user" => {
                visit(Event::Disconnected(thread.into()))?;
                // `ann@localhost on shop using TCP/IP`
                let (_, rest) = argument.split_once(" on ").unwrap_or_default();
                let database = rest.rsplit_once(" using ").map_or(rest, |(name, _)| name);
                visit(Event::entered(file, number, thread, Some(database)))?
            }
            "Quit" => visit(Event::Disconnected(thread.into()))?,
            _ => {}
        }
    }
    hand_on(open, visit)
}

impl<'a> Command<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let (time, rest) = line.split_once('\t')?;
        // MariaDB writes the time only when it has changed, and else a second tab.
        let rest = match time {
            "" => rest.strip_prefix('\t')?,
            _ if time.starts_with(|c: char| c.is_ascii_digit()) && time.contains(':') => rest,
            _ => return None,
        };
        let (thread, rest) = rest.trim_start_matches(' ').split_once(' ')?;
        let (name, argument) = rest
            .split_once('\t')
            .or((rest == "Quit").then_some((rest, "")))?;
        let is_name = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.contains(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_alphabetic() || c == ' ');
        (is_name && thread.parse::<u64>().is_ok()).then_some(Self {
            time,
            thread,
            name,
            argument,
        })
    }
}

pub(super) fn read_slow<E: From<Error>>(
    file: &SqlFile,
    text: impl BufRead,
    visit: Visit<E>,
) -> Result<(), E> {
    let mut query = SlowQuery::default();
    // The server writes `use` when the database is not that of the entry before, whichever session that was.
    let mut database: Option<String> = None;
    for line in numbered_lines(file, text) {
        let (number, line) = line?;
        if starts_slow_entry(&line) {
            std::mem::take(&mut query).hand_on(visit)?;
        }
        if let Some(entry) = &mut query.entry {
            entry.sql.extend([&line, "\n"]);
        } else if let Some(figures) = line.strip_prefix("# ") {
            query.note_figures(figures);
        } else if let Some(name) = line.strip_prefix("use ") {
            database = Some(name.trim_end_matches(';').trim_matches('`').into());
        } else if line.starts_with("SET ")
            && let Some((_, seconds)) = line.split_once("timestamp=")
        {
            query.entry = Some(Entry {
                session: Some(query.thread.clone()),
                database: database.clone(),
                time: time::of_field(seconds.trim_end_matches(';')),
                ..Entry::new(file, number.saturating_add(1), String::new())
            });
        }
    }
    query.hand_on(visit)
}

impl SlowQuery {
    /// Reads a line such as `Query_time: 0.1  Thread_id: 12 Errno: 1054`.
    fn note_figures(&mut self, figures: &str) {
        let words = figures.split_whitespace();
        for (key, value) in words.clone().zip(words.skip(1)) {
            match key {
                "Id:" | "Thread_id:" => self.thread = value.into(),
                "Errno:" | "Last_errno:" => self.has_failed = value != "0",
                _ => {}
            }
        }
    }

    fn hand_on<E>(self, visit: Visit<E>) -> Result<(), E> {
        match self.entry {
            Some(entry) if entry.sql.starts_with("# administrator command: Quit") => {
                visit(Event::Disconnected(self.thread))
            }
            entry => hand_on(entry.filter(|_| !self.has_failed), visit),
        }
    }
}

/// The server logs `PREPARE s FROM ...` without its text, and what `EXECUTE s` runs as an entry of its own.
fn hand_on<E>(entry: Option<Entry>, visit: Visit<E>) -> Result<(), E> {
    let is_logged_apart = |entry: &Entry| {
        let word = entry.sql.split_whitespace().next().unwrap_or_default();
        word.eq_ignore_ascii_case("prepare") || word.eq_ignore_ascii_case("execute")
    };
    match entry.filter(|entry| !is_logged_apart(entry)) {
        Some(entry) => visit(Event::Ran(entry)),
        None => Ok(()),
    }
}
