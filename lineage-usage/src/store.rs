//! The operations of a store. Each is one transaction.

use std::collections::BTreeMap;
use std::fmt;

use crate::backend::{Access, Backend, Edge, IfMissing, TransactionEnd};
use crate::error::require;
use crate::postgres::PostgresBackend;
use crate::sqlite::SqliteBackend;
use crate::{ColumnKey, Error};

/// The weight of a new link.
pub const DEFAULT_WEIGHT: f64 = 0.1;

/// Weakening removes the edges that fall under this.
const MIN_WEIGHT: f64 = 0.001;

/// How many edge sets are read and written at a time.
const SETS_PER_BATCH: usize = 200;

/// The bounds of a store. They are not stored, so all its writers should use the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The most edges that linking leaves a source with, and that propagation follows from it.
    pub max_edges: usize,
    /// The most that strengthening raises a weight to, and that a weight counts for in propagation.
    pub cap: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_edges: 500,
            cap: 1.0,
        }
    }
}

/// Two columns. An operation on a pair writes both directions, unless the pair is [`Pair::one_way`].
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    source: &'a ColumnKey,
    target: &'a ColumnKey,
    is_symmetric: bool,
}

impl<'a> Pair<'a> {
    /// Both directions between two columns.
    pub fn new(source: &'a ColumnKey, target: &'a ColumnKey) -> Self {
        Self {
            source,
            target,
            is_symmetric: true,
        }
    }

    /// Only the edge from the source to the target.
    pub fn one_way(self) -> Self {
        Self {
            is_symmetric: false,
            ..self
        }
    }
}

/// The edges of one source, by target.
pub(crate) type EdgeSet = BTreeMap<ColumnKey, f64>;

/// A connection to a usage graph. Any number of them, in any processes, can work on one graph at once.
pub struct Store {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) settings: Settings,
}

impl Store {
    /// Opens the store in a SQLite file or at a `postgres://` URL, and makes it if there is none.
    pub fn create(location: &str) -> Result<Self, Error> {
        Self::connect(location, IfMissing::Create)
    }

    /// Opens a store that exists.
    pub fn open(location: &str) -> Result<Self, Error> {
        Self::connect(location, IfMissing::Fail)
    }

    /// Uses other bounds than the default ones.
    pub fn with_settings(self, settings: Settings) -> Result<Self, Error> {
        require(
            settings.max_edges > 0 && settings.cap > 0.0 && settings.cap.is_finite(),
            "max_edges and the cap must be finite and above 0",
        )?;
        Ok(Self { settings, ..self })
    }

    /// As [`Store::link_with`], with [`DEFAULT_WEIGHT`].
    pub fn link(&mut self, pair: Pair) -> Result<(), Error> {
        self.link_with(pair, DEFAULT_WEIGHT)
    }

    /// Adds an edge, unless it exists. A source that then has too many loses its lowest, which may be the new one.
    pub fn link_with(&mut self, pair: Pair, weight: f64) -> Result<(), Error> {
        check_weight(weight)?;
        let max_edges = self.settings.max_edges;
        self.edit_pair(pair, |set, target| {
            if !set.contains_key(target) {
                set.insert(target.clone(), weight);
                let mut lowest: Vec<(ColumnKey, f64)> = set.clone().into_iter().collect();
                lowest.sort_by(|a, b| by_weight(a.1, b.1));
                lowest.truncate(set.len().saturating_sub(max_edges));
                for (target, _) in &lowest {
                    set.remove(target);
                }
            }
        })
    }

    /// Adds `delta` to an edge's weight, up to the cap. A missing edge weighs 0.
    pub fn strengthen(&mut self, pair: Pair, delta: f64) -> Result<(), Error> {
        check_weight(delta)?;
        let cap = self.settings.cap;
        self.edit_pair(pair, |set, target| {
            let weight = set.entry(target.clone()).or_default();
            *weight = cap.min(*weight + delta);
        })
    }

    /// Removes an edge.
    pub fn unlink(&mut self, pair: Pair) -> Result<(), Error> {
        self.edit_pair(pair, |set, target| _ = set.remove(target))
    }

    /// Multiplies the weights of a source's edges by `factor`. Returns how many fell under 0.001 and went.
    pub fn weaken(&mut self, source: &ColumnKey, factor: f64) -> Result<usize, Error> {
        check_factor(factor)?;
        self.transaction(Access::Write(&[source]), |store| {
            store.weaken_sets(&[source], factor)
        })
    }

