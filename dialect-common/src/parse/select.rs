//! One SELECT, from its list to its last clause before ORDER BY.

use super::{Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{Distinct, Expr, GroupBy, Ident, Item, Name, Select, Spanned};

impl Parser<'_, '_> {
    pub(super) fn select(&mut self) -> Parsed<Box<Select>> {
        self.advance();
        let mut select = Box::new(Select {
            hints: self.dialect().options_after("select", self)?,
            ..Select::default()
        });
        if self.eat_all("distinct on") {
            select.distinct = Distinct::On(self.group(Self::spanned)?);
        } else if self.eat("distinct")
            || (self.peek() == "distinctrow" && !self.is_at_ident() && self.eat("distinctrow"))
        {
            select.distinct = Distinct::Rows;
        } else {
            self.eat("all");
        }
        select
            .hints
            .extend(self.dialect().options_after("select", self)?);
        if !(self.grammar().empty_select_list && ends_select_list(self.peek())) {
            select.items = self.list(Self::item)?;
        }
        self.into()?;
        if self.eat("from") {
            let from = self.list(Self::table_ref)?;
            select.from = self.dialect().after_from(self, from)?;
        }
        select.filter = self.after("where", Self::spanned)?;
        select.group_by = self.after("group by", Self::group_by)?;
        select.having = self.after("having", Self::spanned)?;
        if self.eat("window") {
            select.windows = self.list(|parser| {
                let name = parser.ident()?;
                parser.expect("as")?;
                Ok((name, parser.window()?))
            })?;
        }
        select.qualify = self.after("qualify", Self::spanned)?;
        Ok(select)
    }

    /// One item of a select or RETURNING list.
    pub(super) fn item(&mut self) -> Parsed<Item> {
        let start = self.place();
        let expr = if self.eat("*") {
            Expr::Star(Name {
                first: start,
                parts: 0,
            })
        } else {
            self.expr()?
        };
        let mut item = Item::from(Spanned {
            expr,
            tokens: self.since(start),
        });
        let is_star = matches!(item.value.expr, Expr::Star(_));
        // `SELECT * EXCEPT (SELECT ...)` is a set operation.
        let excludes = matches!(self.peek(), "exclude" | "except")
            && self.ahead(1) == "("
            && !self.source().holds_query(self.place() + 1);
        if is_star && excludes && self.grammar().star_exclusions {
            self.advance();
            item.excluded = self.group(Self::ident)?;
        } else if self.source().word(start) != "*" {
            item.alias = self.item_alias()?;
        }
        Ok(item)
    }

    pub fn item_alias(&mut self) -> Parsed<Option<Ident>> {
        let has_as = self.eat("as");
        match self.kind() {
            TokenKind::String if !self.grammar().any_type_leads_literal => Ok(Some(self.advance())),
            TokenKind::Word
                if !has_as
                    && (!self.dialect().is_bare_label(self.peek())
                        || self.dialect().starts_clause(self)) =>
            {
                Ok(None)
            }
            TokenKind::Word | TokenKind::QuotedName => self.label().map(Some),
            _ if has_as => self.expected("a name"),
            _ => Ok(None),
        }
    }

    fn group_by(&mut self) -> Parsed<GroupBy> {
        // PostgreSQL's `GROUP BY ALL a, b` keeps duplicate sets, and StarRocks' `GROUP BY ALL` has no list.
        if self.eat("all") && (ends_select_list(self.peek()) || self.peek() == "qualify") {
            return Ok(GroupBy::All);
        }
        self.eat("distinct");
        let (start, mut keys, mut has_sets) = (self.place(), Vec::new(), false);
        self.list(|parser| parser.grouping_element(&mut keys, &mut has_sets))?;
        has_sets |= self.eat_all("with rollup") || self.eat_all("with cube");
        Ok(GroupBy::Keys(keys, has_sets.then(|| self.since(start))))
    }

    fn grouping_element(&mut self, keys: &mut Vec<Spanned>, has_sets: &mut bool) -> Parsed<()> {
        let (source, place) = (self.source(), self.place());
        if self.eat_all("grouping sets")
            || (self.ahead(1) == "(" && self.eat_any(&["rollup", "cube"]))
        {
            *has_sets = true;
        } else if self.peek() != "("
            || source.holds_query(place)
            || self.hooks.continues_expression(source.closing(place) + 1)
        {
            keys.push(self.sort_key()?);
            return Ok(());
        }
        self.nested(|parser| parser.group(|element| element.grouping_element(keys, has_sets)))?;
        self.eat_any(&["asc", "desc"]);
        Ok(())
    }
}

fn ends_select_list(word: &str) -> bool {
    matches!(
        word,
        "" | ")"
            | "from"
            | "into"
            | "where"
            | "group"
            | "having"
            | "window"
            | "order"
            | "limit"
            | "offset"
            | "fetch"
            | "for"
            | "union"
            | "intersect"
            | "except"
            | "on"
            | "returning"
            | "with"
    )
}
