//! PL/pgSQL's blocks, declarations and control flow.

use dialect_common::body::{
    Block, BodyReader, Catches, Command, Declaration, DeclaredType, FOUND, Handler, Loop, LoopHead,
    NameConflict, Read, Rows, cursor_key,
};
use lineage_core::span::Tokens;

use crate::plpgsql_statements::{rows, simple_command};

/// A whole body: its options, and one block.
pub(crate) fn body(reader: &mut BodyReader) -> Read<Block> {
    let mut conflict = NameConflict::Error;
    while reader.eat("#") {
        if reader.eat("variable_conflict use_variable") {
            conflict = NameConflict::UseVariable;
        } else if reader.eat("variable_conflict use_column") {
            conflict = NameConflict::UseColumn;
        } else {
            reader.advance_to(reader.place() + 2);
        }
    }
    let label = label(reader)?;
    let mut commands = vec![Command::Block(Box::new(block(reader, label)?))];
    reader.eat(";");
    if !reader.is_at_end() {
        commands.extend(
            reader
                .expected::<()>("the end of the body")
                .err()
                .map(Command::Unreadable),
        );
    }
    let declarations = vec![
        Declaration::Variables {
            names: vec!["found".into()],
            data_type: DeclaredType::Scalar("boolean".into()),
            value: None,
        },
        Declaration::Alias {
            name: FOUND.into(),
            of: vec!["found".into()],
        },
    ];
    Ok(Block {
        declarations,
        commands,
        conflict: Some(conflict),
        ..Block::default()
    })
}

/// `<<name>>`, if there is one.
fn label(reader: &mut BodyReader) -> Read<Option<String>> {
    if !reader.eat("<<") {
        return Ok(None);
    }
    let name = reader.name()?;
    reader.expect(">>")?;
    Ok(Some(name))
}

/// `undefined_column OR SQLSTATE '42701'`, up to THEN.
fn handler_conditions(reader: &mut BodyReader) -> Catches {
    let mut catches = Catches::default();
    while !reader.is_at_end() && reader.peek() != "then" {
        let condition = reader.peek();
        // The classes 42, 2B and 3F are those of names and definitions.
        let is_general = condition == "others"
            || ["'42", "'2B", "'3F"]
                .iter()
                .any(|class| condition.starts_with(class));
        let first_word = condition.split('_').next().unwrap_or_default();
        catches.missing_names |=
            is_general || matches!(first_word, "syntax" | "undefined" | "invalid");
        catches.invalid_ddl |= is_general
            || matches!(
                first_word,
                "syntax" | "duplicate" | "invalid" | "dependent" | "wrong" | "feature" | "object"
            );
        reader.advance();
    }
    catches
}

