import doctest
import gc
import json
import pickle
import subprocess
import sys
import threading
import weakref

import pytest

import sql_lineage
from sql_lineage import Analyzer, analyze, analyze_many

SQL = "INSERT INTO u (c) SELECT a + 1 FROM t WHERE b > 0"


def test_the_first_example_runs():
    assert doctest.testmod(sql_lineage) == (0, 3)


def test_results_are_typed():
    (statement,) = analyze(SQL, dialect="postgres")
    edge = statement.edges[0]
    assert (statement.kind, statement.status, statement.writes) == ("insert", "complete", (("public", "u"),))
    assert (edge.source.relation, edge.source.column, edge.kind) == (("public", "t"), "a", "transformation")
    assert [(step.op, step.sql) for step in edge.via] == [("expression", "a + 1")]
    assert statement.references[0].span.column == 16
    assert repr(statement).startswith("<Statement insert (complete) reads=(('public', 't'),)")


def test_to_dict_is_what_the_command_prints(lineage):
    (reply,) = lineage("batch", text=json.dumps({"dialect": "mysql", "sql": SQL + "; SELECT x", "refresh": True}))
    result = analyze(SQL + "; SELECT x", dialect="mysql", refresh=True)
    assert result.to_dict() == {"format_version": 1, "statements": reply["statements"]}
    assert result[0].refresh.inputs[0].class_ == "append"
    assert result[1].diagnostics[0].category == "unresolved"


def test_everything_can_be_pickled():
    analyzer = Analyzer("postgres", catalog={"t": ["a", "b"]}, refresh=True)
    result = analyzer.analyze(SQL)
    edge = result.edges[0]
    for value in [result, result[0], edge, edge.source, edge.via[0], result[0].refresh]:
        assert pickle.loads(pickle.dumps(value)) == value
    assert pickle.loads(pickle.dumps(analyzer)).analyze("TABLE t")[0].columns == ("a", "b")


@pytest.mark.parametrize(
    "catalog",
    [
        {"t": ["a", "b"]},
        {"public.t": ("a", "b")},
        {("public", "t"): ["a", "b"]},
        {"shop.public.t": ["a", "b"], "functions": ["name"]},
        {"public": {"t": {"a": "int", "b": "int"}}},
        {"relations": [{"name": ["public", "t"], "columns": ["a", "b"]}]},
        lambda name: iter("ab") if name[-1] == "t" else None,
    ],
)
def test_a_catalog_is_a_dict_or_a_callable(catalog):
    (statement,) = analyze("SELECT * FROM t", dialect="postgres", catalog=catalog)
    assert (statement.columns, statement.reads) == (("a", "b"), (("public", "t"),))


TYPED = {"t": {"name": "text", "age": "integer"}}


@pytest.mark.parametrize("catalog", [TYPED, lambda name: TYPED.get(name[-1])])
def test_a_catalog_may_have_types(catalog):
    sql = """
        CREATE FUNCTION f(text) RETURNS TABLE (word text) LANGUAGE sql AS 'SELECT $1';
        CREATE FUNCTION f(integer) RETURNS TABLE (number integer) LANGUAGE sql AS 'SELECT $1';
        SELECT x.*, y.* FROM t, f(age) x, f(name) y
    """
    assert analyze(sql, dialect="postgres", catalog=catalog)[-1].columns == ("number", "word")


def test_a_type_that_is_no_string_is_unknown():
    (statement,) = analyze("SELECT * FROM t", dialect="mysql", catalog=lambda name: {"a": int})
    assert (statement.status, statement.columns) == ("complete", ("a",))


def test_a_callable_that_raises_is_a_diagnostic_unless_it_was_interrupted():
    def raising(error):
        def lookup(name):
            raise error

        return lookup

    (statement,) = analyze("SELECT a FROM t", dialect="mysql", catalog=raising(ConnectionError("down")))
    assert [(note.category, "down" in note.message) for note in statement.diagnostics] == [
        ("catalog_unavailable", True)
    ]
    with pytest.raises(KeyboardInterrupt):
        analyze("SELECT a FROM t", dialect="mysql", catalog=raising(KeyboardInterrupt()))


@pytest.mark.parametrize(
    "error, call",
    [
        (ValueError, lambda: analyze("", dialect="oracle")),
        (ValueError, lambda: Analyzer("mysql", limits={"depth": 1})),
        (TypeError, lambda: analyze(b"SELECT 1", dialect="mysql")),
        (TypeError, lambda: analyze("", dialect="mysql", catalog={"t": "ab"})),
        (TypeError, lambda: analyze_many("SELECT 1", dialect="mysql")),
    ],
)
def test_mistakes_raise_ordinary_exceptions(error, call):
    with pytest.raises(error):
        call()


def test_many_scripts_keep_their_order_on_threads_that_call_back():
    scripts = [f"SELECT * FROM t{index}" for index in range(200)]
    results = analyze_many(iter(scripts), dialect="mysql", catalog=lambda name: [name[-1]], jobs=4)
    assert [result[0].columns for result in results] == [(f"t{index}",) for index in range(200)]


def test_other_threads_run_during_an_analysis():
    sql, go, ran = "SELECT a FROM t;" * 20_000, threading.Event(), threading.Event()
    analyzer, interval = Analyzer("mysql"), sys.getswitchinterval()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    # From here on, this thread gives up the GIL only where it chooses to.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        analyzer.analyze(sql)
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("columns", [{"a", "b"}, [("a", "int")], None, "ab"])
def test_columns_are_a_list_of_names(columns):
    with pytest.raises(TypeError, match="the columns of t"):
        Analyzer("postgres", catalog={"t": columns})


def test_a_path_is_written_as_the_server_shows_it():
    (statement,) = analyze("TABLE t", "postgres", {"t": ["a"]}, search_path='"$user", "My Schema", public')
    assert (statement.reads, statement.columns) == ((("My Schema", "t"),), ("a",))
    (statement,) = analyze("SELECT * FROM t", "starrocks", {"t": ["a"]}, database="hive.raw")
    assert (statement.reads, statement.columns) == ((("hive", "raw", "t"),), ("a",))


def test_a_surrogate_costs_no_other_script():
    assert [script[0].status for script in analyze_many(["SELECT \ud800", "SELECT 1"], "mysql")] == [
        "failed",
        "complete",
    ]


def test_an_owner_of_its_catalog_is_freed():
    class Service:
        def __init__(self):
            self.analyzer = Analyzer("mysql", catalog=self.lookup)

        def lookup(self, name):
            return None

    service = weakref.ref(Service())
    gc.collect()
    assert service() is None


def test_a_daemon_thread_in_a_lookup_lets_the_process_end():
    script = """
import threading, time, sql_lineage
def work():
    while True:
        sql_lineage.analyze("TABLE t", "postgres", lambda name: time.sleep(0.001))
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_templates_take_values_and_literals_can_be_masked() -> None:
    (statement,) = analyze("SELECT a + 1 AS b FROM late_${month}", "mysql", vars={"month": "may"}, literals="mask")
    assert "late_may.a [transformation]: a + ?" in str(statement)
