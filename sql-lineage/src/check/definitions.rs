//! The definitions that hold only names: the views of MySQL and StarRocks, and late-bound bodies.

use lineage_core::schema::{NamedObject, ObjectClass, ObjectId, Schema};

use super::compare::has_lost_column;
use super::findings::Dependant;
use super::{Checker, Severity, permanent};

impl Checker<'_> {
    pub(super) fn compare_definitions(&mut self) {
        let ids: Vec<ObjectId> = self.after.schema.objects().map(|(id, _)| id).collect();
        for id in ids {
            self.check_named_objects(id);
        }
    }

    /// The server expands a view's `*` and qualifies its columns once. So a new column makes no name in it ambiguous,
    /// and it fails if any that it came to name is gone.
    fn check_named_objects(&mut self, view: ObjectId) {
        let schema = &self.after.schema;
        let (Some(relation), Some(dependant)) =
            (schema[view].relation(), Dependant::of_object(view, schema))
        else {
            return;
        };
        let has_unknown_columns = relation.columns.is_none();
        let is_old = self.before.schema.contains(view)
            && self.before.schema[view].defined_at == schema[view].defined_at;
        for named in relation.named_objects.clone().iter() {
            let is_newly_missing = self.is_newly_missing(named, is_old);
            let last_name = named.part.as_deref().unwrap_or(named.name.table());
            let event = self
                .events
                .culprit(last_name, std::slice::from_ref(&named.name));
            let star_may_hold_it = has_unknown_columns
                && named.class == ObjectClass::Relation
                && event.cause.relation.name == named.name
                && event.class == ObjectClass::Column
                && event.is_destructive()
                && self
                    .after
                    .schema
                    .relation(&permanent(&named.name))
                    .columns
                    .is_none();
            let message = if star_may_hold_it {
                format!("has a `*` over {}, and {event}", named.name)
            } else if is_newly_missing {
                format!(
                    "fails once {event}: it names {} {last_name}",
                    named.class.noun()
                )
            } else {
                continue;
            };
            self.findings
                .blame(Severity::Breaks, event, &dependant, named.span, message);
            self.findings
                .taint(&dependant.name, &event.cause, &event.site);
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
        (class, Some(part)) => {
            let table = schema.find_relation(&stored);
            table.is_some() && schema.find(class, table, &[part].into()).is_none()
        }
        (class, None) => {
            let routine = schema
                .find(class, None, &named.name)
                .and_then(|id| schema[id].routine());
            routine.is_none_or(|routine| routine.parameters.len() != named.parameter_count)
        }
    }
}
