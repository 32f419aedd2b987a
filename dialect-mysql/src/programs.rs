//! The compound statements of stored programs.

use dialect_common::Tree;
use dialect_common::body::{
    Assignee, Block, BodyReader, Catches, Command, Declaration, DeclaredType, Handler, Loop,
    LoopHead, NameConflict, Read, Rows, Sink,
};
use dialect_common::lex::TokenKind;
use lineage_core::span::Tokens;

/// The SQLSTATE of NOT FOUND.
const NO_ROW: &str = "02000";

/// A whole body, which is one statement.
pub(crate) fn body(reader: &mut BodyReader) -> Read<Block> {
    let commands = reader.commands(&[], command)?;
    Ok(Block {
        commands,
        conflict: Some(NameConflict::UseVariable),
        ..Block::default()
    })
}

fn command(reader: &mut BodyReader, commands: &mut Vec<Command>) -> Read<()> {
    let mut label = None;
    if reader.ahead(1) == ":" {
        label = Some(reader.name()?);
        reader.advance();
    }
    let command = match reader.peek() {
        ";" => return Ok(()),
        "begin" => Command::Block(Box::new(block(reader, label)?)),
        "if" => Command::Choice(Box::new(reader.if_command(&["elseif"], command)?)),
        "case" => Command::Choice(Box::new(reader.case_command(command)?)),
        "loop" | "while" | "repeat" => Command::Loop(Box::new(loop_command(reader, label)?)),
        "for" => for_loop(reader, label)?,
        "execute"
            if reader.ahead(1) == "immediate" && !matches!(reader.ahead(2), "" | ";" | "using") =>
        {
            reader.eat("execute immediate");
            let text = reader.expression(&["using"])?;
            let using = match reader.eat("using") {
                true => reader.list(|reader| reader.expression(&[","]))?,
                false => Vec::new(),
            };
            Command::Run(Rows::Dynamic { text, using }, Sink::Client)
        }
        keyword @ ("leave" | "iterate") => {
            reader.advance();
            Command::Jump {
                label: Some(reader.name()?),
                repeats: keyword == "iterate",
                condition: None,
            }
        }
        "return" => {
            reader.advance();
            Command::Return(Some(reader.expression(&[])?))
        }
        "open" => {
            reader.advance();
            let cursor = reader.name()?;
            Command::Open {
                rows: Rows::CursorQuery {
                    cursor: cursor.clone(),
                    arguments: reader.cursor_arguments()?,
                },
                cursor,
            }
        }
        "fetch" => fetch(reader)?,
        "close" => {
            reader.skip_statement();
            return Ok(());
        }
        "signal" | "resignal" => signal(reader)?,
        "get" => diagnostics(reader)?,
        "set" if is_at_assignments(reader) => return assignments(reader, commands),
        _ => sql_statement(reader)?,
    };
    commands.push(command);
    Ok(())
}

/// A statement of SQL. Its INTO is a part of it, unless that fills one of MariaDB's ROW variables.
fn sql_statement(reader: &mut BodyReader) -> Read<Command> {
    let (source, into) = (reader.source(), reader.find(&["into"]));
    let fills_record = matches!(reader.peek(), "select" | "with")
        && source.word(into) == "into"
        && !matches!(source.word(into + 2), "," | ".")
        && reader.records.contains(&source.variable_key(into + 1));
    if !fills_record {
        return Ok(Command::Run(
            Rows::Sql(reader.statement(&[])?),
            Sink::Client,
        ));
    }
    let record = Assignee {
        parts: vec![source.variable_key(into + 1)],
        subscripts: Vec::new(),
        span: reader.span(),
    };
    let query = reader.tree(
        "",
        reader.find(&[]),
        Tokens {
            start: into,
            end: into + 2,
        },
    );
    Ok(Command::Run(
        Rows::Sql(query),
        Sink::Variables(vec![record]),
    ))
}

fn block(reader: &mut BodyReader, label: Option<String>) -> Read<Block> {
    let mut block = Block {
        label,
        ..Block::default()
    };
    reader.advance();
    reader.eat("not atomic");
    while reader.eat("declare") {
        if let Err(error) = declaration(reader, &mut block).and_then(|()| reader.expect(";")) {
            block.declarations.push(Declaration::Unreadable(error));
            reader.skip_statement();
            reader.advance();
        }
    }
    block.commands = reader.commands(&["end"], command)?;
    // What has been read of a block that lacks its end still counts.
    if let Err(error) = end(reader, "end") {
        block.commands.insert(0, Command::Unreadable(error));
    }
    Ok(block)
}

