//! Walks standard SQL into the core's analysis, one file for each construct.
//!
//! A walk cannot fail: what it cannot resolve becomes a diagnostic.
//!
//! - `statement` hands each kind of statement to the part that knows it.
//! - `ddl` resolves the names in DDL, and hands each step to the schema.
//! - `query` walks SELECT, FROM, WITH and set operations, each to a [`QueryRelation`].
//! - `expr` walks an expression to a node of the trace, and resolves the names in it.
//! - `dml` walks INSERT, UPDATE, DELETE, MERGE and loads, which record writes.
//! - `routine` runs the bodies of the routines that a statement defines, calls or fires.
//! - `typing` works out the types of values.
//! - `validate` asks whether the server would run a query, for a check.
//! - `log` appends what the others walk to the log from which refresh classes are worked out.

mod ddl;
mod dml;
mod expr;
mod fields;
mod log;
mod periods;
mod query;
mod routine;
mod statement;
mod stored;
mod typing;
mod validate;

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::analysis::Analysis;
use lineage_core::columns::{QueryColumn, QueryColumns, QueryRelation};
use lineage_core::diagnostics::{Category, Clause};
use lineage_core::influence::RowInfluences;
use lineage_core::schema::{ObjectId, Refusal, RowEvent};
use lineage_core::scope::NameScope;
use lineage_core::session::SessionState;
use lineage_core::span::{Span, TokenIndex};
use lineage_core::symbol::{Label, Symbol};
use lineage_core::trace::{Input, NodeId, StoredId};

use crate::parse::{ChangedRelation, Heading};
use crate::script::{ClientState, ScriptSettings};
use crate::source::Source;
use crate::syntax::Ident;
use crate::{Dialect, Environment, Rules};
use expr::NamedWindow;
use log::LoggedQuery;
use query::Ctes;
pub(crate) use routine::Variables;
pub(crate) use routine::try_body;
pub use routine::{Trial, changes_session};
use stored::Target;
use typing::Types;

/// The walk of one statement.
pub struct Walker<'a> {
    pub source: &'a Arc<Source>,
    pub analysis: Analysis,
    pub session: &'a mut SessionState,
    pub client: &'a mut ClientState,
    /// The variables of the routine whose body holds the statement.
    pub(crate) variables: Option<&'a Variables>,
    /// The statement has already defined this object, and is walked again only for its result.
    pub(crate) rebinding: Option<ObjectId>,
    settings: &'a ScriptSettings,
    dialect: &'static dyn Dialect,
    rules: &'static Rules,
    scope: NameScope,
    /// One for each query that is being walked, innermost last.
    frames: Vec<Frame>,
    ctes: Ctes,
    /// The inputs of the values that are being computed, innermost last: see [`Walker::computed`].
    inputs: Vec<Input>,
    /// Those of them that are arguments of set-returning functions. In `SELECT unnest(a) + b`, a also decides how
    /// many rows there are.
    expansions: Vec<Input>,
    /// The column of the last scalar subquery. PostgreSQL names the item `(SELECT max(a) AS m FROM t)` m.
    subquery_column: Option<Symbol>,
    /// The stored relations so far, so that one that is read twice is described once.
    stored: HashMap<StoredId, QueryRelation>,
    /// The statement has the name of a column such as `ctid`. It is looked for when the first table is read.
    names_system_column: Option<bool>,
    /// Why the server would not run a body that is the statement's own, such as that of DO.
    refusals_of_body: Vec<(Refusal, Span)>,
    /// The routines, types and sequences that are used, while something wants to know.
    uses: Option<Vec<(ObjectId, TokenIndex)>>,
    types: Types,
    /// The node of each variable, by its slot and field, so that one that is named twice is built once.
    variable_values: HashMap<(usize, Vec<String>), NodeId>,
    /// For each user variable that an expression of the statement assigns, what the row before left in it.
    left_by_rows: Option<HashMap<String, NodeId>>,
    /// The foreign keys whose actions have been taken, each with what it followed.
    followed_keys: HashSet<(ObjectId, RowEvent)>,
    /// The write at hand is that of such an action.
    is_in_key_action: bool,
    /// The INSERT at hand lists its rows and does not IGNORE errors, so a required column that it omits stops it.
    surely_inserts: bool,
    /// The keys on which a GROUP BY relies.
    grouping_keys: HashSet<ObjectId>,
    /// The SQL at hand is that of a job, which runs later.
    schedules_code: bool,
    /// The columns that the VALUES about to be walked fills, if its values can read those before them.
    filled_in_order: Vec<Label>,
    /// The views that the write at hand has gone through.
    written_views: Vec<ObjectId>,
}

/// What one query gathers besides its names.
#[derive(Default)]
struct Frame {
    rows: RowInfluences,
    /// The windows of the WINDOW clause, by their names.
    windows: HashMap<Symbol, NamedWindow>,
    /// The aliases of the select items that are yet to be walked, for StarRocks' `SELECT x + 1, a AS x`.
    later_aliases: HashMap<Symbol, NodeId>,
    /// The select item that is being walked has an aggregate or a window, so GROUP BY cannot name it.
    item_folds: bool,
    /// While the tables of MySQL's `UPDATE t JOIN u ...` are walked, those that are stored and so could be changed.
    targets: Option<Vec<Target>>,
    /// The row that an upsert proposes, which `ON DUPLICATE KEY UPDATE c = VALUES(c)` reads.
    proposed: Option<Rc<QueryColumns>>,
    logged: LoggedQuery,
}

