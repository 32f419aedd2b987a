//! Finds objects by their full names, among those that DDL has made and then in the catalog.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{Definition, Existence, Index, Key, Object, ObjectClass, ObjectId, Schema};
use crate::catalog::{Catalog, Column, Table};
use crate::name::RelationName;
use crate::trace::{Storage, Stored};

/// What a catalog that is not in memory has said, so that a script asks once. An `Err` is why it could not say.
#[derive(Clone, Default)]
pub(super) struct CatalogAnswers {
    tables: HashMap<RelationName, Result<Option<Table>, String>>,
    functions: HashMap<RelationName, Result<Option<Vec<String>>, String>>,
}

/// What a relation's name means.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// The relation. If nothing is known of it, it is in the first schema of the path.
    pub stored: Stored,
    /// Its object, if DDL has touched it.
    pub id: Option<ObjectId>,
    /// Its columns, if they are known.
    pub columns: Option<Arc<[Column]>>,
    /// The catalog or the script defines it.
    pub is_defined: bool,
    /// Why the catalog could not say.
    pub error: Option<String>,
}

impl Resolved {
    /// A relation of which nothing is known.
    pub fn unknown(stored: Stored) -> Self {
        Self {
            stored,
            id: None,
            columns: None,
            is_defined: false,
            error: None,
        }
    }
}

impl Schema {
    /// Exactly this relation, with no search.
    pub fn relation(&mut self, stored: &Stored) -> Resolved {
        let id = self.find_relation(stored);
        if let Some(id) = id
            && self[id].existence == Existence::Defined
        {
            let columns = self[id].columns().cloned();
            return Resolved {
                id: Some(id),
                columns,
                is_defined: true,
                ..Resolved::unknown(self.stored(id))
            };
        }
        match self.ask_catalog(stored) {
            Ok(Some((table, _))) => Resolved {
                columns: Some(table.columns),
                is_defined: true,
                ..Resolved::unknown(Stored {
                    name: table.name,
                    ..*stored
                })
            },
            answer => Resolved {
                id,
                error: answer.err(),
                ..Resolved::unknown(stored.clone())
            },
        }
    }

    /// A quick test that each relation passes which DDL, the catalog or the server has in the schema `namespace`.
    pub(crate) fn may_have_relation(&self, namespace: &str, table: &str) -> bool {
        let may_list = |catalog: &Arc<dyn Catalog>| {
            let in_memory = catalog.in_memory();
            in_memory.is_none_or(|catalog| catalog.has_namespace(namespace))
        };
        let system_tables = self.rules.system_tables;
        self.catalog.as_ref().is_some_and(may_list)
            || system_tables.is_some_and(|tables| tables.could_hold(namespace, table))
            || !self.is_empty()
    }

    /// The object of a relation, if DDL has touched it.
    pub fn find_relation(&self, stored: &Stored) -> Option<ObjectId> {
        if self.is_empty() || !stored.storage.is_in_database() {
            return None;
        }
        let is_temporary = stored.storage == Storage::Temporary;
        let key = self.key(ObjectClass::Relation, None, &stored.name, is_temporary);
        self.best_of(self.arena.names.get(&key)?)
    }

    /// The object of this class that is named `name`, within `table` if it is a part of one.
    pub fn find(
        &self,
        class: ObjectClass,
        table: Option<ObjectId>,
        name: &RelationName,
    ) -> Option<ObjectId> {
        self.best_of(self.overloads(class, table, name))
    }

    /// As [`Schema::find`], for a class in which several objects can share a name.
    pub fn overloads(
        &self,
        class: ObjectClass,
        table: Option<ObjectId>,
        name: &RelationName,
    ) -> &[ObjectId] {
        if self.is_empty() {
            return &[];
        }
        let key = self.key(class, table, name, self.naming.is_temporary(name));
        self.arena.names.get(&key).map_or(&[], |ids| ids)
    }

    /// The name and storage that results give the relation `id`.
    pub fn stored(&self, id: ObjectId) -> Stored {
        let storage = if self[id].is_temporary {
            Storage::Temporary
        } else {
            Storage::Permanent
        };
        Stored {
            name: self[id].name.clone(),
            storage,
        }
    }

    /// The id of a relation, for others to depend on. One that nothing defines is assumed to be there.
    pub fn relation_id(&mut self, stored: &Stored) -> ObjectId {
        if let Some(id) = self.find_relation(stored) {
            return id;
        }
        let mut object = Object::new(stored.name.clone(), Definition::Relation(Box::default()));
        object.is_temporary = stored.storage == Storage::Temporary;
        match self.ask_catalog(stored) {
            Ok(Some((table, catalog_name))) => {
                object.name = table.name;
                object.set_columns(Some(table.columns));
                Arc::make_mut(&mut self.arena)
                    .adopted
                    .insert((ObjectClass::Relation, catalog_name));
            }
            _ => object.existence = Existence::Assumed,
        }
        self.identify(object)
    }

