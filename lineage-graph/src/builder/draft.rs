//! Turns one statement into a record that points at objects.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::Column;
use lineage_core::name::RelationName;
use lineage_core::result::{
    Action, Change, Edge, EdgeKind, Endpoint, ObjectKind, Reference, Signature, Statement,
    StatementKind,
};
use lineage_core::schema::ObjectId;
use lineage_core::trace::{Storage, Stored};

use super::slots::Part;
use super::{Draft, GraphBuilder, Slot};
use crate::facts::{BodyRead, Flow, Mention, Record, defines_table};
use crate::gap::Gap;
use crate::node::{Node, Relation, Scope, Site, WILDCARD};
use crate::portion::FlowParts;
use crate::sharing::Kinship;

/// How many relations of one statement are remembered while its flows are made.
const MAX_KNOWN: usize = 8;

impl GraphBuilder {
    pub(super) fn draft(
        &mut self,
        statement: &Statement,
        text: &str,
        site: Site,
        defines: Vec<ObjectId>,
    ) -> Draft {
        let defines_view = statement.changes.iter().any(creates_view)
            || matches!(
                statement.kind,
                StatementKind::CreateView | StatementKind::CreateMaterializedView
            );
        let result = has_result(statement).then(|| self.query(statement, &site));
        let result = result.as_ref();
        let mut flows = self.flows(statement, &statement.edges, result, &site);
        let whole_rows = self.flows(statement, &statement.whole_rows, result, &site);
        let whole_rows = self.whole_rows(whole_rows, &mut flows);
        let mut constants = Vec::new();
        for constant in &statement.constants {
            constants.extend(
                self.slot(&constant.target, result, &site)
                    .map(|slot| (slot, constant.via.clone())),
            );
        }
        let mentions = self.mentions(statement, &flows, &site);

        let refresh = statement.refresh.as_ref();
        let is_hazard =
            refresh.is_some_and(|refresh| refresh.volatile || !refresh.nondeterminism.is_empty());
        let says_nothing =
            mentions.is_empty() && flows.is_empty() && constants.is_empty() && !is_hazard;
        let mut outputs = Vec::new();
        if !says_nothing || statement.kind == StatementKind::Insert {
            outputs.extend(
                statement
                    .writes
                    .iter()
                    .map(|name| self.written(name, &site)),
            );
        }
        outputs.extend(result.map(|query| self.slots.outside_slot(query.rows())));

        let holds_objects = if defines_view {
            self.rules.views_hold_objects
        } else {
            defines_table(statement.kind)
        };
        let named = mentions
            .iter()
            .filter_map(|mention| mention.node.relation())
            .filter(|_| !holds_objects);
        let held_names = named.map(|id| (id, self.schema.stored(id))).collect();
        let body_reads = self.body_reads(statement, &site);
        let routine = statement.changes.iter().find_map(defined_routine);
        let routine = routine.filter(|_| statement.defines_routine());
        let trigger_table = trigger_table(statement).map(|name| self.written(name, &site));
        // An edge that passes temporary tables has the steps of several statements.
        let mut steps = statement.transformations.clone();
        for step in steps.iter_mut().filter(|step| step.span.is_some()) {
            step.file.get_or_insert_with(|| site.file.clone());
        }
        let record = Record {
            site,
            kind: statement.kind,
            // The rows of a dump are data, and no part of its lineage.
            text: statement
                .text
                .clone()
                .filter(|_| statement.kind != StatementKind::Insert || !flows.is_empty()),
            broker: statement.broker.clone(),
            defines_view,
            outputs,
            flows,
            constants,
            steps,
            mentions,
            gap: Gap::of(statement, text),
            refresh: statement.refresh.clone(),
            routine,
            digest: statement.digest,
            may_lack_key: false,
            calls: statement.calls.clone(),
            body_reads,
            trigger_table,
        };
        Draft {
            record,
            defines,
            held_names,
            reads: Vec::new(),
            whole_rows,
        }
    }

