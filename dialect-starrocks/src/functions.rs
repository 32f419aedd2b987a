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
        | "last_query_id" => FunctionTraits::CHANCE,
        _ if PURE.contains(name) || built_in(name).is_some() => FunctionTraits::Pure,
        _ => return None,
    })
}

#[rustfmt::skip]
fn is_aggregate(name: &str) -> bool {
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
        | "window_funnel"
    )
}
