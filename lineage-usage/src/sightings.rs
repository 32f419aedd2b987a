//! Counts in memory which columns statements name together, and turns counts into weights.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use indexmap::IndexSet;
use lineage_core::result::{EdgeKind, Endpoint, Op, Statement};

use crate::{ColumnKey, Error, Store};

/// How many sightings it counts for when two columns are joined on each other.
const JOIN_SIGHTINGS: f64 = 5.0;

/// About the most pairs that one statement gives. In a wider one, each column goes only with those next to it.
const MAX_PAIRS: usize = 2048;

/// A condition with more columns than this is no longer a pair of join partners.
const MAX_PARTNERS: usize = 16;

/// How slowly weight grows with the logarithm of the count.
const STEEPNESS: f64 = 4.0;

/// How often each pair of columns was seen. It keeps names and counts, and no SQL.
#[derive(Clone, Debug, Default)]
pub struct Sightings {
    ignores_case: bool,
    /// The number of each endpoint that was seen, or `None` for a wildcard or a temporary table's column.
    numbers: HashMap<Endpoint, Option<u32>>,
    /// A column's number is its index here. Endpoints that differ only in case may share one.
    keys: IndexSet<ColumnKey>,
    /// The sightings of each pair, with the lower number first.
    counts: HashMap<(u32, u32), f64>,
}

impl Sightings {
    /// No sightings yet. If the dialect `ignores_case`, column names are kept in lower case.
    pub fn new(ignores_case: bool) -> Self {
        Self {
            ignores_case,
            ..Self::default()
        }
    }

    /// Counts the columns that `statement` names, and those that the routines which it runs take its data from or
    /// write, as if it had run this many `times`. To define a routine is no use of what its body names.
    pub fn add(&mut self, statement: &Statement, times: u64) {
        if statement.defines_routine() {
            return;
        }
        let named = statement
            .references
            .iter()
            .filter(|reference| !reference.star);
        let mut used: Vec<&Endpoint> = named.map(|reference| &reference.endpoint).collect();
        for edge in &statement.edges {
            if statement.via(edge).any(|step| step.op == Op::Call) {
                used.extend([&edge.source, &edge.target]);
            }
        }
        let columns: IndexSet<u32> = used
            .into_iter()
            .filter_map(|end| self.number(end))
            .collect();
        let columns = Vec::from_iter(columns);
        // A column that is used alone goes with itself, so that its use shows.
        if let [only] = columns[..] {
            return self.count(only, only, times as f64);
        }
        let reach = (MAX_PAIRS / columns.len().max(1)).max(1);
        for (index, &column) in columns.iter().enumerate() {
            for &other in columns[index + 1..].iter().take(reach) {
                self.count(column, other, times as f64);
            }
        }
        let mut partners: Vec<(u32, u32)> = join_partners(statement)
            .into_iter()
            .filter_map(|(a, b)| self.number(a).zip(self.number(b)))
            .map(|(a, b)| (a.min(b), a.max(b)))
            .filter(|(a, b)| a != b)
            .collect();
        partners.sort_unstable();
        partners.dedup();
        // Each of these pairs has had one sighting already.
        for (a, b) in partners {
            self.count(a, b, (JOIN_SIGHTINGS - 1.0) * times as f64);
        }
    }

    /// How many pairs have been seen.
    pub fn pairs(&self) -> usize {
        self.counts.keys().filter(|(a, b)| a != b).count()
    }

    fn count(&mut self, a: u32, b: u32, sightings: f64) {
        if sightings > 0.0 {
            *self.counts.entry((a.min(b), a.max(b))).or_default() += sightings;
        }
    }

    fn number(&mut self, endpoint: &Endpoint) -> Option<u32> {
        if let Some(&number) = self.numbers.get(endpoint) {
            return number;
        }
        let mut folded = endpoint.clone();
        if self.ignores_case {
            folded.column = folded.column.map(|name| name.to_lowercase().into());
        }
        let key = ColumnKey::try_from(folded).ok().filter(ColumnKey::fits);
        let number = key.map(|key| self.keys.insert_full(key).0 as u32);
        self.numbers.insert(endpoint.clone(), number);
        number
    }
}

