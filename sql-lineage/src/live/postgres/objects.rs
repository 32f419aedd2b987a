//! Lists the objects of PostgreSQL that need no analysis.

use std::sync::Arc;

use hashbrown::HashMap;
use lineage_connect::postgres::{Row, Transaction};
use lineage_core::schema::{
    Index, Key, Mode, Parameter, PartitionBound, Routine, RoutineKind, TypeDefinition,
};

use super::spelling::{TypeNames, parse_name};
use super::{Outcome, name_of, rows};
use crate::live::listing::{
    ListedIdentity, ListedIndex, ListedRelation, ListedRoutine, ListedSequence, ListedType, Listing,
};
use crate::{Column, ObjectKind, RelationName, Table};

/// Every database has plpgsql from the start.
const EXTENSIONS: &str =
    "SELECT extname::text FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY oid";

/// The columns of each relation and composite type.
type Columns = HashMap<RelationName, Arc<[Column]>>;

pub(super) fn list(
    server: &mut Transaction,
    types: &TypeNames,
    columns: &Columns,
) -> Outcome<Listing> {
    let mut listing = Listing::default();
    for row in rows(server, include_str!("namespaces.sql"))? {
        listing.namespaces.push(row.get(0));
    }
    for row in rows(server, EXTENSIONS)? {
        listing.extensions.push(row.get(0));
    }
    for row in rows(server, include_str!("types.sql"))? {
        listing.types.push(user_type(&row, types, columns));
    }
    for row in rows(server, include_str!("relations.sql"))? {
        listing.relations.push(relation(&row, types, columns));
    }
    for row in rows(server, include_str!("sequences.sql"))? {
        listing.sequences.push(sequence(&row));
    }
    for row in rows(server, include_str!("indexes.sql"))? {
        listing.indexes.push(index(&row));
    }
    for row in rows(server, include_str!("routines.sql"))? {
        listing.routines.push(routine(&row, types));
    }
    for row in rows(server, include_str!("operators.sql"))? {
        listing.routines.push(operator(&row, types));
    }
    Ok(listing)
}

fn user_type(row: &Row, types: &TypeNames, columns: &Columns) -> ListedType {
    let name = name_of(row);
    let definition = match row.get("typtype") {
        "c" => TypeDefinition::Composite(columns.get(&name).cloned()),
        "e" => TypeDefinition::Enum(row.get("labels")),
        "d" => TypeDefinition::Domain(types.spell(row.get("base"))),
        _ => TypeDefinition::Scalar,
    };
    ListedType {
        name,
        definition,
        functions: row.get("functions"),
        sequences: names(row, "sequences"),
        not_null: row.get("not_null"),
        has_default: row.get("has_default"),
    }
}

fn relation(row: &Row, types: &TypeNames, columns: &Columns) -> ListedRelation {
    let name = name_of(row);
    let columns = columns.get(&name).cloned().unwrap_or_default();
    let kind = match row.get("relkind") {
        "v" => ObjectKind::View,
        "m" => ObjectKind::MaterializedView,
        _ => ObjectKind::Table,
    };
    let mut relation = ListedRelation::new(Table { name, columns }, kind);
    let of_type: Option<&str> = row.get("of_type");
    relation.of_type = of_type.map(|text| types.spell(text));
    relation.parents = names(row, "parents");
    relation.is_partition = row.get("relispartition");
    if !relation.parents.is_empty() {
        relation.local_columns = row.get("local_columns");
    }
    relation.bound = row
        .get::<_, Option<&str>>("bound")
        .and_then(PartitionBound::parse);
    relation.partition_key = row.get("partition_key");
    let constraints: Vec<String> = row.get("not_null_names");
    let constrained: Vec<String> = row.get("not_null_columns");
    for (name, column) in constraints.into_iter().zip(constrained) {
        relation.named_not_nulls.push([name, column]);
    }
    // The server says `n` of every view and foreign table.
    if matches!(row.get("relkind"), "r" | "p") {
        relation.replica_identity = match (row.get("relreplident"), row.get("identity_index")) {
            ("d", _) => ListedIdentity::PrimaryKey,
            ("f", _) => ListedIdentity::Full,
            ("i", Some(index)) => ListedIdentity::Index(index),
            _ => ListedIdentity::Nothing,
        };
    }
    relation
}

