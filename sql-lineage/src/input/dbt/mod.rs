//! A dbt project, read from its manifest as one script for each node.

mod catalog;
mod changes;
mod jinja;
mod layout;
mod locate;
mod manifest;
mod names;
mod script;
#[cfg(feature = "sqlite")]
mod stored;
mod tags;

use std::fmt;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dialect_common::lex::Lexical;
use serde::de::DeserializeOwned;

use crate::{Dialect, Encoding, Error, SqlFile};
use catalog::{Catalog, CatalogFile};
pub(crate) use changes::align;
pub use changes::{DbtChanges, DbtNode};
use manifest::{Manifest, Node, Resource};
pub(crate) use script::NodeScript;

/// A dbt project as its `manifest.json` has it, with the `catalog.json` beside that if there is one.
///
/// [`SqlFile::find`] reads one too, and gives its files.
///
/// ```no_run
/// use sql_lineage::{Analyzer, DbtProject, Project};
///
/// let dbt = DbtProject::find("jaffle_shop")?.expect("it is a dbt project");
/// let project = Project::load(&Analyzer::new(dbt.dialect()?), &dbt.files())?;
/// let impact = project.graph().impact(&project.find("customers.email")?, None);
/// # Ok::<(), sql_lineage::Error>(())
/// ```
#[derive(Clone)]
pub struct DbtProject {
    manifest: Arc<Manifest>,
    catalog: Arc<Catalog>,
    /// The folder that the paths of its source files start in.
    root: Arc<PathBuf>,
}

impl DbtProject {
    /// Reads the project whose folder, `target` folder or manifest is at `path`. Any other path gives `None`.
    pub fn find(path: impl AsRef<Path>) -> Result<Option<Self>, Error> {
        let Some(path) = locate::manifest(path.as_ref())? else {
            return Ok(None);
        };
        let manifest: Manifest = read_json(&path, "manifest")?;
        let mut models = (manifest.nodes.values())
            .filter(|node| matches!(node.resource_type, Resource::Model | Resource::Snapshot));
        if !models.any(|node| node.compiled_code.is_some()) {
            return Err(Error::Dbt(format!(
                "{} has no compiled SQL, as after `dbt parse`. Run `dbt docs generate` or `dbt compile`",
                path.display()
            )));
        }
        let beside = path.with_file_name("catalog.json");
        let catalog = match beside.is_file() {
            true => read_json::<CatalogFile>(&beside, "catalog")?.into_catalog(&manifest),
            false => Catalog::new(),
        };
        Ok(Some(Self {
            manifest: manifest.into(),
            catalog: catalog.into(),
            root: locate::root(&path).into(),
        }))
    }

    /// The first project that has a file among `files`.
    pub fn of(files: &[SqlFile]) -> Option<&Self> {
        (files.iter()).find_map(|file| Some(&file.dbt.as_ref()?.project))
    }

    /// Whether [`DbtProject::find`] takes `path` for a project.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        !matches!(locate::manifest(path.as_ref()), Ok(None))
    }

    /// The dialect of its adapter.
    pub fn dialect(&self) -> Result<Dialect, Error> {
        match self.manifest.metadata.adapter_type.as_deref() {
            Some("mysql" | "mysql5" | "mariadb") => Ok(Dialect::MySql),
            Some("postgres" | "alloydb" | "timescaledb") => Ok(Dialect::Postgres),
            Some("starrocks") => Ok(Dialect::StarRocks),
            other => Err(Error::Dbt(format!(
                "the dbt project is compiled for {}, and only postgres, mysql and starrocks are read. \
                 Compile it for one of those, or give the nearest as the dialect",
                other.unwrap_or("an unknown adapter")
            ))),
        }
    }

    /// A script for each model, snapshot, test, analysis, exposure and hook, named after its source file.
    pub fn files(&self) -> Vec<SqlFile> {
        let nodes = self.manifest.in_run_order().into_iter().enumerate();
        nodes
            .filter_map(|(turn, node)| self.script(node, turn))
            .collect()
    }

    /// Fails if it is compiled for another of the dialects.
    pub(crate) fn require_dialect(&self, dialect: Dialect) -> Result<(), Error> {
        match self.dialect() {
            Ok(own) if own != dialect => Err(Error::Dbt(format!(
                "the dbt project is compiled for {own}, but the dialect is {dialect}"
            ))),
            _ => Ok(()),
        }
    }

    /// Each project that has a file among `files`.
    pub(crate) fn all_of(files: &[SqlFile]) -> Vec<&Self> {
        let mut projects: Vec<&Self> = Vec::new();
        for script in files.iter().filter_map(|file| file.dbt.as_ref()) {
            let is_it = |other: &&Self| Arc::ptr_eq(&other.manifest, &script.project.manifest);
            if !projects.iter().any(is_it) {
                projects.push(&script.project);
            }
        }
        projects
    }

    /// The dialect whose quotes and comments its SQL has. Most adapters that are not read have PostgreSQL's.
    fn lexing_dialect(&self) -> Dialect {
        self.dialect().unwrap_or(Dialect::Postgres)
    }

    fn lexical(&self) -> Lexical {
        self.lexing_dialect().implementation().rules().lexical
    }

    fn source_file(&self, node: &Node) -> String {
        let mut path = PathBuf::clone(&self.root);
        let project = self.manifest.metadata.project_name.as_ref();
        if project.is_some_and(|name| *name != node.package_name) {
            path.extend(["dbt_packages", &node.package_name]);
        }
        // A manifest that was made on Windows has its separators.
        let within = node.original_file_path.replace('\\', "/");
        path.push(within.trim_start_matches("./"));
        path.to_string_lossy().into()
    }
}

impl fmt::Debug for DbtProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DbtProject")
            .field("name", &self.manifest.metadata.project_name)
            .finish_non_exhaustive()
    }
}

fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, Error> {
    let text =
        File::open(path).and_then(|file| io::read_to_string(Encoding::default().decode(file)));
    let text = text.map_err(|reason| Error::Read {
        path: path.display().to_string(),
        reason,
    })?;
    serde_json::from_str(&text)
        .map_err(|reason| Error::Dbt(format!("{} is not a dbt {what}: {reason}", path.display())))
}
