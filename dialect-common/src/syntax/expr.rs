//! Expressions.

use lineage_core::span::{TokenIndex, Tokens};
use smallvec::{SmallVec, smallvec};

use super::{Between, Chain, DataType, Ident, InList, Infix, IsTest, Like, Name, Prefix, Query};

/// An expression with its tokens.
#[derive(Debug, Default)]
pub struct Spanned {
    pub expr: Expr,
    pub tokens: Tokens,
}

#[derive(Debug, Default)]
pub enum Expr {
    #[default]
    Null,
    Boolean(bool),
    /// The keyword in `VALUES (1, DEFAULT)` and `SET a = DEFAULT`.
    Default,
    /// `$1`, `?`, or the name in `:name`.
    Parameter(TokenIndex),
    /// A number or a string.
    Literal(TokenIndex),
    Name(Name),
    /// `t.*`, or with no parts `*`.
    Star(Name),
    /// `@v` or `@@setting`.
    Variable(TokenIndex),
    /// `@v := value`.
    Assign(TokenIndex, Box<Expr>),
    /// `VALUES(c)`: the value that an upsert proposes for c.
    Proposed(Name),
    /// `-a`.
    Prefix(Prefix, Box<Expr>),
    /// `a + b - c`.
    Chain(Box<Chain>),
    /// Each conjunct has its tokens, since an edge shows only the conjunct that holds its column.
    And(Vec<Spanned>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// `a IS NULL`, or with `negated`, `a IS NOT NULL`.
    Is {
        operand: Box<Expr>,
        test: IsTest,
        negated: bool,
    },
    Between(Box<Between>),
    Like(Box<Like>),
    /// `a IN (1, 2)`.
    InList(Box<InList>),
    /// `a IN (SELECT ...)`, or with `negated`, NOT IN.
    In {
        operand: Box<Expr>,
        query: Box<Query>,
        negated: bool,
    },
    Case(Box<Case>),
    Call(Box<Call>),
    /// `CAST(a AS date)`, `a::date` or `DATE '2020-01-01'`.
    Cast(Box<Expr>, DataType),
    /// `INTERVAL a + 1 DAY`, with its unit. PostgreSQL's `INTERVAL '1 day'` is a cast.
    Interval(Box<Expr>, TokenIndex),
    /// `a COLLATE "C"`, with the name of the collation.
    Collate(Box<Expr>, Tokens),
    /// `(a).f`, or with no name `(a).*`.
    Field(Box<Expr>, Option<Ident>),
    /// `a[i]` or `a[i:j]`. A bound that is left out is [`Expr::Default`].
    Subscript(Box<Expr>, Vec<Expr>),
    /// `(a, b)` or `ROW(a, b)`.
    Row(Vec<Expr>),
    /// `map{a: b}`, as keys and values by turns.
    Map(Vec<Expr>),
    /// The values among the keywords of a clause, such as 10 and 1 in `TABLESAMPLE system (10) REPEATABLE (1)`.
    Options(Vec<Expr>),
    Subquery(Subquery, Box<Query>),
    /// `(x, y) -> x + y`.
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

    /// `left operator right`.
    pub fn binary(left: Expr, operator: Infix, right: Expr) -> Self {
        Self::Chain(Box::new(Chain {
            first: left,
            rest: smallvec![(operator, right)],
        }))
    }

    /// Whether it stands for any number of values: `*`, `t.*` or `(row).*`.
    pub fn is_star(&self) -> bool {
        matches!(self, Self::Star(_) | Self::Field(_, None))
    }

    /// The expressions directly within this one, from left to right. Those of a subquery are not among them.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Expr> {
        let mut children: SmallVec<[&Expr; 4]> = SmallVec::new();
        match self {
            Self::Null
            | Self::Boolean(_)
            | Self::Default
            | Self::Parameter(_)
            | Self::Literal(_)
            | Self::Name(_)
            | Self::Star(_)
            | Self::Variable(_)
            | Self::Proposed(_)
            | Self::Subquery(..) => {}
            Self::Assign(_, operand)
            | Self::Prefix(_, operand)
            | Self::Not(operand)
            | Self::Is { operand, .. }
            | Self::In { operand, .. }
            | Self::Cast(operand, _)
            | Self::Interval(operand, _)
            | Self::Collate(operand, _)
            | Self::Field(operand, _)
            | Self::Lambda(_, operand) => children.push(operand),
            Self::Or(values) | Self::Row(values) | Self::Map(values) | Self::Options(values) => {
                children.extend(values);
            }
            Self::And(conjuncts) => children.extend(conjuncts.iter().map(|each| &each.expr)),
            Self::Chain(chain) => children.extend(chain.operands()),
            Self::Between(between) => {
                children.extend([&between.operand, &between.low, &between.high]);
            }
            Self::Like(like) => {
                children.extend([&like.operand, &like.pattern]);
                children.extend(&like.escape);
            }
            Self::InList(list) => {
                children.push(&list.operand);
                children.extend(&list.values);
            }
            Self::Subscript(array, indexes) => {
                children.push(array);
                children.extend(indexes);
            }
            Self::Case(case) => {
                children.extend(&case.operand);
                for when in &case.whens {
                    children.extend([&when.condition, &when.result]);
                }
                children.extend(&case.otherwise);
            }
            Self::Call(call) => {
                children.extend(&call.args);
                children.extend(&call.order_by);
                children.extend(&call.filter);
                if let Some(window) = &call.over {
                    children.extend(&window.keys);
                }
            }
        }
        children.into_iter()
    }
}

