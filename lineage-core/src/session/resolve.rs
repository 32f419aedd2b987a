//! What a name as written means, by the search path.

use super::SessionState;
use crate::name::RelationName;
use crate::schema::{Existence, ObjectClass, ObjectId, Resolved, Routine};
use crate::trace::{Storage, Stored};

impl SessionState {
    /// The relation `written`, for a statement that needs it.
    pub fn resolve(&mut self, written: &[&str]) -> Resolved {
        let resolved = self.resolve_optional(written);
        self.note_lookup(
            written,
            resolved.is_defined.then_some(&resolved.stored.name),
        );
        resolved
    }

    /// As [`SessionState::resolve`], for a statement that can do without it: `DROP TABLE IF EXISTS`.
    pub fn resolve_optional(&mut self, written: &[&str]) -> Resolved {
        let mut error = None;
        let table = written.last().unwrap_or(&"");
        self.note_database(written);
        self.watch(table);
        // Nearly no name is in pg_temp or pg_catalog, which can be told without spelling it out for each.
        let may_hold = |namespace: &str| self.schema.may_have_relation(namespace, table);
        for name in self.names().candidates_where(written, may_hold) {
            let stored = self.visible(name);
            let resolved = self.schema.relation(&stored);
            if resolved.is_defined {
                return Resolved { error, ..resolved };
            }
            error = resolved.error.or(error);
        }
        let stored = self.new_relation(written, false);
        Resolved {
            id: self.schema.find_relation(&stored),
            error,
            ..Resolved::unknown(stored)
        }
    }

    /// Where a relation that is created as `written` goes.
    pub fn new_relation(&mut self, written: &[&str], is_temporary: bool) -> Stored {
        let name = match (self.naming().temporary_schema, written.last()) {
            (Some(schema), Some(table)) if is_temporary => self.full_name(&[schema, table]),
            _ => self.full_name(written),
        };
        let is_temporary = is_temporary || self.naming().is_temporary(&name);
        Stored {
            name,
            storage: if is_temporary {
                Storage::Temporary
            } else {
                Storage::Permanent
            },
        }
    }

    /// Whether it is worth asking for an object that only DDL can define. Most single statements have seen none.
    pub fn can_have_objects(&self) -> bool {
        !self.schema.is_empty() || self.lookups.is_some() || self.summaries.is_watching()
    }

    /// The sequence, index, type or other object of a schema that `written` means.
    pub fn resolve_object(&mut self, class: ObjectClass, written: &[&str]) -> Option<ObjectId> {
        if !self.can_have_objects() {
            return None;
        }
        let candidates = self.candidates(written);
        let id = candidates
            .iter()
            .find_map(|name| self.schema.find(class, None, name));
        let name = id.map(|id| self.schema[id].name.clone());
        self.note_lookup(written, name.as_ref());
        id
    }

    /// The type `written`, which may be the row type of a table.
    pub fn resolve_type(&mut self, written: &[&str]) -> Option<ObjectId> {
        for name in self.candidates(written) {
            let mut id = self.schema.find(ObjectClass::Type, None, &name);
            let table = self.visible(name);
            if id.is_none() && self.schema.relation(&table).is_defined {
                id = Some(self.schema.relation_id(&table));
            }
            if let Some(id) = id {
                let name = self.schema[id].name.clone();
                self.note_lookup(written, Some(&name));
                return Some(id);
            }
        }
        self.note_lookup(written, None);
        None
    }

    /// Every routine of this class that `written` can mean. One hides another of its signature later in the path.
    pub fn overloads(&mut self, class: ObjectClass, written: &[&str]) -> Vec<ObjectId> {
        let mut visible: Vec<ObjectId> = Vec::new();
        let last_part = written.last().unwrap_or(&"");
        self.watch(last_part);
        if self.lookups.is_none() && !self.schema.has_had(last_part) {
            return visible;
        }
        for name in self.candidates(written) {
            let signature = |id: &ObjectId| self.schema[*id].routine().map(Routine::signature);
            let earlier: Vec<_> = visible.iter().map(signature).collect();
            let overloads = self.schema.overloads(class, None, &name).iter();
            visible.extend(
                overloads.filter(|id| earlier.is_empty() || !earlier.contains(&signature(id))),
            );
        }
        let name = visible.first().map(|&id| self.schema[id].name.clone());
        self.note_lookup(written, name.as_ref());
        visible
    }

    /// The names of the result columns of the function `written`, as the catalog gives them.
    pub fn catalog_function(&mut self, written: &[&str]) -> Result<Option<Vec<String>>, String> {
        for name in self.candidates(written) {
            if let Some(columns) = self.schema.catalog_function(&name)? {
                return Ok(Some(columns));
            }
        }
        Ok(None)
    }

    /// Whether `written` has meant an object of this class that has since been dropped or renamed.
    pub fn is_gone(&mut self, class: ObjectClass, written: &[&str]) -> bool {
        let candidates = self.candidates(written);
        candidates
            .iter()
            .any(|name| self.schema.is_gone(class, None, name))
    }

    /// Whether the schema `name` may be there. Those that a session starts with need no definition.
    pub fn may_have_namespace(&self, name: &RelationName) -> bool {
        let is_initial = self
            .initial_path
            .schemas
            .iter()
            .any(|own| own == name.table())
            || self.naming().implicit_schemas.contains(&name.table());
        !self.schema.is_gone(ObjectClass::Namespace, None, name)
            && (is_initial || self.schema.knows_namespace(name))
    }

    fn candidates(&mut self, written: &[&str]) -> Vec<RelationName> {
        self.note_database(written);
        self.watch(written.last().unwrap_or(&""));
        self.names().candidates(written)
    }

    /// The relation that has the full name `name`. MySQL's temporary tables hide permanent ones.
    fn visible(&self, name: RelationName) -> Stored {
        let mut stored = Stored {
            name,
            storage: Storage::Temporary,
        };
        let is_temporary = match self.naming().temporary_schema {
            Some(_) => self.naming().is_temporary(&stored.name),
            None => {
                let id = self.schema.find_relation(&stored);
                id.is_some_and(|id| self.schema[id].existence == Existence::Defined)
            }
        };
        if !is_temporary {
            stored.storage = Storage::Permanent;
        }
        stored
    }

    fn note_lookup(&mut self, written: &[&str], found: Option<&RelationName>) {
        let Some(mut lookups) = self.lookups.take() else {
            return;
        };
        match found {
            Some(name) => _ = lookups.found.insert(self.naming().key(name)),
            None => lookups.missed.extend(self.names().candidates(written)),
        }
        self.lookups = Some(lookups);
    }
}
