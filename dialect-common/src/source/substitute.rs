//! psql's variables and the templates that have values, which are replaced before a statement is parsed.

use hashbrown::HashMap;

use super::Source;
use crate::lex::{Lexeme, Lexer, Template};

impl Source {
    /// Puts the values of variables in the place of `:name`, `:'name'` and `:"name"`, and of each `${name}`
    /// and `{{ name }}`, even within a name or a string.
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
            } else if let Some(value) = filled_in(
                lexeme.text(&self.text),
                variables,
                max_bytes.saturating_sub(self.text.len()),
            ) {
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

/// `token` with the values of its templates, if one has a value and all fits in `room` bytes.
fn filled_in(token: &str, variables: &HashMap<String, String>, room: usize) -> Option<String> {
    let mut filled = String::new();
    let mut copied = 0;
    for (bytes, template) in Template::all_in(token) {
        if let Some(value) = variables.get(template.name()) {
            filled.extend([&token[copied..bytes.start], value]);
            copied = bytes.end;
        }
        if filled.len() > room {
            return None;
        }
    }
    (copied > 0).then(|| filled + &token[copied..])
}
