//! What is kept of a statement that was not fully analysed, to tell whether it may matter to an answer.

use crate::node::Node;
use hashbrown::HashMap;
use lineage_core::diagnostics::{Category, Clause, Diagnostic, fits_one_of};
use lineage_core::digest::Digest;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Statement, StatementKind, Status};
use lineage_core::span::Span;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What a statement's analysis lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub status: Status,
    pub message: String,
    /// Hashes of the words that were not understood, or `None` if they could be any. Words may be credentials.
    pub words: Option<BTreeSet<u32>>,
    /// A hash of all that was not understood, which tells whether it has changed. Outside strings, white space and
    /// case play no part.
    pub digest: u32,
    /// What was not understood may use a trigger's row without naming a column.
    #[serde(default)]
    pub takes_whole_row: bool,
    /// The patterns of the names that its dynamic SQL computes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub computed_names: Vec<String>,
    /// Some of its SQL, or of what it runs, was not read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unread: bool,
    /// It only has names that are ambiguous, and there is an edge for each meaning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_every_edge: bool,
    /// The relations that it failed to create or alter, by the names that they had then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_relations: Vec<RelationName>,
}

impl Gap {
    /// The gap of `statement`, whose SQL is `text`.
    pub fn of(statement: &Statement, text: &str) -> Option<Self> {
        let unread = statement.diagnostics.iter().rfind(|diagnostic| {
            statement.status == Status::Failed || is_unread(diagnostic.category)
        });
        let message = unread.or(statement.diagnostics.first())?.message.clone();
        // A definition that has lost its query could read anything.
        let is_open = unread.is_some()
            && (text.is_empty()
                || text.ends_with(" AS")
                || statement.kind == StatementKind::Include);
        let not_understood = unread_text(statement, text);
        let star = has_star(&not_understood).then(|| hash("*"));
        let words = (!is_open).then(|| hashes(&not_understood).chain(star).collect());
        // In a body, a change to a statement that was read can change what the others do.
        let compared = if unread.is_some() {
            text
        } else {
            &not_understood
        };
        let own_gaps = statement
            .diagnostics
            .iter()
            .filter(|gap| gap.clause != Clause::Call);
        let forgotten = statement
            .changes
            .iter()
            .filter(|change| change.action == Action::Forget && !change.temporary);
        Some(Self {
            failed_relations: forgotten.map(|change| change.relation.clone()).collect(),
            status: statement.status,
            message,
            is_unread: unread.is_some(),
            has_every_edge: statement.diagnostics_omitted == 0
                && (statement.diagnostics.iter()).all(|gap| gap.category == Category::Ambiguous),
            words,
            digest: digest(compared),
            takes_whole_row: takes_whole_row(&not_understood),
            computed_names: own_gaps
                .filter_map(Diagnostic::computed_names)
                .map(String::from)
                .collect(),
        })
    }

    /// The gap of a statement that was read in full, but whose sources the graph cannot all tell.
    pub fn of_graph(message: &str) -> Self {
        Self {
            status: Status::Partial,
            message: message.into(),
            words: Some(BTreeSet::new()),
            digest: digest(message),
            takes_whole_row: false,
            computed_names: Vec::new(),
            is_unread: false,
            has_every_edge: false,
            failed_relations: Default::default(),
        }
    }

    /// Whether what was not understood holds `name`.
    pub fn mentions(&self, name: &str) -> bool {
        let mut wanted = hashes(name).chain((name == "*").then(|| hash("*")));
        self.words
            .as_ref()
            .is_none_or(|words| wanted.all(|word| words.contains(&word)))
    }

    /// Whether the statement may use `node`. `is_in_scope` says that the part which was read names its relation.
    pub fn may_use(&self, node: &Node, is_in_scope: bool) -> bool {
        let names_relation = self.mentions(node.relation.name.table());
        match &node.column {
            Some(column) if !node.is_wildcard() => {
                // `EXECUTE format('UPDATE %I SET note = NULL', name)` may use the note of any table.
                let may_compute =
                    |patterns: &String| fits_one_of(patterns, node.relation.name.table());
                let is_in_scope = is_in_scope || self.computed_names.iter().any(may_compute);
                ((names_relation || is_in_scope) && self.mentions(column))
                    || (names_relation && (self.status == Status::Failed || self.mentions("*")))
            }
            _ => names_relation,
        }
    }

    /// Whether the text, as that of a trigger on the relation of `node`, may use it.
    pub fn may_use_in_trigger(&self, node: &Node) -> bool {
        match &node.column {
            Some(column) if !node.is_wildcard() => {
                self.takes_whole_row || self.mentions(column) || self.mentions("*")
            }
            _ => true,
        }
    }
}

