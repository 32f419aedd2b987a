//! The options that say what SQL to read, and how.

mod stored;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use sql_lineage::graph::TagPolicy;
use sql_lineage::{
    Analyzer, Database, DbtProject, Dialect, Encoding, Literals, LogOptions, MemoryCatalog,
    Printable, Project, ProjectLoader, Session, Sources, SqlFile, Status,
};

use crate::config::{Config, Exclusions, Pattern};
use crate::logs::LogArgs;
use crate::report::Report;
use crate::resources::Resources;
use crate::style;

/// The options that a stored graph has its own values for.
pub const NOT_WITH_GRAPH: [&str; 7] = [
    "catalog",
    "db",
    "search_path",
    "database",
    "ansi_quotes",
    "lower_case_table_names",
    "vars",
];

const NO_PATH: &str = "no PATH is given. Name the project's SQL, or set `paths` in lineage.toml";

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Options {
    /// The dialect of the SQL [default: that of a dbt project or of --db]
    #[arg(short, long, ignore_case = true, value_parser = dialects())]
    dialect: Option<Dialect>,
    /// DDL or migrations that have run, whose statements are not printed: a file or a folder. May be repeated
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// A JSON file that lists relations, their columns and optionally their types
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// A postgres:// or mysql:// server to read the schema from. psql's settings and MYSQL_PWD apply
    #[arg(long, value_name = "URL", conflicts_with = "catalog")]
    db: Option<String>,
    /// PostgreSQL's search path [default: public]
    #[arg(long, value_name = "SCHEMAS", value_delimiter = ',')]
    search_path: Vec<String>,
    /// The current database. In PostgreSQL, only the names of other databases' tables keep a third part
    #[arg(long, value_name = "NAME")]
    database: Option<String>,
    /// The encoding of files that have no BOM
    #[arg(long, value_name = "NAME", default_value = "utf-8")]
    pub encoding: Encoding,
    /// Read "a" as a name in MySQL, as the mode ANSI_QUOTES does
    #[arg(long)]
    ansi_quotes: bool,
    /// Ignore the case of databases and tables in MySQL or StarRocks
    #[arg(long)]
    lower_case_table_names: bool,
    /// The value of the templates ${NAME} and {{ NAME }}, and of psql's :NAME. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = name_and_value)]
    vars: Vec<(String, String)>,
    /// Whether results show literals: keep, mask, or auto, which masks those of logs and the strings in OpenLineage
    #[arg(long, value_name = "HOW", default_value = "auto")]
    literals: Literals,
    /// Leave out the files and folders that match this glob. May be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Pattern>,
    /// The file that holds the project's options [default: the nearest lineage.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no lineage.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
    /// What stands for the project when no PATH is given.
    #[arg(skip)]
    default_paths: Vec<PathBuf>,
    /// Which files of a folder are logs though no format is given. In a project, a `.csv` is more likely data.
    #[arg(skip)]
    pub log_extensions: &'static [&'static str],
    #[arg(skip)]
    exclusions: Exclusions,
    /// The tags and rules of `lineage.toml`.
    #[arg(skip)]
    pub policy: TagPolicy,
    /// The first dbt project among the files that were found.
    #[arg(skip)]
    dbt: OnceLock<DbtProject>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    pub resources: Resources,
}

/// The project that a question is about.
#[derive(clap::Args)]
pub struct Paths {
    /// SQL files, folders of them, a dbt project, query logs, or - for standard input. With --db or a lineage.toml, there need be none
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Ask a graph that `lineage index` has stored, in the place of PATH
    #[arg(long, value_name = "FILE", conflicts_with_all = NOT_WITH_GRAPH, conflicts_with = "schema")]
    pub graph: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

/// The options, with the catalog or the server read.
pub struct OpenInput<'a> {
    options: &'a Options,
    pub analyzer: Analyzer,
    pub server: Option<Database>,
    pub schema: Vec<SqlFile>,
}

impl Options {
    /// Takes from `lineage.toml` the options that are not `given` as flags.
    ///
    /// `--db` stands in for its `catalog`, and for its `schema` too, unless that `is_history_needed`.
    pub fn configure(
        &mut self,
        given: &dyn Fn(&str) -> bool,
        is_history_needed: bool,
    ) -> Result<()> {
        let path = self.config.clone().or_else(Config::find);
        let config = match path.filter(|_| !self.no_config) {
            Some(path) => Config::read(&path)?,
            None => Config::default(),
        };
        self.resources.configure(&config, given);
        self.exclusions = match given("exclude") {
            true => Exclusions::new(&self.exclude, Path::new(""))?,
            false => Exclusions::new(&config.exclude, &config.folder)?,
        };
        self.default_paths = config.paths;
        self.policy = TagPolicy {
            tags: config.tags,
            rules: config.rules,
        };
        self.dialect = self.dialect.or(config.dialect);
        self.database = self.database.take().or(config.database);
        self.ansi_quotes |= config.ansi_quotes;
        self.lower_case_table_names |= config.lower_case_table_names;
        if !given("schema") && (self.db.is_none() || is_history_needed) {
            self.schema = config.schema;
        }
        if !given("catalog") && self.db.is_none() {
            self.catalog = config.catalog;
        }
        if !given("search_path") {
            self.search_path = config.search_path;
        }
        // A flag comes later, and so wins.
        self.vars.splice(..0, config.vars);
        if !given("literals") {
            self.literals = config.literals.unwrap_or_default();
        }
        if !given("encoding") {
            self.encoding = config.encoding.unwrap_or_default();
        }
        if self.default_paths.is_empty() && Path::new("dbt_project.yml").is_file() {
            self.default_paths.push(".".into());
        }
        Ok(())
    }

