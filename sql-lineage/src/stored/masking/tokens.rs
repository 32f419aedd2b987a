//! What the tokens around a literal say of it.

use std::ops::Range;

use dialect_common::lex::{Lexer, Lexical, TokenKind};

/// The numbers in `varchar(20)` are a part of the type, and a wide table has too many to try them.
const SIZED_TYPES: &[&str] = &[
    "varchar",
    "varying",
    "char",
    "character",
    "numeric",
    "decimal",
    "int",
    "tinyint",
    "bigint",
];

/// The values of TG_OP, TG_WHEN and TG_LEVEL.
const TRIGGER_CONSTANTS: &[&str] = &[
    "'INSERT'",
    "'UPDATE'",
    "'DELETE'",
    "'TRUNCATE'",
    "'BEFORE'",
    "'AFTER'",
    "'INSTEAD OF'",
    "'ROW'",
    "'STATEMENT'",
];

const COMPARISONS: &[&str] = &["=", "<>", "!="];

/// How far back the start of a list is looked for, in tokens.
const MAX_LOOK_BACK: usize = 200;

/// The tokens of a text. The methods take the index of one.
pub(super) struct Tokens<'t> {
    text: &'t str,
    pub all: Vec<(TokenKind, Range<usize>)>,
}

impl<'t> Tokens<'t> {
    pub fn of(text: &'t str, lexical: &Lexical) -> Self {
        let all = Lexer::new(text, lexical).collect();
        Self { text, all }
    }

    /// The token that is `distance` before `index`, or else nothing.
    pub fn before(&self, index: usize, distance: usize) -> &'t str {
        let token = (index.checked_sub(distance)).and_then(|index| self.all.get(index));
        token.map_or("", |(_, range)| &self.text[range.clone()])
    }

    pub fn written(&self, index: usize) -> &'t str {
        self.before(index, 0)
    }

    /// Whether the token just before is one of `words`.
    pub fn follows(&self, index: usize, words: &[&str]) -> bool {
        is_one_of(self.before(index, 1), words)
    }

    /// `PASSWORD 'x'` or `IDENTIFIED BY 'x'`.
    pub fn is_password(&self, index: usize) -> bool {
        self.follows(index, &["password"]) || is_one_of(self.before(index, 2), &["identified"])
    }

    /// The name of the type, if the number is a size: `numeric(10, 2)`.
    pub fn sized_type(&self, index: usize) -> Option<&'t str> {
        let bracket = if self.follows(index, &[","]) { 3 } else { 1 };
        let name = self.before(index, bracket + 1);
        let is_size = self.before(index, bracket) == "(" && self.written(index).len() <= 5;
        (is_size && is_one_of(name, SIZED_TYPES)).then_some(name)
    }

    /// Whether the number says which of some things is meant: `ORDER BY a, 2`, `TG_ARGV[1]` or `%2$s`.
    pub fn is_ordinal(&self, index: usize) -> bool {
        if self.written(index).len() > 3 {
            return false;
        } else if self.follows(index, &["%"]) {
            return self.written(index + 1).starts_with('$');
        } else if self.follows(index, &["["]) {
            return self.written(index + 1) == "]" && !is_one_of(self.before(index, 2), &["array"]);
        }
        let mut depth = 0;
        for distance in (1..=MAX_LOOK_BACK).take_while(|_| self.follows(index, &["by", ","])) {
            match &*self.before(index, distance).to_ascii_lowercase() {
                "by" if depth == 0 => {
                    return is_one_of(self.before(index, distance + 1), &["order", "group"]);
                }
                "(" | "limit" | "select" | "using" if depth == 0 => return false,
                "" | ";" => return false,
                ")" => depth += 1,
                "(" => depth -= 1,
                _ => {}
            }
        }
        false
    }

    /// Whether the literal is compared with what fired a trigger, which decides the branches that run for each table:
    /// `TG_TABLE_NAME IN ('a', 'b')`.
    pub fn tests_trigger(&self, index: usize) -> bool {
        if TRIGGER_CONSTANTS.contains(&self.written(index))
            || (COMPARISONS.contains(&self.written(index + 1))
                && is_trigger_variable(self.written(index + 2)))
        {
            return true;
        }
        let mut earlier = (index.saturating_sub(MAX_LOOK_BACK)..index).rev();
        if self.follows(index, &["when"]) {
            let case = earlier.find(|&at| self.follows(at, &["case"]));
            return case.is_some_and(|at| is_trigger_variable(self.written(at)));
        }
        let is_in_list = |at: usize| self.written(at) == "," || super::is_literal(self.all[at].0);
        let operator = match earlier.find(|&at| !is_in_list(at)) {
            Some(at) if self.written(at) == "(" && self.follows(at, &["in"]) => at - 1,
            _ if self.follows(index, COMPARISONS) => index - 1,
            _ => return false,
        };
        // `TG_ARGV[0]::text NOT IN`
        let mut operand = (0..operator).rev().take(7).filter(|&at| {
            self.all[at].0 != TokenKind::Number
                && !is_one_of(self.written(at), &["[", "]", "::", "text", "not"])
        });
        (operand.next()).is_some_and(|at| is_trigger_variable(self.written(at)))
    }

    /// The indexes from each word that touches a string, as in `'O'Brien'`, to the end of its statement.
    pub fn after_stray_quotes(&self) -> Vec<usize> {
        let (mut indexes, mut is_after) = (Vec::new(), false);
        for (index, pair) in self.all.windows(2).enumerate() {
            let ((first, before), (second, token)) = (&pair[0], &pair[1]);
            is_after |=
                *first == TokenKind::String && second.is_name() && before.end == token.start;
            is_after &= self.written(index + 1) != ";";
            indexes.extend(is_after.then_some(index + 1));
        }
        indexes
    }

    /// Whether the string is what `EXECUTE '...'` or `EXECUTE format('...'` runs.
    pub fn is_executed(&self, index: usize) -> bool {
        let is_formatted = self.follows(index, &["("]) && self.follows(index - 1, &["format"]);
        self.follows(index - if is_formatted { 2 } else { 0 }, &["execute"])
    }

    /// Whether the string is the name in `set_config('app.user', ...)` or `current_setting('app.user')`.
    pub fn names_setting(&self, index: usize) -> bool {
        self.follows(index, &["("])
            && self.follows(index - 1, &["set_config", "current_setting"])
            && matches!(self.written(index + 1), "," | ")" | "::")
    }

    /// Whether the name is the value in `SET app.token = abc`.
    pub fn is_custom_setting(&self, index: usize) -> bool {
        self.follows(index, &["=", "to"])
            && self.before(index, 3) == "."
            && is_one_of(self.before(index, 5), &["set", "local", "session"])
    }
}

fn is_trigger_variable(token: &str) -> bool {
    (token.get(..3)).is_some_and(|start| start.eq_ignore_ascii_case("tg_"))
}

pub(super) fn is_one_of(token: &str, words: &[&str]) -> bool {
    words.iter().any(|word| token.eq_ignore_ascii_case(word))
}
