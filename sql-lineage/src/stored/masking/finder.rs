//! Lists the pieces of a statement that may be values, each with what can stand in for it.

use std::ops::Range;
use std::rc::Rc;

use dialect_common::lex::{Flaw, Lexer, Lexical, TokenKind};
use dialect_common::secrets::{MASK, inline_secrets};
use hashbrown::HashMap;
use lineage_core::tag::tags_in;

use super::fingerprint::Unmasked;
use super::text::Text;
use super::tokens::{Tokens, is_one_of};
use super::{Hidden, Mask, hashes_of, is_literal, line_breaks, redact_comments, unreadable};
use crate::stored::words::words;

/// How a number starts that stands in for one value and no other. It is too large to be the position of a column.
pub(super) const NUMBERED: &str = "0900";

/// The words by which a string is taken for SQL, or for a part of some.
const KEYWORDS: &str = "add all alter and as asc begin between by call cascade case column conflict create declare \
    default delete desc distinct do drop else end execute exists from full group having if in index inner insert into \
    is join left like limit materialized merge not nothing null of on or order outer partition perform refresh rename \
    replace return returning right select set table temp temporary then to true truncate union update using values \
    view when where with";

/// What is inside a piece that had to stay.
#[derive(Clone)]
pub(super) struct Inside {
    text: Rc<Text>,
    range: Range<usize>,
    sort: Sort,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// A string with SQL in it. Its own literals can go.
    Sql,
    /// Any other string, such as a comment with a tag, or a command. Any of its words can go.
    String,
    /// Text that has no quotes around it, or only one. Any of its words can go.
    Unquoted,
}

impl Mask {
    pub(super) fn hides_sql(&self) -> bool {
        (self.inside.as_ref()).is_some_and(|inside| inside.sort == Sort::Sql)
    }
}

pub(super) struct Finder<'a> {
    statement: Rc<Text>,
    lexical: Lexical,
    hidden: Hidden<'a>,
    unmasked: &'a Unmasked,
    /// What is masked as a whole, because it does not parse.
    unparsed: Option<Mask>,
    /// A number for each different literal, once they are told apart.
    numbers: Option<HashMap<String, usize>>,
}

impl<'a> Finder<'a> {
    pub fn new(sql: &str, lexical: Lexical, hidden: Hidden<'a>, unmasked: &'a Unmasked) -> Self {
        let mut finder = Self {
            statement: Rc::new(Text::of_statement(sql)),
            lexical,
            hidden,
            unmasked,
            unparsed: None,
            numbers: None,
        };
        finder.unparsed = finder.find_unparsed();
        finder
    }

    /// From now on, different literals get different stand-ins. `SELECT a + 1 ... GROUP BY a + 2` needs no more of them.
    pub fn tell_literals_apart(&mut self) {
        self.numbers = self.hides_all().then(HashMap::new);
    }

    /// The masks that are applied whatever comes of it: those of comments, and of what does not parse.
    pub fn unconditional(&self) -> Vec<Mask> {
        let mut masks = Vec::from_iter(self.unparsed.clone());
        let tokens = Tokens::of(&self.statement.content, &self.lexical);
        masks.extend(self.in_comments(&self.statement, &tokens));
        masks
    }

    /// The masks of the statement's own literals.
    pub fn outermost(&mut self) -> Vec<Mask> {
        let text = self.statement.clone();
        let mut masks = self.in_tokens(&text, &Tokens::of(&text.content, &self.lexical));
        if let Some(unparsed) = &self.unparsed {
            masks.retain(|mask| !unparsed.range.contains(&mask.range.start));
        }
        if let Hidden::Credentials(may_be_one) = self.hidden {
            masks.retain(|mask| may_be_one(mask.range.start));
        }
        masks
    }

    /// The masks within a piece that must stay.
    pub fn within(&mut self, needed: &Mask) -> Vec<Mask> {
        let Some(Inside { text, range, sort }) = &needed.inside else {
            return Vec::new();
        };
        if *sort == Sort::Unquoted {
            return self.in_words(text, range.clone());
        }
        let value = Rc::new(text.value_of(range.clone(), &self.lexical));
        let all = 0..value.content.len();
        if *sort == Sort::String {
            return self.in_words(&value, all);
        }
        let tokens = Tokens::of(&value.content, &self.lexical);
        let mut masks = self.in_tokens(&value, &tokens);
        masks.extend(self.in_comments(&value, &tokens));
        masks
    }

