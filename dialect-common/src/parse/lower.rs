//! Brings sqlparser's expressions into our form.

use lineage_core::diagnostics::Category;
use sqlparser::ast::{self, BinaryOperator, Expr as Stock};

use super::{Parsed, Parser};
use crate::stack;
use crate::syntax::{Case, Expr};

impl Parser<'_, '_> {
    pub(super) fn lower(&self, tree: &Stock) -> Parsed<Expr> {
        if let Stock::Value(placeholder) = tree {
            return Ok(self.hooks.take_operand(placeholder));
        }
        stack::deeper(|| self.lower_operator(tree))
    }

    /// Every variant is named, so that an upgrade of sqlparser cannot silently drop a column.
    fn lower_operator(&self, tree: &Stock) -> Parsed<Expr> {
        let all = |operands: &[&Stock]| {
            operands
                .iter()
                .map(|operand| self.lower(operand))
                .collect::<Parsed<Vec<_>>>()
        };
        Ok(match tree {
            Stock::Value(placeholder) => self.hooks.take_operand(placeholder),
            Stock::BinaryOp {
                left,
                op: BinaryOperator::Overlaps,
                right,
            } => Expr::implied("overlaps", all(&[left, right])?),
            Stock::BinaryOp { .. } => self.lower_chain(tree)?,
            Stock::IsFalse(operand)
            | Stock::IsNotFalse(operand)
            | Stock::IsTrue(operand)
            | Stock::IsNotTrue(operand)
            | Stock::IsNull(operand)
            | Stock::IsNotNull(operand)
            | Stock::IsUnknown(operand)
            | Stock::IsNotUnknown(operand)
            | Stock::IsJson { expr: operand, .. }
            | Stock::IsNormalized {
                expr: operand,
                negated: true,
                ..
            } => Expr::Operation(all(&[operand])?),
            Stock::IsNormalized {
                expr,
                negated: false,
                ..
            } => Expr::implied("is_normalized", all(&[expr])?),
            Stock::IsDistinctFrom(left, right)
            | Stock::IsNotDistinctFrom(left, right)
            | Stock::RLike {
                expr: left,
                pattern: right,
                ..
            } => Expr::Operation(all(&[left, right])?),
            Stock::Between {
                expr, low, high, ..
            } => Expr::Operation(all(&[expr, low, high])?),
            Stock::Like {
                expr,
                pattern,
                escape_char,
                ..
            }
            | Stock::ILike {
                expr,
                pattern,
                escape_char,
                ..
            }
            | Stock::SimilarTo {
                expr,
                pattern,
                escape_char,
                ..
            } => {
                let mut operands = all(&[expr, pattern])?;
                operands.extend(
                    escape_char
                        .as_deref()
                        .map(|escape| self.lower(escape))
                        .transpose()?,
                );
                Expr::Operation(operands)
            }
            Stock::AtTimeZone {
                timestamp,
                time_zone,
            } => Expr::implied("timezone", all(&[timestamp, time_zone])?),
            Stock::Collate { expr, .. } => Expr::Collate(Box::new(self.lower(expr)?)),
            Stock::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.lower_case(operand.as_deref(), conditions, else_result.as_deref())?,
            // The hooks read operands, casts, IN and quantifiers, so sqlparser builds none of these.
            Stock::Identifier(_)
            | Stock::CompoundIdentifier(_)
            | Stock::CompoundFieldAccess { .. }
            | Stock::JsonAccess { .. }
            | Stock::In { .. }
            | Stock::AnyOp { .. }
            | Stock::AllOp { .. }
            | Stock::UnaryOp { .. }
            | Stock::Convert { .. }
            | Stock::Cast { .. }
            | Stock::Extract { .. }
            | Stock::Ceil { .. }
            | Stock::Floor { .. }
            | Stock::Position { .. }
            | Stock::Substring { .. }
            | Stock::Trim { .. }
            | Stock::Overlay { .. }
            | Stock::Nested(_)
            | Stock::Prefixed { .. }
            | Stock::TypedString(_)
            | Stock::Function(_)
            | Stock::Exists { .. }
            | Stock::Subquery(_)
            | Stock::GroupingSets(_)
            | Stock::Cube(_)
            | Stock::Rollup(_)
            | Stock::Tuple(_)
            | Stock::Struct { .. }
            | Stock::Named { .. }
            | Stock::Dictionary(_)
            | Stock::Map(_)
            | Stock::Array(_)
            | Stock::Interval(_)
            | Stock::MatchAgainst { .. }
            | Stock::Wildcard(_)
            | Stock::QualifiedWildcard(..)
            | Stock::OuterJoin(_)
            | Stock::Prior(_)
            | Stock::Lambda(_)
            | Stock::MemberOf(_) => {
                return self.fail(
                    Category::NotModelled,
                    "the expression that ends here is not analysed",
                );
            }
        })
    }

    /// `a + b - c` is one operation, however long it is.
    fn lower_chain(&self, mut tree: &Stock) -> Parsed<Expr> {
        let mut operands = Vec::with_capacity(2);
        while let Stock::BinaryOp { left, op, right } = tree
            && *op != BinaryOperator::Overlaps
        {
            operands.push(self.lower(right)?);
            tree = left;
        }
        operands.push(self.lower(tree)?);
        operands.reverse();
        Ok(Expr::Operation(operands))
    }

    fn lower_case(
        &self,
        operand: Option<&Stock>,
        whens: &[ast::CaseWhen],
        otherwise: Option<&Stock>,
    ) -> Parsed<Expr> {
        let conditions = operand
            .into_iter()
            .chain(whens.iter().map(|when| &when.condition));
        Ok(Expr::Case(Box::new(Case {
            conditions: conditions
                .map(|condition| self.lower(condition))
                .collect::<Parsed<_>>()?,
            results: whens
                .iter()
                .map(|when| self.lower(&when.result))
                .collect::<Parsed<_>>()?,
            otherwise: otherwise.map(|result| self.lower(result)).transpose()?,
        })))
    }
}
