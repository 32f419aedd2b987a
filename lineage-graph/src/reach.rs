//! Impact and origin: all that lies downstream or upstream.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::result::EdgeKind;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::graph::{Direction, FlowId, Graph, Link};
use crate::hops::Passage;
use crate::node::{Node, Relation, Scope, WILDCARD};
use crate::portion::Portion;
use crate::routine::Caller;

/// What lies downstream or upstream of a column, relation or routine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reach<'g> {
    /// The column, or the rows of the relation or routine, that was asked about.
    pub start: Node,
    /// Which way it was followed.
    #[serde(skip)]
    pub direction: Direction,
    /// The columns, nearest first. A column depends on whatever decides the rows of its relation.
    pub columns: Vec<Reached<'g>>,
    /// The relations whose rows are on the way, nearest first.
    pub rows: Vec<Reached<'g>>,
    /// The statements that could make the answer incomplete.
    pub caveats: Vec<Caveat>,
    /// For the impact of a routine, the statements that run it, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<Caller<'g>>,
    /// For the impact of a column, the routines that read it or what it reaches. Their callers may be outside the input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readers: Vec<Caller<'g>>,
    /// For a column whose impact is nothing, the statements that name it all the same. They break if it is dropped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub named_by: Vec<Caller<'g>>,
    /// A key of the field that was asked about, if no statement names it. Only whole values can then take it along.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unnamed_key: Option<Arc<str>>,
    /// The relations on the way that only [`Graph::with_history`] shows, sorted by name.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub history: BTreeSet<Relation>,
    #[serde(skip)]
    pub(crate) graph: &'g Graph,
    /// For a routine, the edges between it and what it writes or reads.
    #[serde(skip)]
    pub(crate) first_links: Vec<Link<'g>>,
    /// What the searches have gone on from, each with the greatest kind that was followed.
    #[serde(skip)]
    pub(crate) sources: Vec<(Node, Portion, EdgeKind)>,
}

impl<'g> Reach<'g> {
    /// The edges on the way, for a drawing.
    pub(crate) fn links(&self) -> impl Iterator<Item = Link<'g>> {
        let (graph, direction) = (self.graph, self.direction);
        let links = self
            .sources
            .iter()
            .flat_map(move |(from, portion, max_kind)| {
                let hops =
                    graph.hops_within(from, portion, direction, *max_kind, &mut Passage::default());
                hops.into_iter()
                    .map(move |hop| graph.link(from, hop, direction))
            });
        self.first_links.iter().cloned().chain(links)
    }

    /// Gives what is listed its `depths` on the shortest paths, which may carry less than those that are shown.
    fn shorten(&mut self, depths: &HashMap<&Node, usize>) {
        for reached in self.columns.iter_mut().chain(&mut self.rows) {
            if let Some(&depth) = depths.get(&reached.node) {
                reached.depth = reached.depth.min(depth);
            }
        }
    }

    fn list(&mut self, reached: Reached<'g>) {
        match reached.node.column {
            Some(_) => self.columns.push(reached),
            None => self.rows.push(reached),
        }
    }
}

/// A column, or the rows of a relation, that was reached.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reached<'g> {
    /// What was reached.
    #[serde(flatten)]
    pub node: Node,
    /// How many edges away it is, on the shortest path of the sort that `through` says.
    pub depth: usize,
    /// Whether values flow between it and the start.
    pub through: Through,
    /// What arrives: the weakest step of a path, and the strongest of the paths.
    pub carries: Carries,
    /// The last edge of the shortest path that carries so much, or `None` if that ends with the step between a column
    /// and its relation's rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge: Option<Link<'g>>,
    /// How much it is used, for a caller that knows and fills this in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<f64>,
    /// The node before it on that path.
    #[serde(skip)]
    pub previous: Node,
}

/// The sort of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Through {
    /// It has only edges into columns.
    Value,
    /// It passes something that decides rows.
    Rows,
}

/// How much of a value is left at the other end of a path, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Carries {
    /// The value itself.
    Copy,
    /// Something that is computed from it, row by row.
    Derived,
    /// Something that is folded over rows.
    Aggregate,
    /// No value: it only picks, orders or decides rows.
    Influence,
}

impl Carries {
    /// Its name, as in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::Derived => "derived",
            Self::Aggregate => "aggregate",
            Self::Influence => "influence",
        }
    }
}

