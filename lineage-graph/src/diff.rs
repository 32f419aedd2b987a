//! How two versions of a project differ. Places play no part, so moving or reformatting SQL changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::result::{EdgeKind, Op, Transformation};
use serde::Serialize;

use crate::caveat::Caveat;
use crate::facts::Record;
use crate::graph::{Direction, Graph};
use crate::node::{Node, Relation, Scope, Site};
use crate::reach::Through;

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

/// The key of a column, or `None` for the rows.
type ColumnKey = Option<Arc<str>>;

type Steps<'g> = BTreeSet<&'g Transformation>;
type Sources<'g> = BTreeMap<(Node, EdgeKind), Steps<'g>>;

/// One version of a relation.
struct Version<'g> {
    graph: &'g Graph,
    relation: &'g Relation,
    targets: BTreeMap<ColumnKey, Sources<'g>>,
    constants: BTreeMap<ColumnKey, Steps<'g>>,
    site: Option<&'g Site>,
    sites: HashMap<ColumnKey, &'g Site>,
}

impl Graph {
    /// How `new` differs from this graph.
    pub fn diff(&self, new: &Graph) -> Diff {
        let (mut differences, mut downstream) = (Vec::new(), HashMap::new());
        for pair in pairs(self.versions(), new.versions()) {
            let first = differences.len();
            match &pair {
                (Some(old), Some(new)) => compare(old, new, &mut differences),
                (Some(only), None) => {
                    differences.push(only.difference(Verb::Removed, Subject::Relation, &None))
                }
                (None, Some(only)) => {
                    differences.push(only.difference(Verb::Added, Subject::Relation, &None))
                }
                (None, None) => {}
            }
            for difference in &mut differences[first..] {
                let is_gone = difference.change == Verb::Removed
                    && matches!(difference.what, Subject::Relation | Subject::Column);
                let reached = || if is_gone { self } else { new }.downstream(&difference.target);
                difference.downstream.clone_from(
                    downstream
                        .entry((is_gone, difference.target.clone()))
                        .or_insert_with(reached),
                );
            }
        }
        differences.extend(
            self.unread_beyond(new, Verb::Removed)
                .chain(new.unread_beyond(self, Verb::Added)),
        );
        Diff {
            differences,
            caveats: self.caveats().into_iter().chain(new.caveats()).collect(),
        }
    }

    /// The statements that were not analysed, and whose text no such statement of `other` has.
    fn unread_beyond(&self, other: &Graph, change: Verb) -> impl Iterator<Item = Difference> {
        let is_unread = |record: &&Record| record.gap.is_some() && record.flows.is_empty();
        let known: BTreeSet<_> = other
            .facts
            .records
            .iter()
            .filter(is_unread)
            .flat_map(|record| &record.gap)
            .map(|gap| gap.digest)
            .collect();
        let is_new = move |record: &&Record| {
            record
                .gap
                .as_ref()
                .is_some_and(|gap| !known.contains(&gap.digest))
        };
        self.facts
            .records
            .iter()
            .filter(is_unread)
            .filter(is_new)
            .map(move |record| {
                let name = record.routine.as_ref().map_or_else(
                    || [record.site.to_string()].into(),
                    |(name, _)| name.clone(),
                );
                let (target, site) = (
                    Relation {
                        name,
                        scope: Scope::Query,
                    }
                    .rows(),
                    Some(record.site.clone()),
                );
                Difference::of(change, Subject::Unread, target, site)
            })
    }

    fn downstream(&self, start: &Node) -> Vec<Node> {
        let reached = |through| {
            self.search(
                std::slice::from_ref(start),
                Direction::Downstream,
                through,
                usize::MAX,
            )
            .visits
            .into_iter()
            .map(|(node, ..)| node)
        };
        reached(Through::Value)
            .chain(reached(Through::Rows).filter(|node| node.column.is_none()))
            .collect()
    }

    fn versions(&self) -> Vec<Version<'_>> {
        let rules = self.facts.rules;
        let mut constants: HashMap<&Relation, BTreeMap<ColumnKey, Steps>> = HashMap::new();
        for record in &self.facts.records {
            for (target, via) in &record.constants {
                let steps = constants
                    .entry(&target.relation)
                    .or_default()
                    .entry(rules.key(target).column)
                    .or_default();
                steps.extend(via.iter().filter_map(|&step| record.steps.get(step)));
            }
        }
        let version = |relation| {
            let (definition, links) = (self.definition(relation)?, self.links_into(relation));
            // A table that is only read, or was dropped and fed by nothing, is not the project's.
            if links.is_empty()
                && (definition.site.is_none() || definition.is_dropped)
                && relation.scope != Scope::Query
            {
                return None;
            }
            let columns = definition
                .columns
                .iter()
                .flatten()
                .map(|name| Some(rules.column_key(name)));
            let mut targets: BTreeMap<_, _> = columns
                .chain([None])
                .map(|key| (key, Sources::new()))
                .collect();
            let (site, mut sites) = (
                definition
                    .site
                    .as_ref()
                    .or(links.first().map(|link| link.site)),
                HashMap::new(),
            );
            for link in links {
                let key = rules.key(&link.target).column;
                sites.entry(key.clone()).or_insert(link.site);
                targets
                    .entry(key)
                    .or_default()
                    .entry((rules.key(&link.source), link.kind))
                    .or_default()
                    .extend(link.via);
            }
            Some(Version {
                graph: self,
                relation,
                targets,
                constants: constants.remove(relation).unwrap_or_default(),
                site,
                sites,
            })
        };
        self.relations().filter_map(version).collect()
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
}

