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
use crate::walk::expr::ResolvedName;

/// No server has a longer select list.
const MAX_ORDINAL: usize = 4096;

impl Walker<'_> {
    /// Walks GROUP BY. Returns the keys that are plain columns, which HAVING may prefer to aliases.
    pub(crate) fn group_by(&mut self, group_by: &GroupBy, outputs: &Outputs) -> Vec<QueryColumn> {
        self.in_clause(Clause::GroupBy);
        let GroupBy::Keys(keys, sets) = group_by else {
            let node = self.value_of_all(Step::keywords(Op::GroupBy), &outputs.unfolded());
            self.rows().decide(EdgeKind::GroupBy, node);
            return Vec::new();
        };
        self.scope.set_aliases(outputs.unfolded());
        let mut columns = Vec::new();
        for key in keys {
            let node = self.computed(Some(Step::new(Op::GroupBy, key.tokens)), |walker| {
                columns.extend(walker.gather_group_key(key, &outputs.columns));
            });
            self.rows().decide(EdgeKind::GroupBy, node);
        }
        if let Some(sets) = *sets {
            self.record_whole_clause(Op::GroupBy, EdgeKind::GroupBy, sets);
        }
        columns
    }

    /// Gathers one key of GROUP BY, and returns it if it is a plain column. A key that is just a name can be a select
    /// alias in every dialect, though a column of FROM wins.
    fn gather_group_key(&mut self, key: &Spanned, outputs: &[QueryColumn]) -> Option<QueryColumn> {
        let told = self
            .session
            .groups_by_aliases
            .then_some(AliasRule::BeforeColumns);
        let Expr::Name(name) = key.expr else {
            self.gather_key(
                key,
                outputs,
                told.unwrap_or(self.rules.resolution.aliases_in_group_by),
            );
            return None;
        };
        self.scope
            .set_alias_rule(told.unwrap_or(AliasRule::AfterColumns));
        let resolved = self.resolve_name(name);
        self.add_input(resolved.value(), EdgeKind::Identity);
        match resolved {
            ResolvedName::Column(column) => Some(column),
            ResolvedName::Computed(_) => None,
        }
    }

    /// Records the text of a whole clause, if steps with no source are asked for. A change from `ORDER BY a, b` to
    /// `ORDER BY b, a`, or from ROLLUP to CUBE, shows in the edges of no single key.
    fn record_whole_clause(&mut self, op: Op, kind: EdgeKind, tokens: Tokens) {
        if self.analysis.wants_constants {
            let node = self.computed(Some(Step::new(op, tokens)), |_| {});
            self.rows().decide(kind, node);
        }
    }

    /// ORDER BY and LIMIT. The scope's aliases must be `outputs`.
    pub(crate) fn order_and_limit(&mut self, tail: &OrderAndLimit, outputs: &[QueryColumn]) {
        self.in_clause(Clause::OrderBy);
        self.sort_keys(&tail.order_by, outputs, Op::OrderBy, EdgeKind::Sort);
        if let [first, .., last] = &tail.order_by[..] {
            self.record_whole_clause(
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
    pub fn value_of_all(&mut self, step: Step, columns: &[QueryColumn]) -> NodeId {
        self.computed(Some(step), |walker| {
            for column in columns {
                walker.add_input(column.value, EdgeKind::Identity);
            }
        })
    }

    /// Gathers a key that is the number of one of `outputs`, or an expression that sees their aliases by this `rule`.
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
            return self.add_input(value, EdgeKind::Identity);
        }
        self.scope.set_alias_rule(rule);
        self.gather(&key.expr, EdgeKind::Identity);
    }

    /// The value of the output with this `ordinal`, which counts from 1. In `SELECT * FROM t ORDER BY 2`, that may be
    /// one of the unknown columns of t.
    fn output_at(&mut self, ordinal: usize, outputs: &[QueryColumn], place: TokenIndex) -> NodeId {
        let follows_unknown = outputs.iter().take(ordinal).any(QueryColumn::is_unknown);
        if follows_unknown && ordinal <= MAX_ORDINAL && self.analysis.afford(ordinal) {
            let values = self
                .analysis
                .pair_by_position(ordinal, outputs, Fit::MoreValues, place);
            return values[ordinal - 1];
        }
        if let Some(output) = outputs.get(ordinal.wrapping_sub(1)) {
            return output.value;
        }
        let message = format!("the select list has no item {ordinal}");
        self.unresolved(ordinal.to_string(), message, place);
        NodeId::CONSTANT
    }
}
