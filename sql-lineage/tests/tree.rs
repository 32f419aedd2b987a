//! What the tree keeps that no result shows: operators, literals, types and the options of tables.

use dialect_common::Dialect;
use dialect_common::parse::fragment;
use dialect_common::source::Source;
use dialect_common::syntax::{
    Body, DataType, Destination, Expr, Ident, MergeAction, Query, TableKind, TableRef, TypeOrigin,
};
use dialect_mysql::MySql;
use dialect_postgres::Postgres;
use dialect_starrocks::StarRocks;

/// `expr` with each operation in parentheses, and each operator as its kind and its text.
fn show(expr: &Expr, source: &Source) -> String {
    let head = match expr {
        Expr::Name(name) => return source.shown(*name),
        Expr::Literal(place) => return source.typed(*place).into(),
        Expr::Parameter(place) => return format!("Parameter[{}]", source.typed(*place)),
        Expr::Null | Expr::Boolean(_) | Expr::Default => return format!("{expr:?}"),
        Expr::Chain(chain) => {
            let mut shown = show(&chain.first, source);
            for (operator, operand) in &chain.rest {
                let text = source.typed_run(operator.tokens);
                shown += &format!(" {:?}[{text}] {}", operator.kind, show(operand, source));
            }
            return format!("({shown})");
        }
        Expr::Prefix(prefix, _) => {
            format!("{:?}[{}]", prefix.kind, source.typed_run(prefix.tokens))
        }
        Expr::Is { test, negated, .. } => format!("{}Is{test:?}", not(*negated)),
        Expr::Between(between) => format!("{}Between", not(between.negated)),
        Expr::Like(like) => format!("{}{:?}", not(like.negated), like.kind),
        Expr::InList(list) => format!("{}In", not(list.negated)),
        Expr::Cast(_, data_type) => format!("Cast[{}]", source.typed_run(data_type.tokens)),
        Expr::And(_) => "And".into(),
        Expr::Or(_) => "Or".into(),
        Expr::Case(_) => "Case".into(),
        Expr::Collate(..) => "Collate".into(),
        _ => "Other".into(),
    };
    let children: Vec<_> = expr.children().map(|child| show(child, source)).collect();
    format!("({head} {})", children.join(" "))
}

fn not(negated: bool) -> &'static str {
    if negated { "Not" } else { "" }
}

#[track_caller]
fn check(dialect: &'static dyn Dialect, sql: &str, expected: &str) {
    let (expr, source) = fragment(sql, dialect, |parser| parser.expr()).unwrap();
    assert_eq!(show(&expr, &source), expected);
}

fn statement(dialect: &'static dyn Dialect, sql: &str) -> (Query, Source) {
    fragment(sql, dialect, |parser| parser.statement()).unwrap()
}

fn table(dialect: &'static dyn Dialect, sql: &str) -> (TableRef, Source) {
    fragment(sql, dialect, |parser| parser.table_ref()).unwrap()
}

fn words<'a>(idents: &[Ident], source: &'a Source) -> Vec<&'a str> {
    idents.iter().map(|&ident| source.word(ident)).collect()
}

#[test]
fn a_chain_is_flat_and_knows_its_operators() {
    check(
        &Postgres,
        "a + b * c - d",
        "(a Add[+] (b Multiply[*] c) Subtract[-] d)",
    );
    check(
        &Postgres,
        "j -> 'a' ->> 'b'",
        "(j JsonGet[->] 'a' JsonGetText[->>] 'b')",
    );
    check(
        &Postgres,
        "a <-> (b)::point",
        "(a Other[<->] (Cast[point] b))",
    );
    check(
        &Postgres,
        "a OPERATOR(s.+) -b",
        "(a Other[OPERATOR(s.+)] (Minus[-] b))",
    );
    check(&Postgres, "a || b COLLATE c", "(a Concat[||] (Collate b))");
    check(
        &Postgres,
        "a IS DISTINCT FROM b LIKE c",
        "(a DistinctFrom[IS DISTINCT FROM] (Like b c))",
    );
    check(
        &MySql,
        "a <=> b DIV 2",
        "(a NotDistinctFrom[<=>] (b IntegerDivide[DIV] 2))",
    );
    check(&MySql, "a || b XOR c", "(a Or[||] b Xor[XOR] c)");
}

#[test]
fn predicates_keep_their_values_and_negation() {
    check(
        &Postgres,
        "d NOT IN ('today', 1, NULL)",
        "(NotIn d 'today' 1 Null)",
    );
    check(
        &Postgres,
        "a NOTNULL OR b IS TRUE",
        "(Or (NotIsNull a) (IsTrue b))",
    );
    check(
        &Postgres,
        "a NOT BETWEEN 1 AND $2",
        "(NotBetween a 1 Parameter[$2])",
    );
    check(
        &Postgres,
        "a ILIKE :p ESCAPE '!'",
        "(ILike a Parameter[p] '!')",
    );
    check(&MySql, "a NOT REGEXP NULL", "(NotRegexp a Null)");
}

