//! Queries: WITH, set operations, VALUES, and the clauses that follow them all.

use std::sync::Arc;

use lineage_core::result::Op;

use super::{Parsed, Parser};
use crate::lex::TokenKind;
use crate::syntax::{
    Arm, Body, Cte, Destination, OrderAndLimit, Query, Select, Spanned, Traversal, ValuesRow, With,
};

impl Parser<'_, '_> {
    /// Whether a query, or a statement that changes rows, starts here.
    pub fn is_at_statement(&self) -> bool {
        matches!(
            self.peek(),
            "select" | "with" | "values" | "table" | "(" | "insert" | "update" | "delete" | "merge"
        )
    }

    /// A query, or a statement that changes rows.
    pub fn statement(&mut self) -> Parsed<Query> {
        let mut query = self.query_or_write()?;
        query.destination = self.hooks.destination.borrow().clone();
        Ok(query)
    }

    fn query_or_write(&mut self) -> Parsed<Query> {
        self.nested(|parser| {
            let (with, place) = (parser.with()?, parser.place());
            let body = match parser.peek() {
                "insert" | "replace" => Body::Insert(Box::new(parser.insert()?)),
                "update" => Body::Update(Box::new(parser.update()?)),
                "delete" => Body::Delete(Box::new(parser.delete()?)),
                "merge" => Body::Merge(Box::new(parser.merge()?)),
                _ => return parser.query_after(with),
            };
            Ok(Query {
                with,
                body,
                tail: OrderAndLimit::default(),
                destination: None,
                place,
            })
        })
    }

    pub fn query(&mut self) -> Parsed<Query> {
        self.nested(|parser| {
            let with = parser.with()?;
            parser.query_after(with)
        })
    }

    /// The INTO of the query that was read, if it had one.
    pub fn take_destination(&mut self) -> Option<Destination> {
        self.hooks.destination.take()
    }

    pub(super) fn parenthesised_query(&mut self) -> Parsed<Box<Query>> {
        self.expect("(")?;
        let query = self.query()?;
        self.close()?;
        Ok(Box::new(query))
    }

    /// An expression with its direction.
    pub(super) fn sort_key(&mut self) -> Parsed<Spanned> {
        let start = self.place();
        let expr = self.expr()?;
        if self.eat("using") {
            self.eat("operator");
            self.skip();
        } else {
            self.eat_any(&["asc", "desc"]);
        }
        let _ = self.eat_all("nulls first") || self.eat_all("nulls last");
        Ok(Spanned {
            expr,
            tokens: self.since(start),
        })
    }

    /// ORDER BY, LIMIT, OFFSET, FETCH, locking and INTO, which servers take in various orders.
    pub(super) fn tail(&mut self) -> Parsed<OrderAndLimit> {
        let mut tail = OrderAndLimit::default();
        loop {
            match (self.peek(), self.ahead(1)) {
                ("order", _) if tail.is_empty() => {
                    self.expect("order by")?;
                    if self.eat("all") {
                        self.eat_any(&["asc", "desc"]);
                        let _ = self.eat_all("nulls first") || self.eat_all("nulls last");
                    } else {
                        tail.order_by = self.list(Self::sort_key)?;
                    }
                    self.eat_all("with rollup");
                }
                ("limit", "all") => self.advance_to(self.place() + 2),
                ("limit" | "offset", _) => {
                    self.advance();
                    tail.limit.extend(self.list(Self::spanned)?);
                    self.eat_any(&["row", "rows"]);
                }
                ("fetch", "first" | "next") => tail.limit.push(self.fetch()?),
                ("for", "update" | "share" | "no" | "key" | "read") => self.locking(&mut tail)?,
                ("lock", "in") => self.expect("lock in share mode")?,
                ("into", _) => self.into()?,
                _ => return Ok(tail),
            }
        }
    }

    pub(super) fn into(&mut self) -> Parsed<()> {
        if self.eat("into") {
            let destination = self.dialect().destination(self)?;
            self.hooks.destination.replace(Some(destination));
        }
        Ok(())
    }

    /// The rows after VALUES.
    pub(super) fn values_rows(&mut self) -> Parsed<Body> {
        let row = |parser: &mut Self| {
            parser.eat("row");
            Ok(ValuesRow {
                place: parser.place(),
                values: parser.group(Self::spanned)?,
            })
        };
        self.list(row).map(Body::Values)
    }

