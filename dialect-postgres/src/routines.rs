//! CREATE of functions, procedures, aggregates, operators, triggers, rules and policies.

use std::sync::Arc;

use dialect_common::lex::TokenKind;
use dialect_common::syntax::{
    AggregateDef, BodyDef, BodyText, CreateRoutine, DataType, Ddl, FunctionDef, Language, Name,
    ObjectName, OperatorDef, ParameterDef, PolicyDef, RoutineDef, RuleDef, Statement, TriggerDef,
};
use dialect_common::{Parsed, Parser};
use lineage_core::result::StatementKind;
use lineage_core::schema::{IfExists, Mode, RowEvent};
use lineage_core::span::Tokens;

/// From the word that says what is created on.
pub(crate) fn create(parser: &mut Parser, or_replace: bool) -> Parsed<Statement> {
    let keyword = parser.source().word(parser.advance());
    let name = if keyword == "operator" {
        operator_name(parser)?
    } else {
        parser.object_name()?
    };
    let definition = match keyword {
        "aggregate" => RoutineDef::Aggregate(aggregate(parser)?),
        "operator" => RoutineDef::Operator(operator(parser)?),
        "trigger" => RoutineDef::Trigger(trigger(parser)?),
        "rule" => RoutineDef::Rule(rule(parser)?),
        "policy" => {
            parser.expect("on")?;
            let table = parser.name()?;
            RoutineDef::Policy(policy(parser, table, false)?)
        }
        _ => RoutineDef::Function(function(parser, keyword == "procedure")?),
    };
    let if_exists = if or_replace {
        IfExists::Replace
    } else {
        IfExists::Refuse
    };
    Ok(Statement::CreateRoutine(Arc::new(CreateRoutine {
        name,
        if_exists,
        definition,
    })))
}

/// ALTER POLICY, after its table.
pub(crate) fn alter_policy(parser: &mut Parser, object: ObjectName) -> Parsed<Statement> {
    let Some(table) = object.table else {
        return parser.expected("`ON`");
    };
    let definition = RoutineDef::Policy(policy(parser, table, true)?);
    Ok(Statement::CreateRoutine(Arc::new(CreateRoutine {
        name: object.name,
        if_exists: IfExists::Replace,
        definition,
    })))
}

/// `+` or `schema.+`.
pub(crate) fn operator_name(parser: &mut Parser) -> Parsed<Name> {
    let name = Name {
        first: parser.place(),
        parts: if parser.ahead(1) == "." { 2 } else { 1 },
    };
    parser.advance_to(name.last());
    if parser.kind() != TokenKind::Symbol {
        return parser.expected("an operator");
    }
    parser.advance();
    Ok(name)
}

/// A routine's list of parameters. An aggregate's may be `(*)` or have an ORDER BY, and an operator's a NONE.
pub(crate) fn parameters(parser: &mut Parser) -> Parsed<Vec<ParameterDef>> {
    parser.expect("(")?;
    let mut parameters = Vec::new();
    parser.eat_all("order by");
    while !parser.eat(")") {
        if !parser.eat_any(&["*", "none"]) {
            parameters.push(parameter(parser)?);
        }
        if !parser.eat(",") && !parser.eat_all("order by") && parser.peek() != ")" {
            return parser.expected("`,` or `)`");
        }
    }
    Ok(parameters)
}

/// `[mode] [name] type [DEFAULT value]`, where the mode may also follow the name.
fn parameter(parser: &mut Parser) -> Parsed<ParameterDef> {
    let mode_before_name = parser.parameter_mode();
    let after_type = parser
        .type_end(parser.place())
        .map(|end| parser.source().word(end));
    let is_unnamed = matches!(after_type, Some("," | ")" | "default" | "=" | "order"));
    let name = if is_unnamed {
        None
    } else {
        Some(parser.label()?)
    };
    let mode = mode_before_name
        .or_else(|| parser.parameter_mode())
        .unwrap_or_default();
    let data_type = parser.data_type()?;
    let default = if parser.eat_any(&["default", "="]) {
        Some(parser.spanned()?)
    } else {
        None
    };
    Ok(ParameterDef {
        name,
        mode,
        data_type,
        default,
    })
}

