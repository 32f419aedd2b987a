//! What must still hold when a column gets another type: its values, its DEFAULT, and the CHECKs and indexes on it.
//!
//! The server keeps such an expression with all its casts. `CHECK (state = 'new')` on a text column is kept as
//! `state = 'new'::text`, and fails once state is an enum. On a varchar it is `state::text = ...`, and does not.

use std::sync::Arc;

use lineage_core::data_type::DataType;
use lineage_core::schema::{Argument, Code, ObjectClass, ObjectId};
use lineage_core::span::TokenIndex;
use lineage_core::typing::{Conversion, Overload, ValueType};

use super::calls::{Meanings, Operand};
use crate::syntax::{AlterAction, Expr, Ident, Spanned};
use crate::walk::Walker;
use crate::walk::stored::Target;

/// A call, in an expression that the server keeps, which takes at least one column with no cast.
#[derive(Clone)]
pub(super) struct ColumnUse {
    meanings: Meanings,
    /// Each argument's type, with the column that it is.
    arguments: Vec<(DataType, Option<ObjectId>)>,
}

/// The [`Code`] of a DEFAULT: the type of its value. One that has none is of its column's type.
struct DefaultType(DataType);

impl Walker<'_> {
    /// Types an expression of a table's definition, whose columns are in scope. The next object keeps what it needs.
    pub(crate) fn type_kept_expression(&mut self, expr: &Expr) {
        if self.rules.schema.has_strict_types() {
            self.types.column_uses = Some(Vec::new());
            // A check has typed it already, and has its faults.
            let refusals = self.analysis.refusals.len();
            self.types.of_expressions.clear();
            self.type_of(expr);
            self.analysis.refusals.truncate(refusals);
            let uses = self.types.column_uses.take();
            self.types.uses_to_keep.extend(uses.into_iter().flatten());
        }
    }

    /// Says that no object keeps the last expression, as with the USING of a change of type.
    pub(crate) fn forget_column_uses(&mut self) {
        self.types.uses_to_keep.clear();
    }

    /// What an object of this class keeps of the expressions since the last object.
    pub(crate) fn take_column_uses(&mut self, class: ObjectClass) -> Option<Code> {
        let uses = std::mem::take(&mut self.types.uses_to_keep);
        let keeps =
            matches!(class, ObjectClass::Constraint | ObjectClass::Index) && !uses.is_empty();
        keeps.then(|| Arc::new(uses) as Code)
    }

    pub(super) fn note_column_uses(
        &mut self,
        meanings: &Meanings,
        overload: &Overload,
        operands: &[Operand],
    ) {
        if self.types.column_uses.is_none() {
            return;
        }
        let mut arguments = Vec::new();
        for (operand, wanted) in operands.iter().zip(&overload.takes) {
            let is_uncast = operand
                .value_type
                .known()
                .is_some_and(|given| given.without_modifier() == *wanted);
            let leaf = match operand.expr {
                Some(&Expr::Name(name)) if is_uncast => self.peek_column(name),
                _ => None,
            };
            arguments.push((
                wanted.clone(),
                leaf.and_then(|leaf| self.object_of_leaf(leaf)),
            ));
        }
        if let Some(uses) = &mut self.types.column_uses
            && arguments.iter().any(|(_, column)| column.is_some())
        {
            uses.push(ColumnUse {
                meanings: meanings.clone(),
                arguments,
            });
        }
    }

    /// Judges the DEFAULT or the expression `value` of the column `id`. Returns what a DEFAULT keeps.
    pub(crate) fn type_column_value(&mut self, id: ObjectId, value: &Spanned) -> Option<Code> {
        let schema = &self.session.schema;
        let wanted = schema.column_of(id)?.data_type.clone()?;
        let receiver = schema.describe(id);
        let kept = self.within_level(|walker| {
            walker.validate_value(
                &value.expr,
                &wanted,
                Conversion::Assignment,
                &receiver,
                value.tokens.start,
            );
            match walker.type_of(&value.expr) {
                ValueType::Known(own) => Some(own),
                ValueType::Untyped | ValueType::Unknown => None,
            }
        });
        kept.map(|data_type| Arc::new(DefaultType(data_type)) as Code)
    }

    /// Judges the values that the columns of `table` get from the new types in `actions`, before any of those is applied.
    pub(crate) fn validate_retypes(&mut self, table: &Target, actions: &[AlterAction]) {
        if !self.session.has_journal() || !self.rules.schema.has_strict_types() {
            return;
        }
        for action in actions {
            let &AlterAction::Retype {
                column,
                to: written,
                ref using,
            } = action
            else {
                continue;
            };
            let name = self.text_of(column);
            // DROP DEFAULT comes before a change of type wherever it stands, and SET DEFAULT after.
            let drops_default = |other: &AlterAction| matches!(other, &AlterAction::SetDefault(other, None) if self.text_of(other) == name);
            let keeps_default = !actions.iter().any(drops_default);
            if let Some(wanted) = self.resolve_type(written).data_type {
                self.validate_retype(table, column, wanted, using.as_ref(), keeps_default);
            }
        }
    }

    fn validate_retype(
        &mut self,
        table: &Target,
        column: Ident,
        wanted: DataType,
        using: Option<&Spanned>,
        keeps_default: bool,
    ) {
        let id = self.column_object(table, column);
        let schema = &self.session.schema;
        let old = schema
            .column_of(id)
            .filter(|old| !old.generated)
            .and_then(|old| old.data_type.clone());
        let name = schema.describe(id);
        if let Some(&default) = schema
            .parts(id, ObjectClass::Default)
            .first()
            .filter(|_| keeps_default)
        {
            let kept = schema[default]
                .code
                .clone()
                .and_then(|code| code.downcast::<DefaultType>().ok());
            let given = kept.map(|kept| kept.0.clone()).or(old.clone()).into();
            self.validate_conversion(
                &given,
                &wanted,
                Conversion::Assignment,
                &format!("the default of {name}"),
                column,
            );
        }
        match using {
            None => self.validate_conversion(
                &old.into(),
                &wanted,
                Conversion::Assignment,
                &format!("with no USING, {name}"),
                column,
            ),
            Some(using) => self.within_level(|walker| {
                walker.show_target(table, &[]);
                walker.validate_value(
                    &using.expr,
                    &wanted,
                    Conversion::Assignment,
                    &name,
                    using.tokens.start,
                );
            }),
        }
    }

    /// Judges the CHECKs and indexes of `table` against the types that its columns have now.
    pub(crate) fn validate_column_uses(&mut self, table: ObjectId, place: TokenIndex) {
        let schema = &self.session.schema;
        for part in [ObjectClass::Constraint, ObjectClass::Index]
            .map(|class| schema.parts(table, class))
            .concat()
        {
            let code = self.session.schema[part].code.clone();
            for each in code
                .and_then(|code| code.downcast::<Vec<ColumnUse>>().ok())
                .iter()
                .flat_map(|uses| uses.iter())
            {
                let schema = &self.session.schema;
                let argument = |(kept, column): &(DataType, Option<ObjectId>)| match column {
                    // A copy that LIKE has made still names the columns of its original.
                    Some(column) => Argument::from(
                        schema
                            .column(table, schema[*column].name.table())
                            .and_then(|now| now.data_type.clone()),
                    ),
                    None => Argument::from(Some(kept.clone())),
                };
                let arguments: Vec<Argument> = each.arguments.iter().map(argument).collect();
                let context = format!("in {}: ", schema.describe(part));
                self.resolve_or_refuse(&each.meanings, &arguments, &context, place);
            }
        }
    }
}
