//! Digests, as `performance_schema` shows statements: ``SELECT `a` , NAME FROM `t` WHERE `b` IN (...) LIMIT ?``.
//!
//! The server prints a digest from its tokens, so it is not quite SQL. A keyword comes out as any one of its synonyms,
//! in upper case, even where it was a name. Literals are `?`, and a run of them is dots. This spells it as SQL again.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use dialect_common::lex::TokenKind;
use dialect_common::source::{ParseError, Source};
use lineage_core::diagnostics::Category;
use lineage_core::span::{TokenIndex, Tokens};

use crate::keywords::{is_niladic, is_reserved};

/// The default of `max_digest_length`. The server drops the tokens that do not fit in it, and leaves no mark.
const MAX_STORED_BYTES: usize = 1024;

/// What the server stores for a token. A name takes twice that, and its text.
const TOKEN_BYTES: usize = 2;

const LONGEST_NAME: usize = 64;

/// The keywords that can be names, as `information_schema.keywords` lists them.
static UNRESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("unreserved_keywords.txt")
        .split_whitespace()
        .collect()
});

/// A digest, with what each of its tokens becomes.
struct Digest<'a> {
    source: &'a Source,
    spellings: Vec<String>,
}

/// The error of a digest that the server has cut off. What is left of it may well parse, and would pass for all of it.
pub(crate) fn cut_off(source: &Source) -> Option<ParseError> {
    (is_digest(source) && is_cut_off(source)).then(|| ParseError {
            category: Category::LimitExceeded,
            message: "the server has cut this digest off; raise its max_digest_length, or export the statement's own text".into(),
            place: source.end() - 1,
    })
}

/// The SQL that `source` stands for, if it is a digest.
pub(crate) fn respelled(source: &Source) -> Option<String> {
    if !is_digest(source) {
        return None;
    }
    let mut digest = Digest {
        source,
        spellings: (0..source.end())
            .map(|place| source.typed(place).into())
            .collect(),
    };
    digest.respell_words();
    digest.respell_literals();
    digest.fill_rows();
    digest.fill_arms();
    Some(digest.text())
}

/// Whether it is laid out as only the server lays a statement out.
fn is_digest(source: &Source) -> bool {
    let (mut has_quoted_name, mut has_mark) = (false, false);
    for place in 0..source.end() {
        let typed = source.typed(place);
        let gap = gap_before(source, place);
        match source.kind(place) {
            TokenKind::String => return false,
            TokenKind::Word if typed != "_charset" && typed.contains(char::is_lowercase) => {
                return false;
            }
            TokenKind::QuotedName => has_quoted_name = true,
            _ => {}
        }
        let is_tight = matches!(typed, "?" | "." | ")" | "_charset")
            || source.word(place.wrapping_sub(1)).starts_with(['?', '@']);
        if place > 0 && gap != " " && !(gap.is_empty() && is_tight) && !gap.starts_with(" /*") {
            return false;
        }
        has_mark |= typed == "?"
            || (gap == " " && matches!(typed, "," | "." | ")"))
            || is_dots(source, place);
        // No person writes these, though a statement may have no other sign.
        let is_synonym = typed.starts_with("SQL_TSI_")
            || (matches!(typed, "SYSTEM_USER" | "CURDATE" | "CURTIME")
                && source.word(place + 1) != "(");
        has_quoted_name |= is_synonym || is_dots(source, place);
        has_mark |= is_synonym
            || typed == "DISTINCTROW"
            || (typed == "NOW" && source.word(place + 1) != "(");
    }
    has_quoted_name && has_mark
}

