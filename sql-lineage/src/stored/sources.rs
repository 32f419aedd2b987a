//! The table `sources`: scripts and dbt projects, each under its name.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use lineage_core::digest::Digest;
use rusqlite::{Connection, params};

use super::file::{self, Outcome};
use super::names::{Names, Selection};
use super::script_text::{self, ScriptText, without_credentials};
use crate::{Analyzer, DbtProject, SqlFile, Statement};

/// The kinds of sources.
pub(super) const SCRIPT: &str = "script";
pub(super) const HISTORY: &str = "history";
const DBT: &str = "dbt";
const PLAN: &str = "plan";

const SQITCH_PLAN: &str = "sqitch.plan";

/// One row.
pub(super) struct Source {
    /// That of a row which was read.
    pub id: i64,
    /// Those of a row which was read are left empty.
    pub names: Names,
    pub name: String,
    kind: String,
    /// Where it was on the disk, which tells that another name means the same file.
    path: Option<String>,
    pub last_time: i64,
    is_abridged: bool,
    text: String,
}

/// The sources that were added with no logged DDL between them. They are analysed as one project.
#[derive(Default)]
pub(super) struct Stage {
    pub sources: Vec<Source>,
    /// The ids of the runs between it and the next stage.
    pub runs: (i64, i64),
}

impl Source {
    /// The rows for `files`, none of which is a log. Scripts get this `kind`.
    pub fn all_of(
        files: &[SqlFile],
        kind: &str,
        analyzer: &Analyzer,
        time: i64,
        on_failure: &mut dyn FnMut(&Statement, &str),
    ) -> Outcome<Vec<Self>> {
        let source = |name: &Path, kind: &str, path: Option<PathBuf>, text| Self {
            id: 0,
            names: Names::for_all(),
            name: name.to_string_lossy().into(),
            kind: kind.into(),
            path: path.map(|path| path.to_string_lossy().into()),
            last_time: time,
            is_abridged: false,
            text,
        };
        let mut sources = Vec::new();
        for project in DbtProject::all_of(files) {
            project.require_dialect(analyzer.dialect())?;
            let text = project.to_json(files, &|sql| without_credentials(sql, analyzer))?;
            let folder = Path::new(".").join(project.root()).canonicalize().ok();
            sources.push(source(project.root(), DBT, folder, text));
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
            let mut name = file.name().to_string();
            // What comes through a pipe is no new version of what came through it before.
            if file.stamp().is_none() {
                let mut digest = Digest::default();
                digest.add(&text);
                name += &format!("-{:08x}", digest.value() as u32);
            }
            sources.push(Self {
                is_abridged,
                names,
                ..source(Path::new(&name), kind, file.identity(), text)
            });
            for folder in file.path().ancestors().skip(2) {
                if folders.insert(folder)
                    && let Some(plan) = file.read_beside(folder, SQITCH_PLAN)
                {
                    sources.push(source(&folder.join(SQITCH_PLAN), PLAN, None, plan));
                }
            }
        }
        Ok(sources)
    }

