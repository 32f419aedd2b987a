//! psql's variables, which are replaced before a statement is parsed.

use super::Source;
use crate::lex::{Lexeme, Lexer};
use hashbrown::HashMap;

impl Source {
    /// Puts the values of psql's variables in the place of `:name`, `:'name'` and `:"name"`.
    pub(crate) fn substitute(&mut self, variables: &HashMap<String, String>, max_bytes: usize) {
        let written = std::mem::take(&mut self.lexemes);
        let mut written = written.into_iter().peekable();
        while let Some(lexeme) = written.next() {
            let next = written
                .peek()
                .filter(|next| next.start == lexeme.end && lexeme.text(&self.text) == ":");
            let value = next.and_then(|&next| {
                let name = next.text(&self.text);
                let value = variables.get(name.trim_matches(['\'', '"']))?;
                Some(
                    match name
                        .chars()
                        .next()
                        .filter(|first| matches!(first, '\'' | '"'))
                    {
                        Some(quote) => {
                            format!(
                                "{quote}{}{quote}",
                                value.replace(quote, &format!("{quote}{quote}"))
                            )
                        }
                        None => value.clone(),
                    },
                )
            });
            let Some(value) = value.filter(|value| self.text.len() + value.len() <= max_bytes)
            else {
                self.lexemes.push(lexeme);
                continue;
            };
            written.next();
            let offset = self.text.len();
            self.substitutions.push((offset as u32, lexeme.start));
            let tokens =
                Lexer::new(&value, &self.lexical).filter(|(_, range)| &value[range.clone()] != ";");
            self.lexemes.extend(
                tokens.map(|(kind, range)| {
                    Lexeme::new(kind, offset + range.start..offset + range.end)
                }),
            );
            self.text.push_str(&value);
            self.lower.push_str(&value.to_ascii_lowercase());
        }
    }
}
