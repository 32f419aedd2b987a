//! The arena graph that a walk builds.
//!
//! Leaves are stored columns and the rows of stored relations. A value node is computed from its inputs
//! in one step. A rows node holds what decides the rows of one scope. Nothing is traced while walking:
//! what no output reaches costs only its nodes.
//!
//! ```text
//! SELECT a + b AS x FROM t WHERE c > 0
//!
//! t.a, t.b ---> value `a + b`                   the column x
//! t.c --------> value `c > 0` --filter--> rows  the rows of the result
//! rows of t ----------------------rows--> rows
//! ```

use std::ops::Range;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::{IndexMap, IndexSet};

use crate::fields::{FieldMap, FieldStep, Key};
use crate::name::RelationName;
use crate::result::{EdgeKind, Op, Transformation};
use crate::span::Tokens;
use crate::symbol::{Label, Symbol, Symbols};

/// A node of a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// The value with no source, and the rows that nothing decides.
    pub const CONSTANT: NodeId = NodeId(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A stored or external relation within a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StoredId(u32);

/// A stored or external relation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    /// Its resolved name.
    pub name: RelationName,
    /// Where it lives.
    pub storage: Storage,
}

/// Where a relation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// In the database, for good.
    Permanent,
    /// In the database, until the script ends.
    Temporary,
    /// In a file, bucket or topic.
    External,
    /// Nowhere: it stands for an argument of the routine whose body is being analysed.
    Parameter,
}

impl Storage {
    /// Whether the schema can have it.
    pub fn is_in_database(self) -> bool {
        matches!(self, Self::Permanent | Self::Temporary)
    }
}

/// What a leaf stands for within its relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// The rows.
    Rows,
    /// One column.
    Column(Symbol),
    /// All the unknown columns.
    Wildcard,
    /// The unknown column at an index.
    Ordinal(u32),
    /// The columns that it may yet get, which a whole row such as that of `to_jsonb(t)` will have too.
    LaterColumns,
}

/// How sure it is that a name means what it was resolved to. Along a path, the least sure wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It can mean nothing else.
    Certain,
    /// Only a column that is not known to exist could take it instead.
    Assumed,
    /// It is one of several candidates.
    Ambiguous,
}

/// An arc into a node.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// Where it comes from.
    pub node: NodeId,
    /// The kind that it gives to sources, or `None` if only influences pass.
    pub kind: Option<EdgeKind>,
    /// How sure the arc is.
    pub certainty: Certainty,
    /// It is one of more paths than a variable or a summary keeps.
    pub has_more_paths: bool,
    /// The fields of the value stay under their keys. Unless that is said, only a copy keeps them.
    pub keeps_fields: bool,
}

impl Input {
    /// An arc that passes on the sources of `node`, and the influences that come with it.
    pub fn new(node: NodeId, kind: EdgeKind) -> Self {
        Self {
            node,
            kind: Some(kind),
            certainty: Certainty::Certain,
            has_more_paths: false,
            keeps_fields: kind == EdgeKind::Identity,
        }
    }

    /// As [`Input::new`], where the fields of the value stay under their keys.
    pub fn with_fields(node: NodeId, kind: EdgeKind) -> Self {
        Self {
            keeps_fields: true,
            ..Self::new(node, kind)
        }
    }

    /// An arc that passes on only influences, as `EXISTS (...)` does.
    pub fn influences_of(node: NodeId) -> Self {
        Self {
            node,
            kind: None,
            certainty: Certainty::Certain,
            has_more_paths: false,
            keeps_fields: false,
        }
    }
}

/// The transformation that computes a node.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub(crate) op: Op,
    pub(crate) sql: StepText,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum StepText {
    Tokens(Tokens),
    /// The operation's own keywords, such as `UNION ALL`.
    Keywords,
    /// A step of an earlier statement or of a body, by its index in the trace's list of those.
    Recalled(u32),
}

impl Step {
    /// A step whose text is some of the statement's tokens.
    pub fn new(op: Op, tokens: Tokens) -> Self {
        Self {
            op,
            sql: StepText::Tokens(tokens),
        }
    }

    /// A step that has no text but its keywords.
    pub fn keywords(op: Op) -> Self {
        Self {
            op,
            sql: StepText::Keywords,
        }
    }
}

/// What a node of a [`Trace`] is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NodeKind {
    /// A part of a stored relation.
    Leaf(StoredId, Part),
    /// The leaf under a step that has no source, as `1 + 2` has none, if such steps are asked for.
    NoSource,
    /// A value that is computed from its inputs. With no step, it only gathers them.
    Value(Option<Step>),
    /// One column of a value that holds a wildcard: the input's paths, with leaf `from` replaced by `to`.
    /// In `SELECT a FROM (SELECT * FROM t) s` with the columns of t unknown, `t.*` is replaced by `t.a`.
    Pick { from: NodeId, to: NodeId },
    /// The result of a function, by its index in the trace's list of those. It is no step, since `md5(a) || b` is one.
    Function(u32),
    /// Its inputs with their fields moved, by the index of a [`FieldStep`] in the trace's list of those.
    Fields(u32),
    /// A node that was used before it was computed, such as a recursive CTE's column within the CTE.
    Forward,
    /// The rows of one query. Its inputs are what decides them.
    Rows,
}

