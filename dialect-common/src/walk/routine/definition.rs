//! What the definition of a routine says for any call, and what its body holds if it binds at once.

use lineage_core::result::{BodyKind, EdgeKind, Endpoint};
use lineage_core::routine::{Effect, Value};
use lineage_core::schema::{
    Definition, Dependency, Object, ObjectId, RowEvent, SchemaChange, Timing,
};
use lineage_core::session::Journal;
use lineage_core::trace::{Input, NodeId, Storage, Stored};

use super::arguments::Passed;
use super::code::{BoundBody, RoutineBody, RoutineCode};
use super::run::Outcome;
use super::summary::{Invocation, holder_of_body, routine_name, run_routine};
use super::triggers::changed_columns;
use crate::Environment;
use crate::walk::Walker;

impl Walker<'_> {
    /// Gives this statement, which defines `id`, the references and edges of its body.
    pub(crate) fn describe_routine(&mut self, id: ObjectId) {
        self.analysis.defined = Some(id);
        self.session
            .watch(self.session.schema[id].name.clone().table());
        let Some(code) = RoutineCode::of(&self.session.schema, id) else {
            return;
        };
        if let RoutineBody::Unread(language) = &code.body {
            return self.not_modelled(&format!("the body, which is in {language},"), 0);
        }
        if matches!(code.body, RoutineBody::OfFunction(_)) && !self.note_trigger(id, 0) {
            return;
        }
        let outer_journal = code
            .binds_at_once
            .then(|| self.session.replace_journal(Some(Journal::default())));
        let mut all = Outcome::default();
        for event in events_of(&self.session.schema[id]) {
            let outcome = run_for_any_call(self.environment(), id, event, code.binds_at_once);
            self.take_stored_edges(id, event, &outcome.effect);
            all.effect.absorb(&outcome.effect);
            for statement in outcome.statements {
                if !all.statements.contains(&statement) {
                    all.statements.push(statement);
                }
            }
        }
        if let Some(outer) = outer_journal {
            let journal = self.session.replace_journal(outer).unwrap_or_default();
            self.hold_objects(id, &code, &all.effect, journal);
        }
        let is_found_now = self.faults_found_at_definition(id, code.is_sql, code.binds_at_once);
        let has_own_text = !matches!(code.body, RoutineBody::OfFunction(_));
        all.effect
            .refusals
            .retain(|(refusal, _)| has_own_text && is_found_now(refusal));
        // The text of a trigger's function stands elsewhere, so its places are not this statement's.
        if !has_own_text {
            let function = holder_of_body(self.session, id).unwrap_or(id);
            self.report_gaps(
                &routine_name(&self.session.schema, function),
                &all.effect,
                0,
            );
            all.effect.diagnostics.clear();
            for reference in all.effect.references.values_mut() {
                reference.span = self.source.start();
            }
        }
        all.statements.sort_by_key(|statement| statement.span);
        self.add_own_body(all);
    }

    /// Records the writes of `effect`, in which NEW and OLD are the columns of the table of `id`.
    fn take_stored_edges(&mut self, id: ObjectId, event: Option<RowEvent>, effect: &Effect) {
        let object = &self.session.schema[id];
        let parameters = object
            .routine()
            .map_or(0, |routine| routine.parameters.len());
        let changes_row = matches!(&object.definition, Definition::Trigger(trigger) if trigger.timing == Timing::Before && trigger.is_per_row);
        let is_query = matches!(&object.definition, Definition::Rule(rule) if rule.event.is_none());
        let table = object.owner.map(|table| self.target_of(table));
        let mut arguments = vec![Passed::from(NodeId::CONSTANT); parameters.max(2)];
        if let Some(table) = &table {
            arguments.fill(self.passed_row(table.relation.columns.clone()));
        }
        // What a call would take from its session is no part of the definition.
        let mut effect = Effect {
            variables: Default::default(),
            sent: None,
            ..effect.clone()
        };
        effect.map_flows(|flow| {
            flow.filtered(|leaf, _| {
                !leaf.is_parameter() || !leaf.stored.name.table().starts_with('@')
            })
        });
        self.analysis.note_reads(&effect);
        for call in effect
            .calls
            .iter()
            .filter(|call| call.body == BodyKind::Read)
        {
            self.analysis.note_call(&call.routine, call.body, 0);
        }
        self.within_level(|walker| {
            let Some(table) = &table else {
                walker.apply_summary(&effect, &arguments, 0);
                return;
            };
            walker.rows().read(&table.relation);
            let returned = walker.apply_summary(&effect, &arguments, 0);
            let mut columns = Vec::new();
            if is_query {
                columns.extend(
                    table
                        .relation
                        .listed()
                        .zip(returned.relation.columns.iter())
                        .map(|(column, given)| (column.value, given.value)),
                );
            } else if changes_row && event != Some(RowEvent::Delete) {
                let names = effect.result.as_ref().map_or(Vec::new(), |result: &Value| {
                    changed_columns(result, &returned.relation.columns)
                });
                columns.extend(names.into_iter().filter_map(|given| {
                    Some((walker.column_named(table, given.name)?.value, given.value))
                }));
            }
            if !columns.is_empty() {
                let rows = walker.analysis.trace.value(
                    None,
                    [Input::new(returned.relation.rows, EdgeKind::Identity)],
                );
                walker.analysis.write(table.id, columns, rows);
            }
        });
    }

    /// A body that binds at once holds what it names, and follows it through renames.
    fn hold_objects(
        &mut self,
        id: ObjectId,
        code: &RoutineCode,
        effect: &Effect,
        journal: Journal,
    ) {
        let mut dependencies = self.session.schema[id].dependencies.clone();
        let named: Vec<_> = effect
            .references
            .values()
            .filter_map(|reference| Some((self.object_at(&reference.endpoint)?, reference.span)))
            .collect();
        for (on, span) in named.into_iter().chain(journal.uses.iter().copied()) {
            if on != id && dependencies.iter().all(|dependency| dependency.on != on) {
                dependencies.push(Dependency {
                    span: Some(span),
                    ..Dependency::holds(on)
                });
            }
        }
        let schema = &self.session.schema;
        let names = dependencies
            .iter()
            .map(|dependency| (dependency.on, schema[dependency.on].name.clone()))
            .collect();
        if code
            .bound
            .set(BoundBody {
                summary: effect.clone(),
                names,
            })
            .is_ok()
        {
            self.apply(SchemaChange::SetDependencies(id, dependencies), 0);
        }
        if let Some(outer) = self.session.journal() {
            outer.uses.extend(journal.uses);
        }
    }

    fn object_at(&mut self, endpoint: &Endpoint) -> Option<ObjectId> {
        let storage = if endpoint.temporary {
            Storage::Temporary
        } else {
            Storage::Permanent
        };
        let schema = &mut self.session.schema;
        let relation = schema.relation_id(&Stored {
            name: endpoint.relation.clone().filter(|_| !endpoint.external)?,
            storage,
        });
        Some(
            endpoint
                .column
                .as_ref()
                .map_or(relation, |column| schema.column_id(relation, column)),
        )
    }
}

/// The events for each of which the body of `object` runs in its own way. That of a function runs for none.
pub(super) fn events_of(object: &Object) -> Vec<Option<RowEvent>> {
    match &object.definition {
        Definition::Trigger(trigger) => trigger.events.iter().copied().map(Some).collect(),
        Definition::Rule(rule) => vec![rule.event],
        _ => vec![None],
    }
}

/// Runs a body with unknown arguments, and takes back all that it does.
pub(super) fn run_for_any_call(
    environment: Environment,
    id: ObjectId,
    event: Option<RowEvent>,
    binds_at_once: bool,
) -> Outcome {
    let Environment {
        dialect,
        settings,
        session,
        client,
    } = environment;
    let invocation = Invocation {
        event,
        is_definition: true,
        ..Invocation::default()
    };
    session.without_effect(|session| {
        let mut run = |session: &mut _| {
            run_routine(
                Environment {
                    dialect,
                    settings,
                    session,
                    client,
                },
                id,
                &invocation,
            )
        };
        if binds_at_once {
            run(session)
        } else {
            // A body needs its tables only when it is called.
            let lookups = session.pause_lookups();
            let outcome = run(session);
            session.resume_lookups(lookups);
            outcome
        }
    })
}
