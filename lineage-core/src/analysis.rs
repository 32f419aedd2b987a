//! The state of one statement's analysis, which a dialect's walk fills in.

use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use crate::catalog;
use crate::columns::{Presence, QueryColumn, QueryRelation, Unknown};
use crate::diagnostics::{Category, Clause, Diagnostics, Note};
use crate::fields::FieldMap;
use crate::influence::RowInfluences;
use crate::limits::Budget;
use crate::refresh::{OperatorLog, RelationalOperator, TermKind};
use crate::result::{Change, EdgeKind, FileFields, StatementKind};
use crate::routine::{Assignment, CalledCode};
use crate::schema::{ObjectId, Refusal, RefusalKind};
use crate::scope::NameMatch;
use crate::span::TokenIndex;
use crate::symbol::{Label, Symbol};
use crate::trace::{Certainty, Input, NodeId, Part, StoredId, Trace};

/// One statement, as far as it has been walked.
#[derive(Debug)]
pub struct Analysis {
    /// The graph so far.
    pub trace: Trace,
    /// What sort of statement it is.
    pub kind: StatementKind,
    /// The clause being walked, for diagnostics.
    pub clause: Clause,
    /// The statement is only explained, so it writes nothing.
    pub is_dry_run: bool,
    /// The statement is of a kind that is `skipped`, though later ones may depend on it: BEGIN, ROLLBACK.
    pub is_inert: bool,
    /// Refresh classes are asked for.
    pub wants_refresh: bool,
    /// Steps that hold no column are asked for, so that a change to one can be seen.
    pub wants_constants: bool,
    /// The routine or view that the statement defines, whose result may change with what is defined later.
    pub defined: Option<ObjectId>,
    /// The operators so far, from which refresh classes are worked out at the end.
    pub log: OperatorLog,
    /// Why the server would not run the statement, each with its place.
    pub refusals: Vec<(Refusal, TokenIndex)>,
    /// The files that the statement writes or loads.
    pub files: IndexSet<FileFields, DefaultHashBuilder>,
    pub(crate) ignore_column_case: bool,
    pub(crate) budget: Budget,
    pub(crate) diagnostics: Diagnostics,
    /// Each leaf that the statement refers to, with the first place and the most direct way that it does.
    pub(crate) references: HashMap<NodeId, (TokenIndex, MentionKind)>,
    /// Whether each stored relation, by the index of its id, is reached only with ONLY.
    pub(crate) is_only: Vec<Option<bool>>,
    pub(crate) result_names: Vec<Symbol>,
    /// The statement's result, then each relation that it writes.
    pub(crate) outputs: Vec<Output>,
    pub(crate) changes: Vec<Change>,
    /// The variables that the statement assigns, each with its last value.
    pub(crate) variables: Vec<Assignment>,
    pub(crate) called: CalledCode,
}

/// References that are set aside by [`Analysis::take_references`].
pub struct References(HashMap<NodeId, (TokenIndex, MentionKind)>);

/// How a statement comes to refer to a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MentionKind {
    /// By its name.
    Name,
    /// By a `*` that expands to it.
    Star,
}

/// The result, or a written relation.
#[derive(Debug, Default)]
pub(crate) struct Output {
    /// `None` for the result.
    pub relation: Option<StoredId>,
    /// Each target's leaf, or [`NodeId::CONSTANT`] in the result, with a value that it gets.
    pub columns: Vec<(NodeId, NodeId)>,
    /// The nodes whose influences decide its rows.
    pub rows: Vec<NodeId>,
}

impl Analysis {
    /// An empty analysis, whose result may grow to `result_size`.
    pub fn new(ignore_column_case: bool, result_size: usize) -> Self {
        Self {
            trace: Trace::default(),
            kind: StatementKind::Other,
            clause: Clause::Statement,
            is_dry_run: false,
            is_inert: false,
            wants_refresh: false,
            wants_constants: false,
            defined: None,
            log: OperatorLog::default(),
            refusals: Vec::new(),
            files: IndexSet::default(),
            ignore_column_case,
            budget: Budget::new(result_size),
            diagnostics: Diagnostics::default(),
            references: HashMap::with_capacity(28),
            is_only: Vec::new(),
            result_names: Vec::new(),
            outputs: vec![Output::default()],
            changes: Vec::new(),
            variables: Vec::new(),
            called: CalledCode::default(),
        }
    }

