//! Queries, and what stands in their FROM.

use std::sync::Arc;

use lineage_core::join::Kept;
use lineage_core::result::Op;
use lineage_core::span::{TokenIndex, Tokens};

use super::{DataType, Delete, Expr, Ident, Insert, Merge, Name, Spanned, Update, Window};

/// A tree can be kept, and walked again on any thread.
const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<Query>();
};

/// A query or, where one may stand, a statement that changes rows.
#[derive(Debug)]
pub struct Query {
    pub with: Option<With>,
    pub body: Body,
    pub tail: OrderAndLimit,
    /// The INTO of a whole statement, in whichever of its parentheses or arms it stands.
    pub destination: Option<Destination>,
    /// The first token after its WITH.
    pub place: TokenIndex,
}

impl From<Body> for Query {
    fn from(body: Body) -> Self {
        Self {
            with: None,
            body,
            tail: OrderAndLimit::default(),
            destination: None,
            place: 0,
        }
    }
}

/// ORDER BY, LIMIT, OFFSET and FETCH.
#[derive(Debug, Default)]
pub struct OrderAndLimit {
    /// Each key's tokens include its direction.
    pub order_by: Vec<Spanned>,
    /// The counts of LIMIT, OFFSET and FETCH.
    pub limit: Vec<Spanned>,
    /// Where SKIP LOCKED is.
    pub skips_locked: Option<TokenIndex>,
}

impl OrderAndLimit {
    pub fn is_empty(&self) -> bool {
        self.order_by.is_empty() && self.limit.is_empty()
    }
}

/// A query without its WITH, ORDER BY and LIMIT.
#[derive(Debug)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<ValuesRow>),
    /// Operations of one precedence, which apply from left to right.
    SetOperation(Box<Body>, Vec<Arm>),
    Nested(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
}

/// `(1, 2)` after VALUES.
#[derive(Debug)]
pub struct ValuesRow {
    pub values: Vec<Spanned>,
    pub place: TokenIndex,
}

/// `UNION ALL SELECT ...`: a set operator, at `place`, with its right operand.
#[derive(Debug)]
pub struct Arm {
    pub op: Op,
    pub body: Body,
    pub place: TokenIndex,
    /// Those of the `body`.
    pub tokens: Tokens,
}

#[derive(Debug)]
pub struct With {
    pub is_recursive: bool,
    pub ctes: Vec<Arc<Cte>>,
}

/// `name (columns) AS (query)`.
#[derive(Debug)]
pub struct Cte {
    pub name: Ident,
    pub columns: Vec<Ident>,
    pub query: Query,
    /// SEARCH and CYCLE.
    pub traversals: Vec<Traversal>,
}

/// `SEARCH DEPTH FIRST BY a SET s` or `CYCLE a SET c USING p`, which add columns to a recursive CTE.
#[derive(Debug)]
pub struct Traversal {
    pub op: Op,
    /// The columns that it reads: a.
    pub by: Vec<Ident>,
    /// The columns that it adds: s, or c and p.
    pub added: Vec<Ident>,
    pub tokens: Tokens,
}

#[derive(Debug, Default)]
pub struct Select {
    /// The expressions in hints, such as `/*+ SET_USER_VARIABLE(@v = (SELECT ...)) */`.
    pub hints: Vec<Expr>,
    pub distinct: Distinct,
    pub items: Vec<Item>,
    pub from: Vec<TableRef>,
    pub filter: Option<Spanned>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Spanned>,
    pub windows: Vec<(Ident, Window)>,
    pub qualify: Option<Spanned>,
}

impl Select {
    /// The items of FROM, and those that each join among them has.
    pub fn joined_tables(&self) -> Vec<&TableRef> {
        let mut tables: Vec<&TableRef> = self.from.iter().collect();
        let mut next = 0;
        while let Some(&table) = tables.get(next) {
            if let TableKind::Joined(first, joins) = &table.kind {
                tables.push(first);
                tables.extend(joins.iter().map(|join| &join.table));
            }
            next += 1;
        }
        tables
    }

