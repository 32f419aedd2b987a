//! Pairs columns by position, as set operations, INSERT and column lists do.

use crate::analysis::Analysis;
use crate::columns::{Presence, QueryColumn, Unknown};
use crate::diagnostics::Category;
use crate::refresh::TermKind;
use crate::result::EdgeKind;
use crate::span::TokenIndex;
use crate::symbol::Label;
use crate::trace::{Certainty, Input, NodeId, Part};

/// How many values a list of columns takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// One each, so that pairing can also start from the end.
    Exact,
    /// Fewer values than columns are fine: PostgreSQL's `INSERT INTO t VALUES (1)`.
    FewerValues,
    /// More values than columns are fine: PostgreSQL's `FROM t AS x (a)`.
    MoreValues,
}

/// A position that takes a value, or a run of such positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnSlot {
    /// One column.
    Known,
    /// Any number of unknown columns.
    Unknown(Unknown),
}

impl ColumnSlot {
    /// The slot of `column`.
    pub fn of(column: &QueryColumn) -> Self {
        column.unknown().map_or(Self::Known, Self::Unknown)
    }
}

impl Analysis {
    /// The value that each of `count` columns gets from `values`, as [`Analysis::pair_slots`] says.
    pub fn pair_by_position(
        &mut self,
        count: usize,
        values: &[QueryColumn],
        fit: Fit,
        place: TokenIndex,
    ) -> Vec<NodeId> {
        self.pair_slots(&vec![ColumnSlot::Known; count], values, fit, place)
    }

    /// The value that each of `slots` gets from `values`.
    ///
    /// Counts that differ are a `mismatch`. Where unknown columns hide the positions, no name is guessed:
    /// a slot gets an ordinal or every candidate, and there is an `unresolved`.
    ///
    /// ```sql
    /// INSERT INTO w (p, q, r, s) SELECT a, u.*, b FROM t, u     -- with the columns of u unknown
    /// ```
    ///
    /// Here p is paired with a from the front, and s with b from the end. That leaves q and r, which get the first
    /// and the second column of u.
    pub fn pair_slots(
        &mut self,
        slots: &[ColumnSlot],
        values: &[QueryColumn],
        fit: Fit,
        place: TokenIndex,
    ) -> Vec<NodeId> {
        let both_known = |&(slot, value): &(&ColumnSlot, &QueryColumn)| {
            *slot == ColumnSlot::Known && !value.is_unknown()
        };
        let front = slots.iter().zip(values).take_while(both_known).count();
        let mut paired: Vec<NodeId> = values[..front].iter().map(|value| value.value).collect();
        let open_slots = &slots[front..];
        let open_values = &values[front..];

        if all_known(open_slots) && !open_values.iter().any(QueryColumn::is_unknown) {
            let fits = match fit {
                Fit::Exact => slots.len() == values.len(),
                Fit::FewerValues => slots.len() >= values.len(),
                Fit::MoreValues => slots.len() <= values.len(),
            };
            if !fits {
                let message = format!(
                    "the column counts differ: {} and {}",
                    slots.len(),
                    values.len()
                );
                self.reject(Category::Mismatch, None, message, place);
            }
            paired.resize(slots.len(), NodeId::CONSTANT);
            return paired;
        }

        let from_end = open_slots.iter().rev().zip(open_values.iter().rev());
        let back = if fit == Fit::Exact {
            from_end.take_while(both_known).count()
        } else {
            0
        };
        let (open_values, last_values) = open_values.split_at(open_values.len() - back);
        paired.extend(self.pair_unknown(
            &open_slots[..open_slots.len() - back],
            open_values,
            place,
        ));
        paired.extend(last_values.iter().map(|value| value.value));
        paired
    }

