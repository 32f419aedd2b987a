import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest

from sql_lineage import Execution, StoredGraph

JANUARY, MARCH = (datetime(2026, month, 1, tzinfo=timezone.utc) for month in (1, 3))


def reached(graph, name="users.email"):
    return sorted(map(str, graph.project().impact(name).columns))


@pytest.fixture
def graph():
    graph = StoredGraph("postgres")
    graph.add_files({"schema.sql": "CREATE TABLE users (id int, email text)"})
    return graph


def test_each_session_has_its_own_temporary_tables(graph):
    graph.add("CREATE TEMP TABLE picked AS SELECT email AS x FROM users", session=1)
    graph.add("CREATE TEMP TABLE picked AS SELECT id AS x FROM users", session=2)
    graph.add("INSERT INTO mailing (address) SELECT x FROM picked", session=1, id="send")
    graph.add("INSERT INTO counted (id) SELECT x FROM picked", session=2)
    assert reached(graph) == ["public.mailing.address"]
    assert {edge.file for edge in graph.project().edges("mailing")} == {"send"}


def test_a_repeat_gets_a_count_and_a_time_and_can_expire(graph):
    sql = "INSERT INTO mailing (address) SELECT email FROM users WHERE id = {}"
    assert graph.add(sql.format(1), time=JANUARY, id="first").statements == 1
    assert graph.add(sql.format(2), time=MARCH).statements == 0
    graph.add("INSERT INTO old (address) SELECT email FROM users", time=JANUARY)
    assert graph.expire(datetime(2026, 2, 1)) == 1
    assert reached(graph) == ["public.mailing.address"]
    created, repeated = graph.statements()
    assert [change.action for change in created.changes] == ["create"]
    assert (repeated.text, repeated.count, repeated.last_time) == (sql.format("?"), 2, MARCH)
    assert [site.file for site in repeated.sites] == ["first"]


def test_a_copy_goes_its_own_way_and_an_opened_file_is_written(graph, tmp_path):
    path = tmp_path / "graph.db"
    graph.add("CREATE VIEW v AS SELECT email FROM users")
    graph.save(path)
    for copy in (StoredGraph.load(path), pickle.loads(pickle.dumps(graph))):
        copy.add("CREATE VIEW copied AS TABLE v")
        assert reached(copy) == ["public.copied.email", "public.v.email"]
    StoredGraph.open(path).add("CREATE VIEW kept AS TABLE v")
    assert reached(StoredGraph("postgres", path=path)) == ["public.kept.email", "public.v.email"]
    assert reached(graph) == ["public.v.email"]


def test_a_merged_graph_sees_the_definitions_before_it(graph):
    other = StoredGraph("postgres")
    other.add_all(["CREATE VIEW v AS SELECT * FROM users", Execution("SELECT id FROM v", id="q")])
    assert graph.merge(other).runs == 2
    assert reached(graph) == ["public.v.email"]
    with pytest.raises(ValueError, match="dialect"):
        graph.merge(StoredGraph("mysql"))


def test_threads_lose_nothing(graph):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(graph.add, (f"CREATE VIEW v{index} AS SELECT email FROM users" for index in range(40))))
    assert len(reached(graph)) == 40


def test_files_report_their_failures_and_can_be_removed(graph, tmp_path):
    (tmp_path / "v.sql").write_text("CREATE VIEW v AS SELECT email FROM users;\nSELECT FROM FROM")
    added = graph.add_files(tmp_path)
    assert (added.files, [failed.span.line for failed in added.failures]) == (1, [2])
    assert reached(graph) == ["public.v.email"]
    assert graph.remove(tmp_path) == 1
    assert reached(graph) == []


def test_its_events_have_their_sql(graph):
    graph.add("CREATE VIEW v AS SELECT email FROM users WHERE id = 7")
    queries = [event["job"]["facets"].get("sql", {}).get("query") for event in graph.project().openlineage_events()]
    assert "CREATE VIEW v AS SELECT email FROM users WHERE id = ?" in queries


def test_bad_input_is_refused(graph, tmp_path):
    other = tmp_path / "notes.txt"
    other.write_text("no graph")
    for use in (StoredGraph.open, StoredGraph.load, graph.save):
        with pytest.raises(ValueError, match="notes.txt"):
            use(other)
    assert other.read_text() == "no graph"
    with pytest.raises(ValueError, match="1970"):
        graph.add("SELECT 1", time=datetime(1960, 1, 1, tzinfo=timezone.utc))
    with pytest.raises(TypeError):
        graph.add_all("SELECT 1")
    with pytest.raises(TypeError):
        StoredGraph("postgres", lambda name: None)
