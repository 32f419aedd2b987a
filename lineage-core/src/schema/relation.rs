//! What a schema knows of a table or view.

use std::sync::Arc;

use super::{ObjectClass, ObjectId, PartitionBound};
use crate::catalog::Column;
use crate::name::RelationName;
use crate::result::ObjectKind;
use crate::span::Span;

/// A table or view.
#[derive(Clone, Debug, Default)]
pub struct StoredRelation {
    /// Which it is. A catalog does not say.
    pub kind: Option<ObjectKind>,
    /// Its columns in order, if all are known.
    pub columns: Option<Arc<[Column]>>,
    /// The tables that it inherits from, or is a partition of.
    pub parents: Vec<ObjectId>,
    /// It is a partition of its one parent.
    pub is_partition: bool,
    /// The rows that it takes as a partition, if that is known.
    pub bound: Option<PartitionBound>,
    /// The names of MySQL's partitions, which are no tables.
    pub partition_names: Vec<String>,
    /// It keeps one row for each key, which later rows replace or are folded into: StarRocks' `AGGREGATE KEY (k)`.
    pub merges_rows: bool,
    /// It says AGGREGATE KEY, or has a column that names an aggregate.
    pub aggregates_rows: bool,
    /// Each of MariaDB's periods: its name in lower case, and the columns of its start and end.
    pub periods: Vec<(String, Vec<ObjectId>)>,
    /// The columns that StarRocks keeps first, in order.
    pub leading_key: Vec<ObjectId>,
    /// What StarRocks does with rows that have the same leading key, if that restricts changes.
    pub model: Option<TableModel>,
    /// The columns of StarRocks' `ORDER BY (a)`.
    pub sort_key: Vec<ObjectId>,
    /// The columns of StarRocks' `DISTRIBUTED BY HASH (a)`.
    pub distribution_key: Vec<ObjectId>,
    /// What logical replication tells its rows by.
    pub replica_identity: ReplicaIdentity,
    /// What a view of MySQL or StarRocks came to name when it was defined. It holds none of them.
    pub named_objects: Arc<[NamedObject]>,
    /// Every index and constraint that it has is in the schema. A catalog lists none.
    pub has_known_keys: bool,
}

/// The types of StarRocks' tables in which a later row takes the place of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableModel {
    /// PRIMARY KEY.
    Primary,
    /// UNIQUE KEY, or AGGREGATE KEY with a column that says REPLACE.
    Replacing,
}

/// An object that a view knows only by its name.
#[derive(Clone, Debug)]
pub struct NamedObject {
    /// What it is.
    pub class: ObjectClass,
    /// Its full name, or that of its table.
    pub name: RelationName,
    /// Its name within that table, if it is a column or an index.
    pub part: Option<String>,
    /// How many parameters it has, if it is a function.
    pub parameter_count: usize,
    /// If it is a key that GROUP BY relies on, its columns. Any other key among those does as well.
    pub key_columns: Vec<String>,
    /// Where the view names it.
    pub span: Span,
}

/// What logical replication tells a table's rows by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReplicaIdentity {
    /// Its primary key, if it has one.
    #[default]
    PrimaryKey,
    /// This index, while it exists.
    Index(ObjectId),
    /// All its columns.
    Full,
    /// Nothing.
    Nothing,
}
