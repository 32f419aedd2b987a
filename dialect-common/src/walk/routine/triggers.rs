//! A write, with all that it sets off: rules, then triggers before it or instead of it, and then those after it.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns};
use lineage_core::result::{BodyKind, EdgeKind};
use lineage_core::routine::{Leaf, LeafPart, Value};
use lineage_core::schema::{Definition, ObjectClass, ObjectId, RowEvent, Schema, Timing, Trigger};
use lineage_core::scope::NameMatch;
use lineage_core::span::TokenIndex;
use lineage_core::symbol::Label;
use lineage_core::trace::{Input, NodeId, Part};

use super::arguments::Passed;
use super::call::Returned;
use super::code::{RoutineBody, RoutineCode};
use super::summary::{Invocation, holder_of_body, routine_name};
use crate::walk::Walker;
use crate::walk::dml::insert::Filled;
use crate::walk::stored::Target;

/// What one statement, or one clause of it, does to the rows of a table.
#[derive(Clone)]
pub(crate) struct RowWrite {
    pub event: RowEvent,
    /// Each leaf of the table that is assigned, with its value.
    pub columns: Vec<(NodeId, NodeId)>,
    /// What decides the rows.
    pub rows: NodeId,
    pub place: TokenIndex,
}

/// A trigger that a write fires.
struct Fired {
    id: ObjectId,
    trigger: Trigger,
    /// It is on a partition or a child, so it fires only for the rows that lie there.
    is_for_some_rows: bool,
}