    /// The label of a column's name.
    pub fn column_label(&mut self, name: &str) -> Label {
        self.trace.symbols.label(name, self.ignore_column_case)
    }

    /// Records a gap in the current clause.
    pub fn diagnose(
        &mut self,
        category: Category,
        reference: Option<String>,
        message: String,
        place: TokenIndex,
    ) {
        self.diagnostics.push(
            Note {
                category,
                clause: self.clause,
                reference,
                message,
            },
            place,
        );
    }

    /// Records a gap that is the statement's own fault, for which the server would not run it either.
    pub fn reject(
        &mut self,
        category: Category,
        reference: Option<String>,
        message: String,
        place: TokenIndex,
    ) {
        self.refuse(RefusalKind::Unresolved, message.clone(), place);
        self.diagnose(category, reference, message, place);
    }

    /// Records a reason for which the server would not run the statement.
    pub fn refuse(&mut self, kind: RefusalKind, message: String, place: TokenIndex) {
        self.refusals.push((Refusal::new(kind, message), place));
    }

    /// Whether `size` more columns are within the limit. If not, the statement will fail.
    pub fn afford(&mut self, size: usize) -> bool {
        self.budget.spend(size)
    }

    /// Whether the statement has passed the limit `result_size`, and so will fail.
    pub fn is_too_large(&mut self) -> bool {
        !self.afford(0)
    }

    /// A stored relation with the given columns, or with unknown ones, and then its `system` columns.
    pub fn stored_relation(
        &mut self,
        id: StoredId,
        known: Option<&[catalog::Column]>,
        system: &[&str],
    ) -> QueryRelation {
        let mut columns = Vec::with_capacity(known.map_or(1, <[_]>::len) + system.len());
        if known.is_none() {
            let wildcard = self.trace.leaf(id, Part::Wildcard);
            columns.push(QueryColumn {
                stored: Some(wildcard),
                ..self.unknown_columns(wildcard, Some(id))
            });
        }
        let declared = known.unwrap_or_default().iter();
        let declared = declared.map(|column| (column.name.as_str(), presence_of(column)));
        let system = system.iter().map(|&name| (name, Presence::System));
        for (name, presence) in declared.chain(system) {
            let name = self.column_label(name);
            let value = self.trace.column(id, name);
            columns.push(QueryColumn {
                stored: Some(value),
                presence,
                ..QueryColumn::local(name, value)
            });
        }
        let population = self.trace.leaf(id, Part::Rows);
        let mut rows = RowInfluences::default();
        rows.decide(EdgeKind::Rows, population);
        QueryRelation {
            columns: Rc::new(columns.into()),
            rows: rows.node(&mut self.trace),
            population,
            operator: self.log_operator(RelationalOperator::Scan(id)),
        }
    }

    /// A column that is only ever found by its position, as a value in `VALUES (1, 2)` is.
    pub fn unnamed_column(&mut self, value: NodeId) -> QueryColumn {
        QueryColumn::local(self.column_label("?column?"), value)
    }

    /// A run of unknown columns: those of `owner`, or else some that each have `value`.
    pub fn unknown_columns(&mut self, mut value: NodeId, owner: Option<StoredId>) -> QueryColumn {
        // Each of them is some part of the value, so its keys are not those of the value.
        if owner.is_none() {
            value = self.trace.mapped(value, FieldMap::MIXED);
        }
        let presence = Presence::Unknown(Unknown {
            owner,
            in_order: true,
            merged: false,
        });
        QueryColumn {
            presence,
            ..QueryColumn::local(self.column_label("*"), value)
        }
    }

    /// Records that the statement refers to the stored column `leaf`.
    pub fn refer(&mut self, leaf: NodeId, mention: MentionKind, place: TokenIndex) {
        let first = self.references.entry(leaf).or_insert((place, mention));
        *first = (first.0.min(place), first.1.min(mention));
    }

    /// Records that the statement reaches `relation`: without its partitions and children, if `is_only`.
    pub fn note_reach(&mut self, relation: StoredId, is_only: bool) {
        if self.is_only.len() <= relation.index() {
            self.is_only.resize(relation.index() + 1, None);
        }
        *self.is_only[relation.index()].get_or_insert(true) &= is_only;
    }

