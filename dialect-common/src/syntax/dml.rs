//! Statements that change rows.

use lineage_core::span::TokenIndex;

use super::{Alias, Expr, Ident, Item, Name, OrderAndLimit, Query, Spanned, TableRef};

#[derive(Debug)]
pub struct Insert {
    /// Expressions in hints.
    pub hints: Vec<Expr>,
    pub table: TableRef,
    pub columns: Option<Vec<Assignee>>,
    /// The query's names pick the columns.
    pub by_name: bool,
    /// REPLACE and IGNORE: of the rows with one key, only one stays.
    pub drops_duplicates: bool,
    /// Columns that a PARTITION clause gives constants.
    pub static_columns: Vec<Ident>,
    pub rows: InsertRows,
    pub conflict: Option<Conflict>,
    pub returning: Option<Returning>,
}

#[derive(Debug)]
pub enum InsertRows {
    Defaults,
    Query(Query),
    Set(Vec<Assignment>),
}

/// ON CONFLICT or ON DUPLICATE KEY UPDATE.
#[derive(Debug, Default)]
pub struct Conflict {
    pub keys: Vec<Spanned>,
    pub key_filter: Option<Spanned>,
    /// `ON CONFLICT ON CONSTRAINT c`.
    pub constraint: Option<Ident>,
    /// The name under which the dialect shows the proposed row: `excluded`.
    pub proposed_name: Option<&'static str>,
    /// The name that the statement gives to the proposed row.
    pub row_alias: Alias,
    /// The assignments also see the tables of the INSERT's SELECT.
    pub sees_source: bool,
    pub assignments: Vec<Assignment>,
    pub filter: Option<Spanned>,
}

/// `a = x` or `(a, b) = ...`.
#[derive(Debug)]
pub struct Assignment {
    pub targets: Vec<Assignee>,
    pub value: Spanned,
    pub is_row: bool,
}

/// A column that gets a value, or a part of one: `a[i].f`.
#[derive(Debug)]
pub struct Assignee {
    pub name: Name,
    pub is_part: bool,
    pub subscripts: Vec<Expr>,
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
    /// Expressions in hints.
    pub hints: Vec<Expr>,
    /// The target, or in a multi-table statement those among which the targets are.
    pub tables: Vec<TableRef>,
    /// FROM or USING.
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

#[derive(Debug)]
pub struct MergeClause {
    pub sees: MergeSides,
    pub condition: Option<Spanned>,
    pub action: MergeAction,
    pub place: TokenIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeSides {
    Both,
    Source,
    Target,
}

#[derive(Debug)]
pub enum MergeAction {
    Delete,
    DoNothing,
    /// `INSERT DEFAULT VALUES`.
    InsertDefaults,
    Update(Vec<Assignment>),
    Insert(Option<Vec<Assignee>>, Vec<Spanned>),
    /// `INSERT *` or `UPDATE SET *`.
    ByName,
}

/// COPY FROM, LOAD DATA, or one table's part of a load job.
#[derive(Debug)]
pub struct Load {
    pub table: Name,
    pub from: LoadSource,
    /// The names of the input's fields: columns or `@variables`. With none, they are the table's columns.
    pub fields: Option<Vec<TokenIndex>>,
    /// Further fields, which the files' paths give.
    pub path_fields: Vec<Ident>,
    /// A field need not be a column of the table.
    pub has_spare_fields: bool,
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
            fields: None,
            path_fields: Vec::new(),
            has_spare_fields: false,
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
