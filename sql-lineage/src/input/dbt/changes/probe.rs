//! Finds out what an edit of a query reaches, by letting the analysis follow it.
//!
//! Edges alone can miss an edit: `x - y` has the same ones after `a AS x, b AS y` becomes `b AS x, a AS y`. So the
//! tokens are compared. If only select items differ, each of those gets one more source, the probe, and whatever then
//! has an edge from the probe is reached.

use std::ops::Range;

use dialect_common::Dialect;
use dialect_common::dialect::FunctionClass;
use dialect_common::lex::{Lexer, TokenKind};

/// The table whose column `edited` is the probe.
pub(super) const PROBE: &str = "sql_lineage_probe";

const ENDS_SELECT_LIST: [&str; 14] = [
    "from",
    "into",
    "where",
    "group",
    "having",
    "window",
    "order",
    "limit",
    "offset",
    "fetch",
    "union",
    "intersect",
    "except",
    ";",
];

/// How two versions of a query differ.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Edit {
    /// In nothing but white space and comments.
    None,
    /// In select items. These are the versions with the probe in each.
    Items([String; 2]),
    Other,
}

/// A query's tokens, with the items of its select lists set apart. A subquery in an item is a part of that item.
struct Outline<'s> {
    sql: &'s str,
    dialect: &'s dyn Dialect,
    tokens: Vec<(TokenKind, Range<usize>)>,
    /// The tokens that are in no item.
    frame: Vec<&'s str>,
    /// The tokens of each item of each list.
    lists: Vec<Vec<Range<usize>>>,
}

pub(super) fn edit(old: &str, new: &str, dialect: &dyn Dialect) -> Edit {
    if old == new {
        return Edit::None;
    }
    let [old, new] = [old, new].map(|sql| Outline::of(sql, dialect));
    if old.frame != new.frame {
        return Edit::Other;
    }
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for (was, is) in old.lists.iter().zip(&new.lists) {
        let is_same = |(a, b): &(&Range<usize>, &Range<usize>)| old.texts(a).eq(new.texts(b));
        let (gone, come): (Vec<_>, Vec<_>) = if was.len() == is.len() {
            was.iter().zip(is).filter(|pair| !is_same(pair)).unzip()
        } else {
            let head = was.iter().zip(is).take_while(is_same).count();
            let (was, is) = (&was[head..], &is[head..]);
            let tail = (was.iter().rev().zip(is.iter().rev()))
                .take_while(is_same)
                .count();
            (
                was[..was.len() - tail].iter().collect(),
                is[..is.len() - tail].iter().collect(),
            )
        };
        // An item can change the rows though no edge leads there: `generate_series(1, 2)` does, and so does
        // `max(a)` in `SELECT 1 AS k, max(a) AS x FROM t`.
        let calls = |class| {
            gone.iter().any(|item| old.calls(item, class))
                || come.iter().any(|item| new.calls(item, class))
        };
        let mut kept = was.iter().filter(|item| {
            gone.binary_search_by_key(&item.start, |it| it.start)
                .is_err()
        });
        if calls(FunctionClass::SetReturning)
            || calls(FunctionClass::Aggregate) && !kept.any(|item| old.tells_grouping(item))
        {
            return Edit::Other;
        }
        removed.extend(gone);
        added.extend(come);
    }
    if removed.is_empty() && added.is_empty() {
        return Edit::None;
    }
    match (old.with_probes(&removed), new.with_probes(&added)) {
        (Some(old), Some(new)) => Edit::Items([old, new]),
        _ => Edit::Other,
    }
}

impl<'s> Outline<'s> {
    fn of(sql: &'s str, dialect: &'s dyn Dialect) -> Self {
        let mut outline = Self {
            sql,
            dialect,
            tokens: Lexer::new(sql, &dialect.rules().lexical).collect(),
            frame: Vec::new(),
            lists: Vec::new(),
        };
        let mut at = 0;
        while at < outline.tokens.len() {
            let is_select = outline.is(at, "select");
            let end = if is_select {
                outline.list_start(at + 1)
            } else {
                at + 1
            };
            let texts: Vec<_> = outline.texts(&(at..end)).collect();
            outline.frame.extend(texts);
            at = if is_select {
                outline.read_list(end)
            } else {
                end
            };
        }
        outline
    }

