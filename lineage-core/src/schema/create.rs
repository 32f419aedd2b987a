//! CREATE, and what the server asks of OR REPLACE.

use super::{
    Applied, Definition, Dependency, Existence, IfExists, Object, ObjectClass, ObjectId, Routine,
    Schema,
};
use crate::catalog::Column;
use crate::result::{Action, ObjectKind};
use crate::trace::{Storage, Stored};

impl Schema {
    pub(super) fn create(&mut self, mut object: Object, if_exists: IfExists, out: &mut Applied) {
        let existing = self.namesake(&object);
        if let Some(id) = existing.filter(|&id| self[id].existence == Existence::Defined) {
            // A table whose columns are unknown is better known by this statement than by nothing.
            let is_known =
                self[id].class() != ObjectClass::Relation || self[id].columns().is_some();
            match if_exists {
                IfExists::Skip if is_known => return,
                IfExists::Skip => {}
                IfExists::Refuse => {
                    self.refuse(id, format!("{} already exists", self.describe(id)), out)
                }
                IfExists::Replace => self.check_replacement(id, &object, out),
            }
            self.drop_outdated_parts(id, &object);
            self.keep_tags(id, &mut object);
        } else if let Some(other) = self.rival(object.class(), &object.name) {
            if if_exists == IfExists::Skip && self[other].class() != ObjectClass::Type {
                return;
            }
            self.refuse(
                other,
                format!("{} already exists", self.describe(other)),
                out,
            );
        }
        self.check_new_part(&object, out);

        let id = existing.unwrap_or_else(|| {
            self.identify(Object {
                existence: Existence::Dropped,
                ..object.clone()
            })
        });
        if object.class() == ObjectClass::Namespace {
            object.definition = self[id].definition.clone();
        }
        object.defined_at = self.latest_version;
        self.update(id, |old| *old = object);
        out.created = Some(id);
        self.check_constraint_name(id, out);
        self.report_creation(id, out);
    }

    /// The object that `new` would take the place of. What was assumed to be there turns out to be this one.
    fn namesake(&mut self, new: &Object) -> Option<ObjectId> {
        match &new.definition {
            Definition::Relation(_) => {
                let storage = if new.is_temporary {
                    Storage::Temporary
                } else {
                    Storage::Permanent
                };
                Some(self.relation_id(&Stored {
                    name: new.name.clone(),
                    storage,
                }))
            }
            Definition::Namespace { .. } => Some(self.namespace_id(&new.name)),
            Definition::Routine(routine) if self.rules.has_overloads => {
                self.routine_with_signature(new.class(), &new.name, routine)
            }
            _ => self.find(new.class(), new.owner, &new.name),
        }
    }

    /// The routine `name` with the signature of `routine`. PostgreSQL's functions and procedures share their names.
    pub(super) fn routine_with_signature(
        &self,
        class: ObjectClass,
        name: &crate::name::RelationName,
        routine: &Routine,
    ) -> Option<ObjectId> {
        let classes = match class {
            ObjectClass::Operator => &[ObjectClass::Operator][..],
            _ => &[ObjectClass::Function, ObjectClass::Procedure],
        };
        let signature = Some(routine.signature());
        let overloads = classes
            .iter()
            .flat_map(|&class| self.overloads(class, None, name));
        overloads
            .copied()
            .find(|&id| self[id].routine().map(Routine::signature) == signature)
    }

    /// An object of another class that has `name`, where the two classes share their names.
    pub(super) fn rival(
        &self,
        class: ObjectClass,
        name: &crate::name::RelationName,
    ) -> Option<ObjectId> {
        use ObjectClass::{Index, Relation, Sequence, Type};
        let rivals: &[ObjectClass] = match class {
            _ if !self.rules.indexes_are_relations => &[],
            Relation => &[Index, Sequence, Type],
            Index => &[Relation, Sequence],
            Sequence => &[Relation, Index, Type],
            // Each table is a type too.
            Type => &[Relation],
            _ => &[],
        };
        let mut found = rivals
            .iter()
            .filter_map(|&class| self.find(class, None, name));
        found.find(|&id| self[id].existence == Existence::Defined)
    }

    fn check_replacement(&self, id: ObjectId, new: &Object, out: &mut Applied) {
        let old = &self[id];
        let problem = match (&old.definition, &new.definition) {
            (Definition::Relation(before), Definition::Relation(after)) => {
                if before.kind.is_some() && before.kind != after.kind {
                    Some(format!("it is no {}", new.noun()))
                } else if self.rules.views_hold_objects {
                    old.columns()
                        .zip(new.columns())
                        .and_then(|(old, new)| changed_column(old, new))
                } else {
                    None
                }
            }
            (Definition::Routine(before), Definition::Routine(after))
                if self.rules.has_overloads =>
            {
                changed_interface(before, after).map(String::from)
            }
            _ => None,
        };
        if let Some(problem) = problem {
            let message = format!(
                "the server refuses to replace {}: {problem}",
                self.describe(id)
            );
            self.refuse(id, message, out);
        }
    }

