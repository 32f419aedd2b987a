//! The statements of PL/pgSQL that hold no others.

use dialect_common::Tree;
use dialect_common::body::{Assignee, BodyReader, Command, Read, Rows, Sink};
use dialect_common::lex::TokenKind;
use lineage_core::span::{TokenIndex, Tokens};

/// One statement, up to its semicolon. One that moves no data, such as CLOSE, gives no command.
pub(crate) fn simple_command(reader: &mut BodyReader) -> Read<Option<Command>> {
    if is_at_assignment(reader) {
        let assignee = reader.assignee()?;
        reader.advance();
        return Ok(Some(Command::Assign(assignee, reader.expression(&[])?)));
    }
    Ok(Some(match reader.peek() {
        "null" | "close" | "move" | "commit" | "rollback" => {
            reader.skip_statement();
            return Ok(None);
        }
        keyword @ ("exit" | "continue") => {
            reader.advance();
            let label = if matches!(reader.peek(), "when" | ";") {
                None
            } else {
                Some(reader.name()?)
            };
            let condition = if reader.eat("when") {
                Some(reader.expression(&[])?)
            } else {
                None
            };
            Command::Jump {
                label,
                repeats: keyword == "continue",
                condition,
            }
        }
        "return" => return_command(reader)?,
        "raise" | "assert" => raise(reader)?,
        "get" => diagnostics(reader)?,
        "open" => open(reader)?,
        "fetch" => fetch(reader)?,
        "execute" => execute(reader)?,
        "perform" => {
            reader.advance();
            Command::Run(Rows::Sql(reader.expression(&[])?), Sink::Nowhere)
        }
        _ => sql(reader)?,
    }))
}

/// A query, or `EXECUTE text USING values`, up to one of `ends`.
pub(crate) fn rows(reader: &mut BodyReader, ends: &[&str]) -> Read<Rows> {
    if !reader.eat("execute") {
        return Ok(Rows::Sql(reader.statement(ends)?));
    }
    let text = reader.expression(&[ends, &["using"]].concat())?;
    let using = if reader.eat("using") {
        values(reader, ends)?
    } else {
        Vec::new()
    };
    Ok(Rows::Dynamic { text, using })
}

/// A variable may have the name of a statement, as in `open := true`.
fn is_at_assignment(reader: &BodyReader) -> bool {
    let is_name = reader.kind().is_name() || reader.kind() == TokenKind::Parameter;
    is_name
        && (matches!(reader.ahead(1), ":=" | "=" | "[")
            || (reader.ahead(1) == "." && reader.peek() != "return"))
}

fn values(reader: &mut BodyReader, ends: &[&str]) -> Read<Vec<Tree>> {
    let ends = [ends, &[","]].concat();
    reader.list(|reader| reader.expression(&ends))
}

fn return_command(reader: &mut BodyReader) -> Read<Command> {
    reader.advance();
    if reader.ahead(1) != ";" && reader.eat("query") {
        return Ok(Command::Run(rows(reader, &[])?, Sink::Result));
    }
    let is_next = reader.eat("next");
    let value = if reader.peek() == ";" {
        None
    } else {
        Some(reader.expression(&[])?)
    };
    Ok(if is_next {
        Command::ReturnNext(value)
    } else {
        Command::Return(value)
    })
}

/// `RAISE level 'format', values USING option = value`, or `ASSERT condition, message`.
fn raise(reader: &mut BodyReader) -> Read<Command> {
    if reader.eat("assert") {
        return Ok(Command::Raise {
            is_error: false,
            values: values(reader, &[])?,
        });
    }
    reader.advance();
    let is_error = !reader.eat_any(&["debug", "log", "info", "notice", "warning"]);
    reader.advance_to(reader.find(&[",", "using"]));
    let mut given = if reader.eat(",") {
        values(reader, &["using"])?
    } else {
        Vec::new()
    };
    if reader.eat("using") {
        given.extend(reader.list(|reader| {
            reader.advance_to(reader.place() + 2);
            reader.expression(&[","])
        })?);
    }
    Ok(Command::Raise {
        is_error,
        values: given,
    })
}

