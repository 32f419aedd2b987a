//! IF and CASE, which the procedural languages write alike.

use super::{BodyReader, Choice, Command, Read};

/// What reads one command of a language, and adds it to a list.
type ReadCommand = fn(&mut BodyReader, &mut Vec<Command>) -> Read<()>;

impl BodyReader<'_> {
    /// `IF a THEN ... ELSEIF b THEN ... ELSE ... END IF`, in a language that has these words for ELSEIF.
    pub fn if_command(&mut self, else_if: &[&str], command: ReadCommand) -> Read<Choice> {
        let ends = [else_if, &["else", "end"]].concat();
        let mut choice = Choice::default();
        self.advance();
        loop {
            let condition = self.expression(&["then"])?;
            self.expect("then")?;
            choice
                .branches
                .push((condition, self.commands(&ends, command)?));
            if !self.eat_any(else_if) {
                break;
            }
        }
        self.eat("else");
        choice.otherwise = Some(self.commands(&["end"], command)?);
        self.expect("end if")?;
        Ok(choice)
    }

    /// `CASE [subject] WHEN a THEN ... ELSE ... END CASE`.
    pub fn case_command(&mut self, command: ReadCommand) -> Read<Choice> {
        let mut choice = Choice::default();
        self.advance();
        if self.peek() != "when" {
            choice.subject = Some(self.expression(&["when"])?);
        }
        while self.eat("when") {
            let condition = self.expression(&["then"])?;
            self.expect("then")?;
            choice
                .branches
                .push((condition, self.commands(&["when", "else", "end"], command)?));
        }
        if self.eat("else") {
            choice.otherwise = Some(self.commands(&["end"], command)?);
        }
        self.expect("end case")?;
        Ok(choice)
    }
}
