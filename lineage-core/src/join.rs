//! USING and NATURAL: the joins that merge columns.

use hashbrown::HashSet;

use crate::analysis::Analysis;
use crate::columns::{QueryColumn, QueryColumns};
use crate::diagnostics::Category;
use crate::refresh::TermKind;
use crate::result::EdgeKind;
use crate::scope::NameMatch;
use crate::span::TokenIndex;
use crate::symbol::{Label, Symbol};
use crate::trace::{Input, NodeId};

/// Which sides of a join keep their rows that find no match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    /// Neither: an inner join.
    Neither,
    /// The left.
    Left,
    /// The right.
    Right,
    /// Both: a full join.
    Both,
}

/// The order of `*` over a join that merges columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeOrder {
    /// The merged columns as USING lists them, the rest of the left, the rest of the right.
    AsListed,
    /// The merged columns in the first table's order, and in a RIGHT JOIN the right table is the first.
    AsStored,
}

/// A join whose columns have been merged.
#[derive(Debug)]
pub struct Merged {
    /// The columns of the join. The merged ones come first.
    pub columns: Vec<QueryColumn>,
    /// How many were merged.
    pub count: usize,
    /// The values that the join compares.
    pub keys: Vec<NodeId>,
}

impl Analysis {
    /// Merges the columns that `using` names or, with no list, those that both sides have.
    ///
    /// For `t (a, k) LEFT JOIN u (k, c) USING (k)` the columns are k, a and c. That k is `t.k`, since the left is kept,
    /// and the keys are `t.k` and `u.k`.
    pub fn merge_columns(
        &mut self,
        [left, right]: [QueryColumns; 2],
        using: Option<Vec<(Label, TokenIndex)>>,
        kept: Kept,
        order: MergeOrder,
        place: TokenIndex,
    ) -> Merged {
        let mut keys = Vec::new();
        let swaps = order == MergeOrder::AsStored && kept == Kept::Right;
        let (first, second) = if swaps {
            (&right, &left)
        } else {
            (&left, &right)
        };
        if !self.afford((left.len() + right.len()) / 8) {
            return Merged {
                columns: Vec::new(),
                count: 0,
                keys,
            };
        }
        let mut names =
            using.unwrap_or_else(|| self.natural_names(first, second, &mut keys, place));
        if order == MergeOrder::AsStored {
            let position = |key| {
                first
                    .iter()
                    .position(|column| column.name.key == key)
                    .unwrap_or(usize::MAX)
            };
            names.sort_by_cached_key(|(name, _)| position(name.key));
        }

        let mut columns = Vec::with_capacity(left.len() + right.len());
        for &(name, place) in &names {
            let [ours, theirs] = [(&left, "left"), (&right, "right")]
                .map(|(side, word)| self.side_column(side, name, word, place));
            keys.extend([ours.value, theirs.value]);
            let merged = if kept == Kept::Right { theirs } else { ours };
            let mut column = QueryColumn::local(merged.name, merged.value).with_term(merged.term);
            // In a full join it is `coalesce(ours, theirs)`, and so the column of neither side.
            if kept == Kept::Both {
                let sides = [ours, theirs].map(|side| Input::new(side.value, EdgeKind::Identity));
                column.value = self.trace.value(None, sides);
                column.term = self.log_term(TermKind::Column, merged.term);
            }
            columns.push(column);
        }
        let merged: HashSet<Symbol> = names.iter().map(|(name, _)| name.key).collect();
        let rest = first
            .iter()
            .chain(second.iter())
            .filter(|column| column.is_unknown() || !merged.contains(&column.name.key));
        columns.extend(rest.map(|column| column.disordered()));
        Merged {
            columns,
            count: names.len(),
            keys,
        }
    }

    /// The column `name` of one `side`, which a message calls by this `word`.
    fn side_column(
        &mut self,
        side: &QueryColumns,
        name: Label,
        word: &str,
        place: TokenIndex,
    ) -> QueryColumn {
        if let Some(found) = NameMatch::among(side, name.key, 0) {
            return self.resolve(&found, name, place);
        }
        let shown = self.trace.symbols.get(name.shown).to_owned();
        let message = format!("the {word} side of the join has no column `{shown}`");
        self.reject(Category::Unresolved, Some(shown), message, place);
        QueryColumn::local(name, NodeId::CONSTANT)
    }

    /// The names that both sides are known to have. Any column that could be shared goes to `keys`.
    fn natural_names(
        &mut self,
        first: &QueryColumns,
        second: &QueryColumns,
        keys: &mut Vec<NodeId>,
        place: TokenIndex,
    ) -> Vec<(Label, TokenIndex)> {
        for (side, other) in [(first, second), (second, first)] {
            if !other.unknown(0).is_empty() {
                keys.extend(
                    side.iter()
                        .chain(&other.unknown(0))
                        .filter(|column| column.is_listed())
                        .map(|column| column.value),
                );
                let message = "the columns that NATURAL compares are unknown";
                self.diagnose(Category::Unresolved, None, message.into(), place);
            }
        }
        let is_shared = |column: &&QueryColumn| {
            column.is_listed()
                && second
                    .named(column.name.key, 0)
                    .iter()
                    .any(QueryColumn::is_listed)
        };
        first
            .iter()
            .filter(is_shared)
            .map(|column| (column.name, place))
            .collect()
    }
}
