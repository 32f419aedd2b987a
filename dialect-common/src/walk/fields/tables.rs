//! JSON_TABLE and XMLTABLE, whose columns are parts of a document.

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::result::{EdgeKind, Op};
use lineage_core::trace::Step;

use super::keys::Location;
use crate::fields::PathSyntax;
use crate::syntax::{ColumnContent, DocumentColumn, DocumentTable};
use crate::walk::Walker;

impl Walker<'_> {
    /// `JSON_TABLE(doc, '$.items[*]' COLUMNS (sku text PATH '$.sku'))`, whose rows come from `items` and whose column
    /// from `items.sku`.
    pub(crate) fn document_table(&mut self, table: &DocumentTable) -> QueryRelation {
        let is_json = self.source.word(table.function) == "json_table";
        let step = Step::new(Op::TableFunction, table.head);
        let row = self.computed(Some(step), |walker| match &table.args[..] {
            [document, path, passed @ ..] if is_json => {
                let first = walker.inputs.len();
                walker.gather_with_fields(document, EdgeKind::Identity);
                let mut location = walker.location(path, PathSyntax::JsonPath);
                // Each that it finds is a row of its own.
                location.gives_several = false;
                walker.take_part(first, location);
                walker.gather(path, EdgeKind::Transformation);
                walker.gather_all(passed, EdgeKind::Transformation);
            }
            arguments => walker.gather_all(arguments, EdgeKind::Transformation),
        });
        self.rows().decide(EdgeKind::Expand, row);
        let mut columns = Vec::with_capacity(table.columns.len());
        for column in &table.columns {
            let definition = &column.options;
            let step = Step::new(Op::Expression, definition.tokens);
            let value = self.computed(Some(step), |walker| {
                let first = walker.inputs.len();
                walker.add_input(row, EdgeKind::Identity);
                let location = walker.column_location(column);
                walker.take_part(first, location);
                walker.gather(&definition.expr, EdgeKind::Transformation);
            });
            columns.push(QueryColumn::local(self.label(column.name), value));
        }
        QueryRelation::constant(columns)
    }

    /// Where the value of `column` is within a row of its table.
    fn column_location(&mut self, column: &DocumentColumn) -> Location {
        let mut location = Location::WHOLE;
        for &path in &column.nested_paths {
            location.extend(self.json_path_at(path));
        }
        location.gives_several = self.has_word(column.options.tokens, "wrapper");
        location.extend(match column.content {
            ColumnContent::Ordinality => Location::UNKNOWN,
            ColumnContent::OwnName => Location::of_text(&self.source.identifier(column.name)),
            ColumnContent::Path(path) => self.json_path_at(path),
        });
        location
    }
}
