//! Our lexer against sqlparser's, token by token, on every fixture line that sqlparser's can read.

use dialect_common::Dialect;
use dialect_common::lex::{Lexer, TokenKind};
use sql_lineage::SqlFile;
use sqlparser::dialect::{MySqlDialect, PostgreSqlDialect};
use sqlparser::tokenizer::{Token, Tokenizer};

/// Pieces of the lines on which the two lexers differ, each with what sqlparser does.
const DIFFERENCES: &[(&str, &str)] = &[
    ("/*!", "misplaces the SQL in a versioned comment"),
    ("/*+ SET_USER_VARIABLE", "drops the SQL in a hint"),
    ("U&\"", "takes the prefix of a name for an operation"),
    ("===", "cuts a custom operator in two"),
    ("0x1F", "takes a hexadecimal number for a string"),
    ("'@'", "makes a symbol of the @ before a quoted host"),
    ("admin@localhost", "makes one word of a user and a host"),
    ("@@session.", "ends a setting's name at its dot"),
    ("@@global.", "ends a setting's name at its dot"),
];

/// A line that continues a string needs the one before it, and sqlparser counts characters where we count bytes.
fn is_comparable(line: &str) -> bool {
    line.is_ascii()
        && !line.starts_with('\'')
        && !DIFFERENCES.iter().any(|(piece, _)| line.contains(piece))
}

fn compare(
    folder: &str,
    dialect: &dyn Dialect,
    nearest: &dyn sqlparser::dialect::Dialect,
) -> usize {
    let files = SqlFile::find(format!(
        "{}/../fixtures/{folder}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    let text: String = files
        .iter()
        // The stock tokenizer knows no templates, and cuts up the placeholders of drivers in its own way.
        .filter(|file| !file.name().ends_with("placeholders.sql"))
        // A digest is not quite SQL: it has `@?` for a variable.
        .filter(|file| !file.name().ends_with("digests.sql"))
        .map(|file| std::fs::read_to_string(&**file.name()).unwrap())
        .collect();
    let mut compared = 0;
    for line in text.lines().filter(|line| is_comparable(line)) {
        let Ok(stock) = Tokenizer::new(nearest, line).tokenize_with_location() else {
            continue;
        };
        let stock = stock
            .into_iter()
            .filter(|token| !matches!(token.token, Token::Whitespace(_)));
        let class = |token: &Token| match token {
            Token::Word(word) if word.quote_style.is_some() => TokenKind::QuotedName,
            Token::Word(word) if word.value.starts_with('@') => TokenKind::Variable,
            Token::Word(_) => TokenKind::Word,
            Token::Number(..) => TokenKind::Number,
            Token::Placeholder(_) => TokenKind::Parameter,
            _ if token.to_string().ends_with(['\'', '"', '$']) => TokenKind::String,
            _ => TokenKind::Symbol,
        };
        let expected: Vec<_> = stock
            .map(|token| {
                (
                    class(&token.token),
                    token.span.start.column as usize - 1..token.span.end.column as usize - 1,
                )
            })
            .collect();
        assert_eq!(
            Lexer::new(line, &dialect.rules().lexical).collect::<Vec<_>>(),
            expected,
            "{line}"
        );
        compared += expected.len();
    }
    compared
}

#[test]
fn postgres_tokens_are_the_stock_ones() {
    let compared: usize = ["standard", "postgres", "warehouse"]
        .map(|folder| compare(folder, &dialect_postgres::Postgres, &PostgreSqlDialect {}))
        .iter()
        .sum();
    assert!(compared > 1000);
}

#[test]
fn mysql_tokens_are_the_stock_ones() {
    assert!(
        compare("standard", &dialect_mysql::MySql, &MySqlDialect {})
            + compare("mysql", &dialect_mysql::MySql, &MySqlDialect {})
            > 1000
    );
    assert!(compare("starrocks", &dialect_starrocks::StarRocks, &MySqlDialect {}) > 300);
}
