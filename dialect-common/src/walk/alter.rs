//! ALTER TABLE and RENAME.

use hashbrown::HashSet;
use lineage_core::columns::Presence;
use lineage_core::diagnostics::Clause;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, ColumnPosition, StatementKind};
use lineage_core::trace::{NodeId, Stored};

use super::Walker;
use super::stored::Target;
use crate::syntax::{Alter, AlterAction, ColumnDef, Element, Ident, Name, Position, Spanned};

impl Walker<'_> {
    pub fn alter(&mut self, alter: &Alter) {
        self.in_clause(Clause::Target);
        let before = self.target(alter.name, None);
        let stored = self.analysis.trace.stored(before.id).clone();
        self.analysis.write(before.id, [], NodeId::CONSTANT);
        let mut family = vec![stored.clone()];
        family.extend(if alter.only {
            Vec::new()
        } else {
            self.definitions.family.descendants(&stored)
        });

        let mut actions = Vec::new();
        alter
            .actions
            .iter()
            .for_each(|action| self.column_actions(action, &before, &mut actions));
        let width = before.relation.columns.len() + actions.len();
        for action in untangle(actions) {
            if self.analysis.afford(family.len() * (1 + width / 16)) {
                for member in &family {
                    let keeps = matches!(&action, Action::DropColumn { column } if *member != stored && self.definitions.family.keeps_column(member, column));
                    if !keeps {
                        self.change(member, action.clone());
                    }
                }
            }
        }
        alter
            .actions
            .iter()
            .for_each(|action| self.new_values(action, alter.name, &before));
        if !self.rules.resolution.keys_lead {
            self.keys(&stored, alter.actions.iter().filter_map(AlterAction::added));
        }
        alter
            .actions
            .iter()
            .for_each(|action| self.relation_action(action, &stored));
    }

    /// `RENAME TABLE from TO to`.
    pub fn rename(&mut self, from: Name, to: Name) {
        let stored = self.resolve(from).stored;
        self.target(from, None);
        let to = self
            .source
            .with_parts(to, |parts| self.definitions.home(parts, false))
            .name;
        self.move_relation(&stored, to);
    }

    /// What `action` does to the list of columns. Old names mean the columns of the table `before`.
    fn column_actions(&mut self, action: &AlterAction, before: &Target, actions: &mut Vec<Action>) {
        match action {
            AlterAction::Add(Element::Column(definition)) => {
                let moved = self
                    .moved(definition)
                    .or_else(|| self.implied_move(definition, before, actions));
                actions.push(Action::AddColumn {
                    column: self.described(definition),
                });
                actions.extend(moved);
            }
            AlterAction::Drop { column, if_exists } => {
                let key = self.label(*column).key;
                if !(*if_exists
                    && before.is_known()
                    && before.relation.columns.named(key, 0).is_empty())
                {
                    actions.push(Action::DropColumn {
                        column: self.old_name(before, *column, actions),
                    });
                }
            }
            AlterAction::RenameColumn(old, new) => {
                actions.push(Action::RenameColumn {
                    column: self.old_name(before, *old, actions),
                    to: self.source.identifier(*new).into(),
                });
            }
            AlterAction::Redefine(old, definition) => {
                let (column, new) = (
                    self.old_name(before, *old, actions),
                    self.described(definition),
                );
                actions.push(Action::RetypeColumn {
                    column: column.clone(),
                });
                actions.push(Action::MarkColumn {
                    column: column.clone(),
                    generated: Some(new.generated),
                    invisible: Some(new.invisible),
                });
                if *old != definition.name && column != new.name {
                    actions.push(Action::RenameColumn {
                        column,
                        to: new.name,
                    });
                }
                actions.extend(self.moved(definition));
            }
            AlterAction::Retype(column, _) => actions.push(Action::RetypeColumn {
                column: self.old_name(before, *column, actions),
            }),
            AlterAction::Generate(column, expression) => {
                let column = self.old_name(before, *column, actions);
                actions.push(Action::MarkColumn {
                    column,
                    generated: Some(expression.is_some()),
                    invisible: None,
                });
            }
            AlterAction::SetInvisible(column, invisible) => {
                let column = self.old_name(before, *column, actions);
                actions.push(Action::MarkColumn {
                    column,
                    generated: None,
                    invisible: Some(*invisible),
                });
            }
            _ => {}
        }
    }

    /// The name of a column as the catalog spells it, unless one of the `earlier` actions adds it.
    fn old_name(&mut self, table: &Target, ident: Ident, earlier: &[Action]) -> String {
        let written = self.source.identifier(ident);
        let naming = *self.definitions.naming();
        let is_new = earlier.iter().any(|action| matches!(action, Action::AddColumn { column } if naming.same_column(&column.name, &written)));
        let key = self.label(ident).key;
        let column = if is_new && table.relation.columns.named(key, 0).is_empty() {
            None
        } else {
            self.target_column(table, ident)
        };
        column.map_or(written.into(), |column| {
            self.analysis.trace.symbols.get(column.name.shown).into()
        })
    }

    fn moved(&self, definition: &ColumnDef) -> Option<Action> {
        let position = match definition.position? {
            Position::First => ColumnPosition::First,
            Position::After(other) => ColumnPosition::After(self.source.identifier(other).into()),
        };
        Some(Action::MoveColumn {
            column: self.source.identifier(definition.name).into(),
            position,
        })
    }

    /// Where keys lead, a new key follows the last key, and a new plain column the last that is not generated.
    fn implied_move(
        &mut self,
        new: &ColumnDef,
        table: &Target,
        earlier: &[Action],
    ) -> Option<Action> {
        if !self.rules.resolution.keys_lead || new.generated.is_some() {
            return None;
        }
        let column: String = self.source.identifier(new.name).into();
        let previous = if new.is_primary_key {
            let stored = self.analysis.trace.stored(table.id);
            let mut key = self.definitions.family.primary_key(stored).to_vec();
            let Some(last) = key.last().cloned() else {
                return Some(Action::Forget);
            };
            key.push(column.clone());
            self.definitions.family.set_primary_key(stored, key);
            last
        } else {
            let columns = &table.relation.columns;
            let last = columns
                .iter()
                .position(|column| column.presence == Presence::Generated)?
                .checked_sub(1)?;
            let key = self
                .definitions
                .family
                .primary_key(self.analysis.trace.stored(table.id));
            let added = earlier.iter().rev().find_map(|action| match action {
                Action::AddColumn { column }
                    if !column.generated && !key.contains(&column.name) =>
                {
                    Some(column.name.clone())
                }
                _ => None,
            });
            added.unwrap_or_else(|| {
                self.analysis
                    .trace
                    .symbols
                    .get(columns[last].name.shown)
                    .into()
            })
        };
        Some(Action::MoveColumn {
            column,
            position: ColumnPosition::After(previous),
        })
    }

    /// The lineage of generated columns and of `TYPE ... USING`.
    fn new_values(&mut self, action: &AlterAction, table: Name, before: &Target) {
        let computed: Option<(Ident, &Spanned)> = match action {
            AlterAction::Add(Element::Column(column)) | AlterAction::Redefine(_, column) => column
                .generated
                .as_ref()
                .map(|expression| (column.name, expression)),
            AlterAction::Retype(column, Some(expression))
            | AlterAction::Generate(column, Some(expression)) => Some((*column, expression)),
            _ => None,
        };
        if let Some((column, expression)) = computed {
            if self.analysis.kind == StatementKind::AlterView {
                return self.not_modelled("a column that is added to a view's query", column);
            }
            let table = if matches!(action, AlterAction::Retype(..)) {
                before.clone()
            } else {
                self.target(table, None)
            };
            self.generate(table.id, &table.relation.columns, column, expression);
        }
    }

    fn relation_action(&mut self, action: &AlterAction, stored: &Stored) {
        match action {
            AlterAction::Rename(to)
                if to.parts == 1 && self.rules.resolution.renames_within_schema =>
            {
                self.move_relation(
                    stored,
                    stored.name.sibling(&self.source.identifier(to.first)),
                );
            }
            AlterAction::Rename(to) => {
                let to = self
                    .source
                    .with_parts(*to, |parts| self.definitions.home(parts, false))
                    .name;
                self.move_relation(stored, to);
            }
            AlterAction::SetSchema(schema) => self.move_relation(
                stored,
                [&self.source.identifier(*schema), stored.name.table()].into(),
            ),
            AlterAction::DropConstraint(name) => self.change(
                stored,
                Action::DropConstraint {
                    name: self.source.identifier(*name).into(),
                },
            ),
            AlterAction::Swap(other) => {
                let with = stored.name.sibling(&self.source.identifier(other.last()));
                self.change(stored, Action::Swap { with: with.clone() });
                self.mark_written(&Stored {
                    name: with,
                    ..*stored
                });
            }
            AlterAction::Inherit {
                child,
                parent,
                links,
            } => {
                let [child, parent] = [child, parent]
                    .map(|name| name.map_or(stored.clone(), |name| self.resolve(name).stored));
                self.change(
                    &child,
                    if *links {
                        Action::Inherit {
                            parent: parent.name,
                        }
                    } else {
                        Action::Disinherit {
                            parent: parent.name,
                        }
                    },
                );
            }
            AlterAction::NotModelled(place) => {
                self.not_modelled("the exchange of rows between tables", *place)
            }
            _ => {}
        }
    }

    fn move_relation(&mut self, stored: &Stored, to: RelationName) {
        self.change(stored, Action::Rename { to: to.clone() });
        self.mark_written(&Stored {
            name: to,
            ..*stored
        });
    }
}