#[derive(Debug)]
struct NodeData {
    kind: NodeKind,
    inputs: Range<u32>,
}

/// The graph of one statement.
#[derive(Debug)]
pub struct Trace {
    /// The statement's names.
    pub symbols: Symbols,
    nodes: Vec<NodeData>,
    inputs: Vec<Input>,
    /// A [`StoredId`] is an index into this.
    relations: IndexSet<Stored, DefaultHashBuilder>,
    leaves: HashMap<(StoredId, Part), NodeId>,
    /// The one [`NodeKind::NoSource`], once it is needed.
    no_source: Option<NodeId>,
    /// The steps of earlier statements, each by its address.
    recalled: IndexMap<usize, Arc<Transformation>, DefaultHashBuilder>,
    recalled_nodes: HashMap<(u32, NodeId), NodeId>,
    functions: IndexSet<RelationName, DefaultHashBuilder>,
    field_steps: Vec<FieldStep>,
    builds_rows: bool,
}

impl NodeData {
    fn is_constant(&self) -> bool {
        self.inputs.is_empty() && matches!(self.kind, NodeKind::Value(_))
    }
}

impl Default for Trace {
    fn default() -> Self {
        let mut nodes = Vec::with_capacity(256);
        nodes.push(NodeData {
            kind: NodeKind::Value(None),
            inputs: 0..0,
        });
        Self {
            symbols: Symbols::default(),
            nodes,
            inputs: Vec::with_capacity(128),
            relations: IndexSet::with_capacity_and_hasher(7, DefaultHashBuilder::default()),
            no_source: None,
            recalled: IndexMap::default(),
            recalled_nodes: HashMap::new(),
            functions: IndexSet::default(),
            field_steps: Vec::new(),
            builds_rows: false,
            leaves: HashMap::with_capacity(224),
        }
    }
}

impl Trace {
    /// The one id of `stored`.
    pub fn relation(&mut self, stored: &Stored) -> StoredId {
        self.id_of(stored).unwrap_or_else(|| {
            let (index, _) = self.relations.insert_full(stored.clone());
            StoredId(index as u32)
        })
    }

    /// The relation behind `id`.
    pub fn stored(&self, id: StoredId) -> &Stored {
        &self.relations[id.0 as usize]
    }

    /// The one leaf for a part of a relation.
    pub fn leaf(&mut self, relation: StoredId, part: Part) -> NodeId {
        self.leaf_shown_as(relation, part, part)
    }

    /// The one leaf for a column, which keeps the first spelling that it is given.
    pub fn column(&mut self, relation: StoredId, name: Label) -> NodeId {
        self.leaf_shown_as(relation, Part::Column(name.key), Part::Column(name.shown))
    }

    /// A value computed from `inputs`.
    pub fn value(&mut self, step: Option<Step>, inputs: impl IntoIterator<Item = Input>) -> NodeId {
        self.push(NodeKind::Value(step), inputs)
    }

    /// The value that the function `name` makes of `inputs`.
    pub fn function(
        &mut self,
        name: RelationName,
        inputs: impl IntoIterator<Item = Input>,
    ) -> NodeId {
        let (index, _) = self.functions.insert_full(name);
        self.push(NodeKind::Function(index as u32), inputs)
    }

    /// The value that `step` makes of `node`, whose sources get at least `kind`.
    pub fn with_fields(&mut self, node: NodeId, step: FieldStep, kind: EdgeKind) -> NodeId {
        if let FieldStep::Map(map) = &step {
            self.builds_rows |= map.to.iter().any(|key| matches!(key, Key::Row(_)));
        }
        let index = self.field_steps.len() as u32;
        self.field_steps.push(step);
        self.push(NodeKind::Fields(index), [Input::with_fields(node, kind)])
    }

    /// The value that `map` computes from `node`.
    pub fn mapped(&mut self, node: NodeId, map: FieldMap) -> NodeId {
        self.with_fields(node, FieldStep::Map(map), EdgeKind::Transformation)
    }

    /// Whether any value so far is a row whose fields could change their names by position.
    pub fn builds_rows(&self) -> bool {
        self.builds_rows
    }

    /// The step that [`NodeKind::Fields`] stands for.
    pub(crate) fn field_step(&self, index: u32) -> &FieldStep {
        &self.field_steps[index as usize]
    }

    /// The function that [`NodeKind::Function`] stands for.
    pub(crate) fn function_name(&self, index: u32) -> &RelationName {
        &self.functions[index as usize]
    }

