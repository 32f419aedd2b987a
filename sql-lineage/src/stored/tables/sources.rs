//! The table `sources`: scripts and dbt projects, each under its name.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::digest::Digest;
use rusqlite::{Connection, Row, params};

use super::cache;
use super::names::{Names, Selection};
use crate::input::files::is_named_as_script;
use crate::stored::Added;
use crate::stored::file::{self, StoreResult};
use crate::stored::location::{self, Location, Root};
use crate::stored::script_text::{self, ScriptText, without_credentials};
use crate::{Analyzer, DbtProject, SqlFile, Statement};

text_enum! {
    enum SourceKind {
        Script = "script",
        /// A script that has run and will not run again.
        History = "history",
        Dbt = "dbt",
        /// The plan of sqitch, which orders the scripts near it.
        Plan = "plan",
    }
}

const SQITCH_PLAN: &str = "sqitch.plan";

const LOOKS_LIKE_LOG: &str = "it looks like a log, and as a script it would be stored with its literals. \
    Give it as a PATH, with --log-format; the format `sql` says that it is a script";

/// One row.
pub(crate) struct Source {
    /// That of a row which was read.
    pub id: i64,
    /// Those of a row which was read are left empty.
    pub names: Names,
    /// The name by which answers cite it.
    pub name: String,
    location: Location,
    kind: SourceKind,
    pub last_time: i64,
    is_abridged: bool,
    text: String,
}

/// The sources that were added with no logged DDL between them. They are analysed as one project.
#[derive(Default)]
pub(crate) struct Stage {
    pub sources: Vec<Source>,
    /// The first and the last id of the runs between it and the next stage.
    pub runs: (i64, i64),
}

impl Source {
    /// The rows for `files`, none of which is a log. Scripts get this `kind`.
    pub fn all_of(
        files: &[SqlFile],
        kind: SourceKind,
        analyzer: &Analyzer,
        time: i64,
        on_failure: &mut dyn FnMut(&Statement, &str),
    ) -> StoreResult<Vec<Self>> {
        let source = |location: Location, kind, text| Self {
            id: 0,
            names: Names::for_all(),
            name: location.name.clone(),
            location,
            kind,
            last_time: time,
            is_abridged: false,
            text,
        };
        let mut sources = Vec::new();
        for project in DbtProject::all_of(files) {
            project.require_dialect(analyzer.dialect())?;
            let text = project.to_json(files, &|sql| without_credentials(sql, analyzer))?;
            sources.push(source(
                Location::of_path(project.root()),
                SourceKind::Dbt,
                text,
            ));
        }
        let mut folders = HashSet::new();
        for file in files.iter().filter(|file| file.dbt.is_none()) {
            // Without its tool's markers followed, a migration may seem to fail where it does not.
            let mut report = |statement: &Statement, text: &str| {
                if file.tool().is_none() {
                    on_failure(statement, text)
                }
            };
            let ScriptText {
                text,
                is_abridged,
                names,
            } = script_text::of_file(file, analyzer, &mut report)?;
            if file.may_be_log(&text) {
                return Err(file.error(io::Error::other(LOOKS_LIKE_LOG)).into());
            }
            let mut location = Location::of_file(file);
            // What comes through a pipe is no new version of what came through it before.
            if file.stamp().is_none() {
                let mut digest = Digest::default();
                digest.add(&text);
                location.name += &format!("-{:08x}", digest.value() as u32);
            }
            sources.push(Self {
                is_abridged,
                names,
                ..source(location, kind, text)
            });
            for folder in file.path().ancestors().skip(2) {
                if folders.insert(folder)
                    && let Some(plan) = file.read_beside(folder, SQITCH_PLAN)
                {
                    let location = Location::of_path(&folder.join(SQITCH_PLAN));
                    sources.push(source(location, SourceKind::Plan, plan));
                }
            }
        }
        Ok(sources)
    }

