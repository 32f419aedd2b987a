//! Names with wildcards, such as `*.email`, and the columns and relations that they match.

use std::fmt;
use std::str::FromStr;

use lineage_core::name::RelationName;
use lineage_core::result::EdgeKind;
use serde::{Deserialize, Serialize};

use crate::graph::{Direction, Graph};
use crate::hops::Passage;
use crate::node::{Node, Relation, Scope};
use crate::portion::Portion;

/// The last parts of a name, in which `*` stands for any text within one part: `*.email`, `analytics.*`, `*.*_phone`.
///
/// Case is ignored. A part in double quotes or backticks is taken exactly as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NamePattern {
    text: String,
    /// There is at least one.
    parts: Vec<PatternPart>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum PatternPart {
    Quoted(String),
    /// In lower case, and as it was typed.
    Glob(String, String),
}

/// A text that is no [`NamePattern`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is no name or pattern: it has an empty part or a stray quote")]
pub struct PatternError(String);

impl NamePattern {
    /// Whether it has a `*` outside quotes.
    pub fn has_wildcard(&self) -> bool {
        let is_wild =
            |part: &PatternPart| matches!(part, PatternPart::Glob(glob, _) if glob.contains('*'));
        self.parts.iter().any(is_wild)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it has the form of a path. `audit.*` is for a schema, and not for the file `audit.sql`.
    pub(crate) fn may_be_path(&self) -> bool {
        let has_extension = self.parts.len() > 1 && !self.column_name().contains('*');
        has_extension || self.text.contains(['/', ':']) || self.text.contains("**")
    }

    /// Whether it can make an exception of `relation`. For a file, it must have the form of a path.
    pub(crate) fn may_excuse(&self, relation: &Relation) -> bool {
        relation.scope != Scope::External || self.may_be_path()
    }

    /// Whether it has more than a bare name, as `app.digest` does.
    pub(crate) fn names_schema(&self) -> bool {
        let schema = self.parts.iter().rev().nth(1);
        schema.is_some_and(
            |schema| !matches!(schema, PatternPart::Glob(glob, _) if glob.contains('*')),
        )
    }

    /// Whether it matches the relation or routine `name`.
    pub(crate) fn matches(&self, name: &RelationName) -> bool {
        ends_in(name, &self.parts)
    }

    /// Whether its parts before the last match the relation `name`, so that the last may match a column.
    pub(crate) fn matches_owner(&self, name: &RelationName) -> bool {
        ends_in(name, &self.parts[..self.parts.len() - 1])
    }

    pub(crate) fn matches_column(&self, name: &str) -> bool {
        self.parts[self.parts.len() - 1].matches(name)
    }

    /// A name that its last part matches.
    pub(crate) fn column_name(&self) -> &str {
        let (PatternPart::Quoted(name) | PatternPart::Glob(name, _)) =
            &self.parts[self.parts.len() - 1];
        name
    }

    /// Each way to read it as a pattern for columns that is followed by keys, with the longest pattern first. A key has
    /// no wildcard.
    pub(crate) fn as_fields(&self) -> Vec<(Self, Vec<&str>)> {
        let mut readings = Vec::new();
        let mut keys = Vec::new();
        for length in (2..self.parts.len()).rev() {
            match &self.parts[length] {
                PatternPart::Glob(glob, _) if glob.contains('*') => break,
                PatternPart::Quoted(key) | PatternPart::Glob(_, key) => {
                    keys.insert(0, key.as_str())
                }
            }
            let columns = Self {
                text: self.text.clone(),
                parts: self.parts[..length].to_vec(),
            };
            readings.push((columns, keys.clone()));
        }
        readings
    }

    /// Whether it matches a file, a place or a URL, whose dots part nothing. Leading folders may be left out.
    fn matches_path(&self, path: &str) -> bool {
        let (glob, path) = (
            self.text.to_lowercase(),
            path.to_lowercase().replace('\\', "/"),
        );
        fits(&glob, &path) || fits(&format!("*/{glob}"), &path)
    }

    /// Whether it matches all of `relation`.
    pub(crate) fn matches_relation(&self, relation: &Relation) -> bool {
        match relation.scope {
            // The schema `analytics.*` is not the query at `analytics.sql:3`.
            Scope::Query
                if relation.name.table().contains(':') && !self.text.contains(['/', ':']) =>
            {
                false
            }
            Scope::External | Scope::Query => self.matches_path(relation.name.table()),
            _ => self.matches(&relation.name),
        }
    }

    /// Whether it matches `node` or all of its relation. The columns of a query are no stored ones, and match no name.
    pub(crate) fn covers(&self, node: &Node) -> bool {
        let is_column = |column: &str| {
            node.relation.scope != Scope::Query
                && self.matches_owner(&node.relation.name)
                && self.matches_column(column)
        };
        self.matches_relation(&node.relation) || node.column.as_deref().is_some_and(is_column)
    }
}

impl PatternPart {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Quoted(exact) => exact == name,
            Self::Glob(glob, _) => fits(glob, &name.to_lowercase()),
        }
    }
}

