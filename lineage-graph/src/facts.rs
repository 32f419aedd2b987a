//! What a graph knows, as sets: a record for each statement and a definition for each relation.
//!
//! Merging two graphs is the union of their facts, which is why its order cannot matter.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::data_type::DataType;
use lineage_core::fields::FieldPath;
use lineage_core::name::RelationName;
use lineage_core::result::{
    Call, EdgeKind, FORMAT_VERSION, ObjectKind, Refresh, Signature, StatementKind, Transformation,
};
use lineage_core::span::Span;
use serde::{Deserialize, Serialize};

use crate::gap::Gap;
use crate::node::{Node, Relation, Site};
use crate::portion::FlowParts;
use crate::rules::NameRules;
use crate::sharing::Kinship;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub format_version: u32,
    pub rules: NameRules,
    /// Sorted, with one for each relation.
    pub relations: Vec<RelationFacts>,
    /// Sorted, with no duplicates.
    pub records: Vec<Record>,
}

impl Facts {
    /// Of two definitions of one relation, the one that says more is kept, with the tags of both.
    pub fn new(
        rules: NameRules,
        mut relations: Vec<RelationFacts>,
        mut records: Vec<Record>,
    ) -> Self {
        relations.sort_unstable_by(|a, b| a.relation.cmp(&b.relation).then_with(|| b.cmp(a)));
        relations.dedup_by(|later, first| {
            let is_same = later.relation == first.relation;
            first.is_history &= !is_same || later.is_history;
            if is_same {
                first.tags.append(&mut later.tags);
            }
            is_same
        });
        records.sort_unstable();
        records.dedup();
        Self {
            format_version: FORMAT_VERSION,
            rules,
            relations,
            records,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RelationFacts {
    pub relation: Relation,
    pub object: Option<ObjectKind>,
    /// All its columns, if they are known.
    pub columns: Option<Vec<Arc<str>>>,
    pub site: Option<Site>,
    pub is_dropped: bool,
    /// The type of each of the `columns`.
    #[serde(default)]
    pub types: Vec<Option<DataType>>,
    /// Each field that the type of a column declares, at any depth, with that column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<(Arc<str>, FieldPath)>,
    #[serde(default, rename = "past")]
    pub former_names: FormerNames,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<ColumnTag>,
    /// It is dropped or is the server's own, and nothing that exists needs it. It must be the last field, so that it
    /// has no say in which of two definitions is kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_history: bool,
}

impl RelationFacts {
    /// Facts that say nothing of `relation` yet.
    pub fn new(relation: Relation) -> Self {
        Self {
            relation,
            object: None,
            columns: None,
            site: None,
            is_dropped: false,
            types: Vec::new(),
            fields: Vec::new(),
            former_names: FormerNames::default(),
            tags: BTreeSet::new(),
            is_history: false,
        }
    }

    /// Whether its definition allows it to have the column of `node`.
    pub fn may_have(&self, node: &Node, rules: NameRules) -> bool {
        let (Some(columns), Some(name), false) = (&self.columns, &node.column, node.is_wildcard())
        else {
            return true;
        };
        let key = rules.column_key(name);
        columns.iter().any(|column| rules.column_key(column) == key)
    }
}

/// A tag that a comment, a catalog or dbt gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ColumnTag {
    /// The wildcard stands for every column.
    pub column: Arc<str>,
    pub tag: String,
}

/// The names that DDL has taken from a relation and its columns, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FormerNames {
    pub names: Vec<RelationName>,
    /// Each with its next name, unless it was dropped.
    pub columns: Vec<(Arc<str>, Option<Arc<str>>)>,
}

/// One statement. Records share their nodes. While a graph is built, those are placeholders that renames cannot
/// outdate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Record<N = Arc<Node>> {
    pub site: Site,
    pub kind: StatementKind,
    /// Its SQL, if the analyzer gave that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Arc<str>>,
    /// The server of the topic that it loads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<Arc<str>>,
    /// It is the definition of a view, which the server keeps.
    pub defines_view: bool,
    /// The rows of what it writes, and of its result.
    pub outputs: Vec<N>,
    pub flows: Vec<Flow<N>>,
    /// Each target that SQL with no column reaches, with the steps.
    pub constants: Vec<(N, Vec<usize>)>,
    pub steps: Vec<Transformation>,
    /// The columns and relations that it names.
    pub mentions: Vec<Mention<N>>,
    pub gap: Option<Gap>,
    pub refresh: Option<Refresh>,
    /// The routine that it defines, by its name and signature.
    pub routine: Option<(RelationName, Signature)>,
    /// A hash of the text of that definition.
    #[serde(default)]
    pub digest: Option<u64>,
    /// Nothing sets it. The graphs of the first release have it, and keep it when they are saved again.
    pub may_lack_key: bool,
    /// The routines that it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// What the body of the routine that it defines reads.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub body_reads: Vec<BodyRead<N>>,
    /// The rows of the table of the trigger or rule that it defines.
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
    pub trigger_table: Option<N>,
}

