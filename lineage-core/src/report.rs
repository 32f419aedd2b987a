//! Turns a finished [`Analysis`] into an owned [`Statement`].

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::analysis::{Analysis, Mention, Output};
use crate::catalog::{Definitions, Family};
use crate::diagnostics::{Category, Clause, Note};
use crate::edge_set::EdgeSet;
use crate::influence;
use crate::name::RelationName;
use crate::result::{
    Constant, Edge, EdgeKind, Endpoint, Reference, Statement, StatementKind, Status,
};
use crate::span::{Span, Text, TokenIndex};
use crate::symbol::Symbol;
use crate::trace::{Certainty, Input, NodeId, Part, Storage, StoredId, Trace};
use crate::variable::{MAX_STEPS, Origin, Variable};

/// The end of some edges.
#[derive(Clone, Copy)]
enum Target {
    Leaf(NodeId),
    ResultColumn(usize),
    ResultRows,
}

impl Analysis {
    /// The result of the statement between `span` and `end`. Its variables go to `definitions`.
    pub fn finish(
        mut self,
        text: &dyn Text,
        span: Span,
        end: Span,
        definitions: &mut Definitions,
    ) -> Statement {
        let mut statement = Statement::empty(
            self.kind,
            if self.is_inert {
                Status::Skipped
            } else {
                Status::Complete
            },
            span,
            end,
        );
        let outputs = std::mem::take(&mut self.outputs);
        let mut targets = Vec::new();
        outputs
            .iter()
            .for_each(|output| self.gather_targets(output, &mut targets));
        let values = targets.iter().map(|&(_, value)| value);
        let roots: Vec<NodeId> = values
            .chain(self.variables.iter().map(|&(_, value)| value))
            .collect();

        let mut names = Names::new(&self.trace);
        statement.columns = self
            .result_names
            .iter()
            .map(|&name| names.shared(name))
            .collect();
        let mut set = EdgeSet::new(&self.trace, text, &mut self.budget, &roots);
        for &(target, value) in &targets {
            let (before, target) = (
                statement.edges.len(),
                names.target(target, &statement.columns),
            );
            statement.edges.extend(names.edges(&set, value, &target));
            if !set.afford(
                statement.edges[before..]
                    .iter()
                    .map(|edge| edge.via.len() / 4)
                    .sum(),
            ) {
                break;
            }
        }
        let variable = |&(name, value)| {
            (
                name,
                names.edges(&set, value, &Endpoint::default()).collect(),
            )
        };
        let variables: Vec<(Symbol, Vec<Edge>)> = self.variables.iter().map(variable).collect();
        statement.transformations = set.into_transformations();
        if self.wants_constants {
            let constants = statement.edges.extract_if(.., |edge| is_constant(edge));
            statement.constants = constants
                .map(|Edge { target, via, .. }| Constant { target, via })
                .collect();
        }
        statement.reads = reads(&statement.edges);
        let references = names.references(&self.references, text).into_iter();
        (statement.relations, statement.references) =
            references.partition(|reference| reference.endpoint.is_rows());
        if self.wants_refresh {
            let targets = outputs.len() - 1 + usize::from(self.kind == StatementKind::Select);
            let overlaps = self.overlaps(&definitions.family);
            statement.refresh = Some(self.refresh(&statement.reads, &overlaps, targets > 1, text));
        }
        if self.budget.is_exhausted() {
            let message = "the result would have more columns, paths or text than the limit `result_size` allows";
            return self.fail(Category::LimitExceeded, message.into(), 0, text, span, end);
        }

        for edge in &mut statement.edges {
            edge.set_operation = edge
                .via
                .iter()
                .find_map(|&step| statement.transformations[step].op.set_operation());
        }
        for (name, edges) in variables {
            let origins = edges
                .iter()
                .filter(|edge| !is_constant(edge))
                .map(|edge| origin(&statement, edge))
                .collect();
            definitions.set_variable(self.trace.symbols.get(name), Variable { origins });
        }
        let written = outputs.iter().filter_map(|output| output.relation);
        statement.writes = distinct(written.map(|id| &self.trace.stored(id).name));
        statement.changes = self.changes;
        (statement.diagnostics, statement.diagnostics_omitted) = self.diagnostics.finish(text);
        if !statement.diagnostics.is_empty() {
            statement.status = Status::Partial;
        }
        statement
    }

    /// The result of a statement that has no analysis. The diagnostics and changes so far are kept.
    pub fn fail(
        mut self,
        category: Category,
        message: String,
        place: TokenIndex,
        text: &dyn Text,
        span: Span,
        end: Span,
    ) -> Statement {
        let mut statement = Statement::empty(self.kind, Status::Failed, span, end);
        self.diagnostics.push_fatal(
            Note {
                category,
                clause: Clause::Statement,
                reference: None,
                message,
            },
            place,
        );
        (statement.diagnostics, statement.diagnostics_omitted) = self.diagnostics.finish(text);
        statement.changes = self.changes;
        statement
    }

    /// Pairs each partition or child table of the statement with each of its tables that also has those rows.
    fn overlaps(&self, family: &Family) -> Vec<(StoredId, StoredId)> {
        let mut overlaps = Vec::new();
        for (part, stored) in self.trace.relations() {
            for ancestor in family.ancestors(stored) {
                overlaps.extend(self.trace.id_of(&ancestor).map(|whole| (part, whole)));
            }
        }
        overlaps
    }

