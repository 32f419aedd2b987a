//! How far each input of a relation has come through the rules.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::{Operator, State};
use crate::name::RelationName;
use crate::result::{
    Hazard, MergeFunction, MergedColumn, Nondeterminism, Reason, Refresh, RefreshClass,
    RefreshInput,
};
use crate::span::{Text, TokenIndex};
use crate::trace::{StoredId, Trace};

/// The most reasons that are kept for one input.
const MAX_REASONS: usize = 4;

/// What added rows do to one relation of a query. It stays empty unless refresh classes are asked for.
#[derive(Clone, Debug, Default)]
pub struct Growth {
    inputs: BTreeMap<Source, Path>,
    /// What makes every input of the statement `recompute`, wherever in it that is read.
    taint: Option<(Operator, TokenIndex)>,
    /// The result can change though no input does.
    is_volatile: bool,
    /// Every input is marked as joined, which spares a long chain of joins a pass for each.
    is_joined: bool,
    hazards: BTreeSet<(TokenIndex, Hazard, String)>,
    /// After a fold, how each column merges, or `None` for a key.
    merges: Vec<Option<MergeFunction>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Stored(StoredId),
    /// A recursive CTE, within itself.
    Itself(usize),
}

#[derive(Clone, Debug)]
struct Path {
    state: State,
    reasons: Vec<(Operator, TokenIndex)>,
    /// Some rows are there even if the input is empty, as those of another arm of a UNION ALL are.
    has_offset: bool,
    /// Its rows are combined with those of another input, and not only put beside them.
    is_joined: bool,
}

impl Path {
    const START: Self = Self {
        state: State::Append,
        reasons: Vec::new(),
        has_offset: false,
        is_joined: false,
    };

    fn pass(&mut self, operator: Operator, place: TokenIndex) {
        let state = operator.apply(self.state);
        if state.class() != self.state.class() {
            self.reasons.clear();
        }
        let is_cause = state != self.state
            || (state != State::Append && operator.apply(State::Append) == state);
        self.note(is_cause.then_some((operator, place)));
        self.state = state;
    }

    fn keep_weaker(&mut self, other: Self) {
        let (has_offset, is_joined) = (
            self.has_offset || other.has_offset,
            self.is_joined || other.is_joined,
        );
        match other.state.cmp(&self.state) {
            Ordering::Greater => *self = other,
            Ordering::Equal => self.note(other.reasons),
            Ordering::Less => {}
        }
        (self.has_offset, self.is_joined) = (has_offset, is_joined);
    }

    fn note(&mut self, reasons: impl IntoIterator<Item = (Operator, TokenIndex)>) {
        for reason in reasons {
            if self.reasons.len() < MAX_REASONS && !self.reasons.contains(&reason) {
                self.reasons.push(reason);
            }
        }
    }
}

impl Growth {
    /// A stored relation, as it is read.
    pub fn of(relation: StoredId) -> Self {
        Self {
            inputs: [(Source::Stored(relation), Path::START)].into(),
            ..Self::default()
        }
    }

    /// The recursive CTE with this number, as it reads itself.
    pub fn of_recursion(cte: usize) -> Self {
        Self {
            inputs: [(Source::Itself(cte), Path::START)].into(),
            ..Self::default()
        }
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.taint.is_none() && self.hazards.is_empty()
    }

    /// How much it holds.
    pub fn size(&self) -> usize {
        self.inputs.len() + self.hazards.len() + self.merges.len()
    }

    /// Takes every input through `operator`, which stands at `place`.
    #[inline]
    pub fn pass(&mut self, operator: Operator, place: TokenIndex) {
        if !self.inputs.is_empty() {
            self.inputs
                .values_mut()
                .for_each(|path| path.pass(operator, place));
        }
    }

    /// Takes every input through a fold whose columns merge as `merges` says.
    pub fn fold(&mut self, merges: Vec<Option<MergeFunction>>, place: TokenIndex) {
        let counts = merges.iter().flatten().any(|merge| !merge.is_idempotent);
        for path in self.inputs.values_mut() {
            path.pass(
                if counts && path.has_offset {
                    Operator::CountedTwice
                } else {
                    Operator::Fold
                },
                place,
            );
        }
        self.merges = merges;
    }

    /// Combines the rows of two relations, as a join does. An input of both meets itself.
    pub fn meet(&mut self, mut other: Self, place: TokenIndex) {
        if !self.inputs.is_empty() && !other.inputs.is_empty() {
            for side in [&mut *self, &mut other]
                .into_iter()
                .filter(|side| !side.is_joined)
            {
                side.inputs
                    .values_mut()
                    .for_each(|path| path.is_joined = true);
                side.is_joined = true;
            }
        }
        self.combine(other, |path| path.pass(Operator::Meeting, place));
    }

    /// Puts the rows of several relations together, as a union does.
    pub fn unite(arms: Vec<Self>) -> Self {
        let (mut all, count, mut readers) = (
            Self::default(),
            arms.len(),
            BTreeMap::<Source, usize>::new(),
        );
        for arm in arms {
            arm.inputs
                .keys()
                .for_each(|source| *readers.entry(*source).or_default() += 1);
            all.combine(arm, |_| {});
        }
        all.inputs
            .iter_mut()
            .for_each(|(source, path)| path.has_offset |= readers[source] < count);
        Self {
            is_joined: false,
            ..all
        }
    }

