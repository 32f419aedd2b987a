//! Reads a log on from where an earlier reading ended.

use std::io::{self, BufRead, Cursor, Read};

use crate::{LogFormat, SqlFile};

/// The `text` of `file` up to the end of its `log_part`. The lines before that part are blank, and so keep their count.
pub(super) fn of<'t>(
    file: &SqlFile,
    format: LogFormat,
    mut text: impl BufRead + 't,
) -> io::Result<Box<dyn BufRead + 't>> {
    let Some(part) = &file.log_part else {
        return Ok(Box::new(text));
    };
    // What later lines build on: a header, and the slow log's last `use`.
    let (mut kept, mut line, mut count) = (String::new(), String::new(), 0);
    let (mut read, mut ending) = (text.by_ref().take(part.start), "");
    while read.read_line(&mut line)? > 0 {
        let is_header = format == LogFormat::Csv && kept.is_empty() && !line.trim().is_empty();
        if is_header || (format == LogFormat::Slow && line.starts_with("use ")) {
            kept.clone_from(&line);
        }
        ending = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
        count += 1;
        line.clear();
    }
    // The reader of CSV places a row just after the one before it, and takes a line with a space for a row.
    let spaced = |is_there: bool| {
        if is_there {
            format!(" {ending}")
        } else {
            String::new()
        }
    };
    let first = if kept.is_empty() {
        spaced(count > 0)
    } else {
        kept
    };
    let blank = io::BufReader::new(io::repeat(b'\n').take(u64::saturating_sub(count, 2)));
    let before = Cursor::new(first)
        .chain(blank)
        .chain(Cursor::new(spaced(count > 1)));
    Ok(Box::new(before.chain(text.take(part.end - part.start))))
}
