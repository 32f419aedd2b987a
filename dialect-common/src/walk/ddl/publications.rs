//! Publications, which hold the columns that they list or filter by.

use lineage_core::schema::{
    Definition, Dependency, IfExists, Object, ObjectClass, ObjectId, Publication, RowEvent,
    SchemaChange,
};

use crate::syntax::{Ident, Name, PublicationChange, PublishedTable};
use crate::walk::Walker;

impl Walker<'_> {
    pub(super) fn create_publication(
        &mut self,
        name: Ident,
        has_all_tables: bool,
        tables: &[PublishedTable],
        events: Option<&[RowEvent]>,
    ) {
        let all = [
            RowEvent::Insert,
            RowEvent::Update,
            RowEvent::Delete,
            RowEvent::Truncate,
        ];
        let definition = Definition::Publication(Publication {
            has_all_tables,
            events: events.unwrap_or(&all).to_vec(),
        });
        if let Some(id) = self.create(
            Object::new([self.text_of(name)].into(), definition),
            IfExists::Refuse,
            name,
        ) {
            self.publish(id, tables);
        }
    }

    pub(super) fn alter_publication(&mut self, name: Ident, change: &PublicationChange) {
        let Some(id) =
            self.session
                .schema
                .find(ObjectClass::Publication, None, &[self.text_of(name)].into())
        else {
            return self.refuse_missing(ObjectClass::Publication, Name::single(name));
        };
        match change {
            PublicationChange::Add(tables) => self.publish(id, tables),
            PublicationChange::Set(tables) => {
                let entries = self.session.schema.parts(id, ObjectClass::PublishedTable);
                self.drop_parts(entries, name);
                self.publish(id, tables);
            }
            PublicationChange::Drop(tables) => {
                for listed in tables {
                    let table = match listed.is_schema {
                        true => Some(self.published_schema(listed.table)),
                        false => self.resolve(listed.table).id,
                    };
                    match table.and_then(|table| self.session.schema.published(id, table)) {
                        Some(entry) => self.drop_parts(vec![entry], name),
                        None => self.refuse_missing(ObjectClass::PublishedTable, listed.table),
                    }
                }
            }
            PublicationChange::Publish(events) => {
                if let Definition::Publication(old) = &self.session.schema[id].definition {
                    let new = Publication {
                        events: events.clone(),
                        ..old.clone()
                    };
                    self.apply(
                        SchemaChange::Redefine(id, Definition::Publication(new)),
                        name,
                    );
                }
            }
        }
    }

    fn published_schema(&mut self, name: Name) -> ObjectId {
        let name = match self.session.search_path.schemas.first() {
            Some(first) if self.source.word(name.first) == "current_schema" => {
                self.session.names().namespace(&[first])
            }
            _ => self.namespace_name(name),
        };
        self.session.schema.namespace_id(&name)
    }

    fn publish(&mut self, publication: ObjectId, tables: &[PublishedTable]) {
        for listed in tables {
            let table = (!listed.is_schema).then(|| self.target(listed.table, None));
            let id = match &table {
                Some(table) => self.object_of(table),
                None => self.published_schema(listed.table),
            };
            if let Some(entry) = self.session.schema.published(publication, id) {
                let message = format!(
                    "{} already has {}",
                    self.session.schema.describe(publication),
                    self.source.shown(listed.table)
                );
                self.refuse(message, listed.table.first);
                self.drop_parts(vec![entry], listed.table.first);
            }
            let mut dependencies = vec![Dependency::goes_with(id)];
            let mut columns = Vec::new();
            let mut filtered = Vec::new();
            if let Some(table) = &table {
                columns = self.key_column_objects(table, &listed.columns);
                dependencies.extend(columns.iter().copied().map(Dependency::holds));
                if let Some(filter) = &listed.filter {
                    let (_, needed) = self.row_expression(table, filter);
                    filtered = self.columns_among(&needed);
                    dependencies.extend(needed);
                }
            }
            // The table may be renamed, so the entry is named after its id.
            let name = [format!("{id:?}")].into();
            let entry = Object::part_of(
                publication,
                name,
                Definition::PublishedTable {
                    listed: columns,
                    filtered,
                },
            );
            self.create(
                Object {
                    dependencies,
                    ..entry
                },
                IfExists::Replace,
                listed.table.first,
            );
        }
    }
}