fn function(parser: &mut Parser, is_procedure: bool) -> Parsed<FunctionDef> {
    let mut function = FunctionDef {
        is_procedure,
        parameters: parameters(parser)?,
        ..FunctionDef::default()
    };
    if parser.eat_all("returns table") {
        function.returns_set = true;
        for column in parameters(parser)? {
            function.parameters.push(ParameterDef {
                mode: Mode::Out,
                ..column
            });
        }
    } else if !parser.is_at("returns null") && parser.eat("returns") {
        function.returns_set = parser.eat("setof");
        function.returns = Some(parser.data_type()?);
    }
    options_and_body(parser, &mut function)?;
    Ok(function)
}

/// What follows RETURNS, in any order.
fn options_and_body(parser: &mut Parser, function: &mut FunctionDef) -> Parsed<()> {
    let mut language = Language::Sql;
    let mut text = None;
    while !parser.is_at_end() {
        let start = parser.place();
        if parser.eat("language") {
            language = language_at(parser);
        } else if parser.eat("as") && parser.kind() == TokenKind::String {
            text = Some(BodyText::InString(parser.advance()));
        } else if parser.eat_all("set search_path") {
            function.search_path = own_search_path(parser);
        } else if parser.eat_all("begin atomic") {
            let end = parser.source().end() - 1;
            text = Some(BodyText::Inline(Tokens {
                start: parser.place(),
                end: end.max(parser.place()),
            }));
            parser.advance_to(end);
            parser.expect("end")?;
        } else if parser.peek() == "return" {
            text = Some(parser.inline_body(Language::Sql)?.text);
        } else if parser.peek() == "create" {
            return parser.expected("`;`");
        } else if parser.place() == start {
            parser.skip();
        }
    }
    let Some(text) = text else {
        return parser.expected("a body");
    };
    function.body = Some(BodyDef { language, text });
    Ok(())
}

fn language_at(parser: &mut Parser) -> Language {
    let name = parser.advance();
    match parser.source().word(name).trim_matches(['\'', '"']) {
        "sql" => Language::Sql,
        "plpgsql" => Language::Procedural,
        "c" | "internal" => Language::Native,
        _ => Language::Other(name),
    }
}

/// The actions of ALTER FUNCTION, of which only a change of the search path bears on what the body does.
pub(crate) fn alter(parser: &mut Parser, routine: ObjectName) -> Parsed<Statement> {
    let mut path = None;
    loop {
        parser.skip_until(&["set", "reset"])?;
        if parser.eat_all("set search_path") {
            path = Some(own_search_path(parser));
        } else if parser.eat_any_phrase(&["reset search_path", "reset all"]) {
            path = Some(None);
        } else if !parser.eat_any(&["set", "reset"]) {
            break;
        }
    }
    Ok(match path {
        Some(schemas) => Ddl::SetRoutinePath(routine, schemas).into(),
        None => Statement::Inert(StatementKind::Alter),
    })
}

/// What follows `SET search_path`. FROM CURRENT and DEFAULT give none, since the path in force is tried anyway.
fn own_search_path(parser: &mut Parser) -> Option<Vec<String>> {
    if !parser.eat_any(&["to", "="]) || parser.eat("default") {
        return None;
    }
    let mut schemas = Vec::new();
    loop {
        schemas.push(parser.source().identifier(parser.advance()).into_owned());
        if !parser.eat(",") {
            break;
        }
    }
    // A table that nothing defines is taken to be in the first schema, and is in none of these.
    schemas.retain(|schema| !matches!(schema.as_str(), "" | "$user" | "pg_catalog" | "pg_temp"));
    Some(schemas)
}

/// `(int) (SFUNC = f, STYPE = int)`, or in the old form `(BASETYPE = int, SFUNC = f, STYPE = int)`.
fn aggregate(parser: &mut Parser) -> Parsed<AggregateDef> {
    let mut aggregate = AggregateDef::default();
    if parser.ahead(2) != "=" {
        aggregate.parameters = parameters(parser)?;
    }
    parser.group(|parser| {
        let option = parser.peek();
        let has_name = parser.ahead(1) == "=" && parser.kind_ahead(2) != TokenKind::String;
        if has_name {
            parser.advance_by(2);
        }
        match option {
            "sfunc" if has_name => aggregate.step = Some(parser.object_name()?),
            "finalfunc" if has_name => aggregate.finish = Some(parser.object_name()?),
            "stype" if has_name => aggregate.state = Some(parser.data_type()?),
            "basetype" if has_name => aggregate
                .parameters
                .push(input_of_type(parser.data_type()?)),
            _ => {}
        }
        parser.skip_until(&[","])
    })?;
    Ok(aggregate)
}

