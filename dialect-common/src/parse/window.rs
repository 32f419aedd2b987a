//! Windows: what follows OVER, or AS in a WINDOW clause.

use super::{Parsed, Parser, Precedence};
use crate::syntax::{Expr, Ident, Window};

impl Parser<'_, '_> {
    /// What follows OVER: a window's name, or a definition in parentheses.
    pub(super) fn window_or_name(&mut self) -> Parsed<Window> {
        if self.peek() == "(" {
            return self.window();
        }
        Ok(Window {
            base: Some(self.ident()?),
            ..Window::default()
        })
    }

    /// `w AS (...)`, in a WINDOW clause.
    pub(super) fn named_window(&mut self) -> Parsed<(Ident, Window)> {
        let name = self.ident()?;
        self.expect("as")?;
        Ok((name, self.window()?))
    }

    /// `(base PARTITION BY ... ORDER BY ... frame)`.
    fn window(&mut self) -> Parsed<Window> {
        self.expect("(")?;
        let start = self.place();
        let mut window = Window {
            keys: self.dialect().options_after("over", self)?,
            ..Window::default()
        };
        if self.is_at_ident() && !matches!(self.peek(), "partition" | "rows" | "range" | "groups") {
            window.base = Some(self.ident()?);
        }
        if self.eat_all("partition by") {
            window.keys.extend(self.sort_expressions()?);
        }
        if self.eat_all("order by") {
            window.is_ordered = true;
            window.keys.extend(self.sort_expressions()?);
        }
        window.counts_rows = self.peek() == "rows"
            && !self.is_at("rows between unbounded preceding and unbounded following");
        if self.eat_any(&["rows", "range", "groups"]) {
            self.frame(&mut window.keys)?;
        }
        window.tokens = self.since(start);
        self.close()?;
        Ok(window)
    }

    /// Reads `BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES`, and adds its offsets to `offsets`.
    fn frame(&mut self, offsets: &mut Vec<Expr>) -> Parsed<()> {
        let has_two_bounds = self.eat("between");
        offsets.extend(self.frame_bound()?);
        if has_two_bounds {
            self.expect("and")?;
            offsets.extend(self.frame_bound()?);
        }
        if self.eat("exclude")
            && !self.eat_any_phrase(&["current row", "group", "ties", "no others"])
        {
            return self.expected("CURRENT ROW, GROUP, TIES or NO OTHERS");
        }
        Ok(())
    }

    /// Reads one end of a frame, and returns the n of `n PRECEDING` or `n FOLLOWING`.
    fn frame_bound(&mut self) -> Parsed<Option<Expr>> {
        if self.eat_any_phrase(&["current row", "unbounded preceding", "unbounded following"]) {
            return Ok(None);
        }
        let offset = self.tighter_than(Precedence::And)?;
        if !self.eat_any(&["preceding", "following"]) {
            return self.expected("PRECEDING or FOLLOWING");
        }
        Ok(Some(offset))
    }
}
