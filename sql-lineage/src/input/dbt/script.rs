//! The SQL that stands for a node: its hooks, and its query as a statement that makes its relation.

use lineage_core::session::SessionState;

use super::layout::{lay_out, on_one_line};
use super::manifest::{Node, Resource};
use super::{DbtProject, jinja};
use crate::{Category, Diagnostic, Dialect, Span, SqlFile, Statement, StatementKind, Status};

/// What ties a file to its node.
#[derive(Debug)]
pub(crate) struct NodeScript {
    pub project: DbtProject,
    pub id: std::sync::Arc<str>,
    /// Its turn in a run.
    pub turn: usize,
    /// What the node runs and the file's text lacks.
    gaps: Vec<(Status, String)>,
}

impl NodeScript {
    pub(super) fn node(&self) -> &Node {
        &self.project.manifest.nodes[&*self.id]
    }

    /// Completes the result of one of its statements.
    pub fn finish(&self, statement: &mut Statement, state: &mut SessionState) {
        statement.dbt_node = Some(self.id.clone());
        self.follow_catalog(statement, state);
    }

    /// A result for each thing that the node runs and that is not at hand as SQL.
    pub fn gaps(&self, file: &SqlFile) -> impl Iterator<Item = Statement> {
        self.gaps.iter().map(|(status, message)| {
            let start = Span::START;
            let mut statement = Statement::empty(StatementKind::Other, *status, start, start);
            let diagnostic = Diagnostic::new(Category::NotModelled, message.clone(), start);
            statement.diagnostics.push(diagnostic);
            statement.file = Some(file.name().clone());
            statement.dbt_node = Some(self.id.clone());
            statement
        })
    }
}

impl DbtProject {
    /// The script of `node`, unless it runs nothing.
    pub(super) fn script(&self, node: &Node, turn: usize) -> Option<SqlFile> {
        let [before, after] = node.hooks();
        let mut gaps = Vec::new();
        let mut parts = self.hooks(&before, node, &mut gaps);
        match node.resource_type {
            _ if node.is_ephemeral() => {}
            Resource::Operation => {
                let hook = node.compiled_code.as_ref().unwrap_or(&node.raw_code);
                parts = self.hooks(&[hook], node, &mut gaps);
            }
            Resource::Exposure => {
                let inputs = self.manifest.inputs(node).into_iter();
                let relations = inputs.filter_map(Node::relation);
                parts.extend(relations.map(|name| format!("SELECT * FROM {name}")));
            }
            Resource::Model | Resource::Snapshot | Resource::Test | Resource::Analysis => {
                match self.statement(node) {
                    Ok(statement) => parts.push(statement),
                    Err(message) => gaps.push((Status::Failed, message)),
                }
            }
            _ => {}
        }
        parts.extend(self.hooks(&after, node, &mut gaps));
        parts.retain(|part| !part.trim().is_empty());
        if parts.is_empty() && gaps.is_empty() {
            return None;
        }
        let mut file = SqlFile::new(&self.source_file(node), &parts.join("; "));
        let script = NodeScript {
            project: self.clone(),
            id: node.id.as_str().into(),
            turn,
            gaps,
        };
        file.dbt = Some(script.into());
        Some(file)
    }

    fn hooks(&self, hooks: &[&str], node: &Node, gaps: &mut Vec<(Status, String)>) -> Vec<String> {
        let mut statements = Vec::new();
        for hook in hooks {
            match jinja::render(hook, node, &self.manifest) {
                Some(sql) => statements.push(on_one_line(&sql, &self.lexical())),
                None => gaps.push((
                    Status::Partial,
                    format!("a hook of {} is a template, which is not read", node.name),
                )),
            }
        }
        statements
    }

    /// The query of `node`, as what fills its relation if it has one. Otherwise it says why there is no query.
    fn statement(&self, node: &Node) -> Result<String, String> {
        if let Some(language) = node.other_language() {
            return Err(format!("{} is in {language}, which is not read", node.name));
        }
        let Some(compiled) = &node.compiled_code else {
            return Err(format!(
                "the manifest has no compiled SQL for {}. Run `dbt compile` without --select",
                node.name
            ));
        };
        let query = lay_out(
            compiled,
            node.inlined_lines(),
            &node.raw_code,
            &self.lexical(),
        );
        let Some(name) = node.relation() else {
            return Ok(query);
        };
        Ok(match node.materialization() {
            _ if node.resource_type == Resource::Snapshot => {
                let columns = on_one_line(
                    &snapshot_columns(node, &self.all_columns(node)),
                    &self.lexical(),
                );
                format!(
                    "CREATE TABLE {name} AS SELECT snapshot.*, {columns} FROM ({query}) snapshot"
                )
            }
            "view" => format!("CREATE VIEW {name} AS {query}"),
            "materialized_view" => format!("CREATE MATERIALIZED VIEW {name} AS {query}"),
            _ => format!("CREATE TABLE {name} AS {query}"),
        })
    }

    /// What `check_cols: all` compares in a snapshot. Only PostgreSQL takes a whole row as a value.
    fn all_columns(&self, node: &Node) -> String {
        match self.catalog.get(&node.id) {
            Some(entry) if self.lexing_dialect() != Dialect::Postgres => {
                let mut names = Vec::new();
                for column in &entry.columns {
                    let mut added = ADDED_TO_SNAPSHOTS.iter();
                    if !added.any(|it| added_name(node, it) == column.name) {
                        names.push(format!("`{}`", column.name.replace('`', "``")));
                    }
                }
                names.join(", ")
            }
            _ => "snapshot.*".into(),
        }
    }
}

const ADDED_TO_SNAPSHOTS: [&str; 5] = [
    "dbt_scd_id",
    "dbt_updated_at",
    "dbt_valid_from",
    "dbt_valid_to",
    "dbt_is_deleted",
];

/// What a snapshot calls a `column` that dbt adds.
fn added_name<'n>(node: &'n Node, column: &'n str) -> &'n str {
    let renamed = node.config["snapshot_meta_column_names"][column].as_str();
    renamed.unwrap_or(column)
}

/// The columns that dbt adds to a snapshot. A row ends when one with the same key differs in a watched column.
fn snapshot_columns(node: &Node, all: &str) -> String {
    let [scd_id, updated_at, valid_from, valid_to, is_deleted] =
        ADDED_TO_SNAPSHOTS.map(|column| added_name(node, column));
    let key = node.setting("unique_key");
    let time = node.config["updated_at"].as_str().unwrap_or("now()");
    let watched = match node.setting("check_cols")[..] {
        [] => vec![time],
        ["all"] => vec![all],
        ref columns => columns.to_vec(),
    };
    let id = [&key[..], &[time]].concat().join(", ");
    let compared = [key, watched].concat().join(", ");
    let mut columns = vec![
        format!("md5(concat({id})) AS {scd_id}"),
        format!("{time} AS {updated_at}"),
        format!("{time} AS {valid_from}"),
        format!("CASE WHEN concat({compared}) IS NOT NULL THEN {time} END AS {valid_to}"),
    ];
    if node.config["hard_deletes"] == "new_record" {
        columns.push(format!("'False' AS {is_deleted}"));
    }
    columns.join(", ")
}
