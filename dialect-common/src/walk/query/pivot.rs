//! PIVOT, which the server rewrites to a GROUP BY of the other columns and aggregates over CASE.

use hashbrown::HashSet;
use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::refresh::RelationalOperator;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::span::Tokens;
use lineage_core::trace::Step;

use crate::lex::TokenKind;
use crate::secrets;
use crate::syntax::{Ident, Item, Pivot};
use crate::walk::Walker;

impl Walker<'_> {
    pub(crate) fn pivot(&mut self, pivot: &Pivot) -> QueryRelation {
        self.within_query(|walker| walker.pivot_columns(pivot))
    }

    fn pivot_columns(&mut self, pivot: &Pivot) -> Vec<QueryColumn> {
        self.from(&pivot.from);
        let mut columns = self.pivot_groups(pivot);
        let groups = self.value_of_all(Step::keywords(Op::Pivot), &columns);
        self.rows().decide(EdgeKind::GroupBy, groups);
        let folded: Vec<_> = pivot
            .aggregates
            .iter()
            .map(|aggregate| self.value(&aggregate.value))
            .collect();
        let keys = self.value(&pivot.keys);
        let place = pivot.keys.tokens.start;
        self.log_on_top(|input| RelationalOperator::Pivot { input, place });
        if !self.analysis.afford(pivot.values.len() * folded.len()) {
            return columns;
        }
        for value in &pivot.values {
            for (aggregate, &node) in pivot.aggregates.iter().zip(&folded) {
                let step = Step::new(Op::Pivot, value.value.tokens);
                let node = self.computed(Some(step), |walker| {
                    walker.add_input(node, EdgeKind::Aggregation);
                    walker.add_input(keys, EdgeKind::Conditional);
                });
                let mut name = self.pivot_label(value);
                if folded.len() > 1 {
                    name = format!("{name}_{}", self.pivot_label(aggregate));
                }
                columns.push(QueryColumn::local(self.analysis.column_label(&name), node));
            }
        }
        columns
    }

    /// The columns of FROM that the clause does not name.
    fn pivot_groups(&mut self, pivot: &Pivot) -> Vec<QueryColumn> {
        let source = self.source;
        let runs = pivot
            .aggregates
            .iter()
            .map(|aggregate| aggregate.value.tokens)
            .chain([pivot.keys.tokens]);
        let is_column = |&place: &Ident| {
            matches!(source.kind(place), TokenKind::Word | TokenKind::QuotedName)
                && !matches!(source.word(place + 1), "(" | ".")
        };
        let used: HashSet<_> = runs
            .flat_map(|Tokens { start, end }| start..end)
            .filter(is_column)
            .map(|place| self.label(place).key)
            .collect();
        let unused = self
            .visible_columns()
            .iter()
            .filter(|column| column.is_listed() && !used.contains(&column.name.key));
        unused.map(|column| column.disordered()).collect()
    }

    fn pivot_label(&self, item: &Item) -> String {
        match item.alias {
            Some(alias) => self.source.identifier(alias).into(),
            // The value is the name of a column, which other SQL may use.
            None => secrets::redact(&self.source.unmasked(item.value.tokens)).into_owned(),
        }
    }
}
