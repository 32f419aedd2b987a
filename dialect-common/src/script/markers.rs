//! The comments by which a migration tool tells what it runs from what undoes that: `-- +goose Down`.
//!
//! The tools go by whole lines and know nothing of quotes, so this does too. Every line keeps its number, and SQL that
//! runs keeps its columns.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use memchr::memmem;

const TERN_SEPARATOR: &str = "---- create above / drop below ----";

/// A tool that marks the parts of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Goose,
    SqlMigrate,
    Dbmate,
    Tern,
    Liquibase,
}

impl Tool {
    /// The tool of the file that starts with `text`. All but tern want their first marker before any SQL.
    pub fn of(text: &str) -> Option<Self> {
        // Most queries have no comment at all.
        if !text.contains("--") {
            return None;
        }
        let mut is_in_block_comment = false;
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if is_in_block_comment || line.starts_with("/*") {
                is_in_block_comment = !line.contains("*/");
                continue;
            }
            match words(line).iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["+goose", ..] => return Some(Self::Goose),
                ["+migrate", ..] => return Some(Self::SqlMigrate),
                ["migrate:up" | "migrate:down", ..] => return Some(Self::Dbmate),
                ["liquibase", "formatted", ..] => return Some(Self::Liquibase),
                _ if line.is_empty() || line.starts_with("--") || line.starts_with('#') => {}
                _ => break,
            }
        }
        let mut found = memmem::find_iter(text.as_bytes(), TERN_SEPARATOR);
        let starts_line = |at: usize| {
            text[..at]
                .rsplit('\n')
                .next()
                .is_some_and(|before| before.trim().is_empty())
        };
        found.any(starts_line).then_some(Self::Tern)
    }
}

/// The changesets of a Liquibase changelog: the SQL of each, by its `author:id`.
#[derive(Clone, Debug, Default)]
pub struct Changesets(HashMap<String, Changeset>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Changeset {
    sql: String,
    runs_on_change: bool,
}

impl Changesets {
    pub fn of(changelog: &str) -> Self {
        let mut all = HashMap::<String, Changeset>::new();
        let mut current = None;
        for line in changelog.lines() {
            if let Some(id) = changeset_id(line) {
                let changeset = all.entry(id.into()).or_default();
                changeset.runs_on_change = attribute(line, "runOnChange") == Some("true");
                current = Some(changeset);
            } else if let Some(changeset) = &mut current
                && !line.trim_start().starts_with("--")
            {
                changeset.sql.extend(line.split_whitespace());
            }
        }
        Self(all)
    }

    /// Those that do not run again when the changelog becomes `new`, and whether one of them is edited or gone there.
    pub fn settled(mut self, new: &Self) -> (Self, bool) {
        let mut is_edited = false;
        self.0.retain(|id, old| match new.0.get(id) {
            Some(new) if new.sql == old.sql => true,
            Some(new) if new.runs_on_change => false,
            _ => {
                is_edited = true;
                true
            }
        });
        (self, is_edited)
    }
}

/// Turns a file into the SQL that its tool runs, a piece at a time.
pub struct Markers {
    /// The names that Liquibase's `dbms:` has for the server.
    server: &'static [&'static str],
    /// The changesets to pass over.
    done: Option<Arc<Changesets>>,
    tool: Option<Tool>,
    has_started: bool,
    /// The section or changeset does not run.
    is_off: bool,
    ignored: Ignored,
    /// The changeset's `endDelimiter`.
    delimiter: Option<String>,
}

/// The lines that Liquibase passes over within a changeset.
#[derive(Clone, Copy)]
enum Ignored {
    Lines(usize),
    UntilEnd,
    UntilCommentCloses,
}