    fn hides_all(&self) -> bool {
        matches!(self.hidden, Hidden::Literals)
    }

    /// Whether `word` gives nothing away, as it is a keyword or the answers show it anyway.
    fn is_known(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        self.unmasked.known_words.contains(&word) || is_keyword(&word)
    }

    /// The mask from the first statement that failed to the last. With a quote missing, any word from the first string
    /// on may be a part of a value. So may any from the error on, which in a script is code all the same.
    fn find_unparsed(&self) -> Option<Mask> {
        let sql = &self.statement.content;
        let mut failed = (self.unmasked.statements.iter()).filter(|it| it.error.is_some());
        let first = failed.next()?;
        let end = failed.next_back().unwrap_or(first).range.end;
        let text = &sql[first.range.start..end];
        let tokens = Tokens::of(text, &self.lexical);
        let (mut place, mut reached) = (first.start, 0);
        let mut index = tokens.all.iter().position(|(kind, range)| {
            place = place.after(&text[reached..range.start]);
            reached = range.start;
            matches!(kind, TokenKind::String | TokenKind::Invalid(_))
                || text[range.clone()].contains('\'')
                || (self.hides_all() && (Some(place) >= first.error || &text[range.clone()] == ";"))
        })?;
        let start_of = |index: usize| tokens.all[index].1.start;
        // In `name = ann'`, the quote that is missing is the first.
        if index > 0 && tokens.all[index - 1].1.end == start_of(index) {
            index -= usize::from(tokens.all[index - 1].0 == TokenKind::Word);
        }
        let (kind, token) = &tokens.all[index];
        let mut with = unreadable(&text[token.start..]);
        if *kind == TokenKind::String && tokens.is_password(index) {
            with = line_breaks(&text[token.clone()]) + &unreadable(&text[token.end..]);
        }
        Some(Mask::new(first.range.start + token.start..end, with))
    }

    /// A script's comments stay but for their credentials, since a migration tool's markers are among them.
    fn in_comments(&self, text: &Rc<Text>, tokens: &Tokens) -> Vec<Mask> {
        let (mut masks, mut reached) = (Vec::new(), 0);
        let end = text.content.len()..text.content.len();
        for token in tokens.all.iter().map(|(_, range)| range).chain([&end]) {
            let between = reached..token.start;
            reached = token.end;
            if self.hides_all() && !text.content[between.clone()].trim().is_empty() {
                masks.push(self.unquoted(text, between, " "));
            } else if !inline_secrets(&text.content[between.clone()]).is_empty() {
                let place = text.in_statement(between);
                let with = redact_comments(&self.statement.content[place.clone()]);
                masks.push(Mask::new(place, with));
            }
        }
        masks
    }

    /// The masks of the values among the `tokens` of `text`, which is the statement or the SQL in one of its strings.
    fn in_tokens(&mut self, text: &Rc<Text>, tokens: &Tokens) -> Vec<Mask> {
        let mut masks = Vec::new();
        let bare_values = match text.is_statement() {
            true => self.bare_values(tokens),
            false if self.unmasked.has_parse_error => tokens.after_stray_quotes(),
            false => Vec::new(),
        };
        for (index, (kind, range)) in tokens.all.iter().cloned().enumerate() {
            let written = tokens.written(index);
            // No probe can stand for each table that a trigger may come to be on, or each routine that shares a setting.
            let is_needed_later = || {
                self.unmasked.defines_routine
                    && (tokens.tests_trigger(index) || tokens.names_setting(index))
            };
            match kind {
                TokenKind::String | TokenKind::Number if is_needed_later() => {}
                TokenKind::String => masks.push(self.of_string(text, tokens, index)),
                TokenKind::Number if self.hides_all() => {
                    masks.extend(self.of_number(text, tokens, index))
                }
                // A part of dynamic SQL can end within a string: `'... WHERE name = ''ann' || more`.
                TokenKind::Invalid(Flaw::OpenString | Flaw::OpenName | Flaw::OpenComment) => {
                    let quote = written.find(['\'', '"', '`', '$', '*']).unwrap_or_default();
                    if quote + 1 < written.len() {
                        masks.push(self.unquoted(text, range.start + quote + 1..range.end, "?"));
                    }
                }
                // `\connect postgres://ann:secret@host`
                _ if !self.hides_all() => masks.extend(credentials(text, range)),
                TokenKind::Word | TokenKind::QuotedName
                    if tokens.is_custom_setting(index)
                        || bare_values.binary_search(&index).is_ok() =>
                {
                    let name = written.trim_matches(['"', '`']).to_lowercase();
                    if !self.unmasked.known_words.contains(&name) {
                        let with = if text.is_statement() { "'?'" } else { "x" };
                        masks.push(Mask::new(text.in_statement(range), with));
                    }
                }
                TokenKind::QuotedName | TokenKind::Symbol => {}
                // `{{ var('x') }}`, or the host in `'ann'@'host'`.
                _ if written.contains(['\'', '"', '{']) => masks.extend(self.in_words(text, range)),
                _ => {}
            }
        }
        masks
    }

