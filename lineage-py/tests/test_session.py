import pickle

import pytest

import sql_lineage

GENERAL_LOG = """\
2026-01-31T09:00:00.000000Z\t    8 Init DB\tshop
2026-01-31T09:00:01.000000Z\t    8 Query\tSELECT a FROM t WHERE b = 'ann'
"""


@pytest.fixture
def session():
    session = sql_lineage.Analyzer("postgres", text=True).session()
    session.analyze("CREATE TABLE t (a int, b text)")
    return session


def test_ddl_lasts_unless_it_is_apart_or_in_a_copy(session):
    session.analyze_apart("ALTER TABLE t DROP a")
    fork = session.copy()
    fork.analyze("ALTER TABLE t DROP b")
    assert session.analyze("SELECT * FROM t")[0].columns == ("a", "b")
    assert fork.analyze("SELECT * FROM t")[0].columns == ("a",)
    assert session.analyze_apart("SELECT x FROM u", database="other")[0].reads == (("other", "u"),)


def test_a_statement_has_its_changes(session):
    sql = "ALTER TABLE t ADD c date; ALTER TABLE t RENAME a TO z; ALTER TABLE t RENAME TO u; CREATE VIEW v AS TABLE u"
    [added], [column], [table], [view] = (statement.changes for statement in session.analyze(sql))
    assert (added.action, added.column.name, added.column.type) == ("add_column", "c", "date")
    assert (column.column, column.to, table.to) == ("a", "z", ("public", "u"))
    assert (view.object, [column.name for column in view.columns]) == ("view", ["z", "b", "c"])


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("SELECT a -- why\r\n  FROM t WHERE b = 'x';", "SELECT a\n  FROM t WHERE b = 'x'"),
        ("SELECT a FROM t WHERE password = 'hunter2'", "SELECT a FROM t WHERE password = '***'"),
        ("DO $$ BEGIN PERFORM crypt(b, 'hunter2') FROM t; END $$", "DO '***'"),
        ("ALTER ROLE app PASSWORD 'hunter2'", None),
        ("SELECT 'hunter2", None),
    ],
)
def test_a_statement_has_its_text_with_no_credential(session, sql, text):
    [statement] = pickle.loads(pickle.dumps(session.analyze(sql)))
    assert statement.text == text


def test_each_insert_of_a_dump_has_its_own_text(session):
    inserts = [f"INSERT INTO t VALUES ({index}, 'x')" for index in range(9)]
    assert [statement.text for statement in session.analyze(";\n".join(inserts))] == inserts


def test_an_export_is_read_by_its_columns(session):
    export = {"top.csv": "what,often\nSELECT * FROM t WHERE a = 7,120\n"}
    [statement] = session.analyze_files(export, query_column="what", count_column="often")
    assert (statement.file, statement.span.line, statement.log.times) == ("top.csv", 2, 120)
    assert (statement.text, statement.columns) == ("SELECT * FROM t WHERE a = ?", ("a", "b"))


def test_a_log_is_read_in_the_format_that_is_given(tmp_path):
    (tmp_path / "host.txt").write_text(GENERAL_LOG)
    project = sql_lineage.Project(tmp_path / "host.txt", "mysql", log_format="general")
    assert [step.sql for edge in project.edges() for step in edge.via] == ["b = ?"]
    assert str(project.find("t.a")) == "shop.t.a"
    with pytest.raises(ValueError, match="unknown log format"):
        sql_lineage.Project(tmp_path / "host.txt", "mysql", log_format="binlog")


def test_a_visitor_ends_the_stream_by_raising(session, tmp_path):
    seen = []

    def visit(statement):
        seen.append(statement.columns)
        raise KeyError

    with pytest.raises(KeyError):
        session.stream_files({"q.sql": "SELECT a FROM t; SELECT b FROM t"}, visit)
    assert seen == [("a",)]
    with pytest.raises(FileNotFoundError):
        session.stream_files(tmp_path / "missing.sql", visit)


def test_a_session_asks_a_callable_catalog():
    session = sql_lineage.Analyzer("mysql", catalog=lambda name: ["x"] if name == ("t",) else None).session()
    session.analyze("ALTER TABLE t ADD y int")
    assert session.analyze("SELECT * FROM t")[0].columns == ("x", "y")
