//! What the built-in functions do with the fields of structs and the keys of maps and JSON.

use dialect_common::fields::{Container, FieldUse, PathSyntax};

#[rustfmt::skip]
pub(crate) fn field_use(name: &str) -> Option<FieldUse> {
    Some(match name {
        "coalesce" | "ifnull" | "array_concat" | "map_concat" => FieldUse::Any,
        "array_append" => FieldUse::Merges,
        "max" | "min" | "max_by" | "min_by" | "any_value" | "nullif" | "lag" | "lead" | "first_value" | "last_value"
        | "array_distinct" | "array_flatten" | "array_remove" | "array_slice" | "array_sort" | "array_unique_agg"
        | "distinct_map_keys" => FieldUse::First,
        "json_string" | "json_pretty" => FieldUse::ToText,
        "to_json" | "parse_json" => FieldUse::ToJson,
        "array_agg" | "array_agg_distinct" => FieldUse::Array(Container::Typed),
        "json_array" => FieldUse::Array(Container::Json),
        "unnest" => FieldUse::Elements,
        "json_object" => FieldUse::Object(Container::Json),
        "map" | "map_agg" => FieldUse::Object(Container::Typed),
        "named_struct" => FieldUse::NamedRow,
        "struct" => FieldUse::Row("col"),
        "element_at" => FieldUse::TakesKeys,
        "json_query" | "get_json_string" | "get_json_object" | "get_json_int" | "get_json_double"
        | "get_json_bool" => FieldUse::TakesPath,
        "json_exists" | "json_length" | "json_keys" => FieldUse::ReadsPath,
        "json_set" => FieldUse::Sets(PathSyntax::JsonPath),
        "json_remove" => FieldUse::Removes,
        "array_map" | "transform" | "any_match" | "all_match" => FieldUse::Maps,
        "array_filter" | "array_sortby" => FieldUse::Picks,
        _ => return None,
    })
}
