//! How two versions of a project differ. Places play no part, so moving or reformatting SQL changes nothing.

mod renames;
mod texts;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hashbrown::HashMap;
use lineage_core::result::EdgeKind;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::graph::{Direction, Graph};
use crate::node::{Node, Relation, Scope, Site};
use version::{RelationVersion, TargetKey, texts};

/// The differences share this many nodes of search downstream. If every view of a chain changes, the whole lists
/// would grow with the square of its length.
const ALL_VISITS: usize = 50_000;

/// Each difference gets at least this many.
const MIN_VISITS: usize = 100;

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
    /// Only the nearest are in `downstream`, since the diff is very large.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub more_downstream: bool,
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
    /// It has another name. `old` and `new` hold the two.
    Renamed,
}

/// What a [`Difference`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A table, view or query.
    Relation,
    /// A column.
    Column,
    /// A field of a column's composite or struct type.
    Field,
    /// An edge into a column.
    Edge,
    /// An edge into rows.
    Filter,
    /// The SQL along edges that both versions have, or SQL that holds no column.
    Expression,
    /// A statement that failed, or a body that is not analysed, whose words have no like in the other version.
    Unread,
    /// A column's type.
    Type,
    /// Whether a relation is a table, a view or a materialized view.
    Kind,
    /// The definition of a function, procedure, trigger or the like.
    Routine,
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
        let compares_masked = self.knows_masked() && new.knows_masked();
        let mut old_versions = self.versions(compares_masked);
        let new_versions = new.versions(compares_masked);
        let mut renames: HashMap<Relation, Vec<Difference>> = HashMap::new();
        for rename in renames::follow_renames(&mut old_versions, &new_versions) {
            renames
                .entry(rename.target.relation.clone())
                .or_default()
                .push(rename);
        }
        let mut differences = Vec::new();
        for pairing in pair_up(old_versions, new_versions) {
            match pairing {
                Pairing::Both(old, new) => {
                    differences.extend(renames.remove(&new.name).unwrap_or_default());
                    compare(&old, &new, &mut differences)
                }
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
        let max_visits = MIN_VISITS.max(ALL_VISITS / differences.len().max(1));
        let mut searched = HashMap::new();
        for difference in &mut differences {
            // Only the old graph knows what lay downstream of something that is gone.
            let is_gone = difference.change == Verb::Removed
                && matches!(
                    difference.what,
                    Subject::Relation | Subject::Column | Subject::Field
                );
            let graph = if is_gone { self } else { new };
            let (downstream, is_cut) = searched
                .entry((is_gone, difference.target.clone()))
                .or_insert_with(|| graph.downstream(&difference.target, max_visits));
            difference.downstream.clone_from(downstream);
            difference.more_downstream = *is_cut;
        }
        differences.extend(texts::differences(self, new));
        Diff {
            differences,
            caveats: self.caveats().into_iter().chain(new.caveats()).collect(),
        }
    }

    /// What lies downstream of `start`, nearest first, and whether the search was cut short.
    fn downstream(&self, start: &Node, max_visits: usize) -> (Vec<Node>, bool) {
        let starts = std::slice::from_ref(start);
        let [values, rows] = [EdgeKind::Conditional, EdgeKind::Rows].map(|max_kind| {
            self.search_at_most(
                starts,
                Direction::Downstream,
                max_kind,
                usize::MAX,
                max_visits,
            )
            .visits
        });
        let is_cut = values.len().max(rows.len()) > max_visits;
        let rows = rows.into_iter().filter(|(node, ..)| node.column.is_none());
        (
            values
                .into_iter()
                .chain(rows)
                .map(|(node, ..)| node)
                .collect(),
            is_cut,
        )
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
            more_downstream: false,
        }
    }

    /// Puts `sql` on the side that has what was added or removed.
    fn with_sql(self, sql: Vec<String>) -> Self {
        match self.change {
            Verb::Removed => Self { old: sql, ..self },
            Verb::Added | Verb::Changed | Verb::Renamed => Self { new: sql, ..self },
        }
    }
}

/// Pairs relations by name. A query has none that lasts, so it is paired with one that is the same, or else with
/// one that has the same columns, or else with one in a file of the same name.
fn pair_up<'g>(
    mut old: Vec<RelationVersion<'g>>,
    mut new: Vec<RelationVersion<'g>>,
) -> Vec<Pairing<'g>> {
    let mut pairs = Vec::new();
    let is_query = |version: &RelationVersion| version.name.scope == Scope::Query;
    let file_name = |version: &RelationVersion| {
        version
            .site
            .and_then(|site| Some(Path::new(&*site.file).file_name()?.to_owned()))
    };
    pair_by(&mut old, &mut new, &mut pairs, |version| {
        (!is_query(version)).then(|| version.name.clone())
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
    pairs.sort_by_cached_key(|pairing| match pairing {
        Pairing::Both(_, version) | Pairing::OnlyOld(version) | Pairing::OnlyNew(version) => {
            version.name.clone()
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
    old.sort_by(|a, b| a.name.cmp(&b.name));
}

fn compare<'g>(
    old: &RelationVersion<'g>,
    new: &RelationVersion<'g>,
    differences: &mut Vec<Difference>,
) {
    let changed = |what, target: &TargetKey, was: &str, is: &str| Difference {
        old: vec![was.into()],
        new: vec![is.into()],
        ..new.difference(Verb::Changed, what, target)
    };
    if let (Some(was), Some(is)) = (old.facts.object, new.facts.object)
        && was != is
    {
        differences.push(changed(
            Subject::Kind,
            &TargetKey::Rows,
            was.as_str(),
            is.as_str(),
        ));
    }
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
        if let (Some(was), Some(is)) = (old.types.get(target), new.types.get(target))
            && was != is
        {
            differences.push(changed(Subject::Type, target, was.as_str(), is.as_str()));
        }
        old.fields_beyond(new, target, Verb::Removed, differences);
        new.fields_beyond(old, target, Verb::Added, differences);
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
