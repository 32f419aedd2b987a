//! Names the operators that the walk passes, for the refresh rules of the core.

use std::rc::Rc;

use lineage_core::columns::{QueryColumn, QueryRelation};
use lineage_core::join::Kept;
use lineage_core::refresh::{Growth, Operator};
use lineage_core::result::Hazard;
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::trace::StoredId;

use super::Walker;
use super::items::Outputs;
use crate::dialect::FunctionTraits;
use crate::syntax::{
    Call, Callee, Distinct, Expr, Join, OrderAndLimit, Query, Select, Shows, Spanned, Subquery,
    Window,
};

/// What it means for a row if an expression turns true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Polarity {
    /// The row is kept.
    Positive,
    /// The row goes.
    Negative,
    /// Anything: the expression is a value.
    #[default]
    Mixed,
}

impl Polarity {
    /// The polarity of the operands of `expr`, which has this one.
    pub fn within(self, expr: &Expr) -> Self {
        match expr {
            Expr::And(_) | Expr::Or(_) => self,
            Expr::Not(_) => self.flipped(),
            Expr::Chain(chain)
                if matches!(
                    chain.rest[..],
                    [(_, Expr::Subquery(Subquery::Any | Subquery::All, _))]
                ) =>
            {
                self
            }
            Expr::Like(like)
                if matches!(
                    like.pattern,
                    Expr::Subquery(Subquery::Any | Subquery::All, _)
                ) =>
            {
                self
            }
            _ => Self::Mixed,
        }
    }

    fn flipped(self) -> Self {
        match self {
            Self::Positive => Self::Negative,
            Self::Negative => Self::Positive,
            Self::Mixed => Self::Mixed,
        }
    }
}

