//! The operands and operators that are MySQL's own.

use dialect_common::lex::TokenKind;
use dialect_common::parse::CallSyntax;
use dialect_common::parse::Follows::{Name, Type, Value};
use dialect_common::parse::{Precedence, WordOperator};
use dialect_common::source::Source;
use dialect_common::syntax::{self, Call, Callee, Expr, InfixKind};
use dialect_common::{Parsed, Parser};
use lineage_core::span::TokenIndex;

/// The operand at hand, if it has a form that standard SQL lacks.
pub(crate) fn operand(parser: &mut Parser) -> Parsed<Option<Expr>> {
    let source = parser.source();
    let place = parser.place();
    Ok(Some(match (parser.peek(), parser.ahead(1)) {
        // The server drops a unary plus, so `SELECT +a` gives the column a.
        ("+", _) => {
            parser.advance();
            parser.tighter_than(Precedence::Product)?
        }
        ("binary", _) => parser.prefixed(1, Precedence::Product)?,
        // The function `INTERVAL(a, 1, 2)`, and not `INTERVAL (a + 1) DAY`.
        ("interval", "(") if source.has_comma(place + 1) => return Ok(None),
        ("interval", _) => parser.interval_of_expression()?,
        ("values" | "value", "(") => proposed_value(parser)?,
        (".", ".") if is_elided_list(source, place) => {
            parser.advance_by(3);
            Expr::Parameter(place)
        }
        ("next" | "previous", "value") if parser.ahead(2) == "for" => sequence_value(parser)?,
        ("match", _) => full_text_match(parser)?,
        _ if is_at_introducer(parser) => {
            parser.advance();
            parser.string_literal()
        }
        _ => return Ok(None),
    }))
}

/// The operator at `place`, if it is made of words that standard SQL lacks.
pub(crate) fn operator(source: &Source, place: TokenIndex) -> Option<WordOperator> {
    Some(match source.word(place) {
        "div" => WordOperator::infix(1, Precedence::Product, InfixKind::IntegerDivide),
        "mod" => WordOperator::infix(1, Precedence::Product, InfixKind::Modulo),
        "sounds" if source.word(place + 1) == "like" => {
            WordOperator::infix(2, Precedence::Like, InfixKind::Other)
        }
        "member" if source.word(place + 1) == "of" => {
            WordOperator::infix(2, Precedence::Like, InfixKind::Other)
        }
        "member" if source.word(place + 1) == "(" => {
            WordOperator::infix(1, Precedence::Like, InfixKind::Other)
        }
        _ => return None,
    })
}

/// The keywords among the arguments of the function `name`.
pub(crate) fn call_syntax(name: &str) -> Option<&'static CallSyntax> {
    const USING: CallSyntax = CallSyntax::trailing(&[("using", Name)]);
    const CONVERT: CallSyntax = CallSyntax::trailing(&[("using", Name), (",", Type)]);
    const GROUP_CONCAT: CallSyntax =
        CallSyntax::trailing(&[("separator", Value), ("limit", Value)]);
    const AS_TYPE: CallSyntax = CallSyntax::trailing(&[("as", Type)]);
    Some(match name {
        "char" => &USING,
        "convert" => &CONVERT,
        "group_concat" => &GROUP_CONCAT,
        "weight_string" | "column_get" | "column_create" | "column_add" => &AS_TYPE,
        "timestampadd" | "timestampdiff" | "get_format" => &CallSyntax::UNIT_FIRST,
        _ => return None,
    })
}

/// MariaDB's `NEXT VALUE FOR s`, as a call with no arguments.
fn sequence_value(parser: &mut Parser) -> Parsed<Expr> {
    let start = parser.place();
    parser.advance_by(3);
    parser.name()?;
    let mut call = Call::new(Callee::Written(syntax::Name::single(start)));
    call.tokens = parser.since(start);
    Ok(Expr::Call(Box::new(call)))
}

/// `VALUES(a)`.
fn proposed_value(parser: &mut Parser) -> Parsed<Expr> {
    parser.advance_by(2);
    let column = parser.name()?;
    parser.close()?;
    Ok(Expr::Proposed(column))
}

/// Whether the dots at `dots` are those with which a statement's digest shortens a list: `IN (...)`, `LIMIT ?, ...`.
fn is_elided_list(source: &Source, dots: TokenIndex) -> bool {
    let before = |count: u32| source.word(dots.saturating_sub(count));
    let is_whole_list = before(1) == "(" && source.word(dots + 3) == ")";
    let is_rest_of_list = before(2) == "?" && before(1) == ",";
    source.word(dots + 2) == "." && (is_whole_list || is_rest_of_list)
}

/// `MATCH (a, b) AGAINST ('x' IN BOOLEAN MODE)`. It is a call, since its score depends on all the table's rows.
fn full_text_match(parser: &mut Parser) -> Parsed<Expr> {
    let start = parser.advance();
    let mut call = Call::new(Callee::Written(syntax::Name::single(start)));
    let column = |parser: &mut Parser| parser.name().map(Expr::Name);
    call.args = if parser.peek() == "(" {
        parser.group(column)?
    } else {
        parser.list(column)?
    };
    parser.expect("against (")?;
    call.args.push(parser.expr()?);
    parser.skip_until(&[])?;
    parser.close()?;
    call.tokens = parser.since(start);
    Ok(Expr::Call(Box::new(call)))
}

/// Whether `_utf8mb4 'text'` is at hand. With a name that is no character set, it is a column with an alias.
fn is_at_introducer(parser: &Parser) -> bool {
    parser
        .peek()
        .strip_prefix('_')
        .is_some_and(is_character_set)
        && matches!(parser.kind_ahead(1), TokenKind::String | TokenKind::Number)
}

fn is_character_set(name: &str) -> bool {
    const FAMILIES: [&str; 8] = ["utf", "latin", "cp", "gb", "euc", "koi8", "mac", "ucs"];
    FAMILIES.iter().any(|family| name.starts_with(family))
        || matches!(
            name,
            "binary"
                | "ascii"
                | "armscii8"
                | "big5"
                | "dec8"
                | "geostd8"
                | "greek"
                | "hebrew"
                | "hp8"
                | "keybcs2"
                | "sjis"
                | "swe7"
                | "tis620"
                | "ujis"
        )
}
