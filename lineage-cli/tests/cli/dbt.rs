//! dbt projects. `fixtures/dbt/target` is what dbt made of `fixtures/dbt`: see `.ci/dbt/run`.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{ROOT, Run, folder, run, run_in};

/// The fixture's manifest and catalog, to be edited.
#[derive(Clone)]
struct Target {
    manifest: Value,
    catalog: Option<Value>,
}

impl Target {
    fn new() -> Self {
        let read = |name| {
            let path = format!("{ROOT}/fixtures/dbt/target/{name}.json");
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
        };
        Self {
            manifest: read("manifest"),
            catalog: Some(read("catalog")),
        }
    }

    fn model(&mut self, name: &str) -> &mut Value {
        &mut self.manifest["nodes"][format!("model.lending.{name}")]
    }

    /// Replaces `old` in the model's template and in its compiled SQL.
    fn edit(mut self, name: &str, old: &str, new: &str) -> Self {
        assert!(
            self.model(name)["compiled_code"]
                .as_str()
                .unwrap()
                .contains(old)
        );
        for key in ["raw_code", "compiled_code"] {
            let code = &mut self.model(name)[key];
            *code = code.as_str().unwrap().replace(old, new).into();
        }
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn write(&self) -> TempDir {
        let folder = folder(&[("manifest.json", &self.manifest.to_string())]);
        if let Some(catalog) = &self.catalog {
            std::fs::write(folder.path().join("catalog.json"), catalog.to_string()).unwrap();
        }
        folder
    }

    fn run(&self, command: &str) -> Run {
        run_in(self.write(), &format!("{command} manifest.json"), "")
    }

    fn diff_from(&self, old: &Self, format: &str) -> Run {
        let old = old.write();
        self.run(&format!("diff -f {format} {}", old.path().display()))
    }

    /// What is selected since `old`, sorted and without the tests.
    fn selected_since(&self, old: &Self) -> String {
        let run = self.diff_from(old, "dbt-select");
        assert_eq!(run.code, 0, "{}", run.err);
        let mut names: Vec<_> = run.out.split_whitespace().collect();
        names.retain(|name| !name.starts_with("no"));
        names.sort_unstable();
        names.join(" ")
    }

    fn selected(&self) -> String {
        self.selected_since(&Self::new())
    }
}

const ALL_FROM_READERS: &str =
    "contacts fines.v1 fines.v2 loans mailing_list movers reader_history readers towns";
const EVERYTHING: &str =
    "contacts fines.v1 fines.v2 loans mailing_list movers plans reader_history readers towns";

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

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
fn an_edited_column_selects_only_what_uses_it() {
    let edited = |old, new| Target::new().edit("readers", old, new).selected();
    assert_eq!(
        edited("lower(email)", "upper(email)"),
        "mailing_list readers"
    );
    assert_eq!(edited("phone,", "'1' as phone,"), "contacts readers");
    assert_eq!(edited("phone,", "phone, 1 as added,"), "readers");
    assert_eq!(edited("phone,", "phone, -- as dialled"), "");
    assert_eq!(
        edited("town,", "'' as town,"),
        "fines.v1 fines.v2 loans movers reader_history readers towns"
    );
}

#[test]
fn an_edit_that_may_change_the_rows_selects_all_that_reads_them() {
    let edited = |old, new| Target::new().edit("readers", old, new).selected();
    assert_eq!(edited("select", "select distinct"), ALL_FROM_READERS);
    assert_eq!(
        edited("phone,", "phone, generate_series(1, 2) as n,"),
        ALL_FROM_READERS
    );
    assert_eq!(edited("phone,", "phone ?? (,"), ALL_FROM_READERS);
    let series = |end| {
        Target::new().edit(
            "readers",
            "phone,",
            &format!("phone, generate_series(1, {end}) as n,"),
        )
    };
    assert_eq!(series(3).selected_since(&series(2)), ALL_FROM_READERS);
    let only = |item| {
        Target::new().edit(
            "mailing_list",
            "select id, email",
            &format!("select 1 as id, {item} as email"),
        )
    };
    assert_eq!(
        only("max(email)").selected_since(&only("email")),
        "contacts mailing_list"
    );
}

#[test]
fn an_edit_that_leaves_the_edges_as_they_were_is_found() {
    let with = |items| {
        let query =
            format!("select x || y as id, email from (select {items}, email from all_readers) d");
        Target::new().edit("mailing_list", "select id, email from all_readers", &query)
    };
    let (old, new) = (with("town as x, plan as y"), with("plan as x, town as y"));
    assert_eq!(new.selected_since(&old), "contacts mailing_list");
}

#[test]
fn macros_settings_seeds_and_hooks_select_what_they_may_reach() {
    let selected = |change: fn(&mut Target)| Target::new().with(change).selected();
    assert_eq!(
        selected(|it| it.manifest["macros"]["macro.lending.cents"]["macro_sql"] = "".into()),
        "fines.v2"
    );
    assert_eq!(
        selected(|it| it.manifest["macros"]["macro.lending.new"] =
            json!({"name": "generate_schema_name"})),
        EVERYTHING
    );
    assert_eq!(
        selected(|it| it.model("loans")["config"]["unique_key"] = "town".into()),
        "fines.v1 fines.v2 loans"
    );
    assert_eq!(
        selected(|it| it.model("loans")["config"]["tags"] = json!(["daily"])),
        ""
    );
    assert_eq!(
        selected(
            |it| it.manifest["nodes"]["seed.lending.plans"]["checksum"]["checksum"] = "0".into()
        ),
        "fines.v1 fines.v2 loans plans"
    );
    assert_eq!(
        selected(|it| it.model("towns")["config"]["post-hook"] =
            json!([{"sql": "delete from desk.loan"}])),
        "fines.v1 fines.v2 loans towns"
    );
    assert_eq!(
        selected(|it| it.model("towns")["config"]["post-hook"] = json!([{"sql": "{{ tidy() }}"}])),
        EVERYTHING
    );
    assert_eq!(
        selected(|it| {
            let hook =
                json!({"resource_type": "operation", "compiled_code": "delete from desk.loan"});
            it.manifest["nodes"]["operation.lending.start"] = hook;
        }),
        "fines.v1 fines.v2 loans"
    );
    let test = Target::new().with(|it| {
        it.manifest["nodes"]["test.lending.no_negative_fines"]["compiled_code"] = "select 1".into();
    });
    assert_eq!(
        test.diff_from(&Target::new(), "dbt-select").out,
        "no_negative_fines\n"
    );
}

#[test]
fn a_model_whose_sql_is_not_all_known_is_selected_with_its_input() {
    let after_email = |old: Target| {
        old.clone()
            .edit("readers", "lower(", "upper(")
            .selected_since(&old)
    };
    let with_towns = "mailing_list readers towns";
    assert_eq!(
        after_email(Target::new().edit("towns", "count(*)", "count(")),
        with_towns
    );
    for template in [
        "{% set all = run_query(q) %}",
        "{% if is_incremental() %} where email > '' {% endif %}",
    ] {
        let old = Target::new().with(|it| it.model("towns")["raw_code"] = template.into());
        assert_eq!(after_email(old), with_towns);
    }
    let view = Target::new().with(|it| it.model("towns")["config"]["materialized"] = "view".into());
    assert_eq!(after_email(view), with_towns);
}

#[test]
fn another_target_and_a_missing_catalog_change_nothing() {
    let text = Target::new()
        .manifest
        .to_string()
        .replace("shelf", "review_7");
    let review = Target {
        manifest: serde_json::from_str(&text).unwrap(),
        catalog: None,
    };
    let same = review.diff_from(&Target::new(), "text");
    assert_eq!((same.code, &*same.out), (0, "0 differences\n"));
    assert_eq!(
        review.edit("readers", "lower(", "upper(").selected(),
        "mailing_list readers"
    );
}

#[test]
fn a_removed_column_breaks_its_readers_though_the_catalog_has_it() {
    let new = Target::new().edit("readers", "lower(email) as email,", "");
    let answer = new.diff_from(&Target::new(), "json");
    assert_eq!(answer.code, 1);
    let reached = answer.json()["dbt"]["reached"].take();
    let mut reached = reached.as_array().unwrap().iter();
    let broken = reached
        .find(|it| it["id"] == "model.lending.mailing_list")
        .unwrap();
    assert_has(broken["breaks"][0].as_str().unwrap(), "email");
    assert_eq!(
        (&broken["file"], &broken["span"]["line"]),
        (&json!("models/mailing_list.sql"), &json!(3))
    );
    assert_has(
        &new.diff_from(&Target::new(), "github").out,
        "::error file=models/mailing_list.sql,line=3",
    );
}

#[test]
fn a_python_model_is_compared_as_text() {
    let with = |code: &str| {
        Target::new().with(|it| {
            it.model("towns")["language"] = "python".into();
            it.model("towns")["compiled_code"] = code.into();
        })
    };
    let (old, new) = (with("if a:\n  b()\nc()"), with("if a:\n  b()\n  c()"));
    assert_eq!(new.selected_since(&old), "towns");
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

/// The fixture, with Jinja that compiles to nothing at the end of `readers`.
fn with_jinja(jinja: &str) -> Target {
    Target::new().with(|it| {
        let code = &mut it.model("readers")["raw_code"];
        *code = format!("{} {jinja}", code.as_str().unwrap()).into();
    })
}

#[test]
fn an_edit_of_a_branch_that_was_not_compiled_is_selected() {
    let incremental = with_jinja("{% if is_incremental() %} where id > 5 {% endif %}");
    assert_eq!(Target::new().selected_since(&incremental), ALL_FROM_READERS);
    let [old, new] = [1, 2].map(|id| {
        with_jinja(&format!(
            "{{%- if should_full_refresh() %}} where id > {id} {{% endif %}}"
        ))
    });
    assert_eq!(new.selected_since(&old), ALL_FROM_READERS);
}

#[test]
fn a_model_that_asks_for_the_columns_of_a_query_follows_a_new_one() {
    let old = Target::new().with(|it| {
        it.model("towns")["raw_code"] = "{{ get_columns_in_query(ref('readers')) }}".into();
        it.model("towns")["config"]["materialized"] = "table".into();
    });
    let new = old.clone().edit("readers", "phone,", "phone, 1 as added,");
    assert_has(&new.selected_since(&old), "towns");
}

#[test]
fn a_changed_function_selects_its_callers() {
    let old = Target::new().with(|it| {
        it.manifest["functions"] = json!({"function.lending.rate": {
            "resource_type": "function", "name": "rate", "alias": "rate", "schema": "shelf",
            "package_name": "lending", "raw_code": "select {{ base() }}", "compiled_code": "select 1",
        }});
        let inputs = &mut it.model("towns")["depends_on"]["nodes"];
        inputs.as_array_mut().unwrap().push("function.lending.rate".into());
    });
    assert_eq!(old.selected_since(&old), "");
    for key in ["compiled_code", "arguments", "returns"] {
        let new = old.clone().with(|it| {
            it.manifest["functions"]["function.lending.rate"][key] = "select 2".into();
        });
        assert_has(&new.selected_since(&old), "towns");
    }
    let new = old.clone().with(|it| {
        it.manifest["macros"]["macro.lending.base"] = json!({"name": "base", "macro_sql": "2"});
    });
    assert_has(&new.selected_since(&old), "towns");
}
