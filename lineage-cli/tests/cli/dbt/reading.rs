//! How a dbt project is read, and the answers about one version of it.

use serde_json::{Value, json};

use super::{Target, assert_has};
use crate::{ROOT, Run, folder, run, run_in};

#[test]
fn a_project_is_read_from_its_folder_its_target_or_its_manifest() {
    let whole = run("analyze --strict fixtures/dbt", "");
    assert_eq!(whole.code, 0, "{}", whole.err);
    for path in ["target", "target/manifest.json"] {
        assert_eq!(
            run(&format!("analyze fixtures/dbt/{path}"), "").out,
            whole.out
        );
    }
    let within = run_in(format!("{ROOT}/fixtures/dbt"), "analyze", "");
    assert_eq!(within.out, whole.out.replace("fixtures/dbt/", ""));

    let target = Target::new().write();
    std::fs::create_dir_all(target.path().join("compiled/lending")).unwrap();
    assert_eq!(
        run_in(&target, "analyze compiled/lending", "").out,
        within.out
    );
}

#[test]
fn impact_passes_hooks_and_snapshots_and_ends_in_tests_and_exposures() {
    let reached = |name: &str| run(&format!("impact --all {name} fixtures/dbt"), "").out;
    assert_has(&reached("readers.phone"), "shelf.contacts.phone");
    assert_has(
        &reached("readers.email"),
        "exposure.lending.newsletter.email",
    );
    assert_has(
        &reached("readers.email"),
        "test.lending.not_null_readers_email",
    );
    assert_has(
        &reached("readers.town"),
        "shelf.reader_history.dbt_valid_to",
    );
    assert_has(&reached("plans.daily_fine"), "shelf.fact_loan.fine");
}

#[test]
fn relations_go_by_their_dbt_names() {
    let target = Target::new();
    for (name, relation) in [
        ("loans.fine", "shelf.fact_loan.fine"),
        ("model.lending.loans", "shelf.fact_loan"),
        ("fines.total", "shelf.fines_v2.total"),
        ("fines.v1.total", "shelf.fines_v1.total"),
        ("desk.readers.email", "desk.reader.email"),
    ] {
        let answer = target.run(&format!("origin {name}"));
        assert_eq!(answer.out.lines().next(), Some(relation), "{}", answer.err);
    }
    assert_has(&target.run("impact rated_readers.town").err, "is ephemeral");
}

#[test]
fn a_migration_breaks_a_model_at_the_line_of_its_source_file() {
    let check = |migration| run("check - fixtures/dbt", migration);
    let renamed = check("ALTER TABLE desk.loan RENAME days_late TO late");
    assert_eq!(renamed.code, 1);
    assert_has(&renamed.out, "fixtures/dbt/models/loans.sql:6");
    assert_eq!(check("ALTER TABLE desk.loan ADD note text").code, 0);
}

#[test]
fn a_column_that_a_star_loses_breaks_the_models_after_it() {
    let target = Target::new().with(|it| {
        it.model("readers")["compiled_code"] = "select * from lending.desk.reader".into();
    });
    let command = "check - manifest.json";
    let answer = run_in(
        target.write(),
        command,
        "ALTER TABLE desk.reader DROP email",
    );
    assert_has(&answer.out, "breaks   shelf.mailing_list");
}

#[test]
fn the_catalog_wins_unless_it_is_older_than_the_manifest() {
    let mut target = Target::new().edit("mailing_list", "select id, email", "select *");
    target = target.edit("readers", "phone,", "1 as added,");
    let columns = |target: &Target| {
        let statements = target.run("analyze -f json").json()["statements"].take();
        let mut statements = statements.as_array().unwrap().iter();
        let model = statements.find(|it| it["dbt_node"] == "model.lending.mailing_list");
        model.unwrap()["edges"].to_string()
    };
    assert!(columns(&target).contains("phone") && !columns(&target).contains("added"));
    target.manifest["metadata"]["invocation_id"] = "later".into();
    target.manifest["metadata"]["generated_at"] = "2030-01-01T00:00:00Z".into();
    assert!(columns(&target).contains("phone") && columns(&target).contains("added"));
}

