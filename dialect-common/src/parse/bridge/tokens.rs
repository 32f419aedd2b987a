//! Our tokens as sqlparser's.

use std::sync::LazyLock;

use hashbrown::HashMap;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, Keyword};
use sqlparser::tokenizer::{Token, Word};

use crate::lex::TokenKind;

/// sqlparser would read the subquery after these itself. Without their keyword, `ANY (...)` is an operand.
const QUANTIFIERS: [Keyword; 3] = [Keyword::ANY, Keyword::ALL, Keyword::SOME];

static KEYWORDS: LazyLock<HashMap<String, Keyword>> = LazyLock::new(|| {
    let keywords = ALL_KEYWORDS
        .iter()
        .zip(ALL_KEYWORDS_INDEX)
        .filter(|(_, keyword)| !QUANTIFIERS.contains(keyword));
    keywords
        .map(|(text, &keyword)| (text.to_ascii_lowercase(), keyword))
        .collect()
});

/// The token for a lexeme whose text in lower case is `lower`.
///
/// Names and literals carry no text: the hooks read them from the source, so copying them would be waste.
pub(super) fn sqlparser_token(kind: TokenKind, lower: &str) -> Token {
    let word = |keyword| {
        Token::Word(Word {
            value: String::new(),
            quote_style: None,
            keyword,
        })
    };
    match kind {
        TokenKind::Word => word(KEYWORDS.get(lower).copied().unwrap_or(Keyword::NoKeyword)),
        TokenKind::QuotedName | TokenKind::Variable => word(Keyword::NoKeyword),
        TokenKind::String => Token::SingleQuotedString(String::new()),
        TokenKind::Number => Token::Number(String::new(), false),
        TokenKind::Parameter | TokenKind::Command | TokenKind::Invalid(_) => {
            Token::Placeholder(String::new())
        }
        TokenKind::End => Token::EOF,
        TokenKind::Symbol => match lower {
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
            // sqlparser would take a bracket after an operand for a subscript; the hooks have read those that are.
            _ => Token::CustomBinaryOperator(String::new()),
        },
    }
}
