//! Turns the operators that sqlparser has read into our tree.

use lineage_core::diagnostics::Category;
use lineage_core::span::{TokenIndex, Tokens};
use smallvec::SmallVec;
use sqlparser::ast::{self, BinaryOperator};

use super::operands::Placeholder;
use crate::parse::{Parsed, Parser};
use crate::stack;
use crate::syntax::{Between, Case, Chain, Expr, Infix, InfixKind, IsTest, Like, LikeKind, When};

impl Parser<'_, '_> {
    /// Our tree for sqlparser's `tree`, whose leaves are placeholders for operands that we have read.
    pub(super) fn lower(&self, tree: &ast::Expr) -> Parsed<Expr> {
        match tree {
            ast::Expr::Value(value) => Ok(self.hooks.operands.take(Placeholder::of(value))),
            _ => stack::deeper(|| self.lower_operator(tree)),
        }
    }

    fn lower_operator(&self, tree: &ast::Expr) -> Parsed<Expr> {
        use ast::Expr as Ast;
        match tree {
            Ast::BinaryOp {
                left,
                op: BinaryOperator::Overlaps,
                right,
            } => self.lower_call("overlaps", &[left, right]),
            Ast::BinaryOp { .. } => self.lower_chain(tree),
            Ast::IsNull(operand) => self.lower_is(operand, IsTest::Null, false),
            Ast::IsNotNull(operand) => self.lower_is(operand, IsTest::Null, true),
            Ast::IsTrue(operand) => self.lower_is(operand, IsTest::True, false),
            Ast::IsNotTrue(operand) => self.lower_is(operand, IsTest::True, true),
            Ast::IsFalse(operand) => self.lower_is(operand, IsTest::False, false),
            Ast::IsNotFalse(operand) => self.lower_is(operand, IsTest::False, true),
            Ast::IsUnknown(operand) => self.lower_is(operand, IsTest::Unknown, false),
            Ast::IsNotUnknown(operand) => self.lower_is(operand, IsTest::Unknown, true),
            Ast::IsJson { expr, negated, .. } => self.lower_is(expr, IsTest::Json, *negated),
            // PostgreSQL names the column of `a IS NORMALIZED` after a function, but not that of its negation.
            Ast::IsNormalized { expr, negated, .. } if *negated => {
                self.lower_is(expr, IsTest::Normalized, true)
            }
            Ast::IsNormalized { expr, .. } => self.lower_call("is_normalized", &[expr]),
            Ast::IsDistinctFrom(left, right) => {
                let operator = infix_before(right, InfixKind::DistinctFrom, 3);
                Ok(Expr::binary(
                    self.lower(left)?,
                    operator,
                    self.lower(right)?,
                ))
            }
            Ast::IsNotDistinctFrom(left, right) => {
                let operator = infix_before(right, InfixKind::NotDistinctFrom, 4);
                Ok(Expr::binary(
                    self.lower(left)?,
                    operator,
                    self.lower(right)?,
                ))
            }
            Ast::Between {
                expr,
                negated,
                low,
                high,
            } => Ok(Expr::Between(Box::new(Between {
                operand: self.lower(expr)?,
                low: self.lower(low)?,
                high: self.lower(high)?,
                negated: *negated,
                is_symmetric: false,
            }))),
            Ast::Like {
                expr,
                pattern,
                escape_char,
                negated,
                ..
            }
            | Ast::ILike {
                expr,
                pattern,
                escape_char,
                negated,
                ..
            }
            | Ast::SimilarTo {
                expr,
                pattern,
                escape_char,
                negated,
            } => Ok(Expr::Like(Box::new(Like {
                kind: match tree {
                    Ast::Like { .. } => LikeKind::Like,
                    Ast::ILike { .. } => LikeKind::ILike,
                    _ => LikeKind::SimilarTo,
                },
                operand: self.lower(expr)?,
                pattern: self.lower(pattern)?,
                escape: self.lower_optional(escape_char.as_deref())?,
                negated: *negated,
            }))),
            Ast::RLike {
                expr,
                pattern,
                negated,
                ..
            } => Ok(Expr::Like(Box::new(Like {
                kind: LikeKind::Regexp,
                operand: self.lower(expr)?,
                pattern: self.lower(pattern)?,
                escape: None,
                negated: *negated,
            }))),
            Ast::AtTimeZone {
                timestamp,
                time_zone,
            } => self.lower_call("timezone", &[timestamp, time_zone]),

            Ast::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.lower_case(operand.as_deref(), conditions, else_result.as_deref()),
            // The hooks read operands, casts and IN, so sqlparser builds nothing else. If a later version does, the
            // statement says so, and no column is silently lost.
            _ => self.fail(
                Category::NotModelled,
                "the expression that ends here is not analysed",
            ),
        }
    }

