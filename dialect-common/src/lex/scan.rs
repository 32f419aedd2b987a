//! Gathers the tokens of one statement or client command.

use std::ops::Range;

use super::lexer::line_end;
use super::rows::{INSERTS, RowFilter};
use super::{Client, Flaw, Lexeme, Lexer, Lexical, Piece, TokenKind};

/// The statement being read.
pub(super) struct Scan<'a> {
    /// The script.
    pub text: &'a str,
    pub rules: &'a Lexical,
    /// The statement's first byte in `text`, or until it has a token, where the search for one starts.
    pub start: usize,
    /// It starts with INSERT or REPLACE, so its rows of constants are left out.
    pub is_insert: bool,
    /// Just past its last token in `text`.
    end: usize,
    lexemes: Vec<Lexeme>,
    max_tokens: usize,
    rows: RowFilter,
}

/// What a backslash command does to the statement, with the byte from which to go on.
pub(super) enum AfterCommand {
    StatementEnds(usize),
    StatementGoesOn(usize),
}

impl<'a> Scan<'a> {
    pub fn new(text: &'a str, start: usize, rules: &'a Lexical, max_tokens: usize) -> Self {
        Self {
            text,
            rules,
            start,
            is_insert: false,
            end: start,
            lexemes: Vec::new(),
            max_tokens,
            rows: RowFilter::default(),
        }
    }

    pub fn into_piece(self) -> Piece {
        Piece {
            range: self.start..self.end,
            lexemes: self.lexemes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lexemes.is_empty()
    }

    pub fn token_count(&self) -> usize {
        self.lexemes.len()
    }

    /// The token at `index` as it was typed, or `""` past the last.
    pub fn word(&self, index: usize) -> &str {
        self.lexemes
            .get(index)
            .map_or("", |lexeme| lexeme.text(&self.text[self.start..]))
    }

    /// Whether the token at `index` is one of `words`, in any case.
    pub fn is_any(&self, index: usize, words: &[&str]) -> bool {
        words
            .iter()
            .any(|word| self.word(index).eq_ignore_ascii_case(word))
    }

    pub fn copies_from_stdin(&self) -> bool {
        self.is_any(0, &["copy"])
            && self.word(1) != "("
            && (1..self.lexemes.len())
                .any(|index| self.is_any(index, &["from"]) && self.is_any(index + 1, &["stdin"]))
    }

    /// Adds a token. Past the limit on tokens, only the statement's end moves.
    #[inline]
    pub fn push(&mut self, kind: TokenKind, range: Range<usize>) {
        if self.is_empty() {
            self.begin(range.clone());
        }
        self.end = range.end;
        if self.lexemes.len() <= self.max_tokens
            && let Ok(end) = u32::try_from(range.end - self.start)
        {
            self.lexemes.push(Lexeme {
                kind,
                start: (range.start - self.start) as u32,
                end,
            });
            if self.is_insert {
                self.rows
                    .note_token(kind, &self.text.as_bytes()[range], &mut self.lexemes);
            }
        }
    }

    /// Adds the tokens of a command that is SQL up to the end of its line: `\copy ...` or `USE db`.
    pub fn push_line(&mut self, line: Range<usize>) {
        let mut lexer = Lexer::new(&self.text[..line.end], self.rules);
        lexer.seek(line.start);
        for (kind, range) in lexer {
            if &self.text[range.clone()] != ";" {
                self.push(kind, range);
            }
        }
    }

    /// Adds a command that is not SQL, as two tokens: its name and the rest of its line.
    pub fn push_command(&mut self, name: Range<usize>, line_end: usize) {
        let rest = &self.text[name.end..line_end];
        let start = line_end - rest.trim_start().len();
        self.push(TokenKind::Command, name);
        if start < line_end {
            self.push(TokenKind::Command, start..start + rest.trim().len());
        }
    }

    /// Moves the statement's end past the rows of constants that follow it, and returns that end.
    pub fn skip_plain_rows(&mut self) -> usize {
        let rest = &self.text.as_bytes()[self.end..];
        self.end += self.rows.plain_rows(rest, self.rules.backslash_escapes);
        self.end
    }

    /// Reads the client's command whose backslash is at `at`.
    pub fn backslash_command(&mut self, at: usize) -> AfterCommand {
        let name = self.command_name(at);
        let is_psql = self.rules.client == Client::Psql;
        match &self.text[name.clone()] {
            "\\;" => AfterCommand::StatementEnds(name.end),
            "\\g" | "\\G" if !is_psql => AfterCommand::StatementEnds(name.end),
            _ if !is_psql && !self.is_empty() => {
                self.push(TokenKind::Invalid(Flaw::StrayCharacter), at..at + 1);
                AfterCommand::StatementGoesOn(at + 1)
            }
            _ => self.line_command(name),
        }
    }

    fn begin(&mut self, first_token: Range<usize>) {
        self.start = first_token.start;
        self.lexemes
            .reserve((self.text.len() - self.start).min(2048) / 4);
        let verb = &self.text[first_token];
        self.is_insert = INSERTS
            .iter()
            .any(|insert| verb.eq_ignore_ascii_case(insert));
    }

    /// The backslash at `at` with the letters after it, as in `\set`, or with one sign, as in `\!`.
    fn command_name(&self, at: usize) -> Range<usize> {
        let rest = &self.text.as_bytes()[at + 1..];
        let letters = rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_')
            .count();
        let length = match rest.first() {
            Some(sign) if letters == 0 && sign.is_ascii_punctuation() => 1,
            _ => letters,
        };
        at..at + 1 + length
    }

    /// Reads a command whose arguments are the rest of its line.
    fn line_command(&mut self, name: Range<usize>) -> AfterCommand {
        let end = line_end(self.text.as_bytes(), name.start);
        // In `\set a 1 \\ SELECT :a`, two backslashes end the command.
        if self.rules.client == Client::Psql
            && self.is_empty()
            && let Some(length) = self.text[name.end..end].find(" \\\\ ")
        {
            let separator = name.end + length;
            self.push_command(name, separator);
            return AfterCommand::StatementEnds(separator + " \\\\".len());
        }
        match self.text[name.clone()].to_ascii_lowercase().as_str() {
            // It runs the statement's result as SQL. It stays a token, so that the statement can report that.
            "\\gexec" => self.push(TokenKind::Command, name),
            // It fills a variable from each column, with the prefix that is the rest of its line.
            "\\gset" if !self.is_empty() => self.push_command(name, end),
            // These send the statement, as a semicolon does.
            "\\g" | "\\gx" | "\\gset" | "\\gdesc" | "\\crosstabview" | "\\watch" | "\\parse" => {}
            // `SELECT $1 \bind 'a' \g`.
            "\\bind" if !self.is_empty() && self.text[name.end..end].contains("\\g") => {}
            _ if !self.is_empty() => return AfterCommand::StatementGoesOn(end),
            "\\copy" => self.push_line(name.start + 1..end),
            _ => self.push_command(name, end),
        }
        AfterCommand::StatementEnds(end)
    }
}