/// The ways in which a value can arrive, from the strongest on, each with the greatest kind of edge that it allows.
pub(crate) const VALUE_KINDS: [(Carries, EdgeKind); 3] = [
    (Carries::Copy, EdgeKind::Identity),
    (Carries::Derived, EdgeKind::Transformation),
    (Carries::Aggregate, EdgeKind::Aggregation),
];

/// The same for an influence: first along edges into columns, and then along all.
const INFLUENCE_KINDS: [(Carries, EdgeKind); 2] = [
    (Carries::Influence, EdgeKind::Conditional),
    (Carries::Influence, EdgeKind::Rows),
];

/// Where the searches for one answer start: each node, with the edge that leads there from a routine.
type Starts<'g> = Vec<(Node, Option<Link<'g>>)>;

fn starts_within(starts: &Starts, max_kind: EdgeKind) -> Vec<Node> {
    let within = starts
        .iter()
        .filter(|(_, link)| link.as_ref().is_none_or(|link| link.kind <= max_kind));
    within.map(|(node, _)| node.clone()).collect()
}

impl Graph {
    /// All that is downstream of `start`, up to `max_depth` edges away. The rows of a relation stand for all of it.
    ///
    /// From a routine, the first edges lead to what it writes and to what its callers make of its result.
    pub fn impact(&self, start: &Node, max_depth: Option<usize>) -> Reach<'_> {
        self.reach(
            start,
            Direction::Downstream,
            max_depth.unwrap_or(usize::MAX),
        )
    }

    /// All that is upstream of `start`, as [`Graph::impact`] has what is downstream.
    pub fn origin(&self, start: &Node, max_depth: Option<usize>) -> Reach<'_> {
        self.reach(start, Direction::Upstream, max_depth.unwrap_or(usize::MAX))
    }

    fn reach(&self, start: &Node, direction: Direction, max_depth: usize) -> Reach<'_> {
        let mut reach = Reach {
            start: start.clone(),
            direction,
            columns: Vec::new(),
            rows: Vec::new(),
            caveats: Vec::new(),
            callers: Vec::new(),
            readers: Vec::new(),
            named_by: Vec::new(),
            unnamed_key: self.unnamed_key(&start.path),
            history: BTreeSet::new(),
            graph: self,
            first_links: Vec::new(),
            sources: Vec::new(),
        };
        let is_routine = start.relation.scope == Scope::Routine;
        if is_routine && direction == Direction::Downstream {
            reach.callers = self.callers(&start.relation.name);
        }
        // The edges of a routine are one step.
        let first_depth = usize::from(is_routine);
        let mut flows = HashSet::new();
        if let Some(max_depth) = max_depth.checked_sub(first_depth) {
            let starts = self.starts(start, direction);
            flows = self.fill(&mut reach, &starts, first_depth, max_depth);
        }
        reach.columns.sort_by_key(|reached| reached.depth);
        reach.rows.sort_by_key(|reached| reached.depth);
        if !is_routine && direction == Direction::Downstream {
            reach.readers = self.readers_of_values(&reach);
            if reach.columns.is_empty() && reach.rows.is_empty() && start.path.is_whole() {
                reach.named_by = self.naming(start);
            }
        }
        reach.caveats = self.caveats_on_the_way(&reach, &flows);
        reach
    }

    fn readers_of_values(&self, reach: &Reach) -> Vec<Caller<'_>> {
        let values = reach
            .columns
            .iter()
            .filter(|reached| reached.through == Through::Value);
        let depths = values.map(|reached| (&reached.node, reached.depth));
        self.readers(depths.chain([(&reach.start, 0)]))
    }

    /// The statements that name `node`.
    fn naming(&self, node: &Node) -> Vec<Caller<'_>> {
        let mut naming = Vec::new();
        for record in &self.facts.records {
            if record.mentions.iter().any(|mention| *mention.node == *node) {
                naming.push(Caller {
                    site: &record.site,
                    kind: record.kind,
                    routine: record.routine_name(),
                    depth: 1,
                });
            }
        }
        naming
    }

    fn starts(&self, start: &Node, direction: Direction) -> Starts<'_> {
        let relation = &start.relation;
        if relation.scope == Scope::Routine {
            let links = self.routine_links(&relation.name, direction).into_iter();
            return match direction {
                Direction::Downstream => links
                    .map(|link| (link.target.clone(), Some(link)))
                    .collect(),
                Direction::Upstream => links
                    .map(|link| (link.source.clone(), Some(link)))
                    .collect(),
            };
        }
        let mut nodes = vec![start.clone()];
        if start.column.is_none() {
            nodes.extend(self.columns(relation).cloned());
            nodes.extend(
                self.has_unknown_columns(relation)
                    .then(|| relation.column(WILDCARD)),
            );
        }
        nodes.into_iter().map(|node| (node, None)).collect()
    }

    /// Lists what is reached from `starts`, which are at `first_depth`. Returns the flows on the way.
    fn fill<'g>(
        &'g self,
        reach: &mut Reach<'g>,
        starts: &Starts<'g>,
        first_depth: usize,
        max_depth: usize,
    ) -> HashSet<FlowId> {
        let direction = reach.direction;
        let (mut listed, mut flows) = (HashSet::new(), HashSet::new());
        // A node is listed by the first search that finds it, so its path is one that carries the most.
        for (carries, max_kind) in VALUE_KINDS.into_iter().chain(INFLUENCE_KINDS) {
            let through = if max_kind.decides_rows() {
                Through::Rows
            } else {
                Through::Value
            };
            let reached = |node: Node, depth, previous, edge| Reached {
                carries,
                node,
                depth: first_depth + depth,
                through,
                edge,
                usage: None,
                previous,
            };
            for (node, link) in starts {
                if let Some(link) = link.as_ref().filter(|link| link.kind <= max_kind)
                    && self.shows(&node.relation)
                    && listed.insert(node.clone())
                {
                    reach.list(reached(
                        node.clone(),
                        0,
                        reach.start.clone(),
                        Some(link.clone()),
                    ));
                    reach.first_links.push(link.clone());
                }
            }
            let search = self.search(
                &starts_within(starts, max_kind),
                direction,
                max_kind,
                max_depth,
            );
            if max_kind == EdgeKind::Conditional {
                let visits = search.visits.iter();
                reach.shorten(
                    &visits
                        .map(|(node, depth, ..)| (node, first_depth + depth))
                        .collect(),
                );
            }
            for (node, depth, previous, hop) in search.visits {
                if self.shows(&node.relation) && listed.insert(node.clone()) {
                    let edge = hop.map(|hop| self.link(&previous, hop, direction));
                    reach.list(reached(node, depth, previous, edge));
                }
            }
            // The searches for influences pass all that those for values do.
            if carries != Carries::Influence {
                continue;
            }
            flows.extend(search.flows);
            let passed = search
                .passage
                .nodes()
                .chain(starts.iter().map(|(node, _)| node));
            reach.history.extend(self.history_among(passed));
            let sources = search.sources.into_iter();
            reach
                .sources
                .extend(sources.map(|(node, portion)| (node, portion, max_kind)));
        }
        flows
    }

    fn caveats_on_the_way(&self, reach: &Reach, flows: &HashSet<FlowId>) -> Vec<Caveat> {
        let start = &reach.start;
        let reached = || {
            reach
                .columns
                .iter()
                .chain(&reach.rows)
                .map(|reached| &reached.node)
        };
        // A body that names another relation on the way may pass the data on.
        let others: BTreeSet<Node> = reached()
            .filter(|node| node.relation != start.relation && node.relation.scope == Scope::Stored)
            .map(|node| node.relation.rows())
            .collect();
        // A statement that names a routine may run it, which changes nothing of what the routine reads.
        let is_routine = start.relation.scope == Scope::Routine;
        let own = (!is_routine || reach.direction == Direction::Downstream).then(|| start.clone());
        let named: Vec<Node> = own.into_iter().chain(others).collect();
        let mut records: HashSet<u32> = flows.iter().map(|flow| flow.record).collect();
        let mut caveats = Vec::new();
        if is_routine {
            records.extend(
                self.definitions_of(&start.relation.name)
                    .map(|(index, _)| index),
            );
            caveats.extend(self.unknown_calls_of(&start.relation.name));
        }
        let mut traced = HashSet::new();
        if reach.direction == Direction::Upstream {
            traced.extend(reached().chain([start]));
            traced.extend(
                self.columns(&start.relation)
                    .filter(|_| start.column.is_none()),
            );
        }
        caveats.extend(self.unknown_calls_along(flows, &traced));
        let mut routines = HashSet::new();
        caveats.retain(|caveat| routines.insert(caveat.routine.clone()));
        [self.caveats_of(&named, &records), caveats].concat()
    }
}
