//! Operators, and the expressions that are made with them.

use lineage_core::span::Tokens;
use smallvec::SmallVec;

use super::Expr;

/// Binary operators that apply from left to right: `a * b + c > d` is `((a * b) + c) > d`.
///
/// An operator that binds tighter than the one before it is within an operand: `a + b * c` has the two operands `a`
/// and `b * c`. The chain is flat, so that a sum of 100,000 terms needs no deep stack.
#[derive(Debug)]
pub struct Chain {
    pub first: Expr,
    /// Never empty. The last operator gives the chain its value.
    pub rest: SmallVec<[(Infix, Expr); 1]>,
}

impl Chain {
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &Expr> {
        std::iter::once(&self.first).chain(self.rest.iter().map(|(_, operand)| operand))
    }
}

/// An operator between two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Infix {
    pub kind: InfixKind,
    /// Its symbol or its words, or all of `OPERATOR(s.+)`.
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InfixKind {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    DistinctFrom,
    /// `IS NOT DISTINCT FROM` or `<=>`.
    NotDistinctFrom,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `DIV`.
    IntegerDivide,
    /// `%` or `MOD`.
    Modulo,
    /// `||`, where it is not OR.
    Concat,
    BitAnd,
    BitOr,
    ShiftLeft,
    ShiftRight,
    /// `->`.
    JsonGet,
    /// `->>`.
    JsonGetText,
    /// `#>`.
    JsonPath,
    /// `#>>`.
    JsonPathText,
    /// `@>`.
    Contains,
    /// `<@`.
    ContainedBy,
    /// OR next to an XOR, as in `a XOR b OR c`. Any other is an [`Expr::Or`].
    Or,
    Xor,
    /// Known only by its tokens: `<->`, `^`, `OPERATOR(s.+)`, `SOUNDS LIKE`.
    Other,
}

impl InfixKind {
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Self::Equal
                | Self::NotEqual
                | Self::Less
                | Self::LessOrEqual
                | Self::Greater
                | Self::GreaterOrEqual
                | Self::DistinctFrom
                | Self::NotDistinctFrom
        )
    }
}

/// An operator before its operand. NOT is an [`Expr::Not`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    pub kind: PrefixKind,
    /// Its symbol or its word, or all of `OPERATOR(s.-)`.
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefixKind {
    Plus,
    Minus,
    /// `~`.
    BitNot,
    /// Known only by its tokens: `|/`, `!`, `BINARY`, `OPERATOR(s.-)`, or the `{d` of ODBC's `{d '2020-01-01'}`.
    Other,
}

/// What follows IS or IS NOT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
    Unknown,
    Json,
    Document,
    Normalized,
}

/// `operand [NOT] BETWEEN [SYMMETRIC] low AND high`.
#[derive(Debug)]
pub struct Between {
    pub operand: Expr,
    pub low: Expr,
    pub high: Expr,
    pub negated: bool,
    pub is_symmetric: bool,
}

/// `operand [NOT] LIKE pattern [ESCAPE escape]`, or another match with a pattern.
#[derive(Debug)]
pub struct Like {
    pub kind: LikeKind,
    pub operand: Expr,
    pub pattern: Expr,
    pub escape: Option<Expr>,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LikeKind {
    Like,
    ILike,
    SimilarTo,
    /// REGEXP or RLIKE.
    Regexp,
}

/// `operand [NOT] IN (values)`.
#[derive(Debug)]
pub struct InList {
    pub operand: Expr,
    pub values: Vec<Expr>,
    pub negated: bool,
}
