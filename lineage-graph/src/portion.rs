//! The part of a column that a search is about: some of its rows, and some of its fields.
//!
//! Downstream, that part holds what the start gave. Upstream, it is what the start is made of. So a search that comes to
//! `events.payload` for `payload ->> 'city'` goes on only along the flows that fill `city`.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::fields::{FieldMap, FieldPath, MAX_MAPS};
use lineage_core::result::{Edge, EdgeKind};
use serde::{Deserialize, Serialize};

use crate::facts::Flow;
use crate::graph::{Direction, Graph};
use crate::node::Node;
use crate::rules::NameRules;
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
    /// The last key of `target` is the name of the source, which is a column of a whole row.
    pub is_named_after_source: bool,
}

impl FlowParts {
    pub fn of(edge: &Edge) -> Option<Box<Self>> {
        let parts = Self {
            source: edge.source.path.clone(),
            target: edge.target.path.clone(),
            without: edge.without.clone(),
            array_at: edge.array_at,
            is_named_after_source: false,
        };
        (parts != Self::default()).then(|| Box::new(parts))
    }

    /// As a map, for a flow that `keeps_fields` or not.
    pub fn map(&self, keeps_fields: bool, rules: NameRules) -> FieldMap {
        let map = FieldMap {
            from: rules.field_keys(&self.source),
            to: rules.field_keys(&self.target),
            keeps_fields,
            without: self.without.clone(),
        };
        map.with_arrays(self.array_at.map(usize::from))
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

    /// The same rows, in any field and within any array. It stands for portions that are too many to tell apart.
    pub fn anywhere(&self) -> Self {
        Self {
            array_at: Some(0),
            ..self.widened()
        }
    }

    pub fn has_all_fields(&self) -> bool {
        self.path.is_whole() && self.without.is_empty() && self.array_at.is_none()
    }

    /// The portion at the other end of a `flow` of `graph`, unless this one does not go that way.
    pub fn after(&self, flow: &Flow, direction: Direction, graph: &Graph) -> Option<Self> {
        let mut next = Self::whole();
        next.extent = self.extent.after(flow.kinship, direction)?;
        if self.has_all_fields() && flow.parts.is_none() {
            return Some(next);
        }
        let rules = graph.facts.rules;
        let keeps_fields =
            flow.kind == EdgeKind::Identity || (flow.keeps_fields && flow.kind.is_direct());
        let mut step = flow
            .parts
            .as_deref()
            .cloned()
            .unwrap_or_default()
            .map(keeps_fields, rules);
        // A struct converts to another by position, so a key that a column's type lacks is the name of some other field.
        if graph.lacks_field(&flow.source, &step.source_path()) {
            step.from.clear();
            step.without.clear();
            step.keeps_fields = false;
        }
        if graph.lacks_field(&flow.target, &step.target_path()) {
            step.to.clear();
            step.keeps_fields = false;
        }
        let reached = match direction {
            Direction::Downstream => {
                next.go_down(self, &step, rules)?;
                &flow.target
            }
            Direction::Upstream => {
                // To read a key that was removed makes sense only if it is in the elements of an array, where it stayed.
                if !self.path.is_whole()
                    && !step.without.is_empty()
                    && !graph.holds_only_objects(&flow.source)
                {
                    step.without.clear();
                }
                next.go_up(self, &step, rules)?;
                &flow.source
            }
        };
        Some(if graph.lacks_field(reached, &next.path) {
            next.widened()
        } else {
            next
        })
    }

    /// Takes the fields that `step` makes of those of `before`, if it takes any.
    fn go_down(&mut self, before: &Self, step: &FieldMap, rules: NameRules) -> Option<()> {
        let held = FieldMap::pack(rules.field_keys(&before.path)).with_arrays(before.array_at);
        let mut joined = held.then(step)?;
        let less_removed = FieldMap {
            without: before.without.clone(),
            ..held
        };
        // If the very key that was removed is read, the removal may have been from an array, and so of nothing.
        joined = less_removed.then(step).unwrap_or(joined);
        self.path = joined.target_path();
        self.array_at = joined.array_at();
        if joined.keeps_fields {
            self.without = joined.without;
        }
        Some(())
    }

    /// Takes the fields from which `step` makes those of `before`, if it makes any.
    fn go_up(&mut self, before: &Self, step: &FieldMap, rules: NameRules) -> Option<()> {
        let wanted = FieldMap {
            without: before.without.clone(),
            ..FieldMap::take(rules.field_keys(&before.path))
        };
        let joined = step.then(&wanted)?;
        self.path = joined.source_path();
        self.without = joined.without;
        Some(())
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
                *portion = portion.anywhere();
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
    /// Whether the input packs objects into `column`, and no array.
    fn holds_only_objects(&self, column: &Node) -> bool {
        let holders = self.object_holders.get_or_init(|| {
            let with_arrays = self.downstream_of_flows(|parts| parts.array_at.is_some());
            &self.downstream_of_flows(|parts| !parts.target.is_whole()) - &with_arrays
        });
        holders.contains(&self.facts.rules.key(column))
    }

    /// The columns that get values from the flows whose parts `counts` accepts.
    fn downstream_of_flows(&self, counts: impl Fn(&FlowParts) -> bool) -> HashSet<Node> {
        let flows = self.facts.records.iter().flat_map(|record| &record.flows);
        let counted = flows.filter(|flow| flow.parts.as_deref().is_some_and(&counts));
        let mut pending: Vec<Node> = counted.map(|flow| (*flow.target).clone()).collect();
        let mut reached = HashSet::new();
        while let Some(node) = pending.pop() {
            if reached.insert(self.facts.rules.key(&node)) {
                let hops = self.near_hops(&node, &Portion::whole(), Direction::Downstream);
                pending.extend(
                    hops.into_iter()
                        .filter(|hop| hop.kind.is_direct())
                        .map(|hop| hop.node),
                );
            }
        }
        reached
    }
}

impl Node {
    /// The field of this column that `portion` lies within.
    pub(crate) fn narrowed(&self, portion: &Portion) -> Self {
        self.field(portion.path.clone())
    }
}
