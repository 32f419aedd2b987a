//! A project as a stored graph holds it: the parts of its manifest that are read, in dbt's own words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dialect_common::lex::{Lexer, TokenKind};
use dialect_common::secrets::MASK;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::DbtProject;
use super::catalog::CatalogEntry;
use super::manifest::Manifest;
use crate::{Error, SqlFile};

#[derive(Serialize, Deserialize)]
struct StoredProject<M> {
    manifest: M,
    catalog: BTreeMap<String, CatalogEntry>,
    /// The unique ids of the nodes that were added.
    nodes: BTreeSet<String>,
}

type Mask<'a> = &'a dyn Fn(&str) -> Result<String, Error>;

impl DbtProject {
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The project with its nodes among `files`. `mask` takes the credentials out of SQL.
    pub(crate) fn to_json(&self, files: &[SqlFile], mask: Mask) -> Result<String, Error> {
        let failed = |error: serde_json::Error| Error::Dbt(error.to_string());
        let mut manifest = serde_json::to_value(&*self.manifest).map_err(failed)?;
        let mut credentials = BTreeSet::new();
        let sql = self.manifest.nodes.values().flat_map(|node| {
            let hooks = node.hooks().into_iter().flatten();
            hooks.chain(node.compiled_code.as_deref())
        });
        for sql in sql {
            let masked = mask(sql)?;
            if masked != sql {
                credentials.extend(
                    self.strings(sql)
                        .difference(&self.strings(&masked))
                        .cloned(),
                );
            }
        }
        // A credential is also in the template that it was compiled from, and may be in a macro.
        let mut replacements = Vec::new();
        for string in credentials {
            let redacted = crate::redact(&string).into_owned();
            let masked = if redacted == string {
                format!("'{MASK}'")
            } else {
                redacted
            };
            replacements.push((string, masked));
        }
        replace(&mut manifest, &replacements);
        let scripts = files.iter().filter_map(|file| file.dbt.as_ref());
        let own = scripts
            .filter(|script| std::sync::Arc::ptr_eq(&script.project.manifest, &self.manifest));
        let stored = StoredProject {
            manifest,
            catalog: self
                .catalog
                .iter()
                .map(|(id, entry)| (id.clone(), entry.clone()))
                .collect(),
            nodes: own.map(|script| script.id.to_string()).collect(),
        };
        serde_json::to_string(&stored).map_err(failed)
    }

    /// The files that [`DbtProject::to_json`] was given, for a project at `root`.
    pub(crate) fn files_from_json(root: &str, json: &str) -> serde_json::Result<Vec<SqlFile>> {
        let stored: StoredProject<Manifest> = serde_json::from_str(json)?;
        let project = Self {
            manifest: stored.manifest.into(),
            catalog: super::Catalog::from_iter(stored.catalog).into(),
            root: PathBuf::from(root).into(),
        };
        let mut files = project.files();
        files.retain(|file| {
            file.dbt
                .as_ref()
                .is_some_and(|it| stored.nodes.contains(&*it.id))
        });
        Ok(files)
    }

    /// The strings of `sql` as they are written, with those of a body in dollar quotes in its place.
    fn strings(&self, sql: &str) -> BTreeSet<String> {
        let mut strings = BTreeSet::new();
        for (kind, range) in Lexer::new(sql, &self.lexical()) {
            let token = &sql[range];
            let tag = token.strip_prefix('$').and_then(|rest| rest.find('$'));
            match (kind, tag) {
                (TokenKind::String, Some(length)) => {
                    strings.extend(self.strings(&token[length + 2..token.len() - length - 2]))
                }
                (TokenKind::String, None) => _ = strings.insert(token.into()),
                _ => {}
            }
        }
        strings
    }
}

fn replace(value: &mut Value, replacements: &[(String, String)]) {
    match value {
        Value::String(text) => {
            for (old, new) in replacements {
                if text.contains(old) {
                    *text = text.replace(old, new);
                }
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| replace(item, replacements)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| replace(field, replacements)),
        _ => {}
    }
}
