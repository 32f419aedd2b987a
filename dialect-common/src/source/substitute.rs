//! psql's variables, which are replaced before a statement is parsed.

use hashbrown::HashMap;

use super::Source;
use crate::lex::{Lexeme, Lexer};

impl Source {
    /// Puts the values of psql's variables in the place of `:name`, `:'name'` and `:"name"`.
    ///
    /// A variable stays as it is if it is not set, or if its value would make the text longer than `max_bytes`.
    pub(crate) fn substitute(&mut self, variables: &HashMap<String, String>, max_bytes: usize) {
        let mut written = std::mem::take(&mut self.lexemes).into_iter().peekable();
        while let Some(lexeme) = written.next() {
            if lexeme.text(&self.text) == ":"
                && let Some(name) = written.peek()
                && name.start == lexeme.end
                && let Some(value) = value_of(name.text(&self.text), variables)
                && self.text.len() + value.len() <= max_bytes
            {
                written.next();
                self.push_value(&value, lexeme.start);
            } else {
                self.lexemes.push(lexeme);
            }
        }
    }

    /// Adds the tokens of `value`, which replaces the variable at the byte `variable`.
    pub(super) fn push_value(&mut self, value: &str, variable: u32) {
        let offset = self.text.len();
        self.substitutions.push((offset as u32, variable));
        for (kind, range) in Lexer::new(value, &self.lexical) {
            if &value[range.clone()] != ";" {
                self.lexemes
                    .push(Lexeme::new(kind, offset + range.start..offset + range.end));
            }
        }
        self.text.push_str(value);
        self.lower.push_str(&value.to_ascii_lowercase());
    }
}

/// The value of the variable `name`, in the quotes that `name` has.
fn value_of(name: &str, variables: &HashMap<String, String>) -> Option<String> {
    let value = variables.get(name.trim_matches(['\'', '"']))?;
    let Some(quote @ ("'" | "\"")) = name.get(..1) else {
        return Some(value.clone());
    };
    let escaped = value.replace(quote, &quote.repeat(2));
    Some(format!("{quote}{escaped}{quote}"))
}