    /// Sets the references so far aside, so that those of one part of the statement can be told from them.
    pub fn take_references(&mut self) -> References {
        References(std::mem::take(&mut self.references))
    }

    /// Adds the references that were set aside to those since.
    pub fn restore_references(&mut self, earlier: References) {
        let later = std::mem::replace(&mut self.references, earlier.0);
        for (leaf, (place, mention)) in later {
            self.refer(leaf, mention, place);
        }
    }

    /// Each leaf that is referred to, with its first place, in the order of the text.
    pub fn referenced_leaves(&self) -> Vec<(NodeId, TokenIndex)> {
        let mut leaves = Vec::with_capacity(self.references.len());
        for (&leaf, &(place, _)) in &self.references {
            leaves.push((leaf, place));
        }
        leaves.sort_unstable_by_key(|&(leaf, place)| (place, leaf.index()));
        leaves
    }

    /// Drops the references to `relation` and its columns.
    pub fn forget_references_to(&mut self, relation: StoredId) {
        let trace = &self.trace;
        self.references.retain(|&leaf, _| {
            trace
                .as_leaf(leaf)
                .is_none_or(|(owner, _)| owner != relation)
        });
    }

    /// The column `name` that `candidate` is, or that is among the unknown columns that `candidate` stands for.
    pub fn pick(&mut self, candidate: QueryColumn, name: Label) -> QueryColumn {
        let Some(unknown) = candidate.unknown() else {
            return candidate;
        };
        let mut column = QueryColumn::local(name, candidate.value);
        if let Some(owner) = unknown.owner {
            let leaf = self.trace.column(owner, name);
            column.value = self.trace.pick(candidate.value, owner, leaf);
            column.stored = candidate.stored.map(|_| leaf);
        }
        if let Some(run) = candidate.term {
            column.term = self.log_term(TermKind::ColumnNamed(name.key), [run]);
        }
        column
    }

    /// As [`Analysis::pick`], for a name in the statement. Records the reference.
    fn read_column(
        &mut self,
        candidate: QueryColumn,
        name: Label,
        place: TokenIndex,
    ) -> QueryColumn {
        let mut column = self.pick(candidate, name);
        if let Some(unknown) = candidate.unknown() {
            // Through `(SELECT * FROM t)`, a name is the only sign that t has the column.
            let owner = unknown
                .owner
                .filter(|&owner| self.trace.stored(owner).storage.is_in_database());
            column.stored = column
                .stored
                .or(owner.map(|owner| self.trace.column(owner, name)));
            if unknown.merged {
                let name = self.trace.symbols.get(name.shown).to_owned();
                let message = format!(
                    "the position of `{name}` is unknown, so other arms cannot be paired with it"
                );
                self.diagnose(Category::Unresolved, Some(name), message, place);
            }
        }
        if let Some(leaf) = column.stored {
            self.refer(leaf, MentionKind::Name, place);
        }
        // `SELECT b FROM (SELECT * FROM t) s` depends on the name t.b.
        if let Some((_, mention)) = column
            .relayed
            .and_then(|leaf| self.references.get_mut(&leaf))
        {
            *mention = MentionKind::Name;
        }
        column
    }

    /// The one column that stands for all that `name` was found to mean. Says so if it is ambiguous.
    ///
    /// In `SELECT a FROM t, u` with the columns of both unknown, it has an ambiguous source in each of `t.a` and `u.a`.
    pub fn resolve(&mut self, found: &NameMatch, name: Label, place: TokenIndex) -> QueryColumn {
        if found.certainty == Certainty::Certain {
            return self.read_column(found.candidates[0], name, place);
        }
        if !self.afford(found.candidates.len()) {
            return QueryColumn::local(name, NodeId::CONSTANT);
        }
        let candidates: Vec<QueryColumn> = found
            .candidates
            .iter()
            .map(|&column| self.read_column(column, name, place))
            .collect();
        if found.certainty == Certainty::Ambiguous {
            let name = self.trace.symbols.get(name.shown).to_owned();
            let message = format!("`{name}` could belong to {}", self.owners(&candidates));
            let kind = match found.candidates.iter().any(QueryColumn::is_unknown) {
                true => RefusalKind::Doubtful,
                false => RefusalKind::Unresolved,
            };
            self.refuse(kind, message.clone(), place);
            self.diagnose(Category::Ambiguous, Some(name), message, place);
        }
        let input = |column: &QueryColumn| Input {
            certainty: found.certainty,
            ..Input::new(column.value, EdgeKind::Identity)
        };
        let term = match candidates[..] {
            [only] => only.term,
            _ => {
                let terms = candidates.iter().filter_map(|column| column.term);
                self.log_term(TermKind::Ambiguous, terms)
            }
        };
        QueryColumn {
            value: self.trace.value(None, candidates.iter().map(input)),
            term,
            ..candidates[0]
        }
    }

