//! User variables, which carry sources from one statement of a script to a later one.

use crate::analysis::Analysis;
use crate::result::{EdgeKind, Endpoint, Transformation};
use crate::symbol::Symbol;
use crate::trace::{Certainty, Input, NodeId, Part, Step, StepText, Storage, Stored};

/// The most steps kept on a variable's path, so that `SET @n = @n + 1` costs the same every time.
pub(crate) const MAX_STEPS: usize = 32;

/// The sources last assigned to a variable.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub(crate) origins: Vec<Origin>,
}

/// One path from a source to a variable.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub source: Endpoint,
    pub kind: EdgeKind,
    pub certainty: Certainty,
    pub via: Vec<Transformation>,
}

impl Analysis {
    /// Assigns `value` to the variable `name`, for the rest of the script.
    pub fn assign_variable(&mut self, name: Symbol, value: NodeId) {
        self.variables.retain(|&(other, _)| other != name);
        self.variables.push((name, value));
    }

    /// The value of the variable `name`: what this statement assigned, or else what an `earlier` one did.
    pub fn read_variable(&mut self, name: Symbol, earlier: Option<&Variable>) -> NodeId {
        if let Some(&(_, value)) = self.variables.iter().find(|&&(other, _)| other == name) {
            return value;
        }
        let origins = earlier.map_or(&[][..], |variable| &variable.origins);
        if !self.afford(origins.len()) {
            return NodeId::CONSTANT;
        }
        let inputs: Vec<Input> = origins
            .iter()
            .filter_map(|origin| self.retrace(origin))
            .collect();
        self.trace.value(None, inputs)
    }

    /// Builds the path of `origin` anew in this statement's trace. After `SET @x = (SELECT a + 1 FROM t)`, that is
    /// the leaf `t.a` and a node for each step.
    fn retrace(&mut self, origin: &Origin) -> Option<Input> {
        let source = &origin.source;
        let storage = match source {
            Endpoint { external: true, .. } => Storage::External,
            Endpoint {
                temporary: true, ..
            } => Storage::Temporary,
            _ => Storage::Permanent,
        };
        let relation = self.trace.relation(&Stored {
            name: source.relation.clone()?,
            storage,
        });
        let mut node = match (&source.column, source.ordinal) {
            (Some(column), _) => {
                let name = self.column_label(column);
                self.trace.column(relation, name)
            }
            (None, Some(ordinal)) => self.trace.leaf(relation, Part::Ordinal(ordinal as u32)),
            (None, None) => self.trace.leaf(
                relation,
                if source.wildcard {
                    Part::Wildcard
                } else {
                    Part::Rows
                },
            ),
        };
        for Transformation { op, sql } in origin.via.iter().rev() {
            let step = Step {
                op: *op,
                sql: StepText::Recalled(self.trace.symbols.intern(sql)),
            };
            node = self
                .trace
                .value(Some(step), [Input::new(node, EdgeKind::Identity)]);
        }
        Some(Input {
            certainty: origin.certainty,
            ..Input::new(node, origin.kind)
        })
    }
}
