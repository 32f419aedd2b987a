//! What differs between the walks of one statement before and after a migration.

use hashbrown::HashSet;
use lineage_core::schema::{ObjectClass, Refusal, RefusalKind, Schema};
use lineage_core::session::Journal;
use lineage_graph::Caveat;

use super::events::{Event, Verb, top_of};
use super::findings::{Dependant, name_of};
use super::{Checker, Severity, permanent};
use crate::{Edge, RelationName, Span, Statement, Status};

/// All that one walk tells of a statement.
pub(super) struct CheckedWalk {
    pub statement: Statement,
    pub journal: Journal,
}

impl CheckedWalk {
    /// Why the server would not run it, each with its place.
    pub fn faults(&self, schema: &Schema) -> Vec<(Refusal, Span)> {
        let mut faults = self.journal.refusals.clone();
        for reference in &self.statement.references {
            let endpoint = &reference.endpoint;
            if let (Some(relation), Some(column)) = (&endpoint.relation, &endpoint.column)
                && !self
                    .statement
                    .changes
                    .iter()
                    .any(|change| change.relation == *relation)
                && has_lost_column(relation, column, schema)
            {
                let message = format!("{relation} has no column `{column}`");
                faults.push((
                    Refusal::new(RefusalKind::Unresolved, message),
                    reference.span,
                ));
            }
        }
        faults
    }

    /// The relations that it names, and whose columns are unknown.
    fn unknown_relations(&self, schema: &mut Schema) -> Vec<&RelationName> {
        let mut unknown = Vec::new();
        for reference in &self.statement.relations {
            let endpoint = &reference.endpoint;
            if let Some(name) = endpoint.relation.as_ref().filter(|_| !endpoint.temporary)
                && schema.relation(&permanent(name)).columns.is_none()
            {
                unknown.push(name);
            }
        }
        unknown
    }

    /// The relations and other objects that it names or reaches.
    pub fn involved(&self, schema: &Schema) -> Vec<RelationName> {
        let statement = &self.statement;
        let mut names = [&statement.reads[..], &statement.writes].concat();
        names.extend(
            statement
                .relations
                .iter()
                .filter_map(|named| named.endpoint.relation.clone()),
        );
        names.extend(
            self.journal
                .uses
                .iter()
                .filter(|&&(id, _)| schema.contains(id))
                .map(|&(id, _)| schema[top_of(id, schema)].name.clone()),
        );
        names.extend(statement.calls.iter().map(|call| call.routine.clone()));
        names.sort();
        names.dedup();
        names
    }
}