    /// Rows that are added to `part` are added to `whole` too, as a partition's are.
    pub(crate) fn overlap(&mut self, part: StoredId, whole: StoredId) {
        let sources = [part, whole].map(Source::Stored);
        if let [Some(mut path), Some(other)] =
            sources.map(|source| self.inputs.get(&source).cloned())
        {
            path.keep_weaker(other);
            path.pass(Operator::Meeting, 0);
            self.inputs
                .extend(sources.map(|source| (source, path.clone())));
        }
    }

    /// Ends the recursive CTE with this number. It is only as good as its use of itself.
    pub fn close_recursion(&mut self, cte: usize, place: TokenIndex) {
        let Some(itself) = self.inputs.remove(&Source::Itself(cte)) else {
            return;
        };
        self.pass(Operator::Recursion, place);
        if itself.state == State::Recompute {
            self.inputs
                .values_mut()
                .for_each(|path| path.keep_weaker(itself.clone()));
        }
    }

    /// Takes every input of the whole statement through `operator`.
    pub fn taint(&mut self, operator: Operator, place: TokenIndex) {
        self.taint.get_or_insert((operator, place));
        self.is_volatile |= !matches!(operator, Operator::Unmodelled | Operator::Upsert);
    }

    /// Records that `what` is not deterministic.
    pub fn hazard(&mut self, hazard: Hazard, what: String, place: TokenIndex) {
        if hazard.is_volatile() {
            self.taint(Operator::Volatile, place);
        }
        self.hazards.insert((place, hazard, what));
    }

    /// Forgets what only depends on order, as EXISTS does.
    pub fn ignore_order(&mut self) {
        self.hazards.retain(|(_, hazard, _)| hazard.is_volatile());
    }

    /// The classes of the relations that a statement `reads`, whose output has these `columns`.
    pub(crate) fn report(
        &self,
        reads: &[RelationName],
        columns: &[&str],
        trace: &Trace,
        text: &dyn Text,
    ) -> Refresh {
        let mut paths: BTreeMap<&RelationName, Path> = BTreeMap::new();
        for (source, path) in &self.inputs {
            if let Source::Stored(id) = source {
                paths
                    .entry(&trace.stored(*id).name)
                    .or_insert(Path::START)
                    .keep_weaker(path.clone());
            }
        }
        let unmodelled = || Path {
            state: State::Recompute,
            reasons: vec![(Operator::Unmodelled, 0)],
            ..Path::START
        };
        let mut paths: Vec<Path> = reads
            .iter()
            .map(|name| paths.remove(name).unwrap_or_else(unmodelled))
            .collect();
        if let Some((operator, place)) = self.taint {
            paths.iter_mut().for_each(|path| path.pass(operator, place));
        }
        let reasons = paths
            .iter()
            .flat_map(|path| &path.reasons)
            .map(|&(_, place)| place);
        let places: Vec<TokenIndex> = reasons
            .chain(self.hazards.iter().map(|(place, ..)| *place))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let spans = text.spans(&places);
        let span = |place| spans[places.partition_point(|&other| other < place)];

        let input = |(relation, path): (&RelationName, &Path)| {
            let reason = |&(operator, place): &(Operator, TokenIndex)| Reason {
                message: format!(
                    "{} {} at line {}",
                    relation.table(),
                    operator.reason(),
                    span(place).line
                ),
                span: span(place),
            };
            let merged = |(position, name): (usize, &&str)| {
                let merge = self
                    .merges
                    .get(position)
                    .copied()
                    .flatten()
                    .filter(|_| path.state == State::Fold)
                    .unwrap_or(MergeFunction::KEY);
                MergedColumn {
                    column: (*name).into(),
                    function: merge.name.into(),
                    idempotent: merge.is_idempotent,
                }
            };
            let class = path.state.class();
            let merge = columns
                .iter()
                .enumerate()
                .filter(|_| class == RefreshClass::Merge)
                .map(merged)
                .collect();
            RefreshInput {
                relation: relation.clone(),
                class,
                reasons: path.reasons.iter().map(reason).collect(),
                merge,
                offset: path.has_offset && class == RefreshClass::Append,
                joined: path.is_joined,
            }
        };
        let hazard = |(place, kind, what): &(TokenIndex, Hazard, String)| Nondeterminism {
            kind: *kind,
            message: format!("{what} {}", kind.consequence()),
            span: span(*place),
        };
        Refresh {
            inputs: reads.iter().zip(&paths).map(input).collect(),
            nondeterminism: self.hazards.iter().map(hazard).collect(),
            volatile: self.is_volatile,
        }
    }

    #[inline]
    fn combine(&mut self, other: Self, on_meeting: impl Fn(&mut Path)) {
        if other.is_empty() {
            return;
        }
        if self.inputs.is_empty() {
            (self.merges, self.is_joined) = (other.merges, other.is_joined);
        }
        self.taint = self.taint.or(other.taint);
        self.is_volatile |= other.is_volatile;
        self.hazards.extend(other.hazards);
        for (source, mut theirs) in other.inputs {
            match self.inputs.get_mut(&source) {
                None => _ = self.inputs.insert(source, theirs),
                Some(ours) => {
                    [&mut *ours, &mut theirs].into_iter().for_each(&on_meeting);
                    ours.keep_weaker(theirs);
                }
            }
        }
    }
}
