//! The body of a routine: its control flow, with a [`Tree`] for each piece of SQL in it.
//!
//! An expression is kept as the query `SELECT expression`, which is what the servers run for it. Each piece is parsed
//! on its own, so a bad one costs only itself. Names of variables are in lower case where their case does not matter.

mod choices;
mod loops;
mod reader;
mod sql;

use lineage_core::data_type::DataType;
use lineage_core::diagnostics::Diagnostic;
use lineage_core::span::Span;

use crate::Tree;
pub use reader::{BodyReader, Read};

/// The variable, if a body declares it, that each statement sets to whether it found a row. No SQL can spell it.
pub const FOUND: &str = "row found";

/// The name under which a cursor with a query of its own is declared. It hides no column and no variable.
pub fn cursor_key(name: &str) -> String {
    format!("cursor {name}")
}

/// `label: DECLARE ... BEGIN ... EXCEPTION ... END`.
#[derive(Debug, Default)]
pub struct Block {
    pub label: Option<String>,
    pub declarations: Vec<Declaration>,
    pub commands: Vec<Command>,
    pub handlers: Vec<Handler>,
    /// What a whole body says of a name that is both a variable and a column.
    pub conflict: Option<NameConflict>,
}

/// What a name means that is both a variable and a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameConflict {
    Error,
    UseVariable,
    UseColumn,
}

#[derive(Debug)]
pub enum Declaration {
    /// `a, b int DEFAULT 0`.
    Variables {
        names: Vec<String>,
        data_type: DeclaredType,
        value: Option<Tree>,
    },
    /// `a ALIAS FOR $1`.
    Alias { name: String, of: Vec<String> },
    /// `c CURSOR (parameters) FOR query`.
    Cursor {
        name: String,
        parameters: Vec<String>,
        query: Tree,
    },
    /// Text that is no declaration.
    Unreadable(Diagnostic),
}

#[derive(Debug)]
pub enum DeclaredType {
    /// A type that has no fields.
    Scalar(DataType),
    /// One that takes the fields of whatever it is given: `record`, `refcursor`.
    Record,
    /// `ROW (a INT, b INT)`, with the names of its fields.
    Row(Vec<String>),
    /// One that must be looked up, as the query `SELECT NULL::type`.
    Named(Tree),
}

/// What runs when a statement of a block fails.
#[derive(Debug)]
pub struct Handler {
    /// The block goes on after the statement. Otherwise it ends.
    pub continues: bool,
    /// It handles only NOT FOUND, which nothing but FETCH, SELECT INTO and CALL can raise.
    pub is_for_no_row: bool,
    pub catches: Catches,
    pub commands: Vec<Command>,
}

/// Which of the errors that a schema can foretell a handler is for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Catches {
    /// A table, a column or the like is not there.
    pub missing_names: bool,
    /// Any other reason to refuse DDL, such as a name that is taken.
    pub invalid_ddl: bool,
}

#[derive(Debug)]
pub enum Command {
    /// SQL, whose rows go to a sink.
    Run(Rows, Sink),
    Assign(Assignee, Tree),
    /// An assignment if the name is a variable's, and otherwise a setting of the server: `SET autocommit = OFF`.
    Set(Assignee, Tree),
    Block(Box<Block>),
    Choice(Box<Choice>),
    Loop(Box<Loop>),
    /// EXIT or LEAVE, or if it `repeats`, CONTINUE or ITERATE. With no label, it means the innermost loop.
    Jump {
        label: Option<String>,
        repeats: bool,
        condition: Option<Tree>,
    },
    Return(Option<Tree>),
    ReturnNext(Option<Tree>),
    /// Fills a cursor: with these rows, or with those of its own query.
    Open {
        cursor: String,
        rows: Rows,
    },
    /// RAISE or SIGNAL, with the values in its message. An error ends the block.
    Raise {
        is_error: bool,
        values: Vec<Tree>,
    },
    /// GET DIAGNOSTICS: each variable, with whether it gets the text of an error.
    Diagnostics(Vec<(Assignee, bool)>, Span),
    /// Text that is no statement.
    Unreadable(Diagnostic),
}

/// Where rows come from.
#[derive(Debug)]
pub enum Rows {
    Sql(Tree),
    /// `EXECUTE text USING values`.
    Dynamic {
        text: Tree,
        using: Vec<Tree>,
    },
    /// The query that a cursor was declared with. An argument may name its parameter.
    CursorQuery {
        cursor: String,
        arguments: Vec<(Option<String>, Tree)>,
    },
    /// FETCH, from a cursor that is open.
    Fetch {
        cursor: String,
        span: Span,
    },
}

/// Where rows go.
#[derive(Debug)]
pub enum Sink {
    /// To the client, if there are any.
    Client,
    /// Nowhere, as with PERFORM.
    Nowhere,
    /// INTO a record, or into one variable for each column.
    Variables(Vec<Assignee>),
    /// To the routine's result, as with RETURN QUERY.
    Result,
}

/// `v`, `label.r.f` or `a[i]`.
#[derive(Debug)]
pub struct Assignee {
    pub parts: Vec<String>,
    /// With any, only an element is set, so the rest of the old value stays.
    pub subscripts: Vec<Tree>,
    pub span: Span,
}

/// IF or CASE.
#[derive(Debug, Default)]
pub struct Choice {
    /// The value after CASE, which each condition is then a list of values for.
    pub subject: Option<Tree>,
    pub branches: Vec<(Tree, Vec<Command>)>,
    /// A CASE with no ELSE has none, and fails if no branch is taken.
    pub otherwise: Option<Vec<Command>>,
}

#[derive(Debug)]
pub struct Loop {
    pub label: Option<String>,
    pub head: LoopHead,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub enum LoopHead {
    Endless,
    While(Tree),
    /// `REPEAT ... UNTIL condition`.
    Until(Tree),
    /// `FOR counter IN first .. last BY step`.
    Range {
        counter: String,
        first: Tree,
        limits: Vec<Tree>,
    },
    /// `FOR variables IN rows`. A loop over a cursor declares its own record.
    Rows {
        variables: Vec<Assignee>,
        rows: Rows,
    },
    /// `FOREACH variables IN ARRAY array`.
    Elements {
        variables: Vec<Assignee>,
        array: Tree,
    },
}
