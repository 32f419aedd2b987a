//! Stored and external relations: looking them and other objects up.

use lineage_core::analysis::MentionKind;
use lineage_core::catalog::Column;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::diagnostics::Category;
use lineage_core::name::RelationName;
use lineage_core::schema::{ObjectClass, ObjectId, Resolved, SchemaChange};
use lineage_core::symbol::Symbol;
use lineage_core::trace::{NodeId, Part, Storage, Stored, StoredId};

use super::Walker;
use crate::secrets;
use crate::syntax::{Ident, Name, TableKind, TableRef};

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
        if !self.analysis.afford(self.session.search_path.schemas.len()) {
            let stored = self
                .source
                .with_parts(name, |parts| self.session.new_relation(parts, false));
            return Resolved::unknown(stored);
        }
        let resolved = self
            .source
            .with_parts(name, |parts| self.session.resolve(parts));
        if let Some(reason) = &resolved.error {
            self.catalog_failed(name, reason);
        } else if !resolved.is_defined && self.session.has_journal() {
            self.refuse_missing(ObjectClass::Relation, name);
        }
        resolved
    }

    /// The relation that `name` means, for a statement that does not need it to exist.
    pub(crate) fn resolve_optional(&mut self, name: Name) -> Resolved {
        self.source
            .with_parts(name, |parts| self.session.resolve_optional(parts))
    }

    /// The sequence, index, type or other object of this class that `name` means.
    pub(crate) fn resolve_object(&mut self, class: ObjectClass, name: Name) -> Option<ObjectId> {
        self.source
            .with_parts(name, |parts| self.session.resolve_object(class, parts))
    }

    /// Every routine of this class that `name` can mean.
    pub(crate) fn overloads(&mut self, class: ObjectClass, name: Name) -> Vec<ObjectId> {
        if !self.session.can_have_objects() {
            return Vec::new();
        }
        self.source
            .with_parts(name, |parts| self.session.overloads(class, parts))
    }

    /// The name under which `name` is created.
    pub(crate) fn full_name(&mut self, name: Name) -> RelationName {
        self.source
            .with_parts(name, |parts| self.session.full_name(parts))
    }

    /// Reports that the catalog could not say what `name` is.
    pub(crate) fn catalog_failed(&mut self, name: Name, reason: &str) {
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

    /// A file, bucket or topic, whose fields are unknown unless the catalog lists its location.
    pub fn external_relation(&mut self, location: &str) -> QueryRelation {
        let id = self.external(location);
        let fields = self
            .session
            .schema
            .relation(self.analysis.trace.stored(id))
            .columns;
        self.analysis.stored_relation(id, fields.as_deref(), &[])
    }

    /// Makes the columns of a relation unknown, because code that is not analysed changes them.
    pub(crate) fn forget_columns(&mut self, stored: &Stored) {
        let id = self.session.schema.relation_id(stored);
        self.apply(SchemaChange::Forget(id), 0);
    }

    /// The schema's object for `target`.
    pub(crate) fn object_of(&mut self, target: &Target) -> ObjectId {
        self.session
            .schema
            .relation_id(self.analysis.trace.stored(target.id))
    }

    /// The relation `id` as it is now, for a statement that does not name it there.
    pub(crate) fn target_of(&mut self, id: ObjectId) -> Target {
        let stored = self.session.schema.stored(id);
        let columns = self.session.schema[id].columns().cloned();
        let id = self.analysis.trace.relation(&stored);
        self.analysis.note_reach(id, false);
        let ignores_case = self.session.naming().ignores_case(&stored.name);
        Target {
            id,
            relation: self.described_relation(id, columns.as_deref()),
            key: self
                .analysis
                .trace
                .symbols
                .label(stored.name.table(), ignores_case)
                .key,
            full_name: Some(stored.name),
        }
    }

    pub(super) fn described_relation(
        &mut self,
        id: StoredId,
        columns: Option<&[Column]>,
    ) -> QueryRelation {
        let (source, all) = (self.source, self.rules.naming.system_columns);
        // No `*` or whole row has them, so they matter only to a statement that names one, and few do.
        let names_one = || source.has_any_name(all);
        let system_columns = if *self.names_system_column.get_or_insert_with(names_one) {
            all
        } else {
            &[]
        };
        let describe = || self.analysis.stored_relation(id, columns, system_columns);
        self.stored.entry(id).or_insert_with(describe).clone()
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
        self.named_target(name, alias, false)
    }

    /// As [`Walker::target`], for an item of FROM or the table of an UPDATE, which may have ONLY.
    pub(super) fn table_target(&mut self, table: &TableRef, name: Name) -> Target {
        let is_only = matches!(&table.kind, TableKind::Named(_, options) if options.is_only);
        self.named_target(name, table.alias.name, is_only)
    }

    fn named_target(&mut self, name: Name, alias: Option<Ident>, is_only: bool) -> Target {
        let resolved = self.resolve(name);
        let id = self.analysis.trace.relation(&resolved.stored);
        self.analysis.note_reach(id, is_only);
        let rows = self.analysis.trace.leaf(id, Part::Rows);
        self.analysis.refer(rows, MentionKind::Name, name.first);
        let relation = self.described_relation(id, resolved.columns.as_deref());
        let key = match alias {
            None if self.session.naming().ignores_case(&resolved.stored.name) => {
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
