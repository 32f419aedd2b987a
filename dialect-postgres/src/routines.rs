//! Functions, aggregates and composite types, as far as they give columns to queries.

use dialect_common::lex::{Lexer, TokenKind};
use dialect_common::source::Source;
use dialect_common::statements;
use dialect_common::syntax::Name;
use dialect_common::{Parsed, Parser, Walker};
use lineage_core::catalog::Routine;
use lineage_core::result::{Action, Signature, StatementKind};
use lineage_core::span::Tokens;

/// CREATE FUNCTION, from its name on.
pub(crate) fn function(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::CreateFunction;
    let (source, name) = (parser.source(), parser.dotted());
    let parameters = parser.group(parameter)?;
    let outputs = parameters
        .iter()
        .filter(|parameter| parameter.is_output)
        .enumerate();
    let mut columns: Vec<String> = outputs
        .map(|(index, output)| {
            output
                .name
                .clone()
                .unwrap_or(format!("column{}", index + 1))
        })
        .collect();
    if parameters
        .iter()
        .all(|parameter| !parameter.is_output || parameter.name.is_none())
        && columns.len() == 1
    {
        columns.clear();
    }
    let (mut returns_set, mut result) = (false, None);
    if parser.eat_all("returns table") {
        returns_set = true;
        columns = parser
            .group(Parser::typed_ident)?
            .into_iter()
            .map(|column| source.identifier(column).into())
            .collect();
    } else if !parser.is_at("returns null") && parser.eat("returns") {
        returns_set = parser.eat("setof");
        result = Some(parser.data_type()?.tokens);
    }
    parser.skip_rest()?;
    let result = match result {
        Some(result) if columns.is_empty() => walker.described_type(result),
        _ => Routine {
            columns: Some(columns),
            ..Routine::default()
        },
    };
    let signature = overload(parameters);
    let arity = signature.arguments.as_ref().map(Vec::len);
    define(
        walker,
        name,
        Routine {
            arity,
            returns_set,
            ..result
        },
    );
    walker.change_routine(name, Action::CreateRoutine { signature });
    walker.not_modelled("the function's body", 0);
    Ok(())
}

/// The name of a routine of this `kind`, and what follows to tell it from others: its arguments or its table.
pub(crate) fn signature(
    parser: &mut Parser,
    walker: &mut Walker,
    kind: &str,
) -> Parsed<(Name, Signature)> {
    let name = statements::routine_name(parser)?;
    if !matches!(kind, "trigger" | "rule" | "policy") {
        let has_list = parser.peek() == "(";
        return Ok((
            name,
            if has_list {
                overload(parser.group(parameter)?)
            } else {
                Signature::of("function")
            },
        ));
    }
    let before_table = if parser.peek() == "as" { "to" } else { "on" };
    parser.skip_until(&[before_table])?;
    parser.expect(before_table)?;
    let table = walker.resolve_quietly(parser.name()?).name;
    Ok((
        name,
        Signature {
            table: Some(table),
            ..Signature::of(kind)
        },
    ))
}

fn overload(parameters: Vec<Parameter>) -> Signature {
    let inputs = parameters
        .into_iter()
        .filter(|parameter| parameter.is_input);
    Signature {
        arguments: Some(inputs.map(|input| input.data_type).collect()),
        ..Signature::of("function")
    }
}

/// CREATE AGGREGATE, from its name on.
pub(crate) fn aggregate(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::CreateAggregate;
    let name = parser.dotted();
    let arity = Some(parser.group(|parser| parser.skip_until(&[","]))?.len());
    parser.skip_rest()?;
    define(
        walker,
        name,
        Routine {
            arity,
            columns: Some(Vec::new()),
            aggregates: true,
            ..Routine::default()
        },
    );
    Ok(())
}

/// CREATE TYPE, from its name on. Any but a composite type is a scalar.
pub(crate) fn data_type(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    walker.analysis.kind = StatementKind::CreateType;
    let name = parser.name()?;
    let fields = if parser.eat("as") && parser.peek() == "(" {
        parser.group(Parser::typed_ident)?
    } else {
        Vec::new()
    };
    parser.skip_until(&[])?;
    parser.end()?;
    let columns = Some(
        fields
            .into_iter()
            .map(|field| parser.source().identifier(field).into())
            .collect(),
    );
    define(
        walker,
        name,
        Routine {
            columns,
            ..Routine::default()
        },
    );
    Ok(())
}