fn sequence(row: &Row) -> ListedSequence {
    let table: Option<&str> = row.get("owner");
    ListedSequence {
        name: name_of(row),
        owner: table.map(parse_name).zip(row.get("attname")),
    }
}

fn index(row: &Row) -> ListedIndex {
    let key = match row.get("contype") {
        Some("p") => Some(Key::Primary),
        Some("u") => Some(Key::Unique),
        Some(_) => Some(Key::Exclusion),
        None => None,
    };
    let mut columns: Vec<String> = row.get("columns");
    let included = columns.split_off(count(row, "indnkeyatts"));
    ListedIndex {
        table: name_of(row),
        name: row.get("index"),
        index: Index {
            key,
            is_unique: row.get("indisunique"),
            is_deferrable: !row.get::<_, bool>("indimmediate"),
            ..Default::default()
        },
        columns,
        included,
        prefixed: Vec::new(),
        extensions: row.get("extensions"),
    }
}

fn routine(row: &Row, types: &TypeNames) -> ListedRoutine {
    let kind = match row.get("prokind") {
        "p" => RoutineKind::Procedure,
        "a" => RoutineKind::Aggregate,
        _ => RoutineKind::Function,
    };
    let state: Option<&str> = row.get("state");
    ListedRoutine {
        oid: Some(row.get("oid")),
        name: name_of(row),
        routine: Routine {
            kind,
            parameters: parameters(row, types),
            returns: (kind != RoutineKind::Procedure).then(|| types.spell(row.get("returns"))),
            returns_set: row.get("proretset"),
            search_path: None,
        },
        state: state.map(|text| types.spell(text)),
        functions: row.get("functions"),
    }
}

/// The server lists no names if no parameter has one, and no modes if all are IN. The last inputs have the defaults.
fn parameters(row: &Row, types: &TypeNames) -> Vec<Parameter> {
    let names: Vec<String> = row.get("names");
    let modes: Vec<&str> = row.get("modes");
    let data_types: Vec<&str> = row.get("types");
    let required = count(row, "pronargs") - count(row, "pronargdefaults");
    let mut parameters = Vec::new();
    let mut inputs = 0;
    for (position, data_type) in data_types.into_iter().enumerate() {
        let mode = match modes.get(position).copied() {
            Some("o" | "t") => Mode::Out,
            Some("b") => Mode::InOut,
            Some("v") => Mode::Variadic,
            _ => Mode::In,
        };
        inputs += usize::from(mode.is_input());
        parameters.push(Parameter {
            name: names.get(position).filter(|name| !name.is_empty()).cloned(),
            mode,
            data_type: Some(types.spell(data_type)),
            has_default: mode.is_input() && inputs > required,
        });
    }
    parameters
}

fn operator(row: &Row, types: &TypeNames) -> ListedRoutine {
    let mut parameters = Vec::new();
    for data_type in row.get::<_, Vec<&str>>("types") {
        parameters.push(Parameter {
            name: None,
            mode: Mode::In,
            data_type: Some(types.spell(data_type)),
            has_default: false,
        });
    }
    ListedRoutine {
        oid: None,
        name: name_of(row),
        routine: Routine {
            kind: RoutineKind::Operator,
            parameters,
            returns: Some(types.spell(row.get("returns"))),
            returns_set: false,
            search_path: None,
        },
        state: None,
        functions: vec![row.get("oprcode")],
    }
}

/// A field that lists relations as `regclass` shows them.
fn names(row: &Row, field: &str) -> Vec<RelationName> {
    let texts: Vec<&str> = row.get(field);
    texts.into_iter().map(parse_name).collect()
}

fn count(row: &Row, field: &str) -> usize {
    row.get::<_, i16>(field).unsigned_abs().into()
}
