//! Queries: set operations, and the SELECT, VALUES and TABLE that they combine.

use lineage_core::result::Op;
use lineage_core::span::Tokens;

use super::{Parsed, Parser};
use crate::syntax::{Arm, Body, Expr, OrderAndLimit, Query, Select, Spanned, ValuesRow, With};

/// The two precedences of set operators.
#[derive(Clone, Copy)]
enum SetLevel {
    UnionOrExcept,
    /// It binds tighter: `a UNION b INTERSECT c` is `a UNION (b INTERSECT c)`.
    Intersect,
}

impl Parser<'_, '_> {
    /// Whether a query, or a statement that changes rows, starts here.
    pub fn is_at_statement(&self) -> bool {
        matches!(
            self.peek(),
            "select" | "with" | "values" | "table" | "(" | "insert" | "update" | "delete" | "merge"
        )
    }

    /// A whole statement that is a query or changes rows.
    pub fn statement(&mut self) -> Parsed<Query> {
        let mut query = self.query_or_write()?;
        query.destination = self.hooks.destination.take();
        Ok(query)
    }

    /// A query, or an INSERT, UPDATE, DELETE or MERGE.
    pub(super) fn query_or_write(&mut self) -> Parsed<Query> {
        self.nested(|parser| {
            let with = parser.with_clause()?;
            let place = parser.place();
            let body = match parser.peek() {
                "insert" | "replace" => Body::Insert(Box::new(parser.insert()?)),
                "update" => Body::Update(Box::new(parser.update()?)),
                "delete" => Body::Delete(Box::new(parser.delete()?)),
                "merge" => Body::Merge(Box::new(parser.merge()?)),
                _ => return parser.query_after_with(with),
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
            let with = parser.with_clause()?;
            parser.query_after_with(with)
        })
    }

    pub(super) fn parenthesised_query(&mut self) -> Parsed<Box<Query>> {
        self.expect("(")?;
        let query = self.query()?;
        self.close()?;
        Ok(Box::new(query))
    }

    /// An optional INTO. It belongs to the whole statement, wherever it stands.
    pub(super) fn select_into(&mut self) -> Parsed<()> {
        if self.eat("into") {
            let destination = self.dialect().destination(self)?;
            self.hooks.destination.replace(Some(destination));
        }
        Ok(())
    }

    /// The rows after VALUES.
    pub(super) fn values_rows(&mut self) -> Parsed<Body> {
        if let Some(length) = self.placeholder_length() {
            return Ok(Body::Values(vec![self.placeholder_row(length)]));
        }
        self.list(Self::values_row).map(Body::Values)
    }

    /// The placeholder of `VALUES %s`, which has `length` tokens, as a row with a value for each column that is named.
    fn placeholder_row(&mut self, length: u32) -> ValuesRow {
        let (source, place) = (self.source(), self.place());
        self.advance_by(length);
        let before = |count: u32| source.word(place.wrapping_sub(count));
        let width_ending_at = |close: u32| {
            let inside = (0..close)
                .rev()
                .take_while(|&place| source.word(place) != "(");
            1 + inside.filter(|&place| source.word(place) == ",").count()
        };
        let alias_list = self.place() + 2 + u32::from(self.ahead(1) == "as");
        let width = if before(2) == ")" {
            // `INSERT INTO t (a, b) VALUES %s`.
            width_ending_at(place - 2)
        } else if self.peek() == ")"
            && source.word(alias_list) == "("
            && source.kind(alias_list - 1).is_name()
            && !source.holds_query(alias_list)
        {
            // `(VALUES %s) AS v (a, b)`.
            width_ending_at(source.closing(alias_list))
        } else if before(3) == "as" && before(4) == ")" {
            // `WITH v (a, b) AS (VALUES %s)`.
            width_ending_at(place - 4)
        } else {
            1
        };
        let value = |_| Spanned {
            expr: Expr::Parameter(self.place() - 1),
            tokens: self.since(place),
        };
        ValuesRow {
            place,
            values: (0..width).map(value).collect(),
        }
    }

    /// `(1, 2)` or `ROW(1, 2)`.
    fn values_row(&mut self) -> Parsed<ValuesRow> {
        self.eat("row");
        Ok(ValuesRow {
            place: self.place(),
            values: self.group(Self::spanned)?,
        })
    }

    fn query_after_with(&mut self, mut with: Option<With>) -> Parsed<Query> {
        let place = self.place();
        let body = self.set_operation(SetLevel::UnionOrExcept)?;
        let mut tail = self.tail()?;
        let body = match body {
            // `(SELECT a FROM t) ORDER BY b` can sort by any column of t, so the two queries become one.
            Body::Nested(inner)
                if inner.tail.is_empty() && (with.is_none() || inner.with.is_none()) =>
            {
                with = with.or(inner.with);
                tail.skips_locked = tail.skips_locked.or(inner.tail.skips_locked);
                inner.body
            }
            body => body,
        };
        Ok(Query {
            with,
            body,
            tail,
            destination: None,
            place,
        })
    }

    /// Queries with operators of `level` between them, or a single one.
    fn set_operation(&mut self, level: SetLevel) -> Parsed<Body> {
        let first = self.set_operand(level)?;
        let mut arms = Vec::new();
        loop {
            let place = self.place();
            let Some(op) = self.set_operator(level) else {
                break;
            };
            let start = self.place();
            arms.push(Arm {
                op,
                body: self.set_operand(level)?,
                place,
                tokens: Tokens {
                    start,
                    end: self.place(),
                },
            });
        }
        if arms.is_empty() {
            return Ok(first);
        }
        Ok(Body::SetOperation(Box::new(first), arms))
    }

    fn set_operand(&mut self, level: SetLevel) -> Parsed<Body> {
        match level {
            SetLevel::UnionOrExcept => self.set_operation(SetLevel::Intersect),
            SetLevel::Intersect => self.simple_query(),
        }
    }

    /// Reads an operator of `level` with its ALL or DISTINCT, if there is one.
    fn set_operator(&mut self, level: SetLevel) -> Option<Op> {
        let (distinct, all) = match (level, self.peek()) {
            (SetLevel::Intersect, "intersect") => (Op::Intersect, Op::IntersectAll),
            (SetLevel::UnionOrExcept, "union") => (Op::Union, Op::UnionAll),
            (SetLevel::UnionOrExcept, "except" | "minus") => (Op::Except, Op::ExceptAll),
            _ => return None,
        };
        self.advance();
        let op = if self.eat("all") { all } else { distinct };
        self.eat("distinct");
        Some(op)
    }

    /// `SELECT ...`, `VALUES ...`, `TABLE t`, or a query in parentheses.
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
                let (name, options) = self.named_table()?;
                let mut select = Select::all_of(name);
                select.from[0].add_options(options);
                Ok(Body::Select(Box::new(select)))
            }
            _ => self.expected("a query"),
        }
    }
}