    /// Stores it in the place of its earlier version. Returns whether it differs from that, and counts it if so.
    pub fn store(&self, db: &Connection, added: &mut Added) -> StoreResult<bool> {
        let Location { name, path, folder } = &self.location;
        let (earlier, has_namesake) = self.earlier_versions(db)?;
        if let [(id, true)] = earlier[..] {
            let update = "UPDATE sources SET last_time = max(last_time, ?), path = ? WHERE id = ?";
            (db.prepare_cached(update)?).execute((self.last_time, path, id))?;
            return Ok(false);
        }
        added.files += 1;
        added.namesakes += usize::from(has_namesake && earlier.is_empty());
        let last_ddl = "SELECT coalesce(max(id), 0) FROM runs WHERE effect = 'schema'";
        let mut after_run = file::number(db, last_ddl)?;
        // An edit leaves a source in its stage.
        for (id, _) in earlier {
            let mut delete =
                db.prepare_cached("DELETE FROM sources WHERE id = ? RETURNING after_run")?;
            after_run = delete.query_row([id], |row| row.get(0))?;
            cache::note_removal(db)?;
        }
        let mut insert =
            db.prepare_cached("INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let id = insert.insert(params![
            name,
            self.kind,
            path,
            folder,
            after_run,
            self.last_time,
            self.is_abridged,
            self.text
        ])?;
        self.names.store(db, Some(id), None)?;
        file::note_change(db)?;
        Ok(true)
    }

    /// The id of each row that came from the same file, with whether it is unchanged. Also gives whether another file
    /// was stored under the same name.
    fn earlier_versions(&self, db: &Connection) -> StoreResult<(Vec<(i64, bool)>, bool)> {
        let Location { name, path, folder } = &self.location;
        let plain = self.location.plain_name();
        let dotted = Path::new(".").join(&plain);
        let (plain, dotted) = (plain.to_string_lossy(), dotted.to_string_lossy());
        let mut find = db.prepare_cached(
            "SELECT id, folder IS ?4 OR coalesce(path = ?5, 0), name = ?3 AND kind = ?6 AND is_abridged = ?7 AND text = ?8
             FROM sources WHERE name IN (?1, ?2, ?3) OR path = ?5",
        )?;
        let values = params![
            plain,
            dotted,
            name,
            folder,
            path,
            self.kind,
            self.is_abridged,
            self.text
        ];
        let (mut earlier, mut has_namesake) = (Vec::new(), false);
        for row in find.query_map(values, |row| <(i64, bool, bool)>::try_from(row))? {
            let (id, is_same_file, is_unchanged) = row?;
            has_namesake |= !is_same_file;
            earlier.extend(is_same_file.then_some((id, is_unchanged)));
        }
        Ok((earlier, has_namesake))
    }

    pub fn is_script(&self) -> bool {
        matches!(self.kind, SourceKind::Script | SourceKind::History)
    }

    fn dbt_project(&self) -> StoreResult<Option<Vec<SqlFile>>> {
        let files = (self.kind == SourceKind::Dbt)
            .then(|| DbtProject::files_from_json(&self.name, &self.text));
        Ok(files.transpose()?)
    }
}

/// Removes the sources at or under `path`, and returns how many went.
///
/// If any are `kept`, those are what reading the folder has found, and only what it could have found too is removed.
pub(crate) fn remove_under(db: &Connection, path: &Path, kept: &[Source]) -> StoreResult<usize> {
    let kept_paths: HashSet<_> = kept.iter().map(|it| &it.location.path).collect();
    let root = Root::at(path);
    let mut gone = Vec::new();
    let mut query = db.prepare("SELECT id, kind, name, path, folder FROM sources")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let location = location_of(row)?;
        // Reading a folder finds neither SQL that was in no file, nor a file whose name is not that of a script.
        let is_found_in_folder = location.path.is_some()
            && match row.get("kind")? {
                SourceKind::Script | SourceKind::History => {
                    is_named_as_script(Path::new(&location.name))
                }
                SourceKind::Plan => true,
                SourceKind::Dbt => false,
            };
        if root.holds(&location)
            && !kept_paths.contains(&location.path)
            && (kept.is_empty() || is_found_in_folder)
        {
            gone.push(row.get::<_, i64>("id")?);
        }
    }
    for id in &gone {
        db.execute("DELETE FROM sources WHERE id = ?", [id])?;
        cache::note_removal(db)?;
    }
    Ok(gone.len())
}