    /// The indexes of the tokens that may be values with no quotes, as in `SET application_name = shop`. That is all
    /// from the first value on in a statement that is not looked into, and all that is in none, as the data of COPY.
    fn bare_values(&self, tokens: &Tokens) -> Vec<usize> {
        let (mut indexes, mut reached) = (Vec::new(), 0);
        for statement in &self.unmasked.statements {
            let [first, end] = [statement.range.start, statement.range.end]
                .map(|at| tokens.all.partition_point(|(_, token)| token.start < at));
            indexes.extend(reached..first);
            reached = end;
            let is_value = |&index: &usize| {
                tokens.all[index].0 == TokenKind::String
                    || tokens.follows(index, &["=", "to"])
                    || tokens.is_password(index)
            };
            // In `SET @a = upper(@b)`, the words are those of an expression.
            let variable = tokens.written(first + 1);
            if statement.is_inert && (!variable.starts_with('@') || variable.starts_with("@@")) {
                indexes.extend((first..end).skip_while(|index| !is_value(index)));
            }
        }
        indexes.extend(reached..tokens.all.len());
        indexes
    }

    fn of_number(&mut self, text: &Text, tokens: &Tokens, index: usize) -> Option<Mask> {
        let written = tokens.written(index);
        // MySQL's `CHAR(97, 110)` spells a string.
        let is_size = tokens.sized_type(index).is_some_and(|name| {
            self.lexical.dollar_quotes || !is_one_of(name, &["char"]) || self.is_known(written)
        });
        let is_ordinal = tokens.is_ordinal(index);
        // The tables that a routine's `ORDER BY 2` is about may be known only when it is called.
        if is_size || (is_ordinal && self.unmasked.defines_routine) {
            return None;
        }
        let whole = match self.number_for(written) {
            Some(number) => format!("{NUMBERED}{number}"),
            None => "0".into(),
        };
        let fraction = if written.contains('.') { ".0" } else { "" };
        Some(Mask {
            is_likely_needed: is_ordinal,
            ..Mask::new(
                text.in_statement(tokens.all[index].1.clone()),
                whole + fraction,
            )
        })
    }

    fn of_string(&mut self, text: &Rc<Text>, tokens: &Tokens, index: usize) -> Mask {
        let token = tokens.all[index].1.clone();
        let value = text.value_of(token.clone(), &self.lexical).content;
        let number = self.number_for(&value);
        let stand_in = if self.unmasked.has_unread_text && !tokens.is_password(index) {
            hashes_of(&value)
        } else if self.hides_all() {
            format!("?{}", number.map(|it| it.to_string()).unwrap_or_default())
        } else {
            MASK.into()
        };
        // Within another string, its quotes stay, as they may be spelled in many ways.
        let (range, quote) = match text.is_statement() {
            true => (token.clone(), "'"),
            false => (text.in_statement(text.between_quotes(token.clone())), ""),
        };
        let breaks = line_breaks(&self.statement.content[range.clone()]);
        let is_executed = tokens.is_executed(index) && !self.unmasked.has_parse_error;
        let is_sql = !tokens.follows(index, &["is", "comment", "program"])
            && (is_executed || tokens.follows(index, &["do", "as"]) || starts_as_sql(&value));
        let is_likely_needed = match is_sql {
            true => is_executed || self.has_only_known_names(&value),
            false => self.is_known_string(&value),
        };
        Mask {
            range,
            with: format!("{quote}{stand_in}{breaks}{quote}"),
            is_likely_needed,
            inside: Some(Inside {
                text: text.clone(),
                range: token,
                sort: if is_sql { Sort::Sql } else { Sort::String },
            }),
        }
    }