    /// `columns` under the names of a column list, as in `FROM t AS x (p, q)`. Those past the list keep their own
    /// names if the `fit` allows that, and so do those that `*` leaves out.
    pub fn rename_columns(
        &mut self,
        columns: &[QueryColumn],
        names: &[Label],
        fit: Fit,
        place: TokenIndex,
    ) -> Vec<QueryColumn> {
        let (listed, unlisted): (Vec<QueryColumn>, Vec<QueryColumn>) =
            columns.iter().partition(|column| column.is_listed());
        let mut renamed: Vec<QueryColumn> = names
            .iter()
            .map(|&name| QueryColumn::local(name, NodeId::CONSTANT))
            .collect();
        let values = self.pair_by_position(names.len(), &listed, fit, place);
        let known = listed
            .iter()
            .take(names.len())
            .take_while(|column| !column.is_unknown())
            .count();
        for (position, (column, value)) in renamed.iter_mut().zip(values).enumerate() {
            column.value = value;
            if let Some(original) = listed[..known].get(position) {
                column.stored = original.stored;
                column.term = original.term;
                if matches!(original.presence, Presence::Scalar | Presence::Aliased) {
                    column.presence = original.presence;
                }
            } else {
                column.term = self.log_term(TermKind::Column, []);
            }
        }
        let partly_renamed = known < names.len();
        let kept = if fit == Fit::Exact {
            &[]
        } else {
            &listed[known..]
        };
        let rest = kept.iter().map(|&column| {
            if partly_renamed {
                column.disordered()
            } else {
                column
            }
        });
        renamed.extend(rest.chain(unlisted));
        renamed
    }

    /// Pairs what is left between the known columns at both ends, where a slot or a value is a run of unknown ones.
    fn pair_unknown(
        &mut self,
        slots: &[ColumnSlot],
        values: &[QueryColumn],
        place: TokenIndex,
    ) -> Vec<NodeId> {
        // In `SELECT t.*, a, u.* ... UNION SELECT t.*, b, u.* ...` the runs line up, however long they are.
        let same_run =
            |(slot, value): (&ColumnSlot, &QueryColumn)| match (*slot, ColumnSlot::of(value)) {
                (ColumnSlot::Known, ColumnSlot::Known) => true,
                (ColumnSlot::Unknown(slot), ColumnSlot::Unknown(value)) => {
                    slots.len() == 1 || (slot.owner.is_some() && slot == value)
                }
                _ => false,
            };
        if slots.len() == values.len() && slots.iter().zip(values).all(same_run) {
            return values.iter().map(|value| value.value).collect();
        }
        if slots.is_empty()
            || values
                .iter()
                .all(|value| self.trace.is_constant(value.value))
        {
            return vec![NodeId::CONSTANT; slots.len()];
        }
        let mut is_exact = false;
        let paired = match values {
            [
                QueryColumn {
                    value,
                    presence: Presence::Unknown(unknown),
                    ..
                },
            ] => {
                // Whatever its position, a function's column comes from the function's arguments.
                is_exact = unknown.owner.is_none() && !unknown.merged;
                let owner = unknown
                    .owner
                    .filter(|_| unknown.in_order && all_known(slots));
                let at = |ordinal| {
                    let Some(owner) = owner else { return *value };
                    let leaf = self.trace.leaf(owner, Part::Ordinal(ordinal));
                    self.trace.pick(*value, owner, leaf)
                };
                (0..slots.len() as u32).map(at).collect()
            }
            _ => {
                let candidate = |value: &QueryColumn| Input {
                    certainty: Certainty::Ambiguous,
                    ..Input::new(value.value, EdgeKind::Identity)
                };
                vec![self.trace.value(None, values.iter().map(candidate)); slots.len()]
            }
        };
        if !is_exact {
            let message = "columns cannot be paired by position, since those of a `*` are unknown";
            self.diagnose(Category::Unresolved, None, message.into(), place);
        }
        paired
    }
}

fn all_known(slots: &[ColumnSlot]) -> bool {
    slots.iter().all(|&slot| slot == ColumnSlot::Known)
}
