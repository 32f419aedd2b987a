//! Joins.

use lineage_core::join::Kept;

use super::{Parsed, Parser};
use crate::syntax::{Alias, Join, JoinCondition, Shows, TableKind, TableRef};

/// A join as far as its right table. Its ON or USING may come much later.
struct JoinStart {
    join: Join,
    /// A NATURAL JOIN takes no condition, and in PostgreSQL neither does a CROSS JOIN.
    takes_condition: bool,
}

impl Parser<'_, '_> {
    /// A table with the joins that follow it.
    ///
    /// A condition belongs to the last join that has none, and makes the joins after that one its right side. So
    /// `a JOIN b JOIN c ON x ON y` is `a JOIN (b JOIN c ON x) ON y`. This is a loop, since a statement may have
    /// thousands of joins.
    pub fn table_ref(&mut self) -> Parsed<TableRef> {
        let first = self.table_primary()?;
        let mut joins: Vec<Join> = Vec::new();
        // The indexes of the joins that may yet get a condition.
        let mut waiting = Vec::new();
        let mut depth = self.hooks.depth.get();
        loop {
            if let Some(start) = self.join_start()? {
                if start.takes_condition {
                    waiting.push(joins.len());
                }
                joins.push(start.join);
            } else if self.is_at_join_condition()
                && let Some(index) = waiting.pop()
            {
                let inner = joins.split_off(index + 1);
                if !inner.is_empty() {
                    depth += 1;
                }
                self.check_nesting(depth)?;
                let mut join = joins.remove(index);
                join.table = with_joins(join.table, inner);
                join.condition = self.join_condition()?;
                joins.push(join);
            } else {
                break;
            }
        }
        if waiting
            .iter()
            .any(|&index| self.needs_condition(&joins[index]))
        {
            return self.expected("ON or USING");
        }
        Ok(with_joins(first, joins))
    }

    /// An outer join always needs a condition. MySQL takes `a JOIN b` with none for a cross join.
    fn needs_condition(&self, join: &Join) -> bool {
        join.kept != Kept::Neither || !self.grammar().optional_join_condition
    }

    /// `LEFT JOIN t`, if a join comes next.
    fn join_start(&mut self) -> Parsed<Option<JoinStart>> {
        let start = self.place();
        let is_natural = self.eat("natural");
        if self.grammar().semi_joins {
            self.eat_any_phrase(&["asof", "null aware"]);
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
        let join = Join {
            kept,
            shows,
            displaces,
            table: self.table_primary()?,
            condition,
            hints,
        };
        let takes_condition = !is_natural && (!is_cross || self.grammar().optional_join_condition);
        Ok(Some(JoinStart {
            join,
            takes_condition,
        }))
    }

    /// Reads `JOIN`, `LEFT OUTER JOIN`, `RIGHT SEMI JOIN` and so on, and says whose columns the join has.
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

    /// In `INSERT ... SELECT * FROM a JOIN b ON DUPLICATE KEY UPDATE ...`, the ON is not the join's.
    fn is_at_join_condition(&self) -> bool {
        match self.peek() {
            "on" => !self.is_at("on duplicate key"),
            "using" => self.ahead(1) == "(",
            _ => false,
        }
    }

    /// `ON condition` or `USING (a, b) [AS alias]`.
    fn join_condition(&mut self) -> Parsed<JoinCondition> {
        if self.eat("on") {
            return Ok(JoinCondition::On(self.spanned()?));
        }
        let start = self.advance();
        Ok(JoinCondition::Using {
            columns: self.group(Self::ident)?,
            tokens: self.since(start),
            alias: self.after("as", Self::ident)?,
        })
    }
}

/// `first` and `joins` as one item of FROM.
fn with_joins(first: TableRef, joins: Vec<Join>) -> TableRef {
    if joins.is_empty() {
        return first;
    }
    TableRef {
        place: first.place,
        kind: TableKind::Joined(Box::new(first), joins),
        alias: Alias::default(),
    }
}