#[test]
fn what_cannot_be_read_says_what_to_do() {
    let refused = |run: Run, advice| {
        assert_eq!(run.code, 2);
        assert_has(&run.err, advice);
    };
    let other =
        Target::new().with(|it| it.manifest["metadata"]["adapter_type"] = "redshift".into());
    refused(other.run("analyze"), "compiled for redshift");
    assert_eq!(other.run("analyze -d postgres").code, 0);
    refused(
        Target::new().run("analyze -d mysql"),
        "compiled for postgres",
    );
    let parsed = Target::new().with(|it| {
        for node in it.manifest["nodes"].as_object_mut().unwrap().values_mut() {
            node["compiled_code"].take();
        }
    });
    refused(parsed.run("analyze"), "dbt compile");
    refused(
        run_in(folder(&[("dbt_project.yml", "")]), "analyze", ""),
        "dbt compile",
    );
    refused(
        run_in(
            folder(&[("manifest.json", "{}")]),
            "analyze manifest.json",
            "",
        ),
        "not a dbt manifest",
    );

    let raw = run("analyze -d postgres fixtures/dbt/models/towns.sql", "");
    assert_eq!(raw.code, 1);
    assert_has(&raw.err, "manifest.json");
    assert_eq!(
        run("analyze -d postgres -", "SELECT '{{ ref(1) }}'").code,
        0
    );
}

#[test]
fn a_node_that_is_not_at_hand_as_sql_is_a_caveat() {
    let caveat = |change: fn(&mut Target)| {
        Target::new()
            .with(change)
            .run("impact --all readers.town")
            .out
    };
    assert_has(
        &caveat(|it| it.model("towns")["language"] = "python".into()),
        "towns is in python",
    );
    assert_has(
        &caveat(|it| it.model("towns")["compiled_code"] = Value::Null),
        "no compiled SQL for towns",
    );
    assert_has(
        &caveat(|it| it.model("towns")["config"]["post-hook"] = json!([{"sql": "{{ tidy() }}"}])),
        "a hook of towns is a template",
    );
}

#[test]
fn a_snapshot_may_watch_all_columns_and_rename_its_own() {
    for (adapter, quote, database) in [("postgres", "\\\"", "\\\"lending\\\"."), ("mysql", "`", "")]
    {
        let mut target = Target::new();
        let text = target
            .manifest
            .to_string()
            .replace("\\\"lending\\\".", database);
        target.manifest = serde_json::from_str(&text.replace("\\\"", quote)).unwrap();
        target.manifest["metadata"]["adapter_type"] = adapter.into();
        let id = "snapshot.lending.reader_history";
        let config = &mut target.manifest["nodes"][id]["config"];
        config["check_cols"] = "all".into();
        config["snapshot_meta_column_names"] = json!({"dbt_valid_to": "ended"});
        target.catalog.as_mut().unwrap()["nodes"][id]["columns"]["dbt_valid_to"]["name"] =
            "ended".into();
        assert_has(
            &target.run("impact --all readers.town").out,
            "shelf.reader_history.ended",
        );
    }
}

#[test]
fn each_warning_is_shown_though_tests_share_their_place() {
    let target = Target::new().with(|target| {
        let nodes = target.manifest["nodes"].as_object_mut().unwrap();
        let is_test = |node: &&Value| node["name"] == "not_null_readers_email";
        let test = nodes.values().find(is_test).unwrap().clone();
        for stray in [7, 8] {
            let mut broken = test.clone();
            broken["name"] = json!(format!("broken_{stray}"));
            broken["compiled_code"] = json!(format!("select email from readers r {stray}"));
            nodes.insert(format!("test.lending.broken_{stray}"), broken);
        }
    });
    let answer = target.run("impact readers.email").out;
    assert_has(&answer, "found `7`");
    assert_has(&answer, "found `8`");
}
