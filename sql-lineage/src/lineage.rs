//! The result for a script or a set of files.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{FORMAT_VERSION, Statement};

/// One result for each statement, in the order in which they were analysed.
///
/// It serializes to the JSON of `lineage analyze`. Its `Display` form is compact and stable, for snapshots:
///
/// ```
/// use sql_lineage::{Analyzer, Dialect};
///
/// let lineage = Analyzer::new(Dialect::MySql).analyze("INSERT INTO u (c) SELECT a + 1 FROM t");
/// assert_eq!(lineage.to_string(), "\
/// insert (complete)
///   reads: t
///   writes: u
///   references: u.c, t.a
///   u.c <- t.a [transformation]: a + 1
///   u(rows) <- t(rows) [rows]
/// ");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    format_version: u32,
    /// The statements.
    pub statements: Vec<Statement>,
}

impl From<Vec<Statement>> for Lineage {
    fn from(statements: Vec<Statement>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            statements,
        }
    }
}

impl Deref for Lineage {
    type Target = [Statement];

    fn deref(&self) -> &[Statement] {
        &self.statements
    }
}

impl IntoIterator for Lineage {
    type Item = Statement;
    type IntoIter = std::vec::IntoIter<Statement>;

    fn into_iter(self) -> Self::IntoIter {
        self.statements.into_iter()
    }
}

impl<'a> IntoIterator for &'a Lineage {
    type Item = &'a Statement;
    type IntoIter = std::slice::Iter<'a, Statement>;

    fn into_iter(self) -> Self::IntoIter {
        self.statements.iter()
    }
}

impl fmt::Display for Lineage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, statement) in self.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            write!(f, "{statement}")?;
        }
        Ok(())
    }
}
