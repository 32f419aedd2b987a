//! Edges, their endpoints and the transformations along them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{CallSite, is_false};
use crate::fields::{FieldMap, FieldPath};
use crate::name::RelationName;
use crate::span::Span;

/// One way in which a source reaches a target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    /// A stored column, or a stored relation's rows.
    pub source: Endpoint,
    /// A result or written column, or the rows of the result or of a written relation.
    pub target: Endpoint,
    /// What the source does for the target.
    pub kind: EdgeKind,
    /// Indexes into the statement's transformations, from the target back to the source.
    pub via: Vec<usize>,
    /// The outermost set operation on the path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_operation: Option<SetOperation>,
    /// The source is one of several that a name could mean.
    #[serde(default, skip_serializing_if = "is_false")]
    pub ambiguous: bool,
    /// The source is the likeliest meaning of a name, but a relation with unknown columns allows another.
    #[serde(default, skip_serializing_if = "is_false")]
    pub assumed: bool,
    /// More paths join this source and target with this kind than are listed, which is at most 16.
    #[serde(default, skip_serializing_if = "is_false")]
    pub more_paths: bool,
    /// In a project, the functions that the source's value passes on every way to the target, outermost first.
    /// `md5(lower(a)) || b` has md5 and lower for a, and `md5(a) || a` has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<RelationName>,
    /// Though it is no plain copy, each field within the source is under the same keys within the target, as in
    /// `coalesce(doc, '{}')` and unlike `doc::text`. It is left out of an `identity` edge, which always keeps them.
    #[serde(default, skip_serializing_if = "is_false")]
    pub keeps_fields: bool,
    /// The fields within the source that do not arrive: `email` for `doc - 'email'`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<FieldPath>,
    /// The source may land within an array, to which this many keys of the target's path lead. Removing a key from an
    /// array takes nothing from its elements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub array_at: Option<u8>,
}

impl Edge {
    /// Makes this edge between whole values what it is with `map`.
    pub(crate) fn set_fields(&mut self, map: &FieldMap) {
        self.keeps_fields = map.keeps_fields && self.kind != EdgeKind::Identity;
        if !map.is_whole() {
            self.source.path = map.source_path();
            self.target.path = map.target_path();
            self.without = map.without.clone();
            self.array_at = map.array_at().map(|count| count as u8);
        }
    }

    /// Makes one edge of those that differ only in what becomes of the fields within their source, as the two of
    /// `coalesce(doc - 'a', doc - 'b')` do.
    pub(crate) fn merge_alike(edges: Vec<Self>) -> Vec<Self> {
        let mut merged: IndexMap<_, Self, DefaultHashBuilder> = IndexMap::default();
        for edge in edges {
            let identity = (
                edge.source.clone(),
                edge.target.clone(),
                edge.kind,
                edge.via.clone(),
            );
            let Some(first) = merged.get_mut(&identity) else {
                merged.insert(identity, edge);
                continue;
            };
            first.keeps_fields &= edge.keeps_fields;
            first.without.retain(|path| edge.without.contains(path));
            first.functions.retain(|name| edge.functions.contains(name));
            first.array_at = first.array_at.into_iter().chain(edge.array_at).min();
            first.more_paths |= edge.more_paths;
        }
        merged.into_values().collect()
    }
}

/// SQL that holds no column and yet reaches a target, such as `'paid' AS status`, `NOT EXISTS (...)` or a LIMIT.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Constant {
    /// As that of an [`Edge`].
    pub target: Endpoint,
    /// As that of an [`Edge`].
    pub via: Vec<usize>,
}

/// A column or the rows, of a stored relation or of a statement's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Endpoint {
    /// The stored relation, or `None` for the statement's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relation: Option<RelationName>,
    /// The column, or `None` for the rows or a wildcard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<Arc<str>>,
    /// The part of the column, if it is a composite, struct, map or JSON value and only that part is meant.
    #[serde(default, skip_serializing_if = "FieldPath::is_whole")]
    pub path: FieldPath,
    /// A result column's index in the statement's columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<usize>,
    /// Stands for the relation's unknown columns.
    #[serde(default, skip_serializing_if = "is_false")]
    pub wildcard: bool,
    /// Narrows a wildcard to the column at this index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ordinal: Option<usize>,
    /// The relation is a file, bucket or topic.
    #[serde(default, skip_serializing_if = "is_false")]
    pub external: bool,
    /// The relation is a temporary table.
    #[serde(default, skip_serializing_if = "is_false")]
    pub temporary: bool,
}

impl Endpoint {
    /// The rows of a stored relation.
    pub fn rows(relation: impl Into<RelationName>) -> Self {
        Self {
            relation: Some(relation.into()),
            ..Self::default()
        }
    }

