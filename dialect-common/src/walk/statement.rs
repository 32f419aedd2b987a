//! Whole statements: hands each to the part of the walk that knows it, and runs those that only change the session.

use lineage_core::naming::SearchPath;
use lineage_core::schema::SchemaChange;
use lineage_core::trace::NodeId;

use super::Walker;
use crate::stack;
use crate::syntax::{
    ExportSource, Ident, Load, Name, NewSearchPath, Quoting, SessionCommand, Setting, Statement,
    TransactionCommand,
};

impl Walker<'_> {
    pub(crate) fn walk_statement(&mut self, statement: &Statement) {
        if self.session.has_journal() {
            self.validate_statement(statement);
        }
        if self.session.has_other_dialect && !matches!(statement, Statement::Session(_)) {
            self.not_modelled("the other dialect that the session has set", 0);
        }
        match statement {
            Statement::Query(query) | Statement::Dml { query, .. } => self.walk_whole_query(query),
            Statement::Ddl(ddl) => stack::deeper(|| self.walk_ddl(ddl)),
            Statement::CreateRoutine(routine) => self.create_routine(routine),
            Statement::Load {
                database, loads, ..
            } => self.load_tables(*database, loads),
            Statement::Export {
                source,
                destination,
                ..
            } => {
                let rows = match source {
                    ExportSource::Query(query) => self.query(query),
                    ExportSource::Table(table, columns) => self.table_columns(*table, columns),
                };
                self.deliver(rows, destination.as_ref());
            }
            Statement::Truncate { tables, cascades } => {
                for &table in tables {
                    let target = self.target(table, None);
                    self.truncate(&target, *cascades);
                }
            }
            Statement::Refresh { views, .. } => {
                for &view in views {
                    let target = self.target(view, None);
                    self.analysis.write(target.id, [], NodeId::CONSTANT);
                    if let Statement::Refresh {
                        concurrently: true, ..
                    } = statement
                    {
                        self.validate_concurrent_refresh(&target, view.first);
                    }
                }
            }
            Statement::Session(command) => self.run_session_command(command),
            &Statement::Transaction(command) => self.run_transaction_command(command),
            Statement::Explain { runs, statement } => {
                self.analysis.is_dry_run |= !runs;
                stack::deeper(|| self.walk_statement(statement));
            }
            Statement::Wrapper { statement, .. } => {
                stack::deeper(|| self.walk_statement(statement))
            }
            Statement::Evaluate(values) => {
                for value in values {
                    self.compute(value);
                }
            }
            Statement::FillClientVariables { statement, prefix } => {
                self.walk_statement(statement);
                self.fill_client_variables(prefix);
            }
            Statement::Do(body) => self.do_block(body),
            Statement::Call(call) => self.call_procedure(call),
            Statement::Prepare {
                name,
                tokens,
                statement,
            } => {
                stack::deeper(|| self.walk_statement(statement));
                self.keep_prepared(*name, *tokens);
            }
            Statement::PrepareText { name, text } => self.prepare(*name, text),
            Statement::Execute { name, using } => self.execute(*name, using),
            &Statement::CommentOnColumn { column, text } => self.comment_on_column(column, text),
            Statement::Inert(_) => {}
            Statement::NotModelled { what, .. } => self.not_modelled(what, 0),
        }
    }

    /// The tables of a job are in the job's `database`.
    fn load_tables(&mut self, database: Option<Ident>, loads: &[Load]) {
        let path = self.session.search_path.clone();
        if let Some(database) = database {
            self.session.search_path.schemas = vec![self.text_of(database)];
        }
        for load in loads {
            self.load(load);
        }
        self.session.search_path = path;
    }

    fn run_session_command(&mut self, command: &SessionCommand) {
        match command {
            &SessionCommand::Use(name) => self.use_database(name),
            SessionCommand::SetCatalog(catalog) => {
                self.session.search_path = SearchPath {
                    catalog: Some(catalog.clone()),
                    schemas: Vec::new(),
                }
            }
            SessionCommand::SetSearchPath(path) => self.set_search_path(path),
            SessionCommand::SetSearchPathBy(path, query) => {
                self.set_search_path(path);
                self.walk_whole_query(query);
            }
            &SessionCommand::SetQuoting(quoting) => self.set_quoting(quoting),
            SessionCommand::Set(settings) => self.set_variables(settings),
            SessionCommand::SetClientVariable {
                name,
                value: Some(value),
            } => {
                self.client.variables.insert(name.clone(), value.clone());
            }
            SessionCommand::SetClientVariable { name, value: None } => {
                _ = self.client.variables.remove(name)
            }
            SessionCommand::Connect(database) => self.session.connect(database.as_deref()),
            SessionCommand::StartBranches => self.client.open_branches += 1,
            SessionCommand::EndBranches => {
                self.client.open_branches = self.client.open_branches.saturating_sub(1)
            }
            SessionCommand::DiscardAll => self.session.connect(None),
            SessionCommand::DiscardTemporary => _ = self.session.apply(SchemaChange::DropTemporary),
            SessionCommand::Include(file) => {
                if !self
                    .client
                    .is_input
                    .as_ref()
                    .is_some_and(|is_input| is_input(file))
                {
                    self.not_modelled("the included file is not among the inputs, so it", 0);
                }
            }
        }
    }

    fn use_database(&mut self, name: Name) {
        self.session.search_path.schemas = vec![self.text_of(name.last())];
        if name.parts > 1 {
            self.session.search_path.catalog = Some(self.text_of(name.first));
        }
    }

    fn set_search_path(&mut self, path: &NewSearchPath) {
        self.session
            .set_schemas(path.schemas.clone(), path.is_local);
    }

    fn set_quoting(&mut self, quoting: Quoting) {
        let initial = self.client.initial_lexical;
        let lexical = &mut self.client.lexical;
        lexical.double_quotes_name = quoting
            .double_quotes_name
            .applied(lexical.double_quotes_name, initial.double_quotes_name);
        lexical.backslash_escapes = quoting
            .backslash_escapes
            .applied(lexical.backslash_escapes, initial.backslash_escapes);
    }

    /// In `SET @a = 1, @b = @a`, b gets the old a.
    fn set_variables(&mut self, settings: &[Setting]) {
        let mut assignments = Vec::new();
        for setting in settings {
            match setting {
                Setting::Variable(variable, value) => {
                    assignments.push((*variable, self.compute(value), self.texts_of(&value.expr)))
                }
                &Setting::Quoting(quoting) => {
                    self.session.has_other_dialect = false;
                    self.set_quoting(quoting);
                }
                &Setting::ForeignKeyChecks(is_on) => self.session.checks_foreign_keys = is_on,
                &Setting::BodyChecks(is_on) => self.session.checks_bodies = is_on,
                &Setting::GroupByAliases(is_on) => self.session.groups_by_aliases = is_on,
                &Setting::OtherDialect(is_on) => self.session.has_other_dialect = is_on,
                Setting::Other => {}
            }
        }
        for (variable, value, texts) in assignments {
            self.assign_variable(variable, value, texts);
        }
    }

    fn run_transaction_command(&mut self, command: TransactionCommand) {
        let source = self.source;
        let mut undone = Vec::new();
        match command {
            TransactionCommand::Begin => self.session.begin(),
            TransactionCommand::Commit { .. } => self.session.commit(),
            TransactionCommand::Rollback { .. } => undone = self.session.roll_back(None),
            TransactionCommand::Savepoint(name) => self.session.savepoint(&source.identifier(name)),
            TransactionCommand::Release(name) => {
                self.session.release_savepoint(&source.identifier(name))
            }
            TransactionCommand::RollbackTo(name) => {
                undone = self.session.roll_back(Some(&source.identifier(name)))
            }
        }
        if let TransactionCommand::Commit { and_chain: true }
        | TransactionCommand::Rollback { and_chain: true } = command
        {
            self.session.begin();
        }
        for change in undone {
            self.analysis.record(change);
        }
    }
}