/// The `words` that end a construct, and the label that may repeat its own.
fn end(reader: &mut BodyReader, words: &str) -> Read<()> {
    reader.expect(words)?;
    if reader.kind().is_name() && matches!(reader.ahead(1), ";" | "") {
        reader.advance();
    }
    Ok(())
}

/// What follows DECLARE.
fn declaration(reader: &mut BodyReader, block: &mut Block) -> Read<()> {
    if reader.ahead(1) == "handler" && matches!(reader.peek(), "continue" | "exit" | "undo") {
        block.handlers.push(handler(reader)?);
        return Ok(());
    }
    let mut names = reader.list(BodyReader::name)?;
    if reader.eat("condition for") {
        let state = condition(reader);
        reader.conditions.insert(names.swap_remove(0), state);
    } else if reader.eat("cursor") {
        reader.cursors.insert(names[0].clone());
        let parameters = typed_names(reader)?;
        reader.expect("for")?;
        let query = reader.statement(&[])?;
        block.declarations.push(Declaration::Cursor {
            name: names.swap_remove(0),
            parameters,
            query,
        });
    } else {
        if reader.peek() == "row" {
            reader.records.extend(names.iter().cloned());
        }
        let data_type = declared_type(reader)?;
        reader.advance_to(reader.find(&["default"]));
        let value = if reader.eat("default") {
            Some(reader.expression(&[])?)
        } else {
            None
        };
        block.declarations.push(Declaration::Variables {
            names,
            data_type,
            value,
        });
    }
    Ok(())
}

/// A plain type, or one of MariaDB's `ROW (a INT)`, `TYPE OF t.a` and `ROW TYPE OF t`, where t may be a cursor.
fn declared_type(reader: &mut BodyReader) -> Read<DeclaredType> {
    if reader.is_at("row (") {
        reader.advance();
        return Ok(DeclaredType::Row(typed_names(reader)?));
    }
    if reader.is_at("row type of")
        && reader
            .cursors
            .contains(&reader.source().variable_key(reader.place() + 3))
    {
        return Ok(DeclaredType::Record);
    }
    if reader.is_at("row type of") || reader.is_at("type of") {
        let end = reader.find(&["default"]);
        return Ok(DeclaredType::Named(reader.tree(
            "select null::",
            end,
            Tokens::default(),
        )));
    }
    Ok(DeclaredType::Scalar(reader.peek().into()))
}

/// The names in `(a INT, b TEXT)`, if that comes next.
fn typed_names(reader: &mut BodyReader) -> Read<Vec<String>> {
    if !reader.eat("(") || reader.eat(")") {
        return Ok(Vec::new());
    }
    let names = reader.list(|reader| {
        reader.eat("in");
        let name = reader.name()?;
        reader.advance_to(reader.find(&[",", ")"]));
        Ok(name)
    })?;
    reader.expect(")")?;
    Ok(names)
}

/// `CONTINUE HANDLER FOR NOT FOUND, SQLSTATE '23000' statement`.
fn handler(reader: &mut BodyReader) -> Read<Handler> {
    let continues = reader.peek() == "continue";
    reader.advance();
    reader.expect("handler for")?;
    let states = reader.list(|reader| Ok(condition(reader)))?;
    let is_no_row = |state: &&str| matches!(*state, NO_ROW | "1329");
    let is_about_rows = states
        .iter()
        .all(|state| is_no_row(state) || matches!(*state, "sqlwarning" | "23000" | "1062"));
    let mut commands = Vec::new();
    reader.nested(|reader| command(reader, &mut commands))?;
    Ok(Handler {
        continues,
        catches: Catches {
            missing_names: !is_about_rows,
            invalid_ddl: !is_about_rows,
        },
        is_for_no_row: states.iter().all(is_no_row),
        commands,
    })
}

/// The SQLSTATE or error code that a condition stands for, or else its word, such as SQLEXCEPTION.
fn condition<'s>(reader: &mut BodyReader<'s>) -> &'s str {
    if reader.eat("not found") {
        return NO_ROW;
    }
    reader.eat_any(&["sqlstate value", "sqlstate"]);
    let word = reader.peek().trim_matches(['\'', '"', '`']);
    reader.advance();
    reader.conditions.get(word).copied().unwrap_or(word)
}

