//! The views of which the schema cannot tell what they hold: those of MySQL and StarRocks, which keep only names, and
//! those with a `*` over unknown columns.

use lineage_core::result::ObjectKind;
use lineage_core::schema::{Index, NamedObject, ObjectClass, ObjectId, Schema};

use super::compare::has_lost_column;
use super::events::Verb;
use super::findings::Dependant;
use super::{Checker, Severity, permanent};

impl Checker<'_> {
    pub(super) fn check_views(&mut self) {
        let ids: Vec<ObjectId> = self.after.schema.objects().map(|(id, _)| id).collect();
        for id in ids {
            self.check_named_objects(id);
            self.check_unknown_columns(id);
        }
    }

    /// The server expands a view's `*` and qualifies its columns once. So a new column makes no name in it ambiguous,
    /// and it fails if any that it came to name is gone.
    fn check_named_objects(&mut self, view: ObjectId) {
        let schema = &self.after.schema;
        let Some(relation) = schema[view].relation() else {
            return;
        };
        let dependant = Dependant::of_object(view, schema);
        let is_old = self.before.schema.contains(view)
            && self.before.schema[view].defined_at == schema[view].defined_at;
        let is_materialized = relation.kind == Some(ObjectKind::MaterializedView);
        for named in relation.named_objects.clone().iter() {
            // StarRocks no longer refreshes or uses a materialized view once a column under it has another type.
            let event = named
                .part
                .as_ref()
                .and_then(|column| self.events.of_column(&named.name, column));
            if let Some(event) =
                event.filter(|event| is_old && is_materialized && event.verb == Verb::Retyped)
            {
                let message = format!("becomes inactive once {event}");
                self.findings
                    .blame(Severity::Breaks, event, &dependant, named.span, message);
            }
            if !self.is_newly_missing(named, is_old) {
                continue;
            }
            let last_name = named.part.as_deref().unwrap_or(named.name.table());
            let event = self
                .events
                .culprit(last_name, std::slice::from_ref(&named.name));
            let message = format!(
                "fails once {event}: it names {} {last_name}",
                named.class.noun()
            );
            self.findings
                .blame(Severity::Breaks, event, &dependant, named.span, message);
            self.findings
                .taint(&dependant.name, &event.cause, &event.site);
        }
    }

    /// `SELECT * FROM t` has every column of t, so it loses whichever one goes.
    fn check_unknown_columns(&mut self, view: ObjectId) {
        let schema = &self.after.schema;
        let object = &schema[view];
        let is_old = self.before.schema.contains(view)
            && self.before.schema[view].defined_at == object.defined_at;
        let Some(relation) = object
            .relation()
            .filter(|relation| is_old && object.is_view() && relation.columns.is_none())
        else {
            return;
        };
        let dependant = Dependant::of_object(view, schema);
        // Each table, with whether the view holds it and so follows a rename.
        let mut tables = Vec::new();
        for dependency in &object.dependencies {
            tables.push((schema[dependency.on].name.clone(), true));
        }
        tables.extend(
            relation
                .named_objects
                .iter()
                .map(|named| (named.name.clone(), false)),
        );
        for (table, is_held) in tables {
            let harmful = if is_held {
                Verb::Retyped
            } else {
                Verb::Renamed
            };
            let event = self.events.all().iter().find(|event| {
                event.cause.relation.name == table
                    && event.class == ObjectClass::Column
                    && (event.verb == Verb::Dropped || event.verb == harmful)
            });
            if let Some(event) = event
                && self
                    .after
                    .schema
                    .relation(&permanent(&table))
                    .columns
                    .is_none()
            {
                let message = format!("has a `*` over {table}, and {event}");
                self.findings.blame(
                    Severity::Breaks,
                    event,
                    &dependant,
                    dependant.site.span,
                    message,
                );
                self.findings
                    .taint(&dependant.name, &event.cause, &event.site);
            }
        }
    }

    /// Whether the migration has taken `named` away. A view that `is_old` may have been broken already.
    fn is_newly_missing(&mut self, named: &NamedObject, is_old: bool) -> bool {
        let stored = permanent(&named.name);
        let [before, after] = [&mut self.before.schema, &mut self.after.schema];
        let has_lost_table =
            before.relation(&stored).is_defined && !after.relation(&stored).is_defined;
        match named.class {
            ObjectClass::Relation if has_lost_table => true,
            _ => is_missing(named, after) && !(is_old && is_missing(named, before)),
        }
    }
}

/// Whether what a view names is surely not there.
fn is_missing(named: &NamedObject, schema: &mut Schema) -> bool {
    let stored = permanent(&named.name);
    match (named.class, named.part.as_deref()) {
        (ObjectClass::Relation, _) => schema.is_gone(ObjectClass::Relation, None, &named.name),
        (ObjectClass::Column, Some(column)) => match schema.relation(&stored).columns {
            Some(columns) => !columns
                .iter()
                .any(|other| schema.naming().same_column(&other.name, column)),
            None => has_lost_column(&named.name, column, schema),
        },
        (_, Some(_)) if !named.key_columns.is_empty() => {
            let is_grouped = |&id: &ObjectId| {
                named
                    .key_columns
                    .iter()
                    .any(|name| schema.naming().same_column(name, schema[id].name.table()))
            };
            let is_such_key = |index: &Index| {
                index.is_unique && index.is_plain() && index.columns.iter().all(is_grouped)
            };
            let table = schema.find_relation(&stored);
            table.is_some_and(|table| {
                !schema
                    .indexes(table)
                    .iter()
                    .any(|(_, index)| is_such_key(index))
            })
        }
        (class, Some(part)) => {
            let table = schema.find_relation(&stored);
            let id = schema.find(class, table, &[part].into());
            table.is_some()
                && id.is_none_or(|id| schema[id].index().is_some_and(|index| index.is_invisible))
        }
        (class, None) => {
            let routine = schema
                .find(class, None, &named.name)
                .and_then(|id| schema[id].routine());
            routine.is_none_or(|routine| routine.parameters.len() != named.parameter_count)
        }
    }
}
