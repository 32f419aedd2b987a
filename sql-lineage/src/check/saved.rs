//! Walks the project's queries and writes again, against the schema before and after the migration.
//!
//! Each file is read anew and runs on both schemas in step, so one statement is held at a time. Its DDL has made the
//! schema and does not run again, except on the script's own work tables.

use std::sync::Arc;

use dialect_common::Tree;
use dialect_common::script::Script;
use dialect_common::syntax::{Content, Ddl, Destination, Name, Statement as Syntax};
use hashbrown::HashSet;
use lineage_core::schema::ObjectId;
use lineage_core::session::SessionState;
use lineage_core::trace::{Storage, Stored};
use lineage_graph::Site;

use super::Checker;
use super::compare::CheckedWalk;
use super::findings::{Dependant, name_of_query};
use crate::input::log::connections::Connections;
use crate::input::log::{self, Event};
use crate::input::stream::for_each_chunk;
use crate::{Action, Error, ObjectKind, SqlFile, Statement};

/// The tables that a script has dropped and made so far.
#[derive(Default)]
struct WorkTables {
    dropped: HashSet<Stored>,
    made: HashSet<Stored>,
    /// The script is a dbt node, which makes its table or view anew on every run.
    is_rebuilt: bool,
}

/// What a statement is to a script that runs again.
#[derive(PartialEq, Eq)]
enum ScriptRole {
    /// It has made the schema, or does nothing that matters.
    Definition,
    /// It makes or changes a work table.
    Work,
    /// A query, a write or a call, unless it turns out to run DDL.
    Other,
}

impl Checker<'_> {
    pub(super) fn compare_saved_statements(&mut self) -> Result<(), Error> {
        let files = self.inputs.saved_files()?.into_iter().cloned();
        let (logs, scripts): (Vec<_>, Vec<_>) = files.partition(SqlFile::is_log);
        let (nodes, scripts): (Vec<_>, Vec<_>) =
            scripts.iter().partition(|file| file.dbt.is_some());
        // dbt's nodes are one run: a column that a model's `*` loses is lost to the models after it.
        self.without_effect(|checker| {
            for file in nodes {
                checker.compare_script(file)?;
                checker.before.disconnect();
                checker.after.disconnect();
            }
            Ok(())
        })?;
        for file in scripts {
            self.without_effect(|checker| checker.compare_script(file))?;
        }
        self.without_effect(|checker| checker.compare_logs(&logs))
    }

    fn without_effect(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let checkpoints =
            [&mut self.before, &mut self.after].map(|state| state.schema.checkpoint());
        work(self)?;
        for (state, checkpoint) in [&mut self.before, &mut self.after]
            .into_iter()
            .zip(checkpoints)
        {
            state.disconnect();
            state.schema.undo_to(checkpoint);
            state.schema.release();
        }
        Ok(())
    }

    /// What a log shows to have run is taken to run again. Each different statement is compared once.
    fn compare_logs(&mut self, logs: &[SqlFile]) -> Result<(), Error> {
        let [mut before, mut after] = [(); 2].map(|()| Connections::new(self.analyzer));
        let mut tables = WorkTables::default();
        let mut seen = HashSet::new();
        log::read(logs, self.analyzer, &mut |event| {
            let mut entries = Vec::new();
            match event {
                Event::Ran(entry) => entries.push(entry),
                Event::Rows(rows) => entries = rows,
                Event::TransactionEnded(session) | Event::AutoCommitted(session) => {
                    before.end_transaction(&session, &mut self.before);
                    after.end_transaction(&session, &mut self.after);
                }
                Event::TransactionLeftOpen(_) | Event::EarlierRolledBack(_) => {}
                Event::Disconnected(session) => {
                    before.disconnect(&session, &mut self.before);
                    after.disconnect(&session, &mut self.after);
                }
                Event::Fault(_) => {}
            }
            for entry in &entries {
                let mut script = before.enter(entry, &mut self.before);
                after.enter(entry, &mut self.after);
                let mut sql = entry.sql.as_str();
                while let Some(pending) = script.cut(&mut sql, true) {
                    let tree = script.parse(pending);
                    let role = tables.role_of(&tree, &mut self.before);
                    if let Some([old, new]) = self.walk_both(&tree, role, &mut script)
                        && seen.insert([&old, &new].map(fingerprint))
                    {
                        self.compare_statement(&old, &new, &entry.file);
                    }
                }
                before.learn_from(&script);
            }
            Ok::<(), Error>(())
        })?;
        before.leave(&mut self.before);
        after.leave(&mut self.after);
        Ok(())
    }

    fn compare_script(&mut self, file: &SqlFile) -> Result<(), Error> {
        let mut script = self.analyzer.script(Some(file), None);
        let mut tables = WorkTables {
            is_rebuilt: file.dbt.is_some(),
            ..WorkTables::default()
        };
        for_each_chunk(file, self.analyzer.dialect(), |text, is_last| {
            while let Some(pending) = script.cut(text, is_last) {
                // A dump's INSERTs that differ only in their constants all fare as the first does.
                if !pending.is_repeat() {
                    let tree = script.parse(pending);
                    let role = tables.role_of(&tree, &mut self.before);
                    if let Some([mut before, mut after]) = self.walk_both(&tree, role, &mut script)
                    {
                        if let Some(node) = &file.dbt {
                            // Where the migration changes a model's columns, the catalog no longer has them right.
                            if before.statement.changes == after.statement.changes {
                                node.finish(&mut after.statement, &mut self.after);
                            }
                            node.finish(&mut before.statement, &mut self.before);
                        }
                        self.compare_statement(&before, &after, file.name());
                    }
                }
            }
            Ok(())
        })
    }

    /// What a statement does before and after the migration, unless it does not run again.
    fn walk_both(
        &mut self,
        tree: &Tree,
        role: ScriptRole,
        script: &mut Script,
    ) -> Option<[CheckedWalk; 2]> {
        if role == ScriptRole::Definition {
            return None;
        }
        let checkpoint = self.before.schema.checkpoint();
        let before = walk(tree, script, &mut self.before);
        let runs_ddl = role == ScriptRole::Other && changes_for_good(&before.statement);
        if runs_ddl {
            self.before.schema.undo_to(checkpoint);
        }
        self.before.schema.release();
        if runs_ddl {
            return None;
        }
        Some([before, walk(tree, script, &mut self.after)])
    }

    fn compare_statement(&mut self, before: &CheckedWalk, after: &CheckedWalk, file: &Arc<str>) {
        let site = Site {
            file: file.clone(),
            span: before.statement.span,
        };
        let written = before.statement.writes.first().cloned();
        let node = before.statement.dbt_node.as_deref().map(|id| [id].into());
        let dependant = Dependant {
            name: written.or(node).unwrap_or_else(|| name_of_query(&site)),
            site,
        };
        self.compare(&dependant, before, after);
    }
}

