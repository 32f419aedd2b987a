//! Keywords.

/// The reserved words that shape a statement. Those that only name a type or a function are read as names.
#[rustfmt::skip]
pub(crate) fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "all" | "alter" | "analyze" | "and" | "as" | "asc" | "between" | "by" | "case" | "check"
        | "collate" | "column" | "convert" | "create" | "cross" | "current_date" | "current_role"
        | "current_time" | "current_timestamp" | "current_user" | "default" | "delete" | "desc" | "describe"
        | "distinct" | "div" | "drop" | "dual" | "else" | "exists" | "explain" | "false" | "for" | "force"
        | "from" | "full" | "grant" | "group" | "having" | "if" | "ignore" | "in" | "index" | "infile"
        | "inner" | "insert" | "intersect" | "into" | "is" | "join" | "key" | "keys" | "kill" | "lateral"
        | "left" | "like" | "limit" | "load" | "localtime" | "localtimestamp" | "not" | "null" | "on" | "or"
        | "order" | "outer" | "outfile" | "over" | "partition" | "primary" | "regexp" | "rename" | "replace"
        | "revoke" | "right" | "rlike" | "select" | "set" | "show" | "table" | "then" | "to" | "true"
        | "union" | "unique" | "update" | "use" | "using" | "values" | "when" | "where" | "with" | "xor"
    )
}

#[rustfmt::skip]
pub(crate) fn is_niladic(word: &str) -> bool {
    matches!(
        word,
        "current_date" | "current_group" | "current_role" | "current_time" | "current_timestamp"
        | "current_user" | "current_warehouse" | "localtime" | "localtimestamp"
    )
}
