//! A column's definition: its name, its type and its options.

use lineage_core::diagnostics::Category;
use lineage_core::schema::Key;

use super::constraint::DEFERRALS;
use crate::lex::TokenKind;
use crate::parse::Follows::{Name, Nothing};
use crate::parse::{Parsed, Parser, Phrases};
use crate::source::ParseError;
use crate::syntax::{
    ColumnDef, ConstraintDef, ConstraintKind, Ident, IndexDef, IndexKey, Position, Spanned,
};

/// The options that say nothing which the schema holds.
const INERT_OPTIONS: Phrases = &[
    ("collate", Name),
    ("virtual", Nothing),
    ("not enforced", Nothing),
    ("enforced", Nothing),
];

impl Parser<'_, '_> {
    pub fn column_def(&mut self) -> Parsed<ColumnDef> {
        let name = self.ident()?;
        let column = self.column_options(name)?;
        // Otherwise an element that is not known, such as `SYSTEM VERSIONING`, would pass for a column.
        if let Some(place) = column
            .data_type
            .as_ref()
            .map(|data_type| data_type.tokens.start)
            && !self.dialect().can_start_type(self.source().word(place))
        {
            let message = "expected a column's type".into();
            return Err(ParseError {
                category: Category::ParseError,
                message,
                place,
            }
            .into());
        }
        Ok(column)
    }

    /// What follows the name of a column or domain.
    ///
    /// Every word must be known, or a missing comma would silently lose the next column.
    pub fn column_options(&mut self, name: Ident) -> Parsed<ColumnDef> {
        let mut column = ColumnDef::named(name);
        // A user's type may be named like an option: `kind storage NOT NULL`, `kind storage.kind`.
        if self.is_at_ident()
            && matches!(
                self.ahead(1),
                "," | ")" | "" | "[" | "." | "not" | "null" | "default"
            )
        {
            column.data_type = Some(self.data_type()?);
        }
        while !self.is_at_column_end() {
            if self.column_constraint(&mut column)? || self.column_option(&mut column)? {
                continue;
            }
            if column.data_type.is_some() {
                return self.expected("`,` or a column option");
            }
            column.data_type = Some(self.data_type()?);
        }
        Ok(column)
    }

    /// A generated column's expression, less the parentheses that most dialects need around it.
    pub(super) fn generation(&mut self) -> Parsed<Spanned> {
        let after_group = self.source().closing(self.place()) + 1;
        if self.peek() != "(" || self.hooks.continues_expression(after_group) {
            return self.spanned();
        }
        self.parenthesised_value()
    }

    /// `(expression)`.
    pub fn parenthesised_value(&mut self) -> Parsed<Spanned> {
        self.expect("(")?;
        let value = self.spanned()?;
        self.close()?;
        Ok(value)
    }

    fn is_at_column_end(&self) -> bool {
        // In ALTER TABLE, a change of partitioning follows the last action with no comma.
        matches!(self.peek(), "," | ")" | "")
            || self.is_at("partition by")
            || self.is_at("remove partitioning")
    }

    /// Reads one option that is no constraint, and says whether there was one.
    fn column_option(&mut self, column: &mut ColumnDef) -> Parsed<bool> {
        let has_type = column.data_type.is_some();
        // It is read below, among the attributes of the dialects that have it.
        if self.peek() == "comment" {
            column.comment = Some(self.place() + 1);
        }
        match self.peek() {
            "default" => column.default = self.after("default", Self::spanned)?,
            "as" if self.eat_all("as identity") => {
                self.skip_group();
                column.is_identity = true;
            }
            "as" if self.eat_any_phrase(&["as row start", "as row end"]) => {}
            "with" if self.eat_all("with system versioning") => column.is_versioned = true,
            "as" => column.generated = self.after("as", Self::generation)?,
            "null" => column.says_null = self.eat("null"),
            "generated" if self.eat_all("generated always") => column.is_always = true,
            "stored" | "persistent" if column.generated.is_some() => {
                column.is_stored = self.eat_any(&["stored", "persistent"])
            }
            "deferrable" | "initially" if self.eat_any_phrase(DEFERRALS) => {
                if let Some(ConstraintKind::Index(index)) =
                    column.constraints.last_mut().map(|last| &mut last.kind)
                {
                    index.is_deferrable = true;
                }
            }
            "auto_increment" => column.is_identity = self.eat("auto_increment"),
            "serial" if self.eat_all("serial default value") => column.is_identity = true,
            "options" if self.ahead(1) == "(" => column.options = self.foreign_options()?,
            "invisible" | "visible" if has_type => {
                column.invisible = self.peek() == "invisible";
                self.advance();
            }
            "first" if has_type => {
                column.position = self.after("first", |_| Ok(Position::First))?
            }
            "after" if has_type => {
                column.position = self.after("after", Self::ident)?.map(Position::After)
            }
            // In StarRocks' `FIRST FROM rollup`, the place is not one in the table.
            "from" | "to" | "in" if column.position.take().is_some() => {}
            _ if self.phrase(INERT_OPTIONS, &mut Vec::new())? => {}
            _ if self.phrase(self.grammar().column_attributes, &mut Vec::new())? => {}
            word if self.eat_column_aggregate() => {
                column.is_aggregated = true;
                column.replaces = word.starts_with("replace");
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads one constraint, and says whether there was one.
    fn column_constraint(&mut self, column: &mut ColumnDef) -> Parsed<bool> {
        let start = self.place();
        let name = self.constraint_name()?;
        let on_column = |key| {
            let keys = vec![IndexKey::Column(column.name)];
            ConstraintKind::Index(IndexDef {
                keys,
                ..IndexDef::of_key(key)
            })
        };
        let kind = if self.eat_all("not null") {
            column.not_null = true;
            name.map(|_| ConstraintKind::NotNull(column.name))
        } else if self.eat_all("primary key") || self.eat("key") {
            Some(on_column(Key::Primary))
        } else if self.eat("unique") {
            self.eat("key");
            Some(on_column(Key::Unique))
        } else if self.eat("check") {
            Some(ConstraintKind::Check(self.parenthesised_value()?))
        } else if self.peek() == "references" {
            Some(ConstraintKind::ForeignKey(
                self.references(vec![column.name])?,
            ))
        } else {
            None
        };
        column
            .constraints
            .extend(kind.map(|kind| ConstraintDef { name, kind }));
        Ok(self.place() > start)
    }

    /// `SUM` and its kin, or the state of any aggregate function: `avg(INT)`.
    fn eat_column_aggregate(&mut self) -> bool {
        let aggregates = self.grammar().column_aggregates;
        let is_state =
            !aggregates.is_empty() && self.ahead(1) == "(" && self.kind_ahead(2) == TokenKind::Word;
        if is_state {
            self.advance();
            self.skip();
        }
        is_state || self.eat_any(aggregates)
    }
}
