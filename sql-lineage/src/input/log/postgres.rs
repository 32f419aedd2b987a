//! PostgreSQL's three logs, which hold the same messages.

use std::io::BufRead;

use dialect_common::lex::Lexical;
use serde::Deserialize;

use super::outcome::Message;
use super::{Entry, Event, for_each_row, numbered_lines, on_one_line, time};
use crate::{Error, SqlFile};

/// What a line of the plain log starts a message with.
const SEVERITIES: &[&str] = &[
    "LOG", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", "DEBUG",
];

/// What a line of the plain log adds a part to the message before it with.
const PARTS: &[&str] = &[
    "STATEMENT",
    "DETAIL",
    "HINT",
    "QUERY",
    "CONTEXT",
    "LOCATION",
    "BACKTRACE",
];

/// The fields that csvlog has had in every version.
const CSV_FIELDS: usize = 22;

type Add<'a, E> = &'a mut dyn FnMut(Message) -> Result<(), E>;

/// One message, with the names of jsonlog's keys. The parameters of a statement are in `detail`, which is never read.
#[derive(Default, Deserialize)]
struct Record {
    error_severity: String,
    #[serde(default)]
    message: String,
    /// The statement during which the message arose.
    statement: Option<String>,
    #[serde(default)]
    session_id: String,
    dbname: Option<String>,
    /// What the session was doing, such as `BIND`.
    #[serde(default)]
    ps: String,
    /// Text that holds its time.
    #[serde(default)]
    timestamp: String,
}

pub(super) fn is_json_line(line: &str) -> bool {
    line.contains("\"error_severity\"") && line.trim_start().starts_with('{')
}

/// Whether `line` starts as `2026-01-31 09:00:00.000 UTC,` does, or is the header of a table that csvlog was loaded into.
pub(super) fn is_csv_line(line: &str) -> bool {
    let time = line.trim_start_matches('"').as_bytes();
    let has_time = matches!(
        time,
        [
            b'0'..=b'9',
            _,
            _,
            _,
            b'-',
            _,
            _,
            b'-',
            _,
            _,
            b' ',
            _,
            _,
            b':',
            ..
        ]
    );
    has_time || (line.contains("log_time") && line.contains("error_severity"))
}

pub(super) fn is_stderr_line(line: &str) -> bool {
    split_line(line).is_some()
}

/// Whether a line of the plain log starts a message, and is no further line or part of one.
#[cfg(feature = "sqlite")]
pub(super) fn starts_message(line: &str) -> bool {
    !line.starts_with('\t')
        && split_line(line).is_some_and(|(_, label, _)| SEVERITIES.contains(&label))
}

pub(super) fn read_json<E: From<Error>>(
    file: &SqlFile,
    text: impl BufRead,
    lexical: &Lexical,
    add: Add<E>,
) -> Result<(), E> {
    for line in numbered_lines(file, text) {
        let (number, line) = line?;
        match serde_json::from_str::<Record>(&line) {
            Ok(record) => record.hand_on(file, number, &|sql| on_one_line(sql, lexical), add)?,
            Err(_) if line.trim().is_empty() => {}
            // The parser's own message may quote the line.
            Err(_) => {
                let message = "the line is no message of jsonlog; it may have been cut off";
                add(Message::Other(Event::fault(
                    file,
                    number,
                    number,
                    message.into(),
                )))?
            }
        }
    }
    Ok(())
}

pub(super) fn read_csv<E: From<Error>>(
    file: &SqlFile,
    text: impl BufRead,
    add: Add<E>,
) -> Result<(), E> {
    for_each_row(file, text, b',', |first, last, row| {
        if row.len() < CSV_FIELDS {
            let message = format!(
                "the row has {} fields, and one of csvlog has at least {CSV_FIELDS}",
                row.len()
            );
            return add(Message::Other(Event::fault(file, first, last, message)));
        }
        let optional = |index: usize| Some(row[index].to_owned()).filter(|field| !field.is_empty());
        let record = Record {
            timestamp: row[0].into(),
            dbname: optional(2),
            session_id: row[5].into(),
            ps: row[7].into(),
            error_severity: row[11].into(),
            message: row[13].into(),
            statement: optional(19),
        };
        record.hand_on(file, first, &|sql| sql, add)
    })
}

