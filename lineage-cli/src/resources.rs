//! The options that say how much of the machine may be used.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use sql_lineage::{Analyzer, Limits};

use crate::config::Config;

#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// How many threads to use, or 0 for all cores
    #[arg(short, long, value_name = "N", default_value_t = 0)]
    pub jobs: usize,
    /// The most bytes in one statement
    #[arg(long, value_name = "N", hide_short_help = true, default_value_t = Limits::default().statement_bytes)]
    max_statement_bytes: usize,
    /// The most tokens in one statement, less the constant rows of an INSERT
    #[arg(long, value_name = "N", hide_short_help = true, default_value_t = Limits::default().tokens)]
    max_tokens: usize,
    /// The most levels of brackets and the like
    #[arg(long, value_name = "N", hide_short_help = true, default_value_t = Limits::default().nesting)]
    max_nesting: usize,
    /// The most tokens in one expression
    #[arg(long, value_name = "N", hide_short_help = true, default_value_t = Limits::default().chain)]
    max_chain: usize,
    /// The most columns, paths and pieces of text in one result
    #[arg(long, value_name = "N", hide_short_help = true, default_value_t = Limits::default().result_size)]
    max_result_size: usize,
}

impl Resources {
    /// Takes from `config` what is not `given` as a flag.
    pub fn configure(&mut self, config: &Config, given: &dyn Fn(&str) -> bool) {
        for (flag, value, configured) in [
            ("jobs", &mut self.jobs, config.jobs),
            (
                "max_statement_bytes",
                &mut self.max_statement_bytes,
                config.max_statement_bytes,
            ),
            ("max_tokens", &mut self.max_tokens, config.max_tokens),
            ("max_nesting", &mut self.max_nesting, config.max_nesting),
            ("max_chain", &mut self.max_chain, config.max_chain),
            (
                "max_result_size",
                &mut self.max_result_size,
                config.max_result_size,
            ),
        ] {
            *value = configured.filter(|_| !given(flag)).unwrap_or(*value);
        }
    }

    pub fn pool(&self) -> Result<ThreadPool, ThreadPoolBuildError> {
        ThreadPoolBuilder::new()
            .num_threads(self.jobs.min(Analyzer::MAX_JOBS))
            .build()
    }

    pub fn limits(&self) -> Limits {
        Limits {
            statement_bytes: self.max_statement_bytes,
            tokens: self.max_tokens,
            nesting: self.max_nesting,
            chain: self.max_chain,
            result_size: self.max_result_size,
        }
    }
}
