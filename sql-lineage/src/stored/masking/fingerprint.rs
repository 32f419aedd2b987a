//! What masking must not change of a statement's result.
//!
//! Whatever is compared here makes a literal stay, so it is only lineage: no message, no place, and not how often a
//! fact occurs, since `a = 1` and `a = 2` are two steps until they are masked.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use dialect_common::script::Script;
use hashbrown::HashSet;
use lineage_core::session::SessionState;

use super::probes;
use crate::stored::context::Context;
use crate::stored::words::words;
use crate::{Action, Category, Span, Statement, StatementKind, Status};

/// A hash of the lineage of some SQL, and of what it leaves for later statements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint(u64);

/// What the analysis of the unmasked SQL has shown.
pub(super) struct Unmasked {
    pub fingerprint: Fingerprint,
    pub statements: Vec<UnmaskedStatement>,
    /// The words of the names and steps in its results, in lower case. They are no secrets, as answers show them.
    pub known_words: HashSet<String>,
    /// Some of it is not analysed, so a graph will need the words of its strings to tell what it may use.
    pub has_unread_text: bool,
    pub has_parse_error: bool,
    pub defines_routine: bool,
    /// About what one analysis takes: the bytes of the SQL, and the size of the results.
    pub cost: usize,
}

/// One of the statements of that SQL.
pub(super) struct UnmaskedStatement {
    pub range: Range<usize>,
    pub start: Span,
    /// Where its error is, if it failed.
    pub error: Option<Span>,
    /// It sets a setting or is passed over, and changes no definition.
    pub is_inert: bool,
}

/// The hashes of what results say.
#[derive(Default)]
struct Facts {
    hashes: HashSet<u64>,
    /// Which statement or probe is being noted. The same fact of another is another.
    turn: usize,
    /// The words of the facts, where those are wanted.
    words: Option<HashSet<String>>,
    gaps: HashSet<Category>,
    /// How many edges and steps the results have.
    size: usize,
    statements: Vec<UnmaskedStatement>,
    defines_routine: bool,
}

impl Fingerprint {
    pub fn of(sql: &str, script: &Script, state: &mut SessionState) -> Self {
        Facts::default().gather(sql, script, state)
    }
}

impl Unmasked {
    pub fn of(sql: &str, script: &Script, state: &mut SessionState) -> Self {
        use Category::{LimitExceeded, NotModelled, ParseError};
        let mut facts = Facts {
            words: Some(HashSet::new()),
            ..Facts::default()
        };
        let fingerprint = facts.gather(sql, script, state);
        let unread = [NotModelled, ParseError, LimitExceeded];
        Self {
            fingerprint,
            statements: facts.statements,
            known_words: facts.words.unwrap_or_default(),
            has_unread_text: unread.iter().any(|gap| facts.gaps.contains(gap)),
            has_parse_error: facts.gaps.contains(&ParseError),
            defines_routine: facts.defines_routine,
            cost: sql.len() + facts.size + 1,
        }
    }
}

impl Facts {
    /// Runs `sql` and its probes, and takes all back.
    fn gather(&mut self, sql: &str, script: &Script, state: &mut SessionState) -> Fingerprint {
        let mut script = script.clone();
        let before = Context::of(state, &script.lexical());
        state.without_effect(|state| {
            let mut rest = sql;
            while let Some(pending) = script.cut(&mut rest, true) {
                let (text, version) = (pending.sql, state.schema.version());
                let result = script.analyse(pending, state).statement;
                let changes_schema = state.schema.version() != version;
                self.turn += 1;
                self.add(changes_schema);
                self.add_result(&result);
                let offset = text.as_ptr().addr() - sql.as_ptr().addr();
                self.note_statement(&result, offset..offset + text.len(), changes_schema);
                for probe in probes::results(text, &result, &script, state) {
                    self.turn += 1;
                    self.add_result(&probe);
                }
            }
            self.turn = 0;
            self.add_shown(&Context::of(state, &script.lexical()));
            for (name, variable) in state.variables() {
                for source in variable.value.whole().sources() {
                    self.add((name, source));
                }
            }
        });
        before.restore(state);
        Fingerprint(self.hashes.iter().fold(0, |all, hash| all ^ hash))
    }

    fn note_statement(&mut self, result: &Statement, range: Range<usize>, changes_schema: bool) {
        let gaps = &result.diagnostics;
        self.gaps.extend(gaps.iter().map(|gap| gap.category));
        self.defines_routine |= result.defines_routine();
        let parse_error = gaps.iter().find(|gap| gap.category == Category::ParseError);
        let place = parse_error.map_or(result.end, |gap| gap.span);
        let is_setting = result.kind == StatementKind::Set && result.relations.is_empty();
        self.statements.push(UnmaskedStatement {
            range,
            start: result.span,
            error: (result.status == Status::Failed).then_some(place),
            is_inert: (result.status == Status::Skipped || is_setting) && !changes_schema,
        });
    }

    fn add_result(&mut self, result: &Statement) {
        self.add((result.kind, result.status, &result.only));
        self.add_shown(&(&result.columns, &result.reads, &result.writes));
        for named in result.references.iter().chain(&result.relations) {
            self.add_shown(&(&named.endpoint, named.star));
        }
        let mut steps = Vec::with_capacity(result.transformations.len());
        for step in &result.transformations {
            self.add_shown(&step.sql);
            steps.push(hash((step.op, &step.sql)) as usize);
        }
        for edge in &result.edges {
            self.size += 1 + edge.via.len();
            self.add_shown(&edge.source);
            self.add_shown(&edge.target);
            let mut edge = edge.clone();
            for step in &mut edge.via {
                *step = steps[*step];
            }
            self.add(edge);
        }
        for call in &result.calls {
            self.add_shown(&call.routine);
        }
        for change in &result.changes {
            // A job of pg_cron that has no name gets another number in each trial.
            let is_job = matches!(change.action, Action::CreateRoutine { .. })
                && change.relation.table().starts_with("job ");
            // The labels of a column's `enum('a', 'b')` are the values that it holds.
            let action = serde_json::to_string(&change.action).unwrap_or_default();
            let unquoted: String = action.split('\'').step_by(2).collect();
            self.add_shown(&(Some(&change.relation).filter(|_| !is_job), unquoted));
        }
        for gap in &result.diagnostics {
            // In `ORDER BY 5551234`, what means nothing is a number.
            let name = (gap.reference.as_deref())
                .filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
            self.add_shown(&(gap.category, name));
        }
        if let Some(refresh) = &result.refresh {
            self.add((refresh.volatile, refresh.nondeterminism.is_empty()));
            for input in &refresh.inputs {
                self.add((&input.relation, input.class));
            }
        }
        for inner in &result.body {
            self.add_result(inner);
        }
    }

    /// Returns whether `fact` is new.
    fn add(&mut self, fact: impl Hash) -> bool {
        self.hashes.insert(hash((self.turn, fact)))
    }

    /// Adds a fact whose words an answer can show.
    fn add_shown(&mut self, fact: &(impl Hash + serde::Serialize)) {
        if self.add(fact)
            && let Some(known) = &mut self.words
        {
            let text = serde_json::to_string(fact).unwrap_or_default();
            known.extend(words(&text).map(|word| text[word].to_lowercase()));
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
