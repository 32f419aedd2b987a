//! What decides rows, attributed to the scope whose rows it decides.
//!
//! Each scope gathers its influences in a [`Rows`]. An influence counts only if an output reaches it:
//! through the rows of a relation that is read, or through a value that holds a subquery.

use hashbrown::HashSet;

use crate::columns::QueryRelation;
use crate::result::EdgeKind;
use crate::trace::{Input, NodeId, Shape, Trace};

/// The influences on one scope's rows, gathered clause by clause.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    inputs: Vec<Input>,
    /// Kept apart from the influences, so that a WHERE does not become a source of `count(*)`.
    populations: Vec<NodeId>,
    /// The node for `populations`, so that each `count(*)` need not list them again.
    counted: Option<NodeId>,
}

impl Rows {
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

    /// `value` is computed whether or not it is read, so the subqueries in it count.
    pub fn evaluate(&mut self, value: NodeId) {
        self.inputs.push(Input::influences_of(value));
    }

    /// The value that `count(*)` folds: the rows of the stored relations under this scope.
    pub fn population(&mut self, trace: &mut Trace) -> NodeId {
        *self
            .counted
            .get_or_insert_with(|| match self.populations[..] {
                [only] => only,
                _ => trace.value(
                    None,
                    self.populations
                        .iter()
                        .map(|&node| Input::new(node, EdgeKind::Identity)),
                ),
            })
    }

    /// The node for the influences so far.
    pub fn node(&self, trace: &mut Trace) -> NodeId {
        trace.push(Shape::Rows, self.inputs.iter().copied())
    }
}

/// Every influence that `roots` reach, in the order of the walk.
pub(crate) fn reached(
    trace: &Trace,
    roots: impl IntoIterator<Item = NodeId>,
) -> (Vec<Input>, usize) {
    let (mut influences, mut visited) = (Vec::new(), HashSet::new());
    let mut pending: Vec<(Input, bool)> = Vec::new();
    for root in roots {
        pending.push((Input::influences_of(root), false));
        while let Some((input, decides_rows)) = pending.pop() {
            if decides_rows && input.kind.is_some() {
                influences.push(input);
            }
            let inputs = trace.inputs(input.node);
            if !inputs.is_empty() && visited.insert(input.node) {
                let is_rows = matches!(trace.shape(input.node), Shape::Rows);
                pending.extend(inputs.iter().rev().map(|&input| (input, is_rows)));
            }
        }
    }
    (influences, visited.len())
}
