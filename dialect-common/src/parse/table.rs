//! The items of FROM, and the joins between them.

use lineage_core::join::Kept;
use lineage_core::span::TokenIndex;

use super::{CallSyntax, Follows, JSON_OPTIONS, Parsed, Parser, Phrases};
use crate::lex::TokenKind;
use crate::syntax::{
    Alias, Call, Callee, DataType, DocumentColumn, DocumentTable, Expr, Ident, Join, JoinCondition,
    Name, Shows, Spanned, TableFunction, TableKind, TableOptions, TableRef,
};

const XML_OPTIONS: Phrases = &[
    ("passing by ref", Follows::Value),
    ("passing by value", Follows::Value),
    ("passing", Follows::Value),
    ("by", Follows::Name),
    ("path", Follows::Value),
    ("default", Follows::Value),
    ("not null", Follows::Nothing),
    ("null", Follows::Nothing),
];

impl Parser<'_, '_> {
    /// A table with the joins that follow it.
    ///
    /// In `a JOIN b JOIN c ON x ON y`, the ON that is left over belongs to the last join that has none, and
    /// makes the joins after that its right side.
    pub fn table_ref(&mut self) -> Parsed<TableRef> {
        let first = self.table_primary()?;
        let mut joins: Vec<Join> = Vec::new();
        // The joins that may yet get a condition, and how deep those that got one late are nested.
        let (mut open, mut depth) = (Vec::new(), self.hooks.depth.get());
        loop {
            if let Some((join, takes_condition)) = self.join()? {
                open.extend(takes_condition.then_some(joins.len()));
                joins.push(join);
            } else if self.is_at_join_condition()
                && let Some(index) = open.pop()
            {
                let inner = joins.split_off(index + 1);
                depth += usize::from(!inner.is_empty());
                self.check_nesting(depth)?;
                let join = joins.remove(index);
                joins.push(Join {
                    table: joined(join.table, inner),
                    condition: self.join_condition()?,
                    ..join
                });
            } else if open.iter().any(|&index| {
                joins[index].kept != Kept::Neither || !self.grammar().optional_join_condition
            }) {
                return self.expected("ON or USING");
            } else {
                return Ok(joined(first, joins));
            }
        }
    }

    /// A table's name, with ONLY or the `*` that is its opposite.
    pub fn relation_name(&mut self) -> Parsed<Name> {
        Ok(self.named_table()?.0)
    }

    /// `t`, `t *`, `ONLY t` or `ONLY (t)`.
    pub fn named_table(&mut self) -> Parsed<(Name, TableOptions)> {
        let is_only = self.peek() == "only" && !self.is_at_ident() && self.eat("only");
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

    /// A stored table with its alias. A bare word that `ends` lists is no alias.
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
        let has_only_columns = self.peek() == "as" && self.ahead(1) == "(" && self.eat("as");
        let mut alias = Alias {
            name: self.alias_name()?,
            ..Alias::default()
        };
        if self.peek() == "(" && (alias.name.is_some() || has_only_columns) {
            (alias.columns, alias.types) = self.column_list()?;
        }
        Ok(alias)
    }

