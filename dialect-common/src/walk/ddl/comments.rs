//! The comments on columns, of which the schema keeps only the tags.

use lineage_core::schema::{ObjectId, SchemaChange};
use lineage_core::span::Tokens;
use lineage_core::tag::tags_in;

use crate::lex::TokenKind;
use crate::syntax::{ColumnDef, Ident, Name};
use crate::walk::Walker;

impl Walker<'_> {
    /// `COMMENT ON COLUMN column IS text`, where the text is NULL, a string or several that are joined.
    pub(crate) fn comment_on_column(&mut self, column: Name, text: Tokens) {
        if column.parts == 1 {
            return;
        }
        let strings =
            (text.start..text.end).filter(|&place| self.source.kind(place) == TokenKind::String);
        let comment: String = strings.map(|place| self.source.string(place)).collect();
        let tags = tags_in(&comment);
        let table = self.resolve_optional(column.prefix(column.parts - 1));
        if tags.is_empty() && !table.is_defined {
            return;
        }
        let table = self.session.schema.relation_id(&table.stored);
        self.set_tags(table, column.last(), tags);
    }

    /// The tags in the COMMENT of `definition`.
    pub(super) fn tags_of(&self, definition: &ColumnDef) -> Vec<String> {
        let string = definition
            .comment
            .filter(|&place| self.source.kind(place) == TokenKind::String);
        string.map_or_else(Vec::new, |place| tags_in(&self.source.string(place)))
    }

    pub(super) fn set_tags(&mut self, table: ObjectId, column: Ident, tags: Vec<String>) {
        let name = self.text_of(column);
        let schema = &mut self.session.schema;
        if !tags.is_empty()
            || schema
                .column(table, &name)
                .is_some_and(|old| !old.tags.is_empty())
        {
            let id = schema.column_id(table, &name);
            self.analysis.is_inert = false;
            self.apply(SchemaChange::Tag(id, tags), column);
        }
    }
}
