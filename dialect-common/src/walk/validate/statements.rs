//! What servers ask of a statement as a whole: where it runs, and which tables and columns it may write.

use hashbrown::HashSet;
use lineage_core::columns::QueryColumn;
use lineage_core::result::ObjectKind;
use lineage_core::schema::{Mode, ObjectClass, ObjectId};
use lineage_core::span::TokenIndex;
use lineage_core::trace::NodeId;

use crate::syntax::{
    Assignee, Assignment, Body, Call, Ddl, Expr, Insert, InsertRows, Name, Query, Search,
    SessionCommand, Statement, TableKind,
};
use crate::walk::Walker;

impl Walker<'_> {
    /// Judges `statement` against the schema as it is before it.
    pub(crate) fn validate_statement(&mut self, statement: &Statement) {
        let is_enclosed = self.session.is_in_transaction() || self.variables.is_some();
        if is_enclosed
            && let Some(what) = self
                .dialect
                .restrictions()
                .needs_own_transaction(self.source)
        {
            self.refuse(
                format!("{what} cannot run in a transaction or a routine"),
                0,
            );
        }
        match statement {
            Statement::Inert(_) | Statement::CommentOnColumn { .. } => self.validate_skipped(),
            Statement::Truncate { tables, cascades } => self.validate_truncate(tables, *cascades),
            Statement::Refresh { views, .. } => {
                for &view in views {
                    self.require_kind(view, ObjectKind::MaterializedView);
                }
            }
            &Statement::Session(SessionCommand::Use(name)) if name.parts == 1 => {
                self.validate_use(name)
            }
            Statement::Ddl(ddl) => self.validate_ddl(ddl),
            _ => {}
        }
    }

    /// An INSERT lists a column once, and gives none that is GENERATED ALWAYS AS IDENTITY a value unless it overrides.
    pub(crate) fn validate_insert_list(
        &mut self,
        insert: &Insert,
        filled: &[(QueryColumn, NodeId)],
    ) {
        if !self.session.has_journal() {
            return;
        }
        self.require_distinct(insert.columns.iter().flatten());
        let (InsertRows::Query(query), false) = (&insert.rows, insert.overrides_identity) else {
            return;
        };
        for (index, (column, _)) in filled.iter().enumerate() {
            let is_default = matches!(&query.body, Body::Values(rows) if rows.iter().all(|row| {
                row.values.get(index).is_none_or(|value| matches!(value.expr, Expr::Default))
            }));
            if !is_default {
                self.refuse_if_always_identity(column.value, insert.table.place);
            }
        }
    }

    /// Where assignments all take effect at once, no two are of one column.
    pub(crate) fn validate_assignees(&mut self, assignments: &[Assignment]) {
        if self.session.has_journal() && !self.rules.resolution.assigns_left_to_right {
            self.require_distinct(
                assignments
                    .iter()
                    .flat_map(|assignment| &assignment.targets),
            );
        }
    }

    /// Refuses a value for the column whose leaf is `leaf`, if only its sequence can give it one.
    pub(crate) fn refuse_if_always_identity(&mut self, leaf: NodeId, place: TokenIndex) {
        if self.session.has_journal()
            && let Some(id) = self.object_of_leaf(leaf)
            && let Some(column) = self.session.schema.column_of(id)
            && column.identity
            && column.generated_always
        {
            let name = self.session.schema.describe(id);
            self.refuse(
                format!("{name} is GENERATED ALWAYS, and takes no value"),
                place,
            );
        }
    }

    /// MySQL refuses `DELETE FROM t WHERE a IN (SELECT a FROM t)`, unless a derived table lies between.
    pub(crate) fn validate_subqueries(&mut self, search: &Search, assignments: &[Assignment]) {
        if !self.session.has_journal() || self.dialect.restrictions().subqueries_read_target() {
            return;
        }
        let [table] = &search.tables[..] else {
            return;
        };
        let TableKind::Named(target, _) = table.kind else {
            return;
        };
        // A CTE may have the table's name.
        if self.source.word(0) == "with" {
            return;
        }
        let target = self.resolve_optional(target).stored;
        let values = assignments.iter().map(|assignment| &assignment.value);
        let mut pending: Vec<&Expr> = values
            .chain(&search.filter)
            .map(|value| &value.expr)
            .collect();
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            let (Expr::Subquery(_, query) | Expr::In { query, .. }) = expr else {
                continue;
            };
            let Query {
                with: None,
                body: Body::Select(select),
                ..
            } = &**query
            else {
                continue;
            };
            pending.extend(select.filter.iter().map(|filter| &filter.expr));
            for table in select.joined_tables() {
                if let TableKind::Named(name, _) = table.kind
                    && self.resolve_optional(name).stored == target
                {
                    let message = format!(
                        "a subquery cannot read {}, which the statement changes",
                        target.name
                    );
                    self.refuse(message, name.first);
                }
            }
        }
    }

    /// Judges the arguments for the OUT parameters of `procedure`.
    pub(crate) fn validate_outputs(&mut self, procedure: ObjectId, call: &Call) {
        if !self.session.has_journal() || !self.dialect.restrictions().outputs_need_variables() {
            return;
        }
        let object = &self.session.schema[procedure];
        let parameters = object
            .routine()
            .map_or(&[][..], |routine| &routine.parameters);
        let position = parameters
            .iter()
            .zip(&call.args)
            .position(|(parameter, argument)| {
                matches!(parameter.mode, Mode::Out | Mode::InOut)
                    && !matches!(
                        argument,
                        Expr::Name(_) | Expr::Variable(_) | Expr::Parameter(_)
                    )
            });
        if let Some(position) = position {
            self.refuse(
                format!(
                    "argument {} of {} must be a variable",
                    position + 1,
                    object.name
                ),
                0,
            );
        }
    }

    /// PostgreSQL lets no statement use a label until the transaction that added it to the enum `id` has ended.
    pub(crate) fn require_committed_label(&mut self, id: ObjectId, label: &str, place: TokenIndex) {
        if self.session.is_uncommitted_label(id, label) {
            let name = self.session.schema.describe(id);
            self.refuse(
                format!("a new value of {name} cannot be used before COMMIT"),
                place,
            );
        }
    }

    fn validate_ddl(&mut self, ddl: &Ddl) {
        let (table, place) = match ddl {
            Ddl::AlterRelation(alter) if alter.object != ObjectKind::Table => {
                self.require_kind(alter.name, alter.object);
                return;
            }
            Ddl::CreateIndex { table, index, .. } if index.is_concurrent => {
                (self.resolve_optional(*table).id, table.first)
            }
            Ddl::Drop(drop) if drop.is_concurrent => {
                let name = drop.objects[0].name;
                let index = self.resolve_object(ObjectClass::Index, name);
                (
                    index.and_then(|id| self.session.schema[id].owner),
                    name.first,
                )
            }
            _ => return,
        };
        let schema = &self.session.schema;
        if let Some(table) = table.filter(|&id| schema.is_partitioned(id)) {
            self.refuse(
                format!(
                    "{} is partitioned, so its indexes cannot change CONCURRENTLY",
                    schema[table].name
                ),
                place,
            );
        }
    }

    fn require_distinct<'n>(&mut self, assignees: impl Iterator<Item = &'n Assignee>) {
        let mut seen = HashSet::new();
        for assignee in assignees.filter(|assignee| !assignee.is_part() && assignee.name.parts == 1)
        {
            let name = assignee.name.first;
            if !seen.insert(self.label(name).key) {
                self.refuse(
                    format!("column {} is given a value twice", self.text_of(name)),
                    name,
                );
            }
        }
    }

    /// The relation `name`, which must be of this kind if its own is known.
    fn require_kind(&mut self, name: Name, kind: ObjectKind) -> Option<ObjectId> {
        let id = self.resolve_optional(name).id?;
        let object = &self.session.schema[id];
        if object.relation()?.kind.is_some_and(|own| own != kind) {
            let wanted = kind.as_str().replace('_', " ");
            self.refuse(
                format!("{} is a {}, and no {wanted}", object.name, object.noun()),
                name.first,
            );
        }
        Some(id)
    }

    /// A table that another refers to can be emptied only with that one.
    fn validate_truncate(&mut self, names: &[Name], cascades: bool) {
        let mut tables = Vec::new();
        for &name in names {
            tables.extend(self.require_kind(name, ObjectKind::Table));
        }
        if cascades || !self.session.checks_foreign_keys {
            return;
        }
        let schema = &self.session.schema;
        let descendants = tables.iter().flat_map(|&table| schema.descendants(table));
        let emptied: HashSet<ObjectId> = descendants.chain(tables.iter().copied()).collect();
        for table in tables {
            for (id, _) in self.keys_that_refer_to(table) {
                let schema = &self.session.schema;
                if schema[id]
                    .owner
                    .is_some_and(|owner| !emptied.contains(&owner))
                {
                    let message = format!(
                        "{} cannot be truncated, since {} refers to it",
                        schema[table].name,
                        schema.describe(id)
                    );
                    self.refuse(message, names[0].first);
                }
            }
        }
    }

    /// Where the project does not say which database it is in, any may be the one.
    fn validate_use(&mut self, name: Name) {
        let database = self.text_of(name.first);
        let system_tables = self.rules.schema.system_tables;
        let is_of_server = system_tables.is_none_or(|tables| tables.has_schema(&database));
        if !is_of_server && !self.session.initial_path().schemas.is_empty() {
            self.require_namespace_named(&[database].into(), name.first);
        }
    }
}
