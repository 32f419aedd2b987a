//! The options that say how query logs are read.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use sql_lineage::{LogFormat, LogOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LogArgs {
    /// What every input is that is not named as a script [default: what its name and first lines say]
    #[arg(long, value_name = "FORMAT", value_parser = formats())]
    log_format: Option<LogFormat>,
    /// The field of an export that holds the SQL [default: query, sql, stmt or the like]
    #[arg(long, value_name = "NAME")]
    query_column: Option<String>,
    /// The field that says how often it ran [default: calls, count or the like, if there is one]
    #[arg(long, value_name = "NAME")]
    count_column: Option<String>,
}

impl LogArgs {
    pub fn options(&self) -> LogOptions {
        LogOptions {
            format: self.log_format,
            query_column: self.query_column.clone(),
            count_column: self.count_column.clone(),
        }
    }
}

fn formats() -> impl TypedValueParser<Value = LogFormat> {
    PossibleValuesParser::new(LogFormat::ALL.iter().map(|format| format.as_str()))
        .try_map(|name| name.parse::<LogFormat>())
}
