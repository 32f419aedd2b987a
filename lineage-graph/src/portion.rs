//! The part of a column that a search is about: some of its rows, and some of its fields.
//!
//! Downstream, that part holds what the start gave. Upstream, it is what the start is made of. So a search that comes to
//! `events.payload` for `payload ->> 'city'` goes on only along the flows that fill `city`.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::fields::{FieldMap, FieldPath, Key, MAX_MAPS};
use lineage_core::result::{Edge, EdgeKind};
use serde::{Deserialize, Serialize};

use crate::facts::Flow;
use crate::graph::{Direction, Graph};
use crate::node::Node;
use crate::sharing::Extent;

/// Which part of a flow's source lands in which part of its target, where that is not all in all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FlowParts {
    pub source: FieldPath,
    pub target: FieldPath,
    /// The fields within the part of the source that do not arrive.
    pub without: Vec<FieldPath>,
    /// As that of an [`Edge`].
    pub array_at: Option<u8>,
}

impl FlowParts {
    pub fn of(edge: &Edge) -> Option<Box<Self>> {
        let parts = Self {
            source: edge.source.path.clone(),
            target: edge.target.path.clone(),
            without: edge.without.clone(),
            array_at: edge.array_at,
        };
        (parts != Self::default()).then(|| Box::new(parts))
    }

    /// Ends each path before the first key that `is_outdated`. Returns whether there was one.
    pub fn cut_at(&mut self, is_outdated: impl Fn(&Arc<str>) -> bool) -> bool {
        let mut is_cut = false;
        for path in [&mut self.source, &mut self.target] {
            if let Some(position) = path.iter().position(&is_outdated) {
                *path = path[..position].iter().cloned().collect();
                is_cut = true;
            }
        }
        self.without
            .retain(|path| !is_cut && !path.iter().any(&is_outdated));
        is_cut
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Portion {
    pub extent: Extent,
    /// The field that it lies within.
    pub path: FieldPath,
    /// The fields within that one which are no part of it.
    pub without: Vec<FieldPath>,
    /// Downstream, how many keys of `path` lead to an array that it may be within.
    array_at: Option<usize>,
}

impl Portion {
    /// All the rows of the field at `path`.
    pub fn of(path: &FieldPath) -> Self {
        Self {
            path: path.clone(),
            ..Self::whole()
        }
    }

    pub fn whole() -> Self {
        Self {
            extent: Extent::Whole,
            path: FieldPath::default(),
            without: Vec::new(),
            array_at: None,
        }
    }

    /// The same rows, with all their fields.
    pub fn widened(&self) -> Self {
        Self {
            extent: self.extent,
            ..Self::whole()
        }
    }

    fn has_all_fields(&self) -> bool {
        self.path.is_whole() && self.without.is_empty() && self.array_at.is_none()
    }

    /// The portion at the other end of a `flow` of `graph`, unless this one does not go that way.
    pub fn after(&self, flow: &Flow, direction: Direction, graph: &Graph) -> Option<Self> {
        let mut next = Self::whole();
        next.extent = self.extent.after(flow.kinship, direction)?;
        if self.has_all_fields() && flow.parts.is_none() {
            return Some(next);
        }
        let keys = |path: &FieldPath| {
            path.iter()
                .map(|name| graph.facts.rules.field_key(name))
                .collect::<Vec<Key>>()
        };
        let parts = flow.parts.as_deref().cloned().unwrap_or_default();
        let step = FieldMap {
            from: keys(&parts.source),
            to: keys(&parts.target),
            keeps_fields: flow.kind == EdgeKind::Identity
                || (flow.keeps_fields && flow.kind.is_direct()),
            without: parts.without,
        };
        let mut step = step.with_arrays(parts.array_at.map(usize::from));
        let mut own = FieldMap::remove(self.without.clone());
        if direction == Direction::Downstream {
            own.to = keys(&self.path);
            let joined = own.with_arrays(self.array_at).then(&step)?;
            next.path = joined.target_path();
            next.array_at = joined.array_at();
            if joined.keeps_fields {
                next.without = joined.without;
            }
        } else {
            own.from = keys(&self.path);
            // A key that was removed from an array is still in its elements, and the search has yet to meet the array.
            if !own.from.is_empty()
                && !step.without.is_empty()
                && graph.may_hold_array(&flow.source)
            {
                step.without.clear();
            }
            let joined = step.then(&own)?;
            next.path = joined.source_path();
            next.without = joined.without;
        }
        Some(next)
    }
}

/// The portions with which a search has been at each of some places.
pub(crate) struct Arrivals<P> {
    /// Those with all their fields, which nearly all are.
    whole: HashSet<(P, Extent)>,
    parts: HashMap<(P, Extent), Vec<Portion>>,
}

impl<P> Default for Arrivals<P> {
    fn default() -> Self {
        Self {
            whole: HashSet::new(),
            parts: HashMap::new(),
        }
    }
}

impl<P: Eq + std::hash::Hash> Arrivals<P> {
    /// Returns false if an earlier arrival at `place` had all of `portion`.
    ///
    /// After too many, `portion` is widened. Two UPDATEs that each wrap a column in a key give 256 paths in eight rounds.
    pub fn add(&mut self, place: P, portion: &mut Portion) -> bool {
        let key = (place, portion.extent);
        if !portion.has_all_fields() {
            if portion.array_at.is_none() && self.whole.contains(&key) {
                return false;
            }
            let covers = |earlier: &Portion| {
                let has_arrays = portion
                    .array_at
                    .is_none_or(|own| earlier.array_at.is_some_and(|other| other <= own));
                earlier == portion
                    || (has_arrays
                        && earlier.without.is_empty()
                        && portion.path.starts_with(&earlier.path))
            };
            let earlier = self.parts.get(&key).map_or(&[][..], Vec::as_slice);
            if earlier.iter().any(covers) {
                return false;
            }
            if earlier.len() >= MAX_MAPS {
                *portion = Portion {
                    array_at: Some(0),
                    ..portion.widened()
                };
            }
            self.parts.entry(key).or_default().push(portion.clone());
            return true;
        }
        self.whole.insert(key)
    }

    /// The places, in no order and some more than once.
    pub fn places(&self) -> impl Iterator<Item = &P> {
        self.whole
            .iter()
            .chain(self.parts.keys())
            .map(|(place, _)| place)
    }
}

impl Graph {
    /// Whether a statement may have put an array anywhere in `column`.
    fn may_hold_array(&self, column: &Node) -> bool {
        let find_holders = || {
            let flows = self.facts.records.iter().flat_map(|record| &record.flows);
            let has_array = |flow: &&Flow| {
                flow.parts
                    .as_ref()
                    .is_some_and(|parts| parts.array_at.is_some())
            };
            let mut pending: Vec<Node> = flows
                .filter(has_array)
                .map(|flow| (*flow.target).clone())
                .collect();
            let mut holders = HashSet::new();
            while let Some(node) = pending.pop() {
                if holders.insert(self.facts.rules.key(&node)) {
                    let hops = self.near_hops(&node, &Portion::whole(), Direction::Downstream);
                    pending.extend(
                        hops.into_iter()
                            .filter(|hop| hop.kind.is_direct())
                            .map(|hop| hop.node),
                    );
                }
            }
            holders
        };
        let holders = self.array_holders.get_or_init(find_holders);
        holders.contains(&self.facts.rules.key(column))
    }
}

impl Node {
    /// The field of this column that `portion` lies within.
    pub(crate) fn narrowed(&self, portion: &Portion) -> Self {
        self.field(portion.path.clone())
    }
}
