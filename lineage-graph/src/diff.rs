//! How two versions of a project differ. Places play no part, so moving or reformatting SQL changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::result::{EdgeKind, Op, Transformation};
use serde::Serialize;

use crate::caveat::Caveat;
use crate::facts::Record;
use crate::gap::Gap;
use crate::graph::{Direction, Graph};
use crate::node::{Node, Relation, Scope, Site};
use crate::rules::NameRules;

/// The differences between two graphs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// By relation, and within one by column.
    pub differences: Vec<Difference>,
    /// The statements of either version that failed or are partial, in which a difference could hide.
    pub caveats: Vec<Caveat>,
}

/// One difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// What happened.
    pub change: Verb,
    /// To what sort of thing.
    pub what: Subject,
    /// The column, or the relation whose rows or whole it is about.
    #[serde(flatten)]
    pub target: Node,
    /// The source of an edge or a filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Node>,
    /// The kind of an edge or a filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<EdgeKind>,
    /// The SQL that only the old version has.
    pub old: Vec<String>,
    /// The SQL that only the new version has.
    pub new: Vec<String>,
    /// Where it is in the new version, or if it was removed in the old.
    #[serde(flatten)]
    pub site: Option<Site>,
    /// The columns that the target's values flow to, and the relations whose rows it decides.
    pub downstream: Vec<Node>,
}

/// What happened in a [`Difference`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    /// Only the new version has it.
    Added,
    /// Only the old version has it.
    Removed,
    /// Both have it, with other SQL.
    Changed,
}

/// What a [`Difference`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A table, view or query.
    Relation,
    /// A column.
    Column,
    /// An edge into a column.
    Edge,
    /// An edge into rows.
    Filter,
    /// The SQL along edges that both versions have, or SQL that holds no column.
    Expression,
    /// A statement that failed, or a body that is not analysed, whose words have no like in the other version.
    Unread,
}

/// What edges lead into, within one relation.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum TargetKey {
    Rows,
    /// A column, in the spelling that it is compared by.
    Column(Arc<str>),
}

impl TargetKey {
    fn of(node: &Node, rules: NameRules) -> Self {
        match &node.column {
            Some(name) => Self::Column(rules.column_key(name)),
            None => Self::Rows,
        }
    }
}

type Steps<'g> = BTreeSet<&'g Transformation>;
type StepsBySource<'g> = BTreeMap<(Node, EdgeKind), Steps<'g>>;

type Constants<'g> = BTreeMap<TargetKey, Steps<'g>>;

/// One version of a relation.
struct RelationVersion<'g> {
    graph: &'g Graph,
    relation: &'g Relation,
    /// The edges into its rows and into each column.
    targets: BTreeMap<TargetKey, StepsBySource<'g>>,
    /// The SQL that reaches a target and holds no column, such as `1 + 2` or `LIMIT 5`.
    constants: Constants<'g>,
    /// Where it is defined, or else first filled.
    site: Option<&'g Site>,
    /// Where each target is first filled.
    sites: HashMap<TargetKey, &'g Site>,
}

