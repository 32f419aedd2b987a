//! What could hide a path from a tagged column to a forbidden one.
//!
//! A *holder* is a column that is known to hold the tag's values, and a *feeder* one whose values are known to reach a
//! forbidden column. A hidden path leads from a holder to a feeder:
//!
//! ```text
//! tagged -> holder -> (what was not analysed) -> feeder -> forbidden
//! ```
//!
//! So a gap counts if it writes a feeder. It may also write a forbidden relation that nothing else names, so one that
//! may read a holder counts too.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use lineage_core::diagnostics::fits_one_of;
use lineage_core::name::RelationName;
use lineage_core::result::{BodyKind, StatementKind};

use super::accept::AcceptedGaps;
use super::values::TaggedValues;
use super::{TagFinding, TagFindingKind, TagRule};
use crate::caveat::Caveat;
use crate::facts::Record;
use crate::gap::Gap;
use crate::graph::{Direction, Graph};
use crate::node::{Node, Relation, Scope, Site};

impl Graph {
    /// The gaps that could hide a path from what `values` holds to one of the `forbidden` columns of `rule`.
    pub(super) fn gaps_between(
        &self,
        values: &TaggedValues,
        forbidden: &[Node],
        rule: &TagRule,
        accepted: &AcceptedGaps,
    ) -> Vec<TagFinding<'static>> {
        let upstream = self.search_values(forbidden, Direction::Upstream);
        let mut feeders: HashSet<&Node> =
            forbidden.iter().chain(upstream.passage.nodes()).collect();
        feeders.extend(upstream.visits.iter().map(|(node, ..)| node));
        let feeding: HashSet<&Relation> = feeders.iter().map(|node| &node.relation).collect();
        let holding: HashSet<&Relation> =
            values.holders.iter().map(|node| &node.relation).collect();
        let named: BTreeSet<&Relation> = holding
            .union(&feeding)
            .copied()
            .filter(|relation| relation.scope != Scope::Query)
            .collect();

        let mut caveats = Vec::new();
        for (_, record, gap) in self.gaps().filter(|(.., gap)| !gap.has_every_edge) {
            let writes_feeder = || {
                record
                    .outputs
                    .iter()
                    .any(|rows| feeding.contains(&rows.relation))
            };
            // What is not read may take a whole row, or get one from its trigger, and so need not name a column.
            let reads_holder = || {
                let mut nodes = record
                    .mentions
                    .iter()
                    .map(|mention| &mention.node)
                    .chain(&record.trigger_table);
                gap.is_unread && nodes.any(|node| holding.contains(&node.relation))
            };
            let names_one = || named.iter().any(|relation| may_name(gap, relation));
            if runs_unknown_code(record) || writes_feeder() || reads_holder() || names_one() {
                caveats.push(Caveat::of_gap(record, gap, None));
            }
        }
        let flows = values.flows.union(&upstream.flows).copied().collect();
        caveats.extend(self.unknown_calls_along(&flows, &feeders));

        let gap_finding = |message, site: &Site, routine| TagFinding {
            site: Some(site.clone()),
            accepted_by: accepted
                .of_statement(site, routine)
                .map(ToString::to_string),
            ..TagFinding::new(TagFindingKind::Gap, &rule.tag.to_lowercase(), message)
        };
        let mut findings = Vec::new();
        for caveat in &caveats {
            findings.push(gap_finding(
                caveat.to_string(),
                &caveat.site,
                caveat.routine.as_ref(),
            ));
        }
        for reader in self.readers(values.holders.iter().map(|node| (node, 0))) {
            let is_forbidden = |name: &&RelationName| {
                rule.may_not_reach
                    .iter()
                    .any(|pattern| pattern.matches(name))
            };
            if let Some(name) = reader.routine.filter(is_forbidden) {
                let message = format!(
                    "{name}() at {} reads a column that holds {}, and may return it",
                    reader.site, rule.tag
                );
                findings.push(gap_finding(message, reader.site, Some(name)));
            }
        }
        findings
    }
}

/// Whether the text that was not understood has the name of `relation`, or computes a name that could be it.
fn may_name(gap: &Gap, relation: &Relation) -> bool {
    let name = relation.name.table();
    // IMPORT FOREIGN SCHEMA names no table, and makes one for each that a schema has.
    let imports = |schema: &String| gap.mentions("import foreign schema") && gap.mentions(schema);
    gap.mentions(name)
        || relation.name.namespace().last().is_some_and(imports)
        || gap
            .computed_names
            .iter()
            .any(|patterns| fits_one_of(patterns, name))
}

/// Whether `record` runs statements that are not at hand, which could do anything.
fn runs_unknown_code(record: &Record) -> bool {
    match record.kind {
        StatementKind::Execute => record.outputs.is_empty(),
        StatementKind::Call => record
            .calls
            .iter()
            .any(|call| call.body == BodyKind::Unknown),
        _ => false,
    }
}
