//! The analysis of one statement.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{
    Action, Call, Change, Constant, Edge, Endpoint, FileFields, Logged, Refresh, Transformation,
    is_false,
};
use crate::diagnostics::{Diagnostic, MAX_DIAGNOSTICS};
use crate::name::RelationName;
use crate::span::Span;

/// What one statement reads, writes and names, and how its outputs come about.
///
/// Its `Display` form is compact and stable, for snapshot tests. It holds no line numbers, so moving or
/// reformatting SQL leaves a snapshot alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statement {
    /// What sort of statement it is.
    pub kind: StatementKind,
    /// How far the result can be trusted.
    pub status: Status,
    /// The file that holds it, if it came from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    /// If it came from a query log, what that says of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Logged>,
    /// The unique id of the dbt node that runs it, such as `model.shop.orders`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dbt_node: Option<Arc<str>>,
    /// Where it starts.
    pub span: Span,
    /// Just past its last token.
    pub end: Span,
    /// Its SQL, less comments and what is masked, if that was asked for. One that failed or was skipped has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Arc<str>>,
    /// If it loads a topic, the first server that it names for that, as in `kafka://broker:9092`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<Arc<str>>,
    /// The names of the result columns of a SELECT or RETURNING.
    pub columns: Vec<Arc<str>>,
    /// The relations whose rows reach an output.
    pub reads: Vec<RelationName>,
    /// The relations whose rows or definition it changes.
    pub writes: Vec<RelationName>,
    /// The relations that it reaches only with ONLY, which leaves out their partitions and children.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<RelationName>,
    /// Every stored column that it names or that a `*` expands to, in the order of the text.
    pub references: Vec<Reference>,
    /// Every stored relation that it names, other than one that it creates or drops, in the order of the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub relations: Vec<Reference>,
    /// The steps that [`Edge::via`] indexes.
    pub transformations: Vec<Transformation>,
    /// The lineage: for each output, the edges into its columns and then those into its rows.
    pub edges: Vec<Edge>,
    /// The SQL that no edge shows, if that was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<Constant>,
    /// In a project, the edges from each whole row of a table, as in `to_jsonb(t)`. Unlike `*` in a view, such a row also
    /// has the columns that the table gets later. The source has no `column`, and its `path` starts with one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub whole_rows: Vec<Edge>,
    /// What it does to the definitions of relations, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The relations and routines of `changes` that a branch, a loop or a handler of a body may leave as they were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditional_changes: Vec<RelationName>,
    /// The files that it writes or loads, each with the order of its fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileFields>,
    /// The routines that it runs, and the functions that it calls which are not built in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// If it defines a routine or is a DO block, the result of each statement of the body.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub body: Vec<Statement>,
    /// What added rows do to its result, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refresh: Option<Refresh>,
    /// The first 100 gaps and errors.
    pub diagnostics: Vec<Diagnostic>,
    /// How many more there were.
    pub diagnostics_omitted: usize,
    /// In a project, a hash of the text of the routine that it defines.
    #[doc(hidden)]
    #[serde(skip)]
    pub digest: Option<u64>,
    /// The bytes of its text that an excerpt must not show, if its literals are masked.
    #[doc(hidden)]
    #[serde(skip)]
    pub masked_bytes: Vec<Range<usize>>,
}

impl Statement {
    /// A statement that has no lineage.
    pub fn empty(kind: StatementKind, status: Status, span: Span, end: Span) -> Self {
        Self {
            kind,
            status,
            file: None,
            log: None,
            dbt_node: None,
            span,
            end,
            text: None,
            broker: None,
            columns: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            only: Vec::new(),
            references: Vec::new(),
            relations: Vec::new(),
            transformations: Vec::new(),
            edges: Vec::new(),
            constants: Vec::new(),
            whole_rows: Vec::new(),
            changes: Vec::new(),
            conditional_changes: Vec::new(),
            files: Vec::new(),
            calls: Vec::new(),
            body: Vec::new(),
            refresh: None,
            diagnostics: Vec::new(),
            diagnostics_omitted: 0,
            digest: None,
            masked_bytes: Vec::new(),
        }
    }

    /// The transformations along one of this statement's edges, from the target back to the source.
    pub fn via<'a>(&'a self, edge: &'a Edge) -> impl Iterator<Item = &'a Transformation> {
        edge.via
            .iter()
            .filter_map(|&step| self.transformations.get(step))
    }

