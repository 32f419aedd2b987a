//! The examples of README.md and docs/*.md, run as a reader would run them.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines under it are what it prints on
//! standard output and standard error. A command goes on in the next line if it ends with `\` or `|`. In the output,
//! a line of `...` stands for any number of lines, and a JSON object may be laid out freely.
//!
//! A page's commands run one after the other in one shell, so `cd` and `echo $?` work. The shell starts in a fresh
//! copy of `examples/` and `fixtures/`. An example that cannot run there, since it needs a server or another program,
//! belongs in an `sh` block.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

use crate::ROOT;

/// The shell prints this after each command, so that their outputs can be told apart.
const SEPARATOR: &str = "@@ end of output @@";

struct Example {
    line: usize,
    command: String,
    shown: String,
}

fn examples_of(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let mut lines = (1..).zip(page.lines());
    while let Some((start, fence)) = lines.next() {
        if !fence.contains("```console") {
            continue;
        }
        assert_eq!(fence, "```console", "line {start}: a fence stands alone");
        let earlier = examples.len();
        for (line, text) in lines.by_ref().take_while(|(_, text)| *text != "```") {
            if let Some(command) = text.strip_prefix("$ ") {
                examples.push(Example {
                    line,
                    command: command.to_owned(),
                    shown: String::new(),
                });
                continue;
            }
            let Some(example) = examples[earlier..].last_mut() else {
                panic!("line {line}: a console block starts with a command, and not with `{text}`");
            };
            if example.command.ends_with(['\\', '|']) {
                example.command += &format!("\n{text}");
            } else {
                example.shown += &format!("{text}\n");
            }
        }
    }
    examples
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// Runs the commands in one shell, and gives what each printed.
fn outputs_of(examples: &[Example]) -> Vec<String> {
    let clone = TempDir::new().unwrap();
    for name in ["examples", "fixtures"] {
        copy_folder(&Path::new(ROOT).join(name), &clone.path().join(name));
    }
    // The paths in annotations start at the top of the repository.
    fs::create_dir(clone.path().join(".git")).unwrap();

    let mut script = String::from("exec 2>&1\n");
    for Example { command, .. } in examples {
        // The last `exit` hands the command's status on to an `echo $?` that follows it.
        script += &format!("{command}\nstatus=$?; printf '{SEPARATOR}'; (exit $status)\n");
    }
    let built = Path::new(env!("CARGO_BIN_EXE_lineage")).parent().unwrap();
    let output = Command::new("sh")
        .args(["-c", &script])
        .current_dir(clone.path())
        .env_clear()
        .env("PATH", format!("{}:{}", built.display(), env!("PATH")))
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let stopped = printed.matches(SEPARATOR).count() != examples.len();
    assert!(!stopped, "the shell stopped early:\n{printed}");
    let outputs = printed.split_terminator(SEPARATOR);
    outputs.map(str::to_owned).collect()
}

fn agrees(shown: &str, printed: &str) -> bool {
    if let Ok(object @ Value::Object(_)) = serde_json::from_str(shown) {
        return serde_json::from_str::<Value>(printed).is_ok_and(|printed| printed == object);
    }
    let shown: Vec<&str> = shown.lines().collect();
    let printed: Vec<&str> = printed.lines().collect();
    lines_agree(&shown, &printed)
}

fn lines_agree(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["...", rest @ ..] => (0..=printed.len()).any(|from| lines_agree(rest, &printed[from..])),
        [line, rest @ ..] => printed.first() == Some(line) && lines_agree(rest, &printed[1..]),
    }
}

/// A report for each example that prints something other than what the page shows.
fn faults_of(name: &str, page: &str) -> Vec<String> {
    let examples = examples_of(page);
    let mut faults = Vec::new();
    for (example, printed) in examples.iter().zip(outputs_of(&examples)) {
        if !agrees(&example.shown, &printed) {
            faults.push(format!(
                "{name}:{}\n$ {}\n--- the page shows\n{}--- the command prints\n{printed}",
                example.line, example.command, example.shown
            ));
        }
    }
    faults
}

#[test]
fn each_example_prints_what_its_page_shows() {
    let root = Path::new(ROOT);
    let mut names = vec![String::from("README.md")];
    for entry in fs::read_dir(root.join("docs")).unwrap() {
        names.push(format!("docs/{}", entry.unwrap().file_name().display()));
    }
    names.retain(|name| name.ends_with(".md"));
    names.sort();

    let mut count = 0;
    let mut faults = Vec::new();
    for name in &names {
        let page = fs::read_to_string(root.join(name)).unwrap();
        count += examples_of(&page).len();
        faults.extend(faults_of(name, &page));
    }
    assert!(count > 0, "no example was found");
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn only_what_a_command_prints_passes_for_its_output() {
    let passes = |block: &str| faults_of("", &format!("```console\n{block}\n```")).is_empty();
    assert!(passes(
        "$ seq 4 |\n  tail -n 3\n2\n...\n$ false\n$ echo $?\n1"
    ));
    assert!(passes("$ echo '{\"a\":[1,2]}'\n{\n  \"a\": [1, 2]\n}"));
    for block in [
        "$ seq 2\n1",
        "$ seq 2\n1\n2\n3",
        "$ seq 3\n...\n2",
        "$ echo warning >&2",
        "$ echo '{\"a\":1,\"b\":2}'\n{\"a\": 1}",
    ] {
        assert!(!passes(block), "{block}");
    }
}
