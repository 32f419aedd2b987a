//! Finds SQL files and turns their bytes into text.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};

use crate::Error;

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
            .build_with_buffer(bytes, vec![0; 1 << 16])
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
}

#[derive(Clone, Debug)]
enum FileSource {
    Text(Arc<str>),
    Path(PathBuf),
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
        Self::of(name, FileSource::Text(text.into()))
    }

    /// The standard input of this process.
    pub fn stdin() -> Self {
        Self::of("<stdin>", FileSource::Stdin)
    }

    /// The file at `path` or, if it is a folder, the SQL files under it. Hidden files and folders are left out.
    pub fn find(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        let file =
            |path: PathBuf| Self::of(&path.clone().to_string_lossy(), FileSource::Path(path));
        Ok(Self::paths_under(path.as_ref(), &[])?
            .into_iter()
            .map(file)
            .collect())
    }

    /// The paths that [`SqlFile::find`] finds, and those that have one of the `other_extensions`.
    pub fn paths_under(root: &Path, other_extensions: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let is_shown = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        let is_sql = |path: &Path| {
            path.extension().is_some_and(|found| {
                EXTENSIONS
                    .iter()
                    .chain(other_extensions)
                    .any(|wanted| found.eq_ignore_ascii_case(wanted))
            })
        };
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
            FileSource::Text(_) => Some(Stamp::default()),
            FileSource::Path(path) => {
                let metadata = path.metadata().ok().filter(Metadata::is_file)?;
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
        if let FileSource::Path(path) = &self.source {
            path.canonicalize().ok()
        } else {
            None
        }
    }

    /// The same script, in a form that can be read twice. A pipe cannot, so its text is read now.
    pub fn repeatable(&self) -> Result<Self, Error> {
        match &self.source {
            FileSource::Text(_) => Ok(self.clone()),
            FileSource::Path(path) if path.is_file() => Ok(self.clone()),
            _ => Ok(Self::new(
                &self.name,
                &io::read_to_string(self.open()?).map_err(|reason| self.error(reason))?,
            )),
        }
    }

    /// Its text, as UTF-8.
    pub(crate) fn open(&self) -> Result<Box<dyn Read + '_>, Error> {
        Ok(match &self.source {
            FileSource::Text(text) => Box::new(text.as_bytes()),
            FileSource::Path(path) => Box::new(
                self.encoding
                    .decode(File::open(path).map_err(|reason| self.error(reason))?),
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

    fn of(name: &str, source: FileSource) -> Self {
        Self {
            name: name.into(),
            source,
            encoding: Encoding::default(),
            search_path: None,
        }
    }
}
