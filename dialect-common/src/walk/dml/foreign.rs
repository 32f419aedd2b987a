//! Foreign tables, whose columns come from a relation on another server.

use lineage_core::trace::{Part, Stored};

use crate::syntax::{CreateRelation, Ident};
use crate::walk::Walker;
use lineage_core::span::TokenIndex;

impl Walker<'_> {
    /// Fills the new table `stored` from the external relation that `create` names, if it is a foreign table.
    ///
    /// That is a file, or else `server/schema.table`. What the options leave out has the foreign table's own name.
    pub(crate) fn link_foreign_table(&mut self, create: &CreateRelation, stored: &Stored) {
        let Some(foreign) = &create.foreign else {
            return;
        };
        let option = |names: &[&str]| self.option_among(&foreign.options, names);
        let schema = option(&["schema_name", "dbname", "schema"]).or(stored
            .name
            .namespace()
            .last()
            .cloned());
        let table = option(&["table_name", "table"]).unwrap_or(stored.name.table().into());
        let name = schema
            .into_iter()
            .chain([table])
            .collect::<Vec<_>>()
            .join(".");
        let location =
            option(&["filename"]).unwrap_or(format!("{}/{name}", self.text_of(foreign.server)));
        let external = self.external(&location);
        let source = self.analysis.stored_relation(external, None, &[]);
        let id = self.analysis.trace.relation(stored);
        let mut columns = Vec::new();
        match self.session.schema.relation(stored).columns {
            None => columns.push((
                self.analysis.trace.leaf(id, Part::Wildcard),
                source.columns[0].value,
            )),
            Some(listed) => {
                for column in listed.iter().filter(|column| !column.generated) {
                    let definition = create
                        .columns()
                        .find(|definition| self.text_of(definition.name) == column.name);
                    let remote = definition.and_then(|definition| {
                        self.option_among(&definition.options, &["column_name"])
                    });
                    let remote = self
                        .analysis
                        .column_label(remote.as_ref().unwrap_or(&column.name));
                    let own = self.analysis.column_label(&column.name);
                    columns.push((
                        self.analysis.trace.column(id, own),
                        self.analysis.trace.column(external, remote),
                    ));
                }
            }
        }
        self.analysis.write(id, columns, source.rows);
    }

    fn option_among(&self, options: &[(Ident, TokenIndex)], names: &[&str]) -> Option<String> {
        let (_, value) = options
            .iter()
            .find(|(name, _)| names.contains(&&*self.source.identifier(*name)))?;
        Some(self.source.string(*value).into_owned())
    }
}
