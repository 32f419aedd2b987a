//! A body that is plain SQL: that of a SQL function, of a rule, or of a string that is executed.

use super::{Block, BodyReader, Command, NameConflict, Read, Rows, Sink};

impl BodyReader<'_> {
    /// Statements with semicolons between them. The rows of the last one are the result.
    pub(crate) fn sql_body(&mut self) -> Read<Block> {
        let mut commands = self.commands(&[], |reader, commands| {
            if reader.eat("return") {
                commands.push(Command::Run(
                    Rows::Sql(reader.expression(&[])?),
                    Sink::Nowhere,
                ));
            } else if reader.peek() != ";" {
                commands.push(Command::Run(
                    Rows::Sql(reader.statement(&[])?),
                    Sink::Nowhere,
                ));
            }
            Ok(())
        })?;
        if let Some(Command::Run(_, sink)) = commands.last_mut() {
            *sink = Sink::Result;
        }
        Ok(Block {
            commands,
            conflict: Some(NameConflict::UseColumn),
            ..Block::default()
        })
    }
}