    /// Whether each name in `sql` is known, or as short as an alias or the `s` of `%s`.
    fn has_only_known_names(&self, sql: &str) -> bool {
        let is_masked = |kind| is_literal(kind) || kind == TokenKind::Invalid(Flaw::OpenString);
        let mut names = Lexer::new(sql, &self.lexical).filter(|(kind, _)| !is_masked(*kind));
        names.all(|(_, range)| {
            let name = &sql[range];
            words(name).all(|word| word.len() <= 2 || self.is_known(&name[word]))
        })
    }

    /// Whether `value` is like a table's name, a JSON key, a separator, or a comment with a tag.
    fn is_known_string(&self, value: &str) -> bool {
        let has_words = words(value).next().is_some();
        let all_known = words(value).all(|word| self.is_known(&value[word]));
        (all_known && (has_words || value.len() <= 3))
            || tags_in(value).iter().any(|tag| self.is_known(tag))
    }

    /// The masks of the credentials in `range`, and of each other word that no answer shows.
    fn in_words(&self, text: &Text, range: Range<usize>) -> Vec<Mask> {
        let mut masks = credentials(text, range.clone());
        let content = &text.content[range.clone()];
        for word in words(content) {
            let written = &content[word.clone()];
            let is_number = written.starts_with(|c: char| c.is_ascii_digit());
            let is_format = content[..word.start].ends_with('%') && written.len() == 1;
            if !self.is_known(written) && !is_format {
                let place = text.in_statement(range.start + word.start..range.start + word.end);
                masks.push(Mask::new(place, if is_number { "0" } else { "x" }));
            }
        }
        masks
    }

    /// A mask for `range`, which is no whole string, that leaves later text on its lines.
    fn unquoted(&self, text: &Rc<Text>, range: Range<usize>, with: &str) -> Mask {
        let place = text.in_statement(range.clone());
        let with = line_breaks(&self.statement.content[place.clone()]) + with;
        let (text, sort) = (text.clone(), Sort::Unquoted);
        Mask {
            inside: Some(Inside { text, range, sort }),
            ..Mask::new(place, with)
        }
    }

    /// The number that all copies of `literal` share, once literals are told apart.
    fn number_for(&mut self, literal: &str) -> Option<usize> {
        let numbers = self.numbers.as_mut()?;
        let next = numbers.len() + 1;
        Some(*numbers.entry_ref(literal).or_insert(next))
    }
}

/// The masks of the passwords in the URLs and connection strings within `range`.
fn credentials(text: &Text, range: Range<usize>) -> Vec<Mask> {
    let secrets = inline_secrets(&text.content[range.clone()]).into_iter();
    let ranges = secrets.map(|it| text.in_statement(range.start + it.start..range.start + it.end));
    ranges.map(|range| Mask::new(range, MASK)).collect()
}

/// Whether `value` is like SQL that starts outside a string. A part of dynamic SQL may not: `'Ann and Bo'' WHERE a = 1'`.
fn starts_as_sql(value: &str) -> bool {
    let words = value.split(|c: char| c.is_whitespace() || "(),;".contains(c));
    let mut words = words.filter(|word| !word.is_empty());
    match value.contains(['\'', '"']) {
        true => words.next().is_some_and(is_keyword),
        false => !value.starts_with(['$', '{']) && words.any(is_keyword),
    }
}

fn is_keyword(word: &str) -> bool {
    (KEYWORDS.split(' ')).any(|keyword| word.eq_ignore_ascii_case(keyword))
}
