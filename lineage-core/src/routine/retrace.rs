//! Builds flows anew in a statement's trace, where a variable is read or a routine is called.

use hashbrown::HashMap;

use super::{Field, Flow, Leaf, LeafPart, Write};
use crate::analysis::Analysis;
use crate::columns::QueryColumn;
use crate::influence::RowInfluences;
use crate::result::EdgeKind;
use crate::trace::{Input, NodeId, Part, Stored};

/// The value that one call gives for each leaf of a parameter. A leaf that it lacks stays a leaf.
pub type Bindings = HashMap<Leaf, NodeId>;

/// A variable of the session with more sources keeps only the last step of each path.
const MAX_SOURCES_WITH_STEPS: usize = 128;

impl Analysis {
    /// The node that has the paths of `flow`. For `SET @x = (SELECT a + 1 FROM t)`, that is the leaf `t.a` and a node
    /// for each step.
    pub fn retrace(&mut self, flow: &Flow, bindings: &Bindings) -> NodeId {
        self.retrace_last_steps(flow, bindings, usize::MAX)
    }

    /// As [`Analysis::retrace`], for a variable of the session. One that gathers, as `SET @n = @n + (SELECT ...)` does for
    /// each of a thousand tables, is read with all its sources by each statement, so their paths are cut short.
    pub fn retrace_variable(&mut self, flow: &Flow) -> NodeId {
        let gathers = flow.sources().len() > MAX_SOURCES_WITH_STEPS;
        self.retrace_last_steps(flow, &Bindings::new(), if gathers { 1 } else { usize::MAX })
    }

    fn retrace_last_steps(&mut self, flow: &Flow, bindings: &Bindings, max_steps: usize) -> NodeId {
        let mut inputs = Vec::new();
        let mut influences = RowInfluences::default();
        for (leaf, kind, paths) in flow.entries() {
            let mut start = match bindings.get(leaf) {
                Some(&argument) => argument,
                None => self.leaf_node(leaf),
            };
            if !paths.fields.is_whole() {
                start = self.trace.mapped(start, paths.fields.clone());
            }
            for name in paths.functions.iter().rev() {
                start = self
                    .trace
                    .function(name.clone(), [Input::new(start, EdgeKind::Identity)]);
            }
            for path in &paths.list {
                if !self.afford(1 + path.steps.len() / 8) {
                    return NodeId::CONSTANT;
                }
                let mut node = start;
                for step in path.steps.iter().take(max_steps).rev() {
                    node = self.trace.recalled(step, node);
                }
                let input = Input {
                    certainty: paths.certainty,
                    has_more_paths: paths.has_more,
                    // A map of parts has said so itself.
                    keeps_fields: paths.fields.keeps_fields || !paths.fields.is_whole(),
                    ..Input::new(node, kind)
                };
                if kind.decides_rows() {
                    influences.add(input);
                } else {
                    inputs.push(input);
                }
            }
        }
        inputs.push(Input::influences_of(influences.node(&mut self.trace)));
        self.trace.value(None, inputs)
    }

    /// The columns of a record, or of a routine's result.
    pub fn retrace_fields(&mut self, fields: &[Field], bindings: &Bindings) -> Vec<QueryColumn> {
        let mut columns = Vec::with_capacity(fields.len());
        for field in fields {
            let value = self.retrace(&field.flow, bindings);
            columns.push(match &field.name {
                Some(name) => QueryColumn::local(self.column_label(name), value),
                None => {
                    let is_run = |(leaf, kind): &(&Leaf, EdgeKind)| {
                        leaf.part == LeafPart::Wildcard
                            && *kind == EdgeKind::Identity
                            && !bindings.contains_key(*leaf)
                    };
                    let owner = field
                        .flow
                        .sources()
                        .find(is_run)
                        .map(|(leaf, _)| self.trace.relation(&leaf.stored));
                    self.unknown_columns(value, owner)
                }
            });
        }
        columns
    }

    /// Records a write of a routine that runs for the `rows` of its caller.
    pub fn retrace_write(
        &mut self,
        stored: &Stored,
        write: &Write,
        rows: NodeId,
        bindings: &Bindings,
    ) {
        let mut columns = Vec::with_capacity(write.columns.len());
        for (part, flow) in &write.columns {
            let leaf = self.leaf_node(&Leaf {
                stored: stored.clone(),
                part: part.clone(),
            });
            columns.push((leaf, self.retrace(flow, bindings)));
        }
        let own_rows = self.retrace(&write.rows, bindings);
        let rows = self
            .trace
            .value(None, [own_rows, rows].map(Input::influences_of));
        let relation = self.trace.relation(stored);
        self.write(relation, columns, rows);
    }

    fn leaf_node(&mut self, leaf: &Leaf) -> NodeId {
        let relation = self.trace.relation(&leaf.stored);
        // A flow does not keep whether its source was read with ONLY.
        self.note_reach(relation, false);
        let part = match &leaf.part {
            LeafPart::Column(name) => {
                let name = self.column_label(name);
                return self.trace.column(relation, name);
            }
            LeafPart::Rows => Part::Rows,
            LeafPart::Wildcard => Part::Wildcard,
            LeafPart::Ordinal(ordinal) => Part::Ordinal(*ordinal),
        };
        self.trace.leaf(relation, part)
    }
}
