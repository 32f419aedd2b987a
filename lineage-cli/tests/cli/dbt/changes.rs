//! What `lineage diff` selects and reports between two versions of a dbt project.

use serde_json::json;

use super::{Target, assert_has};
use crate::Run;

const ALL_FROM_READERS: &str =
    "contacts fines.v1 fines.v2 loans mailing_list movers reader_history readers towns";
const EVERYTHING: &str =
    "contacts fines.v1 fines.v2 loans mailing_list movers plans reader_history readers towns";

impl Target {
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
