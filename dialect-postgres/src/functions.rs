//! Built-in functions. `built_ins.sql` lists them from a server.

use std::collections::HashMap;
use std::sync::LazyLock;

use dialect_common::dialect::{Function, FunctionClass, FunctionColumns};

static BUILT_INS: LazyLock<HashMap<&str, Function>> =
    LazyLock::new(|| include_str!("built_ins.txt").lines().flat_map(parse).collect());

pub(crate) fn built_in(name: &str) -> Option<Function> {
    match name {
        "unnest" => Some(Function::rows(FunctionColumns::PerArgument)),
        "json_populate_recordset" | "jsonb_populate_recordset" => {
            Some(Function::rows(FunctionColumns::OfFirstArgument))
        }
        "json_populate_record" | "jsonb_populate_record" => {
            Some(Function { columns: FunctionColumns::OfFirstArgument, ..Function::SCALAR })
        }
        // These are syntax, so the server's catalog does not list them.
        "json_arrayagg" | "json_objectagg" => Some(Function::AGGREGATE),
        "coalesce" | "nullif" | "greatest" | "least" | "grouping" | "trim" | "json" | "json_array"
        | "json_exists" | "json_query" | "json_scalar" | "json_serialize" | "json_value" | "merge_action"
        | "xmlattributes" | "xmlconcat" | "xmlelement" | "xmlforest" | "xmlnamespaces" | "xmlparse"
        | "xmlpi" | "xmlroot" | "xmlserialize" | "any" | "all" | "some" => Some(Function::SCALAR),
        _ => BUILT_INS.get(name).copied().or(crate::keywords::is_niladic(name).then_some(Function::SCALAR)),
    }
}

fn parse(line: &'static str) -> impl Iterator<Item = (&'static str, Function)> {
    let mut fields = line.split('|');
    let [class, _volatility, names, columns] = std::array::from_fn(|_| fields.next().unwrap_or_default());
    let class = match class {
        "aggregate" => FunctionClass::Aggregate,
        "rows" => FunctionClass::SetReturning,
        _ => FunctionClass::Scalar,
    };
    let columns = match columns {
        "-" => FunctionColumns::One,
        "?" => FunctionColumns::Unknown,
        names => FunctionColumns::Named(names),
    };
    names.split(' ').map(move |name| (name, Function { class, columns }))
}
