//! Fields in the graph of a project: through views and tables, in questions, in tags and in differences.

use sql_lineage::graph::{Reach, TagPolicy, TagRule};
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

const TABLES: &str = "CREATE TABLE people (id int, email text, city text); CREATE TABLE events (id int, payload jsonb);";

fn load(dialect: Dialect, sql: &str) -> Project {
    let analyzer = Analyzer::new(dialect).with_search_path([""; 0]);
    Project::load(&analyzer, &[SqlFile::new("all.sql", sql)]).unwrap()
}

fn project(sql: &str) -> Project {
    load(Dialect::Postgres, &format!("{TABLES}{sql}"))
}

fn values(mut reach: Reach) -> String {
    reach.keep_values();
    let names = reach.columns.iter().map(|column| column.node.to_string());
    Vec::from_iter(names).join(" ")
}

fn impact(project: &Project, name: &str) -> String {
    values(project.graph().impact(&project.find(name).unwrap(), None))
}

fn origin(project: &Project, name: &str) -> String {
    values(project.graph().origin(&project.find(name).unwrap(), None))
}

#[test]
fn a_key_is_followed_through_views_and_tables() {
    let project = project(
        "INSERT INTO events SELECT id, jsonb_build_object('user', to_jsonb(p) - 'id') FROM people p;
         CREATE TEMP TABLE staged AS SELECT coalesce(payload, '{}') AS doc FROM events;
         CREATE VIEW users AS SELECT payload -> 'user' AS who, payload::text AS raw FROM events;
         CREATE TABLE towns AS SELECT doc #>> '{user,city}' AS town FROM staged;
         CREATE VIEW mails AS SELECT who ->> 'email' AS mail FROM users;",
    );
    assert_eq!(
        impact(&project, "people.email"),
        "events.payload.user.email users.who.email users.raw mails.mail"
    );
    assert_eq!(
        origin(&project, "towns.town"),
        "events.payload.user.city people.city"
    );
    assert_eq!(
        origin(&project, "users.who.email"),
        "events.payload.user.email people.email"
    );
    assert_eq!(
        impact(&project, "events.payload.user.city"),
        "users.who.city users.raw towns.town"
    );
}

#[test]
fn a_removed_key_goes_no_further_unless_it_is_within_an_array() {
    let project = project(
        "CREATE VIEW docs AS SELECT to_jsonb(p) AS one, jsonb_build_array(to_jsonb(p)) AS list FROM people p;
         CREATE VIEW wrapped AS SELECT jsonb_agg(one) AS list FROM docs;
         CREATE VIEW clean AS SELECT (one - 'email')::text AS one, (d.list - 'email')::text AS list,
                (w.list - 'email')::text AS wrapped FROM docs d, wrapped w;",
    );
    assert_eq!(
        impact(&project, "people.email"),
        "docs.one.email docs.list.email clean.list wrapped.list.email clean.wrapped"
    );
    assert_eq!(
        origin(&project, "clean.one"),
        "docs.one people.id people.city"
    );
    assert!(origin(&project, "clean.list").contains("people.email"));
    assert!(origin(&project, "clean.wrapped").contains("people.email"));
}

#[test]
fn a_key_keeps_the_case_that_it_is_typed_in() {
    let project = project(
        "CREATE VIEW v AS SELECT payload ->> 'userName' AS name, payload AS all_of FROM events",
    );
    assert_eq!(
        impact(&project, "events.payload.userName"),
        "v.all_of.userName v.name"
    );
    let misspelt = project.find("events.payload.usrname").unwrap();
    assert_eq!(
        project
            .graph()
            .impact(&misspelt, None)
            .unnamed_key
            .as_deref(),
        Some("usrname")
    );
    assert!(project.find("events.id.key").is_err());
    assert!(project.find("payload.userName").is_err());
}

#[test]
fn the_fields_of_a_struct_ignore_case() {
    let project = load(
        Dialect::StarRocks,
        "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT named_struct('Left', a, 'Right', b) AS s FROM t;
         CREATE VIEW w AS SELECT s.LEFT AS x FROM v",
    );
    assert_eq!(origin(&project, "w.x"), "v.s.LEFT t.a");
}

#[test]
fn a_renamed_field_keeps_its_sources() {
    let project = project(
        "CREATE TYPE card AS (mail text, town text);
         CREATE VIEW cards AS SELECT (email, city)::card AS card, to_jsonb(p) AS doc FROM people p;
         ALTER TYPE card RENAME ATTRIBUTE mail TO address;
         ALTER TABLE people RENAME city TO place;
         CREATE VIEW later AS SELECT (card).address, doc ->> 'place' AS place FROM cards;",
    );
    assert_eq!(
        origin(&project, "later.address"),
        "cards.card.address people.email"
    );
    assert_eq!(
        origin(&project, "later.place"),
        "cards.doc.place people.place"
    );
    assert!(project.find("cards.card.mail").is_err());
}

#[test]
fn a_circle_of_keys_ends() {
    let project = project(
        "UPDATE events SET payload = jsonb_build_object('a', payload, 'b', payload, 'c', payload -> 'd');
         INSERT INTO events SELECT id, jsonb_build_object('d', email) FROM people;
         CREATE VIEW v AS SELECT payload #>> '{a,b,a,b,a,b,a,b,a,b,c}' AS deep FROM events",
    );
    assert!(impact(&project, "people.email").contains("v.deep"));
    assert!(origin(&project, "v.deep").contains("people.email"));
}