impl Walker<'_> {
    /// Takes the inputs of the innermost query through `operator`.
    pub fn pass(&mut self, operator: Operator, place: TokenIndex) {
        self.frame().growth.pass(operator, place);
    }

    /// Takes every input of the statement through `operator`.
    pub(super) fn taint(&mut self, operator: Operator, place: TokenIndex) {
        if self.analysis.wants_refresh {
            self.frame().growth.taint(operator, place);
        }
    }

    pub(super) fn take_growth(&mut self) -> Option<Rc<Growth>> {
        self.frames
            .last_mut()
            .filter(|frame| !frame.growth.is_empty())
            .map(|frame| std::mem::take(&mut frame.growth).into())
    }

    /// The growth of only what `walk` reads.
    pub(super) fn apart(&mut self, walk: impl FnOnce(&mut Self)) -> Growth {
        let outer = std::mem::take(&mut self.frame().growth);
        walk(self);
        std::mem::replace(&mut self.frame().growth, outer)
    }

    /// Joins what the innermost query has read so far with `right`.
    pub(super) fn grow_join(&mut self, mut right: Growth, join: &Join) {
        let (place, left) = (join.table.place, &mut self.frame().growth);
        let inner = if join.displaces {
            Operator::Displacement
        } else {
            Operator::Membership
        };
        match (join.shows, join.kept) {
            (Shows::Left, _) => right.pass(inner, place),
            (Shows::Right, _) => left.pass(inner, place),
            _ if join.displaces => right.pass(inner, place),
            (_, Kept::Neither) => {}
            (_, Kept::Left) => right.pass(Operator::LeftPadding, place),
            (_, Kept::Right) => left.pass(Operator::RightPadding, place),
            (_, Kept::Both) => [&mut *left, &mut right]
                .into_iter()
                .for_each(|side| side.pass(Operator::FullPadding, place)),
        }
        left.meet(right, place);
    }

    /// `query`, which gives `relation`, is a subquery of this `form` whose truth has this `polarity`.
    pub(super) fn grow_subquery(
        &mut self,
        relation: &QueryRelation,
        query: &Query,
        form: Subquery,
        polarity: Polarity,
    ) {
        if !self.analysis.wants_refresh {
            return;
        }
        let (mut growth, place) = (self.analysis.growth_of(relation), query.place);
        match form {
            Subquery::Exists => growth.ignore_order(),
            Subquery::Array
                if query.tail.order_by.is_empty()
                    && !growth.is_empty()
                    && self.frame().unordered_array != Some(place) =>
            {
                growth.hazard(
                    Hazard::Order,
                    "an array of a query with no ORDER BY".into(),
                    place,
                )
            }
            _ => {}
        }
        let operator = match (
            form,
            if form == Subquery::All {
                polarity.flipped()
            } else {
                polarity
            },
        ) {
            (Subquery::Scalar | Subquery::Array, _) | (_, Polarity::Mixed) => Operator::Value,
            (_, Polarity::Positive) => Operator::Membership,
            (_, Polarity::Negative) => Operator::Negation,
        };
        growth.pass(operator, place);
        self.frame().growth.meet(growth, place);
    }

    /// What a call means for the query that it stands in.
    pub(super) fn grow_call(&mut self, call: &Call) {
        let (true, Callee::Written(name)) = (self.analysis.wants_refresh, call.callee) else {
            return;
        };
        let (place, function_traits) = (name.first, self.function_traits(call));
        let is_ordered = self.frame().unordered_array == Some(place)
            || !call.order_by.is_empty()
            || call
                .over
                .as_ref()
                .is_some_and(|window| self.is_ordered(window));
        let counts_rows = call.over.as_ref().is_some_and(|window| window.counts_rows);
        let shown = self.source.word(name.last());
        let frame = self.frame();
        frame.window = frame.window.or(call.over.as_ref().map(|_| place));
        match function_traits {
            None => frame.growth.taint(Operator::Unknown, place),
            Some(FunctionTraits::Hazard(hazard)) => {
                frame.growth.hazard(hazard, format!("{shown}()"), place)
            }
            Some(function_traits)
                if !is_ordered && (function_traits == FunctionTraits::Ordered || counts_rows) =>
            {
                frame
                    .growth
                    .hazard(Hazard::Order, format!("{shown}() with no ORDER BY"), place);
            }
            Some(FunctionTraits::IgnoresOrder) => {
                frame.unordered_array = match call.args.first() {
                    Some(Expr::Subquery(_, query)) => Some(query.place),
                    Some(Expr::Call(inner)) if inner.over.is_none() => inner.callee.place(),
                    _ => None,
                }
            }
            Some(_) => {}
        }
    }

    /// An aggregate whose arguments `gather` walks. With an outer query's columns, it may fold that query.
    pub(super) fn grow_aggregate(&mut self, place: TokenIndex, gather: impl FnOnce(&mut Self)) {
        let before = self.scope.correlations();
        gather(self);
        self.frame().aggregates += 1;
        if self.scope.correlations() > before {
            self.taint(Operator::Unmodelled, place);
        }
    }

    /// `'now'::timestamp` reads the clock, and `'now'::text` does not.
    pub(super) fn grow_cast(&mut self, literal: TokenIndex, data_type: Tokens) {
        let is_text = || {
            matches!(
                self.source.word(data_type.start),
                "text" | "varchar" | "char" | "character"
            )
        };
        if self.has_time_word(literal) && !is_text() {
            let shown = self.source.word(literal).into();
            self.frame().growth.hazard(Hazard::Clock, shown, literal);
        }
    }

    /// Whether `a > 'today'` reads the clock depends on the type of a.
    #[inline]
    pub(super) fn grow_literal(&mut self, literal: TokenIndex) {
        if self.has_time_word(literal) {
            self.taint(Operator::TimeWord, literal);
        }
    }

    /// Whether a literal could be a date such as `'yesterday 10:00'`.
    #[inline]
    fn has_time_word(&self, literal: TokenIndex) -> bool {
        self.analysis.wants_refresh && {
            let mut words = self
                .source
                .word(literal)
                .split(|c: char| !c.is_alphabetic())
                .filter(|word| !word.is_empty());
            let is_time = |word: &str| {
                self.rules
                    .resolution
                    .time_words
                    .iter()
                    .any(|other| word.eq_ignore_ascii_case(other))
            };
            words.next().is_some_and(is_time)
        }
    }

    /// The operators of a SELECT, once all its clauses are walked. `having_folds` if HAVING holds an aggregate.
    pub(super) fn grow_select(
        &mut self,
        select: &Select,
        outputs: &Outputs,
        having_folds: bool,
        tail: &OrderAndLimit,
    ) {
        if !self.analysis.wants_refresh {
            return;
        }
        let place = select
            .items
            .first()
            .map_or(0, |item| item.value.tokens.start);
        select
            .filter
            .iter()
            .chain(&select.qualify)
            .for_each(|filter| self.pass(Operator::Filter, filter.tokens.start));
        let is_grouped = select.group_by.is_some() || self.frame().aggregates > 0;
        if is_grouped || !self.passes_through(select, &outputs.columns) {
            self.pass(Operator::Map, place);
        }
        if is_grouped {
            self.grow_groups(select, outputs, place);
        }
        if let Some(having) = &select.having {
            // Any other condition is a WHERE, on the rows or on their keys.
            if having_folds
                || self.names_aggregate(having, outputs, self.rules.resolution.aliases_in_having)
                || (is_grouped && select.group_by.is_none())
            {
                self.pass(Operator::Having, having.tokens.start);
            } else if !is_grouped {
                self.pass(Operator::Filter, having.tokens.start);
            }
        }
        if let Some(window) = self.frame().window {
            self.pass(Operator::Window, window);
        }
        match &select.distinct {
            Distinct::No => {}
            Distinct::Rows => self.pass(Operator::Distinct, place),
            Distinct::On(keys) => self.grow_limit(
                "DISTINCT ON with no ORDER BY beyond its keys",
                tail.order_by.len() > keys.len(),
                place,
            ),
        }
    }

    /// The innermost query writes `columns`. The rules know a write that `only_adds` the rows of its query.
    pub(super) fn end_write(
        &mut self,
        columns: Vec<QueryColumn>,
        only_adds: bool,
        place: TokenIndex,
    ) {
        if self.analysis.wants_refresh {
            if !only_adds {
                self.frame().growth.taint(Operator::Unmodelled, place);
            }
            let model = QueryRelation {
                growth: self.take_growth(),
                ..QueryRelation::constant(columns)
            };
            self.analysis.set_model(&model);
        }
    }

    /// The statement's model goes into `table`, by a write that may be an upsert.
    pub(super) fn grow_write(&mut self, table: StoredId, is_upsert: bool, place: TokenIndex) {
        if self.analysis.wants_refresh
            && (is_upsert
                || self
                    .definitions
                    .family
                    .merges_rows(self.analysis.trace.stored(table)))
        {
            self.analysis.taint_model(Operator::Upsert, place);
        }
    }

    /// The clauses after a query, whose rows may be `in_order` without them.
    pub(super) fn grow_tail(&mut self, tail: &OrderAndLimit, in_order: bool) {
        if let Some(place) = tail.skips_locked.filter(|_| self.analysis.wants_refresh) {
            self.frame()
                .growth
                .hazard(Hazard::Chance, "SKIP LOCKED".into(), place);
        }
        if let Some(count) = tail.limit.first() {
            self.grow_limit(
                "LIMIT with no ORDER BY",
                in_order || !tail.order_by.is_empty(),
                count.tokens.start,
            );
        }
    }

    /// Something that keeps only some of the rows, which are the first if it `is_ordered`.
    fn grow_limit(&mut self, what: &str, is_ordered: bool, place: TokenIndex) {
        let growth = &mut self.frame().growth;
        if !is_ordered && !growth.is_empty() {
            growth.hazard(Hazard::Order, what.into(), place);
        }
        growth.pass(Operator::Limit, place);
    }

    pub(super) fn is_ordered(&self, window: &Window) -> bool {
        let ordered = self.frames.last().map(|frame| &frame.ordered_windows);
        window.is_ordered
            || window
                .base
                .zip(ordered)
                .is_some_and(|(base, ordered)| ordered.contains(self.source.word(base)))
    }

    pub(super) fn function_traits(&self, call: &Call) -> Option<FunctionTraits> {
        let Callee::Written(name) = call.callee else {
            return Some(FunctionTraits::Pure);
        };
        // A script can overload a built-in name.
        let is_own = self.source.with_parts(name, |parts| {
            self.definitions
                .own_routine(parts, call.args.len())
                .is_some()
        });
        let word = self.built_in_name(name).filter(|_| !is_own)?;
        FunctionTraits::standard(word)
            .or_else(|| self.dialect.function_traits(word, call.args.len()))
    }

    /// Whether the output is the one table of FROM, with the same columns in the same order.
    fn passes_through(&mut self, select: &Select, outputs: &[QueryColumn]) -> bool {
        let is_plain = select.items.iter().all(|item| {
            matches!(item.value.expr, Expr::Name(_) | Expr::Star(_)) && item.excluded.is_empty()
        });
        let names = |value: &Spanned| {
            if let Expr::Name(name) = value.expr {
                Some(name.last())
            } else {
                None
            }
        };
        let written: Vec<_> = select
            .items
            .iter()
            .filter_map(|item| names(&item.value))
            .map(|name| self.label(name).key)
            .collect();
        let inputs = self
            .scope
            .columns()
            .iter()
            .filter(|column| column.is_listed())
            .map(|column| column.name.key);
        let is_same = if written.is_empty() {
            inputs.count() == outputs.len()
        } else {
            written.len() == outputs.len() && inputs.eq(written)
        };
        is_plain && is_same && self.frame().tables == 1
    }
}
