//! The hints and clauses that StarRocks adds to standard statements.

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{Destination, Expr, Insert};
use dialect_common::{Parsed, Parser};

/// Words that are not reserved, but are no alias here.
pub(crate) fn starts_clause(parser: &Parser) -> bool {
    let next = parser.ahead(1);
    match parser.peek() {
        "minus" | "except" => matches!(next, "select" | "(" | "all" | "distinct" | "with"),
        "qualify" => {
            parser.kind_ahead(1) != TokenKind::Symbol
                && !parser.ahead(2).is_empty()
                && (parser.ahead(2) == "(" || !parser.dialect().is_reserved(next))
        }
        "pivot" => next == "(" && parser.ahead(3) == "(",
        "asof" => matches!(next, "join" | "left" | "inner"),
        _ => false,
    }
}

/// The hints after `keyword`. Returns the expressions among them.
pub(crate) fn hints(keyword: &str, parser: &mut Parser) -> Parsed<Vec<Expr>> {
    let mut values = Vec::new();
    while parser.eat("/*+") {
        while !parser.eat("*/") {
            match parser.peek() {
                "" => return parser.expected("`*/`"),
                "set_user_variable" => {
                    parser.advance();
                    values.extend(parser.group(user_variable)?);
                }
                _ => parser.skip(),
            }
        }
    }
    // After DISTINCT, brackets that no operand follows are an array.
    let after = parser.source().closing(parser.place()) + 1;
    let is_hint = match keyword {
        "join" | "with" | "over" => true,
        "distinct" => {
            parser.source().kind(after).is_name() && parser.source().word(after) != "order"
        }
        _ => false,
    };
    if is_hint && parser.peek() == "[" {
        // `[skew|t.k(1, 2)]` names a column.
        if parser.ahead(2) == "|" {
            parser.advance_by(3);
            values.push(Expr::Name(parser.name()?));
        }
        parser.advance_to(after);
    }
    if keyword == "insert" {
        parser.eat("overwrite");
    }
    Ok(values)
}

/// `INTO OUTFILE "path" FORMAT AS CSV PROPERTIES (...)`.
pub(crate) fn outfile(parser: &mut Parser) -> Parsed<Destination> {
    parser.expect("outfile")?;
    let path = parser.string()?;
    if parser.eat_all("format as") {
        parser.advance();
    }
    parser.after("properties", properties)?;
    Ok(Destination::File(path))
}

pub(crate) fn insert_options(parser: &mut Parser, insert: &mut Insert) -> Parsed<()> {
    loop {
        if parser.is_at("partition (") && parser.ahead(3) == "=" {
            parser.advance();
            insert.static_columns = parser.group(|parser| {
                let column = parser.ident()?;
                parser.skip_until(&[","]).map(|()| column)
            })?;
        }
        insert.table.add_options(crate::tables::options(parser)?);
        if parser.is_at("with label") && !matches!(parser.ahead(2), "as" | "(") {
            parser.advance_by(3);
        } else if parser.eat_all("by name") {
            insert.by_name = true;
        } else if parser.after("properties", properties)?.is_none() {
            return Ok(());
        }
    }
}

/// `("key" = "value", ...)`.
pub(crate) fn properties(parser: &mut Parser) -> Parsed<Vec<(String, String)>> {
    parser.group(|parser| {
        let key = parser.string()?;
        parser.expect("=")?;
        Ok((key, parser.string()?))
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
fn user_variable(parser: &mut Parser) -> Parsed<Expr> {
    if parser.kind() != TokenKind::Variable {
        return parser.expected("a variable");
    }
    let variable = parser.advance();
    parser.expect("=")?;
    Ok(Expr::Assign(variable, Box::new(parser.expr()?)))
}
