//! One SELECT, clause by clause.

use hashbrown::HashSet;
use lineage_core::columns::QueryColumn;
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::result::{EdgeKind, Op};
use lineage_core::scope::AliasRule;
use lineage_core::trace::Step;

use crate::syntax::{Distinct, Expr, OrderAndLimit, Select, Spanned};
use crate::walk::Walker;
use crate::walk::log::SelectTerms;

impl Walker<'_> {
    /// Walks `select` within the innermost query, and returns its columns.
    pub(crate) fn select(&mut self, select: &Select, tail: &OrderAndLimit) -> Vec<QueryColumn> {
        self.evaluate(&select.hints);
        self.from(&select.from);
        self.filter(select.filter.as_ref());
        self.named_windows(&select.windows);
        self.in_clause(Clause::Select);
        if select.from.is_empty() {
            self.reject_bare_star(select);
        }
        let mut outputs = self.items(&select.items);
        let mut terms = SelectTerms {
            outputs: std::mem::take(&mut outputs.terms),
            ..SelectTerms::default()
        };
        let mut grouped = Vec::new();
        if let Some(group_by) = &select.group_by {
            grouped = self.group_by(group_by, &outputs);
            terms.grouping = Some(self.take_grouping(group_by));
        }
        self.validate_grouping(select, tail, &outputs.columns, &grouped);
        if let Some(having) = &select.having {
            self.having(having, grouped, &outputs.as_aliases());
            terms.having = self.take_term(having);
        }
        if select.qualify.is_some()
            || !tail.order_by.is_empty()
            || matches!(select.distinct, Distinct::On(_))
        {
            self.scope.set_aliases(outputs.as_aliases());
        }
        if let Some(qualify) = &select.qualify {
            self.in_clause(Clause::Qualify);
            self.scope.set_alias_rule(AliasRule::AfterColumns);
            self.predicate(qualify, Op::Qualify, EdgeKind::Filter);
            terms.qualify = self.take_term(qualify);
        }
        self.in_clause(Clause::Select);
        match &select.distinct {
            Distinct::No => {}
            Distinct::Rows => {
                self.validate_compared(
                    &outputs.columns,
                    select
                        .items
                        .first()
                        .map_or(0, |item| item.value.tokens.start),
                );
                let node = self.value_of_all(Step::keywords(Op::Distinct), &outputs.columns);
                self.rows().decide(EdgeKind::Distinct, node);
            }
            Distinct::On(keys) => {
                self.sort_keys(keys, &outputs.columns, Op::Distinct, EdgeKind::Distinct)
            }
        }
        self.order_and_limit(tail, &outputs.columns);
        self.log_select(select, tail, terms);
        outputs.into_columns()
    }

    /// A WHERE clause.
    pub(crate) fn filter(&mut self, filter: Option<&Spanned>) {
        if let Some(filter) = filter {
            self.in_clause(Clause::Where);
            self.predicate(filter, Op::Where, EdgeKind::Filter);
            self.log_filter(filter);
        }
    }

    /// HAVING. `visible` are the columns that GROUP BY names, which in MySQL win over a select alias of the same name:
    /// in `SELECT max(a) AS k FROM t GROUP BY k HAVING k > 0`, the last k is `t.k`.
    fn having(&mut self, having: &Spanned, mut visible: Vec<QueryColumn>, outputs: &[QueryColumn]) {
        self.in_clause(Clause::Having);
        let rule = self.rules.resolution.aliases_in_having;
        if rule != AliasRule::Hidden {
            let grouped: HashSet<_> = visible.iter().map(|column| column.name.key).collect();
            visible.extend(
                outputs
                    .iter()
                    .filter(|column| !grouped.contains(&column.name.key)),
            );
            self.scope.set_aliases(visible);
        }
        self.scope.set_alias_rule(rule);
        self.predicate(having, Op::Having, EdgeKind::Filter);
    }

    /// Reports the `*` of a `SELECT *` with no FROM.
    fn reject_bare_star(&mut self, select: &Select) {
        if let Some(item) = select
            .items
            .iter()
            .find(|item| matches!(item.value.expr, Expr::Star(name) if name.parts == 0))
        {
            let message = "`*` has no relation to expand";
            self.analysis.reject(
                Category::Unresolved,
                Some("*".into()),
                message.into(),
                item.value.tokens.start,
            );
        }
    }
}