/// Whether the digest ends in dots, or has filled the server's buffer so that its next token may not have fitted.
fn is_cut_off(source: &Source) -> bool {
    let end = source.end();
    if is_dots(source, end.wrapping_sub(3)) && source.word(end.wrapping_sub(4)) != "," {
        return true;
    }
    let Some(room) = MAX_STORED_BYTES.checked_sub(stored_bytes(source)) else {
        return false;
    };
    // If a keyword would have fitted, only a name can be missing. Then the statement is no whole one, or lacks an alias.
    let starts_clause = |word: &str| {
        matches!(
            word,
            "select"
                | "from"
                | "join"
                | "on"
                | "where"
                | "by"
                | "limit"
                | "set"
                | "values"
                | "update"
        )
    };
    let (mut depth, mut last_clause) = (0, None);
    for word in (0..end).map(|place| source.word(place)) {
        depth += i32::from(word == "(") - i32::from(word == ")");
        if depth == 0 && starts_clause(word) {
            last_clause = Some(word);
        }
    }
    let has_alias = source.kind(end - 1) == TokenKind::QuotedName
        && matches!(source.word(end.wrapping_sub(2)), ")" | "as");
    let takes_alias = !has_alias && matches!(last_clause, Some("select" | "from" | "join"));
    let last = source.word(end - 1);
    let can_end = match source.kind(end - 1) {
        TokenKind::Symbol => {
            matches!(last, ")" | "?" | "*") || is_dots(source, end.wrapping_sub(3))
        }
        _ => {
            !is_reserved(last)
                || is_niladic(last)
                || matches!(last, "asc" | "desc" | "null" | "true" | "false" | "update")
        }
    };
    room < TOKEN_BYTES
        || (room < 2 * TOKEN_BYTES + LONGEST_NAME && (takes_alias || !can_end || depth != 0))
}

/// How much of `max_digest_length` the digest takes.
fn stored_bytes(source: &Source) -> usize {
    let of_token = |typed: &str| match typed.strip_prefix('`') {
        Some(name) => 2 * TOKEN_BYTES + name.trim_end_matches('`').len(),
        None if typed.starts_with(|c: char| c.is_ascii_digit()) => 2 * TOKEN_BYTES + typed.len(),
        None => TOKEN_BYTES,
    };
    let (mut bytes, mut place) = (0, 0);
    while place < source.end() {
        bytes += of_token(source.typed(place));
        let gap = gap_before(source, place);
        if gap.contains("/*+") {
            bytes += gap.split_whitespace().map(of_token).sum::<usize>();
        }
        // `IN (...)`, `WITH ROLLUP`, `(...)`, `(?)`, `(_charset)` and `?, ...` are one token each.
        place += match (source.word(place), source.word(place + 1)) {
            ("in", "(") if is_dots(source, place + 2) => 6,
            ("with", "rollup") => 2,
            ("(", ".") => 5,
            ("(", _) if source.is_adjacent(place + 1) => 3,
            ("?", ",") if is_dots(source, place + 2) => 5,
            _ => 1,
        };
    }
    bytes
}

fn is_dots(source: &Source, place: TokenIndex) -> bool {
    (0..3).all(|offset| source.word(place.saturating_add(offset)) == ".")
}

fn is_star(source: &Source, place: TokenIndex) -> bool {
    source.word(place) == "*" && matches!(source.word(place + 1), "," | "from")
}

/// The white space and comments before the token at `place`.
fn gap_before(source: &Source, place: TokenIndex) -> &str {
    let Some(start) = place.checked_sub(1) else {
        return "";
    };
    let pair = source.typed_run(Tokens {
        start,
        end: place + 1,
    });
    let gap = source.typed(start).len()..pair.len().saturating_sub(source.typed(place).len());
    pair.get(gap).unwrap_or_default()
}

impl<'a> Digest<'a> {
    fn set(&mut self, places: Range<TokenIndex>, text: &str) {
        for place in places.clone() {
            self.spellings[place as usize].clear();
        }
        self.spellings[places.start as usize] = text.into();
    }

