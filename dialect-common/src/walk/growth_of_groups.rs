//! Whether a GROUP BY can be merged: all its keys must be in the output, and all its aggregates must merge.

use hashbrown::HashSet;
use lineage_core::refresh::Operator;
use lineage_core::result::MergeFunction;
use lineage_core::scope::AliasRule;
use lineage_core::span::{Place, Text, Tokens};

use super::Walker;
use super::items::Outputs;
use crate::dialect::Nature;
use crate::lex::Kind;
use crate::syntax::{Expr, GroupBy, Item, Select, Spanned};

impl Walker<'_> {
    pub(super) fn grow_groups(&mut self, select: &Select, outputs: &Outputs, place: Place) {
        let (keys, has_sets) = match &select.group_by {
            Some(GroupBy::Keys(keys, sets)) => (&keys[..], sets.is_some()),
            _ => (&[][..], false),
        };
        let shown: HashSet<String> = select.items.iter().flat_map(|item| self.spellings(item)).collect();
        let hidden = keys.iter().find(|key| !self.is_shown(key, &shown, outputs)).map(|key| key.tokens.start);
        let group_place = keys.first().map_or(place, |key| key.tokens.start);
        let mut merges = vec![None; outputs.columns.len()];
        for (&position, &item) in outputs.folded.iter().zip(&outputs.folded_items) {
            let value = &select.items[item].value;
            merges[position] = self.merge_function(&value.expr);
            if merges[position].is_none() {
                return self.pass(Operator::Unmergeable, value.tokens.start);
            }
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

    /// The function that merges two values of `expr`, if it is just one aggregate that has one.
    fn merge_function(&self, expr: &Expr) -> Option<MergeFunction> {
        let Expr::Call(call) = expr else { return None };
        let Some(Nature::Merges(merge)) = self.nature(call).filter(|_| call.over.is_none()) else {
            return None;
        };
        (!call.is_distinct || merge.is_idempotent()).then_some(merge)
    }

    /// The texts by which a key can mean `item`. Two columns can have one source, so values cannot tell.
    fn spellings(&self, item: &Item) -> Vec<String> {
        let mut texts = vec![self.text(item.value.tokens)];
        if let Expr::Name(name) = item.value.expr {
            let column = self.text(Tokens { start: name.last(), end: name.last() + 1 });
            texts.push(if name.parts > 1 { column } else { format!(".{column}") });
        }
        texts
    }

    fn is_shown(&mut self, key: &Spanned, shown: &HashSet<String>, outputs: &Outputs) -> bool {
        match key.expr {
            Expr::Literal(_) => true,
            _ if shown.contains(&self.text(key.tokens)) => true,
            Expr::Name(name) if name.parts > 1 => shown
                .contains(&format!(".{}", self.text(Tokens { start: name.last(), end: name.last() + 1 }))),
            // An alias, unless a column of FROM wins the name.
            Expr::Name(name) => {
                let key = self.label(name.first).key;
                let is_column = self.scope.columns().iter().any(|column| column.name.key == key);
                !is_column && outputs.columns.iter().any(|column| column.name.key == key)
            }
            _ => false,
        }
    }

    /// Whether `condition` may name a select item, which may be an aggregate.
    pub(super) fn names_alias(&mut self, condition: &Spanned, select: &Select) -> bool {
        let aliases: HashSet<_> =
            select.items.iter().filter_map(|item| item.alias).map(|alias| self.label(alias).key).collect();
        let Tokens { start, end } = condition.tokens;
        self.rules.resolution.aliases_in_having != AliasRule::Hidden
            && (start..end).any(|place| {
                self.source.kind(place) == Kind::QuotedName || aliases.contains(&self.label(place).key)
            })
    }

    fn text(&self, tokens: Tokens) -> String {
        let mut text = String::new();
        self.source.write(tokens, &mut text);
        text
    }
}