    /// As [`Store::weaken`], for every source.
    pub fn age(&mut self, factor: f64) -> Result<usize, Error> {
        check_factor(factor)?;
        self.transaction(Access::WriteAll, |store| {
            let columns = store.backend.columns()?;
            store.weaken_sets(&columns.iter().collect::<Vec<_>>(), factor)
        })
    }

    /// Gives a source exactly these edges.
    pub fn replace(&mut self, source: &ColumnKey, edges: &[(ColumnKey, f64)]) -> Result<(), Error> {
        for (target, weight) in edges {
            check_edge(source, target)?;
            check_weight(*weight)?;
        }
        self.edit(&[source], |_, set| *set = edges.iter().cloned().collect())
    }

    /// Sets the weights of these edges, and leaves all others alone.
    pub fn import(&mut self, edges: &[Edge]) -> Result<(), Error> {
        let mut sets: BTreeMap<&ColumnKey, EdgeSet> = BTreeMap::new();
        for edge in edges {
            edge.check()?;
            sets.entry(&edge.source)
                .or_default()
                .insert(edge.target.clone(), edge.weight);
        }
        self.edit(&sets.keys().copied().collect::<Vec<_>>(), |source, set| {
            set.extend(sets[source].clone())
        })
    }

    /// Removes a column's edges and those that point at it. Returns how many there were.
    pub fn forget(&mut self, column: &ColumnKey) -> Result<usize, Error> {
        // Every edge set is locked, since another writer could link any column to this one meanwhile.
        self.transaction(Access::WriteAll, |store| {
            store.backend.delete_touching(column)
        })
    }

    /// At most `limit` of a source's neighbours that weigh more than `above`, heaviest first.
    pub fn linked(
        &mut self,
        source: &ColumnKey,
        above: f64,
        limit: usize,
    ) -> Result<Vec<(ColumnKey, f64)>, Error> {
        require(above.is_finite(), "the minimum weight must be finite")?;
        let edges = self
            .backend
            .load(&[source], usize::MAX)?
            .into_iter()
            .filter(|edge| edge.weight > above && edge.target != *source);
        Ok(ranked(edges.map(|edge| (edge.target, edge.weight)))
            .into_iter()
            .take(limit)
            .collect())
    }

    /// How much each of `columns` is used: the weight of its heaviest edge, or 0.
    pub fn usage(&mut self, columns: &[ColumnKey]) -> Result<Vec<f64>, Error> {
        let heaviest = self.transaction(Access::Read, |store| {
            store.backend.load(&columns.iter().collect::<Vec<_>>(), 1)
        })?;
        let weights: BTreeMap<ColumnKey, f64> = heaviest
            .into_iter()
            .map(|edge| (edge.source, edge.weight))
            .collect();
        Ok(columns
            .iter()
            .map(|column| weights.get(column).copied().unwrap_or(0.0))
            .collect())
    }

    /// Every column that has an edge from or to it, sorted.
    pub fn columns(&mut self) -> Result<Vec<ColumnKey>, Error> {
        self.backend.columns()
    }

