//! Tables that hold no rows of their own: foreign and FEDERATED tables, and MySQL's MERGE tables.

use lineage_core::columns::QueryColumn;
use lineage_core::position::Fit;
use lineage_core::result::{Action, Change, FileFields};
use lineage_core::schema::ObjectId;
use lineage_core::span::TokenIndex;
use lineage_core::trace::{Part, Stored};

use crate::syntax::{CreateRelation, Ident, Name};
use crate::walk::Walker;

impl Walker<'_> {
    /// Fills the new table `stored` from the external relation that `create` names, if it is a foreign table.
    pub(crate) fn link_foreign_table(&mut self, create: &CreateRelation, stored: &Stored) {
        let file = (create.foreign.as_ref())
            .and_then(|foreign| self.option_among(&foreign.options, &["filename"]));
        let is_file = file.is_some();
        let Some(location) = file.or_else(|| self.remote_table(create, stored)) else {
            return;
        };
        let external = self.external(&location);
        let source = self.analysis.stored_relation(external, None, &[]);
        let id = self.analysis.trace.relation(stored);
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        match self.session.schema.relation(stored).columns {
            None => {
                let wildcard = self.analysis.trace.leaf(id, Part::Wildcard);
                columns.push((wildcard, source.columns[0].value));
                fields.push("*".into());
            }
            Some(listed) => {
                for column in listed.iter().filter(|column| !column.generated) {
                    let definition = create
                        .columns()
                        .find(|definition| self.text_of(definition.name) == column.name);
                    let remote = definition.and_then(|definition| {
                        self.option_among(&definition.options, &["column_name"])
                    });
                    let remote = remote.as_deref().unwrap_or(&column.name);
                    fields.push(remote.into());
                    let remote = self.analysis.column_label(remote);
                    let own = self.analysis.column_label(&column.name);
                    columns.push((
                        self.analysis.trace.column(id, own),
                        self.analysis.trace.column(external, remote),
                    ));
                }
            }
        }
        self.analysis.write(id, columns, source.rows);
        if is_file {
            let file = self.analysis.trace.stored(external).name.clone();
            self.analysis
                .files
                .insert(FileFields::loaded(file, fields, false));
        }
    }

    /// Reports that `column` of the foreign table `id` stands for the `remote` one, or else for that of its own name.
    /// pg_dump never writes `column_name` in the CREATE, but in an ALTER after it.
    pub(crate) fn map_column(&mut self, id: ObjectId, column: Ident, remote: Option<TokenIndex>) {
        let column = self.text_of(column);
        let to = remote.map_or_else(|| column.clone(), |name| self.source.string(name).into());
        self.analysis.record(Change {
            relation: self.session.schema[id].name.clone(),
            temporary: false,
            action: Action::MapColumn { column, to },
        });
    }

    /// `server/schema.table`, if `create` names a server. What it leaves out has the name of the table `stored` itself.
    fn remote_table(&self, create: &CreateRelation, stored: &Stored) -> Option<String> {
        let (server, schema, table) = match &create.foreign {
            Some(foreign) => (
                self.text_of(foreign.server),
                self.option_among(&foreign.options, &["schema_name", "dbname", "schema"]),
                self.option_among(&foreign.options, &["table_name", "table"]),
            ),
            None => federated_table(&self.source.string(create.connection?))?,
        };
        let table = table.unwrap_or(stored.name.table().into());
        Some(match schema.or(stored.name.namespace().last().cloned()) {
            Some(schema) => format!("{server}/{schema}.{table}"),
            None => format!("{server}/{table}"),
        })
    }

    /// Fills the MERGE table `id` from each of its `tables`, by position. The server lets them be made later.
    pub(crate) fn link_merged_tables(&mut self, id: ObjectId, tables: &[Name]) {
        for &name in tables {
            let merged = self.target_of(id);
            let own: Vec<QueryColumn> = merged.relation.listed().collect();
            let resolved = self.resolve_optional(name);
            let table = self.analysis.trace.relation(&resolved.stored);
            let source = self.described_relation(table, resolved.columns.as_deref());
            let values: Vec<QueryColumn> = source.listed().collect();
            let values = match merged.is_known() {
                true => self
                    .analysis
                    .pair_by_position(own.len(), &values, Fit::Exact, name.first),
                false => values.iter().map(|column| column.value).collect(),
            };
            // Where its own columns are unknown, their one wildcard gets all.
            let targets = own.iter().cycle().map(|column| column.value);
            self.analysis
                .write(merged.id, targets.zip(values), source.rows);
        }
    }

    fn option_among(&self, options: &[(Ident, TokenIndex)], names: &[&str]) -> Option<String> {
        let (_, value) = options
            .iter()
            .find(|(name, _)| names.contains(&&*self.source.identifier(*name)))?;
        Some(self.source.string(*value).into_owned())
    }
}

/// The server, database and table of `mysql://user:password@host:port/database/table`, `server/table` or `server`.
fn federated_table(connection: &str) -> Option<(String, Option<String>, Option<String>)> {
    let place = match connection.split_once("://") {
        Some((_, address)) => address.rsplit('@').next()?,
        None => connection,
    };
    // Other engines have settings there, such as `DSN=a;PWD=b`.
    if place.is_empty() || place.contains(['=', '@', '"']) {
        return None;
    }
    match place.split('/').collect::<Vec<_>>()[..] {
        [server] => Some((server.into(), None, None)),
        [server, table] => Some((server.into(), None, Some(table.into()))),
        [server, database, table] => {
            Some((server.into(), Some(database.into()), Some(table.into())))
        }
        _ => None,
    }
}
