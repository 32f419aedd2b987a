//! Reads a set of files as migration tools do: which run, and in what order.
//!
//! A file is left out only if the set also holds the migrations that it belongs to. So a query in `down.sql` is read,
//! and so is a down migration that is given alone.

use std::path::{Path, PathBuf};

use dialect_common::script::Tool;
use hashbrown::{HashMap, HashSet};

use super::flyway::FlywayName;
use super::sqitch::{Plans, Script};
use crate::SqlFile;

/// A file's place in a history. Files run in the order of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunOrder {
    /// What tells one history from another.
    pub folder: PathBuf,
    pub phase: Phase,
    pub version: Version,
    pub kind: Kind,
}

/// The parts of one run of Flyway. Other tools have only `Versioned`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Before,
    Versioned,
    Between,
    Repeatable,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// It runs once, as it is when it is first seen.
    Once,
    /// It runs only on a new database.
    Baseline,
    /// It runs again whenever it has changed.
    OnChange,
    /// It runs with every migration.
    Callback,
    /// A Liquibase changelog, whose changesets each run once.
    Changelog,
}

/// Parts that compare by their length and then their text, which for numbers of any size is by value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version(Vec<(usize, String)>);

impl Version {
    /// 1.10 comes after 1.9, and 1.0 is 1.
    pub fn of_numbers<'a>(numbers: impl IntoIterator<Item = &'a str>) -> Self {
        let digits = numbers.into_iter().map(|part| part.trim_start_matches('0'));
        let mut parts: Vec<_> = digits.map(|part| (part.len(), part.into())).collect();
        while parts.last().is_some_and(|(length, _)| *length == 0) {
            parts.pop();
        }
        Self(parts)
    }

    fn of_text(text: &str) -> Self {
        Self(vec![(0, text.into())])
    }
}

impl SqlFile {
    /// The files among `files` that are not read, since they undo or verify the migrations among them, or since a
    /// baseline has replaced them.
    pub fn left_out(files: &[Self]) -> Vec<Self> {
        arrange(files).left_out
    }

    /// Whether it is a migration that a deployed database has run, once [`arrange`] has placed it.
    pub(crate) fn is_history(&self) -> bool {
        (self.place.as_ref()).is_some_and(|place| place.kind != Kind::Callback)
    }

    /// The history that fixes its turn. That of a changelog with no number is set by a file that is not read.
    pub(crate) fn fixed_history(&self) -> Option<&Path> {
        let place = self.place.as_ref()?;
        let name = self.path().file_name()?.to_string_lossy();
        (place.kind != Kind::Changelog || name.contains(char::is_numeric)).then_some(&place.folder)
    }
}

/// A set of files, as their tools see it.
pub(crate) struct Arrangement {
    /// Those that are read, each once: migrations in their tools' order, dbt's nodes in its own, and the others by name.
    pub files: Vec<SqlFile>,
    /// Those that undo or verify a migration, or that a baseline has replaced.
    pub left_out: Vec<SqlFile>,
}

/// What one file seems to be, before the others are known.
enum Guess {
    Migration(RunOrder),
    Flyway(FlywayName),
    /// It undoes a migration of the history in this folder.
    Down(PathBuf),
    /// A migration with tern's separator.
    Tern(RunOrder),
    /// It has a number, which makes it a migration if it lies beside tern's, as those need no separator.
    Numbered(RunOrder),
    Other,
}

pub(crate) fn arrange(files: &[SqlFile]) -> Arrangement {
    let (mut nodes, mut files): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|file| file.dbt.is_some());
    nodes.sort_by_key(|file| file.dbt.as_ref().map(|script| script.turn));
    files.sort_by(|a, b| {
        let [a, b] = [a, b].map(|file| file.path().to_string_lossy());
        natord::compare_ignore_case(&a, &b).then_with(|| a.cmp(&b))
    });
    let mut seen = HashSet::new();
    files.retain(|file| file.identity().is_none_or(|path| seen.insert(path)));

    let mut plans = Plans::default();
    let guesses: Vec<Guess> = files.iter().map(|file| guess(file, &mut plans)).collect();
    let flyway = FlywayHistory::of(&files, &guesses);
    let (mut folders, mut tern_folders) = (HashSet::new(), HashSet::new());
    for guess in &guesses {
        match guess {
            Guess::Migration(place) => _ = folders.insert(place.folder.clone()),
            Guess::Tern(place) => _ = tern_folders.insert(place.folder.clone()),
            _ => {}
        }
    }
    let (mut read, mut left_out) = (nodes, Vec::new());
    for (mut file, guess) in files.into_iter().zip(guesses) {
        let fate = match guess {
            Guess::Migration(place) | Guess::Tern(place) => Fate::Runs(place),
            Guess::Flyway(name) => flyway.fate(&file, name),
            Guess::Down(folder) if folders.contains(&folder) => Fate::LeftOut,
            Guess::Numbered(place) if tern_folders.contains(&place.folder) => Fate::Runs(place),
            _ => Fate::Ordinary,
        };
        match fate {
            Fate::Runs(place) => {
                file.place = Some(place);
                read.push(file);
            }
            Fate::Ordinary => read.push(file),
            Fate::LeftOut => left_out.push(file),
        }
    }
    read.sort_by_cached_key(|file| (file.place.is_none(), file.place.clone()));
    Arrangement {
        files: read,
        left_out,
    }
}

enum Fate {
    Runs(RunOrder),
    Ordinary,
    LeftOut,
}