    /// The name of `a` or `a int`.
    pub fn typed_ident(&mut self) -> Parsed<Ident> {
        Ok(self.ident_and_type()?.0)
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

    fn table_primary(&mut self) -> Parsed<TableRef> {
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
        let functions = match (self.peek(), self.ahead(1)) {
            ("(", _) if self.source().holds_query(self.place()) => {
                return Ok(TableKind::Derived {
                    query: self.parenthesised_query()?,
                    is_lateral,
                });
            }
            ("(", _) => {
                let mut tables = self
                    .nested(|parser| parser.group(Self::table_ref))?
                    .into_iter();
                let Some(first) = tables.next() else {
                    return self.expected("a table");
                };
                return Ok(TableKind::Joined(
                    Box::new(first),
                    tables.map(Join::cross).collect(),
                ));
            }
            ("json_table", "(") => return self.document_table(JSON_OPTIONS),
            ("xmltable", "(") => return self.document_table(XML_OPTIONS),
            ("rows", "from") => {
                self.advance_to(self.place() + 2);
                self.group(|parser| {
                    let mut function = parser.table_function()?;
                    if parser.eat("as") {
                        (function.columns, function.types) = parser.column_list()?;
                    }
                    Ok(function)
                })?
            }
            _ if self.is_at_function() => vec![self.table_function()?],
            _ => {
                let (name, options) = self.named_table()?;
                return Ok(TableKind::Named(name, options));
            }
        };
        Ok(TableKind::Functions {
            functions,
            has_ordinality: self.eat_all("with ordinality"),
        })
    }

    fn is_at_function(&self) -> bool {
        let mut after_name = 1;
        while self.ahead(after_name) == "." {
            after_name += 2;
        }
        let is_name =
            matches!(self.kind(), TokenKind::Word | TokenKind::QuotedName) && self.peek() != "only";
        is_name
            && (self.ahead(after_name) == "("
                || self.is_at("collation for (")
                || (!self.is_at_ident()
                    && after_name == 1
                    && self.dialect().is_niladic(self.peek())))
    }

    /// `method (arguments) [REPEATABLE (seed)]`.
    fn sample(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        self.label()?;
        let mut args = self.group(Self::expr)?;
        args.extend(
            self.after("repeatable", |parser| parser.group(Self::expr))?
                .into_iter()
                .flatten(),
        );
        Ok(Spanned {
            expr: Expr::Options(args),
            tokens: self.since(start),
        })
    }

    fn document_table(&mut self, options: Phrases) -> Parsed<TableKind> {
        let function = self.advance();
        self.advance();
        let mut call = Call::new(Callee::Written(Name::single(function)));
        if self.peek() == "xmlnamespaces" && self.ahead(1) == "(" {
            call.args.push(self.operand()?);
            self.expect(",")?;
        }
        self.arguments(&CallSyntax::trailing(options), &mut call)?;
        let mut table = DocumentTable {
            function,
            args: call.args,
            head: self.since(function + 2),
            columns: Vec::new(),
        };
        self.document_columns(options, &mut table.columns)?;
        while self.phrase(options, &mut table.args)? {}
        self.close()?;
        Ok(TableKind::Document(Box::new(table)))
    }

    /// JSON_TABLE has its columns in parentheses, and XMLTABLE does not.
    fn document_columns(
        &mut self,
        options: Phrases,
        columns: &mut Vec<DocumentColumn>,
    ) -> Parsed<()> {
        self.expect("columns")?;
        let is_parenthesised = self.eat("(");
        let mut nested = Vec::new();
        self.list(|parser| {
            if parser.peek() == "nested"
                && (parser.kind_ahead(1) == TokenKind::String || parser.ahead(1) == "path")
            {
                parser.skip_until(&["columns"])?;
                let into = if parser.grammar().nested_json_columns_last {
                    &mut nested
                } else {
                    &mut *columns
                };
                return parser.nested(|inner| inner.document_columns(options, into));
            }
            let (name, mut values) = (parser.ident()?, Vec::new());
            let mut data_type = None;
            if !parser.eat_all("for ordinality") {
                data_type = Some(parser.data_type()?);
                parser.after("collate", Self::label)?;
                while parser.phrase(options, &mut values)? {}
            }
            columns.push(DocumentColumn {
                name,
                data_type,
                options: Spanned {
                    expr: Expr::Options(values),
                    tokens: parser.since(name),
                },
            });
            Ok(())
        })?;
        columns.append(&mut nested);
        if is_parenthesised {
            self.close()
        } else {
            Ok(())
        }
    }

    /// A join up to its right table, and whether a condition may follow.
    fn join(&mut self) -> Parsed<Option<(Join, bool)>> {
        let (start, semi_joins) = (self.place(), self.grammar().semi_joins);
        let is_natural = self.eat("natural");
        if semi_joins && !self.eat("asof") {
            self.eat_all("null aware");
        }
        let is_cross = self.peek() == "cross";
        let kept = match self.peek() {
            "left" => Kept::Left,
            "right" => Kept::Right,
            "full" => Kept::Both,
            "inner" | "cross" | "join" | "straight_join" => Kept::Neither,
            _ if self.place() > start => return self.expected("`JOIN`"),
            _ => return Ok(None),
        };
        let shows = self.join_keywords(kept)?;
        let displaces =
            (start..self.place()).any(|place| matches!(self.source().word(place), "anti" | "asof"));
        let hints = self.dialect().options_after("join", self)?;
        let condition = if is_natural {
            JoinCondition::Natural(start)
        } else {
            JoinCondition::None
        };
        let takes_condition = !is_natural && (!is_cross || self.grammar().optional_join_condition);
        Ok(Some((
            Join {
                kept,
                shows,
                displaces,
                table: self.table_primary()?,
                condition,
                hints,
            },
            takes_condition,
        )))
    }

    fn join_keywords(&mut self, kept: Kept) -> Parsed<Shows> {
        if self.eat_any(&["join", "straight_join"]) {
            return Ok(Shows::Both);
        }
        self.advance();
        let is_semi = self.grammar().semi_joins && self.eat_any(&["semi", "anti"]);
        self.eat("outer");
        self.expect("join")?;
        Ok(match kept {
            Kept::Left if is_semi => Shows::Left,
            Kept::Right if is_semi => Shows::Right,
            _ => Shows::Both,
        })
    }

    /// The ON of an upsert is not a join's, even after a join that has none.
    fn is_at_join_condition(&self) -> bool {
        match self.peek() {
            "on" => !self.is_at("on duplicate key"),
            "using" => self.ahead(1) == "(",
            _ => false,
        }
    }

    fn join_condition(&mut self) -> Parsed<JoinCondition> {
        if self.eat("on") {
            return Ok(JoinCondition::On(self.spanned()?));
        }
        let start: TokenIndex = self.advance();
        let (columns, tokens) = (self.group(Self::ident)?, self.since(start));
        Ok(JoinCondition::Using {
            columns,
            tokens,
            alias: self.after("as", Self::ident)?,
        })
    }
}

fn joined(first: TableRef, joins: Vec<Join>) -> TableRef {
    if joins.is_empty() {
        return first;
    }
    TableRef {
        place: first.place,
        kind: TableKind::Joined(Box::new(first), joins),
        alias: Alias::default(),
    }
}
