#![no_main]

use dialect_common::Dialect;
use dialect_common::lex::{Lexer, Splitter};

// Tokens and statements are whole characters, in order, and never empty.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for dialect in [
        &dialect_postgres::Postgres as &dyn Dialect,
        &dialect_mysql::MySql,
        &dialect_starrocks::StarRocks,
    ] {
        let (rules, mut reached) = (&dialect.rules().lexical, 0);
        for (_, range) in Lexer::new(&text, rules) {
            assert!(range.start >= reached && !text[range.clone()].is_empty());
            reached = range.end;
        }
        let (mut splitter, mut rest) = (Splitter::default(), &*text);
        loop {
            let split = splitter.next(rest, true, rules, 1000);
            let Some(piece) = split.piece else { break };
            let statement = &rest[..split.consumed][piece.range];
            assert!(
                piece
                    .lexemes
                    .iter()
                    .all(|lexeme| !lexeme.text(statement).is_empty())
            );
            rest = &rest[split.consumed..];
        }
    }
});
