//! Turns one statement into a record that points at objects.

use super::{Draft, GraphBuilder, Home, Key, Object, Slot, key};
use crate::facts::{Flow, Mention, Record, defines_table};
use crate::gap::Gap;
use crate::node::{Site, WILDCARD};
use hashbrown::{HashMap, HashSet};
use lineage_core::catalog::Column;
use lineage_core::name::RelationName;
use lineage_core::result::{
    Action, Change, Edge, EdgeKind, Endpoint, ObjectKind, Reference, Signature, Statement,
    StatementKind,
};

impl GraphBuilder {
    pub(super) fn draft(&mut self, statement: &Statement, text: &str, site: Site) -> Draft {
        let defines_view = statement.changes.iter().any(creates_view)
            || matches!(
                statement.kind,
                StatementKind::CreateView | StatementKind::CreateMaterializedView
            );
        let result = has_result(statement).then(|| self.query(statement, &site));
        let flows = self.flows(statement, result, &site);
        let constants = statement
            .constants
            .iter()
            .filter(|constant| result.is_some() || constant.target.relation.is_some());
        let constants: Vec<_> = constants
            .map(|constant| {
                (
                    self.slot(&constant.target, result, &site),
                    constant.via.clone(),
                )
            })
            .collect();
        let mentions = self.mentions(statement, &flows, &site);

        let is_hazard = statement
            .refresh
            .as_ref()
            .is_some_and(|refresh| refresh.volatile || !refresh.nondeterminism.is_empty());
        let says_nothing =
            mentions.is_empty() && flows.is_empty() && constants.is_empty() && !is_hazard;
        let written = statement
            .writes
            .iter()
            .filter(|_| !says_nothing || statement.kind == StatementKind::Insert);
        let outputs = written
            .map(|name| self.written(name, &site))
            .chain(result)
            .map(|object| Slot {
                object,
                column: None,
            })
            .collect();

        let holds_objects = if defines_view {
            self.rules.views_hold_objects
        } else {
            defines_table(statement.kind)
        };
        let held = mentions
            .iter()
            .filter(|_| !holds_objects)
            .map(|mention| mention.node.object);
        let held_names = held
            .map(|object| (object, self.objects[object].key.clone()))
            .collect();
        let record = Record {
            site,
            kind: statement.kind,
            defines_view,
            outputs,
            flows,
            constants,
            steps: statement.transformations.clone(),
            mentions,
            gap: Gap::of(statement, text),
            refresh: statement.refresh.clone(),
            routine: statement.changes.iter().find_map(defined_routine),
            may_lack_key: false,
        };
        Draft { record, held_names }
    }

    fn flows(
        &mut self,
        statement: &Statement,
        result: Option<usize>,
        site: &Site,
    ) -> Vec<Flow<Slot>> {
        let inputs = statement.refresh.iter().flat_map(|refresh| &refresh.inputs);
        let inputs: HashMap<&RelationName, usize> =
            inputs.map(|input| &input.relation).zip(0..).collect();
        let is_wild = |end: &Endpoint| {
            end.ordinal.is_none() && (end.wildcard || end.column.as_deref() == Some(WILDCARD))
        };
        let flow = |edge: &Edge| Flow {
            source: self.slot(&edge.source, result, site),
            target: self.slot(&edge.target, result, site),
            kind: edge.kind,
            via: edge.via.clone(),
            by_name: edge.kind == EdgeKind::Identity
                && is_wild(&edge.source)
                && is_wild(&edge.target),
            is_uncertain: edge.ambiguous || edge.assumed,
            input: edge
                .source
                .relation
                .as_ref()
                .and_then(|name| inputs.get(name).copied()),
        };
        statement.edges.iter().map(flow).collect()
    }

    fn mentions(
        &mut self,
        statement: &Statement,
        flows: &[Flow<Slot>],
        site: &Site,
    ) -> Vec<Mention<Slot>> {
        let named = lasting_references(statement).map(|named| Mention {
            node: self.slot(&named.endpoint, None, site),
            span: named.span,
            by_star: named.star,
        });
        // A generated column names its sources, though they are new and so are no references.
        let generated = flows
            .iter()
            .filter(|_| statement.kind == StatementKind::CreateTable);
        named
            .chain(generated.map(|flow| Mention {
                node: flow.source,
                span: site.span,
                by_star: false,
            }))
            .collect()
    }

    /// A statement's result is a consumer, named by its file and line.
    fn query(&mut self, statement: &Statement, site: &Site) -> usize {
        let object = self.object(
            Key(
                [format!("{}:{}", site.file, site.span.line)].into(),
                Home::Query,
            ),
            Some(site),
        );
        // Two statements can share a line.
        let columns = self.objects[object].columns.get_or_insert_default();
        let earlier: HashSet<String> = columns.iter().map(|column| column.name.clone()).collect();
        columns.extend(
            statement
                .columns
                .iter()
                .filter(|name| !earlier.contains(&***name))
                .map(|name| Column::from(&**name)),
        );
        object
    }

    fn written(&mut self, name: &RelationName, site: &Site) -> usize {
        let is_live = |key: &Key| {
            self.names
                .get(key)
                .is_some_and(|&object| self.objects[object].dropped_in.is_none())
        };
        let key = [
            Home::Script(site.file.clone()),
            Home::Database,
            Home::External,
        ]
        .map(|home| Key(name.clone(), home))
        .into_iter()
        .find(is_live);
        self.object(key.unwrap_or(Key(name.clone(), Home::Database)), Some(site))
    }

    fn slot(&mut self, endpoint: &Endpoint, result: Option<usize>, site: &Site) -> Slot {
        let object = match &endpoint.relation {
            None => result.expect("a statement with edges into its result has a query"),
            Some(name) if endpoint.external => {
                self.object(Key(name.clone(), Home::External), Some(site))
            }
            Some(name) => self.object(key(name, endpoint.temporary, site), Some(site)),
        };
        let name = if endpoint.wildcard {
            Some(WILDCARD.into())
        } else {
            endpoint.column.clone()
        };
        let Object {
            column_names,
            column_ids,
            ..
        } = &mut self.objects[object];
        let column = name.map(|name| {
            *column_ids
                .entry(self.rules.column_key(&name))
                .or_insert_with(|| {
                    column_names.push(name);
                    column_names.len() - 1
                })
        });
        Slot { object, column }
    }
}

pub(crate) fn creates_view(change: &Change) -> bool {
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
    !reads_nothing && (returns || statement.writes.is_empty())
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
