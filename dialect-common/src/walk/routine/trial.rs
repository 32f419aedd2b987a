//! Runs a late-bound body against the schema as it stands, to see whether it would work.

use lineage_core::result::{Statement, StatementKind, Status};
use lineage_core::routine::Effect;
use lineage_core::schema::ObjectId;
use lineage_core::session::Journal;
use lineage_core::span::Span;

use super::code::{RoutineBody, RoutineCode};
use super::definition::{events_of, run_for_any_call};
use super::summary::holder_of_body;
use crate::Environment;

/// What a function, procedure, trigger or event would do if it ran now.
#[derive(Debug)]
pub struct Trial {
    /// The object in whose text all places are: a trigger's function, or else the object itself.
    pub holder: ObjectId,
    /// What holds for any call.
    pub statement: Statement,
    /// Why the server would stop it, and what it uses.
    pub journal: Journal,
}

/// Tries the object `id`, unless it has no body that can be read and that looks its names up when it runs.
pub(crate) fn try_body(mut environment: Environment, id: ObjectId) -> Option<Trial> {
    let holder = holder_of_body(environment.session, id)?;
    let code = RoutineCode::of(&environment.session.schema, holder)?;
    if code.binds_at_once || !matches!(code.body, RoutineBody::Read(_)) {
        return None;
    }
    environment.start_statement();
    environment.session.open_journal();
    let mut effect = Effect::default();
    for event in events_of(&environment.session.schema[id]) {
        effect.absorb(&run_for_any_call(environment.reborrow(), id, event, false).effect);
    }
    let mut journal = environment.session.close_journal();
    journal.refusals.extend(effect.refusals.iter().cloned());
    let declaration = environment.session.schema[holder].declaration.as_ref();
    let start = declaration.map_or(Span::START, |declaration| declaration.span);
    Some(Trial {
        holder,
        statement: effect.statement(StatementKind::Other, Status::Complete, start, start),
        journal,
    })
}
