//! Holds PostgreSQL's statements back until the log has shown what came of them.
//!
//! A statement is logged when it starts, and its error comes later, among the lines of other sessions. So each
//! session's open transaction, or else its last statement, waits in a queue, at the place of its latest line. A
//! transaction thus leaves in one piece and in the order of commits, which is the order in which others saw its DDL.

use std::collections::{BTreeMap, btree_map};
use std::sync::Arc;

use dialect_common::syntax::{Statement, TransactionCommand};
use hashbrown::{HashMap, HashSet};

use super::{Entry, Event, Visit};
use crate::Analyzer;

/// When about this much waits, the oldest is taken to have succeeded. Most logs never say that a session has ended.
const MAX_WAITING_BYTES: usize = 16 << 20;

/// What a statement in the queue takes besides its SQL.
const ENTRY_BYTES: usize = 512;

/// The words that a statement which controls a transaction can start with.
const CONTROL_WORDS: &[&str] = &[
    "begin",
    "start",
    "commit",
    "end",
    "rollback",
    "abort",
    "savepoint",
    "release",
];

/// What a message of the server means for its session.
pub(super) enum Message {
    /// The session sent SQL, which may be several statements.
    Started(Entry),
    /// What it sent last has ended well.
    Finished(Arc<str>),
    /// It met an error, in this SQL if the log says. One of syntax is in SQL that was never logged.
    Failed {
        session: Arc<str>,
        sql: Option<String>,
        ends_session: bool,
    },
    Disconnected(Arc<str>),
    /// What only has to keep its turn.
    Other(Event),
}

pub(super) struct Outcomes<'a> {
    analyzer: &'a Analyzer,
    /// By the count of messages when each was last added to.
    queue: BTreeMap<u64, Work>,
    /// The place in the queue of each session whose work is not settled.
    open: HashMap<Arc<str>, u64>,
    /// The sessions whose transaction has left the queue before its end.
    left_open: HashSet<Arc<str>>,
    message_count: u64,
    waiting_bytes: usize,
}

/// What one session has done and the queue has not yet handed on.
#[derive(Default)]
struct Work {
    session: Arc<str>,
    /// The SQL that it sent last, while that may yet fail.
    running: Option<Entry>,
    events: Vec<Event>,
    transaction: Option<Transaction>,
    bytes: usize,
}

/// An open transaction. Its numbers are indexes of [`Work::events`].
struct Transaction {
    start: usize,
    savepoints: Vec<(Option<String>, usize)>,
    /// It has met an error, so that COMMIT rolls it back.
    is_aborted: bool,
}

/// One statement of what a session sent.
enum Step {
    Other(Entry),
    /// With the name of its savepoint, if it has one.
    Control(TransactionCommand, Option<String>),
}

impl<'a> Outcomes<'a> {
    pub fn new(analyzer: &'a Analyzer) -> Self {
        Self {
            analyzer,
            queue: BTreeMap::new(),
            open: HashMap::new(),
            left_open: HashSet::new(),
            message_count: 0,
            waiting_bytes: 0,
        }
    }

    pub fn add<E>(&mut self, message: Message, visit: Visit<E>) -> Result<(), E> {
        let work = match message {
            Message::Started(entry) => {
                let session = entry.session.clone().unwrap_or_default();
                let mut work = self.settle(&session, Work::succeed);
                work.bytes += entry.sql.len();
                work.running = Some(entry);
                work
            }
            Message::Finished(session) => self.settle(&session, Work::succeed),
            Message::Failed {
                session,
                sql,
                ends_session,
            } => {
                let mut work = self.settle(&session, |work, analyzer| {
                    work.fail(sql.as_deref(), analyzer)
                });
                if ends_session {
                    work.disconnect();
                }
                work
            }
            Message::Disconnected(session) => {
                let mut work = self.settle(&session, Work::succeed);
                work.disconnect();
                work
            }
            Message::Other(event) => Work {
                events: vec![event],
                ..Work::default()
            },
        };
        if work.is_open() || !work.events.is_empty() {
            self.enqueue(work);
        }
        self.hand_on(MAX_WAITING_BYTES, visit)
    }

    fn enqueue(&mut self, mut work: Work) {
        work.bytes += ENTRY_BYTES;
        self.message_count += 1;
        if work.is_open() {
            self.open.insert(work.session.clone(), self.message_count);
        }
        self.waiting_bytes += work.bytes;
        self.queue.insert(self.message_count, work);
    }

