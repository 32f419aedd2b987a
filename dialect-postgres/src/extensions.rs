//! What is known of the common extensions, and of the built-in functions that take SQL or a table's name as a string.

use dialect_common::dialect::{Function, FunctionColumns, StringUse};

/// The aggregates and set-returning functions of PostGIS, TimescaleDB, hstore and tablefunc.
#[rustfmt::skip]
pub(crate) fn function(name: &str, arguments: usize) -> Option<Function> {
    let rows = |columns| Function::rows(FunctionColumns::Named(columns));
    Some(match name {
        "st_union" | "st_collect" | "st_makeline" | "st_polygonize" | "st_3dunion" if arguments == 1 => Function::AGGREGATE,
        "st_extent" | "st_3dextent" | "st_memunion" | "st_memcollect" | "st_accum" | "st_coverageunion"
        | "st_clusterintersecting" | "st_clusterwithin" | "st_asmvt" | "st_asgeobuf" | "st_asflatgeobuf"
        | "st_summarystatsagg" | "st_countagg"
        | "first" | "last" | "histogram" | "counter_agg" | "gauge_agg" | "stats_agg" | "time_weight" | "percentile_agg"
        | "uddsketch" | "tdigest" | "hyperloglog" | "approx_count_distinct" | "candlestick_agg" | "heartbeat_agg"
        | "state_agg" | "compact_state_agg" | "freq_agg" | "mcv_agg" | "count_min_sketch" | "lttb" | "asap_smooth"
        | "min_n" | "max_n" | "min_n_by" | "max_n_by" | "timevector" | "rollup" => Function::AGGREGATE,
        "st_dump" | "st_dumppoints" | "st_dumprings" | "st_dumpsegments" => rows("path geom"),
        "st_hexagongrid" | "st_squaregrid" => rows("geom i j"),
        "st_dumpaspolygons" => rows("geom val"),
        "st_pixelaspolygons" | "st_pixelaspoints" | "st_pixelascentroids" => rows("geom val x y"),
        "each" => rows("key value"),
        "st_subdivide" | "st_tile" | "skeys" | "svals" | "normal_rand" | "show_chunks" | "drop_chunks" => {
            Function::rows(FunctionColumns::One)
        }
        "populate_record" => Function { columns: FunctionColumns::OfFirstArgument, ..Function::SCALAR },
        "crosstab" | "connectby" | "dblink" => Function::rows(FunctionColumns::Unknown),
        "crosstab2" => rows("row_name category_1 category_2"),
        "crosstab3" => rows("row_name category_1 category_2 category_3"),
        "crosstab4" => rows("row_name category_1 category_2 category_3 category_4"),
        _ => return None,
    })
}

#[rustfmt::skip]
pub(crate) fn string_use(qualifier: &str, name: &str, arguments: usize) -> Option<StringUse> {
    Some(match (qualifier, name) {
        ("cron", "schedule") => StringUse::Schedules(arguments.saturating_sub(1)),
        ("" | "pg_catalog", "to_regclass" | "to_regtype" | "to_regproc" | "to_regprocedure" | "to_regnamespace") => StringUse::Probes(["pg_catalog", "pg_class"]),
        ("" | "pg_catalog", "set_config") => StringUse::WritesSetting,
        ("" | "pg_catalog", "current_setting") => StringUse::ReadsSetting,
        ("cron", "unschedule") => StringUse::Unschedules,
        ("cron", "schedule_in_database") => StringUse::Schedules(2),
        (_, "crosstab" | "crosstab2" | "crosstab3" | "crosstab4") => StringUse::Pivots,
        (_, "ts_rewrite") if arguments == 2 => StringUse::Unread,
        (_, "dblink" | "dblink_exec" | "dblink_open" | "dblink_fetch" | "dblink_send_query" | "dblink_get_result"
            | "connectby" | "ts_stat" | "xpath_table" | "query_to_xml" | "query_to_xml_and_xmlschema" | "cursor_to_xml"
            | "table_to_xml" | "table_to_xml_and_xmlschema" | "schema_to_xml" | "schema_to_xml_and_xmlschema"
            | "database_to_xml" | "database_to_xml_and_xmlschema") => StringUse::Unread,
        _ => return None,
    })
}

/// What a trigger function in C does, as PL/pgSQL.
pub(crate) fn trigger_body(name: &str, arguments: &[String]) -> Option<String> {
    let field = |name: &String| format!("NEW.\"{}\"", name.replace('"', "\"\""));
    let assignment = match (name, arguments) {
        ("tsvector_update_trigger", [target, _, sources @ ..])
        | ("tsvector_update_trigger_column", [target, sources @ ..]) => {
            let sources: Vec<String> = sources.iter().map(field).collect();
            format!(
                "{} := to_tsvector(concat({}));",
                field(target),
                sources.join(", ")
            )
        }
        ("moddatetime" | "insert_username", [target]) => format!("{} := NULL;", field(target)),
        ("suppress_redundant_updates_trigger", []) => String::new(),
        _ => return None,
    };
    Some(format!("BEGIN {assignment} RETURN NEW; END"))
}
