//! What a migration breaks.
//!
//! Breakage is decided on what statements name, not on edges: a column in an unused CTE feeds nothing, yet the
//! server will not drop it.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::{StatementKind, Status};
use lineage_core::span::Span;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::facts::{Flow, Gap, Mention, Record};
use crate::graph::{Direction, Graph};
use crate::migration::{Effects, Event, Fate, Migration};
use crate::node::{Node, Relation, Scope, Site};
use crate::reach::Through;

/// What a migration does to a project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Nothing breaks, and all that might could be read.
    pub safe: bool,
    /// One for each statement and cause, those that break first.
    pub findings: Vec<Finding>,
    /// The statements that might be affected or might change something, but could not be read.
    pub unread: Vec<Caveat>,
    /// Other statements that failed or are partial, and that the findings may rest on.
    pub caveats: Vec<Caveat>,
}

/// What one change does to one statement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How bad it is.
    pub severity: Severity,
    /// The column or relation that the migration changes, by its old name.
    pub cause: Node,
    /// The relation that the statement writes, or for a query its file and line.
    pub object: RelationName,
    /// Where the statement names the cause, or else where it starts.
    #[serde(flatten)]
    pub site: Site,
    /// The reason, for people.
    pub message: String,
}

/// How bad a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The statement names what is gone, or is a view whose `*` expanded to it.
    Breaks,
    /// The statement still runs, but its meaning changes or it reads what is broken.
    Affects,
}

/// What an event does to a statement that uses its subject.
struct Hit {
    severity: Severity,
    cause: Node,
    span: Span,
    message: String,
}

impl Graph {
    /// What the drops, renames and type changes of `migration` do to this graph's statements.
    pub fn check(&self, migration: &Migration) -> Check {
        let mut effects = Effects::of(migration, self);
        let (events, views) = (std::mem::take(&mut effects.events), std::mem::take(&mut effects.views));
        let users = self.users();
        let mut found: BTreeMap<(Node, &Site), Finding> = BTreeMap::new();
        let (mut used, mut unread) = (HashSet::new(), std::mem::take(&mut effects.unread));
        for event in &events {
            let old = users
                .get(&event.subject.relation)
                .into_iter()
                .flatten()
                .map(|&index| (Some(index), &self.facts.records[index as usize]));
            let old: Vec<_> = old.filter(|(_, record)| !is_retired(record, &effects)).collect();
            let new = views.values().filter(|(step, _)| *step < event.step).map(|(_, record)| (None, record));
            let mut tainted: BTreeMap<Node, Vec<Node>> = BTreeMap::new();
            for (index, record) in old.into_iter().chain(new) {
                let hits = self.hits(record, event, &mut effects);
                if hits.is_empty() {
                    unread.extend(self.doubt(record, event));
                }
                for hit in hits {
                    used.extend(index);
                    tainted.entry(hit.cause.clone()).or_default().extend(self.tainted(record, &hit));
                    note(&mut found, record, hit);
                }
            }
            for (cause, starts) in tainted {
                for index in self.search(&starts, Direction::Downstream, Through::Rows, usize::MAX).records {
                    let record = &self.facts.records[index as usize];
                    if !is_retired(record, &effects) {
                        let (span, message) = (record.site.span, format!("is downstream of {cause}"));
                        note(
                            &mut found,
                            record,
                            Hit { severity: Severity::Affects, cause: cause.clone(), span, message },
                        );
                        used.insert(index);
                    }
                }
            }
        }
        let subjects: Vec<Node> = events
            .into_iter()
            .filter(|event| event.fate != Fate::Replaced)
            .map(|event| event.subject)
            .collect();
        let is_current =
            |caveat: &Caveat| !self.records_at(&caveat.site).any(|record| is_retired(record, &effects));
        let (mentioning, caveats): (Vec<_>, Vec<_>) = self
            .caveats_of(&subjects, &used)
            .into_iter()
            .filter(is_current)
            .partition(|caveat| caveat.mentions.is_some());
        unread.extend(mentioning);
        let mut gone: Vec<Node> = subjects;
        gone.retain(|node| !effects.has_name(node));
        let mentions = |(site, gap): &(Site, Gap)| {
            gone.iter().find(|node| gap.may_use(node)).map(|node| Caveat::new(site, gap, Some(node)))
        };
        unread.extend(effects.gaps.iter().filter_map(mentions));
        // A statement that breaks need not also be listed as affected.
        let breaks = |finding: &Finding| finding.severity == Severity::Breaks;
        let broken: HashSet<&Site> =
            found.iter().filter(|(_, finding)| breaks(finding)).map(|((_, site), _)| *site).collect();
        let listed =
            found.into_iter().filter(|((_, site), finding)| breaks(finding) || !broken.contains(site));
        let mut findings: Vec<Finding> = listed.map(|(_, finding)| finding).collect();
        findings.sort();
        let safe = unread.is_empty() && broken.is_empty();
        Check { safe, findings, unread, caveats }
    }