impl Checker<'_> {
    /// Reports what the migration does to `dependant`, whose text is the same in both walks.
    pub(super) fn compare(
        &mut self,
        dependant: &Dependant,
        before: &CheckedWalk,
        after: &CheckedWalk,
    ) {
        let old = before.faults(&self.before.schema);
        let is_suspected = |refusal: &Refusal| refusal.kind == RefusalKind::Suspected;
        let old_faults: HashSet<_> = old
            .iter()
            .map(|(refusal, span)| (&refusal.message, *span, is_suspected(refusal)))
            .collect();
        let mut faults = after.faults(&self.after.schema);
        faults.retain(|(refusal, span)| {
            // What was only suspected is new if it is certain now, as when the trigger that filled a column is dropped.
            let is_old = old_faults.contains(&(&refusal.message, *span, false))
                || old_faults.contains(&(&refusal.message, *span, is_suspected(refusal)));
            // A table that nothing defines was taken to be there, until the migration dropped or renamed it.
            let is_newly_gone = refusal.kind == RefusalKind::Gone
                && refusal
                    .missing
                    .as_ref()
                    .is_some_and(|name| self.events.removes(name));
            refusal.kind != RefusalKind::Cascaded && (is_newly_gone || !is_old)
        });
        let involved = before.involved(&self.before.schema);
        if faults
            .iter()
            .all(|(refusal, _)| refusal.kind == RefusalKind::Doubtful)
            && old
                .iter()
                .all(|(refusal, _)| refusal.kind != RefusalKind::Unresolved)
        {
            self.compare_meanings(dependant, &before.statement, &after.statement, &involved);
            self.doubt_guesses(dependant, before);
        }
        self.add_faults(Severity::Breaks, dependant, before, faults);
    }

    /// Reports the `faults` that `dependant` has after the migration. `walked` says what it involves.
    pub(super) fn add_faults(
        &mut self,
        severity: Severity,
        dependant: &Dependant,
        walked: &CheckedWalk,
        mut faults: Vec<(Refusal, Span)>,
    ) {
        if faults.is_empty() {
            return;
        }
        let mut involved = walked.involved(&self.after.schema);
        // Text that the migration has written is its own cause, unless its fault names what has changed.
        if self
            .events
            .of_relation(&dependant.name)
            .is_some_and(|event| event.site == dependant.site)
        {
            involved.retain(|name| {
                self.events
                    .of_relation(name)
                    .is_some_and(Event::is_destructive)
            });
            involved.push(dependant.name.clone());
        }
        // Only the first fault of each cause is kept, and a name that is gone explains the others.
        faults.sort_by_key(|(refusal, _)| {
            !matches!(refusal.kind, RefusalKind::Gone | RefusalKind::Unresolved)
        });
        for (refusal, span) in faults {
            let is_of_types =
                matches!(refusal.kind, RefusalKind::Mistyped | RefusalKind::Suspected);
            let retyped = self
                .events
                .retyped_near(&walked.statement.references, span)
                .filter(|_| is_of_types);
            let event = retyped.unwrap_or_else(|| self.events.culprit(&refusal.message, &involved));
            if refusal.kind == RefusalKind::Doubtful {
                self.findings
                    .unread
                    .push(doubt(dependant, refusal.message, event));
                continue;
            }
            let (severity, message) = match refusal.within {
                None => (severity, format!("fails once {event}: {}", refusal.message)),
                Some(holder) => {
                    let name = name_of(holder, &self.after.schema);
                    // A fault is reported as such where its text is, unless it takes this call's arguments to show.
                    let is_reported = self
                        .faults_after
                        .contains(&(holder, refusal.message.clone()));
                    let severity = if is_reported {
                        Severity::Affects
                    } else {
                        severity
                    };
                    (
                        severity,
                        format!("runs {name}, which fails once {event}: {}", refusal.message),
                    )
                }
            };
            self.findings
                .blame(severity, event, dependant, span, message);
            // A routine that fails does not leave a table stale, as a script that fills it does.
            for written in walked
                .statement
                .writes
                .iter()
                .filter(|&written| *written == dependant.name)
            {
                self.findings.taint(written, &event.cause, &event.site);
            }
        }
    }

    fn compare_meanings(
        &mut self,
        dependant: &Dependant,
        before: &Statement,
        after: &Statement,
        involved: &[RelationName],
    ) {
        let old: HashSet<_> = before
            .references
            .iter()
            .map(|named| &named.endpoint)
            .collect();
        let mut changes = Vec::new();
        for named in &after.references {
            let (Some(relation), Some(column)) = (&named.endpoint.relation, &named.endpoint.column)
            else {
                continue;
            };
            let event = self.events.of_column(relation, column);
            if !named.star && !old.contains(&named.endpoint) {
                let event = event.unwrap_or_else(|| self.events.culprit(column, involved));
                let message = format!("`{column}` means {} once {event}", named.endpoint);
                changes.push((event, named.span, message));
            } else if let Some(event) =
                event.filter(|event| event.verb != Verb::Changed && !named.star)
            {
                changes.push((
                    event,
                    named.span,
                    format!("uses {}, and {event}", named.endpoint),
                ));
            }
        }
        for named in &before.relations {
            let Some(relation) = named
                .endpoint
                .relation
                .as_ref()
                .filter(|_| !named.endpoint.temporary)
            else {
                continue;
            };
            let ids = [&self.before, &self.after]
                .map(|state| state.schema.find_relation(&permanent(relation)));
            let event = self.events.of_relation(relation);
            if let Some(event) = event.filter(|_| ids[0].is_some() && ids[0] != ids[1]) {
                changes.push((
                    event,
                    named.span,
                    format!("{relation} is another relation afterwards"),
                ));
            }
        }
        if changes.is_empty()
            && (before.columns != after.columns || ends(&before.edges) != ends(&after.edges))
        {
            let event = self.events.culprit("", involved);
            changes.push((
                event,
                dependant.site.span,
                format!("reads or writes other columns once {event}"),
            ));
        }
        for (event, span, message) in changes {
            self.findings
                .blame(Severity::Affects, event, dependant, span, message);
        }
    }

    /// In `SELECT (SELECT z FROM near) FROM far` with neither table known, z is only taken to be near's.
    fn doubt_guesses(&mut self, dependant: &Dependant, walked: &CheckedWalk) {
        let guesses = walked.statement.edges.iter().filter(|edge| edge.assumed);
        for source in guesses.map(|edge| &edge.source) {
            for relation in walked.unknown_relations(&mut self.before.schema) {
                let event = source
                    .column
                    .as_ref()
                    .and_then(|column| self.events.of_column(relation, column));
                if let Some(event) = event.filter(|event| event.is_destructive()) {
                    let message = format!(
                        "a name is taken for {source}, since the columns of its tables are unknown"
                    );
                    return self.findings.unread.push(doubt(dependant, message, event));
                }
            }
        }
    }
}

fn doubt(dependant: &Dependant, message: String, event: &Event) -> Caveat {
    let mut caveat = Caveat::at(dependant.site.clone(), Status::Partial, message);
    caveat.mentions = Some(event.cause.to_string());
    caveat
}

/// Whether DDL has taken `column` from a table whose other columns are unknown.
pub(super) fn has_lost_column(relation: &RelationName, column: &str, schema: &Schema) -> bool {
    let table = schema.find_relation(&permanent(relation));
    table.is_some_and(|id| {
        schema[id].columns().is_none()
            && schema.is_gone(ObjectClass::Column, Some(id), &[column].into())
    })
}

/// What each edge joins, whatever lies between.
fn ends(edges: &[Edge]) -> HashSet<impl Eq + std::hash::Hash> {
    edges
        .iter()
        .map(|edge| (&edge.source, &edge.target, edge.kind))
        .collect()
}
