//! The core's rules, on graphs that are built by hand.

use crate::analysis::Analysis;
use crate::catalog;
use crate::columns::{QueryColumn, QueryRelation};
use crate::influence::RowInfluences;
use crate::join::{Kept, MergeOrder};
use crate::naming::{Naming, SearchPath};
use crate::refresh::{CallRole, CallTerm, RelationalOperator, TermKind};
use crate::result::{
    Action, Change, EdgeKind, Hazard, ObjectKind, Op, RefreshClass, Statement, Status,
};
use crate::schema::{Schema, SchemaRules};
use crate::scope::NameScope;
use crate::session::SessionState;
use crate::span::{Span, Text, TokenIndex, Tokens};
use crate::trace::{Certainty, Input, NodeId, Step, Storage, Stored};

/// The text of a step is `f` and the number of its first token.
struct Numbered;

impl Text for Numbered {
    fn spans(&self, places: &[TokenIndex]) -> Vec<Span> {
        vec![Span::START; places.len()]
    }

    fn write(&self, tokens: Tokens, out: &mut String) {
        out.push_str(&format!("f{}", tokens.start));
    }
}

fn session() -> SessionState {
    let schema = Schema::new(Naming::default(), SchemaRules::default(), None);
    SessionState::new(schema, SearchPath::default(), None)
}

fn analysis() -> Analysis {
    Analysis::new(false, 100_000)
}

/// A table with one column for each letter of `columns`, or with unknown ones for `*`.
fn table(analysis: &mut Analysis, name: &str, columns: &str) -> QueryRelation {
    let id = analysis.trace.relation(&Stored {
        name: [name].into(),
        storage: Storage::Permanent,
    });
    let known: Vec<catalog::Column> = columns.chars().map(catalog::Column::from).collect();
    analysis.stored_relation(id, (columns != "*").then_some(&known), &[])
}

fn apply(analysis: &mut Analysis, function: u32, kind: EdgeKind, inputs: &[NodeId]) -> NodeId {
    let step = Step::new(
        Op::Expression,
        Tokens {
            start: function,
            end: function + 1,
        },
    );
    analysis.trace.value(
        Some(step),
        inputs.iter().map(|&node| Input::new(node, kind)),
    )
}

fn finish(mut analysis: Analysis, value: NodeId, rows: NodeId) -> Statement {
    let column = QueryColumn::local(analysis.column_label("x"), value);
    analysis.set_result(&QueryRelation {
        rows,
        ..QueryRelation::constant(vec![column])
    });
    analysis.finish(&Numbered, Span::START, Span::START, &mut session())
}

/// Each edge as its source, kind and steps.
fn edges(statement: &Statement) -> Vec<String> {
    let steps = |edge| {
        statement
            .via(edge)
            .map(|step| format!(" {}", step.sql))
            .collect::<String>()
    };
    statement
        .edges
        .iter()
        .map(|edge| format!("{} {}{}", edge.source, edge.kind, steps(edge)))
        .collect()
}

#[test]
fn edges_are_the_same_only_if_their_steps_read_the_same() {
    let mut analysis = analysis();
    let a = table(&mut analysis, "t", "a").columns[0].value;
    let arms =
        [1, 2, 1].map(|function| apply(&mut analysis, function, EdgeKind::Transformation, &[a]));
    let all = analysis
        .trace
        .value(None, arms.map(|arm| Input::new(arm, EdgeKind::Identity)));
    assert_eq!(
        edges(&finish(analysis, all, NodeId::CONSTANT)),
        ["t.a transformation f1", "t.a transformation f2"]
    );
}

#[test]
fn the_greatest_kind_on_a_path_wins() {
    let mut analysis = analysis();
    let a = table(&mut analysis, "t", "a").columns[0].value;
    let inner = apply(&mut analysis, 1, EdgeKind::Window, &[a]);
    let outer = apply(&mut analysis, 2, EdgeKind::Aggregation, &[inner]);
    assert_eq!(
        edges(&finish(analysis, outer, NodeId::CONSTANT)),
        ["t.a window f2 f1"]
    );
}