    /// A value that is just `node`, but can be told from it, so that it can have a type of its own.
    pub fn copy_of(&mut self, node: NodeId) -> NodeId {
        if !self.is_constant(node) {
            return self.value(None, [Input::new(node, EdgeKind::Identity)]);
        }
        self.nodes.push(NodeData {
            kind: NodeKind::Value(None),
            inputs: 0..0,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Whether `node` is [`NodeId::CONSTANT`] or a copy of that.
    pub fn is_constant(&self, node: NodeId) -> bool {
        self.nodes[node.index()].is_constant()
    }

    /// A node to be used now and given its meaning by [`Trace::bind`].
    pub fn forward(&mut self) -> NodeId {
        self.push(
            NodeKind::Forward,
            [Input::new(NodeId::CONSTANT, EdgeKind::Identity)],
        )
    }

    /// Makes a node from [`Trace::forward`] stand for `node`.
    pub fn bind(&mut self, forward: NodeId, node: NodeId) {
        let input = self.input_range(forward).start;
        self.inputs[input].node = node;
    }

    /// The relation and part of `node`, if it is a leaf.
    pub fn as_leaf(&self, node: NodeId) -> Option<(StoredId, Part)> {
        match self.kind(node) {
            NodeKind::Leaf(relation, part) => Some((relation, part)),
            _ => None,
        }
    }

    /// The leaf that a step with no source is given, so that paths lead through it.
    pub(crate) fn no_source(&mut self) -> NodeId {
        *self
            .no_source
            .get_or_insert_with(|| push_leaf(&mut self.nodes, NodeKind::NoSource))
    }

    /// The node that takes `input` through a `step` of an earlier statement. Paths that start alike share their nodes.
    pub(crate) fn recalled(&mut self, step: &Arc<Transformation>, input: NodeId) -> NodeId {
        // The address tells a step apart with no look at its text, which may be a CASE of a thousand lines.
        let entry = self.recalled.entry(Arc::as_ptr(step).addr());
        let index = entry.index() as u32;
        entry.or_insert_with(|| step.clone());
        if let Some(&node) = self.recalled_nodes.get(&(index, input)) {
            return node;
        }
        let step = Step {
            op: step.op,
            sql: StepText::Recalled(index),
        };
        let node = self.value(Some(step), [Input::new(input, EdgeKind::Identity)]);
        self.recalled_nodes.insert((index, input), node);
        node
    }

    /// The step that [`StepText::Recalled`] stands for.
    pub(crate) fn recall(&self, index: u32) -> &Arc<Transformation> {
        &self.recalled[index as usize]
    }

    /// Whether paths start at `node`.
    pub(crate) fn is_leaf(&self, node: NodeId) -> bool {
        matches!(self.kind(node), NodeKind::Leaf(..) | NodeKind::NoSource)
    }

    pub(crate) fn id_of(&self, stored: &Stored) -> Option<StoredId> {
        let index = self.relations.get_index_of(stored)?;
        Some(StoredId(index as u32))
    }

    pub(crate) fn relations(&self) -> impl Iterator<Item = (StoredId, &Stored)> {
        (0..).map(StoredId).zip(&self.relations)
    }

    /// `value`, with the wildcard of `to`'s relation narrowed to the leaf `to`.
    pub(crate) fn pick(&mut self, value: NodeId, relation: StoredId, to: NodeId) -> NodeId {
        let from = self.leaf(relation, Part::Wildcard);
        if value == from {
            return to;
        }
        self.push(
            NodeKind::Pick { from, to },
            [Input::new(value, EdgeKind::Identity)],
        )
    }

    /// Adds a node, unless it would have no input: constants cost nothing.
    pub(crate) fn push(
        &mut self,
        kind: NodeKind,
        inputs: impl IntoIterator<Item = Input>,
    ) -> NodeId {
        let start = self.inputs.len() as u32;
        let keeps_constants = matches!(kind, NodeKind::Forward);
        self.inputs.extend(
            inputs
                .into_iter()
                .filter(|input| keeps_constants || !self.nodes[input.node.index()].is_constant()),
        );
        let end = self.inputs.len() as u32;
        if start == end {
            return NodeId::CONSTANT;
        }
        self.nodes.push(NodeData {
            kind,
            inputs: start..end,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn kind(&self, node: NodeId) -> NodeKind {
        self.nodes[node.index()].kind
    }

    pub(crate) fn inputs(&self, node: NodeId) -> &[Input] {
        &self.inputs[self.input_range(node)]
    }

    pub(crate) fn input_range(&self, node: NodeId) -> Range<usize> {
        let inputs = &self.nodes[node.index()].inputs;
        inputs.start as usize..inputs.end as usize
    }

    /// How many nodes it has.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The leaf that is found by `key`. If it is new, results spell it as `shown`.
    fn leaf_shown_as(&mut self, relation: StoredId, key: Part, shown: Part) -> NodeId {
        let leaf = self.leaves.entry((relation, key));
        *leaf.or_insert_with(|| push_leaf(&mut self.nodes, NodeKind::Leaf(relation, shown)))
    }
}

fn push_leaf(nodes: &mut Vec<NodeData>, kind: NodeKind) -> NodeId {
    nodes.push(NodeData { kind, inputs: 0..0 });
    NodeId(nodes.len() as u32 - 1)
}

impl StoredId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}
