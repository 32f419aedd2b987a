//! Checks one rule: which forbidden columns the values of its tag reach, and by which paths.

use std::borrow::Cow;
use std::collections::BTreeSet;

use hashbrown::HashMap;
use lineage_core::name::RelationName;
use lineage_core::result::EdgeKind;

use super::accept::AcceptedGaps;
use super::sources::TaggedColumns;
use super::values::TaggedValues;
use super::{TagFinding, TagFindingKind, TagRule};
use crate::graph::{Graph, Link};
use crate::hashes::Bodies;
use crate::node::Node;
use crate::pattern::NamePattern;
use crate::reach::Reached;

/// How many edges of a path are listed. With all of them, a long chain of forbidden views would cost its square.
const MAX_PATH: usize = 32;

impl TagRule {
    /// The first pattern that forbids `node`. What is written to unknown columns may be in any of them.
    pub(super) fn forbidding(&self, node: &Node) -> Option<&NamePattern> {
        let may_hold = |pattern: &NamePattern| {
            node.is_wildcard() && pattern.matches_owner(&node.relation.name)
        };
        self.may_not_reach
            .iter()
            .find(|pattern| pattern.covers(node) || may_hold(pattern))
    }

    pub(super) fn allowing(&self, node: &Node) -> Option<&NamePattern> {
        self.allow
            .iter()
            .find(|pattern| pattern.may_excuse(&node.relation) && pattern.covers(node))
    }
}

impl Graph {
    /// Adds to `findings` what `rule` has against the columns that are `tagged`.
    pub(super) fn check_rule<'g>(
        &'g self,
        rule: &TagRule,
        tagged: Option<&TaggedColumns>,
        findings: &mut Vec<TagFinding<'g>>,
    ) {
        let tag = rule.tag.to_lowercase();
        let definitions = self.facts.relations.iter();
        let columns: Vec<Node> = definitions
            .flat_map(|definition| self.all_columns(definition))
            .collect();
        let mut unmatched =
            |message| findings.push(TagFinding::new(TagFindingKind::Unmatched, &tag, message));
        if rule.may_not_reach.is_empty() {
            unmatched(format!("a rule on {tag} forbids nothing"));
        }
        for pattern in &rule.may_not_reach {
            if !columns.iter().any(|column| pattern.covers(column)) {
                unmatched(format!(
                    "`{pattern}`, which {tag} may not reach, matches no known column"
                ));
            }
        }
        let Some(tagged) = tagged else {
            return;
        };
        let excepted = self.with_exceptions(&rule.except_through);
        let values = self.follow_values(&excepted, &tagged.columns);
        for arrival in self.forbidden_arrivals(rule, &values) {
            let (source, target) = (&arrival.source, &arrival.target);
            let what = match source == target {
                true => format!("{target} has that tag"),
                false => format!("{target} gets it from {source}"),
            };
            let message = format!("{tag} may not reach `{}`, but {what}", arrival.pattern);
            findings.push(self.arrival_finding(TagFindingKind::Reaches, rule, message, arrival));
        }

        let is_forbidden =
            |node: &Node| rule.forbidding(node).is_some() && rule.allowing(node).is_none();
        let forbidden: Vec<Node> = columns.into_iter().filter(is_forbidden).collect();
        let accepted = AcceptedGaps::new(rule, self);
        findings.extend(excepted.gaps_between(&values, &forbidden, rule, &accepted));
        // A forbidden table with no DDL is no finding just because it might have an email of its own.
        let is_doubtful =
            |node: &&Node| rule.forbidding(node).is_none() && !values.holders.contains(*node);
        let doubtful: BTreeSet<Node> = tagged
            .if_present
            .iter()
            .filter(is_doubtful)
            .cloned()
            .collect();
        for arrival in self.forbidden_arrivals(rule, &self.follow_values(&excepted, &doubtful)) {
            let relation = &arrival.source.relation;
            let message = format!(
                "the columns of {relation} are not known, and one that would have the tag {tag} would reach {}",
                arrival.target.relation
            );
            let accepting = accepted.of_relation(relation).map(ToString::to_string);
            let mut finding = self.arrival_finding(TagFindingKind::Gap, rule, message, arrival);
            finding.accepted_by = finding.accepted_by.or(accepting);
            findings.push(finding);
        }
    }

    /// This graph, in which what passes one of `functions` is only an influence. Its flows keep their ids.
    pub(super) fn with_exceptions(&self, functions: &[NamePattern]) -> Cow<'_, Graph> {
        if functions.is_empty() {
            return Cow::Borrowed(self);
        }
        let bodies = Bodies::of(&self.facts.records);
        // `digest` in a rule means pgcrypto's. A user's own may do anything, and counts only by its full name.
        let is_excepted = |name: &RelationName| {
            let mut entries = functions.iter().filter(|entry| entry.matches(name));
            entries.any(|entry| entry.names_schema() || !bodies.is_named_like_hash(name))
        };
        let mut facts = self.facts.clone();
        for flow in facts
            .records
            .iter_mut()
            .flat_map(|record| &mut record.flows)
        {
            if flow.functions.iter().any(is_excepted) {
                flow.kind = flow.kind.max(EdgeKind::Conditional);
            }
        }
        let graph = Graph::from(facts).with_temporary(self.shows_temporary);
        Cow::Owned(graph.with_history(self.shows_history))
    }

    /// Each forbidden column that holds `values`, with its path.
    fn forbidden_arrivals<'g, 'r>(
        &'g self,
        rule: &'r TagRule,
        values: &TaggedValues<'g>,
    ) -> Vec<Arrival<'g, 'r>> {
        let by_node: HashMap<&Node, &Reached> = values
            .columns
            .iter()
            .map(|reached| (&reached.node, reached))
            .collect();
        let mut source_of: HashMap<&Node, &Node> =
            values.sources.iter().map(|node| (node, node)).collect();
        for reached in &values.columns {
            source_of.insert(&reached.node, source_of[&reached.previous]);
        }
        let sources = values
            .sources
            .iter()
            .filter(|node| self.shows(&node.relation));
        let mut arrivals = Vec::new();
        for target in sources.chain(values.columns.iter().map(|reached| &reached.node)) {
            let Some(pattern) = rule.forbidding(target) else {
                continue;
            };
            let way_back = std::iter::successors(by_node.get(target), |reached| {
                by_node.get(&reached.previous)
            });
            let mut path: Vec<Link> = way_back
                .take(MAX_PATH)
                .filter_map(|reached| reached.edge.clone())
                .collect();
            path.reverse();
            arrivals.push(Arrival {
                source: source_of[target].clone(),
                target: target.clone(),
                path,
                pattern,
            });
        }
        arrivals
    }

    fn arrival_finding<'g>(
        &self,
        kind: TagFindingKind,
        rule: &TagRule,
        message: String,
        arrival: Arrival<'g, '_>,
    ) -> TagFinding<'g> {
        let definition = || self.definition(&arrival.target.relation)?.site.clone();
        TagFinding {
            site: arrival.path.last().map(Link::place).or_else(definition),
            accepted_by: rule.allowing(&arrival.target).map(ToString::to_string),
            source: Some(arrival.source),
            target: Some(arrival.target),
            path: arrival.path,
            ..TagFinding::new(kind, &rule.tag.to_lowercase(), message)
        }
    }
}

/// A value in a forbidden column.
struct Arrival<'g, 'r> {
    source: Node,
    target: Node,
    path: Vec<Link<'g>>,
    /// What forbids the target.
    pattern: &'r NamePattern,
}
