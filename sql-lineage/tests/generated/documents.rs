//! Whatever marker a server carries through documents and composites, view by view, has a path in the graph.

use fastrand::Rng;
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

use crate::marked::Server;
use crate::programs::MARKERS;

/// The schema or database that the scripts run in.
const HOME: &str = "generated_documents";

/// The markers in the stored document, each with its path.
const STORED: [(&str, char); 3] = [("a.a", 'φ'), ("a.b", 'χ'), ("b", 'ψ')];
const STORED_DOCUMENT: &str = r#"{"a": {"a": "φ", "b": "χ"}, "b": "ψ"}"#;

/// In a form, `D` is a document, `K` a key, and `C` a column of text.
const POSTGRES_FORMS: &[&str] = &[
    "jsonb_build_object('K', D, 'K', D)",
    "jsonb_build_object('a', D, 'b', C)",
    "jsonb_build_object('a', C, 'b', D)",
    "jsonb_build_object(lower('K'), D)",
    "jsonb_build_object('0', D, 'K', D)",
    "JSON_OBJECT('K': D ABSENT ON NULL RETURNING jsonb)",
    "jsonb_build_array(D, D)",
    "to_jsonb(ARRAY[D, D])",
    "(D -> 'K')",
    "(D -> 0)",
    "(D -> lower('K'))",
    "(D #> '{K,K}')",
    "(D #> '{0,K}')",
    "((D)['K'])",
    "jsonb_extract_path(D, 'K')",
    "jsonb_path_query_first(D, '$.K')",
    "jsonb_path_query_array(D, '$.K')",
    "jsonb_path_query_array(D, '$.*.K')",
    "JSON_QUERY(D, '$[*].K' WITH WRAPPER)",
    "(D || D)",
    "(D || jsonb_build_object('K', C))",
    "(jsonb_build_object('K', C) || D)",
    "jsonb_concat(D, D)",
    "(D - 'K')",
    "(D - ARRAY['K'])",
    "(D #- '{K,K}')",
    "jsonb_set(D, '{K}', D)",
    "jsonb_set(D, '{K,K}', to_jsonb(C), false)",
    "jsonb_set_lax(D, '{K}', D, true, 'return_target')",
    "jsonb_insert(jsonb_build_array(D), '{0}', D)",
    "coalesce(D, D)",
    "(CASE WHEN k = 1 THEN D ELSE D END)",
    "(('{\"K\":' || D::text || '}')::jsonb)",
    "to_jsonb(ROW(D, D)::pair)",
    "(ROW(D, D)::pair).K",
    "(SELECT to_jsonb(s) FROM (SELECT D AS b, D AS a) s)",
    "(SELECT (s::pair).K FROM (SELECT D AS b, D AS a) s)",
    "(SELECT swapped(s) FROM (SELECT D AS b, D AS a) s)",
    "(SELECT u.K FROM unnest(ARRAY[ROW(D, D)::pair]) u)",
    "(SELECT jsonb_agg(e) FROM jsonb_array_elements(jsonb_build_array(D)) e)",
    "(SELECT jsonb_object_agg(key, value) FROM jsonb_each(jsonb_build_object('K', D)))",
    "(SELECT r.K FROM jsonb_to_record(jsonb_build_object('K', D)) r (a jsonb, b jsonb))",
    "to_jsonb(jsonb_populate_record(ROW(D, D)::pair, jsonb_build_object('K', C)))",
    "(SELECT t.x FROM JSON_TABLE(D, '$.K' COLUMNS (x jsonb PATH '$.K')) t LIMIT 1)",
    "edited(D, D)",
];

const POSTGRES_SETUP: &[&str] = &[
    "CREATE TYPE pair AS (a jsonb, b jsonb)",
    "CREATE FUNCTION swapped(p pair) RETURNS jsonb LANGUAGE sql AS $$ SELECT to_jsonb(p) || jsonb_build_object('a', p.b) $$",
    "CREATE FUNCTION edited(x jsonb, y jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$ DECLARE p pair; BEGIN
       p.a := x -> 'b'; p.b := jsonb_build_object('a', y);
       FOR i IN 1..2 LOOP p.a := jsonb_build_object('b', p.a); END LOOP;
       RETURN to_jsonb(p); END $$",
];

const MYSQL_FORMS: &[&str] = &[
    "JSON_OBJECT('K', D, 'K', D)",
    "JSON_OBJECT('a', D, 'b', C)",
    "JSON_OBJECT('a', C, 'b', D)",
    "JSON_OBJECT(lower('K'), D)",
    "JSON_ARRAY(D, D)",
    "JSON_EXTRACT(D, '$.K')",
    "JSON_EXTRACT(D, '$[0]')",
    "JSON_EXTRACT(D, '$[*].K')",
    "JSON_EXTRACT(D, '$.K', '$.K')",
    "JSON_EXTRACT(D, '$**.K')",
    "JSON_SET(D, '$.K', D)",
    "JSON_SET(D, '$.K.K', C)",
    "JSON_SET(D, '$[1]', D)",
    "JSON_REPLACE(D, '$.K', C)",
    "JSON_INSERT(D, '$.K', D)",
    "JSON_ARRAY_APPEND(D, '$.K', D)",
    "JSON_REMOVE(D, '$.K')",
    "JSON_REMOVE(D, '$.K.K')",
    "JSON_MERGE_PATCH(D, D)",
    "JSON_MERGE_PRESERVE(D, D)",
    "coalesce(D, D)",
    "IF(k = 1, D, D)",
    "CAST(concat('{\"K\":', D, '}') AS json)",
];

