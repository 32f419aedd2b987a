//! Takes the literals out of SQL that is to be stored, and leaves those that its lineage depends on.
//!
//! No list could say which those are: `ORDER BY 2`, `COPY t TO '/x'`, a function's body, the argument that names a
//! table for dynamic SQL. So the masked text is analysed, and a literal stays only if the lineage changes without it.
//!
//! A *mask* is a piece of the text with its stand-in, and a *trial* is an analysis with some masks applied.
//!
//! 1. `fingerprint` analyses some SQL and keeps what must not change. For a routine, `probes` adds what calls would do.
//! 2. `finder` lists the masks that could be applied. Comments and SQL that does not parse go without a trial.
//! 3. `search` tries the others in groups. Where a string must stay, it goes on with the masks inside that.

mod finder;
mod fingerprint;
mod probes;
mod search;
mod text;
mod tokens;

use std::ops::Range;

use dialect_common::lex::{Lexer, Lexical, TokenKind};
use dialect_common::script::{Analysed, Script};
use dialect_common::secrets::{mask_line, may_hold_secret, redact};
use lineage_core::session::SessionState;
use lineage_graph::{HASH_PREFIX, hashed_words};

use crate::{Category, Diagnostic, Endpoint, RelationName, StatementKind, Status};
use finder::{Finder, Inside};
use fingerprint::Unmasked;
use search::Search;

/// It ends the stand-in of SQL that did not parse, so that this fails too, and can be told from a real failure.
const NEVER_PARSES: &str = " , ,";

/// It starts the statement that stands for lineage which masking has cost.
const LOST_LINEAGE: &str = "lost_lineage ";

/// What is hidden.
#[derive(Clone, Copy)]
pub(crate) enum Hidden<'a> {
    /// Strings, numbers and comments.
    Literals,
    /// The strings that results do not show, among those for which this holds, by their offset.
    Credentials(&'a dyn Fn(usize) -> bool),
}

/// SQL without its literals.
pub(crate) struct Masked {
    pub sql: String,
    /// The offsets in the original of the literals that are still there, wholly or in part.
    pub kept: Vec<usize>,
}

/// A piece of the SQL, and what can take its place.
#[derive(Clone)]
struct Mask {
    range: Range<usize>,
    with: String,
    /// The piece is likely to be needed, as the 2 of `ORDER BY 2` is. It may stay without a trial, since it gives
    /// nothing away once the masks inside it are applied.
    is_likely_needed: bool,
    /// Where to find smaller masks, if this one cannot be applied.
    inside: Option<Inside>,
}

impl Mask {
    fn new(range: Range<usize>, with: impl Into<String>) -> Self {
        Self {
            range,
            with: with.into(),
            is_likely_needed: false,
            inside: None,
        }
    }
}

/// Masks `sql`, which `script` is about to run in `state`.
pub(crate) fn mask(sql: &str, hidden: Hidden, script: &Script, state: &mut SessionState) -> Masked {
    let unmasked = Unmasked::of(sql, script, state);
    let finder = Finder::new(sql, script.lexical(), hidden, &unmasked);
    Search::new(sql, script, state, &unmasked, finder).run()
}

/// Text that fails to parse, with the hashes of the words of `text`.
pub(crate) fn unreadable(text: &str) -> String {
    format!("'{}{}'{NEVER_PARSES}", hashes_of(text), line_breaks(text))
}

/// A graph tells by its words what unread text may use. A hash can be guessed, so a credential gets none.
fn hashes_of(text: &str) -> String {
    hashed_words(&redact(text))
}

/// `comments` without their credentials. The usual mask would open a comment within one: `/* s3://***@bucket */`.
pub(crate) fn redact_comments(comments: &str) -> String {
    if comments.trim().len() <= 1 || !may_hold_secret(comments) {
        return comments.into();
    }
    let mut redacted = String::with_capacity(comments.len());
    let lines = comments.split_inclusive(['\n', '\r']);
    for piece in lines.flat_map(|line| line.split_inclusive("*/")) {
        let text = piece.strip_suffix("*/").unwrap_or(piece).trim_end();
        let mut was_hidden = false;
        for (typed, shown) in text.chars().zip(mask_line("", text).chars()) {
            match (typed != shown, was_hidden) {
                (false, _) => redacted.push(typed),
                (true, false) => redacted.push_str("xxx"),
                (true, true) => {}
            }
            was_hidden = typed != shown;
        }
        redacted += &piece[text.len()..];
    }
    redacted
}