/// Orders the actions of one ALTER so that they can apply one after another.
///
/// Old names mean the table as it was: `ADD a, DROP a` replaces a column, and `RENAME a TO b, RENAME b TO a`
/// swaps two. A rename to a name that is still in use goes through a spare name.
fn untangle(actions: Vec<Action>) -> Vec<Action> {
    let old_name = |action: &Action| {
        if let Action::RenameColumn { column, .. } = action {
            Some(column.to_lowercase())
        } else {
            None
        }
    };
    let mut in_use: HashSet<String> = actions.iter().filter_map(old_name).collect();
    let mut phases: [Vec<Action>; 4] = Default::default();
    for action in actions {
        old_name(&action)
            .iter()
            .for_each(|name| _ = in_use.remove(name));
        match action {
            Action::DropColumn { .. } => phases[0].push(action),
            Action::RenameColumn { column, to } if in_use.contains(&to.to_lowercase()) => {
                let spare = format!("{to} (renamed from {column})");
                phases[1].push(Action::RenameColumn {
                    column,
                    to: spare.clone(),
                });
                phases[2].push(Action::RenameColumn { column: spare, to });
            }
            Action::AddColumn { .. } | Action::MoveColumn { .. } => phases[3].push(action),
            _ => phases[1].push(action),
        }
    }
    phases.concat()
}
