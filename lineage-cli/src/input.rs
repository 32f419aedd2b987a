//! The options that say what SQL to read, and how.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sql_lineage::{Analyzer, Dialect, Encoding, MemoryCatalog, Session, SqlFile};

use crate::report::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// The dialect of the SQL
    #[arg(short, long, ignore_case = true, value_parser = dialects())]
    pub dialect: Dialect,
    /// DDL that is learned but not reported: a file or a folder. May be repeated
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// A JSON file that lists relations and their columns
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// PostgreSQL's search path [default: public]
    #[arg(long, value_name = "SCHEMAS", value_delimiter = ',')]
    search_path: Vec<String>,
    /// The current database of MySQL or StarRocks
    #[arg(long, value_name = "NAME", conflicts_with = "search_path")]
    database: Option<String>,
    /// The encoding of files that have no BOM
    #[arg(long, value_name = "NAME", default_value = "utf-8")]
    encoding: Encoding,
    /// Read "a" as a name in MySQL, as the mode ANSI_QUOTES does
    #[arg(long)]
    ansi_quotes: bool,
    /// Ignore the case of databases and tables in MySQL or StarRocks
    #[arg(long)]
    lower_case_table_names: bool,
}

impl Input {
    /// A session that has learned the catalog and the schema.
    pub fn session(&self, report: &mut Report) -> Result<Session> {
        let mut session = self.analyzer()?.session();
        session.stream_files(&self.files(&self.schema)?, |statement, text| {
            report.schema_statement(&statement, text);
            anyhow::Ok(())
        })?;
        Ok(session)
    }

    /// The files that `paths` stand for.
    pub fn files(&self, paths: &[PathBuf]) -> Result<Vec<SqlFile>> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(if path == Path::new("-") { vec![SqlFile::stdin()] } else { SqlFile::find(path)? });
        }
        Ok(files.into_iter().map(|file| file.with_encoding(self.encoding)).collect())
    }

    fn analyzer(&self) -> Result<Analyzer> {
        if self.dialect == Dialect::Postgres && self.database.is_some() {
            bail!("--database is for MySQL and StarRocks; PostgreSQL takes --search-path");
        }
        let mut analyzer = Analyzer::new(self.dialect)
            .with_ansi_quotes(self.ansi_quotes)
            .with_lower_case_table_names(self.lower_case_table_names);
        if let Some(path) = &self.catalog {
            analyzer = analyzer.with_catalog(
                read_catalog(path).with_context(|| format!("cannot read the catalog {}", path.display()))?,
            );
        }
        let schemas: Vec<&str> =
            self.search_path.iter().chain(&self.database).map(|schema| schema.trim()).collect();
        Ok(if schemas.is_empty() { analyzer } else { analyzer.with_search_path(schemas) })
    }
}

fn dialects() -> impl TypedValueParser<Value = Dialect> {
    let value = |dialect: &Dialect| {
        clap::builder::PossibleValue::new(dialect.as_str())
            .aliases((*dialect == Dialect::Postgres).then_some("postgresql"))
    };
    PossibleValuesParser::new(Dialect::ALL.iter().map(value)).try_map(|name| name.parse::<Dialect>())
}

fn read_catalog(path: &Path) -> Result<MemoryCatalog> {
    let text = io::read_to_string(Encoding::default().decode(File::open(path)?))?;
    if text.contains(char::REPLACEMENT_CHARACTER) {
        bail!("its encoding is not UTF-8");
    }
    Ok(serde_json::from_str(&text)?)
}
