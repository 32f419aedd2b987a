//! One version of a relation, in the form in which it is compared.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use lineage_core::data_type::DataType;
use lineage_core::result::{EdgeKind, FieldPath, Op, Transformation};

use super::{Difference, Subject, Verb};
use crate::facts::RelationFacts;
use crate::graph::{Direction, Graph};
use crate::hops::Passage;
use crate::node::{Node, Relation, Scope, Site};
use crate::portion::Portion;
use crate::rules::NameRules;

/// What edges lead into, within one relation.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum TargetKey {
    Rows,
    /// A column, in the spelling that it is compared by.
    Column(Arc<str>),
}

impl TargetKey {
    fn of(node: &Node, rules: NameRules) -> Self {
        match &node.column {
            Some(name) => Self::Column(rules.column_key(name)),
            None => Self::Rows,
        }
    }
}

/// A step less its place, since moving a routine changes nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step<'g> {
    op: Op,
    sql: &'g str,
    masked: Option<u64>,
}

impl<'g> Step<'g> {
    fn of(step: &'g Transformation, compares_masked: bool) -> Self {
        Self {
            op: step.op,
            sql: &step.sql,
            masked: step.masked.filter(|_| compares_masked),
        }
    }
}

type Steps<'g> = BTreeSet<Step<'g>>;
/// The key has the source, which may be a field, and the field of the target that it fills.
pub(super) type StepsBySource<'g> = BTreeMap<(Node, EdgeKind, FieldPath), Steps<'g>>;

type Constants<'g> = BTreeMap<TargetKey, Steps<'g>>;

/// One version of a relation.
pub(super) struct RelationVersion<'g> {
    pub graph: &'g Graph,
    pub facts: &'g RelationFacts,
    /// The name that it is paired by, which is its new one if it is renamed.
    pub name: Relation,
    /// The types that are known.
    pub types: BTreeMap<TargetKey, &'g DataType>,
    /// The fields that those types declare.
    pub fields: BTreeMap<TargetKey, BTreeSet<&'g FieldPath>>,
    /// The edges into its rows and into each column.
    pub targets: BTreeMap<TargetKey, StepsBySource<'g>>,
    /// The SQL that reaches a target and holds no column, such as `1 + 2` or `LIMIT 5`.
    pub constants: Constants<'g>,
    /// Where it is defined, or else first filled.
    pub site: Option<&'g Site>,
    /// Where each target is first filled.
    sites: HashMap<TargetKey, &'g Site>,
}

impl Graph {
    /// Whether it knows what its steps mask. One that was stored does not.
    pub(super) fn knows_masked(&self) -> bool {
        let mut steps = self.facts.records.iter().flat_map(|record| &record.steps);
        steps.any(|step| step.masked.is_some())
    }

    pub(super) fn versions(&self, compares_masked: bool) -> Vec<RelationVersion<'_>> {
        let rules = self.facts.rules;
        let mut constants: HashMap<&Relation, Constants> = HashMap::new();
        for record in &self.facts.records {
            for (target, via) in &record.constants {
                let steps = constants
                    .entry(&target.relation)
                    .or_default()
                    .entry(TargetKey::of(target, rules))
                    .or_default();
                let via = via.iter().filter_map(|&step| record.steps.get(step));
                steps.extend(via.map(|step| Step::of(step, compares_masked)));
            }
        }
        self.relations()
            .filter_map(|relation| self.version(relation, &constants, compares_masked))
            .collect()
    }

    /// All the steps by which collapsed tables make `target`. A link has only those of one path.
    fn collapsed_steps<'g>(
        &'g self,
        target: &Node,
        constants: &HashMap<&Relation, Constants<'g>>,
        compares_masked: bool,
    ) -> Steps<'g> {
        let (direction, mut passage) = (Direction::Upstream, Passage::default());
        self.collapse(
            self.own_hops(target, &Portion::whole(), direction),
            direction,
            &mut passage,
        );
        let mut steps = Steps::new();
        for &id in &passage.flows {
            let via = self.record(id).steps_at(&self.flow(id).via);
            steps.extend(via.map(|step| Step::of(step, compares_masked)));
        }
        for node in passage.nodes() {
            let key = TargetKey::of(node, self.facts.rules);
            steps.extend(
                constants
                    .get(&node.relation)
                    .and_then(|all| all.get(&key))
                    .into_iter()
                    .flatten(),
            );
        }
        steps
    }

    /// `None` for a table that is only read, or was dropped and fed by nothing, since it is not the project's.
    fn version<'g>(
        &'g self,
        relation: &'g Relation,
        all_constants: &HashMap<&Relation, Constants<'g>>,
        compares_masked: bool,
    ) -> Option<RelationVersion<'g>> {
        let rules = self.facts.rules;
        let definition = self.definition(relation)?;
        let mut constants = all_constants.get(relation).cloned().unwrap_or_default();
        let mut links = self.links_into(relation);
        // A new partition is one difference, and not one for each of its columns.
        links.retain(|link| link.sharing.is_none());
        let is_defined = definition.site.is_some() && !definition.is_dropped;
        if links.is_empty() && !is_defined && relation.scope != Scope::Query {
            return None;
        }
        let mut targets = BTreeMap::from([(TargetKey::Rows, StepsBySource::new())]);
        for name in definition.columns.iter().flatten() {
            targets.insert(
                TargetKey::Column(rules.column_key(name)),
                StepsBySource::new(),
            );
        }
        let site = definition
            .site
            .as_ref()
            .or(links.first().map(|link| link.site));
        let mut sites = HashMap::new();
        for link in links {
            let target = TargetKey::of(&link.target, rules);
            sites.entry(target.clone()).or_insert(link.site);
            let sources = targets.entry(target).or_default();
            let steps = sources
                .entry((
                    rules.key(&link.source).field(link.source_path),
                    link.kind,
                    link.target_path,
                ))
                .or_default();
            steps.extend(
                link.via
                    .into_iter()
                    .map(|step| Step::of(step, compares_masked)),
            );
        }
        for node in self.nodes(relation) {
            let target = TargetKey::of(&node, rules);
            let mut steps = self.collapsed_steps(&node, all_constants, compares_masked);
            for listed in targets
                .get(&target)
                .into_iter()
                .flat_map(BTreeMap::values)
                .flatten()
            {
                steps.remove(listed);
            }
            if !steps.is_empty() {
                constants.entry(target).or_default().extend(steps);
            }
        }
        let mut types = BTreeMap::new();
        for (name, data_type) in definition.columns.iter().flatten().zip(&definition.types) {
            let target = TargetKey::Column(rules.column_key(name));
            types.extend(data_type.as_ref().map(|data_type| (target, data_type)));
        }
        let mut fields: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (name, path) in &definition.fields {
            let target = TargetKey::Column(rules.column_key(name));
            fields.entry(target).or_default().insert(path);
        }
        Some(RelationVersion {
            graph: self,
            facts: definition,
            name: relation.clone(),
            types,
            fields,
            targets,
            constants,
            site,
            sites,
        })
    }
}