impl Version<'_> {
    fn difference(&self, change: Verb, what: Subject, column: &ColumnKey) -> Difference {
        let target = Node {
            relation: self.relation.clone(),
            column: column.clone(),
        };
        let (target, site) = (
            self.graph.spelled(&target).cloned().unwrap_or(target),
            self.sites.get(column).copied().or(self.site).cloned(),
        );
        Difference::of(change, what, target, site)
    }
}

type Pair<'g> = (Option<Version<'g>>, Option<Version<'g>>);

/// Pairs relations by name. A query has none that lasts, so it is paired with one that is the same, or else with
/// one that has the same columns, or else with one in a file of the same name.
fn pairs<'g>(mut old: Vec<Version<'g>>, mut new: Vec<Version<'g>>) -> Vec<Pair<'g>> {
    let mut pairs = Vec::new();
    let query = |version: &Version| version.relation.scope == Scope::Query;
    let file_name = |version: &Version| {
        version
            .site
            .and_then(|site| Some(Path::new(&*site.file).file_name()?.to_owned()))
    };
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        (!query(version)).then(|| version.relation.clone())
    });
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        query(version).then(|| (version.targets.clone(), version.constants.clone()))
    });
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        query(version).then(|| version.targets.keys().cloned().collect::<Vec<_>>())
    });
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        query(version).then(|| file_name(version))
    });
    pairs.extend(
        old.into_iter()
            .map(|old| (Some(old), None))
            .chain(new.into_iter().map(|new| (None, Some(new)))),
    );
    pairs.sort_by_key(|(old, new)| {
        new.as_ref()
            .or(old.as_ref())
            .map(|version| version.relation)
    });
    pairs
}

fn pair_by<'g, K: Ord>(
    old: &mut Vec<Version<'g>>,
    new: &mut Vec<Version<'g>>,
    pairs: &mut Vec<Pair<'g>>,
    key: impl Fn(&Version<'g>) -> Option<K>,
) {
    let mut waiting: BTreeMap<Option<K>, Vec<Version>> = BTreeMap::new();
    old.drain(..)
        .rev()
        .for_each(|version| waiting.entry(key(&version)).or_default().push(version));
    for version in std::mem::take(new) {
        match key(&version).and_then(|key| waiting.get_mut(&Some(key))?.pop()) {
            Some(partner) => pairs.push((Some(partner), Some(version))),
            None => new.push(version),
        }
    }
    old.extend(waiting.into_values().flatten());
    old.sort_by_key(|version| version.relation);
}

fn compare(old: &Version, new: &Version, differences: &mut Vec<Difference>) {
    let columns: BTreeSet<_> = old.targets.keys().chain(new.targets.keys()).collect();
    for column in columns {
        let texts = |sources: &Sources| texts(sources.values().flatten().copied());
        let (before, after) = match (old.targets.get(column), new.targets.get(column)) {
            (Some(before), Some(after)) => (before, after),
            (Some(before), None) => {
                differences.push(Difference {
                    old: texts(before),
                    ..old.difference(Verb::Removed, Subject::Column, column)
                });
                continue;
            }
            (None, after) => {
                differences.push(Difference {
                    new: after.map(texts).unwrap_or_default(),
                    ..new.difference(Verb::Added, Subject::Column, column)
                });
                continue;
            }
        };
        compare_sources([(old, before), (new, after)], column, differences);
    }
}

fn compare_sources(
    sides: [(&Version, &Sources); 2],
    column: &ColumnKey,
    differences: &mut Vec<Difference>,
) {
    let what = if column.is_some() {
        Subject::Edge
    } else {
        Subject::Filter
    };
    let mut changed = [BTreeSet::new(), BTreeSet::new()];
    for (side, verb) in [Verb::Removed, Verb::Added].into_iter().enumerate() {
        let ((version, ours), (_, theirs)) = (sides[side], sides[1 - side]);
        // A step that has gained or lost a column is already in an edge's difference.
        let is_theirs = |step: &&Transformation| {
            sides[1 - side]
                .0
                .constants
                .get(column)
                .into_iter()
                .chain(theirs.values())
                .any(|steps| steps.contains(step))
        };
        changed[side].extend(
            version
                .constants
                .get(column)
                .into_iter()
                .flatten()
                .copied()
                .filter(|step| !is_theirs(step)),
        );
        for (key @ (source, kind), steps) in ours {
            if let Some(their_steps) = theirs.get(key) {
                changed[side].extend(steps.difference(their_steps).copied());
                continue;
            }
            let mut difference = Difference {
                source: version.graph.spelled(source).cloned(),
                kind: Some(*kind),
                ..version.difference(verb, what, column)
            };
            *if verb == Verb::Removed {
                &mut difference.old
            } else {
                &mut difference.new
            } = texts(steps.iter().copied());
            differences.push(difference);
        }
    }
    let [old, new] = changed.map(|steps| texts(steps.into_iter()));
    if !old.is_empty() || !new.is_empty() {
        differences.push(Difference {
            old,
            new,
            ..sides[1]
                .0
                .difference(Verb::Changed, Subject::Expression, column)
        });
    }
}

/// Each step once, led by its clause where that tells it from an expression.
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
