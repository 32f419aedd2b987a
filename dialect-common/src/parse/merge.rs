//! MERGE.

use super::{Parsed, Parser};
use crate::syntax::{Merge, MergeAction, MergeClause, MergeSides};

impl Parser<'_, '_> {
    pub(super) fn merge(&mut self) -> Parsed<Merge> {
        self.advance();
        self.expect("into")?;
        let table = self.target_table(&[])?;
        self.expect("using")?;
        let source = self.table_ref()?;
        self.expect("on")?;
        let on = self.spanned()?;
        let mut clauses = vec![self.merge_clause()?];
        while self.peek() == "when" {
            clauses.push(self.merge_clause()?);
        }
        Ok(Merge {
            table,
            source,
            on,
            clauses,
            returning: self.returning()?,
        })
    }

    /// `WHEN [NOT] MATCHED [AND condition] THEN action`.
    fn merge_clause(&mut self) -> Parsed<MergeClause> {
        let place = self.place();
        self.expect("when")?;
        let sees = if self.eat_all("not matched by source") {
            MergeSides::Target
        } else if self.eat_all("not matched") {
            self.eat_all("by target");
            MergeSides::Source
        } else {
            self.expect("matched")?;
            MergeSides::Both
        };
        let condition = self.after("and", Self::spanned)?;
        self.expect("then")?;
        Ok(MergeClause {
            sees,
            condition,
            action: self.merge_action()?,
            place,
        })
    }

    fn merge_action(&mut self) -> Parsed<MergeAction> {
        if self.eat("delete") {
            return Ok(MergeAction::Delete);
        }
        if self.eat_all("do nothing") {
            return Ok(MergeAction::DoNothing);
        }
        if self.eat_all("insert default values") {
            return Ok(MergeAction::InsertDefaults);
        }
        if self.eat_all("insert *") || self.eat_all("update set *") {
            return Ok(MergeAction::ByName);
        }
        if self.eat_all("update set") {
            return self.assignments().map(MergeAction::Update);
        }
        if !self.eat("insert") {
            return self.expected("UPDATE, INSERT, DELETE or DO NOTHING");
        }
        let columns = self.insert_columns()?;
        self.overriding();
        self.expect("values")?;
        let values = self.group(Self::spanned)?;
        Ok(MergeAction::Insert(columns, values))
    }
}
