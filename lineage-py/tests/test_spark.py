import json
import os
import subprocess
import sys
from collections import Counter

import pytest

CATALOG = {"relations": [{"name": ["public", "t"], "columns": ["k", "a", "b"]}]}


def spelled(edge, transformations):
    return json.dumps(
        [edge["source"], edge["target"], edge["kind"], [transformations[step] for step in edge["via"]]], sort_keys=True
    )


def saved(folder):
    return [json.loads(line) for part in folder.glob("part-*") for line in part.read_text().splitlines()]


@pytest.mark.parametrize("partitions", [1, 7])
def test_the_job_gives_the_edges_of_one_batch(partitions, lineage, root, tmp_path):
    queries = [line for file in sorted(root.glob("fixtures/standard/*.sql")) for line in file.read_text().splitlines()]
    entries = [{"id": index, "sql": sql} for index, sql in enumerate([*queries, *queries[::3], "SELECT FROM FROM"])]
    entries.append({"id": "other", "sql": "SELECT a FROM t", "search_path": ["other"]})
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries) + "[" * 5000 + "\n")
    (tmp_path / "catalog.json").write_text(json.dumps(CATALOG))
    job = [sys.executable, root / "examples/spark_query_log.py", "log.jsonl", "out", "--dialect", "postgres"]
    local = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": "--master local[2] --conf spark.ui.enabled=false pyspark-shell",
    }
    options = ["--catalog", "catalog.json", "--partitions", str(partitions)]
    subprocess.run([*job, *options], cwd=tmp_path, env=os.environ | local, check=True)

    requests = "".join(json.dumps({**entry, "dialect": "postgres", "catalog": CATALOG}) + "\n" for entry in entries)
    statements = [(reply["id"], one) for reply in lineage("batch", text=requests) for one in reply["statements"]]
    expected = Counter(spelled(edge, one["transformations"]) for _, one in statements for edge in one["edges"])
    edges = saved(tmp_path / "out/edges")
    assert len(edges) == len(expected) > 100
    assert {spelled(edge, edge["transformations"]): edge["count"] for edge in edges} == expected
    failed = {index for index, one in statements if one["diagnostics"]}
    assert {failure["id"] for failure in saved(tmp_path / "out/failures")} == failed | {None}
