//! Finds where each statement of a script ends.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::lexer::line_end;
use super::rows::{INSERTS, Rows};
use super::{Client, Flaw, Lexeme, Lexer, Lexical, TokenKind};

/// After this many quotes or comments that never close, the next takes the rest of the script, since each
/// costs a scan to its end.
const MAX_RECOVERIES: usize = 100;

/// Text this long after `COPY ... FROM stdin` is taken for data before its end is in sight.
const SURELY_DATA: usize = 1 << 20;

/// The state that carries over from one statement's end to the next.
#[derive(Clone, Debug, Default)]
pub struct Splitter {
    /// What DELIMITER set, unless it is the semicolon.
    delimiter: Option<String>,
    in_versioned_comment: bool,
    copy: Copy,
    recoveries: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Copy {
    #[default]
    NoData,
    DataMayFollow,
    InData,
    /// The rest of the script has no `\.`, so no COPY in it has data. This is so in a query log.
    NeverEnds,
}

/// One statement or client command.
#[derive(Debug)]
pub struct Piece {
    /// From its first token to its last.
    pub range: Range<usize>,
    /// Its tokens, with offsets from its start. They stop one past the limit.
    pub lexemes: Vec<Lexeme>,
}

/// What a call of [`Splitter::next`] found.
#[derive(Debug)]
pub struct Split {
    /// `None` if the text holds no further whole statement.
    pub piece: Option<Piece>,
    /// How many bytes are done with.
    pub consumed: usize,
}

impl Splitter {
    /// The first statement of `text`. Unless `is_last`, the text ends at a line's end and more will follow.
    pub fn next(&mut self, text: &str, is_last: bool, rules: &Lexical, max_tokens: usize) -> Split {
        let mut consumed = 0;
        loop {
            let (skipped, is_past_data) = self.skip_copy_data(&text[consumed..], is_last);
            consumed += skipped;
            let scan = Scan {
                text,
                rules,
                max_tokens,
                lexemes: Vec::new(),
                start: consumed,
                end: consumed,
                rows: Rows::default(),
            };
            let Some((scan, next)) = is_past_data.then(|| self.scan(scan, is_last)).flatten()
            else {
                return Split {
                    piece: None,
                    consumed,
                };
            };
            consumed = next;
            if !scan.lexemes.is_empty() {
                if rules.client == Client::Psql
                    && self.copy == Copy::NoData
                    && scan.copies_from_stdin()
                {
                    self.copy = Copy::DataMayFollow;
                }
                return Split {
                    piece: Some(Piece {
                        range: scan.start..scan.end,
                        lexemes: scan.lexemes,
                    }),
                    consumed,
                };
            }
            if consumed == text.len() {
                return Split {
                    piece: None,
                    consumed,
                };
            }
        }
    }

    /// Whether a semicolon is the only delimiter.
    pub(crate) fn has_plain_delimiter(&self) -> bool {
        self.delimiter.is_none()
    }

    /// Reads tokens up to a terminator, and returns where the next statement may start.
    fn scan<'a>(&mut self, mut scan: Scan<'a>, is_last: bool) -> Option<(Scan<'a>, usize)> {
        let (text, mut blocks) = (scan.text, Blocks::default());
        let mut lexer = Lexer::new(text, scan.rules);
        lexer.seek(scan.start);
        if self.in_versioned_comment {
            lexer.enter_versioned_comment();
        }
        let next = loop {
            let Some((kind, range)) = lexer.next() else {
                break is_last.then_some(text.len())?;
            };
            if let Some(next) = self.ends_at_delimiter(&mut scan, kind, &range) {
                break next;
            }
            match (kind, text.as_bytes()[range.start]) {
                (TokenKind::Symbol, b';') if !blocks.hold_open(&scan, self.delimiter.is_some()) => {
                    break range.end;
                }
                (TokenKind::Symbol, b'\\') => match scan.backslash(range.start) {
                    (next, true) => break next,
                    (next, false) => lexer.seek(next),
                },
                (TokenKind::Invalid(Flaw::OpenString | Flaw::OpenName | Flaw::OpenComment), _) => {
                    let end = is_last.then(|| self.recover(text, range.start))?;
                    scan.push(kind, range.start..end);
                    break end;
                }
                (TokenKind::Word, _)
                    if scan.lexemes.is_empty() && scan.rules.client == Client::Mysql =>
                {
                    match self.mysql_command(&mut scan, range.clone()) {
                        Some(next) => break next,
                        None => scan.push(kind, range),
                    }
                }
                (TokenKind::Symbol, b')') if scan.rows.is_insert => {
                    scan.push(kind, range);
                    scan.end += scan
                        .rows
                        .plain_rows(&text.as_bytes()[scan.end..], scan.rules.backslash_escapes);
                    lexer.seek(scan.end);
                }
                _ => scan.push(kind, range),
            }
        };
        self.in_versioned_comment = lexer.in_versioned_comment();
        Some((scan, next))
    }