    fn query_after(&mut self, with: Option<With>) -> Parsed<Query> {
        let (place, body) = (self.place(), self.set_operation(false)?);
        let tail = self.tail()?;
        Ok(match body {
            // In `(SELECT a FROM t) ORDER BY b`, the ORDER BY is the inner query's.
            Body::Nested(inner)
                if inner.tail.is_empty() && (with.is_none() || inner.with.is_none()) =>
            {
                let tail = OrderAndLimit {
                    skips_locked: tail.skips_locked.or(inner.tail.skips_locked),
                    ..tail
                };
                Query {
                    with: with.or(inner.with),
                    body: inner.body,
                    tail,
                    destination: None,
                    place,
                }
            }
            body => Query {
                with,
                body,
                tail,
                destination: None,
                place,
            },
        })
    }

    /// UNION and EXCEPT or, which binds tighter, INTERSECT.
    fn set_operation(&mut self, is_intersect: bool) -> Parsed<Body> {
        let operand = |parser: &mut Self| {
            if is_intersect {
                parser.simple_query()
            } else {
                parser.set_operation(true)
            }
        };
        let first = operand(self)?;
        let mut arms = Vec::new();
        loop {
            let (distinct, all) = match self.peek() {
                "intersect" if is_intersect => (Op::Intersect, Op::IntersectAll),
                "union" if !is_intersect => (Op::Union, Op::UnionAll),
                "except" | "minus" if !is_intersect => (Op::Except, Op::ExceptAll),
                _ if arms.is_empty() => return Ok(first),
                _ => return Ok(Body::SetOperation(Box::new(first), arms)),
            };
            let place = self.advance();
            let op = if self.eat("all") { all } else { distinct };
            self.eat("distinct");
            arms.push(Arm {
                op,
                body: operand(self)?,
                place,
            });
        }
    }

    fn simple_query(&mut self) -> Parsed<Body> {
        match self.peek() {
            "select" => Ok(Body::Select(self.select()?)),
            "(" => Ok(Body::Nested(self.parenthesised_query()?)),
            "values" => {
                self.advance();
                self.values_rows()
            }
            "table" => {
                self.advance();
                Ok(Body::Select(Box::new(Select::all_from(
                    self.named_table()?,
                ))))
            }
            _ => self.expected("a query"),
        }
    }

    fn with(&mut self) -> Parsed<Option<With>> {
        if !self.eat("with") {
            return Ok(None);
        }
        let is_recursive = self.ahead(1) != "as" && self.eat("recursive");
        Ok(Some(With {
            is_recursive,
            ctes: self.list(|parser| parser.cte().map(Arc::new))?,
        }))
    }

    fn cte(&mut self) -> Parsed<Cte> {
        let (name, columns) = (self.ident()?, self.optional_idents()?);
        self.expect("as")?;
        let _ = self.eat("materialized") || self.eat_all("not materialized");
        self.expect("(")?;
        let query = self.query_or_write()?;
        self.close()?;
        self.dialect().options_after("with", self)?;
        let mut traversals = Vec::new();
        while matches!(self.peek(), "search" | "cycle") {
            traversals.push(self.traversal()?);
        }
        Ok(Cte {
            name,
            columns,
            query,
            traversals,
        })
    }

    /// `SEARCH DEPTH FIRST BY a SET s` or `CYCLE a SET c [TO x DEFAULT y] USING p`.
    fn traversal(&mut self) -> Parsed<Traversal> {
        let op = if self.peek() == "search" {
            Op::Search
        } else {
            Op::Cycle
        };
        let start = self.advance();
        if op == Op::Search {
            self.eat_any(&["depth", "breadth"]);
            self.expect("first by")?;
        }
        let by = self.list(Self::ident)?;
        self.expect("set")?;
        let mut added = vec![self.ident()?];
        if op == Op::Cycle {
            self.skip_until(&["using"])?;
            self.expect("using")?;
            added.push(self.ident()?);
        }
        Ok(Traversal {
            op,
            by,
            added,
            tokens: self.since(start),
        })
    }

    fn fetch(&mut self) -> Parsed<Spanned> {
        self.advance_to(self.place() + 2);
        let has_count = self.kind() != TokenKind::Word || !matches!(self.peek(), "row" | "rows");
        let count = if has_count {
            self.spanned()?
        } else {
            Spanned {
                tokens: self.since(self.place()),
                ..Spanned::default()
            }
        };
        self.eat_any(&["row", "rows"]);
        if !self.eat("only") {
            self.expect("with ties")?;
        }
        Ok(count)
    }

    fn locking(&mut self, tail: &mut OrderAndLimit) -> Parsed<()> {
        self.advance();
        if !["update", "share", "no key update", "key share", "read only"]
            .iter()
            .any(|strength| self.eat_all(strength))
        {
            return self.expected("UPDATE or SHARE");
        }
        self.after("of", |parser| parser.list(Self::name))?;
        self.eat("nowait");
        let place = self.place();
        tail.skips_locked = self
            .eat_all("skip locked")
            .then_some(place)
            .or(tail.skips_locked);
        Ok(())
    }
}
