//! What is kept of a statement that was not fully analysed, to tell whether it may matter to an answer.

use crate::node::Node;
use lineage_core::diagnostics::Category;
use lineage_core::result::{Statement, StatementKind, Status};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What a statement's analysis lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub status: Status,
    pub message: String,
    /// Hashes of the words that were not understood, or `None` if they could be any. Words may be credentials.
    pub words: Option<BTreeSet<u32>>,
    /// A hash of all that was not understood, less its white space and case, which tells whether it has changed.
    pub digest: u32,
}

impl Gap {
    /// The gap of `statement`, whose SQL is `text`.
    pub fn of(statement: &Statement, text: &str) -> Option<Self> {
        let is_unread = |category| {
            matches!(
                category,
                Category::NotModelled | Category::ParseError | Category::LimitExceeded
            )
        };
        let unread = statement.diagnostics.iter().rfind(|diagnostic| {
            statement.status == Status::Failed || is_unread(diagnostic.category)
        });
        let message = unread.or(statement.diagnostics.first())?.message.clone();
        let unresolved = statement
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.category == Category::Unresolved);
        let references = || {
            unresolved
                .filter_map(|diagnostic| diagnostic.reference.as_deref())
                .collect::<Vec<_>>()
                .join(" ")
        };
        // A definition that has lost its query could read anything.
        let is_open = unread.is_some()
            && (text.is_empty()
                || text.ends_with(" AS")
                || statement.kind == StatementKind::Include);
        let text = if unread.is_some() {
            text.into()
        } else {
            references()
        };
        let star = (unread.is_some() && has_star(&text)).then(|| hash("*"));
        let words = (!is_open).then(|| hashes(&text).chain(star).collect());
        Some(Self {
            status: statement.status,
            message,
            words,
            digest: hash(&text.split_whitespace().collect::<String>()),
        })
    }

    /// Whether what was not understood holds `name`.
    pub fn mentions(&self, name: &str) -> bool {
        let mut wanted = hashes(name).chain((name == "*").then(|| hash("*")));
        self.words
            .as_ref()
            .is_none_or(|words| wanted.all(|word| words.contains(&word)))
    }

    /// Whether the statement may use `node`, for all that is known of it.
    pub fn may_use(&self, node: &Node) -> bool {
        let names_relation = self.mentions(node.relation.name.table());
        match &node.column {
            Some(column) if !node.is_wildcard() => {
                self.mentions(column)
                    || (names_relation && (self.status == Status::Failed || self.mentions("*")))
            }
            _ => names_relation,
        }
    }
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

fn hashes(text: &str) -> impl Iterator<Item = u32> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(hash)
}

/// FNV-1a of the word in lower case. It must be the same wherever a graph is built.
fn hash(word: &str) -> u32 {
    word.chars()
        .flat_map(char::to_lowercase)
        .fold(0x811c_9dc5, |hash, c| {
            (hash ^ u32::from(c)).wrapping_mul(0x0100_0193)
        })
}