impl<'a> Walker<'a> {
    pub(crate) fn new(
        source: &'a Arc<Source>,
        dialect: &'static dyn Dialect,
        settings: &'a ScriptSettings,
        session: &'a mut SessionState,
        client: &'a mut ClientState,
    ) -> Self {
        let ignores_case = dialect.rules().naming.ignore_column_case;
        let mut analysis = Analysis::new(ignores_case, settings.limits.result_size);
        analysis.wants_refresh = settings.wants_refresh;
        analysis.wants_constants = settings.wants_constants;
        let mut types = Types::default();
        types.are_wanted = session.has_journal();
        Self {
            source,
            analysis,
            uses: session.has_journal().then(Vec::new),
            session,
            client,
            dialect,
            rules: dialect.rules(),
            scope: NameScope::default(),
            frames: Vec::new(),
            ctes: Ctes::default(),
            inputs: Vec::new(),
            expansions: Vec::new(),
            subquery_column: None,
            stored: HashMap::new(),
            names_system_column: None,
            refusals_of_body: Vec::new(),
            types,
            variables: None,
            rebinding: None,
            settings,
            variable_values: HashMap::new(),
            left_by_rows: None,
            followed_keys: HashSet::new(),
            is_in_key_action: false,
            filled_in_order: Vec::new(),
            schedules_code: false,
            surely_inserts: false,
            grouping_keys: HashSet::new(),
            written_views: Vec::new(),
        }
    }

    /// Ends the walk. No stale column list is left behind by DDL that `failed`.
    pub(crate) fn finish(mut self, failed: bool) -> Analysis {
        if failed || self.analysis.is_too_large() {
            for changed in Heading::of(self.source).relations {
                let stored = match changed {
                    ChangedRelation::Altered(name) => self.resolve_optional(name).stored,
                    ChangedRelation::Created { name, is_temporary } => self
                        .source
                        .with_parts(name, |parts| self.session.new_relation(parts, is_temporary)),
                };
                self.forget_columns(&stored);
            }
        }
        self.write_journal();
        self.analysis
    }

    /// What it takes to walk another statement, such as one of a body.
    fn environment(&mut self) -> Environment<'_> {
        Environment {
            dialect: self.dialect,
            settings: self.settings,
            session: self.session,
            client: self.client,
        }
    }

    /// Records that `what`, at `place`, is valid SQL whose lineage is not known.
    pub fn not_modelled(&mut self, what: &str, place: TokenIndex) {
        self.analysis.diagnose(
            Category::NotModelled,
            None,
            format!("{what} is not analysed"),
            place,
        );
    }

    /// Runs `walk` within a query of its own, which gives the columns that `walk` returns.
    pub fn within_query(
        &mut self,
        walk: impl FnOnce(&mut Self) -> Vec<QueryColumn>,
    ) -> QueryRelation {
        self.within_level(|walker| {
            let columns = walk(walker);
            walker.relation_of(columns)
        })
    }

    /// A relation of which nothing is known.
    pub fn unknown_relation(&mut self) -> QueryRelation {
        QueryRelation::constant(vec![self.analysis.unknown_columns(NodeId::CONSTANT, None)])
    }

    /// What decides the rows of the innermost query.
    pub fn rows(&mut self) -> &mut RowInfluences {
        &mut self.frame().rows
    }

    /// The columns of the innermost FROM.
    pub fn visible_columns(&self) -> &[QueryColumn] {
        self.scope.columns()
    }

    /// The label of the column name at `ident`.
    pub fn label(&mut self, ident: Ident) -> Label {
        self.analysis.column_label(&self.source.identifier(ident))
    }

    /// Runs `walk` with a level of names and a frame of its own.
    fn within_level<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let clause = self.analysis.clause;
        self.scope.push();
        self.frames.push(Frame::default());
        let result = walk(self);
        self.frames.pop();
        self.scope.pop();
        self.analysis.clause = clause;
        result
    }

    /// `columns`, with the rows of the innermost query.
    fn relation_of(&mut self, columns: Vec<QueryColumn>) -> QueryRelation {
        let population = self.population();
        QueryRelation {
            columns: Rc::new(columns.into()),
            rows: self.rows_node(),
            population,
            operator: self.log_loose_terms(),
        }
    }

    /// The innermost query reads `relation`, at `place`.
    fn read(&mut self, relation: &QueryRelation, place: TokenIndex) {
        self.rows().read(relation);
        self.log_table(relation.operator, place);
    }

    /// The value that `count(*)` folds in the innermost query.
    fn population(&mut self) -> NodeId {
        self.frames.last_mut().map_or(NodeId::CONSTANT, |frame| {
            frame.rows.population(&mut self.analysis.trace)
        })
    }

    /// The node for all that decides the rows of the innermost query so far.
    fn rows_node(&mut self) -> NodeId {
        self.frames.last().map_or(NodeId::CONSTANT, |frame| {
            frame.rows.node(&mut self.analysis.trace)
        })
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("clauses are walked only within a query")
    }

    fn in_clause(&mut self, clause: Clause) {
        self.analysis.clause = clause;
    }

    fn labels(&mut self, idents: &[Ident]) -> Vec<Label> {
        idents.iter().map(|&ident| self.label(ident)).collect()
    }

    /// The key of a relation's name or alias.
    fn table_key(&mut self, ident: Ident) -> Symbol {
        let ignores_case = self.session.naming().ignore_table_case;
        self.analysis
            .trace
            .symbols
            .label(&self.source.identifier(ident), ignores_case)
            .key
    }

    /// Reports that the name `reference` means nothing.
    fn unresolved(&mut self, reference: String, message: String, place: TokenIndex) {
        self.analysis
            .reject(Category::Unresolved, Some(reference), message, place);
    }
}
