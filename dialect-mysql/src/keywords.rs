//! Keywords.

/// As `information_schema.keywords` lists them, less those such as RANK that MySQL 5.7 and MariaDB take for names.
#[rustfmt::skip]
pub(crate) fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "accessible" | "add" | "all" | "alter" | "analyze" | "and" | "as" | "asc" | "asensitive" | "before"
        | "between" | "bigint" | "binary" | "blob" | "both" | "by" | "call" | "cascade" | "case" | "change"
        | "char" | "character" | "check" | "collate" | "column" | "condition" | "constraint" | "continue"
        | "convert" | "create" | "cross" | "current_date" | "current_time" | "current_timestamp"
        | "current_user" | "cursor" | "database" | "databases" | "day_hour" | "day_microsecond"
        | "day_minute" | "day_second" | "dec" | "decimal" | "declare" | "default" | "delayed" | "delete"
        | "desc" | "describe" | "deterministic" | "distinct" | "distinctrow" | "div" | "double" | "drop"
        | "dual" | "each" | "else" | "elseif" | "enclosed" | "escaped" | "except" | "exists" | "exit"
        | "explain" | "false" | "fetch" | "float" | "float4" | "float8" | "for" | "force" | "foreign"
        | "from" | "fulltext" | "generated" | "get" | "grant" | "group" | "having" | "high_priority"
        | "hour_microsecond" | "hour_minute" | "hour_second" | "if" | "ignore" | "in" | "index" | "infile"
        | "inner" | "inout" | "insensitive" | "insert" | "int" | "int1" | "int2" | "int3" | "int4" | "int8"
        | "integer" | "intersect" | "interval" | "into" | "io_after_gtids" | "io_before_gtids" | "is"
        | "iterate" | "join" | "key" | "keys" | "kill" | "lateral" | "leading" | "leave" | "left" | "like"
        | "limit" | "linear" | "lines" | "load" | "localtime" | "localtimestamp" | "lock" | "long"
        | "longblob" | "longtext" | "loop" | "low_priority" | "match" | "maxvalue" | "mediumblob"
        | "mediumint" | "mediumtext" | "middleint" | "minute_microsecond" | "minute_second" | "mod"
        | "modifies" | "natural" | "no_write_to_binlog" | "not" | "null" | "numeric" | "on" | "optimize"
        | "optimizer_costs" | "option" | "optionally" | "or" | "order" | "out" | "outer" | "outfile" | "over"
        | "partition" | "precision" | "primary" | "procedure" | "purge" | "range" | "read" | "read_write"
        | "reads" | "real" | "references" | "regexp" | "release" | "rename" | "repeat" | "replace"
        | "require" | "resignal" | "restrict" | "return" | "revoke" | "right" | "rlike" | "schema"
        | "schemas" | "second_microsecond" | "select" | "sensitive" | "separator" | "set" | "show" | "signal"
        | "smallint" | "spatial" | "specific" | "sql" | "sql_big_result" | "sql_calc_found_rows"
        | "sql_small_result" | "sqlexception" | "sqlstate" | "sqlwarning" | "ssl" | "starting" | "stored"
        | "straight_join" | "table" | "terminated" | "then" | "tinyblob" | "tinyint" | "tinytext" | "to"
        | "trailing" | "trigger" | "true" | "undo" | "union" | "unique" | "unlock" | "unsigned" | "update"
        | "usage" | "use" | "using" | "utc_date" | "utc_time" | "utc_timestamp" | "values" | "varbinary"
        | "varchar" | "varcharacter" | "varying" | "virtual" | "when" | "where" | "while" | "window" | "with"
        | "write" | "xor" | "year_month" | "zerofill"
    )
}

#[rustfmt::skip]
pub(crate) fn is_niladic(word: &str) -> bool {
    matches!(
        word,
        "current_date" | "current_time" | "current_timestamp" | "current_user" | "localtime"
        | "localtimestamp" | "utc_date" | "utc_time" | "utc_timestamp"
    )
}

/// The first words of the types of MySQL and MariaDB, with their synonyms. Users can define no others.
pub(crate) const TYPES: &str = "\
    int integer bigint smallint tinyint mediumint middleint int1 int2 int3 int4 int8 serial bit bool boolean decimal \
    dec numeric fixed number float float4 float8 double real varchar char character varcharacter varchar2 national \
    nchar nvarchar binary varbinary raw text tinytext mediumtext longtext clob long blob tinyblob mediumblob longblob \
    enum set json date datetime time timestamp year sql_tsi_year geometry point linestring polygon multipoint \
    multilinestring multipolygon geometrycollection geomcollection vector uuid inet4 inet6 xmltype mariadb_schema";