    /// Gives `visit` every edge of one snapshot, sorted by source and target.
    pub fn edges<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(Edge) -> Result<(), E>,
    ) -> Result<(), E> {
        self.transaction(Access::Read, |store| {
            for sources in store.backend.columns()?.chunks(SETS_PER_BATCH) {
                let mut edges = store
                    .backend
                    .load(&sources.iter().collect::<Vec<_>>(), usize::MAX)?;
                edges.sort_unstable_by(|a, b| (&a.source, &a.target).cmp(&(&b.source, &b.target)));
                for edge in edges {
                    visit(edge)?;
                }
            }
            Ok(())
        })
    }

    /// Runs `work` in a transaction, which commits only if it succeeds.
    pub(crate) fn transaction<T, E: From<Error>>(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let outcome = self
            .backend
            .begin(access)
            .map_err(E::from)
            .and_then(|()| work(self));
        let ending = if outcome.is_ok() {
            TransactionEnd::Commit
        } else {
            TransactionEnd::Rollback
        };
        let ended = self.backend.end(ending);
        let value = outcome?;
        ended?;
        Ok(value)
    }

    /// Changes the edge sets of `sources`, which are distinct, all at once.
    pub(crate) fn edit(
        &mut self,
        sources: &[&ColumnKey],
        change: impl FnMut(&ColumnKey, &mut EdgeSet),
    ) -> Result<(), Error> {
        self.transaction(Access::Write(sources), |store| {
            store.rewrite(sources, change)
        })
    }

    fn connect(location: &str, if_missing: IfMissing) -> Result<Self, Error> {
        let backend: Box<dyn Backend> = if lineage_connect::Address::is_meant_by(location) {
            Box::new(PostgresBackend::open(location, if_missing)?)
        } else {
            Box::new(SqliteBackend::open(location, if_missing)?)
        };
        Ok(Self {
            backend,
            settings: Settings::default(),
        })
    }

    /// Gives `change` the edge set of each source of `pair`, with the column at the other end.
    fn edit_pair(
        &mut self,
        pair: Pair,
        change: impl Fn(&mut EdgeSet, &ColumnKey),
    ) -> Result<(), Error> {
        let Pair { source, target, .. } = pair;
        check_edge(source, target)?;
        let sources: &[&ColumnKey] = if pair.is_symmetric {
            &[source, target]
        } else {
            &[source]
        };
        self.edit(sources, |own, set| {
            change(set, if own == source { target } else { source })
        })
    }

    fn weaken_sets(&mut self, sources: &[&ColumnKey], factor: f64) -> Result<usize, Error> {
        let mut removed = 0;
        self.rewrite(sources, |_, set| {
            for weight in set.values_mut() {
                *weight *= factor;
            }
            removed += set.values().filter(|&&weight| weight < MIN_WEIGHT).count();
            set.retain(|_, weight| *weight >= MIN_WEIGHT);
        })?;
        Ok(removed)
    }

    /// Reads edge sets, and writes back what `change` makes different.
    fn rewrite(
        &mut self,
        sources: &[&ColumnKey],
        mut change: impl FnMut(&ColumnKey, &mut EdgeSet),
    ) -> Result<(), Error> {
        for batch in sources.chunks(SETS_PER_BATCH) {
            let mut sets: BTreeMap<ColumnKey, EdgeSet> = BTreeMap::new();
            for edge in self.backend.load(batch, usize::MAX)? {
                sets.entry(edge.source)
                    .or_default()
                    .insert(edge.target, edge.weight);
            }
            let mut written = Vec::new();
            let mut removed = Vec::new();
            for &source in batch {
                let old = sets.remove(source).unwrap_or_default();
                let mut new = old.clone();
                change(source, &mut new);
                // Adding 0 turns -0 into 0, which SQLite would do and PostgreSQL would not.
                let edge = |(target, weight): (&ColumnKey, &f64)| Edge {
                    source: source.clone(),
                    target: target.clone(),
                    weight: weight + 0.0,
                };
                written.extend(
                    new.iter()
                        .filter(|(target, weight)| old.get(target) != Some(weight))
                        .map(edge),
                );
                removed.extend(
                    old.iter()
                        .filter(|(target, _)| !new.contains_key(target))
                        .map(edge),
                );
            }
            if !removed.is_empty() {
                self.backend.delete(&removed)?;
            }
            self.backend.put(&written)?;
        }
        Ok(())
    }
}

impl Edge {
    /// Whether a store can hold it.
    pub fn check(&self) -> Result<(), Error> {
        check_names(&self.source, &self.target).and(check_weight(self.weight))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

/// Heaviest first, and equal weights by key.
pub(crate) fn ranked(scores: impl IntoIterator<Item = (ColumnKey, f64)>) -> Vec<(ColumnKey, f64)> {
    let mut scores: Vec<_> = scores.into_iter().collect();
    scores.sort_unstable_by(|a, b| by_weight(b.1, a.1).then_with(|| a.0.cmp(&b.0)));
    scores
}

/// Adding 0 makes -0 equal to 0.
fn by_weight(a: f64, b: f64) -> std::cmp::Ordering {
    (a + 0.0).total_cmp(&(b + 0.0))
}

fn check_edge(source: &ColumnKey, target: &ColumnKey) -> Result<(), Error> {
    require(source != target, "a column cannot be linked to itself")
        .and(check_names(source, target))
}

fn check_names(source: &ColumnKey, target: &ColumnKey) -> Result<(), Error> {
    require(
        source.fits() && target.fits(),
        "a column's full name is longer than 1,200 bytes",
    )
}

fn check_weight(weight: f64) -> Result<(), Error> {
    require(
        weight.is_finite() && weight >= 0.0,
        "a weight must be finite and not negative",
    )
}

fn check_factor(factor: f64) -> Result<(), Error> {
    require(
        (0.0..=1.0).contains(&factor),
        "the factor must be between 0 and 1",
    )
}
