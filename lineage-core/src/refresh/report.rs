//! Turns the classes of a statement into a [`Refresh`].

use hashbrown::HashMap;

use super::classes::{Classes, InputClass, RowSource};
use super::classify::classify;
use super::{RefreshRule, RefreshState};
use crate::analysis::Analysis;
use crate::name::RelationName;
use crate::result::{
    MergeFunction, MergedColumn, Nondeterminism, Reason, Refresh, RefreshClass, RefreshInput,
};
use crate::routine::Effect;
use crate::span::{Spans, Text};
use crate::trace::StoredId;

impl Analysis {
    /// The refresh classes of the relations that the statement `reads`.
    ///
    /// `overlaps` pairs each partition or child table with a table that also has its rows. A statement that
    /// `has_several_targets` writes two relations, or writes one and is a query, and so has no guarantee.
    pub(crate) fn refresh(
        &mut self,
        reads: &[RelationName],
        overlaps: &[(StoredId, StoredId)],
        has_several_targets: bool,
        text: &dyn Text,
    ) -> Refresh {
        let mut classes = classify(&self.log, &self.trace.symbols, &mut self.budget);
        if has_several_targets {
            classes.apply_to_statement(RefreshRule::Unmodelled, 0);
        }
        for &(part, whole) in overlaps {
            classes.overlap(part, whole);
        }
        let inputs = self.classes_by_name(&classes, reads);

        let reasons = inputs.iter().flat_map(|input| &input.reasons);
        let reason_places = reasons.map(|&(_, place)| place);
        let hazard_places = classes.hazards.iter().map(|&(place, ..)| place);
        let spans = Spans::of(reason_places.chain(hazard_places), text);

        let mut refresh = Refresh {
            volatile: classes.is_volatile,
            ..Refresh::default()
        };
        for (relation, input) in reads.iter().zip(&inputs) {
            let class = input.state.class();
            refresh.inputs.push(RefreshInput {
                relation: relation.clone(),
                class,
                reasons: reasons_of(relation, input, &spans),
                merge: self.merged_columns(input.state, &classes.merges),
                offset: input.has_offset && class == RefreshClass::Append,
                joined: input.is_joined,
            });
        }
        for (place, kind, what) in &classes.hazards {
            refresh.nondeterminism.push(Nondeterminism {
                kind: *kind,
                message: format!("{what} {}", kind.consequence()),
                span: spans.get(*place),
            });
        }
        refresh
    }

    /// Tells the callers of a body what in this statement of it is not deterministic.
    pub(crate) fn note_hazards(&mut self, effect: &mut Effect) {
        let classes = classify(&self.log, &self.trace.symbols, &mut self.budget);
        effect.is_opaque = matches!(classes.statement_rule, Some((RefreshRule::Unknown, _)));
        for (_, hazard, what) in classes.hazards {
            effect.hazards.push((hazard, what));
        }
    }

    /// The class of each of `reads`. One that the log does not lead to, as the target of an UPDATE, is `recompute`.
    fn classes_by_name(&self, classes: &Classes, reads: &[RelationName]) -> Vec<InputClass> {
        // A temporary table and a permanent one can have the same name.
        let mut by_name: HashMap<&RelationName, InputClass> = HashMap::new();
        for (source, input) in &classes.inputs {
            if let RowSource::Stored(id) = *source {
                let kept = by_name.entry(&self.trace.stored(id).name);
                kept.or_insert(InputClass::APPEND)
                    .keep_weaker(input.clone());
            }
        }
        // In `CREATE VIEW v (a, b, n) AS SELECT u.*, count(*) ...` with the columns of u unknown, the fold has
        // two columns and the view three.
        let width = self.log.sinks.first().map_or(0, |sink| sink.columns.len());
        let knows_every_column = classes.merges.len() == width;

        let mut inputs = Vec::with_capacity(reads.len());
        for name in reads {
            let found = by_name.remove(name);
            let is_missing = found.is_none();
            let mut input = found.unwrap_or(InputClass::APPEND);
            if is_missing {
                input.apply(RefreshRule::Unmodelled, 0);
            }
            if let Some((rule, place)) = classes.statement_rule {
                input.apply(rule, place);
            }
            if input.state == RefreshState::Fold && !knows_every_column {
                input.apply(RefreshRule::Unmodelled, 0);
            }
            inputs.push(input);
        }
        inputs
    }

    /// How each output column merges for an input in this `state`. After a DISTINCT, every column is a key.
    fn merged_columns(&self, state: RefreshState, merges: &[MergeFunction]) -> Vec<MergedColumn> {
        let mut columns = Vec::new();
        let names = self.log.sinks.first().map_or(&[][..], |sink| &sink.columns);
        for (position, &name) in names.iter().enumerate() {
            let merge = match state {
                RefreshState::Set => MergeFunction::KEY,
                RefreshState::Fold => merges[position],
                _ => break,
            };
            columns.push(MergedColumn {
                column: self.trace.symbols.get(name).into(),
                function: merge.name.into(),
                idempotent: merge.is_idempotent,
            });
        }
        columns
    }
}

fn reasons_of(relation: &RelationName, input: &InputClass, spans: &Spans) -> Vec<Reason> {
    let table = relation.table();
    let mut reasons = Vec::with_capacity(input.reasons.len());
    for &(rule, place) in &input.reasons {
        let span = spans.get(place);
        let message = format!("{table} {} at line {}", rule.reason(), span.line);
        reasons.push(Reason { message, span });
    }
    reasons
}
