//! What is stored of a script: its text on the same lines, less its credentials and the data of a dump.

use dialect_common::lex::{Lexer, Lexical};
use dialect_common::script::{Pending, Script};
use dialect_common::secrets::may_hold_secret;
use lineage_core::session::SessionState;

use super::masking::{self, Hidden, line_breaks};
use super::tables::names::Names;
use crate::input::stream::for_each_raw_chunk;
use crate::{Analyzer, Error, Literals, SqlFile, Statement, StatementKind, Status};

/// A script keeps this much of the constant rows that its INSERTs repeat.
const MAX_ROW_BYTES: usize = 64 << 10;

/// How many tokens a password's string is from the word that says so, at most: `password varchar(9) DEFAULT 'x'`.
const NEAR_TOKENS: usize = 6;

pub(crate) struct ScriptText {
    pub text: String,
    /// Rows of its INSERTs are left out.
    pub is_abridged: bool,
    pub names: Names,
}

struct Writer<'a> {
    script: Script,
    state: SessionState,
    text: String,
    names: Names,
    /// The size of the constant rows of the INSERTs so far.
    row_bytes: usize,
    /// How many lines have ended since `COPY t FROM stdin`, while its data lasts.
    copy_lines: Option<usize>,
    on_failure: &'a mut dyn FnMut(&Statement, &str),
}

/// The text to store for `file`. `on_failure` sees each statement that cannot be analysed.
pub(crate) fn of_file(
    file: &SqlFile,
    analyzer: &Analyzer,
    on_failure: &mut dyn FnMut(&Statement, &str),
) -> Result<ScriptText, Error> {
    // A string is known to be no credential by being shown in a result.
    let analyzer = analyzer.clone().with_literals(Literals::Keep);
    let mut writer = Writer {
        script: analyzer.script(Some(file), None),
        state: analyzer.initial_state(),
        text: String::new(),
        names: Names::default(),
        row_bytes: 0,
        copy_lines: None,
        on_failure,
    };
    for_each_raw_chunk(file, None, |text, is_last| {
        writer.add(file, text, is_last);
        Ok::<(), Error>(())
    })?;
    writer.names.add_objects(&writer.state.schema);
    if writer.state.awaits_home_database() != analyzer.initial_state().awaits_home_database() {
        writer.names.always();
    }
    Ok(ScriptText {
        names: writer.names,
        text: writer.text,
        is_abridged: writer.row_bytes > MAX_ROW_BYTES,
    })
}

/// `sql` without its credentials.
pub(crate) fn without_credentials(sql: &str, analyzer: &Analyzer) -> Result<String, Error> {
    if !may_hold_secret(sql) {
        return Ok(sql.into());
    }
    Ok(of_file(&SqlFile::new("", sql), analyzer, &mut |_, _| {})?.text)
}

impl Writer<'_> {
    fn add(&mut self, file: &SqlFile, text: &mut &str, is_last: bool) {
        loop {
            let before = *text;
            let pending = self.script.cut(text, is_last);
            let consumed = &before[..before.len() - text.len()];
            let Some(pending) = pending else {
                return self.add_between(consumed);
            };
            let start = pending.sql.as_ptr().addr() - consumed.as_ptr().addr();
            let end = start + pending.sql.len();
            self.add_between(&consumed[..start]);
            let has_data = copies_from_stdin(&pending);
            self.add_statement(file, pending);
            self.add_between(&consumed[end..]);
            if has_data {
                self.copy_lines = Some(usize::from(consumed[end..].contains('\n')));
            }
        }
    }

    /// Adds what lies between statements: comments, delimiters and the data of COPY.
    fn add_between(&mut self, between: &str) {
        for line in between.split_inclusive('\n') {
            self.copy_lines.take_if(|_| line.trim_end() == "\\.");
            match &mut self.copy_lines {
                Some(1..) => self.text += &line_breaks(line),
                Some(count) => {
                    *count += usize::from(line.ends_with('\n'));
                    self.text += line;
                }
                None => self.text += &masking::redact_comments(line),
            }
        }
    }

    fn add_statement(&mut self, file: &SqlFile, pending: Pending) {
        let whole = pending.sql;
        let needed = pending.without_constant_rows();
        self.row_bytes += whole.len() - needed.len();
        let sql = match self.row_bytes > MAX_ROW_BYTES {
            true => needed,
            false => whole,
        };
        let statement_start = self.text.len();
        if sql.is_empty() && pending.is_repeat() {
            return self.text += &line_breaks(whole);
        } else if may_hold_secret(sql) {
            let masked = self.mask_credentials(sql, &pending);
            self.text += &masked;
        } else {
            self.text += sql;
        }
        self.text += &line_breaks(&whole[sql.len()..]);
        let mut analysed = self.script.analyse(pending, &mut self.state);
        self.names.add_statement(&analysed.statement);
        if analysed.statement.status == Status::Failed {
            // A failure with no text follows a statement that was cut within a credential, and may hold the rest of it.
            if analysed.text.is_empty() && !whole.is_empty() {
                self.text
                    .replace_range(statement_start.., &masking::unreadable(whole));
            }
            analysed.statement.file = Some(file.name().clone());
            (self.on_failure)(&analysed.statement, analysed.text);
        }
    }

    /// `sql`, which is the part of `pending` that is stored, without the strings that may be credentials.
    fn mask_credentials(&mut self, sql: &str, pending: &Pending) -> String {
        let near = near_secret_words(sql, &self.script.lexical());
        let is_table = matches!(
            self.script.parse(pending.clone()).kind(),
            StatementKind::CreateTable
                | StatementKind::AlterTable
                | StatementKind::CreateType
                | StatementKind::Comment
        );
        // A table's comments, labels and bounds are in no result, and are needed all the same.
        let may_be_one = |at| !is_table || near.binary_search(&at).is_ok();
        let hidden = Hidden::Credentials(&may_be_one);
        masking::mask(sql, hidden, &self.script, &mut self.state).sql
    }
}

fn copies_from_stdin(pending: &Pending) -> bool {
    let is_copy = pending.starts_with(&["copy"]) || pending.sql.starts_with("\\copy");
    is_copy && {
        let lower = pending.sql.to_lowercase();
        let words: Vec<&str> = lower.split_whitespace().collect();
        (words.windows(2)).any(|pair| pair[0].ends_with("from") && pair[1].starts_with("stdin"))
    }
}

/// The offsets of the tokens that are a property's value, hold a secret, or follow a word that announces one.
fn near_secret_words(sql: &str, lexical: &Lexical) -> Vec<usize> {
    let tokens: Vec<_> = Lexer::new(sql, lexical).map(|(_, range)| range).collect();
    let mut offsets = Vec::new();
    for (index, token) in tokens.iter().enumerate().skip(1) {
        let last = sql[tokens[index - 1].clone()].to_lowercase();
        let near = &sql[tokens[index.saturating_sub(NEAR_TOKENS)].start..token.end];
        if !matches!(&*last, "comment" | "is") && (last == "=" || may_hold_secret(near)) {
            offsets.push(token.start);
        }
    }
    offsets
}