    fn flows(
        &mut self,
        statement: &Statement,
        edges: &[Edge],
        result: Option<&Relation>,
        site: &Site,
    ) -> Vec<Flow<Slot>> {
        let inputs = statement.refresh.iter().flat_map(|refresh| &refresh.inputs);
        let inputs: HashMap<&RelationName, usize> =
            inputs.map(|input| &input.relation).zip(0..).collect();
        let is_wild = |end: &Endpoint| {
            end.ordinal.is_none() && (end.wildcard || end.column.as_deref() == Some(WILDCARD))
        };
        let only: HashSet<&RelationName> = statement.only.iter().collect();
        // Of the tables that are written, those of UPDATE, DELETE and MERGE are also read.
        let reads: HashSet<&RelationName> = statement.reads.iter().collect();
        let is_among = |names: &HashSet<&RelationName>, end: &Endpoint| {
            end.relation
                .as_ref()
                .is_some_and(|name| names.contains(name))
        };
        // Most edges are between a few tables, and to look a name up in the schema takes long.
        let mut known: Vec<(&Endpoint, ObjectId)> = Vec::new();
        let mut slot = |end| {
            if let Some(&(_, id)) = known.iter().find(|(other, _)| is_same_relation(other, end)) {
                return Some(self.stored_slot(id, end));
            }
            let slot = self.slot(end, result, site)?;
            known.extend(
                slot.relation()
                    .filter(|_| known.len() < MAX_KNOWN)
                    .map(|id| (end, id)),
            );
            Some(slot)
        };
        let mut flows = Vec::with_capacity(edges.len());
        for edge in edges {
            let (Some(source), Some(target)) = (slot(&edge.source), slot(&edge.target)) else {
                continue;
            };
            flows.push(Flow {
                source,
                target,
                kind: edge.kind,
                via: edge.via.clone(),
                functions: edge.functions.clone(),
                parts: FlowParts::of(edge),
                keeps_fields: edge.keeps_fields,
                by_name: edge.kind == EdgeKind::Identity
                    && is_wild(&edge.source)
                    && is_wild(&edge.target),
                is_uncertain: edge.ambiguous || edge.assumed,
                input: edge
                    .source
                    .relation
                    .as_ref()
                    .and_then(|name| inputs.get(name).copied()),
                kinship: Kinship {
                    sharing: None,
                    reads_only: is_among(&only, &edge.source),
                    changes_children: is_among(&reads, &edge.target)
                        && !is_among(&only, &edge.target),
                },
                is_history: false,
            });
        }
        flows
    }

    /// Each source in the body of a definition, with the first statement that has it with that kind.
    fn body_reads(&mut self, definition: &Statement, site: &Site) -> Vec<BodyRead<Slot>> {
        let mut reads = Vec::new();
        let mut seen = HashSet::new();
        for statement in definition
            .body
            .iter()
            .filter(|_| definition.defines_routine())
        {
            for edge in &statement.edges {
                let kind = match statement.kind {
                    StatementKind::Condition => edge.kind.max(EdgeKind::Conditional),
                    _ => edge.kind,
                };
                if seen.insert((&edge.source, kind))
                    && let Some(node) = self.slot(&edge.source, None, site)
                {
                    let site = Site::of(statement);
                    reads.push(BodyRead { node, kind, site });
                }
            }
        }
        reads
    }

    fn mentions(
        &mut self,
        statement: &Statement,
        flows: &[Flow<Slot>],
        site: &Site,
    ) -> Vec<Mention<Slot>> {
        let mut mentions =
            Vec::with_capacity(statement.references.len() + statement.relations.len());
        for named in lasting_references(statement) {
            let node = self.slot(&named.endpoint, None, site);
            mentions.extend(node.map(|node| Mention {
                node,
                span: named.span,
                by_star: named.star,
            }));
        }
        // A generated column names its sources, though they are new and so are no references.
        if statement.kind == StatementKind::CreateTable {
            mentions.extend(flows.iter().map(|flow| Mention {
                node: flow.source,
                span: site.span,
                by_star: false,
            }));
        }
        mentions
    }

    /// A statement's result is a consumer, named by its dbt node or else by its file and line.
    fn query(&mut self, statement: &Statement, site: &Site) -> Relation {
        let name = match &statement.dbt_node {
            Some(node) => node.to_string(),
            None => format!("{}:{}", site.file, site.span.line),
        };
        let query = Relation {
            name: [name].into(),
            scope: Scope::Query,
        };
        // Two statements can share a line.
        let columns = self
            .files_and_queries
            .entry(query.clone())
            .or_default()
            .get_or_insert_default();
        let earlier: HashSet<Arc<str>> = columns.iter().cloned().collect();
        columns.extend(
            statement
                .columns
                .iter()
                .filter(|name| !earlier.contains(*name))
                .cloned(),
        );
        query
    }