impl Walker<'_> {
    /// Records `write`, and all that it sets off.
    pub(crate) fn write_rows(&mut self, target: &Target, mut write: RowWrite) {
        for (leaf, value) in &mut write.columns {
            *value = self.stored_value(*leaf, *value);
        }
        let Some(table) = self
            .session
            .schema
            .find_relation(self.analysis.trace.stored(target.id))
        else {
            return self.analysis.write(target.id, write.columns, write.rows);
        };
        // The table comes first among those that are written.
        self.analysis.write(target.id, [], NodeId::CONSTANT);
        if self.apply_rules(target, table, &write) {
            return;
        }
        let fired = self.fired_triggers(table, &write);
        let mut is_replaced = false;
        for each in fired
            .iter()
            .filter(|each| each.trigger.timing != Timing::After)
        {
            is_replaced |= self.fire_before(target, each, &mut write, is_replaced);
        }
        if !is_replaced && !self.write_through_view(target, table, &write) {
            let has_before = fired
                .iter()
                .any(|each| each.trigger.timing == Timing::Before);
            self.validate_write(target, &write, has_before);
            self.analysis
                .write(target.id, write.columns.iter().copied(), write.rows);
            self.follow_foreign_keys(table, &write);
        }
        for each in fired
            .iter()
            .filter(|each| each.trigger.timing == Timing::After)
        {
            if !is_replaced || !each.trigger.is_per_row {
                self.fire(target, each.id, &write);
            }
        }
    }

    /// What an INSERT of `filled` proposes for an upsert, which is the row as the triggers before it leave it.
    pub(crate) fn after_triggers(
        &mut self,
        target: &Target,
        filled: &Filled,
        place: TokenIndex,
    ) -> Filled {
        let stored = self.analysis.trace.stored(target.id);
        let Some(table) = self.session.schema.find_relation(stored) else {
            return filled.clone();
        };
        let mut write = RowWrite {
            event: RowEvent::Insert,
            columns: filled
                .iter()
                .map(|(column, value)| (column.value, *value))
                .collect(),
            rows: NodeId::CONSTANT,
            place,
        };
        let mut fired = self.fired_triggers(table, &write);
        fired.retain(|each| each.trigger.timing == Timing::Before && each.trigger.is_per_row);
        if fired.is_empty() {
            return filled.clone();
        }
        for each in &fired {
            self.fire_before(target, each, &mut write, false);
        }
        // A row alias names the listed columns by position, so those stay first.
        let mut columns: Vec<QueryColumn> = filled.iter().map(|&(column, _)| column).collect();
        for column in target.relation.listed() {
            if columns.iter().all(|listed| listed.value != column.value) {
                columns.push(column);
            }
        }
        let mut proposed = Vec::new();
        for column in columns {
            let values = write
                .columns
                .iter()
                .filter(|&&(leaf, _)| leaf == column.value);
            let inputs = values.map(|&(_, value)| Input::new(value, EdgeKind::Identity));
            proposed.push((column, self.analysis.trace.value(None, inputs)));
        }
        proposed
    }

    /// Lists the trigger `id` and its function among the statement's calls. Returns whether its body can be read.
    pub(super) fn note_trigger(&mut self, id: ObjectId, place: TokenIndex) -> bool {
        if self.analysis.defined != Some(id) && !self.note_routine(id, place) {
            return false;
        }
        match holder_of_body(self.session, id) {
            Some(holder) => holder == id || self.note_routine(holder, place),
            None => {
                if let Some(RoutineBody::OfFunction(parts)) =
                    RoutineCode::of(&self.session.schema, id)
                        .as_ref()
                        .map(|code| &code.body)
                {
                    self.analysis.note_call(
                        &parts.iter().cloned().collect(),
                        BodyKind::Unknown,
                        place,
                    );
                }
                let name = routine_name(&self.session.schema, id);
                self.gap_in_call(
                    &name,
                    "the trigger's function is not defined, so it is not analysed",
                    place,
                );
                false
            }
        }
    }

    /// The column `name` of `table`, whose value is its leaf.
    pub(super) fn column_named(&mut self, table: &Target, name: Label) -> Option<QueryColumn> {
        let found = NameMatch::among(&table.relation.columns, name.key, 0)?;
        Some(self.analysis.pick(found.candidates[0], name))
    }

    /// Runs the rules for `write`. Returns whether they take its place.
    fn apply_rules(&mut self, target: &Target, table: ObjectId, write: &RowWrite) -> bool {
        let mut is_replaced = false;
        for id in self.session.schema.parts(table, ObjectClass::Rule) {
            if let Definition::Rule(rule) = &self.session.schema[id].definition
                && rule.event == Some(write.event)
            {
                is_replaced |= rule.replaces_statement;
                self.fire(target, id, write);
            }
        }
        is_replaced
    }

    /// Fires a trigger that can change the row or keep it from being written. Returns whether it does the latter.
    fn fire_before(
        &mut self,
        target: &Target,
        fired: &Fired,
        write: &mut RowWrite,
        is_replaced: bool,
    ) -> bool {
        let is_instead = fired.trigger.timing == Timing::InsteadOf;
        if is_replaced && !is_instead {
            return false;
        }
        let Some((result, returned)) = self.fire(target, fired.id, write) else {
            return is_instead;
        };
        if is_instead || !fired.trigger.is_per_row {
            return is_instead;
        }
        let has_condition = RoutineCode::of(&self.session.schema, fired.id)
            .is_some_and(|code| code.firing.condition.is_some());
        let is_certain = !fired.is_for_some_rows && !has_condition;
        let Some(result) = result else {
            // It returns NULL whatever the row, or always fails.
            return is_certain;
        };
        write.rows = self.analysis.trace.value(
            None,
            [write.rows, returned.relation.rows].map(Input::influences_of),
        );
        if write.event == RowEvent::Delete {
            return false;
        }
        for given in changed_columns(&result, &returned.relation.columns) {
            let Some(column) = self.column_named(target, given.name) else {
                continue;
            };
            write
                .columns
                .retain(|&(leaf, _)| !is_certain || leaf != column.value);
            write.columns.push((column.value, given.value));
        }
        false
    }

    /// Runs a trigger or a rule, if it can be read. Returns the row that it gives, if any, and what the call does.
    fn fire(
        &mut self,
        target: &Target,
        id: ObjectId,
        write: &RowWrite,
    ) -> Option<(Option<Value>, Returned)> {
        if !self.note_trigger(id, write.place) {
            return None;
        }
        let invocation = Invocation {
            event: Some(write.event),
            ..Invocation::default()
        };
        let summary = self.summary_of(id, invocation);
        let holder = holder_of_body(self.session, id).unwrap_or(id);
        self.report_gaps(
            &routine_name(&self.session.schema, holder),
            &summary,
            write.place,
        );
        let arguments = [
            self.new_row(target, write),
            self.old_row(target, write.event),
        ];
        self.analysis.note_reads(&summary);
        let returned = self.within_level(|walker| {
            walker.rows().evaluate(write.rows);
            walker.apply_summary(&summary, &arguments, write.place)
        });
        // Where a body has a gap, it may return the row after all.
        let unread = (!summary.diagnostics.is_empty()).then(|| Value::Row(Vec::new()));
        Some((summary.result.clone().or(unread), returned))
    }

    /// NEW: what is assigned, and for the rest what the table has. An INSERT leaves those NULL that have no default.
    fn new_row(&mut self, target: &Target, write: &RowWrite) -> Passed {
        let described = self
            .session
            .schema
            .relation(self.analysis.trace.stored(target.id))
            .columns
            .unwrap_or_default();
        let mut columns = target.relation.columns.to_vec();
        for &(leaf, _) in &write.columns {
            if let Some((_, Part::Column(name))) = self.analysis.trace.as_leaf(leaf)
                && columns.iter().all(|column| column.value != leaf)
            {
                let name = self.analysis.trace.symbols.get(name).to_owned();
                columns.push(QueryColumn::local(self.analysis.column_label(&name), leaf));
            }
        }
        for (position, column) in columns.iter_mut().enumerate() {
            let trace = &self.analysis.trace;
            let is_own = |leaf| {
                leaf == column.value
                    || (column.is_unknown()
                        && matches!(trace.as_leaf(leaf), Some((_, Part::Ordinal(_)))))
            };
            let assigned = write.columns.iter().filter(|&&(leaf, _)| is_own(leaf));
            let inputs: Vec<Input> = assigned
                .map(|&(_, value)| Input::new(value, EdgeKind::Identity))
                .collect();
            let is_filled = described
                .get(position)
                .is_some_and(|column| column.generated || column.has_default);
            let keeps =
                write.event == RowEvent::Update || (write.event == RowEvent::Insert && is_filled);
            // A generated column takes no value, though a short list or DEFAULT seems to give it one.
            let is_generated = described
                .get(position)
                .is_some_and(|column| column.generated);
            if !keeps || !(inputs.is_empty() || is_generated) {
                let value = self.analysis.trace.value(None, inputs);
                *column = if column.is_unknown() {
                    self.analysis.unknown_columns(value, None)
                } else {
                    QueryColumn { value, ..*column }
                };
            }
        }
        self.passed_row(Rc::new(columns.into()))
    }

    fn old_row(&mut self, target: &Target, event: RowEvent) -> Passed {
        match event {
            RowEvent::Update | RowEvent::Delete => self.passed_row(target.relation.columns.clone()),
            RowEvent::Insert | RowEvent::Truncate => NodeId::CONSTANT.into(),
        }
    }

    /// The triggers that `write` fires, in order. A partition has the row triggers of the tables that it is a part of.
    fn fired_triggers(&mut self, table: ObjectId, write: &RowWrite) -> Vec<Fired> {
        if self.is_in_key_action && !self.rules.routines.key_actions_fire_triggers {
            return Vec::new();
        }
        let schema = &self.session.schema;
        let is_partition = |id: ObjectId| {
            schema[id]
                .relation()
                .is_some_and(|relation| relation.is_partition)
        };
        let mut tables = vec![(table, false)];
        if is_partition(table) {
            tables.extend(
                schema
                    .ancestors(table)
                    .into_iter()
                    .map(|ancestor| (ancestor, false)),
            );
        }
        // A row that is inserted into a parent stays there, unless its children are partitions.
        let below = schema.descendants(table).into_iter();
        tables.extend(
            below
                .filter(|&child| write.event != RowEvent::Insert || is_partition(child))
                .map(|child| (child, true)),
        );
        let mut fired = Vec::new();
        for &(owner, is_for_some_rows) in &tables {
            for id in schema.parts(owner, ObjectClass::Trigger) {
                let Definition::Trigger(trigger) = &schema[id].definition else {
                    continue;
                };
                let is_assigned = |&column: &ObjectId| {
                    write
                        .columns
                        .iter()
                        .any(|&(leaf, _)| self.is_leaf_of(leaf, column))
                };
                let has_column = write.event != RowEvent::Update
                    || trigger.columns.is_empty()
                    || trigger.columns.iter().any(is_assigned);
                if trigger.events.contains(&write.event)
                    && has_column
                    && (owner == table || trigger.is_per_row)
                {
                    fired.push(Fired {
                        id,
                        trigger: trigger.clone(),
                        is_for_some_rows,
                    });
                }
            }
        }
        if self.rules.routines.triggers_fire_by_name {
            fired.sort_by_key(|each| (each.trigger.is_per_row, schema[each.id].name.table()));
        } else {
            fired = in_declared_order(fired, schema);
        }
        // A summary that has this write must hear of a trigger that one of those tables gets later.
        let names: Vec<_> = tables
            .iter()
            .map(|&(owner, _)| schema[owner].name.clone())
            .collect();
        for name in names {
            self.session.watch(name.table());
        }
        fired
    }

    /// Whether `leaf` has the name of the column `id`.
    pub(super) fn is_leaf_of(&self, leaf: NodeId, id: ObjectId) -> bool {
        let trace = &self.analysis.trace;
        let name = self.session.schema[id].name.table();
        matches!(trace.as_leaf(leaf), Some((_, Part::Column(own))) if self.session.naming().same_column(trace.symbols.get(own), name))
    }
}

