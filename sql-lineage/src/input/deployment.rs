//! Tells the migrations that are about to run from those that have.

use std::path::PathBuf;
use std::sync::Arc;

use dialect_common::script::Changesets;
use hashbrown::{HashMap, HashSet};

use super::history::{Kind, Phase, RunOrder, Version, arrange};
use crate::graph::Note;
use crate::{Error, SqlFile};

/// The files of one version of a project.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Those that have all run, for [`ProjectLoader::add_history`](crate::ProjectLoader::add_history).
    pub schema: Vec<SqlFile>,
    /// The others, for [`ProjectLoader::add`](crate::ProjectLoader::add).
    pub files: Vec<SqlFile>,
}

impl Sources {
    /// The `files` that are not also in the `schema`, whose folder may lie within theirs.
    fn others(&self) -> Vec<SqlFile> {
        let schema: HashSet<PathBuf> = self.schema.iter().map(SqlFile::plain_path).collect();
        let mut others = self.files.clone();
        others.retain(|file| !schema.contains(&file.plain_path()));
        others
    }
}

/// Migrations that have not run, and the project that they will meet.
///
/// ```
/// use sql_lineage::{Analyzer, Deployment, Dialect, Project, Sources, SqlFile};
///
/// let first = SqlFile::new("db/1_users.up.sql", "CREATE TABLE users (id int, fax text)");
/// let second = SqlFile::new("db/2_fax.up.sql", "ALTER TABLE users DROP fax");
/// let query = SqlFile::new("list.sql", "SELECT fax FROM users");
/// // `SqlFile::find_at` gives the files of a revision of git.
/// let old = Sources { schema: vec![], files: vec![first.clone()] };
/// let new = Sources { schema: vec![], files: vec![first, second, query] };
///
/// let deployment = Deployment::since("main", &old, &new)?;
/// let project = Project::load(&Analyzer::new(Dialect::Postgres), &deployment.project.files)?;
/// assert!(!project.check(&deployment.migration)?.safe);
/// # Ok::<(), sql_lineage::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Deployment {
    /// The files that will run.
    pub migration: Vec<SqlFile>,
    /// What has run, and the queries that must go on working.
    pub project: Sources,
    /// The files that are not judged, though a reader may expect it.
    pub notes: Vec<Note>,
}

impl Deployment {
    /// `migration` and the `project` before it, which may hold its files and the migrations that follow them.
    pub fn of(migration: Vec<SqlFile>, project: &Sources) -> Self {
        let mut deployment = Self::default();
        let is_migration = SqlFile::is_among(&migration);
        let mut before = |files: &[SqlFile]| {
            let (mut started, mut outrun) = (HashSet::new(), HashSet::new());
            let mut kept = Vec::new();
            for file in arrange_deployed(files, |file| is_migration(&file)) {
                let folder = file.place.as_ref().map(|place| place.folder.clone());
                if is_migration(&&file) {
                    if kind_of(&file) == Some(Kind::Once) {
                        started.insert(folder);
                    }
                    continue;
                }
                let is_later = match kind_of(&file) {
                    Some(Kind::Once) => started.contains(&folder),
                    // A repeatable is written for the last version. It has run, unless versions follow the migration.
                    Some(Kind::OnChange) => outrun.contains(&folder),
                    _ => false,
                };
                if is_later {
                    outrun.insert(folder);
                    let message = "comes after the migration, so it is taken not to have run";
                    deployment.notes.push(Note::on_file(&file, message));
                } else {
                    kept.push(file);
                }
            }
            kept
        };
        let project = Sources {
            schema: before(&project.schema),
            files: before(&project.files),
        };
        Self {
            migration,
            project,
            ..deployment
        }
    }

    /// The migrations that `new` has and `old` lacks, with the history of `old` and the other files of `new`.
    ///
    /// Any file of a `schema` is a migration. `revision` is what messages call the old version.
    pub fn since(revision: &str, old: &Sources, new: &Sources) -> Result<Self, Error> {
        let mut deployment = Self::default();
        let (old_files, new_files) = (arrange(&old.others()).files, &new.others());
        deployment.project.schema =
            deployment.split(revision, arrange(&old.schema).files, &new.schema, |_| true)?;
        deployment.project.files =
            deployment.split(revision, old_files, new_files, SqlFile::is_history)?;
        let Sources { schema, files } = &deployment.project;
        if schema.is_empty() && files.is_empty() && deployment.migration.is_empty() {
            return Err(Error::NoHistory);
        }
        let saved = arrange(new_files).files.into_iter();
        (deployment.project.files).extend(saved.filter(|file| !file.is_history()));
        Ok(deployment)
    }

    /// Takes what has run out of the project, for when a server gives the schema.
    pub fn leave_out_history(&mut self) {
        self.project.schema.clear();
        self.project.files.retain(|file| !file.is_history());
    }