impl Markers {
    pub fn new(server: &'static [&'static str], done: Option<Arc<Changesets>>) -> Self {
        Self {
            server,
            done,
            tool: None,
            has_started: false,
            is_off: false,
            ignored: Ignored::Lines(0),
            delimiter: None,
        }
    }

    /// What runs of `text`, which is the file's next whole lines.
    pub fn apply<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        if self.tool.is_none() {
            self.tool = Tool::of(text).filter(|&tool| !self.has_started || tool == Tool::Tern);
        }
        self.has_started = true;
        let Some(tool) = self.tool else {
            return text.into();
        };
        let mut sql = String::with_capacity(text.len());
        for whole in text.split_inclusive('\n') {
            let line = whole.trim_end_matches(['\r', '\n']);
            if self.read_marker(tool, line.trim_start_matches('\u{feff}').trim()) {
                // The statement before a marker needs no semicolon of its own.
                sql.push(';');
            } else if self.runs(tool, line.trim()) {
                self.push_line(line, &mut sql);
            }
            sql.push_str(&whole[line.len()..]);
        }
        sql.into()
    }

    /// Follows `line` if it is a marker that ends a statement.
    fn read_marker(&mut self, tool: Tool, line: &str) -> bool {
        let words = words(line);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match (tool, &words[..]) {
            (Tool::Goose, ["+goose", word, ..]) | (Tool::SqlMigrate, ["+migrate", word, ..]) => {
                match *word {
                    "up" => self.is_off = false,
                    "down" => self.is_off = true,
                    other => return other == "statementend",
                }
            }
            (Tool::Dbmate, ["migrate:up", ..]) => self.is_off = false,
            (Tool::Dbmate, ["migrate:down", ..]) => self.is_off = true,
            (Tool::Tern, _) if line.trim() == TERN_SEPARATOR => self.is_off = true,
            (Tool::Liquibase, ["changeset", _, ..])
                if matches!(self.ignored, Ignored::Lines(0)) =>
            {
                self.start_changeset(line)
            }
            _ => return false,
        }
        true
    }

    fn start_changeset(&mut self, line: &str) {
        let is_done = (self.done.as_ref())
            .zip(changeset_id(line))
            .is_some_and(|(done, id)| done.0.contains_key(id));
        self.is_off = is_done
            || attribute(line, "ignore") == Some("true")
            || attribute(line, "dbms").is_some_and(|list| !self.is_for_server(list));
        // It was once a regular expression, so `$$` is often written `\$\$`, and a `/` on its own line `\n/`.
        self.delimiter = attribute(line, "endDelimiter")
            .map(|written| written.replace("\\n", "").replace('\\', ""))
            .filter(|delimiter| !delimiter.is_empty() && delimiter != ";");
    }

    /// Reads `postgresql,h2`, `!oracle` and `all`.
    fn is_for_server(&self, list: &str) -> bool {
        let list = list.to_lowercase();
        let is_ours = |name: &str| name == "all" || self.server.contains(&name);
        let names = || list.split(',').map(str::trim);
        !names().any(|name| name.strip_prefix('!').is_some_and(is_ours))
            && (names().any(is_ours) || names().all(|name| name.starts_with('!')))
    }

    /// Whether `line`, which is no marker that ends a statement, is run.
    fn runs(&mut self, tool: Tool, line: &str) -> bool {
        if tool != Tool::Liquibase {
            return !self.is_off;
        }
        let words = words(line);
        let argument = (words.first()).and_then(|word| word.strip_prefix("ignorelines:"));
        let opens_rollback = line.strip_prefix("/*").is_some_and(|rest| {
            let rest: String = rest.to_lowercase().split_whitespace().collect();
            rest == "liquibaserollback"
        });
        self.ignored = match (self.ignored, argument) {
            (Ignored::UntilCommentCloses, _) if line.ends_with("*/") => Ignored::Lines(0),
            (Ignored::UntilEnd, Some("end")) => Ignored::Lines(0),
            (Ignored::Lines(0), Some("start")) => Ignored::UntilEnd,
            (Ignored::Lines(0), Some(count)) => Ignored::Lines(count.parse().unwrap_or(0)),
            (Ignored::Lines(0), None) if opens_rollback => Ignored::UntilCommentCloses,
            // MySQL takes `--rollback` for two signs, as it lacks a space. Liquibase strips it.
            (Ignored::Lines(0), None) => return !self.is_off && !is_tight_comment(line),
            (Ignored::Lines(count), _) => Ignored::Lines(count - 1),
            (open, _) => open,
        };
        false
    }

    /// Adds `line`, with a semicolon in place of the changeset's delimiter.
    fn push_line(&self, line: &str, sql: &mut String) {
        let before_delimiter = self.delimiter.as_deref().and_then(|delimiter| {
            let code = line.trim_end();
            let (before, end) = code.split_at_checked(code.len().checked_sub(delimiter.len())?)?;
            // `/` may divide and GO may end a name, so these count only on a line of their own.
            let must_be_alone = delimiter == "/" || delimiter.starts_with(char::is_alphabetic);
            (end.eq_ignore_ascii_case(delimiter) && (!must_be_alone || before.trim().is_empty()))
                .then_some(before)
        });
        match before_delimiter {
            Some(before) => sql.extend([before, ";"]),
            None => sql.push_str(line),
        }
    }
}

/// Whether `line` is a comment with no space after its dashes.
fn is_tight_comment(line: &str) -> bool {
    line.strip_prefix("--")
        .is_some_and(|rest| !rest.starts_with(' '))
}

/// The first words of a line that is a comment, in lower case.
fn words(line: &str) -> Vec<String> {
    let comment = line.strip_prefix("--").unwrap_or_default();
    let words = comment.split_whitespace().take(2);
    words.map(str::to_lowercase).collect()
}

/// The `author:id` of a line that starts a changeset. Either part may be in quotes.
fn changeset_id(line: &str) -> Option<&str> {
    let comment = line.trim().strip_prefix("--")?.trim_start();
    let (word, rest) = comment.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let mut is_quoted = false;
    let mut has_colon = false;
    let end = rest.find(|c: char| {
        is_quoted ^= c == '"';
        has_colon |= c == ':';
        c.is_whitespace() && has_colon && !is_quoted
    });
    let id = match end {
        // `ann: 12` has a space after its colon.
        Some(end) if !rest[..end].ends_with(':') => &rest[..end],
        _ => rest,
    };
    word.eq_ignore_ascii_case("changeset").then_some(id)
}

/// The value of `name:value` on a changeset's line.
fn attribute<'l>(line: &'l str, name: &str) -> Option<&'l str> {
    let mut pairs = line
        .split_whitespace()
        .filter_map(|word| word.split_once(':'));
    let (_, value) = pairs.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.trim_matches('"'))
}
