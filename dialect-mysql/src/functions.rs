//! Built-in functions.

use dialect_common::dialect::Function;

pub(crate) fn built_in(name: &str) -> Option<Function> {
    match name {
        "if" => Some(Function::CHOICE),
        "avg" | "bit_and" | "bit_or" | "bit_xor" | "count" | "group_concat" | "json_arrayagg"
        | "json_objectagg" | "max" | "min" | "st_collect" | "std" | "stddev" | "stddev_pop"
        | "stddev_samp" | "sum" | "var_pop" | "var_samp" | "variance" => Some(Function::AGGREGATE),
        _ => None,
    }
}