impl<N> Record<N> {
    /// A record that says nothing yet.
    pub fn new(site: Site, kind: StatementKind) -> Self {
        Self {
            site,
            kind,
            text: None,
            broker: None,
            defines_view: false,
            outputs: Vec::new(),
            flows: Vec::new(),
            constants: Vec::new(),
            steps: Vec::new(),
            mentions: Vec::new(),
            gap: None,
            refresh: None,
            routine: None,
            digest: None,
            may_lack_key: false,
            calls: Vec::new(),
            body_reads: Vec::new(),
            trigger_table: None,
        }
    }

    /// The name of the routine that it defines.
    pub fn routine_name(&self) -> Option<&RelationName> {
        self.routine.as_ref().map(|(name, _)| name)
    }

    /// The steps that `via` indexes.
    pub fn steps_at<'r>(&'r self, via: &'r [usize]) -> impl Iterator<Item = &'r Transformation> {
        via.iter().filter_map(|&step| self.steps.get(step))
    }

    /// Whether it is DDL on a table, whose edges are generated columns and whose mentions are those or foreign keys.
    pub fn defines_table(&self) -> bool {
        defines_table(self.kind)
    }
}

pub(crate) fn defines_table(kind: StatementKind) -> bool {
    matches!(
        kind,
        StatementKind::CreateTable | StatementKind::AlterTable | StatementKind::CreateIndex
    )
}

/// An edge of a statement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Flow<N = Arc<Node>> {
    pub source: N,
    pub target: N,
    pub kind: EdgeKind,
    pub via: Vec<usize>,
    /// It joins two wildcards, and so each column to the one of the same name.
    pub by_name: bool,
    /// The source is ambiguous or assumed.
    pub is_uncertain: bool,
    /// The index of the source's relation among the statement's refresh inputs.
    pub input: Option<usize>,
    /// What it has to do with partitions and children.
    #[serde(default, skip_serializing_if = "Kinship::is_default")]
    pub kinship: Kinship,
    /// Its source is an earlier build of a table, which had nothing that the last build lacks. Only a search that starts in
    /// a dropped table needs it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_history: bool,
    /// The functions that the source's value passes on every way to the target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<RelationName>,
    /// The fields that it joins, unless it joins whole columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<Box<FlowParts>>,
    /// Though it is no plain copy, the fields within its source keep their keys.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_fields: bool,
}

impl<N> Flow<N> {
    /// A flow that copies a value, with no step.
    pub fn between(source: N, target: N) -> Self {
        Self {
            source,
            target,
            kind: EdgeKind::Identity,
            via: Vec::new(),
            by_name: false,
            is_uncertain: false,
            input: None,
            kinship: Kinship::default(),
            is_history: false,
            functions: Vec::new(),
            parts: None,
            keeps_fields: false,
        }
    }

    /// The same flow between other ends.
    pub fn with_ends<M>(self, source: M, target: M) -> Flow<M> {
        Flow {
            source,
            target,
            kind: self.kind,
            via: self.via,
            by_name: self.by_name,
            is_uncertain: self.is_uncertain,
            input: self.input,
            kinship: self.kinship,
            is_history: self.is_history,
            functions: self.functions,
            parts: self.parts,
            keeps_fields: self.keeps_fields,
        }
    }
}

impl Flow {
    /// The flow by which `target` has just what `source` has, be that a column, the unknown columns or the rows.
    pub fn copy(source: Arc<Node>, target: Arc<Node>) -> Self {
        Self {
            kind: match source.column {
                Some(_) => EdgeKind::Identity,
                None => EdgeKind::Rows,
            },
            by_name: source.is_wildcard() && target.is_wildcard(),
            ..Self::between(source, target)
        }
    }
}

/// A source of one statement of a body.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct BodyRead<N = Arc<Node>> {
    pub node: N,
    pub kind: EdgeKind,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mention<N = Arc<Node>> {
    pub node: N,
    pub span: Span,
    pub by_star: bool,
}