/// By creation, except where one PRECEDES or FOLLOWS another.
fn in_declared_order(created: Vec<Fired>, schema: &Schema) -> Vec<Fired> {
    let mut ordered: Vec<Fired> = Vec::with_capacity(created.len());
    for fired in created {
        let neighbour =
            RoutineCode::of(schema, fired.id).and_then(|code| code.firing.neighbour.clone());
        let position = neighbour.and_then(|(precedes, name)| {
            let other = ordered
                .iter()
                .position(|other| schema[other.id].name.table().eq_ignore_ascii_case(&name))?;
            Some(other + usize::from(!precedes))
        });
        ordered.insert(position.unwrap_or(ordered.len()), fired);
    }
    ordered
}

/// Those `columns` of the row that a trigger returns as `result` which are not simply what NEW had.
pub(super) fn changed_columns(result: &Value, columns: &QueryColumns) -> Vec<QueryColumn> {
    let Value::Row(fields) = result else {
        return Vec::new();
    };
    let mut changed = Vec::new();
    for (field, &column) in fields.iter().zip(columns.iter()) {
        if let Some(name) = &field.name
            && !field
                .flow
                .is_just(&Leaf::parameter("$1", LeafPart::Column(name.clone())))
        {
            changed.push(column);
        }
    }
    changed
}