    /// The comments on a view's columns outlast CREATE OR REPLACE.
    fn keep_tags(&self, id: ObjectId, new: &mut Object) {
        let old_columns = self[id].columns().into_iter().flat_map(|all| all.iter());
        let tagged: Vec<&Column> = old_columns.filter(|old| !old.tags.is_empty()).collect();
        let Some(columns) = new.columns().filter(|_| !tagged.is_empty()) else {
            return;
        };
        let mut columns = columns.to_vec();
        for column in columns.iter_mut().filter(|column| column.tags.is_empty()) {
            let is_same = |old: &&&Column| self.naming.same_column(&old.name, &column.name);
            if let Some(old) = tagged.iter().find(is_same) {
                column.tags.clone_from(&old.tags);
            }
        }
        new.set_columns(Some(columns.into()));
    }

    /// A table that is defined anew starts with no parts. A view keeps its triggers and rules.
    fn drop_outdated_parts(&mut self, id: ObjectId, new: &Object) {
        let is_table = new
            .relation()
            .is_some_and(|relation| relation.kind == Some(ObjectKind::Table));
        for (part, _) in self.dependants(id) {
            let is_outdated = match self[part].class() {
                _ if self[part].owner != Some(id) => false,
                ObjectClass::Column => new.columns().is_some_and(|columns| {
                    let name = self[part].name.table();
                    !columns
                        .iter()
                        .any(|column| self.naming.same_column(&column.name, name))
                }),
                _ => is_table,
            };
            if is_outdated {
                self.update(part, |object| object.existence = Existence::Dropped);
            } else if is_table
                && self[part].class() == ObjectClass::Column
                && self[part].owner == Some(id)
            {
                self.clear_column(part);
            }
        }
    }

    /// Takes the type, default, identity and expression from a column that others may still depend on.
    fn clear_column(&mut self, column: ObjectId) {
        for (part, _) in self.dependants(column) {
            if self[part].owner == Some(column) {
                self.update(part, |object| object.existence = Existence::Dropped);
            }
        }
        self.update(column, |object| object.dependencies.clear());
    }

    fn report_creation(&mut self, id: ObjectId, out: &mut Applied) {
        match (&self[id].definition, self[id].owner) {
            (Definition::Relation(relation), _) => {
                let object = relation.kind.unwrap_or(ObjectKind::Table);
                let columns = relation.columns.as_deref().map(<[Column]>::to_vec);
                self.report(id, Action::Create { object, columns }, out);
            }
            // `DROP COLUMN a CASCADE` takes the generated column along, and not only its expression.
            (Definition::Generation, Some(column)) => self.update(column, |object| {
                object.dependencies.push(Dependency::goes_with(id))
            }),
            _ => self.report_routine(id, |signature| Action::CreateRoutine { signature }, out),
        }
    }
}

/// PostgreSQL lets a view gain columns at its end, and nothing else.
fn changed_column(old: &[Column], new: &[Column]) -> Option<String> {
    for (position, before) in old.iter().enumerate() {
        let name = &before.name;
        match new.get(position) {
            None => return Some(format!("it would lose its column {name}")),
            Some(after) if after.name != *name => {
                return Some(format!("its column {name} would become {}", after.name));
            }
            Some(after) if after.has_other_type_than(before) => {
                return Some(format!("its column {name} would get another type"));
            }
            Some(_) => {}
        }
    }
    None
}

/// What callers rely on cannot be changed by OR REPLACE.
fn changed_interface(old: &Routine, new: &Routine) -> Option<&'static str> {
    let result = |routine: &Routine| {
        let outputs = routine
            .parameters
            .iter()
            .filter(|parameter| parameter.mode.is_output());
        let mut types: Vec<_> = outputs.map(|output| output.data_type.clone()).collect();
        // With output parameters, RETURNS only repeats what they say.
        if types.is_empty() {
            types.push(routine.returns.clone());
        }
        let names: Vec<String> = match types.len() {
            1 => Vec::new(),
            _ => routine
                .output_columns()
                .into_iter()
                .map(|column| column.name)
                .collect(),
        };
        let types: Vec<_> = types
            .into_iter()
            .map(|known| Some(known?.without_modifier()))
            .collect();
        (types, names, routine.returns_set)
    };
    if old.kind != new.kind {
        return Some("it would become another kind of routine");
    }
    if result(old) != result(new) {
        return Some("its result would get another type");
    }
    let [old_inputs, new_inputs] = [old, new].map(|routine| {
        routine
            .parameters
            .iter()
            .filter(|parameter| parameter.mode.is_input())
    });
    for (before, after) in old_inputs.zip(new_inputs) {
        if before.name.is_some() && before.name != after.name {
            return Some("a parameter would get another name");
        }
        if before.has_default && !after.has_default {
            return Some("a parameter would lose its default");
        }
    }
    None
}
