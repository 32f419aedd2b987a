//! The one model of a database's definitions: objects with ids, what depends on what, and an undo log.
//!
//! A [`Schema`] lies over the caller's [`Catalog`]. Queries only look names up. [`Schema::apply`] alone changes a
//! definition, and gives what changed and what the server would have refused.

mod alter_columns;
mod apply;
mod bounds;
mod column_rules;
mod create;
mod default_names;
mod drop;
mod inherit;
mod keys;
mod lookup;
mod object;
mod relation;
mod rename;
mod replay;
mod routine;
mod row_events;
mod rules;
mod table_rules;
mod temporary;
mod watch;

use std::ops::Index as IndexInto;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

pub use alter_columns::ColumnChange;
pub use apply::{Applied, IfExists, Refusal, RefusalKind, SchemaChange};
pub use bounds::PartitionBound;
pub use inherit::PARTITION_KEY;
pub use keys::{Constraint, ForeignKey, Index, Key, KeyAction};
pub use lookup::Resolved;
pub use object::*;
pub use relation::{NamedObject, ReplicaIdentity, StoredRelation, TableModel};
pub use routine::{Argument, Mode, Parameter, Routine, RoutineKind};
pub use row_events::{Publication, RowEvent, Rule, Timing, Trigger};
pub use rules::SchemaRules;
pub use watch::{NameHash, Watch};

use crate::catalog::Catalog;
use crate::name::RelationName;
use crate::naming::Naming;
use lookup::CatalogAnswers;

/// The definitions in force at one moment. A clone shares them until one of the two changes.
#[derive(Clone)]
pub struct Schema {
    naming: Naming,
    rules: SchemaRules,
    catalog: Option<Arc<dyn Catalog>>,
    answers: CatalogAnswers,
    arena: Arc<Arena>,
    /// While a checkpoint is open, each object as it was before a change.
    undo_log: Vec<(ObjectId, Arc<Object>)>,
    open_checkpoints: usize,
    version: Version,
    /// An undo goes back to an earlier version, whose successors' numbers must not be given out again.
    latest_version: Version,
}

/// Every object that there has been. None is removed, so an id always means the same one.
#[derive(Clone, Default)]
struct Arena {
    objects: Vec<Arc<Object>>,
    /// The objects that are not dropped. Overloads share a name.
    names: HashMap<NameKey, SmallVec<[ObjectId; 1]>>,
    /// For each name, all the constraints that have had it. Servers make up none that another table's has.
    constraints: HashMap<RelationName, Vec<ObjectId>>,
    /// For each object, all that have ever depended on it. Readers check who still does, so an undo need not.
    dependants: Vec<Vec<ObjectId>>,
    /// The same for its parts alone, so that finding the keys of a table does not pass its 10,000 partitions.
    parts: HashMap<ObjectId, Vec<ObjectId>>,
    /// The catalog's relations and schemas that have become objects. The catalog no longer speaks for them.
    adopted: HashSet<(ObjectClass, RelationName)>,
    /// The objects that were made as temporary ones, so that a session's end need not look at the others.
    temporary: Vec<ObjectId>,
    change_times: watch::ChangeTimes,
    /// The publications that there have been, so that a write need not look at the other objects.
    publications: Vec<ObjectId>,
    has_extensions: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct NameKey {
    class: ObjectClass,
    /// The table within which the name is unique, for a column and the like.
    table: Option<ObjectId>,
    name: RelationName,
    is_temporary: bool,
}

/// A moment that [`Schema::undo_to`] can go back to.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    log_length: usize,
    version: Version,
}

impl Schema {
    /// A schema with nothing but what `catalog` knows.
    pub fn new(naming: Naming, rules: SchemaRules, catalog: Option<Arc<dyn Catalog>>) -> Self {
        Self {
            naming,
            rules,
            catalog,
            answers: CatalogAnswers::default(),
            arena: Arc::default(),
            undo_log: Vec::new(),
            open_checkpoints: 0,
            version: Version::default(),
            latest_version: Version::default(),
        }
    }

    /// This schema with the objects of `other` in place of its own.
    pub fn with_objects_of(self, other: &Self) -> Self {
        Self {
            arena: other.arena.clone(),
            version: other.version,
            latest_version: other.latest_version,
            ..self
        }
    }

    /// The dialect's rules for names.
    pub fn naming(&self) -> &Naming {
        &self.naming
    }

    /// The dialect's rules for definitions.
    pub fn rules(&self) -> &SchemaRules {
        &self.rules
    }

