//! RENAME, SET SCHEMA and SWAP. What holds an object follows it, since it holds its id.

use std::sync::Arc;

use super::{Applied, Definition, Existence, ObjectClass, ObjectId, Schema, TypeDefinition};
use crate::data_type::DataType;
use crate::name::RelationName;
use crate::result::{Action, Change};
use crate::trace::Stored;

impl Schema {
    pub(super) fn rename(&mut self, id: ObjectId, to: RelationName, out: &mut Applied) {
        self.vacate(id, &to, out);
        match self[id].class() {
            ObjectClass::Namespace => return self.rename_namespace(id, to, out),
            ObjectClass::Relation => self.report(id, Action::Rename { to: to.clone() }, out),
            _ => self.report_routine(id, |signature| Action::DropRoutine { signature }, out),
        }
        if to.namespace() != self[id].name.namespace() {
            self.move_parts(id, &to, out);
        }
        let old = self[id].name.clone();
        self.set_name(id, to);
        self.check_constraint_name(id, out);
        if self[id].class() == ObjectClass::Relation {
            if !self.rules.indexes_are_relations {
                self.rename_numbered_constraints(id, old.table(), out);
            }
            out.altered.push(self.stored(id));
        }
        self.report_routine(id, |signature| Action::CreateRoutine { signature }, out);
    }

    pub(super) fn swap(&mut self, a: ObjectId, b: ObjectId, out: &mut Applied) {
        let (name_of_a, name_of_b) = (self[a].name.clone(), self[b].name.clone());
        self.report(
            a,
            Action::Swap {
                with: name_of_b.clone(),
            },
            out,
        );
        out.altered.push(self.stored(b));
        for (id, name) in [(a, name_of_b), (b, name_of_a)] {
            self.update(id, |object| object.name = name);
        }
    }

    /// Frees the name `to` for `id`. If an object is known to have it, the server would refuse.
    fn vacate(&mut self, id: ObjectId, to: &RelationName, out: &mut Applied) {
        let class = self[id].class();
        let holder = match &self[id].definition {
            Definition::Relation(_) => {
                let stored = Stored {
                    name: to.clone(),
                    ..self.stored(id)
                };
                let is_known = self.relation(&stored).is_defined;
                if is_known {
                    Some(self.relation_id(&stored))
                } else {
                    self.find_relation(&stored)
                }
            }
            Definition::Routine(routine) => self.routine_with_signature(class, to, routine),
            _ => self.find(class, self[id].owner, to),
        };
        let holder = holder.filter(|&holder| holder != id);
        let defined = holder.filter(|&holder| self[holder].existence == Existence::Defined);
        if let Some(other) = defined.or_else(|| self.rival(class, to)) {
            self.refuse(id, format!("{} already exists", self.describe(other)), out);
        }
        if let Some(holder) = holder {
            self.update(holder, |object| object.existence = Existence::Dropped);
        }
    }

    fn rename_namespace(&mut self, id: ObjectId, to: RelationName, out: &mut Applied) {
        self.adopt_members(id);
        let mut members = self.dependants(id);
        // An extension or a publication may depend on the schema, and yet is not named within it.
        members.retain(|&(member, _)| self[member].name.namespace() == self[id].name.parts());
        out.changes.push(Change {
            relation: self[id].name.clone(),
            temporary: false,
            action: Action::RenameSchema { to: to.clone() },
        });
        self.update(id, |object| object.name = to.clone());
        for (member, _) in members {
            let name = to.member(self[member].name.table());
            if self[member].class() == ObjectClass::Relation
                && self[member].existence == Existence::Defined
            {
                out.altered.push(self.stored(member));
                out.altered.push(Stored {
                    name: name.clone(),
                    ..self.stored(member)
                });
            }
            self.set_name(member, name);
        }
    }

    /// A table takes its indexes, its sequences and MySQL's triggers along to another schema.
    fn move_parts(&mut self, owner: ObjectId, to: &RelationName, out: &mut Applied) {
        for (part, _) in self.dependants(owner) {
            if self[part].owner != Some(owner) {
                continue;
            }
            if !self[part].name.namespace().is_empty() {
                let name = to.sibling(self[part].name.table());
                self.vacate(part, &name, out);
                self.set_name(part, name);
            }
            self.move_parts(part, to, out);
        }
    }

    fn set_name(&mut self, id: ObjectId, name: RelationName) {
        let old = self[id].name.clone();
        self.update(id, |object| object.name = name.clone());
        if matches!(self[id].class(), ObjectClass::Type | ObjectClass::Relation) {
            for (dependant, _) in self.dependants(id) {
                if self[dependant].owner != Some(id) {
                    self.respell_types(dependant, &old, &name);
                }
            }
        }
    }

    /// Types are kept by name, so a column, parameter or domain of a renamed type must be told.
    fn respell_types(&mut self, id: ObjectId, old: &RelationName, new: &RelationName) {
        let respell = |data_type: &mut Option<DataType>| {
            *data_type = data_type
                .as_ref()
                .map(|data_type| data_type.renamed(old, new));
        };
        match self[id].definition.clone() {
            Definition::Column { .. } => {
                self.edit_column(id, |column| respell(&mut column.data_type))
            }
            Definition::Routine(routine) => {
                let mut routine = Arc::unwrap_or_clone(routine);
                respell(&mut routine.returns);
                for parameter in &mut routine.parameters {
                    respell(&mut parameter.data_type);
                }
                self.update(id, |object| {
                    object.definition = Definition::Routine(routine.into())
                });
            }
            Definition::Type(TypeDefinition::Domain(base)) => {
                let domain = TypeDefinition::Domain(base.renamed(old, new));
                self.update(id, |object| object.definition = Definition::Type(domain));
            }
            _ => {}
        }
    }
}
