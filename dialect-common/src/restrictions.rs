//! What one server refuses and another runs.

use lineage_core::schema::{Index, ObjectId, Schema};
use lineage_core::session::SessionState;

use crate::parse::{Parsed, Parser};
use crate::source::Source;
use crate::syntax::{AlterAction, ColumnDef, ObjectName, TriggerDef};

/// A dialect's own reasons to refuse a statement. Each `…_fault` gives one as a message.
pub trait Restrictions: Sync {
    /// Reads a statement that defines nothing, such as GRANT, and lists the objects that must exist for it to run.
    fn required_objects(&self, _parser: &mut Parser) -> Parsed<Vec<ObjectName>> {
        Ok(Vec::new())
    }

    /// What a skipped statement drops, if others can depend on it and the schema does not hold it.
    fn unfollowed_drop(&self, _source: &Source) -> Option<&'static str> {
        None
    }

    /// What the statement is called, if it can run neither in a transaction nor in a routine.
    fn needs_own_transaction(&self, _source: &Source) -> Option<&'static str> {
        None
    }

    /// Whether a subquery of an UPDATE or DELETE may read the table that is changed.
    fn subqueries_read_target(&self) -> bool {
        true
    }

    /// Whether the argument for an OUT parameter must be a variable.
    fn outputs_need_variables(&self) -> bool {
        false
    }

    /// Whether DROP DEFAULT makes a column need a value, though it may be NULL.
    fn drops_null_default(&self) -> bool {
        false
    }

    /// Judges a column's definition by itself.
    fn column_fault(&self, _source: &Source, _column: &ColumnDef) -> Option<String> {
        None
    }

    /// Judges an index that is new, or one of whose columns has changed.
    fn index_fault(&self, _schema: &Schema, _index: &Index) -> Option<String> {
        None
    }

    /// Judges an action of ALTER TABLE, before any column of `table` has changed.
    fn action_fault(
        &self,
        _source: &Source,
        _session: &SessionState,
        _table: ObjectId,
        _action: &AlterAction,
    ) -> Option<String> {
        None
    }

    /// Judges a trigger that is about to be put on `table`.
    fn trigger_fault(
        &self,
        _source: &Source,
        _schema: &Schema,
        _table: ObjectId,
        _trigger: &TriggerDef,
    ) -> Option<String> {
        None
    }
}
