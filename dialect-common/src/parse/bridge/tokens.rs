//! Our tokens as sqlparser's, and the position among them.

use std::sync::LazyLock;

use hashbrown::HashMap;
use lineage_core::span::TokenIndex;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, Keyword};
use sqlparser::parser::Parser as Sqlparser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use crate::lex::TokenKind;
use crate::source::Source;

/// After these, sqlparser would read a subquery or a name without calling a hook, so it gets them as plain words.
const HIDDEN_KEYWORDS: [Keyword; 4] = [Keyword::ANY, Keyword::ALL, Keyword::SOME, Keyword::COLLATE];

static KEYWORDS: LazyLock<HashMap<String, Keyword>> = LazyLock::new(|| {
    let keywords = ALL_KEYWORDS
        .iter()
        .zip(ALL_KEYWORDS_INDEX)
        .filter(|(_, keyword)| !HIDDEN_KEYWORDS.contains(keyword));
    keywords
        .map(|(text, &keyword)| (text.to_ascii_lowercase(), keyword))
        .collect()
});

/// The position in a statement. sqlparser holds it, so that either parser can go on where the other has stopped.
pub(in crate::parse) struct Cursor<'r, 'p> {
    pub(super) sqlparser: &'r mut Sqlparser<'p>,
}

impl Cursor<'_, '_> {
    #[inline]
    pub fn place(&self) -> TokenIndex {
        self.sqlparser.index() as TokenIndex
    }

    #[inline]
    pub fn advance(&mut self) {
        self.sqlparser.advance_token();
    }
}

/// One of sqlparser's tokens for each of ours, so that an index means the same to both.
pub(super) fn sqlparser_tokens(source: &Source) -> Vec<TokenWithSpan> {
    (0..source.end())
        .map(|place| TokenWithSpan::wrap(sqlparser_token(source.kind(place), source.word(place))))
        .collect()
}

/// Names and literals carry no text, since only we read them, and from the source.
fn sqlparser_token(kind: TokenKind, lowercase: &str) -> Token {
    let word = |keyword| {
        Token::Word(Word {
            value: String::new(),
            quote_style: None,
            keyword,
        })
    };
    match kind {
        TokenKind::Word => word(
            KEYWORDS
                .get(lowercase)
                .copied()
                .unwrap_or(Keyword::NoKeyword),
        ),
        TokenKind::QuotedName | TokenKind::Variable => word(Keyword::NoKeyword),
        TokenKind::String => Token::SingleQuotedString(String::new()),
        TokenKind::Number => Token::Number(String::new(), false),
        TokenKind::Parameter | TokenKind::Command | TokenKind::Invalid(_) => {
            Token::Placeholder(String::new())
        }
        TokenKind::End => Token::EOF,
        TokenKind::Symbol => match lowercase {
            "," => Token::Comma,
            "(" => Token::LParen,
            ")" => Token::RParen,
            "." => Token::Period,
            "=" => Token::Eq,
            "<>" | "!=" => Token::Neq,
            "<" => Token::Lt,
            ">" => Token::Gt,
            "<=" => Token::LtEq,
            ">=" => Token::GtEq,
            "+" => Token::Plus,
            "-" => Token::Minus,
            "*" => Token::Mul,
            "/" => Token::Div,
            "%" => Token::Mod,
            "||" => Token::StringConcat,
            "<=>" => Token::Spaceship,
            "&" => Token::Ampersand,
            "|" => Token::Pipe,
            "<<" => Token::ShiftLeft,
            ">>" => Token::ShiftRight,
            "->" => Token::Arrow,
            "->>" => Token::LongArrow,
            "#>" => Token::HashArrow,
            "#>>" => Token::HashLongArrow,
            "@>" => Token::AtArrow,
            "<@" => Token::ArrowAt,
            // Any other operator. Brackets come here too, or sqlparser would read `a[i]` by itself.
            _ => Token::CustomBinaryOperator(String::new()),
        },
    }
}
