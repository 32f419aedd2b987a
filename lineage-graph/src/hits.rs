//! What one event of a migration does to one statement.

use crate::caveat::Caveat;
use crate::check::Severity;
use crate::facts::{Flow, Mention, Record};
use crate::graph::Graph;
use crate::migration::{Effects, Event, Fate};
use crate::node::Node;
use lineage_core::result::{StatementKind, Status};
use lineage_core::span::Span;

/// What an event does to a statement that uses its subject.
pub(crate) struct Hit {
    pub severity: Severity,
    pub cause: Node,
    pub span: Span,
    pub message: String,
}

/// How a statement depends on the subject of an event.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dependence {
    /// It is run again, and finds the subject by name.
    Statement,
    View,
    GeneratedColumn,
    ForeignKey,
    /// A foreign key, if that was not the constraint that was dropped.
    PossibleKey,
}

impl Graph {
    pub(crate) fn hits(&self, record: &Record, event: &Event, effects: &mut Effects) -> Vec<Hit> {
        let (subject, fate) = (&event.subject, event.fate);
        let Some(dependence) = self.dependence(record, subject, effects) else {
            return Vec::new();
        };
        let holds_objects = match dependence {
            Dependence::Statement => false,
            Dependence::View | Dependence::GeneratedColumn => self.facts.rules.views_hold_objects,
            Dependence::ForeignKey | Dependence::PossibleKey => true,
        };
        if fate == Fate::Renamed && holds_objects {
            return Vec::new();
        }
        // If another relation takes the name, what matters is the columns that it lacks.
        let is_taken_over = subject.column.is_none()
            && !holds_objects
            && fate != Fate::Replaced
            && effects.has_name(subject);
        let mut hits = Vec::new();
        for &Mention {
            ref node,
            by_star,
            span,
        } in &record.mentions
        {
            if !(self.is_about(node, subject) || is_taken_over && node.relation == subject.relation)
            {
                continue;
            }
            let cause = if is_taken_over { node } else { subject };
            let is_gone = matches!(fate, Fate::Dropped | Fate::Renamed)
                && (holds_objects || !effects.has_name(cause));
            let message = match (is_taken_over, is_gone) {
                (true, true) => {
                    format!("uses {cause}, which the relation that takes its table's name lacks")
                }
                (true, false) if cause.column.is_some() => continue,
                _ if by_star => format!("has a `*` that holds {cause}, which is {fate}"),
                _ if dependence == Dependence::PossibleKey => format!(
                    "had a foreign key to {cause}, which is {fate}; a constraint is dropped, and is taken to be that key"
                ),
                (_, true) => format!("names {cause}, which is {fate}"),
                (_, false) => format!(
                    "uses {cause}, which is {fate}{}",
                    remark(fate, holds_objects && dependence == Dependence::View)
                ),
            };
            let breaks = is_gone
                && dependence != Dependence::PossibleKey
                && (!by_star || dependence == Dependence::View);
            hits.push(Hit {
                severity: if breaks {
                    Severity::Breaks
                } else {
                    Severity::Affects
                },
                cause: cause.clone(),
                span,
                message,
            });
        }
        if hits.is_empty() && fate != Fate::Renamed && self.uses_unnamed(record, subject) {
            let message =
                format!("uses {subject} by its position or in a whole row, and it is {fate}");
            hits.push(Hit {
                severity: Severity::Affects,
                cause: subject.clone(),
                span: record.site.span,
                message,
            });
        }
        hits
    }

    /// `None` if only generated columns used `subject`, and the migration does away with them.
    fn dependence(&self, record: &Record, subject: &Node, effects: &Effects) -> Option<Dependence> {
        if !record.defines_table() {
            return Some(if record.defines_view {
                Dependence::View
            } else {
                Dependence::Statement
            });
        }
        let mut generated = record
            .flows
            .iter()
            .filter(|flow| self.is_about(&flow.source, subject))
            .peekable();
        if generated.peek().is_some() {
            let stays = |flow: &Flow| {
                !effects
                    .ungenerated
                    .contains(&self.facts.rules.key(&flow.target))
            };
            return generated.any(stays).then_some(Dependence::GeneratedColumn);
        }
        let is_loosened = |output: &Node| effects.loosened.contains(&output.relation.name);
        Some(
            if record.may_lack_key || record.outputs.iter().any(is_loosened) {
                Dependence::PossibleKey
            } else {
                Dependence::ForeignKey
            },
        )
    }

    /// Whether `node` is `subject`, or the wildcard that may hold it.
    fn is_about(&self, node: &Node, subject: &Node) -> bool {
        let rules = self.facts.rules;
        node.relation == subject.relation
            && (rules.key(node) == rules.key(subject)
                || node.is_wildcard() && subject.column.is_some())
    }

    /// Whether `record` reads the column `subject` in a whole row, or fills its table with no column list.
    fn uses_unnamed(&self, record: &Record, subject: &Node) -> bool {
        let lists_columns = record.mentions.iter().any(|mention| {
            mention.node.relation == subject.relation && mention.node.column.is_some()
        });
        let fills = matches!(
            record.kind,
            StatementKind::Insert
                | StatementKind::Replace
                | StatementKind::Copy
                | StatementKind::Load
        ) && record.outputs.contains(&subject.relation.rows());
        subject.column.is_some()
            && (fills && !lists_columns
                || record.flows.iter().any(|flow| {
                    self.is_about(&flow.source, subject)
                        || fills && self.is_about(&flow.target, subject)
                }))
    }

    /// A statement that names the subject's relation, and gave a column of the same name to another only by a guess.
    pub(crate) fn doubt(&self, record: &Record, event: &Event) -> Option<Caveat> {
        let is_guess = |flow: &&Flow| {
            let guessed = Node {
                relation: event.subject.relation.clone(),
                column: flow.source.column.clone(),
            };
            flow.is_uncertain
                && flow.source.relation != guessed.relation
                && self.facts.rules.key(&guessed) == self.facts.rules.key(&event.subject)
        };
        let guess = record
            .flows
            .iter()
            .find(is_guess)
            .filter(|_| self.has_unknown_columns(&event.subject.relation))?;
        let message = format!(
            "a name is taken for {}, since the columns of its tables are unknown",
            guess.source
        );
        Some(Caveat {
            site: record.site.clone(),
            status: Status::Partial,
            message,
            mentions: Some(event.subject.to_string()),
        })
    }

    /// Where the trouble goes on from: all of a statement's outputs if it breaks, or else what the cause feeds.
    pub(crate) fn tainted(&self, record: &Record, hit: &Hit) -> Vec<Node> {
        if hit.severity == Severity::Breaks && !record.defines_table() {
            return record.outputs.clone();
        }
        let fed = record
            .flows
            .iter()
            .filter(|flow| self.is_about(&flow.source, &hit.cause));
        fed.map(|flow| match &hit.cause.column {
            Some(column) if flow.by_name => flow.target.relation.column(column.clone()),
            _ => flow.target.clone(),
        })
        .collect()
    }
}

/// What more there is to say of a subject that is still there.
fn remark(fate: Fate, is_held_by_view: bool) -> &'static str {
    match fate {
        Fate::Retyped if is_held_by_view => "; the server refuses that until the view is dropped",
        Fate::Retyped | Fate::Replaced => "",
        Fate::Dropped | Fate::Renamed => ", though its name is in use again afterwards",
    }
}
