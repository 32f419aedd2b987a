//! Finds where each statement of a script ends.

use std::ops::Range;

use memchr::memchr_iter;

use super::copy_data::CopyData;
use super::lexer::line_end;
use super::routine_body::RoutineBody;
use super::scan::{AfterCommand, Scan};
use super::{Client, Flaw, Lexeme, Lexer, Lexical, TokenKind};

/// After this many quotes or comments that never close, the next takes the rest of the script, since each
/// costs a scan to its end.
const MAX_RECOVERIES: usize = 100;

/// The state that carries over from one statement's end to the next.
#[derive(Clone, Debug, Default)]
pub struct Splitter {
    /// What DELIMITER set, unless it is the semicolon.
    delimiter: Option<String>,
    /// The last statement ended within `/*!50001 ... */`.
    in_versioned_comment: bool,
    copy_data: CopyData,
    /// How many bytes at the start of the last text were the data of COPY.
    data_bytes: usize,
    /// How many quotes and comments were never closed.
    recoveries: usize,
}

/// One statement or client command.
#[derive(Debug)]
pub struct Piece {
    /// From its first token to its last.
    pub range: Range<usize>,
    /// Its tokens, with offsets from its start. If it has more than `max_tokens`, only one more is kept.
    pub lexemes: Vec<Lexeme>,
}

/// What a call of [`Splitter::next`] found.
#[derive(Debug)]
pub struct Split {
    /// `None` if the text holds no further whole statement.
    pub piece: Option<Piece>,
    /// How many bytes of the text were read, and must not be given again.
    pub consumed: usize,
}

impl Splitter {
    /// The first statement of `text`. Unless `is_last`, the text ends at a line's end and more will follow.
    pub fn next(&mut self, text: &str, is_last: bool, rules: &Lexical, max_tokens: usize) -> Split {
        self.data_bytes = self.copy_data.skip(text, is_last);
        let mut consumed = self.data_bytes;
        loop {
            if is_last && self.copy_data.take_cut_off() {
                let lexemes = vec![Lexeme::new(TokenKind::Invalid(Flaw::OpenData), 0..0)];
                return Split {
                    piece: Some(Piece {
                        range: consumed..consumed,
                        lexemes,
                    }),
                    consumed,
                };
            }
            if self.copy_data.may_continue() {
                break;
            }
            let mut scan = Scan::new(text, consumed, rules, max_tokens);
            let Some(next) = self.scan_statement(&mut scan, is_last) else {
                break;
            };
            consumed = next;
            if !scan.is_empty() {
                if rules.client == Client::Psql && scan.copies_from_stdin() {
                    self.copy_data.expect();
                }
                return Split {
                    piece: Some(scan.into_piece()),
                    consumed,
                };
            }
            if consumed == text.len() {
                break;
            }
        }
        Split {
            piece: None,
            consumed,
        }
    }

    /// How many bytes at the start of the last text were the data of COPY. It says so once.
    pub(crate) fn take_data_bytes(&mut self) -> usize {
        std::mem::take(&mut self.data_bytes)
    }

    /// Whether a semicolon is the only delimiter.
    pub(crate) fn has_plain_delimiter(&self) -> bool {
        self.delimiter.is_none()
    }

