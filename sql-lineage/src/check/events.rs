//! What each statement of a migration changes, so that a finding can say which one did it.

use std::fmt;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;
use lineage_core::schema::{Existence, Object, ObjectClass, ObjectId, Schema, Version};
use lineage_graph::{Node, Relation, Site};

use super::findings::declaration_of;
use crate::{Reference, RelationName, Span};

/// One thing that happens to an object.
#[derive(Clone, Debug)]
pub(super) struct Event {
    /// The object by its name before the migration, or for a part other than a column, its table.
    pub cause: Node,
    /// The object as a message names it.
    pub description: String,
    pub class: ObjectClass,
    /// It is a column, an index or the like.
    pub is_of_part: bool,
    pub verb: Verb,
    /// The statement of the migration.
    pub site: Site,
    /// The state of the schema after that statement.
    version: Version,
    /// The present name of the object or of its table, and its own old and new names.
    owner: RelationName,
    names: [String; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Added,
    Dropped,
    Renamed,
    Retyped,
    /// A view or routine gets another definition.
    Replaced,
    /// Anything else, such as a column that moves or becomes NOT NULL.
    Changed,
}

impl Event {
    /// Whether what used the object may no longer find it as it was.
    pub fn is_destructive(&self) -> bool {
        matches!(self.verb, Verb::Dropped | Verb::Renamed | Verb::Retyped)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Added => "added",
            Verb::Dropped => "dropped",
            Verb::Renamed => "renamed",
            Verb::Retyped => "given another type",
            Verb::Replaced => "defined anew",
            Verb::Changed => "changed",
        };
        write!(f, "{} is {verb}", self.description)
    }
}

#[derive(Default)]
pub(super) struct Events {
    all: Vec<Event>,
    /// The last event for each old or new name in lower case, with that of the relation if it is a part of one.
    by_name: HashMap<(Option<RelationName>, String), usize>,
    /// The last event of each relation or routine, or of a part of it, by its old and new names.
    by_owner: HashMap<RelationName, usize>,
    /// The name that each object that has changed had before the migration.
    old_names: HashMap<ObjectId, RelationName>,
    /// Where the views and routines were defined that the migration drops or replaces.
    retired: IndexMap<Site, Version, DefaultHashBuilder>,
}

impl Events {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn all(&self) -> &[Event] {
        &self.all
    }

    pub fn is_retired(&self, site: &Site) -> bool {
        self.retired.contains_key(site)
    }

    /// Records that the statement at `site` has made `schema[id]` of `old`.
    pub fn add(&mut self, id: ObjectId, old: &Object, schema: &Schema, site: &Site) {
        self.old_names.entry(id).or_insert_with(|| old.name.clone());
        let new = &schema[id];
        let is_dropped_along = new.owner.is_some_and(|owner| !schema.exists(owner));
        if (new.existence == Existence::Dropped || new.defined_at != old.defined_at)
            && let Some(declaration) = declaration_of(old).filter(|_| has_own_statement(old))
        {
            self.retired.entry(declaration).or_insert(schema.version());
        }
        if new.is_temporary || is_dropped_along {
            return;
        }
        let verb = match (old.existence, new.existence) {
            (Existence::Dropped, Existence::Dropped) => return,
            (_, Existence::Dropped) => Verb::Dropped,
            (Existence::Dropped, _) => Verb::Added,
            _ if old.name != new.name => Verb::Renamed,
            (Existence::Assumed, Existence::Defined) => Verb::Added,
            _ if old.defined_at != new.defined_at => Verb::Replaced,
            _ => Verb::Changed,
        };
        let owner = top_of(id, schema);
        let cause = self.cause_of(id, schema);
        let event = Event {
            description: match new.class() {
                ObjectClass::Column => format!("column {cause}"),
                _ if owner == id => format!("{} {cause}", old.noun()),
                _ if verb == Verb::Renamed => {
                    format!("{} {} on {cause}", old.noun(), old.name.table())
                }
                _ => schema.describe(id),
            },
            cause,
            is_of_part: owner != id,
            class: new.class(),
            verb,
            site: site.clone(),
            version: schema.version(),
            owner: schema[owner].name.clone(),
            names: [old.name.table().into(), new.name.table().into()],
        };
        if verb != Verb::Changed || old.columns() == new.columns() {
            self.all.push(event.clone());
        }
        if verb == Verb::Changed {
            self.add_column_changes(old, new, &event);
        }
    }

    /// Forgets what a rollback to `version` has taken back.
    pub fn undo_to(&mut self, version: Version) {
        while self.all.pop_if(|event| event.version > version).is_some() {}
        while self
            .retired
            .last()
            .is_some_and(|(_, &since)| since > version)
        {
            self.retired.pop();
        }
    }

    /// Makes the events ready to be looked up. What takes something away is a likelier cause than what adds it.
    pub fn index(&mut self) {
        let mut order: Vec<usize> = (0..self.all.len()).collect();
        order.sort_by_key(|&index| self.all[index].is_destructive());
        for index in order {
            let event = &self.all[index];
            for owner in [&event.owner, &event.cause.relation.name] {
                self.by_owner.insert(owner.clone(), index);
                for name in &event.names {
                    let key = (event.is_of_part.then(|| owner.clone()), name.to_lowercase());
                    self.by_name.insert(key, index);
                }
            }
        }
    }

