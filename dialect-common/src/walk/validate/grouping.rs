//! Whether each column of a query that groups has one value for each group.

use hashbrown::HashSet;
use lineage_core::columns::QueryColumn;
use lineage_core::schema::{Index, ObjectId};
use lineage_core::scope::AliasRule;
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::dialect::FunctionClass;
use crate::syntax::{
    Call, Callee, Expr, GroupBy, Item, JoinCondition, OrderAndLimit, Select, TableKind, TableRef,
};
use crate::walk::Walker;

impl Walker<'_> {
    /// `SELECT id, name FROM t GROUP BY id` is valid only while id is the key of t. A view of PostgreSQL holds that key.
    pub(crate) fn validate_grouping(
        &mut self,
        select: &Select,
        tail: &OrderAndLimit,
        outputs: &[QueryColumn],
        keys: &[QueryColumn],
    ) {
        let is_aggregate = |item: &Item| {
            self.calls_any(&item.value.expr, |call, class| {
                call.over.is_none() && class == Some(FunctionClass::Aggregate)
            })
        };
        // Within a subquery or a routine, a name may be an outer one that has the same source.
        let is_outermost = self.frames.len() == 1 && self.variables.is_none();
        let written = match &select.group_by {
            _ if self.uses.is_none() => return,
            Some(GroupBy::Keys(written, None)) => &written[..],
            None if is_outermost && select.items.iter().any(is_aggregate) => &[],
            _ => return,
        };
        let mut grouped: HashSet<NodeId> = keys.iter().map(|key| key.value).collect();
        for key in written {
            if let Expr::Literal(place) = key.expr
                && let Ok(ordinal) = self.source.word(place).parse::<usize>()
            {
                grouped.extend(
                    outputs
                        .get(ordinal.wrapping_sub(1))
                        .map(|output| output.value),
                );
            }
        }
        let mut loose: Vec<NodeId> = outputs.iter().map(|output| output.value).collect();
        // In `SELECT lower(a) ... GROUP BY lower(a)`, the a is not loose. So expressions count only beside plain keys.
        let has_plain_keys = grouped.len() == written.len()
            && grouped
                .iter()
                .all(|&key| self.analysis.trace.as_leaf(key).is_some());
        if has_plain_keys {
            // A bare name in ORDER BY may be that of a select item.
            let order = tail.order_by.iter().filter(|key| match key.expr {
                Expr::Name(name) if name.parts == 1 => {
                    let key = self.label(name.first).key;
                    outputs.iter().all(|output| output.name.key != key)
                }
                _ => true,
            });
            let order: Vec<_> = order.collect();
            let values = select.items.iter().map(|item| &item.value);
            for value in values.chain(&select.having).chain(order) {
                self.add_loose_columns(&value.expr, &mut loose);
            }
        }
        // A column of an outer query is a constant here.
        let own: HashSet<NodeId> = self
            .scope
            .columns()
            .iter()
            .map(|column| column.value)
            .collect();
        loose.retain(|value| own.contains(value) && !grouped.contains(value));
        let grouped: HashSet<ObjectId> = grouped
            .iter()
            .filter_map(|&key| self.object_of_leaf(key))
            .collect();
        let is_certain = has_plain_keys
            && is_outermost
            && !self.rules.resolution.groups_loosely
            && self.rules.resolution.aliases_in_having == AliasRule::Hidden
            && select.joined_tables().into_iter().all(has_own_columns);
        let place = written
            .first()
            .or(select.items.first().map(|item| &item.value))
            .map_or(0, |first| first.tokens.start);
        for value in loose {
            if let Some(column) = self.object_of_leaf(value) {
                self.require_grouped_key(column, &grouped, is_certain, place);
            }
        }
    }

    /// Adds the columns of `expr` that no aggregate folds.
    fn add_loose_columns(&mut self, expr: &Expr, loose: &mut Vec<NodeId>) {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match expr {
                &Expr::Name(name) => loose.extend(self.peek_column(name)),
                Expr::Call(call) => {
                    // A function that is not known to be a scalar one may be an aggregate.
                    let is_scalar = match call.callee {
                        Callee::Written(name) => self
                            .built_in(name)
                            .is_some_and(|function| function.class == FunctionClass::Scalar),
                        Callee::Implied(_) => true,
                    };
                    if is_scalar && !call.has_aggregate_syntax {
                        pending.extend(&call.args);
                    }
                }
                _ => pending.extend(expr.children()),
            }
        }
    }

    fn require_grouped_key(
        &mut self,
        column: ObjectId,
        grouped: &HashSet<ObjectId>,
        is_certain: bool,
        place: TokenIndex,
    ) {
        let schema = &self.session.schema;
        let Some(table) = schema[column]
            .owner
            .filter(|&table| schema[table].has_known_keys())
        else {
            return;
        };
        let mut keys = schema.indexes(table);
        match self.rules.resolution.groups_loosely {
            true => keys.retain(|(_, index)| index.is_unique && index.is_plain()),
            false => keys = Vec::from_iter(schema.primary_key(table)),
        }
        let is_grouped =
            |index: &Index| index.columns.iter().all(|column| grouped.contains(column));
        match keys.iter().find(|(_, index)| is_grouped(index)) {
            Some(&(key, _)) => {
                self.grouping_keys.insert(key);
                self.note_use(key, place)
            }
            None => {
                let message = format!(
                    "{} is not in GROUP BY, and nor is a key of its table",
                    schema.describe(column)
                );
                match is_certain {
                    true => self.refuse(message, place),
                    false => self.suspect(message, place),
                }
            }
        }
    }

    /// Whether `expr`, outside its subqueries, has a call that `is_such`. That gets the class of a built-in function.
    pub(crate) fn calls_any(
        &self,
        expr: &Expr,
        is_such: impl Fn(&Call, Option<FunctionClass>) -> bool,
    ) -> bool {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            if let Expr::Call(call) = expr
                && let Callee::Written(name) = call.callee
                && is_such(call, self.built_in(name).map(|function| function.class))
            {
                return true;
            }
            pending.extend(expr.children());
        }
        false
    }
}

/// Whether each column of `table` is a stored one that no other stands for, as one of USING does.
fn has_own_columns(table: &TableRef) -> bool {
    match &table.kind {
        TableKind::Named(..) => true,
        TableKind::Joined(_, joins) => joins
            .iter()
            .all(|join| matches!(join.condition, JoinCondition::None | JoinCondition::On(_))),
        _ => false,
    }
}