fn ends_in(name: &RelationName, parts: &[PatternPart]) -> bool {
    let mut pairs = parts.iter().rev().zip(name.parts().iter().rev());
    name.parts().len() >= parts.len() && pairs.all(|(part, name)| part.matches(name))
}

/// Whether `text` is `glob` with some text for each `*`.
pub(crate) fn fits(glob: &str, text: &str) -> bool {
    let mut pieces = glob.split('*');
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

/// The part that `text` starts with, and what follows it.
fn first_part(text: &str) -> Option<(PatternPart, &str)> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '`')) else {
        let (glob, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
        return (!glob.is_empty())
            .then(|| (PatternPart::Glob(glob.to_lowercase(), glob.into()), rest));
    };
    let (mut name, mut rest) = (String::new(), text);
    // A quote within the name is doubled.
    while let Some(inner) = rest.strip_prefix(quote) {
        name.extend((rest.len() < text.len()).then_some(quote));
        let (piece, after) = inner.split_once(quote)?;
        name += piece;
        rest = after;
    }
    Some((PatternPart::Quoted(name), rest))
}

impl FromStr for NamePattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let error = || PatternError(text.into());
        let (mut parts, mut rest) = (Vec::new(), text);
        loop {
            let (part, after) = first_part(rest).ok_or_else(error)?;
            parts.push(part);
            if after.is_empty() {
                return Ok(Self {
                    text: text.into(),
                    parts,
                });
            }
            rest = after.strip_prefix('.').ok_or_else(error)?;
        }
    }
}

impl TryFrom<String> for NamePattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        text.parse()
    }
}

impl From<NamePattern> for String {
    fn from(pattern: NamePattern) -> Self {
        pattern.text
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Graph {
    /// The relations and columns that `pattern` matches, sorted by relation. A relation stands for its columns. If there
    /// is none, they are the fields that it matches: `*.payload.email`.
    pub fn matching(&self, pattern: &NamePattern) -> Vec<Node> {
        let found = self.matching_whole(pattern);
        match found.is_empty() {
            true => self.matching_fields(pattern, |columns| self.matching_whole(columns)),
            false => found,
        }
    }

    /// The fields that the last parts of `pattern` name, of the columns that `find` gives for the parts before them.
    pub(crate) fn matching_fields(
        &self,
        pattern: &NamePattern,
        find: impl Fn(&NamePattern) -> Vec<Node>,
    ) -> Vec<Node> {
        for (columns, keys) in pattern.as_fields() {
            let mut found = find(&columns);
            // In `shop.orders.emial`, the first parts match a whole table.
            found.retain(|node| !columns.matches_relation(&node.relation));
            let fields = self.fields_named(&found, &keys);
            if !fields.is_empty() {
                return fields;
            }
        }
        Vec::new()
    }

    /// Last come the matches in dropped tables that something was made of.
    fn matching_whole(&self, pattern: &NamePattern) -> Vec<Node> {
        let mut found = Vec::new();
        // What was copied out of a dropped table is still there.
        let feeds = |relation: &&Relation| {
            let rows = relation.rows();
            let hops = self.hops_within(
                &rows,
                &Portion::of(&rows.path),
                Direction::Downstream,
                EdgeKind::Rows,
                &mut Passage::default(),
            );
            self.is_dropped(relation) && !hops.is_empty()
        };
        let is_meant = |relation: &&Relation| {
            pattern.matches_relation(relation)
                || self.columns(relation).any(|column| pattern.covers(column))
        };
        for relation in self
            .relations()
            .chain(self.past_relations().filter(is_meant).filter(feeds))
        {
            if pattern.matches_relation(relation) {
                found.push(relation.rows());
            } else {
                found.extend(
                    self.columns(relation)
                        .filter(|column| pattern.covers(column))
                        .cloned(),
                );
            }
        }
        found
    }
}

#[test]
fn a_pattern_matches_the_last_parts_of_a_name() {
    let node = Relation::stored(["Shop", "a.\"b"]).column("Work_Email");
    let covers = |text: &str| text.parse::<NamePattern>().unwrap().covers(&node);
    for text in [
        "work_email",
        "*.*_email",
        "shop.*",
        "shop.*.w*_*l",
        r#""a.""b".*"#,
        "`Work_Email`",
    ] {
        assert!(covers(text), "{text}");
    }
    for text in [
        "email",
        "shop",
        "shop.work_email",
        "*.*.*.*",
        "`work_email`",
        "\"*\"",
        "work_*_email",
    ] {
        assert!(!covers(text), "{text}");
    }
    for text in ["", "a.", ".a", "a..b", "\"a", "\"a\"b"] {
        assert!(text.parse::<NamePattern>().is_err(), "{text}");
    }
}
