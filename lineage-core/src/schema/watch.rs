//! Tells whether anything of some names has changed, so that work which looked up only those need not be done again.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;
use hashbrown::{HashMap, HashSet};

use super::{Definition, Object, ObjectClass, ObjectId, Schema};
use crate::name::is_lower_case_ascii;

/// Stands for the last part of a name, whatever its case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameHash(u64);

impl NameHash {
    pub(crate) fn of(name: &str) -> Self {
        let hasher = FixedState::default();
        if is_lower_case_ascii(name) {
            return Self(hasher.hash_one(name));
        }
        let lower_case: String = name.chars().flat_map(char::to_lowercase).collect();
        Self(hasher.hash_one(lower_case))
    }
}

/// Some names, and a moment.
#[derive(Clone, Debug)]
pub struct Watch {
    names: Arc<HashSet<NameHash>>,
    since: u64,
}

impl Watch {
    pub(crate) fn names(&self) -> impl Iterator<Item = NameHash> {
        self.names.iter().copied()
    }
}

/// When each name last came to mean something else. An undo counts too.
#[derive(Clone, Default)]
pub(super) struct ChangeTimes {
    now: u64,
    by_name: HashMap<NameHash, u64>,
    /// The last change to a schema, which may have moved anything.
    of_any_name: u64,
}

impl Schema {
    /// Whether DDL has ever touched anything whose name ends in `name`.
    pub fn has_had(&self, name: &str) -> bool {
        self.arena
            .change_times
            .by_name
            .contains_key(&NameHash::of(name))
    }

    /// Whether nothing with the names of `watch` has changed since it was made.
    pub fn is_unchanged(&self, watch: &Watch) -> bool {
        let times = &self.arena.change_times;
        let is_older = |name: NameHash| {
            times
                .by_name
                .get(&name)
                .is_none_or(|&time| time <= watch.since)
        };
        times.now == watch.since
            || (times.of_any_name <= watch.since && watch.names().all(is_older))
    }

    /// Whether names that DDL has not defined are looked up in a catalog.
    pub(crate) fn has_catalog(&self) -> bool {
        self.catalog.is_some()
    }

    pub(crate) fn watch(&self, names: HashSet<NameHash>) -> Watch {
        Watch {
            names: names.into(),
            since: self.arena.change_times.now,
        }
    }

    /// Notes that `id` is about to become `object`.
    pub(super) fn note_change_times(&mut self, id: ObjectId, object: &Object) {
        let mut names = Vec::new();
        for object in [&self[id], object] {
            // A trigger, a foreign key or a partition also changes what another object does.
            let mut others = object
                .relation()
                .map_or(Vec::new(), |relation| relation.parents.clone());
            others.extend(object.owner);
            others.extend(object.foreign_key().map(|key| key.referenced_table));
            if let Definition::Trigger(trigger) = &object.definition {
                others.extend(trigger.function);
            }
            names.extend(
                others
                    .into_iter()
                    .map(|other| NameHash::of(self[other].name.table())),
            );
            // A column changes nothing of its name elsewhere.
            if object.class() != ObjectClass::Column {
                names.push(NameHash::of(object.name.table()));
            }
        }
        let times = &mut Arc::make_mut(&mut self.arena).change_times;
        times.now += 1;
        for name in names {
            times.by_name.insert(name, times.now);
        }
        if object.class() == ObjectClass::Namespace {
            times.of_any_name = times.now;
        }
    }
}
