//! One call's worth of logged statements, on their way to a recorder.

use rusqlite::Connection;

use super::Recorder;
use crate::input::log::{self, Entry, Event};
use crate::stored::Added;
use crate::stored::file::StoreResult;
use crate::stored::tables::logs::UnreadPart;
use crate::stored::tables::names;
use crate::stored::tables::statements::Counted;
use crate::{Analyzer, SqlFile, Statement};

/// Up to this much SQL, a batch loads only the definitions that it names.
const MAX_SMALL_BYTES: usize = 16 << 20;

/// What an event takes besides its SQL.
const EVENT_BYTES: usize = 256;

/// Where the events of one call go.
pub(crate) struct Batch<'a> {
    pub db: &'a Connection,
    /// The time of what has none of its own.
    pub now: i64,
    pub added: Added,
    pub on_failure: &'a mut dyn FnMut(&Statement, &str),
    /// The logs that the events are read from.
    pub logs: Vec<UnreadPart>,
}

impl Batch<'_> {
    /// Records what is new in `logs`, with the recorder in `slot` or a new one.
    pub fn record_logs(
        &mut self,
        slot: &mut Option<Recorder>,
        analyzer: &Analyzer,
        logs: &[SqlFile],
    ) -> StoreResult {
        let mut files = Vec::new();
        for log in logs {
            if let Some(part) = UnreadPart::of(self.db, log)? {
                // A copy of this log among the others has nothing new.
                part.store(self.db)?;
                slot.take_if(|_| part.has_taken_back);
                files.push(part.file.clone());
                self.logs.push(part);
            }
        }
        if !files.is_empty() {
            self.record(slot, analyzer, |visit| log::read(&files, analyzer, visit))?;
        }
        self.logs.iter().try_for_each(|part| part.store(self.db))
    }

    pub(super) fn note_count(&mut self, entry: &Entry, counted: Counted) {
        for part in &mut self.logs {
            part.note_count(entry, counted);
        }
    }

    /// Records the events that `read` gives, with the recorder in `slot` or a new one.
    pub fn record(
        &mut self,
        slot: &mut Option<Recorder>,
        analyzer: &Analyzer,
        read: impl FnOnce(&mut dyn FnMut(Event) -> StoreResult) -> StoreResult,
    ) -> StoreResult {
        // The events of a small batch wait, so that only the definitions that they name need be loaded. No batch is
        // small if there is a recorder already, since a caller who adds twice will likely go on. Nor is one with
        // variables, since `${stage}_orders` does not show which table it names.
        let mut is_small = slot.is_none() && analyzer.variables.is_empty();
        let (mut waiting, mut bytes) = (Vec::new(), 0);
        read(&mut |event| {
            let lengths = entries(&event).iter().map(|it| it.sql.len() + EVENT_BYTES);
            bytes += EVENT_BYTES + lengths.sum::<usize>();
            is_small &= bytes <= MAX_SMALL_BYTES;
            waiting.push(event);
            if !is_small {
                let recorder = Recorder::whole(slot, self.db, analyzer)?;
                for event in waiting.drain(..) {
                    recorder.record(event, self)?;
                }
            }
            Ok(())
        })?;
        if !waiting.is_empty() {
            let texts = waiting.iter().flat_map(entries).map(|it| &*it.sql);
            let selection = names::needed_by(self.db, texts)?;
            let recorder = slot.insert(Recorder::load(self.db, analyzer, Some(&selection))?);
            for event in waiting {
                recorder.record(event, self)?;
            }
        }
        Ok(())
    }
}

fn entries(event: &Event) -> &[Entry] {
    match event {
        Event::Ran(entry) => std::slice::from_ref(entry),
        Event::Rows(rows) => rows,
        _ => &[],
    }
}