    /// Adds each target of `output` with the one node that holds all its paths.
    fn gather_targets(&mut self, output: &Output, targets: &mut Vec<(Target, NodeId)>) {
        let values = output.columns.iter().map(|&(_, value)| value);
        let (influences, visited) = influence::reached(
            &self.trace,
            output.rows.iter().copied().chain(values.clone()),
        );
        self.afford(visited);
        let rows = self.trace.value(None, influences);
        let Some(relation) = output.relation else {
            targets.extend(
                values
                    .enumerate()
                    .map(|(position, value)| (Target::ResultColumn(position), value)),
            );
            return targets.push((Target::ResultRows, rows));
        };
        // An upsert or a MERGE can give one column several values.
        let mut inputs: HashMap<NodeId, Vec<Input>> = HashMap::new();
        for &(leaf, value) in &output.columns {
            inputs
                .entry(leaf)
                .or_default()
                .push(Input::new(value, EdgeKind::Identity));
        }
        for &(leaf, _) in &output.columns {
            match inputs.remove(&leaf).as_deref() {
                None => {}
                Some([only]) => targets.push((Target::Leaf(leaf), only.node)),
                Some(several) => targets.push((
                    Target::Leaf(leaf),
                    self.trace.value(None, several.iter().copied()),
                )),
            }
        }
        targets.push((Target::Leaf(self.trace.leaf(relation, Part::Rows)), rows));
    }
}

fn is_constant(edge: &Edge) -> bool {
    edge.source
        .relation
        .as_ref()
        .is_some_and(|name| name.parts().is_empty())
}

/// Every relation in a FROM has a `rows` edge. The target of an INSERT has none, and a conflict key alone
/// does not make it read.
fn reads(edges: &[Edge]) -> Vec<RelationName> {
    let counts = |edge: &&Edge| edge.kind <= EdgeKind::Join || edge.kind == EdgeKind::Rows;
    let (rows, others): (Vec<&Edge>, Vec<&Edge>) = edges
        .iter()
        .filter(counts)
        .partition(|edge| edge.kind == EdgeKind::Rows);
    distinct(
        rows.into_iter()
            .chain(others)
            .filter_map(|edge| edge.source.relation.as_ref()),
    )
}

fn distinct<'a>(names: impl Iterator<Item = &'a RelationName>) -> Vec<RelationName> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

fn origin(statement: &Statement, edge: &Edge) -> Origin {
    let certainty = match edge {
        Edge {
            ambiguous: true, ..
        } => Certainty::Ambiguous,
        Edge { assumed: true, .. } => Certainty::Assumed,
        _ => Certainty::Certain,
    };
    let via = statement.via(edge).take(MAX_STEPS).cloned().collect();
    Origin {
        source: edge.source.clone(),
        kind: edge.kind,
        certainty,
        via,
    }
}

/// Makes endpoints, which share one allocation for each name.
struct Names<'a> {
    trace: &'a Trace,
    shared: Vec<Option<Arc<str>>>,
}

impl<'a> Names<'a> {
    fn new(trace: &'a Trace) -> Self {
        Self {
            trace,
            shared: vec![None; trace.symbols.len()],
        }
    }

    fn shared(&mut self, symbol: Symbol) -> Arc<str> {
        self.shared[symbol.index()]
            .get_or_insert_with(|| self.trace.symbols.get(symbol).into())
            .clone()
    }

    fn target(&mut self, target: Target, result: &[Arc<str>]) -> Endpoint {
        match target {
            Target::Leaf(leaf) => self.leaf(leaf),
            Target::ResultColumn(position) => Endpoint {
                column: Some(result[position].clone()),
                position: Some(position),
                ..Endpoint::default()
            },
            Target::ResultRows => Endpoint::default(),
        }
    }

    fn leaf(&mut self, leaf: NodeId) -> Endpoint {
        let (relation, part) = self
            .trace
            .as_leaf(leaf)
            .expect("paths start at leaves, and writes end at them");
        self.endpoint(relation, part)
    }

    fn endpoint(&mut self, relation: StoredId, part: Part) -> Endpoint {
        let stored = self.trace.stored(relation);
        Endpoint {
            relation: Some(stored.name.clone()),
            column: if let Part::Column(name) = part {
                Some(self.shared(name))
            } else {
                None
            },
            position: None,
            wildcard: matches!(part, Part::Wildcard | Part::Ordinal(_)),
            ordinal: if let Part::Ordinal(ordinal) = part {
                Some(ordinal as usize)
            } else {
                None
            },
            external: stored.storage == Storage::External,
            temporary: stored.storage == Storage::Temporary,
        }
    }

    fn edges(
        &mut self,
        set: &EdgeSet<'_>,
        value: NodeId,
        target: &Endpoint,
    ) -> impl Iterator<Item = Edge> {
        set.edges(value).map(|(path, more_paths)| Edge {
            source: self.leaf(path.leaf),
            target: target.clone(),
            kind: path.kind,
            via: set.via(path).collect(),
            set_operation: None,
            ambiguous: path.certainty == Certainty::Ambiguous,
            assumed: path.certainty == Certainty::Assumed,
            more_paths,
        })
    }

    fn references(
        &mut self,
        mentions: &HashMap<NodeId, (TokenIndex, Mention)>,
        text: &dyn Text,
    ) -> Vec<Reference> {
        let mut mentions: Vec<_> = mentions
            .iter()
            .map(|(&leaf, &(place, mention))| (place, leaf, mention))
            .collect();
        mentions.sort_unstable_by_key(|&(place, leaf, _)| (place, leaf.index()));
        let spans = text.spans(
            &mentions
                .iter()
                .map(|&(place, ..)| place)
                .collect::<Vec<_>>(),
        );
        let reference = |((_, leaf, mention), span)| Reference {
            endpoint: self.leaf(leaf),
            span,
            star: mention == Mention::Star,
        };
        mentions.into_iter().zip(spans).map(reference).collect()
    }
}
