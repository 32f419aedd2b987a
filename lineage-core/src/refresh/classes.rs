//! The class of each input at one operator, and how the classes of two operators combine.

use std::cmp::Ordering;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::{OperatorId, RefreshRule, RefreshState};
use crate::result::{Hazard, MergeFunction};
use crate::span::TokenIndex;
use crate::trace::StoredId;

/// The most reasons that are kept for one input.
const MAX_REASONS: usize = 4;

/// What added rows do to the rows of one operator.
#[derive(Clone, Debug, Default)]
pub(super) struct Classes {
    pub inputs: BTreeMap<RowSource, InputClass>,
    /// What makes every input of the statement `recompute`, even one that is read in another part of it.
    pub statement_rule: Option<(RefreshRule, TokenIndex)>,
    /// The rows can change though no input does.
    pub is_volatile: bool,
    /// What is not deterministic, in the order of the text, each with what to call it in a message.
    pub hazards: BTreeSet<(TokenIndex, Hazard, String)>,
    /// After a fold, how each column merges.
    pub merges: Vec<MergeFunction>,
    pub shape: RowShape,
    /// Every input is marked as joined, which spares a long chain of joins a pass over them for each.
    all_are_joined: bool,
}

/// What is known of an operator's rows, whatever its inputs hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum RowShape {
    /// They are the rows of one table or query.
    #[default]
    Plain,
    /// They are the rows of a join, so that even `SELECT *` does not give those of one side.
    Joined,
    /// There is at most one, as in `SELECT count(*) FROM t`, so their order cannot matter.
    Single,
}

/// Something that rows can be added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RowSource {
    Stored(StoredId),
    /// A recursive CTE, within itself.
    WorkingTable(OperatorId),
}

/// How far one input has come through the rules.
#[derive(Clone, Debug)]
pub(super) struct InputClass {
    pub state: RefreshState,
    /// The rules that gave it this class, each with its place.
    pub reasons: Vec<(RefreshRule, TokenIndex)>,
    /// Some rows are there even if the input is empty, as those of another arm of a UNION ALL are.
    pub has_offset: bool,
    /// Its rows are combined with those of another input, and not only put beside them.
    pub is_joined: bool,
}

impl InputClass {
    pub const APPEND: Self = Self {
        state: RefreshState::Append,
        reasons: Vec::new(),
        has_offset: false,
        is_joined: false,
    };

    pub fn apply(&mut self, rule: RefreshRule, place: TokenIndex) {
        let state = rule.apply(self.state);
        if state.class() != self.state.class() {
            self.reasons.clear();
        }
        let would_suffice =
            state != RefreshState::Append && rule.apply(RefreshState::Append) == state;
        if state != self.state || would_suffice {
            self.add_reason((rule, place));
        }
        self.state = state;
    }

    /// Takes in `other`, which is a second way from the same input to the result.
    pub fn keep_weaker(&mut self, other: Self) {
        self.has_offset |= other.has_offset;
        self.is_joined |= other.is_joined;
        match other.state.cmp(&self.state) {
            Ordering::Greater => {
                self.state = other.state;
                self.reasons = other.reasons;
            }
            Ordering::Equal => {
                for reason in other.reasons {
                    self.add_reason(reason);
                }
            }
            Ordering::Less => {}
        }
    }

    fn add_reason(&mut self, reason: (RefreshRule, TokenIndex)) {
        if self.reasons.len() < MAX_REASONS && !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }
}

impl Classes {
    /// The rows of `sources`, as they are read.
    pub fn reading(sources: impl IntoIterator<Item = RowSource>) -> Self {
        let inputs = sources
            .into_iter()
            .map(|source| (source, InputClass::APPEND));
        Self {
            inputs: inputs.collect(),
            ..Self::default()
        }
    }

    /// Whether the rows are always the same, as those of `VALUES (1), (2)` are.
    pub fn is_constant(&self) -> bool {
        self.inputs.is_empty() && self.statement_rule.is_none() && self.hazards.is_empty()
    }

    /// What a copy of it, or a pass over it, costs against the limit `result_size`.
    pub fn cost(&self) -> usize {
        (self.inputs.len() + self.hazards.len() + self.merges.len()) / 4
    }

    /// Applies `rule` to every input under this operator.
    pub fn apply(&mut self, rule: RefreshRule, place: TokenIndex) {
        for input in self.inputs.values_mut() {
            input.apply(rule, place);
        }
    }