    /// The records that name or write each relation.
    fn users(&self) -> HashMap<&Relation, Vec<u32>> {
        let mut users: HashMap<&Relation, Vec<u32>> = HashMap::new();
        for (index, record) in (0..).zip(&self.facts.records) {
            for node in record.mentions.iter().map(|mention| &mention.node) {
                let indexes = users.entry(&node.relation).or_default();
                indexes.extend((indexes.last() != Some(&index)).then_some(index));
            }
        }
        users
    }

    fn records_at(&self, site: &Site) -> impl Iterator<Item = &Record> {
        let records = &self.facts.records;
        records[records.partition_point(|record| record.site < *site)..]
            .iter()
            .take_while(move |record| record.site == *site)
    }

    fn hits(&self, record: &Record, event: &Event, effects: &mut Effects) -> Vec<Hit> {
        let (subject, rules) = (&event.subject, self.facts.rules);
        let is_stored_definition = record.defines_view
            || matches!(record.kind, StatementKind::CreateTable | StatementKind::AlterTable);
        // A foreign key follows a rename everywhere.
        let holds_objects = is_stored_definition
            && (rules.views_hold_objects || !record.defines_view && record.flows.is_empty());
        if event.fate == Fate::Renamed && holds_objects {
            return Vec::new();
        }
        let is_table = is_stored_definition && !record.defines_view;
        let mut generated =
            record.flows.iter().filter(|flow| is_table && self.is_about(&flow.source, subject)).peekable();
        let is_key = is_table && generated.peek().is_none();
        if is_table && !is_key && generated.all(|flow| effects.ungenerated.contains(&rules.key(&flow.target)))
        {
            return Vec::new();
        }
        let may_be_free = is_key
            && (record.may_lack_key
                || record.outputs.iter().any(|output| effects.loosened.contains(&output.relation.name)));
        let verb = match event.fate {
            Fate::Dropped => "dropped",
            Fate::Renamed => "renamed",
            Fate::Retyped => "given another type",
            Fate::Replaced => "defined anew",
        };
        // If another relation takes the name, what matters is the columns that it lacks.
        let is_taken_over = subject.column.is_none()
            && !holds_objects
            && event.fate != Fate::Replaced
            && effects.has_name(subject);
        let mut hits = Vec::new();
        for mention in record.mentions.iter().filter(|mention| {
            self.is_about(&mention.node, subject)
                || is_taken_over && mention.node.relation == subject.relation
        }) {
            let cause = if is_taken_over { &mention.node } else { subject };
            let is_gone = matches!(event.fate, Fate::Dropped | Fate::Renamed)
                && (holds_objects || !effects.has_name(cause));
            let Mention { by_star, span, .. } = *mention;
            let message = match (is_gone, by_star) {
                _ if is_taken_over && cause.column.is_some() && !is_gone => continue,
                _ if is_taken_over && is_gone => {
                    format!("uses {cause}, which the relation that takes its table's name lacks")
                }
                _ if may_be_free => format!(
                    "had a foreign key to {cause}, which is {verb}; a constraint is dropped, and is taken to be that key"
                ),
                (true, false) => format!("names {cause}, which is {verb}"),
                (_, true) => format!("has a `*` that holds {cause}, which is {verb}"),
                (false, false) if event.fate == Fate::Retyped && holds_objects && record.defines_view => {
                    format!(
                        "uses {cause}, which is {verb}; the server refuses that until the view is dropped"
                    )
                }
                (false, false) if matches!(event.fate, Fate::Retyped | Fate::Replaced) => {
                    format!("uses {cause}, which is {verb}")
                }
                (false, false) => {
                    format!("uses {cause}, which is {verb}, though its name is in use again afterwards")
                }
            };
            let severity = if is_gone && !may_be_free && (!by_star || record.defines_view) {
                Severity::Breaks
            } else {
                Severity::Affects
            };
            hits.push(Hit { severity, cause: cause.clone(), span, message });
        }
        if hits.is_empty() && event.fate != Fate::Renamed && self.uses_unnamed(record, subject) {
            let message = format!("uses {subject} by its position or in a whole row, and it is {verb}");
            hits.push(Hit {
                severity: Severity::Affects,
                cause: subject.clone(),
                span: record.site.span,
                message,
            });
        }
        hits
    }

