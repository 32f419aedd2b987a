//! Takes literals out of SQL that is to be stored, and leaves those that its lineage depends on.
//!
//! No list could say which those are: `ORDER BY 2`, `COPY t TO '/x'`, a function's body, the argument that names a
//! table for dynamic SQL. So the masked text is analysed, and a literal stays only if the result needs it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use dialect_common::script::Script;
use dialect_common::secrets::{MASK, inline_secrets};
use lineage_core::session::SessionState;
use lineage_graph::hashed_words;

use super::context::Context;
use crate::{Category, Statement, Status};

/// After this many analyses of one statement, all that is left of its literals is masked.
const MAX_TRIALS: usize = 400;

/// The numbers in `varchar(20)` are a part of the type, and a wide table has too many to try them.
const SIZED_TYPES: &[&str] = &[
    "varchar",
    "varying",
    "char",
    "character",
    "numeric",
    "decimal",
    "int",
    "tinyint",
    "bigint",
];

/// What is hidden.
#[derive(Clone, Copy)]
pub(super) enum Hidden<'a> {
    /// Strings, numbers and comments.
    Literals,
    /// The strings that results do not show, among those for which this holds, by their offset.
    Credentials(&'a dyn Fn(usize) -> bool),
}

/// SQL without its literals.
pub(super) struct Masked {
    pub sql: String,
    /// The offsets in the original of the literals that had to stay, wholly or in part.
    pub kept: Vec<usize>,
}

/// A piece of the SQL, and what can take its place.
#[derive(Clone)]
struct Mask {
    range: Range<usize>,
    with: String,
    /// If it is a string, how its quote is written. That is `''` within a body in single quotes.
    quote: Option<String>,
}

/// What running some SQL would give.
struct Outcome {
    hash: u64,
    has_failed: bool,
    has_unread_text: bool,
}

struct Finder<'a> {
    sql: &'a str,
    lexical: Lexical,
    hidden: Hidden<'a>,
    /// A graph tells by its words what unread text may use, so their hashes stand in for a string.
    keeps_words: bool,
}

/// Masks `sql`, which `script` is about to run in `state`.
pub(super) fn mask(sql: &str, hidden: Hidden, script: &Script, state: &mut SessionState) -> Masked {
    let mut finder = Finder {
        sql,
        lexical: script.lexical(),
        hidden,
        keeps_words: false,
    };
    let mut kept = Vec::new();
    let mut masks = finder.outermost();
    if masks.is_empty() {
        let sql = sql.into();
        return Masked { sql, kept };
    }
    let wanted = Outcome::of(sql, script, state);
    if wanted.has_unread_text {
        finder.keeps_words = true;
        masks = finder.outermost();
    }
    if wanted.has_failed && !sql.trim_end().trim_end_matches(';').contains(';') {
        let sql = apply(sql, masks);
        return Masked { sql, kept };
    }
    let (mut accepted, mut groups, mut trials) = (Vec::new(), vec![masks], 0);
    while let Some(mut group) = groups.pop() {
        trials += 1;
        let tried = || apply(sql, [&accepted[..], &group].concat());
        if trials > MAX_TRIALS || Outcome::of(&tried(), script, state).hash == wanted.hash {
            accepted.extend(group);
        } else if let [needed] = &group[..] {
            let parts = finder.within(needed);
            if needed.quote.is_none() && needed.with.ends_with(FAILS) {
                // The message of a failure may change, and the failure stays.
                accepted.extend(group);
                continue;
            }
            kept.push(needed.range.start);
            groups.extend((!parts.is_empty()).then_some(parts));
        } else {
            let later = group.split_off(group.len() / 2);
            groups.extend([later, group]);
        }
    }
    let sql = apply(sql, accepted);
    Masked { sql, kept }
}

/// What no statement can end in.
const FAILS: &str = " , ,";

/// Text that fails to parse, with the hashes of the words of `text`.
pub(super) fn unreadable(text: &str) -> String {
    format!("'{}{}'{FAILS}", hashed_words(text), line_breaks(text))
}