impl<'g> RelationVersion<'g> {
    /// The spelling that a column is compared by.
    pub fn key(&self, column: &Arc<str>) -> Arc<str> {
        self.graph.facts.rules.column_key(column)
    }

    pub fn difference(&self, change: Verb, what: Subject, target: &TargetKey) -> Difference {
        let node = match target {
            TargetKey::Rows => self.name.rows(),
            TargetKey::Column(name) => self.name.column(name.clone()),
        };
        let node = self.graph.spelled(&node).cloned().unwrap_or(node);
        let site = self.sites.get(target).copied().or(self.site);
        Difference::of(change, what, node, site.cloned())
    }

    /// Lists as `change` each edge into `target` that `other` lacks. Both versions have the target.
    ///
    /// Returns the steps that only this version has, on the edges that both have or in SQL with no column.
    pub fn edges_beyond(
        &self,
        other: &Self,
        target: &TargetKey,
        change: Verb,
        differences: &mut Vec<Difference>,
    ) -> Steps<'g> {
        let theirs = &other.targets[target];
        let mut own_steps = Steps::new();
        for &step in self.constants.get(target).into_iter().flatten() {
            // A step that has gained or lost a column is already in an edge's difference.
            let mut their_steps = theirs.values().chain(other.constants.get(target));
            if !their_steps.any(|steps| steps.contains(&step)) {
                own_steps.insert(step);
            }
        }
        let what = match target {
            TargetKey::Rows => Subject::Filter,
            TargetKey::Column(_) => Subject::Edge,
        };
        for (key @ (source, kind, field), steps) in &self.targets[target] {
            if let Some(their_steps) = theirs.get(key) {
                own_steps.extend(steps.difference(their_steps));
                continue;
            }
            let spelled = self.graph.spelled(source).unwrap_or(source);
            let mut difference = Difference {
                source: Some(spelled.field(source.path.clone())),
                kind: Some(*kind),
                ..self.difference(change, what, target)
            };
            difference.target.path = field.clone();
            differences.push(difference.with_sql(texts(steps.iter().copied())));
        }
        own_steps
    }

    /// Lists as `change` each field that the type of the column `target` declares here and not in `other`.
    pub fn fields_beyond(
        &self,
        other: &Self,
        target: &TargetKey,
        change: Verb,
        differences: &mut Vec<Difference>,
    ) {
        let (Some(own), Some(theirs)) = (self.fields.get(target), other.fields.get(target)) else {
            return;
        };
        for path in own.difference(theirs) {
            let holder: FieldPath = path[..path.len() - 1].iter().cloned().collect();
            if holder.is_whole() || theirs.contains(&holder) {
                let mut difference = self.difference(change, Subject::Field, target);
                difference.target.path = (*path).clone();
                differences.push(difference);
            }
        }
    }

    /// The difference for a column that only this version has.
    pub fn whole_column(&self, change: Verb, target: &TargetKey) -> Difference {
        let steps = self.targets[target].values().flatten().copied();
        self.difference(change, Subject::Column, target)
            .with_sql(texts(steps))
    }
}

/// The SQL of each distinct step. That of a clause starts with its keywords: `WHERE a > 0`.
pub(super) fn texts<'g>(steps: impl Iterator<Item = Step<'g>>) -> Vec<String> {
    let text = |step: Step| {
        let clause = step.op.as_str().replace('_', " ").to_uppercase();
        if step.op == Op::Expression || step.sql == clause {
            step.sql.to_owned()
        } else {
            format!("{clause} {}", step.sql)
        }
    };
    steps
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(text)
        .collect()
}
