//! Built-in functions.

use std::collections::HashSet;
use std::sync::LazyLock;

use dialect_common::dialect::{Function, FunctionColumns, FunctionTraits};

/// The scalar and window functions whose result follows from their arguments.
static PURE: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("pure_functions.txt")
        .split_ascii_whitespace()
        .collect()
});

pub(crate) fn built_in(name: &str) -> Option<Function> {
    match name {
        "if" => Some(Function::CHOICE),
        "unnest" => Some(Function::rows(FunctionColumns::PerArgument)),
        "json_each" => Some(Function::rows(FunctionColumns::Named("key value"))),
        "generate_series" | "unnest_bitmap" | "subdivide_bitmap" => {
            Some(Function::rows(FunctionColumns::One))
        }
        _ if reads_server_state(name) => Some(Function::SCALAR),
        // `sum_state(a)` and `sum_state_merge(state)` work row by row.
        _ if is_on_state(name) => Some(Function::SCALAR),
        _ => {
            // `sum_if(a, b)` and `avg_merge(state)` fold too.
            let base = ["_if", "_union", "_merge", "_combine"]
                .iter()
                .find_map(|suffix| name.strip_suffix(suffix));
            (is_aggregate(name) || base.is_some_and(is_aggregate)).then_some(Function::AGGREGATE)
        }
    }
}

pub(crate) fn function_traits(name: &str, arguments: usize) -> Option<FunctionTraits> {
    Some(match name {
        "count_if" | "sum_if" => FunctionTraits::counting("sum"),
        "bool_or" | "boolor_agg" => FunctionTraits::idempotent("bool_or"),
        "bool_and" => FunctionTraits::idempotent("bool_and"),
        "bitmap_union" | "bitmap_agg" => FunctionTraits::idempotent("bitmap_union"),
        "hll_union" | "hll_raw_agg" => FunctionTraits::idempotent("hll_union"),
        "percentile_union" => FunctionTraits::counting("percentile_union"),
        "array_agg" | "array_agg_distinct" | "array_unique_agg" | "group_concat" | "string_agg" => {
            FunctionTraits::Ordered
        }
        "array_sort" | "array_length" | "cardinality" | "array_contains" | "array_min"
        | "array_max" => FunctionTraits::IgnoresOrder,
        "curdate" | "curtime" | "utc_time" | "utc_timestamp" => FunctionTraits::CLOCK,
        "unix_timestamp" if arguments == 0 => FunctionTraits::CLOCK,
        "rand" | "random" | "uuid" | "uuid_numeric" | "uuid_v7" | "connection_id"
        | "last_query_id" | "query_id" | "uuid_v7_numeric" => FunctionTraits::CHANCE,
        _ if reads_server_state(name) => return None,
        _ if PURE.contains(name) || built_in(name).is_some() => FunctionTraits::Pure,
        _ => return None,
    })
}

#[rustfmt::skip]
pub(crate) fn is_aggregate(name: &str) -> bool {
    matches!(
        name,
        "any_value" | "approx_count_distinct" | "approx_count_distinct_hll_sketch" | "approx_top_k" | "array_agg" | "array_agg_distinct"
        | "array_unique_agg" | "avg" | "bitmap_agg" | "bitmap_intersect" | "bitmap_union" | "bitmap_union_count" | "bitmap_union_int"
        | "bool_and" | "bool_or" | "boolor_agg" | "corr" | "count" | "covar_pop" | "covar_samp" | "ds_hll_accumulate" | "ds_hll_combine"
        | "ds_hll_count_distinct" | "ds_hll_estimate" | "ds_theta_count_distinct" | "group_concat" | "histogram" | "hll_raw_agg"
        | "hll_union" | "hll_union_agg" | "intersect_count" | "mann_whitney_u_test" | "map_agg" | "max" | "max_by" | "max_n" | "min"
        | "min_by" | "min_n" | "multi_distinct_count" | "multi_distinct_sum" | "ndv" | "percentile_approx" | "percentile_approx_weighted"
        | "percentile_cont" | "percentile_disc" | "percentile_disc_lc" | "percentile_union" | "retention" | "std" | "stddev" | "stddev_pop"
        | "stddev_samp" | "string_agg" | "sum" | "sum_map" | "var_pop" | "var_samp" | "variance" | "variance_pop" | "variance_samp"
        | "window_funnel" | "ds_theta_accumulate" | "ds_theta_combine" | "ds_theta_intersect_cond_agg" | "hll_raw" | "histogram_hll_ndv"
    )
}

/// The type of the aggregate `name` over the type `first`.
pub(crate) fn result_type<'t>(name: &str, first: Option<&'t str>) -> Option<&'t str> {
    let is_whole = matches!(
        first,
        Some("tinyint" | "smallint" | "int" | "integer" | "bigint")
    );
    let is_floating = matches!(first, Some("float" | "double"));
    Some(match name {
        "count" | "ndv" | "approx_count_distinct" | "bitmap_union_count" => "bigint",
        "sum" if is_whole => "bigint",
        "sum" | "avg" | "stddev" | "variance" if is_whole || is_floating => "double",
        "min" | "max" | "any_value" => first?,
        "bitmap_union" | "bitmap_agg" | "to_bitmap" => "bitmap",
        "hll_union" | "hll_hash" => "hll",
        "percentile_union" => "percentile",
        _ => return None,
    })
}

fn is_on_state(name: &str) -> bool {
    let suffixes = ["_state", "_state_union", "_state_merge"];
    suffixes
        .iter()
        .any(|suffix| name.strip_suffix(suffix).is_some_and(is_aggregate))
}

/// The built-in functions whose result depends on more than their arguments, the clock and chance.
#[rustfmt::skip]
fn reads_server_state(name: &str) -> bool {
    matches!(
        name,
        "assert_true" | "catalog" | "current_group" | "current_role" | "current_user" | "current_version"
        | "current_warehouse" | "database" | "dict_mapping" | "host_name" | "http_request" | "is_role_in_session"
        | "schema" | "session_id" | "session_user" | "sleep" | "user" | "version"
    )
}
