//! Where tagged columns arrive, and whether rules allow that.
//!
//! `sources` finds the columns that have each tag, `rule` follows them to where they may not be, and `gaps` finds what
//! could hide such a path.

mod accept;
mod gaps;
mod policy;
mod rule;
mod sources;

use std::collections::BTreeSet;

use hashbrown::HashSet;
use lineage_core::result::EdgeKind;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::graph::{Direction, FlowId, Graph, Link};
use crate::node::{Node, Site};
use crate::reach::{Carries, Reached, Through, VALUE_KINDS};
use crate::routine::Caller;
use crate::search::GraphSearch;
pub use policy::{TagPolicy, TagRule};

/// Where each tag arrives, and what the rules make of that.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tags<'g> {
    /// Every finding is accepted.
    pub passes: bool,
    /// How many rules were judged.
    pub rules: usize,
    /// The tags that the policy names or, if it names none, all. They are sorted by name.
    pub tags: Vec<Tag<'g>>,
    /// The names of the other tags that columns have.
    pub other_tags: Vec<String>,
    /// What is wrong.
    pub findings: Vec<TagFinding<'g>>,
    /// The statements that could make `tags` incomplete, less those among the `findings`.
    pub caveats: Vec<Caveat>,
}

/// The columns that hold the values of one tag.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tag<'g> {
    /// Its name, in lower case.
    pub tag: String,
    /// The columns that have it, less those that others of them fill.
    pub sources: Vec<Node>,
    /// The columns that their values reach. From each, the edges lead back to a source.
    pub columns: Vec<Reached<'g>>,
    /// The routines that read one of them, and may return it to callers outside the input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readers: Vec<Caller<'g>>,
}

/// One reason for a policy to fail.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TagFinding<'g> {
    /// What sort it is.
    pub kind: TagFindingKind,
    /// The tag that it is about.
    pub tag: String,
    /// What is wrong, for people.
    pub message: String,
    /// The statement that is at fault, if one is.
    #[serde(flatten)]
    pub site: Option<Site>,
    /// The column that is reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Node>,
    /// The tagged column that reaches it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Node>,
    /// The edges from the source to the target. Of more than 32, only the last are listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Link<'g>>,
    /// The entry of the rule's `allow` or `accept-gaps` that accepts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted_by: Option<String>,
}

/// The sort of a [`TagFinding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TagFindingKind {
    /// A tag's values reach a column that a rule forbids.
    Reaches,
    /// Something that was not analysed could hide such a path.
    Gap,
    /// A pattern matches nothing, or nothing has the tag of a rule.
    Unmatched,
}

impl TagFinding<'_> {
    fn new(kind: TagFindingKind, tag: &str, message: String) -> Self {
        Self {
            kind,
            tag: tag.into(),
            message,
            site: None,
            target: None,
            source: None,
            path: Vec::new(),
            accepted_by: None,
        }
    }
}

/// Where the values of some columns go.
struct Spread<'g> {
    /// Those of the columns that it starts at.
    sources: Vec<Node>,
    /// Each after the one that it is reached from.
    columns: Vec<Reached<'g>>,
    flows: HashSet<FlowId>,
    /// The sources, the columns, and those of collapsed tables on the way.
    holders: BTreeSet<Node>,
}