    /// The id of a column of a relation or composite type. If its columns are unknown, it is assumed to have this one.
    pub fn column_id(&mut self, owner: ObjectId, name: &str) -> ObjectId {
        if let Some(id) = self.find(ObjectClass::Column, Some(owner), &[name].into()) {
            return id;
        }
        let listed = self.column(owner, name).map(|column| column.name.as_str());
        let definition = Definition::Column { is_local: false };
        let mut object = Object::part_of(owner, [listed.unwrap_or(name)].into(), definition);
        if listed.is_none() {
            object.existence = Existence::Assumed;
        }
        self.identify(object)
    }

    /// The id of a schema, which is assumed to be there if nothing defines it.
    pub fn namespace_id(&mut self, name: &RelationName) -> ObjectId {
        if let Some(id) = self.find(ObjectClass::Namespace, None, name) {
            return id;
        }
        let adopted = &mut Arc::make_mut(&mut self.arena).adopted;
        let is_first = adopted.insert((ObjectClass::Namespace, name.clone()));
        let definition = Definition::Namespace {
            catalog_name: is_first.then(|| name.clone()),
        };
        self.identify(Object {
            existence: Existence::Assumed,
            ..Object::new(name.clone(), definition)
        })
    }

    /// The column `name` of a relation or composite type, if its columns are known and it has one.
    pub fn column(&self, owner: ObjectId, name: &str) -> Option<&Column> {
        let columns = self[owner].columns()?;
        columns
            .iter()
            .find(|column| self.naming.same_column(&column.name, name))
    }

    /// What the list of its owner says of the column `id`.
    pub fn column_of(&self, id: ObjectId) -> Option<&Column> {
        self.column(self[id].owner?, self[id].name.table())
    }

    /// The indexes of `table`, keys among them.
    pub fn indexes(&self, table: ObjectId) -> Vec<(ObjectId, &Index)> {
        let ids = self.parts(table, ObjectClass::Index).into_iter();
        ids.filter_map(|id| Some((id, self[id].index()?))).collect()
    }

    /// The primary key of `table`, if it is known to have one.
    pub fn primary_key(&self, table: ObjectId) -> Option<(ObjectId, &Index)> {
        self.indexes(table)
            .into_iter()
            .find(|(_, index)| index.key == Some(Key::Primary))
    }

    /// The constraint of `table` that has this name, whether or not it is an index.
    pub fn constraint(&self, table: ObjectId, name: &str) -> Option<ObjectId> {
        self.find(ObjectClass::Constraint, Some(table), &[name].into())
            .or_else(|| self.key_named(table, name))
    }

    /// The primary key, UNIQUE or EXCLUDE of `table` that has this name.
    pub(super) fn key_named(&self, table: ObjectId, name: &str) -> Option<ObjectId> {
        let id = self.find(
            ObjectClass::Index,
            Some(table),
            &self.index_name(table, name),
        )?;
        let is_key = self[id].index()?.key.is_some();
        (is_key && self[id].owner == Some(table)).then_some(id)
    }

    /// Whether something has had this name and nothing has it now, so that it is surely not there.
    pub fn is_gone(
        &self,
        class: ObjectClass,
        table: Option<ObjectId>,
        name: &RelationName,
    ) -> bool {
        let key = self.key(class, table, name, self.naming.is_temporary(name));
        self.arena.names.get(&key).is_some_and(|ids| ids.is_empty())
    }

    /// Whether anything has been put in the schema `name`, or DDL has made it.
    pub fn knows_namespace(&self, name: &RelationName) -> bool {
        let Some(id) = self.find(ObjectClass::Namespace, None, name) else {
            let mut listed = self.listed_by_catalog().into_iter();
            return !self.is_gone(ObjectClass::Namespace, None, name)
                && listed.any(|table| table.name.namespace() == name.parts());
        };
        let members = &self.arena.dependants[id.0 as usize];
        self[id].existence == Existence::Defined
            || members
                .iter()
                .any(|&member| self[member].existence == Existence::Defined)
    }

    /// The entry of `table` in the list of `publication`.
    pub fn published(&self, publication: ObjectId, table: ObjectId) -> Option<ObjectId> {
        let mut dependants = self.dependants(table).into_iter().map(|(id, _)| id);
        dependants.find(|&id| self[id].owner == Some(publication))
    }

    /// The full name of an index of `table`.
    pub fn index_name(&self, table: ObjectId, name: &str) -> RelationName {
        if self.rules.indexes_are_relations {
            self[table].name.sibling(name)
        } else {
            [name].into()
        }
    }

    /// The tables that inherit from `table` or are its partitions.
    pub fn children(&self, table: ObjectId) -> Vec<ObjectId> {
        let dependants = self.dependants(table).into_iter().map(|(id, _)| id);
        dependants
            .filter(|&id| self.parents(id).contains(&table))
            .collect()
    }

    /// The tables that `table` inherits from or is a partition of.
    pub fn parents(&self, table: ObjectId) -> &[ObjectId] {
        self[table]
            .relation()
            .map_or(&[], |relation| &relation.parents)
    }

    /// The children of `table`, their children and so on, nearest first.
    pub fn descendants(&self, table: ObjectId) -> Vec<ObjectId> {
        reachable(table, |id| self.children(id))
    }

