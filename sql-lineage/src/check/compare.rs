//! What differs between the walks of one statement before and after a migration.

use hashbrown::HashSet;
use lineage_core::schema::{ObjectClass, RefusalKind, Schema};
use lineage_core::session::Journal;
use lineage_graph::Caveat;

use super::events::{Event, Verb, top_of};
use super::findings::Dependant;
use super::{Checker, Severity, permanent};
use crate::{Category, Edge, RelationName, Span, Statement, Status};

/// All that one walk tells of a statement.
pub(super) struct Walked {
    pub statement: Statement,
    pub journal: Journal,
}

/// A reason for which the server would not run a statement.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Fault {
    pub message: String,
    pub span: Span,
    /// It does not rest on columns that are unknown.
    pub is_certain: bool,
}

impl Walked {
    /// The names that mean nothing or several things, and the counts that differ.
    pub fn errors(&self, schema: &mut Schema) -> Vec<Fault> {
        let mut errors = Vec::new();
        for diagnostic in &self.statement.diagnostics {
            let is_certain = match diagnostic.category {
                Category::Mismatch => true,
                // The others of this category say that a `*` cannot be expanded.
                Category::Unresolved if diagnostic.message.contains("known") => continue,
                Category::Unresolved => true,
                Category::Ambiguous => self.unknown_relations(schema).is_empty(),
                _ => continue,
            };
            errors.push(Fault {
                message: diagnostic.message.clone(),
                span: diagnostic.span,
                is_certain,
            });
        }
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
                errors.push(Fault {
                    message: format!("{relation} has no column `{column}`"),
                    span: reference.span,
                    is_certain: true,
                });
            }
        }
        errors
    }

    /// Whether `span` is in a body that the server does not look into until it runs.
    pub fn has_late_body(&self, _schema: &Schema, _span: Span) -> bool {
        false
    }

    /// Its errors and refusals.
    fn faults(&self, schema: &mut Schema) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (refusal, span) in &self.journal.refusals {
            if refusal.kind != RefusalKind::Cascaded {
                faults.push(Fault {
                    message: refusal.message.clone(),
                    span: *span,
                    is_certain: true,
                });
            }
        }
        faults.extend(self.errors(schema));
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
    fn involved(&self, schema: &Schema) -> Vec<RelationName> {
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
                .map(|&(id, _)| schema[top_of(id, schema)].name.clone()),
        );
        names.sort();
        names.dedup();
        names
    }
}

impl Checker<'_> {
    /// Reports what the migration does to `dependant`. With no walk from `before`, the migration has made it, and its
    /// faults are only of this `severity`. Returns whether it has a new one.
    pub(super) fn compare(
        &mut self,
        dependant: &Dependant,
        before: &Walked,
        after: &Walked,
    ) -> bool {
        let old_faults: HashSet<Fault> =
            before.faults(&mut self.before.schema).into_iter().collect();
        let mut faults = after.faults(&mut self.after.schema);
        faults.retain(|fault| !old_faults.contains(fault));
        let involved = before.involved(&self.before.schema);
        let mut breaks = false;
        for fault in faults {
            let event = self.events.culprit(&fault.message, &involved);
            if !fault.is_certain {
                self.findings
                    .unread
                    .push(doubt(dependant, fault.message, event));
                continue;
            }
            breaks = true;
            let message = format!("fails once {event}: {}", fault.message);
            self.findings
                .blame(Severity::Breaks, event, dependant, fault.span, message);
            for written in &before.statement.writes {
                self.findings.taint(written, &event.cause, &event.site);
            }
        }
        if !breaks {
            self.compare_meanings(dependant, &before.statement, &after.statement, &involved);
            self.doubt_guesses(dependant, before);
        }
        breaks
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
    fn doubt_guesses(&mut self, dependant: &Dependant, walked: &Walked) {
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
