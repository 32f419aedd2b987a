//! What a dialect says of the functions and operators that take fields out of a value, or pack them into one.

/// What a built-in function does with the fields of its arguments. One that has no such entry mixes them all, so that
/// any key of its result has all their sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldUse {
    /// Its result is one of its arguments, or has the fields of them all: `coalesce`, `json_merge_patch`.
    Any,
    /// The same, but it may gather values into arrays: `json_merge_preserve`.
    Merges,
    /// Its result is its first argument, or some of that: `max`, `lag`, `jsonb_strip_nulls`.
    First,
    /// It gives its first argument as a string, which can be read as JSON again: `json_unquote`.
    ToText,
    /// It makes JSON of its first argument: `to_jsonb`.
    ToJson,
    /// It makes an array of its arguments: `array_agg`, `json_array`.
    Array(Container),
    /// It gives the elements of its arguments: `unnest`, `jsonb_array_elements`.
    Elements,
    /// Its arguments are keys and values by turns: `jsonb_build_object`, `map`.
    Object(Container),
    /// Its arguments are the names and values of a row's fields by turns: `named_struct`.
    NamedRow,
    /// Its arguments are the fields of a row, whose names are this word and a number: `struct`.
    Row(&'static str),
    /// It makes rows whose fields are the keys of its arguments: `jsonb_to_recordset`.
    Record,
    /// It takes the part of its first argument that the others lead to: `jsonb_extract_path`.
    TakesKeys,
    /// It takes the part of its first argument at the JSON path in its second: `json_value`.
    TakesPath,
    /// It makes an array of all that the path matches: `jsonb_path_query_array`.
    TakesMatches,
    /// As [`FieldUse::TakesPath`], for each further argument: `json_extract`.
    TakesPaths,
    /// As [`FieldUse::TakesPath`], but it computes something else from that part: `json_length`.
    ReadsPath,
    /// After the document, it takes a path and a value that replaces what is there: `jsonb_set`, `json_set`.
    Sets(PathSyntax),
    /// The same, but what is there may stay: `json_insert`.
    Inserts(PathSyntax),
    /// After the document, it takes the JSON paths to remove: `json_remove`.
    Removes,
    /// It makes an array of what a lambda gives for the elements of its other arguments: `array_map`.
    Maps,
    /// It gives those elements of an array, or in that order, that a lambda picks: `array_filter`.
    Picks,
}

/// What an array or an object is made as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// JSON, in which a row becomes an object.
    Json,
    /// A type of SQL, in which a row stays one.
    Typed,
}

/// How a string says where a part of a document is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathSyntax {
    /// It is one key: `'a'`.
    Key,
    /// It is an array of keys: `'{a,b}'` or `ARRAY['a', 'b']`.
    Keys,
    /// It is a JSON path: `'$.a[0].b'`.
    JsonPath,
}
