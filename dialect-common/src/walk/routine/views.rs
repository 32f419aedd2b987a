//! Writes through a view, which reach the table under it.

use std::sync::Arc;

use lineage_core::columns::QueryRelation;
use lineage_core::result::ObjectKind;
use lineage_core::schema::{Code, ObjectId, RowEvent};
use lineage_core::trace::{NodeId, Part};

use super::triggers::RowWrite;
use crate::dialect::FunctionClass;
use crate::stack;
use crate::syntax::{
    Body, Content, CreateRelation, Distinct, Item, Query, Select, TableKind, TableRef,
};
use crate::walk::Walker;
use crate::walk::stored::Target;

/// The [`Code`] of a view that can be written.
struct WritableView {
    /// The one table in its FROM. MySQL's view of a join has none, and no row can be deleted from it.
    table: Option<ObjectId>,
    /// For each of its columns, the one that it shows unchanged. With a `*` of unknown columns, there is no list.
    columns: Option<Vec<Option<ObjectId>>>,
}

impl Walker<'_> {
    /// What a later write needs to know of the view that `create` defines as `rows`, if it can be written.
    pub(crate) fn view_code(
        &mut self,
        create: &CreateRelation,
        rows: &QueryRelation,
    ) -> Option<Code> {
        let (ObjectKind::View, Content::Query(query)) = (create.object, &create.content) else {
            return None;
        };
        let select = plain_select(query).filter(|_| !create.is_buffered)?;
        let is_row_by_row = |item: &Item| {
            !self.calls_any(&item.value.expr, |call, class| {
                call.over.is_some()
                    || matches!(
                        class,
                        Some(FunctionClass::Aggregate | FunctionClass::SetReturning)
                    )
            })
        };
        if !select.items.iter().all(is_row_by_row) {
            return None;
        }
        let table = match &select.from[..] {
            [
                TableRef {
                    kind: TableKind::Named(name, _),
                    ..
                },
            ] => {
                let stored = self.resolve_optional(*name).stored;
                Some(self.session.schema.relation_id(&stored))
            }
            _ if self.rules.grammar.multi_table_writes => None,
            _ => return None,
        };
        let mut columns = Vec::with_capacity(rows.columns.len());
        for column in rows.columns.iter() {
            let is_stored = matches!(
                self.analysis.trace.as_leaf(column.value),
                Some((_, Part::Column(_)))
            );
            columns.push(self.object_of_leaf(column.value).filter(|_| is_stored));
        }
        let is_known = !rows.columns.iter().any(|column| column.is_unknown());
        let is_writable = !is_known || columns.iter().any(Option::is_some);
        is_writable.then(|| {
            Arc::new(WritableView {
                table,
                columns: is_known.then_some(columns),
            }) as Code
        })
    }

    /// Passes `write` on to the tables under `view`. Returns false if that is no view, or none that can take it.
    pub(super) fn write_through_view(
        &mut self,
        target: &Target,
        view: ObjectId,
        write: &RowWrite,
    ) -> bool {
        let object = &self.session.schema[view];
        if !object.is_view() || write.event == RowEvent::Truncate {
            return false;
        }
        let name = object.name.clone();
        let writable = object
            .code
            .clone()
            .and_then(|code| code.downcast::<WritableView>().ok());
        // A view that is defined anew may come to lie over itself.
        let tables = writable
            .filter(|_| !self.written_views.contains(&view))
            .and_then(|writable| self.writes_under(target, &writable, write));
        let Some(tables) = tables else {
            self.refuse(
                format!("the view {name} cannot take this {}", write.event),
                write.place,
            );
            return false;
        };
        self.written_views.push(view);
        for (table, columns) in tables {
            self.session
                .watch(self.session.schema[table].name.clone().table());
            let table = self.target_of(table);
            stack::deeper(|| {
                self.write_rows(
                    &table,
                    RowWrite {
                        columns,
                        ..write.clone()
                    },
                )
            });
        }
        self.written_views.pop();
        true
    }

    /// Each table that `write` reaches, with its leaves and their values.
    #[allow(
        clippy::type_complexity,
        reason = "it is the columns of a `RowWrite` for each table"
    )]
    fn writes_under(
        &mut self,
        view: &Target,
        writable: &WritableView,
        write: &RowWrite,
    ) -> Option<Vec<(ObjectId, Vec<(NodeId, NodeId)>)>> {
        let mut tables: Vec<(ObjectId, Vec<(NodeId, NodeId)>)> =
            Vec::from_iter(writable.table.map(|table| (table, Vec::new())));
        for &(leaf, value) in &write.columns {
            let (table, leaf) = match &writable.columns {
                Some(columns) => {
                    let position = view
                        .relation
                        .columns
                        .iter()
                        .position(|column| column.value == leaf)?;
                    let column = (*columns.get(position)?)?;
                    let table = self.session.schema[column].owner?;
                    let target = self.target_of(table);
                    (table, self.leaf_of_column(&target, column))
                }
                None => {
                    let target = self.target_of(writable.table?);
                    let (_, part) = self.analysis.trace.as_leaf(leaf)?;
                    (writable.table?, self.analysis.trace.leaf(target.id, part))
                }
            };
            match tables.iter_mut().find(|(other, _)| *other == table) {
                Some((_, columns)) => columns.push((leaf, value)),
                None => tables.push((table, vec![(leaf, value)])),
            }
        }
        (!tables.is_empty()).then_some(tables)
    }
}

/// The one SELECT of a query, if no clause merges or limits its rows.
fn plain_select(query: &Query) -> Option<&Select> {
    if query.with.is_some() || !query.tail.limit.is_empty() {
        return None;
    }
    match &query.body {
        Body::Nested(inner) => plain_select(inner),
        Body::Select(select) => {
            let is_plain = matches!(select.distinct, Distinct::No)
                && select.group_by.is_none()
                && select.having.is_none();
            is_plain.then_some(select)
        }
        _ => None,
    }
}
