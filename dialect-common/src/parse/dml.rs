//! INSERT, UPDATE, DELETE and MERGE.

use super::{Parsed, Parser};
use crate::syntax::{
    Assignee, Assignment, Delete, Expr, Insert, InsertRows, Merge, MergeAction, MergeClause,
    MergeSides, Name, Query, Returning, Search, Spanned, TableRef, Update,
};

impl Parser<'_, '_> {
    pub(super) fn insert(&mut self) -> Parsed<Insert> {
        let start = self.advance();
        let hints = self.dialect().options_after("insert", self)?;
        let drops_duplicates = (start..self.place())
            .any(|place| matches!(self.source().word(place), "replace" | "ignore"));
        self.eat("into");
        let mut table = TableRef::named(self.name()?);
        table.alias.name = self.after("as", Self::ident)?;
        let (static_columns, rows) = (Vec::new(), InsertRows::Defaults);
        let mut insert = Insert {
            hints,
            table,
            columns: None,
            by_name: false,
            drops_duplicates,
            static_columns,
            rows,
            conflict: None,
            returning: None,
        };
        self.dialect().insert_options(self, &mut insert)?;
        insert.columns = self.insert_columns()?;
        self.dialect().insert_options(self, &mut insert)?;
        insert.rows = self.insert_rows()?;
        insert.conflict = self.dialect().conflict(self)?;
        insert.returning = self.returning()?;
        Ok(insert)
    }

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

    pub(super) fn merge(&mut self) -> Parsed<Merge> {
        self.advance();
        self.expect("into")?;
        let table = self.target_table(&[])?;
        self.expect("using")?;
        let source = self.table_ref()?;
        self.expect("on")?;
        let (on, mut clauses) = (self.spanned()?, vec![self.merge_clause()?]);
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

    pub fn assignments(&mut self) -> Parsed<Vec<Assignment>> {
        self.list(Self::assignment)
    }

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

    fn assignee(&mut self) -> Parsed<Assignee> {
        let mut assignee = Assignee {
            name: self.name()?,
            is_part: false,
            subscripts: Vec::new(),
        };
        if !self.grammar().multi_table_writes && assignee.name.parts > 1 {
            (assignee.name, assignee.is_part) = (assignee.name.prefix(1), true);
        }
        loop {
            if self.peek() == "[" {
                self.subscript(&mut assignee.subscripts)?;
            } else if self.after(".", Self::label)?.is_none() {
                return Ok(assignee);
            }
            assignee.is_part = true;
        }
    }

    fn insert_columns(&mut self) -> Parsed<Option<Vec<Assignee>>> {
        if self.peek() != "(" || self.source().holds_query(self.place()) {
            return Ok(None);
        }
        Ok(Some(self.group(Self::assignee)?).filter(|columns| !columns.is_empty()))
    }

    fn insert_rows(&mut self) -> Parsed<InsertRows> {
        if self.eat_all("default values") || self.eat_all("values ( )") && self.peek() != "," {
            return Ok(InsertRows::Defaults);
        }
        Ok(match self.peek() {
            "," => {
                while self.eat_all(", ( )") {}
                InsertRows::Defaults
            }
            "set" => {
                self.advance();
                InsertRows::Set(self.assignments()?)
            }
            "value" => {
                self.advance();
                InsertRows::Query(Query::from(self.values_rows()?))
            }
            _ => InsertRows::Query(self.query()?),
        })
    }

    /// The rest of an UPDATE or DELETE, whose other tables follow `keyword`.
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
        let after_names = (1..)
            .step_by(2)
            .find(|&ahead| !matches!(self.ahead(ahead), "." | ","))
            .unwrap_or_default();
        self.ahead(after_names) == "using"
    }

    fn delete_target(&mut self) -> Parsed<Name> {
        let name = self.name()?;
        self.eat_all(". *");
        Ok(name)
    }

    fn returning(&mut self) -> Parsed<Option<Returning>> {
        self.after("returning", |parser| {
            let rename = |parser: &mut Self| {
                let keyword = parser.label()?;
                parser.expect("as")?;
                Ok((keyword, parser.ident()?))
            };
            let renames = parser
                .after("with", |parser| parser.group(rename))?
                .unwrap_or_default();
            Ok(Returning {
                renames,
                items: parser.list(Self::item)?,
            })
        })
    }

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
        let values: Vec<Spanned> = self.group(Self::spanned)?;
        Ok(MergeAction::Insert(columns, values))
    }

    /// `OVERRIDING SYSTEM VALUE`, which lets an INSERT give an identity column its value.
    pub fn overriding(&mut self) {
        let _ = self.eat_all("overriding system value") || self.eat_all("overriding user value");
    }
}