    /// Tells this state of the definitions from every other that this schema has had.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether no DDL has touched it, so that it holds nothing but the catalog.
    pub fn is_empty(&self) -> bool {
        self.arena.objects.is_empty()
    }

    /// Every object that there has been, dropped ones too, oldest first.
    pub fn all_objects(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        (0..)
            .map(ObjectId)
            .zip(self.arena.objects.iter().map(|object| &**object))
    }

    /// The objects that are defined now, oldest first.
    pub fn objects(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.all_objects()
            .filter(|&(id, object)| object.existence == Existence::Defined && self.exists(id))
    }

    /// Whether it has the object `id`, dropped or not, and not only a later copy of it has.
    pub fn contains(&self, id: ObjectId) -> bool {
        (id.0 as usize) < self.arena.objects.len()
    }

    /// The publications.
    pub fn publications(&self) -> Vec<ObjectId> {
        let all = self.arena.publications.iter().copied();
        all.filter(|&id| self.exists(id)).collect()
    }

    /// Whether an extension has been installed, which may have brought overloads of its own.
    pub fn has_extensions(&self) -> bool {
        self.arena.has_extensions
    }

    /// Whether `id` is there, by its definition or by assumption.
    pub fn exists(&self, id: ObjectId) -> bool {
        let object = &self[id];
        object.existence != Existence::Dropped
            && object.owner.is_none_or(|owner| self.exists(owner))
    }

    /// The objects that belong to `id`, are in it or depend on it, each with what a drop of `id` does to it.
    pub fn dependants(&self, id: ObjectId) -> Vec<(ObjectId, Dependency)> {
        let mut candidates = self.arena.dependants[id.0 as usize].clone();
        candidates.sort_unstable();
        candidates.dedup();
        let mut dependants = Vec::new();
        for candidate in candidates {
            let object = &self[candidate];
            if object.existence == Existence::Dropped {
                continue;
            }
            let dependency = if object.owner == Some(id) {
                Some(Dependency::goes_with(id))
            } else if self[id].class() == ObjectClass::Namespace
                && object.name.namespace() == self[id].name.parts()
            {
                Some(Dependency::holds(id))
            } else {
                object
                    .dependencies
                    .iter()
                    .find(|dependency| dependency.on == id)
                    .copied()
            };
            dependants.extend(dependency.map(|dependency| (candidate, dependency)));
        }
        dependants
    }

    /// The parts of `owner` that are of this `class`, oldest first.
    pub fn parts(&self, owner: ObjectId, class: ObjectClass) -> Vec<ObjectId> {
        let mut parts = self.arena.parts.get(&owner).cloned().unwrap_or_default();
        parts.retain(|&id| {
            let part = &self[id];
            part.owner == Some(owner)
                && part.class() == class
                && part.existence != Existence::Dropped
        });
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// `id` as a message names it: `column public.t.a`, `trigger audit on public.t`.
    pub fn describe(&self, id: ObjectId) -> String {
        let object = &self[id];
        let noun = object.noun();
        let Some(owner) = object.owner else {
            return format!("{noun} {}", object.name);
        };
        match object.class() {
            ObjectClass::Column => format!("{noun} {}.{}", self[owner].name, object.name),
            ObjectClass::Default
            | ObjectClass::Generation
            | ObjectClass::PartitionKey
            | ObjectClass::PublishedTable => format!("the {noun} of {}", self.describe(owner)),
            ObjectClass::Sequence => format!("{noun} {}", object.name),
            _ => format!("{noun} {} on {}", object.name, self[owner].name),
        }
    }

    /// Starts to keep what changes, until [`Schema::release`].
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.open_checkpoints += 1;
        Checkpoint {
            log_length: self.undo_log.len(),
            version: self.version,
        }
    }

    /// Takes back every change since `checkpoint`, which stays open.
    pub fn undo_to(&mut self, checkpoint: Checkpoint) {
        while self.undo_log.len() > checkpoint.log_length
            && let Some((id, before)) = self.undo_log.pop()
        {
            self.note_change_times(id, &before);
            self.store(id, before);
        }
        self.version = checkpoint.version;
    }

    /// The objects that have changed since `checkpoint`, each as it was then.
    pub fn changed_since(&self, checkpoint: Checkpoint) -> Vec<(ObjectId, Arc<Object>)> {
        let mut changed = self
            .undo_log
            .get(checkpoint.log_length..)
            .unwrap_or_default()
            .to_vec();
        let mut seen = HashSet::new();
        changed.retain(|&(id, _)| seen.insert(id));
        changed
    }

    /// Closes one checkpoint.
    pub fn release(&mut self) {
        self.open_checkpoints -= 1;
        if self.open_checkpoints == 0 {
            self.undo_log.clear();
        }
    }