    /// The columns that `*` gives among `columns`. Records the references.
    pub fn expand_star(&mut self, columns: &[QueryColumn], place: TokenIndex) -> Vec<QueryColumn> {
        if !self.afford(columns.len()) {
            return Vec::new();
        }
        let listed: Vec<QueryColumn> = columns
            .iter()
            .copied()
            .filter(QueryColumn::is_listed)
            .collect();
        for leaf in listed.iter().filter_map(|column| column.stored) {
            self.refer(leaf, MentionKind::Star, place);
        }
        listed
    }

    /// Makes `relation` the statement's result.
    pub fn set_result(&mut self, relation: &QueryRelation) {
        let columns = relation.columns.iter();
        self.result_names = columns.clone().map(|column| column.name.shown).collect();
        self.outputs[0].columns = columns
            .map(|column| (NodeId::CONSTANT, column.value))
            .collect();
        self.outputs[0].rows.push(relation.rows);
        self.log_sink(relation, false);
    }

    /// The name and the value of each column of the result so far.
    pub fn result_columns(&self) -> Vec<(String, NodeId)> {
        let names = self
            .result_names
            .iter()
            .map(|&name| self.trace.symbols.get(name).to_owned());
        names
            .zip(self.outputs[0].columns.iter().map(|&(_, value)| value))
            .collect()
    }

    /// What stands in for a source in a step that has none, if such steps are asked for.
    pub fn constant_source(&mut self) -> NodeId {
        if self.wants_constants {
            self.trace.no_source()
        } else {
            NodeId::CONSTANT
        }
    }

    /// Counts the influences that come with `node`, which is computed but neither returned nor stored.
    pub fn evaluate(&mut self, node: NodeId) {
        self.outputs[0].rows.push(node);
    }

    /// Records a write: `columns` pairs leaves of `relation` with values, and `rows` decides its rows.
    pub fn write(
        &mut self,
        relation: StoredId,
        columns: impl IntoIterator<Item = (NodeId, NodeId)>,
        rows: NodeId,
    ) {
        if self.is_dry_run {
            self.evaluate(rows);
            for (_, value) in columns {
                self.evaluate(value);
            }
            return;
        }
        let is_of_relation = |output: &Output| output.relation == Some(relation);
        let index = self
            .outputs
            .iter()
            .rposition(is_of_relation)
            .unwrap_or(self.outputs.len());
        if index == self.outputs.len() {
            self.outputs.push(Output {
                relation: Some(relation),
                ..Output::default()
            });
        }
        self.outputs[index].columns.extend(columns);
        self.outputs[index].rows.push(rows);
    }

    /// Records a change of definition.
    pub fn record(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Names the stored relations among the owners of `candidates`.
    fn owners(&self, candidates: &[QueryColumn]) -> String {
        const SHOWN: usize = 4;
        let owner =
            |column: &QueryColumn| match column.stored.and_then(|leaf| self.trace.as_leaf(leaf)) {
                Some((id, _)) if self.trace.stored(id).storage.is_in_database() => {
                    self.trace.stored(id).name.to_string()
                }
                _ => "a subquery or function".to_owned(),
            };
        let mut owners: Vec<String> = candidates.iter().take(SHOWN).map(owner).collect();
        if candidates.len() > SHOWN {
            owners.push(format!("{} more", candidates.len() - SHOWN));
        }
        owners.join(" or ")
    }
}

fn presence_of(column: &catalog::Column) -> Presence {
    if column.invisible {
        Presence::Invisible
    } else if column.generated {
        Presence::Generated
    } else {
        Presence::Listed
    }
}
