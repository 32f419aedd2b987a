//! Expressions. Operators that only compute on their operands are all one [`Expr::Operation`].

use lineage_core::span::{TokenIndex, Tokens};

use super::{Ident, Name, Query};

/// An expression with its tokens.
#[derive(Debug, Default)]
pub struct Spanned {
    pub expr: Expr,
    pub tokens: Tokens,
}

#[derive(Debug, Default)]
pub enum Expr {
    /// A keyword, a parameter or anything else that names no column.
    #[default]
    Constant,
    /// A number or a string.
    Literal(TokenIndex),
    Name(Name),
    /// `t.*`, or with no parts `*`.
    Star(Name),
    /// `@v` or `@@setting`.
    Variable(TokenIndex),
    /// `@v := value`.
    Assign(TokenIndex, Box<Expr>),
    /// `VALUES(c)`.
    Proposed(Name),
    Operation(Vec<Expr>),
    And(Vec<Spanned>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Case(Box<Case>),
    Call(Box<Call>),
    /// A cast or a typed literal, with the tokens of its type.
    Cast(Box<Expr>, Tokens),
    Collate(Box<Expr>),
    /// `(a).f`, or with no name `(a).*`.
    Field(Box<Expr>, Option<Ident>),
    Subscript(Box<Expr>, Vec<Expr>),
    Row(Vec<Expr>),
    Subquery(Subquery, Box<Query>),
    /// `a IN (SELECT ...)`, or with `negated`, NOT IN.
    In {
        operand: Box<Expr>,
        query: Box<Query>,
        negated: bool,
    },
    Lambda(Vec<Ident>, Box<Expr>),
}

impl Expr {
    /// A call of a function that the syntax implies, such as `timezone` for AT TIME ZONE.
    pub fn implied(function: &'static str, args: Vec<Expr>) -> Self {
        Self::Call(Box::new(Call {
            args,
            ..Call::new(Callee::Implied(function))
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subquery {
    Scalar,
    Array,
    Exists,
    /// After ANY or SOME.
    Any,
    All,
}

#[derive(Debug)]
pub struct Case {
    /// The operand and what follows each WHEN.
    pub conditions: Vec<Expr>,
    pub results: Vec<Expr>,
    pub otherwise: Option<Expr>,
}

#[derive(Debug)]
pub struct Call {
    pub callee: Callee,
    pub args: Vec<Expr>,
    /// It has `*`, DISTINCT, ORDER BY, WITHIN GROUP or FILTER, which only an aggregate takes.
    pub has_aggregate_syntax: bool,
    pub is_distinct: bool,
    pub order_by: Vec<Expr>,
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

impl Call {
    pub fn new(callee: Callee) -> Self {
        Self {
            callee,
            args: Vec::new(),
            has_aggregate_syntax: false,
            is_distinct: false,
            order_by: Vec::new(),
            filter: None,
            over: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Written(Name),
    Implied(&'static str),
}

impl Callee {
    /// Where its name is written.
    pub fn place(self) -> Option<TokenIndex> {
        if let Self::Written(name) = self {
            Some(name.first)
        } else {
            None
        }
    }
}

#[derive(Debug, Default)]
pub struct Window {
    /// The named window that it is or builds on.
    pub base: Option<Ident>,
    /// What it partitions and orders by, and the offsets of its frame.
    pub keys: Vec<Expr>,
    pub is_ordered: bool,
    /// Its frame is so many ROWS, which are other rows in another order.
    pub counts_rows: bool,
    pub tokens: Tokens,
}
