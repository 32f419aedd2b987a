//! Where StarRocks' information_schema differs from MySQL's.

use hashbrown::HashMap;
use lineage_connect::mysql::{self, Conn};

use super::rows::{full_name, own_rows, rows};
use crate::live::definition;
use crate::{Analyzer, Catalog, Dialect, MemoryCatalog, RelationName, SqlFile};

const MATERIALIZED_VIEWS: &str =
    "SELECT table_schema, table_name FROM information_schema.materialized_views";

/// The column that the server adds to an incremental materialized view.
const ROW_ID: &str = "__ROW_ID__";

/// Whether `column` is one of those that the server adds to an incremental materialized view, and `*` leaves out.
pub(super) fn is_hidden(column: &str) -> bool {
    column == ROW_ID || column.starts_with("__AGG_STATE_")
}

pub(super) fn ignores_table_case(server: &mut Conn) -> mysql::Result<bool> {
    // An older server lacks the variable, and then shows no row.
    let shown = rows(
        server,
        "SHOW VARIABLES LIKE 'enable_table_name_case_insensitive'",
    )?;
    Ok(shown
        .iter()
        .any(|row| matches!(&*row.text("value"), "true" | "1")))
}

/// Each materialized view's name and its CREATE.
///
/// The text in information_schema will not do: that of a synchronous view has lost its line breaks.
pub(super) fn materialized_views(server: &mut Conn) -> mysql::Result<Vec<(RelationName, String)>> {
    let mut views = Vec::new();
    for row in own_rows(server, MATERIALIZED_VIEWS)? {
        let view = row.table();
        let head = format!("CREATE MATERIALIZED VIEW {}", full_name(&view));
        let shown = match rows(server, &format!("SHOW {head}")) {
            Err(mysql::Error::MySqlError(_)) => None,
            outcome => outcome?.pop(),
        };
        let sql = shown.and_then(|row| {
            row.optional("create materialized view")
                .or(row.optional("create view"))
        });
        // With no query the statement fails, and so shows the gap.
        let rest = sql
            .as_deref()
            .and_then(after_name)
            .unwrap_or("/* its query is hidden from this user */");
        views.push((view, format!("{head} {}", without_hidden_columns(rest))));
    }
    Ok(views)
}

/// What follows the name in `CREATE MATERIALIZED VIEW [IF NOT EXISTS] name ...`.
fn after_name(sql: &str) -> Option<&str> {
    let start = sql.to_ascii_lowercase().find("materialized")?;
    let mut rest = &sql[start..];
    for keyword in ["materialized", "view", "if", "not", "exists"] {
        if let Some((word, after)) = rest.split_once(char::is_whitespace)
            && word.eq_ignore_ascii_case(keyword)
        {
            rest = after.trim_start();
        }
    }
    let mut is_quoted = false;
    let end = rest.find(|character: char| {
        is_quoted ^= character == '`';
        !is_quoted && (character.is_whitespace() || character == '(')
    })?;
    Some(rest[end..].trim_start())
}

/// Takes the hidden columns out of the list that `rest` starts with, since the query does not give them.
fn without_hidden_columns(rest: &str) -> String {
    let Some((list, after)) = rest
        .strip_prefix('(')
        .and_then(|rest| rest.split_once(")\n"))
    else {
        return rest.into();
    };
    let mut columns: Vec<&str> = list.split(", ").collect();
    columns.retain(|column| !column.split('`').nth(1).is_some_and(is_hidden));
    format!("({})\n{after}", columns.join(", "))
}

/// The script for each view and its SQL, in the database that the bare names of its query mean.
///
/// The server shows a query as it was typed, and does not say which database was in use then. It must be one that has
/// all those names. If several have, the view's own is taken first, and a statement that fails shows the doubt.
pub(super) fn definitions(
    views: Vec<(RelationName, String)>,
    catalog: &MemoryCatalog,
) -> Vec<SqlFile> {
    let mut holders: HashMap<String, Vec<String>> = HashMap::new();
    for table in catalog.list() {
        let databases = holders
            .entry(table.name.table().to_lowercase())
            .or_default();
        databases.push(table.name.parts()[0].clone());
    }
    let analyzer = Analyzer::new(Dialect::StarRocks);
    let mut files = Vec::new();
    for (view, sql) in views {
        let own = &view.parts()[0];
        let mut fitting: Option<Vec<String>> = None;
        for name in bare_names(&analyzer, &sql) {
            let holding = holders.get(&name).map_or(&[][..], Vec::as_slice);
            let fitting = fitting.get_or_insert_with(|| holding.to_vec());
            fitting.retain(|database| holding.contains(database));
        }
        let name = view.parts().join(".");
        let mut databases = fitting.unwrap_or_else(|| vec![own.clone()]);
        databases.sort_by_key(|database| database != own);
        let mut script = sql;
        if databases.len() != 1 {
            script.push_str("\n;\n`the database of the bare names above is a guess`");
        }
        let database = databases.first().unwrap_or(own).clone();
        files.push(definition(&name, &script, Some(vec![database])));
    }
    files
}

/// The tables that `sql` reads and names with no database, in lower case.
fn bare_names(analyzer: &Analyzer, sql: &str) -> Vec<String> {
    let mut names = Vec::new();
    for statement in analyzer.analyze(sql) {
        for read in &statement.reads {
            if let [name] = read.parts() {
                names.push(name.to_lowercase());
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, Status, Table};

    #[test]
    fn bare_names_are_of_the_database_that_has_them_all() {
        let mut catalog = MemoryCatalog::new();
        for name in [["raw", "t"], ["raw", "u"], ["mart", "u"]] {
            catalog.insert(Table::new(RelationName::from(name), [Column::from("a")]));
        }
        for (tables, database, is_sure) in [
            ("t, u", "raw", true),
            ("raw.t", "mart", true),
            ("u", "mart", false),
            ("absent", "mart", false),
        ] {
            let sql = format!("CREATE VIEW mart.v AS SELECT 1 FROM {tables} -- A note.");
            let files = definitions(vec![(["mart", "v"].into(), sql)], &catalog);
            assert_eq!(files[0].search_path, Some(vec![database.into()]));
            let mut session = Analyzer::new(Dialect::StarRocks).session();
            let results = session.analyze_files(&files).unwrap();
            assert_eq!(
                results
                    .iter()
                    .all(|result| result.status == Status::Complete),
                is_sure,
                "{tables}"
            );
        }
    }

    #[test]
    fn a_materialized_view_loses_its_bare_name_and_its_hidden_columns() {
        for (sql, expected) in [
            (
                "create materialized view\nif not exists db.`a b`\nas select 1",
                "as select 1",
            ),
            (
                "CREATE MATERIALIZED VIEW `m` (`__ROW_ID__`, `a`, `__AGG_STATE_s`)\nREFRESH MANUAL",
                "(`a`)\nREFRESH MANUAL",
            ),
        ] {
            assert_eq!(without_hidden_columns(after_name(sql).unwrap()), expected);
        }
    }
}
