//! How much of the database the project describes, and so which names that it lacks are faults.

use lineage_core::catalog::Column;
use lineage_core::schema::{ObjectClass, Refusal, RefusalKind, Schema};
use lineage_graph::{Caveat, Relation, Site};

use super::inputs::Inputs;
use super::{Checker, permanent};
use crate::{Action, Diagnostic, Statement, Status};

/// The tables in which migration tools keep their own records. They are there, though no file makes them.
const TABLES_OF_TOOLS: [&str; 10] = [
    "__diesel_schema_migrations",
    "_prisma_migrations",
    "_sqlx_migrations",
    "databasechangelog",
    "databasechangeloglock",
    "flyway_schema_history",
    "goose_db_version",
    "gorp_migrations",
    "schema_migrations",
    "schema_version",
];

/// Whether the project's DDL is taken for the whole database, in which a table that it lacks is then misspelt.
pub(super) fn defines_all_that_it_names(schema: &mut Schema, inputs: &Inputs) -> bool {
    let has_tables = schema
        .objects()
        .any(|(_, object)| object.has_known_keys() && !object.is_view());
    has_tables
        && inputs.named_relations().all(|name| {
            is_of_tool(name.table())
                || schema.is_gone(ObjectClass::Relation, None, name)
                || schema.relation(&permanent(name)).is_defined
        })
}

/// Whether the database has an extension whose functions and types are not known. The type of a column may show one
/// that was installed by hand.
pub(super) fn has_foreign_code(schema: &Schema) -> bool {
    let rules = schema.rules();
    let is_foreign = |column: &Column| {
        column.data_type.as_ref().is_some_and(|data_type| {
            let name = data_type.name_parts().pop().unwrap_or_default();
            !schema.understands(data_type)
                && schema.object_of_type(data_type).is_none()
                && rules.extension_of(&name).is_none()
        })
    };
    schema.objects().any(|(_, object)| match object.class() {
        ObjectClass::Extension => !rules.knows_extension(object.name.table()),
        _ => {
            rules.has_strict_types()
                && object
                    .columns()
                    .is_some_and(|columns| columns.iter().any(is_foreign))
        }
    })
}

impl Checker<'_> {
    /// Whether `refusal` surely holds for text that is new, of which no earlier walk can tell.
    pub(super) fn is_certain(&self, refusal: &Refusal) -> bool {
        match refusal.kind {
            RefusalKind::Suspected | RefusalKind::Doubtful | RefusalKind::Cascaded => false,
            RefusalKind::Missing(class) => {
                self.knows_every(class)
                    && !refusal
                        .missing
                        .as_ref()
                        .is_some_and(|name| is_of_tool(name.table()))
            }
            _ => true,
        }
    }

    /// Whether `gap` is of dynamic SQL whose computed names can be none of the database's known objects:
    ///
    /// ```sql
    /// EXECUTE 'DROP SEQUENCE IF EXISTS counter_of_' || tenant.id;
    /// ```
    pub(super) fn touches_nothing_known(&self, gap: &Diagnostic) -> bool {
        let is_meant = |name: &str| gap.may_compute(name);
        gap.computed_names().is_some()
            && self.before.has_whole_schema
            && !self.after.schema.objects().any(|(_, object)| {
                // A statement that names a trigger names its table too, and is judged by that.
                (object.class() != ObjectClass::Trigger && is_meant(object.name.table()))
                    || object
                        .columns()
                        .is_some_and(|columns| columns.iter().any(|column| is_meant(&column.name)))
            })
    }

    /// Says so if `statement` changes a table that a partial project does not know. If the project has only `s.t`,
    /// `ALTER TABLE t` may be meant for a session with another search path.
    pub(super) fn doubt_unknown_tables(&mut self, statement: &Statement, site: &Site) {
        if self.before.has_whole_schema {
            return;
        }
        for change in &statement.changes {
            let name = &change.relation;
            let is_of_columns = !matches!(
                change.action,
                Action::Create { .. }
                    | Action::CreateRoutine { .. }
                    | Action::DropRoutine { .. }
                    | Action::TagColumn { .. }
                    | Action::MapColumn { .. }
                    | Action::DropSchema
                    | Action::RenameSchema { .. }
            );
            let is_known = self.after.schema.relation(&permanent(name)).is_defined
                || self.before.schema.relation(&permanent(name)).is_defined;
            if !is_of_columns || is_known || change.temporary {
                continue;
            }
            let namesakes: Vec<&Relation> = self
                .graph
                .relations()
                .filter(|other| other.name.table() == name.table())
                .collect();
            let caveat = |message| Caveat::at(site.clone(), Status::Partial, message);
            match namesakes[..] {
                _ if namesakes.iter().any(|other| other.name == *name) => continue,
                [other, ..] => self.findings.unread.push(caveat(format!(
                    "{name} is not in the project, though {other} is"
                ))),
                [] => self.findings.caveats.push(caveat(format!(
                    "nothing in the project defines or names {name}"
                ))),
            }
            return;
        }
    }

    /// Whether an object of this class that nothing defines is surely not there.
    fn knows_every(&self, class: ObjectClass) -> bool {
        self.before.has_whole_schema
            && match class {
                ObjectClass::Relation => true,
                // An administrator often installs these, outside of any migration.
                ObjectClass::Extension | ObjectClass::Publication => self.analyzer.base.is_some(),
                ObjectClass::Function | ObjectClass::Procedure | ObjectClass::Type
                    if self.has_foreign_code =>
                {
                    false
                }
                _ => !self.inputs.has_failures(),
            }
    }
}

fn is_of_tool(table: &str) -> bool {
    TABLES_OF_TOOLS
        .iter()
        .any(|own| own.eq_ignore_ascii_case(table))
}