/// ALTER TYPE ... ATTRIBUTE, after which the type's fields are unknown.
pub(crate) fn alter_type(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    let name = parser.name()?;
    parser.skip_rest()?;
    define(walker, name, Routine::default());
    walker.not_modelled("a change to the fields of a type", 0);
    Ok(())
}

/// DO. Migrations put conditional DDL there, so the tables that it alters or creates become unknown.
pub(crate) fn block(parser: &mut Parser, walker: &mut Walker) -> Parsed<()> {
    let source = parser.source();
    statements::not_modelled(parser, walker, StatementKind::Do, "the block's body")?;
    for place in (1..source.end()).filter(|&place| source.kind(place) == TokenKind::String) {
        let body = source.string(place);
        let value = |word: &str| {
            word.strip_prefix('"')
                .map_or(word.to_lowercase(), |quoted| {
                    quoted.trim_end_matches('"').into()
                })
        };
        let words: Vec<String> = Lexer::new(&body, &walker.client.lexical)
            .map(|(_, range)| value(&body[range]))
            .collect();
        for statement in words.split(|word| word == ";") {
            changed_relation(statement)
                .into_iter()
                .for_each(|name| walker.forget(&name));
        }
    }
    Ok(())
}

/// The relation whose columns the DDL among `words` may change.
fn changed_relation(words: &[String]) -> Option<Vec<&str>> {
    const BEFORE_NAME: [&str; 10] = [
        "or",
        "replace",
        "materialized",
        "unlogged",
        "table",
        "view",
        "if",
        "not",
        "exists",
        "only",
    ];
    let mut words = words
        .iter()
        .map(String::as_str)
        .skip_while(|word| !matches!(*word, "create" | "alter" | "drop"))
        .skip(1)
        .peekable();
    let head: Vec<&str> =
        std::iter::from_fn(|| words.next_if(|word| BEFORE_NAME.contains(word))).collect();
    let mut name = vec![words.next()?];
    while words.next_if_eq(&".").is_some() {
        name.push(words.next()?);
    }
    let keeps_columns = matches!(
        (words.next(), words.next()),
        (Some("owner" | "enable" | "disable"), _) | (_, Some("constraint"))
    );
    (head.iter().any(|word| matches!(*word, "table" | "view")) && !keeps_columns).then_some(name)
}

struct Parameter {
    name: Option<String>,
    data_type: String,
    is_input: bool,
    is_output: bool,
}

/// `[mode] [name] type [DEFAULT value]`, where the mode may also follow the name.
fn parameter(parser: &mut Parser) -> Parsed<Parameter> {
    let (source, start) = (parser.source(), parser.place());
    while parser.eat_any(&["in", "out", "inout", "variadic"]) {}
    let is_unnamed = parser
        .type_end(parser.place())
        .is_some_and(|end| matches!(source.word(end), "," | ")" | "default" | "="));
    let name = (!is_unnamed).then(|| source.identifier(parser.advance()).into());
    while parser.eat_any(&["in", "out", "inout", "variadic"]) {}
    let has = |mode| (start..parser.place()).any(|place| source.word(place) == mode);
    let end = parser.type_end(parser.place()).unwrap_or(parser.place());
    let data_type = type_name(
        source,
        Tokens {
            start: parser.place(),
            end,
        },
    );
    let parameter = Parameter {
        name,
        data_type,
        is_input: !has("out") || has("in"),
        is_output: has("out") || has("inout"),
    };
    parser.skip_until(&[","]).map(|()| parameter)
}

/// One spelling of a type. A length, as in `varchar(10)`, makes no other overload.
fn type_name(source: &Source, tokens: Tokens) -> String {
    let is_name = |&place: &u32| {
        matches!(source.kind(place), TokenKind::Word | TokenKind::QuotedName)
            && source.word(place + 1) != "."
    };
    let words: Vec<_> = (tokens.start..tokens.end)
        .filter(is_name)
        .map(|place| source.identifier(place))
        .collect();
    let written = words.join(" ");
    let name = match &*written {
        "int" | "int4" => "integer",
        "int2" => "smallint",
        "int8" => "bigint",
        "bool" => "boolean",
        "decimal" => "numeric",
        "float4" => "real",
        "float" | "float8" => "double precision",
        "char" | "bpchar" => "character",
        "varchar" => "character varying",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        other => other,
    };
    format!(
        "{name}{}",
        if source.word(tokens.end - 1) == "]" {
            "[]"
        } else {
            ""
        }
    )
}

fn define(walker: &mut Walker, name: Name, routine: Routine) {
    walker.source.with_parts(name, |parts| {
        walker.definitions.define_routine(parts, routine)
    });
}