fn block(reader: &mut BodyReader, label: Option<String>) -> Read<Block> {
    let mut block = Block {
        label,
        ..Block::default()
    };
    if reader.eat("declare") {
        while !reader.is_at_end() && reader.peek() != "begin" {
            if reader.eat("declare") {
                continue;
            }
            let declared =
                declaration(reader).and_then(|declared| reader.expect(";").map(|()| declared));
            block.declarations.push(declared.unwrap_or_else(|error| {
                reader.skip_statement();
                reader.advance();
                Declaration::Unreadable(error)
            }));
            // A cursor is a variable too, which can be returned or passed on.
            if let Some(Declaration::Cursor { name, .. }) = block.declarations.last() {
                block.declarations.push(Declaration::Alias {
                    name: name.clone(),
                    of: vec![cursor_key(name)],
                });
            }
        }
    }
    reader.expect("begin")?;
    block.commands = reader.commands(&["exception", "end"], command)?;
    if reader.eat("exception") {
        while reader.eat("when") {
            let catches = handler_conditions(reader);
            reader.expect("then")?;
            let commands = reader.commands(&["when", "end"], command)?;
            block.handlers.push(Handler {
                continues: false,
                is_for_no_row: false,
                catches,
                commands,
            });
        }
    }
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

fn declaration(reader: &mut BodyReader) -> Read<Declaration> {
    let name = reader.name()?;
    if reader.eat("alias for") {
        return Ok(Declaration::Alias {
            name,
            of: reader.dotted_name()?,
        });
    }
    reader.eat_any(&["no scroll", "scroll"]);
    if reader.eat("cursor") {
        let mut parameters = Vec::new();
        if reader.eat("(") {
            parameters = reader.list(|reader| {
                let parameter = reader.name()?;
                reader.advance_to(reader.find(&[",", ")"]));
                Ok(parameter)
            })?;
            reader.expect(")")?;
        }
        if !reader.eat("is") {
            reader.expect("for")?;
        }
        return Ok(Declaration::Cursor {
            name,
            parameters,
            query: reader.statement(&[])?,
        });
    }
    reader.eat("constant");
    // In `v int=-1`, the lexer has taken `=-` for one operator only where the server's does too.
    let type_end = reader.find(&["collate", "not null", "default", ":=", "="]);
    if type_end == reader.place() {
        return reader.expected("a type");
    }
    let data_type = if type_end == reader.place() + 1 && reader.eat_any(&["record", "refcursor"]) {
        DeclaredType::Record
    } else {
        DeclaredType::Named(reader.tree("select null::", type_end, Tokens::default()))
    };
    reader.advance_to(reader.find(&["default", ":=", "="]));
    let value = if reader.eat_any(&["default", ":=", "="]) {
        Some(reader.expression(&[])?)
    } else {
        None
    };
    Ok(Declaration::Variables {
        names: vec![name],
        data_type,
        value,
    })
}

fn command(reader: &mut BodyReader, commands: &mut Vec<Command>) -> Read<()> {
    let label = label(reader)?;
    let command = match reader.peek() {
        "declare" | "begin" => Some(Command::Block(Box::new(block(reader, label)?))),
        "if" => Some(Command::Choice(Box::new(
            reader.if_command(&["elsif", "elseif"], command)?,
        ))),
        "case" => Some(Command::Choice(Box::new(reader.case_command(command)?))),
        "loop" | "while" | "for" | "foreach" => {
            Some(Command::Loop(Box::new(loop_command(reader, label)?)))
        }
        _ => simple_command(reader)?,
    };
    commands.extend(command);
    Ok(())
}

fn loop_command(reader: &mut BodyReader, label: Option<String>) -> Read<Loop> {
    let head = if reader.eat("while") {
        LoopHead::While(reader.expression(&["loop"])?)
    } else if reader.eat("foreach") {
        let variables = reader.list(BodyReader::assignee)?;
        if reader.eat("slice") {
            reader.advance();
        }
        reader.expect("in array")?;
        LoopHead::Elements {
            variables,
            array: reader.expression(&["loop"])?,
        }
    } else if reader.eat("for") {
        for_head(reader)?
    } else {
        LoopHead::Endless
    };
    reader.expect("loop")?;
    let commands = reader.commands(&["end"], command)?;
    end(reader, "end loop")?;
    Ok(Loop {
        label,
        head,
        commands,
    })
}

/// What follows FOR: a range of integers, a cursor, or a query.
fn for_head(reader: &mut BodyReader) -> Read<LoopHead> {
    let mut variables = reader.list(BodyReader::assignee)?;
    reader.expect("in")?;
    let Some(dots) = reader.range_dots("loop") else {
        let is_query = matches!(
            reader.peek(),
            "select" | "values" | "execute" | "table" | "with" | "explain" | "show"
        );
        let is_cursor =
            !is_query && reader.kind().is_name() && matches!(reader.ahead(1), "loop" | "(");
        let rows = if is_cursor {
            Rows::CursorQuery {
                cursor: reader.name()?,
                arguments: reader.cursor_arguments()?,
            }
        } else {
            rows(reader, &["loop"])?
        };
        return Ok(LoopHead::Rows { variables, rows });
    };
    reader.range_head(variables.swap_remove(0).parts.swap_remove(0), dots, "loop")
}