pub(super) fn read_stderr<E: From<Error>>(
    file: &SqlFile,
    text: impl BufRead,
    add: Add<E>,
) -> Result<(), E> {
    let (mut record, mut start) = (Record::default(), 0);
    // The label of the last line that had one, which the lines that start with a tab continue.
    let mut open_part = "";
    for line in numbered_lines(file, text) {
        let (number, line) = line?;
        if let Some(more) = line.strip_prefix('\t') {
            let part = match open_part {
                "STATEMENT" => record.statement.as_mut(),
                _ => Some(&mut record.message).filter(|_| SEVERITIES.contains(&open_part)),
            };
            if let Some(part) = part {
                part.extend(["\n", more]);
            }
            continue;
        }
        // Programs that the server runs, such as its archive_command, write to the same stream.
        let Some((prefix, label, text)) = split_line(&line) else {
            open_part = "";
            continue;
        };
        open_part = label;
        if label == "STATEMENT" {
            record.statement = Some(text.into());
        } else if SEVERITIES.contains(&label) {
            record.hand_on(file, start, &|sql| sql, add)?;
            start = number;
            record = Record {
                error_severity: label.into(),
                message: without_sqlstate(text).into(),
                session_id: session_in(prefix).unwrap_or_default().into(),
                dbname: database_in(prefix).map(Into::into),
                timestamp: prefix.into(),
                ..Record::default()
            };
        }
    }
    record.hand_on(file, start, &|sql| sql, add)
}

impl Record {
    /// Gives `add` what the message means for its session. `lay_out` sets SQL as the log's lines have it.
    fn hand_on<E>(
        self,
        file: &SqlFile,
        line: u32,
        lay_out: &dyn Fn(String) -> String,
        add: Add<E>,
    ) -> Result<(), E> {
        let session = self.session_id.as_str().into();
        let entry = |sql: &str| Entry {
            session: Some(self.session_id.as_str().into()),
            database: self.dbname.clone(),
            time: time::find(&self.timestamp),
            ..Entry::new(file, line, lay_out(sql.into()))
        };
        match self.error_severity.as_str() {
            "ERROR" | "FATAL" | "PANIC" => {
                // Such an error is that of a new run of the statement, and not of the one that was logged.
                let has_run = !matches!(self.ps.as_str(), "PARSE" | "BIND");
                return add(Message::Failed {
                    session,
                    sql: self.statement.filter(|_| has_run).map(lay_out),
                    ends_session: self.error_severity != "ERROR",
                });
            }
            // RAISE LOG can say anything, and comes with the statement that raised it.
            "LOG" if self.statement.is_none() => {}
            _ => return Ok(()),
        }
        let message = self.message.as_str();
        if let Some(sql) = logged_sql(message) {
            add(Message::Started(entry(sql)))
        } else if let Some((_, rest)) = message
            .strip_prefix("duration: ")
            .and_then(|rest| rest.split_once(" ms"))
        {
            // The server repeats the SQL only if log_statement has not logged it.
            let sql = logged_sql(rest.trim_start());
            if let Some(sql) = sql {
                add(Message::Started(entry(sql)))?;
            }
            match sql.is_some() || rest.trim().is_empty() {
                true => add(Message::Finished(session)),
                false => Ok(()),
            }
        } else if message.starts_with("disconnection: ") {
            add(Message::Disconnected(session))
        } else if message.starts_with("connection authorized: ") {
            add(Message::Disconnected(session))?;
            add(Message::Other(Event::entered(
                file,
                line,
                &self.session_id,
                database_in(message),
            )))
        } else {
            Ok(())
        }
    }
}

