//! Built-in functions.

use std::collections::HashSet;
use std::sync::LazyLock;

use dialect_common::dialect::{Function, Nature};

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

pub(crate) fn nature(name: &str, arguments: usize) -> Option<Nature> {
    Some(match name {
        "bit_or" => Nature::idempotent("bit_or"),
        "bit_and" => Nature::idempotent("bit_and"),
        "bit_xor" => Nature::counting("bit_xor"),
        "group_concat" | "json_arrayagg" | "json_objectagg" | "st_collect" => Nature::Ordered,
        "curdate" | "curtime" | "sysdate" | "utc_date" | "utc_time" | "utc_timestamp" => {
            Nature::CLOCK
        }
        "unix_timestamp" if arguments == 0 => Nature::CLOCK,
        "rand" | "random_bytes" | "uuid" | "uuid_short" | "connection_id" | "last_insert_id"
        | "found_rows" | "row_count" => Nature::CHANCE,
        _ if PURE.contains(name) || built_in(name).is_some() => Nature::Pure,
        _ => return None,
    })
}
