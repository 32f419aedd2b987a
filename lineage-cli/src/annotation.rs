//! Remarks on lines of files, as GitHub's workflow commands or as SARIF.

use std::env;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sql_lineage::graph::{Caveat, Site};
use sql_lineage::{Printable, without_dots};

/// What is escaped in a path that is a URI reference.
const NOT_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub struct Annotation<'a> {
    pub rule: Rule,
    pub message: String,
    pub site: Option<&'a Site>,
    /// Another place that it is about.
    pub related: Option<&'a Site>,
    /// Why it is accepted, if it is.
    pub reason: Option<&'a str>,
}

impl<'a> Annotation<'a> {
    pub fn new(rule: Rule, message: String, site: Option<&'a Site>) -> Self {
        Self {
            rule,
            message,
            site,
            related: None,
            reason: None,
        }
    }

    pub fn of_caveat(rule: Rule, caveat: &'a Caveat) -> Self {
        Self::new(rule, caveat.to_string(), Some(&caveat.site))
    }
}

pub const CAVEAT: Rule = Rule {
    id: "caveat",
    level: Level::Note,
    description: "The answer may rest on a statement that was not fully analysed",
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub description: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    Note,
}

/// One workflow command a line.
pub fn github(annotations: &[Annotation]) -> String {
    // `Printable` leaves no line break that could start another command.
    let data = |text: &str| Printable(text).to_string().replace('%', "%25");
    let root = Root::find();
    let mut commands = String::new();
    for annotation in annotations {
        let command = match annotation.rule.level {
            Level::Error if annotation.reason.is_none() => "error",
            Level::Warning if annotation.reason.is_none() => "warning",
            _ => "notice",
        };
        commands += &format!("::{command} ");
        if let Some(site) = annotation.site {
            let file = data(&root.path_of(site))
                .replace(':', "%3A")
                .replace(',', "%2C");
            commands += &format!(
                "file={file},line={},col={},",
                site.span.line, site.span.column
            );
        }
        let mut message = annotation.message.clone();
        message.extend(annotation.related.map(|site| format!(" ({site})")));
        message.extend(
            annotation
                .reason
                .map(|reason| format!(". Accepted: {reason}")),
        );
        commands += &format!("title=lineage {}::{}\n", annotation.rule.id, data(&message));
    }
    commands
}

/// A SARIF 2.1.0 log of one run.
pub fn sarif(annotations: &[Annotation]) -> String {
    let mut rules: Vec<Rule> = annotations.iter().map(|each| each.rule).collect();
    rules.sort();
    rules.dedup();
    let describe =
        |rule: Rule| json!({"id": rule.id, "shortDescription": {"text": rule.description}});
    let root = Root::find();
    let results = annotations.iter().map(|each| sarif_result(each, &root));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "lineage",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(describe).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    });
    format!("{log}\n")
}

fn sarif_result(annotation: &Annotation, root: &Root) -> Value {
    let location = |site: &Site| {
        let uri = utf8_percent_encode(&root.path_of(site), NOT_IN_PATH).to_string();
        json!({"physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": site.span.line, "startColumn": site.span.column},
        }})
    };
    // In a message, square brackets make a link and braces a placeholder.
    let mut text = String::new();
    for c in Printable(&annotation.message).to_string().chars() {
        match c {
            '[' | ']' | '\\' => text.extend(['\\', c]),
            '{' | '}' => text.extend([c, c]),
            _ => text.push(c),
        }
    }
    let mut result = json!({
        "ruleId": annotation.rule.id,
        "level": match annotation.rule.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        },
        "message": {"text": text},
        "locations": annotation.site.into_iter().map(location).collect::<Value>(),
    });
    if let Some(site) = annotation.related {
        result["relatedLocations"] = json!([location(site)]);
    }
    if let Some(reason) = annotation.reason {
        result["suppressions"] = json!([{"kind": "inSource", "justification": reason}]);
    }
    result
}

/// The top of the repository, from which a code host wants paths whatever folder the command runs in.
struct Root {
    top: PathBuf,
    working_directory: PathBuf,
}

impl Root {
    fn find() -> Self {
        let working_directory = env::current_dir().unwrap_or_default();
        let top = (working_directory.ancestors()).find(|folder| folder.join(".git").exists());
        Self {
            top: top.unwrap_or(&working_directory).into(),
            working_directory,
        }
    }

    fn path_of(&self, site: &Site) -> String {
        let path = without_dots(&self.working_directory.join(&*site.file));
        let path = path
            .strip_prefix(&self.top)
            .unwrap_or(Path::new(&*site.file));
        path.to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}
