//! StarRocks' `dict_mapping('table', keys..., ['column'], [null_if_missing])`, which reads a table that a string names.

use lineage_core::analysis::MentionKind;
use lineage_core::catalog::Column;
use lineage_core::columns::QueryColumn;
use lineage_core::result::EdgeKind;
use lineage_core::scope::NameMatch;
use lineage_core::trace::{Input, Part};

use super::call::Returned;
use crate::lex::TokenKind;
use crate::syntax::{Call, Expr};
use crate::walk::Walker;

impl Walker<'_> {
    /// The value comes from the table's column, and the keys on both sides pick it. With no column named, that is the
    /// AUTO_INCREMENT one, or any of an unknown table. If it cannot be told, nothing is walked.
    pub(super) fn look_up(&mut self, call: &Call) -> Option<Returned> {
        let [Expr::Literal(place), arguments @ ..] = &call.args[..] else {
            return None;
        };
        let text = self.text_of(*place);
        let parts: Vec<&str> = text.split('.').map(|part| part.trim_matches('`')).collect();
        let table = (parts.len() <= 2).then(|| self.session.resolve(&parts))?;
        let key_count = table
            .id
            .and_then(|id| Some(self.session.schema[id].relation()?.leading_key.len()));
        let (keys, named) = self.keys_and_column(arguments, key_count.unwrap_or(0).max(1));
        let is_counter = |column: &&Column| column.identity;
        let counter = table
            .columns
            .iter()
            .flat_map(|columns| columns.iter())
            .find(is_counter);
        let name = named.or(counter.map(|column| column.name.clone()));
        if table.error.is_some() {
            return None;
        }

        let id = self.analysis.trace.relation(&table.stored);
        let relation = self.described_relation(id, table.columns.as_deref());
        let value = match name {
            Some(name) => {
                let label = self.analysis.column_label(&name);
                let found = NameMatch::among(&relation.columns, label.key, 0)?;
                self.analysis.resolve(&found, label, *place).value
            }
            None => {
                relation
                    .columns
                    .first()
                    .filter(|first| first.is_unknown())?
                    .value
            }
        };
        let rows = self.analysis.trace.leaf(id, Part::Rows);
        self.analysis.note_reach(id, false);
        self.analysis.refer(rows, MentionKind::Name, *place);
        // A table's key is its first columns.
        let own_keys: Vec<QueryColumn> = relation.listed().take(keys.len()).collect();
        let picked = self.computed(None, |walker| {
            for key in &own_keys {
                walker.add_input(key.value, EdgeKind::Conditional);
            }
            walker.gather_all(keys, EdgeKind::Conditional);
        });
        let inputs = [value, picked].map(|node| Input::new(node, EdgeKind::Transformation));
        let value = self.analysis.trace.value(
            None,
            inputs
                .into_iter()
                .chain([Input::influences_of(relation.rows)]),
        );
        Some(self.returned_value(value))
    }

    /// Parts what follows the table into at least `key_count` keys, and the name of the column.
    fn keys_and_column<'e>(
        &self,
        mut arguments: &'e [Expr],
        key_count: usize,
    ) -> (&'e [Expr], Option<String>) {
        if let [rest @ .., Expr::Boolean(_)] = arguments
            && rest.len() >= key_count
        {
            arguments = rest;
        }
        match arguments {
            [keys @ .., Expr::Literal(place)]
                if keys.len() >= key_count && self.source.kind(*place) == TokenKind::String =>
            {
                (keys, Some(self.text_of(*place)))
            }
            keys => (keys, None),
        }
    }
}
