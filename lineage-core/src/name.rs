//! The names of stored relations, and how to show a name without ambiguity.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize, Serializer};
use smallvec::SmallVec;

/// A relation's name as a list of identifier values, such as `["public", "orders"]`.
///
/// It is never a joined string, since `"a.b".c` and `a."b.c"` differ. Clones share their parts.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct RelationName(Arc<HashedParts>);

/// A name is hashed once, since a graph looks it up for each of its edges.
#[derive(PartialEq, Eq)]
struct HashedParts {
    hash: u64,
    parts: SmallVec<[String; 2]>,
}

impl RelationName {
    /// The identifier values, outermost first.
    pub fn parts(&self) -> &[String] {
        &self.0.parts
    }

    /// The last part: the relation's own name.
    pub fn table(&self) -> &str {
        self.parts().last().map_or("", String::as_str)
    }

    /// The parts before the last: the schema or database, with its catalog if there is one.
    pub fn namespace(&self) -> &[String] {
        self.parts().split_last().map_or(&[], |(_, rest)| rest)
    }

    /// The name of `table` in this relation's namespace.
    pub fn sibling(&self, table: &str) -> Self {
        self.namespace()
            .iter()
            .map(String::as_str)
            .chain([table])
            .collect()
    }

    /// The name of `table` in the schema or database that this names.
    pub fn member(&self, table: &str) -> Self {
        self.parts()
            .iter()
            .map(String::as_str)
            .chain([table])
            .collect()
    }

    /// The same name in lower case.
    pub fn to_lowercase(&self) -> Self {
        if self.parts().iter().all(|part| is_lower_case_ascii(part)) {
            return self.clone();
        }
        self.parts()
            .iter()
            .map(|part| part.to_lowercase())
            .collect()
    }
}

impl<S: Into<String>> FromIterator<S> for RelationName {
    fn from_iter<I: IntoIterator<Item = S>>(parts: I) -> Self {
        let parts: SmallVec<_> = parts.into_iter().map(Into::into).collect();
        let hash = FixedState::default().hash_one(&parts);
        Self(Arc::new(HashedParts { hash, parts }))
    }
}

impl From<Vec<String>> for RelationName {
    fn from(parts: Vec<String>) -> Self {
        parts.into_iter().collect()
    }
}

impl<S: Into<String>, const N: usize> From<[S; N]> for RelationName {
    fn from(parts: [S; N]) -> Self {
        parts.into_iter().collect()
    }
}

impl Hash for RelationName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Ord for RelationName {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Ordering::Equal;
        }
        self.parts().cmp(other.parts())
    }
}

impl PartialOrd for RelationName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for RelationName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.parts().serialize(serializer)
    }
}

impl fmt::Debug for RelationName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RelationName").field(&self.parts()).finish()
    }
}

impl fmt::Display for RelationName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.parts().iter().enumerate() {
            let dot = if index == 0 { "" } else { "." };
            write!(f, "{dot}{}", Quoted(part))?;
        }
        Ok(())
    }
}

/// A quick test that `name` is its own lower case.
pub(crate) fn is_lower_case_ascii(name: &str) -> bool {
    name.bytes()
        .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
}

/// Shows an identifier, in double quotes unless it is a plain word.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty()
            && self
                .0
                .chars()
                .all(|c| c.is_alphanumeric() || c == '_' || c == '$')
        {
            return f.write_str(self.0);
        }
        write!(f, "\"{}\"", Printable(&self.0.replace('"', "\"\"")))
    }
}

/// Shows text on one line, with every character that could steer a terminal escaped.
pub struct Printable<'a>(pub &'a str);

impl Printable<'_> {
    /// Whether `c` is a control character or overrides the direction of text.
    pub fn escapes(c: char) -> bool {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }
}

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match Self::escapes(c) {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}