    pub fn has_server(&self) -> bool {
        self.db.is_some()
    }

    pub fn open(&self) -> Result<OpenInput<'_>> {
        self.open_with(self.files(&self.schema)?)
    }

    /// As `open`, with these files for `--schema`.
    pub fn open_with(&self, schema: Vec<SqlFile>) -> Result<OpenInput<'_>> {
        self.open_as(self.dialect, schema)
    }

    fn open_as(&self, dialect: Option<Dialect>, schema: Vec<SqlFile>) -> Result<OpenInput<'_>> {
        let server = self.db.as_deref().map(Database::read).transpose()?;
        let dialect = match (dialect, self.dbt.get()) {
            (None, Some(project)) => Some(project.dialect()?),
            (given, _) => given,
        };
        let mut analyzer = match (&server, dialect) {
            (Some(server), None) => server.analyzer(),
            (Some(server), Some(dialect))
                if (dialect == Dialect::Postgres)
                    == (server.analyzer().dialect() == Dialect::Postgres) =>
            {
                server.analyzer_for(dialect)
            }
            (None, Some(dialect)) => Analyzer::new(dialect),
            (None, None) => bail!(
                "no dialect is given. Use --dialect postgres, mysql or starrocks, or set `dialect` in lineage.toml"
            ),
            _ => bail!("--dialect is not that of the server in --db"),
        };
        analyzer = analyzer
            .with_ansi_quotes(self.ansi_quotes)
            .with_literals(self.literals)
            .with_limits(self.resources.limits())
            .with_jobs(self.resources.jobs);
        for (name, value) in &self.vars {
            analyzer = analyzer.with_var(name, value);
        }
        if self.lower_case_table_names {
            analyzer = analyzer.with_lower_case_table_names(true);
        }
        if let Some(path) = &self.catalog {
            analyzer = analyzer.with_catalog(
                read_catalog(path)
                    .with_context(|| format!("cannot read the catalog {}", path.display()))?,
            );
        }
        if let Some(database) = &self.database {
            analyzer = analyzer.with_database(database);
        }
        if !self.search_path.is_empty() {
            // The server shows its own as `"$user", public`.
            let schemas = self
                .search_path
                .iter()
                .map(|schema| schema.trim().trim_matches('"'));
            analyzer = analyzer.with_search_path(schemas.filter(|schema| !schema.is_empty()));
        }
        if self.catalog.is_some() {
            analyzer.validate_catalog()?;
        }
        Ok(OpenInput {
            options: self,
            analyzer,
            server,
            schema,
        })
    }

    /// The files that `paths` stand for.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Vec<SqlFile>> {
        let files = self.files_at(paths, None)?;
        if let all @ [first, ..] = &SqlFile::left_out(&files)[..] {
            style::note(format_args!(
                "left out {} that migrating does not run, such as {}",
                style::counted(all.len(), "file"),
                Printable(first.name())
            ));
        }
        Ok(files)
    }

    /// The files of `--schema` and of `paths`, in the working tree or at a `revision`.
    pub fn sources(&self, paths: &[PathBuf], revision: Option<&str>) -> Result<Sources> {
        let paths = self.or_default(paths);
        if paths.is_empty() && self.schema.is_empty() && self.db.is_none() {
            bail!(NO_PATH);
        }
        let find = |paths| match revision {
            Some(_) => self.files_at(paths, revision),
            None => self.files(paths),
        };
        Ok(Sources {
            schema: find(&self.schema)?,
            files: find(paths)?,
        })
    }

    fn or_default<'a>(&'a self, paths: &'a [PathBuf]) -> &'a [PathBuf] {
        if paths.is_empty() {
            &self.default_paths
        } else {
            paths
        }
    }

    fn files_at(&self, paths: &[PathBuf], revision: Option<&str>) -> Result<Vec<SqlFile>> {
        let mut files = Vec::new();
        for path in paths {
            // --log-format is about PATH, and leaves a script that is given to --schema one.
            let logs = match self.schema.contains(path) {
                true => LogOptions::default(),
                false => self.logs.options(),
            };
            let extensions = match logs.format {
                Some(format) => format.extensions(),
                None if self.schema.contains(path) => &[],
                None => self.log_extensions,
            };
            let mut found = match (path == Path::new("-"), revision) {
                (true, None) => vec![SqlFile::stdin()],
                (true, Some(_)) => bail!("git has no version of standard input"),
                (false, None) => SqlFile::find_with(path, extensions)?,
                (false, Some(revision)) => SqlFile::find_at(path, revision)?,
            };
            if let Some(project) = DbtProject::of(&found) {
                self.dbt.get_or_init(|| project.clone());
            }
            // A file that is named is read, whatever is excluded.
            found.retain(|file| !path.is_dir() || !self.exclusions.has(file.path()));
            if found.is_empty() && revision.is_none() {
                bail!("every SQL file in {} is excluded", path.display());
            }
            files.extend(
                found
                    .into_iter()
                    .map(|file| file.with_encoding(self.encoding).with_log_options(&logs)),
            );
        }
        Ok(files)
    }
}

