//! Rows of information_schema, as text.

use lineage_connect::mysql::prelude::Queryable;
use lineage_connect::mysql::{self, Conn, Value};

use crate::RelationName;
use crate::live::SYSTEM_SCHEMAS;

/// A row whose fields are asked for by name. MySQL, MariaDB and StarRocks each lack some that the others have.
pub(super) struct Row(mysql::Row);

impl Row {
    /// The field `name`, unless it is NULL or the server has none.
    pub fn optional(&self, name: &str) -> Option<String> {
        let mut columns = self.0.columns_ref().iter();
        let index =
            columns.position(|column| column.name_ref().eq_ignore_ascii_case(name.as_bytes()))?;
        match self.0.as_ref(index)? {
            Value::Bytes(bytes) => Some(String::from_utf8_lossy(bytes).into()),
            _ => None,
        }
    }

    /// As [`Row::optional`], with an empty text for no value.
    pub fn text(&self, name: &str) -> String {
        self.optional(name).unwrap_or_default()
    }

    /// The table that the row is about.
    pub fn table(&self) -> RelationName {
        [self.text("table_schema"), self.text("table_name")].into()
    }

    /// Whether the field `table_schema` names a database of the user's.
    pub fn is_own(&self) -> bool {
        !SYSTEM_SCHEMAS.contains(&&*self.text("table_schema"))
    }

    /// An expression that the server keeps, such as a generated column's.
    ///
    /// MySQL, unlike MariaDB, shows its strings with one more level of escapes: `_utf8mb4\'a\'`.
    pub fn expression(&self, name: &str) -> String {
        let text = self.text(name);
        let text = without_double_encoding(&text).unwrap_or(text);
        let first_quote = text.find('\'');
        if !first_quote.is_some_and(|quote| text[..quote].ends_with('\\')) {
            return text;
        }
        let parts = text.split("\\\\").map(|part| part.replace("\\'", "'"));
        parts.collect::<Vec<_>>().join("\\")
    }
}

/// MySQL shows each byte of an expression as a character of its own, so that `é` is `Ã©`. `None` if `text` is not so.
fn without_double_encoding(text: &str) -> Option<String> {
    let bytes = text.chars().map(|character| u8::try_from(character).ok());
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

pub(super) fn rows(server: &mut Conn, query: &str) -> mysql::Result<Vec<Row>> {
    server.query_map(query, Row)
}

/// The rows of `query` that are about the user's databases.
pub(super) fn own_rows(server: &mut Conn, query: &str) -> mysql::Result<Vec<Row>> {
    let mut rows = rows(server, query)?;
    rows.retain(Row::is_own);
    Ok(rows)
}

/// `rows` in groups that have the same table and the same field `part`, each in the order of the field `position`.
///
/// The server's own order may ignore case, and so mix the columns of `T` and `t`.
pub(super) fn grouped(mut rows: Vec<Row>, part: Option<&str>, position: &str) -> Vec<Vec<Row>> {
    let key = |row: &Row| (row.table(), part.map(|part| row.text(part)));
    rows.sort_by_cached_key(|row| (key(row), row.text(position).parse::<u32>().ok()));
    let mut groups: Vec<Vec<Row>> = Vec::new();
    for row in rows {
        match groups.last_mut() {
            Some(group) if key(&group[0]) == key(&row) => group.push(row),
            _ => groups.push(vec![row]),
        }
    }
    groups
}

pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(super) fn full_name(name: &RelationName) -> String {
    let parts: Vec<String> = name.parts().iter().map(|part| quoted(part)).collect();
    parts.join(".")
}
