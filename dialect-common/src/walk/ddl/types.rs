//! CREATE and ALTER of types and domains.

use lineage_core::columns::QueryColumn;
use lineage_core::schema::{
    ColumnChange, Constraint, Definition, Dependency, IfExists, Object, ObjectClass, ObjectId,
    SchemaChange, TypeDefinition,
};
use lineage_core::trace::NodeId;

use super::columns::is_a_value;
use crate::syntax::{
    ColumnDef, ConstraintDef, ConstraintKind, Ident, Name, NewName, Spanned, TypeChange, TypeDef,
};
use crate::walk::Walker;

impl Walker<'_> {
    pub(super) fn create_type(&mut self, name: Name, written: &TypeDef) {
        let mut dependencies = Vec::new();
        let definition = match written {
            TypeDef::Composite(fields) => TypeDefinition::Composite(Some(
                fields.iter().map(|field| self.described(field)).collect(),
            )),
            TypeDef::Enum(labels) => TypeDefinition::Enum(
                labels
                    .iter()
                    .map(|&label| self.text_of_string(label))
                    .collect(),
            ),
            TypeDef::Domain(domain) => {
                let base = domain
                    .data_type
                    .map(|written| self.resolve_type(written))
                    .unwrap_or_default();
                dependencies.extend(base.id.map(Dependency::holds));
                base.data_type
                    .map_or(TypeDefinition::Scalar, TypeDefinition::Domain)
            }
            TypeDef::Scalar | TypeDef::Shell => TypeDefinition::Scalar,
        };
        // A base type is first reserved, so that its functions can name it, and then defined.
        let if_exists = if matches!(written, TypeDef::Scalar) {
            IfExists::Replace
        } else {
            IfExists::Refuse
        };
        let object = Object {
            dependencies,
            ..Object::new(self.full_name(name), Definition::Type(definition))
        };
        let Some(id) = self.create(object, if_exists, name.first) else {
            return;
        };
        match written {
            TypeDef::Composite(fields) => {
                for field in fields {
                    self.depend_on_field_type(id, field);
                }
            }
            TypeDef::Domain(domain) => {
                for constraint in &domain.constraints {
                    self.add_domain_constraint(id, constraint);
                }
                self.set_domain_default(id, domain.default.as_ref(), name.first);
                self.set_domain_not_null(id, domain.not_null, name.first);
            }
            _ => {}
        }
    }

    pub(super) fn alter_type(&mut self, name: Name, changes: &[(TypeChange, bool)]) {
        let Some(id) = self.resolve_object(ObjectClass::Type, name) else {
            return self.refuse_missing(ObjectClass::Type, name);
        };
        for &(ref change, cascades) in changes {
            match change {
                TypeChange::AddField(field) => {
                    let column = self.described(field);
                    self.alter_fields(
                        id,
                        ColumnChange::Add {
                            column,
                            if_not_exists: false,
                        },
                        cascades,
                        field.name,
                    );
                    self.depend_on_field_type(id, field);
                }
                &TypeChange::DropField { field, if_exists } => {
                    let column = self.text_of(field);
                    if self.session.schema.column(id, &column).is_some() {
                        self.alter_fields(
                            id,
                            ColumnChange::Drop { column, cascades },
                            cascades,
                            field,
                        );
                    } else if !if_exists {
                        self.refuse(
                            format!("{} has no field {column}", self.source.shown(name)),
                            field,
                        );
                    }
                }
                &TypeChange::RetypeField(field, written) => {
                    let to = self.resolve_type(written).data_type;
                    self.alter_fields(
                        id,
                        ColumnChange::Retype {
                            column: self.text_of(field),
                            to,
                        },
                        cascades,
                        field,
                    );
                    self.depend_on_type(id, field, written);
                }
                &TypeChange::RenameField(field, to) => self.alter_fields(
                    id,
                    ColumnChange::Rename {
                        column: self.text_of(field),
                        to: self.text_of(to),
                    },
                    cascades,
                    field,
                ),
                &TypeChange::AddLabel {
                    label,
                    if_not_exists,
                    neighbour,
                } => {
                    if let Some(neighbour) = neighbour {
                        self.require_label(id, neighbour);
                    }
                    self.set_label(id, None, label, if_not_exists)
                }
                &TypeChange::SetNotNull(not_null) => {
                    self.set_domain_not_null(id, not_null, name.first)
                }
                TypeChange::SetDefault(default) => {
                    self.set_domain_default(id, default.as_ref(), name.first)
                }
                &TypeChange::RenameLabel(old, new) => self.set_label(id, Some(old), new, false),
                TypeChange::AddConstraint(constraint) => self.add_domain_constraint(id, constraint),
                &TypeChange::RenameConstraint(old, new) => {
                    if let Some(constraint) =
                        self.find_part(id, ObjectClass::Constraint, old, false)
                    {
                        self.give_name(constraint, NewName::Name(new));
                    }
                }
                &TypeChange::DropConstraint { name, if_exists } => {
                    let objects = self
                        .find_part(id, ObjectClass::Constraint, name, if_exists)
                        .into_iter()
                        .collect();
                    self.drop_parts(objects, name);
                }
            }
        }
    }

    /// Changes the fields of a type, and with them the columns of the tables that are `OF` it.
    fn alter_fields(&mut self, id: ObjectId, change: ColumnChange, cascades: bool, place: Ident) {
        let schema = &self.session.schema;
        let dependants = schema
            .dependants(id)
            .into_iter()
            .map(|(dependant, _)| dependant);
        let typed_tables: Vec<ObjectId> = dependants
            .filter(|&other| schema[other].relation().is_some() && !schema[other].is_view())
            .collect();
        if let Some(&table) = typed_tables.first().filter(|_| !cascades) {
            let message = format!(
                "{} is OF this type, so the change needs CASCADE",
                schema.describe(table)
            );
            self.refuse(message, place);
        }
        for owner in [id].into_iter().chain(typed_tables) {
            self.apply(
                SchemaChange::AlterColumns {
                    owner,
                    only: false,
                    changes: vec![change.clone()],
                },
                place,
            );
        }
    }

    /// Gives an enum the label `new`, in place of `old` if there is one.
    fn set_label(&mut self, id: ObjectId, old: Option<Ident>, new: Ident, may_exist: bool) {
        let Definition::Type(TypeDefinition::Enum(mut labels)) =
            self.session.schema[id].definition.clone()
        else {
            return self.refuse(format!("{} is no enum", self.session.schema[id].name), new);
        };
        let label = self.text_of_string(new);
        if labels.contains(&label) {
            if !may_exist {
                self.refuse(
                    format!(
                        "{} already has that value",
                        self.session.schema.describe(id)
                    ),
                    new,
                );
            }
            return;
        }
        match old
            .map(|old| self.text_of_string(old))
            .map(|old| labels.iter().position(|own| *own == old))
        {
            None => {
                self.session.note_new_label(id, &label);
                labels.push(label)
            }
            Some(Some(position)) => labels[position] = label,
            Some(None) => {
                return self.refuse(
                    format!("{} has no such value", self.session.schema.describe(id)),
                    new,
                );
            }
        }
        self.apply(
            SchemaChange::Redefine(id, Definition::Type(TypeDefinition::Enum(labels))),
            new,
        );
    }

    fn require_label(&mut self, id: ObjectId, label: Ident) {
        let schema = &self.session.schema;
        if let Definition::Type(TypeDefinition::Enum(labels)) = &schema[id].definition
            && !labels.contains(&self.text_of_string(label))
        {
            self.refuse(format!("{} has no such value", schema.describe(id)), label);
        }
    }

    fn set_domain_not_null(&mut self, domain: ObjectId, not_null: bool, place: Ident) {
        let schema = &self.session.schema;
        let mut existing = schema.parts(domain, ObjectClass::Constraint);
        existing.retain(|&id| {
            matches!(
                schema[id].definition,
                Definition::Constraint(Constraint::NotNull)
            )
        });
        if !not_null {
            self.drop_parts(existing, place);
        } else if existing.is_empty() {
            let name = schema.name_with_suffix(domain, &[], "not_null");
            let definition = Definition::Constraint(Constraint::NotNull);
            self.create(
                Object::part_of(domain, [name].into(), definition),
                IfExists::Refuse,
                place,
            );
        }
    }

    /// The domain itself holds what its DEFAULT names, so CASCADE takes all of it.
    fn set_domain_default(&mut self, domain: ObjectId, default: Option<&Spanned>, place: Ident) {
        let schema = &self.session.schema;
        let mut dependencies = schema[domain].dependencies.clone();
        dependencies.retain(|needed| {
            matches!(
                schema[needed.on].class(),
                ObjectClass::Type | ObjectClass::Relation
            )
        });
        self.drop_parts(schema.parts(domain, ObjectClass::Default), place);
        if let Some(default) = default.filter(|default| is_a_value(default)) {
            dependencies.extend(self.domain_expression(default));
            self.set_column_part(domain, Definition::Default, Vec::new(), None, place);
        }
        self.apply(SchemaChange::SetDependencies(domain, dependencies), place);
    }

    fn depend_on_field_type(&mut self, id: ObjectId, field: &ColumnDef) {
        if let Some(written) = field.data_type {
            self.depend_on_type(id, field.name, written);
        }
    }

    fn add_domain_constraint(&mut self, domain: ObjectId, constraint: &ConstraintDef) {
        let (kind, dependencies) = match &constraint.kind {
            ConstraintKind::Check(condition) => {
                (Constraint::Check, self.domain_expression(condition))
            }
            _ => (Constraint::NotNull, Vec::new()),
        };
        let name = match constraint.name {
            Some(name) => self.text_of(name),
            None => self.session.schema.name_with_suffix(domain, &[], "check"),
        };
        let object = Object::part_of(domain, [name].into(), Definition::Constraint(kind));
        self.create(
            Object {
                dependencies,
                ..object
            },
            IfExists::Refuse,
            constraint.name.unwrap_or_default(),
        );
    }

    /// What a domain's CHECK or DEFAULT depends on. In it, VALUE is the value of the domain.
    fn domain_expression(&mut self, expression: &Spanned) -> Vec<Dependency> {
        let walk = |walker: &mut Self| {
            let value = QueryColumn::local(walker.analysis.column_label("value"), NodeId::CONSTANT);
            walker.scope.expose([value]);
            walker.value(expression)
        };
        self.with_dependencies(|walker| walker.within_level(walk)).1
    }

    pub(crate) fn text_of_string(&self, string: Ident) -> String {
        self.source.string(string).into_owned()
    }
}