    /// Where the first item is, past DISTINCT and its ON.
    fn list_start(&self, at: usize) -> usize {
        if self.is(at, "distinct") && self.is(at + 1, "on") {
            self.item_end(at + 2, true)
        } else {
            at + usize::from(self.is(at, "distinct") || self.is(at, "all"))
        }
    }

    /// Notes the items from `at` on, and returns where they end.
    fn read_list(&mut self, mut at: usize) -> usize {
        let mut items = Vec::new();
        loop {
            let end = self.item_end(at, false);
            items.push(at..end);
            if !self.is(end, ",") {
                self.lists.push(items);
                return end;
            }
            at = end + 1;
        }
    }

    /// Where the item at `start` ends or, if it `is_bracket`, where that bracket has closed.
    fn item_end(&self, start: usize, is_bracket: bool) -> usize {
        let mut depth = 0;
        for at in start..self.tokens.len() {
            // IS DISTINCT FROM, WITHIN GROUP, `t.order` and `AS limit` end nothing.
            let goes_on = ["distinct", "within", ".", "as"].map(|word| self.is(at - 1, word));
            let is_keyword = ENDS_SELECT_LIST.iter().any(|word| self.is(at, word));
            match self.text(at) {
                "(" | "[" => depth += 1,
                ")" | "]" | "," if depth == 0 => return at,
                ")" if depth == 1 && is_bracket => return at + 1,
                ")" | "]" => depth -= 1,
                _ if depth == 0 && is_keyword && !goes_on.contains(&true) => return at,
                _ => {}
            }
        }
        self.tokens.len()
    }

    /// The query with the probe in each of `items`, unless one has no name that is plain to see.
    fn with_probes(&self, items: &[&Range<usize>]) -> Option<String> {
        let mut sql = String::new();
        let mut copied = 0;
        for &item in items {
            let last = item.clone().last()?;
            let value = self.value(item);
            if value == *item && !self.is_column(item) {
                return None;
            }
            let start = self.tokens[item.start].1.start;
            let value = &self.sql[start..self.tokens[value.end - 1].1.end];
            let name = self.text(last);
            sql += &self.sql[copied..start];
            sql += &format!("coalesce({value}, (SELECT {PROBE}.edited FROM {PROBE})) AS {name}");
            copied = self.tokens[last].1.end;
        }
        Some(sql + &self.sql[copied..])
    }

    /// `item` without its `AS name`.
    fn value(&self, item: &Range<usize>) -> Range<usize> {
        let has_alias = item.len() > 2 && self.is(item.end - 2, "as");
        item.start..item.end - if has_alias { 2 } else { 0 }
    }

    fn is_column(&self, value: &Range<usize>) -> bool {
        let is_name = |at: usize| {
            let text = self.text(at).to_lowercase();
            matches!(self.tokens[at].0, TokenKind::Word | TokenKind::QuotedName)
                && !matches!(
                    &*text,
                    "null" | "true" | "false" | "localtime" | "localtimestamp"
                )
                && !text.starts_with("current_")
        };
        value.len() % 2 == 1
            && value.clone().step_by(2).all(is_name)
            && (value.clone().skip(1).step_by(2)).all(|at| self.is(at, "."))
    }

    /// Whether `item` settles if its query folds its rows, whatever the other items are.
    fn tells_grouping(&self, item: &Range<usize>) -> bool {
        let has = |word| item.clone().any(|at| self.is(at, word));
        self.calls(item, FunctionClass::Aggregate) && !has("over") && !has("select")
            || self.is_column(&self.value(item))
            || self.texts(item).last() == Some("*")
    }

    /// Whether `item` calls a built-in function of this `class`.
    fn calls(&self, item: &Range<usize>, class: FunctionClass) -> bool {
        let mut names = item.clone().filter(|&at| self.is(at + 1, "("));
        names.any(|at| {
            let name = self.text(at).trim_matches(['"', '`']).to_lowercase();
            self.dialect
                .function(&name)
                .is_some_and(|function| function.class == class)
        })
    }

    fn text(&self, at: usize) -> &'s str {
        (self.tokens.get(at)).map_or("", |(_, range)| &self.sql[range.clone()])
    }

    fn texts(&self, tokens: &Range<usize>) -> impl Iterator<Item = &'s str> {
        tokens.clone().map(|at| self.text(at))
    }

    fn is(&self, at: usize, word: &str) -> bool {
        self.text(at).eq_ignore_ascii_case(word)
    }
}