fn loop_command(reader: &mut BodyReader, label: Option<String>) -> Read<Loop> {
    let keyword = reader.peek();
    reader.advance();
    let mut head = LoopHead::Endless;
    if keyword == "while" {
        head = LoopHead::While(reader.expression(&["do"])?);
        reader.expect("do")?;
    }
    let commands = reader.commands(&["until", "end"], command)?;
    if keyword == "repeat" {
        reader.expect("until")?;
        head = LoopHead::Until(reader.expression(&["end repeat"])?);
    }
    end(reader, &format!("end {keyword}"))?;
    Ok(Loop {
        label,
        head,
        commands,
    })
}

/// MariaDB's `FOR i IN 1..9 DO`, `FOR r IN cursor DO` and `FOR r IN (query) DO`, in a block that declares the variable.
fn for_loop(reader: &mut BodyReader, label: Option<String>) -> Read<Command> {
    reader.advance();
    let variable = reader.assignee()?;
    let name = variable.parts[0].clone();
    reader.expect("in")?;
    let head = if let Some(dots) = reader.range_dots("do") {
        reader.range_head(name.clone(), dots, "do")?
    } else {
        let rows = match reader.peek() {
            "(" => Rows::Sql(reader.statement(&["do"])?),
            _ => Rows::CursorQuery {
                cursor: reader.name()?,
                arguments: reader.cursor_arguments()?,
            },
        };
        LoopHead::Rows {
            variables: vec![variable],
            rows,
        }
    };
    reader.expect("do")?;
    let commands = reader.commands(&["end"], command)?;
    end(reader, "end for")?;
    Ok(Command::Block(Box::new(Block {
        declarations: vec![Declaration::Variables {
            names: vec![name],
            data_type: DeclaredType::Record,
            value: None,
        }],
        commands: vec![Command::Loop(Box::new(Loop {
            label,
            head,
            commands,
        }))],
        ..Block::default()
    })))
}

/// `FETCH [[NEXT] FROM] cursor INTO variables`.
fn fetch(reader: &mut BodyReader) -> Read<Command> {
    let span = reader.span();
    reader.advance_to(reader.find(&["into"]) - 1);
    let cursor = reader.name()?;
    reader.expect("into")?;
    Ok(Command::Run(
        Rows::Fetch { cursor, span },
        Sink::Variables(reader.list(BodyReader::assignee)?),
    ))
}

/// `SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = value`. The states that start with 01 are warnings.
fn signal(reader: &mut BodyReader) -> Read<Command> {
    reader.advance();
    let is_error = matches!(reader.peek(), "set" | ";") || !condition(reader).starts_with("01");
    reader.advance_to(reader.find(&["set"]));
    let value = |reader: &mut BodyReader| -> Read<Tree> {
        reader.advance();
        reader.expect("=")?;
        reader.expression(&[","])
    };
    let values = if reader.eat("set") {
        reader.list(value)?
    } else {
        Vec::new()
    };
    Ok(Command::Raise { is_error, values })
}

/// `GET DIAGNOSTICS CONDITION 1 v = MESSAGE_TEXT`.
fn diagnostics(reader: &mut BodyReader) -> Read<Command> {
    let span = reader.span();
    reader.advance();
    reader.eat_any(&["current", "stacked"]);
    reader.expect("diagnostics")?;
    if reader.eat("condition") {
        reader.advance();
    }
    let items = reader.list(|reader| {
        let assignee = reader.assignee()?;
        reader.expect("=")?;
        let is_message = reader.peek() == "message_text";
        reader.advance();
        Ok((assignee, is_message))
    })?;
    Ok(Command::Diagnostics(items, span))
}

/// Tells `SET a = 1` from `SET NAMES utf8` and `SET TRANSACTION ...`.
fn is_at_assignments(reader: &BodyReader) -> bool {
    let is_scoped = matches!(
        reader.ahead(1),
        "session" | "global" | "local" | "persist" | "persist_only"
    );
    matches!(reader.ahead(2), "=" | ":=" | ".")
        || (is_scoped && matches!(reader.ahead(3), "=" | ":="))
}

/// `SET a = b, b = a`, which are carried out in order. A name that is no variable is a setting of the server.
fn assignments(reader: &mut BodyReader, commands: &mut Vec<Command>) -> Read<()> {
    reader.advance();
    loop {
        let is_setting = reader.peek().starts_with("@@")
            || (reader.kind() == TokenKind::Word && !matches!(reader.ahead(1), "=" | ":=" | "."));
        if is_setting {
            reader.advance_to(reader.find(&[","]));
        } else {
            let assignee = reader.assignee()?;
            if !reader.eat(":=") {
                reader.expect("=")?;
            }
            commands.push(Command::Set(assignee, reader.expression(&[","])?));
        }
        if !reader.eat(",") {
            return Ok(());
        }
    }
}
