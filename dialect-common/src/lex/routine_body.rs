//! Tells the semicolons inside a routine's body from the one that ends its CREATE.

use super::Client;
use super::scan::Scan;

/// The objects whose definitions can hold statements.
const WITH_BODY: &[&str] = &["function", "procedure", "trigger", "event", "rule"];

/// The kind of object is named within this many tokens, even after `CREATE OR REPLACE DEFINER = ...`.
const LONGEST_HEAD: usize = 12;

/// Counts the blocks that are open in the statement being read.
#[derive(Default)]
pub(super) struct RoutineBody {
    /// How many of the statement's tokens have been counted.
    counted: usize,
    depth: isize,
}

impl RoutineBody {
    /// Whether a semicolon after the tokens of `scan` is part of a body. Under DELIMITER, all in a routine are.
    pub fn holds_semicolon(&mut self, scan: &Scan, has_own_delimiter: bool) -> bool {
        let Some(object) = object_with_body(scan) else {
            return false;
        };
        let is_rule = scan.is_any(object, &["rule"]);
        for index in self.counted..scan.token_count() {
            self.depth += depth_change(scan, index, is_rule);
        }
        self.counted = scan.token_count();
        has_own_delimiter || self.depth > 0
    }
}

/// The index of FUNCTION in `CREATE FUNCTION`, and likewise for the other objects that have a body.
fn object_with_body(scan: &Scan) -> Option<usize> {
    // MariaDB runs a compound statement by itself.
    let is_compound = scan.is_any(0, &["if", "case", "loop", "while", "repeat", "for"])
        || scan.is_any(0, &["begin"]) && scan.is_any(1, &["not"]);
    if is_compound && scan.rules.client != Client::Psql {
        return Some(0);
    }
    if !scan.is_any(0, &["create", "alter"]) {
        return None;
    }
    for index in 1..LONGEST_HEAD {
        if scan.is_any(index, WITH_BODY) {
            return Some(index);
        }
        // In `CREATE TABLE event (...)`, the word is a name.
        if scan.is_any(index, &["table", "view", "index", "as"]) {
            break;
        }
    }
    None
}

/// 1 if the token at `index` opens a block, and -1 if it closes one.
fn depth_change(scan: &Scan, index: usize, is_rule: bool) -> isize {
    let is_psql = scan.rules.client == Client::Psql;
    let before = index.saturating_sub(1);
    match scan.word(index).to_ascii_lowercase().as_str() {
        // `t.end` and `AS begin` are names.
        _ if scan.is_any(before, &[".", "as"]) => 0,
        // `CREATE RULE ... DO (INSERT ...; UPDATE ...)`.
        "(" if is_rule => 1,
        ")" if is_rule => -1,
        "begin" if !is_psql || scan.is_any(index + 1, &["atomic"]) => 1,
        "case" if !scan.is_any(before, &["end"]) => 1,
        // IF may be a function, but each THEN that no WHEN or ELSEIF leads is that of an IF statement.
        "then" if !is_psql => 1,
        "when" | "elseif" if !is_psql => -1,
        "loop" | "while" if !is_psql && !scan.is_any(before, &["end"]) => 1,
        "repeat" if !is_psql && !scan.is_any(before, &["end"]) && scan.word(index + 1) != "(" => 1,
        "for" if !is_psql && !scan.is_any(before, &["end"]) && scan.is_any(index + 2, &["in"]) => 1,
        "end" => -1,
        _ => 0,
    }
}