    /// A delimiter can stand inside what looks like one word: `END$$`.
    fn ends_at_delimiter(
        &self,
        scan: &mut Scan,
        kind: TokenKind,
        range: &Range<usize>,
    ) -> Option<usize> {
        let delimiter = self.delimiter.as_ref()?.as_bytes();
        let last_start = if matches!(
            kind,
            TokenKind::Word | TokenKind::Variable | TokenKind::Symbol
        ) {
            range.end - 1
        } else {
            range.start
        };
        let at = (range.start..=last_start)
            .find(|&at| scan.text.as_bytes()[at..].starts_with(delimiter))?;
        if at > range.start {
            scan.push(kind, range.start..at);
        }
        Some(at + delimiter.len())
    }

    /// The commands of the mysql client that end with their line.
    fn mysql_command(&mut self, scan: &mut Scan, word: Range<usize>) -> Option<usize> {
        let is = |command: &str| scan.text[word.clone()].eq_ignore_ascii_case(command);
        if !(is("delimiter") || is("source") || is("use")) {
            return None;
        }
        let end = line_end(scan.text.as_bytes(), word.end);
        let argument = scan.text[word.end..end].split_whitespace().next()?;
        if is("delimiter") {
            self.delimiter = Some(argument.trim_matches(['\'', '"']))
                .filter(|&new| new != ";" && !new.is_empty())
                .map(Into::into);
        } else if is("source") {
            scan.push_command(word, end);
        } else {
            let line = &scan.text[word.end..end];
            if line.contains(self.delimiter.as_deref().unwrap_or(";")) || line.contains(';') {
                return None;
            }
            scan.push_line(word.start..end);
        }
        Some(end)
    }

    /// Where a statement with a quote that never closes most likely ends: at a semicolon that ends a line.
    fn recover(&mut self, text: &str, quote: usize) -> usize {
        self.recoveries += 1;
        let rest = &text.as_bytes()[quote..];
        let ends_line = |&at: &usize| {
            matches!(
                rest[at + 1..].iter().find(|byte| !b" \t".contains(byte)),
                None | Some(b'\n' | b'\r')
            )
        };
        let semicolon = memchr_iter(b';', rest)
            .find(ends_line)
            .or_else(|| memchr_iter(b';', rest).next());
        semicolon
            .filter(|_| self.recoveries <= MAX_RECOVERIES)
            .map_or(text.len(), |at| quote + at + 1)
    }

    /// How many bytes of COPY data start `text`, and whether they are all there are.
    fn skip_copy_data(&mut self, text: &str, is_last: bool) -> (usize, bool) {
        if matches!(self.copy, Copy::NoData | Copy::NeverEnds) {
            return (0, true);
        }
        let bytes = text.as_bytes();
        let is_break = |byte: Option<&u8>| matches!(byte, None | Some(b'\n' | b'\r'));
        let is_own_line = |&at: &usize| is_break(bytes[..at].last()) && is_break(bytes.get(at + 2));
        let (copy, skipped) = match memmem::find_iter(bytes, b"\\.").find(is_own_line) {
            Some(at) => (Copy::NoData, at + 2),
            None if self.copy == Copy::InData || (!is_last && bytes.len() > SURELY_DATA) => {
                (Copy::InData, bytes.len())
            }
            None if is_last => (Copy::NeverEnds, 0),
            None => (Copy::DataMayFollow, 0),
        };
        self.copy = copy;
        (skipped, matches!(copy, Copy::NoData | Copy::NeverEnds))
    }
}

/// The statement being read.
struct Scan<'a> {
    text: &'a str,
    rules: &'a Lexical,
    max_tokens: usize,
    lexemes: Vec<Lexeme>,
    start: usize,
    end: usize,
    rows: Rows,
}

