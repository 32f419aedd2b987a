//! One statement's text and tokens.

mod brackets;
mod excerpt;
mod placeholders;
mod render;
mod secret_strings;
pub(crate) mod shown;
mod substitute;
mod swallowed;
mod type_spelling;
mod unquote;

use std::borrow::Cow;
use std::sync::OnceLock;

use lineage_core::diagnostics::Category;
use lineage_core::span::{Span, TokenIndex, Tokens};
use smallvec::SmallVec;

pub(crate) use excerpt::Excerpt;
use unquote::unquote;

use crate::Rules;
use crate::lex::{Lexeme, Lexical, TokenKind};
use crate::stack::Room;
use crate::syntax::Name;

/// Why a statement is not analysed.
#[derive(Debug)]
pub struct ParseError {
    pub category: Category,
    pub message: String,
    pub place: TokenIndex,
}

/// A statement, as tokens that are addressed by their [`TokenIndex`].
#[derive(Debug)]
pub struct Source {
    /// The statement, then the values of the client variables in it.
    text: String,
    /// `text` in lower case, so that keywords are plain strings.
    lower: String,
    lexemes: Vec<Lexeme>,
    /// For each opening bracket, its closing one and whether a query stands between them.
    groups: Vec<brackets::Group>,
    /// Where each variable's value starts in `text`, and where the variable stands.
    substitutions: Vec<(u32, u32)>,
    /// The length of the statement within `text`.
    length: usize,
    /// Where the statement starts in its script.
    start: Span,
    /// The lexical rules in force for this statement, which the script may have changed from the dialect's.
    lexical: Lexical,
    rules: &'static Rules,
    stack_room: Room,
    /// A statement built its text, so all of it is taken to stand at `start`.
    is_built: bool,
    /// It was within single quotes, where each of its own took two columns.
    doubled_quote: bool,
    /// The runs of tokens whose strings are secret, once a string has been shown.
    secret_parts: OnceLock<Vec<Tokens>>,
}

impl Source {
    pub(crate) fn new(
        text: &str,
        lexemes: Vec<Lexeme>,
        start: Span,
        lexical: Lexical,
        rules: &'static Rules,
    ) -> Self {
        Self {
            text: text.into(),
            lower: text.to_ascii_lowercase(),
            lexemes,
            groups: Vec::new(),
            substitutions: Vec::new(),
            length: text.len(),
            start,
            lexical,
            rules,
            stack_room: Room::default(),
            is_built: false,
            doubled_quote: false,
            secret_parts: OnceLock::new(),
        }
    }

    /// All of `text`, with no search for a statement's end.
    pub(crate) fn of_text(text: &str, rules: &'static Rules) -> Self {
        Self::lexed(text, Span::START, rules.lexical, rules)
    }

    /// Where the statement starts in its script.
    pub fn start(&self) -> Span {
        self.start
    }

    /// What its tree needs of the stack, once it has been measured.
    pub(crate) fn stack_room(&self) -> Room {
        self.stack_room
    }

    /// The number of tokens, which is also the place of the statement's end.
    pub fn end(&self) -> TokenIndex {
        self.lexemes.len() as TokenIndex
    }

    #[inline]
    pub fn kind(&self, place: TokenIndex) -> TokenKind {
        self.lexeme(place)
            .map_or(TokenKind::End, |lexeme| lexeme.kind)
    }

    /// The token in lower case, or `""` past the end. Quotes are kept, so only a bare word equals a keyword.
    #[inline]
    pub fn word(&self, place: TokenIndex) -> &str {
        self.lexeme(place)
            .map_or("", |lexeme| lexeme.text(&self.lower))
    }

    /// The token as it was typed.
    pub fn typed(&self, place: TokenIndex) -> &str {
        self.lexeme(place)
            .map_or("", |lexeme| lexeme.text(&self.text))
    }

    /// Whether any token is one of `names`, which are in lower case, with or without double quotes.
    pub(crate) fn has_any_name(&self, names: &[&str]) -> bool {
        // One bit for each length, by which most tokens are passed over without a look at their text.
        let bit = |length: usize| 1u64 << (length % 64);
        let mut lengths = 0;
        for name in names {
            lengths |= bit(name.len());
        }
        self.lexemes.iter().any(|lexeme| match lexeme.kind {
            TokenKind::Word if lengths & bit((lexeme.end - lexeme.start) as usize) != 0 => {
                let word = lexeme.text(&self.lower).as_bytes();
                let is_word = |name: &[u8]| name.first() == word.first() && name == word;
                names.iter().any(|name| is_word(name.as_bytes()))
            }
            TokenKind::QuotedName => names.contains(&lexeme.text(&self.lower).trim_matches('"')),
            _ => false,
        })
    }

