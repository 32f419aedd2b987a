//! Built-in functions.

use std::collections::HashSet;
use std::sync::LazyLock;

use dialect_common::dialect::{Function, FunctionTraits};

/// The scalar and window functions whose result follows from their arguments.
static PURE: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("pure_functions.txt")
        .split_ascii_whitespace()
        .collect()
});

pub(crate) fn built_in(name: &str) -> Option<Function> {
    match name {
        "if" => Some(Function::CHOICE),
        "avg" | "bit_and" | "bit_or" | "bit_xor" | "count" | "group_concat" | "json_arrayagg"
        | "json_objectagg" | "max" | "min" | "st_collect" | "std" | "stddev" | "stddev_pop"
        | "stddev_samp" | "sum" | "var_pop" | "var_samp" | "variance" => Some(Function::AGGREGATE),
        _ => None,
    }
}

pub(crate) fn function_traits(name: &str, arguments: usize) -> Option<FunctionTraits> {
    Some(match name {
        "bit_or" => FunctionTraits::idempotent("bit_or"),
        "bit_and" => FunctionTraits::idempotent("bit_and"),
        "bit_xor" => FunctionTraits::counting("bit_xor"),
        "group_concat" | "json_arrayagg" | "json_objectagg" | "st_collect" => {
            FunctionTraits::Ordered
        }
        "curdate" | "curtime" | "sysdate" | "utc_date" | "utc_time" | "utc_timestamp" => {
            FunctionTraits::CLOCK
        }
        "unix_timestamp" if arguments == 0 => FunctionTraits::CLOCK,
        "rand" | "random_bytes" | "uuid" | "uuid_short" | "connection_id" | "last_insert_id"
        | "found_rows" | "row_count" => FunctionTraits::CHANCE,
        _ if PURE.contains(name) || built_in(name).is_some() => FunctionTraits::Pure,
        _ => return None,
    })
}
