//! What a migration breaks.
//!
//! 1. `migration` applies it, a statement at a time, to a copy of the project's schema. What the schema refuses is the
//!    answer for all that holds objects: PostgreSQL's views, keys, generated columns, policies.
//! 2. `saved`, `bodies` and `views` walk whatever holds only names, against the schema before and after: saved statements,
//!    late-bound bodies and MySQL's views.
//! 3. `compare` says what differs between two such walks, and `events` which statement of the migration did it.
//! 4. The graph gives what lies downstream, and what could not be read and mentions a name that changes.

mod accept;
mod bodies;
mod compare;
mod events;
mod fields;
mod findings;
mod inputs;
mod knowledge;
mod migration;
mod saved;
mod views;

use lineage_core::session::SessionState;
use lineage_core::trace::{Storage, Stored};
use lineage_graph::{Caveat, Graph, Node, Site};
use serde::Serialize;

use crate::{Analyzer, Error, RelationName, Session, SqlFile, Statement};
pub(crate) use accept::Extents;
pub use accept::{Accepted, Note};
use bodies::BodyFaults;
use events::Events;
use findings::Findings;
pub(crate) use inputs::{Inputs, Role};

/// What a migration does to a project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Nothing breaks, and all that might could be read.
    pub safe: bool,
    /// One for each statement and cause, those that break first.
    pub findings: Vec<Finding>,
    /// The statements that might be affected or might change something, but could not be read.
    pub unread: Vec<Caveat>,
    /// Other statements that failed or are partial, and that the findings may rest on.
    pub caveats: Vec<Caveat>,
    /// What comments in the migration accept, which is then not among the `findings` or the `unread`.
    pub accepted: Vec<Accepted>,
    /// What else a reviewer should know, such as a comment that accepts nothing.
    pub notes: Vec<Note>,
}

/// What one statement of a migration does to one object or saved statement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How bad it is.
    pub severity: Severity,
    /// What the migration changes, by its old name. An index or the like goes by its table.
    pub cause: Node,
    /// The view or routine, the relation that a statement writes, or for a query its file and line.
    pub object: RelationName,
    /// Where that names the cause, or else where it starts. For a fault of the migration itself, it is there.
    #[serde(flatten)]
    pub site: Site,
    /// The statement of the migration.
    pub migration: Site,
    /// The reason, for people.
    pub message: String,
}

/// How bad a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The server refuses the migration, something that worked fails after it, or CASCADE removes something.
    Breaks,
    /// The statement still runs, but its meaning changes or it reads what is broken.
    Affects,
}

impl Check {
    fn update_verdict(&mut self) {
        let breaks = |finding: &Finding| finding.severity == Severity::Breaks;
        self.safe = self.unread.is_empty() && !self.findings.iter().any(breaks);
    }
}

/// One check in progress.
struct Checker<'a> {
    analyzer: &'a Analyzer,
    graph: &'a Graph,
    inputs: &'a Inputs,
    before: SessionState,
    after: SessionState,
    /// Functions and types that nothing defines may be there all the same.
    has_foreign_code: bool,
    faults_before: BodyFaults,
    faults_after: BodyFaults,
    events: Events,
    findings: Findings,
}

/// Checks `migration` against the project that `inputs` have made of `session`.
pub(crate) fn check(
    session: &Session,
    graph: &Graph,
    inputs: &Inputs,
    migration: &[SqlFile],
    observe: &mut dyn FnMut(&Statement, &str),
) -> Result<Check, Error> {
    let mut before = session.state.clone();
    before.has_whole_schema |= knowledge::defines_all_that_it_names(&mut before.schema, inputs);
    let (trials, faults_before) = bodies::try_all(&session.analyzer, &mut before);
    let mut checker = Checker {
        analyzer: &session.analyzer,
        graph,
        inputs,
        has_foreign_code: knowledge::has_foreign_code(&before.schema),
        after: before.clone(),
        before,
        faults_before,
        faults_after: BodyFaults::new(),
        events: Events::default(),
        findings: Findings::default(),
    };
    checker.apply_migration(migration, observe)?;
    if !checker.events.is_empty() {
        checker.check_views();
        checker.check_fields();
        checker.compare_bodies(&trials);
        checker.compare_saved_statements()?;
        checker.add_downstream();
    }
    checker.add_unread();
    Ok(checker.findings.finish())
}

fn permanent(name: &RelationName) -> Stored {
    Stored {
        name: name.clone(),
        storage: Storage::Permanent,
    }
}