/// `(LEFTARG = int, RIGHTARG = int, FUNCTION = f)`.
fn operator(parser: &mut Parser) -> Parsed<OperatorDef> {
    let (mut left, mut right, mut function) = (None, None, None);
    parser.group(|parser| {
        if parser.eat_all("leftarg =") {
            left = Some(parser.data_type()?);
        } else if parser.eat_all("rightarg =") {
            right = Some(parser.data_type()?);
        } else if parser.eat_all("function =") || parser.eat_all("procedure =") {
            function = Some(parser.object_name()?);
        }
        parser.skip_until(&[","])
    })?;
    let Some(function) = function else {
        return parser.expected("a FUNCTION among the options before this");
    };
    Ok(OperatorDef {
        operands: left.into_iter().chain(right).map(input_of_type).collect(),
        function,
    })
}

fn input_of_type(data_type: DataType) -> ParameterDef {
    ParameterDef {
        name: None,
        mode: Mode::In,
        data_type,
        default: None,
    }
}

fn trigger(parser: &mut Parser) -> Parsed<TriggerDef> {
    let mut trigger = parser.trigger_head()?;
    parser.skip_until(&["referencing", "for", "when", "execute"])?;
    if parser.eat("referencing") {
        while let row @ ("old" | "new") = parser.peek() {
            parser.advance();
            parser.expect("table")?;
            parser.eat("as");
            let table = if row == "old" {
                &mut trigger.old_table
            } else {
                &mut trigger.new_table
            };
            *table = Some(parser.ident()?);
        }
    }
    if parser.eat("for") {
        parser.eat("each");
        trigger.is_per_row = parser.eat("row");
        parser.eat("statement");
    }
    trigger.condition = parser.after("when", Parser::parenthesised_value)?;
    parser.expect("execute")?;
    if !parser.eat("procedure") {
        parser.expect("function")?;
    }
    let function = parser.object_name()?;
    let arguments = parser.group(|parser| {
        let argument = parser.advance();
        parser.skip_until(&[","])?;
        Ok(argument)
    })?;
    trigger.function = Some((function, arguments));
    Ok(trigger)
}

/// `AS ON UPDATE TO t WHERE ... DO INSTEAD ...`.
fn rule(parser: &mut Parser) -> Parsed<RuleDef> {
    parser.expect("as on")?;
    let event: Option<RowEvent> = if parser.eat("select") {
        None
    } else {
        Some(parser.row_event()?)
    };
    parser.expect("to")?;
    let table = parser.name()?;
    let condition = parser.after("where", Parser::spanned)?;
    parser.expect("do")?;
    let is_instead = parser.eat("instead");
    parser.eat("also");
    let mut tokens = Tokens {
        start: parser.place(),
        end: parser.source().end(),
    };
    if parser.peek() == "nothing" {
        tokens.start = tokens.end;
    } else if parser.peek() == "(" && parser.source().closing(tokens.start) + 1 == tokens.end {
        tokens = Tokens {
            start: tokens.start + 1,
            end: tokens.end - 1,
        };
    }
    parser.skip_rest()?;
    Ok(RuleDef {
        actions: BodyDef {
            language: Language::Sql,
            text: BodyText::Inline(tokens),
        },
        table,
        event,
        condition,
        is_instead,
    })
}

fn policy(parser: &mut Parser, table: Name, is_alteration: bool) -> Parsed<PolicyDef> {
    parser.skip_until(&["for", "using", "with"])?;
    let command = parser.eat("for").then(|| parser.advance());
    parser.skip_until(&["using", "with"])?;
    let using = parser.after("using", Parser::parenthesised_value)?;
    let with_check = parser.after("with check", Parser::parenthesised_value)?;
    Ok(PolicyDef {
        table,
        is_alteration,
        command,
        using,
        with_check,
    })
}

/// `DO [LANGUAGE name] body`, in either order.
pub(crate) fn do_block(parser: &mut Parser) -> Parsed<Statement> {
    parser.advance();
    let before = parser.eat("language").then(|| language_at(parser));
    if parser.kind() != TokenKind::String {
        return parser.expected("a body");
    }
    let text = BodyText::InString(parser.advance());
    let after = parser.eat("language").then(|| language_at(parser));
    Ok(Statement::Do(BodyDef {
        language: before.or(after).unwrap_or(Language::Procedural),
        text,
    }))
}
