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
        _ if reads_server_state(name) => Some(Function::SCALAR),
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
        // The first two are the words of `NEXT VALUE FOR s` and its like.
        "next" | "previous" | "sys_guid" | "uuid_v4" | "uuid_v7" => FunctionTraits::CHANCE,
        _ if reads_server_state(name) => return None,
        _ if PURE.contains(name) || built_in(name).is_some() => FunctionTraits::Pure,
        _ => return None,
    })
}

/// The built-in functions whose result depends on more than their arguments, the clock and chance.
#[rustfmt::skip]
fn reads_server_state(name: &str) -> bool {
    matches!(
        name,
        "asymmetric_encrypt" | "asymmetric_sign" | "benchmark" | "create_asymmetric_priv_key"
        | "create_asymmetric_pub_key" | "current_role" | "current_user" | "database" | "get_lock" | "icu_version"
        | "is_free_lock" | "is_used_lock" | "load_file" | "master_pos_wait" | "ps_current_thread_id" | "ps_thread_id"
        | "release_all_locks" | "release_lock" | "roles_graphml" | "schema" | "session_user" | "sleep"
        | "source_pos_wait" | "system_user" | "user" | "validate_password_strength" | "version"
        | "wait_for_executed_gtid_set"
    )
}
