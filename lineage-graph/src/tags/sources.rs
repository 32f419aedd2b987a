//! The columns that have each tag.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lineage_core::data_type::DataType;

use super::{TagFinding, TagFindingKind, TagPolicy};
use crate::facts::{ColumnTag, RelationFacts};
use crate::graph::Graph;
use crate::node::{Node, Relation, Scope, WILDCARD};
use crate::pattern::NamePattern;

/// What has one tag.
#[derive(Default)]
pub(super) struct TaggedColumns {
    pub columns: BTreeSet<Node>,
    /// The columns that would have it, if relations whose columns are unknown have them: `t.email` for `*.email`.
    pub if_present: BTreeSet<Node>,
}

impl Graph {
    /// Each tag that is given, with its columns. What gives a tag to nothing is added to `findings`.
    pub(super) fn tagged_columns(
        &self,
        policy: &TagPolicy,
        findings: &mut Vec<TagFinding>,
    ) -> BTreeMap<String, TaggedColumns> {
        let named = policy.named_tags();
        let mut unmatched = |tag: &str, message| {
            findings.push(TagFinding::new(TagFindingKind::Unmatched, tag, message))
        };
        let mut all: BTreeMap<String, TaggedColumns> = BTreeMap::new();
        for definition in &self.facts.relations {
            for ColumnTag { column, tag } in &definition.tags {
                let mut columns = self.columns_named(definition, column);
                columns.extend(self.fields_of_type(&definition.relation, column));
                let was_dropped = definition
                    .former_names
                    .columns
                    .contains(&(column.clone(), None));
                if columns.is_empty() && !was_dropped && named.contains(tag) {
                    let column = definition.relation.column(column.clone());
                    unmatched(
                        tag,
                        format!("{column} is given the tag {tag}, but there is no such column"),
                    );
                }
                all.entry(tag.clone()).or_default().columns.extend(columns);
            }
        }
        for (tag, patterns) in &policy.tags {
            let tag = tag.to_lowercase();
            for pattern in patterns {
                if !self.add_matches(pattern, all.entry(tag.clone()).or_default()) {
                    unmatched(
                        &tag,
                        format!(
                            "`{pattern}`, which is to have the tag {tag}, matches no known column"
                        ),
                    );
                }
            }
        }
        all.retain(|_, tagged| !tagged.columns.is_empty());
        for tag in named.iter().filter(|tag| !all.contains_key(*tag)) {
            unmatched(tag, format!("no column has the tag {tag}"));
        }
        all
    }

    /// The column that a tag is given to by `name`. dbt's properties often spell `"Email"` without its quotes.
    fn columns_named(&self, definition: &RelationFacts, name: &str) -> Vec<Node> {
        let relation = &definition.relation;
        if name == WILDCARD {
            return self.all_columns(definition);
        }
        let column = relation.column(name);
        if let Some(known) = self.spelled(&column) {
            return vec![known.clone()];
        }
        let is_same = |other: &&Node| {
            other
                .column
                .as_ref()
                .is_some_and(|other| other.eq_ignore_ascii_case(name))
        };
        let mut found: Vec<Node> = self.columns(relation).filter(is_same).cloned().collect();
        found.extend(self.has_unknown_columns(relation).then_some(column));
        found
    }

    /// The `field` of each column that is of the composite type `owner`, or is an array of it. A comment on a column of
    /// that type is about them all.
    fn fields_of_type(&self, owner: &Relation, field: &Arc<str>) -> Vec<Node> {
        let row_type = DataType::from(&owner.name);
        let types = [Some(row_type.array()), Some(row_type)];
        let mut fields = Vec::new();
        for definition in self
            .facts
            .relations
            .iter()
            .filter(|definition| !definition.fields.is_empty())
        {
            for (name, data_type) in definition.columns.iter().flatten().zip(&definition.types) {
                if types.contains(data_type) {
                    fields.push(
                        definition
                            .relation
                            .column(name.clone())
                            .field(vec![field.clone()].into()),
                    );
                }
            }
        }
        fields
    }

    /// The columns of a relation, with its wildcard if it may have more.
    pub(super) fn all_columns(&self, definition: &RelationFacts) -> Vec<Node> {
        let relation = &definition.relation;
        let unknown = self
            .has_unknown_columns(relation)
            .then(|| relation.column(WILDCARD));
        self.columns(relation).cloned().chain(unknown).collect()
    }

    /// Adds the columns that `pattern` matches or, if there is none, the fields. Returns whether there are any.
    fn add_matches(&self, pattern: &NamePattern, tagged: &mut TaggedColumns) -> bool {
        if self.add_columns(pattern, tagged) {
            return true;
        }
        let fields = self.matching_fields(pattern, |columns| {
            let mut matches = TaggedColumns::default();
            self.add_columns(columns, &mut matches);
            matches
                .columns
                .into_iter()
                .chain(matches.if_present)
                .collect()
        });
        let has_match = !fields.is_empty();
        tagged.columns.extend(fields);
        has_match
    }

    /// Adds the columns that `pattern` matches by their names or by earlier ones. Returns whether there are any.
    fn add_columns(&self, pattern: &NamePattern, tagged: &mut TaggedColumns) -> bool {
        let mut found = Vec::new();
        for definition in &self.facts.relations {
            let (relation, former) = (&definition.relation, &definition.former_names);
            if relation.scope == Scope::Query {
                continue;
            }
            if pattern.matches_relation(relation)
                || former.names.iter().any(|name| pattern.matches(name))
            {
                found.extend(self.all_columns(definition));
                continue;
            }
            let mut names = former.names.iter().chain([&relation.name]);
            if !names.any(|name| pattern.matches_owner(name)) {
                continue;
            }
            if pattern.column_name() == WILDCARD {
                found.extend(self.all_columns(definition));
                continue;
            }
            // The names that the columns which once matched have now.
            let mut renamed = BTreeSet::new();
            for (from, to) in &former.columns {
                if renamed.remove(&**from) || pattern.matches_column(from) {
                    renamed.extend(to.as_deref());
                }
            }
            let is_match = |name: &str| pattern.matches_column(name) || renamed.contains(name);
            let columns = self.columns(relation);
            found.extend(
                columns
                    .filter(|node| node.column.as_deref().is_some_and(is_match))
                    .cloned(),
            );
            let unnamed = relation.column(pattern.column_name());
            if self.has_unknown_columns(relation) && self.spelled(&unnamed).is_none() {
                tagged.if_present.insert(unnamed);
            }
        }
        let has_match = !found.is_empty();
        tagged.columns.extend(found);
        has_match
    }
}
