//! Where tagged columns arrive, and whether rules allow that.
//!
//! [`Graph::tags`] takes three steps for each rule:
//!
//! 1. `sources` finds the columns that have the rule's tag, by comments and by patterns.
//! 2. `values` follows those columns with the search that `impact` uses, and `rule` reports each forbidden column that
//!    they reach. What passes a function of `except-through` is not followed.
//! 3. `gaps` reports each statement that was not fully analysed and could hide such a path, unless `accept` finds it
//!    among the rule's `accept-gaps`.
//!
//! A tag stays on the column that was given it, even once that is dropped. Other columns only *hold* its values, as far
//! as flows lead to them. So a table that is rebuilt from its copy needs no rule here: `builder` keeps those flows.

mod accept;
mod gaps;
mod policy;
mod rule;
mod sources;
mod values;

use std::collections::BTreeSet;

use hashbrown::HashSet;
use serde::Serialize;

use crate::caveat::Caveat;
use crate::graph::{Graph, Link};
use crate::node::{Node, Site};
use crate::reach::Reached;
use crate::routine::Caller;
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

impl Graph {
    /// Where tags arrive, and whether the rules of `policy` allow that.
    pub fn tags(&self, policy: &TagPolicy) -> Tags<'_> {
        let mut findings = Vec::new();
        let all = self.tagged_columns(policy, &mut findings);
        for rule in &policy.rules {
            self.check_rule(rule, all.get(&rule.tag.to_lowercase()), &mut findings);
        }
        let named = policy.named_tags();
        let (mut tags, mut other_tags) = (Vec::new(), Vec::new());
        let (mut holders, mut flows) = (BTreeSet::new(), HashSet::new());
        for (tag, tagged) in all {
            if !named.is_empty() && !named.contains(&tag) {
                other_tags.push(tag);
                continue;
            }
            let values = self.follow_values(self, &tagged.columns);
            // A table that is dropped and made anew has lost its comments, and a rule on them would guard nothing.
            let is_gone = |node: &Node| self.is_dropped(&node.relation);
            if named.contains(&tag)
                && values.columns.is_empty()
                && values.sources.iter().all(is_gone)
            {
                let message = format!("only dropped tables have the tag {tag}");
                findings.push(TagFinding::new(TagFindingKind::Unmatched, &tag, message));
            }
            holders.extend(values.holders.iter().map(|node| node.relation.rows()));
            flows.extend(values.flows);
            tags.push(Tag {
                tag,
                readers: self.readers(values.holders.iter().map(|node| (node, 0))),
                sources: values.sources,
                columns: values.columns,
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
}
