//! UPDATE and DELETE, and the assignments and RETURNING that INSERT and MERGE have too.

use super::{Parsed, Parser};
use crate::syntax::{
    Assignee, Assignment, Delete, Expr, Ident, Name, Returning, Search, Selector, TableRef, Update,
};

impl Parser<'_, '_> {
    pub(super) fn update(&mut self) -> Parsed<Update> {
        self.advance();
        let hints = self.dialect().options_after("update", self)?;
        let tables = if self.grammar().multi_table_writes {
            self.list(Self::table_ref)?
        } else {
            vec![self.target_table(&["set"])?]
        };
        self.expect("set")?;
        let assignments = self.assignments()?;
        Ok(Update {
            search: self.search(hints, tables, "from")?,
            assignments,
        })
    }

    /// `DELETE FROM t ...`, or to delete from several tables, `DELETE a, b FROM ...` and `DELETE FROM a, b USING ...`.
    pub(super) fn delete(&mut self) -> Parsed<Delete> {
        self.advance();
        let hints = self.dialect().options_after("delete", self)?;
        let starts_with_from = self.eat("from");
        if self.grammar().multi_table_writes
            && (!starts_with_from || self.lists_targets_before_using())
        {
            let targets = self.list(Self::delete_target)?;
            self.expect(if starts_with_from { "using" } else { "from" })?;
            let tables = self.list(Self::table_ref)?;
            return Ok(Delete {
                search: self.search(hints, tables, "using")?,
                targets,
            });
        }
        if !starts_with_from {
            return self.expected("`FROM`");
        }
        let table = self.target_table(&[])?;
        Ok(Delete {
            search: self.search(hints, vec![table], "using")?,
            targets: Vec::new(),
        })
    }

    pub fn assignments(&mut self) -> Parsed<Vec<Assignment>> {
        self.list(Self::assignment)
    }

    /// `a = x` or `(a, b) = ...`.
    pub fn assignment(&mut self) -> Parsed<Assignment> {
        let is_row = self.peek() == "(";
        let targets = if is_row {
            self.group(Self::assignee)?
        } else {
            vec![self.assignee()?]
        };
        if !self.eat(":=") {
            self.expect("=")?;
        }
        Ok(Assignment {
            targets,
            value: self.spanned()?,
            is_row,
        })
    }

    /// A column that gets a value, or a part of one: `a`, `t.a`, `a[i].f`.
    pub(super) fn assignee(&mut self) -> Parsed<Assignee> {
        let mut name = self.name()?;
        let mut selectors = Vec::new();
        // Where only one table can be changed, `SET a.f = ...` sets field f of column a.
        if !self.grammar().multi_table_writes {
            selectors.extend(name.places().skip(1).map(Selector::Field));
            name = name.prefix(1);
        }
        loop {
            if self.peek() == "[" {
                let mut indexes = Vec::new();
                self.subscript(&mut indexes)?;
                selectors.push(Selector::Subscript(indexes));
            } else if let Some(field) = self.after(".", Self::label)? {
                selectors.push(Selector::Field(field));
            } else {
                return Ok(Assignee { name, selectors });
            }
        }
    }

    /// The rest of an UPDATE or DELETE, from the `keyword` before its other tables: FROM or USING.
    fn search(&mut self, hints: Vec<Expr>, tables: Vec<TableRef>, keyword: &str) -> Parsed<Search> {
        let others = self
            .after(keyword, |parser| parser.list(Self::table_ref))?
            .unwrap_or_default();
        let cursor = self.after("where current of", Self::ident)?;
        let filter = match cursor {
            Some(_) => None,
            None => self.after("where", Self::spanned)?,
        };
        Ok(Search {
            hints,
            tables,
            others,
            filter,
            cursor,
            tail: self.tail()?,
            returning: self.returning()?,
        })
    }

    /// Tells `DELETE FROM a, b.* USING ...` from `DELETE FROM a WHERE ...`.
    fn lists_targets_before_using(&self) -> bool {
        let mut after_names = 1;
        while matches!(self.ahead(after_names), "." | ",") {
            after_names += 2;
        }
        self.ahead(after_names) == "using"
    }

    /// `t` or `t.*`.
    fn delete_target(&mut self) -> Parsed<Name> {
        let name = self.name()?;
        self.eat_all(". *");
        Ok(name)
    }

    /// An optional `RETURNING [WITH (OLD AS o)] items`.
    pub(super) fn returning(&mut self) -> Parsed<Option<Returning>> {
        if !self.eat("returning") {
            return Ok(None);
        }
        let renames = if self.eat("with") {
            self.group(Self::returning_rename)?
        } else {
            Vec::new()
        };
        let items = self.list(Self::item)?;
        Ok(Some(Returning { renames, items }))
    }

    /// `OLD AS o` or `NEW AS n`.
    fn returning_rename(&mut self) -> Parsed<(Ident, Ident)> {
        let keyword = self.label()?;
        self.expect("as")?;
        Ok((keyword, self.ident()?))
    }
}
