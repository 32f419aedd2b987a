//! The keys, indexes and partitions that a statement needs its tables to have.

use hashbrown::HashSet;
use lineage_core::columns::QueryColumn;
use lineage_core::schema::{Definition, Index, ObjectClass, ObjectId, ReplicaIdentity, RowEvent};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::dialect::FunctionClass;
use crate::syntax::{Callee, Conflict, Expr, GroupBy, Name, OrderAndLimit, Select, TableOptions};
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
        if !schema.indexes(table).iter().any(|(_, index)| fits(index)) {
            let message = format!(
                "{} has no unique key that fits ON CONFLICT",
                schema[table].name
            );
            self.refuse(message, first.tokens.start);
        }
    }

    /// `SELECT id, name FROM t GROUP BY id` is valid only while id is the key of t. A view of PostgreSQL holds that key.
    pub(crate) fn validate_grouping(
        &mut self,
        select: &Select,
        tail: &OrderAndLimit,
        outputs: &[QueryColumn],
        keys: &[QueryColumn],
    ) {
        let (Some(_), Some(GroupBy::Keys(written, None))) = (&self.uses, &select.group_by) else {
            return;
        };
        let mut grouped: HashSet<NodeId> = keys.iter().map(|key| key.value).collect();
        for key in written {
            if let Expr::Literal(place) = key.expr
                && let Ok(ordinal) = self.source.word(place).parse::<usize>()
            {
                grouped.extend(
                    outputs
                        .get(ordinal.wrapping_sub(1))
                        .map(|output| output.value),
                );
            }
        }
        let mut loose: Vec<NodeId> = outputs.iter().map(|output| output.value).collect();
        // In `SELECT lower(a) ... GROUP BY lower(a)`, the a is not loose. So expressions count only beside plain keys.
        if grouped.len() == written.len()
            && grouped
                .iter()
                .all(|&key| self.analysis.trace.as_leaf(key).is_some())
        {
            let values = select.items.iter().map(|item| &item.value);
            for value in values.chain(&select.having).chain(&tail.order_by) {
                self.add_loose_columns(&value.expr, &mut loose);
            }
        }
        // A column of an outer query is a constant here.
        let own: HashSet<NodeId> = self
            .scope
            .columns()
            .iter()
            .map(|column| column.value)
            .collect();
        loose.retain(|value| own.contains(value) && !grouped.contains(value));
        let grouped: HashSet<ObjectId> = grouped
            .iter()
            .filter_map(|&key| self.object_of_leaf(key))
            .collect();
        for value in loose {
            if let Some(column) = self.object_of_leaf(value) {
                self.require_grouped_key(column, &grouped, written[0].tokens.start);
            }
        }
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
        let has_identity = match schema[table]
            .relation()
            .map(|relation| relation.replica_identity)
        {
            Some(ReplicaIdentity::PrimaryKey) => schema.primary_key(table).is_some(),
            Some(ReplicaIdentity::Index(index)) => schema.exists(index),
            Some(ReplicaIdentity::Nothing) => false,
            Some(ReplicaIdentity::Full) | None => true,
        };
        if has_identity || schema[table].is_temporary || schema.is_partitioned(table) {
            return;
        }
        let publishes = |&id: &ObjectId| match &schema[id].definition {
            Definition::Publication(publication) => {
                let mut tables = schema.ancestors(table).into_iter().chain([table]);
                publication.events.contains(&event)
                    && (publication.has_all_tables
                        || tables.any(|table| schema.published(id, table).is_some()))
            }
            _ => false,
        };
        if let Some(publication) = schema.publications().into_iter().find(publishes) {
            let message = format!(
                "{} has no replica identity, which {} needs for each {event}",
                schema[table].name,
                schema.describe(publication)
            );
            self.refuse(message, place);
        }
    }

    /// Adds the columns of `expr` that no aggregate folds.
    fn add_loose_columns(&mut self, expr: &Expr, loose: &mut Vec<NodeId>) {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match expr {
                &Expr::Name(name) => loose.extend(self.peek_column(name)),
                Expr::Call(call) => {
                    // A function that is not known to be a scalar one may be an aggregate.
                    let is_scalar = match call.callee {
                        Callee::Written(name) => self
                            .built_in(name)
                            .is_some_and(|function| function.class == FunctionClass::Scalar),
                        Callee::Implied(_) => true,
                    };
                    if is_scalar && !call.has_aggregate_syntax {
                        pending.extend(&call.args);
                    }
                }
                _ => pending.extend(expr.children()),
            }
        }
    }

    fn require_grouped_key(
        &mut self,
        column: ObjectId,
        grouped: &HashSet<ObjectId>,
        place: TokenIndex,
    ) {
        let schema = &self.session.schema;
        let Some(table) = schema[column]
            .owner
            .filter(|&table| schema[table].has_known_keys())
        else {
            return;
        };
        let mut keys = schema.indexes(table);
        match self.rules.resolution.groups_loosely {
            true => keys.retain(|(_, index)| index.is_unique && index.is_plain()),
            false => keys = Vec::from_iter(schema.primary_key(table)),
        }
        let is_grouped =
            |index: &Index| index.columns.iter().all(|column| grouped.contains(column));
        match keys.iter().find(|(_, index)| is_grouped(index)) {
            Some(_) if self.rules.resolution.groups_loosely => {}
            Some(&(key, _)) => self.note_use(key, place),
            None => {
                let message = format!(
                    "{} is not in GROUP BY, and nor is a key of its table",
                    schema.describe(column)
                );
                self.suspect(message, place);
            }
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