#[test]
fn paths_that_double_are_capped() {
    let mut analysis = analysis();
    let mut value = table(&mut analysis, "t", "a").columns[0].value;
    for _ in 0..40 {
        let arms = [1, 2]
            .map(|function| apply(&mut analysis, function, EdgeKind::Transformation, &[value]));
        value = apply(&mut analysis, 3, EdgeKind::Transformation, &arms);
    }
    let statement = finish(analysis, value, NodeId::CONSTANT);
    assert_eq!(statement.edges.len(), 16);
    assert!(statement.edges.iter().all(|edge| edge.more_paths));
}

#[test]
fn a_cycle_is_its_least_fixed_point() {
    let mut analysis = analysis();
    let t = table(&mut analysis, "t", "ab");
    let forward = analysis.trace.forward();
    let step = apply(
        &mut analysis,
        1,
        EdgeKind::Transformation,
        &[forward, t.columns[1].value],
    );
    let column = analysis.trace.value(
        None,
        [t.columns[0].value, step].map(|node| Input::new(node, EdgeKind::Identity)),
    );
    analysis.trace.bind(forward, column);
    let expected = [
        "t.a identity",
        "t.b transformation f1",
        "t.a transformation f1",
        "t.b transformation f1 f1",
    ];
    assert_eq!(edges(&finish(analysis, column, NodeId::CONSTANT)), expected);
}

#[test]
fn an_influence_counts_only_if_an_output_reaches_it() {
    let reached = |is_read: bool| {
        let mut analysis = analysis();
        let u = table(&mut analysis, "u", "c");
        let mut rows = RowInfluences::of(&u);
        rows.decide(EdgeKind::Filter, u.columns[0].value);
        let rows = rows.node(&mut analysis.trace);
        let exists = analysis.trace.value(None, [Input::influences_of(rows)]);
        edges(&finish(
            analysis,
            if is_read { exists } else { NodeId::CONSTANT },
            NodeId::CONSTANT,
        ))
    };
    assert_eq!(reached(true), ["u(rows) rows", "u.c filter"]);
    assert_eq!(reached(false), [""; 0]);
}

#[test]
fn a_filter_is_no_source_of_a_count() {
    let mut analysis = analysis();
    let t = table(&mut analysis, "t", "a");
    let mut rows = RowInfluences::of(&t);
    rows.decide(EdgeKind::Filter, t.columns[0].value);
    let population = rows.population(&mut analysis.trace);
    let count = apply(&mut analysis, 1, EdgeKind::Aggregation, &[population]);
    assert_eq!(
        edges(&finish(analysis, count, NodeId::CONSTANT)),
        ["t(rows) aggregation f1"]
    );
}

#[test]
fn a_set_operation_is_not_repeated_in_a_chain() {
    let mut analysis = analysis();
    let [t, u, v, w] = ["t", "u", "v", "w"].map(|name| table(&mut analysis, name, "a"));
    let inner = analysis.set_operation(Op::Union, &t, &[(u, 0)]);
    let right = analysis.set_operation(Op::IntersectAll, &v, &[(w, 0)]);
    let outer = analysis.set_operation(Op::Union, &inner, &[(right, 0)]);
    let expected = [
        "t.a identity UNION",
        "u.a identity UNION",
        "v.a identity UNION INTERSECT ALL",
        "w.a identity UNION INTERSECT ALL",
    ];
    assert_eq!(
        edges(&finish(analysis, outer.columns[0].value, NodeId::CONSTANT)),
        expected
    );
}

#[test]
fn a_merged_column_is_that_of_the_side_that_is_kept() {
    for (kept, expected) in [
        (Kept::Neither, "t"),
        (Kept::Left, "t"),
        (Kept::Right, "u"),
        (Kept::Both, "tu"),
    ] {
        let mut analysis = analysis();
        let sides = [("t", "ka"), ("u", "ck")]
            .map(|(name, columns)| table(&mut analysis, name, columns).columns.to_vec().into());
        let merged = analysis.merge_columns(sides, None, kept, MergeOrder::AsListed, 0);
        let statement = finish(analysis, merged.columns[0].value, NodeId::CONSTANT);
        assert_eq!(
            statement
                .reads
                .iter()
                .map(|name| name.table())
                .collect::<String>(),
            expected
        );
    }
}

