//! The clauses that may end any query: ORDER BY, LIMIT, OFFSET, FETCH, locking and INTO.

use super::{Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{Expr, OrderAndLimit, Spanned};

impl Parser<'_, '_> {
    /// Reads the clauses in any order, since servers differ in the one that they want.
    pub(super) fn tail(&mut self) -> Parsed<OrderAndLimit> {
        let mut tail = OrderAndLimit::default();
        loop {
            match (self.peek(), self.ahead(1)) {
                ("order", _) if tail.is_empty() => tail.order_by = self.order_by()?,
                ("limit", "all") => self.advance_by(2),
                ("limit", "rows") if self.eat_all("limit rows examined") => {
                    tail.limit.push(self.spanned()?)
                }
                ("limit" | "offset", _) => {
                    self.advance();
                    tail.limit.extend(self.list(Self::spanned)?);
                    tail.limit
                        .extend(self.after("rows examined", Self::spanned)?);
                    self.eat_any(&["row", "rows"]);
                }
                ("fetch", "first" | "next") => tail.limit.push(self.fetch()?),
                ("for", "update" | "share" | "no" | "key" | "read") => self.locking(&mut tail)?,
                ("lock", "in") => self.locking(&mut tail)?,
                ("into", _) => self.select_into()?,
                _ => return Ok(tail),
            }
        }
    }

    /// `a DESC NULLS LAST`. Its tokens include the direction.
    pub(super) fn sort_key(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        let expr = self.expr()?;
        self.skip_sort_direction();
        Ok(Spanned {
            expr,
            tokens: self.since(start),
        })
    }

    /// A list of sort keys, without their directions.
    pub(super) fn sort_expressions(&mut self) -> Parsed<Vec<Expr>> {
        self.list(|parser| Ok(parser.sort_key()?.expr))
    }

    /// The keys of an ORDER BY. `ORDER BY ALL` has none.
    fn order_by(&mut self) -> Parsed<Vec<Spanned>> {
        self.expect("order by")?;
        let keys = if self.eat("all") {
            self.skip_sort_direction();
            Vec::new()
        } else {
            self.list(Self::sort_key)?
        };
        self.eat_all("with rollup");
        Ok(keys)
    }

    /// `DESC`, `USING >` or `USING OPERATOR(s.>)`, and then `NULLS FIRST` or `NULLS LAST`.
    fn skip_sort_direction(&mut self) {
        if self.eat("using") {
            self.eat("operator");
            self.skip();
        } else {
            self.eat_any(&["asc", "desc"]);
        }
        self.eat_any_phrase(&["nulls first", "nulls last"]);
    }

    /// The count of `FETCH FIRST n ROWS ONLY`. If it is left out, it is a NULL with no tokens.
    fn fetch(&mut self) -> Parsed<Spanned> {
        self.advance_by(2);
        let count = match self.peek() {
            "row" | "rows" => Spanned {
                expr: Expr::Null,
                tokens: self.since(self.place()),
            },
            _ => self.spanned()?,
        };
        self.eat_any(&["row", "rows"]);
        if !self.eat("only") {
            self.expect("with ties")?;
        }
        Ok(count)
    }

    /// Moves past NOWAIT or `WAIT 5`, which say how long to wait for a lock.
    pub fn skip_wait(&mut self) {
        if self.peek() == "wait" && self.kind_ahead(1) == TokenKind::Number {
            self.advance_by(2);
        }
        self.eat("nowait");
    }

    /// `FOR UPDATE OF t SKIP LOCKED`.
    fn locking(&mut self, tail: &mut OrderAndLimit) -> Parsed<()> {
        self.advance();
        if !self.eat_any_phrase(&[
            "update",
            "share",
            "no key update",
            "key share",
            "read only",
            "in share mode",
        ]) {
            return self.expected("UPDATE or SHARE");
        }
        self.after("of", |parser| parser.list(Self::name))?;
        self.skip_wait();
        let place = self.place();
        if self.eat_all("skip locked") {
            tail.skips_locked = Some(place);
        }
        Ok(())
    }
}
