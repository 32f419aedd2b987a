//! What the built-in functions do with the keys of JSON.

use dialect_common::fields::{Container, FieldUse, PathSyntax};

#[rustfmt::skip]
pub(crate) fn field_use(name: &str) -> Option<FieldUse> {
    Some(match name {
        "coalesce" | "ifnull" | "nvl" | "json_merge_patch" => FieldUse::Any,
        "json_merge" | "json_merge_preserve" => FieldUse::Merges,
        "max" | "min" | "any_value" | "nullif" | "lag" | "lead" | "first_value" | "last_value" | "nth_value" => FieldUse::First,
        "json_unquote" | "json_pretty" | "json_compact" | "json_detailed" | "json_loose" => FieldUse::ToText,
        "json_array" | "json_arrayagg" => FieldUse::Array(Container::Json),
        "json_object" | "json_objectagg" => FieldUse::Object(Container::Json),
        "json_value" | "json_query" => FieldUse::TakesPath,
        "json_extract" => FieldUse::TakesPaths,
        "json_length" | "json_keys" | "json_exists" => FieldUse::ReadsPath,
        "json_set" | "json_replace" => FieldUse::Sets(PathSyntax::JsonPath),
        "json_insert" | "json_array_append" | "json_array_insert" => FieldUse::Inserts(PathSyntax::JsonPath),
        "json_remove" => FieldUse::Removes,
        _ => return None,
    })
}
