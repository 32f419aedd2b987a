//! Times sql-lineage beside its peers on corpora of `lineage batch` requests.

mod tools;

use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use serde::{Deserialize, Serialize};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The tools take turns for this long, and each keeps its best round.
const BUDGET: Duration = Duration::from_secs(8);

#[derive(Deserialize, Serialize)]
struct Case {
    dialect: String,
    sql: String,
    #[serde(default)]
    search_path: Vec<String>,
    #[serde(default)]
    catalog: Catalog,
}

#[derive(Default, Deserialize, Serialize)]
struct Catalog {
    relations: Vec<Table>,
}

#[derive(Deserialize, Serialize)]
struct Table {
    name: Vec<String>,
    columns: Vec<String>,
}

#[derive(Deserialize)]
struct Timing {
    tool: String,
    seconds: f64,
    failed: usize,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut cases = Vec::new();
    for path in std::env::args().skip(1) {
        for line in std::fs::read_to_string(path)?.lines() {
            cases.push(serde_json::from_str::<Case>(line)?);
        }
    }
    // Giving up is cheap, so only what the peers' parser can read is timed.
    let given = cases.len();
    cases.retain(|case| tools::sqlparser(case)());
    println!(
        "{} of {given} statements, which sqlparser can parse\n",
        cases.len()
    );

    let mut timings = time_rust(&cases);
    let baseline = timings[0].seconds;
    match std::env::var("PYTHON") {
        Ok(python) => timings.extend(time_python(&python, &cases)?),
        Err(_) => eprintln!("PYTHON is not set, so the Python tools are not timed"),
    }
    println!("| tool | CPU µs a statement | × bare parse | failed |\n| --- | ---: | ---: | ---: |");
    for Timing {
        tool,
        seconds,
        failed,
    } in timings
    {
        println!(
            "| {tool} | {:.1} | {:.2} | {failed} |",
            seconds * 1e6 / cases.len() as f64,
            seconds / baseline
        );
    }
    Ok(())
}

fn time_rust(cases: &[Case]) -> Vec<Timing> {
    let jobs = tools::ALL.map(|(_, prepare)| cases.iter().map(prepare).collect::<Vec<_>>());
    let mut timings = tools::ALL.map(|(tool, _)| Timing {
        tool: tool.into(),
        seconds: f64::MAX,
        failed: 0,
    });
    let start = Instant::now();
    while start.elapsed() < BUDGET {
        for (jobs, timing) in jobs.iter().zip(&mut timings) {
            let round = ThreadTime::now();
            timing.failed = jobs.iter().filter(|job| !job()).count();
            timing.seconds = timing.seconds.min(round.elapsed().as_secs_f64());
        }
    }
    timings.into()
}

fn time_python(python: &str, cases: &[Case]) -> Result<Vec<Timing>, Box<dyn Error>> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python_tools.py");
    let mut child = Command::new(python)
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    child
        .stdin
        .take()
        .ok_or("no pipe")?
        .write_all(&serde_json::to_vec(cases)?)?;
    Ok(serde_json::from_slice(&child.wait_with_output()?.stdout)?)
}
