//! Query logs: what servers write, and what people export from their statistics.
//!
//! 1. `format` tells what a file is.
//! 2. `postgres`, `mysql` and `export` turn its text into [`Event`]s. For PostgreSQL, `outcome` holds each statement
//!    back until the log has shown whether it failed or was rolled back.
//! 3. `connections` gives each statement the state of its own session, and `replay` analyses it there.

pub(crate) mod connections;
#[cfg(feature = "sqlite")]
pub(crate) mod entries;
mod export;
pub(crate) mod format;
mod mysql;
mod outcome;
mod part;
mod postgres;
pub(crate) mod replay;
mod time;

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use dialect_common::lex::{Lexer, Lexical};

use crate::{Analyzer, Dialect, Error, LogFormat, Span, SqlFile};
use outcome::Outcomes;

/// What a log says, in the order in which it took effect.
pub(crate) enum Event {
    /// A session ran SQL.
    Ran(Entry),
    /// A session ended its transaction.
    TransactionEnded(Arc<str>),
    /// A session's SQL has ended, and with it what lasts for a transaction, unless the input began within one.
    AutoCommitted(Arc<str>),
    /// The input ends within the transaction whose statements follow. They stand unless more input says otherwise.
    #[cfg_attr(not(feature = "sqlite"), allow(dead_code))]
    TransactionLeftOpen(Arc<str>),
    /// A session rolled back a transaction that began before the input did.
    #[cfg_attr(not(feature = "sqlite"), allow(dead_code))]
    EarlierRolledBack(Arc<str>),
    /// A session is over. Its id may be given to another.
    Disconnected(Arc<str>),
    /// Rows of an export, which do not see each other.
    Rows(Vec<Entry>),
    /// Lines that could not be read.
    Fault(Fault),
}

/// SQL, with where it ran.
#[derive(Clone)]
pub(crate) struct Entry {
    pub file: Arc<str>,
    pub start: Span,
    pub sql: String,
    /// The server's id of its session. A row of an export has none.
    pub session: Option<Arc<str>>,
    pub catalog: Option<String>,
    pub database: Option<String>,
    /// How many rows of an export it stands for.
    pub rows: u64,
    /// How often it ran.
    pub times: u64,
    /// Its transaction was rolled back.
    pub is_undone: bool,
    /// When it last ran, in seconds since 1970, if the log says.
    pub time: Option<i64>,
}

pub(crate) struct Fault {
    pub file: Arc<str>,
    pub first_line: u32,
    pub last_line: u32,
    pub message: String,
}

impl Entry {
    fn new(file: &SqlFile, line: u32, sql: String) -> Self {
        Self::at(file.name().clone(), Span { line, column: 1 }, sql)
    }

    pub fn at(file: Arc<str>, start: Span, sql: String) -> Self {
        Self {
            file,
            start,
            sql,
            session: None,
            catalog: None,
            database: None,
            rows: 1,
            times: 1,
            is_undone: false,
            time: None,
        }
    }
}

impl Event {
    /// `session` has come to be in `database`. That is an entry with no SQL.
    fn entered(file: &SqlFile, line: u32, session: &str, database: Option<&str>) -> Self {
        Self::Ran(Entry {
            session: Some(session.into()),
            database: database.filter(|name| !name.is_empty()).map(Into::into),
            ..Entry::new(file, line, String::new())
        })
    }

    fn fault(file: &SqlFile, first_line: u32, last_line: u32, message: String) -> Self {
        Self::Fault(Fault {
            file: file.name().clone(),
            first_line,
            last_line,
            message,
        })
    }
}

type Visit<'a, E> = &'a mut dyn FnMut(Event) -> Result<(), E>;

/// Gives `visit` the events of `files`. A session goes on from one file to the next, as it does when a log is rotated.
pub(crate) fn read<E: From<Error>>(
    files: &[SqlFile],
    analyzer: &Analyzer,
    visit: Visit<E>,
) -> Result<(), E> {
    let mut outcomes = Outcomes::new(analyzer);
    let mut has_statements = false;
    let mut visit = |event: Event| {
        has_statements |= !matches!(event, Event::Disconnected(_) | Event::EarlierRolledBack(_));
        visit(event)
    };
    let mut server_log = None;
    for file in files {
        let (head, text) = open(file)?;
        let format = file.log_format().refined(&head);
        require_dialect(file, format, analyzer.dialect())?;
        let text = part::of(file, format, text).map_err(|reason| file.error(reason))?;
        let mut add = |message| outcomes.add(message, &mut visit);
        let lexical = analyzer.lexical();
        match format {
            LogFormat::Jsonlog => postgres::read_json(file, text, &lexical, &mut add),
            LogFormat::Csvlog => postgres::read_csv(file, text, &mut add),
            LogFormat::Stderr => postgres::read_stderr(file, text, &mut add),
            LogFormat::General => mysql::read_general(file, text, &mut visit),
            LogFormat::Slow => mysql::read_slow(file, text, &mut visit),
            LogFormat::Csv => export::read_csv(file, text, &lexical, &mut visit),
            LogFormat::Jsonl => export::read_json(file, text, &lexical, &mut visit),
            LogFormat::Sql => unreachable!("a script is not read as a log"),
        }?;
        let is_from_start = file.log_part.as_ref().is_none_or(|part| part.start == 0);
        if format.server().is_some() && !head.trim().is_empty() && is_from_start {
            server_log = Some((file, format));
        }
    }
    outcomes.finish(&mut visit)?;
    // Silence would pass for "nothing uses this column".
    match server_log.filter(|_| !has_statements) {
        Some((file, format)) => Err(file.error(io::Error::other(format.why_empty())).into()),
        None => Ok(()),
    }
}

