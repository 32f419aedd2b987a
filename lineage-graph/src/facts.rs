//! What a graph knows, as sets: a record for each statement and a definition for each relation.
//!
//! Merging two graphs is the union of their facts, which is why its order cannot matter.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::catalog::Naming;
use lineage_core::diagnostics::Category;
use lineage_core::name::RelationName;
use lineage_core::result::{
    EdgeKind, FORMAT_VERSION, ObjectKind, Refresh, Statement, StatementKind, Status, Transformation,
};
use lineage_core::span::Span;
use serde::{Deserialize, Serialize};

use crate::node::{Node, Relation, Site};

/// The differences between dialects that a graph needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rules {
    pub(crate) ignore_column_case: bool,
    pub(crate) ignore_table_case: bool,
    pub(crate) views_hold_objects: bool,
}

impl From<&Naming> for Rules {
    fn from(&Naming { ignore_column_case, ignore_table_case, views_hold_objects, .. }: &Naming) -> Self {
        Self { ignore_column_case, ignore_table_case, views_hold_objects }
    }
}

impl Rules {
    pub(crate) fn naming(self) -> Naming {
        let Self { ignore_column_case, ignore_table_case, views_hold_objects } = self;
        Naming {
            ignore_column_case,
            ignore_table_case,
            views_hold_objects,
            default_catalog: Some(""),
            ..Naming::default()
        }
    }

    /// The spelling that a column is compared by.
    pub(crate) fn column_key(self, name: &Arc<str>) -> Arc<str> {
        if self.ignore_column_case && name.chars().any(char::is_uppercase) {
            name.to_lowercase().into()
        } else {
            name.clone()
        }
    }

    pub(crate) fn key(self, node: &Node) -> Node {
        Node {
            relation: node.relation.clone(),
            column: node.column.as_ref().map(|name| self.column_key(name)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub format_version: u32,
    pub rules: Rules,
    /// Sorted, with one for each relation.
    pub relations: Vec<Definition>,
    /// Sorted, with no duplicates.
    pub records: Vec<Record>,
}

impl Facts {
    /// Of two definitions of one relation, the one that says more is kept.
    pub fn new(rules: Rules, mut relations: Vec<Definition>, mut records: Vec<Record>) -> Self {
        relations.sort_unstable_by(|a, b| a.relation.cmp(&b.relation).then_with(|| b.cmp(a)));
        relations.dedup_by(|later, first| later.relation == first.relation);
        records.sort_unstable();
        records.dedup();
        Self { format_version: FORMAT_VERSION, rules, relations, records }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub relation: Relation,
    pub object: Option<ObjectKind>,
    /// All its columns, if they are known.
    pub columns: Option<Vec<Arc<str>>>,
    pub site: Option<Site>,
    pub is_dropped: bool,
}

/// One statement. While a graph is built, its nodes are placeholders that renames cannot outdate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Record<N = Node> {
    pub site: Site,
    pub kind: StatementKind,
    /// It is the definition of a view, which the server keeps.
    pub defines_view: bool,
    /// The rows of what it writes, and of its result.
    pub outputs: Vec<N>,
    pub flows: Vec<Flow<N>>,
    /// Each target that SQL with no column reaches, with the steps.
    pub constants: Vec<(N, Vec<usize>)>,
    pub steps: Vec<Transformation>,
    /// The columns and relations that it names.
    pub mentions: Vec<Mention<N>>,
    pub gap: Option<Gap>,
    pub refresh: Option<Refresh>,
    /// The routine that it defines, and its number of arguments.
    pub routine: Option<(RelationName, Option<usize>)>,
    /// A constraint of its table was dropped later, which may have been its foreign key.
    pub may_lack_key: bool,
}

/// An edge of a statement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Flow<N = Node> {
    pub source: N,
    pub target: N,
    pub kind: EdgeKind,
    pub via: Vec<usize>,
    /// It joins two wildcards, and so each column to the one of the same name.
    pub by_name: bool,
    /// The source is ambiguous or assumed.
    pub is_uncertain: bool,
    /// The index of the source's relation among the statement's refresh inputs.
    pub input: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mention<N = Node> {
    pub node: N,
    pub span: Span,
    pub by_star: bool,
}

/// What a statement's analysis lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub status: Status,
    pub message: String,
    /// Hashes of the words that were not understood, or `None` if they could be any. Words may be credentials.
    pub words: Option<BTreeSet<u32>>,
}

impl Gap {
    /// The gap of `statement`, whose SQL is `text`.
    pub fn of(statement: &Statement, text: &str) -> Option<Self> {
        let is_unread = |category| {
            matches!(category, Category::NotModelled | Category::ParseError | Category::LimitExceeded)
        };
        let unread = statement
            .diagnostics
            .iter()
            .rfind(|diagnostic| statement.status == Status::Failed || is_unread(diagnostic.category));
        let message = unread.or(statement.diagnostics.first())?.message.clone();
        let unresolved =
            statement.diagnostics.iter().filter(|diagnostic| diagnostic.category == Category::Unresolved);
        let words = match unread {
            // A definition that has lost its query could read anything.
            Some(_)
                if text.is_empty() || text.ends_with(" AS") || statement.kind == StatementKind::Include =>
            {
                None
            }
            Some(_) => Some(hashes(text).chain(has_star(text).then(|| hash("*"))).collect()),
            None => Some(
                unresolved
                    .filter_map(|diagnostic| diagnostic.reference.as_deref())
                    .flat_map(hashes)
                    .collect(),
            ),
        };
        Some(Self { status: statement.status, message, words })
    }

    /// Whether what was not understood holds `name`.
    pub fn mentions(&self, name: &str) -> bool {
        let mut wanted = hashes(name).chain((name == "*").then(|| hash("*")));
        self.words.as_ref().is_none_or(|words| wanted.all(|word| words.contains(&word)))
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

/// Tells `SELECT *` and `t.*` from `count(*)`, a product and a comment.
fn has_star(text: &str) -> bool {
    text.match_indices('*').any(|(at, _)| {
        let before = text[..at].trim_end().as_bytes();
        let ends_with = |word: &str| {
            before.len() >= word.len()
                && before[before.len() - word.len()..].eq_ignore_ascii_case(word.as_bytes())
        };
        [".", ",", "select", "distinct", "returning"].into_iter().any(ends_with)
    })
}

fn hashes(text: &str) -> impl Iterator<Item = u32> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).map(hash)
}

/// FNV-1a of the word in lower case. It must be the same wherever a graph is built.
fn hash(word: &str) -> u32 {
    word.chars()
        .flat_map(char::to_lowercase)
        .fold(0x811c_9dc5, |hash, c| (hash ^ u32::from(c)).wrapping_mul(0x0100_0193))
}
