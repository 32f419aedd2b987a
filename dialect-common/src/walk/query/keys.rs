//! The keys of GROUP BY, ORDER BY and DISTINCT ON, which may name a select item or give its number.

use lineage_core::columns::QueryColumn;
use lineage_core::diagnostics::Clause;
use lineage_core::position::Fit;
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::AliasRule;
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::trace::{NodeId, Step};

use super::items::Outputs;
use crate::lex::TokenKind;
use crate::syntax::{Expr, GroupBy, OrderAndLimit, Spanned};
use crate::walk::Walker;
use crate::walk::expr::Meaning;

/// No server has a longer select list.
const MAX_ORDINAL: usize = 4096;

impl Walker<'_> {
    /// Returns the keys that are plain columns, which HAVING may prefer to aliases.
    pub(crate) fn group_by(&mut self, group_by: &GroupBy, outputs: &Outputs) -> Vec<QueryColumn> {
        self.in_clause(Clause::GroupBy);
        let GroupBy::Keys(keys, sets) = group_by else {
            let node = self.compared(Step::keywords(Op::GroupBy), &outputs.unfolded());
            self.rows().decide(EdgeKind::GroupBy, node);
            return Vec::new();
        };
        self.scope.set_aliases(outputs.unfolded());
        let mut named = Vec::new();
        for key in keys {
            let node = self.computed(Some(Step::new(Op::GroupBy, key.tokens)), |walker| match key
                .expr
            {
                Expr::Name(name) => {
                    walker.scope.set_alias_rule(AliasRule::AfterColumns);
                    let meaning = walker.meaning(name);
                    let (Meaning::Column(QueryColumn { value, .. }) | Meaning::Computed(value)) =
                        meaning;
                    named.extend(if let Meaning::Column(column) = meaning {
                        Some(column)
                    } else {
                        None
                    });
                    walker.take_in(value, EdgeKind::Identity);
                }
                _ => walker.gather_key(
                    key,
                    &outputs.columns,
                    walker.rules.resolution.aliases_in_group_by,
                ),
            });
            self.rows().decide(EdgeKind::GroupBy, node);
        }
        sets.iter()
            .for_each(|&sets| self.whole_clause(Op::GroupBy, EdgeKind::GroupBy, sets));
        named
    }

    /// How keys are ordered or gathered into sets shows in no single key's edges.
    fn whole_clause(&mut self, op: Op, kind: EdgeKind, tokens: Tokens) {
        if self.analysis.wants_constants {
            let node = self.computed(Some(Step::new(op, tokens)), |_| {});
            self.rows().decide(kind, node);
        }
    }

    /// ORDER BY and LIMIT. The scope's aliases must be `outputs`.
    pub(crate) fn tail(&mut self, tail: &OrderAndLimit, outputs: &[QueryColumn]) {
        self.in_clause(Clause::OrderBy);
        self.sort_keys(&tail.order_by, outputs, Op::OrderBy, EdgeKind::Sort);
        if let [first, .., last] = &tail.order_by[..] {
            self.whole_clause(
                Op::OrderBy,
                EdgeKind::Sort,
                Tokens {
                    end: last.tokens.end,
                    ..first.tokens
                },
            );
        }
        self.in_clause(Clause::Limit);
        self.scope.set_alias_rule(AliasRule::Hidden);
        for count in &tail.limit {
            let node = self.step(Op::Limit, count);
            self.rows().decide(EdgeKind::Sort, node);
        }
    }

    /// Keys in which a bare name prefers the select list.
    pub(crate) fn sort_keys(
        &mut self,
        keys: &[Spanned],
        outputs: &[QueryColumn],
        op: Op,
        kind: EdgeKind,
    ) {
        for key in keys {
            let is_bare = matches!(key.expr, Expr::Name(name) if name.parts == 1);
            let rule = if is_bare {
                AliasRule::BeforeColumns
            } else {
                self.rules.resolution.aliases_in_order_by
            };
            let node = self.computed(Some(Step::new(op, key.tokens)), |walker| {
                walker.gather_key(key, outputs, rule)
            });
            self.rows().decide(kind, node);
        }
    }

    /// One value that holds all of `columns`.
    pub fn compared(&mut self, step: Step, columns: &[QueryColumn]) -> NodeId {
        self.computed(Some(step), |walker| {
            columns
                .iter()
                .for_each(|column| walker.take_in(column.value, EdgeKind::Identity))
        })
    }

    fn gather_key(&mut self, key: &Spanned, outputs: &[QueryColumn], rule: AliasRule) {
        if let Expr::Literal(place) = key.expr
            && self.source.kind(place) == TokenKind::Number
            && let Ok(ordinal) = self.source.word(place).parse::<usize>()
        {
            // After a `*` whose columns are unknown, the key is some output, but there is no telling which.
            match outputs.get(..ordinal) {
                Some(leading @ [.., output]) if !leading.iter().any(QueryColumn::is_unknown) => {
                    self.log_reference(output.term);
                }
                _ => self.log_constant(&key.expr),
            }
            let value = self.output_at(ordinal, outputs, place);
            return self.take_in(value, EdgeKind::Identity);
        }
        self.scope.set_alias_rule(rule);
        self.gather(&key.expr, EdgeKind::Identity);
    }

    fn output_at(&mut self, ordinal: usize, outputs: &[QueryColumn], place: TokenIndex) -> NodeId {
        let is_open = outputs.iter().take(ordinal).any(QueryColumn::is_unknown);
        if is_open && ordinal <= MAX_ORDINAL && self.analysis.afford(ordinal) {
            let slots = vec![QueryColumn::local(outputs[0].name, NodeId::CONSTANT); ordinal];
            return self.analysis.pair(&slots, outputs, Fit::MoreValues, place)[ordinal - 1];
        }
        outputs
            .get(ordinal.wrapping_sub(1))
            .map(|column| column.value)
            .unwrap_or_else(|| {
                self.unresolved(
                    ordinal.to_string(),
                    format!("the select list has no item {ordinal}"),
                    place,
                );
                NodeId::CONSTANT
            })
    }
}
