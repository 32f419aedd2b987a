//! What the server asks of a body: when it is defined, and of the queries that give its result.

use std::rc::Rc;

use lineage_core::data_type::{DataType, TypeFamily};
use lineage_core::schema::{ObjectId, Refusal, RefusalKind, RoutineKind};
use lineage_core::typing::Conversion;

use crate::Environment;
use crate::walk::Walker;
use crate::walk::typing::{Fields, fields_of};

/// The columns that a function declares for its result.
#[derive(Debug)]
pub(crate) struct ResultColumns {
    types: Vec<Option<DataType>>,
    /// A function in SQL converts values as an INSERT does, and can give a row as one column. RETURN QUERY does neither.
    is_sql: bool,
}

impl ResultColumns {
    /// Those of the function `id`, if a check wants to know and its heading says what they are.
    pub fn of(environment: &mut Environment, id: ObjectId, is_sql: bool) -> Option<Rc<Self>> {
        let session = &mut *environment.session;
        let routine = session.schema[id]
            .routine()
            .filter(|_| session.has_journal())?;
        if routine.kind != RoutineKind::Function {
            return None;
        }
        let mut types: Vec<_> = routine
            .output_columns()
            .into_iter()
            .map(|column| column.data_type)
            .collect();
        if types.len() < 2 {
            let only = types.pop().unwrap_or(routine.returns.clone())?;
            if matches!(only.as_str(), "void" | "record" | "trigger")
                || only.family() == TypeFamily::Any
            {
                return None;
            }
            types = match fields_of(session, environment.dialect, &only) {
                Fields::None => vec![Some(only)],
                Fields::Known(fields) => {
                    fields.iter().map(|field| field.data_type.clone()).collect()
                }
                Fields::Unknown => return None,
            };
        }
        Some(Rc::new(Self { types, is_sql }))
    }
}

impl Walker<'_> {
    /// Judges the columns of the query that has just been walked, which are a function's result.
    pub(crate) fn validate_result(&mut self, wanted: &ResultColumns) {
        let given = self.analysis.result_columns();
        let may_be_whole_row = wanted.is_sql && given.len() == 1 && wanted.types.len() > 1;
        if given.is_empty() || may_be_whole_row || given.iter().any(|(name, _)| name == "*") {
            return;
        }
        if given.len() != wanted.types.len() {
            let message = format!(
                "the query has {} columns, and the function's result {}",
                given.len(),
                wanted.types.len()
            );
            return self.analysis.refuse(RefusalKind::Unresolved, message, 0);
        }
        for ((name, value), wanted_type) in given.into_iter().zip(&wanted.types) {
            let (Some(given), Some(wanted_type)) =
                (self.type_of_value(value).known().cloned(), wanted_type)
            else {
                continue;
            };
            let schema = &self.session.schema;
            let fits = match wanted.is_sql {
                true => schema.converts(&given, wanted_type, Conversion::Assignment),
                false => {
                    !schema.understands(wanted_type)
                        || !schema.understands(&given)
                        || wanted_type.without_modifier() == given.without_modifier()
                }
            };
            if !fits {
                let message = format!(
                    "`{name}` is of the type {}, and the function returns {}",
                    given.without_modifier(),
                    wanted_type.without_modifier()
                );
                self.refuse_types(message, 0);
            }
        }
    }

    /// A test for those faults of the body of `id` for which the server refuses its definition.
    ///
    /// PostgreSQL analyses all of a body in SQL, unless the types of its arguments are open. Of other bodies, servers
    /// read little more than the syntax.
    pub(crate) fn faults_found_at_definition(
        &self,
        id: ObjectId,
        is_sql: bool,
        binds_at_once: bool,
    ) -> impl Fn(&Refusal) -> bool + use<> {
        let parameters = self.session.schema[id]
            .routine()
            .map_or(&[][..], |routine| &routine.parameters);
        let mut types = parameters
            .iter()
            .filter_map(|parameter| parameter.data_type.as_ref());
        let is_polymorphic = types.any(|data_type| data_type.family() == TypeFamily::Any);
        let looks = self.session.checks_bodies;
        let is_analysed = binds_at_once
            || (looks && is_sql && !is_polymorphic && self.session.schema[id].routine().is_some());
        move |refusal| {
            // The analysis runs nothing, so it meets no row, no DDL and no other body.
            let is_of_names = matches!(
                refusal.kind,
                RefusalKind::Missing(_)
                    | RefusalKind::Gone
                    | RefusalKind::Unresolved
                    | RefusalKind::Mistyped
            );
            refusal.within.is_none()
                && ((looks && refusal.kind == RefusalKind::Malformed)
                    || (is_analysed && is_of_names))
        }
    }
}
