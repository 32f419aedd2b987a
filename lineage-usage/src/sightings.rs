//! Counts in memory which columns statements name together, and turns counts into weights.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use lineage_core::result::{EdgeKind, Endpoint, Statement};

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
    folds_case: bool,
    /// `None` for what cannot be stored: wildcards and temporary tables.
    numbers: HashMap<Endpoint, Option<u32>>,
    keys: HashMap<ColumnKey, u32>,
    counts: HashMap<(u32, u32), f64>,
}

impl Sightings {
    /// No sightings yet. If the dialect `ignores_case`, column names are kept in lower case.
    pub fn new(ignores_case: bool) -> Self {
        Self {
            folds_case: ignores_case,
            ..Self::default()
        }
    }

    /// Counts the columns that `statement` names, as if it had run this many `times`.
    pub fn add(&mut self, statement: &Statement, times: u64) {
        let named = statement
            .references
            .iter()
            .filter(|reference| !reference.star);
        let columns: Vec<u32> = named
            .filter_map(|reference| self.number(&reference.endpoint))
            .collect();
        // A column that is used alone goes with itself, so that its use shows.
        if let [only] = columns[..] {
            return self.count(only, only, times as f64);
        }
        let reach = (MAX_PAIRS / columns.len().max(1)).max(1);
        for (index, &column) in columns.iter().enumerate() {
            columns[index + 1..]
                .iter()
                .take(reach)
                .for_each(|&other| self.count(column, other, times as f64));
        }
        let mut partners: Vec<(u32, u32)> = join_partners(statement)
            .filter_map(|(a, b)| self.number(a).zip(self.number(b)))
            .map(|(a, b)| (a.min(b), a.max(b)))
            .filter(|(a, b)| a != b)
            .collect();
        partners.sort_unstable();
        partners.dedup();
        partners
            .into_iter()
            .for_each(|(a, b)| self.count(a, b, (JOIN_SIGHTINGS - 1.0) * times as f64));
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
        folded.column = folded.column.map(|name| {
            if self.folds_case {
                name.to_lowercase().into()
            } else {
                name
            }
        });
        let next = self.keys.len() as u32;
        let number = ColumnKey::try_from(folded)
            .ok()
            .filter(ColumnKey::fits)
            .map(|key| *self.keys.entry(key).or_insert(next));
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
        let keys: HashMap<u32, &ColumnKey> = sightings
            .keys
            .iter()
            .map(|(key, &number)| (number, key))
            .collect();
        let mut sets: BTreeMap<&ColumnKey, Vec<(&ColumnKey, f64)>> = BTreeMap::new();
        for (&(a, b), &count) in &sightings.counts {
            [(a, b), (b, a)]
                .into_iter()
                .take(if a == b { 1 } else { 2 })
                .for_each(|(source, target)| {
                    sets.entry(keys[&source])
                        .or_default()
                        .push((keys[&target], count))
                });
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

fn share_of(count: f64) -> f64 {
    count.ln_1p() / (count.ln_1p() + STEEPNESS)
}

fn count_of(share: f64) -> f64 {
    if share < 1.0 {
        (STEEPNESS * share / (1.0 - share)).exp_m1()
    } else {
        f64::INFINITY
    }
}

/// The columns that one condition of a join compares, or one condition of WHERE across two relations.
fn join_partners(statement: &Statement) -> impl Iterator<Item = (&Endpoint, &Endpoint)> {
    let mut conditions: BTreeMap<(usize, EdgeKind), Vec<&Endpoint>> = BTreeMap::new();
    for edge in statement
        .edges
        .iter()
        .filter(|edge| matches!(edge.kind, EdgeKind::Join | EdgeKind::Filter))
    {
        let Some(&step) = edge.via.first() else {
            continue;
        };
        let columns = conditions.entry((step, edge.kind)).or_default();
        if columns.len() <= MAX_PARTNERS && !columns.contains(&&edge.source) {
            columns.push(&edge.source);
        }
    }
    conditions
        .into_iter()
        .filter(|(_, columns)| columns.len() <= MAX_PARTNERS)
        .flat_map(|((_, kind), columns)| {
            let all = columns
                .iter()
                .enumerate()
                .flat_map(|(index, &a)| columns[index + 1..].iter().map(move |&b| (a, b)));
            let mut pairs: Vec<_> = all
                .filter(|(a, b)| {
                    a.relation != b.relation || (kind == EdgeKind::Join && columns.len() == 2)
                })
                .collect();
            // `USING (a, b)` is one condition, in which a goes with a.
            let namesakes: Vec<_> = pairs
                .iter()
                .filter(|(a, b)| a.column == b.column)
                .map(|(a, _)| &a.column)
                .collect();
            pairs.retain(|(a, b)| {
                a.column == b.column
                    || !(namesakes.contains(&&a.column) || namesakes.contains(&&b.column))
            });
            pairs
        })
}