    /// A column of a stored relation.
    pub fn column(relation: impl Into<RelationName>, column: &str) -> Self {
        Self {
            column: Some(column.into()),
            ..Self::rows(relation)
        }
    }

    /// Whether this is the rows of a relation or result, rather than one or more of its columns.
    pub fn is_rows(&self) -> bool {
        self.column.is_none() && !self.wildcard
    }
}

named_enum! {
    /// What a source does for its target. Along a path, the greatest kind wins.
    pub enum EdgeKind {
        /// The value is copied.
        Identity = "identity",
        /// The value is computed on, row by row.
        Transformation = "transformation",
        /// The value is folded over rows.
        Aggregation = "aggregation",
        /// The value partitions or orders a window or an aggregate.
        Window = "window",
        /// The value picks between other values.
        Conditional = "conditional",
        /// WHERE, HAVING, QUALIFY and the conditions of MERGE and ON CONFLICT.
        Filter = "filter",
        /// ON, USING and NATURAL.
        Join = "join",
        /// A grouping key.
        GroupBy = "group_by",
        /// ORDER BY, LIMIT and OFFSET.
        Sort = "sort",
        /// What DISTINCT, a set operation or a conflict key compares.
        Distinct = "distinct",
        /// An argument of a function that returns rows.
        Expand = "expand",
        /// The rows of a relation that is read.
        Rows = "rows",
    }
}

impl EdgeKind {
    /// Whether the source's value flows into the target's.
    pub fn is_direct(self) -> bool {
        self <= Self::Aggregation
    }

    /// Whether the target is rows rather than a column.
    pub fn decides_rows(self) -> bool {
        self >= Self::Filter
    }
}

/// A step on the way from a source to a target. Two that differ only in where they stand are equal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Transformation {
    /// The construct that the step belongs to.
    pub op: Op,
    /// Its text, which does not depend on white space, comments or keyword case.
    pub sql: String,
    /// Where its text starts. A statement that has the same text twice has one step, at the first place that is used.
    /// A set operation and a call have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<Span>,
    /// The file that `span` is in, for a step of a routine's body, and for any step in a graph.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    /// For [`Op::Call`], the statement of the body that the path goes through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Box<CallSite>>,
    /// In a project, a hash of what is masked in `sql`. It is never written out, since a weak password could be found from it.
    #[doc(hidden)]
    #[serde(skip)]
    pub masked: Option<u64>,
}

impl Transformation {
    /// A step that stands nowhere yet.
    #[doc(hidden)]
    pub fn new(op: Op, sql: String) -> Self {
        Self {
            op,
            sql,
            span: None,
            file: None,
            site: None,
            masked: None,
        }
    }

    /// What steps are compared by.
    fn identity(&self) -> impl Ord + Hash {
        (self.op, &self.sql, &self.site, self.masked)
    }

    /// Its text or, for a call, the routine with the line of its body.
    pub fn description(&self) -> String {
        match &self.site {
            Some(site) => site.to_string(),
            None => self.sql.clone(),
        }
    }
}

impl PartialEq for Transformation {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Transformation {}

impl PartialOrd for Transformation {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Transformation {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl Hash for Transformation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state)
    }
}

named_enum! {
    /// The construct that a [`Transformation`] belongs to.
    #[non_exhaustive]
    pub enum Op {
        Expression = "expression",
        /// The path comes out of a routine, whose name is the text.
        Call = "call",
        Window = "window",
        TableFunction = "table_function",
        Pivot = "pivot",
        Search = "search",
        Cycle = "cycle",
        Where = "where",
        Having = "having",
        Qualify = "qualify",
        When = "when",
        /// The ON or USING of an inner join, or the ON of MERGE.
        Join = "join",
        LeftJoin = "left_join",
        RightJoin = "right_join",
        FullJoin = "full_join",
        GroupBy = "group_by",
        OrderBy = "order_by",
        Limit = "limit",
        Distinct = "distinct",
        OnConflict = "on_conflict",
        /// The ON UPDATE or ON DELETE of a foreign key.
        ForeignKey = "foreign_key",
        Tablesample = "tablesample",
        Union = "union",
        UnionAll = "union_all",
        Intersect = "intersect",
        IntersectAll = "intersect_all",
        Except = "except",
        ExceptAll = "except_all",
    }
}

impl Op {
    /// The set operation that this step is, if it is one.
    pub fn set_operation(self) -> Option<SetOperation> {
        match self {
            Self::Union | Self::UnionAll => Some(SetOperation::Union),
            Self::Intersect | Self::IntersectAll => Some(SetOperation::Intersect),
            Self::Except | Self::ExceptAll => Some(SetOperation::Except),
            _ => None,
        }
    }
}

named_enum! {
    /// A set operation, with or without ALL.
    pub enum SetOperation {
        Union = "union",
        Intersect = "intersect",
        Except = "except",
    }
}
