//! CREATE and ALTER of tables and views, with their columns and constraints.

use std::sync::Arc;

use lineage_core::result::{ObjectKind, StatementKind};
use lineage_core::schema::{IfExists, Key, KeyAction, ObjectClass, PartitionBound, TableModel};
use lineage_core::span::{TokenIndex, Tokens};

use super::{DataType, Ident, Name, Query, Spanned};

/// CREATE TABLE or CREATE VIEW, in any of their forms.
#[derive(Debug)]
pub struct CreateRelation {
    pub object: ObjectKind,
    pub name: Name,
    pub is_temporary: bool,
    pub if_exists: IfExists,
    /// ALTER VIEW, which only replaces.
    pub must_exist: bool,
    pub elements: Vec<Element>,
    pub content: Content,
    /// MySQL's REPLACE or IGNORE before the query: of its rows with one key, only one stays.
    pub drops_duplicates: bool,
    pub partitioning: Option<Partitioning>,
    /// StarRocks' `AGGREGATE KEY (k)`: the table keeps one row for each key.
    pub merges_rows: bool,
    /// WITH SYSTEM VERSIONING.
    pub is_versioned: bool,
    /// The columns that the server adds, which `*` leaves out.
    pub hidden_columns: &'static [&'static str],
    /// That key is an AGGREGATE KEY.
    pub has_aggregate_key: bool,
    /// It is a materialized view whose sort key the server picks, if ORDER BY gives none.
    pub needs_sort_key: bool,
    /// The names that the server gives to some columns of the query, by position: `mv_sum_a` for `sum(a)`.
    pub given_names: Vec<(usize, String)>,
    /// The columns of StarRocks' `DUPLICATE KEY (k)` and its kin, or of a materialized view's ORDER BY.
    pub leading_key: Vec<Ident>,
    pub model: Option<TableModel>,
    /// The columns of a table's ORDER BY.
    pub sort_key: Vec<Ident>,
    /// The columns of `DISTRIBUTED BY HASH (k)`.
    pub distribution_key: Vec<Ident>,
    /// The rows that it takes as a partition, if plain constants say.
    pub bound: Option<PartitionBound>,
    /// MySQL's `ALGORITHM = TEMPTABLE`, which keeps a view from being written.
    pub is_buffered: bool,
    /// ON COMMIT DROP.
    pub drops_on_commit: bool,
    /// `SERVER s OPTIONS (table_name 't')`.
    pub foreign: Option<ForeignSource>,
    /// The string of a FEDERATED table's `CONNECTION = 'mysql://host/db/t'`.
    pub connection: Option<TokenIndex>,
    /// The tables of a MERGE table's `UNION = (a, b)`.
    pub merged_tables: Vec<Name>,
}

impl CreateRelation {
    pub fn new(object: ObjectKind, name: Name, is_temporary: bool) -> Self {
        Self {
            object,
            name,
            is_temporary,
            if_exists: IfExists::Refuse,
            must_exist: false,
            elements: Vec::new(),
            content: Content::Empty,
            drops_duplicates: false,
            partitioning: None,
            merges_rows: false,
            is_versioned: false,
            hidden_columns: &[],
            has_aggregate_key: false,
            needs_sort_key: false,
            given_names: Vec::new(),
            leading_key: Vec::new(),
            model: None,
            sort_key: Vec::new(),
            distribution_key: Vec::new(),
            bound: None,
            is_buffered: false,
            drops_on_commit: false,
            foreign: None,
            connection: None,
            merged_tables: Vec::new(),
        }
    }

    pub(super) fn kind(&self) -> StatementKind {
        match (self.object, &self.content) {
            (ObjectKind::Table, Content::Query(_)) => StatementKind::CreateTableAs,
            (ObjectKind::Table, _) => StatementKind::CreateTable,
            (ObjectKind::View, _) => StatementKind::CreateView,
            (ObjectKind::MaterializedView, _) => StatementKind::CreateMaterializedView,
        }
    }

    /// The columns that its list declares.
    pub fn columns(&self) -> impl Iterator<Item = &ColumnDef> {
        self.elements.iter().filter_map(|element| match element {
            Element::Column(column) => Some(column),
            _ => None,
        })
    }
}

