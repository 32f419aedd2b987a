//! What a server's catalogs state as plain facts, in one form for all servers. Objects refer to each other by name.

use lineage_core::schema::{Index, PartitionBound, Routine, TypeDefinition};

use crate::{DataType, ObjectKind, RelationName, Table};

/// The user's objects, without their bodies and expressions.
#[derive(Default)]
pub(super) struct Listing {
    pub namespaces: Vec<String>,
    pub extensions: Vec<String>,
    pub types: Vec<ListedType>,
    pub relations: Vec<ListedRelation>,
    pub sequences: Vec<ListedSequence>,
    pub indexes: Vec<ListedIndex>,
    pub routines: Vec<ListedRoutine>,
}

/// PostgreSQL's number for a routine, whose name its overloads share.
pub(super) type RoutineOid = u32;

pub(super) struct ListedType {
    pub name: RelationName,
    pub definition: TypeDefinition,
    /// The functions that a domain's DEFAULT calls.
    pub functions: Vec<RoutineOid>,
    /// The sequences that a domain's DEFAULT draws from.
    pub sequences: Vec<RelationName>,
    /// The name of a domain's NOT NULL constraint, if it has one.
    pub not_null: Option<String>,
    /// It is a domain with a DEFAULT.
    pub has_default: bool,
}

pub(super) struct ListedRelation {
    pub table: Table,
    pub kind: ObjectKind,
    /// The composite type of `CREATE TABLE t OF type`.
    pub of_type: Option<DataType>,
    pub parents: Vec<RelationName>,
    pub is_partition: bool,
    pub bound: Option<PartitionBound>,
    /// The columns that a child has in its own right.
    pub local_columns: Vec<String>,
    /// The columns of its PARTITION BY, if it has one.
    pub partition_key: Option<Vec<String>>,
    /// The names of MySQL's partitions, in lower case.
    pub partition_names: Vec<String>,
    /// The columns with a DEFAULT that depends on nothing, and so needs no analysis.
    pub plain_defaults: Vec<String>,
    /// Each NOT NULL constraint that has a name of the user's choice: that name, and its column.
    pub named_not_nulls: Vec<[String; 2]>,
    pub replica_identity: ListedIdentity,
}

impl ListedRelation {
    /// A relation that has nothing but its columns.
    pub fn new(table: Table, kind: ObjectKind) -> Self {
        Self {
            table,
            kind,
            of_type: None,
            parents: Vec::new(),
            is_partition: false,
            bound: None,
            local_columns: Vec::new(),
            partition_key: None,
            partition_names: Vec::new(),
            plain_defaults: Vec::new(),
            named_not_nulls: Vec::new(),
            replica_identity: ListedIdentity::PrimaryKey,
        }
    }
}

/// What logical replication tells a table's rows by.
#[cfg_attr(not(feature = "postgres"), expect(dead_code))]
pub(super) enum ListedIdentity {
    PrimaryKey,
    Index(String),
    Full,
    Nothing,
}

pub(super) struct ListedSequence {
    pub name: RelationName,
    /// The table and column that it goes with.
    pub owner: Option<(RelationName, String)>,
}

/// An index or key on plain columns, with no WHERE.
pub(super) struct ListedIndex {
    pub table: RelationName,
    pub name: String,
    /// All of it but its columns.
    pub index: Index,
    pub columns: Vec<String>,
    /// The columns of which it has only the start.
    pub prefixed: Vec<String>,
    /// The extensions whose operator classes it uses.
    pub extensions: Vec<String>,
    /// The columns of INCLUDE.
    pub included: Vec<String>,
}

/// The signature of a function, procedure, aggregate or operator.
pub(super) struct ListedRoutine {
    /// An operator has none, since nothing that is listed refers to one.
    pub oid: Option<RoutineOid>,
    pub name: RelationName,
    pub routine: Routine,
    /// The type of an aggregate's state.
    pub state: Option<DataType>,
    /// The functions that an aggregate or operator runs.
    pub functions: Vec<RoutineOid>,
}
