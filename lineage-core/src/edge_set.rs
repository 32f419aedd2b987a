//! Reads the paths from leaves to outputs off a [`Trace`], and decides which are the same edge.
//!
//! A path is its leaf, its kind and its chain of transformations. Each node's paths are computed once, from
//! those of its inputs. For one node, leaf and kind only a few chains are kept, as witnesses. The pairs of
//! leaf and kind are finite and are never dropped, so the iteration over a recursive CTE ends with all of them.

use std::num::NonZeroU32;
use std::sync::Arc;

use hashbrown::hash_map::Entry;
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use indexmap::set::MutableValues;

use crate::fields::{FieldMap, MAX_MAPS};
use crate::limits::Budget;
use crate::lists::{List, Lists};
use crate::name::RelationName;
use crate::result::{EdgeKind, Op, Transformation};
use crate::span::{Spans, Text, TokenIndex};
use crate::trace::{Certainty, Input, NodeId, NodeKind, Step, StepText, Trace};

/// The most edges that are listed for one source, target and kind.
pub(crate) const MAX_PATHS: usize = 16;

/// One way from a leaf to a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TracedPath {
    pub leaf: NodeId,
    pub kind: EdgeKind,
    pub certainty: Certainty,
    /// The transformations, from the target back.
    pub chain: List,
    /// The functions that it passes, as do all the paths that it stands for.
    functions: List,
    /// Which part of the leaf lands in which part of the node, unless it is all in all. An index into the maps.
    map: Option<MapId>,
    /// As in a [`FieldMap`], for all the paths that it stands for.
    keeps_fields: bool,
    /// The forward nodes that it passes.
    forwards: List,
    /// It passes a forward node twice, so it only stands in until a simpler path has its leaf and kind.
    loops: bool,
    /// A variable or a summary on the way left out paths like it.
    has_more: bool,
    /// The node's previous path with this leaf and kind.
    previous: Option<u32>,
}

/// A [`FieldMap`] by its index in a list of them, counted from 1.
type MapId = NonZeroU32;

/// What the paths into a node that compete for its witnesses share: the node, the leaf, the kind and the fields.
type Group = (NodeId, NodeId, EdgeKind, Option<MapId>);

/// The paths into each node that an output reaches.
pub(crate) struct TracedEdges<'a> {
    trace: &'a Trace,
    text: &'a dyn Text,
    /// Steps that differ only in what is masked are kept apart.
    compares_masked: bool,
    budget: &'a mut Budget,
    /// The paths into each node, by its index.
    paths: Vec<Vec<TracedPath>>,
    /// The last path of each group.
    groups: HashMap<Group, u32>,
    /// The [`FieldMap::parts`] of the paths, each once.
    maps: IndexSet<FieldMap, DefaultHashBuilder>,
    /// For each node and leaf, how many groups have a map.
    map_counts: HashMap<(NodeId, NodeId), usize>,
    lists: Lists,
    /// In this round, a path has turned out to stand for one that does not pass all its functions or keep its fields.
    was_weakened: bool,
    /// The transformation of each node that has a step, once it is rendered.
    steps: Vec<Option<u32>>,
    /// The same for each recalled step, which many nodes may have.
    recalled: HashMap<u32, u32>,
    transformations: IndexSet<Arc<Transformation>, DefaultHashBuilder>,
    /// The index and the first token of each of those that is yet to get its span.
    unplaced: Vec<(usize, TokenIndex)>,
}

impl<'a> TracedEdges<'a> {
    /// Computes the paths into `roots`. One round over the nodes is enough, unless a recursive CTE makes a cycle:
    ///
    /// ```sql
    /// WITH RECURSIVE r (x, y) AS (SELECT a, b FROM t UNION SELECT y, x FROM r) SELECT x FROM r
    /// ```
    ///
    /// There x gets its path from a in the first round, and that from b, through y, in a later one.
    pub fn new(
        trace: &'a Trace,
        text: &'a dyn Text,
        compares_masked: bool,
        budget: &'a mut Budget,
        roots: &[NodeId],
    ) -> Self {
        let (order, cyclic) = inputs_first(trace, roots);
        let mut set = Self {
            trace,
            text,
            compares_masked,
            budget,
            paths: vec![Vec::new(); trace.node_count()],
            groups: HashMap::with_capacity(order.len() * 3),
            maps: IndexSet::default(),
            map_counts: HashMap::new(),
            lists: Lists::with_capacity(order.len()),
            was_weakened: false,
            steps: vec![None; trace.node_count()],
            recalled: HashMap::new(),
            unplaced: Vec::with_capacity(order.len().min(32)),
            transformations: IndexSet::with_capacity_and_hasher(
                order.len().min(64),
                DefaultHashBuilder::default(),
            ),
        };
        // How many paths each arc has passed on, so that a further round handles only the new ones.
        let mut passed = vec![0; trace.input_count()];
        loop {
            let mut grew = false;
            for &node in &order {
                grew |= set.pull_paths(node, &mut passed);
            }
            // What such a path has passed on so far still says too much.
            if cyclic && std::mem::take(&mut set.was_weakened) {
                passed.fill(0);
                grew = true;
            }
            if !(cyclic && grew && set.budget.spend(order.len() / 8)) {
                return set;
            }
        }
    }