/// What fills a new relation.
#[derive(Debug)]
pub enum Content {
    Empty,
    Query(Arc<Query>),
    /// Something that is not analysed, such as `AS EXECUTE p`, and that the text names.
    Unknown(&'static str),
}

/// Where a foreign table's rows are.
#[derive(Debug)]
pub struct ForeignSource {
    pub server: Ident,
    /// Each option's name, with its string.
    pub options: Vec<(Ident, TokenIndex)>,
}

/// PARTITION BY.
#[derive(Debug)]
pub struct Partitioning {
    /// The columns or expressions that decide a row's partition.
    pub key: Tokens,
    /// The partitions that MySQL lists after them.
    pub names: Vec<Ident>,
}

/// One item of a table's list, or a clause that gives it columns.
#[derive(Debug)]
pub enum Element {
    Column(ColumnDef),
    Constraint(ConstraintDef),
    Like(Name, LikeOptions),
    /// INHERITS.
    Parent(Name),
    PartitionOf(Name),
    /// `OF type`.
    OfType(Name),
    Period(PeriodDef),
}

/// `PERIOD FOR name (start, end)`.
#[derive(Debug)]
pub struct PeriodDef {
    pub name: Ident,
    pub columns: Vec<Ident>,
}

/// What `LIKE t` copies besides the names, types and NOT NULL of the columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct LikeOptions {
    pub generated: bool,
    pub defaults: bool,
    pub identity: bool,
    pub indexes: bool,
    pub constraints: bool,
    /// No option asks for it. Where LIKE has none, it copies this too.
    pub partitioning: bool,
}

impl LikeOptions {
    /// What a table copies from its parent. It shares the parent's constraints, and a partition its identity.
    pub fn of_child() -> Self {
        Self {
            generated: true,
            defaults: true,
            ..Self::default()
        }
    }

    pub fn all(is_on: bool) -> Self {
        Self {
            generated: is_on,
            defaults: is_on,
            identity: is_on,
            indexes: is_on,
            constraints: is_on,
            partitioning: false,
        }
    }
}

#[derive(Debug)]
pub struct ColumnDef {
    pub name: Ident,
    /// A view's columns have none, and nor need those of a partition or of a StarRocks table.
    pub data_type: Option<DataType>,
    pub default: Option<Spanned>,
    pub generated: Option<Spanned>,
    /// `GENERATED ... AS IDENTITY` or AUTO_INCREMENT.
    pub is_identity: bool,
    /// It says GENERATED ALWAYS.
    pub is_always: bool,
    /// It says WITH SYSTEM VERSIONING, which its table then has too.
    pub is_versioned: bool,
    /// It says STORED.
    pub is_stored: bool,
    /// It says NULL, which is not the same as saying nothing.
    pub says_null: bool,
    pub not_null: bool,
    pub invisible: bool,
    /// `v INT SUM`: its table merges rows, whether or not it names a key.
    pub is_aggregated: bool,
    /// `v INT REPLACE`: it keeps the value of the last row.
    pub replaces: bool,
    /// Each as the table's constraint that it is short for.
    pub constraints: Vec<ConstraintDef>,
    pub position: Option<Position>,
    /// The string after COMMENT.
    pub comment: Option<TokenIndex>,
    /// `OPTIONS (column_name 'x')` in a foreign table.
    pub options: Vec<(Ident, TokenIndex)>,
}

impl ColumnDef {
    pub fn named(name: Ident) -> Self {
        Self {
            name,
            data_type: None,
            default: None,
            generated: None,
            is_identity: false,
            is_always: false,
            is_versioned: false,
            is_stored: false,
            says_null: false,
            not_null: false,
            invisible: false,
            is_aggregated: false,
            replaces: false,
            comment: None,
            constraints: Vec::new(),
            position: None,
            options: Vec::new(),
        }
    }

    /// Whether it is generated and not stored.
    pub fn is_virtual(&self) -> bool {
        self.generated.is_some() && !self.is_stored
    }

