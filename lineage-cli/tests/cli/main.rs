//! The `lineage` command, run as users run it.

mod analyze;
mod batch;
mod ci;
mod dbt;
mod differences;
#[cfg(unix)]
mod docs;
mod dumps;
mod exports;
mod histories;
mod literals;
mod logs;
mod mariadb;
mod questions;
mod reach;
mod schema;
mod server_logs;
mod servers;
mod settings;
mod stored;
mod tags;
mod usage;

use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }
}

/// Runs `lineage` in `folder`, with the words of `args` and with `input` on standard input.
fn run_in(folder: impl AsRef<Path>, args: &str, input: impl Into<Vec<u8>>) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lineage"));
    let output = command
        .current_dir(folder.as_ref())
        .env_remove("COLUMNS")
        .args(args.split_whitespace())
        .write_stdin(input)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn run(args: &str, input: impl Into<Vec<u8>>) -> Run {
    run_in(ROOT, args, input)
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}