    /// Whether `node` is `subject`, or the wildcard that may hold it.
    fn is_about(&self, node: &Node, subject: &Node) -> bool {
        let rules = self.facts.rules;
        node.relation == subject.relation
            && (rules.key(node) == rules.key(subject) || node.is_wildcard() && subject.column.is_some())
    }

    /// Whether `record` reads the column `subject` in a whole row, or fills its table with no column list.
    fn uses_unnamed(&self, record: &Record, subject: &Node) -> bool {
        let lists_columns = record
            .mentions
            .iter()
            .any(|mention| mention.node.relation == subject.relation && mention.node.column.is_some());
        let fills = matches!(
            record.kind,
            StatementKind::Insert | StatementKind::Replace | StatementKind::Copy | StatementKind::Load
        ) && record.outputs.contains(&subject.relation.rows());
        subject.column.is_some()
            && (fills && !lists_columns
                || record.flows.iter().any(|flow| {
                    self.is_about(&flow.source, subject) || fills && self.is_about(&flow.target, subject)
                }))
    }

    /// A statement that names the subject's relation, and gave a column of the same name to another only by a guess.
    fn doubt(&self, record: &Record, event: &Event) -> Option<Caveat> {
        let is_guess = |flow: &&Flow| {
            let guessed =
                Node { relation: event.subject.relation.clone(), column: flow.source.column.clone() };
            flow.is_uncertain
                && flow.source.relation != guessed.relation
                && self.facts.rules.key(&guessed) == self.facts.rules.key(&event.subject)
        };
        let guess = record
            .flows
            .iter()
            .find(is_guess)
            .filter(|_| self.has_unknown_columns(&event.subject.relation))?;
        let message =
            format!("a name is taken for {}, since the columns of its tables are unknown", guess.source);
        Some(Caveat {
            site: record.site.clone(),
            status: Status::Partial,
            message,
            mentions: Some(event.subject.to_string()),
        })
    }

    /// Where the trouble goes on from: all of a statement's outputs if it breaks, or else what the cause feeds.
    fn tainted(&self, record: &Record, hit: &Hit) -> Vec<Node> {
        if hit.severity == Severity::Breaks
            && !matches!(record.kind, StatementKind::CreateTable | StatementKind::AlterTable)
        {
            return record.outputs.clone();
        }
        let fed = record.flows.iter().filter(|flow| self.is_about(&flow.source, &hit.cause));
        fed.map(|flow| match &hit.cause.column {
            Some(column) if flow.by_name => flow.target.relation.column(column.clone()),
            _ => flow.target.clone(),
        })
        .collect()
    }
}

/// Whether `record` defines something that the migration drops or replaces by name.
fn is_retired(record: &Record, effects: &Effects) -> bool {
    let defines = record.defines_view
        || matches!(
            record.kind,
            StatementKind::CreateTable | StatementKind::CreateTableAs | StatementKind::AlterTable
        );
    let is_routine = |(name, arguments): &(RelationName, Option<usize>)| {
        record
            .routine
            .as_ref()
            .is_some_and(|(own, count)| own == name && (arguments.is_none() || arguments == count))
    };
    defines && record.outputs.iter().any(|output| effects.retired.contains(&output.relation.name))
        || effects.retired_routines.iter().any(is_routine)
}

/// Keeps the worst finding for a statement and a cause.
fn note<'r>(found: &mut BTreeMap<(Node, &'r Site), Finding>, record: &'r Record, hit: Hit) {
    let Some(output) =
        record.outputs.iter().rfind(|output| output.relation.scope != Scope::Query).or(record.outputs.last())
    else {
        return;
    };
    let Hit { severity, cause, span, message } = hit;
    let finding = Finding {
        severity,
        cause: cause.clone(),
        object: output.relation.name.clone(),
        site: Site { span, ..record.site.clone() },
        message,
    };
    let kept = found.entry((cause, &record.site)).or_insert_with(|| finding.clone());
    if severity < kept.severity {
        *kept = finding;
    }
}
