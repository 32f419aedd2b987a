//! Each keyword that a parser matches occurs in a fixture, so that a snapshot holds what the parser does with it.
//!
//! The keywords are read from the string literals of the parsers' sources. When this test fails, add a statement
//! with the keyword to a fixture of its dialect.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sql_lineage::Dialect;
use walkdir::WalkDir;

/// The modules of `dialect-common` that read SQL.
const COMMON_PARSERS: [&str; 4] = ["body", "lex", "parse", "statements"];

/// The modules that list a server's reserved words, built-in functions and refusals, which are data and no grammar.
const WORD_LISTS: [&str; 5] = [
    "restrictions",
    "keywords",
    "functions",
    "fields",
    "extensions",
];

/// Words that tell a message from a run of keywords.
const PROSE: [&str; 6] = ["a", "an", "the", "this", "what", "something"];

/// Literals that are only a piece of a name or of a message.
const PIECES: &[&str] = &[
    "extensions.txt",
    "signatures.txt",
    "duplicate",
    "syntax",
    "undefined",
    "invalid",
    "dependent",
    "wrong",
    "feature",
    "select null::",
    "row found",
    "column_",
    "_ops",
    "col",
    "cp",
    "euc",
    "gb",
    "koi8",
    "latin",
    "mac",
    "ucs",
    "utf",
    ", found",
    "pg_",
    "tz",
    "system_tables.txt",
    "unreserved_keywords.txt",
    "sql_tsi_",
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The files under `folder` that end in `extension`, each with its path within the folder.
fn files(folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|own| own == extension) {
            let text = fs::read_to_string(&path).unwrap();
            found.push((path.strip_prefix(folder).unwrap().to_owned(), text));
        }
    }
    found
}

/// Whether the file at `path` is one of `modules`, or lies within one.
fn is_in(path: &Path, modules: &[&str]) -> bool {
    let path = path.with_extension("");
    path.iter()
        .any(|part| modules.iter().any(|module| part == *module))
}

/// The string literals of Rust source, less those in comments and attributes.
fn literals(source: &str) -> Vec<String> {
    let mut code = String::new();
    for line in source.lines() {
        if !line.trim_start().starts_with("//") && !line.trim_start().starts_with("#[") {
            // A quote that is a character starts no string.
            code += &line.replace(r#"'"'"#, "");
            code.push('\n');
        }
    }
    let mut found = Vec::new();
    let mut chars = code.chars();
    while chars.any(|c| c == '"') {
        let mut literal = String::new();
        while let Some(c) = chars.next() {
            match c {
                '"' => break,
                // Of the escapes, only a backslash can be part of a keyword: `\copy`.
                '\\' if chars.next() == Some('\\') => literal.push('\\'),
                '\\' => literal.push(' '),
                _ => literal.push(c),
            }
        }
        found.push(literal);
    }
    found
}

/// The words of `text`. A client's command keeps its backslash, and `_latin1` loses its underscore.
fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '\\')
        .filter(|word| word.chars().any(char::is_alphabetic))
        .map(|word| word.trim_start_matches('_'))
        .collect()
}

/// The keywords of Rust source. Those that one literal holds, as `within group`, stay together.
fn keywords(source: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for literal in literals(source) {
        let words = words(&literal);
        // Parsers match in lower case, so capitals are a message's, as are a format's braces.
        let is_message = literal.contains(|c: char| c.is_uppercase() || c == '}' || c == '`')
            || words.iter().any(|word| PROSE.contains(word));
        if !is_message && !words.is_empty() && !PIECES.contains(&literal.as_str()) {
            found.insert(words.join(" "));
        }
    }
    found
}

/// The words of the fixtures in `folders`, in lower case with a space on both sides of each. Comments do not count.
fn fixture_words(folders: &[&str]) -> String {
    let mut all = String::from(" ");
    for folder in folders {
        for (_, sql) in files(&root().join("fixtures").join(folder), "sql") {
            for line in sql.to_lowercase().lines() {
                if !line.trim_start().starts_with("--") {
                    for word in words(line) {
                        all += word;
                        all.push(' ');
                    }
                }
            }
        }
    }
    all
}

/// Checks the files of `package` that `is_parser` picks against the fixtures in `folders`.
fn check(package: &str, is_parser: impl Fn(&Path) -> bool, folders: &[&str]) {
    let fixtures = fixture_words(folders);
    let mut count = 0;
    let mut missing = Vec::new();
    for (path, source) in files(&root().join(package).join("src"), "rs") {
        if is_parser(&path) && !is_in(&path, &WORD_LISTS) {
            for keyword in keywords(&source) {
                count += 1;
                if !fixtures.contains(&format!(" {keyword} ")) {
                    missing.push(format!("{package}/src/{}: {keyword}", path.display()));
                }
            }
        }
    }
    assert!(
        count > 100,
        "only {count} keywords were found in {package}: have its parsers moved?"
    );
    assert!(
        missing.is_empty(),
        "no fixture in {folders:?} has these {} of {count} keywords:\n{}",
        missing.len(),
        missing.join("\n")
    );
}

#[test]
fn the_common_keywords_are_in_fixtures() {
    let mut folders = vec!["standard"];
    folders.extend(Dialect::ALL.iter().map(|dialect| dialect.as_str()));
    check(
        "dialect-common",
        |path| is_in(path, &COMMON_PARSERS),
        &folders,
    );
}

#[test]
fn the_keywords_of_postgres_are_in_its_fixtures() {
    check(
        "dialect-postgres",
        |_| true,
        &["standard", "postgres", "check"],
    );
}

#[test]
fn the_keywords_of_mysql_are_in_its_fixtures() {
    check("dialect-mysql", |_| true, &["standard", "mysql", "check"]);
}

#[test]
fn the_keywords_of_starrocks_are_in_its_fixtures() {
    check("dialect-starrocks", |_| true, &["standard", "starrocks"]);
}

#[test]
fn keywords_are_told_from_messages_and_comments() {
    let source = r#"
        // Reads "nothing".
        if c == '"' || parser.eat_all("within group (") || word == "\\copy" {
            return parser.expected("a name").or(parser.expected("ON or USING"));
        }"#;
    assert_eq!(Vec::from_iter(keywords(source)), ["\\copy", "within group"]);
}
