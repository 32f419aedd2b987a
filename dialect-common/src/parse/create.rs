//! CREATE TABLE and CREATE VIEW.

use lineage_core::result::ObjectKind;

use super::Follows::{Group, Name, Nothing, Value};
use super::{Parsed, Parser, Phrases};
use crate::lex::TokenKind;
use crate::syntax::{ColumnDef, Create, Element, ForeignKey, Ident, Position, Spanned};

/// Every word after a column's type must be known, or a missing comma would silently lose the next column.
const COLUMN_ATTRIBUTES: Phrases = &[
    ("not null", Nothing),
    ("null", Nothing),
    ("default", Value),
    ("unique", Nothing),
    ("check", Group),
    ("constraint check", Group),
    ("constraint", Name),
    ("collate", Name),
    ("generated always", Nothing),
    ("stored", Nothing),
    ("virtual", Nothing),
    ("match", Name),
    ("on delete", Nothing),
    ("on update no action", Nothing),
    ("on update cascade", Nothing),
    ("on update restrict", Nothing),
    ("on update set null", Nothing),
    ("on update set default", Nothing),
    ("no action", Nothing),
    ("cascade", Nothing),
    ("restrict", Nothing),
    ("set null", Group),
    ("set default", Group),
    ("not enforced", Nothing),
    ("enforced", Nothing),
];

impl Parser<'_, '_> {
    /// `[IF NOT EXISTS] name`, after the keywords that say what is created.
    pub fn create_head(&mut self, object: ObjectKind, temporary: bool) -> Parsed<Create> {
        let if_not_exists = self.eat_all("if not exists");
        Ok(Create {
            if_not_exists,
            ..Create::new(object, self.name()?, temporary)
        })
    }

    /// The list of columns and constraints, if there is one.
    pub fn elements(&mut self) -> Parsed<Vec<Element>> {
        if self.peek() != "(" || self.source().holds_query(self.place()) {
            return Ok(Vec::new());
        }
        Ok(self.group(Self::element)?.into_iter().flatten().collect())
    }

    /// The options of a table or view, which define no column, and then its query if it has one.
    pub fn create_tail(&mut self, create: &mut Create) -> Parsed<()> {
        loop {
            self.skip_until(&[
                "as", "select", "with", "table", "values", "like", "key", "order", "(",
            ])?;
            let starts_query = match self.peek() {
                "" | ")" => break,
                "as" => self.eat("as"),
                "like" => {
                    self.advance();
                    create.elements.push(Element::Like(self.name()?, true));
                    continue;
                }
                "key" | "order" => {
                    self.table_key(create)?;
                    continue;
                }
                "with" => {
                    self.ahead(1) == "recursive"
                        || (self.kind_ahead(1) != TokenKind::Symbol
                            && matches!(self.ahead(2), "as" | "("))
                }
                "values" => self.ahead(1) == "row",
                "(" => self.source().holds_query(self.place()),
                _ => true,
            };
            if starts_query {
                create.query = Some(self.query()?);
                let endings = [
                    "with data",
                    "with no data",
                    "with check option",
                    "with cascaded check option",
                    "with local check option",
                ];
                endings.iter().any(|ending| self.eat_all(ending));
                break;
            }
            self.skip();
        }
        if create.query.is_none() && create.object != ObjectKind::Table {
            return self.expected("`AS`");
        }
        self.end()
    }

    /// `AGGREGATE KEY (k)` and its kin, or a materialized view's `ORDER BY (k)`.
    fn table_key(&mut self, create: &mut Create) -> Parsed<()> {
        let model = self.source().word(self.advance() - 1);
        create.merges_rows |= matches!(model, "primary" | "unique" | "aggregate");
        let is_key = if self.eat("by") {
            create.object == ObjectKind::MaterializedView
        } else {
            create.merges_rows || model == "duplicate"
        };
        if is_key {
            create
                .elements
                .push(Element::PrimaryKey(self.key_columns()?));
        }
        Ok(())
    }