#[test]
fn unknown_columns_make_a_name_less_certain() {
    for (outer, inner, candidates, certainty) in [
        ("a", &["a", "*"][..], 1, Certainty::Certain),
        ("b", &["*", "*"], 2, Certainty::Ambiguous),
        ("a", &["*"], 2, Certainty::Ambiguous),
        ("*", &["*"], 1, Certainty::Assumed),
    ] {
        let mut analysis = analysis();
        let mut scope = NameScope::default();
        scope.push();
        scope.expose(table(&mut analysis, "outer", outer).listed());
        scope.push();
        for (name, columns) in ["t", "u"].into_iter().zip(inner) {
            scope.expose(table(&mut analysis, name, columns).listed());
        }
        let found = scope.column(analysis.column_label("a").key).unwrap();
        assert_eq!(
            (found.candidates.len(), found.certainty),
            (candidates, certainty),
            "{outer} around {inner:?}"
        );
    }
}

#[test]
fn a_result_past_its_limit_fails() {
    let mut analysis = Analysis::new(false, 2);
    let all: Vec<NodeId> = table(&mut analysis, "t", "abc")
        .listed()
        .map(|column| column.value)
        .collect();
    let value = apply(&mut analysis, 1, EdgeKind::Transformation, &all);
    assert_eq!(
        finish(analysis, value, NodeId::CONSTANT).status,
        Status::Failed
    );
}

#[test]
fn a_change_to_a_column_that_is_not_there_makes_the_columns_unknown() {
    let mut session = session();
    let mut change = |action| {
        let change = Change {
            relation: ["t"].into(),
            temporary: false,
            action,
        };
        let ddl = session.schema.ddl_of(&change);
        session.apply(ddl.unwrap());
        session
            .resolve(&["t"])
            .columns
            .map(|columns| columns[0].name.clone())
    };
    change(Action::Create {
        object: ObjectKind::Table,
        columns: Some(vec!["a".into()]),
    });
    assert_eq!(
        change(Action::RenameColumn {
            column: "a".into(),
            to: "b".into()
        })
        .as_deref(),
        Some("b")
    );
    assert_eq!(
        change(Action::RenameColumn {
            column: "a".into(),
            to: "c".into()
        }),
        None
    );
}

/// `SELECT f() FROM t`, where f reads u and may have a `hazard`.
fn classes_of_a_call(hazard: Option<Hazard>) -> Vec<RefreshClass> {
    let mut analysis = analysis();
    analysis.wants_refresh = true;
    let t = table(&mut analysis, "t", "a");
    let u = table(&mut analysis, "u", "b");
    let (u_id, _) = analysis.trace.as_leaf(u.population).unwrap();
    let body = analysis.log_operator(RelationalOperator::Call {
        reads: vec![u_id],
        hazards: Vec::from_iter(hazard.map(|hazard| (hazard, "f()".into()))),
        place: 0,
    });
    let call = CallTerm {
        name: analysis.trace.symbols.intern("f"),
        words: Vec::new(),
        traits: None,
        body,
        role: CallRole::Scalar,
        is_distinct: false,
        is_ordered: false,
        is_date_cast: false,
        place: 0,
    };
    let call = analysis.log_term(TermKind::Call(Box::new(call)), []);
    let operator = analysis.log_operator(RelationalOperator::Evaluate {
        input: t.operator,
        terms: Vec::from_iter(call),
    });
    analysis.set_result(&QueryRelation { operator, ..t });
    let reads = [["t"].into(), ["u"].into()];
    let refresh = analysis.refresh(&reads, &[], false, &Numbered);
    refresh.inputs.iter().map(|input| input.class).collect()
}

#[test]
fn a_call_with_a_known_body_weakens_only_what_it_reads_unless_it_is_volatile() {
    use RefreshClass::{Append, Recompute};
    assert_eq!(classes_of_a_call(None), [Append, Recompute]);
    assert_eq!(classes_of_a_call(Some(Hazard::Clock)), [Recompute; 2]);
}