    /// The rows of a relation in `writes`, which gives only its name.
    fn written(&mut self, name: &RelationName, site: &Site) -> Slot {
        let find = |storage| {
            self.schema.find_relation(&Stored {
                name: name.clone(),
                storage,
            })
        };
        let is_temporary = find(Storage::Temporary).is_some();
        let file = Relation {
            name: name.clone(),
            scope: Scope::External,
        };
        if !is_temporary
            && find(Storage::Permanent).is_none()
            && self.files_and_queries.contains_key(&file)
        {
            return self.slots.outside_slot(file.rows());
        }
        Slot::Stored(self.relation_named(name, is_temporary, site), Part::Rows)
    }

    /// What `endpoint` points at, unless it is in a result that nothing consumes.
    pub(super) fn slot(
        &mut self,
        endpoint: &Endpoint,
        result: Option<&Relation>,
        site: &Site,
    ) -> Option<Slot> {
        Some(match &endpoint.relation {
            None => self.slots.outside_slot(Node {
                column: column_of(endpoint),
                ..result?.rows()
            }),
            Some(name) if endpoint.external => {
                let relation = Relation {
                    name: name.clone(),
                    scope: Scope::External,
                };
                self.files_and_queries.entry(relation.clone()).or_default();
                self.slots.outside_slot(Node {
                    column: column_of(endpoint),
                    ..relation.rows()
                })
            }
            Some(name) => {
                let relation = self.relation_named(name, endpoint.temporary, site);
                self.stored_slot(relation, endpoint)
            }
        })
    }

    /// What `endpoint` points at, whose relation is `id`.
    fn stored_slot(&mut self, id: ObjectId, endpoint: &Endpoint) -> Slot {
        let column = column_of(endpoint);
        Slot::Stored(
            id,
            column.map_or(Part::Rows, |name| self.column_part(id, &name)),
        )
    }
}

fn column_of(endpoint: &Endpoint) -> Option<Arc<str>> {
    match endpoint.wildcard {
        true => Some(WILDCARD.into()),
        false => endpoint.column.clone(),
    }
}

fn is_same_relation(a: &Endpoint, b: &Endpoint) -> bool {
    (a.temporary, a.external, &a.relation) == (b.temporary, b.external, &b.relation)
}

fn creates_view(change: &Change) -> bool {
    matches!(change.action, Action::Create { object, .. } if object != ObjectKind::Table)
}

/// Whether `statement` consumes what it reads: it returns rows, or writes them nowhere.
fn has_result(statement: &Statement) -> bool {
    let returns = !statement.columns.is_empty()
        || statement
            .edges
            .iter()
            .any(|edge| edge.target.relation.is_none());
    let reads_nothing = statement.relations.is_empty() && statement.edges.is_empty();
    !reads_nothing && !statement.defines_routine() && (returns || statement.writes.is_empty())
}

/// The table of the trigger or rule that `statement` defines.
fn trigger_table(statement: &Statement) -> Option<&RelationName> {
    if !matches!(
        statement.kind,
        StatementKind::CreateTrigger | StatementKind::CreateRule
    ) {
        return None;
    }
    let owner = statement
        .changes
        .iter()
        .find_map(|change| match &change.action {
            Action::CreateRoutine { signature } => signature.table.as_ref(),
            _ => None,
        });
    // MySQL's triggers are named within a database. Their table is the first that the text names.
    owner.or_else(|| statement.relations.first()?.endpoint.relation.as_ref())
}

fn defined_routine(change: &Change) -> Option<(RelationName, Signature)> {
    let Action::CreateRoutine { signature } = &change.action else {
        return None;
    };
    Some((change.relation.clone(), signature.clone()))
}

/// What a statement still depends on once it has run. An ALTER that renames or drops a column is history.
fn lasting_references(statement: &Statement) -> impl Iterator<Item = &Reference> {
    let is_history = matches!(
        statement.kind,
        StatementKind::AlterTable | StatementKind::AlterView | StatementKind::RenameTable
    );
    let lasts = move |reference: &&Reference| {
        let is_own = reference
            .endpoint
            .relation
            .as_ref()
            .is_some_and(|name| statement.writes.contains(name));
        let is_generated = |change: &Change| {
            matches!(
                change.action,
                Action::MarkColumn {
                    generated: Some(true),
                    ..
                } | Action::AddColumn {
                    column: Column {
                        generated: true,
                        ..
                    }
                }
            )
        };
        let feeds = || {
            statement.changes.iter().any(is_generated)
                && statement
                    .edges
                    .iter()
                    .any(|edge| edge.source == reference.endpoint)
        };
        !(is_history && is_own) || feeds()
    };
    statement
        .references
        .iter()
        .chain(&statement.relations)
        .filter(lasts)
}