    /// Adds what is still to run of `new`, and returns the migrations of `old`.
    fn split(
        &mut self,
        revision: &str,
        mut old: Vec<SqlFile>,
        new: &[SqlFile],
        is_migration: impl Fn(&SqlFile) -> bool,
    ) -> Result<Vec<SqlFile>, Error> {
        old.retain(&is_migration);
        let old_keys: HashMap<Key, usize> = old.iter().map(key_of).zip(0..).collect();
        let old_paths: HashMap<_, usize> = old
            .iter()
            .map(|file| file.path().to_owned())
            .zip(0..)
            .collect();
        // A deployed database passes over a baseline that is new, and runs the versions that it stands for.
        let mut new = new.to_vec();
        let is_new_baseline = |file: &SqlFile| {
            kind_of(file) == Some(Kind::Baseline) && !old_paths.contains_key(file.path())
        };
        while !old.is_empty()
            && let Some(baseline) = arrange(&new).files.into_iter().find(is_new_baseline)
        {
            new.retain(|file| file.path() != baseline.path());
        }
        let mut is_matched = vec![false; old.len()];
        for file in arrange(&new).files.into_iter().filter(&is_migration) {
            let Some(index) = counterpart(&file, &old, &old_keys, &old_paths)? else {
                self.migration.push(file);
                continue;
            };
            is_matched[index] = true;
            let (was, is) = (text_of(&old[index])?, text_of(&file)?);
            if was != is {
                self.add_edited(revision, file, &was, &is);
            }
            if !is.starts_with(&was) {
                old[index] = named_at(revision, &old[index]);
            }
        }
        for (file, _) in old
            .iter_mut()
            .zip(is_matched)
            .filter(|(_, is_matched)| !is_matched)
        {
            let message = format!("is at {revision} and not here, and is taken to have run");
            self.notes.push(Note::on_file(file, &message));
            *file = named_at(revision, file);
        }
        Ok(old)
    }

    fn add_edited(&mut self, revision: &str, mut file: SqlFile, was: &str, is: &str) {
        let message = format!(
            "has been edited since {revision}. A database that has run it will not run the edit, so that is not judged"
        );
        let note = Note::on_file(&file, &message);
        match kind_of(&file) {
            Some(Kind::OnChange | Kind::Callback) => self.migration.push(file),
            Some(Kind::Changelog) => {
                let (done, is_edited) = Changesets::of(was).settled(&Changesets::of(is));
                self.notes.extend(is_edited.then_some(note));
                file.done = Some(Arc::new(done));
                self.migration.push(file);
            }
            _ => self.notes.push(note),
        }
    }
}

/// `files` in their order, less a baseline that stands for one that has not run.
fn arrange_deployed(files: &[SqlFile], is_pending: impl Fn(&SqlFile) -> bool) -> Vec<SqlFile> {
    let arranged = arrange(files);
    let mut read = arranged.files.iter();
    match read.find(|file| kind_of(file) == Some(Kind::Baseline)) {
        Some(baseline) if arranged.left_out.iter().any(&is_pending) => {
            let mut others = files.to_vec();
            others.retain(|file| file.path() != baseline.path());
            arrange_deployed(&others, is_pending)
        }
        _ => arranged.files,
    }
}

/// What a migration keeps when its file is renamed.
type Key = Option<(PathBuf, Version)>;

fn key_of(file: &SqlFile) -> Key {
    let is_versioned =
        |place: &&RunOrder| place.phase == Phase::Versioned && place.kind == Kind::Once;
    let place = file.place.as_ref().filter(is_versioned)?;
    Some((place.folder.clone(), place.version.clone()))
}

/// The index among `old` of what `file` was.
///
/// When sqitch reworks a change, `name@tag.sql` gets the old text and keeps the old place, and `name.sql` is new.
fn counterpart(
    file: &SqlFile,
    old: &[SqlFile],
    by_key: &HashMap<Key, usize>,
    by_path: &HashMap<PathBuf, usize>,
) -> Result<Option<usize>, Error> {
    if let Some(&index) = by_path.get(file.path()) {
        let is_reworked =
            key_of(file) != key_of(&old[index]) && text_of(file)? != text_of(&old[index])?;
        return Ok((!is_reworked).then_some(index));
    }
    match by_key.get(&key_of(file)).filter(|_| key_of(file).is_some()) {
        Some(&index) if text_of(file)? == text_of(&old[index])? => Ok(Some(index)),
        _ => Ok(None),
    }
}

fn kind_of(file: &SqlFile) -> Option<Kind> {
    file.place.as_ref().map(|place| place.kind)
}

/// Its text, less what git may change when it checks a file out.
fn text_of(file: &SqlFile) -> Result<String, Error> {
    Ok(file.text()?.replace("\r\n", "\n").trim_end().into())
}

/// `file` under the name that git gives it, since its lines are not those of the working tree.
fn named_at(revision: &str, file: &SqlFile) -> SqlFile {
    let name = format!("{revision}:{}", file.name());
    file.clone().with_name(&name)
}