/// `sql` with `?` for each literal.
pub(super) fn shown(sql: &str, lexical: &Lexical) -> String {
    let literals = Lexer::new(sql, lexical).filter(|(kind, _)| is_literal(*kind));
    let masks = literals.map(|(_, range)| Mask {
        range,
        with: "?".into(),
        quote: None,
    });
    apply(sql, masks.collect())
}

pub(super) fn is_literal(kind: TokenKind) -> bool {
    matches!(kind, TokenKind::String | TokenKind::Number)
}

/// What keeps later text on its lines, in the place of `text`.
pub(super) fn line_breaks(text: &str) -> String {
    "\n".repeat(text.matches('\n').count())
}

fn apply(sql: &str, mut masks: Vec<Mask>) -> String {
    masks.sort_by_key(|mask| mask.range.start);
    let (mut masked, mut copied) = (String::with_capacity(sql.len()), 0);
    for mask in masks {
        if mask.range.start >= copied {
            masked.extend([&sql[copied..mask.range.start], &mask.with]);
        }
        copied = copied.max(mask.range.end);
    }
    masked + &sql[copied..]
}

impl Finder<'_> {
    fn outermost(&self) -> Vec<Mask> {
        let mut masks = self.in_text(self.sql, &|at| at, "'");
        if let Hidden::Credentials(may_be_one) = self.hidden {
            // A script's comments stay, since a migration tool's markers are among them.
            masks.retain(|mask| !mask.with.trim().is_empty() && may_be_one(mask.range.start));
        }
        let is_broken = Lexer::new(self.sql, &self.lexical)
            .any(|(kind, _)| matches!(kind, TokenKind::Invalid(flaw) if is_open(flaw)));
        // With a quote missing, any word after the first quote may be a part of a literal.
        if let Some(first) = self.sql.find(['\'', '"', '$']).filter(|_| is_broken) {
            let around = masks.iter().find(|mask| mask.range.contains(&first));
            let start = around.map_or(first, |mask| mask.range.start);
            masks.retain(|mask| mask.range.end <= start);
            masks.push(Mask {
                range: start..self.sql.len(),
                with: unreadable(&self.sql[start..]),
                quote: None,
            });
        }
        masks
    }

    /// The masks for `text`, whose offsets `place` turns into those of the SQL, and in which a quote is `quote`.
    fn in_text(&self, text: &str, place: &dyn Fn(usize) -> usize, quote: &str) -> Vec<Mask> {
        let mut masks = Vec::new();
        let mut add = |range: Range<usize>, with: String, quote: Option<&str>| {
            masks.push(Mask {
                range: place(range.start)..place(range.end),
                with,
                quote: quote.map(Into::into),
            })
        };
        let hides_all = matches!(self.hidden, Hidden::Literals);
        let (mut reached, mut is_in_type) = (0, false);
        let end = (TokenKind::End, text.len()..text.len());
        for (kind, range) in Lexer::new(text, &self.lexical).chain([end]) {
            let (gap, token) = (&text[reached..range.start], &text[range.clone()]);
            if !gap.trim().is_empty() && (hides_all || !inline_secrets(gap).is_empty()) {
                add(reached..range.start, line_breaks(gap) + " ", None);
            }
            reached = range.end;
            match kind {
                TokenKind::String => {
                    let content = match (self.keeps_words, hides_all) {
                        (true, _) => hashed_words(token),
                        (false, true) => "?".into(),
                        (false, false) => MASK.into(),
                    };
                    let with = format!("{quote}{content}{}{quote}", line_breaks(token));
                    add(range, with, Some(quote));
                }
                TokenKind::Number if hides_all && !is_in_type => {
                    let zero = if token.contains('.') { "0.0" } else { "0" };
                    add(range, zero.into(), None);
                }
                TokenKind::Invalid(flaw) if is_open(flaw) => {
                    add(range, format!("{quote}{}", hashed_words(token)), None);
                }
                // `\connect postgres://ann:secret@host`
                TokenKind::Command | TokenKind::Parameter => {
                    for secret in inline_secrets(token) {
                        let secret = range.start + secret.start..range.start + secret.end;
                        add(secret, MASK.into(), None);
                    }
                }
                _ => {}
            }
            is_in_type = match kind {
                TokenKind::Word => {
                    text[reached..].starts_with('(')
                        && SIZED_TYPES.iter().any(|it| token.eq_ignore_ascii_case(it))
                }
                _ => is_in_type && token != ")",
            };
        }
        masks
    }

    /// The masks within a string that must stay: the literals of a body, and the password of a URL.
    fn within(&self, string: &Mask) -> Vec<Mask> {
        let Some(outer_quote) = &string.quote else {
            return Vec::new();
        };
        let written = &self.sql[string.range.clone()];
        let tag = written.strip_prefix('$').and_then(|rest| rest.find('$'));
        let (opening, closing, quote) = match tag {
            Some(length) => (length + 2, length + 2, outer_quote.clone()),
            None if written.ends_with('"') => (1, 1, outer_quote.clone()),
            None => {
                let prefix = written.find('\'').unwrap_or_default();
                let width = outer_quote.len();
                (prefix + width, width, outer_quote.repeat(2))
            }
        };
        let Some(mut rest) = written.get(opening..written.len().saturating_sub(closing)) else {
            return Vec::new();
        };
        let mut at = string.range.start + opening;
        let (mut content, mut places) = (String::new(), Vec::new());
        while let Some(next) = rest.chars().next() {
            let is_quote = rest.starts_with(&quote);
            let length = if is_quote {
                quote.len()
            } else {
                next.len_utf8()
            };
            content.push(next);
            places.resize(content.len(), at);
            (rest, at) = (&rest[length..], at + length);
        }
        places.push(at);
        let mut masks = self.in_text(&content, &|at| places[at], &quote);
        for secret in inline_secrets(&content) {
            masks.push(Mask {
                range: places[secret.start]..places[secret.end],
                with: MASK.into(),
                quote: None,
            });
        }
        masks
    }
}

