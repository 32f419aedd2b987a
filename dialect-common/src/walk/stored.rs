//! Stored and external relations: looking them up, and changing their definitions.

use lineage_core::analysis::Mention;
use lineage_core::catalog::Resolved;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Category;
use lineage_core::name::RelationName;
use lineage_core::result::{Action, Change};
use lineage_core::symbol::Symbol;
use lineage_core::trace::{NodeId, Part, Storage, Stored, StoredId};

use super::Walker;
use crate::secrets;
use crate::syntax::{Ident, Name};

/// A stored relation, as one item of a statement.
#[derive(Clone)]
pub(crate) struct Target {
    pub id: StoredId,
    pub relation: QueryRelation,
    /// The key of its alias or name.
    pub key: Symbol,
    /// Its full name, unless an alias hides it.
    pub full_name: Option<RelationName>,
}

impl Target {
    pub fn is_known(&self) -> bool {
        !self
            .relation
            .columns
            .first()
            .is_some_and(QueryColumn::is_unknown)
    }
}

impl Walker<'_> {
    /// What the name of a stored relation means. Reports a catalog that fails.
    pub fn resolve(&mut self, name: Name) -> Resolved {
        if !self
            .analysis
            .afford(self.definitions.search_path.schemas.len())
        {
            let stored = self
                .source
                .with_parts(name, |parts| self.definitions.home(parts, false));
            return Resolved {
                stored,
                columns: None,
                exists: false,
                error: None,
            };
        }
        let resolved = self
            .source
            .with_parts(name, |parts| self.definitions.resolve(parts));
        if let Some(reason) = &resolved.error {
            let shown = self.source.shown(name);
            let message = format!(
                "the catalog could not describe `{shown}`: {}",
                secrets::redact(reason)
            );
            self.analysis.diagnose(
                Category::CatalogUnavailable,
                Some(shown),
                message,
                name.first,
            );
        }
        resolved
    }

    /// A file, bucket or topic, whose fields are unknown unless the catalog lists its location.
    pub fn external_relation(&mut self, location: &str) -> QueryRelation {
        let id = self.external(location);
        let fields = self.definitions.get(self.analysis.trace.stored(id)).columns;
        self.analysis.stored_relation(id, fields.as_deref(), &[])
    }

    /// Records a write that moves no value, as TRUNCATE is.
    pub fn touch(&mut self, name: Name) {
        let target = self.target(name, None);
        self.analysis.write(target.id, [], NodeId::CONSTANT);
    }

    /// Says that the statement is about to define `name`, whose columns are unknown if it then fails.
    pub fn creating(&mut self, name: Name, temporary: bool) {
        self.defining.push(
            self.source
                .with_parts(name, |parts| self.definitions.home(parts, temporary)),
        );
    }

    /// As [`Walker::creating`], for a relation that exists.
    pub fn altering(&mut self, name: Name) {
        let stored = self.resolve_quietly(name);
        self.defining.push(stored);
    }

    /// Whether `name` means a temporary table.
    pub fn is_temporary(&mut self, name: Name) -> bool {
        self.resolve_quietly(name).storage == Storage::Temporary
    }

    /// The relation that `name` means, for a statement that does not need it to exist.
    pub fn resolve_quietly(&mut self, name: Name) -> Stored {
        self.source
            .with_parts(name, |parts| self.definitions.resolve_quietly(parts))
            .stored
    }

    /// Drops tables or views with their partitions and, if it `cascades`, with the views that read them.
    pub fn drop_relations(&mut self, names: &[Name], cascades: bool) {
        let (mut dropped, mut views) = (Vec::new(), Vec::new());
        for &name in names {
            let stored = self.resolve_quietly(name);
            let descendants = self.definitions.family.descendants(&stored);
            dropped.extend([stored].into_iter().chain(descendants));
        }
        if cascades {
            views.extend(
                dropped
                    .iter()
                    .flat_map(|stored| self.definitions.family.dependent_views(stored)),
            );
        }
        dropped
            .iter()
            .for_each(|stored| self.change(stored, Action::Drop));
        for view in views {
            if self.definitions.get(&view).exists {
                self.change(&view, Action::DropDependent);
            }
        }
    }

    /// Makes the columns of a relation unknown, because code that is not analysed changes them.
    pub fn forget(&mut self, written: &[&str]) {
        let stored = self.definitions.resolve_quietly(written).stored;
        self.change(&stored, Action::Forget);
    }

    /// Records that the routine `name` is defined or dropped.
    pub fn change_routine(&mut self, name: Name, action: Action) {
        let relation = self
            .source
            .with_parts(name, |parts| self.definitions.home(parts, false))
            .name;
        let change = Change {
            relation,
            temporary: false,
            action,
        };
        self.definitions.apply(&change);
        self.analysis.record(change);
    }

    /// Drops the schema or database `name`, or renames it `to` another name.
    pub fn change_schema(&mut self, name: Name, to: Option<Name>) {
        let full = |name| {
            self.source.with_parts(name, |parts| {
                self.definitions
                    .naming()
                    .schema(&self.definitions.search_path, parts)
            })
        };
        let action = to.map_or(Action::DropSchema, |to| Action::RenameSchema {
            to: full(to),
        });
        let change = Change {
            relation: full(name),
            temporary: false,
            action,
        };
        self.definitions
            .members(&change.relation)
            .iter()
            .for_each(|member| self.mark_written(member));
        self.definitions.apply(&change);
        self.analysis.record(change);
    }

    /// Changes the definition of `stored`, for this result and for the statements that follow.
    pub(super) fn change(&mut self, stored: &Stored, action: Action) {
        if self.analysis.is_dry_run {
            return;
        }
        let change = Change {
            relation: stored.name.clone(),
            temporary: stored.storage == Storage::Temporary,
            action,
        };
        self.definitions.apply(&change);
        self.analysis.record(change);
        self.mark_written(stored);
    }

    pub(super) fn mark_written(&mut self, stored: &Stored) {
        let id = self.analysis.trace.relation(stored);
        self.stored.remove(&id);
        self.analysis.write(id, [], NodeId::CONSTANT);
    }

    pub(super) fn external(&mut self, location: &str) -> StoredId {
        let name = [secrets::redact(location)].into();
        self.analysis.trace.relation(&Stored {
            name,
            storage: Storage::External,
        })
    }

    /// The stored relation `name`, even if a CTE has that name.
    pub(super) fn target(&mut self, name: Name, alias: Option<Ident>) -> Target {
        let resolved = self.resolve(name);
        let id = self.analysis.trace.relation(&resolved.stored);
        let rows = self.analysis.trace.leaf(id, Part::Rows);
        self.analysis.refer(rows, Mention::Name, name.first);
        let describe = || {
            self.analysis.stored_relation(
                id,
                resolved.columns.as_deref(),
                self.rules.naming.system_columns,
            )
        };
        let relation = self.stored.entry(id).or_insert_with(describe).clone();
        let key = match alias {
            None if self
                .definitions
                .naming()
                .ignores_case(&resolved.stored.name) =>
            {
                self.lower_case_key(name.last())
            }
            _ => self.table_key(alias.unwrap_or(name.last())),
        };
        Target {
            id,
            relation,
            key,
            full_name: alias.is_none().then_some(resolved.stored.name),
        }
    }

    pub(super) fn show_target(&mut self, target: &Target, list: &[Ident]) {
        self.add_to_scope(
            target.relation.columns.clone(),
            Some(target.key),
            target.full_name.clone(),
            list,
        );
    }

    /// The column `ident` of `target`, whose value is its leaf.
    pub(super) fn target_column(&mut self, target: &Target, ident: Ident) -> Option<QueryColumn> {
        let column = self.column_among(&target.relation.columns, ident);
        if column.is_none() {
            self.lacks_column(
                &format!("`{}`", self.analysis.trace.stored(target.id).name),
                ident,
            );
        }
        column
    }

    /// Writes the columns of `relation` under their own names.
    pub(super) fn write_as_named(&mut self, id: StoredId, relation: &QueryRelation) {
        let trace = &mut self.analysis.trace;
        let leaf = |column: &QueryColumn| match column.is_unknown() {
            true => (trace.leaf(id, Part::Wildcard), column.value),
            false => (trace.column(id, column.name), column.value),
        };
        let columns: Vec<(NodeId, NodeId)> = relation.columns.iter().map(leaf).collect();
        self.analysis.write(id, columns, relation.rows);
        self.analysis.log_written(relation);
    }
}