/// `GET STACKED DIAGNOSTICS v = MESSAGE_TEXT, n = ROW_COUNT`.
fn diagnostics(reader: &mut BodyReader) -> Read<Command> {
    let span = reader.span();
    reader.advance();
    reader.eat_any(&["current", "stacked"]);
    reader.expect("diagnostics")?;
    let items = reader.list(|reader| {
        let assignee = reader.assignee()?;
        reader.advance();
        let is_message = matches!(
            reader.peek(),
            "message_text" | "pg_exception_detail" | "pg_exception_hint"
        );
        reader.advance();
        Ok((assignee, is_message))
    })?;
    Ok(Command::Diagnostics(items, span))
}

fn open(reader: &mut BodyReader) -> Read<Command> {
    reader.advance();
    let cursor = reader.name()?;
    reader.eat_any(&["no scroll", "scroll"]);
    let rows = if reader.eat("for") {
        rows(reader, &[])?
    } else {
        Rows::CursorQuery {
            cursor: cursor.clone(),
            arguments: reader.cursor_arguments()?,
        }
    };
    Ok(Command::Open { cursor, rows })
}

/// `FETCH [direction FROM] cursor INTO variables`.
fn fetch(reader: &mut BodyReader) -> Read<Command> {
    let span = reader.span();
    reader.advance_to(reader.find(&["into"]) - 1);
    let cursor = reader.name()?;
    Ok(Command::Run(
        Rows::Fetch { cursor, span },
        Sink::Variables(into(reader)?),
    ))
}

/// `EXECUTE text`, with INTO and USING in either order.
fn execute(reader: &mut BodyReader) -> Read<Command> {
    reader.advance();
    let text = reader.expression(&["into", "using"])?;
    let mut sink = Sink::Nowhere;
    let mut using = Vec::new();
    loop {
        if reader.peek() == "into" {
            sink = Sink::Variables(into(reader)?);
        } else if reader.eat("using") {
            using = values(reader, &["into"])?;
        } else {
            return Ok(Command::Run(Rows::Dynamic { text, using }, sink));
        }
    }
}

fn into(reader: &mut BodyReader) -> Read<Vec<Assignee>> {
    reader.expect("into")?;
    reader.eat("strict");
    reader.list(BodyReader::assignee)
}

/// Plain SQL. Its INTO, which may stand anywhere, is cut out of it, as the server does.
fn sql(reader: &mut BodyReader) -> Read<Command> {
    let start = reader.place();
    let end = end_of_sql(reader);
    let source = reader.source();
    let is_own_into = |&place: &TokenIndex| {
        source.word(place) == "into" && !matches!(source.word(place - 1), "insert" | "merge")
    };
    let has_into = !matches!(reader.peek(), "import" | "create");
    let Some(place) = (start + 1..end).find(is_own_into).filter(|_| has_into) else {
        return Ok(Command::Run(
            Rows::Sql(reader.tree("", end, Tokens::default())),
            Sink::Nowhere,
        ));
    };
    reader.advance_to(place);
    let variables = into(reader)?;
    let left_out = Tokens {
        start: place,
        end: reader.place(),
    };
    reader.advance_to(start);
    Ok(Command::Run(
        Rows::Sql(reader.tree("", end, left_out)),
        Sink::Variables(variables),
    ))
}

/// The semicolon that ends a statement. A rule's actions and a BEGIN ATOMIC body have others within them.
fn end_of_sql(reader: &mut BodyReader) -> TokenIndex {
    let first = reader.find(&[]);
    let source = reader.source();
    if reader.peek() != "create"
        || !(1..4).any(|count| matches!(reader.ahead(count), "rule" | "function" | "procedure"))
    {
        return first;
    }
    let mut depth = 0;
    for place in reader.place()..source.end() {
        match source.word(place) {
            "(" | "case" | "atomic" => depth += 1,
            ")" | "end" => depth -= 1,
            ";" if depth <= 0 => return place,
            _ => {}
        }
    }
    first
}
