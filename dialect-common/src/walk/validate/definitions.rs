//! What servers ask of new columns, indexes, partitions and triggers, beyond what the schema itself refuses.

use lineage_core::schema::{ObjectClass, ObjectId, PartitionBound};
use lineage_core::span::{TokenIndex, Tokens};

use crate::dialect::FunctionTraits;
use crate::syntax::{AlterAction, AlterRelation, Callee, ColumnDef, Expr, Spanned, TriggerDef};
use crate::walk::Walker;

impl Walker<'_> {
    pub(crate) fn validate_column(&mut self, column: &ColumnDef) {
        if self.session.has_journal() {
            let fault = self
                .dialect
                .restrictions()
                .column_fault(self.source, column);
            self.refuse_for(fault, column.name);
        }
    }

    /// A CHECK, a default or a generated value has no subquery. One that `is_kept` must come out the same each time.
    pub(crate) fn validate_row_expression(&mut self, expression: &Spanned, is_kept: bool) {
        if !self.session.has_journal() {
            return;
        }
        let place = expression.tokens.start;
        let mut pending = vec![&expression.expr];
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::Subquery(..) | Expr::In { .. } => {
                    return self.refuse(
                        "an expression of a table can have no subquery".into(),
                        place,
                    );
                }
                Expr::Call(call) if is_kept => {
                    if let Callee::Written(name) = call.callee
                        && let Some(FunctionTraits::CLOCK | FunctionTraits::CHANCE) =
                            self.function_traits(name, call.args.len())
                    {
                        let message = format!(
                            "{} does not always give the same result",
                            self.source.shown(name)
                        );
                        return self.refuse(message, place);
                    }
                }
                _ => {}
            }
            pending.extend(expr.children());
        }
    }

    pub(crate) fn validate_index(&mut self, id: ObjectId, place: TokenIndex) {
        let schema = &self.session.schema;
        if let Some(index) = schema[id].index().filter(|_| self.session.has_journal()) {
            let fault = self.dialect.restrictions().index_fault(schema, index);
            self.refuse_for(fault, place);
        }
    }

    /// Judges the actions of `alter` against the columns that `table` has before them.
    pub(crate) fn validate_actions(&mut self, table: ObjectId, alter: &AlterRelation) {
        if !self.session.has_journal() {
            return;
        }
        for action in &alter.actions {
            let restrictions = self.dialect.restrictions();
            let fault = restrictions.action_fault(self.source, self.session, table, action);
            self.refuse_for(fault, alter.name.first);
        }
    }

    /// Judges the indexes on each column that `alter` has stated anew.
    pub(crate) fn validate_changed_indexes(&mut self, table: ObjectId, alter: &AlterRelation) {
        if !self.session.has_journal() {
            return;
        }
        for action in &alter.actions {
            let AlterAction::Redefine(_, column) = action else {
                continue;
            };
            let schema = &mut self.session.schema;
            let changed = schema.column_id(table, &self.source.identifier(column.name));
            let mut indexes = schema.parts(table, ObjectClass::Index);
            indexes.retain(|&id| {
                schema[id]
                    .index()
                    .is_some_and(|index| index.columns.contains(&changed))
            });
            for index in indexes {
                self.validate_index(index, column.name);
            }
        }
    }

    /// Each bare name in `PARTITION BY RANGE (a, b)` is a column.
    pub(crate) fn validate_partition_key(&mut self, table: ObjectId, key: Tokens) {
        let source = self.source;
        if !self.session.has_journal() || source.word(key.start) != "(" {
            return;
        }
        let end = source.closing(key.start);
        for place in source
            .outside_brackets(key.start + 1)
            .take_while(|&place| place < end)
        {
            if source.kind(place).is_name()
                && matches!(source.word(place - 1), "(" | ",")
                && matches!(source.word(place + 1), ")" | ",")
            {
                self.require_part(table, ObjectClass::Column, place);
            }
        }
    }

    pub(crate) fn validate_bound(
        &mut self,
        table: ObjectId,
        bound: &PartitionBound,
        place: TokenIndex,
    ) {
        let schema = &self.session.schema;
        if self.session.has_journal() && schema.is_empty_bound(table, bound) {
            self.refuse(format!("{} would take no rows", schema[table].name), place);
        } else if self.session.has_journal()
            && let Some(other) = schema.overlapped_partition(table, bound)
        {
            self.refuse(
                format!(
                    "{} would overlap {}",
                    schema[table].name, schema[other].name
                ),
                place,
            );
        }
    }

    /// `function` is the one that `trigger` runs, if the schema has it.
    pub(crate) fn validate_trigger(
        &mut self,
        table: ObjectId,
        trigger: &TriggerDef,
        function: Option<ObjectId>,
    ) {
        if !self.session.has_journal() {
            return;
        }
        let schema = &self.session.schema;
        let fault = self
            .dialect
            .restrictions()
            .trigger_fault(self.source, schema, table, trigger);
        self.refuse_for(fault, trigger.table.first);
        let Some((name, arguments)) = &trigger.function else {
            return;
        };
        if let Some(function) = function {
            let object = &self.session.schema[function];
            let returns = object
                .routine()
                .and_then(|routine| routine.returns.as_ref());
            if returns.is_some_and(|returns| !matches!(returns.as_str(), "trigger" | "opaque")) {
                self.refuse(
                    format!("{} does not return a trigger", object.name),
                    name.first,
                );
            }
            return;
        }
        let arguments: Vec<String> = arguments
            .iter()
            .map(|&argument| self.text_of(argument))
            .collect();
        let parts: Vec<String> = name.places().map(|part| self.text_of(part)).collect();
        if self
            .dialect
            .built_in_trigger(&self.text_of(name.last()), &arguments)
            .is_none()
        {
            let earlier = self.analysis.refusals.len();
            self.refuse_missing(ObjectClass::Function, *name);
            self.doubt_missing_since(earlier, &parts);
        }
    }

    fn refuse_for(&mut self, fault: Option<String>, place: TokenIndex) {
        if let Some(message) = fault {
            self.refuse(message, place);
        }
    }
}