    /// Gives the statement's own steps their spans, in one pass over its text, and the `file` that this is in.
    pub fn place_steps(&mut self, file: Option<&Arc<str>>) {
        let spans = Spans::of(self.unplaced.iter().map(|&(_, place)| place), self.text);
        for (index, place) in self.unplaced.drain(..) {
            if let Some(step) = self.transformations.get_index_mut2(index) {
                let step = Arc::make_mut(step);
                step.span = Some(spans.get(place));
                step.file = file.cloned();
            }
        }
    }

    /// The edges into `node`, in first-seen order, each with whether paths like it were left out.
    pub fn edges(&self, node: NodeId) -> impl Iterator<Item = (TracedPath, bool)> + '_ {
        let paths = &self.paths[node.index()];
        let needs_groups = paths.len() > MAX_PATHS || paths.iter().any(|path| path.loops);
        let mut own = TracedPath::of_leaf(self.trace, node);
        let mut rest = paths.iter().enumerate();
        std::iter::from_fn(move || {
            if let Some(path) = own.take() {
                return Some((path, false));
            }
            for (index, &path) in &mut rest {
                if !needs_groups {
                    return Some((path, path.has_more));
                }
                let last = self.groups[&path.group(node)];
                let simple = count_simple(paths, last);
                let crowded = simple > MAX_PATHS;
                let surplus = if path.loops {
                    simple > 0
                } else {
                    crowded && index == last as usize
                };
                if !surplus {
                    return Some((path, crowded || path.has_more));
                }
            }
            None
        })
    }

    /// The transformations of `path`, as indexes into [`TracedEdges::into_transformations`].
    pub fn via(&self, path: TracedPath) -> impl Iterator<Item = usize> + '_ {
        self.lists.iter(path.chain).map(|step| step as usize)
    }

    /// The functions that the value of the leaf passes on `path`, outermost first.
    pub fn functions(&self, path: TracedPath) -> Vec<RelationName> {
        if path.functions == List::EMPTY {
            return Vec::new();
        }
        let indexes = self.lists.iter(path.functions);
        indexes
            .map(|index| self.trace.function_name(index).clone())
            .collect()
    }

    /// Which part of the leaf of `path` lands in which part of its node.
    pub fn field_map(&self, path: TracedPath) -> FieldMap {
        let map = path.map.map(|id| &self.maps[id.get() as usize - 1]);
        FieldMap {
            keeps_fields: path.keeps_fields,
            ..map.cloned().unwrap_or(FieldMap::SAME)
        }
    }

    /// About how many edges go into `node`.
    pub fn edge_count(&self, node: NodeId) -> usize {
        self.paths[node.index()].len().max(1)
    }

    /// Whether any path is of a part of a value.
    pub fn has_fields(&self) -> bool {
        !self.maps.is_empty()
    }

    /// The transformation at an index that [`TracedEdges::via`] gave.
    pub fn transformation(&self, index: usize) -> &Arc<Transformation> {
        &self.transformations[index]
    }

    /// Whether a result of `size` more units is within the limit.
    pub fn afford(&mut self, size: usize) -> bool {
        self.budget.spend(size)
    }

    pub fn into_transformations(self) -> Vec<Transformation> {
        self.transformations
            .into_iter()
            .map(Arc::unwrap_or_clone)
            .collect()
    }

    /// Extends the paths that the inputs of `node` have gained. Returns whether `node` gained any.
    fn pull_paths(&mut self, node: NodeId, passed: &mut [u32]) -> bool {
        let trace = self.trace;
        let before = self.paths[node.index()].len();
        let passed = &mut passed[trace.input_range(node)];
        if before == 0 {
            self.paths[node.index()].reserve(passed.len());
        }
        for (input, passed) in trace.inputs(node).iter().zip(passed) {
            let Some(kind) = input.kind else { continue };
            let leaf = TracedPath::of_leaf(trace, input.node);
            let available = if leaf.is_some() {
                1
            } else {
                self.paths[input.node.index()].len()
            };
            if !self.budget.spend(available - *passed as usize) {
                return false;
            }
            for index in *passed as usize..available {
                let path = leaf.unwrap_or_else(|| self.paths[input.node.index()][index]);
                if let Some(path) = self.extend(path, node, kind, input) {
                    self.add(node, path);
                }
            }
            *passed = available as u32;
        }
        self.paths[node.index()].len() > before
    }

    /// `path`, as it goes on through the arc `input` into `node`. `None` if it is in a field that `node` does not take.
    fn extend(
        &mut self,
        mut path: TracedPath,
        node: NodeId,
        kind: EdgeKind,
        input: &Input,
    ) -> Option<TracedPath> {
        if !input.keeps_fields {
            self.mix_fields(&mut path);
        }
        path.kind = path.kind.max(kind);
        if !path.kind.is_direct() {
            path.functions = List::EMPTY;
        }
        path.certainty = path.certainty.max(input.certainty);
        path.has_more |= input.has_more_paths;
        match self.trace.kind(node) {
            NodeKind::Value(Some(step)) => {
                let step = self.intern_step(node, step);
                // `a UNION b UNION c` is one union, however it is bracketed.
                let op = self.transformations[step as usize].op;
                let repeats = self.lists.iter(path.chain).next() == Some(step);
                if !(repeats && op.set_operation().is_some()) {
                    path.chain = self.lists.prepend(step, path.chain);
                }
            }
            NodeKind::Function(function)
                if path.kind.is_direct() && !self.lists.contains(path.functions, function) =>
            {
                path.functions = self.lists.prepend(function, path.functions);
            }
            NodeKind::Fields(step) => {
                let map = self.trace.field_step(step).apply(&self.field_map(path))?;
                self.set_map(&mut path, map);
            }
            NodeKind::Pick { from, to } if path.leaf == from => path.leaf = to,
            NodeKind::Forward => {
                let id = node.index() as u32;
                let mut length = 0;
                for earlier in self.lists.iter(path.forwards) {
                    path.loops |= earlier == id;
                    length += 1;
                }
                self.budget.spend(length / 16);
                path.forwards = self.lists.prepend(id, path.forwards);
                // `SELECT doc -> 'child' FROM r` would have a longer path with each round.
                if path.loops && path.map.is_some() && !self.groups.contains_key(&path.group(node))
                {
                    self.mix_fields(&mut path);
                }
            }
            _ => {}
        }
        if path.map.is_some() && !self.groups.contains_key(&path.group(node)) {
            let count = self.map_counts.entry((node, path.leaf)).or_default();
            *count += 1;
            if *count > MAX_MAPS {
                self.set_map(&mut path, FieldMap::MIXED);
            }
        }
        Some(path)
    }

    /// Lets `path` go through something whose effect on keys is unknown.
    fn mix_fields(&mut self, path: &mut TracedPath) {
        path.keeps_fields = false;
        if path.map.is_some() {
            let mixed = self.field_map(*path).mixed();
            self.set_map(path, mixed);
        }
    }

    fn set_map(&mut self, path: &mut TracedPath, map: FieldMap) {
        path.keeps_fields = map.keeps_fields;
        let index = map.parts().map(|parts| self.maps.insert_full(parts).0);
        path.map = index.and_then(|index| MapId::new(index as u32 + 1));
    }

    /// Adds `path` unless it is a duplicate. One path more than the cap is kept, to show that there are more.
    fn add(&mut self, node: NodeId, mut path: TracedPath) {
        let paths = &mut self.paths[node.index()];
        let index = paths.len() as u32;
        match self.groups.entry(path.group(node)) {
            Entry::Vacant(slot) => {
                path.previous = None;
                slot.insert(index);
            }
            Entry::Occupied(mut last) => {
                let twin =
                    group(paths, *last.get()).find(|&other| paths[other].chain == path.chain);
                let is_crowded = || count_simple(paths, *last.get()) >= MAX_PATHS;
                // A path that is not listed is stood for by its twin, or else by all of its group.
                if twin.is_some() || path.loops || is_crowded() {
                    let mut next = twin.or(Some(*last.get() as usize));
                    while let Some(other) = next.map(|index| &mut paths[index]) {
                        let common = self.lists.common(other.functions, path.functions);
                        self.was_weakened |=
                            common != other.functions || (other.keeps_fields && !path.keeps_fields);
                        other.keeps_fields &= path.keeps_fields;
                        other.functions = common;
                        next = other
                            .previous
                            .filter(|_| twin.is_none())
                            .map(|index| index as usize);
                    }
                }
                // A path that loops is no longer listed once a simple one comes, which then stands for it.
                path.keeps_fields = path.keeps_fields
                    && group(paths, *last.get())
                        .all(|other| paths[other].keeps_fields || !paths[other].loops);
                if let Some(twin) = twin {
                    paths[twin].certainty = paths[twin].certainty.min(path.certainty);
                    return;
                }
                if path.loops || count_simple(paths, *last.get()) > MAX_PATHS {
                    return;
                }
                path.previous = Some(last.insert(index));
            }
        }
        paths.push(path);
    }

    /// The index of the step's text. Steps that read the same are one, which makes edges compare by text.
    fn intern_step(&mut self, node: NodeId, step: Step) -> u32 {
        if let Some(known) = self.steps[node.index()] {
            return known;
        }
        let rendered = |sql, masked| {
            Arc::new(Transformation {
                masked,
                ..Transformation::new(step.op, sql)
            })
        };
        let transformation = match step.sql {
            StepText::Tokens(tokens) => {
                let mut sql = String::new();
                self.text.write(tokens, &mut sql);
                self.budget.spend(sql.len() / 16);
                let masked = self.compares_masked.then(|| self.text.masked(tokens, &sql));
                rendered(sql, masked.flatten())
            }
            StepText::Keywords => rendered(keywords(step.op), None),
            StepText::Recalled(index) => {
                let step = self.trace.recall(index);
                let known = self
                    .recalled
                    .entry(index)
                    .or_insert_with(|| self.transformations.insert_full(step.clone()).0 as u32);
                return *known;
            }
        };
        let (index, is_new) = self.transformations.insert_full(transformation);
        if is_new && let StepText::Tokens(tokens) = step.sql {
            self.unplaced.push((index, tokens.start));
        }
        let index = index as u32;
        self.steps[node.index()] = Some(index);
        index
    }
}

