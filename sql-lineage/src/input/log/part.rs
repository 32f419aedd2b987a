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
    let (mut kept, mut blank_count) = (String::new(), 0);
    for line in text.by_ref().take(part.start).lines() {
        let line = line?;
        let is_header = format == LogFormat::Csv && kept.is_empty() && !line.trim().is_empty();
        if is_header || (format == LogFormat::Slow && line.starts_with("use ")) {
            blank_count += u64::from(!kept.is_empty());
            kept = line + "\n";
        } else {
            blank_count += 1;
        }
    }
    let blank = io::BufReader::new(io::repeat(b'\n').take(blank_count));
    let rest = text.take(part.end - part.start);
    Ok(Box::new(Cursor::new(kept).chain(blank).chain(rest)))
}