    /// Applies `rule` to every input of the whole statement.
    pub fn apply_to_statement(&mut self, rule: RefreshRule, place: TokenIndex) {
        self.statement_rule.get_or_insert((rule, place));
        self.is_volatile |= !matches!(rule, RefreshRule::Unmodelled | RefreshRule::Upsert);
    }

    /// Records that `what` is not deterministic.
    pub fn add_hazard(&mut self, hazard: Hazard, what: String, place: TokenIndex) {
        if hazard.is_volatile() {
            self.apply_to_statement(RefreshRule::Volatile, place);
        }
        self.hazards.insert((place, hazard, what));
    }

    /// Aggregates the rows, into columns that merge as `merges` says.
    pub fn fold(&mut self, merges: Vec<MergeFunction>, place: TokenIndex) {
        let counts = merges.iter().any(|merge| !merge.is_idempotent);
        for input in self.inputs.values_mut() {
            let rule = if counts && input.has_offset {
                RefreshRule::CountedTwice
            } else {
                RefreshRule::Fold
            };
            input.apply(rule, place);
        }
        self.merges = merges;
    }

    /// Combines each row with rows of `other`, as a join or a subquery does. An input of both meets itself.
    pub fn join(&mut self, mut other: Self, place: TokenIndex) {
        if !self.inputs.is_empty() && !other.inputs.is_empty() {
            self.mark_joined();
            other.mark_joined();
        }
        self.absorb(other, |input| input.apply(RefreshRule::Meeting, place));
    }

    /// Puts the rows of `arms` beside each other, as a union does.
    pub fn union(arms: Vec<Self>) -> Self {
        let arm_count = arms.len();
        let mut readers = BTreeMap::<RowSource, usize>::new();
        let mut all = Self::default();
        for arm in arms {
            for &source in arm.inputs.keys() {
                *readers.entry(source).or_default() += 1;
            }
            all.absorb(arm, |_| {});
        }
        for (source, input) in &mut all.inputs {
            input.has_offset |= readers[source] < arm_count;
        }
        all.all_are_joined = false;
        all
    }

    /// Ends a recursive CTE, which is only as good as its use of its own rows: with a LIMIT or an aggregate over
    /// them, a row that is added to any input can take a result back.
    pub fn end_recursion(&mut self, working_table: OperatorId, place: TokenIndex) {
        let Some(itself) = self.inputs.remove(&RowSource::WorkingTable(working_table)) else {
            return;
        };
        self.apply(RefreshRule::Recursion, place);
        if itself.state == RefreshState::Recompute {
            for input in self.inputs.values_mut() {
                input.keep_weaker(itself.clone());
            }
        }
    }

    /// Rows that are added to `part` are added to `whole` too, as a partition's are. If both are read, they meet.
    pub fn overlap(&mut self, part: StoredId, whole: StoredId) {
        let part = RowSource::Stored(part);
        let whole = RowSource::Stored(whole);
        if let Some(of_part) = self.inputs.get(&part)
            && let Some(of_whole) = self.inputs.get(&whole)
        {
            let mut both = of_part.clone();
            both.keep_weaker(of_whole.clone());
            both.apply(RefreshRule::Meeting, 0);
            self.inputs.insert(part, both.clone());
            self.inputs.insert(whole, both);
        }
    }

    fn mark_joined(&mut self) {
        if !self.all_are_joined {
            for input in self.inputs.values_mut() {
                input.is_joined = true;
            }
            self.all_are_joined = true;
        }
    }

    /// Adds all that `other` holds. `on_shared` is first called on each side of an input that both have.
    fn absorb(&mut self, other: Self, on_shared: impl Fn(&mut InputClass)) {
        if self.inputs.is_empty() {
            self.all_are_joined = other.all_are_joined;
        }
        self.statement_rule = self.statement_rule.or(other.statement_rule);
        self.is_volatile |= other.is_volatile;
        self.hazards.extend(other.hazards);
        for (source, mut theirs) in other.inputs {
            match self.inputs.entry(source) {
                Entry::Vacant(slot) => {
                    slot.insert(theirs);
                }
                Entry::Occupied(ours) => {
                    let ours = ours.into_mut();
                    on_shared(ours);
                    on_shared(&mut theirs);
                    ours.keep_weaker(theirs);
                }
            }
        }
    }
}