/// An expression that makes a document of the column `doc` and the columns of text.
fn document(rng: &mut Rng, forms: &[&str], depth: usize) -> String {
    if depth == 0 {
        return "doc".into();
    }
    let mut sql = String::new();
    let form = forms[rng.usize(..forms.len())];
    for piece in form.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_') {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let inner_depth = rng.usize(..depth);
        sql += &match word {
            "D" => document(rng, forms, inner_depth),
            "K" => ["a", "b"][rng.usize(..2)].into(),
            "C" => format!("c{}", rng.usize(..MARKERS.len())),
            _ => word.into(),
        };
        sql += &piece[word.len()..];
    }
    sql
}

fn markers_have_paths(dialect: Dialect, scripts: u64) {
    let (forms, setup, json, text) = match dialect {
        Dialect::MySql => (MYSQL_FORMS, &[][..], "json", "char"),
        _ => (POSTGRES_FORMS, POSTGRES_SETUP, "jsonb", "text"),
    };
    let texts = Vec::from_iter((0..MARKERS.len()).map(|index| format!("c{index}")));
    let mut tables = vec![format!(
        "CREATE TABLE source (k int, {} varchar(9))",
        texts.join(" varchar(9), ")
    )];
    tables.push(format!(
        "CREATE TABLE kept (doc {json}){}",
        if dialect == Dialect::MySql {
            " ENGINE InnoDB"
        } else {
            ""
        }
    ));
    tables.extend(setup.iter().map(ToString::to_string));
    let mut places = Vec::from_iter(
        texts
            .iter()
            .map(|column| format!("source.{column}"))
            .zip(MARKERS),
    );
    places.extend(STORED.map(|(path, marker)| (format!("kept.doc.{path}"), marker)));

    let mut server = Server::connect(dialect);
    server.reset(HOME, &tables);
    server
        .run(&format!("INSERT INTO kept VALUES ('{STORED_DOCUMENT}')"))
        .unwrap();
    let analyzer = Analyzer::new(dialect).with_search_path([HOME]);
    let (mut arrivals, mut unrelated) = (0, 0);
    for seed in 0..scripts {
        let rng = &mut Rng::with_seed(seed);
        let mut views = Vec::new();
        let mut from = "source, kept".to_owned();
        for level in 0..3 {
            let (view, value) = (format!("v{seed}_{level}"), document(rng, forms, 2));
            views.push(format!(
                "CREATE VIEW {view} AS SELECT k, {}, {value} AS doc FROM {from}",
                texts.join(", ")
            ));
            from = view;
        }
        let parts = ["", ".a", ".b", ".a.a", ".b.a"].map(|path| match dialect {
            Dialect::MySql => format!("JSON_EXTRACT(doc, '${path}')"),
            _ => format!("jsonb_path_query_array(doc, '${path}')"),
        });
        let outputs = Vec::from_iter((0..parts.len()).map(|index| format!("o{index}")));
        let items = parts
            .iter()
            .zip(&outputs)
            .map(|(part, name)| format!("CAST({part} AS {text}) AS {name}"));
        views.push(format!(
            "CREATE VIEW sink{seed} AS SELECT {} FROM {from}",
            Vec::from_iter(items).join(", ")
        ));
        for sql in &views {
            server
                .run(sql)
                .unwrap_or_else(|error| panic!("{error}\n{sql}"));
        }
        // Some edits are refused for a scalar or an array.
        if server.run(&format!("SELECT * FROM sink{seed}")).is_err() {
            continue;
        }

        let script = [&tables[..], &views].concat().join(";\n");
        let project = Project::load(&analyzer, &[SqlFile::new("all.sql", &script)]).unwrap();
        let graph = project.graph();
        assert_eq!(graph.caveats(), [], "seed {seed}:\n{script}");
        for (output, content) in outputs
            .iter()
            .zip(server.contents(&format!("sink{seed}"), &outputs))
        {
            let sink = project.find(&format!("sink{seed}.{output}")).unwrap();
            let mut origin = graph.origin(&sink, None);
            origin.keep_values();
            for (name, marker) in &places {
                let place = project.find(name).unwrap();
                let mut impact = graph.impact(&place, None);
                impact.keep_values();
                let is_reached = impact
                    .columns
                    .iter()
                    .any(|reached| reached.node.whole() == sink);
                let is_origin = origin.columns.iter().any(|reached| {
                    reached.node.whole() == place.whole()
                        && place
                            .path
                            .iter()
                            .zip(reached.node.path.iter())
                            .all(|(a, b)| a == b)
                });
                let has_arrived = content.contains(*marker);
                assert!(
                    (is_reached && is_origin) || !has_arrived,
                    "seed {seed}: {name} reaches {output}; impact says {is_reached} and origin {is_origin}\n{}",
                    views.join(";\n")
                );
                arrivals += usize::from(has_arrived);
                unrelated += usize::from(!is_reached && content.len() > 9);
            }
        }
    }
    assert!(
        arrivals > 500 && unrelated > 500,
        "only {arrivals} arrivals and {unrelated} pairs with no path"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_marker_in_jsonb_or_a_composite_has_a_path() {
    markers_have_paths(Dialect::Postgres, 1000);
}

#[test]
#[ignore = "needs MySQL"]
fn a_marker_in_mysqls_json_has_a_path() {
    markers_have_paths(Dialect::MySql, 500);
}
