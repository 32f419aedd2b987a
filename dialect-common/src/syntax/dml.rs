//! Statements that change rows.

use lineage_core::span::TokenIndex;

use super::{Alias, Expr, Ident, Item, Name, OrderAndLimit, Query, Spanned, TableRef};

#[derive(Debug)]
pub struct Insert {
    /// The expressions in hints, such as `/*+ SET_USER_VARIABLE(@v = (SELECT ...)) */`.
    pub hints: Vec<Expr>,
    pub table: TableRef,
    pub columns: Option<Vec<Assignee>>,
    /// `INSERT INTO t BY NAME SELECT ...`: each value goes to the column of its name.
    pub by_name: bool,
    /// It says OVERRIDING, and so may list any identity column.
    pub overrides_identity: bool,
    /// REPLACE and IGNORE: of the rows with one key, only one stays.
    pub drops_duplicates: bool,
    /// The k of `INSERT INTO t PARTITION (k = 1)`, which gets no value from the rows.
    pub static_columns: Vec<Ident>,
    pub rows: InsertRows,
    pub conflict: Option<Conflict>,
    pub returning: Option<Returning>,
}

#[derive(Debug)]
pub enum InsertRows {
    /// `DEFAULT VALUES` or `VALUES ()`.
    Defaults,
    Query(Query),
    /// `INSERT INTO t SET a = 1`.
    Set(Vec<Assignment>),
}

/// ON CONFLICT or ON DUPLICATE KEY UPDATE.
#[derive(Debug, Default)]
pub struct Conflict {
    /// `ON CONFLICT (keys) WHERE key_filter`.
    pub keys: Vec<Spanned>,
    pub key_filter: Option<Spanned>,
    /// `ON CONFLICT ON CONSTRAINT c`.
    pub constraint: Option<Ident>,
    /// The name under which the dialect shows the proposed row: `excluded`.
    pub proposed_name: Option<&'static str>,
    /// The name that the statement gives to the proposed row: `VALUES (...) AS new (a, b)`.
    pub row_alias: Alias,
    /// The assignments also see the tables of the INSERT's SELECT.
    pub sees_source: bool,
    /// `DO UPDATE SET assignments WHERE filter`.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Spanned>,
}

/// `a = x` or `(a, b) = ...`.
#[derive(Debug)]
pub struct Assignment {
    pub targets: Vec<Assignee>,
    pub value: Spanned,
    /// The targets are in parentheses, so the value is a row, even in `(a) = ROW(1)`.
    pub is_row: bool,
}

/// A column that gets a value, or a part of one: `a[i].f`.
#[derive(Debug)]
pub struct Assignee {
    pub name: Name,
    /// What leads to the part that is set, in which case the rest of the old value stays.
    pub selectors: Vec<Selector>,
}

impl Assignee {
    pub fn is_part(&self) -> bool {
        !self.selectors.is_empty()
    }
}

/// One step from a column to a part of it.
#[derive(Debug)]
pub enum Selector {
    /// `.f`.
    Field(Ident),
    /// `[i]` or `[i:j]`.
    Subscript(Vec<Expr>),
}

#[derive(Debug)]
pub struct Returning {
    /// `WITH (OLD AS o)`: each keyword with its new name.
    pub renames: Vec<(TokenIndex, Ident)>,
    pub items: Vec<Item>,
}

/// The rows that an UPDATE or DELETE touches.
#[derive(Debug)]
pub struct Search {
    /// The expressions in hints, such as `/*+ SET_USER_VARIABLE(@v = (SELECT ...)) */`.
    pub hints: Vec<Expr>,
    /// The table to change. In `UPDATE a JOIN b ...` and `DELETE a FROM a, b`, all the tables that could be changed.
    pub tables: Vec<TableRef>,
    /// The tables of `UPDATE t ... FROM u` and `DELETE FROM t USING u`, which are only read.
    pub others: Vec<TableRef>,
    pub filter: Option<Spanned>,
    /// `WHERE CURRENT OF c`.
    pub cursor: Option<Ident>,
    pub tail: OrderAndLimit,
    pub returning: Option<Returning>,
}

#[derive(Debug)]
pub struct Update {
    pub search: Search,
    pub assignments: Vec<Assignment>,
}

#[derive(Debug)]
pub struct Delete {
    pub search: Search,
    /// The tables or aliases that a multi-table DELETE names.
    pub targets: Vec<Name>,
}

#[derive(Debug)]
pub struct Merge {
    pub table: TableRef,
    pub source: TableRef,
    pub on: Spanned,
    pub clauses: Vec<MergeClause>,
    pub returning: Option<Returning>,
}

/// `WHEN MATCHED AND condition THEN action`.
#[derive(Debug)]
pub struct MergeClause {
    pub sees: MergeSides,
    pub condition: Option<Spanned>,
    pub action: MergeAction,
    pub place: TokenIndex,
}

/// The tables that a WHEN clause has a row of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeSides {
    /// `WHEN MATCHED`.
    Both,
    /// `WHEN NOT MATCHED [BY TARGET]`.
    Source,
    /// `WHEN NOT MATCHED BY SOURCE`.
    Target,
}

#[derive(Debug)]
pub enum MergeAction {
    Delete,
    DoNothing,
    /// `INSERT DEFAULT VALUES`.
    InsertDefaults,
    Update(Vec<Assignment>),
    /// `INSERT [(columns)] VALUES (values)`.
    Insert(Option<Vec<Assignee>>, Vec<Spanned>),
    /// `INSERT *` or `UPDATE SET *`.
    ByName,
}

/// COPY FROM, LOAD DATA, or one table's part of a load job.
#[derive(Debug)]
pub struct Load {
    pub table: Name,
    pub from: LoadSource,
    /// The server of the topic that it reads, as in `kafka://broker:9092`.
    pub broker: Option<String>,
    /// The names of the input's fields: columns or `@variables`. With none, they are the table's columns.
    pub fields: Option<Vec<TokenIndex>>,
    /// Further fields, which the files' paths give: `COLUMNS FROM PATH AS (day)`.
    pub path_fields: Vec<Ident>,
    /// A field need not be a column of the table.
    pub has_spare_fields: bool,
    /// REPLACE and IGNORE: of the rows with one key, only one stays.
    pub drops_duplicates: bool,
    pub assignments: Vec<Assignment>,
    /// A condition on the fields.
    pub input_filter: Option<Spanned>,
    /// A condition on the table's columns, after the assignments.
    pub filter: Option<Spanned>,
}

impl Load {
    pub fn new(table: Name, from: LoadSource) -> Self {
        Self {
            table,
            from,
            broker: None,
            fields: None,
            path_fields: Vec::new(),
            has_spare_fields: false,
            drops_duplicates: false,
            assignments: Vec::new(),
            input_filter: None,
            filter: None,
        }
    }
}

#[derive(Debug)]
pub enum LoadSource {
    /// Files, buckets or topics. Data that the client sends has none.
    Locations(Vec<String>),
    Table(Name),
}
