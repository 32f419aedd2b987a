//! The parts of routines and triggers that the dialects write alike.

use lineage_core::schema::{Mode, RowEvent, Timing};

use crate::parse::{Parsed, Parser};
use crate::syntax::{BodyDef, BodyText, Call, Callee, Language, Statement, TriggerDef};

impl Parser<'_, '_> {
    /// IN, OUT, INOUT or VARIADIC, if one comes next.
    pub fn parameter_mode(&mut self) -> Option<Mode> {
        if self.eat("inout") || self.eat_all("in out") {
            Some(Mode::InOut)
        } else if self.eat("in") {
            Some(Mode::In)
        } else if self.eat("out") {
            Some(Mode::Out)
        } else {
            self.eat("variadic").then_some(Mode::Variadic)
        }
    }

    /// `BEFORE INSERT OR UPDATE OF a ON t`.
    pub fn trigger_head(&mut self) -> Parsed<TriggerDef> {
        let timing = if self.eat("before") {
            Timing::Before
        } else if self.eat("after") {
            Timing::After
        } else if self.eat_all("instead of") {
            Timing::InsteadOf
        } else {
            return self.expected("BEFORE, AFTER or INSTEAD OF");
        };
        let mut events = Vec::new();
        let mut columns = Vec::new();
        loop {
            events.push(self.row_event()?);
            if self.eat("of") {
                columns = self.list(Self::label)?;
            }
            if !self.eat("or") {
                break;
            }
        }
        self.expect("on")?;
        Ok(TriggerDef {
            table: self.name()?,
            timing,
            events,
            columns,
            is_per_row: false,
            condition: None,
            old_table: None,
            new_table: None,
            function: None,
            body: None,
            neighbour: None,
        })
    }

    /// The rest of the statement, as a body in this `language`.
    pub fn inline_body(&mut self, language: Language) -> Parsed<BodyDef> {
        let start = self.place();
        self.skip_rest()?;
        Ok(BodyDef {
            language,
            text: BodyText::Inline(self.since(start)),
        })
    }

    /// `CALL p(a, b => 2)`. MySQL needs no parentheses where there is no argument.
    pub fn call_statement(&mut self) -> Parsed<Statement> {
        self.advance();
        let name = self.object_name()?;
        let mut call = Call::new(Callee::Written(name));
        if self.peek() == "(" {
            self.group(|parser| {
                call.is_variadic |= parser.eat("variadic");
                if matches!(parser.ahead(1), "=>" | ":=") {
                    call.arg_names.push((call.args.len(), parser.label()?));
                    parser.advance();
                }
                call.args.push(parser.expr()?);
                Ok(())
            })?;
        }
        Ok(Statement::Call(Box::new(call)))
    }

    pub fn row_event(&mut self) -> Parsed<RowEvent> {
        let event = match self.peek() {
            "insert" => RowEvent::Insert,
            "update" => RowEvent::Update,
            "delete" => RowEvent::Delete,
            "truncate" => RowEvent::Truncate,
            _ => return self.expected("INSERT, UPDATE or DELETE"),
        };
        self.advance();
        Ok(event)
    }
}