fn is_open(flaw: dialect_common::lex::Flaw) -> bool {
    use dialect_common::lex::Flaw::{OpenComment, OpenName, OpenString};
    matches!(flaw, OpenString | OpenName | OpenComment)
}

impl Outcome {
    fn of(mut sql: &str, script: &Script, state: &mut SessionState) -> Self {
        let (mut script, mut hasher) = (script.clone(), DefaultHasher::new());
        let before = Context::of(state, &script.lexical());
        let (mut has_failed, mut has_unread_text) = (false, false);
        state.without_effect(|state| {
            while let Some(pending) = script.cut(&mut sql, true) {
                let statement = script.analyse(pending, state).statement;
                has_failed |= statement.status == Status::Failed;
                has_unread_text |= statement.diagnostics.iter().any(|gap| {
                    use Category::{LimitExceeded, NotModelled, ParseError};
                    matches!(gap.category, NotModelled | ParseError | LimitExceeded)
                });
                hash_without_places(&statement, &mut hasher);
            }
            Context::of(state, &script.lexical()).hash(&mut hasher);
        });
        before.restore(state);
        Self {
            hash: hasher.finish(),
            has_failed,
            has_unread_text,
        }
    }
}

fn hash_without_places(statement: &Statement, hasher: &mut DefaultHasher) {
    (
        statement.fingerprint(),
        statement.status,
        &statement.changes,
    )
        .hash(hasher);
    if let Some(refresh) = &statement.refresh {
        (refresh.volatile, refresh.nondeterminism.len()).hash(hasher);
    }
    for gap in &statement.diagnostics {
        gap.computed_names().hash(hasher);
    }
    for inner in &statement.body {
        hash_without_places(inner, hasher);
    }
}
