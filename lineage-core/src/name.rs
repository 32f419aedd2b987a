//! The names of stored relations, and how to show a name without ambiguity.

use std::fmt::{self, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A relation's name as a list of identifier values, such as `["public", "orders"]`.
///
/// It is never a joined string, since `"a.b".c` and `a."b.c"` differ. Clones share their parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RelationName(Arc<[String]>);

impl RelationName {
    /// The identifier values, outermost first.
    pub fn parts(&self) -> &[String] {
        &self.0
    }

    /// The last part: the relation's own name.
    pub fn table(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// The parts before the last: the schema or database, with its catalog if there is one.
    pub fn namespace(&self) -> &[String] {
        &self.0[..self.0.len().saturating_sub(1)]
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
        self.0.iter().map(|part| part.to_lowercase()).collect()
    }
}

impl<S: Into<String>> FromIterator<S> for RelationName {
    fn from_iter<I: IntoIterator<Item = S>>(parts: I) -> Self {
        Self(parts.into_iter().map(Into::into).collect())
    }
}

impl<S: Into<String>, const N: usize> From<[S; N]> for RelationName {
    fn from(parts: [S; N]) -> Self {
        parts.into_iter().collect()
    }
}

impl fmt::Display for RelationName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.0.iter().enumerate() {
            let dot = if index == 0 { "" } else { "." };
            write!(f, "{dot}{}", Quoted(part))?;
        }
        Ok(())
    }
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
