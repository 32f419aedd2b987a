//! Finds the relations and columns that have only changed their names.
//!
//! Where the new version has a RENAME, that says so. Otherwise it is a guess from all else being the same.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;

use super::version::{RelationVersion, StepsBySource, TargetKey};
use super::{Difference, Subject, Verb};
use crate::node::{Relation, Scope};

/// A view's rename shows only once that of its table is known. Each round goes one step further downstream.
const MAX_ROUNDS: usize = 8;

#[derive(Default)]
struct Renames {
    relations: HashMap<Relation, Relation>,
    /// By the relation's new name and the column's old one.
    columns: HashMap<(Relation, Arc<str>), Arc<str>>,
}

/// Gives what is renamed its new name in `old`, so that what uses it compares equal, and lists it.
pub(super) fn follow_renames<'g>(
    old: &mut [RelationVersion<'g>],
    new: &[RelationVersion<'g>],
) -> Vec<Difference> {
    let new: BTreeMap<&Relation, &RelationVersion> = (new.iter())
        .filter(|version| version.name.scope == Scope::Stored)
        .map(|version| (&version.name, version))
        .collect();
    let mut differences = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let mut renames = Renames::default();
        for (was, is) in renamed_relations(old, &new) {
            differences.push(Difference {
                old: vec![was.name.to_string()],
                new: vec![is.name.to_string()],
                ..is.difference(Verb::Renamed, Subject::Relation, &TargetKey::Rows)
            });
            renames.relations.insert(was.name.clone(), is.name.clone());
        }
        for version in old.iter() {
            let Some(partner) = new.get(&version.name) else {
                continue;
            };
            for (was, is) in renamed_columns(version, partner) {
                let [was_key, is_key] = [was, is].map(|name| version.key(name));
                differences.push(Difference {
                    old: vec![was.to_string()],
                    new: vec![is.to_string()],
                    ..partner.difference(
                        Verb::Renamed,
                        Subject::Column,
                        &TargetKey::Column(is_key.clone()),
                    )
                });
                renames
                    .columns
                    .insert((version.name.clone(), was_key), is_key);
            }
        }
        if renames.relations.is_empty() && renames.columns.is_empty() {
            break;
        }
        for version in old.iter_mut() {
            renames.apply(version);
        }
    }
    differences
}

type Pair<'v, 'g> = (&'v RelationVersion<'g>, &'v RelationVersion<'g>);

fn renamed_relations<'v, 'g>(
    old: &'v [RelationVersion<'g>],
    new: &BTreeMap<&Relation, &'v RelationVersion<'g>>,
) -> Vec<Pair<'v, 'g>> {
    let old_names: BTreeSet<&Relation> = old.iter().map(|version| &version.name).collect();
    let mut gone: BTreeMap<&Relation, &RelationVersion> = BTreeMap::new();
    for version in old {
        if version.name.scope == Scope::Stored && !new.contains_key(&version.name) {
            gone.insert(&version.name, version);
        }
    }
    let mut pairs = Vec::new();
    let mut alike: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    let shape =
        |version: &'v RelationVersion<'g>| (version.facts.object, &version.targets, &version.types);
    for &version in new
        .values()
        .filter(|version| !old_names.contains(&version.name))
    {
        let mut former = version.facts.former_names.names.iter().rev();
        match former.find_map(|name| gone.remove(&Relation::stored(name.clone()))) {
            Some(was) => pairs.push((was, version)),
            None => alike.entry(shape(version)).or_default().1.push(version),
        }
    }
    for &version in gone.values() {
        alike.entry(shape(version)).or_default().0.push(version);
    }
    for (old, new) in alike.into_values() {
        if let (&[was], &[is]) = (&old[..], &new[..])
            && was.facts.columns.is_some()
            // The new version would know the old name if it had dropped that.
            && is.graph.definition(&was.name).is_none_or(|facts| !facts.is_dropped)
        {
            pairs.push((was, is));
        }
    }
    pairs
}

/// The old and the new name of each renamed column of one relation.
fn renamed_columns<'g>(
    old: &RelationVersion<'g>,
    new: &RelationVersion<'g>,
) -> Vec<(&'g Arc<str>, &'g Arc<str>)> {
    let (Some(old_columns), Some(new_columns)) = (&old.facts.columns, &new.facts.columns) else {
        return Vec::new();
    };
    let target = |name: &Arc<str>| TargetKey::Column(old.key(name));
    let is_only_in = |one: &RelationVersion, other: &RelationVersion, name: &Arc<str>| {
        one.targets.contains_key(&target(name)) && !other.targets.contains_key(&target(name))
    };
    // What the new version's own DDL has made of each name: another, or nothing.
    let mut fates: HashMap<Arc<str>, Option<&Arc<str>>> = HashMap::new();
    for (from, to) in new.facts.former_names.columns.iter().rev() {
        let last = to.as_ref().and_then(|to| fates.get(&old.key(to)).copied());
        fates.insert(old.key(from), last.unwrap_or(to.as_ref()));
    }
    let mut pairs = Vec::new();
    let mut taken = BTreeSet::new();
    for (position, was) in old_columns.iter().enumerate() {
        if !is_only_in(old, new, was) {
            continue;
        }
        let is_alike = |is: &&Arc<str>| {
            old.targets.get(&target(was)) == new.targets.get(&target(is))
                && old.constants.get(&target(was)) == new.constants.get(&target(is))
                && old.types.get(&target(was)) == new.types.get(&target(is))
        };
        let is = match fates.get(&old.key(was)) {
            Some(&fate) => fate,
            None => new_columns.get(position).filter(is_alike),
        };
        if let Some(is) = is.filter(|is| is_only_in(new, old, is) && taken.insert(*is)) {
            pairs.push((was, is));
        }
    }
    pairs
}

impl Renames {
    fn apply(&self, version: &mut RelationVersion) {
        self.rename_relation(&mut version.name);
        for sources in version.targets.values_mut() {
            let mut renamed = StepsBySource::new();
            for ((mut source, kind, field), steps) in std::mem::take(sources) {
                self.rename_relation(&mut source.relation);
                source.column = source
                    .column
                    .map(|name| self.column(&source.relation, name));
                renamed
                    .entry((source, kind, field))
                    .or_default()
                    .extend(steps);
            }
            *sources = renamed;
        }
        self.rename_keys(&version.name, &mut version.targets);
        self.rename_keys(&version.name, &mut version.constants);
        self.rename_keys(&version.name, &mut version.types);
        self.rename_keys(&version.name, &mut version.fields);
    }

    fn rename_relation(&self, relation: &mut Relation) {
        if let Some(new) = self.relations.get(relation) {
            relation.clone_from(new);
        }
    }

    fn column(&self, relation: &Relation, name: Arc<str>) -> Arc<str> {
        let key = (relation.clone(), name);
        self.columns.get(&key).cloned().unwrap_or(key.1)
    }

    fn rename_keys<T>(&self, relation: &Relation, map: &mut BTreeMap<TargetKey, T>) {
        for (target, value) in std::mem::take(map) {
            let target = match target {
                TargetKey::Column(name) => TargetKey::Column(self.column(relation, name)),
                TargetKey::Rows => TargetKey::Rows,
            };
            map.insert(target, value);
        }
    }
}
