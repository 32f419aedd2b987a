//! CREATE and DROP of stored functions, procedures, triggers and events.

use std::sync::Arc;

use dialect_common::syntax::{
    CreateRoutine, Ddl, FunctionDef, NewName, ObjectName, ParameterDef, RoutineDef, Statement,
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
        "event" => RoutineDef::Event,
        "trigger" => {
            let mut trigger = parser.trigger_head()?;
            trigger.is_per_row = true;
            RoutineDef::Trigger(trigger)
        }
        _ => RoutineDef::Function(function(parser, keyword == "procedure")?),
    };
    parser.skip_rest()?;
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
        returns_set: false,
    })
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
