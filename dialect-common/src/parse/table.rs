//! The items of FROM, and their aliases.

use super::{Parsed, Parser};
use crate::syntax::{
    Alias, DataType, Expr, Ident, Join, Name, Spanned, TableFunction, TableKind, TableOptions,
    TableRef,
};

impl Parser<'_, '_> {
    /// The name in `t`, `t *`, `ONLY t` or `ONLY (t)`.
    pub fn relation_name(&mut self) -> Parsed<Name> {
        Ok(self.named_table()?.0)
    }

    /// `t`, `t *`, `ONLY t` or `ONLY (t)`.
    pub fn named_table(&mut self) -> Parsed<(Name, TableOptions)> {
        let is_only = self.eat_reserved("only");
        let is_parenthesised = is_only && self.eat("(");
        let name = self.name()?;
        if is_parenthesised {
            self.close()?;
        } else {
            self.eat("*");
        }
        Ok((
            name,
            TableOptions {
                is_only,
                ..TableOptions::default()
            },
        ))
    }

    /// The table that a statement changes. A word among `ends` is no alias, as SET is not in `UPDATE t SET ...`.
    pub(super) fn target_table(&mut self, ends: &[&str]) -> Parsed<TableRef> {
        let (name, options) = self.named_table()?;
        let mut table = TableRef::with_options(name, options);
        table.add_options(self.dialect().table_options(self)?);
        if !ends.contains(&self.peek()) {
            table.alias.name = self.alias_name()?;
        }
        table.add_options(self.dialect().table_options(self)?);
        Ok(table)
    }

    /// `AS x (a, b)`, where the columns may have types.
    pub fn alias(&mut self) -> Parsed<Alias> {
        // `f() AS (a int)` has no name.
        let has_only_columns = self.is_at("as (") && self.eat("as");
        let mut alias = Alias {
            name: self.alias_name()?,
            ..Alias::default()
        };
        if self.peek() == "(" && (alias.name.is_some() || has_only_columns) {
            (alias.columns, alias.types) = self.column_list()?;
        }
        Ok(alias)
    }

    /// `a` or `a text COLLATE "C"`, in a list.
    pub fn ident_and_type(&mut self) -> Parsed<(Ident, Option<DataType>)> {
        let name = self.ident()?;
        if matches!(self.peek(), "," | ")") {
            return Ok((name, None));
        }
        let data_type = self.data_type()?;
        self.after("collate", Self::name)?;
        Ok((name, Some(data_type)))
    }

    /// The names and types of `(a int, b text)`. There are types only if every column has one.
    fn column_list(&mut self) -> Parsed<(Vec<Ident>, Vec<DataType>)> {
        let columns = self.group(Self::ident_and_type)?;
        let names = columns.iter().map(|&(name, _)| name).collect();
        let types: Option<_> = columns.iter().map(|&(_, data_type)| data_type).collect();
        Ok((names, types.unwrap_or_default()))
    }

    /// A function in FROM, from its name on.
    pub fn table_function(&mut self) -> Parsed<TableFunction> {
        let start = self.place();
        let call = Spanned {
            expr: self.operand()?,
            tokens: self.since(start),
        };
        Ok(TableFunction {
            call,
            columns: Vec::new(),
            types: Vec::new(),
        })
    }

    fn alias_name(&mut self) -> Parsed<Option<Ident>> {
        if self.eat("as") || (self.is_at_ident() && !self.dialect().starts_clause(self)) {
            self.ident().map(Some)
        } else {
            Ok(None)
        }
    }

    /// An item of FROM with its alias, but without the joins after it.
    pub(super) fn table_primary(&mut self) -> Parsed<TableRef> {
        let place = self.place();
        let mut kind = match self.dialect().table(self)? {
            Some(own) => own,
            None => self.table_kind()?,
        };
        let mut options = self.dialect().table_options(self)?;
        let alias = self.alias()?;
        options.extend(self.dialect().table_options(self)?);
        if let TableKind::Named(_, all) = &mut kind {
            options.sample = self.after("tablesample", Self::sample)?.or(options.sample);
            all.extend(options);
        }
        Ok(match kind {
            // `((t))` is t.
            TableKind::Joined(only, joins) if joins.is_empty() && alias.name.is_none() => *only,
            kind => TableRef { kind, alias, place },
        })
    }

    fn table_kind(&mut self) -> Parsed<TableKind> {
        let is_lateral = self.eat("lateral");
        match (self.peek(), self.ahead(1)) {
            ("(", _) if self.source().holds_query(self.place()) => Ok(TableKind::Derived {
                query: self.parenthesised_query()?,
                is_lateral,
            }),
            ("(", _) => self.parenthesised_tables(),
            ("json_table" | "xmltable", "(") => self.document_table(),
            ("rows", "from") => {
                self.advance_by(2);
                let functions = self.group(Self::rows_from_function)?;
                Ok(self.function_table(functions))
            }
            _ if self.is_at_function() => {
                let function = self.table_function()?;
                Ok(self.function_table(vec![function]))
            }
            _ => {
                let (name, options) = self.named_table()?;
                Ok(TableKind::Named(name, options))
            }
        }
    }

    /// `(a JOIN b ON ...)`, or `(a, b)`, which is a cross join.
    fn parenthesised_tables(&mut self) -> Parsed<TableKind> {
        let mut tables = self
            .nested(|parser| parser.group(Self::table_ref))?
            .into_iter();
        let Some(first) = tables.next() else {
            return self.expected("a table");
        };
        Ok(TableKind::Joined(
            Box::new(first),
            tables.map(Join::cross).collect(),
        ))
    }

    /// `f() AS (a int)`, within `ROWS FROM (...)`.
    fn rows_from_function(&mut self) -> Parsed<TableFunction> {
        let mut function = self.table_function()?;
        if self.eat("as") {
            (function.columns, function.types) = self.column_list()?;
        }
        Ok(function)
    }

    /// The table of `functions`, which were just read, with the WITH ORDINALITY that may follow them.
    fn function_table(&mut self, functions: Vec<TableFunction>) -> TableKind {
        TableKind::Functions {
            functions,
            has_ordinality: self.eat_all("with ordinality"),
        }
    }

    /// `s.f(...)`, or a function with no parentheses such as `current_date`. `ONLY (t)` is neither.
    fn is_at_function(&self) -> bool {
        if !self.kind().is_name() || self.peek() == "only" {
            return false;
        }
        let mut after_name = 1;
        while self.ahead(after_name) == "." {
            after_name += 2;
        }
        if self.ahead(after_name) == "(" || self.is_at("collation for (") {
            return true;
        }
        after_name == 1 && !self.is_at_ident() && self.dialect().is_niladic(self.peek())
    }

    /// What follows TABLESAMPLE: `method (arguments) [REPEATABLE (seed)]`.
    fn sample(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        self.label()?;
        let mut args = self.group(Self::expr)?;
        if self.eat("repeatable") {
            args.extend(self.group(Self::expr)?);
        }
        Ok(Spanned {
            expr: Expr::Options(args),
            tokens: self.since(start),
        })
    }
}