    /// sqlparser nests `a + b - c` to the left, as deep as it is long. A loop makes it flat.
    fn lower_chain(&self, mut tree: &ast::Expr) -> Parsed<Expr> {
        let mut rest = SmallVec::new();
        while let ast::Expr::BinaryOp { left, op, right } = tree
            && *op != BinaryOperator::Overlaps
        {
            rest.push((infix_before(right, infix_kind(op), 1), self.lower(right)?));
            tree = left;
        }
        rest.reverse();
        let first = self.lower(tree)?;
        Ok(Expr::Chain(Box::new(Chain { first, rest })))
    }

    fn lower_is(&self, operand: &ast::Expr, test: IsTest, negated: bool) -> Parsed<Expr> {
        Ok(Expr::Is {
            operand: Box::new(self.lower(operand)?),
            test,
            negated,
        })
    }

    fn lower_call(&self, function: &'static str, operands: &[&ast::Expr]) -> Parsed<Expr> {
        let args = operands.iter().map(|operand| self.lower(operand));
        Ok(Expr::implied(function, args.collect::<Parsed<_>>()?))
    }

    fn lower_case(
        &self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Parsed<Expr> {
        let mut whens = Vec::with_capacity(branches.len());
        for branch in branches {
            whens.push(When {
                condition: self.lower(&branch.condition)?,
                result: self.lower(&branch.result)?,
            });
        }
        Ok(Expr::Case(Box::new(Case {
            operand: self.lower_optional(operand)?,
            whens,
            otherwise: self.lower_optional(otherwise)?,
        })))
    }

    fn lower_optional(&self, tree: Option<&ast::Expr>) -> Parsed<Option<Expr>> {
        tree.map(|tree| self.lower(tree)).transpose()
    }
}

fn infix_kind(operator: &BinaryOperator) -> InfixKind {
    match operator {
        BinaryOperator::Eq => InfixKind::Equal,
        BinaryOperator::NotEq => InfixKind::NotEqual,
        BinaryOperator::Lt => InfixKind::Less,
        BinaryOperator::LtEq => InfixKind::LessOrEqual,
        BinaryOperator::Gt => InfixKind::Greater,
        BinaryOperator::GtEq => InfixKind::GreaterOrEqual,
        BinaryOperator::Spaceship => InfixKind::NotDistinctFrom,
        BinaryOperator::Plus => InfixKind::Add,
        BinaryOperator::Minus => InfixKind::Subtract,
        BinaryOperator::Multiply => InfixKind::Multiply,
        BinaryOperator::Divide => InfixKind::Divide,
        BinaryOperator::Modulo => InfixKind::Modulo,
        BinaryOperator::StringConcat => InfixKind::Concat,
        BinaryOperator::BitwiseAnd => InfixKind::BitAnd,
        BinaryOperator::BitwiseOr => InfixKind::BitOr,
        BinaryOperator::PGBitwiseShiftLeft => InfixKind::ShiftLeft,
        BinaryOperator::PGBitwiseShiftRight => InfixKind::ShiftRight,
        BinaryOperator::Arrow => InfixKind::JsonGet,
        BinaryOperator::LongArrow => InfixKind::JsonGetText,
        BinaryOperator::HashArrow => InfixKind::JsonPath,
        BinaryOperator::HashLongArrow => InfixKind::JsonPathText,
        BinaryOperator::AtArrow => InfixKind::Contains,
        BinaryOperator::ArrowAt => InfixKind::ContainedBy,
        _ => InfixKind::Other,
    }
}

/// The operator of `length` tokens that stands before `right`. sqlparser's tree does not say where operators are.
fn infix_before(right: &ast::Expr, kind: InfixKind, length: u32) -> Infix {
    let end = first_token(right);
    let start = end.saturating_sub(length);
    Infix {
        kind,
        tokens: Tokens { start, end },
    }
}

/// Where `tree` starts, which is where its leftmost operand does.
pub(super) fn first_token(mut tree: &ast::Expr) -> TokenIndex {
    use ast::Expr as Ast;
    loop {
        tree = match tree {
            Ast::Value(value) => return Placeholder::of(value).start,
            Ast::BinaryOp { left, .. }
            | Ast::IsDistinctFrom(left, _)
            | Ast::IsNotDistinctFrom(left, _)
            | Ast::IsNull(left)
            | Ast::IsNotNull(left)
            | Ast::IsTrue(left)
            | Ast::IsNotTrue(left)
            | Ast::IsFalse(left)
            | Ast::IsNotFalse(left)
            | Ast::IsUnknown(left)
            | Ast::IsNotUnknown(left)
            | Ast::IsJson { expr: left, .. }
            | Ast::IsNormalized { expr: left, .. }
            | Ast::Between { expr: left, .. }
            | Ast::Like { expr: left, .. }
            | Ast::ILike { expr: left, .. }
            | Ast::SimilarTo { expr: left, .. }
            | Ast::RLike { expr: left, .. }
            | Ast::AtTimeZone {
                timestamp: left, ..
            } => left,
            // Lowering refuses any other tree, so the answer is not used.
            _ => return 0,
        }
    }
}