    /// Stores it in the place of its earlier version. Returns whether it differs from that.
    pub fn store(&self, db: &Connection) -> Outcome<bool> {
        let plain = plain_name(Path::new(&self.name));
        let dotted = Path::new(".").join(&plain);
        let find = "SELECT id, kind, name = ?4 AND is_abridged = ?5 AND text = ?6 FROM sources
            WHERE name IN (?1, ?2, ?4) OR path = ?3";
        let (plain, dotted) = (plain.to_string_lossy(), dotted.to_string_lossy());
        let values = params![
            plain,
            dotted,
            self.path,
            self.name,
            self.is_abridged,
            self.text
        ];
        let mut find = db.prepare_cached(find)?;
        let earlier = find.query_map(values, |row| <(i64, String, bool)>::try_from(row))?;
        let earlier: Vec<_> = earlier.collect::<Result<_, _>>()?;
        // An edit leaves a source in its stage.
        let mut after_run = file::number(
            db,
            "SELECT coalesce(max(id), 0) FROM runs WHERE effect = 'schema'",
        )?;
        if let [(id, kind, true)] = &earlier[..]
            && *kind == self.kind
        {
            let update = "UPDATE sources SET last_time = max(last_time, ?), path = ? WHERE id = ?";
            db.prepare_cached(update)?
                .execute((self.last_time, &self.path, id))?;
            return Ok(false);
        }
        for (id, ..) in earlier {
            let delete = "DELETE FROM sources WHERE id = ? RETURNING after_run";
            after_run = db
                .prepare_cached(delete)?
                .query_row([id], |row| row.get(0))?;
        }
        db.prepare_cached("INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?
            .insert(params![
                self.name,
                self.kind,
                self.path,
                after_run,
                self.last_time,
                self.is_abridged,
                self.text
            ])?;
        self.names.store(db, Some(db.last_insert_rowid()), None)?;
        file::note_change(db)?;
        Ok(true)
    }

    pub fn is_script(&self) -> bool {
        matches!(&*self.kind, SCRIPT | HISTORY)
    }

    pub fn dbt_project(&self) -> Outcome<Option<Vec<SqlFile>>> {
        let files = (self.kind == DBT).then(|| DbtProject::files_from_json(&self.name, &self.text));
        Ok(files.transpose()?)
    }
}

/// Removes the sources at or under `path`, but for `kept`. Returns how many went.
pub(super) fn remove_under(db: &Connection, path: &Path, kept: &[Source]) -> Outcome<usize> {
    let names: HashSet<PathBuf> = kept
        .iter()
        .map(|it| plain_name(Path::new(&it.name)))
        .collect();
    let paths: HashSet<&str> = kept.iter().filter_map(|it| it.path.as_deref()).collect();
    let (plain, full) = (plain_name(path), path.canonicalize().ok());
    let mut gone = Vec::new();
    let mut query = db.prepare("SELECT id, name, path, kind FROM sources")?;
    for row in query.query_map([], |row| {
        <(i64, String, Option<String>, String)>::try_from(row)
    })? {
        let (id, name, place, kind) = row?;
        let name = plain_name(Path::new(&name));
        let is_inside =
            |rest: &Path| matches!(rest.components().next(), None | Some(Component::Normal(_)));
        // A name is relative to where it was given, so it decides only for a file that is no longer at its path.
        let is_under = match place.as_deref().map(Path::new).zip(full.as_ref()) {
            Some((place, full)) if place.starts_with(full) => true,
            Some((place, _)) if place.exists() => false,
            _ => name.strip_prefix(&plain).is_ok_and(is_inside),
        };
        let is_kept =
            names.contains(&name) || place.as_deref().is_some_and(|it| paths.contains(it));
        // Reading a folder finds neither SQL that was in no file, nor a file whose name is not that of a script.
        let is_elsewhere = !kept.is_empty()
            && (place.is_none()
                || kind == DBT
                || (kind != PLAN && !crate::input::files::is_named_as_script(&name)));
        if is_under && !is_kept && !is_elsewhere {
            gone.push(id);
        }
    }
    for id in &gone {
        db.execute("DELETE FROM sources WHERE id = ?", [id])?;
        file::note_change(db)?;
    }
    Ok(gone.len())
}

/// `db/1.sql` for `./db/1.sql`.
fn plain_name(path: &Path) -> PathBuf {
    let parts = path.components();
    parts.filter(|part| *part != Component::CurDir).collect()
}

/// Which sources are read.
pub(super) enum Which<'a> {
    All,
    DbtProjects,
    Selected(&'a Selection),
}

/// The first stage comes before any run, and may be empty.
pub(super) fn stages(db: &Connection, which: Which) -> Outcome<Vec<Stage>> {
    let mut stages = BTreeMap::from([(0, Stage::default())]);
    let (condition, selected) = match which {
        Which::All => ("? IS NULL", None),
        Which::DbtProjects => ("? IS NULL AND kind = 'dbt'", None),
        Which::Selected(selection) => (
            "id IN (SELECT value FROM json_each(?))",
            Some(&selection.sources),
        ),
    };
    let mut query = db.prepare(&format!(
        "SELECT after_run, name, kind, path, last_time, is_abridged, text, id FROM sources WHERE {condition}"
    ))?;
    let mut rows = query.query([selected])?;
    while let Some(row) = rows.next()? {
        stages.entry(row.get(0)?).or_default().sources.push(Source {
            id: row.get(7)?,
            names: Names::default(),
            name: row.get(1)?,
            kind: row.get(2)?,
            path: row.get(3)?,
            last_time: row.get(4)?,
            is_abridged: row.get(5)?,
            text: row.get(6)?,
        });
    }
    let mut last = i64::MAX;
    for (&after_run, stage) in stages.iter_mut().rev() {
        stage.sources.sort_by(|a, b| a.name.cmp(&b.name));
        stage.runs = (after_run + 1, last);
        last = after_run;
    }
    Ok(stages.into_values().collect())
}

impl Stage {
    /// Its files that have run for good, and the others.
    pub fn files(&self) -> Outcome<[Vec<SqlFile>; 2]> {
        let plans = self.sources.iter().filter(|source| source.kind == PLAN);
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
                match &*source.kind {
                    HISTORY => history.push(file),
                    _ => others.push(file),
                }
            }
        }
        Ok([history, others])
    }
}

/// Why a check of `migration` against these sources could be wrong, if it could.
pub(super) fn why_unfit_for_check(
    db: &Connection,
    migration: &[SqlFile],
) -> Outcome<Option<String>> {
    for source in stages(db, Which::All)?
        .iter()
        .flat_map(|stage| &stage.sources)
    {
        let is_it = |file: &SqlFile| {
            plain_name(file.path()) == plain_name(Path::new(&source.name))
                || (file.identity().zip(source.path.as_ref()))
                    .is_some_and(|(a, b)| a == Path::new(b))
        };
        if migration.iter().any(is_it) {
            return Ok(Some(format!("holds the migration {} already", source.name)));
        } else if source.is_abridged && source.kind == SCRIPT {
            return Ok(Some(format!(
                "lacks the rows that {} inserts, which a check needs. Index that file with --schema, or check against the files",
                source.name
            )));
        }
    }
    Ok(None)
}
