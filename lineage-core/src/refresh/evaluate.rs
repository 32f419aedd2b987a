//! What the subqueries, calls, variables and strings in a term do to the classes of the query that computes it.

use super::classes::Classes;
use super::classify::Classifier;
use super::{
    CallRole, CallTerm, FunctionTraits, RefreshRule, SubqueryTerm, SubqueryUse, TermId, TermKind,
};
use crate::result::Hazard;
use crate::span::TokenIndex;

/// What it means for a row if a term turns true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Polarity {
    /// The row is kept: `WHERE term`.
    Positive,
    /// The row goes: `WHERE NOT term`.
    Negative,
    /// Anything, since the term is a value: `SELECT term`, `WHERE (term) IS NULL`.
    Mixed,
}

impl Polarity {
    fn negated(self) -> Self {
        match self {
            Self::Positive => Self::Negative,
            Self::Negative => Self::Positive,
            Self::Mixed => Self::Mixed,
        }
    }
}

/// The calls in some terms that are about more than one row. Those within a subquery are the subquery's own.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RowCalls {
    pub has_aggregate: bool,
    pub has_set_returning: bool,
    pub first_window: Option<TokenIndex>,
}

impl RowCalls {
    pub fn add(&mut self, other: Self) {
        self.has_aggregate |= other.has_aggregate;
        self.has_set_returning |= other.has_set_returning;
        self.first_window = self.first_window.or(other.first_window);
    }
}

/// A term that is yet to be evaluated, with what the term around it makes of it.
#[derive(Clone, Copy)]
struct Operand {
    term: TermId,
    polarity: Polarity,
    /// It is an array whose order does not matter, as the argument in `array_sort(array_agg(a))` is.
    is_any_order: bool,
}

impl Classifier<'_> {
    /// As [`Classifier::evaluate`], for terms that are values and no conditions.
    pub fn evaluate_values(&mut self, classes: &mut Classes, terms: &[TermId]) -> RowCalls {
        let mut calls = RowCalls::default();
        for &term in terms {
            calls.add(self.evaluate(classes, term, Polarity::Mixed));
        }
        calls
    }

    /// Computes `root` for each of the rows that have these `classes`.
    ///
    /// The polarity passes through AND and OR, turns at NOT, and is lost at anything else:
    ///
    /// ```sql
    /// WHERE k IN (SELECT k FROM u)                      -- positive: rows of u only add rows
    ///   AND NOT (a = 1 OR EXISTS (SELECT 1 FROM v))     -- negative: rows of v take rows back
    ///   AND (k IN (SELECT k FROM w)) IS NULL            -- mixed: rows of w may do either
    /// ```
    pub fn evaluate(
        &mut self,
        classes: &mut Classes,
        root: TermId,
        polarity: Polarity,
    ) -> RowCalls {
        let mut calls = RowCalls::default();
        let mut pending = vec![Operand {
            term: root,
            polarity,
            is_any_order: false,
        }];
        while let Some(operand) = pending.pop() {
            let term = &self.log[operand.term];
            self.read_as_dates(classes, self.facts.time_words_read_by(operand.term));
            match &term.kind {
                TermKind::Variable(place) => {
                    classes.apply_to_statement(RefreshRule::Variable, *place);
                }
                TermKind::Call(call) => calls.add(self.call(classes, call, operand)),
                TermKind::Subquery(subquery) => self.subquery(classes, subquery, operand),
                _ => {}
            }
            if !term.kind.computes_operands() {
                continue;
            }
            let ignores_order = matches!(&term.kind, TermKind::Call(call)
                if call.traits == Some(FunctionTraits::IgnoresOrder));
            for (index, &inner) in term.operands.iter().enumerate().rev() {
                let polarity = match term.kind {
                    TermKind::And | TermKind::Or => operand.polarity,
                    TermKind::Not => operand.polarity.negated(),
                    TermKind::Quantified if index + 1 == term.operands.len() => operand.polarity,
                    _ => Polarity::Mixed,
                };
                pending.push(Operand {
                    term: inner,
                    polarity,
                    is_any_order: ignores_order && index == 0,
                });
            }
        }
        calls
    }

    /// Records that `strings`, each of which has a time word, may be read as dates.
    pub fn read_as_dates(&self, classes: &mut Classes, strings: Vec<TermId>) {
        for string in strings {
            if let TermKind::String {
                time_word: Some(word),
                place,
                ..
            } = self.log[string].kind
            {
                classes.add_hazard(Hazard::Clock, format!("'{word}'"), place);
            }
        }
    }

    fn call(&mut self, classes: &mut Classes, call: &CallTerm, operand: Operand) -> RowCalls {
        let name = self.symbols.get(call.name);
        let depends_on_order = match call.role {
            CallRole::Window { counts_rows } => {
                counts_rows || call.traits == Some(FunctionTraits::Ordered)
            }
            _ => call.traits == Some(FunctionTraits::Ordered) && !operand.is_any_order,
        };
        match call.traits {
            None if call.body.is_none() => {
                classes.apply_to_statement(RefreshRule::Unknown, call.place);
            }
            Some(FunctionTraits::Hazard(hazard)) => {
                classes.add_hazard(hazard, format!("{name}()"), call.place);
            }
            _ if depends_on_order && !call.is_ordered => {
                let what = format!("{name}() with no ORDER BY");
                classes.add_hazard(Hazard::Order, what, call.place);
            }
            _ => {}
        }
        if call.body.is_some() {
            classes.join(self.read(call.body), call.place);
        }
        if call.role == CallRole::OuterAggregate {
            classes.apply_to_statement(RefreshRule::Unmodelled, call.place);
        }
        RowCalls {
            has_aggregate: matches!(call.role, CallRole::Aggregate | CallRole::OuterAggregate),
            has_set_returning: call.role == CallRole::SetReturning,
            first_window: matches!(call.role, CallRole::Window { .. }).then_some(call.place),
        }
    }

    fn subquery(&mut self, classes: &mut Classes, subquery: &SubqueryTerm, operand: Operand) {
        let mut inner = self.read(subquery.query);
        self.budget.spend(inner.cost());
        match subquery.usage {
            // Which rows an unordered LIMIT keeps does not change whether there is one.
            SubqueryUse::Exists => inner.hazards.retain(|(_, hazard, _)| hazard.is_volatile()),
            SubqueryUse::Array
                if !subquery.is_ordered && !operand.is_any_order && !inner.is_constant() =>
            {
                let what = "an array of a query with no ORDER BY";
                inner.add_hazard(Hazard::Order, what.into(), subquery.place);
            }
            _ => {}
        }
        // A row that is added to the subquery can only turn EXISTS and ANY true, and ALL false.
        let polarity = match subquery.usage {
            SubqueryUse::Exists | SubqueryUse::Any => operand.polarity,
            SubqueryUse::All => operand.polarity.negated(),
            SubqueryUse::Scalar | SubqueryUse::Array => Polarity::Mixed,
        };
        let rule = match polarity {
            Polarity::Positive => RefreshRule::Membership,
            Polarity::Negative => RefreshRule::Negation,
            Polarity::Mixed => RefreshRule::Value,
        };
        inner.apply(rule, subquery.place);
        classes.join(inner, subquery.place);
    }
}
