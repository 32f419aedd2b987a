//! What the built-in functions do with the fields of composites and the keys of JSON.

use dialect_common::fields::{Container, FieldUse, PathSyntax};

#[rustfmt::skip]
pub(crate) fn field_use(name: &str) -> Option<FieldUse> {
    Some(match name {
        "coalesce" | "greatest" | "least" | "array_cat" => FieldUse::Any,
        "jsonb_concat" | "array_append" | "array_prepend" => FieldUse::Merges,
        "max" | "min" | "any_value" | "mode" | "nullif" | "lag" | "lead" | "first_value" | "last_value" | "nth_value"
        | "array_remove" | "array_reverse" | "array_sample" | "array_shuffle" | "array_sort" | "trim_array"
        | "json_strip_nulls" | "jsonb_strip_nulls" => FieldUse::First,
        "jsonb_pretty" | "json_serialize" => FieldUse::ToText,
        "to_json" | "to_jsonb" | "row_to_json" | "array_to_json" | "json" => FieldUse::ToJson,
        "array_agg" => FieldUse::Array(Container::Typed),
        "json_agg" | "jsonb_agg" | "json_agg_strict" | "jsonb_agg_strict" | "json_arrayagg" | "json_array"
        | "json_build_array" | "jsonb_build_array" => FieldUse::Array(Container::Json),
        "unnest" | "json_array_elements" | "jsonb_array_elements" | "json_array_elements_text"
        | "jsonb_array_elements_text" => FieldUse::Elements,
        "json_build_object" | "jsonb_build_object" | "json_object" | "json_objectagg" | "json_object_agg"
        | "jsonb_object_agg" | "json_object_agg_strict" | "jsonb_object_agg_strict" | "json_object_agg_unique"
        | "jsonb_object_agg_unique" | "json_object_agg_unique_strict"
        | "jsonb_object_agg_unique_strict" => FieldUse::Object(Container::Json),
        "json_to_record" | "jsonb_to_record" | "json_to_recordset" | "jsonb_to_recordset" | "json_populate_record"
        | "jsonb_populate_record" | "json_populate_recordset" | "jsonb_populate_recordset" => FieldUse::Record,
        "json_extract_path" | "jsonb_extract_path" | "json_extract_path_text" | "jsonb_extract_path_text"
        | "json_object_field" | "jsonb_object_field" | "json_object_field_text" | "jsonb_object_field_text"
        | "json_array_element" | "jsonb_array_element" | "json_array_element_text"
        | "jsonb_array_element_text" => FieldUse::TakesKeys,
        "json_value" | "jsonb_path_query" | "jsonb_path_query_first" | "jsonb_path_query_tz"
        | "jsonb_path_query_first_tz" => FieldUse::TakesPath,
        "json_query" | "jsonb_path_query_array" | "jsonb_path_query_array_tz" => FieldUse::TakesMatches,
        "json_exists" | "jsonb_path_exists" | "jsonb_path_match" | "jsonb_path_exists_tz"
        | "jsonb_path_match_tz" => FieldUse::ReadsPath,
        "jsonb_set" => FieldUse::Sets(PathSyntax::Keys),
        // With a NULL value, `jsonb_set_lax` may return the document as it was.
        "jsonb_insert" | "jsonb_set_lax" => FieldUse::Inserts(PathSyntax::Keys),
        _ => return None,
    })
}