    /// The parents of `table`, their parents and so on, nearest first.
    pub fn ancestors(&self, table: ObjectId) -> Vec<ObjectId> {
        reachable(table, |id| self.parents(id).to_vec())
    }

    /// The names of a function's result columns, as the catalog gives them. An `Err` is why it could not say.
    pub fn catalog_function(&mut self, name: &RelationName) -> Result<Option<Vec<String>>, String> {
        let Some(catalog) = &self.catalog else {
            return Ok(None);
        };
        let ask = || catalog.function(name).map_err(|error| error.to_string());
        self.answers
            .functions
            .entry(name.clone())
            .or_insert_with(ask)
            .clone()
    }

    /// The relations with known columns: those that the catalog lists, and then those that DDL has defined.
    pub fn tables(&self) -> Vec<Table> {
        let mut tables = self.listed_by_catalog();
        for (_, object) in self.objects() {
            if let Some(columns) = object
                .relation()
                .and_then(|relation| relation.columns.clone())
            {
                tables.push(Table {
                    name: object.name.clone(),
                    columns,
                });
            }
        }
        tables
    }

    /// Lets the catalog be asked anew, since it may have changed.
    pub fn forget_answers(&mut self) {
        self.answers.tables.clear();
        self.answers.functions.clear();
    }

    /// Takes over what the catalog has told a clone.
    pub fn learn_answers_of(&mut self, clone: Self) {
        self.answers.tables.extend(clone.answers.tables);
        self.answers.functions.extend(clone.answers.functions);
    }

    /// How many of the catalog's answers it holds, which a clone must copy.
    pub fn answer_count(&self) -> usize {
        self.answers.tables.len()
    }

    /// The catalog's relations that have not become objects.
    pub(super) fn listed_by_catalog(&self) -> Vec<Table> {
        let mut tables = self
            .catalog
            .as_ref()
            .map(|catalog| catalog.list())
            .unwrap_or_default();
        tables
            .retain(|table| !self.is_adopted(ObjectClass::Relation, &self.naming.key(&table.name)));
        tables
    }

    /// After a rollback, a defined object may share its name with one that was assumed while it was away.
    fn best_of(&self, ids: &[ObjectId]) -> Option<ObjectId> {
        let defined = ids
            .iter()
            .find(|&&id| self[id].existence == Existence::Defined);
        defined.or(ids.first()).copied()
    }

    fn is_adopted(&self, class: ObjectClass, name: &RelationName) -> bool {
        !self.is_empty() && self.arena.adopted.contains(&(class, name.clone()))
    }

    /// The table as the catalog or the server's own list has it, and the name that the catalog knows it by.
    fn ask_catalog(&mut self, stored: &Stored) -> Result<Option<(Table, RelationName)>, String> {
        if stored.storage == Storage::Temporary && self.naming.temporary_schema.is_none() {
            return Ok(None);
        }
        let name = self.naming.key(&stored.name);
        let Some(catalog_name) = self.name_in_catalog(&name) else {
            return Ok(None);
        };
        let mut table = None;
        if let Some(catalog) = &self.catalog {
            let ask = |name: &RelationName| match self.naming.ignores_case(name) {
                true => catalog.table_ignoring_case(name),
                false => catalog.table(name),
            };
            let ask = |name: &RelationName| ask(name).map_err(|error| error.to_string());
            table = if catalog.in_memory().is_some() {
                ask(&catalog_name)?
            } else {
                let answer = self.answers.tables.entry(catalog_name.clone());
                answer.or_insert_with_key(ask).clone()?
            };
        }
        let Some(mut table) = table.or_else(|| self.rules.system_tables?.table(&name)) else {
            return Ok(None);
        };
        if catalog_name != name {
            table.name = name;
        }
        Ok(Some((table, catalog_name)))
    }

    /// After `ALTER SCHEMA a RENAME TO b`, the catalog still has b.t as a.t, and a.t is gone.
    fn name_in_catalog(&self, name: &RelationName) -> Option<RelationName> {
        if self.is_empty() {
            return Some(name.clone());
        }
        let namespace: RelationName = name.namespace().iter().cloned().collect();
        let catalog_name = match self.find(ObjectClass::Namespace, None, &namespace) {
            Some(id) => match &self[id].definition {
                Definition::Namespace { catalog_name } => {
                    catalog_name.as_ref()?.member(name.table())
                }
                _ => return None,
            },
            None if self.is_adopted(ObjectClass::Namespace, &namespace) => return None,
            None => name.clone(),
        };
        (!self.is_adopted(ObjectClass::Relation, &catalog_name)).then_some(catalog_name)
    }
}

/// What `neighbours` leads to from `start`, nearest first.
fn reachable(start: ObjectId, neighbours: impl Fn(ObjectId) -> Vec<ObjectId>) -> Vec<ObjectId> {
    let mut found = neighbours(start);
    let mut seen: HashSet<ObjectId> = found.iter().copied().chain([start]).collect();
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        found.extend(
            neighbours(id)
                .into_iter()
                .filter(|&other| seen.insert(other)),
        );
        next += 1;
    }
    found
}