    /// Whether it says PRIMARY KEY, or in StarRocks KEY.
    pub fn is_primary_key(&self) -> bool {
        self.constraints.iter().any(ConstraintDef::is_primary_key)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Position {
    First,
    After(Ident),
}

/// A constraint, or one of MySQL's indexes.
#[derive(Debug)]
pub struct ConstraintDef {
    pub name: Option<Ident>,
    pub kind: ConstraintKind,
}

impl ConstraintDef {
    pub fn is_primary_key(&self) -> bool {
        matches!(&self.kind, ConstraintKind::Index(index) if index.key == Some(Key::Primary))
    }
}

#[derive(Debug)]
pub enum ConstraintKind {
    Check(Spanned),
    NotNull(Ident),
    Index(IndexDef),
    /// `PRIMARY KEY USING INDEX i`.
    UsingIndex(Key, Ident),
    ForeignKey(ForeignKeyDef),
}

/// An index, or the constraint that is one.
#[derive(Debug, Default)]
pub struct IndexDef {
    pub key: Option<Key>,
    pub is_unique: bool,
    pub keys: Vec<IndexKey>,
    /// `INCLUDE (a)`.
    pub included: Vec<Ident>,
    /// `ON ONLY t`: the partitions of t get no copy.
    pub only: bool,
    /// The WHERE of a partial index.
    pub filter: Option<Spanned>,
    pub is_concurrent: bool,
    pub is_deferrable: bool,
    pub is_invisible: bool,
    pub is_full_text: bool,
    /// Those of its columns that have a length: `a(10)`.
    pub prefixed: Vec<Ident>,
    /// The names after its keys, such as `gin_trgm_ops`.
    pub operator_classes: Vec<Ident>,
}

impl IndexDef {
    /// The index of a PRIMARY KEY, UNIQUE or EXCLUDE, with no columns yet.
    pub fn of_key(key: Key) -> Self {
        Self {
            key: Some(key),
            is_unique: key != Key::Exclusion,
            ..Self::default()
        }
    }
}

#[derive(Debug)]
pub enum IndexKey {
    Column(Ident),
    Expression(Spanned),
}

/// `FOREIGN KEY (columns) REFERENCES table (referenced)`.
#[derive(Debug)]
pub struct ForeignKeyDef {
    pub columns: Vec<Ident>,
    pub table: Name,
    /// With none, they are the other table's primary key.
    pub referenced: Vec<Ident>,
    pub on_update: KeyAction,
    pub on_delete: KeyAction,
}

/// ALTER TABLE, and the ALTER of views that shares its actions.
#[derive(Debug)]
pub struct AlterRelation {
    pub object: ObjectKind,
    pub name: Name,
    pub if_exists: bool,
    /// It leaves the tables that inherit from this one alone.
    pub only: bool,
    /// Those that change nothing that the schema holds, such as OWNER TO, are left out.
    pub actions: Vec<AlterAction>,
}

#[derive(Debug)]
pub enum AlterAction {
    AddColumn {
        column: ColumnDef,
        if_not_exists: bool,
    },
    DropColumn {
        column: Ident,
        if_exists: bool,
        cascades: bool,
    },
    RenameColumn(Ident, Ident),
    /// MODIFY and CHANGE: the old name, and the column as it is to be.
    Redefine(Ident, ColumnDef),
    Retype {
        column: Ident,
        to: DataType,
        using: Option<Spanned>,
    },
    /// `MODIFY s ADD FIELD a.b int`, or with no type DROP FIELD.
    EditField {
        column: Ident,
        /// The fields that hold the one that is meant, and then that one.
        path: Vec<Ident>,
        added: Option<(DataType, FieldPosition)>,
    },
    /// A generated column's new expression.
    Generate(Ident, Spanned),
    DropExpression {
        column: Ident,
        if_exists: bool,
    },
    SetDefault(Ident, Option<Spanned>),
    SetNotNull(Ident, bool),
    /// With `true`, it is GENERATED ALWAYS.
    AddIdentity(Ident, bool),
    /// SET GENERATED ALWAYS, or with `false` BY DEFAULT.
    SetGeneratedAlways(Ident, bool),
    DropIdentity {
        column: Ident,
        if_exists: bool,
    },
    SetInvisible(Ident, bool),
    AddConstraint(ConstraintDef),
    AddPeriod(PeriodDef),
    /// ADD SYSTEM VERSIONING, or with `false` DROP.
    SetVersioned(bool),
    /// DROP CONSTRAINT, or MySQL's DROP INDEX.
    DropPart {
        class: ObjectClass,
        name: Ident,
        if_exists: bool,
        cascades: bool,
    },
    DropPrimaryKey,
    /// RENAME CONSTRAINT, or MySQL's RENAME INDEX.
    RenamePart {
        class: ObjectClass,
        name: Ident,
        to: Ident,
    },
    /// An action that needs a part and leaves it as it is: VALIDATE CONSTRAINT, DISABLE TRIGGER, SET STATISTICS.
    NamePart(ObjectClass, Ident),
    /// `ALTER INDEX i INVISIBLE`, or with `false` VISIBLE.
    SetIndexInvisible(Ident, bool),
    /// `ORDER BY (a)`.
    SetSortKey(Vec<Ident>),
    /// `DISTRIBUTED BY HASH (a)`, or with no columns RANDOM.
    SetDistributionKey(Vec<Ident>),
    /// A foreign table's `ALTER a OPTIONS (SET column_name 'b')`, with the string. A DROP of that option has none.
    SetRemoteColumn(Ident, Option<Ident>),
    /// A MERGE table's `UNION = (a, b)`.
    SetMergedTables(Vec<Name>),
    SetReplicaIdentity(ReplicaIdentityDef),
    Rename(Name),
    SetSchema(Ident),
    Swap(Name),
    /// INHERIT, or with `false` NO INHERIT.
    Inherit(Name, bool),
    /// ATTACH PARTITION, with its bound if plain constants give that.
    Attach(Name, Option<PartitionBound>),
    Detach(Name),
    /// PARTITION BY, or with `None` REMOVE PARTITIONING.
    SetPartitioning(Option<Partitioning>),
    /// MySQL's ADD, DROP and REORGANIZE PARTITION.
    ChangePartitions {
        dropped: Vec<Ident>,
        added: Vec<Ident>,
    },
    /// An action that moves rows in a way that is not followed.
    NotModelled(TokenIndex),
}

/// What follows REPLICA IDENTITY.
#[derive(Clone, Copy, Debug)]
pub enum ReplicaIdentityDef {
    Default,
    Index(Ident),
    Full,
    Nothing,
}

/// Where a struct gets its new field.
#[derive(Clone, Copy, Debug)]
pub enum FieldPosition {
    First,
    After(Ident),
    Last,
}
