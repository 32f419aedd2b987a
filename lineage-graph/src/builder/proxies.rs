//! Tables that hold no rows of their own: foreign tables, and MySQL's MERGE tables.
//!
//! The definition of such a *proxy* has the flows from the tables behind it. Two more sorts follow from those:
//!
//! - What is written to a proxy lands in the tables behind it.
//! - The remote table of `OPTIONS (schema_name 'app', table_name 'users')` may be the input's own app.users, since one
//!   project often has the SQL of both servers. The flows between those two are uncertain.

use hashbrown::{HashMap, HashSet};
use lineage_core::name::RelationName;
use lineage_core::result::{EdgeKind, Op, Statement, StatementKind, Transformation};
use lineage_core::schema::ObjectId;

use super::resolve::Resolver;
use super::{GraphBuilder, Slot, stored};
use crate::facts::{Flow, Record, RelationFacts};
use crate::node::{Node, Relation, Scope, Site};
use crate::sharing::Sharing;

#[derive(Clone, Copy, Debug)]
pub(super) struct Proxy {
    table: ObjectId,
    /// The rows of one table behind it.
    behind: Slot,
}

impl GraphBuilder {
    /// Notes the proxies that `statement` or its body defines. No other DDL fills a table from another one's rows.
    pub(super) fn note_proxies(&mut self, statement: &Statement, site: &Site) {
        let body = statement
            .body
            .iter()
            .filter(|_| !statement.defines_routine());
        for ddl in body.chain([statement]) {
            let is_ddl = matches!(
                ddl.kind,
                StatementKind::CreateTable | StatementKind::AlterTable
            );
            // A foreign table on a file cannot be written, and is no table of any server.
            if !is_ddl || !ddl.files.is_empty() {
                continue;
            }
            for edge in &ddl.edges {
                if edge.kind == EdgeKind::Rows
                    && edge.source.relation != edge.target.relation
                    && let Some(Slot::Stored(table, _)) = self.slot(&edge.target, None, site)
                    && let Some(behind) = self.slot(&edge.source, None, site)
                {
                    self.proxies.push(Proxy { table, behind });
                }
            }
        }
    }

    /// Lets `column` of the foreign table `name` come from the `remote` column of the table behind it.
    pub(super) fn map_column(&mut self, name: &RelationName, column: &str, remote: &str) {
        let Some(table) = self.schema.find_relation(&stored(name, false)) else {
            return;
        };
        let Some(draft) = self.standing_definitions(table).next() else {
            return;
        };
        // The draft of a DO block that makes the table may not be there yet.
        let flows = self.drafts.get(draft).map(|draft| &draft.record.flows);
        let is_of_column = |flow: &Flow<Slot>| match flow.target {
            Slot::Stored(id, part) if id == table => {
                self.column_name(id, part).as_deref() == Some(column)
            }
            _ => false,
        };
        let Some(index) = flows.and_then(|flows| flows.iter().position(is_of_column)) else {
            return;
        };
        let record = &mut self.drafts[draft].record;
        let old = record.flows[index].source;
        let Some(source) = self.slots.file_node(old) else {
            return;
        };
        let new = source.relation.column(remote);
        let new = self.slots.outside_slot(new);
        record.flows[index].source = new;
        if let Some(mention) = record.mentions.iter_mut().find(|it| it.node == old) {
            mention.node = new;
        }
    }
}

/// A proxy and a table behind it.
type Pair = (Relation, Relation);

