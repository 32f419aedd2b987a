//! The table `logs`: how far each log has been read, so that one which has grown is read on from there.
//!
//! A log is known by its text and not by its name, which rotation changes.

use std::io::{BufRead, BufReader};

use lineage_core::digest::Digest;
use rusqlite::Connection;

use super::file::Outcome;
use crate::SqlFile;

/// The part of `log` that has not been read, unless there is none. It is noted as read.
pub(super) fn unread_part(db: &Connection, log: &SqlFile) -> Outcome<Option<SqlFile>> {
    // A pipe cannot be read twice, and text in memory is the caller's own choice of lines.
    if log.identity().is_none() || log.stamp().is_none() {
        return Ok(Some(log.clone()));
    }
    let mut text = BufReader::new(log.open()?);
    let mut next_line = |line: &mut String| {
        line.clear();
        text.read_line(line).map_err(|reason| log.error(reason))
    };
    let mut line = String::new();
    next_line(&mut line)?;
    let mut head = Digest::default();
    head.add(line.trim_end());
    let head = head.value() as i64;
    let mut query =
        db.prepare("SELECT length, digest FROM logs WHERE head = ? ORDER BY length DESC")?;
    let earlier = query.query_map([head], |row| <(i64, i64)>::try_from(row))?;
    let mut earlier: Vec<_> = earlier.collect::<Result<_, _>>()?;
    let (mut digest, mut length, mut read) = (Digest::default(), 0, 0);
    while !line.is_empty() {
        let end = length + line.len() as i64;
        while let Some((known, wanted)) = earlier.pop_if(|(known, _)| *known <= end) {
            // The server may have been in the middle of this line.
            let mut so_far = digest;
            so_far.add(line.get(..(known - length) as usize).unwrap_or_default());
            if so_far.value() as i64 == wanted {
                read = known;
            }
        }
        digest.add(&line);
        length = end;
        next_line(&mut line)?;
    }
    if read == length {
        return Ok(None);
    }
    let insert = "INSERT OR IGNORE INTO logs VALUES (?, ?, ?)";
    db.execute(insert, (head, length, digest.value() as i64))?;
    let mut part = log.clone();
    part.log_part = Some(read as u64..length as u64);
    Ok(Some(part))
}
