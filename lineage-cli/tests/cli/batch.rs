use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::run;

#[test]
fn a_bad_line_gets_an_error_and_the_rest_go_on() {
    let requests = [
        r#"{"id": 1, "dialect": "oracle", "sql": ""}"#,
        "not json",
        r#"{"id": "c", "sql": "SELECT 1"}"#,
        r#""LOAD ... hunter2""#,
        r#"{"id": [5], "dialect": "mysql", "sql": "TABLE t", "search_path": ["d"], "catalog": {"relations": [{"name": ["d", "t"], "columns": ["a", "b"], "invisible": ["b"]}]}}"#,
    ];
    let run = run("batch", requests.join("\r\n"));
    let replies: Vec<Value> = run
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let ids: Vec<&Value> = replies.iter().map(|reply| &reply["id"]).collect();
    assert_eq!(json!(ids), json!([1, null, "c", null, [5]]));
    assert!(
        replies[..4].iter().all(|reply| reply["error"].is_string()) && !run.out.contains("hunter2")
    );
    assert_eq!(replies[4]["statements"][0]["columns"], json!(["a"]));
}

#[test]
fn a_reply_comes_before_the_next_request() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lineage"));
    let mut child = command
        .arg("batch")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut requests, mut replies) = (
        child.stdin.take().unwrap(),
        BufReader::new(child.stdout.take().unwrap()).lines(),
    );
    for id in 0..3 {
        writeln!(
            requests,
            r#"{{"id": {id}, "dialect": "postgres", "sql": "SELECT 1"}}"#
        )
        .unwrap();
        assert!(
            replies
                .next()
                .unwrap()
                .unwrap()
                .starts_with(&format!(r#"{{"id":{id},"statements""#))
        );
    }
    drop(requests);
    assert!(child.wait().unwrap().success());
}
