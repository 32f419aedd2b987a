//! The operands and operators that are StarRocks' own.

use dialect_common::dialect::Operator;
use dialect_common::lex::Kind;
use dialect_common::parse::CallSyntax;
use dialect_common::parse::Follows::{Nothing, Type, Value};
use dialect_common::source::Source;
use dialect_common::syntax::Expr;
use dialect_common::{Parsed, Reader};
use lineage_core::span::Place;
use sqlparser::dialect::Precedence;

use crate::keywords;

pub(crate) fn operand(reader: &mut Reader) -> Parsed<Option<Expr>> {
    let (source, place) = (reader.source(), reader.place());
    // An arrow before a string is JSON access, and any other is a lambda.
    let arrow = source.closing(place) + 1;
    if source.word(arrow) == "->"
        && (source.kind(arrow + 1) != Kind::String
            || (reader.peek() == "(" && reader.ahead(2) == ","))
        && reader.peek() != "["
    {
        let parameters = if reader.peek() == "(" {
            reader.group(Reader::ident)?
        } else {
            vec![reader.ident()?]
        };
        reader.advance();
        return Ok(Some(Expr::Lambda(parameters, Box::new(reader.expr()?))));
    }
    Ok(Some(match (reader.peek(), reader.ahead(1)) {
        ("datetime", _) if reader.kind_ahead(1) == Kind::String => reader.constant(2)?,
        // `x"AB"` is a binary string, and `x "AB"` a column with an alias.
        ("x", _) if reader.kind_ahead(1) == Kind::String && source.is_adjacent(place + 1) => {
            reader.constant(2)?
        }
        ("[", _) => reader.array()?,
        // ODBC's `{fn f(a)}`.
        ("{", "fn") if reader.ahead(3) == "(" => {
            reader.advance_to(place + 2);
            let call = reader.expr()?;
            reader.expect("}").map(|()| call)?
        }
        ("{", _) | ("map", "{") => map(reader)?,
        ("array" | "map", "<") => {
            let Some(end) = reader
                .type_end(place)
                .filter(|&end| matches!(source.word(end), "[" | "{"))
            else {
                return Ok(None);
            };
            reader.advance_to(end);
            if reader.peek() == "[" {
                reader.array()?
            } else {
                map(reader)?
            }
        }
        ("interval", _) if has_unit(reader) => reader.interval_of_expression()?,
        ("binary", next)
            if next == "(" || (reader.kind_ahead(1) != Kind::Symbol && starts_operand(next)) =>
        {
            reader.prefixed(1, Precedence::MulDivModOp)?
        }
        _ => return Ok(None),
    }))
}

pub(crate) fn operator(source: &Source, place: Place) -> Option<Operator> {
    let is_match = |word| matches!(word, "match" | "match_any" | "match_all");
    // None of these words is reserved, so each may also be an alias.
    let has_operand = !matches!(source.word(place + 1), "" | "," | ")" | "from");
    Some(match source.word(place) {
        "div" | "mod" if has_operand => Operator::infix(1, Precedence::MulDivModOp),
        "bitshiftleft" | "bitshiftright" | "bitshiftrightlogical" => {
            Operator::infix(1, Precedence::PgOther)
        }
        word if is_match(word) && has_operand => Operator::infix(1, Precedence::Like),
        "not" if is_match(source.word(place + 1)) => Operator::infix(2, Precedence::Like),
        _ => return None,
    })
}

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
fn has_unit(reader: &Reader) -> bool {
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
    let source = reader.source();
    let mut words = source
        .outside_brackets(reader.place() + 1)
        .map(|place| source.word(place))
        .take_while(|word| !matches!(*word, "" | "," | ")" | "from" | "as" | "interval"));
    words.next().is_some_and(|first| {
        starts_operand(first) && !first.starts_with(['=', '<', '>', '*', '/', '%'])
    }) && words.any(|word| UNITS.contains(&word.trim_end_matches('s')))
}

fn starts_operand(word: &str) -> bool {
    matches!(
        word,
        "case" | "convert" | "if" | "left" | "null" | "replace" | "right"
    ) || !(word.is_empty() || keywords::is_reserved(word))
}

/// `map{a: b}`.
fn map(reader: &mut Reader) -> Parsed<Expr> {
    reader.eat("map");
    reader.advance();
    let mut operands = Vec::new();
    while reader.peek() != "}" {
        operands.push(reader.expr()?);
        reader.expect(":")?;
        operands.push(reader.expr()?);
        if !reader.eat(",") {
            break;
        }
    }
    reader.expect("}").map(|()| Expr::Operation(operands))
}
