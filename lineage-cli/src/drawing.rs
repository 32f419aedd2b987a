//! The options that say how a graph is shown.

use clap::ValueEnum;
use sql_lineage::graph::Graph;
use sql_lineage::graph::export::Detail;

#[derive(clap::Args)]
pub struct Drawing {
    /// What dot and mermaid connect
    #[arg(long, value_enum, default_value_t = By::Column)]
    by: By,
    /// Show temporary tables, which edges otherwise pass through
    #[arg(long)]
    pub temporary: bool,
    /// Show dropped tables, earlier builds of tables, and the server's own tables
    #[arg(long)]
    pub history: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Table,
    Column,
}

impl Drawing {
    pub fn detail(&self) -> Detail {
        match self.by {
            By::Table => Detail::Table,
            By::Column => Detail::Column,
        }
    }
}

/// Fails if listing all the edges of `graph` would take too long.
pub fn check_size(graph: &Graph) -> anyhow::Result<()> {
    let outcome = graph.check_size(Graph::MAX_STEPS);
    outcome.map_err(|error| anyhow::anyhow!("{error}; show them with --temporary and --history"))
}