/// Nodes by the words of their names, so that a gap need not try each of a long answer.
pub(crate) struct NodesByWord<'n> {
    nodes: &'n [Node],
    /// The indexes of the nodes whose table or column starts with a word. A name may have none.
    by_word: HashMap<Option<u32>, Vec<usize>>,
}

impl<'n> NodesByWord<'n> {
    pub fn new(nodes: &'n [Node]) -> Self {
        let mut by_word: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, node) in nodes.iter().enumerate() {
            for name in [node.relation.name.table()]
                .into_iter()
                .chain(node.column.as_deref())
            {
                by_word.entry(hashes(name).next()).or_default().push(index);
            }
        }
        Self { nodes, by_word }
    }

    /// The first node that passes `test`, among those that `gap` may name and those of the table of its `trigger`.
    pub fn first(
        &self,
        gap: &Gap,
        trigger: Option<&Node>,
        test: impl Fn(&Node) -> bool,
    ) -> Option<&'n Node> {
        let Some(words) = &gap.words else {
            return self.nodes.iter().find(|node| test(node));
        };
        let lists = self.candidates(words, trigger);
        let firsts = lists.filter_map(|list| list.iter().find(|&&index| test(&self.nodes[index])));
        firsts.min().map(|&index| &self.nodes[index])
    }

    /// The indexes of the nodes that a gap with these `words` may name, and of those of the table of its `trigger`.
    pub fn candidates(
        &self,
        words: &BTreeSet<u32>,
        trigger: Option<&Node>,
    ) -> impl Iterator<Item = &Vec<usize>> {
        let own_table = trigger.and_then(|table| hashes(table.relation.name.table()).next());
        let words = words.iter().copied().map(Some).chain([own_table, None]);
        words.filter_map(|word| self.by_word.get(&word))
    }
}

fn is_unread(category: Category) -> bool {
    matches!(
        category,
        Category::NotModelled | Category::ParseError | Category::LimitExceeded
    )
}

/// What was not understood of `statement`, whose SQL is `text`: the names that mean nothing, and the SQL that was
/// not read. Of a body, that is only the statements with a gap.
fn unread_text(statement: &Statement, text: &str) -> String {
    let mut pieces = Vec::new();
    let mut places = Vec::new();
    for diagnostic in &statement.diagnostics {
        if statement.status == Status::Failed || is_unread(diagnostic.category) {
            places.push(diagnostic.span);
        } else if diagnostic.category == Category::Unresolved {
            pieces.extend(diagnostic.reference.as_deref());
        }
    }
    // A gap in a trigger is reported at the table. The statement's own text was read, and its strings are only data.
    let is_at_table = |place: &Span| {
        let is_here = |gap: &&Diagnostic| gap.span == *place;
        statement
            .diagnostics
            .iter()
            .filter(is_here)
            .all(|gap| gap.clause == Clause::Call)
            && statement.relations.iter().any(|named| named.span == *place)
    };
    if !places.is_empty()
        && !statement.defines_routine()
        && statement.diagnostics_omitted == 0
        && places.iter().all(is_at_table)
    {
        for named in statement.references.iter().chain(&statement.relations) {
            let end = &named.endpoint;
            pieces.extend(end.relation.as_ref().map(RelationName::table));
            pieces.extend(end.column.as_deref().or(end.wildcard.then_some(".*")));
        }
    } else if !places.is_empty() {
        pieces = match unread_statements(statement, &places) {
            Some(parts) => [pieces, slices(text, statement.span, &parts)].concat(),
            None => vec![text],
        };
    }
    pieces.join(" ")
}

/// The start and end of the statements of a body that hold `places`, unless one lies outside them all.
fn unread_statements(definition: &Statement, places: &[Span]) -> Option<Vec<(Span, Span)>> {
    // The body of a trigger's function is in another statement's text.
    let is_within = |inner: &&Statement| {
        inner.file == definition.file
            && definition.span <= inner.span
            && inner.end <= definition.end
    };
    let body: Vec<&Statement> = definition.body.iter().filter(is_within).collect();
    let mut parts = Vec::new();
    for &place in places {
        let holder = body
            .iter()
            .find(|inner| (inner.span..=inner.end).contains(&place))?;
        parts.push((holder.span, holder.end));
    }
    // `EXECUTE command` runs the text that was assigned to the variable.
    let is_dynamic = |inner: &&Statement| {
        let mut gaps = inner.diagnostics.iter();
        inner.kind == StatementKind::Execute && !inner.diagnostics.is_empty()
            || gaps.any(|gap| gap.category == Category::NotModelled && gap.clause != Clause::Call)
    };
    if body.iter().any(is_dynamic) {
        let assigns = body
            .iter()
            .filter(|inner| matches!(inner.kind, StatementKind::Assign | StatementKind::Set));
        parts.extend(assigns.map(|inner| (inner.span, inner.end)));
    }
    (definition.diagnostics_omitted == 0).then_some(parts)
}