impl Graph {
    /// Where tags arrive, and whether the rules of `policy` allow that.
    pub fn tags(&self, policy: &TagPolicy) -> Tags<'_> {
        let mut findings = Vec::new();
        let all = self.tagged_columns(policy, &mut findings);
        for rule in &policy.rules {
            self.judge(rule, all.get(&rule.tag.to_lowercase()), &mut findings);
        }
        let named = policy.named_tags();
        let (mut tags, mut other_tags) = (Vec::new(), Vec::new());
        let (mut holders, mut flows) = (BTreeSet::new(), HashSet::new());
        for (tag, tagged) in all {
            if !named.is_empty() && !named.contains(&tag) {
                other_tags.push(tag);
                continue;
            }
            let spread = self.spread(self, &tagged.columns);
            // A table that is dropped and made anew has lost its comments.
            let is_gone = |node: &Node| self.is_dropped(&node.relation);
            if named.contains(&tag)
                && spread.columns.is_empty()
                && spread.sources.iter().all(is_gone)
            {
                let message = format!("only dropped tables have the tag {tag}");
                findings.push(TagFinding::new(TagFindingKind::Unmatched, &tag, message));
            }
            holders.extend(spread.holders.iter().map(|node| node.relation.rows()));
            flows.extend(spread.flows);
            tags.push(Tag {
                tag,
                readers: self.readers(spread.holders.iter().map(|node| (node, 0))),
                sources: spread.sources,
                columns: spread.columns,
            });
        }
        let records = flows.iter().map(|flow| flow.record).collect();
        let mut caveats = self.caveats_of(&Vec::from_iter(holders), &records);
        caveats.extend(self.unknown_calls_along(&flows, &HashSet::new()));
        let gaps = findings
            .iter()
            .filter(|finding| finding.kind == TagFindingKind::Gap);
        let found: HashSet<Site> = gaps.filter_map(|gap| gap.site.clone()).collect();
        caveats.retain(|caveat| !found.contains(&caveat.site));
        Tags {
            passes: findings.iter().all(|finding| finding.accepted_by.is_some()),
            rules: policy.rules.len(),
            tags,
            other_tags,
            findings,
            caveats,
        }
    }

    /// Follows the values of `tagged` in the graph `searched`, which has the same flows as this one.
    fn spread(&self, searched: &Graph, tagged: &BTreeSet<Node>) -> Spread<'_> {
        let direction = Direction::Downstream;
        let sources = searched.first_among(tagged);
        let mut spread = Spread {
            columns: Vec::new(),
            flows: HashSet::new(),
            holders: sources.iter().cloned().collect(),
            sources,
        };
        for (carries, max_kind) in VALUE_KINDS {
            let search = searched.search(&spread.sources, direction, max_kind, usize::MAX);
            for (node, depth, previous, hop) in search.visits {
                if spread.holders.insert(node.clone()) {
                    spread.columns.push(Reached {
                        edge: hop.map(|hop| self.link(&previous, hop, direction)),
                        through: Through::Value,
                        usage: None,
                        node,
                        depth,
                        carries,
                        previous,
                    });
                }
            }
            if carries == Carries::Aggregate {
                spread.holders.extend(search.passage.nodes().cloned());
                spread.flows = search.flows;
            }
        }
        spread
    }

    /// Some of `tagged` whose values reach all the others. `*.email` also matches the email of each view, and a path
    /// is to start at the table under them.
    fn first_among(&self, tagged: &BTreeSet<Node>) -> Vec<Node> {
        let all = Vec::from_iter(tagged.iter().cloned());
        let flows = self.search_values(&all, Direction::Downstream).flows;
        let flows = flows.into_iter().map(|id| self.flow(id));
        let from_others = flows.filter(|flow| flow.source != flow.target);
        let filled: HashSet<&Node> = from_others.map(|flow| &*flow.target).collect();
        // What reaches a partitioned table may be in only some of its rows, and its own tag is on all.
        let is_later = |node: &Node| filled.contains(node) && !self.has_relatives(&node.relation);
        let (mut later, mut first): (Vec<Node>, Vec<Node>) = all.into_iter().partition(is_later);
        // Those that fill each other in a circle are reached from none of the first.
        let search = self.search_values(&first, Direction::Downstream);
        let visited = search.visits.iter().map(|(node, ..)| node);
        let reached: HashSet<&Node> = visited.chain(search.passage.nodes()).collect();
        later.retain(|node| !reached.contains(node));
        first.append(&mut later);
        first.sort();
        first
    }

    fn search_values(&self, starts: &[Node], direction: Direction) -> GraphSearch {
        self.search(starts, direction, EdgeKind::Aggregation, usize::MAX)
    }
}
