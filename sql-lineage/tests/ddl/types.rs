//! Random expressions get the type that PostgreSQL gives them, and are refused only if it refuses them.

use fastrand::Rng;
use sql_lineage::{Analyzer, Dialect, Project, SqlFile};

use crate::seeds;
use crate::server::Server;

const SCHEMA: &str = "
CREATE TYPE mood AS ENUM ('a', '1');
CREATE DOMAIN amount AS int;
CREATE TYPE pair AS (x int, y text);
CREATE TABLE t (i int, s smallint, b bigint, n numeric(9,2), f float8, x text, v varchar(9), c char(3), o boolean,
    d date, ts timestamp, tz timestamptz, iv interval, j jsonb, u uuid, ia int[], xa text[], m mood, a amount, p pair);
CREATE FUNCTION own(int) RETURNS int RETURN 1;
CREATE FUNCTION own(text) RETURNS text RETURN 'a';
CREATE FUNCTION wrap(anyelement, mood DEFAULT 'a') RETURNS anyarray LANGUAGE sql AS 'SELECT ARRAY[$1]';
";

const VALUES: &str =
    "i i s b n n f x x v c o d ts tz iv j u ia xa m a p 1 1.5 '1' NULL true now() current_date";
const OPERATORS: &str = "+ - * / % = <> < || -> ->> @> ~ LIKE AND";
const UNARY: &str =
    "own wrap abs lower length sum avg max count array_agg to_jsonb round unnest cardinality trim";
const BINARY: &str =
    "coalesce greatest nullif round left string_agg date_trunc array_append concat power wrap";
const TYPES: &str = "int text numeric(5,1) varchar(4) date jsonb mood amount boolean int[]";

/// Each `?` is an operand.
const FORMS: [&str; 11] = [
    "CASE WHEN o THEN ? ELSE ? END",
    "(? IN (?, ?))",
    "(? BETWEEN ? AND ?)",
    "ARRAY[?, ?]",
    "(? = ANY (?))",
    "(SELECT ? FROM t UNION SELECT ? FROM t)",
    "(? IN (SELECT ? FROM t))",
    "extract(year FROM ?)",
    "(? AT TIME ZONE 'UTC')",
    "(?).x",
    "(?)[1]",
];

fn one_of<'a>(words: &'a str, rng: &mut Rng) -> &'a str {
    let words: Vec<&str> = words.split(' ').collect();
    words[rng.usize(..words.len())]
}

fn expression(depth: u32, rng: &mut Rng) -> String {
    if depth == 0 {
        return one_of(VALUES, rng).into();
    }
    let form = match rng.u8(..10) {
        0..4 => format!("(? {} ?)", one_of(OPERATORS, rng)),
        4 | 5 => format!("{}(?)", one_of(UNARY, rng)),
        6 => format!("{}(?, ?)", one_of(BINARY, rng)),
        7 => format!("(?)::{}", one_of(TYPES, rng)),
        _ => FORMS[rng.usize(..FORMS.len())].into(),
    };
    let mut pieces = form.split('?');
    let mut sql = pieces.next().unwrap().to_owned();
    for piece in pieces {
        sql += &expression(rng.u32(..depth), rng);
        sql += piece;
    }
    sql
}

#[test]
#[ignore = "needs a server"]
fn postgres_gives_the_same_types() {
    let mut server = Server::postgres("random_types");
    server.run(SCHEMA).unwrap();
    let project = Project::load(
        &Analyzer::new(Dialect::Postgres),
        &[SqlFile::new("schema", SCHEMA)],
    )
    .unwrap();
    let is_safe = |sql: &str| {
        project
            .check(&[SqlFile::new("migration", sql)])
            .unwrap()
            .safe
    };
    let mut wrong = Vec::new();
    // How many the server refuses and takes, each with how many of those the check can judge.
    let [mut refused, mut taken] = [(0, 0); 2];
    for seed in seeds(0..1500) {
        let create = format!(
            "CREATE VIEW v{seed} AS SELECT {} AS z FROM t",
            expression(2, &mut Rng::with_seed(seed))
        );
        if server.run(&create).is_err() {
            refused = (refused.0 + 1, refused.1 + usize::from(!is_safe(&create)));
            continue;
        }
        // A view can be replaced only with one of the same types.
        let keeps_type = |data_type: &str| {
            is_safe(&format!(
                "{create}; CREATE OR REPLACE VIEW v{seed} AS SELECT NULL::{data_type} AS z"
            ))
        };
        let data_type = server.first_column_type(&format!("v{seed}"));
        if !keeps_type(&data_type) {
            wrong.push(format!("{create}: {data_type}"));
        }
        taken = (taken.0 + 1, taken.1 + usize::from(!keeps_type("macaddr")));
    }
    assert_eq!(wrong, [""; 0]);
    println!("of those refused and taken, so many were judged: {refused:?}, {taken:?}");
    assert!(refused.1 * 100 > refused.0 * 95 && taken.1 * 100 > taken.0 * 95);
}
