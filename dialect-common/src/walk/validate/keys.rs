//! The keys, indexes and partitions that a statement needs its tables to have.

use hashbrown::HashSet;
use lineage_core::schema::{
    Definition, Index, ObjectClass, ObjectId, ReplicaIdentity, RowEvent, Schema,
};
use lineage_core::span::TokenIndex;

use crate::syntax::{Conflict, Expr, Name, TableOptions};
use crate::walk::Walker;
use crate::walk::stored::Target;

impl Walker<'_> {
    /// `ON CONFLICT (a, b)` needs a unique index on just those, and `ON CONSTRAINT c` that constraint.
    pub(crate) fn validate_conflict(&mut self, target: &Target, conflict: &Conflict) {
        let Some(table) = self.table_with_known_keys(target) else {
            return;
        };
        let schema = &self.session.schema;
        let rewrites = |&id: &ObjectId| matches!(&schema[id].definition, Definition::Rule(rule) if matches!(rule.event, Some(RowEvent::Insert | RowEvent::Update)));
        if let Some(rule) = schema
            .parts(table, ObjectClass::Rule)
            .into_iter()
            .find(rewrites)
        {
            self.refuse(
                format!("ON CONFLICT cannot be used with {}", schema.describe(rule)),
                0,
            );
        }
        if let Some(name) = conflict.constraint {
            if let Some(id) = self.find_part(table, ObjectClass::Constraint, name, false) {
                self.note_use(id, name);
                if self.session.schema[id]
                    .index()
                    .is_some_and(|index| index.is_deferrable)
                {
                    self.refuse_deferrable(id, name);
                }
            }
            return;
        }
        let Some(first) = conflict.keys.first() else {
            return;
        };
        let mut columns = HashSet::new();
        let mut has_expressions = false;
        for key in &conflict.keys {
            match key.expr {
                Expr::Name(name) => {
                    let column = self.source.identifier(name.last());
                    columns.insert(self.session.schema.column_id(table, &column));
                }
                _ => has_expressions = true,
            }
        }
        let fits = |index: &Index| {
            index.is_unique
                && index.has_expressions == has_expressions
                && (!index.is_partial || conflict.key_filter.is_some())
                && index.columns.iter().copied().collect::<HashSet<_>>() == columns
        };
        let schema = &self.session.schema;
        let mut arbiters = schema.indexes(table);
        arbiters.retain(|(_, index)| fits(index));
        if let Some(&(id, _)) = arbiters.iter().find(|(_, index)| index.is_deferrable) {
            self.refuse_deferrable(id, first.tokens.start);
        } else if arbiters.is_empty() {
            let message = format!(
                "{} has no unique key that fits ON CONFLICT",
                schema[table].name
            );
            self.refuse(message, first.tokens.start);
        }
    }

    /// `MATCH (a, b) AGAINST (...)` needs a FULLTEXT index on just those columns.
    pub(crate) fn validate_full_text(&mut self, names: &[Expr], place: TokenIndex) {
        let mut columns = HashSet::new();
        for name in names {
            let &Expr::Name(name) = name else {
                return;
            };
            let Some(column) = self
                .peek_column(name)
                .and_then(|leaf| self.object_of_leaf(leaf))
            else {
                return;
            };
            columns.insert(column);
        }
        let schema = &self.session.schema;
        let table = columns
            .iter()
            .next()
            .and_then(|&column| schema[column].owner);
        let Some(table) = table.filter(|&id| schema[id].has_known_keys() && !schema[id].is_view())
        else {
            return;
        };
        let fits = |index: &Index| {
            index.is_full_text && index.columns.iter().copied().collect::<HashSet<_>>() == columns
        };
        // MyISAM can search with no index.
        if !schema.indexes(table).iter().any(|(_, index)| fits(index)) {
            self.suspect(
                format!(
                    "{} has no FULLTEXT index that fits MATCH",
                    schema[table].name
                ),
                place,
            );
        }
    }

    fn refuse_deferrable(&mut self, key: ObjectId, place: TokenIndex) {
        let name = self.session.schema.describe(key);
        self.refuse(
            format!("ON CONFLICT cannot use {name}, which is deferrable"),
            place,
        );
    }

    /// REFRESH MATERIALIZED VIEW CONCURRENTLY matches old and new rows by a unique index.
    pub(crate) fn validate_concurrent_refresh(&mut self, view: &Target, place: TokenIndex) {
        let Some(id) = self.object_with_known_keys(view) else {
            return;
        };
        let schema = &self.session.schema;
        if !schema
            .indexes(id)
            .iter()
            .any(|(_, index)| index.is_unique && index.is_plain())
        {
            let message = format!(
                "{} has no unique index, which CONCURRENTLY needs",
                schema[id].name
            );
            self.refuse(message, place);
        }
    }

    /// `t PARTITION (p) USE INDEX (i)`.
    pub(crate) fn validate_table_options(&mut self, name: Name, options: &TableOptions) {
        if self.uses.is_none() || options.indexes.is_empty() && options.partitions.is_empty() {
            return;
        }
        let resolved = self.resolve_optional(name);
        let is_table = |&id: &ObjectId| {
            self.session.schema[id].has_known_keys() && !self.session.schema[id].is_view()
        };
        let Some(table) = resolved.id.filter(is_table) else {
            return;
        };
        for &hint in &options.indexes {
            // A hint may give only the start of a name.
            let start = self.source.identifier(hint).to_lowercase();
            let schema = &self.session.schema;
            let mut indexes = schema.parts(table, ObjectClass::Index);
            indexes.retain(|&id| schema[id].name.table().to_lowercase().starts_with(&start));
            let index = match indexes[..] {
                [only] => Some(only),
                _ => self.find_part(table, ObjectClass::Index, hint, false),
            };
            if let Some(index) = index {
                self.note_use(index, hint);
                let schema = &self.session.schema;
                if schema[index].index().is_some_and(|own| own.is_invisible) {
                    self.refuse(format!("{} is invisible", schema.describe(index)), hint);
                }
            }
        }
        for &partition in &options.partitions {
            let name = self.source.identifier(partition).to_lowercase();
            let object = &self.session.schema[table];
            // The server names the partitions that no statement lists.
            if object
                .relation()
                .is_some_and(|relation| !relation.partition_names.contains(&name))
            {
                self.suspect(
                    format!("{} has no partition {name}", object.name),
                    partition,
                );
            }
        }
    }

    /// A table whose updates or deletions are published needs something by which subscribers tell its rows.
    pub(super) fn validate_replica_identity(
        &mut self,
        table: ObjectId,
        event: RowEvent,
        place: TokenIndex,
    ) {
        let schema = &self.session.schema;
        let publications = schema.publications();
        if publications.is_empty() || schema[table].is_temporary || schema.is_partitioned(table) {
            return;
        }
        let identity = identity_columns(schema, table);
        let namespace = schema[table].name.namespace().iter().cloned().collect();
        let mut holders = schema.ancestors(table);
        holders.push(table);
        holders.extend(schema.find(ObjectClass::Namespace, None, &namespace));
        for id in publications {
            let Definition::Publication(publication) = &schema[id].definition else {
                continue;
            };
            let entry = holders
                .iter()
                .rev()
                .find_map(|&holder| schema.published(id, holder));
            if !publication.events.contains(&event)
                || entry.is_none() && !publication.has_all_tables
            {
                continue;
            }
            let is_among = |columns: &[ObjectId], name: &str| {
                columns.iter().any(|&id| schema[id].name.table() == name)
            };
            let problem = match (&identity, entry.map(|entry| &schema[entry].definition)) {
                (None, _) => "has no replica identity, which",
                (Some(identity), Some(Definition::PublishedTable { listed, filtered }))
                    if !listed.is_empty()
                        && !identity.iter().all(|name| is_among(listed, name))
                        || !filtered
                            .iter()
                            .all(|&id| identity.contains(&schema[id].name.table())) =>
                {
                    "lacks a replica identity that fits its column list and filter, which"
                }
                _ => continue,
            };
            let message = format!(
                "{} {problem} {} needs for each {event}",
                schema[table].name,
                schema.describe(id)
            );
            return self.refuse(message, place);
        }
    }

    /// The table `target`, if a check is asked for and the schema has all its keys.
    pub(super) fn table_with_known_keys(&mut self, target: &Target) -> Option<ObjectId> {
        self.object_with_known_keys(target)
            .filter(|&id| !self.session.schema[id].is_view())
    }

    fn object_with_known_keys(&mut self, target: &Target) -> Option<ObjectId> {
        self.uses.as_ref()?;
        let schema = &self.session.schema;
        let id = schema.find_relation(self.analysis.trace.stored(target.id))?;
        schema[id].has_known_keys().then_some(id)
    }
}

/// The columns by which subscribers tell the rows of `table`, if any do.
fn identity_columns(schema: &Schema, table: ObjectId) -> Option<Vec<&str>> {
    let relation = schema[table].relation()?;
    let index = match relation.replica_identity {
        ReplicaIdentity::PrimaryKey => schema.primary_key(table)?.1,
        ReplicaIdentity::Index(id) => schema[id].index().filter(|_| schema.exists(id))?,
        ReplicaIdentity::Nothing => return None,
        ReplicaIdentity::Full => {
            let columns = relation.columns.iter().flat_map(|columns| columns.iter());
            return Some(columns.map(|column| &*column.name).collect());
        }
    };
    Some(
        index
            .columns
            .iter()
            .map(|&id| schema[id].name.table())
            .collect(),
    )
}
