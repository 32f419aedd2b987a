//! `lineage incremental`.

use std::io::{self, Write};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sql_lineage::graph::{Dependency, Incremental, Model};
use sql_lineage::{Printable, Quoted, RefreshClass, Status};

use crate::drawing::print_mermaid;
use crate::input::Paths;
use crate::style::{self, ERROR, FAINT, HEADING, SOURCE, WARNING, counted};
use crate::{Verdict, text};

#[derive(clap::Args)]
pub struct IncrementalArgs {
    /// Exit 1 unless every model has this class or a better one, down to the base tables
    #[arg(long, value_name = "CLASS", value_parser = classes())]
    require: Option<RefreshClass>,
    /// Exit 1 if a model is not deterministic
    #[arg(long)]
    deny_nondeterminism: bool,
    /// What to print
    #[arg(short, long, value_enum, default_value_t = GraphFormat::Text)]
    format: GraphFormat,
    /// Show temporary tables as models of their own
    #[arg(long)]
    temporary: bool,
    /// Show dropped tables too
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    pub project: Paths,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GraphFormat {
    Text,
    Json,
    Dot,
    Mermaid,
}

pub fn run(args: &IncrementalArgs) -> Result<Verdict> {
    let project = args
        .project
        .project_with(|analyzer| analyzer.with_refresh(true))?
        .with_temporary(args.temporary)
        .with_history(args.history);
    let answer = project.graph().incremental();
    match args.format {
        GraphFormat::Text => style::show(|out| write_models(out, &answer))?,
        GraphFormat::Json => style::print_json(&answer)?,
        GraphFormat::Dot => style::stream(|out| answer.diagram().write_dot(out))?,
        GraphFormat::Mermaid => print_mermaid(&answer.diagram(), "See --format dot")?,
    }
    let faults = faults(args, &answer);
    for fault in &faults {
        anstream::eprintln!("{}: {fault}", ERROR.paint("error"));
    }
    Ok(Verdict::failing_if(!faults.is_empty()))
}

/// Why the project does not pass the gates that `args` ask for.
fn faults(args: &IncrementalArgs, answer: &Incremental) -> Vec<String> {
    let mut faults = Vec::new();
    for model in &answer.models {
        if let Some(required) = args.require.filter(|&required| model.class() > required) {
            faults.push(format!(
                "{} is {}, and {required} is required",
                model.relation,
                model.class()
            ));
        }
        if args.deny_nondeterminism && !model.nondeterminism.is_empty() {
            faults.push(format!("{} is not deterministic", model.relation));
        }
    }
    let unread = answer
        .caveats
        .iter()
        .filter(|caveat| caveat.status == Status::Failed);
    faults.extend(unread.map(|caveat| format!("{} could not be read", caveat.site)));
    faults
}

fn classes() -> impl TypedValueParser<Value = RefreshClass> {
    let named = |name: String| {
        RefreshClass::ALL
            .iter()
            .copied()
            .find(|class| class.as_str() == name)
            .ok_or("no such class")
    };
    PossibleValuesParser::new(RefreshClass::ALL.iter().map(|class| class.as_str())).try_map(named)
}

fn write_models(out: &mut dyn Write, answer: &Incremental) -> io::Result<()> {
    for model in &answer.models {
        write_model(out, model)?;
    }
    let count = |class| {
        answer
            .models
            .iter()
            .filter(|model| model.class() == class)
            .count()
    };
    let classes: Vec<String> = RefreshClass::ALL
        .iter()
        .map(|&class| format!("{} {class}", count(class)))
        .collect();
    let hazards = answer
        .models
        .iter()
        .filter(|model| !model.nondeterminism.is_empty())
        .count();
    writeln!(
        out,
        "{}, by their weakest input: {}; {hazards} not deterministic",
        counted(answer.models.len(), "model"),
        classes.join(", ")
    )?;
    text::caveats(out, &answer.caveats)
}

fn write_model(out: &mut dyn Write, model: &Model) -> io::Result<()> {
    writeln!(
        out,
        "{}  {}",
        HEADING.paint(model.relation),
        FAINT.paint(model.site)
    )?;
    let width = model
        .inputs
        .iter()
        .chain(&model.bases)
        .map(|input| input.relation.to_string().chars().count())
        .max()
        .unwrap_or(0);
    for input in &model.inputs {
        write_dependency(out, input, width)?;
    }
    if let Some(input) = model.inputs.iter().find(|input| !input.merge.is_empty()) {
        let columns: Vec<String> = input
            .merge
            .iter()
            .map(|column| format!("{}: {}", Quoted(&column.column), column.function))
            .collect();
        let replay = if input.merge.iter().all(|column| column.idempotent) {
            "may"
        } else {
            "must not"
        };
        writeln!(
            out,
            "  merges by {}; a batch {replay} be replayed",
            columns.join(", ")
        )?;
    }
    for hazard in &model.nondeterminism {
        writeln!(
            out,
            "  {} {} {}",
            WARNING.paint("not deterministic:"),
            Printable(&hazard.message),
            FAINT.paint(format_args!("(line {})", hazard.span.line))
        )?;
    }
    let inputs = model
        .inputs
        .iter()
        .map(|input| (input.relation, input.class));
    let bases = model.bases.iter().map(|base| (base.relation, base.class));
    if !inputs.eq(bases) {
        writeln!(out, "  {}", FAINT.paint("from the base tables:"))?;
        for base in &model.bases {
            write_dependency(out, base, width)?;
        }
    }
    writeln!(out)
}

fn write_dependency(out: &mut dyn Write, input: &Dependency, width: usize) -> io::Result<()> {
    let colour = if input.class == RefreshClass::Recompute {
        ERROR
    } else {
        SOURCE
    };
    let mut reasons = input.reasons.iter().map(|reason| Printable(reason));
    let first = format!(
        "{:width$}  {}",
        input.relation.to_string(),
        reasons.next().unwrap_or(Printable(""))
    );
    writeln!(
        out,
        "  {:9}  {}",
        colour.paint(input.class),
        first.trim_end()
    )?;
    for reason in reasons {
        writeln!(out, "  {:9}  {:width$}  {reason}", "", "")?;
    }
    Ok(())
}