#[test]
fn the_parts_of_a_case_are_whole_expressions() {
    let sql = "CASE k WHEN a AND b THEN TRUE ELSE c OR d END";
    check(&Postgres, sql, "(Case k (And a b) Boolean(true) (Or c d))");
}

#[test]
fn a_call_keeps_how_its_arguments_are_passed() {
    let sql = "s.f(1, b => 2, VARIADIC c := x) OVER w";
    let (Expr::Call(call), source) = fragment(sql, &Postgres, |parser| parser.expr()).unwrap()
    else {
        panic!("not a call");
    };
    let names: Vec<_> = call
        .arg_names
        .iter()
        .map(|&(index, name)| (index, source.word(name)))
        .collect();
    assert_eq!(names, [(1, "b"), (2, "c")]);
    assert!(call.is_variadic);
    assert_eq!(
        source.typed_run(call.tokens),
        "s.f(1, b => 2, VARIADIC c := x)"
    );
}

#[test]
fn a_type_has_its_name_and_form() {
    let parse = |dialect, sql| {
        let (
            DataType {
                name,
                is_array,
                origin,
                ..
            },
            source,
        ) = fragment(sql, dialect, |parser| parser.data_type()).unwrap();
        (source.shown(name), is_array, origin)
    };
    assert_eq!(
        parse(&Postgres, "numeric(10, 2)"),
        ("numeric".into(), false, TypeOrigin::Named)
    );
    assert_eq!(
        parse(&Postgres, "s.mood[]"),
        ("s.mood".into(), true, TypeOrigin::Named)
    );
    assert_eq!(
        parse(&Postgres, "t.a%TYPE"),
        ("t.a".into(), false, TypeOrigin::TypeOf)
    );
    assert_eq!(
        parse(&Postgres, "t%ROWTYPE"),
        ("t".into(), false, TypeOrigin::RowTypeOf)
    );
    assert!(parse(&StarRocks, "ARRAY<INT>").1);
}

#[test]
fn a_table_keeps_its_options() {
    let (mysql, source) = table(
        &MySql,
        "t PARTITION (p, q) AS x USE INDEX FOR JOIN (PRIMARY, i)",
    );
    let TableKind::Named(_, options) = mysql.kind else {
        panic!("not a named table");
    };
    assert_eq!(words(&options.partitions, &source), ["p", "q"]);
    assert_eq!(words(&options.indexes, &source), ["primary", "i"]);

    let (only, _) = table(&Postgres, "ONLY (t)");
    assert!(matches!(only.kind, TableKind::Named(_, options) if options.is_only));

    let (function, source) = table(&Postgres, "f() AS r (a int, b text[])");
    assert_eq!(source.typed_run(function.alias.types[1].tokens), "text[]");
}

#[test]
fn writes_keep_their_cursor_constraint_and_actions() {
    let (query, _) = statement(&Postgres, "DELETE FROM t WHERE CURRENT OF c");
    assert!(matches!(query.body, Body::Delete(delete) if delete.search.cursor.is_some()));

    let (query, source) = statement(
        &Postgres,
        "INSERT INTO t VALUES (1) ON CONFLICT ON CONSTRAINT k DO NOTHING",
    );
    let Body::Insert(insert) = query.body else {
        panic!("not an INSERT");
    };
    assert_eq!(
        source.word(insert.conflict.unwrap().constraint.unwrap()),
        "k"
    );

    let sql =
        "MERGE INTO t USING u ON true WHEN MATCHED AND a THEN DELETE WHEN MATCHED THEN DO NOTHING
               WHEN NOT MATCHED THEN INSERT DEFAULT VALUES";
    let Body::Merge(merge) = statement(&Postgres, sql).0.body else {
        panic!("not a MERGE");
    };
    let actions: Vec<_> = merge.clauses.iter().map(|clause| &clause.action).collect();
    assert!(matches!(
        actions[..],
        [
            MergeAction::Delete,
            MergeAction::DoNothing,
            MergeAction::InsertDefaults
        ]
    ));
}

#[test]
fn into_belongs_to_the_whole_statement() {
    let (query, _) = statement(&Postgres, "(SELECT a INTO u FROM t) UNION SELECT 1");
    assert!(matches!(query.destination, Some(Destination::Table { .. })));
}

#[test]
fn a_missing_keyword_is_named_where_sqlparser_stops() {
    for (sql, message, place) in [
        ("CASE a THEN 1 END", "expected WHEN", 2),
        ("CASE WHEN a + 1 END", "expected THEN", 5),
        (
            "CASE WHEN a THEN CASE WHEN b THEN 1 END",
            "expected END",
            10,
        ),
        ("a BETWEEN 1 + 2 OR 3", "expected AND", 5),
        ("a IS NFC", "expected NORMALIZED", 3),
    ] {
        let error = fragment(sql, &Postgres, |parser| parser.expr()).unwrap_err();
        assert_eq!((&*error.message, error.place), (message, place), "{sql}");
    }
}
