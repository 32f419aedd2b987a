//! `lineage.toml`: a project's dialect, paths and options.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer};
use sql_lineage::graph::{NamePattern, TagRule};
use sql_lineage::{Dialect, Encoding, Literals, without_dots};

const FILE_NAME: &str = "lineage.toml";

/// It has no `db`, so that a checkout cannot choose the server to which a password in the environment is sent.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "parsed")]
    pub dialect: Option<Dialect>,
    pub paths: Vec<PathBuf>,
    pub schema: Vec<PathBuf>,
    pub exclude: Vec<Pattern>,
    pub catalog: Option<PathBuf>,
    pub search_path: Vec<String>,
    pub database: Option<String>,
    #[serde(deserialize_with = "parsed")]
    pub encoding: Option<Encoding>,
    #[serde(deserialize_with = "parsed")]
    pub literals: Option<Literals>,
    pub vars: BTreeMap<String, String>,
    pub tags: BTreeMap<String, Vec<NamePattern>>,
    pub rules: Vec<TagRule>,
    pub ansi_quotes: bool,
    pub lower_case_table_names: bool,
    pub jobs: Option<usize>,
    pub max_statement_bytes: Option<usize>,
    pub max_tokens: Option<usize>,
    pub max_nesting: Option<usize>,
    pub max_chain: Option<usize>,
    pub max_result_size: Option<usize>,
    /// The file's folder, from the working directory.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Config {
    /// The nearest file in the working directory or above it.
    pub fn find() -> Option<PathBuf> {
        let mut way_up = PathBuf::new();
        for folder in env::current_dir().ok()?.ancestors() {
            if folder.join(FILE_NAME).is_file() {
                return Some(way_up.join(FILE_NAME));
            }
            way_up.push("..");
        }
        None
    }

    /// Reads the file, and makes its paths start at the working directory.
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::File::open(path)
            .and_then(|file| io::read_to_string(Encoding::default().decode(file)))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + text
                .bytes()
                .take(start)
                .filter(|&byte| byte == b'\n')
                .count();
            anyhow!("{}:{line}: {}", path.display(), error.message())
        })?;
        config.folder = path.parent().unwrap_or(Path::new("")).into();
        let paths = config.paths.iter_mut().chain(&mut config.schema);
        for path in paths.chain(&mut config.catalog) {
            *path = config.folder.join(&path);
        }
        Ok(config)
    }
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(deserializer)?;
    text.parse().map(Some).map_err(serde::de::Error::custom)
}

/// A glob for files or folders. As in `.gitignore`, one with no `/` before its end matches at any depth.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(globset::Glob);

impl FromStr for Pattern {
    type Err = globset::Error;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let written = written.trim_end_matches('/');
        let glob = match written.contains('/') {
            true => written
                .trim_start_matches("./")
                .trim_start_matches('/')
                .into(),
            false => format!("**/{written}"),
        };
        let glob = GlobBuilder::new(&glob).literal_separator(true).build();
        glob.map(Self)
    }
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        written.parse()
    }
}

/// The files that are not read.
#[derive(Clone, Default)]
pub struct Exclusions {
    globs: GlobSet,
    /// The folder that the globs start at.
    base: PathBuf,
    working_directory: PathBuf,
}

impl Exclusions {
    pub fn new(patterns: &[Pattern], folder: &Path) -> Result<Self> {
        if patterns.is_empty() {
            return Ok(Self::default());
        }
        let mut globs = GlobSetBuilder::new();
        for Pattern(glob) in patterns {
            globs.add(glob.clone());
        }
        let working_directory = env::current_dir()?;
        Ok(Self {
            globs: globs.build()?,
            base: without_dots(&working_directory.join(folder)),
            working_directory,
        })
    }

    pub fn has(&self, path: &Path) -> bool {
        let path = without_dots(&self.working_directory.join(path));
        let path = path.strip_prefix(&self.base).unwrap_or(&path);
        let mut parts = path.ancestors().filter(|part| *part != Path::new(""));
        parts.any(|part| self.globs.is_match(part))
    }
}