/// How an expression uses the rows of a subquery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subquery {
    /// `(SELECT ...)`.
    Scalar,
    /// `ARRAY(SELECT ...)`.
    Array,
    Exists,
    /// After ANY or SOME.
    Any,
    All,
}

/// `CASE [operand] WHEN condition THEN result ... [ELSE otherwise] END`.
#[derive(Debug)]
pub struct Case {
    pub operand: Option<Expr>,
    pub whens: Vec<When>,
    pub otherwise: Option<Expr>,
}

#[derive(Debug)]
pub struct When {
    /// If the CASE has an operand, the value that it is compared with.
    pub condition: Expr,
    pub result: Expr,
}

/// `f(DISTINCT a ORDER BY b) FILTER (WHERE c) OVER w`.
#[derive(Debug)]
pub struct Call {
    pub callee: Callee,
    /// The keys of `WITHIN GROUP (ORDER BY ...)` come last, since they are what the function aggregates.
    pub args: Vec<Expr>,
    /// For `f(1, b => 2)`, the index 1 in `args` with the name b.
    pub arg_names: Vec<(usize, Ident)>,
    /// `f(a, VARIADIC b)`.
    pub is_variadic: bool,
    /// It has `*`, DISTINCT, ORDER BY, WITHIN GROUP or FILTER, which only an aggregate takes.
    pub has_aggregate_syntax: bool,
    pub is_distinct: bool,
    pub order_by: Vec<Expr>,
    pub filter: Option<Expr>,
    pub over: Option<Window>,
    /// From the name to the parenthesis that closes the arguments. An implied call has none.
    pub tokens: Tokens,
}

impl Call {
    /// A call with no arguments and no parentheses, such as `current_date`.
    pub fn new(callee: Callee) -> Self {
        Self {
            callee,
            args: Vec::new(),
            arg_names: Vec::new(),
            is_variadic: false,
            has_aggregate_syntax: false,
            is_distinct: false,
            order_by: Vec::new(),
            filter: None,
            over: None,
            tokens: match callee {
                Callee::Written(name) => name.tokens(),
                Callee::Implied(_) => Tokens::default(),
            },
        }
    }
}

/// The function of a call.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Written(Name),
    /// The function that the server calls for a piece of syntax: `timezone` for `a AT TIME ZONE b`.
    Implied(&'static str),
}

impl Callee {
    /// Where its name is written.
    pub fn place(self) -> Option<TokenIndex> {
        match self {
            Self::Written(name) => Some(name.first),
            Self::Implied(_) => None,
        }
    }
}

/// What follows OVER, or AS in a WINDOW clause.
#[derive(Debug, Default)]
pub struct Window {
    /// The w of `OVER w` or `OVER (w ORDER BY a)`.
    pub base: Option<Ident>,
    /// The keys of PARTITION BY and ORDER BY, and the offsets of the frame.
    pub keys: Vec<Expr>,
    /// It has an ORDER BY.
    pub is_ordered: bool,
    /// The frame is like `ROWS 2 PRECEDING`, so the order of rows that tie decides which are in it.
    pub counts_rows: bool,
    /// What stands between its parentheses.
    pub tokens: Tokens,
}