    /// A column, or what of a constraint matters.
    pub(super) fn element(&mut self) -> Parsed<Option<Element>> {
        if self.eat("like") {
            let (name, mut keeps_generated) = (self.name()?, !self.grammar().like_takes_options);
            while let sense @ ("including" | "excluding") = self.peek() {
                if matches!(self.ahead(1), "all" | "generated") {
                    keeps_generated = sense == "including";
                }
                self.advance_to(self.place() + 2);
            }
            return Ok(Some(Element::Like(name, keeps_generated)));
        }
        if !self.is_at_constraint() {
            return Ok(Some(Element::Column(self.column_def()?)));
        }
        self.skip_until(&[",", "references", "primary"])?;
        let key = match self.is_at("primary key (") && self.eat_all("primary key") {
            true => Some(Element::PrimaryKey(self.key_columns()?)),
            false => self
                .after("references", Self::foreign_key)?
                .map(Element::ForeignKey),
        };
        self.skip_until(&[","]).map(|()| key)
    }

    pub(super) fn is_at_constraint(&self) -> bool {
        self.grammar()
            .constraint_words
            .iter()
            .any(|words| self.is_at(words))
    }

    pub(super) fn column_def(&mut self) -> Parsed<ColumnDef> {
        let mut column = ColumnDef::named(self.ident()?);
        // A view's columns have no type, and nor need those of a partition or of a StarRocks table.
        let mut has_type = false;
        loop {
            match self.peek() {
                "," | ")" | "" => return Ok(column),
                // In ALTER TABLE, these follow the last action with no comma.
                "partition" | "remove" if matches!(self.ahead(1), "by" | "partitioning") => {
                    return Ok(column);
                }
                "as" if self.ahead(1) != "identity" => {
                    self.advance();
                    column.generated = Some(self.generation()?);
                }
                "primary" | "key" => {
                    self.eat("primary");
                    column.is_primary_key = self.expect("key").map(|()| true)?
                }
                "references" => column.foreign_key = self.after("references", Self::foreign_key)?,
                "invisible" | "visible" if has_type => {
                    column.invisible = self.source().word(self.advance()) == "invisible"
                }
                "first" if has_type => {
                    column.position = self.after("first", |_| Ok(Position::First))?
                }
                "after" if has_type => {
                    column.position = self.after("after", Self::ident)?.map(Position::After)
                }
                // A user's type may be named like an option: `kind storage NOT NULL`.
                _ if !has_type
                    && self.is_at_ident()
                    && matches!(
                        self.ahead(1),
                        "," | ")" | "" | "[" | "not" | "null" | "default"
                    ) =>
                {
                    _ = self.data_type()?
                }
                // In `FIRST FROM rollup`, the place is not one in the table.
                "from" | "to" | "in" if column.position.take().is_some() => {}
                _ if self.phrase(COLUMN_ATTRIBUTES, &mut Vec::new())? => {}
                _ if self.phrase(self.grammar().column_attributes, &mut Vec::new())? => {}
                _ if self.eat_column_aggregate() => column.is_aggregated = true,
                _ if !has_type => drop(self.data_type()?),
                _ => return self.expected("`,` or a column option"),
            }
            has_type = true;
        }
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

    /// A generated column's expression, less the parentheses that most dialects need around it.
    pub(super) fn generation(&mut self) -> Parsed<Spanned> {
        if self.peek() != "("
            || self
                .hooks
                .continues_expression(self.source().closing(self.place()) + 1)
        {
            return self.spanned();
        }
        self.advance();
        let value = self.spanned()?;
        self.close().map(|()| value)
    }

    fn foreign_key(&mut self) -> Parsed<ForeignKey> {
        Ok(ForeignKey {
            table: self.name()?,
            columns: self.key_columns()?,
        })
    }

    fn key_columns(&mut self) -> Parsed<Vec<Ident>> {
        let column = |parser: &mut Self| {
            let _ = !matches!(parser.ahead(1), "," | ")") && parser.eat("period");
            let name = parser.label()?;
            parser.skip_until(&[","]).map(|()| name)
        };
        if self.peek() == "(" {
            self.group(column)
        } else {
            Ok(Vec::new())
        }
    }
}
