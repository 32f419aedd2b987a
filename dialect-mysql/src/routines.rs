//! CREATE and DROP of stored functions, procedures, triggers and events.

use std::sync::Arc;

use dialect_common::syntax::{
    BodyDef, CreateRoutine, Ddl, FunctionDef, Language, NewName, ObjectName, ParameterDef,
    RoutineDef, Statement,
};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;
use lineage_core::schema::ObjectClass;

/// From the word that says what is created on.
pub(crate) fn create(parser: &mut Parser, or_replace: bool) -> Parsed<Statement> {
    let keyword = parser.source().word(parser.advance());
    let if_exists = parser.if_not_exists(or_replace);
    let name = parser.object_name()?;
    let definition = match keyword {
        "event" => {
            parser.skip_until(&["do"])?;
            parser.expect("do")?;
            RoutineDef::Event(parser.inline_body(Language::Procedural)?)
        }
        "trigger" => {
            let mut trigger = parser.trigger_head()?;
            parser.expect("for each row")?;
            trigger.is_per_row = true;
            if let order @ ("precedes" | "follows") = parser.peek() {
                parser.advance();
                trigger.neighbour = Some((order == "precedes", parser.advance()));
            }
            trigger.body = Some(parser.inline_body(Language::Procedural)?);
            RoutineDef::Trigger(trigger)
        }
        _ => RoutineDef::Function(function(parser, keyword == "procedure")?),
    };
    Ok(Statement::CreateRoutine(Arc::new(CreateRoutine {
        name,
        if_exists,
        definition,
    })))
}

/// ALTER EVENT keeps the body, unless DO gives a new one.
pub(crate) fn alter_event(parser: &mut Parser) -> Parsed<Statement> {
    let source = parser.source();
    if (parser.place()..source.end()).any(|place| source.word(place) == "do") {
        return create(parser, true);
    }
    parser.advance();
    let object = ObjectName::new(ObjectClass::Event, parser.object_name()?);
    parser.skip_until(&["rename"])?;
    let to = parser.after("rename to", Parser::object_name)?;
    parser.skip_rest()?;
    Ok(match to {
        Some(to) => Ddl::Rename {
            object,
            if_exists: false,
            to: NewName::Name(to.last()),
        }
        .into(),
        None => Statement::Inert(StatementKind::Alter),
    })
}

pub(crate) fn drop(parser: &mut Parser) -> Parsed<Statement> {
    let class = match parser.ahead(1) {
        "function" => ObjectClass::Function,
        "procedure" => ObjectClass::Procedure,
        "trigger" => ObjectClass::Trigger,
        _ => ObjectClass::Event,
    };
    parser.advance_by(2);
    let drop = parser.drop_list(|parser| Ok(ObjectName::new(class, parser.object_name()?)))?;
    Ok(Ddl::Drop(drop).into())
}

/// A function in a shared library, `f RETURNS STRING SONAME 'f.so'`, lists no parameters.
fn function(parser: &mut Parser, is_procedure: bool) -> Parsed<FunctionDef> {
    let parameters = if parser.peek() == "(" {
        parser.group(parameter)?
    } else {
        Vec::new()
    };
    let returns = parser.after("returns", Parser::data_type)?;
    Ok(FunctionDef {
        is_procedure,
        parameters,
        returns,
        body: characteristics_and_body(parser)?,
        ..FunctionDef::default()
    })
}

/// What stands between RETURNS and the body, and the body. A function in a shared library has none.
fn characteristics_and_body(parser: &mut Parser) -> Parsed<Option<BodyDef>> {
    const FLAGS: &[&str] = &[
        "not deterministic",
        "deterministic",
        "contains sql",
        "no sql",
        "reads sql data",
        "modifies sql data",
        "language sql",
    ];
    let mut language = Language::Procedural;
    loop {
        if parser.eat_any_phrase(FLAGS) {
            continue;
        }
        if parser.eat("language") {
            language = Language::Other(parser.advance());
        } else if parser.eat_any_phrase(&["comment", "sql security", "collate"]) {
            parser.advance();
        } else if parser.eat("soname") {
            parser.skip_rest()?;
            return Ok(None);
        } else if parser.is_at_end() {
            return parser.expected("a body");
        } else {
            return parser.inline_body(language).map(Some);
        }
    }
}

fn parameter(parser: &mut Parser) -> Parsed<ParameterDef> {
    let mode = parser.parameter_mode().unwrap_or_default();
    let name = Some(parser.label()?);
    let data_type = parser.data_type()?;
    parser.after("collate", Parser::label)?;
    Ok(ParameterDef {
        name,
        mode,
        data_type,
        default: parser.after("default", Parser::spanned)?,
    })
}
