//! Whether values fit the columns that get them or are compared with them.
//!
//! Only what is plain counts: a column, a cast or a literal. The types of other expressions are not known.

use hashbrown::HashSet;
use lineage_core::catalog::Column;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::data_type::{DataType, TypeFamily};
use lineage_core::schema::{ArgumentType, Definition, RefusalKind, RowEvent, TypeDefinition};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::lex::TokenKind;
use crate::syntax::{Body, Expr, InfixKind, Insert, InsertRows, Query, Spanned};
use crate::walk::Walker;
use crate::walk::routine::RowWrite;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// Judges a write that has reached the table `target`, after views and triggers.
    pub(crate) fn validate_write(
        &mut self,
        target: &Target,
        write: &RowWrite,
        has_before_trigger: bool,
    ) {
        let Some(table) = self
            .table_with_known_keys(target)
            .filter(|_| !self.is_in_key_action)
        else {
            return;
        };
        let &RowWrite {
            event,
            place,
            ref columns,
            ..
        } = write;
        if matches!(event, RowEvent::Update | RowEvent::Delete) {
            self.validate_replica_identity(table, event, place);
        }
        if event != RowEvent::Insert {
            return;
        }
        // A trigger may give the value in a way that is not followed, or keep the row out.
        let kind = match self.surely_inserts && !has_before_trigger {
            true => RefusalKind::Invalid,
            false => RefusalKind::Suspected,
        };
        let given: HashSet<NodeId> = columns.iter().map(|&(leaf, _)| leaf).collect();
        let listed = self.session.schema[table]
            .columns()
            .cloned()
            .unwrap_or_default();
        for column in listed
            .iter()
            .filter(|column| self.is_required(column))
            .collect::<Vec<_>>()
        {
            let name = self.analysis.column_label(&column.name);
            if !given.contains(&self.analysis.trace.column(target.id, name)) {
                let table = &self.session.schema[table].name;
                let message = format!(
                    "{table}.{} {}has no default, but gets no value",
                    column.name,
                    if column.default_dropped {
                        ""
                    } else {
                        "is NOT NULL and "
                    }
                );
                self.analysis.refuse(kind, message, place);
            }
        }
    }

    /// Judges each value of an INSERT against the column that it fills.
    pub(crate) fn validate_inserted(&mut self, insert: &Insert, filled: &[(QueryColumn, NodeId)]) {
        if !self.session.has_journal() {
            return;
        }
        let has_rows = match &insert.rows {
            InsertRows::Query(query) => matches!(query.body, Body::Values(_)),
            InsertRows::Defaults | InsertRows::Set(_) => true,
        };
        self.surely_inserts = has_rows && !insert.drops_duplicates;
        let InsertRows::Query(query) = &insert.rows else {
            return;
        };
        let Query {
            body: Body::Values(rows),
            ..
        } = query
        else {
            for &(column, value) in filled {
                let given = self.type_of_value(value);
                self.validate_type_given(column.value, given, insert.table.place);
            }
            return;
        };
        for row in rows.iter().filter(|row| row.values.len() == filled.len()) {
            for (value, &(column, _)) in row.values.iter().zip(filled) {
                self.validate_assigned(column.value, value);
            }
        }
    }

    /// Judges `value`, which the column whose leaf is `leaf` gets.
    pub(crate) fn validate_assigned(&mut self, leaf: NodeId, value: &Spanned) {
        if !self.session.has_journal() || matches!(value.expr, Expr::Default) {
            return;
        }
        let place = value.tokens.start;
        let Some((column, name)) = self.stored_column(leaf) else {
            return;
        };
        // NULL makes MySQL count on.
        if matches!(value.expr, Expr::Null) && column.not_null && !column.identity {
            self.suspect(format!("{name} is NOT NULL"), place);
        }
        if let Some(data_type) = &column.data_type {
            self.validate_literal(&value.expr, data_type, true);
        }
        let given = self.known_type_of(&value.expr);
        self.validate_type_given(leaf, given, place);
    }

    /// Judges the operands of a comparison or a sum, and a literal under a cast.
    pub(crate) fn validate_operands(&mut self, expr: &Expr) {
        if !self.session.has_journal() || self.rules.resolution.converts_freely {
            return;
        }
        match expr {
            Expr::Chain(chain) => {
                let (operator, right) = &chain.rest[0];
                let is_arithmetic = matches!(
                    operator.kind,
                    InfixKind::Add | InfixKind::Subtract | InfixKind::Multiply | InfixKind::Divide
                );
                if is_arithmetic {
                    self.validate_pair(
                        &chain.first,
                        right,
                        operator.tokens.start,
                        &[TypeFamily::Text, TypeFamily::Boolean],
                    );
                } else if operator.kind.is_comparison() {
                    self.validate_comparison(&chain.first, right, operator.tokens.start);
                }
            }
            Expr::InList(list) => {
                for value in &list.values {
                    if let &Expr::Literal(place) = value {
                        self.validate_comparison(&list.operand, value, place);
                    }
                }
            }
            Expr::Cast(operand, written) if matches!(**operand, Expr::Literal(_)) => {
                if let Some(data_type) = self.resolve_type(*written).data_type {
                    self.validate_literal(operand, &data_type, false);
                }
            }
            _ => {}
        }
    }

    /// Judges the columns of two arms of a set operation.
    pub(crate) fn validate_arms(
        &mut self,
        first: &QueryRelation,
        other: &QueryRelation,
        place: TokenIndex,
    ) {
        if first.columns.len() == other.columns.len() {
            let pairs = first.columns.iter().zip(other.columns.iter());
            self.validate_matched(pairs.map(|(left, right)| [left.value, right.value]), place);
        }
    }

    /// Judges pairs of values that the server compares or stacks: the two sides of USING, or two arms of a UNION.
    pub(crate) fn validate_matched(
        &mut self,
        pairs: impl Iterator<Item = [NodeId; 2]>,
        place: TokenIndex,
    ) {
        if !self.session.has_journal() || self.rules.resolution.converts_freely {
            return;
        }
        for pair in pairs {
            if let [Some(left), Some(right)] = pair.map(|value| self.type_of_value(value))
                && !self.are_comparable(&left, &right)
            {
                self.suspect(format!("{left} cannot be matched with {right}"), place);
            }
        }
    }

    fn validate_comparison(&mut self, left: &Expr, right: &Expr, place: TokenIndex) {
        let types = [left, right].map(|operand| self.known_type_of(operand));
        match types {
            [Some(left), Some(right)] if !self.are_comparable(&left, &right) => {
                self.suspect(format!("{left} cannot be compared with {right}"), place)
            }
            [Some(data_type), None] => self.validate_literal(right, &data_type, false),
            [None, Some(data_type)] => self.validate_literal(left, &data_type, false),
            _ => {}
        }
    }

    /// Suspects an operator that has an operand of one of the `unfit` families.
    fn validate_pair(
        &mut self,
        left: &Expr,
        right: &Expr,
        place: TokenIndex,
        unfit: &[TypeFamily],
    ) {
        // `jsonb - text` takes a key away.
        if let [Some(left), Some(right)] = [left, right].map(|operand| self.known_type_of(operand))
            && left.family() != TypeFamily::Other
            && (unfit.contains(&left.family()) || unfit.contains(&right.family()))
        {
            let operator = self.source.word(place);
            self.suspect(
                format!("there is no operator {left} {operator} {right}"),
                place,
            );
        }
    }

    /// A generated column takes no value. PostgreSQL converts anything to a string, and a string to nothing.
    fn validate_type_given(&mut self, leaf: NodeId, given: Option<DataType>, place: TokenIndex) {
        let Some((column, name)) = self.stored_column(leaf) else {
            return;
        };
        if column.generated {
            return self.refuse(format!("{name} is generated, and takes no value"), place);
        }
        if let (Some(wanted), Some(given)) = (column.data_type, given)
            && !self.rules.resolution.converts_freely
            && wanted.family() != TypeFamily::Text
            && !self.are_comparable(&wanted, &given)
        {
            self.suspect(
                format!("{name} is of the type {wanted}, and gets {given}"),
                place,
            );
        }
    }

    /// A string that stands for a number must be one, and one that stands for an enum must be among its labels.
    fn validate_literal(&mut self, value: &Expr, data_type: &DataType, is_stored: bool) {
        let &Expr::Literal(place) = value else {
            return;
        };
        if self.source.kind(place) != TokenKind::String {
            return;
        }
        let text = self.source.string(place);
        let schema = &self.session.schema;
        let id = schema
            .object_of_type(data_type)
            .filter(|_| data_type.element().is_none());
        // The text stays out of the message, since it may be a secret.
        if let Some(Definition::Type(TypeDefinition::Enum(labels))) =
            id.map(|id| &schema[id].definition)
        {
            if !labels.iter().any(|label| *label == text) {
                self.refuse(
                    format!("the string is no value of the enum {data_type}"),
                    place,
                );
            }
            if let Some(id) = id {
                self.require_committed_label(id, &text, place);
            }
            return;
        }
        let is_wrong = match data_type.family() {
            TypeFamily::Integer | TypeFamily::Fraction => text.trim().parse::<f64>().is_err(),
            _ if data_type.as_str().starts_with("enum(") => {
                let label = format!("'{}'", text.replace('\'', "''")).to_lowercase();
                is_stored && !data_type.as_str().to_lowercase().contains(&label)
            }
            _ => false,
        };
        if is_wrong {
            self.suspect(
                format!(
                    "the string is no value of the type {}",
                    data_type.without_modifier()
                ),
                place,
            );
        }
    }

    /// Whether the server has an operator or an implicit cast between two types, for all that is known.
    pub(super) fn are_comparable(&self, a: &DataType, b: &DataType) -> bool {
        let schema = &self.session.schema;
        let is_open = |data_type: &DataType| data_type.family() == TypeFamily::Any;
        is_open(a) || is_open(b) || schema.can_refer(a, b) || schema.can_refer(b, a)
    }

    /// MySQL gives an enum that has no DEFAULT its first value.
    fn is_required(&self, column: &Column) -> bool {
        let is_listed_enum = |data_type: &DataType| data_type.as_str().starts_with("enum(");
        self.session.schema.needs_value(column)
            && !column.data_type.as_ref().is_some_and(is_listed_enum)
    }

    pub(super) fn known_type_of(&mut self, expr: &Expr) -> Option<DataType> {
        match expr {
            Expr::Name(_) | Expr::Literal(_) | Expr::Boolean(_) | Expr::Cast(..) => {
                match self.type_of(expr) {
                    ArgumentType::Known(data_type) => Some(data_type),
                    ArgumentType::Unknown | ArgumentType::Untyped => None,
                }
            }
            _ => None,
        }
    }

    /// The stored column whose leaf is `leaf`, with its full name.
    fn stored_column(&mut self, leaf: NodeId) -> Option<(Column, String)> {
        let id = self.object_of_leaf(leaf)?;
        let schema = &self.session.schema;
        Some((schema.column_of(id)?.clone(), schema.describe(id)))
    }
}
