//! The settings of the analyzer that a stored graph is read with.

use std::collections::BTreeMap;

use dialect_common::secrets::{MASK, may_hold_secret, redact};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::stored::context::is_false;
use crate::stored::file::{self, Failure, StoreResult};
use crate::{Analyzer, Dialect, Error, Limits, Literals, MemoryCatalog};

/// What is left out has its default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    dialect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    search_path: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    literals: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    ansi_quotes: bool,
    #[serde(skip_serializing_if = "is_false")]
    lower_case_table_names: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    vars: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    limits: BTreeMap<String, usize>,
}

/// The analyzer of the stored graph.
pub(crate) fn analyzer(db: &Connection) -> StoreResult<Analyzer> {
    let analyzer = stored(db)?.ok_or_else(file::missing)?.analyzer()?;
    Ok(match file::meta(db, "catalog")? {
        Some(json) => analyzer.with_catalog(serde_json::from_str::<MemoryCatalog>(&json)?),
        None => analyzer,
    })
}

/// Stores the settings of `analyzer`. What it leaves at the default stays as it is stored, and what it sets must agree
/// with that. Its catalog, limits and variables take the place of the stored ones.
pub(crate) fn configure(db: &Connection, analyzer: &Analyzer) -> StoreResult {
    let mut settings = Settings::of(analyzer);
    if let Some(old) = stored(db)? {
        settings = old.updated(settings)?;
    }
    let mut values = vec![("settings", serde_json::to_string(&settings)?)];
    if let Some(catalog) = catalog(analyzer)? {
        values.push(("catalog", serde_json::to_string(&catalog)?));
    }
    for (key, value) in values {
        if file::meta(db, key)?.as_ref() != Some(&value) {
            file::set_meta(db, key, &value)?;
            file::note_change(db)?;
        }
    }
    Ok(())
}

/// The catalog of `analyzer`, in the form that is stored.
pub(crate) fn catalog(analyzer: &Analyzer) -> Result<Option<&MemoryCatalog>, Error> {
    if analyzer.base.is_some() {
        return Err(Error::StoredGraph(
            "a stored graph cannot hold a live server. Add a dump of its schema, or give its catalog as a file".into(),
        ));
    }
    let asks_elsewhere =
        || Error::StoredGraph("a stored graph can hold only a catalog that is in memory".into());
    let in_memory = analyzer.catalog.as_ref().map(|catalog| catalog.in_memory());
    in_memory
        .map(|all| all.ok_or_else(asks_elsewhere))
        .transpose()
}

fn stored(db: &Connection) -> StoreResult<Option<Settings>> {
    let json = file::meta(db, "settings")?;
    Ok(json.as_deref().map(serde_json::from_str).transpose()?)
}

fn named_limits(limits: &mut Limits) -> [(&'static str, &mut usize); 5] {
    [
        ("statement_bytes", &mut limits.statement_bytes),
        ("tokens", &mut limits.tokens),
        ("nesting", &mut limits.nesting),
        ("chain", &mut limits.chain),
        ("result_size", &mut limits.result_size),
    ]
}

impl Settings {
    fn of(analyzer: &Analyzer) -> Self {
        let plain = Analyzer::new(analyzer.dialect());
        let path = &analyzer.search_path;
        let in_catalog = (path.catalog.as_ref())
            .map(|catalog| format!("{catalog}.{}", path.schemas.first().map_or("", |it| it)));
        let vars = analyzer.variables.iter().map(|(name, value)| {
            let value = if may_hold_secret(name) { MASK } else { value };
            (name.clone(), redact(value).into_owned())
        });
        let (mut given, mut usual) = (analyzer.settings.limits, Limits::default());
        let limits = named_limits(&mut given)
            .into_iter()
            .zip(named_limits(&mut usual));
        Self {
            dialect: analyzer.dialect().as_str().into(),
            database: analyzer.home_database.clone().or(in_catalog),
            search_path: Some(path.schemas.clone()).filter(|_| *path != plain.search_path),
            literals: match analyzer.literals {
                Literals::Auto => None,
                Literals::Keep => Some("keep".into()),
                Literals::Mask => Some("mask".into()),
            },
            ansi_quotes: analyzer.lexical().double_quotes_name
                != plain.lexical().double_quotes_name,
            lower_case_table_names: analyzer.naming.ignore_table_case,
            vars: vars.collect(),
            limits: limits
                .filter(|(given, usual)| given != usual)
                .map(|((name, value), _)| (name.into(), *value))
                .collect(),
        }
    }

    fn updated(mut self, new: Self) -> StoreResult<Self> {
        let differences = [
            ("dialect", new.dialect != self.dialect),
            (
                "database",
                new.database.is_some() && new.database != self.database,
            ),
            (
                "search path or current database",
                new.search_path.is_some() && new.search_path != self.search_path,
            ),
            (
                "setting for literals",
                new.literals.is_some() && new.literals != self.literals,
            ),
            (
                "setting for ANSI quotes",
                new.ansi_quotes && !self.ansi_quotes,
            ),
            (
                "setting for the case of tables",
                new.lower_case_table_names && !self.lower_case_table_names,
            ),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            return Err(Failure::Refused(format!(
                "was made with another {what}. Its settings are {}",
                serde_json::to_string(&self)?
            )));
        }
        self.vars.extend(new.vars);
        self.limits.extend(new.limits);
        Ok(self)
    }

    fn analyzer(&self) -> Result<Analyzer, Error> {
        let mut limits = Limits::default();
        for (name, limit) in named_limits(&mut limits) {
            *limit = self.limits.get(name).copied().unwrap_or(*limit);
        }
        let mut analyzer = Analyzer::new(self.dialect.parse::<Dialect>()?)
            .with_ansi_quotes(self.ansi_quotes)
            .with_lower_case_table_names(self.lower_case_table_names)
            .with_literals(self.literals.as_deref().unwrap_or("auto").parse()?)
            .with_limits(limits)
            .with_refresh(true)
            .with_constants(true);
        if let Some(database) = &self.database {
            analyzer = analyzer.with_database(database);
        }
        if let Some(schemas) = &self.search_path {
            analyzer = analyzer.with_search_path(schemas);
        }
        for (name, value) in &self.vars {
            analyzer = analyzer.with_var(name, value);
        }
        Ok(analyzer)
    }
}
