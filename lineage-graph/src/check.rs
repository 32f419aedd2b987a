//! What a migration breaks.
//!
//! Breakage is decided on what statements name, not on edges: a column in an unused CTE feeds nothing, yet the
//! server will not drop it.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::{Signature, StatementKind};
use serde::Serialize;

use crate::caveat::Caveat;
use crate::facts::Record;
use crate::gap::Gap;
use crate::graph::{Direction, Graph};
use crate::hits::Hit;
use crate::migration::{Effects, Fate, Migration};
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

impl Graph {
    /// What the drops, renames and type changes of `migration` do to this graph's statements.
    pub fn check(&self, migration: &Migration) -> Check {
        let mut effects = Effects::of(migration, self);
        let (events, views) = (
            std::mem::take(&mut effects.events),
            std::mem::take(&mut effects.views),
        );
        let users = self.users();
        let mut found: BTreeMap<(Node, &Site), Finding> = BTreeMap::new();
        let (mut used, mut unread) = (HashSet::new(), std::mem::take(&mut effects.unread));
        for event in &events {
            let old = users
                .get(&event.subject.relation)
                .into_iter()
                .flatten()
                .map(|&index| (Some(index), &self.facts.records[index as usize]));
            let old: Vec<_> = old
                .filter(|(_, record)| !is_retired(record, &effects))
                .collect();
            let new = views
                .values()
                .filter(|(step, _)| *step < event.step)
                .map(|(_, record)| (None, record));
            let mut tainted: BTreeMap<Node, Vec<Node>> = BTreeMap::new();
            for (index, record) in old.into_iter().chain(new) {
                let hits = self.hits(record, event, &mut effects);
                if hits.is_empty() {
                    unread.extend(self.doubt(record, event));
                }
                for hit in hits {
                    used.extend(index);
                    tainted
                        .entry(hit.cause.clone())
                        .or_default()
                        .extend(self.tainted(record, &hit));
                    note(&mut found, record, hit);
                }
            }
            for (cause, starts) in tainted {
                for index in self
                    .search(&starts, Direction::Downstream, Through::Rows, usize::MAX)
                    .records
                {
                    let record = &self.facts.records[index as usize];
                    if !is_retired(record, &effects) {
                        let (span, message) =
                            (record.site.span, format!("is downstream of {cause}"));
                        note(
                            &mut found,
                            record,
                            Hit {
                                severity: Severity::Affects,
                                cause: cause.clone(),
                                span,
                                message,
                            },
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
        let is_current = |caveat: &Caveat| {
            !self
                .records_at(&caveat.site)
                .any(|record| is_retired(record, &effects))
        };
        let (mentioning, caveats): (Vec<_>, Vec<_>) = self
            .caveats_of(&subjects, &used)
            .into_iter()
            .filter(is_current)
            .partition(|caveat| caveat.mentions.is_some());
        unread.extend(mentioning);
        let mut gone: Vec<Node> = subjects;
        gone.retain(|node| !effects.has_name(node));
        let mentions = |(site, gap): &(Site, Gap)| {
            gone.iter()
                .find(|node| gap.may_use(node))
                .map(|node| Caveat::new(site, gap, Some(node)))
        };
        unread.extend(effects.gaps.iter().filter_map(mentions));
        // A statement that breaks need not also be listed as affected.
        let breaks = |finding: &Finding| finding.severity == Severity::Breaks;
        let broken: HashSet<&Site> = found
            .iter()
            .filter(|(_, finding)| breaks(finding))
            .map(|((_, site), _)| *site)
            .collect();
        let listed = found
            .into_iter()
            .filter(|((_, site), finding)| breaks(finding) || !broken.contains(site));
        let mut findings: Vec<Finding> = listed.map(|(_, finding)| finding).collect();
        findings.sort();
        let safe = unread.is_empty() && broken.is_empty();
        Check {
            safe,
            findings,
            unread,
            caveats,
        }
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
}

/// Whether `record` defines something that the migration drops or replaces by name.
fn is_retired(record: &Record, effects: &Effects) -> bool {
    let defines = record.defines_view
        || record.defines_table()
        || record.kind == StatementKind::CreateTableAs;
    let is_routine = |(name, signature): &(RelationName, Signature)| {
        record
            .routine
            .as_ref()
            .is_some_and(|(own_name, own)| own_name == name && signature == own)
    };
    defines
        && record
            .outputs
            .iter()
            .any(|output| effects.retired.contains(&output.relation.name))
        || effects.retired_routines.iter().any(is_routine)
}

/// Keeps the worst finding for a statement and a cause.
fn note<'r>(found: &mut BTreeMap<(Node, &'r Site), Finding>, record: &'r Record, hit: Hit) {
    let Some(output) = record
        .outputs
        .iter()
        .rfind(|output| output.relation.scope != Scope::Query)
        .or(record.outputs.last())
    else {
        return;
    };
    let Hit {
        severity,
        cause,
        span,
        message,
    } = hit;
    let finding = Finding {
        severity,
        cause: cause.clone(),
        object: output.relation.name.clone(),
        site: Site {
            span,
            ..record.site.clone()
        },
        message,
    };
    let kept = found
        .entry((cause, &record.site))
        .or_insert_with(|| finding.clone());
    if severity < kept.severity {
        *kept = finding;
    }
}
