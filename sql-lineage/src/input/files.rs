//! Finds SQL files and turns their bytes into text.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use dialect_common::script::{Changesets, Tool};
use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};

use super::dbt::{DbtProject, NodeScript};
use super::git;
use super::history::RunOrder;
use crate::{Error, LogOptions};

/// How much of a file is searched for the markers that make it a migration.
const HEAD_BYTES: u64 = 1 << 20;

/// What a folder's files must end in, in any case.
const EXTENSIONS: [&str; 5] = ["sql", "ddl", "psql", "pgsql", "mysql"];

/// The encoding of files that have no BOM. The default is UTF-8.
///
/// A byte that does not decode is harmless in a comment or a string, and fails the statement in a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Encoding {
    /// Reads `bytes` as UTF-8 text with no BOM.
    pub fn decode(self, bytes: impl Read) -> impl Read {
        DecodeReaderBytesBuilder::new()
            .encoding(Some(self.0))
            .bom_override(true)
            .strip_bom(true)
            .build_with_buffer(bytes, vec![0; 1 << 14])
            .expect("the buffer is large enough")
    }
}

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        encoding_rs::Encoding::for_label_no_replacement(name.as_bytes())
            .map(Self)
            .ok_or_else(|| Error::UnknownEncoding(name.into()))
    }
}

/// A script with a name: a file that is read when it is needed, or text.
#[derive(Clone, Debug)]
pub struct SqlFile {
    name: Arc<str>,
    source: FileSource,
    encoding: Encoding,
    /// The schemas that its bare names are in, where those are not the analyzer's.
    pub(crate) search_path: Option<Vec<String>>,
    /// Where it is, which need not be what results call it.
    path: Arc<Path>,
    /// Its place in a history, once the files around it are known.
    pub(crate) place: Option<RunOrder>,
    /// The changesets of it that have already run.
    pub(crate) done: Option<Arc<Changesets>>,
    pub(crate) log_options: Option<Arc<LogOptions>>,
    /// The bytes of a log's text that are read, if not all are.
    pub(crate) log_part: Option<std::ops::Range<u64>>,
    /// The files that lay around it, if it comes from a stored graph.
    neighbours: Option<Arc<hashbrown::HashMap<PathBuf, String>>>,
    /// The node of a dbt project that it stands for.
    pub(crate) dbt: Option<Arc<NodeScript>>,
}

#[derive(Clone, Debug)]
enum FileSource {
    Text(Arc<str>),
    Disk,
    /// A file as git has it in `commit`.
    Committed {
        bytes: Arc<[u8]>,
        commit: Arc<str>,
    },
    Stdin,
}

/// The state of a file at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
}

impl SqlFile {
    /// Text that is already in memory.
    pub fn new(name: &str, text: &str) -> Self {
        Self::of(Path::new(name), FileSource::Text(text.into()))
    }

    /// A script of a stored graph, whatever its name.
    #[cfg(feature = "sqlite")]
    pub(crate) fn stored(
        name: &str,
        text: &str,
        neighbours: Arc<hashbrown::HashMap<PathBuf, String>>,
    ) -> Self {
        let options = LogOptions {
            format: Some(crate::LogFormat::Sql),
            ..LogOptions::default()
        };
        Self {
            neighbours: Some(neighbours),
            ..Self::new(name, text).with_log_options(&options)
        }
    }

    /// The standard input of this process.
    pub fn stdin() -> Self {
        Self::of(Path::new("<stdin>"), FileSource::Stdin)
    }

    /// The file at `path` or, if it is a folder, the SQL files under it. Hidden files and folders are left out.
    ///
    /// The folder or manifest of a dbt project gives the files of its [`DbtProject`].
    pub fn find(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        Self::find_with(path, &[])
    }

    /// As [`SqlFile::find`], and in a folder also the files with one of the `other_extensions`, such as those of logs.
    pub fn find_with(
        path: impl AsRef<Path>,
        other_extensions: &[&str],
    ) -> Result<Vec<Self>, Error> {
        if let Some(project) = DbtProject::find(&path)? {
            return Ok(project.files());
        }
        let file = |path: PathBuf| Self::of(&path, FileSource::Disk);
        Ok(Self::paths_under(path.as_ref(), other_extensions)?
            .into_iter()
            .map(file)
            .collect())
    }

    /// What [`SqlFile::find`] would have found at a `revision` of git, such as `main`. That may be nothing.
    pub fn find_at(path: impl AsRef<Path>, revision: &str) -> Result<Vec<Self>, Error> {
        if DbtProject::is_at(&path) {
            return Err(Error::Dbt(format!(
                "a dbt project is not read from git. Compile it at {revision}, and give that manifest as the old version"
            )));
        }
        let is_wanted = |path: &Path| !path.iter().any(is_hidden) && has_extension(path, &[]);
        let (commit, files) = git::files_at(path.as_ref(), revision, is_wanted)?;
        let file = |(path, bytes): (PathBuf, Vec<u8>)| {
            let (bytes, commit) = (bytes.into(), commit.as_str().into());
            Self::of(&path, FileSource::Committed { bytes, commit })
        };
        Ok(files.into_iter().map(file).collect())
    }

