//! Built-in functions. `built_ins.sql` lists them from a server.

use std::sync::LazyLock;

use dialect_common::dialect::{Function, FunctionClass, FunctionColumns, FunctionTraits};
use hashbrown::HashMap;

/// Each function with its volatility.
static BUILT_INS: LazyLock<HashMap<&str, (Function, &str)>> = LazyLock::new(|| {
    include_str!("built_ins.txt")
        .lines()
        .flat_map(parse)
        .collect()
});

pub(crate) fn built_in(name: &str) -> Option<Function> {
    match name {
        "unnest" => Some(Function::rows(FunctionColumns::PerArgument)),
        "json_populate_recordset" | "jsonb_populate_recordset" => {
            Some(Function::rows(FunctionColumns::OfFirstArgument))
        }
        "json_populate_record" | "jsonb_populate_record" => Some(Function {
            columns: FunctionColumns::OfFirstArgument,
            ..Function::SCALAR
        }),
        "json_arrayagg" | "json_objectagg" => Some(Function::AGGREGATE),
        _ if is_syntax(name) || crate::keywords::is_niladic(name) => Some(Function::SCALAR),
        _ => BUILT_INS.get(name).map(|&(function, _)| function),
    }
}

pub(crate) fn function_traits(name: &str, arguments: usize) -> Option<FunctionTraits> {
    Some(match name {
        "bool_or" => FunctionTraits::idempotent("bool_or"),
        "bool_and" | "every" => FunctionTraits::idempotent("bool_and"),
        "bit_or" => FunctionTraits::idempotent("bit_or"),
        "bit_and" => FunctionTraits::idempotent("bit_and"),
        "bit_xor" => FunctionTraits::counting("bit_xor"),
        "range_agg" => FunctionTraits::idempotent("range_agg"),
        "range_intersect_agg" => FunctionTraits::idempotent("range_intersect_agg"),
        "array_agg" | "string_agg" | "xmlagg" | "json_arrayagg" | "json_objectagg" => {
            FunctionTraits::Ordered
        }
        _ if ["json_agg", "jsonb_agg", "json_object_agg"]
            .iter()
            .any(|family| name.starts_with(family)) =>
        {
            FunctionTraits::Ordered
        }
        "clock_timestamp" | "statement_timestamp" | "transaction_timestamp" | "timeofday" => {
            FunctionTraits::CLOCK
        }
        "any" | "some" | "all" | "cardinality" | "array_length" | "array_sort" => {
            FunctionTraits::IgnoresOrder
        }
        "age" if arguments == 1 => FunctionTraits::CLOCK,
        _ if is_syntax(name) => FunctionTraits::Pure,
        _ => match BUILT_INS.get(name)?.1 {
            "volatile" => FunctionTraits::CHANCE,
            // Other stable functions depend only on settings, such as the time zone.
            "stable" if reads_server_state(name) => return None,
            _ => FunctionTraits::Pure,
        },
    })
}

fn reads_server_state(name: &str) -> bool {
    let families = [
        "pg_",
        "has_",
        "current_",
        "inet_",
        "txid_",
        "to_reg",
        "database_to",
        "schema_to",
        "table_to",
    ];
    families.iter().any(|family| name.starts_with(family))
        || name.ends_with("_user")
        || name.ends_with("_description")
}

/// These are syntax, so the server's catalog does not list them.
#[rustfmt::skip]
fn is_syntax(name: &str) -> bool {
    matches!(
        name,
        "all" | "any" | "coalesce" | "greatest" | "grouping" | "json" | "json_array" | "json_exists" | "json_query"
        | "json_scalar" | "json_serialize" | "json_value" | "least" | "merge_action" | "nullif" | "some" | "trim"
        | "xmlattributes" | "xmlconcat" | "xmlelement" | "xmlforest" | "xmlnamespaces" | "xmlparse" | "xmlpi"
        | "xmlroot" | "xmlserialize"
    )
}

fn parse(line: &'static str) -> impl Iterator<Item = (&'static str, (Function, &'static str))> {
    let mut fields = line.split('|');
    let [class, volatility, names, columns] =
        std::array::from_fn(|_| fields.next().unwrap_or_default());
    let class = match class {
        "aggregate" => FunctionClass::Aggregate,
        "rows" => FunctionClass::SetReturning,
        _ => FunctionClass::Scalar,
    };
    let columns = match columns {
        "-" => FunctionColumns::One,
        "?" => FunctionColumns::Unknown,
        names => FunctionColumns::Named(names),
    };
    names
        .split_ascii_whitespace()
        .map(move |name| (name, (Function { class, columns }, volatility)))
}
