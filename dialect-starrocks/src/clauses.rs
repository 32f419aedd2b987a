//! The hints and clauses that StarRocks adds to standard statements.

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{Destination, Expr, Insert};
use dialect_common::{Parsed, Parser};

/// Whether the word at hand starts a clause, though it is not reserved and could be an alias: `t MINUS SELECT ...`.
pub(crate) fn starts_clause(parser: &Parser) -> bool {
    let next = parser.ahead(1);
    match parser.peek() {
        "minus" | "except" => matches!(next, "select" | "(" | "all" | "distinct" | "with"),
        // In `FROM t qualify QUALIFY rank() ...`, the first is an alias.
        "qualify" if next == "qualify" && parser.kind_ahead(2).is_name() => false,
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

/// Reads the hints that may follow `keyword`, and returns the expressions among them.
pub(crate) fn hints(keyword: &str, parser: &mut Parser) -> Parsed<Vec<Expr>> {
    let mut values = Vec::new();
    while parser.eat("/*+") {
        comment_hint(parser, &mut values)?;
    }
    if is_at_bracket_hint(keyword, parser) {
        values.extend(bracket_hint(parser)?);
    }
    if keyword == "insert" {
        parser.eat("overwrite");
    }
    Ok(values)
}

/// Reads the rest of `/*+ SET_USER_VARIABLE(@a = 1) ... */`, and adds its assignments to `values`.
fn comment_hint(parser: &mut Parser, values: &mut Vec<Expr>) -> Parsed<()> {
    while !parser.eat("*/") {
        if parser.is_at_end() {
            return parser.expected("`*/`");
        }
        if parser.eat("set_user_variable") {
            values.extend(parser.group(user_variable)?);
        } else {
            parser.skip();
        }
    }
    Ok(())
}

/// Whether a hint such as that of `JOIN [broadcast] t` is at hand.
fn is_at_bracket_hint(keyword: &str, parser: &Parser) -> bool {
    if parser.peek() != "[" {
        return false;
    }
    let source = parser.source();
    let after = source.closing(parser.place()) + 1;
    match keyword {
        "join" | "with" | "over" => true,
        // `count(DISTINCT [skew] a)` has a hint, and `count(DISTINCT [a])` an array.
        "distinct" => source.kind(after).is_name() && source.word(after) != "order",
        _ => false,
    }
}

/// Reads a hint in brackets, and returns the column of `[skew|t.k(1, 2)]`.
fn bracket_hint(parser: &mut Parser) -> Parsed<Option<Expr>> {
    let after = parser.source().closing(parser.place()) + 1;
    let mut column = None;
    if parser.ahead(2) == "|" {
        parser.advance_by(3);
        column = Some(Expr::Name(parser.name()?));
    }
    parser.advance_to(after);
    Ok(column)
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

/// `PARTITION (k = 1)`, `PARTITION (p)`, `WITH LABEL l`, `BY NAME` and `PROPERTIES (...)`, in any order.
pub(crate) fn insert_options(parser: &mut Parser, insert: &mut Insert) -> Parsed<()> {
    loop {
        if parser.is_at("partition (") && parser.ahead(3) == "=" {
            parser.advance();
            insert.static_columns = parser.group(|parser| {
                let column = parser.ident()?;
                parser.skip_until(&[","])?;
                Ok(column)
            })?;
        }
        insert.table.add_options(crate::tables::options(parser)?);
        // `WITH label AS (...)` starts the query.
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