    /// `SELECT * FROM name`.
    pub fn all_of(name: Name) -> Self {
        let star = Spanned {
            expr: Expr::Star(name.prefix(0)),
            tokens: name.tokens(),
        };
        Self {
            items: vec![Item::from(star)],
            from: vec![TableRef::named(name)],
            ..Self::default()
        }
    }
}

#[derive(Debug, Default)]
pub enum Distinct {
    #[default]
    No,
    Rows,
    On(Vec<Spanned>),
}

#[derive(Debug)]
pub enum GroupBy {
    /// The keys of all grouping sets, with the clause's tokens if there is more than one set.
    Keys(Vec<Spanned>, Option<Tokens>),
    /// Every select item that holds no aggregate.
    All,
}

/// `value AS alias`, in a select list.
#[derive(Debug)]
pub struct Item {
    pub value: Spanned,
    pub alias: Option<Ident>,
    /// The a of `* EXCLUDE (a)`.
    pub excluded: Vec<Ident>,
}

impl From<Spanned> for Item {
    fn from(value: Spanned) -> Self {
        Self {
            value,
            alias: None,
            excluded: Vec::new(),
        }
    }
}

/// Where SELECT ... INTO puts its rows.
#[derive(Clone, Debug)]
pub enum Destination {
    Table {
        name: Name,
        temporary: bool,
    },
    File(String),
    Variables(Vec<TokenIndex>),
    /// `INSERT INTO BLACKHOLE()`: the query runs, and its rows are thrown away.
    Nowhere,
}

/// One item of FROM.
#[derive(Debug)]
pub struct TableRef {
    pub kind: TableKind,
    pub alias: Alias,
    pub place: TokenIndex,
}

impl TableRef {
    /// Adds options that follow the table's name. Only a named table has any.
    pub fn add_options(&mut self, more: TableOptions) {
        if let TableKind::Named(_, options) = &mut self.kind {
            options.extend(more);
        }
    }

    pub fn named(name: Name) -> Self {
        Self::with_options(name, TableOptions::default())
    }

    pub fn with_options(name: Name, options: TableOptions) -> Self {
        Self {
            kind: TableKind::Named(name, options),
            alias: Alias::default(),
            place: name.first,
        }
    }
}

/// `AS name (columns)`, after an item of FROM.
#[derive(Debug, Default)]
pub struct Alias {
    pub name: Option<Ident>,
    pub columns: Vec<Ident>,
    /// The types in `f() AS t (a int, b text)`. A list that only renames has none.
    pub types: Vec<DataType>,
}

/// What may stand around the name of a table, besides its alias.
#[derive(Debug, Default)]
pub struct TableOptions {
    /// `ONLY t` leaves out the tables that inherit from t.
    pub is_only: bool,
    /// `PARTITION (p1, p2)`.
    pub partitions: Vec<Ident>,
    /// `USE INDEX (i)`, `FORCE INDEX (i)` and `IGNORE INDEX (i)`.
    pub indexes: Vec<Ident>,
    /// `TABLESAMPLE system (10)`.
    pub sample: Option<Spanned>,
    pub period: Option<Box<PeriodRange>>,
}

/// `FOR SYSTEM_TIME AS OF x` or `FOR PORTION OF name FROM x TO y`.
#[derive(Debug)]
pub struct PeriodRange {
    /// The period's name, or the word SYSTEM_TIME.
    pub name: Ident,
    /// `FOR SYSTEM_TIME ALL` has none.
    pub bounds: Vec<Expr>,
    pub tokens: Tokens,
}

impl TableOptions {
    /// Adds the options that are written later, as after the alias.
    pub fn extend(&mut self, later: Self) {
        self.is_only |= later.is_only;
        self.partitions.extend(later.partitions);
        self.indexes.extend(later.indexes);
        self.period = later.period.or(self.period.take());
        if later.sample.is_some() {
            self.sample = later.sample;
        }
    }
}

