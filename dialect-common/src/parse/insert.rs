//! INSERT and REPLACE.

use super::{Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{Assignee, Insert, InsertRows, Query, TableRef};

impl Parser<'_, '_> {
    pub(super) fn insert(&mut self) -> Parsed<Insert> {
        let start = self.advance();
        let hints = self.dialect().options_after("insert", self)?;
        let drops_duplicates = (start..self.place())
            .any(|place| matches!(self.source().word(place), "replace" | "ignore"));
        self.eat("into");
        let mut table = TableRef::named(self.name()?);
        table.alias.name = self.after("as", Self::ident)?;

        let mut insert = Insert {
            hints,
            table,
            columns: None,
            by_name: false,
            overrides_identity: false,
            drops_duplicates,
            static_columns: Vec::new(),
            rows: InsertRows::Defaults,
            conflict: None,
            returning: None,
        };
        self.dialect().insert_options(self, &mut insert)?;
        insert.columns = self.insert_columns()?;
        self.dialect().insert_options(self, &mut insert)?;
        insert.rows = self.insert_rows(insert.columns.is_some())?;
        insert.conflict = self.dialect().conflict(self)?;
        insert.returning = self.returning()?;
        Ok(insert)
    }

    /// The column list, if there is one. `()` is none, and `(SELECT ...)` is the rows.
    pub(super) fn insert_columns(&mut self) -> Parsed<Option<Vec<Assignee>>> {
        if self.peek() != "(" || self.source().holds_query(self.place()) {
            return Ok(None);
        }
        Ok(Some(self.group(Self::assignee)?).filter(|columns| !columns.is_empty()))
    }

    fn insert_rows(&mut self, has_columns: bool) -> Parsed<InsertRows> {
        // The rows of `INSERT INTO t VALUES %s` have no sources, and are as wide as the table.
        let is_placeholder =
            self.kind_ahead(1) == TokenKind::Parameter || matches!(self.ahead(1), "?" | ":");
        if !has_columns && is_placeholder && self.eat("values") {
            self.operand()?;
            return Ok(InsertRows::Defaults);
        }
        if self.eat_all("default values") {
            return Ok(InsertRows::Defaults);
        }
        // MySQL's `VALUES (), ()` is two rows of defaults.
        if self.eat_all("values ( )") {
            while self.eat_all(", ( )") {}
            return Ok(InsertRows::Defaults);
        }
        if self.eat("set") {
            return Ok(InsertRows::Set(self.assignments()?));
        }
        if self.eat("value") {
            return Ok(InsertRows::Query(Query::from(self.values_rows()?)));
        }
        Ok(InsertRows::Query(self.query()?))
    }

    /// `OVERRIDING SYSTEM VALUE`, which lets an INSERT give an identity column its value.
    pub fn overriding(&mut self) -> bool {
        self.eat_any_phrase(&["overriding system value", "overriding user value"])
    }
}
