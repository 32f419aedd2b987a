//! The things that the graph connects, and the places that it cites.

use std::fmt;
use std::sync::Arc;

use lineage_core::fields::FieldPath;
use lineage_core::name::{Printable, Quoted, RelationName};
use lineage_core::result::{Statement, Transformation};
use lineage_core::span::Span;
use serde::{Deserialize, Serialize};

/// The column that stands for a relation's unknown columns.
pub(crate) const WILDCARD: &str = "*";

/// A place in a project.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    /// The name of the file, which is empty for SQL that came from no file.
    pub file: Arc<str>,
    /// The place in the file.
    pub span: Span,
}

impl Site {
    /// Where a `step` of a graph is written, if it has a text.
    pub fn of_step(step: &Transformation) -> Option<Self> {
        Some(Self {
            file: step.file.clone()?,
            span: step.span?,
        })
    }

    pub(crate) fn of(statement: &Statement) -> Self {
        Self {
            file: statement.file.clone().unwrap_or_default(),
            span: statement.span,
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Printable(&self.file), self.span.line)
    }
}

/// A table, view, file or query.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Relation {
    /// Its name. That of a query is its file and line.
    #[serde(rename = "relation")]
    pub name: RelationName,
    /// Where it lives, which tells a temporary table from a stored one of the same name.
    #[serde(default, skip_serializing_if = "Scope::is_stored")]
    pub scope: Scope,
}

/// Where a [`Relation`] lives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// In the database.
    #[default]
    Stored,
    /// In a file, bucket or topic.
    External,
    /// It is the result of a statement.
    Query,
    /// In one script: a temporary table, a dropped view, or a table whose name another has since taken.
    /// The site is where it first occurs.
    Temporary(Arc<Site>),
    /// It is a routine that is asked about. No edge of the graph has one.
    Routine,
}

impl Scope {
    fn is_stored(&self) -> bool {
        *self == Self::Stored
    }
}

impl Relation {
    /// A table or view.
    pub fn stored(name: impl Into<RelationName>) -> Self {
        Self {
            name: name.into(),
            scope: Scope::Stored,
        }
    }

    /// A function, procedure, trigger, rule or event. Overloads are one.
    pub fn routine(name: impl Into<RelationName>) -> Self {
        Self {
            name: name.into(),
            scope: Scope::Routine,
        }
    }

    /// Whether it is a table or view, rather than a file or a query.
    pub fn is_in_database(&self) -> bool {
        matches!(self.scope, Scope::Stored | Scope::Temporary(_))
    }

    /// The node for its rows.
    pub fn rows(&self) -> Node {
        Node {
            relation: self.clone(),
            column: None,
            path: FieldPath::default(),
        }
    }

    /// The node for one of its columns.
    pub fn column(&self, name: impl Into<Arc<str>>) -> Node {
        Node {
            relation: self.clone(),
            column: Some(name.into()),
            path: FieldPath::default(),
        }
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            Scope::Query | Scope::External => Printable(self.name.table()).fmt(f),
            Scope::Routine => write!(f, "{}()", self.name),
            _ => self.name.fmt(f),
        }
    }
}

/// A column or a field of one, or the rows of a relation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Node {
    /// Its relation.
    #[serde(flatten)]
    pub relation: Relation,
    /// The column, `*` for all the unknown ones, or `None` for the rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<Arc<str>>,
    /// The field of the column, in a question about one or an answer that reaches only one.
    #[serde(default, skip_serializing_if = "FieldPath::is_whole")]
    pub path: FieldPath,
}

impl Node {
    /// The field at `path` of this column.
    pub fn field(&self, path: FieldPath) -> Self {
        Self {
            path,
            ..self.clone()
        }
    }

    /// All of the column that it is, or is a field of.
    pub fn whole(&self) -> Self {
        self.field(FieldPath::default())
    }

    /// Whether it stands for the relation's unknown columns.
    pub fn is_wildcard(&self) -> bool {
        self.column.as_deref() == Some(WILDCARD)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column.as_deref() {
            None => self.relation.fmt(f),
            Some(WILDCARD) => write!(f, "{}.*", self.relation),
            Some(column) => write!(f, "{}.{}", self.relation, Quoted(column)),
        }?;
        self.path.fmt(f)
    }
}
