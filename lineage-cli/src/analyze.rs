//! `lineage analyze`.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::ValueEnum;
use sql_lineage::graph::Graph;
use sql_lineage::graph::export::OpenLineage;
use sql_lineage::{Database, FORMAT_VERSION, Project, SqlFile, Statement, Status, StoredGraph};

use crate::drawing::{Drawing, print_mermaid, with_advice};
use crate::input::{OpenInput, Paths};
use crate::report::{Report, ReportEntry};
use crate::{Verdict, style, text};

#[derive(clap::Args)]
pub struct AnalyzeArgs {
    /// What to print
    #[arg(short, long, value_enum, default_value_t = AnalyzeFormat::Text)]
    format: AnalyzeFormat,
    /// Exit 1 if a statement is only partly analysed, too
    #[arg(long)]
    strict: bool,
    /// Give each statement of json and jsonl its refresh classes
    #[arg(long)]
    refresh: bool,
    /// OpenLineage's name for the server, such as postgres://db.example.com:5432 [default: that of --db, or localhost]
    #[arg(long, value_name = "URI")]
    namespace: Option<String>,
    #[command(flatten)]
    drawing: Drawing,
    #[command(flatten)]
    pub project: Paths,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum AnalyzeFormat {
    /// For people
    Text,
    /// One JSON document
    Json,
    /// One JSON statement a line
    Jsonl,
    /// One OpenLineage event a line
    Openlineage,
    /// A drawing for Graphviz
    Dot,
    /// A drawing for Mermaid
    Mermaid,
    /// A page to explore, which works offline
    Html,
}

pub fn run(args: &AnalyzeArgs) -> Result<Verdict> {
    if let Some(graph) = args.project.stored()? {
        return export_stored(args, &graph);
    }
    let mut report = Report::new();
    let files = args.project.files()?;
    if files.is_empty() && !args.project.options.has_server() {
        anyhow::bail!("no PATH is given, and the statements of --schema are not printed");
    }
    let mut input = args.project.options.open()?;
    if args.refresh || args.format == AnalyzeFormat::Html {
        input = input.with_refresh();
    }
    input.analyzer = input.analyzer.with_text(matches!(
        args.format,
        AnalyzeFormat::Openlineage | AnalyzeFormat::Html
    ));
    match args.format {
        AnalyzeFormat::Text | AnalyzeFormat::Json | AnalyzeFormat::Jsonl => {
            style::unless_closed(print_statements(args.format, &input, &files, &mut report))?
        }
        _ => {
            let project = input.own_project(&files, &mut report)?;
            report.end_progress();
            let server = input.server.as_ref().map(Database::server);
            let server = server.unwrap_or_else(|| input.analyzer.dialect().local_server().into());
            export(args, project, openlineage(args, server, input.database()))?
        }
    }
    let has_failed = report.count_of(Status::Failed) > 0;
    let has_gap = report.count_of(Status::Partial) > 0 || report.has_unprinted_failure;
    Ok(Verdict::failing_if(has_failed || (args.strict && has_gap)))
}

/// Prints each statement as it is analysed.
fn print_statements(
    format: AnalyzeFormat,
    input: &OpenInput,
    files: &[SqlFile],
    report: &mut Report,
) -> Result<()> {
    let mut session = input.session(report)?;
    if io::stdout().is_terminal() {
        report.end_progress();
    }
    let mut out: Box<dyn Write> = if format == AnalyzeFormat::Text {
        Box::new(style::for_people())
    } else {
        Box::new(style::for_programs())
    };
    if format == AnalyzeFormat::Json {
        write!(
            out,
            "{{\"format_version\":{FORMAT_VERSION},\"statements\":["
        )?;
    }
    let render = |statement: Statement, sql: &str| {
        let mut bytes = Vec::with_capacity(256 * (1 + statement.edges.len()));
        match format {
            AnalyzeFormat::Text => text::statement(&mut bytes, &statement)?,
            _ => serde_json::to_writer(&mut bytes, &statement)?,
        }
        io::Result::Ok((bytes, ReportEntry::of(&statement, sql)))
    };
    let mut separator = "\n";
    session.stream_files_with(input.or_server(files), render, |rendered| {
        let (bytes, entry) = rendered?;
        if format == AnalyzeFormat::Json {
            out.write_all(separator.as_bytes())?;
            separator = ",\n";
        }
        out.write_all(&bytes)?;
        if format == AnalyzeFormat::Jsonl {
            out.write_all(b"\n")?;
        }
        // On a terminal, a diagnostic follows the statement that it is about.
        if format == AnalyzeFormat::Text && entry.has_diagnostics() {
            out.flush()?;
        }
        report.add_entry(&entry);
        anyhow::Ok(())
    })?;
    match format {
        AnalyzeFormat::Text => writeln!(out, "{}", report.summary())?,
        AnalyzeFormat::Json => writeln!(out, "\n]}}")?,
        _ => {}
    }
    Ok(out.flush()?)
}

fn export_stored(args: &AnalyzeArgs, graph: &StoredGraph) -> Result<Verdict> {
    if matches!(
        args.format,
        AnalyzeFormat::Text | AnalyzeFormat::Json | AnalyzeFormat::Jsonl
    ) {
        anyhow::bail!(
            "--graph needs --format dot, mermaid, html or openlineage. `lineage index --list` prints its statements"
        );
    } else if args.strict {
        anyhow::bail!("--strict needs the SQL files, and not --graph");
    }
    let server = graph.analyzer()?.dialect().local_server().into();
    export(args, graph.project()?, openlineage(args, server, None))?;
    Ok(Verdict::Pass)
}

fn export(args: &AnalyzeArgs, project: Project, settings: OpenLineage) -> Result<()> {
    let project = project
        .with_temporary(args.drawing.temporary)
        .with_history(args.drawing.history);
    let graph = project.graph();
    graph.check_size(Graph::MAX_STEPS).map_err(with_advice)?;
    if args.format == AnalyzeFormat::Mermaid {
        let advice = "See --by, --format dot or html, and `lineage impact NAME --format mermaid`";
        return print_mermaid(&graph.diagram(args.drawing.detail()), advice);
    }
    style::stream(|mut out| match args.format {
        AnalyzeFormat::Dot => graph.diagram(args.drawing.detail()).write_dot(out),
        AnalyzeFormat::Html => project.write_html(&args.project.options.policy, out),
        _ => {
            let mut events = project.openlineage_events(&settings);
            events.try_for_each(|event| style::json_line(&mut out, &event))
        }
    })
}

fn openlineage(args: &AnalyzeArgs, server: String, database: Option<&str>) -> OpenLineage {
    let fixed_time = std::env::var("SOURCE_DATE_EPOCH")
        .ok()
        .and_then(|seconds| seconds.parse::<u32>().ok());
    OpenLineage {
        namespace: args.namespace.clone().unwrap_or(server),
        database: database.map(Into::into),
        time: fixed_time.map_or_else(SystemTime::now, |seconds| {
            SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into())
        }),
    }
}