    /// Changes one object. Every change of a definition comes through here, and so can be undone.
    fn update(&mut self, id: ObjectId, change: impl FnOnce(&mut Object)) {
        let before = self.arena.objects[id.0 as usize].clone();
        let mut object = Object::clone(&before);
        change(&mut object);
        if self.open_checkpoints > 0 {
            self.undo_log.push((id, before));
        }
        self.latest_version.0 += 1;
        self.version = self.latest_version;
        self.note_change_times(id, &object);
        self.store(id, Arc::new(object));
    }

    /// Gives an id to something that was there all along, which is no change and so is never undone.
    fn identify(&mut self, object: Object) -> ObjectId {
        let arena = Arc::make_mut(&mut self.arena);
        let id = ObjectId(arena.objects.len() as u32);
        // `store` indexes what differs from the object before, so that is one which is dropped and has no links.
        let unborn = Object::new(object.name.clone(), Definition::Sequence);
        arena.objects.push(Arc::new(Object {
            existence: Existence::Dropped,
            ..unborn
        }));
        arena.dependants.push(Vec::new());
        self.store(id, Arc::new(object));
        id
    }

    /// Puts `object` in the place of `id`, and keeps the indexes of names and dependants in step.
    fn store(&mut self, id: ObjectId, object: Arc<Object>) {
        let before = self.arena.objects[id.0 as usize].clone();
        let (old_key, new_key) = (self.key_of(&before), self.key_of(&object));
        let mut needed: Vec<ObjectId> = Vec::new();
        if object.dependencies != before.dependencies {
            needed.extend(object.dependencies.iter().map(|dependency| dependency.on));
        }
        if object.owner != before.owner {
            needed.extend(object.owner);
        }
        if new_key.is_some() && new_key != old_key && !object.is_temporary {
            needed.extend(self.namespace_of(&object));
        }

        let arena = Arc::make_mut(&mut self.arena);
        if old_key != new_key {
            if let Some(ids) = old_key.and_then(|key| arena.names.get_mut(&key)) {
                ids.retain(|other| *other != id);
            }
            if let Some(key) = new_key {
                if key.class == ObjectClass::Constraint {
                    let namesakes = arena.constraints.entry(key.name.clone());
                    namesakes.or_default().push(id);
                }
                arena.has_extensions |=
                    key.class == ObjectClass::Extension && key.name.table() != "plpgsql";
                if key.class == ObjectClass::Publication {
                    arena.publications.push(id);
                }
                arena.names.entry(key).or_default().push(id);
                arena.temporary.extend(object.is_temporary.then_some(id));
            }
        }
        if let Some(owner) = object.owner.filter(|_| object.owner != before.owner) {
            arena.parts.entry(owner).or_default().push(id);
        }
        for on in needed {
            arena.dependants[on.0 as usize].push(id);
        }
        arena.objects[id.0 as usize] = object;
    }

    fn namespace_of(&mut self, object: &Object) -> Option<ObjectId> {
        let namespace = object.name.namespace();
        if namespace.is_empty() || object.class() == ObjectClass::Namespace {
            return None;
        }
        Some(self.namespace_id(&namespace.iter().cloned().collect()))
    }

    fn key_of(&self, object: &Object) -> Option<NameKey> {
        (object.existence != Existence::Dropped).then(|| {
            self.key(
                object.class(),
                object.owner,
                &object.name,
                object.is_temporary,
            )
        })
    }

    fn key(
        &self,
        class: ObjectClass,
        owner: Option<ObjectId>,
        name: &RelationName,
        is_temporary: bool,
    ) -> NameKey {
        let name = match class {
            ObjectClass::Relation | ObjectClass::Namespace | ObjectClass::Trigger => {
                self.naming.key(name)
            }
            // Where columns ignore case, so do indexes, constraints and routines.
            _ if self.naming.ignore_column_case => {
                self.naming.key(name).sibling(&name.table().to_lowercase())
            }
            _ => name.clone(),
        };
        NameKey {
            class,
            table: owner.filter(|_| self.rules.is_named_within_table(class)),
            name,
            // Only a table can hide a permanent one of its name.
            is_temporary: is_temporary && class == ObjectClass::Relation,
        }
    }
}

impl IndexInto<ObjectId> for Schema {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.arena.objects[id.0 as usize]
    }
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.objects().map(|(id, _)| self.describe(id)))
            .finish()
    }
}

impl Checkpoint {
    /// The state of the schema when it was taken.
    pub(crate) fn version(self) -> Version {
        self.version
    }
}
