//! SQL that a caller adds by itself, and not in a log.

use std::time::SystemTime;

use dialect_common::lex::Lexical;

use super::recorder::statement_id;
use super::{masking, seconds};
use crate::Span;
use crate::input::log::{Entry, Event};

/// The session of SQL that is added with none.
const OWN_SESSION: &str = "(own)";

/// SQL that has run, as a log would have it. Its literals are not stored, unless the analyzer keeps them.
#[derive(Clone, Debug)]
pub struct Execution {
    sql: String,
    session: Option<String>,
    database: Option<String>,
    time: Option<SystemTime>,
    id: Option<String>,
}

impl Execution {
    /// One statement or several, which ran just now in a session of their own.
    pub fn new(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            session: None,
            database: None,
            time: None,
            id: None,
        }
    }

    /// Says which session ran it. That keeps its search path, temporary tables and variables from call to call.
    pub fn with_session(mut self, session: impl Into<String>) -> Self {
        self.session = Some(session.into());
        self
    }

    /// Says which database its session was in.
    pub fn with_database(mut self, database: impl Into<String>) -> Self {
        self.database = Some(database.into());
        self
    }

    /// Says when it ran. Times are kept to the second.
    pub fn with_time(mut self, time: SystemTime) -> Self {
        self.time = Some(time);
        self
    }

    /// Names it. Answers cite the id of a statement's first run where they would cite a file.
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// What a log would say of it.
    pub(super) fn into_events(self, lexical: &Lexical) -> Vec<Event> {
        // Queries are named by their places, so two with no id must not share one.
        let unnamed = || {
            let id = statement_id(&masking::shown(&self.sql, lexical), lexical);
            format!("sql-{id:016x}")
        };
        let file = self.id.unwrap_or_else(unnamed).into();
        let mut events = vec![Event::Ran(Entry {
            session: Some(self.session.as_deref().unwrap_or(OWN_SESSION).into()),
            database: self.database,
            time: self.time.map(seconds),
            ..Entry::at(file, Span::START, self.sql)
        })];
        if self.session.is_none() {
            events.push(Event::Disconnected(OWN_SESSION.into()));
        }
        events
    }
}
