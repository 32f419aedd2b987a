//! The one lexer: it finds statements and their tokens in a script, as the dialect's own client would.

mod copy_data;
mod lexer;
mod routine_body;
mod rows;
mod scan;
mod splitter;
mod template;

use std::ops::Range;

pub use lexer::Lexer;
pub(crate) use rows::{INSERTS, plain_row, plain_rows};
pub use splitter::{Piece, Split, Splitter};
pub(crate) use template::Template;

/// A token: its kind and its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lexeme {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

impl Lexeme {
    /// The token at `range` of a statement, which is known to be within the limits.
    pub(crate) fn new(kind: TokenKind, range: Range<usize>) -> Self {
        Self {
            kind,
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    /// Its text within `statement`.
    #[inline]
    pub fn text(self, statement: &str) -> &str {
        &statement[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or an unquoted name.
    Word,
    QuotedName,
    /// Any quoted literal, with its prefix.
    String,
    Number,
    /// `$1`, `?`, another placeholder, or a template that stands for a value or a name.
    Parameter,
    /// `@name` or `@@name`.
    Variable,
    /// Punctuation or an operator.
    Symbol,
    /// A client's command, such as `\i`, or the rest of its line.
    Command,
    Invalid(Flaw),
    /// Past the last token.
    End,
}

impl TokenKind {
    /// Whether the token can be a name, if its word is not reserved.
    #[inline]
    pub fn is_name(self) -> bool {
        matches!(self, Self::Word | Self::QuotedName)
    }
}

/// Why some bytes are no token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    OpenString,
    OpenName,
    OpenComment,
    Undecodable,
    Nul,
    OddSpace,
    CurlyQuote,
    StrayCharacter,
    /// A template that may stand for anything, such as `{% if a %}`.
    Template,
    /// The end of a dump, within the data of a COPY.
    OpenData,
}

impl Flaw {
    pub fn message(self) -> &'static str {
        match self {
            Self::OpenString => "this string is never closed",
            Self::OpenName => "this quoted name is never closed",
            Self::OpenComment => "this comment is never closed",
            Self::Undecodable => "this name holds bytes that are not valid in the file's encoding",
            Self::Nul => {
                "found a NUL character; the file may be binary, or in the UTF-16 encoding with no BOM"
            }
            Self::OddSpace => {
                "found a non-breaking or zero-width space, which SQL does not take for white space"
            }
            Self::CurlyQuote => "found a typographic quote; SQL needs straight quotes",
            Self::Template => "this template may change the statement's shape",
            Self::OpenData => "the file ends within the data of a COPY, so it is cut off",
            Self::StrayCharacter => "this character cannot stand outside a string or a comment",
        }
    }
}

/// A dialect's lexical rules. A script can change some, with `SET sql_mode` for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lexical {
    /// `"a"` is a name, not a string.
    pub double_quotes_name: bool,
    /// `` `a` `` is a name.
    pub backquotes: bool,
    /// `'\''` is one string.
    pub backslash_escapes: bool,
    /// `$tag$...$tag$`, `E'...'` and `U&'...'` are strings, and `$1` is a parameter.
    pub dollar_quotes: bool,
    /// `#` starts a comment.
    pub hash_comments: bool,
    /// `--` starts a comment only before white space, so `1--a` is `1 - -a`.
    pub dash_comment_needs_space: bool,
    pub nested_comments: bool,
    /// The body of `/*!50001 ... */` is SQL.
    pub versioned_comments: bool,
    /// An optimizer hint that starts with this word is SQL, between the tokens `/*+` and `*/`.
    pub live_hint: Option<&'static str>,
    /// Any run of operator characters is one operator. Otherwise `@` starts a variable and `?` is a parameter.
    pub custom_operators: bool,
    /// `1st` is a name.
    pub digits_start_names: bool,
    /// The ideographic space, U+3000, is white space where no word runs into it.
    pub wide_spaces: bool,
    /// Results show each string and number as `?`. It holds for the SQL within a string too.
    pub masks_literals: bool,
    pub client: Client,
}

/// The program whose commands a script may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Backslash lines, `:variables`, and data after `COPY ... FROM stdin`.
    Psql,
    /// DELIMITER, SOURCE, and USE with no semicolon.
    Mysql,
}
