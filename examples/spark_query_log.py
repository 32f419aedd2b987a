"""Analyses a query log of any size with Spark.

    spark-submit examples/spark_query_log.py --dialect postgres --catalog catalog.json LOG OUTPUT

LOG is JSON Lines, each with its SQL under `sql` or `query`: a file, a folder or anything else that Spark can read.
A line may have an `id`, and a list `search_path` of its own.
OUTPUT/edges gets each edge once, with the number of statements that have it. OUTPUT/failures gets what could not be
analysed in full. Both are JSON Lines. The executors need the sql-lineage wheel.
"""

import argparse
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import SparkSession

import sql_lineage

Json = dict[str, Any]

# A partition's edges are counted before they leave it, in a table of at most this many.
MAX_COUNTED = 100_000


def analyze_partition(lines: Iterable[str], settings: Json) -> Iterator[tuple[str, str, int]]:
    """Yields ("edges" or "failures", its JSON, a count). Spark runs a task for each core, so this uses one thread."""

    @functools.lru_cache(maxsize=16)
    def analyzer(search_path: tuple[str, ...]) -> sql_lineage.Analyzer:
        return sql_lineage.Analyzer(**{**settings, "search_path": search_path or settings["search_path"]})

    edges: Counter[sql_lineage.Edge] = Counter()
    for line in filter(str.strip, lines):
        identifier = None
        try:
            entry = json.loads(line, parse_constant=lambda _: None)
            identifier, sql = entry.get("id"), entry.get("sql", entry.get("query"))
            lineage = analyzer(tuple(entry.get("search_path") or ())).analyze(sql)
        except (ValueError, TypeError, AttributeError, RecursionError):
            yield failure(line, identifier, "failed", "the line is not a JSON object with `sql` or `query` text")
            continue
        for statement in lineage:
            edges.update(statement.edges)
            if statement.diagnostics:
                yield failure(line, identifier, statement.status, statement.diagnostics[-1].message)
        if len(edges) > MAX_COUNTED:
            yield from drain(edges)
    yield from drain(edges)


def drain(edges: Counter[sql_lineage.Edge]) -> Iterator[tuple[str, str, int]]:
    while edges:
        edge, count = edges.popitem()
        yield "edges", json.dumps(edge.to_dict(), sort_keys=True), count


def failure(line: str, identifier: Any, status: str, message: str) -> tuple[str, str, int]:
    # The line may hold a credential, so only its hash is kept to find it by.
    digest = hashlib.sha256(line.encode()).hexdigest()
    return "failures", json.dumps({"id": identifier, "sha256": digest, "status": status, "message": message}), 1


def run(spark: SparkSession, log: str, output: str, settings: Json, partitions: int | None = None) -> None:
    shared = spark.sparkContext.broadcast(settings)
    lines = spark.sparkContext.textFile(log, partitions)
    results = lines.mapPartitions(lambda part: analyze_partition(part, shared.value))
    merged = results.map(lambda row: (row[:2], row[2])).reduceByKey(int.__add__).persist(StorageLevel.DISK_ONLY)
    for name in ("edges", "failures"):
        rows = merged.filter(lambda row, name=name: row[0][0] == name)  # type: ignore[misc]
        rows.map(lambda row: json.dumps({**json.loads(row[0][1]), "count": row[1]})).saveAsTextFile(f"{output}/{name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log")
    parser.add_argument("output")
    parser.add_argument("--dialect", required=True, choices=["postgres", "mysql", "starrocks"])
    parser.add_argument("--catalog", type=Path, help="the JSON that `lineage catalog` saves")
    parser.add_argument("--search-path", help="schemas with commas between them, or the current database")
    parser.add_argument("--partitions", type=int, help="the least number of partitions")
    args = parser.parse_args()
    catalog = json.loads(args.catalog.read_bytes()) if args.catalog else None
    settings = {"dialect": args.dialect, "catalog": catalog, "search_path": args.search_path}
    with SparkSession.builder.appName("sql-lineage").getOrCreate() as spark:
        run(spark, args.log, args.output, settings, args.partitions)


if __name__ == "__main__":
    main()
