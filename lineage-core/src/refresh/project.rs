//! Classes a select list, with its GROUP BY, HAVING and windows.

use hashbrown::HashSet;

use super::classes::{Classes, RowShape};
use super::classify::Classifier;
use super::evaluate::RowCalls;
use super::{
    CallRole, FunctionTraits, Grouping, PlacedTerm, Projection, RefreshRule, TermId, TermKind,
};
use crate::result::MergeFunction;
use crate::span::TokenIndex;

/// What a term of a grouped query depends on, besides the keys.
#[derive(Default)]
struct UngroupedUses {
    on_aggregate: bool,
    on_column: bool,
}

impl Classifier<'_> {
    pub fn project(&mut self, projection: &Projection) -> Classes {
        let mut classes = self.read(projection.input);
        self.budget.spend(classes.cost());

        let mut calls = RowCalls::default();
        // For each output, whether it calls an aggregate or a window function.
        let mut folds = Vec::with_capacity(projection.outputs.len());
        for output in &projection.outputs {
            let own = self.evaluate_values(&mut classes, &[output.term]);
            folds.push(own.has_aggregate || own.first_window.is_some());
            calls.add(own);
        }
        let keys = projection.grouping.iter().flat_map(|by| &by.keys);
        for clause in keys.chain(&projection.having).chain(&projection.qualify) {
            calls.add(self.evaluate_values(&mut classes, &[clause.term]));
        }
        calls.add(self.evaluate_values(&mut classes, &projection.others));

        let is_grouped = projection.grouping.is_some() || calls.has_aggregate;
        let is_one_group = is_grouped && projection.grouping.is_none();
        let keeps_rows = !is_grouped
            && !calls.has_set_returning
            && classes.shape != RowShape::Joined
            && self.outputs_are_inputs(projection);
        if !keeps_rows {
            classes.apply(RefreshRule::Map, projection.place);
        }
        if is_grouped {
            self.group(&mut classes, projection, &folds, calls);
        }
        if let Some(having) = projection.having {
            // A HAVING that needs no aggregate is a WHERE, on the rows or on the keys of their groups.
            let dependence = self.dependence(having.term, &HashSet::new(), &mut HashSet::new());
            if is_one_group || dependence.on_aggregate {
                classes.apply(RefreshRule::Having, having.place);
            } else if !is_grouped {
                classes.apply(RefreshRule::Filter, having.place);
            }
        }
        let qualify = projection.qualify.map(|qualify| qualify.place);
        if let Some(place) = calls.first_window.or(qualify) {
            classes.apply(RefreshRule::Window, place);
        }
        classes.shape = if is_one_group && !calls.has_set_returning {
            RowShape::Single
        } else {
            RowShape::Plain
        };
        classes
    }

    /// Whether the outputs are the columns of FROM in their order, as in `SELECT * FROM totals`.
    fn outputs_are_inputs(&self, projection: &Projection) -> bool {
        let canonical = |term: TermId| self.facts[term].canonical;
        let outputs = projection.outputs.iter();
        let inputs = projection.input_columns.iter();
        outputs
            .map(|output| Some(canonical(output.term)))
            .eq(inputs.map(|input| input.map(canonical)))
    }

    /// Groups can be merged if every key is an output, and every output is a key, follows from the keys, or is an
    /// aggregate that merges.
    ///
    /// ```sql
    /// SELECT t.a + 1, count(*) FROM t GROUP BY a + 1     -- merge: the key is the first output
    /// SELECT a, avg(b) FROM t GROUP BY a                 -- recompute: two means do not give the mean
    /// SELECT a, sum(c) FROM t GROUP BY a, b              -- recompute: rows cannot be matched without b
    /// SELECT a FROM t GROUP BY a, b                      -- grow: with no aggregate, no row is taken back
    /// ```
    fn group(
        &mut self,
        classes: &mut Classes,
        projection: &Projection,
        folds: &[bool],
        calls: RowCalls,
    ) {
        let keys = projection.grouping.as_ref().map_or(&[][..], |by| &by.keys);
        let mut merges = vec![MergeFunction::KEY; folds.len()];
        let mut plain_outputs = Vec::new();
        for (position, &output) in projection.outputs.iter().enumerate() {
            if !folds[position] {
                plain_outputs.push(output);
            } else if let Some(merge) = self.merge_function(output.term) {
                merges[position] = merge;
            } else {
                return classes.apply(RefreshRule::Unmergeable, output.place);
            }
        }
        if let Some(place) = self.first_ungrouped(&plain_outputs, keys, projection.is_loose) {
            return classes.apply(RefreshRule::Ungrouped, place);
        }
        if calls.has_set_returning {
            return classes.apply(RefreshRule::Unmodelled, projection.place);
        }
        let place = keys.first().map_or(projection.place, |key| key.place);
        if let Some(Grouping { has_sets: true, .. }) = projection.grouping {
            return classes.apply(RefreshRule::GroupingSets, place);
        }
        let shown = self.canonical_set(&projection.outputs);
        let hidden_key = keys.iter().find(|key| {
            let facts = self.facts[key.term];
            !facts.is_constant && !shown.contains(&facts.canonical)
        });
        match (hidden_key, folds.contains(&true)) {
            (Some(key), false) => classes.apply(RefreshRule::DistinctPart, key.place),
            (Some(key), true) => classes.apply(RefreshRule::FoldPart, key.place),
            (None, false) => classes.apply(RefreshRule::Distinct, place),
            (None, true) => classes.fold(merges, place),
        }
    }

    /// The function that merges two values of `term`, if that is just one aggregate that has one.
    fn merge_function(&self, term: TermId) -> Option<MergeFunction> {
        let TermKind::Call(call) = &self.log[term].kind else {
            return None;
        };
        let Some(FunctionTraits::Merges(merge)) = call.traits else {
            return None;
        };
        let is_window = matches!(call.role, CallRole::Window { .. });
        // `count(DISTINCT a)` would count a value that both parts have twice.
        let counts_twice = call.is_distinct && !merge.is_idempotent;
        (!is_window && !counts_twice).then_some(merge)
    }

    /// The place of the first of `outputs`, which call no aggregate, that may not follow from the `keys`.
    ///
    /// ```sql
    /// SELECT k, sum(a) AS s, s * 2 FROM t GROUP BY k     -- StarRocks: it names an aggregate
    /// SELECT k, a FROM t GROUP BY k                      -- MySQL, which `is_loose`: any a of the group
    /// ```
    fn first_ungrouped(
        &mut self,
        outputs: &[PlacedTerm],
        keys: &[PlacedTerm],
        is_loose: bool,
    ) -> Option<TokenIndex> {
        let keys = self.canonical_set(keys);
        // What an earlier output was made of has passed, so a chain of aliases is followed only once.
        let mut seen = HashSet::new();
        for output in outputs {
            let dependence = self.dependence(output.term, &keys, &mut seen);
            if dependence.on_aggregate || (is_loose && dependence.on_column) {
                return Some(output.place);
            }
        }
        None
    }

    /// What `root` depends on besides the canonical terms `keys`, also through aliases and subqueries. Terms
    /// that were `seen` before are passed over.
    fn dependence(
        &mut self,
        root: TermId,
        keys: &HashSet<TermId>,
        seen: &mut HashSet<TermId>,
    ) -> UngroupedUses {
        let mut dependence = UngroupedUses::default();
        let seen_before = seen.len();
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            if keys.contains(&self.facts[id].canonical) || !seen.insert(id) {
                continue;
            }
            let term = &self.log[id];
            match &term.kind {
                TermKind::Column | TermKind::ColumnNamed(_) | TermKind::Ambiguous => {
                    dependence.on_column = true;
                }
                TermKind::LaterAlias => dependence.on_aggregate = true,
                TermKind::Call(call)
                    if !matches!(call.role, CallRole::Scalar | CallRole::SetReturning) =>
                {
                    dependence.on_aggregate = true;
                }
                TermKind::Subquery(subquery) => {
                    pending.extend(self.correlated_names(subquery.first_term, id));
                }
                _ => pending.extend(&term.operands),
            }
        }
        self.budget.spend((seen.len() - seen_before) / 16);
        dependence
    }

    /// The names in a subquery, whose terms run from `first` up to `end`, that mean something outside it.
    fn correlated_names(&mut self, first: TermId, end: TermId) -> Vec<TermId> {
        let terms = first.index()..end.index();
        if !self.budget.spend(terms.len() / 16) {
            return Vec::new();
        }
        let is_correlated = |&id: &TermId| {
            matches!(self.log[id].kind, TermKind::Reference) && self.facts[id].oldest < first
        };
        terms.map(TermId::at).filter(is_correlated).collect()
    }

    fn canonical_set(&self, terms: &[PlacedTerm]) -> HashSet<TermId> {
        let canonical = |placed: &PlacedTerm| self.facts[placed.term].canonical;
        terms.iter().map(canonical).collect()
    }
}