/// Whether `statement` has DDL other than that on its work tables, which it both makes and drops.
fn changes_for_good(statement: &Statement) -> bool {
    let (mut made, mut dropped) = (HashSet::new(), HashSet::new());
    for change in &statement.changes {
        match change.action {
            Action::Create { .. } => _ = made.insert(&change.relation),
            Action::Drop => _ = dropped.insert(&change.relation),
            _ => {}
        }
    }
    let is_work = |name| made.contains(name) && dropped.contains(name);
    statement
        .changes
        .iter()
        .any(|change| !change.temporary && !is_work(&change.relation))
}

/// What two runs of a statement share if they fare alike.
fn fingerprint(walked: &CheckedWalk) -> (u64, usize, Vec<ObjectId>) {
    let used = walked.journal.uses.iter().map(|&(id, _)| id);
    (
        walked.statement.fingerprint(),
        walked.journal.refusals.len(),
        used.collect(),
    )
}

fn walk(tree: &Tree, script: &mut Script, state: &mut SessionState) -> CheckedWalk {
    state.open_journal();
    CheckedWalk {
        statement: script.walk(tree, state),
        journal: state.close_journal(),
    }
}

impl WorkTables {
    fn role_of(&mut self, tree: &Tree, state: &mut SessionState) -> ScriptRole {
        let ddl = match tree.statement() {
            None
            | Some(
                Syntax::Inert(_)
                | Syntax::CommentOnColumn { .. }
                | Syntax::Transaction(_)
                | Syntax::CreateRoutine(_),
            ) => {
                return ScriptRole::Definition;
            }
            Some(Syntax::Ddl(ddl)) => ddl,
            Some(Syntax::Query(query)) => match &query.destination {
                &Some(Destination::Table { name, temporary }) => {
                    return self.create(tree, name, temporary, true, state);
                }
                _ => return ScriptRole::Other,
            },
            Some(_) => return ScriptRole::Other,
        };
        let mut resolve = |name| {
            tree.source()
                .with_parts(name, |parts| state.resolve_optional(parts).stored)
        };
        let is_work = match &**ddl {
            Ddl::CreateRelation(create) => {
                let is_filled = matches!(create.content, Content::Query(_))
                    && create.object == ObjectKind::Table;
                return self.create(tree, create.name, create.is_temporary, is_filled, state);
            }
            Ddl::AlterRelation(alter) => self.made.contains(&resolve(alter.name)),
            Ddl::CreateIndex { table, .. } => self.made.contains(&resolve(*table)),
            Ddl::Drop(drop) if drop.relation_kind.is_some() => {
                let dropped: Vec<Stored> = drop
                    .objects
                    .iter()
                    .map(|object| resolve(object.name))
                    .collect();
                let is_temporary = dropped
                    .iter()
                    .all(|table| table.storage == Storage::Temporary);
                self.dropped.extend(dropped);
                is_temporary
            }
            _ => false,
        };
        if is_work {
            ScriptRole::Work
        } else {
            ScriptRole::Definition
        }
    }

    /// A table that a query fills is a snapshot, unless the script can run again: because it drops the table first,
    /// or because the table is gone in the end.
    fn create(
        &mut self,
        tree: &Tree,
        name: Name,
        is_temporary: bool,
        is_filled: bool,
        state: &mut SessionState,
    ) -> ScriptRole {
        let stored = tree
            .source()
            .with_parts(name, |parts| state.new_relation(parts, is_temporary));
        let is_work = stored.storage == Storage::Temporary
            || self.is_rebuilt
            || is_filled
                && (self.dropped.contains(&stored) || !state.schema.relation(&stored).is_defined);
        if !is_work {
            return ScriptRole::Definition;
        }
        self.made.insert(stored);
        ScriptRole::Work
    }
}
