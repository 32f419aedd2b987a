//! Where a script came from. `db/schema.sql` in two checkouts is two scripts, and one file by two names is one.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use crate::{SqlFile, without_dots};

/// SQL that was in no file has only a name.
pub(crate) struct Location {
    /// As it was given.
    pub name: String,
    /// Its canonical path.
    pub path: Option<String>,
    /// The working directory then, which the name is relative to.
    pub folder: Option<String>,
}

/// A file or folder that is given now, and need not exist.
pub(crate) struct Root {
    given: PathBuf,
    absolute: PathBuf,
    canonical: PathBuf,
}

impl Location {
    pub fn of_file(file: &SqlFile) -> Self {
        Self::new(file.name(), file.identity())
    }

    pub fn of_path(path: &Path) -> Self {
        Self::new(
            &path.to_string_lossy(),
            Path::new(".").join(path).canonicalize().ok(),
        )
    }

    fn new(name: &str, path: Option<PathBuf>) -> Self {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        Self {
            name: name.into(),
            folder: path.is_some().then(working_directory).map(text),
            path: path.map(text),
        }
    }

    /// `db/1.sql` for `./db/1.sql`.
    pub fn plain_name(&self) -> PathBuf {
        without_dots(Path::new(&self.name))
    }

    /// The name that answers give it. All the names from one folder are in full or none is, so that the migrations of
    /// one history stay together, and apart from those of another.
    pub fn cited_name(&self, folders_with_namesakes: &HashSet<String>) -> String {
        match &self.folder {
            Some(folder) if folders_with_namesakes.contains(folder) => {
                without_dots(&Path::new(folder).join(&self.name))
                    .to_string_lossy()
                    .into()
            }
            _ => self.name.clone(),
        }
    }
}

impl Root {
    pub fn at(path: &Path) -> Self {
        let absolute = without_dots(&working_directory().join(path));
        let resolve = |start: &Path| {
            Some(
                start
                    .canonicalize()
                    .ok()?
                    .join(absolute.strip_prefix(start).ok()?),
            )
        };
        let canonical = path
            .canonicalize()
            .ok()
            .or_else(|| absolute.ancestors().find_map(resolve));
        Self {
            given: without_dots(path),
            canonical: canonical.unwrap_or(absolute.clone()),
            absolute,
        }
    }

    /// Whether `location` is here or under here. A link that was found here counts, wherever it leads.
    pub fn holds(&self, location: &Location) -> bool {
        match (&location.path, &location.folder) {
            (Some(path), Some(folder)) => {
                Path::new(path).starts_with(&self.canonical)
                    || without_dots(&Path::new(folder).join(&location.name))
                        .starts_with(&self.absolute)
            }
            _ => location.plain_name().starts_with(&self.given),
        }
    }
}

/// The folders of those of `all` that share their name with another.
pub(crate) fn folders_with_namesakes(all: &[Location]) -> HashSet<String> {
    let mut by_name: HashMap<PathBuf, Vec<&Location>> = HashMap::new();
    for location in all {
        by_name
            .entry(location.plain_name())
            .or_default()
            .push(location);
    }
    let namesakes = by_name
        .into_values()
        .filter(|same| same.len() > 1)
        .flatten();
    namesakes.filter_map(|it| it.folder.clone()).collect()
}

fn working_directory() -> PathBuf {
    Path::new(".").canonicalize().unwrap_or_default()
}
