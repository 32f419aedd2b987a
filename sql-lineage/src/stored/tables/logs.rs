//! The table `logs`: how far each log has been read, so that one which has grown is read on from there.
//!
//! A log is known by its text and not by its name, which rotation changes. Nothing in a log says whether the server
//! has written all of its last entry. So that entry is recorded, and if it turns out to go on, it is taken back and
//! read again.

use std::io::{BufRead, BufReader};

use lineage_core::digest::Digest;
use rusqlite::Connection;

use super::statements::{self, Counted};
use crate::SqlFile;
use crate::input::log::Entry;
use crate::input::log::entries::EntryStarts;
use crate::stored::file::StoreResult;

/// The `head` of a log whose first line has not ended.
const NO_HEAD: i64 = 0;

/// What is new in a log.
pub(crate) struct UnreadPart {
    pub file: SqlFile,
    /// The row to store for it. A pipe has none.
    read: Option<Reading>,
    /// The line at which its last entry starts.
    last_line: u32,
    /// Statements were taken back, since their entry has grown.
    pub has_taken_back: bool,
}

/// One row: a reading of a log from its start.
#[derive(Default)]
struct Reading {
    /// The hash of the first line.
    head: i64,
    length: i64,
    /// The hash of that much of its text.
    digest: i64,
    /// The offset of the last entry.
    last_start: i64,
    /// What the statements of that entry were counted for, and how often.
    last_counts: Vec<(Counted, u64)>,
}

/// The longest earlier reading of the same text, with what follows that now.
struct Match {
    reading: Reading,
    /// Its last entry goes on.
    has_grown: bool,
    /// The offset of the first entry after it.
    next_start: Option<i64>,
}

impl UnreadPart {
    /// The part of `log` that has not been read, unless there is none.
    pub fn of(db: &Connection, log: &SqlFile) -> StoreResult<Option<Self>> {
        let mut part = Self {
            file: log.clone(),
            read: None,
            last_line: 0,
            has_taken_back: false,
        };
        // A pipe cannot be read twice, and text in memory is the caller's own choice of lines.
        if log.identity().is_none() || log.stamp().is_none() {
            return Ok(Some(part));
        }
        let (read, earlier) = part.scan(db)?;
        let start = match earlier {
            None => 0,
            Some(earlier) if earlier.has_grown => {
                earlier.reading.take_back_last_entry(db)?;
                part.has_taken_back = true;
                earlier.reading.last_start
            }
            Some(earlier) => earlier.next_start.unwrap_or(read.length),
        };
        if start == read.length {
            return Ok(None);
        }
        part.file.log_part = Some(start as u64..read.length as u64);
        part.read = Some(read);
        Ok(Some(part))
    }

    /// Notes what `entry` was counted for, if it is of this log's last entry.
    pub fn note_count(&mut self, entry: &Entry, counted: Counted) {
        if let Some(read) = &mut self.read
            && entry.start.line >= self.last_line
            && entry.file == *self.file.name()
        {
            read.last_counts.push((counted, entry.times));
        }
    }

    /// Notes that it has been read, with the counts so far.
    pub fn store(&self, db: &Connection) -> StoreResult {
        self.read.as_ref().map_or(Ok(()), |read| read.store(db))
    }

    /// Goes through the log's text, and compares it with the earlier readings.
    fn scan(&mut self, db: &Connection) -> StoreResult<(Reading, Option<Match>)> {
        let log = &self.file;
        let (mut text, mut starts) = (BufReader::new(log.open()?), EntryStarts::of(log)?);
        let mut next_line = |line: &mut String| {
            line.clear();
            let length = text.read_line(line).map_err(|reason| log.error(reason));
            // Half of a character does not decode.
            line.truncate(line.trim_end_matches(char::REPLACEMENT_CHARACTER).len());
            length
        };
        let (mut line, mut number) = (String::new(), 1u32);
        next_line(&mut line)?;
        let mut read = Reading {
            head: head_of(&line),
            ..Reading::default()
        };
        let mut earlier = Reading::all_with_head(db, read.head)?;
        let (mut digest, mut found) = (Digest::default(), None::<Match>);
        while !line.is_empty() {
            let starts_entry = starts.starts_entry(&line);
            if starts_entry {
                (read.last_start, self.last_line) = (read.length, number);
            }
            if let Some(found) = found.as_mut().filter(|found| found.next_start.is_none()) {
                found.next_start = starts_entry.then_some(read.length);
                found.has_grown |= !starts_entry && !line.trim().is_empty();
            }
            let end = read.length + line.len() as i64;
            while let Some(reading) = earlier.pop_if(|reading| reading.length <= end) {
                let within = (reading.length - read.length) as usize;
                let (old, new) = line.split_at_checked(within).unwrap_or_default();
                let mut so_far = digest;
                so_far.add(old);
                if so_far.value() as i64 == reading.digest {
                    found = Some(Match {
                        reading,
                        has_grown: !new.trim().is_empty(),
                        next_start: None,
                    });
                }
            }
            digest.add(&line);
            (read.length, number) = (end, number.saturating_add(1));
            next_line(&mut line)?;
        }
        read.digest = digest.value() as i64;
        Ok((read, found))
    }
}

impl Reading {
    /// Those that a log with this `head` may go on from, the longest first.
    fn all_with_head(db: &Connection, head: i64) -> StoreResult<Vec<Self>> {
        let mut query =
            db.prepare("SELECT * FROM logs WHERE head IN (?, ?) ORDER BY length DESC")?;
        let (mut rows, mut all) = (query.query([head, NO_HEAD])?, Vec::new());
        while let Some(row) = rows.next()? {
            let counts: String = row.get("last_counts")?;
            all.push(Self {
                head: row.get("head")?,
                length: row.get("length")?,
                digest: row.get("digest")?,
                last_start: row.get("last_start")?,
                last_counts: serde_json::from_str(&counts)?,
            });
        }
        Ok(all)
    }

    fn store(&self, db: &Connection) -> StoreResult {
        let counts = serde_json::to_string(&self.last_counts)?;
        let values = (self.head, self.length, self.digest, self.last_start, counts);
        db.execute("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?)", values)?;
        Ok(())
    }

    fn take_back_last_entry(&self, db: &Connection) -> StoreResult {
        for &(counted, times) in &self.last_counts {
            statements::take_back(db, counted, times)?;
        }
        let update =
            "UPDATE logs SET last_counts = '[]' WHERE head = ? AND length = ? AND digest = ?";
        db.execute(update, (self.head, self.length, self.digest))?;
        Ok(())
    }
}

fn head_of(first_line: &str) -> i64 {
    let mut head = Digest::default();
    head.add(first_line.trim_end());
    match first_line.ends_with('\n') {
        true => head.value() as i64,
        false => NO_HEAD,
    }
}
