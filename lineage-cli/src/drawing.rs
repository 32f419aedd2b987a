//! The options that say how a graph is shown.

use clap::ValueEnum;
use sql_lineage::graph::TooLarge;
use sql_lineage::graph::export::{Detail, Diagram};

use crate::style;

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

/// Says how to draw what is too large.
pub fn with_advice(error: TooLarge) -> anyhow::Error {
    anyhow::anyhow!("{error}; show them with --temporary and --history")
}

/// Prints `diagram` for Mermaid. If that would refuse it, a note says so, with the `advice` of the command.
pub fn print_mermaid(diagram: &Diagram, advice: &str) -> anyhow::Result<()> {
    style::stream(|out| diagram.write_mermaid(out))?;
    if let Some(warning) = diagram.mermaid_warning() {
        style::note(format_args!("{warning}. {advice}"));
    }
    Ok(())
}
