//! Logs relational operators: joins, filters, select lists, limits and writes.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryColumns, QueryRelation};
use lineage_core::join::Kept;
use lineage_core::refresh::{
    Grouping, JoinKind, OperatorId, PlacedTerm, Projection, RelationalOperator, TermId, TermKind,
    WriteMode,
};
use lineage_core::span::TokenIndex;
use lineage_core::trace::StoredId;

use crate::syntax::{Distinct, GroupBy, Join, OrderAndLimit, Select, Shows, Spanned};
use crate::walk::Walker;

/// How much of one query has been logged.
#[derive(Default)]
pub(crate) struct LoggedQuery {
    /// The operator that gives the query's rows so far.
    pub operator: Option<OperatorId>,
    /// The terms that no larger term and no operator has taken yet. Each expression that is walked adds one.
    pub terms: Vec<TermId>,
}

/// The terms of the clauses of a SELECT, which are walked in another order than they apply in.
#[derive(Default)]
pub(crate) struct SelectTerms {
    pub outputs: Vec<PlacedTerm>,
    pub grouping: Option<Grouping>,
    pub having: Option<PlacedTerm>,
    pub qualify: Option<PlacedTerm>,
}

impl Walker<'_> {
    /// Puts the operator that `make` builds on top of the rows of the innermost query.
    pub(crate) fn log_on_top(
        &mut self,
        make: impl FnOnce(Option<OperatorId>) -> RelationalOperator,
    ) {
        if self.analysis.wants_refresh {
            let input = self.log_loose_terms();
            self.frame().logged.operator = self.analysis.log_operator(make(input));
        }
    }

    /// Logs that the terms that nothing has taken are computed for each row of the innermost query, so that no
    /// subquery or call is lost. Returns the query's operator.
    pub(crate) fn log_loose_terms(&mut self) -> Option<OperatorId> {
        let input = self.frames.last()?.logged.operator;
        let operator = self.log_loose_terms_over(input);
        self.frame().logged.operator = operator;
        operator
    }

    /// As [`Walker::log_loose_terms`], for the rows of `input`, which is one item of FROM.
    pub(crate) fn log_loose_terms_over(&mut self, input: Option<OperatorId>) -> Option<OperatorId> {
        if self.frame().logged.terms.is_empty() {
            return input;
        }
        let terms = std::mem::take(&mut self.frame().logged.terms);
        self.analysis
            .log_operator(RelationalOperator::Evaluate { input, terms })
    }

    /// Adds the rows of `table` to the innermost query, as a comma in FROM does.
    pub(crate) fn log_table(&mut self, table: Option<OperatorId>, place: TokenIndex) {
        self.frame().logged.operator = match self.frame().logged.operator {
            None => table,
            left => self.analysis.log_operator(RelationalOperator::Join {
                left,
                right: table,
                kind: JoinKind::Pairs(Kept::Neither),
                condition: None,
                place,
            }),
        };
    }

    /// Gives each of `columns` a term of its own, so that the two readings in `FROM t a, t b` are told apart.
    pub(crate) fn log_columns(&mut self, columns: &mut Rc<QueryColumns>) {
        if !self.analysis.wants_refresh || !self.analysis.afford(columns.len() / 4) {
            return;
        }
        let mut own = columns.to_vec();
        for column in &mut own {
            column.term = self.analysis.log_term(TermKind::Column, column.term);
        }
        *columns = Rc::new(own.into());
    }

    pub(crate) fn log_join(
        &mut self,
        left: Option<OperatorId>,
        right: Option<OperatorId>,
        join: &Join,
        condition: Option<PlacedTerm>,
    ) -> Option<OperatorId> {
        let kind = match (join.shows, join.displaces) {
            (Shows::Both, false) => JoinKind::Pairs(join.kept),
            (Shows::Both, true) => JoinKind::AsOf,
            (Shows::Left, false) => JoinKind::LeftSemi,
            (Shows::Left, true) => JoinKind::LeftAnti,
            (Shows::Right, false) => JoinKind::RightSemi,
            (Shows::Right, true) => JoinKind::RightAnti,
        };
        let operator = self.analysis.log_operator(RelationalOperator::Join {
            left,
            right,
            kind,
            condition: condition.map(|condition| condition.term),
            place: join.table.place,
        });
        self.log_loose_terms_over(operator)
    }

    /// Logs the WHERE clause `condition`, which has just been walked.
    pub(crate) fn log_filter(&mut self, condition: &Spanned) {
        if let Some(condition) = self.take_term(condition) {
            self.log_on_top(|input| RelationalOperator::Filter { input, condition });
        }
    }

    /// Extends `terms` to have one for each of `columns`. The new ones come from the select item at `place`.
    #[inline]
    pub(crate) fn log_outputs(
        &mut self,
        columns: &[QueryColumn],
        terms: &mut Vec<PlacedTerm>,
        place: TokenIndex,
    ) {
        if !self.analysis.wants_refresh {
            return;
        }
        for column in &columns[terms.len()..] {
            let unknown = || self.analysis.log.push_term(TermKind::Column, Vec::new());
            let term = column.term.unwrap_or_else(unknown);
            terms.push(PlacedTerm { term, place });
        }
    }

    /// Takes the terms of `group_by`, which has just been walked.
    pub(crate) fn take_grouping(&mut self, group_by: &GroupBy) -> Grouping {
        let GroupBy::Keys(keys, sets) = group_by else {
            return Grouping::default();
        };
        let mut keys: Vec<PlacedTerm> = keys
            .iter()
            .rev()
            .map_while(|key| self.take_term(key))
            .collect();
        keys.reverse();
        Grouping {
            keys,
            has_sets: sets.is_some(),
        }
    }

    /// Logs what follows WHERE in `select`, once all its clauses are walked.
    pub(crate) fn log_select(&mut self, select: &Select, tail: &OrderAndLimit, terms: SelectTerms) {
        if !self.analysis.wants_refresh {
            return;
        }
        let first_item = select.items.first();
        let place = first_item.map_or(0, |item| item.value.tokens.start);
        let listed = self
            .scope
            .columns()
            .iter()
            .filter(|column| column.is_listed());
        let input_columns = listed.map(|column| column.term).collect();
        let others = std::mem::take(&mut self.frame().logged.terms);
        let is_loose = self.rules.resolution.groups_loosely;
        self.log_on_top(|input| {
            RelationalOperator::Project(Box::new(Projection {
                input,
                input_columns,
                outputs: terms.outputs,
                grouping: terms.grouping,
                is_loose,
                having: terms.having,
                qualify: terms.qualify,
                others,
                place,
            }))
        });
        match &select.distinct {
            Distinct::No => {}
            Distinct::Rows => {
                self.log_on_top(|input| RelationalOperator::Distinct { input, place })
            }
            Distinct::On(keys) => self.log_on_top(|input| RelationalOperator::DistinctOn {
                input,
                is_ordered: tail.order_by.len() > keys.len(),
                place,
            }),
        }
        self.log_limit(tail, false);
    }

    /// Logs SKIP LOCKED and LIMIT. The rows are `already_ordered` in `(SELECT a FROM t ORDER BY a) LIMIT 3`.
    pub(crate) fn log_limit(&mut self, tail: &OrderAndLimit, already_ordered: bool) {
        if let Some(place) = tail.skips_locked {
            let what = "SKIP LOCKED";
            self.log_on_top(|input| RelationalOperator::Sample { input, what, place });
        }
        if let Some(count) = tail.limit.first() {
            self.log_on_top(|input| RelationalOperator::Limit {
                input,
                is_ordered: already_ordered || !tail.order_by.is_empty(),
                place: count.tokens.start,
            });
        }
    }

    /// Logs that the rows of the innermost query go into `columns` of a table, each with one of `values`.
    pub(crate) fn log_write(
        &mut self,
        mode: WriteMode,
        columns: Vec<QueryColumn>,
        values: &[QueryColumn],
        place: TokenIndex,
    ) {
        if !self.analysis.wants_refresh {
            return;
        }
        self.log_on_top(|input| RelationalOperator::Write {
            input,
            mode,
            values: values.iter().filter_map(|value| value.term).collect(),
            place,
        });
        let written = QueryRelation {
            operator: self.frame().logged.operator,
            ..QueryRelation::constant(columns)
        };
        self.analysis.log_written(&written);
    }

    /// Logs that the innermost query picks rows to update or delete.
    pub(crate) fn log_change(&mut self) {
        self.log_write(WriteMode::Change, Vec::new(), &[], 0);
    }

    /// Logs that the last write is an upsert if `table` merges rows with one key, as a StarRocks table may.
    pub(crate) fn log_upsert_if_keyed(&mut self, table: StoredId, place: TokenIndex) {
        let stored = self.analysis.trace.stored(table);
        let schema = &self.session.schema;
        let relation = || schema[schema.find_relation(stored)?].relation();
        if self.analysis.wants_refresh && relation().is_some_and(|relation| relation.merges_rows) {
            self.analysis.log_upsert(place);
        }
    }
}
