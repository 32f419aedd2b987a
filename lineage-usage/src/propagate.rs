//! Spreads weight from some columns to those that are used with them.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;

use crate::backend::{Access, Edge};
use crate::error::require;
use crate::store::ranked;
use crate::{ColumnKey, Error, Store};

/// How far weight spreads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Propagation {
    /// The most hops from a seed.
    pub depth: usize,
    /// What each hop multiplies by, besides the weight of its edge.
    pub decay: f64,
    /// The least score that is kept.
    pub threshold: f64,
}

impl Default for Propagation {
    fn default() -> Self {
        Self {
            depth: 2,
            decay: 0.5,
            threshold: 0.01,
        }
    }
}

impl Store {
    /// The columns that `seeds` lead to, best first, each with its best score over all walks.
    ///
    /// A seed weighs 1. A hop over one of a column's heaviest edges gives `weight * decay * min(edge, cap)`.
    pub fn propagate(
        &mut self,
        seeds: &[ColumnKey],
        how: Propagation,
    ) -> Result<Vec<(ColumnKey, f64)>, Error> {
        require(
            how.threshold.is_finite() && how.threshold > 0.0,
            "the threshold must be finite and above 0",
        )?;
        require(
            how.decay >= 0.0 && how.decay * self.settings.cap < 1.0,
            "the decay must be at least 0, and under 1 when multiplied by the cap",
        )?;
        let seeds: BTreeSet<&ColumnKey> = seeds.iter().collect();
        let listed: Vec<&ColumnKey> = seeds.iter().copied().collect();
        let scores = match self
            .backend
            .propagate_in_query(&listed, how, self.settings)?
        {
            Some(scores) => scores,
            None => self.transaction(Access::Read, |store| {
                store.propagate_by_layers(&listed, how)
            })?,
        };
        Ok(ranked(
            scores
                .into_iter()
                .filter(|(column, _)| !seeds.contains(column)),
        ))
    }

    /// Spreads weight one hop at a time. A column spreads again only if it is reached with a better score than
    /// before, and its edges are loaded only once.
    fn propagate_by_layers(
        &mut self,
        seeds: &[&ColumnKey],
        how: Propagation,
    ) -> Result<Vec<(ColumnKey, f64)>, Error> {
        let mut layer: BTreeMap<ColumnKey, f64> =
            seeds.iter().map(|&seed| (seed.clone(), 1.0)).collect();
        let mut best: HashMap<ColumnKey, f64> = layer.clone().into_iter().collect();
        let mut edges: HashMap<ColumnKey, Vec<Edge>> = HashMap::new();
        let cap = self.settings.cap;
        for _ in 0..how.depth {
            layer.retain(|_, weight| *weight * how.decay * cap >= how.threshold);
            if layer.is_empty() {
                break;
            }
            let unread: Vec<&ColumnKey> = layer
                .keys()
                .filter(|&column| !edges.contains_key(column))
                .collect();
            edges.extend(unread.iter().map(|&column| (column.clone(), Vec::new())));
            for edge in self.backend.load(&unread, self.settings.max_edges)? {
                edges.entry(edge.source.clone()).or_default().push(edge);
            }
            for (column, weight) in std::mem::take(&mut layer) {
                for edge in &edges[&column] {
                    let score = weight * how.decay * edge.weight.min(cap);
                    if score >= how.threshold
                        && best.get(&edge.target).is_none_or(|&known| score > known)
                    {
                        best.insert(edge.target.clone(), score);
                        layer.insert(edge.target.clone(), score);
                    }
                }
            }
        }
        Ok(best.into_iter().collect())
    }
}
