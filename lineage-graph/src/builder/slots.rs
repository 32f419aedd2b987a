//! What the ends of edges point at while a graph is built. There is one for each end, so they are small.

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use lineage_core::schema::ObjectId;

use super::GraphBuilder;
use crate::node::{Node, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slot {
    /// A part of a table or view.
    Stored(ObjectId, Part),
    /// A part of a file or of a query's result, which nothing renames, by its index in [`Slots::outside`].
    Outside(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Rows,
    /// A column that no DDL has renamed or dropped so far, by the index of its name. Few ever are, and the others need
    /// no object in the schema.
    Named(u32),
    Column(ObjectId),
}

impl Slot {
    pub fn relation(self) -> Option<ObjectId> {
        match self {
            Self::Stored(relation, _) => Some(relation),
            Self::Outside(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    names: IndexSet<Arc<str>, DefaultHashBuilder>,
    pub outside: IndexSet<Arc<Node>, DefaultHashBuilder>,
    /// The names that DDL has given to a column or taken from one, each with the column that had it until then.
    pins: HashMap<(ObjectId, Arc<str>), Option<ObjectId>>,
}

impl Slots {
    /// The one copy of a column's name, if an edge has it.
    pub fn shared_name(&self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| name.into())
    }

    /// What `slot` points at, if that is a part of a file.
    pub fn file_node(&self, slot: Slot) -> Option<&Node> {
        let Slot::Outside(index) = slot else {
            return None;
        };
        let node = &*self.outside[index as usize];
        (node.relation.scope == Scope::External).then_some(node)
    }

    pub fn outside_slot(&mut self, node: Node) -> Slot {
        let known = self.outside.get_index_of(&node);
        Slot::Outside(known.unwrap_or_else(|| self.outside.insert_full(node.into()).0) as u32)
    }
}

impl GraphBuilder {
    pub(super) fn column_part(&mut self, relation: ObjectId, name: &Arc<str>) -> Part {
        if self.pin(relation, name).is_some() {
            return Part::Column(self.schema.column_id(relation, name));
        }
        let names = &mut self.slots.names;
        let known = names.get_index_of(name);
        Part::Named(known.unwrap_or_else(|| names.insert_full(name.clone()).0) as u32)
    }

    /// Lets the slots so far follow the column `from`, which is about to be dropped or renamed `to` another name.
    pub(super) fn pin_column(&mut self, relation: ObjectId, from: &str, to: Option<&str>) {
        for name in [from].into_iter().chain(to) {
            let exists = name == from || self.schema.column(relation, name).is_some();
            let key = (relation, self.rules.column_key(&name.into()));
            let pin = self.slots.pins.entry(key);
            pin.or_insert_with(|| exists.then(|| self.schema.column_id(relation, name)));
        }
    }

    /// The name that a part of `relation` has now, unless it is the rows.
    pub(super) fn column_name(&self, relation: ObjectId, part: Part) -> Option<Arc<str>> {
        let name_of = |column: ObjectId| self.slots.shared_name(self.schema[column].name.table());
        match part {
            Part::Rows => None,
            Part::Column(column) => Some(name_of(column)),
            Part::Named(index) => {
                let name = &self.slots.names[index as usize];
                Some(
                    self.pin(relation, name)
                        .flatten()
                        .map_or_else(|| name.clone(), name_of),
                )
            }
        }
    }

    fn pin(&self, relation: ObjectId, name: &Arc<str>) -> Option<Option<ObjectId>> {
        let pins = Some(&self.slots.pins).filter(|pins| !pins.is_empty())?;
        pins.get(&(relation, self.rules.column_key(name))).copied()
    }
}