impl Scan<'_> {
    #[inline]
    fn push(&mut self, kind: TokenKind, range: Range<usize>) {
        if self.lexemes.is_empty() {
            self.start = range.start;
            self.lexemes
                .reserve((self.text.len() - self.start).min(2048) / 4);
            self.rows.is_insert = INSERTS
                .iter()
                .any(|verb| self.text[range.clone()].eq_ignore_ascii_case(verb));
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
            if self.rows.is_insert {
                self.rows
                    .see(kind, &self.text.as_bytes()[range], &mut self.lexemes);
            }
        }
    }

    fn push_line(&mut self, line: Range<usize>) {
        let mut lexer = Lexer::new(&self.text[..line.end], self.rules);
        lexer.seek(line.start);
        let text = self.text;
        lexer
            .filter(|(_, range)| &text[range.clone()] != ";")
            .for_each(|(kind, range)| self.push(kind, range));
    }

    /// A command is two tokens: its name and the rest of its line.
    fn push_command(&mut self, name: Range<usize>, line_end: usize) {
        let rest = &self.text[name.end..line_end];
        let start = line_end - rest.trim_start().len();
        self.push(TokenKind::Command, name);
        if start < line_end {
            self.push(TokenKind::Command, start..start + rest.trim().len());
        }
    }

    /// Handles the command at a backslash. Returns where to go on, and whether the statement ends.
    fn backslash(&mut self, at: usize) -> (usize, bool) {
        let bytes = self.text.as_bytes();
        let letters = bytes[at + 1..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_')
            .count();
        let name = at..at
            + 1
            + if letters == 0 {
                usize::from(bytes.get(at + 1).is_some_and(u8::is_ascii_punctuation))
            } else {
                letters
            };
        let is_psql = self.rules.client == Client::Psql;
        match &self.text[name.clone()] {
            "\\;" => return (name.end, true),
            "\\g" | "\\G" if !is_psql => return (name.end, true),
            _ if !is_psql && !self.lexemes.is_empty() => {
                self.push(TokenKind::Invalid(Flaw::StrayCharacter), at..at + 1);
                return (at + 1, false);
            }
            _ => {}
        }
        let end = line_end(bytes, at);
        // In psql, two backslashes end a command, and SQL may follow them.
        if let Some(length) = self.text[name.end..end]
            .find(" \\\\ ")
            .filter(|_| is_psql && self.lexemes.is_empty())
        {
            self.push_command(name.clone(), name.end + length);
            return (name.end + length + 3, true);
        }
        match self.text[name.clone()].to_ascii_lowercase().as_str() {
            // It runs the statement's result as SQL, which the dialect must hear of.
            "\\gexec" => self.push(TokenKind::Command, name),
            "\\g" | "\\gx" | "\\gset" | "\\gdesc" | "\\crosstabview" | "\\watch" | "\\parse" => {}
            "\\bind" if !self.lexemes.is_empty() => {
                return (end, self.text[at..end].contains("\\g"));
            }
            _ if !self.lexemes.is_empty() => return (end, false),
            "\\copy" => self.push_line(at + 1..end),
            _ => self.push_command(name, end),
        }
        (end, true)
    }

    fn word(&self, index: usize) -> &str {
        self.lexemes
            .get(index)
            .map_or("", |lexeme| lexeme.text(&self.text[self.start..]))
    }

    fn is(&self, index: usize, words: &[&str]) -> bool {
        words
            .iter()
            .any(|word| self.word(index).eq_ignore_ascii_case(word))
    }

    fn copies_from_stdin(&self) -> bool {
        self.is(0, &["copy"])
            && self.word(1) != "("
            && (1..self.lexemes.len())
                .any(|index| self.is(index, &["from"]) && self.is(index + 1, &["stdin"]))
    }
}

/// Tells the semicolons inside a routine's body from the one that ends its CREATE.
#[derive(Default)]
struct Blocks {
    counted: usize,
    depth: isize,
}

impl Blocks {
    fn hold_open(&mut self, scan: &Scan, has_own_delimiter: bool) -> bool {
        const ROUTINES: &[&str] = &["function", "procedure", "trigger", "event", "rule"];
        let names_object = |&index: &usize| {
            scan.is(index, ROUTINES) || scan.is(index, &["table", "view", "index", "as"])
        };
        let Some(object) = scan
            .is(0, &["create", "alter"])
            .then(|| (1..12).find(names_object))
            .flatten()
        else {
            return false;
        };
        if !scan.is(object, ROUTINES) {
            return false;
        }
        for index in self.counted.max(1)..scan.lexemes.len() {
            let is_psql = scan.rules.client == Client::Psql;
            self.depth += match scan.word(index).to_ascii_lowercase().as_str() {
                _ if scan.is(index - 1, &[".", "as"]) => 0,
                "(" if scan.is(object, &["rule"]) => 1,
                ")" if scan.is(object, &["rule"]) => -1,
                "begin" if !is_psql || scan.is(index + 1, &["atomic"]) => 1,
                "case" if !scan.is(index - 1, &["end"]) => 1,
                "end" if !scan.is(index + 1, &["if", "loop", "while", "repeat"]) => -1,
                _ => 0,
            };
        }
        self.counted = scan.lexemes.len();
        has_own_delimiter || self.depth > 0
    }
}