/// A relation, in the versions that have it.
enum Pairing<'g> {
    Both(RelationVersion<'g>, RelationVersion<'g>),
    OnlyOld(RelationVersion<'g>),
    OnlyNew(RelationVersion<'g>),
}

impl Graph {
    /// How `new` differs from this graph.
    pub fn diff(&self, new: &Graph) -> Diff {
        let mut differences = Vec::new();
        for pairing in pair_up(self.versions(), new.versions()) {
            match pairing {
                Pairing::Both(old, new) => compare(&old, &new, &mut differences),
                Pairing::OnlyOld(old) => differences.push(old.difference(
                    Verb::Removed,
                    Subject::Relation,
                    &TargetKey::Rows,
                )),
                Pairing::OnlyNew(new) => differences.push(new.difference(
                    Verb::Added,
                    Subject::Relation,
                    &TargetKey::Rows,
                )),
            }
        }
        let mut searched = HashMap::new();
        for difference in &mut differences {
            // Only the old graph knows what lay downstream of something that is gone.
            let is_gone = difference.change == Verb::Removed
                && matches!(difference.what, Subject::Relation | Subject::Column);
            let graph = if is_gone { self } else { new };
            let downstream = searched
                .entry((is_gone, difference.target.clone()))
                .or_insert_with(|| graph.downstream(&difference.target));
            difference.downstream.clone_from(downstream);
        }
        differences.extend(self.unread_beyond(new, Verb::Removed));
        differences.extend(new.unread_beyond(self, Verb::Added));
        Diff {
            differences,
            caveats: self.caveats().into_iter().chain(new.caveats()).collect(),
        }
    }

    /// The statements that were not analysed, and whose text no such statement of `other` has.
    fn unread_beyond(&self, other: &Graph, change: Verb) -> Vec<Difference> {
        let known: BTreeSet<_> = other.unread().map(|(_, gap)| gap.digest).collect();
        let mut differences = Vec::new();
        for (record, gap) in self.unread() {
            if known.contains(&gap.digest) {
                continue;
            }
            let name = match &record.routine {
                Some((name, _)) => name.clone(),
                None => [record.site.to_string()].into(),
            };
            let relation = Relation {
                name,
                scope: Scope::Query,
            };
            differences.push(Difference::of(
                change,
                Subject::Unread,
                relation.rows(),
                Some(record.site.clone()),
            ));
        }
        differences
    }

    /// The statements that have a gap and no edge at all.
    fn unread(&self) -> impl Iterator<Item = (&Record, &Gap)> {
        let records = self.facts.records.iter();
        records
            .filter(|record| record.flows.is_empty())
            .filter_map(|record| Some((record, record.gap.as_ref()?)))
    }

    fn downstream(&self, start: &Node) -> Vec<Node> {
        let reached = |max_kind| {
            self.search(
                std::slice::from_ref(start),
                Direction::Downstream,
                max_kind,
                usize::MAX,
            )
            .visits
            .into_iter()
            .map(|(node, ..)| node)
        };
        reached(EdgeKind::Conditional)
            .chain(reached(EdgeKind::Rows).filter(|node| node.column.is_none()))
            .collect()
    }

    fn versions(&self) -> Vec<RelationVersion<'_>> {
        let rules = self.facts.rules;
        let mut constants: HashMap<&Relation, Constants> = HashMap::new();
        for record in &self.facts.records {
            for (target, via) in &record.constants {
                let steps = constants
                    .entry(&target.relation)
                    .or_default()
                    .entry(TargetKey::of(target, rules))
                    .or_default();
                steps.extend(via.iter().filter_map(|&step| record.steps.get(step)));
            }
        }
        self.relations()
            .filter_map(|relation| {
                self.version(relation, constants.remove(relation).unwrap_or_default())
            })
            .collect()
    }

    /// `None` for a table that is only read, or was dropped and fed by nothing, since it is not the project's.
    fn version<'g>(
        &'g self,
        relation: &'g Relation,
        constants: Constants<'g>,
    ) -> Option<RelationVersion<'g>> {
        let rules = self.facts.rules;
        let definition = self.definition(relation)?;
        let mut links = self.links_into(relation);
        // A new partition is one difference, and not one for each of its columns.
        links.retain(|link| link.sharing.is_none());
        let is_defined = definition.site.is_some() && !definition.is_dropped;
        if links.is_empty() && !is_defined && relation.scope != Scope::Query {
            return None;
        }
        let mut targets = BTreeMap::from([(TargetKey::Rows, StepsBySource::new())]);
        for name in definition.columns.iter().flatten() {
            targets.insert(
                TargetKey::Column(rules.column_key(name)),
                StepsBySource::new(),
            );
        }
        let site = definition
            .site
            .as_ref()
            .or(links.first().map(|link| link.site));
        let mut sites = HashMap::new();
        for link in links {
            let target = TargetKey::of(&link.target, rules);
            sites.entry(target.clone()).or_insert(link.site);
            let sources = targets.entry(target).or_default();
            let steps = sources
                .entry((rules.key(&link.source), link.kind))
                .or_default();
            steps.extend(link.via);
        }
        Some(RelationVersion {
            graph: self,
            relation,
            targets,
            constants,
            site,
            sites,
        })
    }
}

impl Difference {
    fn of(change: Verb, what: Subject, target: Node, site: Option<Site>) -> Self {
        Self {
            change,
            what,
            target,
            source: None,
            kind: None,
            old: Vec::new(),
            new: Vec::new(),
            site,
            downstream: Vec::new(),
        }
    }

    /// Puts `sql` on the side that has what was added or removed.
    fn with_sql(self, sql: Vec<String>) -> Self {
        match self.change {
            Verb::Removed => Self { old: sql, ..self },
            Verb::Added | Verb::Changed => Self { new: sql, ..self },
        }
    }
}

impl<'g> RelationVersion<'g> {
    fn difference(&self, change: Verb, what: Subject, target: &TargetKey) -> Difference {
        let node = match target {
            TargetKey::Rows => self.relation.rows(),
            TargetKey::Column(name) => self.relation.column(name.clone()),
        };
        let node = self.graph.spelled(&node).cloned().unwrap_or(node);
        let site = self.sites.get(target).copied().or(self.site);
        Difference::of(change, what, node, site.cloned())
    }

