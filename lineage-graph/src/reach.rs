//! Impact and origin: all that lies downstream or upstream.

use std::collections::{BTreeSet, VecDeque};

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::graph::{Direction, Graph, Link};
use crate::hops::Hop;
use crate::node::{Node, Scope, WILDCARD};

/// What lies downstream or upstream of a column or relation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reach<'g> {
    /// The column, or the rows of the relation, that was asked about.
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
    /// Every edge on the way, less those from columns that only the rows of their relation lead to.
    #[serde(skip)]
    pub(crate) arcs: Vec<(Node, Node, EdgeKind)>,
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
    /// The last edge of that path, or `None` if it ends with the step between a column and its relation's rows.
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

/// One breadth-first search.
#[derive(Default)]
pub(crate) struct GraphSearch {
    /// In order of depth: each node with its depth, the node before it and the hop from there.
    pub visits: Vec<(Node, usize, Node, Option<Hop>)>,
    pub arcs: Vec<(Node, Node, EdgeKind)>,
    pub records: HashSet<u32>,
    seen: HashSet<Node>,
    queue: VecDeque<(Node, usize)>,
}

impl GraphSearch {
    /// Visits `node`, unless it has been seen. Returns whether it is new.
    fn arrive(&mut self, node: &Node, depth: usize, from: &Node, hop: Option<Hop>) -> bool {
        let is_new = self.seen.insert(node.clone());
        if is_new {
            self.visits.push((node.clone(), depth, from.clone(), hop));
            self.queue.push_back((node.clone(), depth));
        }
        is_new
    }
}

impl Graph {
    /// All that is downstream of `start`, up to `max_depth` edges away. The rows of a relation stand for all of it.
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

    pub(crate) fn search(
        &self,
        starts: &[Node],
        direction: Direction,
        through: Through,
        max_depth: usize,
    ) -> GraphSearch {
        let mut search = GraphSearch {
            seen: starts.iter().cloned().collect(),
            queue: starts.iter().map(|start| (start.clone(), 0)).collect(),
            ..GraphSearch::default()
        };
        // Columns that their relation's rows lead to. Their edges repeat what the edges of the rows say.
        let mut implied: HashSet<Node> = HashSet::new();
        let beside = |node: &Node| {
            if through == Through::Rows {
                self.beside(node, direction)
            } else {
                Vec::new()
            }
        };
        for start in starts {
            beside(start)
                .iter()
                .for_each(|node| _ = search.arrive(node, 0, start, None));
        }
        while let Some((from, depth)) = search
            .queue
            .pop_front()
            .filter(|(_, depth)| *depth < max_depth)
        {
            let hops = self.hops(&from, direction).into_iter();
            for hop in hops.filter(|hop| through == Through::Rows || !hop.kind.decides_rows()) {
                let to = hop.node.clone();
                search
                    .records
                    .extend(hop.flows.iter().map(|flow| flow.record));
                if !implied.contains(&from) {
                    search.arcs.push((from.clone(), to.clone(), hop.kind));
                }
                if !search.arrive(&to, depth + 1, &from, Some(hop)) {
                    continue;
                }
                for node in beside(&to) {
                    if search.arrive(&node, depth + 1, &to, None) && node.column.is_some() {
                        implied.insert(node);
                    }
                }
            }
        }
        search
    }

    /// What is at no distance: the rows of a relation lead to each of its columns.
    fn beside(&self, node: &Node, direction: Direction) -> Vec<Node> {
        match (direction, &node.column) {
            (Direction::Downstream, None) => self.columns(&node.relation).cloned().collect(),
            (Direction::Upstream, Some(_)) => vec![node.relation.rows()],
            _ => Vec::new(),
        }
    }

    fn reach(&self, start: &Node, direction: Direction, max_depth: usize) -> Reach<'_> {
        let mut starts = vec![start.clone()];
        if start.column.is_none() {
            starts.extend(self.columns(&start.relation).cloned());
            starts.extend(
                self.has_unknown_columns(&start.relation)
                    .then(|| start.relation.column(WILDCARD)),
            );
        }
        let mut reach = Reach {
            start: start.clone(),
            direction,
            columns: Vec::new(),
            rows: Vec::new(),
            caveats: Vec::new(),
            arcs: Vec::new(),
        };
        let (mut listed, mut records, mut named) =
            (HashSet::new(), HashSet::new(), vec![start.clone()]);
        for through in [Through::Value, Through::Rows] {
            let search = self.search(&starts, direction, through, max_depth);
            for (node, depth, previous, hop) in search.visits {
                if listed.insert(node.clone()) {
                    let edge = hop.map(|hop| self.link(&previous, hop, direction));
                    let list = if node.column.is_some() {
                        &mut reach.columns
                    } else {
                        &mut reach.rows
                    };
                    list.push(Reached {
                        node,
                        depth,
                        through,
                        edge,
                        usage: None,
                        previous,
                    });
                }
            }
            reach.arcs.extend(search.arcs);
            records.extend(search.records);
        }
        reach.columns.sort_by_key(|reached| reached.depth);
        reach.rows.sort_by_key(|reached| reached.depth);
        // A body that names another relation on the way may pass the data on.
        let others = reach
            .columns
            .iter()
            .chain(&reach.rows)
            .map(|reached| reached.node.relation.rows());
        named.extend(
            others
                .filter(|rows| {
                    rows.relation != start.relation && rows.relation.scope == Scope::Stored
                })
                .collect::<BTreeSet<_>>(),
        );
        reach.caveats = self.caveats_of(&named, &records);
        reach
    }
}