/// The pieces of `text`, which starts at `start`, between the places of each of `parts`.
fn slices<'t>(text: &'t str, start: Span, parts: &[(Span, Span)]) -> Vec<&'t str> {
    let mut offsets: BTreeMap<Span, usize> = parts
        .iter()
        .flat_map(|&(from, to)| [(from, 0), (to, 0)])
        .collect();
    let (mut span, mut at) = (start, 0);
    for (&wanted, offset) in &mut offsets {
        while let Some(next) = text[at..].chars().next().filter(|_| span < wanted) {
            let length = if text[at..].starts_with("\r\n") {
                2
            } else {
                next.len_utf8()
            };
            span = span.after(&text[at..at + length]);
            at += length;
        }
        *offset = at;
    }
    parts
        .iter()
        .filter_map(|(from, to)| text.get(offsets[from]..offsets[to]))
        .collect()
}

/// Whether NEW or OLD stands alone, as in `to_jsonb(NEW)`, or another language gets the row by its own means.
fn takes_whole_row(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    words.any(|word| {
        ["new", "old", "new.", "old.", "td", "_td"]
            .iter()
            .any(|row| word.eq_ignore_ascii_case(row))
    })
}

/// Tells `SELECT *` and `t.*` from `count(*)`, a product and a comment. `TABLE t` is a `*` too.
fn has_star(text: &str) -> bool {
    let words: Vec<String> = text
        .split(|c: char| c.is_whitespace() || "(;$'".contains(c))
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    let leads_ddl = |word: &str| {
        matches!(
            word,
            "create"
                | "alter"
                | "drop"
                | "truncate"
                | "lock"
                | "temp"
                | "temporary"
                | "returns"
                | "on"
                | "into"
                | "old"
                | "new"
        )
    };
    words
        .windows(2)
        .any(|pair| pair[1] == "table" && !leads_ddl(&pair[0]))
        || text.match_indices('*').any(|(at, _)| {
            let before = text[..at].trim_end().as_bytes();
            let ends_with = |word: &str| {
                before.len() >= word.len()
                    && before[before.len() - word.len()..].eq_ignore_ascii_case(word.as_bytes())
            };
            [".", ",", "select", "distinct", "returning"]
                .into_iter()
                .any(ends_with)
        })
}

fn digest(text: &str) -> u32 {
    let mut digest = Digest::default();
    for (index, part) in text.split('\'').enumerate() {
        match index % 2 {
            0 => digest.add(&part.split_whitespace().collect::<String>().to_lowercase()),
            _ => digest.add(part),
        }
    }
    digest.value() as u32
}

/// What comes before the eight hex digits of each of [`hashed_words`]. A real name must not be likely to hold it, as
/// `events_h2026010112` would hold a shorter one.
pub const HASH_PREFIX: &str = "_hashof_";

/// Text that a gap takes for `text`, and that has only the hashes of its words. Numbers are left out.
pub fn hashed_words(text: &str) -> String {
    let names = words(text).filter(|word| !word.bytes().all(|c| c.is_ascii_digit()));
    let hashes: BTreeSet<u32> = names.map(hash).collect();
    let mut all: Vec<String> = hashes
        .iter()
        .map(|hash| format!("{HASH_PREFIX}{hash:08x}"))
        .collect();
    all.extend(has_star(text).then(|| ".*".into()));
    all.extend(takes_whole_row(text).then(|| "new".into()));
    all.join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn hashes(text: &str) -> impl Iterator<Item = u32> {
    words(text).map(hash)
}

/// FNV-1a of the word in lower case. It must be the same wherever a graph is built.
fn hash(word: &str) -> u32 {
    // It is one of `hashed_words`.
    if let Some(digits) = word
        .strip_prefix(HASH_PREFIX)
        .filter(|digits| digits.len() == 8)
        && let Ok(hash) = u32::from_str_radix(digits, 16)
    {
        return hash;
    }
    word.chars()
        .flat_map(char::to_lowercase)
        .fold(0x811c_9dc5, |hash, c| {
            (hash ^ u32::from(c)).wrapping_mul(0x0100_0193)
        })
}
