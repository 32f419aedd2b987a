//! ALTER TABLE, and the ALTER of views and materialized views that shares its actions.

use super::{Parsed, Parser};
use crate::syntax::{Alter, AlterAction, Ident, Spanned};

impl Parser<'_, '_> {
    /// `[IF EXISTS] [ONLY] name`.
    pub fn alter_head(&mut self) -> Parsed<Alter> {
        self.eat_all("if exists");
        let only = self.peek() == "only" && !self.is_at_ident();
        Ok(Alter {
            name: self.relation_name()?,
            only,
            actions: Vec::new(),
        })
    }

    /// The actions, up to the end of the statement.
    pub fn alter_actions(&mut self, alter: &mut Alter) -> Parsed<()> {
        while !self.is_at_end() {
            let takes_the_rest = self.alter_action(&mut alter.actions)?;
            self.skip_until(if takes_the_rest { &[] } else { &[","] })?;
            if !self.eat(",") {
                break;
            }
        }
        self.end()
    }

    /// Reads as much of one action as matters. Returns whether it is one that has commas of its own.
    fn alter_action(&mut self, actions: &mut Vec<AlterAction>) -> Parsed<bool> {
        let (verb, place) = (self.peek(), self.place());
        let is_part = |part: &&str| self.phrase_end(place + 1, part).is_some();
        if verb != "exchange" && self.grammar().table_parts.iter().any(is_part)
            || self.is_at("order by")
        {
            self.advance();
            return Ok(true);
        }
        if matches!(
            verb,
            "add" | "drop" | "rename" | "alter" | "modify" | "change"
        ) {
            self.advance();
            self.column_action(verb, actions)?;
            return Ok(false);
        }
        actions.extend(Some(match (verb, self.ahead(1)) {
            ("set", "schema") => AlterAction::SetSchema(self.after_words(2, Self::ident)?),
            ("swap", "with") => AlterAction::Swap(self.after_words(2, Self::name)?),
            ("inherit", _) => AlterAction::Inherit {
                child: None,
                parent: Some(self.after_words(1, Self::name)?),
                links: true,
            },
            ("no", "inherit") => AlterAction::Inherit {
                child: None,
                parent: Some(self.after_words(2, Self::name)?),
                links: false,
            },
            ("attach" | "detach", "partition") => AlterAction::Inherit {
                child: Some(self.after_words(2, Self::name)?),
                parent: None,
                links: verb == "attach",
            },
            ("exchange", "partition") => AlterAction::NotModelled(place),
            _ if self.grammar().inert_alterations.contains(&verb) => return Ok(false),
            _ => return self.expected("an action of ALTER"),
        }));
        Ok(false)
    }

    fn column_action(&mut self, verb: &str, actions: &mut Vec<AlterAction>) -> Parsed<()> {
        let says_column = self.eat("column");
        if verb == "add" {
            self.eat_all("if not exists");
            let elements = if self.peek() == "(" {
                self.elements()?
            } else {
                self.element()?.into_iter().collect()
            };
            actions.extend(elements.into_iter().map(AlterAction::Add));
            return Ok(());
        }
        if !says_column && self.is_at_constraint() {
            if verb == "drop" && (self.eat("constraint") || self.eat_all("foreign key")) {
                self.eat_all("if exists");
                actions.push(AlterAction::DropConstraint(self.label()?));
            }
            return Ok(());
        }
        let if_exists = self.eat_all("if exists");
        actions.extend(match verb {
            // StarRocks' `DROP COLUMN a FROM rollup` leaves the table alone.
            "drop" if self.ahead(1) == "from" => None,
            "drop" => Some(AlterAction::Drop {
                column: self.ident()?,
                if_exists,
            }),
            // StarRocks changes a struct's type field by field.
            "modify" if matches!((self.ahead(1), self.ahead(2)), ("add" | "drop", "field")) => {
                Some(AlterAction::Retype(self.ident()?, None))
            }
            "modify" => Some(AlterAction::Redefine(self.place(), self.column_def()?)),
            "change" => Some(AlterAction::Redefine(self.ident()?, self.column_def()?)),
            "alter" => {
                let column = self.ident()?;
                self.alter_column(column)?
            }
            _ if self.ahead(1) == "to" => {
                let old = self.ident()?;
                Some(AlterAction::RenameColumn(
                    old,
                    self.after_words(1, Self::ident)?,
                ))
            }
            _ => {
                self.eat_any(&["to", "as"]);
                Some(AlterAction::Rename(self.name()?))
            }
        });
        Ok(())
    }

    fn alter_column(&mut self, column: Ident) -> Parsed<Option<AlterAction>> {
        if self.eat("type") || self.eat_all("set data type") {
            self.data_type()?;
            self.after("collate", Self::name)?;
            return Ok(Some(AlterAction::Retype(
                column,
                self.after("using", Self::spanned)?,
            )));
        }
        let generated: Option<Spanned> = self.after("set expression as", Self::generation)?;
        Ok(match (self.peek(), self.ahead(1)) {
            _ if generated.is_some() => Some(AlterAction::Generate(column, generated)),
            ("drop", "expression") => Some(AlterAction::Generate(column, None)),
            ("set", shown @ ("visible" | "invisible")) => {
                Some(AlterAction::SetInvisible(column, shown == "invisible"))
            }
            _ => None,
        })
    }

    fn after_words<T>(
        &mut self,
        count: u32,
        item: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.advance_to(self.place() + count);
        item(self)
    }
}