    /// Hands on all that waits. The log may have ended before a transaction's COMMIT, so one that is open stands.
    pub fn finish<E>(&mut self, visit: Visit<E>) -> Result<(), E> {
        self.hand_on(0, visit)
    }

    /// Lets `end` say what came of the SQL that `session` sent last, and gives the work that the session goes on with.
    /// That is its open transaction, which leaves the queue. What is settled keeps its place there.
    fn settle(&mut self, session: &Arc<str>, end: impl FnOnce(&mut Work, &Analyzer)) -> Work {
        if let Some(place) = self.open.remove(session)
            && let btree_map::Entry::Occupied(mut waiting) = self.queue.entry(place)
        {
            end(waiting.get_mut(), self.analyzer);
            if waiting.get().is_open() {
                self.waiting_bytes -= waiting.get().bytes;
                return waiting.remove();
            }
        }
        Work {
            session: session.clone(),
            ..Work::default()
        }
    }

    /// Hands on what is settled at the front of the queue, and whatever else it takes to leave at most `max_bytes`.
    fn hand_on<E>(&mut self, max_bytes: usize, visit: Visit<E>) -> Result<(), E> {
        while let Some(first) = self.queue.first_entry()
            && (!first.get().is_open() || self.waiting_bytes > max_bytes)
        {
            let mut work = first.remove();
            self.waiting_bytes -= work.bytes;
            if work.is_open() {
                self.open.remove(&work.session);
                work.succeed(self.analyzer);
            }
            if work
                .transaction
                .as_ref()
                .is_some_and(|open| open.is_aborted)
            {
                work.undo_what_is_lost();
            }
            if let Some(open) = &work.transaction {
                let left_open = Event::TransactionLeftOpen(work.session.clone());
                work.events.insert(open.start, left_open);
            }
            for event in work.events {
                match &event {
                    Event::AutoCommitted(session) if self.left_open.contains(session) => continue,
                    Event::TransactionLeftOpen(session) => {
                        _ = self.left_open.insert(session.clone())
                    }
                    Event::TransactionEnded(session) | Event::Disconnected(session) => {
                        _ = self.left_open.remove(session)
                    }
                    _ => {}
                }
                visit(event)?;
            }
        }
        Ok(())
    }
}

impl Work {
    fn is_open(&self) -> bool {
        self.running.is_some() || self.transaction.is_some()
    }

    fn succeed(&mut self, analyzer: &Analyzer) {
        if let Some(entry) = self.running.take() {
            let steps = steps(entry, analyzer);
            let has_local_state = sets_local_state(&steps);
            for step in steps {
                self.follow(step);
            }
            // Without ids, a transaction is never known to be open.
            if has_local_state && self.transaction.is_none() && !self.session.is_empty() {
                self.events.push(Event::AutoCommitted(self.session.clone()));
            }
        }
    }

    /// Follows an error in `sql`.
    fn fail(&mut self, sql: Option<&str>, analyzer: &Analyzer) {
        let Some(entry) = self
            .running
            .take_if(|entry| Some(entry.sql.as_str()) == sql)
        else {
            self.succeed(analyzer);
            return self.abort();
        };
        // Statements that are sent together fail together, and the log does not say which was at fault. So those up
        // to the last COMMIT among them may stand.
        let is_commit =
            |step: &Step| matches!(step, Step::Control(TransactionCommand::Commit { .. }, _));
        let mut steps = steps(entry, analyzer);
        let is_failed_commit = steps.last().is_some_and(is_commit) && steps.len() == 1;
        steps.pop();
        let standing = steps
            .iter()
            .rposition(is_commit)
            .map_or(0, |index| index + 1);
        for (index, step) in steps.into_iter().enumerate() {
            if index < standing || matches!(step, Step::Control(..)) {
                self.follow(step);
            }
        }
        self.abort();
        // A deferred constraint has ended the transaction.
        if is_failed_commit {
            self.end_transaction(false);
        }
    }

    fn abort(&mut self) {
        if let Some(transaction) = &mut self.transaction {
            transaction.is_aborted = true;
        }
    }

    fn disconnect(&mut self) {
        self.end_transaction(false);
        self.events.push(Event::Disconnected(self.session.clone()));
    }