impl Resolver<'_> {
    /// Adds to the records that define proxies the flows that follow from theirs.
    pub(super) fn connect_proxies(
        &mut self,
        records: &mut [Record],
        definitions: &[RelationFacts],
    ) {
        let builder = self.builder;
        if builder.proxies.is_empty() {
            return;
        }
        let mut pairs: HashSet<Pair> = HashSet::new();
        for proxy in &builder.proxies {
            let behind = self.node(proxy.behind, None).relation.clone();
            pairs.insert((self.relation(proxy.table), behind));
        }
        let uses = Uses::of(records, &pairs);
        let mut by_name: HashMap<&str, Vec<&RelationFacts>> = HashMap::new();
        for facts in definitions {
            if facts.relation.scope == Scope::Stored
                && !uses.foreign_tables.contains(&facts.relation)
            {
                by_name
                    .entry(facts.relation.name.table())
                    .or_default()
                    .push(facts);
            }
        }
        for record in records {
            let mut added = Vec::new();
            for flow in record
                .flows
                .iter_mut()
                .filter(|flow| defines(flow, &record.steps, &pairs))
            {
                if flow.source.relation.scope != Scope::External {
                    // The tables of a MERGE table are as its partitions: nothing passes from one to the next.
                    added.push(reversed(flow, Some(Sharing::ToPartition)));
                    flow.kinship.sharing = Some(Sharing::ToParent);
                    continue;
                }
                let table = &flow.target.relation;
                let is_written = uses.written.contains(table);
                added.extend(is_written.then(|| reversed(flow, None)));
                for local in local_namesakes(&flow.source.relation, &by_name) {
                    // A table that is filled from the foreign table, or fills it, is a copy of the remote one.
                    if uses
                        .neighbours
                        .contains(&(table.clone(), local.relation.clone()))
                    {
                        continue;
                    }
                    let same = Node {
                        relation: local.relation.clone(),
                        ..Node::clone(&flow.source)
                    };
                    if !local.may_have(&same, builder.rules) {
                        continue;
                    }
                    let mut to_remote = Flow::copy(same.into(), flow.source.clone());
                    to_remote.is_uncertain = true;
                    added.extend(is_written.then(|| reversed(&to_remote, None)));
                    added.push(to_remote);
                }
            }
            record.flows.append(&mut added);
        }
    }
}

/// What the other statements do with foreign tables.
#[derive(Default)]
struct Uses {
    foreign_tables: HashSet<Relation>,
    written: HashSet<Relation>,
    /// Each with a table that fills it or is filled from it.
    neighbours: HashSet<(Relation, Relation)>,
}

impl Uses {
    fn of(records: &[Record], pairs: &HashSet<Pair>) -> Self {
        let mut uses = Self::default();
        let remote = pairs
            .iter()
            .filter(|(_, behind)| behind.scope == Scope::External);
        uses.foreign_tables
            .extend(remote.map(|(table, _)| table.clone()));
        for record in records {
            for flow in &record.flows {
                let (source, target) = (&flow.source.relation, &flow.target.relation);
                if uses.foreign_tables.contains(target) && !defines(flow, &record.steps, pairs) {
                    uses.written.insert(target.clone());
                    uses.neighbours.insert((target.clone(), source.clone()));
                }
                if uses.foreign_tables.contains(source) {
                    uses.neighbours.insert((source.clone(), target.clone()));
                }
            }
        }
        uses
    }
}

/// Whether `flow`, whose record has these `steps`, is one by which a proxy is defined. Its only step can be a DO block.
fn defines(flow: &Flow, steps: &[Transformation], pairs: &HashSet<Pair>) -> bool {
    let is_plain = matches!(flow.kind, EdgeKind::Identity | EdgeKind::Rows)
        && flow
            .via
            .iter()
            .all(|&step| steps.get(step).is_some_and(|step| step.op == Op::Call));
    is_plain && pairs.contains(&(flow.target.relation.clone(), flow.source.relation.clone()))
}

fn reversed(flow: &Flow, sharing: Option<Sharing>) -> Flow {
    let mut reversed = Flow::copy(flow.target.clone(), flow.source.clone());
    reversed.is_uncertain = flow.is_uncertain;
    reversed.kinship.sharing = sharing;
    reversed
}

/// The input's tables that have the name of the `remote` one, which is `server/schema.table` or `server/table`.
fn local_namesakes<'d>(
    remote: &Relation,
    by_name: &HashMap<&str, Vec<&'d RelationFacts>>,
) -> Vec<&'d RelationFacts> {
    let name = remote.name.table().rsplit('/').next().unwrap_or_default();
    let (schema, table) = name
        .split_once('.')
        .map_or((None, name), |(schema, table)| (Some(schema), table));
    let mut namesakes = by_name.get(table).cloned().unwrap_or_default();
    namesakes.retain(|local| {
        let schemas = schema.zip(local.relation.name.namespace().last());
        schemas.is_none_or(|(remote, local)| remote == local)
    });
    namesakes
}
