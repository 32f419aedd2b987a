//! ALTER TABLE and RENAME TABLE.

use lineage_core::diagnostics::Clause;
use lineage_core::name::RelationName;
use lineage_core::schema::{
    ColumnChange, Constraint, Definition, ObjectClass, ObjectId, ReplicaIdentity, SchemaChange,
};
use lineage_core::span::TokenIndex;
use lineage_core::trace::{NodeId, Stored};

use crate::syntax::{AlterAction, AlterRelation, Ident, Name, NewName, ReplicaIdentityDef};
use crate::walk::Walker;

impl Walker<'_> {
    /// The actions run in the servers' order, whatever theirs is: constraints are dropped, then the columns change,
    /// then constraints are added, and last the table itself is moved or renamed.
    pub(super) fn alter_relation(&mut self, alter: &AlterRelation) {
        self.in_clause(Clause::Target);
        if self.is_of_no_relation(alter) {
            return;
        }
        let refusals = self.analysis.refusals.len();
        let before = self.target(alter.name, None);
        if alter.if_exists {
            self.analysis.refusals.truncate(refusals);
        }
        let id = self.object_of(&before);
        self.analysis.write(before.id, [], NodeId::CONSTANT);

        self.drop_named_parts(id, alter);
        self.validate_actions(id, alter);
        self.validate_retypes(&before, &alter.actions);
        self.alter_column_list(alter, &before);
        let after = self.target_of(id);
        let mut constraints = Vec::new();
        for action in &alter.actions {
            if self.is_void(action, &before) {
                continue;
            }
            self.alter_column_parts(alter, action, [&before, &after]);
            match action {
                AlterAction::AddPeriod(period) => self.add_period(id, period),
                AlterAction::AddColumn { column, .. } if self.is_added(action, &before) => {
                    constraints.extend(&column.constraints)
                }
                AlterAction::Redefine(_, column) => constraints.extend(&column.constraints),
                AlterAction::AddConstraint(constraint) => constraints.push(constraint),
                _ => {}
            }
        }
        let retypes = |action: &AlterAction| matches!(action, AlterAction::Retype { .. });
        if self.session.has_journal() && alter.actions.iter().any(retypes) {
            self.validate_column_uses(id, alter.name.first);
        }
        self.add_constraints(&after, constraints, alter.only);
        for action in &alter.actions {
            self.alter_whole_relation(id, action, alter.name.first);
        }
        self.validate_changed_indexes(id, alter);
        self.check_table(id, alter.name.first);
    }

    /// `RENAME TABLE from TO to`.
    pub(super) fn rename_table(&mut self, from: Name, to: Name) {
        let target = self.target(from, None);
        let id = self.object_of(&target);
        let name = self.full_name(to);
        if self.session.schema[id].name == name {
            return self.refuse(format!("{name} already exists"), to.first);
        }
        self.rename(id, name, from.first);
    }

    /// The constraint or index `name` of `table`. If there is none and it is not `optional`, the server would refuse.
    pub(crate) fn find_part(
        &mut self,
        table: ObjectId,
        class: ObjectClass,
        name: Ident,
        optional: bool,
    ) -> Option<ObjectId> {
        let schema = &self.session.schema;
        let text = self.source.identifier(name);
        let id = match class {
            ObjectClass::Index => schema.find(class, Some(table), &schema.index_name(table, &text)),
            _ => schema.constraint(table, &text),
        };
        let id = id.filter(|&id| schema[id].owner == Some(table));
        // A composite type or a domain has no keys to be unknown.
        let is_whole =
            |id: ObjectId| schema[id].relation().is_none() || schema[id].has_known_keys();
        // PostgreSQL 18 makes a constraint of each NOT NULL, which earlier servers do not.
        if id.is_none()
            && !optional
            && !text.contains("_not_null")
            && schema.inherited_constraint(table, &text).is_none()
            && is_whole(table)
            && schema.ancestors(table).into_iter().all(is_whole)
        {
            let message = format!("{} has no {} {text}", schema[table].name, class.noun());
            self.refuse(message, name);
        }
        id
    }

    /// Handles an ALTER TABLE that is of an index or a sequence, as PostgreSQL allows, or that IF EXISTS makes void.
    fn is_of_no_relation(&mut self, alter: &AlterRelation) -> bool {
        let resolved = self.resolve_optional(alter.name);
        if resolved.is_defined {
            return false;
        }
        let classes = [ObjectClass::Index, ObjectClass::Sequence];
        let other = classes
            .into_iter()
            .find_map(|class| self.resolve_object(class, alter.name));
        let mut takes_a_known_name = false;
        for action in &alter.actions {
            match (action, other) {
                (AlterAction::Rename(to), Some(id)) => self.give_name(id, NewName::Name(to.last())),
                (&AlterAction::SetSchema(schema), Some(id)) => {
                    self.give_name(id, NewName::Schema(schema))
                }
                (&AlterAction::Rename(to), None) => {
                    let name = self.renamed_relation(&resolved.stored.name, to);
                    takes_a_known_name = self
                        .session
                        .schema
                        .relation(&Stored {
                            name,
                            ..resolved.stored
                        })
                        .is_defined;
                }
                _ => {}
            }
        }
        // Unless the schema is whole, a table that it lacks may well be there.
        other.is_some() || alter.if_exists && (self.session.has_whole_schema || takes_a_known_name)
    }

    fn renamed_relation(&mut self, old: &RelationName, to: Name) -> RelationName {
        if to.parts == 1 && self.rules.resolution.renames_within_schema {
            return old.sibling(&self.source.identifier(to.first));
        }
        self.full_name(to)
    }

    /// Each drop is made by itself, in the order written, except that MySQL's foreign keys go before their indexes.
    fn drop_named_parts(&mut self, table: ObjectId, alter: &AlterRelation) {
        let mut actions: Vec<&AlterAction> = alter.actions.iter().collect();
        actions.sort_by_key(|action| {
            !matches!(
                action,
                AlterAction::DropPart {
                    class: ObjectClass::Constraint,
                    ..
                }
            )
        });
        for action in actions {
            let (part, cascades, place) = match *action {
                AlterAction::DropPart {
                    class,
                    name,
                    if_exists,
                    cascades,
                } => {
                    if class == ObjectClass::Constraint {
                        self.report_dropped_constraint(table, name);
                        self.check_is_not_inherited(table, name);
                    }
                    (
                        self.find_part(table, class, name, if_exists),
                        cascades,
                        name,
                    )
                }
                AlterAction::DropPrimaryKey => {
                    let schema = &self.session.schema;
                    let key = schema.primary_key(table).map(|(id, _)| id);
                    if key.is_none() && schema[table].has_known_keys() {
                        self.refuse(
                            format!("{} has no primary key", schema[table].name),
                            alter.name.first,
                        );
                    }
                    (key, false, alter.name.first)
                }
                _ => continue,
            };
            if let Some(part) = part {
                self.allow_null_again(table, part, place);
                self.apply(
                    SchemaChange::Drop {
                        objects: vec![part],
                        cascades,
                    },
                    place,
                );
            }
        }
    }

    fn check_is_not_inherited(&mut self, table: ObjectId, constraint: Ident) {
        let schema = &self.session.schema;
        if let Some(id) = schema.inherited_constraint(table, &self.source.identifier(constraint)) {
            let message = format!("{} can be changed only there", schema.describe(id));
            self.refuse(message, constraint);
        }
    }

    fn allow_null_again(&mut self, owner: ObjectId, constraint: ObjectId, place: TokenIndex) {
        let schema = &self.session.schema;
        if let Definition::Constraint(Constraint::NotNull) = schema[constraint].definition {
            let columns = schema[constraint]
                .dependencies
                .iter()
                .map(|needed| schema[needed.on].name.table().into());
            let changes = columns
                .map(|column| ColumnChange::SetNotNull {
                    column,
                    not_null: false,
                })
                .collect();
            self.apply(
                SchemaChange::AlterColumns {
                    owner,
                    only: false,
                    changes,
                },
                place,
            );
        }
    }

    fn alter_whole_relation(&mut self, id: ObjectId, action: &AlterAction, place: TokenIndex) {
        let name = self.session.schema[id].name.clone();
        match action {
            &AlterAction::Rename(to) => {
                let name = self.renamed_relation(&name, to);
                self.rename(id, name, to.first);
            }
            &AlterAction::SetSchema(schema) => self.give_name(id, NewName::Schema(schema)),
            AlterAction::Swap(other) => {
                let name = name.sibling(&self.source.identifier(other.last()));
                let other = self.session.schema.relation_id(&Stored {
                    name,
                    ..self.session.schema.stored(id)
                });
                self.apply(SchemaChange::Swap(id, other), place);
            }
            &AlterAction::Inherit(parent, links) => {
                let parent = self.required_relation(parent);
                self.link(id, parent, links, false, place);
            }
            AlterAction::Attach(child, bound) => {
                let child = self.required_relation(*child);
                self.link(child, id, true, true, place);
                self.set_bound(child, bound.as_ref(), place);
            }
            &AlterAction::Detach(child) => {
                let child = self.required_relation(child);
                self.link(child, id, false, true, place);
            }
            &AlterAction::RenamePart { class, name, to } => {
                self.check_is_not_inherited(id, name);
                if let Some(part) = self.find_part(id, class, name, false) {
                    if !self.rules.schema.indexes_are_relations
                        && self.session.schema[part].name.table() == "PRIMARY"
                    {
                        self.refuse("the primary key cannot be renamed".into(), name);
                    }
                    self.give_name(part, NewName::Name(to));
                }
            }
            &AlterAction::NamePart(class, name) => self.require_part(id, class, name),
            &AlterAction::SetIndexInvisible(name, is_invisible) => {
                self.set_index_invisible(id, name, is_invisible)
            }
            &AlterAction::SetVersioned(is_on) => self.set_versioned(id, is_on, place),
            &AlterAction::SetRemoteColumn(column, remote) => {
                self.require_part(id, ObjectClass::Column, column);
                self.map_column(id, column, remote)
            }
            AlterAction::SetMergedTables(tables) => self.link_merged_tables(id, tables),
            AlterAction::SetSortKey(names) => self.set_sort_key(id, names, place),
            AlterAction::SetDistributionKey(names) => {
                let columns = self.column_objects(id, names);
                self.edit_relation(id, place, |relation| relation.distribution_key = columns);
            }
            &AlterAction::SetReplicaIdentity(written) => {
                let identity = match written {
                    ReplicaIdentityDef::Default => ReplicaIdentity::PrimaryKey,
                    ReplicaIdentityDef::Full => ReplicaIdentity::Full,
                    ReplicaIdentityDef::Nothing => ReplicaIdentity::Nothing,
                    ReplicaIdentityDef::Index(name) => {
                        let index = self.find_part(id, ObjectClass::Index, name, false);
                        index.map_or(ReplicaIdentity::Full, ReplicaIdentity::Index)
                    }
                };
                self.edit_relation(id, place, |relation| relation.replica_identity = identity);
            }
            AlterAction::SetPartitioning(partitioning) => {
                self.set_partitioning(id, partitioning.as_ref(), place)
            }
            AlterAction::ChangePartitions { dropped, added } => {
                let [dropped, added] = [dropped, added].map(|names| {
                    names
                        .iter()
                        .map(|&name| self.text_of(name).to_lowercase())
                        .collect::<Vec<_>>()
                });
                self.edit_relation(id, place, |relation| {
                    relation
                        .partition_names
                        .retain(|name| !dropped.contains(name));
                    relation.partition_names.extend(added);
                });
            }
            &AlterAction::NotModelled(place) => {
                self.not_modelled("the exchange of rows between tables", place)
            }
            _ => {}
        }
    }

    fn required_relation(&mut self, name: Name) -> ObjectId {
        let resolved = self.resolve(name);
        self.session.schema.relation_id(&resolved.stored)
    }

    /// Makes `child` a partition or a plain child of `parent` or, unless it `links`, ends that.
    fn link(
        &mut self,
        child: ObjectId,
        parent: ObjectId,
        links: bool,
        is_partition: bool,
        place: TokenIndex,
    ) {
        let schema = &self.session.schema;
        let obstacle = if links {
            schema.obstacle_to_inheriting(child, parent)
        } else {
            let is_other_sort =
                schema[child].has_known_keys() && schema.is_partition(child) != is_partition;
            is_other_sort.then(|| "it is no such child".into())
        };
        if let Some(obstacle) = obstacle {
            let message = format!(
                "{} cannot join or leave {}: {obstacle}",
                schema[child].name, schema[parent].name
            );
            self.refuse(message, place);
        }
        if !links {
            self.apply(SchemaChange::Disinherit { child, parent }, place);
            return;
        }
        // A table that comes to inherit had its columns before, and keeps them when the parent drops them.
        let schema = &self.session.schema;
        if !is_partition && schema.parents(child).is_empty() {
            let columns = schema[child]
                .columns()
                .into_iter()
                .flat_map(|columns| columns.iter());
            let changes = columns
                .map(|column| ColumnChange::MakeLocal {
                    column: column.name.clone(),
                })
                .collect();
            self.apply(
                SchemaChange::AlterColumns {
                    owner: child,
                    only: true,
                    changes,
                },
                place,
            );
        }
        self.apply(
            SchemaChange::Inherit {
                child,
                parent,
                is_partition,
            },
            place,
        );
    }
}
