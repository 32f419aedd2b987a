//! Lists the objects of MySQL that need no analysis.

use hashbrown::{HashMap, HashSet};
use lineage_connect::mysql::{self, Conn};
use lineage_core::schema::{Index, Key};

use super::expressions::{default_names_columns, is_functional};
use super::rows::{Row, grouped, own_rows, quoted};
use crate::live::listing::{ListedIndex, ListedRelation, Listing};
use crate::{Column, ObjectKind, Table};

const DATABASES: &str =
    "SELECT schema_name AS table_schema FROM information_schema.schemata ORDER BY 1";
const VIEWS: &str =
    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'VIEW'";
const PARTITIONS: &str = "
    SELECT table_schema, table_name, partition_name, partition_ordinal_position,
        concat_ws(',', partition_expression, subpartition_expression) AS expressions
    FROM information_schema.partitions WHERE partition_name IS NOT NULL";

/// `tables` has the rows of each table's columns, and `indexes` those of each index's keys.
pub(super) fn list(
    server: &mut Conn,
    tables: &[Vec<Row>],
    indexes: &[Vec<Row>],
) -> mysql::Result<Listing> {
    let mut listing = Listing::default();
    for row in own_rows(server, DATABASES)? {
        listing.namespaces.push(row.text("table_schema"));
    }
    let views: HashSet<_> = own_rows(server, VIEWS)?.iter().map(Row::table).collect();
    let mut partitions = HashMap::new();
    let partition_rows = own_rows(server, PARTITIONS)?;
    for rows in grouped(partition_rows, None, "partition_ordinal_position") {
        partitions.insert(rows[0].table(), rows);
    }
    for columns in tables {
        let mut relation = ListedRelation::new(table(columns), ObjectKind::Table);
        if views.contains(&relation.table.name) {
            relation.kind = ObjectKind::View;
        } else {
            let plain = |row: &&Row| has_default(row) && !default_names_columns(row);
            for row in columns.iter().filter(plain) {
                relation.plain_defaults.push(row.text("column_name"));
            }
        }
        if let Some(rows) = partitions.get(&relation.table.name) {
            add_partitions(&mut relation, rows);
        }
        listing.relations.push(relation);
    }
    for keys in indexes {
        if !is_functional(keys) {
            listing.indexes.push(index(keys));
        }
    }
    Ok(listing)
}

pub(super) fn table(columns: &[Row]) -> Table {
    Table::new(columns[0].table(), columns.iter().map(column))
}

pub(super) fn column(row: &Row) -> Column {
    let extra = row.text("extra");
    let data_type = spelling(&row.text("column_type"));
    let mut column = Column::from(row.text("column_name")).with_type(&data_type);
    // MariaDB shows the columns of a system-versioned table's period so.
    column.generated = !matches!(
        &*row.text("generation_expression"),
        "" | "ROW START" | "ROW END"
    );
    column.generated_on_read = extra.contains("VIRTUAL");
    column.invisible = extra.contains("INVISIBLE");
    column.not_null = row.text("is_nullable") == "NO";
    column.identity = extra.contains("auto_increment");
    column.has_default = has_default(row) || column.identity;
    column.with_comment(&row.text("column_comment"))
}

/// MariaDB shows the word NULL where a column has no DEFAULT.
fn has_default(row: &Row) -> bool {
    let default = row.optional("column_default");
    default.is_some_and(|default| default != "NULL" || row.text("is_nullable") == "NO")
}

/// A type without an integer's display width, which makes no other type. `tinyint(1)` is BOOLEAN, and stays.
pub(super) fn spelling(text: &str) -> String {
    if let Some((name, rest)) = text.split_once('(')
        && let Some((width, rest)) = rest.split_once(')')
        && name.ends_with("int")
        && (name, width) != ("tinyint", "1")
    {
        return format!("{name}{rest}");
    }
    text.into()
}

/// A partition has a row for each of its subpartitions.
fn add_partitions(relation: &mut ListedRelation, rows: &[Row]) {
    for row in rows {
        let name = row.text("partition_name").to_lowercase();
        relation.partition_names.push(name);
    }
    relation.partition_names.dedup();
    let expressions = rows[0].text("expressions").to_lowercase();
    let mut key = Vec::new();
    for column in relation.table.columns.iter() {
        if expressions.contains(&quoted(&column.name.to_lowercase())) {
            key.push(column.name.clone());
        }
    }
    relation.partition_key = Some(key);
}

fn index(keys: &[Row]) -> ListedIndex {
    let name = keys[0].text("index_name");
    let is_unique = keys[0].text("non_unique") == "0";
    let key = match name.as_str() {
        "PRIMARY" => Some(Key::Primary),
        _ => is_unique.then_some(Key::Unique),
    };
    let prefixed = keys.iter().filter(|key| key.optional("sub_part").is_some());
    ListedIndex {
        table: keys[0].table(),
        name,
        index: Index {
            key,
            is_unique,
            is_invisible: keys[0]
                .optional("is_visible")
                .is_some_and(|visible| visible == "NO"),
            is_full_text: keys[0].text("index_type") == "FULLTEXT",
            ..Default::default()
        },
        prefixed: prefixed.map(|key| key.text("column_name")).collect(),
        extensions: Vec::new(),
        columns: keys.iter().map(|key| key.text("column_name")).collect(),
        included: Vec::new(),
    }
}
