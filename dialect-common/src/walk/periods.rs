//! MariaDB's periods and system versioning.

use lineage_core::analysis::MentionKind;
use lineage_core::catalog::Column;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::schema::{ColumnChange, ObjectId, SchemaChange};
use lineage_core::span::TokenIndex;
use lineage_core::trace::Step;

use super::Walker;
use crate::syntax::{Name, PeriodDef, PeriodRange};

const SYSTEM_TIME: &str = "system_time";

/// The hidden columns of a versioned table that has no `PERIOD FOR SYSTEM_TIME`.
const HIDDEN_COLUMNS: [&str; 2] = ["row_start", "row_end"];

impl Walker<'_> {
    pub(super) fn add_period(&mut self, table: ObjectId, period: &PeriodDef) {
        let name = self.text_of(period.name).to_lowercase();
        let columns = self.column_objects(table, &period.columns);
        self.edit_relation(table, period.name, |relation| {
            relation.periods.retain(|(other, _)| *other != name);
            relation.periods.push((name, columns));
        });
    }

    /// Gives a table its hidden columns, or takes them away.
    pub(super) fn set_versioned(&mut self, owner: ObjectId, is_versioned: bool, place: TokenIndex) {
        let mut changes = Vec::new();
        for name in HIDDEN_COLUMNS {
            let old = self.session.schema.column(owner, name);
            if is_versioned && self.period_columns(owner, SYSTEM_TIME).is_none() {
                let mut column = Column::from(name);
                column.invisible = true;
                changes.push(ColumnChange::Add {
                    column,
                    if_not_exists: true,
                });
            } else if !is_versioned && old.is_some_and(|old| old.invisible) {
                changes.push(ColumnChange::Drop {
                    column: name.into(),
                    cascades: false,
                });
            }
        }
        if !changes.is_empty() {
            self.apply(
                SchemaChange::AlterColumns {
                    owner,
                    only: true,
                    changes,
                },
                place,
            );
        }
    }

    /// Filters the rows of `table` by the bounds of `range`, and by the columns of its period.
    pub(super) fn filter_by_period(&mut self, table: Name, range: &PeriodRange) {
        if range.bounds.is_empty() {
            return;
        }
        let name = self.text_of(range.name).to_lowercase();
        let resolved = self.resolve_optional(table);
        let columns = resolved.id.and_then(|id| self.period_columns(id, &name));
        if columns.is_none() && name != SYSTEM_TIME {
            self.not_modelled("the period, whose columns are unknown,", range.name);
        }
        let id = self.analysis.trace.relation(&resolved.stored);
        let node = self.computed(Some(Step::new(Op::Where, range.tokens)), |walker| {
            for column in columns.iter().flatten() {
                let label = walker.analysis.column_label(column);
                let leaf = walker.analysis.trace.column(id, label);
                walker.analysis.refer(leaf, MentionKind::Name, range.name);
                walker.add_input(leaf, EdgeKind::Identity);
            }
            walker.gather_all(&range.bounds, EdgeKind::Identity);
        });
        self.rows().decide(EdgeKind::Filter, node);
    }

    fn period_columns(&self, table: ObjectId, name: &str) -> Option<Vec<String>> {
        let schema = &self.session.schema;
        let mut periods = schema[table].relation()?.periods.iter();
        let (_, columns) = periods.find(|(other, _)| other == name)?;
        let name_of = |&column: &ObjectId| {
            schema
                .exists(column)
                .then(|| schema[column].name.table().into())
        };
        columns.iter().map(name_of).collect()
    }
}
