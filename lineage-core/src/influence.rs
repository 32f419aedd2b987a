//! What decides rows, attributed to the scope whose rows it decides.
//!
//! Each scope gathers its influences in a [`RowInfluences`]. An influence counts only if an output reaches it:
//! through the rows of a relation that is read, or through a value that holds a subquery.

use hashbrown::HashSet;
use smallvec::SmallVec;

use crate::columns::QueryRelation;
use crate::result::EdgeKind;
use crate::trace::{Input, NodeId, NodeKind, Trace};

/// The influences on one scope's rows, gathered clause by clause.
#[derive(Clone, Debug, Default)]
pub struct RowInfluences {
    inputs: SmallVec<[Input; 4]>,
    /// The stored rows under each relation that is read. They are kept apart from the influences, so that in
    /// `SELECT count(*) FROM t WHERE a > 0` the count comes from the rows of t, and not from a.
    populations: SmallVec<[NodeId; 4]>,
    /// The node for `populations`, so that each `count(*)` need not list them again.
    counted: Option<NodeId>,
}

impl RowInfluences {
    /// The rows of `relation`, to which more influences can be added.
    pub fn of(relation: &QueryRelation) -> Self {
        let mut rows = Self::default();
        rows.read(relation);
        rows
    }

    /// The scope reads `relation`, and so takes on its influences.
    pub fn read(&mut self, relation: &QueryRelation) {
        self.inputs.push(Input::influences_of(relation.rows));
        self.populations.push(relation.population);
        self.counted = None;
    }

    /// The sources of `value` decide the rows, in the way that `kind` says.
    pub fn decide(&mut self, kind: EdgeKind, value: NodeId) {
        self.inputs.push(Input::new(value, kind));
    }

    /// As [`RowInfluences::decide`], for an arc that is made elsewhere.
    pub(crate) fn add(&mut self, influence: Input) {
        self.inputs.push(influence);
    }

    /// `value` is computed whether or not it is read, so the subqueries in it count.
    pub fn evaluate(&mut self, value: NodeId) {
        self.inputs.push(Input::influences_of(value));
    }

    /// The value that `count(*)` folds: the rows of the stored relations under this scope.
    pub fn population(&mut self, trace: &mut Trace) -> NodeId {
        if let [only] = self.populations[..] {
            return only;
        }
        let populations = self.populations.iter();
        let inputs = populations.map(|&node| Input::new(node, EdgeKind::Identity));
        *self
            .counted
            .get_or_insert_with(|| trace.value(None, inputs))
    }

    /// The node for the influences so far.
    pub fn node(&self, trace: &mut Trace) -> NodeId {
        trace.push(NodeKind::Rows, self.inputs.iter().copied())
    }
}

/// Every influence that `roots` reach, in the order of the walk, and the number of nodes that were visited.
///
/// In `SELECT x FROM (SELECT a AS x, (SELECT max(c) FROM u WHERE d > 0) AS y FROM t WHERE b > 0) s`, the result
/// reaches `b > 0` through the rows of s. It does not reach `d > 0`, since nothing reads y.
pub(crate) fn reached_from(
    trace: &Trace,
    roots: impl IntoIterator<Item = NodeId>,
) -> (Vec<Input>, usize) {
    let mut influences = Vec::with_capacity(16);
    let mut visited = HashSet::with_capacity(trace.node_count().min(100));
    // Each arc that is yet to be followed, with whether it leads into a rows node.
    let mut pending: Vec<(Input, bool)> = Vec::with_capacity(16);
    for root in roots {
        pending.push((Input::influences_of(root), false));
        while let Some((input, decides_rows)) = pending.pop() {
            if decides_rows && input.kind.is_some() {
                influences.push(input);
            }
            let inputs = trace.inputs(input.node);
            if !inputs.is_empty() && visited.insert(input.node) {
                let is_rows = matches!(trace.kind(input.node), NodeKind::Rows);
                pending.extend(inputs.iter().rev().map(|&input| (input, is_rows)));
            }
        }
    }
    (influences, visited.len())
}
