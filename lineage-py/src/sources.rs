//! Files, folders, logs and named texts, as Python gives them.

use std::path::PathBuf;

use pyo3::prelude::*;
use sql_lineage::{Error, LogFormat, LogOptions, SqlFile};

#[derive(FromPyObject)]
pub struct Sources {
    paths: Vec<PathBuf>,
    /// Each with its name first.
    texts: Vec<(String, String)>,
    encoding: String,
    log_format: Option<String>,
    query_column: Option<String>,
    count_column: Option<String>,
}

impl Sources {
    /// The files, as they are now or at a `revision` of git.
    pub fn files(&self, revision: Option<&str>) -> Result<Vec<SqlFile>, Error> {
        let encoding = self.encoding.parse()?;
        let logs = LogOptions {
            format: self.log_format.as_deref().map(str::parse).transpose()?,
            query_column: self.query_column.clone(),
            count_column: self.count_column.clone(),
        };
        let mut files = Vec::new();
        for (name, text) in &self.texts {
            files.push(SqlFile::new(name, text).with_log_options(&logs));
        }
        for path in &self.paths {
            let found = match revision {
                Some(revision) => SqlFile::find_at(path, revision)?,
                None => SqlFile::find_with(path, logs.format.map_or(&[], LogFormat::extensions))?,
            };
            for file in found {
                files.push(file.with_encoding(encoding).with_log_options(&logs));
            }
        }
        Ok(files)
    }
}
