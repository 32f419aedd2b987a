import json
import os
import subprocess
import sys
from collections import Counter

import pytest

import sql_lineage

CATALOG = {"relations": [{"name": ["public", "t"], "columns": ["k", "a", "b"]}]}


def spelled(edge, transformations):
    own = {key: value for key, value in edge.items() if key not in ("count", "transformations")}
    steps = [{**transformations[step], "span": None} for step in edge["via"]]
    return json.dumps({**own, "via": steps}, sort_keys=True)


def saved(folder):
    return [json.loads(line) for part in folder.glob("part-*") for line in part.read_text().splitlines()]


def run_job(root, folder, *options):
    job = [sys.executable, root / "examples/spark_query_log.py", "log.jsonl", *options, "--dialect", "postgres"]
    local = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": "--master local[2] --conf spark.ui.enabled=false pyspark-shell",
    }
    return subprocess.run(job, cwd=folder, env=os.environ | local, check=True, stderr=subprocess.PIPE, text=True).stderr


def test_the_merged_graph_is_that_of_the_whole_log(root, tmp_path):
    log = ["CREATE TABLE t0 (email text, n int)"]
    for index in range(1, 20):
        log.append(f"CREATE TABLE t{index} AS SELECT * FROM t{index - 1}")
        log.append(f"INSERT INTO audit (who) SELECT email FROM t0 WHERE n = {index}")
    entries = [{"id": index, "sql": sql, "time": "2026-01-31T09:00:00Z"} for index, sql in enumerate(log)]
    entries.append({"sql": "INSERT INTO u (a) SELECT email FROM public.t19", "search_path": ['Odd"one']})
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in [*entries, {"sql": 1}]))
    assert "could not be read: 1" in run_job(root, tmp_path, "--graph", "graph.db", "--partitions", "7")

    merged, whole = sql_lineage.StoredGraph.open(tmp_path / "graph.db"), sql_lineage.StoredGraph("postgres")
    whole.add_all(sql_lineage.Execution(sql, id=index) for index, sql in enumerate(log))
    edges = list(merged.project().edges())
    assert [edge for edge in edges if edge.target.relation[0] == "public"] == list(whole.project().edges())
    assert 'Odd"one.u.a' in map(str, merged.project().impact("t0.email").columns)
    [audit] = [statement for statement in merged.statements() if "audit" in statement.text]
    assert (audit.count, audit.last_time.isoformat()) == (19, "2026-01-31T09:00:00+00:00")


@pytest.mark.parametrize("partitions", [1, 7])
def test_the_job_gives_the_edges_of_one_batch(partitions, lineage, root, tmp_path):
    queries = [line for file in sorted(root.glob("fixtures/standard/*.sql")) for line in file.read_text().splitlines()]
    entries = [{"id": index, "sql": sql} for index, sql in enumerate([*queries, *queries[::3], "SELECT FROM FROM"])]
    entries.append({"id": "other", "sql": "SELECT a FROM t", "search_path": ["other"]})
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries) + "[" * 5000 + "\n")
    (tmp_path / "catalog.json").write_text(json.dumps(CATALOG))
    run_job(root, tmp_path, "out", "--catalog", "catalog.json", "--partitions", str(partitions))

    requests = "".join(json.dumps({**entry, "dialect": "postgres", "catalog": CATALOG}) + "\n" for entry in entries)
    statements = [(reply["id"], one) for reply in lineage("batch", text=requests) for one in reply["statements"]]
    expected = Counter(spelled(edge, one["transformations"]) for _, one in statements for edge in one["edges"])
    edges = saved(tmp_path / "out/edges")
    assert len(edges) == len(expected) > 100
    assert {spelled(edge, edge["transformations"]): edge["count"] for edge in edges} == expected
    failed = {index for index, one in statements if one["diagnostics"]}
    assert {failure["id"] for failure in saved(tmp_path / "out/failures")} == failed | {None}