impl TracedPath {
    fn group(&self, node: NodeId) -> Group {
        (node, self.leaf, self.kind, self.map)
    }

    fn of_leaf(trace: &Trace, leaf: NodeId) -> Option<Self> {
        trace.is_leaf(leaf).then_some(Self {
            leaf,
            kind: EdgeKind::Identity,
            certainty: Certainty::Certain,
            chain: List::EMPTY,
            functions: List::EMPTY,
            map: None,
            keeps_fields: true,
            forwards: List::EMPTY,
            loops: false,
            has_more: false,
            previous: None,
        })
    }
}

fn keywords(op: Op) -> String {
    op.as_str().to_ascii_uppercase().replace('_', " ")
}

/// The indexes of the paths that share a leaf and kind with the one at `last`, latest first.
fn group(paths: &[TracedPath], last: u32) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(last), |&index| paths[index as usize].previous)
        .map(|index| index as usize)
}

/// How many paths of the group that ends at `last` do not loop.
fn count_simple(paths: &[TracedPath], last: u32) -> usize {
    group(paths, last)
        .filter(|&index| !paths[index].loops)
        .count()
}

/// The computed nodes whose sources reach `roots`, each after its inputs, and whether they form a cycle.
fn inputs_first(trace: &Trace, roots: &[NodeId]) -> (Vec<NodeId>, bool) {
    #[derive(Clone, Copy, PartialEq)]
    enum VisitState {
        New,
        Open,
        Done,
    }
    let mut visits = vec![VisitState::New; trace.node_count()];
    let mut order = Vec::with_capacity(32);
    let mut cyclic = false;
    // Each node that is yet to be visited, with whether its inputs have been.
    let mut pending: Vec<(NodeId, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((node, is_ready)) = pending.pop() {
        match visits[node.index()] {
            _ if is_ready => {
                visits[node.index()] = VisitState::Done;
                order.push(node);
            }
            VisitState::New
                if !trace.inputs(node).is_empty()
                    && !matches!(trace.kind(node), NodeKind::Rows) =>
            {
                visits[node.index()] = VisitState::Open;
                pending.push((node, true));
                let sources = trace
                    .inputs(node)
                    .iter()
                    .rev()
                    .filter(|input| input.kind.is_some());
                pending.extend(sources.map(|input| (input.node, false)));
            }
            VisitState::Open => cyclic = true,
            VisitState::New | VisitState::Done => {}
        }
    }
    (order, cyclic)
}