#[derive(Debug)]
pub enum TableKind {
    /// A table, view or CTE.
    Named(Name, TableOptions),
    /// A query in parentheses.
    Derived {
        query: Box<Query>,
        is_lateral: bool,
    },
    /// One function, or those of ROWS FROM.
    Functions {
        functions: Vec<TableFunction>,
        has_ordinality: bool,
    },
    /// JSON_TABLE and XMLTABLE.
    Document(Box<DocumentTable>),
    /// A table with the joins that follow it, which apply from left to right.
    Joined(Box<TableRef>, Vec<Join>),
    /// DUAL.
    Nothing,
    Pivot(Box<Pivot>),
    /// Files at this location: `FILES("path" = "s3://bucket/a.parquet")`.
    External(String),
    /// A query that another engine runs: `TABLE(jdbc.native_query('...'))`.
    ForeignQuery,
}

/// `FROM from PIVOT (aggregates FOR keys IN (values))`.
#[derive(Debug)]
pub struct Pivot {
    pub from: Vec<TableRef>,
    pub aggregates: Vec<Item>,
    pub keys: Spanned,
    pub values: Vec<Item>,
}

/// A function in FROM.
#[derive(Debug)]
pub struct TableFunction {
    pub call: Spanned,
    /// The names in `ROWS FROM (f() AS (a int, b text))`.
    pub columns: Vec<Ident>,
    /// The types of `columns`.
    pub types: Vec<DataType>,
}

/// `JSON_TABLE(args COLUMNS (columns))`, or the same with XMLTABLE.
#[derive(Debug)]
pub struct DocumentTable {
    pub function: Ident,
    pub args: Vec<Expr>,
    /// The tokens of `args`.
    pub head: Tokens,
    pub columns: Vec<DocumentColumn>,
}

/// `a int PATH '$.a' DEFAULT 0 ON EMPTY`, in JSON_TABLE or XMLTABLE.
#[derive(Debug)]
pub struct DocumentColumn {
    pub name: Ident,
    /// `n FOR ORDINALITY` has none.
    pub data_type: Option<DataType>,
    /// The strings of the NESTED PATH clauses around it, outermost first.
    pub nested_paths: Vec<TokenIndex>,
    pub content: ColumnContent,
    /// Its path and defaults, with the tokens of the whole definition.
    pub options: Spanned,
}

/// What a [`DocumentColumn`] holds.
#[derive(Clone, Copy, Debug)]
pub enum ColumnContent {
    /// The number of its row.
    Ordinality,
    /// What is under the key that it is named like.
    OwnName,
    /// What is at the path that starts at this token.
    Path(TokenIndex),
}

/// `LEFT JOIN table ON condition`. Its left side is all that comes before it in [`TableKind::Joined`].
#[derive(Debug)]
pub struct Join {
    /// The sides whose rows stay when they have no match.
    pub kept: Kept,
    pub shows: Shows,
    /// It is an ANTI or ASOF join, where a row that is added to one side can remove a row of the result.
    pub displaces: bool,
    pub table: TableRef,
    pub condition: JoinCondition,
    /// The columns in hints, such as `JOIN [skew|t.k(1, 2)]`.
    pub hints: Vec<Expr>,
}

impl Join {
    pub fn cross(table: TableRef) -> Self {
        Self {
            kept: Kept::Neither,
            shows: Shows::Both,
            displaces: false,
            table,
            condition: JoinCondition::None,
            hints: Vec::new(),
        }
    }
}

/// Which sides' columns a join has. A semi or anti join shows one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shows {
    Both,
    Left,
    Right,
}

#[derive(Debug)]
pub enum JoinCondition {
    None,
    On(Spanned),
    /// `USING (columns) AS alias`.
    Using {
        columns: Vec<Ident>,
        alias: Option<Ident>,
        tokens: Tokens,
    },
    /// With the place of the word NATURAL.
    Natural(TokenIndex),
}
