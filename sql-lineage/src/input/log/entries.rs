//! Tells at which lines the entries of a log start, so that a reading can go on from one.

use super::{mysql, postgres};
use crate::{Error, LogFormat, SqlFile};

/// It must be given each line of one log, in order.
pub(crate) struct EntryStarts {
    format: LogFormat,
    /// The lines so far end within a quoted field of CSV.
    is_in_quotes: bool,
}

impl EntryStarts {
    pub fn of(log: &SqlFile) -> Result<Self, Error> {
        let (head, _) = super::open(log)?;
        Ok(Self {
            format: log.log_format().refined(&head),
            is_in_quotes: false,
        })
    }

    /// Whether `line` starts an entry. Any other goes on with the entry before it.
    pub fn starts_entry(&mut self, line: &str) -> bool {
        let text = line.trim_end_matches(['\r', '\n']);
        match self.format {
            _ if text.is_empty() => false,
            LogFormat::Sql | LogFormat::Jsonl | LogFormat::Jsonlog => true,
            LogFormat::Stderr => postgres::starts_message(text),
            LogFormat::General => mysql::starts_general_entry(text),
            LogFormat::Slow => mysql::starts_slow_entry(text),
            LogFormat::Csv | LogFormat::Csvlog => {
                let starts_row = !self.is_in_quotes;
                self.follow_quotes(text);
                starts_row
            }
        }
    }

    /// A quote opens a field only at its start. One that is doubled closes the field and opens it again.
    fn follow_quotes(&mut self, line: &str) {
        let mut may_open = true;
        for byte in line.bytes() {
            let toggles = byte == b'"' && (may_open || self.is_in_quotes);
            self.is_in_quotes ^= toggles;
            may_open = toggles || b",;\t|".contains(&byte);
        }
    }
}