#[test]
fn a_tag_can_be_on_a_key() {
    let project = project(
        "CREATE VIEW safe AS SELECT payload ->> 'city' AS city, payload #- '{user,email}' AS rest FROM events;
         CREATE VIEW leaky AS SELECT payload -> 'user' AS who FROM events;",
    );
    let findings = |forbidden: &str| {
        let policy = TagPolicy {
            tags: [("pii".into(), vec!["*.payload.user.email".parse().unwrap()])].into(),
            rules: vec![TagRule {
                tag: "pii".into(),
                may_not_reach: vec![forbidden.parse().unwrap()],
                ..TagRule::default()
            }],
        };
        let found = project.graph().tags(&policy).findings.into_iter();
        Vec::from_iter(found.map(|finding| finding.message))
    };
    assert_eq!(findings("safe"), [""; 0]);
    assert_eq!(
        findings("leaky"),
        ["pii may not reach `leaky`, but leaky.who.email gets it from events.payload.user.email"]
    );
}

#[test]
fn a_diff_sees_a_field_go() {
    let version = |field: &str, key: &str| {
        project(&format!(
            "CREATE TYPE card AS (town text, {field} text); CREATE TABLE cards (card card);
             CREATE VIEW docs AS SELECT jsonb_build_object('town', city, '{key}', email) AS doc FROM people;
             CREATE VIEW uses AS SELECT doc ->> 'mail' AS mail, doc ->> 'town' AS town FROM docs"
        ))
    };
    let diff = version("mail", "mail")
        .graph()
        .diff(version("address", "to").graph());
    let mut lines = Vec::new();
    for difference in diff
        .differences
        .iter()
        .filter(|own| !own.target.path.is_whole())
    {
        let downstream = Vec::from_iter(difference.downstream.iter().map(ToString::to_string));
        lines.push(format!(
            "{:?} {:?} {} {downstream:?}",
            difference.change, difference.what, difference.target
        ));
    }
    assert_eq!(
        lines,
        [
            "Removed Field cards.card.mail []",
            "Added Field cards.card.address []",
            "Removed Edge docs.doc.mail [\"uses.mail\"]",
            "Added Edge docs.doc.to []",
        ]
    );
}

#[test]
fn a_whole_row_has_the_columns_that_its_table_gets_later() {
    let project = project(
        "CREATE VIEW docs AS SELECT to_jsonb(p) - 'email' AS doc, to_jsonb(p) ->> 'city' AS town FROM people p;
         ALTER TABLE people ADD phone text;
         ALTER TABLE people RENAME email TO mail;",
    );
    assert_eq!(impact(&project, "people.phone"), "docs.doc.phone");
    assert_eq!(impact(&project, "people.mail"), "docs.doc.mail");
}

#[test]
fn a_removed_key_that_is_read_may_have_been_in_an_array() {
    let project = project(
        "CREATE VIEW clean AS SELECT payload - 'email' AS doc FROM events;
         CREATE VIEW firsts AS SELECT doc -> 0 ->> 'email' AS mail FROM clean",
    );
    assert_eq!(impact(&project, "events.payload"), "clean.doc firsts.mail");
    assert_eq!(
        origin(&project, "firsts.mail"),
        "clean.doc.email events.payload.email"
    );
}

#[test]
fn a_struct_that_fills_another_loses_no_source() {
    let project = load(
        Dialect::StarRocks,
        "CREATE TABLE t (a int, b int); CREATE TABLE one (s struct<x int, y int>); CREATE TABLE two (s struct<p int, q int>);
         INSERT INTO one SELECT row(a, b) FROM t; INSERT INTO two SELECT any_value(s) FROM one;
         CREATE VIEW v AS SELECT s.q FROM two",
    );
    assert_eq!(impact(&project, "t.b"), "one.s.y two.s v.q");
    assert!(origin(&project, "v.q").contains("t.b"));
}

#[test]
fn a_comment_on_a_type_tags_the_field_of_each_column() {
    let project = project(
        "CREATE TYPE card AS (who text, mail text); COMMENT ON COLUMN card.mail IS '@pii';
         CREATE TABLE cards (card card); CREATE VIEW v AS SELECT (card).who, (card).mail FROM cards",
    );
    let tags = project.graph().tags(&TagPolicy::default());
    let reached = tags.tags[0]
        .columns
        .iter()
        .map(|column| column.node.to_string());
    assert_eq!(Vec::from_iter(reached), ["v.mail"]);
}

#[test]
fn a_check_sees_a_field_go() {
    let findings = |project: Project, migration: &str| {
        let check = project
            .check(&[SqlFile::new("migration.sql", migration)])
            .unwrap();
        Vec::from_iter(
            check
                .findings
                .iter()
                .map(|finding| format!("{:?} {}", finding.severity, finding.object)),
        )
    };
    let keys = project(
        "CREATE VIEW docs AS SELECT to_jsonb(p) AS doc, jsonb_build_object('email', email) AS own FROM people p;
         CREATE VIEW mails AS SELECT doc ->> 'email' AS mail FROM docs;
         CREATE VIEW others AS SELECT doc ->> 'city' AS town, own ->> 'email' AS mail FROM docs",
    );
    assert_eq!(
        findings(keys, "ALTER TABLE people RENAME email TO mail"),
        ["Affects mails"]
    );

    let structs = load(
        Dialect::StarRocks,
        "CREATE TABLE t (s struct<a int, b int>); CREATE VIEW first AS SELECT s.a FROM t; CREATE VIEW second AS SELECT s.b FROM t",
    );
    assert_eq!(
        findings(structs, "ALTER TABLE t MODIFY COLUMN s DROP FIELD a"),
        ["Breaks first", "Affects second"]
    );
}
