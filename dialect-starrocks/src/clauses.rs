//! The hints and clauses that StarRocks adds to standard statements.

use dialect_common::lex::Kind;
use dialect_common::syntax::{Destination, Expr, Insert};
use dialect_common::{Parsed, Reader};

/// Words that are not reserved, but are no alias here.
pub(crate) fn starts_clause(reader: &Reader) -> bool {
    let next = reader.ahead(1);
    match reader.peek() {
        "minus" | "except" => matches!(next, "select" | "(" | "all" | "distinct" | "with"),
        "qualify" => {
            reader.kind_ahead(1) != Kind::Symbol
                && !reader.ahead(2).is_empty()
                && (reader.ahead(2) == "(" || !reader.dialect().is_reserved(next))
        }
        "pivot" => next == "(" && reader.ahead(3) == "(",
        "asof" => matches!(next, "join" | "left" | "inner"),
        _ => false,
    }
}

/// The hints after `keyword`. Returns the expressions among them.
pub(crate) fn hints(keyword: &str, reader: &mut Reader) -> Parsed<Vec<Expr>> {
    let mut values = Vec::new();
    while reader.eat("/*+") {
        while !reader.eat("*/") {
            match reader.peek() {
                "" => return reader.expected("`*/`"),
                "set_user_variable" => {
                    reader.advance();
                    values.extend(reader.group(user_variable)?);
                }
                _ => reader.skip(),
            }
        }
    }
    // After DISTINCT, brackets that no operand follows are an array.
    let after = reader.source().closing(reader.place()) + 1;
    let is_hint = match keyword {
        "join" | "with" | "over" => true,
        "distinct" => {
            matches!(reader.source().kind(after), Kind::Word | Kind::QuotedName)
                && reader.source().word(after) != "order"
        }
        _ => false,
    };
    if is_hint && reader.peek() == "[" {
        // `[skew|t.k(1, 2)]` names a column.
        if reader.ahead(2) == "|" {
            reader.advance_to(reader.place() + 3);
            values.push(Expr::Name(reader.name()?));
        }
        reader.advance_to(after);
    }
    if keyword == "insert" {
        reader.eat("overwrite");
    }
    Ok(values)
}

/// `INTO OUTFILE "path" FORMAT AS CSV PROPERTIES (...)`.
pub(crate) fn outfile(reader: &mut Reader) -> Parsed<Destination> {
    reader.expect("outfile")?;
    let path = reader.string()?;
    if reader.eat_all("format as") {
        reader.advance();
    }
    reader.after("properties", properties)?;
    Ok(Destination::File(path))
}

pub(crate) fn insert_options(reader: &mut Reader, insert: &mut Insert) -> Parsed<()> {
    loop {
        if reader.is_at("partition (") && reader.ahead(3) == "=" {
            reader.advance();
            insert.static_columns = reader.group(|reader| {
                let column = reader.ident()?;
                reader.skip_until(&[","]).map(|()| column)
            })?;
        }
        crate::tables::options(reader)?;
        if reader.is_at("with label") && !matches!(reader.ahead(2), "as" | "(") {
            reader.advance_to(reader.place() + 3);
        } else if reader.eat_all("by name") {
            insert.by_name = true;
        } else if reader.after("properties", properties)?.is_none() {
            return Ok(());
        }
    }
}

/// `("key" = "value", ...)`.
pub(crate) fn properties(reader: &mut Reader) -> Parsed<Vec<(String, String)>> {
    reader.group(|reader| {
        let key = reader.string()?;
        reader.expect("=")?;
        Ok((key, reader.string()?))
    })
}

/// The value of the property `key`.
pub(crate) fn property(properties: Vec<(String, String)>, key: &str) -> Option<String> {
    properties
        .into_iter()
        .find(|(other, _)| other.eq_ignore_ascii_case(key))
        .map(|(_, value)| value)
}

/// `@v = value`.
fn user_variable(reader: &mut Reader) -> Parsed<Expr> {
    if reader.kind() != Kind::Variable {
        return reader.expected("a variable");
    }
    let variable = reader.advance();
    reader.expect("=")?;
    Ok(Expr::Assign(variable, Box::new(reader.expr()?)))
}
