//! The actions of ALTER TABLE on columns, which the schema takes all at once.

use lineage_core::catalog::Column;
use lineage_core::result::{ColumnPosition, ObjectKind};
use lineage_core::schema::{ColumnChange, IfExists, ObjectClass, ObjectId, SchemaChange};
use lineage_core::trace::Stored;

use super::columns::is_a_value;
use crate::syntax::{AlterAction, AlterRelation, ColumnDef, Ident, Position};
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// Changes the list of columns. Old names mean the columns of the table `before`.
    pub(super) fn alter_column_list(&mut self, alter: &AlterRelation, before: &Target) {
        let owner = self.object_of(before);
        let mut changes = Vec::new();
        for (index, action) in alter.actions.iter().enumerate() {
            self.add_column_changes(action, before, &mut changes);
            if let AlterAction::AddColumn { column, .. } = action {
                let earlier = &alter.actions[..index];
                changes.extend(
                    self.stated_move(column)
                        .or_else(|| self.implied_move(column, owner, earlier)),
                );
            }
        }
        let family = 1 + if alter.only || changes.is_empty() {
            0
        } else {
            self.session.schema.descendants(owner).len()
        };
        if !changes.is_empty() {
            self.check_columns_are_its_own(owner, &changes, alter.name.first);
        }
        let width = before.relation.columns.len() + changes.len();
        if !changes.is_empty()
            && self
                .analysis
                .afford(family * changes.len() * (1 + width / 16))
        {
            self.apply(
                SchemaChange::AlterColumns {
                    owner,
                    only: alter.only,
                    changes,
                },
                alter.name.first,
            );
        }
    }

    /// The columns of a view follow from its query, and those of a table that is OF a type from that type.
    fn check_columns_are_its_own(
        &mut self,
        owner: ObjectId,
        changes: &[ColumnChange],
        place: Ident,
    ) {
        let schema = &self.session.schema;
        let is_refused = |change: &ColumnChange| match change {
            ColumnChange::Rename { .. } => schema.is_typed(owner),
            ColumnChange::Add { .. } | ColumnChange::Drop { .. } | ColumnChange::Retype { .. } => {
                schema.is_typed(owner)
                    || schema[owner].is_view() && schema.rules().views_hold_objects
            }
            _ => false,
        };
        if changes.iter().any(is_refused) {
            self.refuse(
                format!(
                    "the columns of {} cannot be changed so",
                    schema.describe(owner)
                ),
                place,
            );
        }
    }

    /// Makes the defaults, expressions and sequences that `action` gives, once the list of columns is as `after`.
    pub(super) fn alter_column_parts(
        &mut self,
        alter: &AlterRelation,
        action: &AlterAction,
        [before, after]: [&Target; 2],
    ) {
        let owner = self.object_of(after);
        match action {
            AlterAction::AddColumn { column, .. }
                if alter.object != ObjectKind::Table && column.generated.is_some() =>
            {
                self.add_view_column(after, column)
            }
            AlterAction::AddColumn { .. } if !self.is_added(action, before) => {}
            AlterAction::AddColumn { column, .. } => {
                self.add_column_parts(after, column);
                self.pass_column_parts_down(alter, owner, column.name);
                if self.is_new_key(owner, column) {
                    self.extend_leading_key(owner, vec![column.name]);
                }
            }
            AlterAction::Redefine(_, column) => {
                // MySQL drops a comment that MODIFY does not repeat, and the data is no less personal for that.
                if column.comment.is_some() {
                    self.set_tags(owner, column.name, self.tags_of(column));
                }
                if column.default.is_none() {
                    self.set_default(after, column.name, None);
                }
                self.add_column_parts(after, column);
            }
            AlterAction::Retype { column, to, using } => {
                self.depend_on_type(owner, *column, *to);
                if let Some(using) = using {
                    if self
                        .old_column(after, *column)
                        .is_some_and(|column| column.generated)
                    {
                        self.refuse("a generated column takes no USING".into(), *column);
                    }
                    // Its types have been judged against the table as it was.
                    let journal = self.session.replace_journal(None);
                    let (value, _) = self.row_expression(before, using);
                    self.session.replace_journal(journal);
                    self.forget_column_uses();
                    self.write_column(before, *column, value);
                }
            }
            AlterAction::Generate(column, expression) => {
                self.set_generation(after, *column, expression)
            }
            AlterAction::SetDefault(column, default) => {
                self.set_default(after, *column, default.as_ref());
                self.pass_column_parts_down(alter, owner, *column);
            }
            &AlterAction::AddIdentity(column, _) => self.add_column_sequence(owner, column, false),
            &AlterAction::DropIdentity { column, .. } => {
                let id = self.column_object(after, column);
                // The sequence of a `serial` column is held by its DEFAULT, and stays.
                let mut sequences = self.session.schema.parts(id, ObjectClass::Sequence);
                sequences.retain(|&id| self.session.schema.dependants(id).is_empty());
                self.drop_parts(sequences, column);
            }
            _ => {}
        }
    }

    /// `ALTER MATERIALIZED VIEW v ADD COLUMN s AS sum(a)`, whose expression reads the one table of the view's query.
    fn add_view_column(&mut self, view: &Target, column: &ColumnDef) {
        let owner = self.object_of(view);
        let named = self.session.schema[owner]
            .relation()
            .map(|view| view.named_objects.clone());
        let named = named.unwrap_or_default();
        let mut tables = named
            .iter()
            .filter(|object| matches!(object.class, ObjectClass::Relation | ObjectClass::Column));
        let first = tables
            .next()
            .filter(|first| tables.all(|other| other.name == first.name));
        let (Some(first), Some(expression)) = (first, &column.generated) else {
            return self.not_modelled("a column that is added to a view's query", column.name);
        };
        let stored = Stored {
            name: first.name.clone(),
            ..self.session.schema.stored(owner)
        };
        let table = self.session.schema.relation_id(&stored);
        let table = self.target_of(table);
        let (value, dependencies) = self.row_expression(&table, expression);
        self.write_column(view, column.name, value);
        let all = [named.to_vec(), self.named_objects(None, dependencies)].concat();
        self.edit_relation(owner, column.name, |view| view.named_objects = all.into());
    }

    /// Gives the children of `owner` the DEFAULT or expression that its `column` has now.
    fn pass_column_parts_down(&mut self, alter: &AlterRelation, owner: ObjectId, column: Ident) {
        if alter.only {
            return;
        }
        let name = self.text_of(column);
        for table in self.session.schema.descendants(owner) {
            let schema = &mut self.session.schema;
            let original = schema.column_id(owner, &name);
            let copy = schema.column_id(table, &name);
            let mut parts = schema.parts(original, ObjectClass::Default);
            if parts.is_empty() {
                self.drop_parts(
                    self.session.schema.parts(copy, ObjectClass::Default),
                    column,
                );
            }
            parts.extend(self.session.schema.parts(original, ObjectClass::Generation));
            for part in parts {
                let object = self.session.schema.copy_of_part(part, owner, table);
                self.create(object, IfExists::Replace, column);
            }
        }
    }

    /// Whether `action` adds a column. With IF NOT EXISTS, one that the table had `before` stays as it is.
    pub(super) fn is_added(&mut self, action: &AlterAction, before: &Target) -> bool {
        match action {
            AlterAction::AddColumn {
                column,
                if_not_exists,
            } => !(*if_not_exists && self.has_column(before, column.name)),
            _ => false,
        }
    }

    /// Whether `action` is MariaDB's `MODIFY IF EXISTS a` or the like, of a column that the table lacked `before`.
    pub(super) fn is_void(&mut self, action: &AlterAction, before: &Target) -> bool {
        let &(AlterAction::Redefine(old, _) | AlterAction::RenameColumn(old, _)) = action else {
            return false;
        };
        self.source.word(old - 1) == "exists" && before.is_known() && !self.has_column(before, old)
    }

    fn old_column(&mut self, table: &Target, name: Ident) -> Option<&Column> {
        let owner = self.object_of(table);
        self.session
            .schema
            .column(owner, &self.source.identifier(name))
    }

    fn has_column(&mut self, table: &Target, name: Ident) -> bool {
        let key = self.label(name).key;
        !table.relation.columns.named(key, 0).is_empty()
    }

    fn add_column_changes(
        &mut self,
        action: &AlterAction,
        before: &Target,
        changes: &mut Vec<ColumnChange>,
    ) {
        let change = match action {
            _ if self.is_void(action, before) => return,
            AlterAction::AddColumn {
                column,
                if_not_exists,
            } => ColumnChange::Add {
                column: self.described(column),
                if_not_exists: *if_not_exists,
            },
            &AlterAction::DropColumn {
                column,
                if_exists: true,
                ..
            } if before.is_known() && !self.has_column(before, column) => return,
            &AlterAction::DropColumn {
                column, cascades, ..
            } => ColumnChange::Drop {
                column: self.old_name(before, column, changes),
                cascades,
            },
            &AlterAction::RenameColumn(old, new) => ColumnChange::Rename {
                column: self.old_name(before, old, changes),
                to: self.text_of(new),
            },
            AlterAction::Redefine(old, definition) => {
                return self.redefine_column(*old, definition, before, changes);
            }
            &AlterAction::Retype { column, to, .. } => ColumnChange::Retype {
                column: self.old_name(before, column, changes),
                to: self.resolve_type(to).data_type,
            },
            &AlterAction::EditField {
                column,
                ref path,
                added,
            } => {
                let old = self
                    .old_column(before, column)
                    .and_then(|old| old.data_type.clone());
                ColumnChange::Retype {
                    column: self.old_name(before, column, changes),
                    to: old.and_then(|old| self.edited_struct(&old, path, added)),
                }
            }
            &AlterAction::DropExpression {
                column,
                if_exists: true,
            } if self
                .old_column(before, column)
                .is_some_and(|old| !old.generated) =>
            {
                return;
            }
            &AlterAction::DropIdentity {
                column,
                if_exists: true,
            } if self
                .old_column(before, column)
                .is_some_and(|old| !old.identity) =>
            {
                return;
            }
            &(AlterAction::Generate(column, _) | AlterAction::DropExpression { column, .. }) => {
                ColumnChange::Mark {
                    column: self.old_name(before, column, changes),
                    generated: Some(matches!(action, AlterAction::Generate(..))),
                    invisible: None,
                }
            }
            &AlterAction::SetInvisible(column, invisible) => ColumnChange::Mark {
                column: self.old_name(before, column, changes),
                generated: None,
                invisible: Some(invisible),
            },
            &AlterAction::SetNotNull(column, not_null) => ColumnChange::SetNotNull {
                column: self.old_name(before, column, changes),
                not_null,
            },
            &AlterAction::SetDefault(column, None)
                if self.dialect.restrictions().drops_null_default() =>
            {
                let column = self.old_name(before, column, changes);
                changes.push(ColumnChange::SetHasDefault {
                    column: column.clone(),
                    has_default: false,
                });
                ColumnChange::DropNullDefault { column }
            }
            AlterAction::SetDefault(column, default) => ColumnChange::SetHasDefault {
                column: self.old_name(before, *column, changes),
                has_default: default.as_ref().is_some_and(is_a_value),
            },
            &AlterAction::AddIdentity(column, always) => {
                let column = self.old_name(before, column, changes);
                changes.push(ColumnChange::SetIdentity {
                    column: column.clone(),
                    identity: true,
                });
                ColumnChange::SetGeneratedAlways { column, always }
            }
            &AlterAction::DropIdentity { column, .. } => ColumnChange::SetIdentity {
                column: self.old_name(before, column, changes),
                identity: false,
            },
            &AlterAction::SetGeneratedAlways(column, always) => ColumnChange::SetGeneratedAlways {
                column: self.old_name(before, column, changes),
                always,
            },
            _ => return,
        };
        changes.push(change);
    }

    /// MODIFY and CHANGE state the whole column anew.
    fn redefine_column(
        &mut self,
        old: Ident,
        definition: &ColumnDef,
        before: &Target,
        changes: &mut Vec<ColumnChange>,
    ) {
        let column = self.old_name(before, old, changes);
        let new = self.described(definition);
        let owner = self.object_of(before);
        let id = self.session.schema.column_id(owner, &column);
        let is_key = self
            .session
            .schema
            .primary_key(owner)
            .is_some_and(|(_, key)| key.columns.contains(&id));
        changes.extend([
            ColumnChange::Retype {
                column: column.clone(),
                to: new.data_type,
            },
            ColumnChange::Mark {
                column: column.clone(),
                generated: Some(new.generated),
                invisible: Some(new.invisible),
            },
            ColumnChange::SetNotNull {
                column: column.clone(),
                not_null: new.not_null || is_key,
            },
            ColumnChange::SetIdentity {
                column: column.clone(),
                identity: new.identity,
            },
            ColumnChange::SetHasDefault {
                column: column.clone(),
                has_default: new.has_default,
            },
        ]);
        if old != definition.name && column != new.name {
            changes.push(ColumnChange::Rename {
                column,
                to: new.name,
            });
        }
        changes.extend(self.stated_move(definition));
    }

    /// The name of a column as the catalog spells it, unless one of the `earlier` changes adds it.
    fn old_name(&mut self, table: &Target, ident: Ident, earlier: &[ColumnChange]) -> String {
        let written = self.text_of(ident);
        let adds_it = |change: &ColumnChange| {
            matches!(change, ColumnChange::Add { .. })
                && self.session.naming().same_column(change.column(), &written)
        };
        if earlier.iter().any(adds_it) && !self.has_column(table, ident) {
            return written;
        }
        match self.target_column(table, ident) {
            Some(column) => self.analysis.trace.symbols.get(column.name.shown).into(),
            None => written,
        }
    }

    /// FIRST or AFTER.
    fn stated_move(&self, definition: &ColumnDef) -> Option<ColumnChange> {
        let position = match definition.position? {
            Position::First => ColumnPosition::First,
            Position::After(other) => ColumnPosition::After(self.text_of(other)),
        };
        Some(ColumnChange::Move {
            column: self.text_of(definition.name),
            position,
        })
    }
}
