//! Turns what is stored into a project, and into a list of statements.

use std::time::{Duration, SystemTime};

use hashbrown::HashMap;
use indexmap::IndexMap;
use rusqlite::Connection;

use super::file::StoreResult;
use super::masking;
use super::tables::runs::{self, Wanted};
use super::tables::sources::{self, Stage, Which};
use crate::graph::Site;
use crate::held::HeldResults;
use crate::input::log::connections::Connections;
use crate::{
    Analyzer, Change, Error, Literals, Project, ProjectLoader, Session, Span, SqlFile, Statement,
};

/// A statement of a [`StoredGraph`](super::StoredGraph).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredStatement {
    /// Its SQL, without credentials. That of a log has `?` for each literal, unless the graph keeps those.
    pub text: String,
    /// The places by which the graph's edges cite it. A statement such as BEGIN in a log has none.
    pub sites: Vec<Site>,
    /// How often it ran. For a statement of a script, that is 1.
    pub count: u64,
    /// When it last ran, or when its script was last added.
    pub last_time: SystemTime,
    /// What it did to definitions, the last time that it did anything.
    pub changes: Vec<Change>,
}

/// Analyses all that is stored.
pub(super) fn analyse(db: &Connection, analyzer: &Analyzer) -> StoreResult<Project> {
    let analyzer = &analyzer.clone().with_text(true);
    let mut loader = ProjectLoader::new(analyzer);
    let mut connections = Connections::new(analyzer);
    for stage in sources::stages(db, Which::All)? {
        let [history, files] = stage.files()?;
        loader.add_history_with(&history, |_, _| None, |()| {})?;
        loader.add_with(&files, |_, _| None, |()| {})?;
        let (session, builder) = loader.session_and_builder();
        let state = &mut session.state;
        let mut add = |(statement, text): (Statement, String)| {
            builder.add(&statement, &text);
            Ok::<(), Error>(())
        };
        let mut results =
            HeldResults::new(&|statement, text| (statement, text.to_owned()), &mut add)
                .keeping_definitions(true);
        runs::for_each(db, stage.runs, Wanted::All, |run| {
            for analysed in run.replay(&mut connections, state) {
                results.push_analysed(analysed)?;
            }
            if results.is_full() {
                connections.leave(state);
                results.release(state)?;
            }
            Ok(())
        })?;
        connections.leave(state);
        results.release(state)?;
        session.keep_definitions(&mut results);
    }
    Ok(loader.finish())
}

/// Those of scripts in the order of their analysis, and then those of logs.
pub(super) fn statements(
    db: &Connection,
    analyzer: &Analyzer,
) -> StoreResult<Vec<StoredStatement>> {
    let mut logged = logged_statements(db, analyzer)?;
    let mut all = Vec::new();
    let (mut session, mut connections) = (analyzer.session(), Connections::new(analyzer));
    for stage in sources::stages(db, Which::All)? {
        all.extend(source_statements(&stage, analyzer, &mut session)?);
        runs::for_each(db, stage.runs, Wanted::All, |run| {
            let results = run.replay(&mut connections, &mut session.state);
            if let Some(stored) = run.statement.and_then(|id| logged.get_mut(&id)) {
                stored
                    .sites
                    .extend(results.iter().map(|it| site_of(&it.statement)));
                stored.changes = results
                    .into_iter()
                    .flat_map(|it| it.statement.changes)
                    .collect();
            }
            Ok(())
        })?;
        connections.leave(&mut session.state);
    }
    all.extend(logged.into_values());
    Ok(all)
}

/// The statements of logs by their ids, the oldest first. Only a replay of the runs gives their sites and changes.
fn logged_statements(
    db: &Connection,
    analyzer: &Analyzer,
) -> StoreResult<IndexMap<i64, StoredStatement>> {
    let mut logged = IndexMap::new();
    let mut query =
        db.prepare("SELECT id, count, last_time, sql FROM statements ORDER BY last_time, id")?;
    for row in query.query_map([], |row| <(i64, i64, i64, String)>::try_from(row))? {
        let (id, count, time, text) = row?;
        let statement = StoredStatement {
            text: match analyzer.literals {
                Literals::Keep => text,
                _ => masking::shown(&text, &analyzer.lexical()),
            },
            sites: Vec::new(),
            count: count as u64,
            last_time: time_of(time),
            changes: Vec::new(),
        };
        logged.insert(id, statement);
    }
    Ok(logged)
}

/// Runs the scripts and dbt projects of `stage` in `session`, and gives their statements.
fn source_statements(
    stage: &Stage,
    analyzer: &Analyzer,
    session: &mut Session,
) -> StoreResult<Vec<StoredStatement>> {
    let mut time_by_file: HashMap<&str, i64> = HashMap::new();
    // The files of a dbt project are no sources of their own.
    let mut dbt_time = None;
    for source in &stage.sources {
        time_by_file.insert(&source.name, source.last_time);
        if !source.is_script() {
            dbt_time = dbt_time.max(Some(source.last_time));
        }
    }
    let mut all = Vec::new();
    for files in stage.files()? {
        let texts = Texts::of(&files)?;
        session.stream_files(&files, |statement, _| {
            let site = site_of(&statement);
            let text = texts.of_statement(&statement);
            let time = time_by_file.get(&*site.file).copied().or(dbt_time);
            all.push(StoredStatement {
                text: match analyzer.literals {
                    Literals::Mask => masking::shown(text, &analyzer.lexical()),
                    _ => text.into(),
                },
                count: 1,
                last_time: time_of(time.unwrap_or_default()),
                sites: vec![site],
                changes: statement.changes,
            });
            Ok::<(), Error>(())
        })?;
    }
    Ok(all)
}

fn site_of(statement: &Statement) -> Site {
    Site {
        file: statement.file.clone().unwrap_or_default(),
        span: statement.span,
    }
}

fn time_of(seconds: i64) -> SystemTime {
    let since = Duration::from_secs(seconds.max(0) as u64);
    (SystemTime::UNIX_EPOCH.checked_add(since)).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The text of each file, with the offsets of its lines. The nodes of a dbt project can share a file's name.
struct Texts(HashMap<String, (String, Vec<usize>)>);

impl Texts {
    fn of(files: &[SqlFile]) -> Result<Self, Error> {
        let mut texts = HashMap::new();
        for file in files {
            let text = file.text()?;
            let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
            let lines = [0].into_iter().chain(breaks).collect();
            let name = file.dbt.as_ref().map_or(file.name(), |node| &node.id);
            texts.insert(name.to_string(), (text, lines));
        }
        Ok(Self(texts))
    }

    fn of_statement(&self, statement: &Statement) -> &str {
        let name = statement.dbt_node.as_ref().or(statement.file.as_ref());
        let Some((text, lines)) = name.and_then(|name| self.0.get(&**name)) else {
            return "";
        };
        let offset = |span: Span| {
            let start = lines
                .get(span.line as usize - 1)
                .copied()
                .unwrap_or(text.len());
            let within = text[start..].char_indices().nth(span.column as usize - 1);
            within.map_or(text.len(), |(at, _)| start + at)
        };
        (text.get(offset(statement.span)..offset(statement.end))).unwrap_or_default()
    }
}
