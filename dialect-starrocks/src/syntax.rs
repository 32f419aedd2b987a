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

pub(crate) fn operand(reader: &mut Reader) -> Parsed<Option<Expr>> {
    let (source, place) = (reader.source(), reader.place());
    // An arrow before a string is JSON access, and any other is a lambda.
    let arrow = source.closing(place) + 1;
    if source.word(arrow) == "->"
        && (source.kind(arrow + 1) != Kind::String || (reader.peek() == "(" && reader.ahead(2) == ","))
        && reader.peek() != "["
    {
        let parameters =
            if reader.peek() == "(" { reader.group(Reader::ident)? } else { vec![reader.ident()?] };
        reader.advance();
        return Ok(Some(Expr::Lambda(parameters, Box::new(reader.expr()?))));
    }
    Ok(Some(match (reader.peek(), reader.ahead(1)) {
        ("datetime", _) if reader.kind_ahead(1) == Kind::String => reader.constant(2)?,
        ("[", _) => reader.array()?,
        ("{", _) | ("map", "{") => map(reader)?,
        ("array" | "map", "<") => {
            let Some(end) = reader.type_end(place).filter(|&end| matches!(source.word(end), "[" | "{"))
            else {
                return Ok(None);
            };
            reader.advance_to(end);
            if reader.peek() == "[" { reader.array()? } else { map(reader)? }
        }
        ("interval", next)
            if reader.kind_ahead(1) != Kind::Symbol && !matches!(next, "" | "from" | "as")
                || matches!(next, "(" | "-" | "+") =>
        {
            reader.interval_of_expression()?
        }
        ("binary", _) if matches!(reader.kind_ahead(1), Kind::String | Kind::QuotedName) => {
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
        "bitshiftleft" | "bitshiftright" | "bitshiftrightlogical" => Operator::infix(1, Precedence::PgOther),
        word if is_match(word) && has_operand => Operator::infix(1, Precedence::Like),
        "not" if is_match(source.word(place + 1)) => Operator::infix(2, Precedence::Like),
        _ => return None,
    })
}

pub(crate) fn call_syntax(name: &str) -> Option<&'static CallSyntax> {
    const CONVERT: CallSyntax = CallSyntax::trailing(&[(",", Type)]);
    const GROUP_CONCAT: CallSyntax = CallSyntax::trailing(&[("separator", Value)]);
    const SLICE: CallSyntax = CallSyntax::trailing(&[(", floor", Nothing), (", ceil", Nothing)]);
    Some(match name {
        "convert" => &CONVERT,
        "group_concat" => &GROUP_CONCAT,
        "time_slice" | "date_slice" => &SLICE,
        "timestampadd" | "timestampdiff" => &CallSyntax::UNIT_FIRST,
        _ => return None,
    })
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