impl Store {
    /// Adds `sightings` to the graph: all of them or, if it fails or is killed, none.
    ///
    /// A weight stands for a count, on a curve that never reaches the cap. So a pair that is seen more often always
    /// weighs more, and a log gives the same weights however it is cut into runs.
    pub fn record(&mut self, sightings: &Sightings) -> Result<(), Error> {
        let mut sets: BTreeMap<&ColumnKey, Vec<(&ColumnKey, f64)>> = BTreeMap::new();
        for (&(a, b), &count) in &sightings.counts {
            let [a, b] = [a, b].map(|number| &sightings.keys[number as usize]);
            sets.entry(a).or_default().push((b, count));
            if a != b {
                sets.entry(b).or_default().push((a, count));
            }
        }
        let cap = self.settings.cap;
        self.edit(&sets.keys().copied().collect::<Vec<_>>(), |source, set| {
            for &(target, count) in &sets[source] {
                let weight = set.entry(target.clone()).or_default();
                // `max` passes over the NaN of a weight that is too near the cap to stand for any count.
                *weight = weight.max(cap * share_of(count_of(*weight / cap) + count));
            }
        })
    }
}

/// The share of the cap that `count` sightings weigh.
fn share_of(count: f64) -> f64 {
    count.ln_1p() / (count.ln_1p() + STEEPNESS)
}

/// The inverse of [`share_of`].
fn count_of(share: f64) -> f64 {
    if share < 1.0 {
        (STEEPNESS * share / (1.0 - share)).exp_m1()
    } else {
        f64::INFINITY
    }
}

/// The columns that one condition of a join compares, or one condition of WHERE across two relations.
fn join_partners(statement: &Statement) -> Vec<(&Endpoint, &Endpoint)> {
    let mut conditions: BTreeMap<(usize, EdgeKind), Vec<&Endpoint>> = BTreeMap::new();
    for edge in statement
        .edges
        .iter()
        .filter(|edge| matches!(edge.kind, EdgeKind::Join | EdgeKind::Filter))
    {
        // A condition in a body comes after the calls that lead there.
        let is_condition = |&&step: &&usize| {
            statement
                .transformations
                .get(step)
                .is_some_and(|step| step.op != Op::Call)
        };
        let Some(&step) = edge.via.iter().find(is_condition) else {
            continue;
        };
        let columns = conditions.entry((step, edge.kind)).or_default();
        if columns.len() <= MAX_PARTNERS && !columns.contains(&&edge.source) {
            columns.push(&edge.source);
        }
    }
    let mut partners = Vec::new();
    for ((_, kind), columns) in conditions {
        if columns.len() <= MAX_PARTNERS {
            partners.extend(partners_in_condition(kind, &columns));
        }
    }
    partners
}

/// The pairs among the `columns` of one condition. Two columns of one relation are a pair only in a self-join.
fn partners_in_condition<'a>(
    kind: EdgeKind,
    columns: &[&'a Endpoint],
) -> Vec<(&'a Endpoint, &'a Endpoint)> {
    let may_be_self_join = kind == EdgeKind::Join && columns.len() == 2;
    let mut pairs = Vec::new();
    for (index, &a) in columns.iter().enumerate() {
        for &b in &columns[index + 1..] {
            if a.relation != b.relation || may_be_self_join {
                pairs.push((a, b));
            }
        }
    }
    // `USING (a, b)` is one condition, in which a goes with a and not with b.
    let namesakes: Vec<_> = pairs
        .iter()
        .filter(|(a, b)| a.column == b.column)
        .map(|(a, _)| &a.column)
        .collect();
    pairs.retain(|(a, b)| {
        a.column == b.column || !(namesakes.contains(&&a.column) || namesakes.contains(&&b.column))
    });
    pairs
}