    /// Whether it defines a routine, trigger, rule, policy or event, whose body does not run now.
    pub fn defines_routine(&self) -> bool {
        let creates = |change: &Change| matches!(change.action, Action::CreateRoutine { .. });
        let runs = matches!(
            self.kind,
            StatementKind::Do | StatementKind::Call | StatementKind::Execute
        );
        !runs && self.changes.iter().any(creates)
    }

    /// Adds what a body names to `references` and `relations`.
    #[doc(hidden)]
    pub fn add_references(&mut self, more: impl Iterator<Item = Reference>) {
        let mut all: Vec<Reference> = self
            .references
            .drain(..)
            .chain(self.relations.drain(..))
            .chain(more)
            .collect();
        all.sort_by_key(|reference| reference.span);
        let mut seen = HashSet::new();
        all.retain(|reference| seen.insert(reference.endpoint.clone()));
        (self.relations, self.references) = all
            .into_iter()
            .partition(|reference| reference.endpoint.is_rows());
    }

    /// Adds the gaps of a body.
    pub(crate) fn add_diagnostics(&mut self, more: impl Iterator<Item = Diagnostic>) {
        for diagnostic in more {
            let is_same = |other: &Diagnostic| {
                other.message == diagnostic.message && other.span == diagnostic.span
            };
            if self.diagnostics.len() == MAX_DIAGNOSTICS {
                self.diagnostics_omitted += 1;
            } else if !self.diagnostics.iter().any(is_same) {
                self.diagnostics.push(diagnostic);
            }
        }
        if self.status != Status::Failed && !self.diagnostics.is_empty() {
            self.status = Status::Partial;
        }
    }
}

/// A stored column or relation that a statement names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// The column or relation, or the wildcard of a `*` that could not be expanded.
    #[serde(flatten)]
    pub endpoint: Endpoint,
    /// Where it first occurs.
    pub span: Span,
    /// Only a `*` reaches it: its name is not in the text.
    #[serde(default, skip_serializing_if = "is_false")]
    pub star: bool,
}

named_enum! {
    /// How far a statement's result can be trusted.
    pub enum Status {
        /// There is no diagnostic.
        Complete = "complete",
        /// There are edges, and diagnostics that say what they lack.
        Partial = "partial",
        /// There is no analysis.
        Failed = "failed",
        /// The statement is of a kind that can neither carry lineage nor define a column.
        Skipped = "skipped",
    }
}

named_enum! {
    /// What sort of statement it is, named after its SQL.
    #[non_exhaustive]
    pub enum StatementKind {
        Select = "select",
        SelectInto = "select_into",
        Insert = "insert",
        Replace = "replace",
        Update = "update",
        Delete = "delete",
        Merge = "merge",
        Truncate = "truncate",
        Copy = "copy",
        Load = "load",
        Export = "export",
        CreateTable = "create_table",
        CreateTableAs = "create_table_as",
        CreateView = "create_view",
        CreateMaterializedView = "create_materialized_view",
        RefreshMaterializedView = "refresh_materialized_view",
        CreateFunction = "create_function",
        CreateProcedure = "create_procedure",
        CreateAggregate = "create_aggregate",
        CreateTrigger = "create_trigger",
        CreateRule = "create_rule",
        CreateEvent = "create_event",
        CreateType = "create_type",
        CreateSchema = "create_schema",
        CreateIndex = "create_index",
        CreatePipe = "create_pipe",
        CreateRoutineLoad = "create_routine_load",
        SubmitTask = "submit_task",
        /// Of any other object.
        Create = "create",
        AlterTable = "alter_table",
        AlterView = "alter_view",
        /// Of any other object.
        Alter = "alter",
        RenameTable = "rename_table",
        DropTable = "drop_table",
        DropView = "drop_view",
        DropSchema = "drop_schema",
        /// Of any other object.
        Drop = "drop",
        Explain = "explain",
        Prepare = "prepare",
        Execute = "execute",
        Declare = "declare",
        Call = "call",
        Do = "do",
        /// In a body, a variable gets a value.
        Assign = "assign",
        /// In a body, the condition of a branch or the head of a loop.
        Condition = "condition",
        /// In a body, a cursor is opened.
        Open = "open",
        /// In a body, RAISE, ASSERT or SIGNAL.
        Raise = "raise",
        /// In a body, the routine gives its result or some rows of it.
        Return = "return",
        Set = "set",
        Use = "use",
        Begin = "begin",
        Commit = "commit",
        Rollback = "rollback",
        Grant = "grant",
        Revoke = "revoke",
        Comment = "comment",
        /// A client's command to run another file.
        Include = "include",
        /// Any other statement, or text that is none.
        Other = "other",
    }
}
