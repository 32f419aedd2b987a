//! The operands, operators and clauses that are PostgreSQL's own.

use dialect_common::lex::TokenKind;
use dialect_common::parse::Follows::{Name, Nothing, Type, Value};
use dialect_common::parse::{CallSyntax, JSON_OPTIONS};
use dialect_common::parse::{OperatorForm, Precedence, WordOperator};
use dialect_common::source::Source;
use dialect_common::syntax::{Conflict, Expr, InfixKind, IsTest, Spanned};
use dialect_common::{Parsed, Parser};
use lineage_core::span::TokenIndex;

/// The operand at hand, if it has a form that standard SQL lacks.
pub(crate) fn operand(parser: &mut Parser) -> Parsed<Option<Expr>> {
    Ok(Some(match parser.peek() {
        symbol if parser.kind() == TokenKind::Symbol && can_be_prefix(symbol) => {
            parser.prefixed(1, Precedence::OtherSymbol)?
        }
        "operator" if parser.ahead(1) == "(" => {
            let length = qualified_operator_length(parser.source(), parser.place());
            parser.prefixed(length, Precedence::OtherSymbol)?
        }
        "collation" if parser.eat_all("collation for") => {
            Expr::implied("pg_collation_for", parser.group(Parser::expr)?)
        }
        _ => return Ok(None),
    }))
}

/// Any operator can stand before an operand, as in `@ a` and `|/ a`, except those that the grammar itself names.
fn can_be_prefix(symbol: &str) -> bool {
    match symbol {
        "%" | "^" | "<" | ">" | "<=" | ">=" | "<>" | "!=" | "=>" => false,
        // In an operand's place, this is a driver's parameter.
        "?" => false,
        _ => symbol.contains(['~', '!', '@', '#', '%', '^', '&', '|', '?', '<', '>']),
    }
}

/// How many tokens the `OPERATOR(s.+)` at `place` has.
fn qualified_operator_length(source: &Source, place: TokenIndex) -> u32 {
    source.closing(place + 1) + 1 - place
}

/// The operator at `place`, if it is made of words that standard SQL lacks.
pub(crate) fn operator(source: &Source, place: TokenIndex) -> Option<WordOperator> {
    let word = |ahead| source.word(place + ahead);
    Some(match word(0) {
        "isnull" => WordOperator::is(1, IsTest::Null, false),
        "notnull" => WordOperator::is(1, IsTest::Null, true),
        "is" if word(1) == "document" => WordOperator::is(2, IsTest::Document, false),
        "is" if word(1) == "not" && word(2) == "document" => {
            WordOperator::is(3, IsTest::Document, true)
        }
        "at" if word(1) == "local" => WordOperator {
            length: 2,
            precedence: Precedence::AtTimeZone,
            form: OperatorForm::Call("timezone"),
        },
        "operator" if word(1) == "(" => WordOperator::infix(
            qualified_operator_length(source, place),
            Precedence::OtherSymbol,
            InfixKind::Other,
        ),
        _ => return None,
    })
}

/// The keywords among the arguments of the function `name`.
pub(crate) fn call_syntax(name: &str) -> Option<&'static CallSyntax> {
    const JSON: CallSyntax = CallSyntax::trailing(JSON_OPTIONS);
    const JSON_CONSTRUCTOR: CallSyntax = CallSyntax {
        leading: &[("returning", Type)],
        ..JSON
    };
    const NAMED: CallSyntax = CallSyntax {
        leading: &[("name", Name)],
        ..CallSyntax::PLAIN
    };
    const LABELLED: CallSyntax = CallSyntax::trailing(&[("as", Name)]);
    const NAMESPACES: CallSyntax = CallSyntax {
        leading: &[("default", Value)],
        ..CallSyntax::trailing(&[("as", Name), (", default", Value)])
    };
    const EXISTS: CallSyntax = CallSyntax::trailing(&[
        ("passing by ref", Value),
        ("passing by value", Value),
        ("passing", Value),
        ("by", Name),
    ]);
    const TEXT: CallSyntax = CallSyntax {
        leading: &[("document", Value), ("content", Value)],
        ..CallSyntax::trailing(&[
            ("preserve", Name),
            ("strip", Name),
            ("as", Type),
            ("indent", Nothing),
            ("no indent", Nothing),
        ])
    };
    const ROOT: CallSyntax = CallSyntax::trailing(&[
        (", version no value", Nothing),
        (", version", Value),
        (", standalone no value", Nothing),
        (", standalone", Name),
    ]);
    const NORMALIZE: CallSyntax = CallSyntax::trailing(&[
        (", nfc", Nothing),
        (", nfd", Nothing),
        (", nfkc", Nothing),
        (", nfkd", Nothing),
    ]);
    Some(match name {
        "json_object" | "json_array" => &JSON_CONSTRUCTOR,
        "json" | "json_arrayagg" | "json_objectagg" | "json_exists" | "json_query"
        | "json_serialize" => &JSON,
        "xmlelement" | "xmlpi" => &NAMED,
        "xmlattributes" | "xmlforest" => &LABELLED,
        "xmlnamespaces" => &NAMESPACES,
        "xmlexists" => &EXISTS,
        "xmlparse" | "xmlserialize" => &TEXT,
        "xmlroot" => &ROOT,
        "normalize" => &NORMALIZE,
        _ => return None,
    })
}

/// What follows ON CONFLICT.
pub(crate) fn on_conflict(parser: &mut Parser) -> Parsed<Conflict> {
    let mut conflict = Conflict {
        proposed_name: Some("excluded"),
        ..Conflict::default()
    };
    if parser.peek() == "(" {
        conflict.keys = parser.group(index_element)?;
        conflict.key_filter = parser.after("where", Parser::spanned)?;
    }
    conflict.constraint = parser.after("on constraint", Parser::ident)?;
    if !parser.eat_all("do nothing") {
        parser.expect("do update set")?;
        conflict.assignments = parser.assignments()?;
        conflict.filter = parser.after("where", Parser::spanned)?;
    }
    Ok(conflict)
}

/// `lower(a) COLLATE "C" text_ops DESC`.
fn index_element(parser: &mut Parser) -> Parsed<Spanned> {
    let key = parser.spanned()?;
    parser.skip_until(&[","])?;
    Ok(key)
}
