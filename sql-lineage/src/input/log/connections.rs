//! The sessions of a log, which take turns on one schema.

use std::sync::Arc;

use dialect_common::lex::Lexical;
use dialect_common::script::Script;
use hashbrown::HashMap;
use lineage_core::naming::SearchPath;
use lineage_core::session::{Connection, SessionState, Tentative};

use super::Entry;
use crate::{Analyzer, Dialect};

/// Most logs never say that a session has ended. Past this many that have state of their own, the idler half goes.
const MAX_WAITING: usize = 20_000;

/// Puts a [`SessionState`] in the state of one session after another. [`Connections::leave`] must end its use.
pub(crate) struct Connections {
    analyzer: Analyzer,
    current: Option<Current>,
    waiting: HashMap<Arc<str>, Waiting>,
    turn: u64,
}

struct Current {
    session: Option<Arc<str>>,
    lexical: Lexical,
    /// The path that it would have again if it were forgotten now.
    default_path: Option<SearchPath>,
    /// Where the statements began that will be taken back.
    undone_since: Option<Tentative>,
}

struct Waiting {
    connection: Connection,
    lexical: Lexical,
    turn: u64,
}

impl Connections {
    pub fn new(analyzer: &Analyzer) -> Self {
        Self {
            analyzer: analyzer.clone().for_log(),
            current: None,
            waiting: HashMap::new(),
            turn: 0,
        }
    }

    /// Readies `state` for `entry`, and gives the script that reads it. That goes to [`Connections::learn_from`] afterwards.
    pub fn enter(&mut self, entry: &Entry, state: &mut SessionState) -> Script {
        let mut current = self.switch_to(entry.session.as_ref(), state);
        // A row of an export leaves nothing behind either, as rows come in no order.
        let is_undone = entry.is_undone || entry.session.is_none();
        if let Some(start) = current.undone_since.take_if(|_| !is_undone) {
            state.take_back(start);
        }
        let is_default = current.default_path.as_ref() == Some(&state.search_path);
        if let Some(catalog) = &entry.catalog {
            state.search_path.catalog = Some(catalog.clone());
        }
        match (&entry.database, self.analyzer.dialect()) {
            // PostgreSQL's exports are taken to be of the home database, whatever they call it.
            (Some(_), Dialect::Postgres) if entry.session.is_none() => {}
            (Some(database), _) => state.use_database(database),
            (None, _) => {}
        }
        // Where each entry names its database, that need not be kept. One with no SQL names it for those to come.
        if is_default && !entry.sql.is_empty() {
            current.default_path = Some(state.search_path.clone());
        }
        if is_undone && current.undone_since.is_none() {
            current.undone_since = Some(state.start_tentative());
        }
        let mut script = self.analyzer.script(None, None);
        script.resume_at(entry.file.clone(), entry.start, current.lexical);
        self.current = Some(current);
        script
    }

    /// Keeps how `script` came to read quotes, as after `SET sql_mode = 'ANSI_QUOTES'`.
    pub fn learn_from(&mut self, script: &Script) {
        if let Some(current) = &mut self.current {
            current.lexical = script.lexical();
        }
    }

    /// How the current session reads quotes.
    #[cfg(feature = "sqlite")]
    pub fn lexical(&self) -> Lexical {
        (self.current.as_ref()).map_or(self.analyzer.lexical(), |current| current.lexical)
    }

    pub fn end_transaction(&mut self, session: &Arc<str>, state: &mut SessionState) {
        let mut current = self.switch_to(Some(session), state);
        if let Some(start) = current.undone_since.take() {
            state.take_back(start);
        }
        state.commit();
        self.current = Some(current);
    }

    pub fn disconnect(&mut self, session: &Arc<str>, state: &mut SessionState) {
        self.leave(state);
        self.waiting.remove(session);
    }

    /// Puts the current session aside, which leaves `state` as a new connection finds it.
    pub fn leave(&mut self, state: &mut SessionState) {
        let Some(current) = self.current.take() else {
            return;
        };
        if let Some(start) = current.undone_since {
            state.take_back(start);
        }
        let connection = state.suspend();
        let is_default = current
            .default_path
            .is_some_and(|path| connection.has_only(&path))
            && current.lexical == self.analyzer.lexical();
        let Some(session) = current.session.filter(|_| !is_default) else {
            return;
        };
        self.turn += 1;
        let waiting = Waiting {
            connection,
            lexical: current.lexical,
            turn: self.turn,
        };
        self.waiting.insert(session, waiting);
        if self.waiting.len() > MAX_WAITING {
            let mut turns: Vec<u64> = self.waiting.values().map(|waiting| waiting.turn).collect();
            let (_, &mut median, _) = turns.select_nth_unstable(MAX_WAITING / 2);
            self.waiting.retain(|_, waiting| waiting.turn > median);
        }
    }

    fn switch_to(&mut self, session: Option<&Arc<str>>, state: &mut SessionState) -> Current {
        let goes_on =
            |current: &mut Current| session.is_some() && current.session.as_ref() == session;
        if let Some(current) = self.current.take_if(goes_on) {
            return current;
        }
        self.leave(state);
        let mut current = Current {
            session: session.cloned(),
            lexical: self.analyzer.lexical(),
            default_path: None,
            undone_since: None,
        };
        match session.and_then(|session| self.waiting.remove(session)) {
            Some(waiting) => {
                state.resume(waiting.connection);
                current.lexical = waiting.lexical;
            }
            None => current.default_path = Some(state.search_path.clone()),
        }
        current
    }
}