    /// The case of a name that is a keyword is lost. It is taken from the `t` of `t.a`, which keeps it, or else is lower.
    fn respell_words(&mut self) {
        let source = self.source;
        let qualifiers: HashSet<&str> = (0..source.end())
            .filter(|&place| {
                source.kind(place) == TokenKind::QuotedName && source.word(place + 1) == "."
            })
            .map(|place| source.typed(place).trim_matches('`'))
            .collect();
        for place in (0..source.end()).filter(|&place| source.kind(place) == TokenKind::Word) {
            let is_call = source.word(place + 1) == "(";
            let word = match (source.word(place), is_call) {
                ("distinctrow", _) => "distinct",
                ("system_user", _) => "user",
                ("varcharacter", _) => "varchar",
                ("fields", true) if source.word(place.wrapping_sub(1)) != "into" => "columns",
                ("character", true) => "char",
                ("schema", true) => "database",
                ("now", false) => "now()",
                ("curdate", false) => "curdate()",
                ("curtime", false) => "curtime()",
                (word, _) => match word.strip_prefix("sql_tsi_") {
                    Some(unit) => unit,
                    None if UNRESERVED.contains(word) => word,
                    None => continue,
                },
            };
            let capitalised = word[..1].to_uppercase() + &word[1..];
            let cases = [capitalised, word.to_uppercase()];
            let typed = cases.iter().find(|case| qualifiers.contains(case.as_str()));
            self.set(place..place + 1, typed.map_or(word, String::as_str));
        }
    }

    /// Where a `?` is no plain value.
    fn respell_literals(&mut self) {
        let source = self.source;
        for place in (1..source.end()).filter(|&place| source.word(place) == "?") {
            let (before, own) = (place - 1, place..place + 1);
            match source.word(before) {
                "@" => self.set(before..place + 1, "@`?`"),
                ")" if source.word(place.wrapping_sub(2)) == "_charset" => {
                    self.set(place.saturating_sub(3)..place, "")
                }
                // Two strings in a row.
                "?" => self.set(before..place, ""),
                // An alias that was written as a string.
                "as" | ")" => self.set(own, "`?`"),
                _ if source.kind(before) == TokenKind::QuotedName => self.set(own, "`?`"),
                _ => {}
            }
        }
    }

    /// Gives the rows of VALUES, and the select list of an INSERT, as many values as they have columns.
    fn fill_rows(&mut self) {
        let source = self.source;
        let is_insert = matches!(source.word(0), "insert" | "replace");
        let starts_rows =
            |&place: &TokenIndex| matches!(source.word(place), "values" | "value" | "select");
        let own_rows = self
            .outside_brackets(0)
            .find(starts_rows)
            .filter(|_| is_insert);
        for place in (0..source.end()).filter(starts_rows) {
            let is_own = own_rows == Some(place);
            let (rows, end) = match source.word(place) {
                "select" if is_own => (vec![self.select_list(place)], place),
                _ if is_own || source.word(place + 1) == "row" => self.rows_after(place),
                _ => continue,
            };
            // `INSERT INTO t (a, b) VALUES`, or `(VALUES ROW ...) AS v (a, b)`.
            let names = match is_own {
                true => self
                    .outside_brackets(0)
                    .take_while(|&at| at < place)
                    .filter(|&at| source.word(at) == "(")
                    .last(),
                false => Some(end + 2 + u32::from(source.word(end + 1) == "as")),
            };
            let names = names.filter(|&open| {
                source.word(open) == "(" && source.word(open.wrapping_sub(1)) != "partition"
            });
            let width = names.map(|open| self.count_items(open + 1..self.source.closing(open)));
            let are_constant = rows.iter().all(|row| self.is_constant(row.clone()));
            let has_dots = rows
                .iter()
                .any(|row| row.clone().any(|at| is_dots(source, at)));
            for row in rows {
                match width {
                    Some(width) => self.widen(row, width),
                    // `VALUES ()` fits a table of any width, and has no sources either.
                    None if is_own
                        && are_constant
                        && has_dots
                        && source.word(place) != "select" =>
                    {
                        self.set(row, "")
                    }
                    None => {}
                }
            }
        }
    }