/// Makes the result of masked SQL say what it lacks for want of its literals.
pub(crate) fn report_losses(result: &mut Analysed) {
    let statement = &mut result.statement;
    if statement.status == Status::Failed && result.text.ends_with(NEVER_PARSES) {
        let message = match result.text.starts_with(LOST_LINEAGE) {
            true => "its lineage depends on too many literals to be stored without them",
            false => "it could not be parsed, so its text is stored only in part",
        };
        statement.diagnostics = vec![Diagnostic::new(
            Category::ParseError,
            message.into(),
            statement.span,
        )];
        return;
    }
    // `CALL fill('orders')` was masked before `fill` was known to make a table's name of its argument.
    let names_mask = (statement.reads.iter().chain(&statement.writes)).any(is_made_of_mask);
    if names_mask {
        let is_real = |end: &Endpoint| !end.relation.as_ref().is_some_and(is_made_of_mask);
        (statement.edges).retain(|edge| is_real(&edge.source) && is_real(&edge.target));
        statement.reads.retain(|name| !is_made_of_mask(name));
        statement.writes.retain(|name| !is_made_of_mask(name));
    }
    // `SET @t = 'orders'` was masked before a statement was built from it.
    let runs_mask = matches!(
        statement.kind,
        StatementKind::Prepare | StatementKind::Execute
    ) && statement.status == Status::Partial
        && (statement.diagnostics.iter()).any(|gap| gap.category == Category::ParseError);
    if names_mask || runs_mask {
        let message = "it runs SQL that is built from a literal which was not stored";
        let gap = Diagnostic::new(Category::NotModelled, message.into(), statement.span);
        statement.diagnostics.push(gap);
        statement.status = Status::Partial;
        // A gap with no text may use anything.
        result.text = "";
    }
}

/// Whether `name` holds the stand-in of a string. The `?` of a URL is none.
fn is_made_of_mask(name: &RelationName) -> bool {
    let starts_with_hash = |text: &str| text.bytes().take_while(u8::is_ascii_hexdigit).count() >= 8;
    name.parts().iter().any(|part| {
        !part.contains('/')
            && (part.contains('?') || part.split(HASH_PREFIX).skip(1).any(starts_with_hash))
    })
}

/// `sql` with `?` for each literal.
pub(crate) fn shown(sql: &str, lexical: &Lexical) -> String {
    let sql = sql.strip_suffix(NEVER_PARSES).unwrap_or(sql);
    let literals = Lexer::new(sql, lexical).filter(|(kind, _)| is_literal(*kind));
    let masks: Vec<Mask> = literals.map(|(_, range)| Mask::new(range, "?")).collect();
    apply(sql, &masks)
}

pub(crate) fn is_literal(kind: TokenKind) -> bool {
    matches!(kind, TokenKind::String | TokenKind::Number)
}

/// Whether `token` is what a mask has put in the place of a literal.
pub(crate) fn is_stand_in(token: &str) -> bool {
    let is_masked_string = |rest: &str| rest.starts_with('?') || rest.starts_with(HASH_PREFIX);
    matches!(token, "0" | "0.0")
        || token.starts_with(finder::NUMBERED)
        || token.strip_prefix('\'').is_some_and(is_masked_string)
}

/// Whether a string of the masked `sql` stands for text by the hashes of its words.
pub(crate) fn has_hashed_words(sql: &str) -> bool {
    sql.contains(&format!("'{HASH_PREFIX}"))
}

/// What keeps later text on its lines, in the place of `text`.
pub(crate) fn line_breaks(text: &str) -> String {
    "\n".repeat(text.matches('\n').count())
}

/// `sql` with `masks` applied. Of two that overlap, the one that starts first covers both.
fn apply<'m>(sql: &str, masks: impl IntoIterator<Item = &'m Mask>) -> String {
    let mut masks: Vec<&Mask> = masks.into_iter().collect();
    masks.sort_by_key(|mask| (mask.range.start, std::cmp::Reverse(mask.range.end)));
    let (mut masked, mut copied) = (String::with_capacity(sql.len()), 0);
    for mask in masks {
        if mask.range.start >= copied {
            masked.extend([&sql[copied..mask.range.start], &mask.with]);
        }
        copied = copied.max(mask.range.end);
    }
    masked + &sql[copied..]
}