    fn follow(&mut self, step: Step) {
        use TransactionCommand::{Begin, Commit, Release, Rollback, RollbackTo, Savepoint};
        let (command, name) = match step {
            Step::Other(entry) => {
                // It could not have run in an aborted transaction, whose end the log must have left out.
                if self
                    .transaction
                    .as_ref()
                    .is_some_and(|open| open.is_aborted)
                {
                    self.end_transaction(true);
                }
                return self.events.push(Event::Ran(entry));
            }
            Step::Control(command, name) => (command, name),
        };
        match (command, &mut self.transaction) {
            (Begin, None) => self.begin(),
            (Commit { and_chain } | Rollback { and_chain }, open) => {
                let is_aborted = open.as_ref().is_some_and(|open| open.is_aborted);
                self.end_transaction(matches!(command, Commit { .. }) && !is_aborted);
                if and_chain {
                    self.begin();
                }
            }
            (Savepoint(_), Some(open)) => open.savepoints.push((name, self.events.len())),
            (Release(_) | RollbackTo(_), Some(open)) => {
                let is_rollback = matches!(command, RollbackTo(_));
                open.is_aborted &= !is_rollback;
                if let Some(index) = open.savepoints.iter().rposition(|(own, _)| *own == name) {
                    if is_rollback {
                        undo(&mut self.events[open.savepoints[index].1..]);
                    }
                    open.savepoints.truncate(index + usize::from(is_rollback));
                }
            }
            (Begin, Some(_)) | (Savepoint(_) | Release(_) | RollbackTo(_), None) => {}
        }
    }

    fn begin(&mut self) {
        // Without ids, the ROLLBACK of one session would take back the work of others.
        let has_session_id = !self.session.is_empty();
        if has_session_id {
            self.transaction = Some(Transaction {
                start: self.events.len(),
                savepoints: Vec::new(),
                is_aborted: false,
            });
        }
    }

    fn end_transaction(&mut self, keeps: bool) {
        match self.transaction.take() {
            _ if keeps => {}
            Some(transaction) => undo(&mut self.events[transaction.start..]),
            None => self
                .events
                .push(Event::EarlierRolledBack(self.session.clone())),
        }
        self.events
            .push(Event::TransactionEnded(self.session.clone()));
    }

    /// Of an aborted transaction whose end is not known, only what precedes a savepoint can still be committed.
    fn undo_what_is_lost(&mut self) {
        if let Some(open) = &self.transaction {
            let start = open.savepoints.last().map_or(open.start, |&(_, at)| at);
            undo(&mut self.events[start..]);
        }
    }
}

fn undo(events: &mut [Event]) {
    for event in events {
        if let Event::Ran(entry) = event {
            entry.is_undone = true;
        }
    }
}

/// Whether `steps`, which were sent together, may set up something that lasts for a transaction.
///
/// A table with ON COMMIT DROP that is made by itself would be of no use. It rather shows that the log leaves BEGIN out,
/// as `log_statement = mod` does.
fn sets_local_state(steps: &[Step]) -> bool {
    steps.iter().any(|step| {
        let Step::Other(Entry { sql, .. }) = step else {
            return false;
        };
        let starts_with = |word: &str| {
            sql.get(..word.len())
                .is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        let has_words = |first: &str, second: &str| {
            let words = sql
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty());
            let mut pairs = words.clone().zip(words.skip(1));
            pairs.any(|pair| {
                pair.0.eq_ignore_ascii_case(first) && pair.1.eq_ignore_ascii_case(second)
            })
        };
        let is_whole_job = steps.len() > 1 || starts_with("do");
        sql.contains("set_config")
            || sql.contains("SET_CONFIG")
            || ((is_whole_job || starts_with("set")) && has_words("set", "local"))
            || (is_whole_job && has_words("commit", "drop"))
    })
}

/// The statements of `entry`.
fn steps(mut entry: Entry, analyzer: &Analyzer) -> Vec<Step> {
    let sql = std::mem::take(&mut entry.sql);
    let mut script = analyzer.script(None, None);
    script.resume_at(entry.file.clone(), entry.start, analyzer.lexical());
    let (mut rest, mut steps) = (sql.as_str(), Vec::new());
    while let Some(pending) = script.cut(&mut rest, true) {
        let mut step = Step::Other(Entry {
            sql: pending.sql.into(),
            start: pending.start(),
            ..entry.clone()
        });
        if pending.starts_with(CONTROL_WORDS) {
            let tree = script.parse(pending);
            if let Some(&Statement::Transaction(command)) = tree.statement() {
                use TransactionCommand::{Release, RollbackTo, Savepoint};
                let name = match command {
                    Savepoint(name) | Release(name) | RollbackTo(name) => {
                        Some(tree.source().identifier(name).to_string())
                    }
                    _ => None,
                };
                step = Step::Control(command, name);
            }
        }
        steps.push(step);
    }
    steps
}
