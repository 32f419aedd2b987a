//! The options, as they apply to a stored graph.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sql_lineage::{DbtProject, FileBatch, Literals, Sources, StoredGraph};

use super::{Options, Paths};

impl Options {
    /// The stored graph at `path`, for a question.
    pub fn open_graph(&self, path: &Path) -> Result<StoredGraph> {
        let graph = StoredGraph::open(path)?;
        let analyzer = graph.analyzer()?;
        if self
            .dialect
            .is_some_and(|given| given != analyzer.dialect())
        {
            bail!(
                "{} is in the dialect {}",
                path.display(),
                analyzer.dialect()
            );
        }
        if self.literals != Literals::Auto && self.literals != analyzer.literals() {
            bail!(
                "{} was made with another --literals, which holds for every question",
                path.display()
            );
        }
        Ok(graph)
    }

    /// The stored graph at `path`, with these options. One that exists knows its dialect.
    pub fn open_or_create_graph(&self, path: &Path) -> Result<StoredGraph> {
        let mut dialect = self.dialect;
        if dialect.is_none() && self.dbt.get().is_none() && path.exists() {
            dialect = Some(StoredGraph::open(path)?.analyzer()?.dialect());
        }
        let analyzer = self.open_as(dialect, Vec::new())?.analyzer;
        Ok(StoredGraph::open_or_create(path, &analyzer)?)
    }

    /// The files of `--schema` and of `paths`, to add to a stored graph.
    pub fn batch(&self, paths: &[PathBuf]) -> Result<FileBatch> {
        let Sources { schema, files } = self.sources(paths, None)?;
        let all = self.or_default(paths).iter().chain(&self.schema);
        let folders = all.filter(|path| path.is_dir() && !DbtProject::is_at(path));
        Ok(FileBatch {
            files,
            history: schema,
            whole_folders: folders.cloned().collect(),
        })
    }
}

impl Paths {
    /// The graph of `--graph`, if that is given.
    pub fn stored(&self) -> Result<Option<StoredGraph>> {
        match (&self.graph, &self.paths[..]) {
            (None, _) => Ok(None),
            (Some(path), []) => self.options.open_graph(path).map(Some),
            (Some(_), [path, ..]) => bail!(
                "--graph takes the place of PATH. Add {} to it with `lineage index`",
                path.display()
            ),
        }
    }
}
