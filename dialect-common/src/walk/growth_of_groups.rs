//! Whether a GROUP BY can be merged: all its keys must be in the output, and all its aggregates must merge.

use hashbrown::{HashMap, HashSet};
use lineage_core::refresh::Operator;
use lineage_core::result::MergeFunction;
use lineage_core::scope::AliasRule;
use lineage_core::span::{TokenIndex, Tokens};
use lineage_core::symbol::Symbol;
use lineage_core::trace::NodeId;

use super::Walker;
use super::items::Outputs;
use crate::dialect::FunctionTraits;
use crate::lex::TokenKind;
use crate::syntax::{Expr, GroupBy, Select, Spanned};

/// The positions of the outputs, by the texts that a key can mean them with. Two columns can have one source, so
/// their values cannot tell.
type Spellings = HashMap<String, usize>;

impl Walker<'_> {
    pub(super) fn grow_groups(&mut self, select: &Select, outputs: &Outputs, place: TokenIndex) {
        let (keys, has_sets) = match &select.group_by {
            Some(GroupBy::Keys(keys, sets)) => (&keys[..], sets.is_some()),
            _ => (&[][..], false),
        };
        let spellings = self.spellings(select, outputs);
        let shown: Vec<Option<NodeId>> = keys
            .iter()
            .map(|key| self.shown_value(key, &spellings, select, outputs))
            .collect();
        let hidden = keys
            .iter()
            .zip(&shown)
            .find(|(_, value)| value.is_none())
            .map(|(key, _)| key.tokens.start);
        let group_place = keys.first().map_or(place, |key| key.tokens.start);
        let mut merges = vec![None; outputs.columns.len()];
        for &position in &outputs.folded {
            let value = &select.items[outputs.items[position]].value;
            merges[position] = self.merge_function(&value.expr);
            if merges[position].is_none() {
                return self.pass(Operator::Unmergeable, value.tokens.start);
            }
        }
        if let Some(item) = self.ungrouped(select, outputs, shown.into_iter().flatten().collect()) {
            return self.pass(Operator::Ungrouped, item);
        }
        match (hidden, outputs.folded.is_empty()) {
            _ if self.frame().expands => self.pass(Operator::Unmodelled, place),
            _ if has_sets => self.pass(Operator::GroupingSets, group_place),
            (Some(key), true) => self.pass(Operator::DistinctPart, key),
            (Some(key), false) => self.pass(Operator::FoldPart, key),
            (None, true) => self.pass(Operator::Distinct, group_place),
            (None, false) => self.frame().growth.fold(merges, group_place),
        }
    }

    /// Whether `value`, which sees aliases by this `rule`, may name an output that is an aggregate.
    pub(super) fn names_aggregate(
        &mut self,
        value: &Spanned,
        outputs: &Outputs,
        rule: AliasRule,
    ) -> bool {
        rule != AliasRule::Hidden && self.has_word(value.tokens, &outputs.folded_names())
    }

    /// The first item that is no aggregate, and yet may not follow from the values of the `keys`.
    fn ungrouped(
        &mut self,
        select: &Select,
        outputs: &Outputs,
        mut keys: HashSet<NodeId>,
    ) -> Option<TokenIndex> {
        let rules = &self.rules.resolution;
        let aliases = if rules.aliases_in_select == AliasRule::Hidden {
            HashSet::new()
        } else {
            outputs.folded_names()
        };
        keys.insert(self.analysis.constant_source());
        let unfolded = (0..outputs.columns.len())
            .filter(|position| outputs.folded.binary_search(position).is_err());
        unfolded
            .map(|position| {
                (
                    outputs.columns[position].value,
                    select.items[outputs.items[position]].value.tokens,
                )
            })
            .find_map(|(value, tokens)| {
                let is_loose = rules.groups_loosely
                    && !self
                        .analysis
                        .trace
                        .follows_from(value, |node| keys.contains(&node));
                (is_loose || (!keys.contains(&value) && self.has_word(tokens, &aliases)))
                    .then_some(tokens.start)
            })
    }

    /// The function that merges two values of `expr`, if it is just one aggregate that has one.
    fn merge_function(&self, expr: &Expr) -> Option<MergeFunction> {
        let Expr::Call(call) = expr else { return None };
        let Some(FunctionTraits::Merges(merge)) =
            self.function_traits(call).filter(|_| call.over.is_none())
        else {
            return None;
        };
        (!call.is_distinct || merge.is_idempotent()).then_some(merge)
    }

    fn spellings(&mut self, select: &Select, outputs: &Outputs) -> Spellings {
        let mut spellings = Spellings::new();
        for (position, &item) in outputs.items.iter().enumerate() {
            let value = &select.items[item].value;
            spellings.insert(self.source.rendered(value.tokens), position);
            // After `t LEFT JOIN u USING (a)`, a is not u.a.
            if let (Expr::Name(name), false) = (&value.expr, self.frame().merges_columns) {
                let column = self.source.rendered(Tokens {
                    start: name.last(),
                    end: name.last() + 1,
                });
                spellings.insert(
                    if name.parts > 1 {
                        column
                    } else {
                        format!(".{column}")
                    },
                    position,
                );
            }
        }
        spellings
    }

    /// The value of the output that is `key`, if one is.
    fn shown_value(
        &mut self,
        key: &Spanned,
        spellings: &Spellings,
        select: &Select,
        outputs: &Outputs,
    ) -> Option<NodeId> {
        let text = self.source.rendered(key.tokens);
        let position = match key.expr {
            Expr::Literal(place) => {
                let ordinal = self.source.word(place).parse().unwrap_or(0_usize);
                return Some(
                    outputs
                        .columns
                        .get(ordinal.wrapping_sub(1))
                        .map_or(NodeId::CONSTANT, |column| column.value),
                );
            }
            _ if spellings.contains_key(&text) => spellings[&text],
            Expr::Name(name) if name.parts > 1 => *spellings.get(&format!(
                ".{}",
                self.source.rendered(Tokens {
                    start: name.last(),
                    end: name.last() + 1
                })
            ))?,
            Expr::Name(name) => {
                let key = self.label(name.first).key;
                let position = outputs
                    .columns
                    .iter()
                    .position(|column| column.name.key == key)?;
                let value = &select.items[outputs.items[position]].value;
                // A column of FROM wins the name. In `abs(a) AS a`, there is one even if it is not known.
                let is_column = self
                    .scope
                    .columns()
                    .iter()
                    .any(|column| column.name.key == key)
                    || self.has_word(value.tokens, &[key].into());
                let is_star = matches!(value.expr, Expr::Star(_)) && !self.frame().merges_columns;
                (is_star || !is_column).then_some(position)?
            }
            _ => return None,
        };
        Some(outputs.columns[position].value)
    }

    /// Whether one of `tokens`, other than a function's name, could be a column with one of these `names`.
    fn has_word(&mut self, tokens: Tokens, names: &HashSet<Symbol>) -> bool {
        !names.is_empty()
            && (tokens.start..tokens.end).any(|place| {
                matches!(
                    self.source.kind(place),
                    TokenKind::Word | TokenKind::QuotedName
                ) && self.source.word(place + 1) != "("
                    && names.contains(&self.label(place).key)
            })
    }
}