fn location_of(row: &Row) -> rusqlite::Result<Location> {
    Ok(Location {
        name: row.get("name")?,
        path: row.get("path")?,
        folder: row.get("folder")?,
    })
}

/// Which sources are read.
pub(crate) enum Which<'a> {
    All,
    DbtProjects,
    Selected(&'a Selection),
}

/// The first stage comes before any run, and may be empty.
pub(crate) fn stages(db: &Connection, which: Which) -> StoreResult<Vec<Stage>> {
    let mut stages = BTreeMap::from([(0, Stage::default())]);
    // Each query must use the parameter, so those with no selection have `? IS NULL`.
    let (condition, selected) = match which {
        Which::All => ("? IS NULL", None),
        Which::DbtProjects => ("? IS NULL AND kind = 'dbt'", None),
        Which::Selected(selection) => (
            "id IN (SELECT value FROM json_each(?))",
            Some(&selection.sources),
        ),
    };
    // The names of a selection are in no answer, and it must not cost a look at every source.
    let shared_folders = match selected {
        Some(_) => HashSet::new(),
        None => folders_with_namesakes(db)?,
    };
    let mut query = db.prepare(&format!("SELECT * FROM sources WHERE {condition}"))?;
    let mut rows = query.query([selected])?;
    while let Some(row) = rows.next()? {
        let location = location_of(row)?;
        let source = Source {
            id: row.get("id")?,
            names: Names::default(),
            name: location.cited_name(&shared_folders),
            location,
            kind: row.get("kind")?,
            last_time: row.get("last_time")?,
            is_abridged: row.get("is_abridged")?,
            text: row.get("text")?,
        };
        stages
            .entry(row.get("after_run")?)
            .or_default()
            .sources
            .push(source);
    }
    let mut last = i64::MAX;
    for (&after_run, stage) in stages.iter_mut().rev() {
        stage.sources.sort_by(|a, b| a.name.cmp(&b.name));
        stage.runs = (after_run + 1, last);
        last = after_run;
    }
    Ok(stages.into_values().collect())
}

/// The folders from which a name was given that another source has too.
fn folders_with_namesakes(db: &Connection) -> StoreResult<HashSet<String>> {
    let mut query = db.prepare("SELECT name, path, folder FROM sources")?;
    let all: rusqlite::Result<Vec<_>> = query.query_map([], location_of)?.collect();
    Ok(location::folders_with_namesakes(&all?))
}

impl Stage {
    /// Its files that have run for good, and the others.
    pub fn files(&self) -> StoreResult<[Vec<SqlFile>; 2]> {
        let plans = self
            .sources
            .iter()
            .filter(|source| source.kind == SourceKind::Plan);
        let plans: Arc<HashMap<PathBuf, String>> = Arc::new(
            plans
                .map(|plan| (plan.name.clone().into(), plan.text.clone()))
                .collect(),
        );
        let (mut history, mut others) = (Vec::new(), Vec::new());
        for source in &self.sources {
            others.extend(source.dbt_project()?.into_iter().flatten());
            if source.is_script() {
                let file = SqlFile::stored(&source.name, &source.text, plans.clone());
                match source.kind {
                    SourceKind::History => history.push(file),
                    _ => others.push(file),
                }
            }
        }
        Ok([history, others])
    }
}

/// Why a check of `migration` against these sources could be wrong, if it could.
pub(crate) fn why_unfit_for_check(
    db: &Connection,
    migration: &[SqlFile],
) -> StoreResult<Option<String>> {
    for source in stages(db, Which::All)?
        .iter()
        .flat_map(|stage| &stage.sources)
    {
        let is_it = |file: &SqlFile| {
            let (given, stored) = (Location::of_file(file), &source.location);
            given.plain_name() == stored.plain_name()
                || (given.path.is_some() && given.path == stored.path)
        };
        if migration.iter().any(is_it) {
            return Ok(Some(format!("holds the migration {} already", source.name)));
        } else if source.is_abridged && source.kind == SourceKind::Script {
            return Ok(Some(format!(
                "lacks the rows that {} inserts, which a check needs. Index that file with --schema, or check against the files",
                source.name
            )));
        }
    }
    Ok(None)
}
