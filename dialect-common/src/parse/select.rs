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
        select.distinct = self.distinct()?;
        // Hints and modifiers may stand on either side of DISTINCT.
        select
            .hints
            .extend(self.dialect().options_after("select", self)?);
        if !(self.grammar().empty_select_list && ends_select_list(self.peek())) {
            select.items = self.list(Self::item)?;
        }
        self.select_into()?;
        if self.eat("from") {
            let from = self.list(Self::table_ref)?;
            select.from = self.dialect().after_from(self, from)?;
        }
        select.filter = self.after("where", Self::spanned)?;
        select.group_by = self.after("group by", Self::group_by)?;
        select.having = self.after("having", Self::spanned)?;
        if self.eat("window") {
            select.windows = self.list(Self::named_window)?;
        }
        select.qualify = self.after("qualify", Self::spanned)?;
        Ok(select)
    }

    /// `DISTINCT`, `DISTINCT ON (a, b)`, `ALL` or nothing.
    fn distinct(&mut self) -> Parsed<Distinct> {
        if self.eat_all("distinct on") {
            return Ok(Distinct::On(self.group(Self::spanned)?));
        }
        if self.eat("distinct") || self.eat_reserved("distinctrow") {
            return Ok(Distinct::Rows);
        }
        self.eat("all");
        Ok(Distinct::No)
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
        if matches!(item.value.expr, Expr::Star(_)) && self.is_at_star_exclusion() {
            self.advance();
            item.excluded = self.group(Self::ident)?;
        } else if self.source().word(start) != "*" {
            item.alias = self.item_alias()?;
        }
        Ok(item)
    }

    /// `EXCLUDE (a)` or `EXCEPT (a)`, but not the set operation in `SELECT * EXCEPT (SELECT ...)`.
    fn is_at_star_exclusion(&self) -> bool {
        self.grammar().star_exclusions
            && matches!(self.peek(), "exclude" | "except")
            && self.ahead(1) == "("
            && !self.source().holds_query(self.place() + 1)
    }

    /// `AS a` or `a` after a select item, or `'a'` where a string cannot be part of the item.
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
        let start = self.place();
        let mut grouping = GroupByKeys::default();
        self.list(|parser| parser.grouping_element(&mut grouping))?;
        grouping.has_sets |= self.eat_any_phrase(&["with rollup", "with cube"]);
        let sets = grouping.has_sets.then(|| self.since(start));
        Ok(GroupBy::Keys(grouping.keys, sets))
    }

    /// Adds `a`, `(a, b)`, `ROLLUP (...)`, `CUBE (...)` or `GROUPING SETS (...)` to `grouping`.
    fn grouping_element(&mut self, grouping: &mut GroupByKeys) -> Parsed<()> {
        if self.eat_all("grouping sets")
            || (self.ahead(1) == "(" && self.eat_any(&["rollup", "cube"]))
        {
            grouping.has_sets = true;
        } else if !self.is_at_key_list() {
            grouping.keys.push(self.sort_key()?);
            return Ok(());
        }
        self.nested(|parser| parser.group(|inner| inner.grouping_element(grouping)))?;
        self.eat_any(&["asc", "desc"]);
        Ok(())
    }

    /// Tells the list `(a, b)` from the expressions `(a + b) * 2` and `(SELECT ...)`.
    fn is_at_key_list(&self) -> bool {
        let open = self.place();
        self.peek() == "("
            && !self.source().holds_query(open)
            && !self
                .hooks
                .continues_expression(self.source().closing(open) + 1)
    }
}

/// What has been read of a GROUP BY.
#[derive(Default)]
struct GroupByKeys {
    keys: Vec<Spanned>,
    /// It has ROLLUP, CUBE or GROUPING SETS.
    has_sets: bool,
}

/// Whether `word` can follow a select list, so that a list that starts with it is empty: `SELECT FROM t`.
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