    /// Gives the arms of a UNION as many values as one of them has that has neither dots nor a `*`.
    fn fill_arms(&mut self) {
        let source = self.source;
        let starts_level = |&place: &TokenIndex| place == 0 || source.word(place - 1) == "(";
        for start in (0..source.end()).filter(starts_level) {
            let selects = self
                .outside_brackets(start)
                .filter(|&place| source.word(place) == "select");
            let lists: Vec<_> = selects.map(|select| self.select_list(select)).collect();
            let is_counted = |list: &&Range<TokenIndex>| {
                let mut places = self
                    .outside_brackets(list.start)
                    .take_while(|&place| place < list.end);
                !places.any(|place| is_dots(source, place) || is_star(source, place))
            };
            if let Some(width) = lists
                .iter()
                .find(is_counted)
                .map(|list| self.count_items(list.clone()))
            {
                for list in lists {
                    self.widen(list, width);
                }
            }
        }
    }

    fn select_list(&self, select: TokenIndex) -> Range<TokenIndex> {
        let ends_list = |word| {
            matches!(
                word,
                "from" | "union" | "except" | "intersect" | "order" | "limit" | "on"
            )
        };
        let places = self.outside_brackets(select);
        let last = places
            .take_while(|&place| !ends_list(self.source.word(place)))
            .last();
        select + 1..self.source.closing(last.unwrap_or(select)) + 1
    }

    /// What is within the brackets of each row after VALUES, and the place after the last.
    fn rows_after(&self, values: TokenIndex) -> (Vec<Range<TokenIndex>>, TokenIndex) {
        let (mut rows, mut place) = (Vec::new(), values);
        while place == values || self.source.word(place) == "," {
            let open = place + 1 + u32::from(self.source.word(place + 1) == "row");
            if self.source.word(open) != "(" {
                break;
            }
            place = self.source.closing(open) + 1;
            rows.extend(Some(open + 1..place - 1).filter(|row| !row.is_empty()));
        }
        (rows, place)
    }

    /// Lets dots in `list` stand for as many values as make it `width` long. Of several, it is not known which stands
    /// for how many, and that matters unless no value has a source.
    fn widen(&mut self, list: Range<TokenIndex>, width: usize) {
        let places = self
            .outside_brackets(list.start)
            .take_while(|&place| place < list.end);
        let dots: Vec<TokenIndex> = places
            .filter(|&place| is_dots(self.source, place))
            .collect();
        let has_star = list.clone().any(|place| is_star(self.source, place));
        if let Some(&first) = dots.first()
            && !has_star
            && (dots.len() == 1 || self.is_constant(list.clone()))
        {
            let missing = width.saturating_sub(self.count_items(list));
            self.set(first..first + 3, &vec!["?"; missing + 1].join(", "));
        }
        for &other in dots.iter().skip(1) {
            self.set(other..other + 3, "?");
        }
    }

    /// Whether `list` names nothing but keywords that cannot be columns.
    fn is_constant(&self, mut list: Range<TokenIndex>) -> bool {
        list.all(|place| match self.source.kind(place) {
            TokenKind::QuotedName | TokenKind::Variable => false,
            _ => {
                !UNRESERVED.contains(self.source.word(place))
                    && !matches!(self.source.word(place), "@" | "select")
            }
        })
    }

    fn count_items(&self, list: Range<TokenIndex>) -> usize {
        let places = self
            .outside_brackets(list.start)
            .take_while(|&place| place < list.end);
        1 + places
            .filter(|&place| self.source.word(place) == ",")
            .count()
    }

    /// The places from `first` to the end of its brackets, less what brackets on the way hold.
    fn outside_brackets(&self, first: TokenIndex) -> impl Iterator<Item = TokenIndex> + use<'a> {
        let source = self.source;
        let places = source.outside_brackets(first);
        places.take_while(move |&place| !matches!(source.word(place), "" | ")"))
    }

    /// Spaces make up for what has become shorter, so that places mostly stay as they were.
    fn text(&self) -> String {
        let mut text = String::new();
        for (place, spelling) in (0..).zip(&self.spellings) {
            text += gap_before(self.source, place);
            text += spelling;
            text += &" ".repeat(
                self.source
                    .typed(place)
                    .len()
                    .saturating_sub(spelling.len()),
            );
        }
        text
    }
}