impl Paths {
    pub fn files(&self) -> Result<Vec<SqlFile>> {
        let paths = self.options.or_default(&self.paths);
        if paths.is_empty() && self.options.schema.is_empty() && !self.options.has_server() {
            bail!(NO_PATH);
        }
        self.options.files(paths)
    }

    /// The whole project. Its gaps are for the answer to tell.
    pub fn project(&self) -> Result<Project> {
        self.project_with(|analyzer| analyzer)
    }

    /// As `project`, with settings that the question needs. A stored graph has them all.
    pub fn project_with(&self, settings: impl FnOnce(Analyzer) -> Analyzer) -> Result<Project> {
        if let Some(graph) = self.stored()? {
            return Ok(graph.project()?);
        }
        let files = self.files()?;
        let mut input = self.options.open()?;
        input.analyzer = settings(input.analyzer);
        input.project(&files)
    }
}

impl OpenInput<'_> {
    pub fn with_refresh(self) -> Self {
        Self {
            analyzer: self.analyzer.with_refresh(true),
            ..self
        }
    }

    /// The name of the database, if one is known.
    pub fn database(&self) -> Option<&str> {
        self.options
            .database
            .as_deref()
            .or(self.server.as_ref().and_then(Database::name))
    }

    /// A session that has learned the schema.
    pub fn session(&self, report: &mut Report) -> Result<Session> {
        let mut session = self.analyzer.session();
        session.stream_files(&self.schema, |statement, text| {
            report.failure(&statement, text);
            anyhow::Ok(())
        })?;
        Ok(session)
    }

    /// `files` or, if there are none, what the server defines.
    pub fn or_server<'f>(&'f self, files: &'f [SqlFile]) -> &'f [SqlFile] {
        self.server
            .as_ref()
            .filter(|_| files.is_empty())
            .map_or(files, Database::definitions)
    }

    /// The graph of the server's views, the schema and `files`. A view breaks wherever it was defined.
    pub fn project(&self, files: &[SqlFile]) -> Result<Project> {
        let mut loader = ProjectLoader::new(&self.analyzer);
        // Only progress is shown, since each answer lists the gaps that matter to it.
        let report = Report::new();
        for history in [self.or_server(&[]), &self.schema] {
            loader.add_history_with(history, report.noter(&[]), drop)?;
        }
        loader.add_with(files, report.noter(&[]), drop)?;
        Ok(loader.finish())
    }

    /// The graph of `files` alone, with all their diagnostics reported.
    pub fn own_project(&self, files: &[SqlFile], report: &mut Report) -> Result<Project> {
        let mut loader = ProjectLoader::from(self.session(report)?);
        let noter = report.noter(&[Status::Failed, Status::Partial]);
        loader.add_with(self.or_server(files), noter, |entry| {
            report.add_entry(&entry)
        })?;
        Ok(loader.finish())
    }
}

fn name_and_value(text: &str) -> Result<(String, String)> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => bail!("write it as NAME=VALUE"),
    }
}

fn dialects() -> impl TypedValueParser<Value = Dialect> {
    let value = |dialect: &Dialect| {
        PossibleValue::new(dialect.as_str())
            .aliases((*dialect == Dialect::Postgres).then_some("postgresql"))
    };
    PossibleValuesParser::new(Dialect::ALL.iter().map(value))
        .try_map(|name| name.parse::<Dialect>())
}

/// A file, or for `-` standard input.
pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    })
}

/// The lines of `text` that are not blank, each with its number.
pub fn numbered_lines(text: impl Read) -> impl Iterator<Item = (u64, io::Result<String>)> {
    (1..)
        .zip(BufReader::new(text).lines())
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
}

/// JSON that holds names, in which a byte that did not decode would make a wrong one.
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        bail!("its encoding is not UTF-8");
    }
    Ok(serde_json::from_str(text)?)
}

fn read_catalog(path: &Path) -> Result<MemoryCatalog> {
    from_json(&io::read_to_string(
        Encoding::default().decode(File::open(path)?),
    )?)
}