fn guess(file: &SqlFile, plans: &mut Plans) -> Guess {
    if file.is_log() {
        return Guess::Other;
    }
    let path = file.path();
    let folder = folder_of(path);
    let stem = &*path.file_stem().unwrap_or_default().to_string_lossy();
    let folder_name = &*folder.file_name().unwrap_or_default().to_string_lossy();
    let place = |folder: &Path, version, kind| RunOrder {
        folder: folder.into(),
        phase: Phase::Versioned,
        version,
        kind,
    };
    let once = |folder, version| Guess::Migration(place(folder, version, Kind::Once));
    match plans.find(file) {
        Some((root, Script::Deploy(index))) => {
            return once(root, Version::of_numbers([&*(index + 1).to_string()]));
        }
        Some((root, Script::NotRun)) => return Guess::Down(root.into()),
        None => {}
    }
    if number_of(folder_name).is_some() {
        let root = folder_of(folder);
        match stem {
            // Diesel's version is what precedes the name, less its dashes. Prisma goes by the whole name.
            "up" => {
                let version = folder_name.split('_').next().unwrap_or_default();
                return once(root, diesel_version(version));
            }
            "migration" => return once(root, Version::of_text(folder_name)),
            "down" => return Guess::Down(root.into()),
            _ => {}
        }
    }
    // Some projects that pair their files also put a V before the number: `V0007.keys.up.sql`.
    let is_paired = stem.ends_with(".up") || stem.ends_with(".down");
    let bare = stem.strip_prefix(['V', 'v']).filter(|_| is_paired);
    let number = number_of(bare.unwrap_or(stem)).map(|number| Version::of_numbers([number]));
    let is_numbered = number.is_some();
    let version = number.unwrap_or_default();
    let tool = file.tool();
    if let Some(name) = FlywayName::of(stem).filter(|_| tool.is_none()) {
        return Guess::Flyway(name);
    }
    match tool {
        // Changelogs often lie in a folder for each release, so they all go by their paths.
        Some(Tool::Liquibase) => {
            Guess::Migration(place(Path::new(""), Version::default(), Kind::Changelog))
        }
        Some(Tool::Tern) => Guess::Tern(place(folder, version, Kind::Once)),
        Some(Tool::Dbmate) => once(folder, Version::of_text(stem)),
        // sql-migrate runs the files that have no number last.
        Some(_) if !is_numbered => once(folder, Version(vec![(usize::MAX, stem.into())])),
        Some(_) => once(folder, version),
        None if !is_numbered => Guess::Other,
        None if stem.ends_with(".down") => Guess::Down(folder.into()),
        // sqlx's simple migrations have no mark but their folder's name.
        None if stem.ends_with(".up") || folder_name == "migrations" => once(folder, version),
        None => Guess::Numbered(place(folder, version, Kind::Once)),
    }
}

/// Diesel compares text, so `2024-01-02-030405-0000` comes before `2024-02-01-000000`. Short numbers are not its own.
fn diesel_version(written: &str) -> Version {
    let digits = written.replace('-', "");
    Version::of_text(&format!("{digits:0>8}"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// The digits that `name` starts with.
fn number_of(name: &str) -> Option<&str> {
    let digits = name.split(|c: char| !c.is_ascii_digit()).next();
    digits.filter(|digits| !digits.is_empty())
}

/// Flyway's files among a set. It runs those of all its folders as one history, in which no version comes twice.
#[derive(Default)]
struct FlywayHistory {
    /// A version comes twice, so each folder is a history of its own.
    is_by_folder: bool,
    versions: HashSet<Version>,
    /// The latest baseline of each history.
    baselines: HashMap<PathBuf, Version>,
}

impl FlywayHistory {
    fn of(files: &[SqlFile], guesses: &[Guess]) -> Self {
        let mut history = Self::default();
        for guess in guesses {
            if let Guess::Flyway(FlywayName::Versioned(version)) = guess {
                history.is_by_folder |= !history.versions.insert(version.clone());
            }
        }
        for (file, guess) in files.iter().zip(guesses) {
            if let Guess::Flyway(FlywayName::Baseline(version)) = guess {
                let latest = history.baselines.entry(history.folder(file)).or_default();
                *latest = version.max(latest).clone();
            }
        }
        history
    }

    fn folder(&self, file: &SqlFile) -> PathBuf {
        match self.is_by_folder {
            true => folder_of(file.path()).into(),
            false => PathBuf::new(),
        }
    }

    fn fate(&self, file: &SqlFile, name: FlywayName) -> Fate {
        let folder = self.folder(file);
        let baseline = self.baselines.get(&folder);
        let stem = file.path().file_stem().unwrap_or_default();
        // A description has spaces for its underscores, which sort before letters.
        let by_name = Version::of_text(&stem.to_string_lossy().replace('_', " "));
        let (phase, version, kind) = match name {
            FlywayName::Versioned(version) if Some(&version) <= baseline => return Fate::LeftOut,
            FlywayName::Baseline(version) if Some(&version) < baseline => return Fate::LeftOut,
            FlywayName::Undo(version) if self.versions.contains(&version) => return Fate::LeftOut,
            FlywayName::Undo(_) => return Fate::Ordinary,
            FlywayName::Callback(_) if self.versions.is_empty() && baseline.is_none() => {
                return Fate::Ordinary;
            }
            FlywayName::Callback(None) => return Fate::LeftOut,
            FlywayName::Callback(Some(phase)) => (phase, by_name, Kind::Callback),
            FlywayName::Versioned(version) => (Phase::Versioned, version, Kind::Once),
            FlywayName::Baseline(version) => (Phase::Versioned, version, Kind::Baseline),
            FlywayName::Repeatable => (Phase::Repeatable, by_name, Kind::OnChange),
        };
        Fate::Runs(RunOrder {
            folder,
            phase,
            version,
            kind,
        })
    }
}