    /// Whether nothing stands between this token and the one before.
    pub fn is_adjacent(&self, place: TokenIndex) -> bool {
        let Some(before) = place.checked_sub(1) else {
            return false;
        };
        matches!((self.lexeme(before), self.lexeme(place)), (Some(before), Some(this)) if before.end == this.start)
    }

    /// The tokens as they were typed, with the white space and comments between them.
    pub fn typed_run(&self, tokens: Tokens) -> &str {
        let first = self.lexeme(tokens.start);
        let last = self.lexeme(tokens.end.wrapping_sub(1));
        let (Some(first), Some(last)) = (first, last) else {
            return "";
        };
        self.text
            .get(first.start as usize..last.end as usize)
            .unwrap_or_default()
    }

    /// The value of the identifier at `place`: unquoted, and folded and cut short if the dialect does so.
    #[inline]
    pub fn identifier(&self, place: TokenIndex) -> Cow<'_, str> {
        let folds_to = self.rules.grammar.folds_names_to;
        let name = match self.kind(place) {
            TokenKind::Word if folds_to.is_some() => Cow::Borrowed(self.word(place)),
            TokenKind::Word | TokenKind::Number | TokenKind::Parameter => {
                Cow::Borrowed(self.typed(place))
            }
            _ => self.string(place),
        };
        match folds_to.filter(|&limit| name.len() > limit) {
            Some(limit) => Cow::Owned(
                name.char_indices()
                    .take_while(|(at, c)| at + c.len_utf8() <= limit)
                    .map(|(_, c)| c)
                    .collect(),
            ),
            None => name,
        }
    }

    /// Calls `with` on the values of the parts of `name`.
    pub fn with_parts<T>(&self, name: Name, with: impl FnOnce(&[&str]) -> T) -> T {
        let parts: SmallVec<[Cow<str>; 3]> =
            name.places().map(|place| self.identifier(place)).collect();
        with(
            &parts
                .iter()
                .map(|part| &**part)
                .collect::<SmallVec<[&str; 3]>>(),
        )
    }

    /// `name` as a message shows it.
    pub fn shown(&self, name: Name) -> String {
        self.with_parts(name, |parts| parts.join("."))
    }

    /// The value of the string or quoted name at `place`.
    pub fn string(&self, place: TokenIndex) -> Cow<'_, str> {
        let backslash_escapes =
            self.kind(place) == TokenKind::String && self.lexical.backslash_escapes;
        // `U&'d!0061t' UESCAPE '!'`.
        let escape = match self.word(place + 1) {
            "uescape" => self.typed(place + 2).chars().nth(1),
            _ => None,
        };
        unquote(self.typed(place), backslash_escapes, escape.unwrap_or('\\'))
    }

    /// The name of the user variable at `place`, with its `@`, in lower case.
    pub fn variable(&self, place: TokenIndex) -> String {
        let mut name = Cow::Borrowed(&self.typed(place)[1..]);
        if name.starts_with(['\'', '"', '`']) {
            name = unquote(&self.typed(place)[1..], false, '\\');
        }
        format!("@{name}").to_lowercase()
    }

    /// The name of the variable, label or cursor at `place`, as it is compared.
    pub fn variable_key(&self, place: TokenIndex) -> String {
        match self.kind(place) {
            TokenKind::Variable => self.variable(place),
            TokenKind::Parameter => self.word(place).into(),
            _ if self.rules.naming.ignore_column_case => self.identifier(place).to_lowercase(),
            _ => self.identifier(place).into_owned(),
        }
    }

    /// The statement's own text.
    pub(crate) fn text(&self) -> &str {
        &self.text[..self.length]
    }

    #[inline]
    fn lexeme(&self, place: TokenIndex) -> Option<&Lexeme> {
        self.lexemes.get(place as usize)
    }

    /// Where the token at `place` stands in the statement's own text. One from a variable's value is at the variable.
    fn offset(&self, place: TokenIndex) -> usize {
        match self.lexeme(place) {
            None => self.length,
            Some(lexeme) if lexeme.end as usize <= self.length => lexeme.start as usize,
            Some(lexeme) => {
                let index = self
                    .substitutions
                    .partition_point(|&(value, _)| value <= lexeme.start);
                self.substitutions[index - 1].1 as usize
            }
        }
    }
}

/// The values of the identifiers of `text`, if it is one dotted name.
pub fn dotted_name(text: &str, rules: &'static Rules) -> Option<Vec<String>> {
    let source = Source::of_text(text, rules);
    let part = |place| {
        let is_name = matches!(
            source.kind(place),
            TokenKind::Word | TokenKind::QuotedName | TokenKind::String
        );
        (is_name && matches!(source.word(place + 1), "." | ""))
            .then(|| source.identifier(place).into_owned())
    };
    (0..=source.end()).step_by(2).map(part).collect()
}
