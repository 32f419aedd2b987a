//! Keywords, as `pg_get_keywords()` classes them.

#[rustfmt::skip]
pub(crate) fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "all" | "analyse" | "analyze" | "and" | "any" | "array" | "as" | "asc" | "asymmetric"
        | "authorization" | "binary" | "both" | "case" | "cast" | "check" | "collate" | "collation"
        | "column" | "concurrently" | "constraint" | "create" | "cross" | "current_catalog" | "current_date"
        | "current_role" | "current_schema" | "current_time" | "current_timestamp" | "current_user"
        | "default" | "deferrable" | "desc" | "distinct" | "do" | "else" | "end" | "except" | "false"
        | "fetch" | "for" | "foreign" | "freeze" | "from" | "full" | "grant" | "group" | "having" | "ilike"
        | "in" | "initially" | "inner" | "intersect" | "into" | "is" | "isnull" | "join" | "lateral"
        | "leading" | "left" | "like" | "limit" | "localtime" | "localtimestamp" | "natural" | "not"
        | "notnull" | "null" | "offset" | "on" | "only" | "or" | "order" | "outer" | "overlaps" | "placing"
        | "primary" | "references" | "returning" | "right" | "select" | "session_user" | "similar" | "some"
        | "symmetric" | "system_user" | "table" | "tablesample" | "then" | "to" | "trailing" | "true"
        | "union" | "unique" | "user" | "using" | "variadic" | "verbose" | "when" | "where" | "window"
        | "with"
    )
}

/// A select item can be named by most reserved words, even with no AS. SELECT is left out here, so that a
/// missing semicolon is an error.
#[rustfmt::skip]
pub(crate) fn is_bare_label(word: &str) -> bool {
    !matches!(
        word,
        "array" | "as" | "char" | "character" | "create" | "day" | "except" | "fetch" | "filter" | "for"
        | "from" | "grant" | "group" | "having" | "hour" | "intersect" | "into" | "isnull" | "limit"
        | "minute" | "month" | "notnull" | "offset" | "on" | "order" | "over" | "overlaps" | "precision"
        | "returning" | "second" | "select" | "to" | "union" | "varying" | "where" | "window" | "with"
        | "within" | "without" | "year"
    )
}

#[rustfmt::skip]
pub(crate) fn is_niladic(word: &str) -> bool {
    matches!(
        word,
        "current_catalog" | "current_date" | "current_role" | "current_schema" | "current_time"
        | "current_timestamp" | "current_user" | "localtime" | "localtimestamp" | "session_user"
        | "system_user" | "user"
    )
}

/// The common built-in types. They win over a table of the same name.
#[rustfmt::skip]
pub(crate) fn is_scalar_type(word: &str) -> bool {
    matches!(
        word,
        "bigint" | "bit" | "bool" | "boolean" | "bpchar" | "bytea" | "char" | "character" | "cidr" | "date" | "daterange"
        | "decimal" | "double" | "event_trigger" | "float" | "float4" | "float8" | "inet" | "int" | "int2" | "int4" | "int4range"
        | "int8" | "int8range" | "integer" | "interval" | "json" | "jsonb" | "macaddr" | "money" | "name" | "numeric" | "numrange"
        | "oid" | "point" | "real" | "refcursor" | "regclass" | "smallint" | "text" | "time" | "timestamp" | "timestamptz" | "timetz"
        | "trigger" | "tsquery" | "tsrange" | "tstzrange" | "tsvector" | "uuid" | "varbit" | "varchar" | "void" | "xml"
    )
}