/// Gives `visit` the events that a log would have of what sessions have `sent`: each statement apart, and for
/// PostgreSQL with what came of its transaction.
#[cfg(feature = "sqlite")]
pub(crate) fn read_sent<E>(
    sent: impl Iterator<Item = Event>,
    analyzer: &Analyzer,
    visit: Visit<E>,
) -> Result<(), E> {
    use outcome::Message;
    let mut outcomes = Outcomes::new(analyzer);
    for event in sent {
        match (event, analyzer.dialect()) {
            (Event::Ran(entry), Dialect::Postgres) => {
                let session = entry.session.clone().unwrap_or_default();
                outcomes.add(Message::Started(entry), visit)?;
                outcomes.add(Message::Finished(session), visit)?;
            }
            (Event::Disconnected(session), Dialect::Postgres) => {
                // The caller has not said that the transaction failed, so it stands.
                let commit = Entry {
                    session: Some(session.clone()),
                    ..Entry::at(Arc::default(), Span::START, "COMMIT".into())
                };
                outcomes.add(Message::Started(commit), visit)?;
                outcomes.add(Message::Disconnected(session), visit)?;
            }
            (Event::Ran(entry), _) => {
                let (mut script, mut rest) = (analyzer.script(None, None), entry.sql.as_str());
                while let Some(pending) = script.cut(&mut rest, true) {
                    visit(Event::Ran(Entry {
                        session: entry.session.clone(),
                        database: entry.database.clone(),
                        time: entry.time,
                        ..Entry::at(entry.file.clone(), pending.start(), pending.sql.into())
                    }))?;
                }
            }
            (event, _) => visit(event)?,
        }
    }
    outcomes.finish(visit)
}

/// The start of `file`, and all of its text.
fn open(file: &SqlFile) -> Result<(String, impl BufRead), Error> {
    let mut text = file.open()?;
    let mut head = Vec::new();
    let read = text
        .by_ref()
        .take(format::HEAD_BYTES)
        .read_to_end(&mut head);
    read.map_err(|reason| file.error(reason))?;
    let shown = String::from_utf8_lossy(&head).into_owned();
    Ok((shown, BufReader::new(Cursor::new(head).chain(text))))
}

fn require_dialect(file: &SqlFile, format: LogFormat, dialect: Dialect) -> Result<(), Error> {
    match format.server() {
        Some(server) if server != dialect => Err(file.error(io::Error::other(format!(
            "it is a log of {}, and the dialect is {}",
            server.as_str(),
            dialect.as_str()
        )))),
        _ => Ok(()),
    }
}

/// The lines of `text`, each with its number.
fn numbered_lines(
    file: &SqlFile,
    text: impl BufRead,
) -> impl Iterator<Item = Result<(u32, String), Error>> {
    text.lines().zip(1u64..).map(|(line, number)| {
        let line = line.map_err(|reason| file.error(reason))?;
        Ok((u32::try_from(number).unwrap_or(u32::MAX), line))
    })
}

/// Gives `visit` the first and last line and the fields of each row of CSV that is not blank.
fn for_each_row<E: From<Error>>(
    file: &SqlFile,
    mut text: impl BufRead,
    delimiter: u8,
    mut visit: impl FnMut(u32, u32, &csv::StringRecord) -> Result<(), E>,
) -> Result<(), E> {
    let mut first_line = String::new();
    (text.read_line(&mut first_line)).map_err(|reason| file.error(reason))?;
    // The reader notes a row's line before it has passed the LF of the CRLF that ends the row before.
    let has_crlf = first_line.ends_with("\r\n");
    for row in csv_rows(Cursor::new(first_line).chain(text), delimiter) {
        let row = row.map_err(|reason| file.error(reason.into()))?;
        if row.iter().all(|field| field.trim().is_empty()) {
            continue;
        }
        let lag = row.position().is_some_and(|at| has_crlf && at.byte() > 0);
        let first = row.position().map_or(0, csv::Position::line) + u64::from(lag);
        let last = first + row.as_slice().trim_end().matches('\n').count() as u64;
        let [first, last] = [first, last].map(|line| u32::try_from(line).unwrap_or(u32::MAX));
        visit(first, last, &row)?;
    }
    Ok(())
}

fn csv_rows<R: Read>(text: R, delimiter: u8) -> csv::StringRecordsIntoIter<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
        .into_records()
}

/// `sql` with spaces for the line breaks and comments between its tokens. A log that escapes line breaks has a
/// statement on one line, and a place in the statement must not point at the log's later lines.
fn on_one_line(sql: String, lexical: &Lexical) -> String {
    if !sql.contains(['\n', '\r']) {
        return sql;
    }
    let mut flat = String::with_capacity(sql.len());
    let mut end = 0;
    for (_, token) in Lexer::new(&sql, lexical) {
        let gap = &sql[end..token.start];
        if gap.contains(['\n', '\r']) {
            flat.push(' ');
        } else {
            flat += gap;
        }
        end = token.end;
        flat += &sql[token];
    }
    // The marks of MySQL's `/*! ... */` lie between tokens, and one must not go without the other.
    if sql.contains("/*!") { sql } else { flat }
}
