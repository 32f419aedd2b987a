//! WITH, and the common table expressions that it defines.

use std::sync::Arc;

use lineage_core::result::Op;

use super::{Parsed, Parser};
use crate::syntax::{Cte, Traversal, With};

impl Parser<'_, '_> {
    pub(super) fn with_clause(&mut self) -> Parsed<Option<With>> {
        if !self.eat("with") {
            return Ok(None);
        }
        // In `WITH recursive AS (...)`, the word is a name.
        let is_recursive = self.ahead(1) != "as" && self.eat("recursive");
        Ok(Some(With {
            is_recursive,
            ctes: self.list(|parser| parser.cte().map(Arc::new))?,
        }))
    }

    /// `name (columns) AS (query)`, with its SEARCH and CYCLE.
    fn cte(&mut self) -> Parsed<Cte> {
        let name = self.ident()?;
        let columns = self.optional_idents()?;
        self.expect("as")?;
        self.eat_any_phrase(&["materialized", "not materialized"]);
        self.expect("(")?;
        let query = self.query_or_write()?;
        self.close()?;
        self.dialect().options_after("with", self)?;
        let mut traversals = Vec::new();
        while matches!(self.peek(), "search" | "cycle") {
            traversals.extend(self.traversal()?);
        }
        Ok(Cte {
            name,
            columns,
            query,
            traversals,
        })
    }

    /// `SEARCH DEPTH FIRST BY a SET s` or `CYCLE a SET c [TO x DEFAULT y] USING p`.
    fn traversal(&mut self) -> Parsed<Option<Traversal>> {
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
        // MariaDB's `CYCLE a RESTRICT` adds no column.
        if self.eat("restrict") {
            return Ok(None);
        }
        self.expect("set")?;
        let mut added = vec![self.ident()?];
        if op == Op::Cycle {
            self.skip_until(&["using"])?;
            self.expect("using")?;
            added.push(self.ident()?);
        }
        Ok(Some(Traversal {
            op,
            by,
            added,
            tokens: self.since(start),
        }))
    }
}