    /// Lists as `change` each edge into `target` that `other` lacks. Both versions have the target.
    ///
    /// Returns the steps that only this version has, on the edges that both have or in SQL with no column.
    fn edges_beyond(
        &self,
        other: &Self,
        target: &TargetKey,
        change: Verb,
        differences: &mut Vec<Difference>,
    ) -> Steps<'g> {
        let theirs = &other.targets[target];
        let mut own_steps = Steps::new();
        for &step in self.constants.get(target).into_iter().flatten() {
            // A step that has gained or lost a column is already in an edge's difference.
            let mut their_steps = theirs.values().chain(other.constants.get(target));
            if !their_steps.any(|steps| steps.contains(step)) {
                own_steps.insert(step);
            }
        }
        let what = match target {
            TargetKey::Rows => Subject::Filter,
            TargetKey::Column(_) => Subject::Edge,
        };
        for (key @ (source, kind), steps) in &self.targets[target] {
            if let Some(their_steps) = theirs.get(key) {
                own_steps.extend(steps.difference(their_steps));
                continue;
            }
            let difference = Difference {
                source: self.graph.spelled(source).cloned(),
                kind: Some(*kind),
                ..self.difference(change, what, target)
            };
            differences.push(difference.with_sql(texts(steps.iter().copied())));
        }
        own_steps
    }

    /// The difference for a column that only this version has.
    fn whole_column(&self, change: Verb, target: &TargetKey) -> Difference {
        let steps = self.targets[target].values().flatten().copied();
        self.difference(change, Subject::Column, target)
            .with_sql(texts(steps))
    }
}

/// Pairs relations by name. A query has none that lasts, so it is paired with one that is the same, or else with
/// one that has the same columns, or else with one in a file of the same name.
fn pair_up<'g>(
    mut old: Vec<RelationVersion<'g>>,
    mut new: Vec<RelationVersion<'g>>,
) -> Vec<Pairing<'g>> {
    let mut pairs = Vec::new();
    let is_query = |version: &RelationVersion| version.relation.scope == Scope::Query;
    let file_name = |version: &RelationVersion| {
        version
            .site
            .and_then(|site| Some(Path::new(&*site.file).file_name()?.to_owned()))
    };
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        (!is_query(version)).then(|| version.relation.clone())
    });
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        is_query(version).then(|| (version.targets.clone(), version.constants.clone()))
    });
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        is_query(version).then(|| version.targets.keys().cloned().collect::<Vec<_>>())
    });
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        is_query(version).then(|| file_name(version))
    });
    pairs.extend(old.into_iter().map(Pairing::OnlyOld));
    pairs.extend(new.into_iter().map(Pairing::OnlyNew));
    pairs.sort_by_key(|pairing| match pairing {
        Pairing::Both(_, version) | Pairing::OnlyOld(version) | Pairing::OnlyNew(version) => {
            version.relation
        }
    });
    pairs
}

/// Moves the versions of `old` and `new` that have the same `key` to `pairs`. One with no key stays where it is.
fn pair_by<'g, K: Ord>(
    old: &mut Vec<RelationVersion<'g>>,
    new: &mut Vec<RelationVersion<'g>>,
    pairs: &mut Vec<Pairing<'g>>,
    key: impl Fn(&RelationVersion<'g>) -> Option<K>,
) {
    let mut waiting: BTreeMap<Option<K>, Vec<RelationVersion>> = BTreeMap::new();
    // In reverse, so that `pop` gives the earliest.
    for version in old.drain(..).rev() {
        waiting.entry(key(&version)).or_default().push(version);
    }
    for version in std::mem::take(new) {
        match key(&version).and_then(|key| waiting.get_mut(&Some(key))?.pop()) {
            Some(partner) => pairs.push(Pairing::Both(partner, version)),
            None => new.push(version),
        }
    }
    old.extend(waiting.into_values().flatten());
    old.sort_by_key(|version| version.relation);
}

fn compare<'g>(
    old: &RelationVersion<'g>,
    new: &RelationVersion<'g>,
    differences: &mut Vec<Difference>,
) {
    let targets: BTreeSet<_> = old.targets.keys().chain(new.targets.keys()).collect();
    for target in targets {
        if !new.targets.contains_key(target) {
            differences.push(old.whole_column(Verb::Removed, target));
            continue;
        }
        if !old.targets.contains_key(target) {
            differences.push(new.whole_column(Verb::Added, target));
            continue;
        }
        let removed = old.edges_beyond(new, target, Verb::Removed, differences);
        let added = new.edges_beyond(old, target, Verb::Added, differences);
        if !removed.is_empty() || !added.is_empty() {
            differences.push(Difference {
                old: texts(removed.into_iter()),
                new: texts(added.into_iter()),
                ..new.difference(Verb::Changed, Subject::Expression, target)
            });
        }
    }
}

/// The SQL of each distinct step. That of a clause starts with its keywords: `WHERE a > 0`.
fn texts<'g>(steps: impl Iterator<Item = &'g Transformation>) -> Vec<String> {
    let text = |step: &Transformation| {
        let clause = step.op.as_str().replace('_', " ").to_uppercase();
        if step.op == Op::Expression || step.sql == clause {
            step.sql.clone()
        } else {
            format!("{clause} {}", step.sql)
        }
    };
    steps
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(text)
        .collect()
}