    /// The column `id`, or else the object that `id` is or is a part of, under its name before the migration.
    pub fn cause_of(&self, id: ObjectId, schema: &Schema) -> Node {
        let name_of = |id| self.old_names.get(&id).unwrap_or(&schema[id].name);
        let relation = Relation::stored(name_of(top_of(id, schema)).clone());
        let mut parts = std::iter::successors(Some(id), |&part| schema[part].owner);
        match parts.find(|&part| schema[part].class() == ObjectClass::Column) {
            Some(column) if schema[id].class() != ObjectClass::Sequence => {
                relation.column(name_of(column).table())
            }
            _ => relation.rows(),
        }
    }

    /// The event that most likely makes a statement fail with `message`, if it involves these relations and routines.
    pub fn culprit(&self, message: &str, involved: &[RelationName]) -> &Event {
        let words = message.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let mut of_parts = None;
        let mut of_wholes = None;
        let words: Vec<String> = words.map(str::to_lowercase).collect();
        for word in words.iter().cloned() {
            for name in involved {
                // Of two tables with a column of that name, the one that the message names is meant.
                let is_named = words.contains(&name.table().to_lowercase());
                let index = self.by_name.get(&(Some(name.clone()), word.clone()));
                of_parts = of_parts.max(index.map(|index| (is_named, index)));
            }
            let whole = self.by_name.get(&(None, word));
            of_wholes =
                of_wholes.max(whole.filter(|&&index| self.all[index].verb != Verb::Changed));
        }
        let of_owners = involved
            .iter()
            .filter_map(|name| self.by_owner.get(name))
            .max();
        let index = of_parts
            .map(|(_, index)| index)
            .or(of_wholes)
            .or(of_owners)
            .copied();
        &self.all[index.unwrap_or(self.all.len() - 1)]
    }

    /// Whether the migration drops or renames a relation or routine that `written` could mean.
    pub fn removes(&self, written: &RelationName) -> bool {
        let index = self.by_name.get(&(None, written.table().to_lowercase()));
        index.is_some_and(|&index| self.all[index].is_destructive())
    }

    /// The change of type of that one among `references` which stands nearest to `span`.
    pub fn retyped_near(&self, references: &[Reference], span: Span) -> Option<&Event> {
        let mut retyped = Vec::new();
        for reference in references {
            if let (Some(relation), Some(column)) =
                (&reference.endpoint.relation, &reference.endpoint.column)
                && let Some(event) = self
                    .of_column(relation, column)
                    .filter(|event| event.verb == Verb::Retyped)
            {
                let distance = (
                    reference.span.line.abs_diff(span.line),
                    reference.span.column.abs_diff(span.column),
                );
                retyped.push((distance, event));
            }
        }
        retyped
            .into_iter()
            .min_by_key(|&(distance, _)| distance)
            .map(|(_, event)| event)
    }

    /// The last event of the column `column` of `relation`.
    pub fn of_column(&self, relation: &RelationName, column: &str) -> Option<&Event> {
        let index = self
            .by_name
            .get(&(Some(relation.clone()), column.to_lowercase()))?;
        Some(&self.all[*index]).filter(|event| event.class == ObjectClass::Column)
    }

    /// The last event of `relation`, or of any part of it.
    pub fn of_relation(&self, relation: &RelationName) -> Option<&Event> {
        Some(&self.all[*self.by_owner.get(relation)?])
    }

    /// A column's type, place and options are in its table's list, so they change with no change to its own object.
    fn add_column_changes(&mut self, old: &Object, new: &Object, table: &Event) {
        let (Some(before), Some(after)) = (old.columns(), new.columns()) else {
            return;
        };
        let positions: HashMap<&str, usize> =
            before.iter().map(|column| &*column.name).zip(0..).collect();
        for (position, column) in after.iter().enumerate() {
            let Some(&old_position) = positions.get(&*column.name) else {
                continue;
            };
            let has_moved = before.len() == after.len() && position != old_position;
            let verb = match &before[old_position] {
                old if old.data_type != column.data_type => Verb::Retyped,
                old if old != column || has_moved => Verb::Changed,
                _ => continue,
            };
            let cause = table.cause.relation.column(&*column.name);
            self.all.push(Event {
                description: format!("column {cause}"),
                cause,
                class: ObjectClass::Column,
                is_of_part: true,
                verb,
                names: [column.name.clone(), column.name.clone()],
                ..table.clone()
            });
        }
    }
}

/// The table, type or publication that `id` is a part of, or else `id` itself. A sequence stands by itself.
pub(super) fn top_of(mut id: ObjectId, schema: &Schema) -> ObjectId {
    while let Some(owner) = schema[id]
        .owner
        .filter(|_| schema[id].class() != ObjectClass::Sequence)
    {
        id = owner;
    }
    id
}

/// Whether the statement that declares `object` declares nothing else. A CREATE TABLE outlives one of its CHECKs.
fn has_own_statement(object: &Object) -> bool {
    use ObjectClass::{Policy, Rule, Trigger};
    object.owner.is_none() || matches!(object.class(), Trigger | Rule | Policy)
}