/// The SQL of `statement: ...` or `execute S_1: ...`. Parse, bind and the later fetches of a portal are no further runs.
fn logged_sql(message: &str) -> Option<&str> {
    let (head, sql) = message.split_once(": ")?;
    let is_run = head == "statement"
        || (head.starts_with("execute ") && !head.starts_with("execute fetch from "));
    is_run.then_some(sql)
}

/// A line of the plain log as its `log_line_prefix`, its label and its text.
fn split_line(line: &str) -> Option<(&str, &'static str, &str)> {
    line.match_indices(":  ").find_map(|(at, mark)| {
        let mut labels = SEVERITIES.iter().chain(PARTS);
        labels.find_map(|label| {
            Some((
                line[..at].strip_suffix(label)?,
                *label,
                &line[at + mark.len()..],
            ))
        })
    })
}

/// With `log_error_verbosity = verbose`, a message starts as `00000: statement` does.
fn without_sqlstate(message: &str) -> &str {
    let is_code = |code: &str| {
        code.len() == 5
            && code
                .bytes()
                .all(|c| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    match message.split_once(": ") {
        Some((code, rest)) if is_code(code) => rest,
        _ => message,
    }
}

fn words_in(prefix: &str) -> impl Iterator<Item = &str> + Clone {
    prefix.split([' ', ',', ':', '|', ';', '(', ')', '[', ']', '<', '>'])
}

/// The session in a prefix: `%c`, or else `%p` as in `[123]`, `[123-4]` and `pid=123`, or on its own.
fn session_in(prefix: &str) -> Option<&str> {
    let is_number = |text: &&str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
    let is_hex = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_hexdigit());
    let is_session_id = |word: &&str| {
        word.split_once('.')
            .is_some_and(|(start, pid)| start.len() == 8 && is_hex(start) && is_hex(pid))
    };
    let mut parts = words_in(prefix).flat_map(|word| word.split(['-', '=']));
    let in_brackets = prefix
        .split('[')
        .skip(1)
        .filter_map(|rest| rest.split([']', '-']).next());
    let labelled = words_in(prefix).filter_map(|word| word.strip_prefix("pid="));
    // `%l` and `%x` are numbers too, so a bare one counts only if it is the only one.
    let bare: Vec<&str> = prefix.split(' ').filter(is_number).collect();
    let bare = bare.first().copied().filter(|_| bare.len() == 1);
    (parts.find(is_session_id)).or_else(|| labelled.chain(in_brackets).chain(bare).find(is_number))
}

/// The database in a prefix, as in `db=%d` and `%u@%d`.
fn database_in(prefix: &str) -> Option<&str> {
    let labelled = words_in(prefix).find_map(|word| {
        let (key, value) = word.split_once('=')?;
        matches!(key, "db" | "database" | "dbname").then_some(value)
    });
    // In `user=ann@example.com`, what follows is no database.
    let mut unlabelled = words_in(prefix).filter(|word| !word.contains('='));
    let name = labelled.or_else(|| unlabelled.find_map(|word| Some(word.rsplit_once('@')?.1)))?;
    Some(name).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_prefixes_give_their_session_and_database() {
        for (prefix, session, database) in [
            ("[71] ", Some("71"), None),
            ("[71] ann@shop ", Some("71"), Some("shop")),
            ("[71-3] [unknown]@[unknown] ", Some("71"), None),
            (
                "[71]: [3-1] user=ann@example.com,db=shop,app=psql ",
                Some("71"),
                Some("shop"),
            ),
            (":10.0.0.1(5050):ann@shop:[71]:", Some("71"), Some("shop")),
            ("-6b3690cb.294e-", Some("6b3690cb.294e"), None),
            ("pid=71 user=ann@example.com ", Some("71"), None),
            ("71 ", Some("71"), None),
            ("", None, None),
        ] {
            let line =
                format!("2026-01-31 09:00:00.123 UTC {prefix}LOG:  statement: SELECT 'ERROR:  no'");
            let (prefix, label, _) = split_line(&line).unwrap();
            assert_eq!(
                (label, session_in(prefix), database_in(prefix)),
                ("LOG", session, database),
                "{line}"
            );
        }
    }
}
