//! The operands and operators that are StarRocks' own.

use dialect_common::lex::TokenKind;
use dialect_common::parse::CallSyntax;
use dialect_common::parse::Follows::{Nothing, Type, Value};
use dialect_common::parse::{Precedence, WordOperator};
use dialect_common::source::Source;
use dialect_common::syntax::{Expr, InfixKind};
use dialect_common::{Parsed, Parser};
use lineage_core::span::TokenIndex;

use crate::keywords;

/// The operand at hand, if it has a form that standard SQL lacks.
pub(crate) fn operand(parser: &mut Parser) -> Parsed<Option<Expr>> {
    if is_at_lambda(parser) {
        return lambda(parser).map(Some);
    }
    let string_follows = || parser.kind_ahead(1) == TokenKind::String;
    Ok(Some(match (parser.peek(), parser.ahead(1)) {
        ("datetime", _) if string_follows() => {
            let data_type = parser.data_type()?;
            Expr::Cast(Box::new(Expr::Literal(parser.advance())), data_type)
        }
        // `x"AB"` is a binary string, and `x "AB"` a column with an alias.
        ("x", _) if string_follows() && parser.source().is_adjacent(parser.place() + 1) => {
            parser.advance();
            Expr::Literal(parser.advance())
        }
        ("[", _) => parser.array()?,
        // ODBC's `{fn f(a)}`.
        ("{", "fn") if parser.ahead(3) == "(" => {
            parser.advance_by(2);
            let call = parser.expr()?;
            parser.expect("}")?;
            call
        }
        ("{", "d" | "t" | "ts") if parser.kind_ahead(2) == TokenKind::String => return Ok(None),
        ("{", _) | ("map", "{") => map(parser)?,
        ("array" | "map", "<") => return typed_collection(parser),
        ("interval", _) if has_unit(parser) => parser.interval_of_expression()?,
        // BINARY is not reserved, so it is a column unless an operand follows it.
        ("binary", next)
            if next == "("
                || (parser.kind_ahead(1) != TokenKind::Symbol && starts_operand(next)) =>
        {
            parser.prefixed(1, Precedence::Product)?
        }
        _ => return Ok(None),
    }))
}

/// `x -> x + 1` is a lambda, and `j -> 'key'` is JSON access. So is `(j) -> 'key'`, but not `(x, y) -> 'a'`.
fn is_at_lambda(parser: &Parser) -> bool {
    let source = parser.source();
    let arrow = source.closing(parser.place()) + 1;
    if source.word(arrow) != "->" || parser.peek() == "[" {
        return false;
    }
    let has_several_parameters = parser.peek() == "(" && parser.ahead(2) == ",";
    has_several_parameters || source.kind(arrow + 1) != TokenKind::String
}

fn lambda(parser: &mut Parser) -> Parsed<Expr> {
    let parameters = match parser.peek() {
        "(" => parser.group(Parser::ident)?,
        _ => vec![parser.ident()?],
    };
    parser.advance();
    Ok(Expr::Lambda(parameters, Box::new(parser.expr()?)))
}

/// `ARRAY<INT>[1, 2]` or `MAP<INT, INT>{1: 2}`, and not the comparison `map < 1`.
fn typed_collection(parser: &mut Parser) -> Parsed<Option<Expr>> {
    let Some(end) = parser.type_end(parser.place()) else {
        return Ok(None);
    };
    let read = match parser.source().word(end) {
        "[" => Parser::array,
        "{" => map,
        _ => return Ok(None),
    };
    parser.advance_to(end);
    read(parser).map(Some)
}

/// The operator at `place`, if it is made of words that standard SQL lacks.
pub(crate) fn operator(source: &Source, place: TokenIndex) -> Option<WordOperator> {
    let is_match = |word| matches!(word, "match" | "match_any" | "match_all");
    // None of these words is reserved, so each may also be an alias.
    let has_operand = !matches!(source.word(place + 1), "" | "," | ")" | "from");
    Some(match source.word(place) {
        "div" if has_operand => {
            WordOperator::infix(1, Precedence::Product, InfixKind::IntegerDivide)
        }
        "mod" if has_operand => WordOperator::infix(1, Precedence::Product, InfixKind::Modulo),
        "bitshiftleft" => WordOperator::infix(1, Precedence::OtherSymbol, InfixKind::ShiftLeft),
        "bitshiftright" => WordOperator::infix(1, Precedence::OtherSymbol, InfixKind::ShiftRight),
        "bitshiftrightlogical" => WordOperator::infix(1, Precedence::OtherSymbol, InfixKind::Other),
        word if is_match(word) && has_operand => {
            WordOperator::infix(1, Precedence::Like, InfixKind::Other)
        }
        "not" if is_match(source.word(place + 1)) => {
            WordOperator::infix(2, Precedence::Like, InfixKind::Other)
        }
        _ => return None,
    })
}

/// The keywords among the arguments of the function `name`.
pub(crate) fn call_syntax(name: &str) -> Option<&'static CallSyntax> {
    const CONVERT: CallSyntax = CallSyntax::trailing(&[(",", Type)]);
    const GROUP_CONCAT: CallSyntax = CallSyntax::trailing(&[("separator", Value)]);
    const SLICE: CallSyntax = CallSyntax::trailing(&[(", floor", Nothing), (", ceil", Nothing)]);
    const SERIES: CallSyntax = CallSyntax {
        starts_with_unit: false,
        leading: &[("start =", Value), ("end =", Value), ("step =", Value)],
        trailing: &[
            (", start =", Value),
            (", end =", Value),
            (", step =", Value),
        ],
    };
    Some(match name {
        "generate_series" => &SERIES,
        "convert" => &CONVERT,
        "group_concat" => &GROUP_CONCAT,
        "time_slice" | "date_slice" => &SLICE,
        "timestampadd" | "timestampdiff" => &CallSyntax::UNIT_FIRST,
        _ => return None,
    })
}

/// INTERVAL is not reserved, so it is a column unless an expression and a unit follow it.
fn has_unit(parser: &Parser) -> bool {
    const UNITS: [&str; 10] = [
        "year",
        "quarter",
        "month",
        "week",
        "day",
        "hour",
        "minute",
        "second",
        "millisecond",
        "microsecond",
    ];
    let source = parser.source();
    let mut words = source
        .outside_brackets(parser.place() + 1)
        .map(|place| source.word(place))
        .take_while(|word| !matches!(*word, "" | "," | ")" | "from" | "as" | "interval"));
    words.next().is_some_and(|first| {
        starts_operand(first) && !first.starts_with(['=', '<', '>', '*', '/', '%'])
    }) && words.any(|word| UNITS.contains(&word.trim_end_matches('s')))
}

/// Whether an expression can start with `word`, as it can with a name and with a few reserved words.
fn starts_operand(word: &str) -> bool {
    matches!(
        word,
        "case" | "convert" | "if" | "left" | "null" | "replace" | "right"
    ) || !(word.is_empty() || keywords::is_reserved(word))
}

/// `map{a: b}`.
fn map(parser: &mut Parser) -> Parsed<Expr> {
    parser.eat("map");
    parser.advance();
    let mut operands = Vec::new();
    while parser.peek() != "}" {
        operands.push(parser.expr()?);
        parser.expect(":")?;
        operands.push(parser.expr()?);
        if !parser.eat(",") {
            break;
        }
    }
    parser.expect("}")?;
    Ok(Expr::Map(operands))
}
