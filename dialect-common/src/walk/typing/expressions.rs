//! The type of an expression, and the faults that working it out shows.

use lineage_core::data_type::DataType;
use lineage_core::schema::RefusalKind;
use lineage_core::span::TokenIndex;
use lineage_core::typing::{Conversion, ValueType};

use super::calls::Operand;
use super::fields_of;
use crate::lex::TokenKind;
use crate::stack;
use crate::syntax::{self, Case, Expr, Ident, IsTest, LikeKind};
use crate::walk::Walker;

impl Walker<'_> {
    /// The type of `expr`, whose names must be in scope. That of a subquery is known once it has been walked.
    pub(crate) fn type_of(&mut self, expr: &Expr) -> ValueType {
        if let Some(data_type) = self.type_of_variable(expr) {
            return ValueType::Known(data_type);
        }
        match expr {
            Expr::Null => ValueType::Untyped,
            Expr::Boolean(_) => "boolean".into(),
            &Expr::Literal(place) => self.type_of_literal(place),
            // A variable of an unknown type may hide a column.
            &Expr::Name(name) if self.meant_variable(name).is_some() => ValueType::Unknown,
            &Expr::Name(name) => self
                .peek_column(name)
                .and_then(|value| self.column_type(value))
                .into(),
            _ => {
                if let Some(known) = self.types.of_expressions.get(&std::ptr::from_ref(expr)) {
                    return known.clone();
                }
                let value_type = stack::deeper(|| self.type_of_compound(expr));
                self.types.of_expressions.insert(expr, value_type.clone());
                value_type
            }
        }
    }

    /// Whether the parts of a condition are typed. It is boolean whatever they are, so they matter only for their faults.
    pub(super) fn types_conditions(&self) -> bool {
        self.session.has_journal() || self.types.column_uses.is_some()
    }

    /// Refuses a condition that is neither true nor false by its type.
    pub(crate) fn require_boolean(&mut self, condition: &Expr) {
        if self.types_conditions()
            && let ValueType::Known(given) = self.type_of(condition)
            && !self
                .session
                .schema
                .converts(&given, &"boolean".into(), Conversion::Assignment)
        {
            self.refuse_types(
                format!("a condition is of the type {given}"),
                place_of(condition),
            );
        }
    }

    /// Records that the server finds no operator, function or cast for some types.
    pub(crate) fn refuse_types(&mut self, message: String, place: TokenIndex) {
        if self.session.has_journal() {
            self.analysis.refuse(RefusalKind::Mistyped, message, place);
        }
    }

    fn type_of_compound(&mut self, expr: &Expr) -> ValueType {
        match expr {
            Expr::Cast(operand, written) => self.type_of_cast(operand, *written),
            Expr::Collate(operand, _) => self.type_of(operand),
            Expr::Call(call) => self.type_of_call(call),
            &Expr::Field(ref row, Some(field)) => self.type_of_field(row, field),
            Expr::Subscript(container, indexes) => self.type_of_element(container, indexes),
            // Other servers convert as they need to, so their types say little.
            _ if !self.rules.schema.has_strict_types() => ValueType::Unknown,
            Expr::Chain(chain) => self.type_of_chain(chain),
            Expr::Prefix(operator, operand) => {
                let operand = self.operand(operand);
                self.type_of_operator(operator.tokens, &[operand])
            }
            Expr::Case(case) => self.type_of_case(case),
            Expr::And(_)
            | Expr::Or(_)
            | Expr::Not(_)
            | Expr::Is {
                test: IsTest::True | IsTest::False | IsTest::Unknown,
                ..
            } => {
                for condition in expr.children() {
                    self.require_boolean(condition);
                }
                "boolean".into()
            }
            Expr::Between(between) => {
                self.compare_with(&between.operand, ">=", &between.low);
                self.compare_with(&between.operand, "<=", &between.high);
                "boolean".into()
            }
            Expr::Like(like) => {
                let symbol = if like.kind == LikeKind::ILike {
                    "~~*"
                } else {
                    "~~"
                };
                self.compare_with(&like.operand, symbol, &like.pattern);
                "boolean".into()
            }
            Expr::InList(list) => {
                for value in &list.values {
                    self.compare_with(&list.operand, "=", value);
                }
                "boolean".into()
            }
            Expr::In { .. } | Expr::Is { .. } => "boolean".into(),
            _ => ValueType::Unknown,
        }
    }

    fn type_of_field(&mut self, row: &Expr, field: Ident) -> ValueType {
        let Some(row) = self.type_of(row).known().cloned() else {
            return ValueType::Unknown;
        };
        let name = self.source.identifier(field);
        let fields = fields_of(self.session, self.dialect, &row);
        // `(a).f` can also call the function f.
        let may_be_call = self.session.schema.has_had(&name)
            || self
                .rules
                .schema
                .signatures
                .is_some_and(|signatures| signatures.has_function(&name));
        if fields.is_scalar() && !may_be_call && self.session.schema.understands(&row) {
            self.refuse_types(format!("the type {row} has no fields"), field);
        }
        fields.type_of(&name).into()
    }

    fn type_of_element(&mut self, container: &Expr, indexes: &[Expr]) -> ValueType {
        let Some(given) = self.type_of(container).known().cloned() else {
            return ValueType::Unknown;
        };
        let base = self.session.schema.base_type(&given);
        let has_parts = base.element().is_some()
            || matches!(
                base.as_str(),
                "jsonb" | "name" | "point" | "box" | "line" | "lseg" | "int2vector" | "oidvector"
            );
        if !has_parts && self.session.schema.understands(&base) {
            self.refuse_types(
                format!("the type {base} takes no subscript"),
                place_of(container),
            );
        }
        match indexes {
            _ if base.as_str() == "jsonb" => ValueType::Known(base),
            // With more, the tree does not tell `a[1][2]` from the slice `a[1:2]`.
            [_] => given.any_element().into(),
            _ => ValueType::Unknown,
        }
    }

    fn compare_with(&mut self, left: &Expr, symbol: &str, right: &Expr) {
        if self.types_conditions() {
            let operands = [self.operand(left), self.operand(right)];
            self.type_of_symbol(&[symbol], &operands, place_of(left));
        }
    }

    /// Judges `left = right`, where the right is no expression: a column of a subquery, or the other side of USING.
    pub(crate) fn compare_types(&mut self, left: ValueType, right: ValueType, place: TokenIndex) {
        if self.session.has_journal() && self.rules.schema.has_strict_types() {
            self.type_of_symbol(&["="], &[left, right].map(Operand::from), place);
        }
    }

    fn type_of_cast(&mut self, operand: &Expr, written: syntax::DataType) -> ValueType {
        let Some(wanted) = self.resolve_type(written).data_type else {
            return ValueType::Unknown;
        };
        // `ARRAY[]::int[]` takes its type from the cast, and so do its elements.
        let is_array = matches!(operand, Expr::Call(call) if matches!(call.callee, syntax::Callee::Implied("array")));
        if self.session.has_journal() && !is_array {
            self.validate_value(
                operand,
                &wanted,
                Conversion::Explicit,
                "a cast",
                written.name.first,
            );
        }
        ValueType::Known(wanted)
    }

    fn type_of_case(&mut self, case: &Case) -> ValueType {
        for when in &case.whens {
            match &case.operand {
                Some(operand) => self.compare_with(operand, "=", &when.condition),
                None => self.require_boolean(&when.condition),
            }
        }
        // The server weighs ELSE first, and a missing one is NULL.
        let mut results = vec![case.otherwise.as_ref().unwrap_or(&Expr::Null)];
        results.extend(case.whens.iter().map(|when| &when.result));
        self.type_of_alternatives(&results)
    }

    /// The type of an expression that is one of `values`.
    pub(super) fn type_of_alternatives(&mut self, values: &[&Expr]) -> ValueType {
        let types: Vec<ValueType> = values.iter().map(|value| self.type_of(value)).collect();
        let common = self.common_type(&types, values.last().map_or(0, |last| place_of(last)));
        if let Some(common) = common.known() {
            for value in values {
                self.validate_literal(value, common);
            }
        }
        common
    }

    fn type_of_literal(&self, place: TokenIndex) -> ValueType {
        let word = self.source.word(place);
        if self.source.kind(place) == TokenKind::String {
            // A letter before the quote makes bits of it, or says something that the type does not.
            return match word.starts_with(['b', 'B', 'x', 'X', 'n', 'N']) {
                true => ValueType::Unknown,
                false => ValueType::Untyped,
            };
        }
        let name = match word.parse::<i64>() {
            Ok(number) if i32::try_from(number).is_ok() => "integer",
            Ok(_) => "bigint",
            Err(_) if word.parse::<f64>().is_ok() => "numeric",
            Err(_) => return ValueType::Unknown,
        };
        ValueType::Known(DataType::from(name))
    }
}

/// A token near the start of `expr`, for a message.
pub(crate) fn place_of(mut expr: &Expr) -> TokenIndex {
    loop {
        match expr {
            &(Expr::Literal(place) | Expr::Parameter(place)) => return place,
            Expr::Name(name) => return name.first,
            Expr::Call(call) if call.callee.place().is_some() => return call.tokens.start,
            _ => match expr.children().next() {
                Some(first) => expr = first,
                None => return 0,
            },
        }
    }
}
