//! Our tokens as sqlparser's, and the position among them.

use lineage_core::span::TokenIndex;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser as Sqlparser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use crate::lex::TokenKind;
use crate::source::Source;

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
        TokenKind::Word => word(keyword(lowercase)),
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

/// sqlparser gets the keywords of the operators that it reads, and of CASE. All others are plain words to it: after
/// ANY or COLLATE it would read a subquery or a name without calling a hook.
fn keyword(lowercase: &str) -> Keyword {
    match lowercase {
        "and" => Keyword::AND,
        "array" => Keyword::ARRAY,
        "at" => Keyword::AT,
        "between" => Keyword::BETWEEN,
        "distinct" => Keyword::DISTINCT,
        "else" => Keyword::ELSE,
        "end" => Keyword::END,
        "escape" => Keyword::ESCAPE,
        "false" => Keyword::FALSE,
        "from" => Keyword::FROM,
        "ilike" => Keyword::ILIKE,
        "is" => Keyword::IS,
        "json" => Keyword::JSON,
        "keys" => Keyword::KEYS,
        "like" => Keyword::LIKE,
        "nfc" => Keyword::NFC,
        "nfd" => Keyword::NFD,
        "nfkc" => Keyword::NFKC,
        "nfkd" => Keyword::NFKD,
        "normalized" => Keyword::NORMALIZED,
        "not" => Keyword::NOT,
        "null" => Keyword::NULL,
        "object" => Keyword::OBJECT,
        "or" => Keyword::OR,
        "overlaps" => Keyword::OVERLAPS,
        "regexp" => Keyword::REGEXP,
        "rlike" => Keyword::RLIKE,
        "scalar" => Keyword::SCALAR,
        "similar" => Keyword::SIMILAR,
        "then" => Keyword::THEN,
        "time" => Keyword::TIME,
        "to" => Keyword::TO,
        "true" => Keyword::TRUE,
        "unique" => Keyword::UNIQUE,
        "unknown" => Keyword::UNKNOWN,
        "value" => Keyword::VALUE,
        "when" => Keyword::WHEN,
        "with" => Keyword::WITH,
        "without" => Keyword::WITHOUT,
        "xor" => Keyword::XOR,
        "zone" => Keyword::ZONE,
        _ => Keyword::NoKeyword,
    }
}
