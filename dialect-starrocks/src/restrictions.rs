//! The changes to columns that StarRocks refuses. They follow its `SchemaChangeHandler`, and no server has judged them.

use dialect_common::Restrictions;
use dialect_common::source::Source;
use dialect_common::syntax::{AlterAction, ColumnDef};
use lineage_core::catalog::Column;
use lineage_core::schema::{ObjectClass, ObjectId, Schema, TableModel};
use lineage_core::session::SessionState;

/// Each type, with the others that a column of it can be given.
const CONVERSIONS: &[(&str, &str)] = &[
    ("tinyint", "smallint int bigint largeint double varchar"),
    ("smallint", "int bigint largeint double varchar"),
    ("int", "bigint largeint double date varchar"),
    ("bigint", "largeint double varchar"),
    ("largeint", "varchar"),
    ("float", "double varchar"),
    ("double", "varchar"),
    ("decimal", "varchar"),
    ("char", "varchar"),
    (
        "varchar",
        "tinyint smallint int bigint largeint float double decimal date json",
    ),
    ("json", "varchar"),
    ("date", "datetime"),
    ("datetime", "date"),
];

pub(crate) struct StarRocksRestrictions;

impl Restrictions for StarRocksRestrictions {
    fn action_fault(
        &self,
        source: &Source,
        session: &SessionState,
        table: ObjectId,
        action: &AlterAction,
    ) -> Option<String> {
        let schema = &session.schema;
        let (name, new) = match action {
            AlterAction::DropColumn { column, .. } => (*column, None),
            AlterAction::Redefine(column, new) => (*column, Some(new)),
            _ => return None,
        };
        let old = schema.column(table, &source.identifier(name))?;
        let id = schema.find(ObjectClass::Column, Some(table), &[&old.name].into());
        let role = id.and_then(|id| fixed_role(schema, table, id, new.is_none()));
        let problem = match (new, role) {
            (None, role) => format!("is {}, and cannot be dropped", role?),
            (Some(new), _) => {
                let to = source.plain_type_spelling(new.data_type?.tokens);
                let from = old.data_type.as_ref()?.as_str();
                let stays_varchar = base_name(from) == "varchar" && base_name(&to) == "varchar";
                match role {
                    Some(role) if from != to && !stays_varchar => {
                        format!("is {role}, and keeps its type")
                    }
                    _ if !can_convert(from, &to) => format!("cannot change from {from} to {to}"),
                    _ if schema[table].has_known_keys() => problem_with_options(old, new)?.into(),
                    _ => return None,
                }
            }
        };
        Some(format!(
            "column {}.{} {problem}",
            schema[table].name, old.name
        ))
    }
}

/// What `column` is to its table, if that keeps it from being dropped or else from getting another type.
fn fixed_role(
    schema: &Schema,
    table: ObjectId,
    column: ObjectId,
    is_dropped: bool,
) -> Option<&'static str> {
    let relation = schema[table].relation()?;
    let is_primary = relation.model == Some(TableModel::Primary);
    let keeps_key = is_primary || is_dropped && relation.model == Some(TableModel::Replacing);
    if keeps_key && relation.leading_key.contains(&column) {
        return Some("a key");
    }
    if is_primary && relation.sort_key.contains(&column) {
        return Some("in the sort key");
    }
    if relation.distribution_key.contains(&column) {
        return Some("in the distribution key");
    }
    // The schema itself refuses to drop what these hold.
    let mut dependants = schema
        .dependants(column)
        .into_iter()
        .filter(|_| !is_dropped);
    dependants.find_map(|(id, _)| match schema[id].class() {
        ObjectClass::PartitionKey => Some("in the partition key"),
        ObjectClass::Generation => Some("the input of a generated column"),
        _ => None,
    })
}

fn problem_with_options(old: &Column, new: &ColumnDef) -> Option<&'static str> {
    if old.identity {
        Some("has AUTO_INCREMENT, and cannot be modified")
    } else if old.generated != new.generated.is_some() {
        Some("cannot become generated or cease to be")
    } else {
        None
    }
}

/// A type with no length or precision. STRING is a long VARCHAR.
fn base_name(data_type: &str) -> &str {
    match data_type.split('(').next().unwrap_or_default() {
        "string" | "text" => "varchar",
        name => name,
    }
}

/// The numbers in `varchar(10)` or `decimal(9,2)`.
fn modifiers(data_type: &str) -> Vec<i64> {
    let numbers = data_type.split(['(', ',', ')']);
    numbers.filter_map(|number| number.parse().ok()).collect()
}

/// A type that is not listed may convert to anything, for all that is known.
fn can_convert(from: &str, to: &str) -> bool {
    let targets_of = |name| CONVERSIONS.iter().find(|(own, _)| *own == name);
    let (old, new) = (base_name(from), base_name(to));
    let (Some((_, targets)), Some(_)) = (targets_of(old), targets_of(new)) else {
        return true;
    };
    if old != new && !targets.split(' ').any(|target| target == new) {
        return false;
    }
    match (old, &modifiers(from)[..], new, &modifiers(to)[..]) {
        ("char" | "varchar", [length], "char" | "varchar", [new_length]) => length <= new_length,
        ("decimal", [digits, scale], "decimal", [new_digits, new_scale]) => {
            scale <= new_scale && digits - scale <= new_digits - new_scale
        }
        _ => true,
    }
}
