//! What is stored of a script: its text on the same lines, less its credentials and the data of a dump.

use std::borrow::Cow;

use dialect_common::lex::{Lexer, Lexical};
use dialect_common::script::{Analysed, Pending, Script};
use dialect_common::secrets::{is_secret_name, may_hold_secret, program_name, redact};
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
    /// What `on_failure` sees must not show literals.
    masks_failures: bool,
    on_failure: &'a mut dyn FnMut(&Statement, &str),
}

/// The text to store for `file`. `on_failure` sees each statement that cannot be analysed.
pub(crate) fn of_file(
    file: &SqlFile,
    analyzer: &Analyzer,
    on_failure: &mut dyn FnMut(&Statement, &str),
) -> Result<ScriptText, Error> {
    let masks_failures = analyzer.literals == Literals::Mask;
    // A string is known to be no credential by being shown in a result.
    let analyzer = analyzer.clone().with_literals(Literals::Keep);
    let mut writer = Writer {
        script: analyzer.script(Some(file), None),
        state: analyzer.initial_state(),
        text: String::new(),
        names: Names::default(),
        row_bytes: 0,
        masks_failures,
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
            let (data, consumed) = consumed.split_at(self.script.take_data_bytes());
            self.add_data(data);
            let Some(pending) = pending else {
                return self.add_between(consumed);
            };
            let start = pending.sql.as_ptr().addr() - consumed.as_ptr().addr();
            let end = start + pending.sql.len();
            self.add_between(&consumed[..start]);
            self.add_statement(file, pending);
            self.add_between(&consumed[end..]);
        }
    }

    /// Adds the lines of some data of COPY, all empty but the `\.` that ends it.
    fn add_data(&mut self, data: &str) {
        self.text += &line_breaks(data);
        if data.ends_with("\\.") {
            if !self.text.ends_with('\n') {
                self.text.push('\n');
            }
            self.text += "\\.";
        }
    }

    /// Adds what lies between statements: comments and delimiters.
    fn add_between(&mut self, between: &str) {
        self.text += &masking::redact_comments(between);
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
        } else if let Some(masked) = masked_command(sql) {
            self.text += &masked;
        } else if may_hold_secret(sql) {
            let masked = self.mask_credentials(sql, &pending);
            self.text += &masked;
        } else {
            self.text += sql;
        }
        self.text += &line_breaks(&whole[sql.len()..]);
        let again = self.masks_failures.then(|| pending.clone());
        let mut analysed = self.script.analyse(pending, &mut self.state);
        self.names.add_statement(&analysed.statement);
        if analysed.statement.status == Status::Failed {
            // A failure with no text follows a statement that was cut within a credential, and may hold the rest of it.
            if analysed.text.is_empty() && !whole.is_empty() {
                self.text
                    .replace_range(statement_start.., &masking::unreadable(whole));
            }
            if let Some(pending) = again {
                analysed = self.analyse_masked(file, pending);
            }
            analysed.statement.file = Some(file.name().clone());
            (self.on_failure)(&analysed.statement, analysed.text);
        }
    }

    /// The result of `pending` as it is shown with its literals masked. Nothing changes.
    fn analyse_masked<'t>(&mut self, file: &SqlFile, pending: Pending<'t>) -> Analysed<'t> {
        let mut script = self.script.clone();
        let mut lexical = script.lexical();
        lexical.masks_literals = true;
        script.resume_at(file.name().clone(), pending.start(), lexical);
        self.state
            .without_effect(|state| script.analyse(pending, state))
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

/// What is stored of a command of psql that takes a credential with no quotes: `\set password x`, `\! mysql -px`.
fn masked_command(sql: &str) -> Option<String> {
    if let Some(command) = sql.strip_prefix("\\!") {
        return Some(format!("\\! {}", program_name(command)));
    }
    let mut words = sql.split_whitespace();
    let name = words.next().filter(|name| name.starts_with('\\'))?;
    let variable = words.next()?;
    if matches!(name, "\\set" | "\\setenv") && is_secret_name(&variable.to_lowercase()) {
        return Some(format!("{name} {variable} xxx"));
    }
    // As in `\connect postgres://me:password@host`.
    match redact(sql) {
        Cow::Owned(redacted) => Some(redacted),
        Cow::Borrowed(_) => None,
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