    /// The paths that [`SqlFile::find`] finds, and those that have one of the `other_extensions`.
    pub fn paths_under(root: &Path, other_extensions: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let is_shown = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
        let is_sql = |path: &Path| has_extension(path, other_extensions);
        let mut files = Vec::new();
        for entry in WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_shown)
        {
            match entry {
                Ok(entry)
                    if !entry.file_type().is_dir()
                        && (entry.depth() == 0 || is_sql(entry.path())) =>
                {
                    files.push(entry.into_path());
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    let depth = error.depth();
                    // A link that loops is no error, and nor is a broken link whose name is not that of a SQL file.
                    let matters = |reason: &io::Error| {
                        depth == 0 || is_sql(&path) || reason.kind() != io::ErrorKind::NotFound
                    };
                    if let Some(reason) = error.into_io_error().filter(matters) {
                        return Err(Error::Read {
                            path: path.display().to_string(),
                            reason,
                        });
                    }
                }
            }
        }
        if files.is_empty() {
            Err(Error::NoSql(root.display().to_string()))
        } else {
            Ok(files)
        }
    }

    /// Reads the file in `encoding`, unless it has a BOM.
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// The name that results give it.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// A test for the files on disk that are among `files`, by whatever paths.
    pub fn is_among(files: &[Self]) -> impl Fn(&&Self) -> bool + use<> {
        let paths: HashSet<PathBuf> = files.iter().filter_map(Self::identity).collect();
        move |file| file.identity().is_some_and(|path| paths.contains(&path))
    }

    /// What tells whether it is still as it was, unless it cannot be read twice.
    pub(crate) fn stamp(&self) -> Option<Stamp> {
        match &self.source {
            FileSource::Text(_) | FileSource::Committed { .. } => Some(Stamp::default()),
            FileSource::Disk => {
                let metadata = self.path.metadata().ok().filter(Metadata::is_file)?;
                Some(Stamp {
                    length: metadata.len(),
                    modified: metadata.modified().ok(),
                })
            }
            FileSource::Stdin => None,
        }
    }

    /// The canonical path of a file on disk, which is the same however it was named.
    pub(crate) fn identity(&self) -> Option<PathBuf> {
        if let FileSource::Disk = &self.source {
            self.path.canonicalize().ok()
        } else {
            None
        }
    }

    /// The same script, in a form that can be read twice. A pipe cannot, so its text is read now.
    pub fn repeatable(&self) -> Result<Self, Error> {
        let mut file = self.clone();
        if self.stamp().is_none() {
            file.source = FileSource::Text(self.text()?.into());
        }
        Ok(file)
    }

    /// Where it was found. For text, that is its name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its path, in a form that is the same for `db/1.sql` and `./db/1.sql`.
    pub(crate) fn plain_path(&self) -> PathBuf {
        Path::new(".").join(&self.path)
    }

    pub(crate) fn with_name(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    pub(crate) fn text(&self) -> Result<String, Error> {
        io::read_to_string(self.open()?).map_err(|reason| self.error(reason))
    }

    /// The migration tool whose markers it has. A pipe is not looked into, and an error is left for the analysis.
    pub(crate) fn tool(&self) -> Option<Tool> {
        self.stamp()?;
        let mut head = Vec::new();
        self.open()
            .ok()?
            .take(HEAD_BYTES)
            .read_to_end(&mut head)
            .ok()?;
        Tool::of(&String::from_utf8_lossy(&head))
    }

    /// The text of another file, from the disk or the commit that this one is in.
    pub(crate) fn read_beside(&self, folder: &Path, name: &str) -> Option<String> {
        let bytes = match &self.source {
            FileSource::Disk => std::fs::read(folder.join(name)).ok()?,
            FileSource::Committed { commit, .. } => git::file_at(folder, name, commit)?,
            FileSource::Text(_) | FileSource::Stdin => {
                return self.neighbours.as_ref()?.get(&folder.join(name)).cloned();
            }
        };
        io::read_to_string(self.encoding.decode(&bytes[..])).ok()
    }

    /// Its text, as UTF-8.
    pub(crate) fn open(&self) -> Result<Box<dyn Read + '_>, Error> {
        Ok(match &self.source {
            FileSource::Text(text) => Box::new(text.as_bytes()),
            FileSource::Committed { bytes, .. } => Box::new(self.encoding.decode(&bytes[..])),
            FileSource::Disk => Box::new(
                self.encoding
                    .decode(File::open(&self.path).map_err(|reason| self.error(reason))?),
            ),
            FileSource::Stdin => Box::new(self.encoding.decode(io::stdin())),
        })
    }

    pub(crate) fn error(&self, reason: io::Error) -> Error {
        Error::Read {
            path: self.name.to_string(),
            reason,
        }
    }

    fn of(path: &Path, source: FileSource) -> Self {
        Self {
            name: path.to_string_lossy().into(),
            path: path.into(),
            place: None,
            done: None,
            log_options: None,
            log_part: None,
            neighbours: None,
            dbt: None,
            source,
            encoding: Encoding::default(),
            search_path: None,
        }
    }
}

pub(crate) fn is_named_as_script(path: &Path) -> bool {
    has_extension(path, &[])
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn has_extension(path: &Path, others: &[&str]) -> bool {
    let mut wanted = EXTENSIONS.iter().chain(others);
    path.extension()
        .is_some_and(|found| wanted.any(|wanted| found.eq_ignore_ascii_case(wanted)))
}