    /// Reads tokens up to a terminator, and returns where the next statement may start. `None` asks for more text.
    fn scan_statement(&mut self, scan: &mut Scan, is_last: bool) -> Option<usize> {
        let text = scan.text;
        let mut body = RoutineBody::default();
        let mut lexer = Lexer::new(text, scan.rules);
        lexer.seek(scan.start);
        if self.in_versioned_comment {
            lexer.enter_versioned_comment();
        }
        let next = loop {
            let Some((kind, range)) = lexer.next() else {
                if !is_last {
                    return None;
                }
                break text.len();
            };
            if let Some(next) = self.ends_at_delimiter(scan, kind, &range) {
                break next;
            }
            match (kind, text.as_bytes()[range.start]) {
                (TokenKind::Symbol, b';')
                    if !body.holds_semicolon(scan, self.delimiter.is_some()) =>
                {
                    break range.end;
                }
                (TokenKind::Symbol, b'\\') => match scan.backslash_command(range.start) {
                    AfterCommand::StatementEnds(next) => break next,
                    AfterCommand::StatementGoesOn(next) => lexer.seek(next),
                },
                (TokenKind::Invalid(Flaw::OpenString | Flaw::OpenName | Flaw::OpenComment), _) => {
                    // More text may yet close it.
                    if !is_last {
                        return None;
                    }
                    let end = self.guess_end(text, range.start);
                    scan.push(kind, range.start..end);
                    break end;
                }
                (TokenKind::String | TokenKind::QuotedName, b'\'' | b'"' | b'`')
                    if runs_into_later_statement(text, kind, &range) =>
                {
                    let flaw = if kind == TokenKind::String {
                        Flaw::OpenString
                    } else {
                        Flaw::OpenName
                    };
                    let end = self.guess_end(text, range.start);
                    scan.push(TokenKind::Invalid(flaw), range.start..end);
                    break end;
                }
                // tern's `{{ template "a.sql" }}` has a line to itself, and no semicolon.
                (TokenKind::Parameter | TokenKind::Invalid(Flaw::Template), b'{')
                    if scan.is_empty() && ends_line(&text.as_bytes()[range.end..]) =>
                {
                    scan.push(kind, range.clone());
                    break range.end;
                }
                (TokenKind::Word, _) if scan.is_empty() && scan.rules.client == Client::Mysql => {
                    match self.mysql_command(scan, range.clone()) {
                        Some(next) => break next,
                        None => scan.push(kind, range),
                    }
                }
                (TokenKind::Symbol, b')') if scan.is_insert => {
                    scan.push(kind, range);
                    lexer.seek(scan.skip_plain_rows());
                }
                _ => scan.push(kind, range),
            }
        };
        self.in_versioned_comment = lexer.in_versioned_comment();
        Some(next)
    }

    /// If the token at `range` holds the delimiter that DELIMITER set, ends the statement there and returns what follows.
    ///
    /// The delimiter can stand inside what the lexer takes for one word: `END$$`.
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

    /// If `word` starts DELIMITER, SOURCE or a USE with no semicolon, reads that and returns the end of its line.
    fn mysql_command(&mut self, scan: &mut Scan, word: Range<usize>) -> Option<usize> {
        let is = |command: &str| scan.text[word.clone()].eq_ignore_ascii_case(command);
        if !(is("delimiter") || is("source") || is("use")) {
            return None;
        }
        let end = line_end(scan.text.as_bytes(), word.end);
        let argument = scan.text[word.end..end].split_whitespace().next()?;
        if is("delimiter") {
            self.delimiter = match argument.trim_matches(['\'', '"']) {
                "" | ";" => None,
                delimiter => Some(delimiter.into()),
            };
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
    fn guess_end(&mut self, text: &str, quote: usize) -> usize {
        self.recoveries += 1;
        let rest = &text.as_bytes()[quote..];
        let semicolon = memchr_iter(b';', rest)
            .find(|&at| ends_line(&rest[at + 1..]))
            .or_else(|| memchr_iter(b';', rest).next());
        semicolon
            .filter(|_| self.recoveries <= MAX_RECOVERIES)
            .map_or(text.len(), |at| quote + at + 1)
    }
}

/// Whether only blanks stand between the start of `rest` and the end of its line.
fn ends_line(rest: &[u8]) -> bool {
    matches!(
        rest.iter().find(|byte| !b" \t".contains(byte)),
        None | Some(b'\n' | b'\r')
    )
}

/// Whether the quoted token at `range` lacks its closing quote, and has taken the opening one of a later statement.
///
/// It then holds a semicolon that ends a line, and the later string's text touches it, as `x` does in `'a;` ... `b = 'x'`.
#[inline]
fn runs_into_later_statement(text: &str, kind: TokenKind, range: &Range<usize>) -> bool {
    let (quoted, rest) = (&text.as_bytes()[range.clone()], &text[range.end..]);
    let is_touched = rest.starts_with(|c: char| c.is_alphanumeric() || "%_{$".contains(c));
    if !is_touched || !memchr_iter(b';', quoted).any(|at| ends_line(&quoted[at + 1..])) {
        return false;
    }
    // A routine's body may be written so: `AS 'BEGIN ...; END'LANGUAGE plpgsql`.
    let word = rest
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default();
    let is_keyword = [
        "language", "as", "from", "where", "and", "or", "then", "else", "end",
    ]
    .iter()
    .any(|keyword| word.eq_ignore_ascii_case(keyword));
    kind == TokenKind::QuotedName || !is_keyword || rest[word.len()..].starts_with(['\'', '"'])
}
